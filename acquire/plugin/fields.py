"""Gets a field ready to be shown. Nothing here touches Qt, so it runs on any thread."""

import math
import textwrap
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import cycle
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...models import features
from ...models.stats.arrays import Ints
from ..errors import InputError
from ..events import Imaged, Started
from ..plan import Channel
from ..plan.text import duration
from ..report.outlines import COLOURS, lines_of
from ..results.gate import cells_within
from ..session import StoredSession
from ..session.assembly import UserCode, make_analyser

# Green, blue and magenta stay apart for most colour-blind eyes, which green and red do not.
_COLOURS = {"pattern": "green", "nuclei": "bop blue", "cells": "bop purple", "transmitted": "gray"}
_REFERENCE_COLOURS = ("magenta", "bop orange", "cyan")
OUTLINES = ""  # no channel has this name
CHOSEN = max(COLOURS) + 1  # among those lines, the ring around the chosen cell
_CAPTION_LETTERS = 50
_SCREEN_PX = 600
_SAMPLE_PX = 512


@dataclass(frozen=True)
class Place:
    """The stage position of the canvas's origin, and the µm in one of its units."""

    well: str
    x_um: float
    y_um: float
    unit_um: float


@dataclass(frozen=True, eq=False)
class Paths:
    """The tracks of a field, and the `round` of the visit on show.

    Attributes
    ----------
    sightings_px
        Rows of track, round, row and column.
    reach_px
        A click within this distance of a cell's centre chooses it.
    """

    well: str
    field: int
    round: int
    sightings_px: NDArray[np.float64]
    parents: Mapping[int, int]
    reach_px: float

    @property
    def here_px(self) -> NDArray[np.float64]:
        """The sightings at this visit."""
        return self.sightings_px[self.sightings_px[:, 1] == self.round]

    def track_at(self, place_px: NDArray[np.float64]) -> int:
        """That of the nearest cell, or 0 if none is within reach."""
        distances_px = np.linalg.norm(self.here_px[:, 2:] - place_px, axis=1)
        if not (distances_px <= self.reach_px).any():
            return 0
        return int(self.here_px[distances_px.argmin(), 0])


@dataclass(frozen=True)
class Field:
    """One field's pixels, with all that the canvas needs."""

    title: str
    layers: Mapping[str, dict[str, Any]]
    """The settings of every channel's layer, taken here or not."""
    pixels: Mapping[str, NDArray[Any]] = field(default_factory=dict)
    """By channel, and the lines of cells, rings and nuclei under `OUTLINES`."""
    limits: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    cells: int = 0
    steps_um: Mapping[str, float] = field(default_factory=dict)
    """The spacing of the channels that are taken as z-stacks."""
    place: Place | None = None
    """For a map on which a click chooses targets."""
    paths: Paths | None = None
    """Where single cells are followed."""


def plain(text: str) -> str:
    """Text that Qt will not take for markup, for places where its format cannot be set."""
    return text.replace("<", "<\u2060").replace("&lt;", "&\u2060lt;")


def layer_settings(
    channels: Sequence[Channel], pixel_size_um: float, *, assumed: bool = False
) -> dict[str, dict[str, Any]]:
    """Each channel's name, colour and scale in napari, from the bottom layer up.

    If the pixel size is only `assumed`, the layers are measured in pixels.
    """
    others = cycle(_REFERENCE_COLOURS)
    return {
        channel.name: {
            "name": plain(channel.name),
            "colormap": _COLOURS.get(channel.role) or next(others),
            "blending": "additive",
            "opacity": 1.0
            if channel.role == "pattern"
            else 0.3
            if channel.role == "transmitted"
            else 0.6,
            "scale": (1.0, 1.0) if assumed else (pixel_size_um, pixel_size_um),
            "units": "pixel" if assumed else "µm",
        }
        for channel in sorted(channels, key=lambda channel: channel.role != "pattern")
    }


