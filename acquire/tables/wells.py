"""`calls.csv`, and what the summary says of the wells' calls and of the controls."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...models.classifier import wrong_interval
from ...models.constants import Planning
from ...models.stats.arrays import Flags
from ..ledger import FAILURES
from ..parts import Estimate, Findings, Group, Results, Step, Writer
from ..plan import listing
from ..quantities.wells import WellCalls
from ..status import Status
from .focus import notes_on_focus

INCOHERENT = (
    "The controls of one class are no more alike than those of different classes, so no well can "
    "be called from them: check the plate map and which way the plate lies."
)
_MOST_NAMED = 5


@dataclass(frozen=True)
class CallsTable(Writer):
    """The calls that are `shown`, and the notes that any plan of wells has.

    Attributes
    ----------
    must_differ
        Whether the controls' classes are meant to look different.
    """

    wells: Step[WellCalls]
    shown: Step[Estimate]
    must_differ: bool = True

    def write(self, findings: Findings) -> Results:
        calls = findings[self.wells]
        belief = calls.belief
        estimate = findings[self.shown]
        summary = {
            "calibration_checked": bool(belief.calibration_checked),
            "suspect_controls": {} if belief.is_incoherent else dict(belief.suspect_controls),
            "novel_groups": [list(group.wells) for group in estimate.groups],
        }
        patterns = belief.proba.argmax(axis=1) if belief.fit else belief.novelty.cluster
        notes = _notes_on_controls(calls, must_differ=self.must_differ)
        notes += notes_on_focus(findings.ledger, calls.observations, patterns)
        return Results({"calls": estimate.table()}, estimate.answers(), "wells", summary, notes)


def _notes_on_controls(calls: WellCalls, *, must_differ: bool) -> list[str]:
    """What the user should know of the controls before trusting the calls."""
    ledger = calls.ledger
    belief = calls.belief
    if belief.is_incoherent and must_differ:
        has_said = ledger.stopped is not None and ledger.stopped.reason == "controls"
        return [] if has_said else [INCOHERENT]
    notes = []
    if calls.evidence.model.inheritance and belief.start_check == "failed":
        notes.append(
            "This plate does not look like its campaign's others, so it was called from its own "
            "controls and labels alone. Check its stain, light, cells and plate map."
        )
    if len(belief.classes) > 1 and not belief.calibration_checked and not ledger.plan.readout:
        notes.append(
            "The confidence could not be checked on hidden controls, which takes two control "
            "wells of each class, so it is stated cautiously."
        )
    notes += [
        f"No control of {name} showed usable cells, so no well can be called {name}. Its wells "
        "should form a novel group, but may be called as a class that looks much the same. "
        f"Name that group {name}, or label one of its wells."
        for name in belief.dead_classes
    ]
    notes += [
        f"Control {well} is marked {ledger.controls[well]} but looks like {other}. "
        "Check the plate map."
        for well, other in belief.suspect_controls.items()
        if well in ledger.controls
    ]
    if (blank := ledger.is_control & calls.observations.expression.blank).any():
        wells = listing(np.array(ledger.wells)[blank])
        notes.append(f"These controls hold cells without signal: {wells}.")
    return notes


@dataclass(frozen=True)
class ManyMixed(Writer):
    """Advice for a plate on which each cell may have its own pattern."""

    wells: Step[WellCalls]

    def write(self, findings: Findings) -> Results:
        verdicts = findings[self.wells].evidence.untidy.verdicts()
        mixed = verdicts.mixed.sum()
        judged = np.count_nonzero(verdicts.rows)
        if mixed < max(Planning.many_mixed * judged, 2):
            return Results()
        note = (
            f"{mixed} of {judged} wells hold two populations of cells. If each cell has its own "
            "pattern, as after a transient transfection, set `unit: cell` in the plan."
        )
        return Results(notes=[note])


@dataclass(frozen=True)
class WrongWells(Writer):
    """How many of the `called` and `uncertain` wells have a wrong call, with an interval.

    Attributes
    ----------
    in_closing
        Whether the wells are the answers, so that the closing message has it too.
    """

    wells: Step[WellCalls]
    in_closing: bool = True

    def write(self, findings: Findings) -> Results:
        belief = findings[self.wells].belief
        estimate = findings[self.wells].estimate
        counted = np.isin(estimate.status, [Status.CALLED, Status.UNCERTAIN]) & estimate.known
        if belief.fit is None or not counted.any():
            return Results()
        errors = 1 - estimate.confidence[counted]
        correlation = belief.novelty.correlation(next(iter(belief.counts.values()))[counted])
        low, high = wrong_interval(errors, belief.novelty.cluster[counted], correlation)
        wrong = {"expected": float(errors.sum()), "low": low, "high": high, "of": len(errors)}
        sentence = (
            f"Of {len(errors)} calls, {errors.sum():.1f} are expected to be wrong "
            f"(90% interval: {low} to {high})."
        )
        return Results(summary={"wrong_wells": wrong}, closing=[sentence] * self.in_closing)


@dataclass(frozen=True)
class Uncalled(Writer):
    """Names the novel wells, which the expected error does not cover, and those that failed."""

    shown: Step[Estimate]

    def write(self, findings: Findings) -> Results:
        estimate = findings[self.shown]
        groups = left_out(estimate.groups, has_classes=bool(estimate.classes))
        return Results(closing=[groups, *failed_wells(estimate, "Their images failed")])


def left_out(groups: Sequence[Group], *, has_classes: bool) -> str:
    """The sentences that name the novel wells, which the expected error does not cover."""
    if not groups:
        return ""
    named = [f"group {one.number} ({listing(one.wells, 3)})" for one in groups[:_MOST_NAMED]]
    if more := len(groups[_MOST_NAMED:]):
        named.append(f"and {more} more")
    lead = "Unlike every named class, and so not counted" if has_classes else "Groups by looks"
    return f"{lead}: {'; '.join(named)}. One answer names a whole group."


def failed_wells(estimate: Estimate, lead: str, among: Flags | None = None) -> list[str]:
    """A sentence that names these wells by status, by default those whose images failed."""
    among = np.isin(estimate.status, [*FAILURES]) if among is None else among
    wells = np.array([well for well, _, _ in estimate.subjects])
    groups = [
        f"{listing(wells[among & (estimate.status == status)], 24)} ({status})"
        for status in dict.fromkeys(estimate.status[among])
    ]
    return [f"{lead}: {'; '.join(groups)}."] if groups else []
