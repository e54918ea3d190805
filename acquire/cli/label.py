"""`nextfield label`: names a well, a cell or whole groups, or takes that back."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated

import typer

from ...models.errors import InputError
from .campaign import print_campaign
from .running import SessionOrCampaign

if TYPE_CHECKING:
    from ..campaign import Campaign
    from ..session import StoredSession

_GROUP_HELP = "A novel_group of calls.csv, such as 1, or 1,3, or 1=golgi. It may be repeated."


def label(
    folder: SessionOrCampaign,
    name: Annotated[
        str | None, typer.Argument(metavar="[CLASS]", help="A new class, or a known one.")
    ] = None,
    group: Annotated[
        list[str] | None, typer.Option(metavar="NUMBER[=CLASS]", help=_GROUP_HELP)
    ] = None,
    well: Annotated[str | None, typer.Option(help="A single well, such as B03.")] = None,
    plate_name: Annotated[
        str | None, typer.Option(metavar="NAME", help="In a campaign, that well's plate.")
    ] = None,
    field: Annotated[int | None, typer.Option(help="Under unit: cell, the cell's field.")] = None,
    cell: Annotated[int | None, typer.Option(help="Its number there, as in cells.csv.")] = None,
    undo: Annotated[bool, typer.Option("--undo", help="Take back the latest answer.")] = False,
) -> None:
    """Give groups of novel wells, one well or one cell a class, and call the plate again."""
    from ..campaign import is_campaign, open_campaign
    from ..report import write_report
    from ..session import open_session
    from .closing import print_summary

    if bool(group) + (well is not None) + undo != 1:
        raise InputError("Say what to do: give one of --group NUMBER, --well NAME and --undo.")
    if well is None and (field, cell) != (None, None):
        raise InputError("--field and --cell go with --well.")
    if undo and name is not None:
        raise InputError("--undo takes no class. It takes back the latest answer.")
    if well is not None and name is None:
        raise InputError(f"Give the class too: nextfield label DIR CLASS --well {well}")
    names = _names_of_groups(group or [], name)
    if is_campaign(folder):
        if (field, cell) != (None, None):
            raise InputError("A campaign has labels of wells. Label a cell in its own session.")
        if (well is None) != (plate_name is None):
            raise InputError("In a campaign, --well and --plate-name go together.")
        campaign = open_campaign(folder)
        if plate_name is not None and well is not None and name is not None:
            campaign.label(plate_name, well, name)
            typer.echo(f"Labelled {plate_name} {well}: {name}")
        else:
            typer.echo("\n".join(_of_campaign(campaign, names)))
        print_campaign(campaign)
        return
    if plate_name is not None:
        raise InputError(f"--plate-name is for a campaign, and {folder} is none. Leave it out.")
    session = open_session(folder)
    if undo:
        lines = _undo(session)
    elif well is not None and name is not None:
        session.label(well, name, field=field, cell=cell)
        lines = [f"Labelled {session.state.answers.given[-1].describe()}"]
    else:
        lines = _label_groups(session, names)
    typer.echo("\n".join(lines))
    write_report(session)
    print_summary(session)


def _names_of_groups(options: list[str], name: str | None) -> dict[int, str]:
    """Each group's class: its own, or else `name`."""
    if name is not None and options and all("=" in option for option in options):
        raise InputError(f"Every --group has its own class, so '{name}' names none. Leave it out.")
    names: dict[int, str] = {}
    for option in options:
        numbers, has_own, own = option.partition("=")
        its_name = own if has_own else name
        if its_name is None:
            raise InputError(f"--group {option} needs a class, as in --group {option}=golgi.")
        for number in numbers.split(","):
            if not number.strip().isdecimal():
                raise InputError(f"--group takes numbers from calls.csv, not '{number}'.")
            if names.setdefault(int(number), its_name) != its_name:
                raise InputError(f"Group {int(number)} is given two classes. Keep one.")
    return names


def _label_groups(session: StoredSession, names: dict[int, str]) -> list[str]:
    members = {group.number: group.wells for group in session.groups}
    lines = []
    for number, wells in session.label_groups(names).items():
        name = session.state.label_of(wells[0])
        lines.append(f"Group {number}: labelled {', '.join(sorted(wells))} as {name}.")
        if rest := sorted({*members[number]} - {*wells}):
            lines.append(f"  Less surely of the group, and so not labelled: {', '.join(rest)}.")
    return [*lines, f'To take this back: nextfield label "{session.folder}" --undo']


def _of_campaign(campaign: Campaign, names: dict[int, str]) -> list[str]:
    """Name these groups on every plate or, without any, take back the latest answer."""
    from ..plan import listing

    if not names:
        undone = campaign.undo().items()
        return [f"Taken back: {listing(map(str, wells))}: {name}" for name, wells in undone]
    lines = [
        f"Group {number}: labelled {listing(map(str, wells))} as {names[number]}."
        for number, wells in campaign.label_groups(names).items()
    ]
    return [*lines, f'To take this back: nextfield label "{campaign.folder}" --undo']


def _undo(session: StoredSession) -> list[str]:
    if not session.state.answers.stack:
        raise InputError("This session has no answer to take back.")
    return [f"Taken back: {answer.describe()}" for answer in session.undo()]
