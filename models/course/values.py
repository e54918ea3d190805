"""The errors of the visits' values, where the same fields are followed over time."""

import numpy as np
import scipy  # It imports `stats`, which is slow, on first use.

from ..constants import Courses, Readouts
from ..readout import Reading, Scale
from ..stats.arrays import Floats
from .responses import Visits


class Timelines:
    """Each well's usable visits, and what the plate has shown of spread and range.

    Attributes
    ----------
    of_well
        For each well, by round: when the visit was taken, and what it showed.
    """

    def __init__(self, wells: int) -> None:
        self.of_well: list[dict[int, tuple[float, Reading]]] = [{} for _ in range(wells)]
        # For each well: the cells' spread, the scatter between visits, and the values' ends.
        self._summary = np.full((wells, 4), np.nan)
        self._stale: set[int] = set()

    def set(self, well: int, round: int, seconds: float, reading: Reading | None) -> None:
        """Put in a visit's reading, in place of any that it had."""
        if reading is None:
            self.of_well[well].pop(round, None)
        else:
            self.of_well[well][round] = seconds, reading
        self._stale.add(well)

    @property
    def span(self) -> float:
        """The range of all the values."""
        ends = self._summaries()[:, 2:]
        return float(np.nanmax(ends) - np.nanmin(ends)) if np.isfinite(ends).any() else 0.0

    @property
    def spread(self) -> float:
        """The usual spread between cells or, where no rows show one, between visits."""
        for column in self._summaries().T[:2]:
            if np.isfinite(column).any():
                return max(float(np.nanmedian(column)), Courses.finest * self.span, 1e-12)
        return self.span or 1.0

    @property
    def scale(self) -> float:
        """The size that a response may have."""
        return max(self.span, Courses.least_range * self.spread)

    def readings(self, well: int) -> list[Reading]:
        """A well's readings, in the order of its visits."""
        return [reading for _, reading in self.of_well[well].values()]

    def variances(self, well: int) -> Floats:
        """The variance of each of a well's readings, with its spread shrunk to the well's own."""
        rows = [(r.spread, r.cells, len(r.of_fields), r.between) for r in self.readings(well)]
        spread, cells, fields, between = np.reshape(rows, (-1, 4)).T
        freedom = (cells - 1) * (spread > 0)
        prior = Readouts.spread_cells
        usual = (freedom @ spread + prior * self.spread) / (freedom.sum() + prior)
        squares = (freedom * spread**2 + prior * usual**2) / (freedom + prior)
        variances = squares / cells if np.isfinite(self._summaries()[:, 0]).any() else squares
        # A visit that lacks some of the fields is off by how those differ from the rest.
        if (fields > 1).any():
            variances = variances + between[fields > 1].mean() * (1 / fields - 1 / fields.max())
        return variances

    def visits(self, well: int) -> Visits:
        """What a curve is fitted to. A record's frame that was served twice counts once."""
        own = self.of_well[well].values()
        table = np.reshape([(at_s, r.value, r.spread, r.cells) for at_s, r in own], (-1, 4))
        is_new = np.ones(len(own), bool)
        is_new[1:] = np.diff(table[:, 1:], axis=0).any(axis=1)
        is_new |= np.array([r.scale is Scale.SHARE or not r.spread for _, r in own], bool)
        is_new[1:] &= np.diff(table[:, 0]) > 0
        return Visits(table[is_new, 0], table[is_new, 1], self.variances(well)[is_new])

    def _summaries(self) -> Floats:
        while self._stale:
            well = self._stale.pop()
            self._summary[well] = _summary_of(self.readings(well))
        return self._summary


def _summary_of(readings: list[Reading]) -> Floats:
    summary = np.full(4, np.nan)
    values = [reading.value for reading in readings]
    weights = [(reading.cells - 1) * (reading.spread > 0) for reading in readings]
    if any(weights):
        squares = [reading.spread**2 for reading in readings]
        summary[0] = np.sqrt(np.average(squares, weights=weights))
    elif len(values) > 2:  # Most steps between visits are noise alone (von Neumann 1941).
        steps = scipy.stats.median_abs_deviation(np.diff(values), scale="normal")  # pyright: ignore
        summary[1] = steps / np.sqrt(2)
    if values:
        summary[2:] = min(values), max(values)
    return summary
