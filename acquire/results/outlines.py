"""A stored session's cells, outlined again as they were when they were measured."""

from collections.abc import Mapping
from typing import Any

from numpy.typing import NDArray

from ...models.features import Field, Measurer, Segmenter, correct
from ..ledger import VisitKey
from ..specimens import read_image
from .view import SessionView


class Outliner:
    """Outlines a session's fields. A `segmenter` of the user's own must be handed in again."""

    def __init__(self, session: SessionView, segmenter: Segmenter | None = None) -> None:
        self._state = session.state
        inputs = session.inputs
        self._corrections = {
            channel.name: [
                read_image(inputs[key]) if key in inputs else None
                for key in (f"dark-{index}", f"flat-{index}")
            ]
            for index, channel in enumerate(self._state.plan.channels)
        }
        # Segmenting does not call a feature function, so a user's own need not be handed in.
        description = self._state.started.measurer | {"feature_function": None}
        self.measurer = Measurer.from_description(description, segmenter=segmenter)

    def outlined(self, key: VisitKey, planes: Mapping[str, NDArray[Any]]) -> Field:
        """A visit's field, from its raw pictures in one plane each."""
        images = {name: correct(plane, *self._corrections[name]) for name, plane in planes.items()}
        return self.measurer.outlined(images, self._state.assumed.get(key))
