"""What a command prints when it is done."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from rich.console import Console
from rich.table import Table
from rich.text import Text

from ..report.error import stated_error
from ..report.readout import curves_of
from ..report.saving import Saving
from ..report.wells import classes_shown, screens_cells
from ..report.wording import number
from ..report.wording import time as duration
from ..results import SessionView
from ..results.gate import gate_outcome
from ..results.readouts import summary_of
from ..session import StoredSession
from .live import plate_of

if TYPE_CHECKING:
    from ..offline import Comparison

_PLATES_PRINTED = 4


def print_summary(session: StoredSession) -> None:
    """The plate, why the run ended, what it saved, and where the results are."""
    console, summary = Console(soft_wrap=True), session.summary
    whole = summary.get("plain_scan", summary["everything"])
    rows = {
        "Stopped": summary["message"],
        "Wells": ", ".join(f"{count} {status}" for status, count in summary["statuses"].items()),
        "Expected error": _error_in_words(session),
        "Time": str(Saving.of(session) or duration(summary["seconds"])),
        "Light": f"{summary['images']} of {whole['images']} images, "
        f"{duration(summary['light_s'])} of {duration(whole['light_s'])}",
    }
    readouts = session.readouts
    if screens_cells(session):
        statuses = session.hits["status"].value_counts(sort=False).items()
        rows["Wells"] = ", ".join(f"{count} {status}" for status, count in statuses)
    elif readouts and "screen" not in summary:
        rows["Wells"] = _statuses_in_words(readouts)
        if (stimuli := len(session.state.stimuli_s)) > 1:
            rows["Wells"] += f", over {stimuli} stimuli"
    if time := summary_of(summary).get("time"):
        rows["Time"] = f"{duration(summary['seconds'])}, with {time['visits']} visits"
        rows["Light"] = f"{summary['images']} images, {duration(summary['light_s'])}"
    if survey := session.state.started.survey:
        imaged = summary["survey"]["imaged"]
        statuses = ", ".join(f"{count} {status}" for status, count in imaged.items())
        rows["Time"] = (
            f"{duration(summary['seconds'])}, of which the survey took {duration(survey.seconds)}"
        )
        rows["Light"] = (
            f"{survey.images} survey and {summary['images']} close images, "
            f"{duration(summary['light_s'])}"
        )
        rows["Targets"] = f"{len(survey.targets)} chosen, and {sum(imaged.values())} imaged"
        rows["Targets"] += f": {statuses}" if imaged else ""
    rows["Gate"] = gate_outcome(session.state)
    if "idle_share" in summary:
        rows["Idle"] = f"{summary['idle_share']:.1%} of the time, the microscope waited"
    files = [name for name in _RESULTS if (session.folder / name).exists()]
    rows["Results"] = f"{session.folder} ({', '.join(files)})"
    for view in [*readouts.values()][:_PLATES_PRINTED] or [session]:
        console.print(plate_of(view), "", sep="\n")
    for name, text in rows.items():
        if text:
            console.print(Text.assemble((f"{name:<16}", "bold"), text))
    for note in summary["notes"]:
        console.print(Text.assemble((f"{'Note':<16}", "bold yellow"), note))


def _statuses_in_words(readouts: Mapping[str, SessionView]) -> str:
    """The wells by their status: once, or for each readout where those differ."""
    words = {}
    for name, view in readouts.items():
        table = view.kinetics if view.plan.time else view.wells
        statuses = table["status"].value_counts(sort=False).items()
        words[name] = ", ".join(f"{count} {status}" for status, count in statuses)
    if len({*words.values()}) == 1:
        return next(iter(words.values()))
    return "; ".join(f"{name}: {counts}" for name, counts in words.items())


def _error_in_words(session: StoredSession) -> str:
    error = stated_error(session.summary, classes_shown(session), curves_of(session))
    if error is None:
        return ""
    return ", ".join(filter(None, [f"{error.share:.1%}", error.meaning]))


_RESULTS = (
    "dose_response.csv",
    "conditions.csv",
    "kinetics.csv",
    "cell_kinetics.csv",
    "tracks.csv",
    "bursts.csv",
    "time_course.csv",
    "curves.csv",
    "wells.csv",
    "calls.csv",
    "hits.csv",
    "targets.csv",
    "survey.csv",
    "plate.png",
    "report.html",
    "figures",
    "model.npz",
)


def print_comparison(comparison: Comparison, out: Path) -> None:
    """The seconds in which each strategy reached each error, or each schedule's errors."""
    console, reach = Console(), comparison.reach
    if "visits" in reach:
        title, shown = f"{comparison.measure}, by visits a well", "wrong"
        headings = [str(count) for count in dict.fromkeys(reach["visits"])]
    else:
        title, shown = "Seconds to reach an error, at each one's best setting", "seconds"
        headings = [f"{100 * error:g}%" for error in dict.fromkeys(reach["error"])]
    table = Table("Strategy", title=title, box=None, min_width=len(title))
    for heading in headings:
        table.add_column(heading, justify="right")
    for strategy, rows in reach.groupby("strategy", sort=False):
        word = number if shown == "wrong" else "{:.0f}".format
        table.add_row(
            Text(str(strategy)), *(word(v) if np.isfinite(v) else "-" for v in rows[shown])
        )
    console.print(table)
    for line in (*comparison.notes, f"Results: {out} (compare.csv, reach.csv, compare.png)"):
        console.print(Text(line), soft_wrap=True)
