"""A stored session as a specimen."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ...models.blocks import Block
from ..errors import InputError, NotRecordedError
from ..events import Imaged
from ..results import SessionView
from ..specimens import Specimen, read_planes


class Recording(Specimen):
    """Serves the images that a session took, and refuses the rest rather than invent them."""

    def __init__(self, session: SessionView) -> None:
        state = session.state
        optics = state.started.optics
        self.pixel_size_um, self.bit_depth = optics.pixel_size_um, optics.bit_depth
        self.pixel_size_assumed = optics.pixel_size_assumed
        self.shape = optics.shape
        self.available = None  # the planner must not learn which fields were recorded
        self._held: dict[tuple[str, int, str], dict[float, Path | Block]] = {}
        """Each picture's takes by exposure. A field that was begun anew has the later ones."""
        last_key, superseded = None, state.progress.superseded
        for image in state.progress.images.values():
            key, path = (image.well, image.field, image.channel), session.record.image_path(image)
            block = state.blocks.get(key[:2], {}).get(image.channel)
            is_retake = key == last_key and image.number - 1 in superseded
            takes, last_key = self._held.get(key, {}) if is_retake else {}, key
            if path is not None:
                self._held[key] = takes | {image.exposure_ms: path}
            elif "columns" in state.started.measurer and block is not None:
                self._held[key] = {
                    image.exposure_ms: _at_origin(block, image, optics.pixel_size_um)
                }

    def expose(
        self, well: str, field: int, channel: str, *, exposure_ms: float, defocus_um: float = 0
    ) -> NDArray | Block:
        if not (takes := self._held.get((well, field, channel))):
            raise NotRecordedError(f"{well} field {field} was not recorded in {channel}.")
        held = takes[min(takes, key=lambda ms: abs(ms - exposure_ms))]
        try:
            return held if isinstance(held, Block) else read_planes(held)
        except InputError as error:
            raise NotRecordedError(str(error)) from error

    def recorded_ms(self, well: str, field: int, channel: str) -> tuple[float, ...]:
        return tuple(self._held.get((well, field, channel), ()))

    def expose_nothing(self) -> NDArray | Block:
        raise NotRecordedError("Nothing was recorded here.")


def _at_origin(block: Block, image: Imaged, pixel_size_um: float) -> Block:
    """A cell table's block as it was before the stage moved it."""
    shift_px = np.array([image.y_um, image.x_um]) / pixel_size_um
    return replace(block, centres_px=(block.centres_px + shift_px).astype(np.float32))
