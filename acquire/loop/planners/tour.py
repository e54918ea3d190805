"""The way over the plate, and the price of a second along it. Any measure of gain can use them.

Always taking the best gain per second would leave each well after one field, since a fresh
neighbour looks better, and pay for the journey again later. So the plate is toured once, and the
stage stays in a well for as long as an image gains more than its seconds cost.
"""

import math

import numpy as np
from numpy.typing import NDArray

from ..state import RunState
from .base import nearest

FIELD_PRICE = 0.04
"""What a field must gain, in wrong wells, before the budget or the target adjusts it."""
TOUR_SHARE = 0.9
"""The share of a budget's spare time that the tour spends. The rest is for going back."""


def unvisited(state: RunState) -> NDArray[np.bool_]:
    """The wells that the tour has yet to reach."""
    return (state.progress.fields == 0) & state.worth_imaging()


def next_stop(state: RunState) -> int | None:
    """The tour's next well: the controls, nearest first, and then the rest in snake order."""
    waiting = unvisited(state)
    if (waiting & state.is_control).any():
        return nearest(state, waiting & state.is_control)
    if not waiting.any():
        return None
    # Of the snake's two ends the nearer is, once begun, the one that is being worked on.
    ends = state.snake[waiting[state.snake]][[0, -1]]
    return int(ends[np.argmin(state.progress.travel_s()[ends])])


def every_field_channels(state: RunState) -> frozenset[str]:
    """The channels without which a field is not complete."""
    always = (channel.name for channel in state.progress.channels.values() if channel.always)
    return frozenset((*always, *next(iter(state.needs.values()))))


def channels_s(state: RunState, names: frozenset[str]) -> float:
    """The seconds that these channels add to a field, each with its switch."""
    pattern = state.plan.pattern.name
    return state.progress.field_s({pattern, *names}) - state.progress.field_s({pattern})


def field_s(state: RunState) -> float:
    """The seconds for a field with only the channels that every field gets, without travel."""
    return state.progress.field_s(every_field_channels(state))


def spare_s(state: RunState) -> float:
    """What is left of the budget once time is kept for the wells not yet visited."""
    if state.plan.stop.seconds is None:
        return math.inf
    waiting, left_s = unvisited(state), state.progress.seconds_left
    travel_s = state.progress.travel_s()
    for leg in (waiting & state.is_control, waiting & ~state.is_control):
        if leg.any():
            ends = state.snake[leg[state.snake]][[0, -1]]
            # One field more, for the empty ones that the average does not cover.
            left_s -= travel_s[ends].min() + _sweep_s(state, leg) + field_s(state)
    return float(left_s)


def price(state: RunState, error: float) -> float:
    """The gain that a second on the tour must bring, given the visited wells' expected `error`.

    It rises when the tour spends ahead of its budget, and when it does better than its target.
    """
    stop, prices = state.plan.stop, []
    if stop.expected_error is not None:
        prices.append(FIELD_PRICE * float(np.clip(stop.expected_error / max(error, 1e-9), 1, 10)))
    if stop.seconds is not None:
        if (spare := spare_s(state)) < field_s(state):
            return math.inf
        at_first = max(stop.seconds - _sweep_s(state, np.ones(len(state.wells), bool)), spare)
        shares = 1.0 + state.is_control
        done = shares[~unvisited(state)].sum() / shares.sum()
        ahead = 1 - TOUR_SHARE * done - spare / at_first
        # Below that, the time is better kept for the doubts that the whole plate will show.
        prices.append(FIELD_PRICE * max(math.exp(ahead / 0.05), 0.25))
    return max(max(prices, default=0) / field_s(state), stop.min_gain_per_s or 0)


def _sweep_s(state: RunState, wells: NDArray[np.bool_]) -> float:
    """The time to give these wells their floor, and a field with cells, in snake order."""
    progress, health = state.progress, state.health
    path_um = progress.next_xy_um[state.snake[wells[state.snake]]]
    travel_s = progress.costs.travel_s(np.abs(np.diff(path_um, axis=0)).max(axis=1)).sum()
    tries = 1 + health.failed.sum() / (health.good.sum() + 10)
    cells = (progress.cells.sum() + 1) / (progress.fields.sum() + 1)
    fields = max(state.plan.min_fields, tries, (state.plan.min_cells or 0) / cells)
    most = np.maximum(progress.fields + progress.open_fields, 1)[wells]
    return float(travel_s + np.minimum(fields, most).sum() * field_s(state))
