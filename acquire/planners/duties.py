"""What is owed whatever the strategy: the floor, the channels marked `always`, and the budget."""

from dataclasses import replace

from ...models.features import MAIN_ROLES, OUTLINE_ROLES
from ...models.threads import one_thread
from ..goals import Choice, Halt, RunState, current_well, nearest, new_field, pace
from .adaptive import Adaptive
from .base import Planner
from .first_images import check_first_images
from .instrument_check import check_instrument


@one_thread
def next_image(state: RunState, planner: Planner) -> Choice | Halt:
    """The planner's choice, unless something is owed first or there is no time for it."""
    choice = (
        _retake(state)
        or check_first_images(state)
        or check_instrument(state, planner)
        or _for_the_campaign(state)
        or _with_duties(state, planner)
    )
    if isinstance(choice, Halt):
        is_done = choice.reason not in ("instrument", "controls", "seconds")
        return (is_done and check_first_images(state, at_end=True)) or choice
    if choice.burst:
        return choice
    progress = state.progress
    if choice.round and (halt := check_first_images(state, at_end=True)):
        return halt
    if not progress.is_at(choice.site, choice.round) and not planner.orders_channels:
        reordered = _quickest_first(state, choice)
        # Another channel is of no use without the pattern, so there must be time for both.
        choice = (
            reordered if _cost_with_pattern_s(state, reordered) <= progress.seconds_left else choice
        )
    wait_s = max(choice.not_before_s - progress.seconds, 0)
    if wait_s + _cost_with_pattern_s(state, choice) > progress.seconds_left:
        return Halt.budget_spent(state)
    return choice


def is_blind(state: RunState, choice: Choice) -> bool:
    """Whether a choice's field belongs to the floor, and so is free of selection bias."""
    progress = state.progress
    if state.started.survey:
        return False
    if choice.round is not None:  # A time course takes the same fields, whatever they show.
        return True
    if progress.is_at(choice.site):
        return progress.decisions[-1].blind
    well = progress.index[choice.site.well]
    # Under `conditions` there may be no floor, but nothing in a well has a say in its first field.
    return bool(
        progress.floor_due()[well] or (state.replicates.conditions and not progress.fields[well])
    )


def _retake(state: RunState) -> Choice | None:
    """The latest picture once more, if it was clipped or too dim and the light caps allow it."""
    progress = state.progress
    if (reading := progress.retake) is None or not reading.retake_ms:
        return None
    last = progress.decisions[-1]
    if reading.retake_ms > progress.allowed_ms(last.site, last.channel) + 1e-6:
        return None
    fault = "clipped" if reading.filled >= 1 else "too dim"
    reason = (
        f"It was {fault} at {reading.exposure_ms:g} ms, so it is taken at {reading.retake_ms:g} ms."
    )
    return Choice(
        last.site, last.channel, reason, last.gain, last.purpose, last.notes, reading.retake_ms
    )


def _for_the_campaign(state: RunState) -> Choice | Halt | None:
    """The wells for which the plate was put back, in every channel, and then the end."""
    if state.retake_until is None:
        return None
    progress = state.progress
    is_begun = bool(progress.decisions) and progress.decisions[-1].purpose in ("retake", "always")
    is_begun &= (here := current_well(state)) is not None and bool(state.retake_until[here])
    if is_begun and (owed := _channel_owed(state, frozenset(progress.channels))):
        return owed
    due = (progress.fields < state.retake_until) & (progress.open_fields > 0) & ~state.junk
    if not due.any():
        return Halt("complete", "The wells that the campaign asked for have been taken.")
    reason = "The campaign asks for another field of this well."
    return new_field(state, nearest(state, due), reason, purpose="retake")


def _with_duties(state: RunState, planner: Planner) -> Choice | Halt:
    if not planner.orders_channels and (owed := _channel_owed(state, _every_field(state))):
        return owed
    choice = planner.decide(state)
    if isinstance(choice, Choice) and state.progress.is_at(choice.site, choice.round):
        return choice
    if owed := _channel_owed(state, pace.every_field_channels(state)):
        return owed
    if not planner.keeps_floor or (
        isinstance(planner, Adaptive) and not state.parts.route.habits.keeps_floor
    ):
        return choice
    due = state.progress.floor_due() & state.worth_imaging()
    here = current_well(state)
    reason = "Every well gets a few fields or cells, whatever they show."
    stays = isinstance(choice, Choice) and state.progress.index[choice.site.well] == here
    if here is not None and due[here] and not stays and not _may_have_its_cells(state, here):
        return new_field(state, here, reason, purpose="floor")
    if isinstance(choice, Halt) and choice.reason not in ("seconds", "controls") and due.any():
        if not (planner.may_return and state.parts.route.habits.may_return):
            due &= state.progress.fields == 0
        if due.any():
            return new_field(state, nearest(state, due), reason, purpose="floor")
    return choice


