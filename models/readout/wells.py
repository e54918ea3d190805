"""A well's value and its error. Cells of one field are alike, so fields count, and not only cells.

    variance of a well's value = spread² × (ρ Σ (n / N)² + 1 / N)

Its fields have n cells each and N in all. `spread` is the standard deviation between a field's
cells, once they are winsorised, and ρ the variance between fields over spread².
"""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from ..constants import Readouts
from ..stats.arrays import Flags, Floats, Ints
from ..stats.rows import RefitSchedule
from .variance import fit_scatter, half_width
from .winsorising import group_limits, plate_limits


@dataclass(frozen=True, eq=False)
class FieldTable:
    """For each field that has cells: its well, its time, its cells, and their centre and spread.

    `values` and `medians` have each well's own, which are NaN without cells. A share has no median.
    """

    wells: Ints
    seconds: Floats
    cells: Floats
    centres: Floats
    spreads: Floats
    values: Floats
    medians: Floats

    @classmethod
    def of_shares(cls, members: Flags, fields: Ints, wells: Ints, seconds: Floats) -> "FieldTable":
        """From whether each cell is of the class, its field, each field's well, and its time.

        `seconds` has an entry for each well of the plate.
        """
        size = len(seconds)
        cells = np.bincount(fields, minlength=len(wells)).astype(float)
        found = np.bincount(fields, members, len(wells))
        total, own = np.bincount(wells, cells, size), np.bincount(wells, found, size)
        # A share of none or all is not free of error.
        padded = (own + Readouts.added_cells) / (total + 2 * Readouts.added_cells)
        spreads, values = np.sqrt(padded * (1 - padded)), own / np.where(total, total, np.nan)
        return cls(
            wells,
            seconds[wells],
            cells,
            found / cells,
            spreads[wells],
            values,
            np.full(size, np.nan),
        )


def spread_of(ordered: Floats) -> float:
    """The standard deviation of sorted values, from Gini's mean difference.

    That is unbiased for few cells, and little upset by an odd one.
    """
    count = len(ordered)
    gini = 2 * (2 * np.arange(count) - count + 1) @ (ordered - ordered[0])
    return Readouts.of_gini * (gini / max(count * (count - 1), 1))


class Readings:
    """Takes in the cells' numbers field by field. A well's value is their winsorised mean.

    The plate's limits are learned again whenever its cells have grown by a factor. So they follow
    from the fields and their order, and never from when a table was asked for.
    """

    def __init__(self, wells: int) -> None:
        self._cells: list[Floats] = []
        self._wells: list[int] = []
        self._seconds: list[float] = []
        self._fields_of: dict[int, list[int]] = {}
        self._schedule = RefitSchedule()
        self._limits = (-np.inf, np.inf)
        self._stale: set[int] = set()
        self._moments: list[tuple[int, float, float]] = []
        self._values = np.full(wells, np.nan)
        self._medians = np.full(wells, np.nan)

    def add(self, well: int, values: NDArray, seconds: float = 0.0) -> None:
        """Take in a field that was imaged at this time. Missing values are left out."""
        cells = values[np.isfinite(values)].astype(float)
        if not len(cells):
            return
        self._fields_of.setdefault(well, []).append(len(self._cells))
        self._cells.append(cells)
        self._wells.append(well)
        self._seconds.append(seconds)
        self._moments.append((len(cells), np.nan, np.nan))
        self._stale.add(well)
        self._schedule.count += len(cells)
        if self._schedule.is_due:
            self._schedule.refitted()
            self._limits = plate_limits([self._cells_of(well) for well in self._fields_of])
            self._stale.update(self._fields_of)

    def table(self) -> FieldTable:
        """All the fields so far."""
        while self._stale:
            self._summarise(self._stale.pop())
        cells, centres, spreads = np.reshape(self._moments, (-1, 3)).T
        wells = np.array(self._wells, int)
        seconds = np.array(self._seconds, float)
        return FieldTable(
            wells, seconds, cells, centres, spreads, self._values.copy(), self._medians.copy()
        )

    def _cells_of(self, well: int) -> Floats:
        return np.concatenate([self._cells[field] for field in self._fields_of[well]])

    def _summarise(self, well: int) -> None:
        cells = self._cells_of(well)
        limits = group_limits(cells, self._limits)
        self._values[well] = cells.clip(*limits).mean()
        self._medians[well] = np.median(cells)
        for field in self._fields_of[well]:
            clipped = self._cells[field].clip(*limits)
            spread = clipped.std(ddof=1) if np.ptp(clipped) else 0.0
            self._moments[field] = len(clipped), clipped.mean(), spread


