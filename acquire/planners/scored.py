"""Tours of wells on which a query strategy's score, and not the gain, says where to look.

Scores are not in units of error. So the controls' first fields, further channels and the end of the
run are still decided by the goal.
"""

from dataclasses import replace
from typing import ClassVar

import numpy as np
from pydantic import Field

from ...models.constants import Planning
from ...models.stats.arrays import Flags
from ...models.strategies import draw_committee
from ..goals import Choice, Gains, RunState, Subjects, current_well, pace
from ..goals.wells import Wells
from .tour import Tour


class Scored(Tour):
    """Sees every well once, and then takes the field with the best score per second."""

    def _weights(self, state: RunState) -> float:
        return 1  # The scores themselves are weighted.

    def _linger(self, state: RunState, gains: Gains, onward: int | None) -> Choice | None:
        return gains.channel(Planning.channel_price, "channel") or _wells(state).until_seen()

    def _go_back(self, state: RunState, gains: Gains) -> Choice | None:
        belief, subjects = _wells(state).model.belief(), state.goal.subjects(state.rng())
        cost_s = state.progress.travel_s() + pace.field_s(state)
        wells = np.flatnonzero(state.worth_imaging() & belief.in_risk & belief.seen)
        wells = wells[belief.labels[wells] < 0] if not belief.controls.all() else wells
        if subjects is None or not len(wells):
            return None
        if (affordable := cost_s[wells] <= state.progress.seconds_left).any():
            wells = wells[affordable]
        scores = np.zeros(len(state.wells))
        scores[belief.seen] = subjects.scores(self.strategy())
        # Dividing a negative score by the cost would favour the longest journey.
        rates = (scores[wells] - min(scores[wells].min(), 0)) / cost_s[wells]
        wells = wells[np.lexsort((belief.confidence[wells], -rates))]
        least = state.plan.stop.min_gain_per_s or -np.inf
        # The best score is nearly always worth its time, which spares working out the other gains.
        for some in filter(len, (wells[:1], wells[1:])):
            for well in some[gains.rates(some) >= least].tolist():
                reason = f"Its score of {scores[well]:.3g} is the best for the time."
                return replace(gains.field(well, "score"), reason=reason)
        return None


class Stream(Scored):
    """Stays in a well while it is in doubt. One that is left in doubt becomes a question."""

    may_return: ClassVar[bool] = False

    def asks(self, subjects: Subjects) -> Flags:
        return self.doubts(subjects) | subjects.novel

    def doubts(self, subjects: Subjects) -> Flags:
        """The rows that are in doubt."""
        raise NotImplementedError

    def _go_back(self, state: RunState, gains: Gains) -> None:
        return None

    def _linger(self, state: RunState, gains: Gains, onward: int | None) -> Choice | None:
        belief, here, progress = _wells(state).model.belief(), current_well(state), state.progress
        if (choice := super()._linger(state, gains, onward)) or here is None:
            return choice
        if not state.worth_imaging()[here] or pace.spare_s(state) < pace.field_s(state):
            return None
        if progress.pending[here] and progress.fields[here] < 2:
            return replace(gains.field(here, "stream"), reason="The stage cannot come back.")
        if belief.labels[here] >= 0 or not belief.seen[here] or not belief.in_risk[here]:
            return None
        subjects, least = (
            state.goal.subjects(state.rng()),
            state.plan.stop.min_gain_per_s or -np.inf,
        )
        assert subjects is not None
        in_doubt = self.doubts(subjects)[belief.seen[:here].sum()]
        return (
            gains.field(here, "stream")
            if in_doubt and gains.rates(np.array([here]))[0] >= least
            else None
        )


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


def _wells(state: RunState) -> Wells:
    assert isinstance(state.goal, Wells), "Only a goal that takes scores is given these planners."
    return state.goal
