"""`nextfield campaign`, and what the other commands print and do when they are given one."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from ..campaign import Campaign

_Plates = list[str] | None


def campaign(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A campaign's folder.")],
    add: Annotated[
        list[Path] | None,
        typer.Option(metavar="SESSION", help="A finished session, or one that has moved."),
    ] = None,
    leave_out: Annotated[
        _Plates, typer.Option(metavar="PLATE", help="A plate that is to neither teach nor show.")
    ] = None,
    put_back: Annotated[
        _Plates, typer.Option(metavar="PLATE", help="A plate that was left out.")
    ] = None,
) -> None:
    """Bring a campaign up to date and show its plates. Add one, or leave one out."""
    from ..campaign import open_campaign

    opened = open_campaign(folder)
    if leave_out:
        opened.leave_out(*leave_out)
    if put_back:
        opened.put_back(*put_back)
    if add:
        opened.add(*add)
    opened.update()
    print_campaign(opened)


def print_campaign(campaign: Campaign, *, with_notes: bool = True) -> None:
    """Each plate's time and answers, what the plates give together, and where that is."""
    summary = campaign.summary
    plates = campaign.plates_in_words()
    width = max(map(len, plates), default=0)
    for name, words in plates.items():
        typer.echo(f"{name:<{width}}  {words}")
    typer.echo(summary["message"])
    for note in summary["notes"] if with_notes else ():
        typer.echo(f"Note: {note}")
    if campaign.retakes():
        command = f'nextfield resume "{campaign.folder}" --plate-name NAME'
        typer.echo(f"To take a plate's wells in retake.csv again: {command}")
    typer.echo(f"Campaign: {campaign.folder} ({', '.join(summary['files']) or 'no results yet'})")
