"""The commands that reach a microscope."""

from __future__ import annotations

from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ...models.errors import InputError, NextfieldError
from .campaign import print_campaign

if TYPE_CHECKING:
    from ..campaign import Campaign
    from ..session import Forecast, Session

PlanFile = Annotated[Path, typer.Argument(metavar="PLAN", help="The plan's YAML file.")]
Folder = Annotated[Path, typer.Argument(metavar="DIR", help="A session's folder.")]
SessionOrCampaign = Annotated[
    Path, typer.Argument(metavar="DIR", help="A session's folder, or a campaign's.")
]
CampaignFolder = Annotated[
    Path | None,
    typer.Option(metavar="DIR", help="A campaign to start from and to join. A new one is made."),
]
Out = Annotated[Path, typer.Option(metavar="DIR", help="A new folder for the results.")]
StrategyName = Annotated[
    str | None, typer.Option(metavar="NAME", help="A strategy in place of the plan's.")
]
PlateName = Annotated[
    str | None, typer.Option(metavar="NAME", help="The plate's name, in a map of several plates.")
]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Move a real rig without asking.")]
RealTime = Annotated[bool, typer.Option("--real-time", help="Pace a specimen like a real rig.")]


def demo(
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="A new folder. By default, nextfield-demo here."),
    ] = None,
    real_time: RealTime = False,
    dose: Annotated[
        bool, typer.Option("--dose", help="A dose–response plate, with curves.")
    ] = False,
    time: Annotated[
        bool, typer.Option("--time", help="A time course, with the tracks of its single cells.")
    ] = False,
    survey: Annotated[
        bool, typer.Option("--survey", help="A sparse plate, surveyed at 10x and imaged at 40x.")
    ] = False,
    campaign: Annotated[
        bool, typer.Option("--campaign", help="Three plates, each starting from those before it.")
    ] = False,
) -> None:
    """Run a whole session on the demo devices, with a synthetic plate."""
    from ..session import (
        Session,
        demo_plan,
        dose_demo_plan,
        film_demo_plan,
        survey_demo_plan,
        time_demo_plan,
    )

    if out is None:
        names = (Path("nextfield-demo" + f"-{n}" * (n > 1)) for n in count(1))
        out = next(name for name in names if not name.exists())
    if campaign and (dose or time or survey):
        raise typer.BadParameter("it goes with no other demo.", param_hint="--campaign")
    if campaign:
        _demo_campaign(out, real_time=real_time)
        return
    plan = time_demo_plan(doses=dose) if time else dose_demo_plan() if dose else demo_plan()
    if survey and dose:
        raise typer.BadParameter("it does not go with --dose.", param_hint="--survey")
    if survey:
        plan = film_demo_plan() if time else survey_demo_plan()
    _follow(Session(plan, out, real_time=real_time))


def _demo_campaign(out: Path, *, real_time: bool) -> None:
    from ..record import refuse_if_used
    from ..session import Session, campaign_demo_plans

    refuse_if_used(out)
    for plan in campaign_demo_plans():
        folder = out / str(plan.plate_name).replace(" ", "-").lower()
        _follow(Session(plan, folder, campaign=out, real_time=real_time))
    typer.echo(f'Name a group on every plate with: nextfield label "{out}" --group 1=golgi')


def check(
    plan: PlanFile,
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where the session will go.")] = Path(),
    plate_name: PlateName = None,
    campaign: CampaignFolder = None,
) -> None:
    """Check a plan against its rig, and forecast time, light and disk.

    Nothing moves, unless the rig file has a configuration to load, which can move the microscope.
    """
    from .. import session
    from ..plan import Plan

    loaded = Plan.load(plan, plate_name=plate_name)
    loaded = loaded if campaign is None else loaded.with_changes(campaign=campaign)
    forecast = session.check(loaded, out=out)
    moved = "" if forecast.rig.loading_can_move else " Nothing has moved."
    typer.echo(f"{forecast}\nNo problems found.{moved}")


