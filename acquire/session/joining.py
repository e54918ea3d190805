"""What a run does for its campaign: before it begins, when it is resumed, and once it has ended."""

import logging
from pathlib import Path
from typing import NamedTuple

from ..campaign import Campaign, is_campaign
from ..errors import InputError, NextfieldError, SessionError
from ..events import Amended, Retaking
from ..plan import Plan, listing, name_key
from ..results import SessionView
from .amending import Edits

_log = logging.getLogger(__name__)

_ENDS = ("expected_error", "ec50_fold", "min_gain_per_s", "complete")
"""The reasons for which a run ends by its own rules, with time to spare."""


class Rejoined(NamedTuple):
    """A resumed run's campaign, the wells that it asks for, and what the operator should know."""

    campaign: Campaign | None = None
    retaking: Retaking | None = None
    notices: tuple[str, ...] = ()


def bring_up_to_date(plan: Plan, out: Path) -> tuple[str, ...]:
    """Before a new plate: let its campaign take in whatever has ended or been answered since.

    Returns what the operator should know.
    """
    if plan.campaign is None:
        return ()
    if plan.campaign == out.resolve() or plan.campaign.is_relative_to(out.resolve()):
        raise InputError(
            f"The campaign {plan.campaign} cannot lie in one plate's folder. Give the plate its "
            "own, beside the campaign's or inside it."
        )
    if not is_campaign(plan.campaign):
        return ()
    campaign = Campaign(plan.campaign)
    campaign.update()
    taken = {name_key(plate.name) for plate in campaign.plates}
    if plan.plate_name is None or name_key(plan.plate_name) not in taken:
        return ()
    return (
        f"The campaign has a plate {plan.plate_name} already, so this one will go by its folder's "
        "name there. If it is another plate, stop, and give it its own with --plate-name.",
    )


def rejoin(
    session: SessionView,
    root: Path,
    named: str | Path | None,
    edits: Edits,
    amended: Amended | None,
) -> Rejoined:
    """A run goes on whether or not its campaign can be reached."""
    folder = Path(named) if named else edits.plan.campaign
    if folder is None:
        return Rejoined()
    is_changed = amended is not None and not (edits.moves and _only_moves(amended, edits))
    try:
        return _rejoined(session, root, folder, is_changed=is_changed)
    except SessionError as error:
        if named:
            raise
        remedy = f'Afterwards, run: nextfield campaign DIR --add "{root}"'
        return Rejoined(notices=(f"The campaign is not updated. {error} {remedy}",))


def _rejoined(session: SessionView, root: Path, folder: Path, *, is_changed: bool) -> Rejoined:
    state = session.state
    campaign = Campaign(folder)
    plate = campaign.plate_in(root)
    if plate is None and state.progress.decisions:
        return Rejoined(notices=(f"This session is no plate of {folder}, which is not updated.",))
    campaign.join(session, root)
    has_ended = state.stopped is not None and state.stopped.reason in _ENDS
    if plate is None or is_changed or not has_ended or state.retake_until is not None:
        return Rejoined(campaign)
    campaign.update()
    fields = campaign.retakes().get(plate)
    if state.started.close_plan:
        return Rejoined(campaign)
    if not fields:
        is_left_out = any(one.left_out for one in campaign.plates if one.name == plate)
        why = "is left out of the campaign" if is_left_out else "has no well in retake.csv"
        return Rejoined(campaign, notices=(f"{plate} {why}, so none is taken again for it.",))
    retaking = Retaking(seconds=state.progress.seconds, fields=fields)
    notice = f"Just the wells of {plate} in the campaign's retake.csv: {listing(fields, 24)}."
    return Rejoined(campaign, retaking, (notice,))


def _only_moves(amended: Amended, edits: Edits) -> bool:
    """Whether all that has changed is where the plan's files are."""
    return all(
        any(str(path) in change for path in edits.moves.values()) for change in amended.changes
    )


def update_after_run(campaign: Campaign) -> None:
    """The plate is safe in its own folder, so a campaign that is out of reach fails no run."""
    try:
        campaign.update()
    except NextfieldError as error:
        _log.warning("The plate is stored, but its campaign could not take it in yet. %s", error)
