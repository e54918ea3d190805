"""Screens with rare hits: what is found, what is false, and how long it takes.

    python benchmarks/screen.py PLATES [--seeds 10] [--quick] [real] [synthetic] [speed]

real: the `screen` plates, also with a positive control and with their hits taken off.
synthetic: four cells a field, toxic wells, and on every other plate a drift along X.
speed: from an image to the next decision, on generated cells of 146 features.
"""

import argparse
import tempfile
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from limits import Figure, at_least, at_most, figures_of, hold, show
from plates import Scored
from running import DNA, GFP, measured, parse

from nextfield.acquire import Plan, RunState
from nextfield.acquire.events import Decided, Event, Imaged
from nextfield.acquire.ledger import everything
from nextfield.acquire.offline import MeasuredPlate, measure_plate
from nextfield.acquire.plan import PlateMap

SPREAD = "A01 B12 C04 D09 E03 F10 G06 H07"

_FOUND = {"strong": at_least(1), "weak": at_least(0.8), "false": at_most(0.6)}
_FEW_CELLS = {"strong": at_least(0.9), "weak": at_least(0.6), "false": at_most(1.5)}
LIMITS = {
    "default": _FOUND | {"seconds": at_most(290)},
    "a positive control": _FOUND | {"seconds": at_most(295)},
    "no hits": {"false": at_most(0.7), "seconds": at_most(240)},
    "synthetic, even": _FEW_CELLS | {"seconds": at_most(580)},
    "drift, controls spread": _FEW_CELLS | {"seconds": at_most(615)},
}
QUICK_LIMITS = {"default": _FOUND | {"false": at_most(2), "seconds": at_most(290)}}
MOST_DECISION_MS = {(8, 12): 45, (32, 48): 160}
"""By the plate's rows and columns."""


def outcome(run: str, scored: Scored, strategy: Any = None) -> dict[str, Any]:
    state = scored.plate.simulate(strategy)
    truth = pd.Series(scored.truth).drop(list(scored.controls), errors="ignore")
    results = state.goal.results()
    hits, summary = results.tables["hits"].set_index("well").loc[truth.index], results.summary
    hits["hit"] = hits["hit"].eq(True)  # A well that was not measured is not found.
    return {
        "run": run,
        "seconds": state.progress.seconds,
        "of a scan": state.progress.seconds / everything(state).seconds,
        "strong": hits["hit"][truth == "strong"].mean(),
        "weak": hits["hit"][truth == "weak"].mean(),
        "missed": (~hits["hit"][truth.isin(["strong", "weak"])]).sum(),
        "expected missed": summary["screen"]["expected_missed_hits"],
        "false": hits["hit"][truth == "negative"].sum(),
        "expected false": summary["screen"]["expected_false_hits"],
        "toxic": hits["toxic"][truth == "toxic"].mean(),
        "false toxic": hits["toxic"][truth != "toxic"].sum(),
        "drift": bool(summary["screen"]["drift"]),
    }


def real(options: argparse.Namespace, seed: int) -> list[dict[str, Any]]:
    scored = measured(options, options.plates / f"screen-{seed}", ahead=not options.quick)
    rows = [outcome("default", scored)]
    if options.quick:
        return rows
    hits = sorted((name, well) for well, name in scored.truth.items() if name != "negative")
    plate_map = PlateMap(labels=scored.controls | {hits[0][1]: "strong"})
    started = scored.plate.started.model_copy(update={"plate_map": plate_map})
    return [
        *rows,
        outcome("a positive control", Scored(replace(scored.plate, started=started), scored.truth)),
        outcome("no hits", scored.without_wells([well for _, well in hits])),
        outcome("scan, 1 field", scored, {"name": "scan", "fields": 1}),
        outcome("scan, 2 fields", scored, {"name": "scan", "fields": 2}),
        outcome("scan, all", scored, "scan"),
    ]


def synthetic(options: argparse.Namespace, seed: int) -> list[dict[str, Any]]:
    specimen = {"synthetic": {"seed": seed, "screen": {"toxic": 2, "drift": 0.3 * (seed % 2)}}}
    keys = {"microscope": "demo", "plate": "96-well", "fields_per_well": 6, "negative": "negative"}
    keys |= {"specimen": specimen, "channels": [GFP, DNA]}
    runs = {"synthetic, even": keys}
    if seed % 2:
        spread = {"labels": dict.fromkeys(SPREAD.split(), "negative")}
        runs = {"drift, controls spread": keys | spread, "drift, controls in a column": keys}
    return [outcome(run, measured(options, Plan.from_mapping(plan))) for run, plan in runs.items()]


def generated(folder: Path, rows: int, columns: int) -> MeasuredPlate:
    letters = [chr(65 + i) if i < 26 else f"A{chr(39 + i)}" for i in range(rows)]
    names = [f"{row}{column + 1:02d}" for column in range(columns) for row in letters]
    rng = np.random.default_rng(0)
    well, field = np.divmod(np.arange(len(names) * 3).repeat(8), 3)
    values = rng.normal(size=(len(well), 146)) + np.outer(well % 30 == 29, rng.normal(size=146))
    cells = pd.DataFrame(values.round(3)).add_prefix("f")
    cells = pd.concat([pd.DataFrame({"well": np.take(names, well), "field": field}), cells], axis=1)
    cells.to_csv(folder / "cells.csv", index=False)
    keys = {"microscope": "demo", "specimen": {"cells": "cells.csv"}, "channels": [GFP]}
    keys |= {"labels": dict.fromkeys(names[:rows], "negative"), "negative": "negative"}
    return measure_plate(Plan.from_mapping(keys | {"plate": f"{len(names)}-well"}, folder))


def speed(rows: int, columns: int) -> Figure:
    marks = [time.process_time()]

    def watch(state: RunState, event: Event) -> None:
        if isinstance(event, Decided):
            _ = state.goal.expected_error  # a live run logs it with each decision
        if isinstance(event, Imaged):
            marks.append(time.process_time())

    with tempfile.TemporaryDirectory() as folder:
        generated(Path(folder), rows, columns).simulate(watch=watch)
    middle, high = np.percentile(1000 * np.diff(marks[1:]), [50, 95])
    most = at_most(MOST_DECISION_MS[rows, columns])
    return Figure(f"{rows * columns} wells, median ms", middle, most, f"95% under {high:.0f}")


def figures(options: argparse.Namespace) -> Iterator[Figure]:
    parts = [part for part in (real, synthetic) if part.__name__ in options.parts]
    rows = [row for part in parts for seed in range(options.seeds) for row in part(options, seed)]
    if rows:
        means = pd.DataFrame(rows).groupby("run", sort=False).mean()
        show("Means over the seeds", means)
        limits = QUICK_LIMITS if options.quick else LIMITS
        for run, row in means.iterrows():
            yield from figures_of(run, row, limits.get(run, {}))
    if "speed" in options.parts:
        yield from (speed(*shape) for shape in MOST_DECISION_MS)


if __name__ == "__main__":
    hold(figures(parse(__doc__, ["real", "synthetic", "speed"])))
