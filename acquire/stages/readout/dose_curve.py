"""The curves through the conditions' values, and how much another field would narrow an EC50."""

from dataclasses import dataclass, replace

import numpy as np

from ....models.constants import Curves
from ....models.readout import Scale
from ....models.stats.arrays import Floats, Ints
from ...ledger import Ledger
from ...parts import Findings, Stage
from ...plan import Stop
from .design import Design
from .pool import Narrowing, Pool
from .responses import OnPlate, Responses


@dataclass(frozen=True)
class DoseCurve(Stage[Responses, Narrowing]):
    """Fits each dose series. A plate without doses has none, and its values stand as they are."""

    below: Pool
    design: Design

    def fit(self, findings: Findings) -> Responses:
        design = findings[self.design]
        valued = findings[self.below.below]
        levelled = findings[self.below]
        plate = OnPlate(valued.wells, levelled, design.replicate_series, design.compared)
        cells, fields = valued.counted
        if valued.interval.scale is Scale.COUNT:  # Losing cells is the response, and no fault.
            cells = fields
        return Responses(levelled.pooled, design.series, cells, fields, plate)

    def pull_back(self, findings: Findings, worth: Narrowing) -> Narrowing:
        ledger = findings.ledger
        responses = findings[self]
        series = responses.series
        if not len(series):
            return worth
        fit = responses.fit
        fold = ledger.plan.stop.ec50_fold
        if ledger.plan.stop == Stop():
            # The answer is only as good as a repeat of the experiment. So a series whose EC50 is
            # known far better than that is worth little more, and so are its doses' values.
            variance = responses.log_variance + Curves.repeat_sd**2
            dose_weights = Curves.dose_weight * responses.log_variance / variance
        else:
            # A target or a budget is pursued while fields lower the part that they can.
            variance = fit.log_variance + (0 if fold else Curves.fine_enough**2)
            dose_weights = Curves.dose_weight
        # Whether a series responds at all shows best at its top dose.
        doubt = Curves.weight * fit.responds * (1 - fit.responds)
        weights = np.ones(len(ledger.replicates.sizes) + 1)
        weights[series.slots] = 0
        np.maximum.at(weights, series.slots, (dose_weights + doubt)[:, None])
        weights[series.tops] += Curves.top_weight * doubt

        falls = _Falls.of(ledger, responses, worth.precision)
        stakes = Curves.weight * responses.promise * (responses.fold > fold if fold else 1)
        return replace(
            worth,
            of_values=worth.of_values * weights[ledger.replicates.of_well],
            of_answers=worth.of_answers + falls.narrowing(variance, stakes),
            of_ec50s=falls.narrowing(responses.log_variance, responses.promise),
        )


@dataclass(frozen=True, eq=False)
class _Falls:
    """By how much further fields lower the variance of ln EC50.

    Attributes
    ----------
    rows, wells
        The pairs of a series and one of its wells, among the plate's `size` wells.
    falls
        Steps × pairs.
    """

    rows: Ints
    wells: Ints
    falls: Floats
    size: int

    @classmethod
    def of(cls, ledger: Ledger, responses: Responses, added: Floats) -> "_Falls":
        """If each well adds this precision to its dose."""
        sizes = ledger.replicates.sizes
        rows, doses = np.nonzero((responses.series.slots >= 0) & ~responses.toxic)
        # A vehicle may serve several series, so each of them is paired with each of its wells.
        sets = responses.series.slots[rows, doses]
        counts = sizes[sets]
        firsts = (sizes.cumsum() - sizes)[sets] - (counts.cumsum() - counts)
        by_set = np.argsort(ledger.replicates.of_well, kind="stable")
        wells = by_set[np.repeat(firsts, counts) + np.arange(counts.sum())]
        rows = np.repeat(rows, counts)
        doses = np.repeat(doses, counts)
        falls = responses.fit.narrowing(rows, doses, added[:, wells])
        return cls(rows, wells, falls, len(ledger.wells))

    def narrowing(self, variances: Floats, weights: Floats) -> Floats:
        """Steps × wells: Σ weight × (1 − √(1 − fall / variance)), over each well's series."""
        shares = np.minimum(self.falls / variances[self.rows], 1)
        steps = (1 - np.sqrt(1 - shares)) * weights[self.rows]
        return np.array([np.bincount(self.wells, step, self.size) for step in steps], float)
