"""Finds each close picture in the survey's picture of its first target."""

from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...models.constants import Surveys
from ...models.features import MAIN_ROLES
from ...models.survey import find_in
from ..errors import NextfieldError
from ..events import Started
from ..ledger import FieldKey
from ..plan import Plan
from ..results import SessionView


def channels_to_match(close: Plan, wide: Plan) -> tuple[str, str] | None:
    """The channel of each plan that shows the same thing, if any: best one that is always taken."""
    pairs = [
        (one, other)
        for one in close.channels
        for other in wide.channels
        if one.role in MAIN_ROLES and one.preset == other.preset
    ]
    pairs.sort(key=lambda pair: pair[0].role != "pattern")
    return (pairs[0][0].name, pairs[0][1].name) if pairs else None


class Locator:
    """Gives how far a close picture's centre lies from its field's, as the survey saw that."""

    def __init__(self, started: Started, survey_folder: Path) -> None:
        self._started, self._folder = started, survey_folder

    @cached_property
    def _survey(self) -> SessionView:
        return SessionView.open(self._folder)

    @cached_property
    def _sources(self) -> dict[FieldKey, int]:
        survey = self._started.survey
        cells = (*survey.targets, *survey.examples) if survey else ()
        return {(one.well, one.field): one.survey_field for one in cells[::-1]}

    def __call__(self, key: FieldKey, channel: str, pixels: NDArray[Any]) -> dict[str, float]:
        started = self._started
        try:
            pair = channels_to_match(started.plan, self._survey.plan)
            if not pair or channel != pair[0] or key not in self._sources or not started.survey:
                return {}
            progress = self._survey.state.progress
            image = progress.images[progress.visits[key[0], self._sources[key]][pair[1]]]
            wide = self._survey.picture(image)
        except (NextfieldError, KeyError):
            return {}  # A survey's lost picture costs the check of the aim, and not the field.
        site = next(one for one in started.layout.well(key[0]).sites if one.field == key[1])
        step_um = self._survey.state.started.optics.pixel_size_um
        away_um = np.subtract((site.x_um, site.y_um), started.survey.offset_um) - (
            image.x_um,
            image.y_um,
        )
        near_px = (
            started.optics.along_image_um(*away_um) / step_um + (np.array(wide.shape[::-1]) - 1) / 2
        )
        zoom = step_um / started.optics.pixel_size_um
        match = find_in(wide, pixels, zoom, near_px, Surveys.search_um / step_um)
        x_um, y_um = started.optics.to_stage_um((match.centre_px - near_px) * zoom).tolist()
        return {"match": match.correlation, "missed_x_um": x_um, "missed_y_um": y_um}
