"""A synthetic plate as files, like a plate that was scanned in full."""

from itertools import product
from os import PathLike
from pathlib import Path

import pandas as pd
import tifffile

from ...plan import Plan, load_labels, write_table
from .plate import SyntheticPlate


def write_plate(plan: Plan, folder: str | PathLike[str]) -> Path:
    """Write a plan's synthetic plate to `folder`, and return the path of a plan that runs on it.

    The folder gets `images/`, `images.csv`, `plan.yaml`, `platemap.csv` if there are controls,
    and `truth.csv` for the other wells that are scored. An automatic exposure stays at its start,
    and a time course is written at even times.
    """
    folder = Path(folder)
    plate = SyntheticPlate(plan)
    (folder / "images").mkdir(parents=True)
    rows = []
    sites, time = [site for well in plate.layout.wells for site in well.sites], plan.time
    for site, round in product(sites, range(time.rounds if time else 1)):
        time_s = round * time.even_s if time else 0
        for channel in plan.channels:
            planes = plate.at(time_s, round).expose_stack(
                site.well,
                site.field,
                channel.name,
                exposure_ms=channel.usual_ms,
                defocus_um=channel.z_offsets_um(),
            )
            path = f"images/{len(rows):06d}.tif"
            tifffile.imwrite(
                folder / path, planes if channel.z else planes[0], photometric="minisblack"
            )
            rows.append((site.well, site.field, channel.name, path, time_s))
    index = pd.DataFrame(rows, columns=["well", "field", "channel", "path", "time_s"])
    write_table(folder / "images.csv", index if time else index.drop(columns="time_s"))
    left_out = plate.controls.keys() | plate.unscored
    unknown = {well: name for well, name in plate.truth.items() if well not in left_out}
    for name, classes in (("platemap.csv", plate.controls), ("truth.csv", unknown)):
        if classes:
            write_table(folder / name, pd.DataFrame(classes.items(), columns=["well", "class"]))
    recorded = {
        "images": folder / "images.csv",
        "pixel_size_um": plate.pixel_size_um,
        "bit_depth": plate.bit_depth,
    }
    labels = folder / "platemap.csv" if plate.controls else None
    conditions = plan.conditions
    if conditions and (plate.columns or not conditions.file):
        columns = plate.columns or load_labels(plan, plate.layout).columns
        write_table(folder / "layout.csv", pd.DataFrame(columns).rename_axis("well").reset_index())
        conditions = conditions.model_dump() | {"file": folder / "layout.csv", "sheet": None}
    changes = {
        "specimen": recorded,
        "labels": labels,
        "conditions": conditions,
        "min_fields": plan.min_fields,
    }
    plan.with_changes(**changes).save(folder / "plan.yaml")
    return folder / "plan.yaml"
