"""``nextfield init``"""

from pathlib import Path
from typing import Annotated

import typer


def init(
    out: Annotated[Path, typer.Option(help="The folder for rig.yaml and plan.yaml.")] = Path(),
    port: Annotated[
        int | None,
        typer.Option(help="The port of a running Micro-Manager.", show_default="4827"),
    ] = None,
    config: Annotated[
        Path | None, typer.Option(help="Load this .cfg instead, without the Micro-Manager program.")
    ] = None,
    micro_manager: Annotated[
        Path | None, typer.Option(help="With --config: the folder that Micro-Manager is in.")
    ] = None,
) -> None:
    """Write a first rig file and plan from what the microscope reports.

    A running Micro-Manager is only asked questions. Loading a --config can move the microscope.
    """
    from ..microscope import write_starter
    from ..microscope.inventory import MICRO_MANAGER_PORT

    if port is None and config is None:
        port = MICRO_MANAGER_PORT
    rig, plan = write_starter(out, port=port, config=config, micro_manager=micro_manager)
    typer.echo(
        f"Wrote {rig} and {plan}.\n"
        "Fill in the limits and the focus in the first, and the wells and channels in the second.\n"
        f"`nextfield check {plan}` then lists whatever is still missing."
    )
