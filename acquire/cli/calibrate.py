"""``nextfield calibrate``: how the camera and the objectives lie against the stage."""

from pathlib import Path
from typing import Annotated

import typer

from ..errors import InputError
from .running import PlanFile, PlateName, Yes, asker


def calibrate(
    plan: PlanFile,
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="A new file. By default, alignment.yaml beside the plan."
        ),
    ] = None,
    well: Annotated[
        str | None, typer.Option(help="The well to look at. By default, a control.")
    ] = None,
    plate_name: PlateName = None,
    yes: Yes = False,
) -> None:
    """Measure the camera's turn and the offset between a survey plan's two objectives."""
    from .. import session
    from ..plan import Plan

    out = out or plan.with_name("alignment.yaml")
    if out.exists():
        raise InputError(
            f"{out} already exists, and is never overwritten. Name a new file with --out."
        )
    out.parent.mkdir(parents=True, exist_ok=True)
    found = session.calibrate(
        Plan.load(plan, plate_name=plate_name), well=well, confirm=asker(yes), ask=_ask
    )
    found.save(out)
    typer.echo(
        f"{found}\nWrote {out}. Copy its lines into the rig file, or add to the rig file or the "
        f"plan:\nalignment: {out.name}"
    )


def _ask(request: str) -> bool:
    try:
        return typer.confirm(f"{request} Is that done?")
    except typer.Abort:
        return False
