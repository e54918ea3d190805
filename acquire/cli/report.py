"""``nextfield report``: write a session's HTML report."""

import typer

from .running import SessionOrCampaign


def report(folder: SessionOrCampaign) -> None:
    """Write a session's or a campaign's report.html: one file that opens without a network."""
    from ..campaign import is_campaign, open_campaign
    from ..report import write_report
    from ..session import open_session

    if is_campaign(folder):
        typer.echo(open_campaign(folder).write_report())
        return
    session = open_session(folder)
    for problem in session.problems:
        typer.echo(f"Note: {problem}", err=True)
    typer.echo(write_report(session))
