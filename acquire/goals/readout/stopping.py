"""When a readout's run ends, and the images that it takes first."""

import numpy as np

from ....models.constants import Curves, Readouts
from ....models.readout import WellValues
from ....models.stats.arrays import Flags
from ...ledger import Ledger
from ...plan import listing
from .. import pace
from ..choices import Choice, Gains, Halt, nearest, new_field
from .gains import to_retest
from .responses import Responses


def reason_to_end(
    ledger: Ledger, wells: WellValues, responses: Responses, gains: Gains, error: float
) -> Halt | None:
    """The end, if a target is met or the best field narrows the intervals too little."""
    stop, series = ledger.plan.stop, responses.series
    best = gains.rates(np.arange(len(ledger.wells))).max() * pace.field_s(ledger)
    # A target counts only once the doses that speak against a curve have been looked at again.
    is_tested = not to_retest(ledger, wells, responses).any()
    if is_tested and stop.expected_error is not None and error <= stop.expected_error:
        message = (
            f"The expected error is {error:.2%}, within the target of {stop.expected_error:.2%}."
        )
        return Halt("expected_error", message)
    if stop.ec50_fold and len(series):
        within = f"within a factor of {stop.ec50_fold:g}"
        wide = (responses.fold > stop.ec50_fold) & ((responses.promise > 0.5) | responses.has_ec50)
        if wide.any():
            names = listing(" ".join(series.keys[row]) for row in np.flatnonzero(wide))
            is_hopeless = -np.inf < best < Readouts.least_narrowing / Curves.patience
            return (
                Halt("min_gain_per_s", f"More fields would not bring {names} {within}.")
                if is_hopeless
                else None
            )
        if is_tested and responses.has_ec50.any():
            return Halt("ec50_fold", f"Every EC50 is known to {within}.")
    if (stop.min_gain_per_s or stop.ec50_fold) and -np.inf < best < Readouts.least_narrowing:
        return Halt("min_gain_per_s", "More fields would no longer narrow the intervals much.")
    return None


def last_control(ledger: Ledger, among: Flags | bool = True) -> Choice | None:
    """Before the run ends: a few fields of every control, so that no odd field decides Z′."""
    progress = ledger.progress
    waiting = ledger.is_control & (progress.fields < Readouts.firm_fields) & ledger.worth_imaging()
    waiting &= among & (progress.travel_s() + pace.field_s(ledger) <= progress.seconds_left)
    if len(ledger.started.plate_map.classes) != 2 or not waiting.any():
        return None
    return new_field(ledger, nearest(ledger, waiting), "Z′ takes every control.", purpose="control")
