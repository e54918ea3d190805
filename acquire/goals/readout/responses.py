"""From the conditions' values to the curves, whichever plates they are on."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from ....models.constants import Screens
from ....models.readout import (
    CurveFit,
    Pooled,
    Series,
    Verdicts,
    fit_curves,
    judge_curves,
    toxic_doses,
)
from ....models.stats.arrays import Flags, Floats, Ints
from ...ledger import Ledger
from ...plan import Condition


class DoseSeries:
    """The conditions that make up each curve.

    Parameters
    ----------
    within_at
        The place among the `by` columns of one that a borrowed vehicle must share.

    Attributes
    ----------
    keys, units
        Each series' entries in the `by` columns, and the unit of its doses.
    slots, log_dose
        Series × doses: the number of the condition, or -1, and its dose. The vehicle comes first.
    """

    def __init__(self, conditions: Sequence[Condition], within_at: int | None) -> None:
        dosed: dict[tuple[str, ...], list[int]] = defaultdict(list)
        vehicles: dict[tuple[str, ...], int] = {}
        for number, condition in enumerate(conditions):
            if condition.dose:
                dosed[condition.by].append(number)
            elif condition.dose == 0:
                vehicles[condition.by] = number
        # A compound at one dose is a control or a single treatment, and nobody expects its curve.
        self.keys = [key for key, its in dosed.items() if len(its) > 1]
        self.units = [conditions[dosed[key][0]].unit for key in self.keys]
        width = 1 + max((len(dosed[key]) for key in self.keys), default=0)
        self.slots = np.full((len(self.keys), width), -1)
        self.log_dose = np.full(self.slots.shape, -np.inf)
        spare = {key: number for key, number in vehicles.items() if key not in dosed}
        for row, key in enumerate(self.keys):
            its = sorted(dosed[key], key=lambda number: conditions[number].dose or 0)
            self.slots[row, : len(its) + 1] = [
                vehicles.get(key, _borrowed(key, spare, within_at)),
                *its,
            ]
            logs = np.log([conditions[number].dose or 0 for number in its])
            self.log_dose[row, 1:] = np.pad(logs, (0, width - 1 - len(its)), mode="edge")

    def __len__(self) -> int:
        return len(self.keys)

    @property
    def tops(self) -> Ints:
        """The condition of each series' top dose."""
        return self.slots[np.arange(len(self)), self.log_dose.argmax(axis=1)]

    def of(self, values: np.ndarray) -> Floats:
        """A number for each condition, as series × doses. It is 0 where there is none."""
        return np.where(self.slots >= 0, np.nan_to_num(values[self.slots]), 0.0)


def _borrowed(
    key: tuple[str, ...], vehicles: dict[tuple[str, ...], int], within_at: int | None
) -> int:
    """The vehicle, listed under its own name, that differs from a series in just that name."""
    fitting = [
        number
        for other, number in vehicles.items()
        if sum(a != b for a, b in zip(key, other, strict=True)) == 1
        and (within_at is None or key[within_at] == other[within_at])
    ]
    return fitting[0] if len(fitting) == 1 else -1


def counted_cells(ledger: Ledger) -> tuple[Floats, Floats]:
    """For each set of replicates, the cells that were counted and the fields in which they were."""
    counts = ledger.outcomes.cells()
    if survey := ledger.started.survey:
        seen = [survey.counts[well].cells for well in ledger.wells]
        counts = np.array([*map(sum, seen)]), np.array([*map(len, seen)])
    cells, fields = (np.nan_to_num(one) * ~ledger.junk for one in counts)
    return ledger.replicates.total(cells), ledger.replicates.total(fields)


class Responses:
    """The conditions' values, and the curves through them.

    Parameters
    ----------
    cells, fields
        For each condition, the cells that were counted and the fields in which they were.

    Attributes
    ----------
    toxic, sparse
        Series × doses: those that are left out of the curve as toxic, and those that may be toxic.
    """

    def __init__(
        self,
        pooled: Pooled,
        series: DoseSeries,
        cells: Floats,
        fields: Floats,
    ) -> None:
        self.pooled, self.series = pooled, series
        self.toxic, self.sparse = toxic_doses(series.of(cells), series.of(fields), Screens.clumping)

    @cached_property
    def points(self) -> Series:
        """What the curves are fitted to."""
        pooled, series = self.pooled, self.series
        precision = series.of(1 / pooled.cautious_variance) * ~self.toxic
        return Series(
            series.log_dose,
            series.of(pooled.value) * (precision > 0),
            precision,
            pooled.plate_freedom,
        )

    @cached_property
    def fit(self) -> CurveFit:
        """The curves, whatever their verdicts. There must be a series."""
        known = self.pooled.wells > 0
        values, errors = self.pooled.value[known], np.sqrt(self.pooled.variance[known])
        window = np.hypot(np.ptp(values), np.median(errors)) if known.any() else 1
        return fit_curves(self.points, max(float(window), 1e-30))

    @cached_property
    def verdicts(self) -> Verdicts:
        """Which curves can be believed."""
        return judge_curves(self.points, self.fit)

    @property
    def has_ec50(self) -> Flags:
        """The series for which an EC50 is given."""
        return self.verdicts.shape == "ok"

    @property
    def promise(self) -> Floats:
        """For each series, the chance that more fields are spent on a real EC50."""
        hopeless = np.isin(self.verdicts.shape, ["bell-shaped", "too few doses"])
        return self.fit.responds * self.fit.in_range * ~hopeless

    @property
    def doubtful(self) -> Ints:
        """The conditions that speak against a curve's form."""
        return (
            self.series.slots[self.verdicts.doubtful | self.sparse]
            if len(self.series)
            else np.zeros(0, int)
        )

    @property
    def fold(self) -> Floats:
        """For each series, the factor from the EC50 to the further end of its interval."""
        return np.exp(np.diff(self.fit.log_ec50, axis=0).max(axis=0))