@dataclass(frozen=True, eq=False)
class WellValues:
    """Arrays have an entry for each well. A well without a value has NaN, and no cells.

    Attributes
    ----------
    variance, freedom
        The variance of the value, and its degrees of freedom.
    spread
        The standard deviation between a field's cells, shrunk to the plate's.
    squares
        Σ n² over the well's fields.
    field_ratio, efficiency
        ρ, and the factor on 1 / N: about 1, or 0 where no field has two cells.
    median
        The median of the well's cells, where that means something.
    """

    value: Floats
    variance: Floats
    freedom: Floats
    spread: Floats
    cells: Floats
    squares: Floats
    fields: Ints
    field_ratio: float
    efficiency: float
    median: Floats | None = None

    @property
    def known(self) -> Flags:
        """The wells that have a value."""
        return self.cells > 0

    @property
    def margin(self) -> Floats:
        """Half of each 95% interval."""
        return half_width(self.variance, self.freedom)

    def scattering(self, deviation: Floats, freedom: float) -> "WellValues":
        """These wells, if each of their rows has this standard deviation."""
        return replace(
            self,
            variance=deviation**2 / np.where(self.known, self.cells, np.nan),
            freedom=np.full(len(deviation), freedom),
            spread=deviation,
            field_ratio=1.0,
        )

    def relative_variance(self, fields: Floats | float = 0, each: Floats | float = 0) -> Floats:
        """The variance over spread², after so many more fields of so many cells each.

        It rests on counts alone. A planner that goes by it cannot favour high or low values.
        """
        cells = self.cells + fields * each
        between = self.field_ratio * (self.squares + fields * each**2)
        return np.where(
            cells > 0, (between + self.efficiency * cells) / np.maximum(cells, 1e-9) ** 2, np.inf
        )


def summarise_wells(table: FieldTable, usable: Flags) -> WellValues:
    """The values of the `usable` wells. The variance between fields is estimated over them all."""
    size, kept = len(usable), usable[table.wells]
    wells, counts, centres = table.wells[kept], table.cells[kept], table.centres[kept]
    cells, squares = (np.bincount(wells, one, size).astype(float) for one in (counts, counts**2))
    spread, has_spread = _spreads(wells, counts, table.spreads[kept], size)
    standard = centres / spread[wells]
    if has_spread:
        prior = Readouts.field_ratio, Readouts.prior_freedom
        scatter = fit_scatter(standard, 1 / counts, wells, size, *prior)
    else:
        # With one cell a field, only the fields' scatter is there to go by, or else the wells'.
        guess = float(np.var(standard)) if len(wells) > 1 else 1.0
        scatter = fit_scatter(standard, 0 * counts, wells, size, guess, 0)
    ratio = max(scatter.between, 1e-100) * scatter.scale
    efficiency = has_spread * scatter.scale
    total = np.where(cells > 0, cells, np.nan)
    of_fields, of_cells = ratio * squares / total**2, efficiency / total
    # Satterthwaite's approximation, for the parts of the variance that were estimated.
    doubt = (of_fields / (of_fields + of_cells)) ** 2 / scatter.freedom
    doubt += 1 / (Readouts.well_freedom + np.maximum(scatter.members - 1, 0))
    variance = spread**2 * (of_fields + of_cells) * scatter.factor(Readouts.well_freedom)
    value = np.where(cells > 0, table.values, np.nan)
    median = np.where(cells > 0, table.medians, np.nan)
    fields = scatter.members
    return WellValues(
        value, variance, 1 / doubt, spread, cells, squares, fields, ratio, efficiency, median
    )


def _spreads(wells: Ints, counts: Floats, spreads: Floats, size: int) -> tuple[Floats, bool]:
    """Each well's spread, shrunk to the plate's in logarithms, and whether any field shows one."""
    weights = np.maximum(counts - 1, 1) * (spreads > 0)
    freedom = np.bincount(wells, weights, size)
    if not (shown := freedom > 0).any():
        return np.ones(size), False
    logs = np.zeros(size)
    squares = np.bincount(wells, weights * spreads**2, size)
    logs[shown] = np.log(squares[shown] / freedom[shown]) / 2
    usual = np.average(logs, weights=freedom / (freedom + Readouts.spread_cells))
    return np.exp(
        (freedom * logs + Readouts.spread_cells * usual) / (freedom + Readouts.spread_cells)
    ), True
