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
    from ..plan import listing
    from ..report.wording import time

    summary = campaign.summary
    plates = campaign.tables["plates"].to_dict("records") if summary["plates"] else []
    width = max((len(row["plate"]) for row in plates), default=0)
    for row in plates:
        answered = f"{row['answered']} answered" if isinstance(row["answered"], str) else ""
        fit = ", does not fit" * (row.get("fits") is False)
        typer.echo(f"{row['plate']:<{width}}  {time(row['seconds']):>12}  {answered}{fit}")
    typer.echo(summary["message"])
    for note in summary["notes"] if with_notes else ():
        typer.echo(f"Note: {note}")
    if retakes := campaign.retakes():
        wells = (f"{plate} ({len(its)})" for plate, its in retakes.items())
        typer.echo(f"Wells that are worth taking again: {listing(wells)}. See retake.csv.")
    typer.echo(f"Campaign: {campaign.folder} ({', '.join(summary['files']) or 'no results yet'})")
