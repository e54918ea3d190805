"""A visit's value and its error, from the cells of the fields that are followed."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.stats import median_abs_deviation

from ..constants import Courses, Readouts
from ..readout import Limits, plate_limits, winsorise
from ..stats.arrays import Floats
from .responses import Visits


@dataclass(frozen=True)
class Reading:
    """What one visit to a well showed.

    Attributes
    ----------
    value, median
        The winsorised mean of the rows, or their plain mean if it `is_share`; and their median.
    spread
        The standard deviation between cells, or 0 where the rows cannot show it. The value's
        variance is spread² / cells.
    between
        The variance between the fields' own values.
    """

    seconds: float
    value: float
    median: float
    spread: float
    is_share: bool
    cells: int
    fields: int
    between: float

    @classmethod
    def of(
        cls,
        seconds: float,
        fields: Sequence[Floats],
        limits: Limits | None = None,
        *,
        per_cell: bool,
        is_share: bool,
    ) -> Self:
        """From each field's rows, which may not be empty. Without `limits`, it has its own."""
        rows = np.concatenate(fields)
        median = np.nan if is_share else float(np.median(rows))
        if is_share:
            # A share of none or all is not free of error.
            padded = (rows.sum() + Readouts.added_cells) / (len(rows) + 2 * Readouts.added_cells)
            spread = float(np.sqrt(padded * (1 - padded)))
        else:
            rows = winsorise(rows, limits or plate_limits([rows]))
            spread = float(rows.std(ddof=1)) if np.ptp(rows) else 0.0
        parts = np.split(rows, np.cumsum([len(one) for one in fields[:-1]], dtype=int))
        between = float(np.var([one.mean() for one in parts], ddof=1)) if parts[1:] else 0.0
        value = float(rows.mean())
        return cls(
            seconds, value, median, spread * per_cell, is_share, len(rows), len(fields), between
        )


class Readings:
    """Each well's readings by their rounds, and what the plate has shown of spread and range."""

    def __init__(self, wells: int) -> None:
        self.of_well: list[dict[int, Reading]] = [{} for _ in range(wells)]
        # For each well: the cells' spread, the scatter between visits, and the values' ends.
        self._summary = np.full((wells, 4), np.nan)

    def set(self, well: int, round: int, reading: Reading | None) -> None:
        """Put in a visit's reading, in place of any that it had."""
        own = self.of_well[well]
        if reading is None:
            own.pop(round, None)
        else:
            own[round] = reading
        self.summarise(well)

    def summarise(self, well: int) -> None:
        """Take note of a well's readings, after they were changed."""
        own = self.of_well[well]
        self._summary[well] = np.nan
        if values := [one.value for one in own.values()]:
            weights = [(one.cells - 1) * (one.spread > 0) for one in own.values()]
            if any(weights):
                squares = [one.spread**2 for one in own.values()]
                self._summary[well, 0] = np.sqrt(np.average(squares, weights=weights))
            elif values[2:]:  # Most steps between visits are noise alone (von Neumann 1941).
                steps = median_abs_deviation(np.diff(values), scale="normal")  # pyright: ignore
                self._summary[well, 1] = steps / np.sqrt(2)
            self._summary[well, 2:] = min(values), max(values)

    @property
    def span(self) -> float:
        """The range of all the values."""
        ends = self._summary[:, 2:]
        return float(np.nanmax(ends) - np.nanmin(ends)) if np.isfinite(ends).any() else 0.0

    @property
    def spread(self) -> float:
        """The usual spread between cells or, where no rows show one, between visits."""
        for column in self._summary.T[:2]:
            if np.isfinite(column).any():
                return max(float(np.nanmedian(column)), Courses.finest * self.span, 1e-12)
        return self.span or 1.0

    @property
    def scale(self) -> float:
        """The size that a response may have."""
        return max(self.span, Courses.least_range * self.spread)

    def variances(self, well: int) -> Floats:
        """The variance of each of a well's readings, with its spread shrunk to the well's own."""
        own = [*self.of_well[well].values()]
        spread, cells, fields, between = np.reshape(
            [(one.spread, one.cells, one.fields, one.between) for one in own], (-1, 4)
        ).T
        freedom, prior = (cells - 1) * (spread > 0), Readouts.spread_cells
        usual = (freedom @ spread + prior * self.spread) / (freedom.sum() + prior)
        squares = (freedom * spread**2 + prior * usual**2) / (freedom + prior)
        variances = squares / cells if np.isfinite(self._summary[:, 0]).any() else squares
        # A visit that lacks some of the fields is off by how those differ from the rest.
        if (fields > 1).any():
            variances = variances + between[fields > 1].mean() * (1 / fields - 1 / fields.max())
        return variances

    def visits(self, well: int) -> Visits:
        """What a curve is fitted to. A record's frame that was served twice counts once."""
        own = [*self.of_well[well].values()]
        table = np.reshape(
            [(one.seconds, one.value, one.spread, one.cells) for one in own], (-1, 4)
        )
        is_new = np.ones(len(own), bool)
        is_new[1:] = np.diff(table[:, 1:], axis=0).any(axis=1)
        is_new |= np.array([one.is_share or not one.spread for one in own], bool)
        is_new[1:] &= np.diff(table[:, 0]) > 0
        return Visits(table[is_new, 0], table[is_new, 1], self.variances(well)[is_new])
