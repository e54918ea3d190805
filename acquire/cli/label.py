"""`nextfield label`: names a well, a cell or a whole group of a stored session."""

from pathlib import Path
from typing import Annotated

import typer

from ...models.errors import InputError


def label(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A session's folder.")],
    name: Annotated[str, typer.Argument(metavar="CLASS", help="A new class, or a known one.")],
    group: Annotated[int | None, typer.Option(help="A novel_group of calls.csv.")] = None,
    well: Annotated[str | None, typer.Option(help="A single well, such as B03.")] = None,
    field: Annotated[int | None, typer.Option(help="Under unit: cell, the cell's field.")] = None,
    cell: Annotated[int | None, typer.Option(help="Its number there, as in cells.csv.")] = None,
) -> None:
    """Give a group of novel wells, one well or one cell its class, and call the plate again."""
    from ..report import write_report
    from ..session import open_session
    from .closing import print_summary

    if (group is None) == (well is None):
        raise InputError("Say what to label: give either --group NUMBER or --well NAME.")
    if group is not None and (field, cell) != (None, None):
        raise InputError("--field and --cell go with --well, and not with --group.")
    session = open_session(folder)
    if group is not None:
        session.label_group(group, name)
    elif well is not None:
        session.label(well, name, field=field, cell=cell)
    write_report(session)
    print_summary(session)
