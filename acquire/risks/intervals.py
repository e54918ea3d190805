"""The width of a readout's intervals. A field is worth the share by which it narrows them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...models.constants import Curves, Readouts
from ...models.readout import WellValues
from ...models.stats.arrays import Flags, Floats
from ...models.strategies import Loss
from ..ledger import Ledger
from ..parts import (
    Choice,
    Findings,
    Gains,
    Halt,
    KnownGains,
    Risk,
    Step,
    StopRule,
    new_field,
    pace,
)
from ..plan import listing
from ..stages.readout import Chain, Narrowing, Steering
from ..status import Status

_AHEAD = np.array(Readouts.ahead)[:, None]


@dataclass(frozen=True)
class WideIntervals(Risk):
    """Sums the narrowing over the readouts.

    Attributes
    ----------
    in_one_pass
        Whether the stage never comes back, so that each well is finished while it is there.
    """

    chains: Step[Sequence[Chain]]
    steering: Step[Steering]
    in_one_pass: bool = False

    def expected_error(self, findings: Findings) -> float:
        """That of the readout which is least well known."""
        findings = findings[self.steering].findings
        return max(relative_error(findings, chain) for chain in findings[self.chains])

    def gains(self, findings: Findings, loss: Loss, weights: Floats | float) -> Gains | None:
        if findings.waiting.any() and not self.in_one_pass:
            return None
        ledger = findings.ledger
        progress = ledger.progress
        fields = np.minimum(_AHEAD, progress.open_fields)
        steering = findings[self.steering]
        each = [_worth(steering, chain, fields) for chain in steering.findings[self.chains]]
        gains = np.sum([gain for gain, _ in each], axis=0)
        of_values = np.sum([worth.of_values[0] for _, worth in each], axis=0)
        of_curves = np.sum([worth.of_answers[0] for _, worth in each], axis=0)
        of_ec50s = np.sum([worth.of_ec50s[0] for _, worth in each], axis=0)
        cost_s = progress.travel_s() + np.maximum(fields, 1) * pace.field_s(ledger)
        rates = np.where(ledger.worth_imaging(), (gains / cost_s).max(axis=0), -np.inf)

        def choose(well: int, purpose: str) -> Choice:
            conditions = ledger.replicates.conditions
            number = ledger.replicates.of_well[well]
            name = str(conditions[number]) if number < len(conditions) else "the well"
            reason = f"Another field narrows the interval of {name}."
            if of_curves[well] > of_values[well]:
                reason = f"A field at {name} should narrow the EC50 by {of_ec50s[well]:.1%}."
            notes = {"ec50_narrowing": float(of_ec50s[well])} if of_ec50s[well] else {}
            gain = float(gains[0, well])
            return new_field(ledger, well, reason, gain=gain, purpose=purpose, notes=notes)

        return KnownGains(rates, choose)

    def price(self, findings: Findings) -> float:
        """In one pass, a well is left where a tour would end, or once it has had its time."""
        ledger = findings.ledger
        field_s = pace.field_s(ledger)
        if not self.in_one_pass or not pace.has_time_here(ledger):
            return np.inf
        stop = ledger.plan.stop
        if stop.min_gain_per_s or stop.ec50_fold:
            return max(Readouts.least_narrowing / field_s, stop.min_gain_per_s or 0)
        return 0.0


def relative_error(findings: Findings, chain: Chain) -> float:
    """The root mean square standard error: of the EC50s, or of the values over their range.

    A curve that ends as confounded gets no EC50, and is left out. Until then more wells may settle
    it, so it counts against a target.
    """
    responses = findings[chain.curves]
    if len(responses.series):
        hopeful = responses.promise > 0.5
        if findings.ledger.stopped:
            hopeful &= responses.statuses != Status.CONFOUNDED
        if hopeful.any():
            return min(float(np.expm1(np.sqrt(responses.log_variance[hopeful].mean()))), 1.0)
    has_conditions = findings.ledger.replicates.conditions
    answers = responses.pooled if has_conditions else findings[chain.values].wells
    known = np.isfinite(answers.value)
    if not known.any() or not (span := np.ptp(answers.value[known])):
        return 1.0
    return min(float(np.sqrt(answers.variance[known].mean()) / span), 1.0)


def _worth(steering: Steering, chain: Chain, fields: np.ndarray) -> tuple[Floats, Narrowing]:
    """Steps × wells: the gain of so many more fields to one readout, and what its stages said."""
    findings = steering.findings
    progress = findings.ledger.progress
    wells = findings[chain.values].wells
    has_curves = bool(len(findings[chain.curves].series))
    worth = Narrowing.of(fields, steering.pending)
    for stage in chain.stages:
        worth = stage.pull_back(findings, worth)
    # A well that has shown no cells may have none.
    tries = np.where(wells.known, 1, 1 + progress.fields - (steering.pending > 0))
    gains = (worth.of_values + worth.of_answers) / tries
    gains += to_retest(steering, chain) * (Curves.weight if has_curves else 1) * Readouts.retest
    gains += _of_z_prime(findings.ledger, wells, has_curves=has_curves)
    return gains, worth


def to_retest(steering: Steering, chain: Chain) -> Flags:
    """The wells that need another field before a finding against them or a curve can stand.

    A well that disagrees with its replicates, and two wells of a dose that speaks against its
    curve's form, get enough fields for an odd one to show. That holds on either side.
    """
    findings = steering.findings
    ledger = findings.ledger
    replicates = ledger.replicates
    responses = findings[chain.curves]
    at_dose = np.isin(replicates.of_well, responses.doubtful)
    is_begun = findings[chain.values].wells.known | (steering.pending > 0)
    lacks_wells = (replicates.total(is_begun) < Curves.replicates)[replicates.of_well]
    is_listed = replicates.of_well < len(replicates.conditions)
    wanted = (at_dose & (is_begun | lacks_wells)) | (responses.pooled.disagrees & is_listed)
    return wanted & (ledger.progress.fields < Readouts.firm_fields) & ledger.worth_imaging()


def _of_z_prime(ledger: Ledger, wells: WellValues, *, has_curves: bool) -> Floats | float:
    """A control's first field narrows its class's standard deviation, and so Z′.

    Beside curves that counts for little, once there are enough controls to give a Z′ at all.
    """
    if len(classes := set(ledger.controls.values())) != 2:
        return 0.0
    names = np.array([ledger.controls.get(well, "") for well in ledger.wells])
    seen = sum((names == name) * (wells.known & (names == name)).sum() for name in classes)
    weights = 1
    if has_curves:
        weights = np.where(seen < Readouts.z_prime_wells, Curves.weight, Curves.dose_weight)
    is_unseen = ledger.is_control & (ledger.progress.fields == 0)
    return weights * is_unseen * (1 - np.sqrt(seen / (seen + 1)))


@dataclass(frozen=True)
class IntervalsSettled(StopRule):
    """Ends once every readout has met a target, or the best field narrows the intervals little."""

    risk: WideIntervals

    def settled(self, findings: Findings, gains: Gains) -> Halt | None:
        ledger = findings.ledger
        chains = findings[self.risk.steering].findings[self.risk.chains]
        best = gains.rates(np.arange(len(ledger.wells))).max() * pace.field_s(ledger)
        ends = [self._end_of(findings, chain, best) for chain in chains]
        if not all(ends):
            return None
        return next((end for end in ends if end and end.reason == "min_gain_per_s"), ends[0])

    def exhausted(self, findings: Findings) -> Halt:
        if not findings.ledger.worth_imaging().any():
            return Halt("complete", "Every field has been taken.")
        if self.risk.in_one_pass:
            return Halt("complete", "The stage has passed every well.")
        return Halt("min_gain_per_s", "No image is worth its time.")

    def _end_of(self, findings: Findings, chain: Chain, best: float) -> Halt | None:
        stop = findings.ledger.plan.stop
        steering = findings[self.risk.steering]
        responses = steering.findings[chain.curves]
        series = responses.series
        # A target counts only once the doses that speak against a curve have been looked at again.
        is_tested = not to_retest(steering, chain).any()
        error = self.risk.expected_error(findings)
        if is_tested and (end := Halt.on_target(error, stop.expected_error)):
            return end
        if stop.ec50_fold and len(series):
            within = f"within a factor of {stop.ec50_fold:g}"
            is_hopeful = (responses.promise > 0.5) | responses.has_ec50
            if (wide := (responses.fold > stop.ec50_fold) & is_hopeful).any():
                if not -np.inf < best < Readouts.least_narrowing / Curves.patience:
                    return None
                names = listing(" ".join(series.keys[row]) for row in np.flatnonzero(wide))
                return Halt("min_gain_per_s", f"More fields would not bring {names} {within}.")
            if is_tested and responses.has_ec50.any():
                return Halt("ec50_fold", f"Every EC50 is known to {within}.")
        if (stop.min_gain_per_s or stop.ec50_fold) and -np.inf < best < Readouts.least_narrowing:
            return Halt("min_gain_per_s", "More fields would no longer narrow the intervals much.")
        return None
