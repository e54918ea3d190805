"""An OME-Zarr plate (NGFF 0.4). yaozarrs builds and checks the metadata, and zarr stores it all."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
import zarr
from numpy.typing import NDArray
from pydantic import BaseModel
from skimage.transform import downscale_local_mean
from yaozarrs import v04 as ngff

from ..microscope import Optics
from ..plan import Layout
from ..plan.wells import ROWS
from ..report import wording
from .selection import Field, Selection
from .zarr_store import StagingStore

_TILE_PX = 1024
_SMALLEST_LEVEL_PX = 256
_COMPRESSOR = {"id": "blosc", "cname": "lz4", "clevel": 5, "shuffle": 1}
"""The usual one in Zarr format 2."""
_COLOURS = {
    "pattern": "00FF00",
    "nuclei": "0000FF",
    "cells": "FF8000",
    "reference": "FF00FF",
    "transmitted": "FFFFFF",
}


@dataclass(frozen=True)
class _Shared:
    """What all the fields have in common, since readers take it from the first field alone."""

    channels: list[str]
    dtype: np.dtype
    omero: ngff.Omero
    optics: Optics | None  # without a known pixel size, the images are measured in pixels
    steps_um: dict[str, float]
    """The spacing of each channel that is taken as z-stacks. The z axis has the finest."""
    depth: int
    """The planes along z, or 0 for no such axis."""
    rounds: int
    """The visits along t, or 0 for no such axis."""
    interval_s: float | None
    """The time between them, if they are even."""

    def planes(self, channel: str, count: int) -> list[int]:
        """Where a channel's planes lie along z. They are centred, and so is a single plane."""
        stride = self.steps_um.get(channel, 0) / min(self.steps_um.values())
        places = (self.depth - 1) / 2 + (np.arange(count) - (count - 1) / 2) * stride
        return np.floor(places + 0.5).astype(int).tolist()


def write_plate(chosen: Selection, out: Path) -> str:
    """Write the imaged fields, each with all the plan's channels and a list of those it lacks."""
    shared = _survey(chosen)
    rows, columns, places = _grid(chosen.session.state.started.layout)
    paths = {well: f"{rows[row]}/{columns[column]}" for well, (row, column) in places.items()}
    wells: dict[str, list[Field]] = defaultdict(list)
    incomplete = 0
    for site, visits in groupby(chosen.with_pixels(), lambda visit: visit[0].site):
        folder = out / paths[site.well] / str(len(wells[site.well]))
        first, is_incomplete = _write_field(folder, visits, shared)
        wells[site.well].append(first)
        incomplete += is_incomplete
    for well, fields in wells.items():
        images = [ngff.FieldOfView(path=str(number)) for number in range(len(fields))]
        about = {"well": well, **fields[0].call}
        _describe(out / paths[well], ngff.Well(well=ngff.WellDef(images=images)), about)
    for row in {rows[places[well][0]] for well in wells}:
        zarr.create_group(StagingStore(out / row), zarr_format=2)
    plate = ngff.PlateDef(
        name=chosen.session.folder.name,
        rows=[ngff.Row(name=name) for name in rows],
        columns=[ngff.Column(name=name) for name in columns],
        wells=[
            ngff.PlateWell(path=paths[well], rowIndex=places[well][0], columnIndex=places[well][1])
            for well in wells
        ],
        field_count=max(map(len, wells.values())),
    )
    _describe(out, ngff.Plate(plate=plate), {"channels": shared.channels})
    count = sum(map(len, wells.values()))
    if shared.depth and len({shared.steps_um.get(name) for name in shared.channels}) > 1:
        chosen.notes.append(
            "The channels differ in their planes, and share one z axis. A plane that was not taken "
            "reads as zeros: each field lists the others under `planes` in its `nextfield` "
            "attribute."
        )
    if shared.rounds:
        chosen.notes.append(
            "Along t are a well's visits, and one that it did not have reads as zeros. Each field "
            "has the true times under `time_s` in its `nextfield` attribute"
            + ("." if shared.interval_s else ": they are uneven, and differ between wells.")
        )
    if incomplete:
        chosen.notes.append(
            f"{incomplete} of {count} fields lack a channel, which reads as zeros there. Do not "
            "measure those: each field names them under `not_taken` in its `nextfield` attribute."
        )
    return f"{wording.count(count, 'field')} of {wording.count(len(wells), 'well')}"


