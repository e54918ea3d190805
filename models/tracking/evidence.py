"""How well each of many responses explains each cell's values.

    value = level + size × shape(phase) + drift + noise

The shapes are those of `course/responses.py`, and the drift is a random walk. A Kalman filter takes
out level and drift, for all of a field's cells at once, and passes over the values that they lack.
Each cell has a noise of its own around the plate's, which makes its likelihood Student's.
A division changes a cell's size and outline, so the level begins anew there.
"""

from dataclasses import dataclass
from itertools import product
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from ..constants import Responders
from ..course import Phase
from ..course.responses import shapes
from ..stats.arrays import Flags, Floats, Ints

_ONSETS = (np.arange(Responders.onsets) + 0.5) / Responders.onsets
RESPONSES = np.array([*product(_ONSETS, Responders.widths, Responders.decays)])
"""A row of onset, width and decay for each point of the grid."""
_FINE_PHASES = np.linspace(0, 1, 1025)
_FINE_SHAPES = shapes(_FINE_PHASES, RESPONSES)
_HEIGHTS = _FINE_SHAPES.max(axis=0)
HALF_PHASES = _FINE_PHASES[(2 * _FINE_SHAPES >= _HEIGHTS).argmax(axis=0)]
"""When each is halfway to its peak."""


def unit_shapes(phase: Phase, seconds: Floats) -> Floats:
    """Times × responses, each with a peak of 1."""
    return shapes(phase.of(seconds), RESPONSES) / _HEIGHTS


def drift_gaps(phase: Phase, seconds: Floats) -> Floats:
    """The share of the course since the visit before. A stimulus does not hasten the drift."""
    return np.diff(seconds, prepend=seconds[:1]) / max(phase.duration_s - phase.start_s, 1e-9)


@dataclass(frozen=True, eq=False)
class Lines:
    """The cells of one field.

    Attributes
    ----------
    values
        Cells × visits. NaN where a cell was not seen.
    in_cohort
        The cells that were there at the start, of which the responding share is taken.
    births
        Cells × visits: the first visit after each division in a cell's line, if there are any.
    """

    well: int
    seconds: Floats
    values: Floats
    in_cohort: Flags
    births: Flags | None = None

    @property
    def counts(self) -> Ints:
        """How many values each cell has."""
        return np.isfinite(self.values).sum(axis=1)

    @property
    def is_born(self) -> Flags:
        """The `births`, also where there are none."""
        return np.zeros(self.values.shape, bool) if self.births is None else self.births

    def only(self, rows: Flags | Ints) -> "Lines":
        """Just these cells."""
        own = self.values[rows], self.in_cohort[rows], self.is_born[rows]
        return Lines(self.well, self.seconds, *own)


@dataclass(frozen=True, eq=False)
class Evidence:
    """Sums over each cell's innovations, in units of the plate's noise.

    Attributes
    ----------
    precision, moment
        Cells × responses: of a shape with itself, and with the values. In single precision.
    misfit, log_spread, steps
        Of the values with themselves, the log of the product of their variances, and their count.
    """

    precision: NDArray[Any]
    moment: NDArray[Any]
    misfit: Floats
    log_spread: Floats
    steps: Ints

    @classmethod
    def of(cls, lines: Lines, phase: Phase, noise: float, drift: Floats | float) -> Self:
        """`drift` is a variance over the whole course, in that of the `noise`."""
        cells = len(lines.values)
        rows = unit_shapes(phase, lines.seconds).astype(np.float32)
        gaps = drift_gaps(phase, lines.seconds)
        precision, moment, of_shape = np.zeros((3, cells, len(RESPONSES)), np.float32)
        misfit, log_spread, level, variance = np.zeros((4, cells))
        has_begun = np.zeros(cells, bool)
        steps = np.zeros(cells, int)
        visits = zip(rows, gaps, lines.values.T / noise, lines.is_born.T, strict=True)
        for row, gap, values, is_born in visits:
            is_seen = np.isfinite(values)
            has_begun &= ~is_born
            steps += is_seen & has_begun
            variance = variance + drift * gap
            weight = np.where(is_seen & has_begun, 1 / (variance + 1), 0)
            gain = np.where(has_begun, variance * weight, is_seen)
            new_value = np.where(is_seen, values - level, 0)
            new_shape = row - of_shape
            weighted = new_shape * weight[:, None].astype(np.float32)
            precision += weighted * new_shape
            moment += weighted * new_value[:, None].astype(np.float32)
            of_shape += new_shape * gain[:, None].astype(np.float32)
            misfit += weight * new_value**2
            log_spread += np.log1p(variance * (weight > 0))
            level += gain * new_value
            variance = np.where(is_seen, gain, variance * has_begun)
            has_begun |= is_seen
        return cls(precision, moment, misfit, log_spread, steps)

    @classmethod
    def joined(cls, parts: list[Self]) -> Self:
        """The cells of all of these."""
        return cls(*(np.concatenate([vars(one)[name] for one in parts]) for name in vars(parts[0])))

    def misfits(self, size: float, variance: float) -> tuple[Floats, Floats]:
        """Cells × responses, for normal sizes: what is left, and the log of Occam's factor."""
        beyond = self.moment - size * self.precision
        spread = 1 + variance * self.precision
        explained = size * (self.moment + beyond) + variance * beyond**2 / spread
        left = np.maximum(self.misfit[:, None].astype(np.float32) - explained, 0)
        return left, np.log(spread) / -2

    def log_odds(self, size: float, variance: float, prior_visits: float) -> Floats:
        """Cells × responses: the log Bayes factor of such a response against none at all."""
        left, occam = self.misfits(size, variance)
        power = ((prior_visits + self.steps) / 2).astype(np.float32)[:, None]
        flat = (prior_visits + self.misfit).astype(np.float32)[:, None]
        return occam - power * np.log((prior_visits + left) / flat)
