"""Time courses: real movies and traces, switches at unknown times, and a long run that is killed.

python benchmarks/course.py PLATES [movie traces switches sudden long] [--quick]

PLATES holds `movie-N`, `traces-N` and `switches-N` for each seed N.
"""

import argparse
import subprocess
import tempfile
import time
import tracemalloc
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from kills import COMMAND, kill_past
from limits import Figure, at_least, at_most, fact, figures_of, hold, show
from scipy.special import expit

from nextfield.acquire import Plan, open_session, verify
from nextfield.acquire.events import Decided, Measured
from nextfield.acquire.offline import measure_plate
from nextfield.acquire.offline.schedules import (
    SCHEDULES,
    TrueCourse,
    read_true_course,
    run_schedule,
)
from nextfield.models.readout import plate_limits, winsorised_mean


def seeds_of(plates: Path, name: str, quick: bool) -> list[Path]:
    return sorted(plates.glob(f"{name}-[0-9]*"))[: 1 if quick else None]


def movie(plates: Path, quick: bool) -> Iterator[Figure]:
    """Every seed has the same four quarters of one field, so one is enough."""
    folder = seeds_of(plates, "movie", quick)[0]
    plan = Plan.load(folder / "plan.yaml").with_changes(allow_for_focus=not quick)
    visits = measure_plate(plan).simulate().goal.results().tables["time_course"]
    reference = -np.log2(pd.read_csv(folder / "truth.csv")["cytoplasm_over_nucleus"])
    found = [np.corrcoef(own["value"], reference)[0, 1] for _, own in visits.groupby("well")]
    yield Figure("movie, least correlation", min(found), at_least(0.97))
    yield Figure("movie, median correlation", np.median(found), at_least(0.98))


def true_means(folder: Path) -> TrueCourse:
    """The plate's own truth is of each frame's median. This is the same of a visit's own value.

    That is the winsorised mean of all the frame's cells, smoothed by a Gaussian of 1.5 frames.
    """
    frames = pd.read_csv(folder / "cells.csv").groupby(["well", "time_s"])["ratio"]
    limits = plate_limits([cells.to_numpy() for _, cells in frames])
    means = frames.apply(lambda cells: winsorised_mean(cells.to_numpy(), limits)).unstack()
    steps = np.arange(means.shape[1])
    weights = np.exp(-(((steps[:, None] - steps) / 1.5) ** 2) / 2)
    means[:] = means.to_numpy() @ weights / weights.sum(axis=0)
    return TrueCourse(means.stack().rename("value").reset_index())


def schedules(plates: Path, name: str, quick: bool) -> pd.Series:
    """Print each schedule's mean over the seeds, and return that of the default."""
    rows = []
    for folder in seeds_of(plates, name, quick):
        plate = measure_plate(folder / "plan.yaml")
        truth = read_true_course(folder / "truth.csv", plate)
        assert truth is not None
        if name == "traces":
            truth = true_means(folder)
        rows += [
            {"schedule": schedule} | run_schedule(plate, truth, schedule, 24)
            for schedule in SCHEDULES[: 1 if quick else None]
        ]
    table = pd.DataFrame(rows).groupby("schedule", sort=False)
    means = table[["wrong", "expected", "inside", "longest_gap_s"]].mean()
    means = means.assign(best=table["wrong"].min(), worst=table["wrong"].max())
    show(f"{len(rows) // len(means)} seeds", pd.concat({name: means}))
    return means.loc["expected-error"]


def traces(plates: Path, quick: bool) -> Iterator[Figure]:
    found = schedules(plates, "traces", quick)
    yield from figures_of("traces", found, {"wrong": at_most(0.014), "inside": at_least(0.92)})


def switches(plates: Path, quick: bool) -> Iterator[Figure]:
    found = schedules(plates, "switches", quick)
    yield Figure("switches, wrong", found["wrong"], at_most(110 if quick else 80))


def sudden(_: Path, quick: bool) -> Iterator[Figure]:
    """Four wells whose whole rise fits between two visits. Only their bands have a goal."""
    rows, times_s = [], np.arange(0, 3601, 20)
    for seed in range(2 if quick else 32):
        rng = np.random.default_rng(seed)
        truth = pd.concat(
            pd.DataFrame({"well": well, "time_s": times_s, "value": expit((times_s - half_s) / 60)})
            for well, half_s in zip(
                ("A01", "A02", "A03", "A04"), rng.uniform(500, 3100, 4), strict=True
            )
        )
        cells = pd.concat([truth] * 8).assign(field=0)
        cells["ratio"] = rng.normal(cells.pop("value"), 0.1)
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch)
            truth.to_csv(folder / "truth.csv", index=False)
            plate = measure_plate(table_plan(folder, cells, 3600))
            true_course = read_true_course(folder / "truth.csv", plate)
        assert true_course is not None
        rows += [
            {"visits": visits, "schedule": name} | run_schedule(plate, true_course, name, visits)
            for visits in (10, 20)
            for name in ("expected-error", "even")
        ]
    table = pd.DataFrame(rows).groupby(["schedule", "visits"])
    means = table[["wrong", "inside"]].mean().assign(standard_error=table["wrong"].sem())
    show("Sudden changes", pd.concat({"sudden": means}))
    yield Figure("sudden, inside", means.loc["expected-error", "inside"].min(), at_least(0.85))


