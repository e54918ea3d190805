"""How the default strategy runs a screen: a sweep, then the wells that may be missed hits."""

import numpy as np
from numpy.typing import NDArray

from ....models.screen import MISS_COST
from ..screening import Screening, cell_density, screening
from ..state import RunState
from . import tour
from .base import Choice, Halt, current_well, nearest, new_field
from .untidy import look_closer, signal_check

_CONTROL_FIELDS = 2
_FIRST_CONTROLS = 8
# The negatives are revisited this often in a sweep of the plate, two wells each time.
_REVISITS, _REVISITED = 4, 2
# In the sweep, the gain per second that is worth staying for, once this many wells are known.
_SWEEP_PRICE, _KNOWN_WELLS = 0.05, 16
_STAY = 0.5


def screen_step(state: RunState) -> Choice | Halt:
    """The next image of a screen. Each field gets every channel, since a hit may show in any."""
    if owed := _rest_of_field(state) or signal_check(state):
        return owed
    progress, screen = state.progress, screening(state, for_planning=True)
    field_s = progress.field_s(progress.channels) + progress.costs.switch_s
    worth = state.worth_imaging() & ~state.evidence.expression.blank
    worth &= progress.travel_s() + field_s <= progress.seconds_left
    here, onward = current_well(state), tour.next_stop(state)
    spare = tour.spare_s(state) - (field_s - tour.field_s(state)) * tour.unvisited(state).sum()
    if spare > 2 * field_s and (control := _control(state, worth, here, onward, spare)):
        return control

    toxic = cell_density(state, screen.measured).p_toxic
    gains = np.where(worth & (progress.pending == 0), _gains(state, screen, toxic), -np.inf)
    rates = gains / (np.where(worth, progress.travel_s(), 0) + field_s)
    if onward is not None:
        if here is not None and spare > field_s and rates[here] > _SWEEP_PRICE:
            informed = screen.measured.null.sum() >= _KNOWN_WELLS
            if informed or not state.evidence.expression.lit[here]:
                return _another(state, screen, here, gains, "tour")
        reason = "The controls come first." if state.is_control[onward] else "The well is new."
        return _field(state, onward, reason, None, "tour")

    stop, least = state.plan.stop, state.plan.stop.min_gain_per_s or 0
    # A well without cells is outside the risk, but must not be lost for want of a second look.
    urgent = (rates > _SWEEP_PRICE / 2).any() or (worth & ~state.model.belief().seen).any()
    allowed = (stop.expected_error or 0) * screen.in_risk.sum()
    missed = screen.missed_among(screen.in_risk)
    risk = max(MISS_COST * missed + screen.false, screen.expected_error * screen.in_risk.sum())
    whole = screening(state)
    hits = int(whole.listed.sum())
    found = f"{hits} hit{'s' * (hits != 1)}; {whole.missed:.2f} more are expected"
    best = int(rates.argmax())
    if stop.expected_error is not None and risk <= allowed and (not urgent or rates[best] < least):
        halt = Halt("expected_error", f"The target is met, with {found}.")
        if whole.unmeasured.any() or MISS_COST * whole.missed + whole.false > allowed:
            halt = Halt("min_gain_per_s", f"More images would not settle the rest, with {found}.")
        return look_closer(state, halt)
    if rates[best] >= least:
        stays = here is not None and rates[here] >= max(_STAY * rates[best], least)
        return _another(
            state, screen, here if stays and here is not None else best, gains, "return"
        )
    if not state.worth_imaging().any():
        return Halt("complete", f"Every field has been taken, with {found}.")
    if stop.seconds is not None and not worth.any():
        return Halt("seconds", f"The budget of {stop.seconds:g} s is spent, with {found}.")
    return look_closer(state, Halt("min_gain_per_s", f"No image is worth its time, with {found}."))


def _gains(state: RunState, screen: Screening, toxic: NDArray[np.float64]) -> NDArray[np.float64]:
    """What a field would save in each well, in false hits."""
    progress, hits = state.progress, screen.hits
    # Which class a hit has, and whether a well is toxic, are settled at the pace of a mean.
    which = hits.proba - screen.proba[:, 1:].max(axis=1)
    lesser = (which + np.minimum(MISS_COST * toxic, 1 - toxic)) / (progress.fields + 1)
    has_cells = (state.health.good + 1) / (state.health.good + state.health.failed + 1)
    return (hits.gain + lesser) * has_cells * (state.model.belief().labels < 0)


def _control(
    state: RunState, worth: NDArray[np.bool_], here: int | None, onward: int | None, spare_s: float
) -> Choice | None:
    """A control's second field, which shows how fields differ, or a revisit of the negatives."""
    progress, model = state.progress, state.evidence.screen
    assert model is not None
    if here is not None and state.is_control[here] and worth[here]:
        peers = state.is_control & (model.negatives == model.negatives[here])
        early = np.count_nonzero(progress.fields[peers]) <= _FIRST_CONTROLS
        # Some fields must be left for the revisits.
        if early and progress.fields[here] < min(_CONTROL_FIELDS, progress.open_fields[here] + 1):
            return _field(state, here, "A control's fields show how they differ.", None, "control")
    negatives, others = worth & model.negatives & (progress.fields > 0), ~state.is_control
    if not negatives.any() or not others.any():
        return None
    swept = 1 if onward is None else np.mean(progress.fields[others] > 0)
    rounds = int(swept * min(_REVISITS, max(others.sum() // 20, 1)))
    done = {(one.well, one.field) for one in progress.decisions if one.purpose == "drift"}
    well = nearest(state, negatives & (progress.fields == progress.fields[negatives].min()))
    if len(done) >= _REVISITED * rounds or spare_s < 20 * progress.travel_s()[well]:
        return None
    return _field(state, well, "A negative control is revisited, to reveal drift.", None, "drift")


def _another(
    state: RunState, screen: Screening, well: int, gains: NDArray[np.float64], purpose: str
) -> Choice:
    doubt = f"The well is a hit with a chance of {screen.hits.proba[well]:.0%}"
    if np.isnan(screen.hits.score[well]):
        doubt = "The well has shown no cells yet"
    reason = f"{doubt}: another field should save {gains[well] / MISS_COST:.2g} missed hits."
    return _field(state, well, reason, float(gains[well]), purpose)


def _field(state: RunState, well: int, reason: str, gain: float | None, purpose: str) -> Choice:
    """A new field. It begins with the nuclei if they are in the light path, to save a switch."""
    choice, progress = new_field(state, well, reason, gain=gain, purpose=purpose), state.progress
    light, last = state.plan.light, progress.channel
    limited = light.per_field_ms or light.per_well_ms
    if limited or last not in progress.channels_at(choice.site):
        return choice
    nuclei = progress.channels[last].role == "nuclei"
    return Choice(choice.site, last, reason, gain, purpose) if nuclei else choice


def _rest_of_field(state: RunState) -> Choice | None:
    """Another channel here, unless the field has failed. Nuclei may lie under an empty pattern."""
    progress = state.progress
    roles = {name: channel.role for name, channel in progress.channels.items()}
    bad = {
        (roles[name], quality)
        for name, quality in progress.taken_here().items()
        if quality not in (None, "ok") and roles[name] != "reference"
    }
    wanted = [
        name
        for name in progress.open_channels()
        if not bad or (bad == {("pattern", "empty")} and roles[name] == "nuclei")
    ]
    if progress.site is None or not wanted:
        return None
    name, first = min(wanted, key=lambda name: roles[name] == "reference"), progress.decisions[-1]
    return Choice(progress.site, name, first.reason, first.gain, first.purpose)
