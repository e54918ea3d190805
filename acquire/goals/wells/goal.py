"""Calling each well: the goal of a plan that names no other."""

from dataclasses import fields, replace
from typing import ClassVar

import numpy as np

from ....models.classifier import HiddenControls, PlateModel, SavedModel, check_hidden_controls
from ....models.stats.arrays import Floats
from ....models.strategies import Loss, Pool
from ...errors import InputError
from ...events import Measured
from ...ledger import Subject
from ...plan import listing
from .. import pace
from ..base import Goal
from ..choices import Choice, Gains, Halt, current_well, new_field
from ..estimate import Estimate, Results
from ..subjects import Subjects
from . import stopping
from .calls import estimate_wells, failed_wells
from .closer import look_closer
from .evidence import Evidence
from .offers import Offers, chance_of_cells, field_is_good, first_channel

CHANNEL_PRICE = 0.02
"""The wrong calls that a second in a further channel must save, where no sweep sets a price."""
_CLASS_ROWS = 6
"""The rows (cells or fields) that a class's controls give before any gain can be estimated."""
_FIRST_CONTROLS = 3
"""The controls of a class on which every channel is tried."""
_MANY_MIXED = 0.25
"""With this share of mixed wells, each cell probably has a pattern of its own."""


class Wells(Goal):
    """Gives each well a class. An image is worth the wrong calls that it is expected to save."""

    @property
    def model(self) -> PlateModel:
        """The classifier of this plate."""
        return self.evidence.model

    def _learn_all(self) -> None:
        self.evidence = Evidence(self.ledger, self.start)
        for event in self.ledger.measured:
            self._learn_result(event)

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
        """The mean of 1 − confidence over the wells that more images could settle."""
        return float(self.model.belief().expected_error)

    def saved(self) -> SavedModel:
        return self.model.saved(self.ledger.started.measurer)

    def hidden_controls(self) -> HiddenControls | None:
        return check_hidden_controls(self.model.belief())

    def _believe(self) -> Estimate:
        belief, size = self.model.belief(), len(self.ledger.wells)
        novel = np.zeros(size) if belief.fit is None else belief.fit.novel[:size]
        calls = self.ledger, self.evidence, belief.classes, belief.proba
        return estimate_wells(*calls, measured=belief.seen, novel=novel, doubts={})

    def _report(self) -> Results:
        belief, estimate = self.model.belief(), self.estimate()
        verdicts, notes = self.evidence.untidy.verdicts(), self._notes_on_controls()
        mixed, judged = verdicts.mixed.sum(), np.count_nonzero(verdicts.rows)
        if mixed >= max(_MANY_MIXED * judged, 2):
            notes.append(
                f"{mixed} of {judged} wells hold two populations of cells. If each cell has its "
                "own pattern, as after a transient transfection, set `unit: cell` in the plan."
            )
        return Results(
            {"calls": estimate.table()},
            estimate.answers(),
            summary={
                "calibration_checked": bool(belief.calibration_checked),
                "suspect_controls": dict(belief.suspect_controls),
            },
            notes=notes,
            closing=[stopping.left_out(estimate), *failed_wells(estimate, "Their images failed")],
        )

    def _notes_on_controls(self) -> list[str]:
        belief, ledger, notes = self.model.belief(), self.ledger, []
        if len(belief.classes) > 1 and not belief.calibration_checked:
            notes.append(
                "The confidence could not be checked on hidden controls, which takes two control "
                "wells of each class, so it is stated cautiously."
            )
        notes += [
            f"Control {well} is marked {ledger.controls[well]} but looks like {other}. "
            "Check the plate map."
            for well, other in belief.suspect_controls.items()
            if well in ledger.controls
        ]
        if (blank := ledger.is_control & ledger.expression.blank).any():
            wells = listing(np.array(ledger.wells)[blank])
            notes.append(f"These controls hold cells without signal: {wells}.")
        return notes

    def owed(self) -> Choice | None:
        """The controls' first rows in every channel and, without classes, two fields a well."""
        ledger, progress, well = self.ledger, self.ledger.progress, current_well(self.ledger)
        if well is None or pace.spare_s(ledger) < pace.field_s(ledger):
            return None
        belief, waiting = self.model.belief(), progress.pending[well] > 0
        if not ledger.is_control[well]:
            if belief.fit is None and ledger.health.good[well] + waiting < 2:
                reason = "No two classes are known yet, so each well gets two fields with cells."
                return self._if_alive(well, 0.05, reason, "tour")
            return None
        peers = ledger.is_control & (belief.labels == belief.labels[well])
        is_early = (peers & belief.seen).sum() - belief.seen[well] < _FIRST_CONTROLS
        for name, need in ledger.needs.items():
            lacking = frozenset(need).difference(progress.taken_here())
            tried = belief.counts[name][well] >= 3 or belief.block_fields[name][well] >= 2
            possible = (
                lacking and lacking <= set(progress.open_channels()) and field_is_good(ledger)
            )
            if possible and is_early and not tried and progress.fields[well] <= 4:
                reason = "The controls get every channel, to measure what it is worth."
                return first_channel(ledger, lacking, reason, None, "control")
        rows = next(iter(belief.counts.values()))[well] + waiting
        if rows < _CLASS_ROWS / peers.sum() or (is_early and progress.fields[well] < 2):
            reason = f"The control must show what {belief.classes[belief.labels[well]]} looks like."
            return self._if_alive(well, 0.02, reason, "control")
        return None

    def until_seen(self) -> Choice | None:
        """Another field here if the well has shown no cells yet, and may well have some."""
        ledger, well = self.ledger, current_well(self.ledger)
        if well is None or ledger.progress.pending[well] or self.model.belief().seen[well]:
            return None
        has_time = pace.spare_s(ledger) >= pace.field_s(ledger)
        return (
            self._if_alive(well, 0.05, "The well has shown no cells yet.", "tour")
            if has_time
            else None
        )

    def _if_alive(self, well: int, least: float, reason: str, purpose: str) -> Choice | None:
        """A well's next field, unless its chance of having any cells is below `least`."""
        ledger = self.ledger
        alive = (
            ledger.worth_imaging()[well] and chance_of_cells(ledger, self.evidence)[well] > least
        )
        return new_field(ledger, well, reason, purpose=purpose) if alive else None

    def gains(self, loss: Loss, weights: Floats | float) -> Gains | None:
        if self.model.belief().fit is None:
            return None
        return Offers(self.ledger, self.evidence, loss, weights)

    def price(self) -> float:
        # The error of the wells that the sweep has left, as if ten more were on target.
        belief, ledger = self.model.belief(), self.ledger
        left = belief.in_risk & belief.seen
        if (here := current_well(ledger)) is not None:
            left[here] = False
        errors = (1 - belief.confidence[left]).sum() + 10 * (ledger.plan.stop.expected_error or 0)
        return pace.price(ledger, float(errors) / (left.sum() + 10))

    def settled(self, gains: Gains) -> Choice | Halt | None:
        both = self.ledger, self.evidence
        if not stopping.on_target(*both):
            return None
        return (
            stopping.belief_test(*both) if self.may_return else None
        ) or stopping.target_reached(*both)

    def exhausted(self) -> Choice | Halt:
        both = self.ledger, self.evidence
        test = None if self.model.belief().fit is None else stopping.belief_test(*both)
        return test or stopping.nothing_to_gain(*both)

    def review(self, choice: Choice | Halt) -> Choice | Halt:
        return look_closer(self.ledger, self.evidence, choice)

    def gain_of(self, choice: Choice) -> float | None:
        if self.model.belief().fit is None:
            return None
        progress = self.ledger.progress
        well, is_here = progress.index[choice.site.well], progress.is_at(choice.site)
        return Offers(self.ledger, self.evidence).image(well, choice.channel, is_here)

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
        pool = Pool(belief.proba[seen], belief.labels[seen], ridge, open_, rng)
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
