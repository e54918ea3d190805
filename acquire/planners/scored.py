"""Tours of wells on which a query strategy's score, and not the gain, says where to look.

Scores are not in units of error. So the controls' first fields, further channels and the end of the
run are still decided by the goal.
"""

from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np
from pydantic import Field

from ...models.constants import Planning
from ...models.stats.arrays import Flags
from ...models.strategies import Loss, draw_committee
from ..goals import RunState
from ..parts import Choice, Findings, Gains, Halt, Risk, Subjects, Weighing, current_well, pace
from ..quantities.wells import WellCalls
from ..risks.yields import field_if_alive
from .adaptive import Adaptive


class Scored(Adaptive):
    """Sees every well once, and then takes the field with the best score per second."""

    def decide(self, state: RunState) -> Choice | Halt:
        return state.goal.decide(_ByScore(self, state, self._options.get("loss", "brier")))


class Stream(Scored):
    """Stays in a well while it is in doubt. One that is left in doubt becomes a question."""

    may_return: ClassVar[bool] = False

    def asks(self, subjects: Subjects) -> Flags:
        return self.doubts(subjects) | subjects.novel

    def doubts(self, subjects: Subjects) -> Flags:
        """The rows that are in doubt."""
        raise NotImplementedError


class RegionStream(Stream):
    """A region of uncertainty (Settles 2009, section 2.2).

    Scores have no common scale. So the region holds as many wells as are below `confidence`, and
    the strategy says which ones.
    """

    confidence: float = Field(0.95, gt=0, le=1)

    def doubts(self, subjects: Subjects) -> Flags:
        pool = subjects.pool
        size = (pool.in_risk & (pool.proba.max(axis=1) < self.confidence)).sum()
        scores = np.where(pool.in_risk, subjects.scores(self.strategy()), -np.inf)
        region = np.zeros(len(pool), bool)
        region[np.lexsort((pool.proba.max(axis=1), -scores))[:size]] = True
        return region


class CommitteeStream(Stream):
    """Two classifiers drawn from the posterior disagree (Seung, Opper and Sompolinsky 1992)."""

    def doubts(self, subjects: Subjects) -> Flags:
        one, other = draw_committee(subjects.pool, 2).argmax(axis=2)
        return one != other


@dataclass(frozen=True)
class _ByScore(Weighing):
    planner: Scored
    state: RunState
    loss: Loss

    def gains(self, findings: Findings, risk: Risk) -> Gains | None:
        return risk.gains(findings, self.loss, 1)  # The scores themselves are weighted.

    def linger(
        self, findings: Findings, risk: Risk, gains: Gains, onward: int | None
    ) -> Choice | None:
        choice = gains.channel(Planning.channel_price, "channel")
        here = current_well(self.state)
        if choice or here is None or pace.spare_s(self.state) < pace.field_s(self.state):
            return choice
        if choice := self._until_seen(here):
            return choice
        is_last_chance = isinstance(self.planner, Stream) and self.state.worth_imaging()[here]
        return self._while_in_doubt(gains, here) if is_last_chance else None

    def go_back(self, findings: Findings, risk: Risk, gains: Gains) -> Choice | None:
        state = self.state
        belief = self._calls.belief
        subjects = state.parts.asker.subjects(findings, state.rng())
        cost_s = state.progress.travel_s() + pace.field_s(state)
        wells = np.flatnonzero(state.worth_imaging() & belief.in_risk & belief.seen)
        wells = wells[belief.labels[wells] < 0] if not belief.controls.all() else wells
        if subjects is None or not len(wells):
            return None
        if (affordable := cost_s[wells] <= state.progress.seconds_left).any():
            wells = wells[affordable]
        scores = np.zeros(len(state.wells))
        scores[belief.seen] = subjects.scores(self.planner.strategy())
        # Dividing a negative score by the cost would favour the longest journey.
        rates = (scores[wells] - min(scores[wells].min(), 0)) / cost_s[wells]
        wells = wells[np.lexsort((belief.confidence[wells], -rates))]
        least = self._least_rate()
        # The best score is nearly always worth its time, which spares working out the other gains.
        for some in filter(len, (wells[:1], wells[1:])):
            for well in some[gains.rates(some) >= least].tolist():
                reason = f"Its score of {scores[well]:.3g} is the best for the time."
                return replace(gains.field(well, "score"), reason=reason)
        return None

    def _least_rate(self) -> float:
        state = self.state
        price = state.parts.risk.own_price(state.goal.findings)
        return price or state.plan.stop.min_gain_per_s or -np.inf

    @property
    def _calls(self) -> WellCalls:
        calls = self.state.goal.findings[self.state.parts.classifier]
        assert isinstance(calls, WellCalls), "Only a goal that takes scores has these planners."
        return calls

    def _until_seen(self, here: int) -> Choice | None:
        """Another field here if the well has shown no cells yet, and may well have some."""
        if self.state.progress.pending[here] or self._calls.belief.seen[here]:
            return None
        reason = "The well has shown no cells yet."
        evidence = self._calls.evidence
        return field_if_alive(self.state, evidence, here, Planning.least_alive, reason, "tour")

    def _while_in_doubt(self, gains: Gains, here: int) -> Choice | None:
        state = self.state
        belief = self._calls.belief
        if state.progress.pending[here] and state.progress.fields[here] < 2:
            return replace(gains.field(here, "stream"), reason="The stage cannot come back.")
        if belief.labels[here] >= 0 or not belief.seen[here] or not belief.in_risk[here]:
            return None
        subjects = state.parts.asker.subjects(state.goal.findings, state.rng())
        assert subjects is not None and isinstance(self.planner, Stream)
        if not self.planner.doubts(subjects)[belief.seen[:here].sum()]:
            return None
        least = self._least_rate()
        return gains.field(here, "stream") if gains.rates(np.array([here]))[0] >= least else None