def run(
    plan: PlanFile,
    out: Out,
    strategy: StrategyName = None,
    seed: Annotated[int | None, typer.Option(help="A seed in place of the plan's.")] = None,
    plate_name: PlateName = None,
    campaign: CampaignFolder = None,
    yes: Yes = False,
    real_time: RealTime = False,
) -> None:
    """Image a plate. A real rig shows its forecast and asks first."""
    from ..plan import Plan
    from ..session import Session

    loaded = Plan.load(plan, plate_name=plate_name)
    loaded = loaded if seed is None else loaded.with_changes(seed=seed)
    loaded = loaded if campaign is None else loaded.with_changes(campaign=campaign)
    _follow(Session(loaded, out, strategy=strategy, confirm=asker(yes), real_time=real_time))


def resume(
    folder: SessionOrCampaign,
    plan: Annotated[
        Path | None,
        typer.Option(
            "--plan", metavar="PLAN", help="Take the changes in this plan and its plate map."
        ),
    ] = None,
    plate_name: Annotated[
        str | None, typer.Option(metavar="NAME", help="The campaign's plate that is on the stage.")
    ] = None,
    yes: Yes = False,
) -> None:
    """Carry on after a stop or a crash, or with more time.

    Changes to stop, exclude, light, labels and conditions in DIR/plan.yaml are applied, and so are
    a time course's duration_s and visits. A finished plate of a campaign gets just its wells in
    the campaign's retake.csv.
    """
    from ..campaign import is_campaign, open_campaign
    from ..session import Session

    if not is_campaign(folder):
        if plate_name is not None:
            raise InputError(f"--plate-name is for a campaign, and {folder} is none. Leave it out.")
        _follow(Session.reopen(folder, plan=plan, confirm=asker(yes)))
        return
    if plan is not None and plate_name is None:
        raise InputError("--plan changes one plate. Name it with --plate-name.")
    campaign = open_campaign(folder)
    for name in [plate_name] if plate_name else _plates_to_retake(campaign):
        session = campaign.session_of(name)
        _follow(Session.reopen(session, plan=plan, campaign=folder, confirm=asker(yes)))


def _plates_to_retake(campaign: Campaign) -> list[str]:
    """All of them if they are simulated. Only a person knows which real plate is on the stage."""
    from ..plan import listing
    from ..results import SessionView

    plates = [*campaign.retakes()]
    if not plates:
        typer.echo("No well is worth taking again: retake.csv is empty.")
    if any(SessionView.open(campaign.session_of(name)).plan.specimen is None for name in plates):
        raise InputError(
            f"Put one of these plates on the stage, and name it with --plate-name: "
            f"{listing(plates, 24)}."
        )
    return plates


def asker(yes: bool) -> Any:
    """A function that shows a forecast, and asks the operator unless `yes` has answered."""

    def ask(forecast: Forecast) -> bool:
        typer.echo(str(forecast))
        try:
            return yes or typer.confirm("The stage will move and the light will come on. Start?")
        except typer.Abort:
            return False

    return ask


def _follow(session: Session) -> None:
    from .closing import print_summary
    from .live import showing_progress

    carry_on = f'Carry on with: nextfield resume "{session.root}"'
    try:
        with showing_progress(session):
            session.run()
    except KeyboardInterrupt as interrupt:
        light = " ".join(getattr(interrupt, "__notes__", ())) or "The shutters are closed."
        typer.echo(f"Stopped. {light} {carry_on}")
        raise typer.Exit(130) from None
    except Exception as error:
        if "nextfield resume" not in str(error):
            error.add_note(f"The images so far are stored. {carry_on}")
        raise
    print_summary(session)
    if session.campaign and session.summary["stop_reason"] not in ("stopped", "error"):
        try:
            print_campaign(session.campaign, with_notes=False)
        except NextfieldError as error:  # The plate is safe, and the campaign takes it in later.
            typer.echo(f"Note: {error}", err=True)
    is_cut_short = session.summary["stop_reason"] in ("instrument", "controls", "stopped", "error")
    if is_cut_short or session.state.started.close_plan:
        typer.echo(carry_on, err=True)
        raise typer.Exit(1)
