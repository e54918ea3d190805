"""The two routes of a survey: the search for the wanted cells, and the close run to its targets."""

from dataclasses import dataclass

import numpy as np

from ...models.constants import Planning, Surveys
from ...models.stats.arrays import Flags, Floats
from ..ledger import Ledger
from ..parts import (
    Choice,
    Findings,
    Habits,
    Halt,
    Route,
    Step,
    Weighing,
    current_well,
    nearest,
    new_field,
    pace,
)
from ..plan import Find, name_key
from ..quantities.cells import CellCalls
from ..stages.survey import enough, most_novelty
from ..stages.survey.payoff import Payoff
from ..tables.cells import notes_on_lookalikes

_GATE_REMEDY = (
    " The ranges hold through the wide lens, and cells.csv has those values. A plan with other "
    "ranges can use this survey, as survey.session."
)


@dataclass(frozen=True)
class Search(Route):
    """A sweep that stays until a well has shown enough, and then the likeliest wells."""

    cells: Step[CellCalls]
    found: Step[Floats | None]
    payoff: Payoff

    @property
    def habits(self) -> Habits:
        return Habits(keeps_floor=False, ends_within_a_scan=False)

    def waiting(self, ledger: Ledger) -> Flags:
        return ledger.worth_imaging() & (ledger.progress.fields == 0)

    def warning(self, findings: Findings) -> str:
        return self.payoff.warning

    def decide(self, findings: Findings, weighing: Weighing) -> Choice | Halt:
        ledger = findings.ledger
        find = ledger.plan.find
        assert find is not None
        onward = pace.along_the_snake(ledger, findings.waiting)
        if (found := findings[self.found]) is None:
            return _gather_to_label(ledger, find, onward, len(findings[self.cells].pool.subjects))
        rates, wanting = _rates(ledger, find, found)
        what = find.wanted_class or "cells with signal"
        what += " within cells_where" * bool(ledger.plan.cells_where)
        here = current_well(ledger)
        if here is not None and wanting[here] and pace.has_time_here(ledger):
            shown = f"{found[here]:.0f} of the {enough(find)} {what}"
            reason = f"The well has shown {shown} that are looked for."
            return new_field(ledger, here, reason, purpose="tour")
        if onward is not None:
            reason = self.payoff.warning or "The well has not been surveyed yet."
            return new_field(ledger, onward, reason, purpose="tour")
        if wanting.any():
            per_s = rates / (ledger.progress.travel_s() + pace.field_s(ledger))
            well = int(np.where(wanting, per_s, -np.inf).argmax())
            return new_field(ledger, well, f"More {what} are likeliest here.", purpose="return")
        if not found.any() and not any(mark.wanted for mark in ledger.targeted):
            remedy = "Label some, and resume." if find.wanted_class else "Look at its pictures."
            remedy += _GATE_REMEDY * bool(ledger.plan.cells_where)
            return Halt("min_gain_per_s", f"The survey found no {what}. {remedy}")
        doubts = []
        if find.wanted_class:
            cells = findings[self.cells].estimate
            doubts = notes_on_lookalikes(cells, most_novelty(find), only=find.wanted_class)
        return Halt("complete", " ".join(["The survey is complete.", *doubts]))


def _gather_to_label(ledger: Ledger, find: Find, onward: int | None, cells: int) -> Choice | Halt:
    reason = "The first questions need cells."
    if onward is not None:
        return new_field(ledger, onward, reason, purpose="tour")
    is_open = ledger.worth_imaging() & ~ledger.is_control
    if is_open.any() and cells < Planning.first_pool:
        fewest = ledger.progress.fields == ledger.progress.fields[is_open].min()
        return new_field(ledger, nearest(ledger, is_open & fewest), reason, purpose="pool")
    return Halt(
        "min_gain_per_s",
        f"The survey has {cells} cells. Label some of {find.name} and some of another class in "
        "napari or Python, and then resume.",
    )


def _rates(ledger: Ledger, find: Find, found: Floats) -> tuple[Floats, Flags]:
    """Each well's wanted cells a field, and the wells that need more and may well have them.

    The rate is that of a gamma–Poisson model, whose prior is one cell at the plate's rate.
    """
    progress = ledger.progress
    waiting = np.ceil(progress.pending / len(progress.channels))
    fields = progress.fields - waiting
    counts = np.ones(len(found), bool)
    is_open = ledger.worth_imaging()
    if name := find.wanted_class:
        counts = ~ledger.is_control
        classes = (ledger.controls.get(well, name) for well in ledger.wells)
        is_open &= np.array([name_key(own) == name_key(name) for own in classes])
    # Until some have been found, the wanted cells may be as rare as the survey can bear.
    most = max(len(well.sites) for well in ledger.layout.wells)
    usual = (found[counts].sum() + 1) / (fields[counts].sum() + max(most / enough(find), 1))
    rates = (found + 1) / (fields + 1 / usual)
    is_short = found + waiting * rates < enough(find)
    return rates, is_open & is_short & (rates > Surveys.hopeless * usual)


class EveryTarget(Route):
    """All the fields that the survey chose: those of the controls, and then the nearest first."""

    @property
    def habits(self) -> Habits:
        return Habits()

    def waiting(self, ledger: Ledger) -> Flags:
        return (ledger.progress.fields == 0) & ledger.worth_imaging()

    def decide(self, findings: Findings, weighing: Weighing) -> Choice | Halt:
        ledger = findings.ledger
        if not (is_open := (ledger.progress.open_fields > 0) & ~ledger.junk).any():
            return Halt("complete", "Every target has been imaged.")
        if (is_open & ledger.is_control).any():
            well = nearest(ledger, is_open & ledger.is_control)
            reason = "The controls come first, since the targets are checked against them."
            return new_field(ledger, well, reason, purpose="control")
        return new_field(ledger, nearest(ledger, is_open), "The survey chose it.", purpose="tour")
