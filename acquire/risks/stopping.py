"""When a run that calls wells or conditions ends, and what would help after it."""

from dataclasses import dataclass

import numpy as np

from ...models.classifier import Belief
from ..ledger import Ledger
from ..parts import CALLED, Findings, Gains, Halt, StopRule
from ..plan import listing
from .calls import WrongCalls
from .yields import chance_of_cells


@dataclass(frozen=True)
class CallsSettled(StopRule):
    """Ends once the expected error has reached the plan's target.

    Attributes
    ----------
    in_one_pass
        Whether the stage never comes back, so that wells in doubt are left so.
    """

    risk: WrongCalls
    in_one_pass: bool = False

    def settled(self, findings: Findings, gains: Gains) -> Halt | None:
        ledger = findings.ledger
        target = ledger.plan.stop.expected_error
        if target is None or self.risk.own_price(findings):
            return None
        if self._reducible_error(findings) > target:
            return None
        if not self.risk.stages:
            return _of_wells(ledger, findings[self.risk.wells].belief, target)
        stakes = findings[self.risk]
        figure = f"The conditions' expected error is {stakes.expected_error:.2%}"
        if stakes.expected_error <= target and stakes.in_risk.any():
            return Halt("expected_error", f"{figure}, within the target of {target:.2%}.")
        return Halt("min_gain_per_s", f"{figure}, and more images would not help.")

    def exhausted(self, findings: Findings) -> Halt:
        ledger = findings.ledger
        more = f" {advice(ledger, findings[self.risk.wells].belief)}".rstrip()
        if self.in_one_pass:
            return Halt("complete", f"The stage has passed every well.{more}")
        if ledger.worth_imaging().any():
            message = f"No image is worth its time.{self._figure(findings)}{more}"
            return Halt("min_gain_per_s", message)
        return Halt("complete", f"Every field has been taken.{more}")

    def _figure(self, findings: Findings) -> str:
        belief = findings[self.risk.wells].belief
        if belief.fit is None or not findings[self.risk].in_risk.any():
            return ""
        if self.risk.stages:
            return f" The conditions' expected error is {findings[self.risk].expected_error:.2%}."
        return f" {_expected_error(findings.ledger, belief)}."

    def _reducible_error(self, findings: Findings) -> float:
        """The expected error, less the called wells' novelty that no image could settle.

        A well that has shown only empty fields counts by the chance that it has cells after all.
        """
        ledger = findings.ledger
        calls = findings[self.risk.wells]
        belief = calls.belief
        stakes = findings[self.risk]
        counted = max(stakes.in_risk.sum(), 1)
        called = stakes.in_risk & (stakes.confidence >= CALLED)
        rows = next(iter(belief.counts.values()))
        lasting = belief.novelty.irreducible(rows, stakes.novelty)[called].sum()
        barren = ledger.worth_imaging() & ~belief.seen & ~belief.aside & (belief.labels < 0)
        if ledger.replicates.conditions:
            barren &= ~ledger.replicates.any(belief.seen)
        missed = chance_of_cells(ledger, calls.evidence)[barren].sum()
        return stakes.expected_error - float(lasting) / counted + missed / counted


def _unknown_wells(ledger: Ledger, belief: Belief) -> int:
    """How many wells have cells and no class from the plate map."""
    has_cells = belief.seen.copy()
    has_cells[list(ledger.outcomes.failures(~belief.seen))] = True
    return int((has_cells & ~belief.controls & ~ledger.junk).sum())


def _expected_error(ledger: Ledger, belief: Belief) -> str:
    """The start of a sentence, which says so if the figure leaves wells out."""
    counted = belief.in_risk.sum()
    unknown = _unknown_wells(ledger, belief)
    figure = f"expected error is {belief.expected_error:.2%}"
    if 2 * counted <= unknown:
        return f"The {figure}, but only over {counted} wells, so it says little of this plate"
    if counted < unknown:
        return f"Over the {counted} wells that are not novel, untidy or unusable, the {figure}"
    return f"The {figure}"


def _of_wells(ledger: Ledger, belief: Belief, target: float) -> Halt:
    figure = _expected_error(ledger, belief)
    if 2 * belief.in_risk.sum() <= _unknown_wells(ledger, belief):
        return Halt("min_gain_per_s", f"{figure}. More images would not help.")
    if belief.expected_error > target:
        rest = "What exceeds the target is the chance of a close class without controls"
        return Halt("min_gain_per_s", f"{figure}. {rest}, which images cannot settle.")
    return Halt("expected_error", f"{figure}, within the target of {target:.2%}.")


def advice(ledger: Ledger, belief: Belief) -> str:
    """What would lower the error, now that images will not."""
    if belief.fit is None:
        return "Calls need wells of two classes that show cells: label some wells, or add controls."
    proba = belief.hidden_proba
    confidence = proba.max(axis=1) * (1 - belief.novelty.chance)
    unsure = belief.in_risk & belief.seen & (confidence < CALLED)
    unsure &= (belief.labels < 0) | belief.controls
    if not unsure.any():
        return ""
    confusion = np.triu(proba[unsure].T @ proba[unsure], 1)
    one, other = np.unravel_index(confusion.argmax(), confusion.shape)
    helps = []
    if (proba[unsure].max(axis=1) < CALLED).any():
        pair = f"{belief.classes[one]} and {belief.classes[other]}"
        helps.append(f"more controls of {pair}, or a channel that tells them apart")
    order = np.argsort(confidence, kind="stable")
    if wells := [ledger.wells[well] for well in order if unsure[well] and belief.labels[well] < 0]:
        helps.insert(0, f"labels for {listing(wells, 5)}")
    if (ledger.progress.open_fields[unsure] == 0).mean() > 0.5:
        helps.append("more fields a well")
    return f"What would help: {'; '.join(helps)}."
