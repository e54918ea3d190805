"""One block's measurements over a plate, with running sums for each well."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from ..constants import Whiten
from ..errors import InputError
from ..stats import RefitSchedule, Rows, Whitening
from ..stats.arrays import Floats, Ints, group_sums
from .degradation import Degradation


@dataclass(frozen=True, eq=False)
class Summary:
    """The wells of one block.

    Attributes
    ----------
    means, counts
        Each well's mean row (zero without any) and its number of rows.
    squares
        The sum of squared distances of each well's rows from their mean.
    scatter
        The within-well covariance: that of a row about its well's true mean.
    degradation
        What softer and dimmer copies of the images have shown, if any were measured.
    """

    means: Floats
    counts: Ints
    squares: Floats
    scatter: Floats
    degradation: Degradation | None = None

    def of(self, wells: Ints) -> "Summary":
        """The same for these wells alone, as far as calling them needs it."""
        return Summary(self.means[wells], self.counts[wells], self.squares[wells], self.scatter)

    @property
    def noise(self) -> float:
        """The within-well variance, summed over the features."""
        return max(float(np.trace(self.scatter)), 1e-12)


def summarise(rows: Floats, wells: Ints, size: int, variance_inflation: float = 1) -> Summary:
    """The summary of rows that belong to `size` wells."""
    counts = np.bincount(wells, minlength=size)
    means = group_sums(rows, wells, size) / np.maximum(counts, 1)[:, None]
    residuals = (rows - means[wells]) * np.sqrt(variance_inflation)
    # Until some well has two rows, only the scatter of all rows is known.
    freedom = len(rows) - np.count_nonzero(counts)
    scatter = residuals.T @ residuals / freedom if freedom else rows.T @ rows / len(rows)
    squares = group_sums((residuals**2).sum(axis=1, keepdims=True), wells, size)[:, 0]
    return Summary(means, counts, squares, scatter)


@dataclass(frozen=True, eq=False)
class Settled:
    """A block as it was at its last refit. `plain` is standardised but not whitened."""

    fields: int
    whitening: Whitening
    rows: Floats
    wells: Ints
    white: Summary
    plain: Summary


class Store(Rows):
    """A block's rows, with running sums of each well's whitened ones.

    The whitening is fitted on the first `due` fields, and only when it is asked for, so the result
    depends on what was added and not on when anybody looked. A block `is_further` if it only
    adds to the pattern's.
    """

    def __init__(self, name: str, wells: int, *, is_further: bool = False) -> None:
        super().__init__()
        self.name = name
        self.is_further = is_further
        self.columns: tuple[str, ...] = ()
        self.counts = np.zeros(wells, np.int64)
        self.fields = np.zeros(wells, np.int64)
        self._settled: Settled | None = None
        self._sums, self._lengths, self._summed = np.zeros((wells, 0)), np.zeros(wells), 0

    def add(
        self,
        well: int,
        columns: tuple[str, ...],
        values: NDArray[np.float32],
        copies: NDArray[np.float32] | None = None,
    ) -> None:
        """Take one field's rows, if it has any. Rows with no finite value are dropped."""
        values = values[np.isfinite(values).any(axis=1)]
        if len(values):
            self.append(
                well,
                self._in_order(columns, values),
                None if copies is None else self._in_order(columns, copies),
            )
        self.fields[well] += 1
        self.counts[well] += len(values)

    def inherit(
        self,
        columns: tuple[str, ...],
        values: NDArray[np.float32],
        wells: Ints,
        copies: NDArray[np.float32] | None,
    ) -> None:
        """Begin with an earlier plate's rows. Only new ones count towards the next refit."""
        for well in np.unique(wells):
            self.add(well, columns, values[wells == well], copies if well == wells[0] else None)
        self.schedule = RefitSchedule()
        self.refit()

    def refit_no_more(self) -> None:
        """Whiten by the rows so far, however many follow."""
        self.refit()
        self.schedule = RefitSchedule(np.inf)
        self.schedule.count = 1
        self.schedule.refitted()

    def absorb(self, values: NDArray[np.float32], wells: Ints) -> None:
        """After `refit_no_more`: add rows to their wells' sums, without keeping them."""
        rows = self.settled().whitening.transform(values)
        np.add.at(self._sums, wells, rows)
        np.add.at(self._lengths, wells, (rows**2).sum(axis=1))
        np.add.at(self.counts, wells, 1)

    def settled(self) -> Settled:
        """The block at its last refit. It must have a row."""
        if self._settled is None or self._settled.fields != self.due:
            values, wells = self.rows(self.due)
            is_small = self.is_further and len(self.columns) <= Whiten.few_features
            whitening = Whitening.fit(values, wells, self.copies(self.due), keeps_lengths=is_small)
            size = len(self.counts)
            rows = whitening.transform(values)
            white = summarise(rows, wells, size, whitening.variance_inflation)
            plain = summarise(whitening.standardise(values), wells, size)
            if (copies := self.copies(self.due)) is not None:
                changes = whitening.changes(copies)
                found = Degradation.of(
                    plain.means, plain.counts, changes, self.copy_wells(self.due)
                )
                white = replace(white, degradation=found)
            self._settled = Settled(self.due, whitening, rows, wells, white, plain)
            self._sums = white.means * white.counts[:, None]
            self._lengths = np.bincount(wells, (rows**2).sum(axis=1), size)
            self._summed = self.due
        return self._settled

    def summary(self) -> Summary:
        """The whitened wells, with every row so far."""
        settled = self.settled()
        for index in range(self._summed, len(self.values)):
            rows = settled.whitening.transform(self.values[index])
            self._sums[self.wells[index]] += rows.sum(axis=0)
            self._lengths[self.wells[index]] += (rows**2).sum()
        self._summed = len(self.values)
        means = self._sums / np.maximum(self.counts, 1)[:, None]
        squares = (
            self._lengths - (means * self._sums).sum(axis=1)
        ) * settled.whitening.variance_inflation
        return replace(settled.white, means=means, counts=self.counts.copy(), squares=squares)

    def _in_order(self, columns: tuple[str, ...], values: NDArray[np.float32]) -> NDArray:
        self.columns = self.columns or columns
        if columns == self.columns:
            return values
        place = {name: index for index, name in enumerate(columns)}
        if missing := [name for name in self.columns if name not in place]:
            raise InputError(
                f"A field's {self.name} features lack {', '.join(missing[:5])}, which earlier "
                "ones had. Every field must give the same columns."
            )
        return values[..., [place[name] for name in self.columns]]
