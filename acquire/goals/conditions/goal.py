"""Plans with `conditions`: replicates stand in for each other, so the stage can skip wells."""

from dataclasses import replace
from typing import ClassVar

import numpy as np

from ....models.classifier import Belief, PooledCalls, pool_calls
from ....models.stats.arrays import Flags
from ...events import Event, Started
from ...ledger import Ledger
from ...plan import listing
from ..base import OWN_IMAGES
from ..choices import Choice, Gains, Halt, nearest
from ..estimate import CALLED, Estimate, Results
from ..screen import Screen, Screening
from ..wells import Wells, stopping
from .seconding import further_replicate, is_content
from .table import COLUMNS, pooled_calls, told_wells, with_conditions


class ConditionCalls(Wells):
    """Gives each condition a class. An image is worth the wrong conditions that it should save."""

    tables: ClassVar = {"conditions": COLUMNS}
    _pooled: tuple[PooledCalls, Belief] | None = None

    @classmethod
    def refusal(cls, strategy: str, *, by_scores: bool, returns: bool) -> str | None:
        return OWN_IMAGES.format("a plan with conditions") if by_scores else None

    @classmethod
    def advice(cls, started: Started) -> list[str]:
        return _advice(started)

    def apply(self, event: Event) -> None:
        super().apply(event)
        self._pooled = None

    def pooled(self) -> PooledCalls:
        return self._pool()[0]

    def planned_by(self) -> Belief:
        """The belief in which each well has its condition's call, and one well counts for it."""
        return self._pool()[1]

    def _pool(self) -> tuple[PooledCalls, Belief]:
        if self._pooled is None:
            ledger, belief, estimate = self.ledger, self.model.belief(), self.estimate()
            pooled, sets = pooled_calls(ledger, estimate), ledger.replicates.of_well
            proba, novelty, fit = pooled.proba[sets], pooled.novelty[sets], belief.fit
            if fit is not None:
                logits = fit.logits.copy()
                logits[: len(sets)] = np.log(pooled.if_sound[:, fit.trained] + 1e-12)
                fit = replace(fit, logits=logits)
            told = told_wells(estimate)
            in_risk = _one_each(ledger, told, belief.in_risk & (ledger.progress.fields == 0))
            in_risk &= novelty <= 0.5
            errors = 1 - pooled.confidence[sets][in_risk]
            self._pooled = (
                pooled,
                replace(
                    belief,
                    proba=proba,
                    hidden_proba=proba,
                    novelty=replace(belief.novelty, chance=novelty),
                    fit=fit,
                    in_risk=in_risk,
                    expected_error=float(errors.mean())
                    if len(errors) and fit
                    else belief.expected_error,
                ),
            )
        return self._pooled

    def _report(self) -> Results:
        of_wells = super()._report()
        of_wells = replace(of_wells, closing=of_wells.closing[1:])
        return with_conditions(self.ledger, self.estimate(), self.pooled(), of_wells)

    def next_stop(self) -> int | None:
        """After the controls, the nearest well of any condition that has yet to be seen."""
        ledger, waiting = self.ledger, self.must_see()
        fresh = (
            ledger.replicates.any(waiting) & ledger.worth_imaging() & (ledger.progress.fields == 0)
        )
        has_choice = (fresh & ~waiting).any() and not (waiting & ledger.is_control).any()
        return nearest(ledger, fresh) if has_choice else super().next_stop()

    def settled(self, gains: Gains) -> Choice | Halt | None:
        ledger, belief, target = (
            self.ledger,
            self.planned_by(),
            self.ledger.plan.stop.expected_error,
        )
        if not stopping.on_target(ledger, self.evidence, belief):
            return None
        figure = f"The conditions' expected error is {belief.expected_error:.2%}"
        if target is not None and belief.expected_error <= target and belief.in_risk.any():
            end = Halt("expected_error", f"{figure}, within the target of {target:.2%}.")
        else:
            end = Halt("min_gain_per_s", f"{figure}, and more images would not help.")
        return self._last_look() or end

    def review(self, choice: Choice | Halt) -> Choice | Halt:
        if not self.must_see().any():
            choice = _seconded(self.ledger, self.estimate(), self.pooled(), choice)
        return super().review(choice)


