"""The image index of an imported plate."""

import os
import re
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import tifffile

from ..errors import InputError
from ..plan import write_table
from .damage import or_skipped
from .planes import Plane


def write_index(planes: list[Plane], out: Path, skipped: list[str]) -> list[Plane]:
    """Write ``images.csv``, and return the planes that could be read.

    Whole files stay where they are. What lies inside a stack is copied into ``images``.
    """
    usable, rows = [], []
    for number, plane in enumerate(planes):
        file = plane.file
        if plane.load is not None:
            pixels = None
            with or_skipped(plane.file, skipped):
                pixels = plane.load()
            if pixels is None:
                continue
            name = re.sub(r"[^A-Za-z0-9-]+", "_", f"{plane.well}_{plane.field}_{plane.channel}")
            file = out / "images" / f"{number:06d}_{name[:80]}.tif"
            file.parent.mkdir(exist_ok=True)
            if pixels.ndim == 3:
                plane = replace(plane, planes=len(pixels))
            about = {"axes": "ZYX"} if pixels.ndim == 3 else {}
            tifffile.imwrite(file, pixels, photometric="minisblack", metadata=about)
        usable.append(plane)
        rows.append((plane.well, plane.field, plane.channel, _from(out, file)))
    if not usable:
        cause = "".join(skipped[:1]) or "They are all blank."
        raise InputError(f"None of the pictures can be used. {cause} Check the files.")
    columns = pd.Index(["well", "field", "channel", "path"])
    index, exposures_ms = (
        pd.DataFrame(rows, columns=columns),
        [p.stated.exposure_ms for p in usable],
    )
    # Where a channel's pictures differ in exposure, `exposure_ms: auto` reads each one's own.
    if len({(p.channel, p.stated.exposure_ms) for p in usable}) > len({p.channel for p in usable}):
        index["exposure_ms"] = exposures_ms
    if any(plane.time_s is not None for plane in usable):
        index.insert(2, "time_s", np.array([plane.time_s or 0.0 for plane in usable]))
    write_table(out / "images.csv", index)
    return usable


def _from(folder: Path, file: Path) -> str:
    with suppress(ValueError):  # there is no relative path to another drive
        file = Path(os.path.relpath(file, folder))
    return file.as_posix()