def table_plan(folder: Path, cells: pd.DataFrame, duration_s: int) -> Plan:
    """A course of 24 visits on a table of cells that have a `ratio`."""
    cells.to_csv(folder / "cells.csv", index=False)
    keys = {"microscope": "demo", "specimen": {"cells": "cells.csv"}, "plate": "96-well"}
    keys |= {"channels": [{"name": "GFP", "preset": "FITC", "exposure_ms": 300}]}
    keys |= {"readout": "ratio", "time": {"duration_s": duration_s, "visits": 24}}
    return Plan.from_mapping(keys, folder)


def long_plan(folder: Path, wells: int) -> Plan:
    """48 hours in which each well's value rises at a time of its own."""
    rng, times_s = np.random.default_rng(0), np.repeat(np.arange(0, 172_801, 600), 6)
    names = [f"{row}{column:02d}" for row in "ABCDEFGH" for column in range(1, 13)][:wells]
    parts = []
    for well in names:
        values = rng.normal(expit((times_s - rng.uniform(1e4, 16e4)) / 2400), 0.1).round(3)
        parts.append(pd.DataFrame({"well": well, "field": 0, "time_s": times_s, "ratio": values}))
    return table_plan(folder, pd.concat(parts), 172_800)


def long(_: Path, quick: bool) -> Iterator[Figure]:
    kills, rng = 2 if quick else 5, np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        long_plan(folder, 8 if quick else 96).save(folder / "plan.yaml")
        plate, marks = measure_plate(folder / "plan.yaml"), []
        alone = plate.simulate(watch=lambda _, event: marks.append((event, time.process_time())))
        # From a result to the next decision, with any wait and the second choice after it.
        results_s = [at for event, at in marks if isinstance(event, Measured)]
        decisions_s = [at for event, at in marks if isinstance(event, Decided)]
        took_ms = 1000 * np.subtract(decisions_s[1:], results_s[:-1])
        yield Figure(
            "long, ms of a decision at the 99th percentile",
            np.quantile(took_ms, 0.99),
            at_most(50),
            f"median {np.median(took_ms):.0f}, longest {took_ms.max():.0f}",
        )

        log, size = (
            folder / "s" / "log.jsonl",
            sum(len(one.model_dump_json()) for one in alone.events),
        )
        arguments, killed = ["run", str(folder / "plan.yaml"), "--out", str(folder / "s")], 0
        for mark in (np.arange(kills) + rng.uniform(0.3, 1, kills)) * 0.8 * size / kills:
            killed += kill_past(arguments, log, int(mark), rng.uniform(0, 0.03))
            arguments = ["resume", str(folder / "s")]
        subprocess.run([*COMMAND, *arguments], stdout=subprocess.DEVNULL, check=True)
        session, wanted = open_session(folder / "s"), alone.goal.results().tables["time_course"]
        same = {
            "kills": killed == kills,
            "same visits": session.time_course.equals(wanted.astype(session.time_course.dtypes)),
            "none exposed twice": len(session.images) == len(wanted),
            "replay": verify(folder / "s").mismatch is None,
        }
        print(f"long: {killed} kills in {len(wanted)} visits")
        yield from (fact(f"long, {name}", is_true) for name, is_true in same.items())
        if not quick:
            sizes = []
            tracemalloc.start()
            plate.simulate(
                watch=lambda _, e: (
                    isinstance(e, Decided) and sizes.append(tracemalloc.get_traced_memory()[0])
                )
            )
            tracemalloc.stop()
            growth = np.polyfit(np.arange(200, len(sizes)), sizes[200:], 1)[0]
            yield Figure("long, kB of memory a visit", growth / 1000)


def main() -> None:
    parts = {part.__name__: part for part in (movie, traces, switches, sudden, long)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("plates", type=Path)
    parser.add_argument("parts", nargs="*", default=[*parts])
    parser.add_argument("--quick", action="store_true", help="one seed, 8 wells and 2 kills")
    options = parser.parse_args()
    hold(figure for name in options.parts for figure in parts[name](options.plates, options.quick))


if __name__ == "__main__":
    main()
