"""When a run ends, the test that its belief must pass first, and what would help after it."""

import math

import numpy as np

from ....models.classifier import Belief
from ...ledger import Ledger
from ...plan import listing
from ..choices import Choice, Halt, nearest, new_field
from ..estimate import CALLED
from .evidence import Evidence
from .offers import chance_of_cells

_THIN = 2
"""A call on no more fields than this may be confident by chance."""


def on_target(ledger: Ledger, evidence: Evidence, belief: Belief) -> bool:
    """Whether the expected error has reached the plan's target.

    A well that has shown only empty fields counts by the chance that it has cells after all.
    """
    target = ledger.plan.stop.expected_error
    if target is None or belief.fit is None or (error := _reducible_error(belief)) > target:
        return False
    barren = ledger.worth_imaging() & ~belief.seen & ~belief.aside & (belief.labels < 0)
    barren &= ~ledger.replicates.any(belief.seen) if ledger.replicates.conditions else True
    missed = chance_of_cells(ledger, evidence)[barren].sum() / max(belief.in_risk.sum(), 1)
    return error + missed <= target


def _reducible_error(belief: Belief) -> float:
    """The expected error, less the called wells' novelty that no image could settle."""
    called = belief.in_risk & (belief.confidence >= CALLED)
    lasting = belief.novelty.irreducible(next(iter(belief.counts.values())))[called].sum()
    return belief.expected_error - float(lasting) / max(belief.in_risk.sum(), 1)


def belief_test(ledger: Ledger, belief: Belief) -> Choice | None:
    """Another field in a confident well, drawn at random, until enough calls have held.

    A well that looks certain by chance would otherwise never be looked at again. Each call that
    fails adds twice the first number of tests, and the new fields enter the next calibration.
    """
    progress, calls = ledger.progress, belief.proba.argmax(axis=1)
    tests = {
        progress.index[decision.well]: int(decision.notes["call"])
        for decision in progress.decisions
        if decision.purpose == "test"
    }
    failed = sum(belief.proba[well, call] < CALLED for well, call in tests.items())
    due = math.ceil(math.sqrt(belief.in_risk.sum()) / 2) * (1 + 2 * failed) - len(tests)
    thin = belief.in_risk & (belief.labels < 0) & (belief.confidence >= CALLED)
    thin &= ledger.worth_imaging() & (progress.fields <= _THIN)
    thin[list(tests)] = False
    if due <= 0 or not thin.any():
        return None
    # One draw for the whole run, so that the sample stands while the stage works through it.
    lots = np.random.default_rng(ledger.plan.seed).random(len(thin))
    thin[np.argsort(np.where(thin, progress.fields + lots, np.inf))[due:]] = False
    well = nearest(ledger, thin)
    reason = f"Before stopping, a test of a confident call: is it {belief.classes[calls[well]]}?"
    return new_field(ledger, well, reason, purpose="test", notes={"call": float(calls[well])})


def target_reached(ledger: Ledger, evidence: Evidence) -> Halt:
    """The end of a run that has reached its target."""
    belief, target = evidence.model.belief(), ledger.plan.stop.expected_error
    has_cells = belief.seen.copy()
    has_cells[list(ledger.outcomes.failures(~belief.seen))] = True
    counted, unknown = (
        belief.in_risk.sum(),
        (has_cells & ~belief.controls & ~ledger.junk).sum(),
    )
    figure = f"expected error is {belief.expected_error:.2%}"
    if 2 * counted <= unknown:
        message = f"The {figure}, but only over {counted} wells, so it says little of this plate."
        return Halt("min_gain_per_s", f"{message} More images would not help.")
    if target is not None and belief.expected_error > target:
        rest = "What exceeds the target is the chance of a close class without controls"
        return Halt("min_gain_per_s", f"The {figure}. {rest}, which images cannot settle.")
    subject = "The" if counted >= unknown else f"Over the {counted} wells that it covers, the"
    message = f"{subject} {figure}, within the target of {target:.2%}."
    return Halt("expected_error", message)


def nothing_to_gain(ledger: Ledger, evidence: Evidence) -> Halt:
    """The end of a run in which no image is left, or none is worth its time."""
    more = f" {advice(ledger, evidence)}".rstrip()
    if ledger.worth_imaging().any():
        return Halt("min_gain_per_s", f"No image is worth its time.{more}")
    return Halt("complete", f"Every field has been taken.{more}")


def advice(ledger: Ledger, evidence: Evidence) -> str:
    """What would lower the error, now that images will not."""
    belief = evidence.model.belief()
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
