"""The one adaptive planner, which serves every goal.

Always taking the best gain per second would leave each well after one field, since a fresh
neighbour looks better, and pay for the journey again later. So the plate is swept once, and the
stage stays in a well for as long as an image gains more than its seconds cost. Only then does it
go back to wherever the gain per second is highest.
"""

import numpy as np

from ...models.stats.arrays import Flags, Floats
from ...models.strategies import density
from ..goals import Choice, Gains, Halt, RunState, current_well, new_field, pace
from .asking import Asking

_STAY = 0.5
"""After the sweep, the stage stays in a well down to this share of the best rate anywhere."""


class Tour(Asking):
    """Spends each second where the goal expects it to remove the most error."""

    def decide(self, state: RunState) -> Choice | Halt:
        choice = self._choose(state)
        if isinstance(choice, Halt) and choice.reason == "controls":
            return choice
        return pace.within_a_scan(state, state.goal.review(choice), state.goal.must_see())

    def _choose(self, state: RunState) -> Choice | Halt:
        goal = state.goal
        if owed := goal.owed():
            return owed
        gains = goal.gains(self._options.get("loss", "brier"), self._weights(state))
        onward = goal.next_stop()
        if gains and (choice := self._linger(state, gains, onward)):
            return choice
        if onward is not None and state.is_control[onward] and goal.needs_controls():
            reason = f"The controls come first: this one is {state.controls[state.wells[onward]]}."
            return new_field(state, onward, reason, purpose="control")
        if onward is not None:
            return new_field(state, onward, "The well has not been seen yet.", purpose="tour")
        return (gains and (goal.settled(gains) or self._go_back(state, gains))) or goal.exhausted()

    def _weights(self, state: RunState) -> Floats | float:
        """A factor on each well's gain, for the option `density`."""
        subjects = (
            state.goal.subjects(state.rng()) if self.density and state.goal.takes_scores else None
        )
        if subjects is None:
            return 1
        # Gains are held against prices, so the weights are scaled to leave their level alone.
        typical, weights = density(subjects.pool) ** self.density, np.ones(len(state.wells))
        wells = [state.progress.index[well] for well, _, _ in subjects.keys]
        weights[wells] = typical / max(typical.mean(), 1e-300)
        return weights

    def _linger(self, state: RunState, gains: Gains, onward: int | None) -> Choice | None:
        """In the sweep: what is worth its price before the stage moves on to `onward`."""
        if onward is None or state.is_control[onward]:
            return None
        price = state.goal.price()
        if choice := _stay(state, gains, price, "tour"):
            return choice
        if state.progress.fields[~state.is_control].any():
            return None
        # The controls are close by now, and every later decision rests on them.
        well, rate = _best(state, gains, state.is_control)
        return gains.field(well, "control") if rate >= price else None

    def _go_back(self, state: RunState, gains: Gains) -> Choice | Halt | None:
        """After the sweep: the best gain per second, if any image is worth its time."""
        least = state.plan.stop.min_gain_per_s or 0
        well, rate = _best(state, gains, np.ones(len(state.wells), bool))
        # Leaving means paying for the journey twice, so a well is finished first.
        if choice := _stay(state, gains, max(_STAY * rate, least), "return"):
            return choice
        if rate >= least:
            return gains.field(well, "return")
        is_late = state.worth_imaging().any() and not _affordable(state).any()
        return Halt.budget_spent(state) if is_late else None


def _stay(state: RunState, gains: Gains, price: float, purpose: str) -> Choice | None:
    """Another channel at this field, or another field in this well, if it beats the price."""
    if (here := current_well(state)) is None:
        return None
    if choice := gains.channel(price, purpose):
        return choice
    _, rate = _best(state, gains, np.arange(len(state.wells)) == here)
    return gains.field(here, purpose) if rate >= price else None


def _best(state: RunState, gains: Gains, among: Flags) -> tuple[int, float]:
    """The well with the best gain per second, and that rate. It is −∞ if none is within reach."""
    wells = np.flatnonzero(among & _affordable(state))
    if not len(wells):
        return -1, -np.inf
    rates = gains.rates(wells)
    return int(wells[rates.argmax()]), float(rates.max())


def _affordable(state: RunState) -> Flags:
    cost_s = state.progress.travel_s() + pace.field_s(state)
    return state.worth_imaging() & (cost_s <= state.progress.seconds_left)