def contrast_limits(pixels: NDArray[Any]) -> tuple[float, float]:
    """From the background to the brightest structures. Bare glass stays dark."""
    step = max(min(pixels.shape[-2:]) // _SAMPLE_PX, 1)
    sample = np.nan_to_num(pixels[..., ::step, ::step].astype(np.float32), posinf=0, neginf=0)
    low, high = np.percentile(sample, (10, 99.95))
    noise = np.percentile(abs(np.diff(sample)), 25)
    return float(low), float(low + (max(high - low, 100 * noise) or 1))


def line_width_px(shape: Sequence[int]) -> int:
    """Thick enough to survive being shrunk to a screen."""
    return math.ceil(max(shape) / _SCREEN_PX)


def _brightest(pixels: NDArray[Any]) -> NDArray[Any]:
    """The plane of a stack that has the most contrast."""
    return (
        pixels[int(pixels[:, ::8, ::8].std(axis=(1, 2)).argmax())] if pixels.ndim == 3 else pixels
    )


def find_cells(
    pixels: Mapping[str, NDArray[Any]],
    started: Started,
    inputs: Mapping[str, Path],
    assumed: features.Assumed | None = None,
) -> features.Field | None:
    """The cells, as the run finds them. None if that takes the user's own segmenter."""
    measuring = started.measurer | {"feature_function": None}
    try:
        analyser = make_analyser(
            started.model_copy(update={"measurer": measuring}), inputs, UserCode()
        )
        if analyser.measurer is None:
            return None
        corrected = {name: analyser.prepared(name, raw) for name, raw in pixels.items()}
        found = analyser.measurer.outlined(corrected, assumed)
        found.labels  # noqa: B018 - An installed segmenter may refuse the field.
    except InputError:
        return None  # that, another version of the features, or no channel that shows cells yet
    return found


def prepare(
    title: str,
    pixels: Mapping[str, NDArray[Any]],
    started: Started,
    inputs: Mapping[str, Path],
    assumed: features.Assumed | None = None,
    counted: Ints | None = None,
) -> Field:
    """Work out a field's contrast and outlines. Under a gate, only the `counted` cells have any."""
    optics, channels = started.optics, started.plan.channels
    layers = layer_settings(channels, optics.pixel_size_um, assumed=optics.pixel_size_assumed)
    limits = {name: contrast_limits(_brightest(image)) for name, image in pixels.items()}
    for channel in channels:
        if channel.role == "transmitted" and channel.name in pixels:  # Its background is bright.
            low, high = np.nanpercentile(pixels[channel.name][..., ::4, ::4], (0.1, 99.9))
            limits[channel.name] = float(low), float(max(high, low + 1))
    steps_um = {channel.name: channel.z.step_um for channel in channels if channel.z}
    if (found := find_cells(pixels, started, inputs, assumed)) is None:
        return Field(title, layers, pixels, limits, steps_um=steps_um)
    width_px = line_width_px(found.labels.shape)
    outlined = {**pixels, OUTLINES: lines_of(found, width_px=width_px, only=counted)}
    cells = int(found.labels.max())
    notes = textwrap.wrap(found.doubt, _CAPTION_LETTERS)
    if counted is not None:
        notes.append(f"Outlined: the {len(counted)} of {cells} cells that count")
    return Field("\n".join([title, *notes]), layers, outlined, limits, cells, steps_um)


def load(session: StoredSession, images: Iterable[Imaged]) -> Field:
    """Read the images of one visit. One that is lost or spoiled is named in the title."""
    pixels, notes, title = {}, [], ""
    visit = None
    for image in images:
        visit = image.well, image.field, image.round
        title = f"{image.well}, field {image.field}"
        if session.plan.time:
            title += f", {duration(image.exposed_s)}"
        if image.path is None:
            notes.append(f"{image.channel}: {image.fault or 'a cell table has no pictures'}")
            continue
        try:
            pixels[image.channel] = session.image(image)
            if session.state.progress.channels[image.channel].auto:
                notes.append(f"{image.channel}: {image.exposure_ms:g} ms")
            if (quality := session.state.progress.quality.get(image.number, "ok")) != "ok":
                notes.append(f"{image.channel}: {quality}")
        except InputError:
            notes.append(f"{image.channel}: the file is missing or damaged")
    title = "\n".join([title, *notes])
    state = session.state
    if visit is None:
        return prepare(title, pixels, state.started, session.inputs)
    counted = (cells_within(state, visit[0]) or {}).get(visit)
    return prepare(title, pixels, state.started, session.inputs, state.assumed.get(visit), counted)