class ConditionScreen(Screen):
    """A screen whose hits are conditions. Gains are in conditions that are false hits."""

    tables: ClassVar = {**Screen.tables, "conditions": COLUMNS}

    @classmethod
    def advice(cls, started: Started) -> list[str]:
        return [*super().advice(started), *_advice(started)]

    def _verdicts(self, *, for_planning: bool = False) -> Screening:
        """For planning, each well has its condition's verdict, and one well counts for it."""
        ledger, screen = self.ledger, super()._verdicts(for_planning=for_planning)
        sets, unseen = ledger.replicates.of_well, ledger.progress.fields == 0
        if not for_planning:
            return replace(
                screen, in_risk=screen.in_risk & ~(unseen & ledger.replicates.any(~unseen))
            )
        given = self.screen.negatives | self.screen.positives
        pooled = pool_calls(screen.proba, np.zeros(len(sets)), screen.decided, given, sets)
        is_told = pooled.wells[sets] > 0
        proba = np.where(is_told[:, None], pooled.proba[sets], screen.proba)
        score = np.where(is_told, np.nan_to_num(screen.hits.score), np.nan)
        hits = replace(screen.hits, proba=1 - proba[:, 0], score=score)
        in_risk = _one_each(ledger, screen.decided, screen.in_risk)
        return replace(screen, hits=hits, proba=proba, in_risk=in_risk, listed=hits.hit & in_risk)

    def pooled(self) -> PooledCalls:
        return pooled_calls(self.ledger, self.estimate())

    def review(self, choice: Choice | Halt) -> Choice | Halt:
        if is_content(choice):
            choice = _seconded(self.ledger, self.estimate(), self.pooled(), choice)
        return super().review(choice)

    @property
    def expected_error(self) -> float:
        return self._verdicts(for_planning=True).expected_error

    def _report(self) -> Results:
        ledger = self.ledger
        results = with_conditions(ledger, self.estimate(), self.pooled(), super()._report())
        table, conditions = results.tables["conditions"], ledger.replicates.conditions
        hits = [str(one) for one, hit in zip(conditions, table["hit"].eq(True), strict=True) if hit]
        missed = table["p_hit"][table["hit"].eq(False) & (table["status"] != "control")].sum()
        closing = (
            f"Conditions that are hits: {listing(hits) or 'none'}; {missed:.2f} more are expected."
        )
        return replace(results, closing=[closing, *results.closing[1:]])


def _seconded(
    ledger: Ledger, estimate: Estimate, pooled: PooledCalls, choice: Choice | Halt
) -> Choice | Halt:
    """The choice, unless the random sample of second replicates should come first.

    It comes before the end of the run, and before a second well of a condition that is sure anyway.
    The tour would take the nearest of those, and so miss mishaps in another part of the plate.
    """
    if isinstance(choice, Choice):
        well = ledger.progress.index[choice.site.well]
        is_sure = pooled.confidence[ledger.replicates.of_well[well]] >= CALLED
        if ledger.progress.fields[well] or not is_sure:
            return choice
    elif not is_content(choice):
        return choice
    told = told_wells(estimate)
    return further_replicate(ledger, told, pooled.disagrees, pooled.mishaps, pooled.harms) or choice


def _one_each(ledger: Ledger, told: Flags, hopeful: Flags) -> Flags:
    """A well for each condition that has no control: one that is `told`, or else one `hopeful`."""
    replicates = ledger.replicates
    wells = np.where(replicates.any(told), told, hopeful) & ~replicates.any(ledger.is_control)
    return replicates.first(wells, ledger.snake)


def _advice(started: Started) -> list[str]:
    plate_map, spec, found = started.plate_map, started.plan.conditions, []
    described = {*plate_map.conditions, *plate_map.labels}
    if others := [well.name for well in started.layout.wells if well.name not in described]:
        found.append(
            f"{len(others)} wells have no condition, and are imaged each for itself: "
            f"{listing(others, 6)}. If they are empty, list them under exclude."
        )
    if spec and spec.dose and not started.plan.readout:
        found.append("Curves and EC50s need a readout, such as readout: nuclear_ratio.")
    return found
