"""Micro-Manager's two kinds of stack: NDTiff, and its own OME-TIFF (MMStack)."""

import json
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import tifffile
from numpy.typing import NDArray

from ..errors import InputError
from ..plan import well_from_parts
from ..specimens.image_files import read_page
from ..specimens.tiff_tags import micro_manager_stated
from .planes import Plane, at_position

_NDTIFF_RGB = 2
_NDTIFF_BITS = {0: 8, 1: 16, 3: 10, 4: 12, 5: 14, 6: 11}


def ndtiff_planes(index: Path, skipped: list[str]) -> Iterator[Plane]:
    """The images that an NDTiff index lists. Only the index is trusted, so no TIFF can stop it."""
    for axes, name, start, width, height, kind, packed, at, length, _ in tifffile.read_ndtiff_index(
        index
    ):
        file = index.with_name(Path(name).name)
        if packed or kind not in _NDTIFF_BITS:
            form = "in colour" if kind == _NDTIFF_RGB else "in a form that is not known"
            raise InputError(f"{file} holds images {form}. Export each channel as a grey TIFF.")
        dtype = np.dtype("<u2" if kind else "u1")
        end = start + width * height * dtype.itemsize
        if min(width, height) < 1 or not file.is_file() or file.stat().st_size < end:
            skipped.append(f"{file} is missing, empty or cut short.")
            continue
        tags: dict[str, Any] = {}
        with file.open("rb") as stream, suppress(ValueError, TypeError):
            stream.seek(at)
            tags = dict(json.loads(stream.read(max(length, 0))))
        rest = {str(axis).lower(): str(value) for axis, value in axes.items()}
        channel = rest.pop("channel", "")
        if not channel or channel.isdecimal():
            stored = str(tags.get("Channel", ""))
            channel = channel if stored in ("", "Default") else stored
        yield at_position(
            _ndtiff_position(rest, tags),
            file,
            channel,
            axes=rest,
            load=partial(_read_raw, file, start, (height, width), dtype),
            stated=micro_manager_stated({"BitDepth": _NDTIFF_BITS[kind], **tags}),
        )


def _ndtiff_position(axes: dict[str, str], tags: Mapping[str, Any]) -> str:
    """Take the axes that say where an image lies out of `axes`, and name that place."""
    if "well" in axes:
        well = axes.pop("well")
        field = next((axes.pop(key) for key in ("field", "site", "position") if key in axes), "0")
        return f"{well}-Site_{field}"
    name = axes.pop("position", "0")
    if name.isdecimal():
        name = str(tags.get("PositionName") or f"Pos{name}")
    if "row" in axes and "column" in axes:
        row, column = axes.pop("row"), axes.pop("column")
        # Numbered rows are the tiles of a mosaic, and lettered ones a plate's.
        return (row.isalpha() and well_from_parts(row, column)) or f"{name}_{column}_{row}"
    return name


def _read_raw(file: Path, start: int, shape: tuple[int, int], dtype: np.dtype) -> NDArray:
    return np.fromfile(file, dtype, shape[0] * shape[1], offset=start).reshape(shape)


def stack_planes(file: Path, tiff: tifffile.TiffFile) -> Iterator[Plane]:
    """The images in one MMStack file, by their own tags: a run that broke off has no OME-XML."""
    summary = (tiff.micromanager_metadata or {}).get("Summary", {})
    names = summary.get("ChNames") or []
    for number, page in enumerate(tiff.pages):
        tags = page.aspage().tags.valueof("MicroManagerMetadata")
        if not isinstance(tags, dict):
            raise ValueError(f"image {number + 1} lacks Micro-Manager's tags")
        index = int(tags.get("ChannelIndex", 0))
        channel = names[index] if index < len(names) else tags.get("Channel", index)
        position = tags.get("PositionName")
        yield at_position(
            str(position)
            if position not in (None, "", "null")
            else f"Pos{tags.get('PositionIndex', 0)}",
            file,
            str(channel),
            axes={
                "time": str(tags.get("FrameIndex", tags.get("Frame", 0))),
                "z": str(tags.get("SliceIndex", tags.get("Slice", 0))),
            },
            load=partial(read_page, file, number, page.offset),
            stated=micro_manager_stated(tags),
        )
