"""Pictures that are told apart by their one value, and what an imported plan shows of them."""

import numpy as np
import tifffile

from nextfield.acquire.plan import Plan, build_layout
from nextfield.acquire.specimens import Mounted, open_specimen


def picture(value):
    return np.full((16, 24), value, np.uint16)


def save(source, names):
    for value, name in enumerate(names, 1):
        (source / name).parent.mkdir(exist_ok=True, parents=True)
        tifffile.imwrite(source / name, picture(value))


def seen(out):
    """The first pixel that the written plan shows at each well, field and channel.

    A stack gives a list, with that of each plane.
    """
    plan = Plan.load(out / "plan.yaml")
    specimen = open_specimen(plan)
    layout = build_layout(plan, field_size_um=specimen.field_size_um, available=specimen.available)
    mounted = Mounted(specimen, layout, plan.channels)
    assert {channel.preset for channel in plan.channels} <= {"DAPI", "FITC", "Rhodamine", "Cy5"}
    return {
        (site.well, site.field, c.name): mounted.expose(
            x_um=site.x_um, y_um=site.y_um, z_um=None, preset=c.preset, exposure_ms=c.exposure_ms
        )[..., 0, 0].tolist()
        for well in layout.wells
        for site in well.sites
        for c in plan.channels
        if c.name in site.channels
    }
