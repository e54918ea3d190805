"""The commands that need no microscope, and have no route to one."""

from pathlib import Path
from typing import Annotated, Any

import typer

from ...models.errors import InputError
from .running import Folder, Out, StrategyName

Readouts = Annotated[
    list[str] | None,
    typer.Option(
        metavar="NAME",
        help="A readout in place of the plan's: a column, cells, or 'share of CLASS'. "
        "Repeat it for several.",
    ),
]


def replay(
    folder: Folder,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="A new folder for the results.")
    ] = None,
    strategy: StrategyName = None,
    features: Annotated[
        str | None, typer.Option(metavar="A,B", help="Feature sets or families to use instead.")
    ] = None,
    nucleus_diameter_um: Annotated[
        float | None,
        typer.Option(min=0, help="Find nuclei of this width instead. At 0 it is learned."),
    ] = None,
    cell_reach: Annotated[
        float | None, typer.Option(help="Let cells reach so many nuclear widths instead.")
    ] = None,
    split_touching: Annotated[
        bool | None,
        typer.Option("--split-touching/--no-split-touching", help="Split nuclei that touch."),
    ] = None,
    segmenter: Annotated[
        str | None, typer.Option(metavar="NAME", help="An installed segmenter, or built-in.")
    ] = None,
    readout: Readouts = None,
    expected_error: Annotated[
        float | None, typer.Option(help="Stop at this error instead.")
    ] = None,
    seconds: Annotated[float | None, typer.Option(help="Spend this budget instead.")] = None,
    visits: Annotated[
        int | None, typer.Option(min=3, help="Give a time course so many visits a well instead.")
    ] = None,
    least_change: Annotated[
        float | None, typer.Option(help="In a time course, a smaller change counts as none.")
    ] = None,
    seed: Annotated[int | None, typer.Option(help="A seed in place of the plan's.")] = None,
) -> None:
    """Check a recorded session's decisions, or run it again with something changed."""
    from .. import offline
    from .closing import print_summary

    stop = {"expected_error": expected_error, "seconds": seconds}
    segmentation = {
        "nucleus_diameter_um": nucleus_diameter_um,
        "cell_reach": cell_reach,
        "split_touching": split_touching,
        "use": segmenter,
    }
    changes: dict[str, Any] = {
        "segmentation": _segmentation(folder, segmentation),
        "strategy": strategy,
        "features": features and _split(features),
        "readout": _readouts(readout),
        "stop": {key: value for key, value in stop.items() if value is not None} or None,
        "seed": seed,
        "visits": visits,
        "least_change": least_change,
    }
    if changes := {key: value for key, value in changes.items() if value is not None}:
        if out is None:
            raise InputError("A changed replay makes a new session. Name its folder with --out.")
        for problem in offline.replay_notes(folder):
            typer.echo(f"Note: {problem}", err=True)
        print_summary(offline.replay(folder, out, **changes))
        return
    verdict = offline.verify(folder, out)
    for problem in verdict.problems:
        typer.echo(f"Note: {problem}", err=True)
    if verdict.mismatch:
        typer.echo(f"{verdict.decisions} decisions match the record. {verdict.mismatch}", err=True)
        raise typer.Exit(1)
    typer.echo(f"All {verdict.decisions} decisions match the record.")


def _readouts(names: list[str] | None) -> list[Any] | None:
    """The plan's value for the readouts that were named, or None without any."""
    from ..plan import Readout

    return [Readout.from_words(name) for name in names] if names else None


def _segmentation(folder: Path, options: dict[str, Any]) -> dict[str, Any] | None:
    """The session's own settings with the options that were given, or None without any."""
    from ..results import SessionView

    if not (given := {key: value for key, value in options.items() if value is not None}):
        return None
    for key, default in (("nucleus_diameter_um", 0), ("use", "built-in")):
        if given.get(key) == default:
            given[key] = None
    return SessionView.open(folder).plan.segmentation.model_dump() | given


def compare(
    sources: Annotated[
        list[Path], typer.Argument(metavar="PLAN_OR_DIR...", help="Plans or session folders.")
    ],
    out: Out,
    strategies: Annotated[
        str | None, typer.Option(metavar="A,B", help="By default, expected-error and its rivals.")
    ] = None,
    truth: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="The true classes, EC50s or curves, beside each plan. By default, truth.csv.",
        ),
    ] = None,
    readout: Readouts = None,
    seconds: Annotated[float | None, typer.Option(help="A budget in place of `stop`.")] = None,
    visits: Annotated[
        int | None, typer.Option(min=3, help="For time courses: the visits a well to compare at.")
    ] = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="A Dask cluster.")
    ] = None,
    jobs: Annotated[
        int | None, typer.Option(min=1, help="Processes; one a core by default.")
    ] = None,
) -> None:
    """Show error against time for several strategies, on recorded or synthetic plates."""
    from .. import offline
    from .closing import print_comparison

    names = None if strategies is None else _split(strategies)
    comparison = offline.compare(
        sources,
        names,
        out=out,
        truth=truth,
        readout=_readouts(readout),
        seconds=seconds,
        visits=visits,
        scheduler=scheduler,
        jobs=jobs,
    )
    print_comparison(comparison, out)


def combine(
    folders: Annotated[list[Path], typer.Argument(metavar="DIR...", help="The plates' sessions.")],
    out: Out,
) -> None:
    """Make a campaign of finished plates: one set of tables, one report and one model."""
    from .. import offline
    from ..tables.readout import z_prime_in_words

    combined = offline.combine(folders, out)
    for readout, summary in combined.summary.get("readouts", {"": combined.summary}).items():
        for name, z_prime in summary["z_prime"].items():
            if z_prime is not None:
                ends = (summary[f"z_prime_{end}"][name] for end in ("low", "high"))
                of_which = f" for {readout}" if readout else ""
                typer.echo(f"{name}: Z′ {z_prime_in_words(z_prime, *ends)}{of_which}")
    typer.echo(combined.summary["message"])
    for note in combined.summary["notes"]:
        typer.echo(f"Note: {note}")
    files = ", ".join(f"{name}.csv" for name in combined.tables)
    typer.echo(f"Results: {out} (report.html, tables.xlsx, {files})")


def classify(
    model: Annotated[Path, typer.Argument(help="A session's model.npz.")],
    table: Annotated[Path, typer.Argument(help="An images.csv, or a cell table.")],
    out: Annotated[Path, typer.Option(metavar="CALLS.csv", help="A new file for the calls.")],
    pixel_size_um: Annotated[
        float | None, typer.Option(help="The pictures' scale, if their files do not give it.")
    ] = None,
    corrections: Annotated[
        Path | None, typer.Option(metavar="PLAN", help="A plan that names dark and flat images.")
    ] = None,
) -> None:
    """Call wells with a saved model."""
    from .. import offline
    from ..plan import write_table

    if out.exists():
        raise InputError(f"{out} already exists, and is never overwritten. Name a new file.")
    calls = offline.classify(model, table, pixel_size_um=pixel_size_um, corrections=corrections)
    out.parent.mkdir(parents=True, exist_ok=True)
    write_table(out, calls)
    called = (calls["status"] == "called").sum()
    unit = "cells" if "cell" in calls else "wells"
    typer.echo(f"Called {called} of {len(calls)} {unit} with confidence. The calls are in {out}.")


def _split(names: str) -> list[str]:
    return list(dict.fromkeys(name.strip() for name in names.split(",") if name.strip()))
