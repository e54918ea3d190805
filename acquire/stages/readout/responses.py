"""From the conditions' values to the curves, whichever plates they are on."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri

from ....models.constants import Readouts, Screens
from ....models.readout import (
    CurveFit,
    Dilution,
    Levelled,
    Pooled,
    Series,
    Verdicts,
    WellValues,
    changes_skew,
    fit_curves,
    fit_dilution,
    judge_curves,
    rival_of_changes,
    rival_of_curves,
    toxic_doses,
)
from ....models.screen.trend import Slopes
from ....models.stats.arrays import Flags, Floats, Ints
from ...ledger import Ledger, Observations
from ...status import Status
from .series import DoseSeries

CURVE_ANSWERS = (Status.OK, Status.FLAT)


@dataclass(frozen=True, eq=False)
class OnPlate:
    """What is known where the conditions are those of one plate.

    Attributes
    ----------
    replicate_series
        Curves × doses × replicate series: the well, or -1.
    compared
        Under `within`: each condition's stratum, and whether it is untreated.
    """

    wells: WellValues
    levelled: Levelled
    replicate_series: Ints
    compared: tuple[Ints, Flags] | None


def counted_cells(ledger: Ledger, seen: Observations) -> tuple[Floats, Floats]:
    """For each set of replicates, the cells at these visits and the fields in which they were.

    Those outside a gate count too, since a dose that moves cells out of it has killed none.
    """
    counts = ledger.observations.at_visits_of(seen).outcomes.cells()
    if survey := ledger.started.survey:
        surveyed = [survey.counts[well].cells for well in ledger.wells]
        counts = np.array([*map(sum, surveyed)]), np.array([*map(len, surveyed)])
    cells, fields = (np.nan_to_num(one) * ~ledger.junk for one in counts)
    return ledger.replicates.total(cells), ledger.replicates.total(fields)


class Responses:
    """The conditions' values, and the curves through them.

    Parameters
    ----------
    cells, fields
        For each condition, the cells that were counted and the fields in which they were.
    plate
        Without it, as for several plates together, nothing is known of trends or of dilutions.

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
        plate: OnPlate | None = None,
    ) -> None:
        self.pooled = pooled
        self.series = series
        self.plate = plate
        self.toxic, self.sparse = toxic_doses(series.of(cells), series.of(fields), Screens.clumping)

    @cached_property
    def points(self) -> Series:
        """What the curves are fitted to."""
        pooled = self.pooled
        series = self.series
        precision = series.of(1 / pooled.cautious_variance) * ~self.toxic
        return Series(
            series.log_dose,
            series.of(pooled.value) * (precision > 0),
            precision,
            pooled.plate_freedom,
        )

    @cached_property
    def _window(self) -> float:
        """The size that a response may have."""
        known = self.pooled.wells > 0
        values = self.pooled.value[known]
        errors = np.sqrt(self.pooled.variance[known])
        window = np.hypot(np.ptp(values), np.median(errors)) if known.any() else 1
        return max(float(window), 1e-30)

    @cached_property
    def fit(self) -> CurveFit:
        """The curves, whatever their verdicts. There must be a series."""
        return fit_curves(self.points, self._window)

    @cached_property
    def verdicts(self) -> Verdicts:
        """Which curves have a sound form."""
        return judge_curves(self.points, self.fit)

    @cached_property
    def dilution(self) -> Dilution:
        """What the replicate series' errors of dilution do to each EC50."""
        if self.plate is None:
            return Dilution.assumed(len(self.series), 0)
        levelled = self.plate.levelled
        wells = self.plate.replicate_series
        used = (wells >= 0) & ~self.toxic[..., None]
        precision = self.pooled.well_precision[wells] * used
        values = np.where(precision > 0, levelled.values[wells], 0)
        steepness = self.fit.steepness(self.points) * (self.promise > 0.5)[:, None]
        return fit_dilution(values, precision, steepness)

    @cached_property
    def rival(self) -> Slopes | None:
        """The trend that the plate has if treatments that seem to act only lie along it."""
        if self.plate is None:
            return None
        levelled = self.plate.levelled
        if len(self.series):
            slots = self.series.slots
            shape = self.fit.shape(self.points)
            acts = changes_skew(self.plate.wells, levelled.sets, slots, shape)
            terms = levelled.set_terms[slots]
            return rival_of_curves(levelled, self.points, self.fit, terms, self._window, acts)
        return rival_of_changes(levelled, *self.plate.compared) if self.plate.compared else None

    @cached_property
    def rival_values(self) -> Floats:
        """The conditions' values, with the rival trend taken off in place of the confirmed one."""
        assert self.plate and self.rival
        levelled = self.plate.levelled
        return self.pooled.value - levelled.set_terms @ (self.rival.mean - levelled.trend.mean)

    @cached_property
    def _rival_curves(self) -> tuple[Series, CurveFit]:
        values = self.series.of(self.rival_values) * (self.points.precision > 0)
        points = replace(self.points, value=values)
        return points, fit_curves(points, self._window)

    @cached_property
    def statuses(self) -> NDArray[np.str_]:
        """Each curve's shape, unless it depends on the rival trend, or its series disagree."""
        shapes = self.verdicts.shape
        statuses = np.where(
            (shapes == Status.OK) & self.dilution.disagrees, Status.REPLICATES_DISAGREE, shapes
        )
        if self.rival is None:
            return statuses
        other = judge_curves(*self._rival_curves).shape
        matters = np.isin(shapes, CURVE_ANSWERS) | np.isin(
            other, [*CURVE_ANSWERS, Status.UNCERTAIN]
        )
        return np.where((shapes != other) & matters, Status.CONFOUNDED, statuses)

    @property
    def has_ec50(self) -> Flags:
        """The series for which an EC50 is given."""
        return self.statuses == Status.OK

    @cached_property
    def log_variance(self) -> Floats:
        """The variance of each ln EC50, with that from dilution and from the confirmed trend."""
        of_trend = self._of_trend(self.fit, self.plate.levelled.trend) if self.plate else 0
        return self.fit.log_variance + self.dilution.variance + of_trend

    @cached_property
    def log_ec50(self) -> Floats:
        """3 × series: each ln EC50, between the ends of an interval that holds on either trend."""
        if self.plate is None:
            return self.fit.log_ec50
        low, high = self._interval(self.fit, self.plate.levelled.trend)
        if self.rival is not None:
            other_low, other_high = self._interval(self._rival_curves[1], self.rival)
            low = np.minimum(low, other_low)
            high = np.maximum(high, other_high)
        return np.array([low, self.fit.log_ec50[1], high])

    def _interval(self, fit: CurveFit, trend: Slopes) -> tuple[Floats, Floats]:
        low, middle, high = fit.log_ec50
        of_trend = ndtri(1 - Readouts.tail) * np.sqrt(self._of_trend(fit, trend))
        more = np.hypot(self.dilution.margin, of_trend)
        return middle - np.hypot(middle - low, more), middle + np.hypot(high - middle, more)

    def _of_trend(self, fit: CurveFit, trend: Slopes) -> Floats:
        """The variance of ln EC50 from that of the slopes. A value moves it by cov × precision."""
        assert self.plate
        terms = self.plate.levelled.set_terms[self.series.slots]
        pull = fit.covariance * self.points.precision
        return trend.variance(np.einsum("sd,sdt->st", pull, terms))

    @property
    def promise(self) -> Floats:
        """For each series, the chance that more fields are spent on a real EC50."""
        hopeless = np.isin(self.verdicts.shape, [Status.BELL_SHAPED, Status.TOO_FEW_DOSES])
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
        return np.exp(np.diff(self.log_ec50, axis=0).max(axis=0))
