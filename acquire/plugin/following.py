"""Gets a field's tracks, or a frame of its burst, ready to be shown. Nothing here touches Qt."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np
from skimage.draw import circle_perimeter

from ...models.stats.arrays import Floats
from ..errors import InputError, SessionError
from ..report import wording
from ..results.tracks import TrackedField
from ..session import StoredSession
from . import fields
from .fields import CHOSEN, OUTLINES, Field, Paths
from .snapshot import Visit

_CELL_RADIUS_UM = 16


@dataclass(frozen=True)
class Followed:
    """A visit to a field whose cells are followed.

    Attributes
    ----------
    sightings
        How many rows its `tracks` have, which tells whether they have grown.
    track
        The chosen cell, or 0.
    burst, frame
        The burst that followed this visit, if one of its frames is to be shown in its place.
    """

    visit: Visit
    tracks: TrackedField | None = field(compare=False)
    sightings: int
    track: int = 0
    burst: int | None = None
    frame: int = 0


def load_followed(session: StoredSession, shown: Followed) -> Field:
    """The field with its tracks, and a ring around the chosen cell."""
    first, tracks = shown.visit[0], shown.tracks
    loaded = fields.load(session, shown.visit) if shown.burst is None else _frame(session, shown)
    optics = session.state.started.optics
    paths = Paths(
        first.well,
        first.field,
        first.round,
        tracks.paths_px(session.state) if tracks else np.zeros((0, 4)),
        tracks.parents if tracks else {},
        _CELL_RADIUS_UM / optics.pixel_size_um,
    )
    if not loaded.pixels:
        return loaded
    family = _line_of(shown.track, paths.parents)
    here = paths.here_px[np.isin(paths.here_px[:, 0], family), 2:]
    return replace(loaded, paths=paths, pixels=_ringed(loaded, here, paths.reach_px))


def _line_of(track: int, parents: Mapping[int, int]) -> list[int]:
    """A track with its forebears and all that come of it."""
    line = [track]
    for daughter, mother in sorted(parents.items()):
        line += [daughter] * (mother in line)
    while track := parents.get(track, 0):
        line.append(track)
    return line


def _ringed(loaded: Field, centres_px: Floats, radius_px: float) -> Mapping[str, np.ndarray]:
    shape = next(iter(loaded.pixels.values())).shape[-2:]
    lines = loaded.pixels.get(OUTLINES, np.zeros(shape, np.uint8))
    for row, column in centres_px.round().astype(int).tolist():
        for step in range(fields.line_width_px(shape) + 1):
            lines[circle_perimeter(row, column, round(radius_px) + step, "andres", shape)] = CHOSEN
    return {**loaded.pixels, OUTLINES: lines}


def _frame(session: StoredSession, shown: Followed) -> Field:
    """All the frames of a burst have the contrast of its first."""
    assert shown.burst is not None
    started = session.state.started
    begun = [*session.state.bursts][shown.burst].begun
    optics = started.optics
    layers = fields.layer_settings(
        started.plan.channels, optics.pixel_size_um, assumed=optics.pixel_size_assumed
    )
    title = f"{begun.well}, field {begun.field}, burst {begun.number}"
    try:
        frames, times_s = session.burst(begun.number, sorted({0, shown.frame}))
    except (InputError, SessionError):
        return Field(f"{title}\n{begun.channel}: the file is missing or damaged", layers)
    title += f", {wording.number(times_s[-1] - times_s[0])} s after its start"
    limits = {begun.channel: fields.contrast_limits(frames[0])}
    steps_um = {one.name: one.z.step_um for one in started.plan.channels if one.z}
    return Field(title, layers, {begun.channel: frames[-1]}, limits, steps_um=steps_um)
