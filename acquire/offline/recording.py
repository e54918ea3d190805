"""A stored session as a specimen."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ...models.blocks import Block
from ..errors import InputError, NotRecordedError
from ..events import BurstBegun, Imaged, Started
from ..ledger import FieldKey
from ..record.images import read_film
from ..results import SessionView
from ..session.describing import recorded_frames
from ..specimens import Specimen, read_planes
from ..specimens.keys import frame_at


@dataclass(frozen=True)
class _Frame:
    """One visit to a field: when it was taken, and its pictures.

    Each channel has its takes by exposure. A field that was begun anew has the later ones.
    """

    taken_s: float
    takes: dict[str, dict[float, Path | Block]]


@dataclass(frozen=True)
class _Burst:
    begun: BurstBegun
    times_s: tuple[float, ...]
    path: Path


class Recording(Specimen):
    """Serves the images that a session took, and refuses the rest rather than invent them."""

    def __init__(self, session: SessionView) -> None:
        state = session.state
        optics = state.started.optics
        self.pixel_size_um, self.bit_depth = optics.pixel_size_um, optics.bit_depth
        self.bit_depths = optics.bit_depths
        self.pixel_size_assumed = optics.pixel_size_assumed
        self.shape = optics.shape
        self.available = None  # the planner must not learn which fields were recorded
        self.is_timed = state.plan.time is not None
        self._frames: dict[FieldKey, dict[int, _Frame]] = {}
        self._places = {
            (one.well, one.field): {"x_um": one.x_um, "y_um": one.y_um}
            for one in state.progress.images.values()
            if state.started.survey
        }
        self._bursts = [
            _Burst(one.begun, one.times_s, session.record.burst_path(one.begun))
            for one in state.bursts
            if one.filmed and one.filmed.path
        ]
        self._read_burst = lru_cache(maxsize=1)(read_film)
        last_key, progress = None, state.progress
        for image in progress.images.values():
            key, path = (image.well, image.field, image.round), session.record.image_path(image)
            block = state.blocks_at(key).get(image.channel)
            is_retake = (
                *key,
                image.channel,
            ) == last_key and image.number - 1 in progress.superseded
            last_key, held = (*key, image.channel), path
            if path is None and "columns" in state.started.measurer and block is not None:
                held = _at_origin(block, image, optics.pixel_size_um)
            if self.is_timed and path is not None and not path.is_file():
                held = None  # Asking for a lost picture would cost the field all its later ones.
            if held is not None:
                frames = self._frames.setdefault(key[:2], {})
                takes = frames.setdefault(image.round, _Frame(image.exposed_s, {})).takes
                takes[image.channel] = (takes.get(image.channel, {}) if is_retake else {}) | {
                    image.exposure_ms: held
                }

    def frames_s(self, well: str, field: int) -> list[float]:
        return sorted({one.taken_s for one in self._frames.get((well, field), {}).values()})

    def burst_times_s(self, well: str, field: int, wanted_s: Sequence[float]) -> Sequence[float]:
        """Those of the burst that the session took after this same visit, if it took one."""
        visits_s = self.frames_s(well, field)
        visit = frame_at(visits_s, wanted_s[0])
        for burst in self._bursts:
            is_here = (burst.begun.well, burst.begun.field) == (well, field)
            if is_here and frame_at(visits_s, burst.times_s[0]) == visit and burst.path.is_file():
                return burst.times_s[: len(wanted_s)]
        return ()

    def _frame(self, well: str, field: int) -> _Frame | None:
        frames = [*self._frames.get((well, field), {}).values()]
        return frames[frame_at([one.taken_s for one in frames], self.time_s)] if frames else None

    def _takes(self, well: str, field: int, channel: str) -> dict[float, Path | Block]:
        return frame.takes.get(channel, {}) if (frame := self._frame(well, field)) else {}

    def expose(
        self, well: str, field: int, channel: str, *, exposure_ms: float, defocus_um: float = 0
    ) -> NDArray | Block:
        for burst in self._bursts:
            begun = burst.begun
            is_here = (begun.well, begun.field, begun.channel) == (well, field, channel)
            if is_here and self.time_s in burst.times_s:
                return self._read_burst(burst.path)[burst.times_s.index(self.time_s)]
        if not (takes := self._takes(well, field, channel)):
            raise NotRecordedError(f"{well} field {field} was not recorded in {channel}.")
        held = takes[min(takes, key=lambda ms: abs(ms - exposure_ms))]
        try:
            return held if isinstance(held, Block) else read_planes(held)
        except InputError as error:
            raise NotRecordedError(str(error)) from error

    def recorded_ms(self, well: str, field: int, channel: str) -> tuple[float, ...]:
        return tuple(self._takes(well, field, channel))

    def recorded(self, well: str, field: int) -> dict[str, float]:
        return self._places.get((well, field), {})

    def expose_nothing(self) -> NDArray | Block:
        raise NotRecordedError("Nothing was recorded here.")


def as_recorded(started: Started, session: SessionView, recording: Recording) -> Started:
    """The start of a run on a session's record: it has the record's frames, and its stimulus."""
    time = started.plan.time
    if time is None:
        return started
    stimuli_s = tuple(dict.fromkeys(session.state.stimuli_s))
    if time.pause_for_stimulus and stimuli_s and stimuli_s[0] and stimuli_s[-1] < time.duration_s:
        stimulus_s = stimuli_s if len(stimuli_s) > 1 else min(stimuli_s)
        time = time.model_copy(update={"stimulus_s": stimulus_s, "pause_for_stimulus": False})
    update = {
        "plan": started.plan.model_copy(update={"time": time}),
        "frames_s": recorded_frames(started.plan, started.layout, recording),
        "replayed": True,
        "real_time": False,
    }
    return started.model_copy(update=update)


def _at_origin(block: Block, image: Imaged, pixel_size_um: float) -> Block:
    """A cell table's block as it was before the stage moved it."""
    shift_px = np.array([image.y_um, image.x_um]) / pixel_size_um
    return replace(block, centres_px=(block.centres_px + shift_px).astype(np.float32))
