"""Runs benchmarks in full, and writes their figures into docs/figures.md.

    python benchmarks/figures.py [WORK RUN ...]

WORK is a folder for the plates and their measurements, which later runs use again. Each RUN is a
name below, or `all`, which takes most of a day. Its figures replace those in benchmarks/measured.
With no arguments, the page is only written again from there. NEXTFIELD_DATA names the public data.
The runs in real time need a machine that is otherwise idle.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
from datetime import date
from pathlib import Path
from typing import NamedTuple

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from limits import RECORD

HERE = Path(__file__).parent
MEASURED = HERE / "measured"
ROOT = HERE.parent


class Run(NamedTuple):
    """A benchmark's command, and those that make its plates."""

    command: str
    plates: tuple[str, ...] = ()


def _dealt(names: str, seeds: int = 10) -> str:
    return f"make_plates.py PLATES --plates {names} --seeds {seeds}"


_PUBLIC = _dealt("bbbc013,cho,hela,mitocheck")
_FIRST_PLATES = "make_campaigns.py PLATES --plates library,patients --seeds 10"
_CAMPAIGNS = "make_campaigns.py PLATES --seeds 3"
_HARD = "make_hard.py PLATES --seeds 10"
_SPOILED = "make_spoiled.py PLATES --seeds 10 --plates "
_SPOILED += "cho-tilt,cho-dim,hela-turned,meaningless,screen-soft-row"
_SINGLE_PLATES = ("cho", "bbbc013", "hela", "mitocheck", "library", "patients")
_ON_RIGS = " ".join(f"{plate}@{rig}" for plate in _SINGLE_PLATES for rig in "AB")
_KEPT = "--cache CACHE --jobs 1"

RUNS = {
    "stopping": Run(
        f"stopping.py PLATES cho bbbc013 hela mitocheck library patients slow {_KEPT}",
        (_PUBLIC, _FIRST_PLATES),
    ),
    "rigs": Run(f"stopping.py PLATES {_ON_RIGS} --seeds 5 --cache CACHE", (_PUBLIC, _FIRST_PLATES)),
    "held_out": Run(f"held_out.py PLATES {_KEPT}", (_PUBLIC, _FIRST_PLATES)),
    **{
        f"accuracy_{part}": Run(f"accuracy.py PLATES {part} {_KEPT}", (_PUBLIC,))
        for part in ("rivals", "hard", "saved")
    },
    "strategies": Run(f"strategies.py PLATES --seeds 3 {_KEPT}", (_PUBLIC,)),
    "groups": Run("groups.py"),
    "unnamed": Run(f"unnamed.py PLATES {_KEPT}", (_PUBLIC, _SPOILED)),
    "untidy": Run(f"untidy.py PLATES synthetic few swapped --seeds 5 {_KEPT}", (_PUBLIC,)),
    "untidy_clean": Run(f"untidy.py PLATES small clean {_KEPT}", (_PUBLIC,)),
    "labels": Run("labels.py PLATES --seeds 5", (_PUBLIC,)),
    **{
        f"campaign_{case}": Run(f"campaign.py PLATES --cases {case} --cache CACHE", (_CAMPAIGNS,))
        for case in ("library", "patients", "labelled", "batches", "unnamed", "odd", "large")
    },
    "screen": Run(f"screen.py PLATES real {_KEPT}", (_dealt("screen"),)),
    "screen_synthetic": Run(f"screen.py PLATES synthetic speed {_KEPT}"),
    "conditions": Run(f"conditions.py PLATES {_KEPT}", (_dealt("dose,replicates"),)),
    "hard_readouts": Run(f"hard_readouts.py PLATES {_KEPT}", (_HARD,)),
    "unseen": Run(f"unseen.py PLATES {_KEPT}", (_HARD,)),
    "course": Run("course.py PLATES movie traces switches", (_dealt("movie,traces,switches", 3),)),
    "single_cells": Run("single_cells.py PLATES links movie shares", (_dealt("movie", 1),)),
    "course_long": Run("course.py PLATES sudden long"),
    "single_cells_hard": Run("single_cells.py PLATES hard_shares traces", (_dealt("traces", 3),)),
    "single_cells_long": Run("single_cells.py PLATES long"),
    "bursts": Run("bursts.py events"),
    "bursts_live": Run("bursts.py live"),
    "bursts_speed": Run("bursts.py speed"),
    "survey": Run("survey.py DATA sparse rare real"),
    "survey_aim": Run("survey.py DATA aim"),
    "survey_dense": Run("survey.py DATA dense"),
    "cells": Run(f"cells.py PLATES {_KEPT}", (_dealt("coverslip"),)),
    "transition": Run(f"transition.py PLATES {_KEPT}", (_PUBLIC,)),
    "features": Run("features_accuracy.py DATA"),
    "features_speed": Run("features_speed.py"),
    "nuclei": Run("nuclei.py DATA"),
    "pictures": Run("pictures.py"),
    "quality": Run("quality.py PLATES/bbbc013-0 PLATES/cho-0 PLATES/mitocheck-0", (_PUBLIC,)),
    "measuring": Run("measuring.py PLATES", (_dealt("movie", 1),)),
    "label_speed": Run("label_speed.py"),
    "loop_speed": Run("loop_speed.py"),
    "time_left": Run("time_left.py PLATES/bbbc013-0 PLATES/cho-0 PLATES/hela-0", (_PUBLIC,)),
    "safety_random": Run("safety_random_runs.py"),
    "safety_long": Run("safety_long_run.py"),
    "kills": Run("kills.py"),
    "end_to_end": Run("end_to_end.py PLATES", (_PUBLIC,)),
    **{
        f"engine_{part}": Run(f"engine.py PLATES {part} --jobs 4")
        for part in ("demo", "stacks", "search", "analysis")
    },
    "engine": Run("engine.py PLATES rigs --jobs 4"),
    "engine_plates": Run("engine.py PLATES plates --jobs 4", (_PUBLIC,)),
    "commands": Run("commands.py --keep CACHE"),
    "viewer": Run("viewer.py"),
}


