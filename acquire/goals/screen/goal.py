"""A screen: a sweep of the plate, and then the wells that may be missed hits."""

from dataclasses import replace
from typing import ClassVar

import numpy as np

from ....models.constants import Planning, Screens
from ....models.expression import with_signal
from ....models.screen import Density, ScreenModel
from ....models.stats.arrays import Flags, Floats, Ints
from ....models.strategies import Loss
from ...events import Measured, Started
from ...ledger import Subject
from ...plan import name_key
from .. import pace
from ..base import OWN_IMAGES
from ..choices import Choice, Gains, Halt, KnownGains, current_well, nearest, new_field
from ..estimate import Estimate, Results
from ..subjects import Subjects
from ..wells import Wells, estimate_wells, failed_wells, notes_on_controls, signal_check
from .results import hits_table, notes_on, summarise
from .verdicts import HIT, Screening, cell_density, screening

_CONTROL_FIELDS = 2
_REVISITED = 2  # The negative controls that each revisit takes in.
_TOXIC = "It has under half the negatives' cells, and may be toxic."
_DRIFT = "It lies along a trend that may be drift or an effect. The controls cannot tell."


class Screen(Wells):
    """Lists the wells that differ from the negatives. Gains are in false hits.

    The classifier of wells still runs, to say which hits are like another control.
    """

    tables: ClassVar = {"hits": ("well", "score", "hit")}

    @classmethod
    def refusal(cls, strategy: str, *, by_scores: bool, returns: bool) -> str | None:
        return OWN_IMAGES.format("a screen (negative)") if by_scores else None

    @classmethod
    def advice(cls, started: Started) -> list[str]:
        wells, labels = started.layout.wells, started.plate_map.labels
        negative, wells_um = name_key(started.plan.negative or ""), places_um(started)
        controls = [name_key(labels.get(well.name, "")) == negative for well in wells]
        if not any(controls) or all(
            2 * np.ptp(wells_um[controls], axis=0) >= np.ptp(wells_um, axis=0)
        ):
            return []
        return [
            "The negative controls lie close together, so a trend across the plate could not be "
            "told from a real effect. Spread them over the plate, from side to side and from top "
            "to bottom."
        ]

    def _learn_all(self) -> None:
        self.screen = ScreenModel(places_um(self.ledger.started), strata_of(self.ledger.started))
        for well in self.ledger.wells:
            self._label(well)
        super()._learn_all()

    def _learn_result(self, event: Measured) -> None:
        super()._learn_result(event)
        well, blind = (
            self.ledger.progress.index[event.well],
            (event.well, event.field) in self.ledger.blind,
        )
        for block in event.blocks:
            self.screen.add(well, with_signal(block), seconds=event.seconds, blind=blind)

    def _learn_answer(self, subject: Subject) -> None:
        super()._learn_answer(subject)
        self._label(subject[0])

    def _label(self, name: str) -> None:
        well, label = self.ledger.progress.index[name], self.ledger.label_of(name)
        is_negative = name_key(label or "") == name_key(self.ledger.plan.negative or "")
        self.screen.set_label(
            well, None if label is None or self.ledger.junk[well] else is_negative
        )

    def _verdicts(self, *, for_planning: bool = False) -> Screening:
        """For planning, leave out the doubt whether a trend is drift, which no image can remove."""
        measured = self.screen.likeliest() if for_planning else self.screen.hits()
        return screening(self.ledger, self.screen, self.model.belief(), measured)

    def _density(self, screen: Screening) -> Density:
        return cell_density(self.ledger, self.screen, screen.measured)

    @property
    def expected_error(self) -> float:
        return self._verdicts().expected_error

    def _believe(self) -> Estimate:
        screen = self._verdicts()
        unnamed = [name not in self.classes for name in screen.classes[1:]]
        novelty = screen.proba[:, 1:][:, unnamed].sum(axis=1)
        drifts = np.isin(np.arange(len(novelty)), screen.measured.may_be_drift)
        doubts = {_TOXIC: self._density(screen).toxic, _DRIFT: drifts}
        calls = self.ledger, self.evidence, screen.classes, screen.proba
        estimate = estimate_wells(
            *calls,
            measured=screen.decided,
            novelty=novelty,
            doubts=doubts,
            phenotypes=self.screen.phenotypes(),
        )
        return replace(estimate, listed=screen.listed, unnamed=HIT)

    def _report(self) -> Results:
        of_wells, screen, wells = super()._report(), self._verdicts(), np.array(self.ledger.wells)
        density, calls, hits = self._density(screen), of_wells.tables["calls"], screen.listed.sum()
        lead = "Not measured, and so neither hits nor negatives"
        return replace(
            of_wells,
            tables={"calls": calls, "hits": hits_table(screen, self.screen, density, calls)},
            summary={**self._summary(), "screen": summarise(screen, density, wells)},
            notes=notes_on_controls(self.ledger, self.evidence, must_differ=False)
            + self._notes_on_focus()
            + notes_on(screen, self.screen, density, wells),
            closing=[
                f"Hits listed: {hits}; {screen.missed:.2f} more are expected.",
                *failed_wells(self.estimate(), lead, screen.unmeasured),
            ],
        )

    def every_field(self) -> frozenset[str]:
        """A hit may show in any channel."""
        return frozenset(self.ledger.progress.channels)

    def _field_s(self) -> float:
        return self.ledger.progress.field_s(self.every_field())

    def _spare_s(self) -> float:
        more_s = self._field_s() - pace.field_s(self.ledger)
        return pace.spare_s(self.ledger) - more_s * pace.unvisited(self.ledger).sum()

    def _worth(self) -> Flags:
        ledger, progress = self.ledger, self.ledger.progress
        in_time = progress.travel_s() + self._field_s() <= progress.seconds_left
        return ledger.worth_imaging() & ~ledger.expression.blank & in_time

    def owed(self) -> Choice | None:
        """A control's second field, to show how fields differ, or a revisit of the negatives."""
        ledger, progress, model = self.ledger, self.ledger.progress, self.screen
        if (check := signal_check(ledger)) or (spare_s := self._spare_s()) <= 2 * self._field_s():
            return check
        here, worth = current_well(ledger), self._worth()
        if here is not None and ledger.is_control[here] and worth[here]:
            peers = ledger.is_control & (model.negatives == model.negatives[here])
            early = np.count_nonzero(progress.fields[peers]) <= Planning.screen_controls
            # Some fields must be left for the revisits.
            if early and progress.fields[here] < min(
                _CONTROL_FIELDS, progress.open_fields[here] + 1
            ):
                reason = "A control's fields show how they differ."
                return new_field(ledger, here, reason, purpose="control")
        negatives, others = worth & model.negatives & (progress.fields > 0), ~ledger.is_control
        if not negatives.any() or not others.any():
            return None
        done, to_come = (progress.fields[others] > 0).sum(), (self.must_see() & others).sum()
        swept = done / max(done + to_come, 1) if self.must_see().any() else 1
        rounds = int(
            swept * min(Planning.revisits, max(others.sum() // Planning.wells_a_revisit, 1))
        )
        done = {(one.well, one.field) for one in progress.decisions if one.purpose == "drift"}
        well = nearest(ledger, negatives & (progress.fields == progress.fields[negatives].min()))
        if (
            len(done) >= _REVISITED * rounds
            or spare_s < Planning.revisit_travel * progress.travel_s()[well]
        ):
            return None
        reason = "A negative control is revisited, to reveal drift."
        return new_field(ledger, well, reason, purpose="drift")

    def gains(self, loss: Loss, weights: Floats | float) -> Gains:
        ledger, progress, screen = (
            self.ledger,
            self.ledger.progress,
            self._verdicts(for_planning=True),
        )
        hits, health, toxic = screen.hits, ledger.health, self._density(screen).p_toxic
        # The doubts about a hit's class and about toxicity fall as the error of a mean does.
        which = hits.proba - screen.proba[:, 1:].max(axis=1)
        lesser = (which + np.minimum(Screens.miss_cost * toxic, 1 - toxic)) / (progress.fields + 1)
        has_cells = (health.good + 1) / (health.good + health.failed + 1)
        gains = (hits.gain + lesser) * has_cells * (self.model.belief().labels < 0)
        open_ = self._worth() & (progress.pending == 0)

        def choose(well: int, purpose: str) -> Choice:
            doubt = f"The well is a hit with a chance of {hits.proba[well]:.0%}"
            if np.isnan(hits.score[well]):
                doubt = "The well has shown no cells yet"
            saved = gains[well] / Screens.miss_cost
            reason = f"{doubt}: another field should save {saved:.2g} missed hits."
            return new_field(ledger, well, reason, gain=float(gains[well]), purpose=purpose)

        return KnownGains(
            np.where(open_, gains / (progress.travel_s() + self._field_s()), -np.inf), choose
        )

    def price(self) -> float:
        here = current_well(self.ledger)
        informed = self.screen.likeliest().null.sum() >= Planning.known_wells
        may_stay = informed or (here is not None and not self.ledger.expression.lit[here])
        if may_stay and self._spare_s() > self._field_s():
            screen, target = self._verdicts(for_planning=True), self.ledger.plan.stop.expected_error
            errors = 1 - screen.proba[screen.in_risk & self.model.belief().seen].max(axis=1)
            # Hits are rare, so a clean start is no reason to hurry over the wells to come.
            return pace.price(self.ledger, max(errors.sum() / max(len(errors), 1), target or 0))
        return np.inf

    def settled(self, gains: Gains) -> Halt | None:
        stop, screen = self.ledger.plan.stop, self._verdicts(for_planning=True)
        wells, best = screen.in_risk.sum(), gains.rates(np.arange(len(screen.in_risk))).max()
        cost = Screens.miss_cost * screen.missed_among(screen.in_risk) + screen.false
        if (
            stop.expected_error is None
            or max(cost, screen.expected_error * wells) > stop.expected_error * wells
        ):
            return None
        # A well without cells is outside the risk, but must not be lost for want of a second look.
        seen = self.model.belief().seen
        seen = self.ledger.replicates.any(seen) if self.ledger.replicates.conditions else seen
        urgent = best > Planning.urgent_rate or (self._worth() & ~seen).any()
        if urgent and best >= (stop.min_gain_per_s or 0):
            return None
        whole = self._verdicts()
        if (
            whole.unmeasured.any()
            or Screens.miss_cost * whole.missed + whole.false > stop.expected_error * wells
        ):
            return Halt("min_gain_per_s", "More images would not settle the rest.")
        return Halt("expected_error", "The target is met.")

    def exhausted(self) -> Halt:
        ledger = self.ledger
        if not ledger.worth_imaging().any():
            return Halt("complete", "Every field has been taken.")
        if ledger.plan.stop.seconds is not None and not self._worth().any():
            return Halt.budget_spent(ledger)
        return Halt("min_gain_per_s", "No image is worth its time.")

    def review(self, choice: Choice | Halt) -> Choice | Halt:
        """Untidy wells are looked at only once the hits are settled."""
        is_settled = isinstance(choice, Halt) and choice.reason not in ("complete", "seconds")
        return super().review(choice) if is_settled else choice

    def subjects(self, rng: np.random.Generator) -> Subjects | None:
        """The classifier's pool, with the screen's own probabilities and labels in it."""
        if (subjects := super().subjects(rng)) is None:
            return None
        screen, seen, pool = self._verdicts(), self.model.belief().seen, subjects.pool
        proba, trains = screen.proba[seen], np.isfinite(pool.ridge.noise)
        ridge = replace(pool.ridge, targets=(proba - 1 / proba.shape[1]) * trains[:, None])
        labels = np.where(pool.labels >= 0, proba.argmax(axis=1), -1)
        can_call = bool(np.isfinite(screen.measured.score).any())
        pool = replace(pool, proba=proba, labels=labels, ridge=ridge)
        return replace(subjects, pool=pool, novel=np.zeros(len(proba), bool), can_call=can_call)

    def may_lack_classes(self) -> bool:
        """A hit needs no class of its own."""
        return False


def places_um(started: Started) -> Floats:
    """Wells × 2: where each well's first field lies."""
    return np.array([(well.sites[0].x_um, well.sites[0].y_um) for well in started.layout.wells])


def strata_of(started: Started) -> Ints:
    """A number that wells share if they may be compared: under `within`, one for each entry."""
    spec, conditions = started.plan.conditions, started.plate_map.conditions
    at, wells = spec.within_at if spec else None, started.layout.wells
    names = [
        conditions[w.name].by[at] if at is not None and w.name in conditions else "" for w in wells
    ]
    return np.unique(names, return_inverse=True)[1]
