"""``nextfield report``: write a session's HTML report."""

import typer

from .running import Folder


def report(folder: Folder) -> None:
    """Write a session's report.html: one file that opens without a network."""
    from ..report import write_report
    from ..session import open_session

    session = open_session(folder)
    for problem in session.problems:
        typer.echo(f"Note: {problem}", err=True)
    typer.echo(write_report(session))
