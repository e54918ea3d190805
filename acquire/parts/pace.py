"""The way over the plate, the time that must be kept for it, and the price of a second on it."""

import math

import numpy as np
from numpy.typing import NDArray

from ...models.constants import Planning
from ..ledger import Ledger
from ..plan.settings import DEFAULT_ERROR_COST_WELLS, DEFAULT_EXPECTED_ERROR
from .choices import Choice, Halt, current_well, nearest


def unvisited(ledger: Ledger) -> NDArray[np.bool_]:
    """The wells that the tour has yet to reach: the controls, and one well of each condition."""
    waiting = (ledger.progress.fields == 0) & ledger.worth_imaging()
    if ledger.plan.min_fields or not ledger.replicates.conditions:
        return waiting
    controls = waiting & ledger.is_control
    waiting &= ~covered(ledger) & ~ledger.replicates.any(controls)
    return controls | ledger.replicates.first(waiting, ledger.snake)


def covered(ledger: Ledger) -> NDArray[np.bool_]:
    """The wells of the conditions that have shown cells, or whose images are being measured."""
    seen = ledger.outcomes.seen & ~ledger.junk & ~ledger.outcomes.mostly_clipped()
    return ledger.replicates.any(seen | (ledger.progress.pending > 0))


def next_stop(ledger: Ledger, waiting: NDArray[np.bool_]) -> int | None:
    """The next of the waiting wells: the controls, nearest first, then the rest in snake order."""
    # With one field a well there is nothing to choose, and no time for the controls' detour.
    is_scan = ledger.plan.stop.is_default and ledger.full_scan.images == len(ledger.wells)
    if (waiting & ledger.is_control).any() and not is_scan:
        return nearest(ledger, waiting & ledger.is_control)
    return along_the_snake(ledger, waiting)


def along_the_snake(ledger: Ledger, waiting: NDArray[np.bool_]) -> int | None:
    """The next of the waiting wells in snake order."""
    if not waiting.any():
        return None
    # The sweep starts from the nearer end of the snake, which then stays the nearer one.
    ends = ledger.snake[waiting[ledger.snake]][[0, -1]]
    return int(ends[np.argmin(ledger.progress.travel_s()[ends])])


def every_field_channels(ledger: Ledger) -> frozenset[str]:
    """The channels without which a field is not complete."""
    channels = ledger.progress.channels.values()
    return frozenset(one.name for one in channels if one.always or one.role == "pattern")


def channels_s(ledger: Ledger, names: frozenset[str]) -> float:
    """The seconds that these channels add to a field, each with its switch."""
    pattern = ledger.plan.pattern.name
    return ledger.progress.field_s({pattern, *names}) - ledger.progress.field_s({pattern})


def field_s(ledger: Ledger) -> float:
    """The seconds for a field with only the channels that every field gets, without travel."""
    return ledger.progress.field_s(every_field_channels(ledger))


def spare_s(ledger: Ledger, waiting: NDArray[np.bool_] | None = None) -> float:
    """What is left of the budget once time is kept for the `waiting` wells, or all unvisited."""
    if math.isinf(left_s := min(ledger.progress.seconds_left, left_of_scan_s(ledger))):
        return math.inf
    waiting = unvisited(ledger) if waiting is None else waiting
    travel_s = ledger.progress.travel_s()
    for leg in (waiting & ledger.is_control, waiting & ~ledger.is_control):
        if leg.any():
            ends = ledger.snake[leg[ledger.snake]][[0, -1]]
            # One field more, for the empty ones that the average does not cover.
            left_s -= travel_s[ends].min() + _sweep_s(ledger, leg) + field_s(ledger)
    return float(left_s)


def has_time_here(ledger: Ledger) -> bool:
    """Under a budget, a well gets no more than its share while others have not been seen."""
    progress = ledger.progress
    here = current_well(ledger)
    unseen = int((ledger.worth_imaging() & (progress.fields == 0)).sum())
    fields_s = (1 if here is None else progress.fields[here] + 1) * field_s(ledger)
    return bool(progress.seconds_left >= unseen * (fields_s + progress.costs.timing.well_s))


def is_scan_nearly_up(ledger: Ledger) -> bool:
    """Whether, under the default stop, one more field could leave no time for unvisited wells."""
    longest_s = field_s(ledger) + ledger.progress.travel_s().max()
    return ledger.plan.stop.is_default and spare_s(ledger) < 2 * longest_s