def _survey(chosen: Selection) -> _Shared:
    """Read the images once, for a pixel type that holds them all and for the display ranges."""
    started = chosen.session.state.started
    channels = sorted(started.plan.channels, key=lambda channel: channel.role != "pattern")
    dtypes, ranges = set(), defaultdict(list)
    steps_um, depth = {one.name: one.z.step_um for one in channels if one.z}, 0
    # The second reading notes the images that are lost, so this one's notes are thrown away.
    for _, pixels in replace(chosen, notes=[]).with_pixels():
        for name, plane in pixels.items():
            dtypes.add(plane.dtype)
            if plane.ndim == 3:
                stride = steps_um[name] / min(steps_um.values())
                depth = max(depth, math.ceil((len(plane) - 1) * stride - 1e-6) + 1)
            sample = np.nan_to_num(plane[..., ::4, ::4].astype(float), posinf=0, neginf=0)
            ranges[name].append(np.percentile(sample, (0, 1, 99.9, 100)))
    dtype = np.result_type(*dtypes)
    omero = ngff.Omero(
        channels=[
            ngff.OmeroChannel(
                label=channel.name,
                color=_COLOURS[channel.role],
                active=channel.name in ranges,
                window=_window(ranges.get(channel.name), dtype),
            )
            for channel in channels
        ],
        rdefs=ngff.OmeroRenderingDefs(model="color", defaultT=0, defaultZ=depth // 2),
        version="0.4",
    )
    names = [channel.name for channel in channels]
    optics = started.optics
    time = started.plan.time
    rounds = 1 + max(field.round for field in chosen.fields) if time else 0
    scale = None if optics.pixel_size_assumed else optics
    return _Shared(names, dtype, omero, scale, steps_um, depth, rounds, time and time.interval_s)


def _window(ranges: list[NDArray] | None, dtype: np.dtype) -> ngff.OmeroWindow:
    """One channel's display range, from each field's least, dark, bright and greatest values."""
    leasts, darks, brights, mosts = np.transpose(ranges or [np.zeros(4)])
    # Most fields then show unclipped, and a few with bright debris do not darken the rest.
    start, end = float(np.median(darks)), float(np.percentile(brights, 75))
    end = end if end > start else start + 1  # napari refuses an empty range.
    least, most = leasts.min(), max(mosts.max(), end)
    if dtype.kind in "iu":
        least, most = np.iinfo(dtype).min, np.iinfo(dtype).max
    return ngff.OmeroWindow(min=least, max=most, start=start, end=end)


def _grid(layout: Layout) -> tuple[list[str], list[str], dict[str, tuple[int, int]]]:
    """Row names, column names and each well's place. Wells of no plate go in one row."""
    places = {
        well.name: (well.row, well.column)
        for well in layout.wells
        if well.row is not None and well.column is not None
    }
    rows, count = list(ROWS[: layout.rows or 0]), layout.columns or 0
    if not rows or len(places) < len(layout.wells):
        places = {well.name: (0, index) for index, well in enumerate(layout.wells)}
        rows, count = ["A"], len(places)
    return rows, [str(column + 1) for column in range(count)], places


def _levels(pixels: Mapping[str, NDArray]) -> list[dict[str, NDArray]]:
    levels = [dict(pixels)]
    while min(_shape(levels[-1])) >= 2 * _SMALLEST_LEVEL_PX:
        levels.append({name: _halved(plane) for name, plane in levels[-1].items()})
    return levels


def _write_field(
    folder: Path, visits: Iterator[tuple[Field, Mapping[str, NDArray]]], shared: _Shared
) -> tuple[Field, bool]:
    """Store all the visits to one field. Returns the first, and whether any lacks a channel."""
    first, pixels = next(visits)
    image, arrays = _begin_image(folder, first, pixels, shared)
    frames = {first.round: _write_frame(arrays, first, pixels, shared)}
    for field, pixels in visits:
        frames[field.round] = _write_frame(arrays, field, pixels, shared)
    _describe(folder, image, _about_frames(first.site.field, frames, shared))
    return first, any(frame["not_taken"] for frame in frames.values())


def _begin_image(
    folder: Path, field: Field, pixels: Mapping[str, NDArray], shared: _Shared
) -> tuple[ngff.Image, list[zarr.Array]]:
    """One field's metadata and empty pyramid. No chunk is stored for a picture that it lacks."""
    unit, size, corner = None, 1.0, np.full(2, -0.5)
    if shared.optics:
        unit, size = "micrometer", shared.optics.pixel_size_um
        # NGFF 0.4 cannot turn an image, so the stage's axes are turned to the camera's instead.
        centre = shared.optics.along_image_um(field.first.x_um, field.first.y_um)[::-1]
        corner = centre - np.array(_shape(pixels)) / 2 * size
    # Each axis before y and x, with its length and its step.
    outer: list[tuple[Any, int, float]] = [(ngff.ChannelAxis(name="c"), len(shared.channels), 1)]
    if shared.rounds:
        axis = ngff.TimeAxis(name="t", unit="second" if shared.interval_s else None)
        outer.insert(0, (axis, shared.rounds, shared.interval_s or 1))
    if shared.depth:
        axis = ngff.SpaceAxis(name="z", unit="micrometer")
        outer.append((axis, shared.depth, min(shared.steps_um.values())))
    axes, lengths, steps = zip(*outer, strict=True)
    datasets = []
    arrays = []
    for number, level in enumerate(_levels(pixels)):
        array = zarr.create_array(
            StagingStore(folder / str(number)),
            zarr_format=2,
            shape=(*lengths, *_shape(level)),
            chunks=(*[1] * len(outer), *(min(side, _TILE_PX) for side in _shape(level))),
            dtype=shared.dtype,
            fill_value=0,
            compressors=_COMPRESSOR,
            chunk_key_encoding={"name": "v2", "separator": "/"},
        )
        arrays.append(array)
        step = size * 2**number
        moves = [
            ngff.ScaleTransformation(scale=[*steps, step, step]),
            ngff.TranslationTransformation(translation=[*[0] * len(outer), *(corner + step / 2)]),
        ]
        datasets.append(ngff.Dataset(path=str(number), coordinateTransformations=moves))
    axes = [*axes, *(ngff.SpaceAxis(name=name, unit=unit) for name in "yx")]
    name = f"{field.site.well} field {field.site.field}"
    multiscale = ngff.Multiscale(name=name, axes=axes, datasets=datasets)
    return ngff.Image(multiscales=[multiscale], omero=shared.omero), arrays


def _write_frame(
    arrays: list[zarr.Array], field: Field, pixels: Mapping[str, NDArray], shared: _Shared
) -> dict[str, Any]:
    """Store the pictures of one visit, and return what there is to say of them."""
    counts = {name: len(one) if one.ndim == 3 else 1 for name, one in pixels.items()}
    planes = {name: shared.planes(name, count) for name, count in counts.items() if shared.depth}
    for array, level in zip(arrays, _levels(pixels), strict=True):
        for name, plane in level.items():
            place = (*[field.round] * bool(shared.rounds), shared.channels.index(name))
            if shared.depth:
                for z, one in zip(planes[name], plane.reshape(-1, *plane.shape[-2:]), strict=True):
                    array[*place, z] = one
            else:
                array[place] = plane
    about = {
        "time_s": field.time_s,
        "not_taken": [channel for channel in shared.channels if channel not in pixels],
        "quality": {channel: field.quality[channel] for channel in pixels},
        "exposure_ms": {channel: field.images[channel].exposure_ms for channel in pixels},
    }
    if shared.depth:
        offsets_um = {channel: field.images[channel].z_offsets_um for channel in pixels}
        about |= {"planes": planes, "z_step_um": shared.steps_um, "z_offsets_um": offsets_um}
    return about


def _about_frames(
    field: int, frames: Mapping[int, dict[str, Any]], shared: _Shared
) -> dict[str, Any]:
    """Say what a field's first visit holds and, in a time course, what each of them does."""
    times_s = {str(round): frame.pop("time_s") for round, frame in frames.items()}
    about = {"field": field, **next(iter(frames.values()))}
    if shared.rounds:
        about |= {"time_s": times_s, "visits": {str(round): one for round, one in frames.items()}}
    return about


def _shape(planes: Mapping[str, NDArray]) -> tuple[int, ...]:
    return next(iter(planes.values())).shape[-2:]


def _halved(plane: NDArray) -> NDArray:
    # An odd last row or column is dropped, since it would be averaged with zeros.
    if plane.ndim == 3:
        return np.stack([_halved(one) for one in plane])
    even = plane[: plane.shape[0] // 2 * 2, : plane.shape[1] // 2 * 2]
    return downscale_local_mean(even, 2).astype(plane.dtype)


def _describe(folder: Path, standard: BaseModel, about: Mapping[str, Any]) -> None:
    """Make a folder a group, with its NGFF metadata and nextfield's own beside it.

    This comes after the folder's contents, so that no file has to be written twice.
    """
    attributes = standard.model_dump(mode="json", exclude_none=True) | {"nextfield": about}
    zarr.create_group(StagingStore(folder), zarr_format=2, attributes=attributes)
