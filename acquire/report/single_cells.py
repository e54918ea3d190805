"""What the report and napari show of single cells over time: their answers and their bursts."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ...models.stats.arrays import Floats
from ..results import SessionView
from ..results.tracks import TrackedField, tracked_fields
from ..status import Status
from .course import CourseView, findings_in_words, halves_s
from .readout import value_range

_MOST_ROWS = 400
_COLUMNS = 240
_ORDER = {Status.CHANGING: 0, Status.UNRESOLVED: 1, Status.FLAT: 2}


@dataclass(frozen=True, eq=False)
class Raster:
    """Cells by time, from the earliest onset down. Those that do not surely respond come last.

    Attributes
    ----------
    changes
        Cells × even times: the nearest visit's value, less the cell's baseline. NaN where the
        cell was not followed.
    half_s
        Each one's halfway time, or NaN.
    cells
        How many cells the rows stand for. Of many, they are an even sample.
    """

    changes: Floats
    half_s: Floats
    cells: int


@dataclass(frozen=True, eq=False)
class SingleCells:
    """One readout's tracks and its `answers`, which are the rows of `cell_kinetics.csv`."""

    fields: Mapping[tuple[str, int], TrackedField]
    answers: pd.DataFrame
    duration_s: float

    @property
    def cohort(self) -> pd.DataFrame:
        """The answers to the first stimulus of the cells that were there when it came."""
        answers = self.answers
        if "stimulus_s" in answers:
            answers = answers.loc[answers["stimulus_s"] == answers["stimulus_s"].min()]
        return answers.loc[answers["in_share"].eq(True)]

    def raster(self, cohort: pd.DataFrame) -> Raster:
        """That of these rows of the `cohort`."""
        ranks = [_ORDER[status] for status in cohort["status"]]
        ordered = cohort.assign(rank=ranks, doubt=-cohort["p_responds"])
        ordered = ordered.sort_values(["rank", "half_s", "doubt"], kind="stable")
        count = min(len(ordered), _MOST_ROWS)
        shown = ordered.iloc[np.linspace(0, len(ordered) - 1, count).round().astype(int)]
        times_s = (np.arange(_COLUMNS) + 0.5) * self.duration_s / _COLUMNS
        changes = [
            self._on_even_times(row, times_s) - row["baseline"] for row in shown.to_dict("records")
        ]
        return Raster(np.array(changes), shown["half_s"].to_numpy(float), len(cohort))

    def _on_even_times(self, answer: Mapping[Any, Any], times_s: Floats) -> Floats:
        field = self.fields[answer["well"], answer["field"]]
        seconds, values = field.lines[answer["track"]].T
        visits_s = np.unique(field.rows["time_s"].to_numpy(float))
        at_visits = np.full(len(visits_s), np.nan)
        at_visits[np.searchsorted(visits_s, seconds)] = values
        nearest = np.searchsorted((visits_s[1:] + visits_s[:-1]) / 2, times_s)
        # A run that ended early has not seen the rest of its course.
        is_seen = times_s <= visits_s[-1] + np.diff(visits_s).max()
        return np.where(is_seen, at_visits[nearest], np.nan)

    def limits(self, well: str, field: int, view: CourseView) -> tuple[float, float]:
        """A scale for a cell that holds most of its field's values, so that flat looks flat."""
        usual = self.fields[well, field].rows["value"].quantile([0.02, 0.98]).to_numpy(float)
        low, high = value_range(np.concatenate([usual, view.visits[:, 1]]))
        return low - 0.05 * (high - low), high + 0.05 * (high - low)

    def view(self, well: str, field: int, track: int) -> CourseView:
        """One cell's values and its answer."""
        own, answers = self.fields[well, field], self.answers
        line = own.lines.get(track)
        if line is None:
            line = own.rows.loc[own.rows["track"] == track, ["time_s", "value"]].to_numpy(float)
        points = line[np.isfinite(line[:, 1])][:, [0, 1, 1, 1]]
        is_own = answers["well"].eq(well) & answers["field"].eq(field) & answers["track"].eq(track)
        rows = answers.loc[is_own].to_dict("records")
        finding = findings_in_words(rows, [row.get("stimulus_s", 0) for row in rows])
        return CourseView(f"track {track}", finding, [points], points, halves_s(rows))


def single_cells_of(session: SessionView) -> SingleCells | None:
    """Those of a session that has one readout, or of one of its `readouts`. None if it has none."""
    if session.plan.time is None or not (fields := tracked_fields(session)):
        return None
    return SingleCells(fields, session.cell_kinetics, session.plan.time.duration_s)
