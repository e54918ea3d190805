"""``nextfield export``: hand a session's results to other programs."""

from pathlib import Path
from typing import Annotated

import typer

from .running import SessionOrCampaign


def export(
    folder: SessionOrCampaign,
    to: Annotated[
        str,
        typer.Option(metavar="FORMAT", help="ome-zarr, cellprofiler, positions, masks or xlsx."),
    ],
    out: Annotated[Path, typer.Option(metavar="PATH", help="A new file or folder.")],
    call: Annotated[
        list[str] | None,
        typer.Option(metavar="CLASS", help="Only wells with this call; repeatable."),
    ] = None,
    status: Annotated[
        list[str] | None,
        typer.Option("--status", metavar="STATUS", help="Only wells with this status; repeatable."),
    ] = None,
    hits: Annotated[bool, typer.Option("--hits", help="Only a screen's hits.")] = False,
    per: Annotated[
        str,
        typer.Option(
            metavar="UNIT", help="For positions: one a field, or one centred on each cell."
        ),
    ] = "field",
) -> None:
    """Hand a session's or a campaign's tables, images, positions or masks to other programs."""
    from ..campaign import chosen_wells, export_campaign, is_campaign, open_campaign
    from ..export import export

    calls, statuses = call or (), status or ()
    if is_campaign(folder):
        campaign = open_campaign(folder)
        wells = chosen_wells(campaign, calls, statuses, hits=hits)
        done = export_campaign(campaign, to, out, wells, per=per)
    else:
        done = export(folder, to, out, calls=calls, statuses=statuses, hits=hits, per=per)
    typer.echo(f"Exported {done.summary}: {out}")
    for note in done.notes:
        typer.echo(f"Note: {note}")