def _every_field(state: RunState) -> frozenset[str]:
    """The channels that every field gets, unless a scan says otherwise."""
    if state.parts.every_channel:
        return frozenset(state.progress.channels)
    return pace.every_field_channels(state)


def _may_have_its_cells(state: RunState, well: int) -> bool:
    progress = state.progress
    return progress.pending[well] > 0 and progress.fields[well] >= state.plan.min_fields


def _channel_owed(state: RunState, wanted: frozenset[str]) -> Choice | None:
    """A `wanted` channel that this field lacks, unless the field has failed."""
    progress = state.progress
    if (site := progress.site) is None or _has_failed(state):
        return None
    channels = [progress.channels[name] for name in progress.open_channels()]
    for channel in sorted(channels, key=lambda channel: channel.role != "pattern"):
        if channel.role == "pattern":
            # This image is the one that the planner asked for, so it keeps the planner's reason.
            first = progress.decisions[-1]
            return Choice(site, channel.name, first.reason, first.gain, first.purpose, first.notes)
        if channel.name in wanted:
            reason = f"{channel.name} is taken at every field."
            return Choice(site, channel.name, reason, purpose="always")
        roles = {progress.channels[name].role for name in progress.taken_here()}
        if channel.role in OUTLINE_ROLES and not roles.isdisjoint(OUTLINE_ROLES):
            last = progress.decisions[-1]
            reason = "The nuclei and the stain of whole cells outline the cells together."
            return Choice(site, channel.name, reason, purpose=last.purpose)
        if (
            channel.role in OUTLINE_ROLES
            and state.plan.min_cells
            and (progress.decisions[-1].blind or state.started.survey)
        ):
            reason = f"Only {channel.name} can count the cells that min_cells asks for."
            return Choice(site, channel.name, reason, purpose="floor")
    return None


def _has_failed(state: RunState) -> bool:
    """Whether this field should get no more light.

    Cells may lie under an empty pattern image, and only their nuclei can tell.
    """
    for name, quality in state.progress.taken_here().items():
        role = state.progress.channels[name].role
        may_hold_cells = role == "pattern" and quality == "empty"
        if quality not in (None, "ok") and role in MAIN_ROLES and not may_hold_cells:
            return True
    return False


def _quickest_first(state: RunState, choice: Choice) -> Choice:
    """Begin a field with its nuclei if that saves a switch, or the light on empty fields."""
    progress = state.progress
    pattern = state.plan.pattern
    there = [progress.channels[name] for name in progress.channels_at(choice.site)]
    nuclei = next((one for role in OUTLINE_ROLES for one in there if one.role == role), None)
    if nuclei is None or choice.channel != pattern.name or choice.exposure_ms:
        return choice
    light = state.plan.light
    if not nuclei.always and (light.per_field_ms or light.per_well_ms):
        return choice
    health = state.health
    empty = health.failed.sum() / (health.failed.sum() + health.good.sum() + 5)
    of_pattern, of_nuclei = (
        progress.shot(choice.site, one.name, round=choice.round) for one in (pattern, nuclei)
    )
    pattern_first_s = progress.cost_s(
        of_pattern, *[of_nuclei] * (nuclei.name in _every_field(state))
    )
    nuclei_first_s = empty * progress.cost_s(of_nuclei) + (1 - empty) * progress.cost_s(
        of_nuclei, of_pattern
    )
    # Two orders that cost the same may differ in the last digit. The wheel then stays as it is.
    stays = progress.costs.overlaps and progress.channel == nuclei.name
    is_quicker = nuclei_first_s < pattern_first_s + (1e-9 if stays else -1e-9)
    return replace(choice, channel=nuclei.name) if is_quicker else choice


def _cost_with_pattern_s(state: RunState, choice: Choice) -> float:
    progress = state.progress
    pattern = state.plan.pattern
    shots = [progress.shot(choice.site, choice.channel, choice.exposure_ms, choice.round)]
    if choice.channel != pattern.name and not progress.is_at(choice.site, choice.round):
        shots.append(progress.shot(choice.site, pattern.name, round=choice.round))
    return progress.cost_s(*shots)