def measure(name: str, work: Path) -> None:
    """Make a run's plates, run it, and keep its figures. One that misses its limits is kept too."""
    places = {"PLATES": work / "plates", "CACHE": work / "cache"}
    places["DATA"] = Path(os.environ["NEXTFIELD_DATA"])

    def placed(word: str) -> Path | str:
        first, _, rest = word.partition("/")
        return places[first] / rest if first in places else word

    def call(command: str, **variables: str) -> subprocess.CompletedProcess[str]:
        script, *words = command.split()
        arguments = [sys.executable, HERE / script, *map(placed, words)]
        environment = os.environ | variables
        return subprocess.run(arguments, env=environment, stderr=subprocess.PIPE, text=True)

    for command in RUNS[name].plates:
        if (made := call(command)).returncode:
            sys.exit(made.stderr)
    with tempfile.TemporaryDirectory() as scratch:
        record = Path(scratch) / "figures.jsonl"
        ended = call(RUNS[name].command, **{RECORD: str(record)})
        print(ended.stderr, file=sys.stderr)
        if ended.returncode and "Missed: " not in ended.stderr:
            sys.exit(f"{name} broke off, so its figures were not kept.")
        figures = {}
        for line in record.read_text("utf-8").splitlines():
            figures |= json.loads(line)
    kept = {"date": date.today().isoformat(), "figures": figures}
    text = json.dumps(kept, indent=1, ensure_ascii=False)
    (MEASURED / f"{name}.json").write_text(text + "\n", "utf-8")


def pages() -> dict[Path, str]:
    """The text of docs/figures.md, and of the README with its one table."""
    readme = ROOT / "README.md"
    marks = r"(?<=<!-- savings -->\n)|(?=<!-- /savings -->)"
    before, _, after = re.split(marks, readme.read_text("utf-8"))
    return {
        ROOT / "docs" / "figures.md": _filled("figures.md.jinja"),
        readme: f"{before}\n{_filled('savings.md.jinja')}\n{after}",
    }


def _filled(template: str) -> str:
    """A template reads a figure as `RUN["its name"]`."""
    kept = {path.stem: json.loads(path.read_bytes()) for path in MEASURED.glob("*.json")}
    dates = sorted({run["date"] for run in kept.values()})
    templates = Environment(
        loader=FileSystemLoader(HERE),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    templates.filters["n"] = lambda value, decimals=0: f"{value:,.{decimals}f}"
    figures = {name: run["figures"] for name, run in kept.items()}
    dated = " to ".join(dict.fromkeys([dates[0], dates[-1]]))
    return templates.get_template(template).render(figures, runs=figures, dated=dated)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, epilog=f"The runs: {', '.join(RUNS)}")
    parser.formatter_class = argparse.RawDescriptionHelpFormatter
    parser.add_argument("work", type=Path, nargs="?", metavar="WORK")
    parser.add_argument("runs", nargs="*", metavar="RUN")
    options = parser.parse_args()
    if unknown := {*options.runs} - {*RUNS, "all"}:
        parser.error(f"there is no run {', '.join(sorted(unknown))}")
    for name in RUNS if "all" in options.runs else options.runs:
        measure(name, options.work)
    for path, text in pages().items():
        path.write_text(text, "utf-8")
