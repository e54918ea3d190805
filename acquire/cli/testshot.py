"""``nextfield test-shot``: try the rig and the plan on one control."""

from itertools import count
from pathlib import Path
from typing import Annotated

import typer

from .running import PlanFile, PlateName, Yes, asker


def test_shot(
    plan: PlanFile,
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="A new folder. By default, test-shot here."),
    ] = None,
    well: Annotated[
        str | None,
        typer.Option("--well", metavar="WELL", help="By default, the control nearest the middle."),
    ] = None,
    speed: Annotated[
        bool, typer.Option(help="Also measure the settling times, and try the faster ways.")
    ] = True,
    plate_name: PlateName = None,
    yes: Yes = False,
) -> None:
    """Visit one control, and check the light, the exposures, the focus and the lock."""
    from ..plan import Plan
    from ..session import take_test_shot

    if out is None:
        names = (Path("test-shot" + f"-{n}" * (n > 1)) for n in count(1))
        out = next(name for name in names if not name.exists())
    try:
        shot = take_test_shot(
            Plan.load(plan, plate_name=plate_name), out, well=well, speed=speed, confirm=asker(yes)
        )
    except KeyboardInterrupt as interrupt:
        light = " ".join(getattr(interrupt, "__notes__", ())) or "The shutters are closed."
        typer.echo(f"Stopped. {light}")
        raise typer.Exit(130) from None
    typer.echo(str(shot))
    if shot.pixels:
        typer.echo(f"Look at the pictures: {out / 'test-shot.png'}")
    if not shot.passed:
        raise typer.Exit(1)
