"""What a field is worth to a readout: the share by which it narrows the intervals, summed.

A value's gain goes by counts of cells and fields and by the plate's variances, never by the well's
own value. So no value is imaged more for being high or low. The one exception is `to_retest`, which
looks again at an outlier on either side.
"""

import numpy as np

from ....models.constants import Curves, Planning, Readouts
from ....models.readout import WellValues
from ....models.stats.arrays import Flags, Floats
from ...ledger import Ledger
from .. import pace
from ..choices import Choice, KnownGains, new_field
from .responses import Responses

_AHEAD = np.array(Readouts.ahead)[:, None]


def readout_gains(ledger: Ledger, wells: WellValues, responses: Responses) -> KnownGains:
    """The best gain per second of a few more fields in each well."""
    progress, sets, series = ledger.progress, ledger.replicates.of_well, responses.series
    steps = np.minimum(_AHEAD, progress.open_fields)
    added, of_values = _of_values(ledger, wells, responses, steps)
    of_curves = np.zeros(of_values.shape)
    if len(series):
        of_curves = _of_curves(ledger, responses, added / responses.pooled.spread[sets] ** 2)
        weights = np.ones(len(ledger.replicates.sizes) + 1)
        # Whether a series responds at all shows best at its top dose.
        doubt = Curves.weight * responses.fit.responds * (1 - responses.fit.responds)
        weights[series.slots] = Curves.dose_weight + doubt[:, None]
        weights[series.tops] += Curves.top_weight * doubt
        of_values = of_values * weights[sets]
    # A well that has shown no cells may have none.
    gains = (of_values + of_curves) / np.where(
        wells.known, 1, 1 + progress.fields - (progress.pending > 0)
    )
    gains += (
        to_retest(ledger, wells, responses)
        * (Curves.weight if len(series) else 1)
        * Readouts.retest
    )
    gains += _of_z_prime(ledger, wells, has_curves=bool(len(series)))
    cost_s = progress.travel_s() + np.maximum(steps, 1) * pace.field_s(ledger)
    rates = np.where(ledger.worth_imaging(), (gains / cost_s).max(axis=0), -np.inf)

    def choose(well: int, purpose: str) -> Choice:
        conditions, gain = ledger.replicates.conditions, float(gains[0, well])
        name = str(conditions[sets[well]]) if sets[well] < len(conditions) else "the well"
        reason = f"Another field narrows the interval of {name}."
        if of_curves[0, well] > of_values[0, well]:
            reason = (
                f"A field at {name} should narrow the EC50 by "
                f"{of_curves[0, well] / Curves.weight:.1%}."
            )
        return new_field(ledger, well, reason, gain=gain, purpose=purpose)

    return KnownGains(rates, choose)


def to_retest(ledger: Ledger, wells: WellValues, responses: Responses) -> Flags:
    """The wells that need another field before a finding against them or a curve can stand.

    A well that disagrees with its replicates, and two wells of a dose that speaks against its
    curve's form, get enough fields for an odd one to show.
    """
    replicates, progress = ledger.replicates, ledger.progress
    at_dose = np.isin(replicates.of_well, responses.doubtful)
    is_begun = wells.known | (progress.pending > 0)
    lacks_wells = (replicates.total(is_begun) < Curves.replicates)[replicates.of_well]
    is_listed = replicates.of_well < len(replicates.conditions)
    wanted = (at_dose & (is_begun | lacks_wells)) | (responses.pooled.disagrees & is_listed)
    return wanted & (progress.fields < Readouts.firm_fields) & ledger.worth_imaging()


def _of_values(
    ledger: Ledger, wells: WellValues, responses: Responses, steps: np.ndarray
) -> tuple[Floats, Floats]:
    """Steps × wells: the precision added, in units of the cells' spread, and the narrowing."""
    progress, sets = ledger.progress, ledger.replicates.of_well
    pending = np.ceil(progress.pending / len(pace.every_field_channels(ledger)))
    done = np.maximum(progress.fields - pending, 0)
    usual = (wells.cells.sum() + 1) / (done[wells.known].sum() + 1)
    each = (wells.cells + Planning.yield_fields * usual) / (done + Planning.yield_fields)
    # A well without a condition is its own answer, and has no replicates to differ from.
    is_listed = sets < len(ledger.replicates.conditions)
    between = responses.pooled.well_ratio * is_listed
    now, then = (1 / (between + wells.relative_variance(pending + k, each)) for k in (0, steps))
    total = np.where(is_listed, ledger.replicates.total(now)[sets], now)
    added, known = np.maximum(then - now, 0), wells.known
    scatter = np.std(wells.value[known]) / np.median(wells.spread[known]) if known.any() else 0
    floor = (Readouts.fine_enough * scatter) ** 2
    before, after = (1 / np.maximum(one, 1e-100) + floor for one in (total, total + added))
    return added, 1 - np.sqrt(after / before)


def _of_curves(ledger: Ledger, responses: Responses, added: Floats) -> Floats:
    """Steps × wells: the narrowing of the EC50s, if each well adds this precision to its dose."""
    fit, series, fold = responses.fit, responses.series, ledger.plan.stop.ec50_fold
    rows, doses = np.nonzero((series.slots >= 0) & ~responses.toxic)
    # A vehicle may serve several series, so each of them is paired with each of its wells.
    sets, sizes = series.slots[rows, doses], ledger.replicates.sizes
    by_set = np.split(np.argsort(ledger.replicates.of_well, kind="stable"), sizes.cumsum())
    wells = np.concatenate([by_set[number] for number in sets])
    rows, doses = np.repeat(rows, sizes[sets]), np.repeat(doses, sizes[sets])
    variance = fit.log_variance[rows] + (0 if fold else Curves.fine_enough**2)
    fall = np.minimum(fit.narrowing(rows, doses, added[:, wells]) / variance, 1)
    weights = Curves.weight * responses.promise * (responses.fold > fold if fold else 1)
    gains = (1 - np.sqrt(1 - fall)) * weights[rows]
    return np.array([np.bincount(wells, step, added.shape[1]) for step in gains], float)


def _of_z_prime(ledger: Ledger, wells: WellValues, *, has_curves: bool) -> Floats | float:
    """A control's first field narrows its class's standard deviation, and so Z′.

    Beside curves that counts for little, once there are enough controls to give a Z′ at all.
    """
    names = np.array([ledger.controls.get(well, "") for well in ledger.wells])
    if len(classes := set(ledger.controls.values())) != 2:
        return 0.0
    seen = sum((names == name) * (wells.known & (names == name)).sum() for name in classes)
    weights = (
        np.where(seen < Readouts.z_prime_wells, Curves.weight, Curves.dose_weight)
        if has_curves
        else 1
    )
    return (
        weights
        * ledger.is_control
        * (ledger.progress.fields == 0)
        * (1 - np.sqrt(seen / (seen + 1)))
    )
