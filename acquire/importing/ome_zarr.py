"""OME-Zarr plates and collections of images, in versions 0.4 and 0.5 of the format."""

import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import zarr
from numpy.typing import NDArray

from ..plan import parse_well, read_well_names
from ..plan.limits import MAX_FIELDS, MAX_IMAGE_SIDE_PX
from ..specimens.tiff_tags import Stated, elapsed_s, length_um, place_um, time_ms
from .damage import or_skipped
from .planes import UNNAMED_CHANNEL, Plane, numbered_fields, position_well

_AXIS_NAMES = {"c": "channel", "t": "time"}


def zarr_planes(store: Path, skipped: list[str]) -> list[Plane]:
    """The planes of every image in `store`, at full resolution."""
    planes: list[Plane] = []
    with or_skipped(store, skipped):
        plate = _about(zarr.open_group(store, mode="r")).get("plate")
        images = list(_of_plate(store, plate, skipped) if plate else _of_collection(store))
        places = numbered_fields([place for _, place in images])
        wells = len(plate["rows"]) * len(plate["columns"]) if plate else None
        for (folder, _), (well, field) in zip(images, places, strict=True):
            with or_skipped(folder, skipped):
                planes += _planes(folder, well, field, wells)
    return planes


def _about(group: zarr.Group) -> dict[str, Any]:
    attributes: dict[str, Any] = group.attrs.asdict()
    return attributes | attributes.get("ome", {})


def _of_plate(
    store: Path, plate: dict[str, Any], skipped: list[str]
) -> Iterator[tuple[Path, tuple[str, int | None]]]:
    written = {well["path"]: well["path"].replace("/", "") for well in plate["wells"]}
    names = read_well_names(written.values(), store)
    for path, text in written.items():
        with or_skipped(store / path, skipped):
            for image in _about(zarr.open_group(store / path, mode="r"))["well"]["images"]:
                number = int(image["path"]) if image["path"].isdecimal() else None
                yield store / path / image["path"], (names[text], number)


def _of_collection(store: Path) -> Iterator[tuple[Path, tuple[str, int | None]]]:
    root = zarr.open_group(store, mode="r")
    if "multiscales" in _about(root):
        well, field = position_well(store.name.partition(".")[0])
        yield store, ((well, field) if parse_well(well) else ("Pos0", None))
        return
    names = [name for name, group in root.groups() if "multiscales" in _about(group)]
    for name in sorted(names, key=lambda name: re.sub(r"\d+", lambda n: n[0].zfill(9), name)):
        # pymmcore-plus adds the row and the column of a position's grid to its name.
        yield store / name, position_well(re.sub(r"_\d+_\d+$", "", name))


def _planes(folder: Path, well: str, field: int | None, plate_wells: int | None) -> list[Plane]:
    about = _about(zarr.open_group(folder, mode="r"))
    multiscale = about["multiscales"][0]
    level = multiscale["datasets"][0]
    array = zarr.open_array(folder / level["path"], mode="r")
    *others, down, across = multiscale["axes"]
    if max(array.shape[-2:]) > MAX_IMAGE_SIDE_PX or np.prod(array.shape[:-2]) > MAX_FIELDS:
        raise ValueError(f"it has too many planes, or more than {MAX_IMAGE_SIDE_PX} pixels a side")
    moves = level["coordinateTransformations"] + multiscale.get("coordinateTransformations", [])
    scale = np.prod([move["scale"] for move in moves if move["type"] == "scale"], axis=0)
    labels = [channel.get("label") for channel in about.get("omero", {}).get("channels", [])]
    frames = about.get("ome_writers", {}).get("frame_metadata", [])
    frames = {tuple(frame.get("storage_index", ())): frame for frame in frames}
    axes = [_AXIS_NAMES.get(name, name) for name in (str(a["name"]).lower() for a in others)]
    count = dict(zip(axes, array.shape, strict=False)).get("channel", 1)
    depth = axes.index("z") if "z" in axes else None
    step_um = None if depth is None else length_um(scale[depth], others[depth].get("unit"))
    steps_s = (
        elapsed_s(scale[k], others[k].get("unit")) for k, axis in enumerate(axes) if axis == "time"
    )
    interval_s, times_s = next(steps_s, None), about.get("nextfield", {}).get("time_s", {})
    planes = []
    for index in np.ndindex(*array.shape[:-2]):
        at, frame = dict(zip(axes, index, strict=True)), frames.get(index, {})
        number = at.pop("channel", 0)
        label = labels[number] if number < len(labels) else None
        channel = label or (str(number + 1) if count > 1 else UNNAMED_CHANNEL)
        own = about.get("nextfield", {})
        own = own.get("visits", {}).get(str(at.get("time")), own)
        stated = Stated(
            length_um(scale[-1], across.get("unit")),
            length_um(scale[-2], down.get("unit")),
            exposure_ms=time_ms(frame.get("exposure_time"), "s")
            or time_ms(own.get("exposure_ms", {}).get(channel), "ms"),
            place_um=place_um(frame.get("position_x"), frame.get("position_y")),
            z_step_um=own.get("z_step_um", {}).get(channel) or step_um,
            interval_s=interval_s,
            time_s=elapsed_s(times_s.get(str(at.get("time")), frame.get("delta_t")), "s"),
        )
        load = partial(_read_plane, array, index)
        along = {axis: str(place) for axis, place in at.items()}
        planes.append(Plane(folder, well, field, channel, along, load, stated, plate_wells))
    return planes


def _read_plane(array: zarr.Array, index: tuple[int, ...]) -> NDArray | None:
    """The pixels, or None for a plane that was never written and so holds only the fill value."""
    try:
        pixels = np.asarray(array[index])
    except RuntimeError as error:  # what the codecs raise for a damaged chunk
        raise ValueError(str(error)) from error
    return None if (pixels == array.fill_value).all() else pixels
