"""Calling each well: the goal of a plan that names no other."""

from dataclasses import fields, replace
from typing import Any, ClassVar

import numpy as np

from ....models.classifier import (
    Belief,
    HiddenControls,
    PlateModel,
    SavedModel,
    check_hidden_controls,
)
from ....models.constants import Planning
from ....models.stats.arrays import Floats
from ....models.strategies import Loss, Pool
from ...errors import InputError
from ...events import Amended, Event, Labelled, Measured, Paused, Reported, Stopped, Undone
from ...ledger import Ledger, Subject
from .. import pace
from ..base import Goal
from ..choices import Choice, Gains, Halt, current_well
from ..estimate import Estimate, Results
from ..subjects import Subjects
from . import controls, exploring, stopping
from .calls import estimate_wells, failed_wells
from .closer import look_closer
from .evidence import Evidence
from .focus import notes_on_focus
from .groups import left_out
from .history import GroupHistory
from .numbering import recorded_groups
from .offers import Offers, field_if_alive
from .tally import in_words, wrong_wells


class Wells(Goal):
    """Gives each well a class. An image is worth the wrong calls that it is expected to save."""

    spends_budget: ClassVar[bool] = True
    may_be_even: ClassVar[bool] = True
    """Whether the visited wells may be expected to hold about as many of each class."""

    def __init__(self, ledger: Ledger, start: SavedModel | None) -> None:
        self._history = GroupHistory()
        super().__init__(ledger, start)

    @property
    def model(self) -> PlateModel:
        """The classifier of this plate."""
        return self.evidence.model

    def planned_by(self) -> Belief:
        """The belief whose error the images are to lower."""
        return self.model.belief()

    def apply(self, event: Event) -> None:
        """Learn, and note the groups whenever a person may have gone by them."""
        history, is_answer = self._history, isinstance(event, Labelled | Undone)
        if is_answer and history.is_outdated:
            history.note(self._believe().groups, self.model.belief())
        if is_answer:
            history.answer(event, len(self.ledger.answers.stack))
            self.model.keep_groups(history.kept)
        super().apply(event)
        history.is_outdated |= isinstance(event, Measured | Amended)
        is_complete = not (isinstance(event, Labelled) and event.with_next)
        if (is_answer and is_complete) or isinstance(event, Paused | Stopped):
            history.note(self._believe().groups, self.model.belief())
        elif isinstance(event, Reported):  # Another release may have found other groups.
            history.numbers.keep(recorded_groups(event.calls))

    def _learn_all(self) -> None:
        self.evidence = Evidence(
            self.ledger, self.start, self._history.numbers, may_be_even=self.may_be_even
        )
        for event in self.ledger.measured:
            self._learn_result(event)
        self.model.keep_groups(self._history.kept)

    def _learn_result(self, event: Measured) -> None:
        self.evidence.measure(self.ledger, event)

    def _learn_class(self, name: str) -> None:
        self.model.add_class(name)

    def _learn_answer(self, subject: Subject) -> None:
        self.evidence.answer(self.ledger, subject[0])

    @property
    def classes(self) -> tuple[str, ...]:
        return self.model.belief().classes

    @property
    def expected_error(self) -> float:
        """The mean of 1 − confidence over the wells or conditions that more images could settle."""
        return float(self.planned_by().expected_error)

    def saved(self) -> SavedModel:
        return self.model.saved(self.ledger.started.measurer)

    def hidden_controls(self) -> HiddenControls | None:
        return check_hidden_controls(self.model.belief())

    def _believe(self) -> Estimate:
        belief = self.model.belief()
        calls = self.ledger, self.evidence, belief.classes, belief.proba
        return estimate_wells(
            *calls, measured=belief.seen, novelty=belief.novelty.chance, doubts={}
        )

    def _report(self) -> Results:
        belief, estimate, verdicts = (
            self.model.belief(),
            self.estimate(),
            self.evidence.untidy.verdicts(),
        )
        notes = controls.notes_on_controls(self.ledger, self.evidence) + self._notes_on_focus()
        mixed, judged = verdicts.mixed.sum(), np.count_nonzero(verdicts.rows)
        if mixed >= max(Planning.many_mixed * judged, 2) and not self.ledger.plan.readout:
            notes.append(
                f"{mixed} of {judged} wells hold two populations of cells. If each cell has its "
                "own pattern, as after a transient transfection, set `unit: cell` in the plan."
            )
        wrong = wrong_wells(belief, estimate)
        return Results(
            {"calls": estimate.table()},
            estimate.answers(),
            summary=self._summary() | ({"wrong_wells": wrong} if wrong else {}),
            notes=notes,
            closing=[
                in_words(wrong) if wrong else "",
                left_out(estimate.groups, has_classes=bool(belief.classes)),
                *failed_wells(estimate, "Their images failed"),
            ],
        )

    def _summary(self) -> dict[str, Any]:
        belief = self.model.belief()
        return {
            "calibration_checked": bool(belief.calibration_checked),
            "suspect_controls": {} if belief.is_incoherent else dict(belief.suspect_controls),
            "novel_groups": [list(group.wells) for group in self.estimate().groups],
        }

    def _notes_on_focus(self) -> list[str]:
        belief = self.model.belief()
        calls = belief.proba.argmax(axis=1) if belief.fit else belief.novelty.cluster
        return notes_on_focus(self.ledger, calls)

    def owed(self) -> Choice | Halt | None:
        """The controls' first rows, a test of the controls, and the fields that groups need."""
        both = self.ledger, self.evidence
        return self._owed_here() or controls.check_coherence(*both, may_return=self.may_return)

    def _owed_here(self) -> Choice | None:
        ledger, well = self.ledger, current_well(self.ledger)
        if well is None or pace.spare_s(ledger, self.must_see()) < pace.field_s(ledger):
            return None
        if ledger.is_control[well]:
            return controls.owed_here(ledger, self.evidence, well)
        if self.model.belief().fit is None:
            return exploring.owed_here(ledger, self.evidence, well)
        return None

    def until_seen(self) -> Choice | None:
        """Another field here if the well has shown no cells yet, and may well have some."""
        ledger, well = self.ledger, current_well(self.ledger)
        if well is None or ledger.progress.pending[well] or self.model.belief().seen[well]:
            return None
        if pace.spare_s(ledger) < pace.field_s(ledger):
            return None
        reason = "The well has shown no cells yet."
        return field_if_alive(ledger, self.evidence, well, Planning.least_alive, reason, "tour")

    def gains(self, loss: Loss, weights: Floats | float) -> Gains | None:
        if self.model.belief().fit is None:
            return None
        return Offers(self.ledger, self.evidence, loss, weights, self.planned_by(), self.must_see())

    def price(self) -> float:
        # The error of the wells that the sweep has left, as if some more were on target.
        belief, ledger = self.planned_by(), self.ledger
        left = belief.in_risk & belief.seen
        if (here := current_well(ledger)) is not None:
            left[here] = False
        errors = (1 - belief.confidence[left]).sum() + Planning.target_wells * (
            ledger.plan.stop.expected_error or 0
        )
        return pace.price(ledger, float(errors) / (left.sum() + Planning.target_wells))

    def settled(self, gains: Gains) -> Choice | Halt | None:
        both = self.ledger, self.evidence
        if not stopping.on_target(*both, self.planned_by()):
            return None
        return (self.may_return and self._last_look()) or stopping.target_reached(*both)

    def exhausted(self) -> Choice | Halt:
        return self._last_look() or stopping.nothing_to_gain(self.ledger, self.evidence)

    def _last_look(self) -> Choice | None:
        """Before the run ends: a test of the confident calls, and the doubts about the groups."""
        both, has_calls = (self.ledger, self.evidence), self.model.belief().fit is not None
        return (
            has_calls and stopping.belief_test(self.ledger, self.planned_by())
        ) or exploring.go_back(*both)

    def review(self, choice: Choice | Halt) -> Choice | Halt:
        return look_closer(self.ledger, self.evidence, choice)

    def gain_of(self, choice: Choice) -> float | None:
        if self.model.belief().fit is None:
            return None
        progress = self.ledger.progress
        well, is_here = progress.index[choice.site.well], progress.is_at(choice.site)
        return Offers(self.ledger, self.evidence, belief=self.planned_by()).image(
            well, choice.channel, is_here
        )

    def subjects(self, rng: np.random.Generator) -> Subjects | None:
        belief = self.model.belief()
        if not (seen := belief.seen).any():
            return None
        ridge = belief.ridge
        ridge = replace(
            ridge, **{part.name: getattr(ridge, part.name)[seen] for part in fields(ridge)}
        )
        # More images cannot settle a novel well, but a label can.
        open_ = ((belief.labels < 0) & ~belief.aside)[seen]
        # A strategy sees the doubt about an unknown class as doubt among the known ones.
        novelty = belief.novelty.chance[:, None]
        proba = belief.proba * (1 - novelty) + novelty / max(len(belief.classes), 1)
        pool = Pool(proba[seen], belief.labels[seen], ridge, open_, rng)
        keys: list[Subject] = [
            (self.ledger.wells[well], None, None) for well in np.flatnonzero(seen)
        ]
        verdicts, novel = self.evidence.untidy.verdicts(), belief.novel[seen] & open_
        untidy = ((verdicts.mixed | verdicts.multiple) & (belief.labels < 0))[seen]
        return Subjects(keys, pool, novel, untidy, belief.fit is not None)

    def subject(self, well: str, field: object, cell: object, *, junk: bool) -> Subject:
        if field is not None or cell is not None:
            raise InputError(
                "This plan has one class a well. Leave out field and cell, or run with unit: cell."
            )
        return well, None, None

    def wants_answers(self) -> bool:
        belief = self.model.belief()
        return self.may_lack_classes() or bool((belief.novel & (belief.labels < 0)).any())


class OnePass(Wells):
    """`setting: stream`: the stage passes each well once, and never goes back."""

    may_return: ClassVar[bool] = False
    spends_budget: ClassVar[bool] = False

    @classmethod
    def refusal(cls, strategy: str, *, by_scores: bool, returns: bool) -> str | None:
        return f"{strategy} goes back to wells, which setting: stream forbids." if returns else None

    def exhausted(self) -> Choice | Halt:
        advice = stopping.advice(self.ledger, self.evidence)
        return Halt("complete", f"The stage has passed every well. {advice}".strip())

    def review(self, choice: Choice | Halt) -> Choice | Halt:
        closer, here = super().review(choice), self.ledger.progress.site
        stays = isinstance(closer, Choice) and here is not None and closer.site.well == here.well
        return closer if stays else choice

    def has_enough_to_ask(self) -> bool:
        return True
