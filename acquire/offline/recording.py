"""A stored session as a specimen."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ...models.blocks import Block
from ..errors import InputError, NotRecordedError
from ..events import Imaged
from ..ledger import FieldKey
from ..plan import Time
from ..results import SessionView
from ..specimens import Specimen, read_planes
from ..specimens.keys import frame_at

_EARLY_SHARE = 0.1
"""A replay keeps the plan's timing and not the rig's, so it may ask this share of a gap early."""


@dataclass(frozen=True)
class _Frame:
    """One visit to a field: when it was taken, from when it is served, and its pictures.

    Each channel has its takes by exposure. A field that was begun anew has the later ones.
    """

    taken_s: float
    from_s: float
    takes: dict[str, dict[float, Path | Block]]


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
        last_key, progress = None, state.progress
        for image in progress.images.values():
            key, path = (image.well, image.field, image.round), session.record.image_path(image)
            block = state.visit_blocks.get(key, {}).get(image.channel)
            is_retake = (
                *key,
                image.channel,
            ) == last_key and image.number - 1 in progress.superseded
            last_key, held = (*key, image.channel), path
            if path is None and "columns" in state.started.measurer and block is not None:
                held = _at_origin(block, image, optics.pixel_size_um)
            if held is not None:
                frames = self._frames.setdefault(key[:2], {})
                if image.round not in frames:
                    frames[image.round] = _new_frame(
                        state.plan.time, image, [*frames.values()][-1:]
                    )
                takes = frames[image.round].takes
                takes[image.channel] = (takes.get(image.channel, {}) if is_retake else {}) | {
                    image.exposure_ms: held
                }

    def _frame(self, well: str, field: int) -> _Frame | None:
        frames = [*self._frames.get((well, field), {}).values()]
        return frames[frame_at([one.from_s for one in frames], self.time_s)] if frames else None

    def _takes(self, well: str, field: int, channel: str) -> dict[float, Path | Block]:
        return frame.takes.get(channel, {}) if (frame := self._frame(well, field)) else {}

    def expose(
        self, well: str, field: int, channel: str, *, exposure_ms: float, defocus_um: float = 0
    ) -> NDArray | Block:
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
        if (frame := self._frame(well, field)) is None:
            return {}
        return ({"recorded_s": frame.taken_s} if self.is_timed else {}) | self._places.get(
            (well, field), {}
        )

    def expose_nothing(self) -> NDArray | Block:
        raise NotRecordedError("Nothing was recorded here.")


def _new_frame(time: Time | None, image: Imaged, before: list[_Frame]) -> _Frame:
    taken_s = image.exposed_s
    if time and time.interval_s:
        return _Frame(taken_s, image.round * time.interval_s, {})
    return _Frame(
        taken_s, taken_s - _EARLY_SHARE * sum(taken_s - one.taken_s for one in before), {}
    )


def _at_origin(block: Block, image: Imaged, pixel_size_um: float) -> Block:
    """A cell table's block as it was before the stage moved it."""
    shift_px = np.array([image.y_um, image.x_um]) / pixel_size_um
    return replace(block, centres_px=(block.centres_px + shift_px).astype(np.float32))
