"""The plates that the engines are timed on: their plans, their pixels and their glass."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage
from timed_core import XY
from timed_devices import Glass
from timed_sample import Draw, Sample

from nextfield.acquire import Plan
from nextfield.acquire.plan import Channel, Layout, Position, Site, build_layout, write_positions
from nextfield.acquire.specimens import Specimen, SyntheticPlate, open_specimen
from nextfield.acquire.specimens.synthetic.draws import generator

GFP = {"name": "GFP", "preset": "FITC", "exposure_ms": 100}
DNA = {"name": "DNA", "preset": "DAPI", "exposure_ms": 30, "role": "nuclei"}
STACK = GFP | {"z": {"range_um": 10, "step_um": 1}}
CHANNELS = {"two channels": (GFP, DNA), "one channel": (GFP,), "stack": (STACK,)}

_WELL_PITCH_UM = 9000.0
_ROWS = 8
_COLUMNS = 12
_FIELD_OFFSETS_UM = ((0, 0), (800, 0), (800, 800), (0, 800))
_BLUR_PER_DEFOCUS = 0.3  # In µm of standard deviation for each µm, as on the synthetic plate.
_SYNTHETIC_LIFT_UM = 0.7  # The spread of the heights that the synthetic plate gives its fields.
_WELL_SCATTER_UM = 0.3

# A warp's height at a place (u, v), each from -1 to 1 across the plate. Each spans about 1.
WARPS = {
    "bowl": lambda u, v: (u**2 + v**2) / 2,
    "saddle": lambda u, v: (u**2 - v**2) / 2,
    "sag": lambda u, v: -math.cos(1.3 * u) * math.cos(1.3 * v),
    "wave": lambda u, v: math.sin(2.5 * u + 0.5) / 3 + (v**2 + u * v) / 4,
}


def tilted(x_um: float, y_um: float) -> float:
    """The glass of a flat plate, which lies 30 µm higher at its last column than at its first."""
    return 0.0003 * x_um + 0.0002 * y_um


def warped(shape: str, seed: int) -> Glass:
    """The glass of a 96-well plate with a tilt, a warp of 20 to 35 µm and some uneven wells."""
    rng = np.random.default_rng([seed, list(WARPS).index(shape)])
    warp_um = rng.uniform(20, 35) * rng.choice([-1, 1])
    tilt_um = rng.uniform(-15, 15, 2)
    scatter_um = rng.normal(0, _WELL_SCATTER_UM, (_ROWS, _COLUMNS))

    def glass(x_um: float, y_um: float) -> float:
        column = min(max(x_um / _WELL_PITCH_UM, -0.4), _COLUMNS - 0.6)
        row = min(max(y_um / _WELL_PITCH_UM, -0.4), _ROWS - 0.6)
        u = 2 * column / (_COLUMNS - 1) - 1
        v = 2 * row / (_ROWS - 1) - 1
        smooth_um = tilt_um @ (u, v) + warp_um * WARPS[shape](u, v)
        return float(smooth_um + scatter_um[round(row), round(column)])

    return glass


@dataclass(frozen=True)
class Plate:
    """A plan for a real rig, which has no `specimen`, and what the camera will find there."""

    plan: Plan
    layout: Layout
    specimen: Specimen
    draw: Draw

    def sample(self, *, is_preloaded: bool = True) -> Sample:
        sites = [site for well in self.layout.wells for site in well.sites]
        dark = np.asarray(self.specimen.expose_nothing())
        return Sample(sites, self.plan.channels, self.draw, dark, is_preloaded=is_preloaded)


@dataclass(frozen=True)
class Scan:
    """A scan of the first wells of a synthetic 96-well plate, from a position list.

    Attributes
    ----------
    channels
        A key of `CHANNELS`.
    distinct
        Only so many fields of each class are drawn, and the others repeat them.
    """

    wells: int
    fields: int
    channels: str = "two channels"
    side_px: int = 512
    cells: int = 12
    distinct: int = 4
    seed: int = 0

    def plate(self, folder: Path, rig: Path) -> Plate:
        keys = {"channels": CHANNELS[self.channels], "strategy": "scan"}
        synthetic = {
            "seed": self.seed,
            "classes": ["nucleus", "cytoplasm", "mitochondria"],
            "shape": [self.side_px, self.side_px],
            "cells_per_field": self.cells,
            "empty_fields": 0,
        }
        simulated = {"microscope": "demo", "plate": "96-well", "specimen": {"synthetic": synthetic}}
        specimen = SyntheticPlate(Plan.from_mapping(keys | simulated))
        wells = specimen.layout.wells[: self.wells]
        positions = [
            Position(f"{well.name}-Site_{field}", "", x_um, y_um, xy_stage=XY)
            for well in wells
            for field, offset_um in enumerate(_FIELD_OFFSETS_UM[: self.fields])
            for x_um, y_um in [np.add((well.sites[0].x_um, well.sites[0].y_um), offset_um)]
        ]
        write_positions(folder / "fields.pos", positions)
        # The first two wells of each class are its controls.
        names = [well.name for well in wells]
        labels = {
            name: kind
            for kind in synthetic["classes"]
            for name in [name for name in names if specimen.truth[name] == kind][:2]
        }
        real = {"microscope": str(rig), "positions": "fields.pos", "labels": labels}
        plan = Plan.from_mapping(keys | real, folder)
        layout = build_layout(plan, field_size_um=specimen.field_size_um)
        return Plate(plan, layout, specimen, self._drawing(specimen, names))

    def _drawing(self, specimen: SyntheticPlate, wells: Sequence[str]) -> Draw:
        @lru_cache(maxsize=256)
        def picture(
            well: str, field: int, channel: Channel, defocus_um: float, exposure_ms: float
        ) -> NDArray[Any]:
            # The synthetic plate lifts each field a little. Here the glass alone sets the focus.
            lift = generator(self.seed, well, field, "height").standard_normal()
            # Only in a stack has each height its own noise, as a search's images must have.
            planes_um = [defocus_um - _SYNTHETIC_LIFT_UM * lift] * 2
            stack = specimen.expose_stack(
                well, field, channel.name, exposure_ms=exposure_ms, defocus_um=planes_um
            )
            return stack[0].copy()

        def draw(
            site: Site, channel: Channel, defocus_um: float, exposure_ms: float
        ) -> NDArray[Any]:
            alike = [well for well in wells if specimen.truth[well] == specimen.truth[site.well]]
            number = (alike.index(site.well) * self.fields + site.field) % self.distinct
            return picture(alike[number % len(alike)], number, channel, defocus_um, exposure_ms)

        return draw


@dataclass(frozen=True)
class Recorded:
    """A plate of recorded pictures, with the plan that lies beside them.

    Attributes
    ----------
    fields
        The most in a well, in place of the plan's.
    """

    path: Path
    fields: int | None = None

    def simulated(self) -> Plan:
        return Plan.load(self.path / "plan.yaml")

    def plate(self, _folder: Path, rig: Path) -> Plate:
        simulated = self.simulated()
        specimen = open_specimen(simulated)
        size_um = specimen.field_size_um
        wells = build_layout(simulated, field_size_um=size_um).wells
        corners = (wells[0], wells[1], wells[-1])
        plan = simulated.with_changes(
            microscope=str(rig),
            specimen=None,
            fields_per_well=self.fields or simulated.fields_per_well,
            calibration={well.name: [well.sites[0].x_um, well.sites[0].y_um] for well in corners},
        )

        def draw(
            site: Site, channel: Channel, defocus_um: float, exposure_ms: float
        ) -> NDArray[Any]:
            seen = specimen.expose(site.well, site.field, channel.name, exposure_ms=exposure_ms)
            blur_px = _BLUR_PER_DEFOCUS * abs(defocus_um) / specimen.pixel_size_um
            return ndimage.gaussian_filter(np.asarray(seen), blur_px)

        return Plate(plan, build_layout(plan, field_size_um=size_um), specimen, draw)
