"""``nextfield gui``"""

from pathlib import Path
from typing import Annotated

import typer


def gui(
    path: Annotated[
        Path | None,
        typer.Argument(metavar="[PLAN_OR_DIR]", help="A plan, a session or a campaign."),
    ] = None,
) -> None:
    """Set up, watch, label and replay a run in napari."""
    from ..plugin.launch import launch

    launch(path)
