"""Screens with rare hits: what is found, what is false, and how long it takes.

    python benchmarks/screen.py PLATES [--seeds 10] [--quick] [real] [synthetic] [speed]

real: the `screen` plates, also with a positive control and with their hits taken off.
synthetic: four cells a field, toxic wells, and on every other plate a drift along X.
speed: from an image to the next decision, on generated cells of 146 features.
"""

import argparse
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from plates import Scored

from nextfield.acquire import Plan, RunState
from nextfield.acquire.events import Decided, Event, Imaged
from nextfield.acquire.ledger import everything
from nextfield.acquire.offline import MeasuredPlate, measure_plate, read_truth, workers
from nextfield.acquire.plan import PlateMap
from nextfield.acquire.specimens import SyntheticPlate

GFP = {"name": "GFP", "preset": "FITC", "exposure_ms": 200}
DNA = {"name": "DNA", "preset": "DAPI", "exposure_ms": 100, "role": "nuclei"}
SPREAD = "A01 B12 C04 D09 E03 F10 G06 H07"


def parse(description: str | None, parts: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=description)
    parser.formatter_class = argparse.RawDescriptionHelpFormatter
    parser.add_argument("plates", type=Path)
    parser.add_argument("parts", nargs="*", default=parts, help=", ".join(parts))
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--quick", action="store_true", help="the first part, on one seed")
    parser.add_argument("--cache", type=Path, help="a folder in which to keep the measurements")
    parser.add_argument("--jobs", type=int)
    options = parser.parse_intermixed_args()
    if options.quick:
        options.seeds, options.parts = 1, parts[:1]
    return options


def measured(options: argparse.Namespace, source: Plan | Path, *, ahead: bool = True) -> Scored:
    """A synthetic plan or a plate's folder, with its truth."""
    plan = source if isinstance(source, Plan) else Plan.load(source / "plan.yaml")
    with workers(jobs=options.jobs) as run_all:
        plate = measure_plate(plan, run_all=run_all, cache=options.cache, ahead=ahead)
    if isinstance(source, Path):
        return Scored(plate, read_truth(source / "truth.csv", plate.started.layout))
    controls = plate.started.plate_map.labels
    truth = SyntheticPlate(plan).truth  # The measured plate's own leaves the toxic wells out.
    return Scored(plate, {w: name for w, name in truth.items() if w not in controls})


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


def speed(rows: int, columns: int) -> str:
    marks = [time.process_time()]

    def watch(state: RunState, event: Event) -> None:
        if isinstance(event, Decided):
            _ = state.goal.expected_error  # a live run logs it with each decision
        if isinstance(event, Imaged):
            marks.append(time.process_time())

    with tempfile.TemporaryDirectory() as folder:
        generated(Path(folder), rows, columns).simulate(watch=watch)
    middle, high = np.percentile(1000 * np.diff(marks[1:]), [50, 95])
    return f"{rows * columns} wells: median {middle:.0f} ms, 95th percentile {high:.0f} ms"


def main() -> None:
    options = parse(__doc__, ["real", "synthetic", "speed"])
    parts = [part for part in (real, synthetic) if part.__name__ in options.parts]
    rows = [row for part in parts for seed in range(options.seeds) for row in part(options, seed)]
    if "speed" in options.parts:
        print(speed(8, 12), speed(32, 48), sep="\n")
    if not rows:
        return
    means = pd.DataFrame(rows).groupby("run", sort=False).mean()
    print(means.to_string(float_format="{:.2f}".format, na_rep="-"))
    if "real" in options.parts:
        got = means.loc["default"]
        if got["strong"] < 1 or got["weak"] < 0.8 or got["false"] > 2 or got["of a scan"] > 0.5:
            sys.exit("Wanted: all strong hits, 80% of weak ones, 2 false, in half a scan's time.")


if __name__ == "__main__":
    main()