def within_a_scan(
    ledger: Ledger, choice: Choice | Halt, waiting: NDArray[np.bool_]
) -> Choice | Halt:
    """The choice, unless the default stop would then have taken longer than a full scan.

    The wells that are `waiting` to be seen are seen in any case.
    """
    progress = ledger.progress
    if isinstance(choice, Halt) or waiting.any():
        return choice
    cost_s = progress.cost_s(progress.shot(choice.site, choice.channel, choice.exposure_ms))
    if not progress.is_at(choice.site):
        # The field may come to need every channel, in whichever order is the quickest.
        travel_s = progress.travel_s()[progress.index[choice.site.well]]
        cost_s = travel_s + progress.field_s(progress.channels)
    if cost_s <= left_of_scan_s(ledger) + 1e-6:
        return choice
    message = (
        "Going back would take longer than a full scan of the plate. To go on all the same, set "
        "stop.seconds and resume."
    )
    return Halt("min_gain_per_s", message)


def left_of_scan_s(ledger: Ledger) -> float:
    """Under the default stop, the time until a full scan would have ended."""
    if not ledger.plan.stop.is_default:
        return math.inf
    progress = ledger.progress
    return (
        progress.costs.of_effort(ledger.full_scan, progress.image_ms())
        + max(ledger.lost_s, ledger.started.seconds)
        - progress.seconds
    )


def hop_s(ledger: Ledger) -> float:
    """The usual journey from a well to the next, with the entry into it."""
    costs = ledger.progress.costs
    return float(costs.travel_s(ledger.pitch_um)) + costs.timing.well_s


def usual_price(ledger: Ledger) -> float:
    """The wrong answers that a second must save: 1 / (`error_cost_wells` × the seconds a well).

    The seconds are the mean of the wells so far. So a percentage point of error is worth the same
    share of the run on any rig and plate. A plan with a stricter target pays more in step with it.
    """
    stop = ledger.plan.stop
    progress = ledger.progress
    strictness = min((stop.expected_error or 1) / DEFAULT_EXPECTED_ERROR, 1)
    wells = stop.error_cost_wells or DEFAULT_ERROR_COST_WELLS / strictness
    imaging_s = progress.seconds - ledger.started.seconds
    well_s = max(imaging_s / max(np.count_nonzero(progress.fields), 1), field_s(ledger), 1e-9)
    return 1 / (wells * well_s)


def price(ledger: Ledger, error: float) -> float:
    """The gain that a second on the tour must bring, given the visited wells' expected `error`.

    It rises when the tour spends ahead of its budget, and when it does better than its target.
    """
    stop = ledger.plan.stop
    of_target = 0.0
    if stop.expected_error is not None:
        factor = np.clip(stop.expected_error / max(error, 1e-9), *Planning.target_factors)
        of_target = Planning.field_price * float(factor) / field_s(ledger)
    return max(of_target, budget_price(ledger), stop.min_gain_per_s or 0)


def budget_price(ledger: Ledger) -> float:
    """The part of that which the budget sets. It is infinite once there is no time to spare."""
    budget_s = ledger.plan.stop.seconds
    if (spare := spare_s(ledger)) < field_s(ledger):
        return math.inf
    if budget_s is None:
        return 0.0
    swept = np.ones(len(ledger.wells), bool)
    if ledger.replicates.conditions:
        swept = unvisited(ledger) | (ledger.progress.fields > 0)
    at_first = max(budget_s - ledger.started.seconds - _sweep_s(ledger, swept), spare)
    shares = (1.0 + ledger.is_control) * swept
    done = shares[~unvisited(ledger)].sum() / shares.sum()
    ahead = 1 - Planning.tour_share * done - spare / at_first
    # Below that, the time is better kept for the doubts that the whole plate will show.
    factor = max(math.exp(ahead / Planning.pace), Planning.least_factor)
    return Planning.field_price * factor / field_s(ledger)


def _sweep_s(ledger: Ledger, wells: NDArray[np.bool_]) -> float:
    """The time to give these wells their floor and a field with cells, from within the first on."""
    progress = ledger.progress
    health = ledger.health
    path_um = progress.next_xy_um[ledger.snake[wells[ledger.snake]]]
    travel_s = progress.costs.travel_s(np.abs(np.diff(path_um, axis=0)).max(axis=1)).sum()
    travel_s += max(len(path_um) - 1, 0) * progress.costs.timing.well_s
    tries = 1 + health.failed.sum() / (health.good.sum() + Planning.good_fields)
    cells = (progress.cells.sum() + 1) / (progress.fields.sum() + 1)
    fields = max(ledger.plan.min_fields, tries, (ledger.plan.min_cells or 0) / cells)
    most = np.maximum(progress.fields + progress.open_fields, 1)[wells]
    return float(travel_s + np.minimum(fields, most).sum() * field_s(ledger))
