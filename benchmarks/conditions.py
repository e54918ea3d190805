"""Conditions and dose–response: how right, how honest and how soon.

    python benchmarks/conditions.py PLATES [--seeds 10] [--quick] [dose] [curves] ...

dose: BBBC013 as it was dosed, from all its images, in 100 s, and against a scan of one field.
curves: twenty simulated curves for each seed, and four more that are bell-shaped or toxic.
replicates: `mitocheck` as genes of two or three wells, in 400 s.
alike: a synthetic plate in quadruplicate, with and without `conditions`.

It exits with 1 if a goal is missed. The quick run has one seed of `curves` and `replicates`.
"""

import argparse
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from dose_plates import FAULTS, KINDS, dose_plate
from screen import parse

from nextfield.acquire.goals import RunState
from nextfield.acquire.offline import (
    Curve,
    MeasuredPlate,
    measure_plate,
    read_truth,
    score,
    workers,
)
from nextfield.acquire.offline.scoring_numbers import read_true_numbers
from nextfield.acquire.plan import Plan
from nextfield.acquire.report.compare_curves import mean_curves

Goal = tuple[str, float, float, float]
"""A figure's name, its value, and the least and the most that it may be."""
ANY = -np.inf, np.inf


def measured(options: argparse.Namespace, plan: Plan | Path) -> MeasuredPlate:
    with workers(jobs=1) as alone:
        return measure_plate(plan, run_all=alone, cache=options.cache)


def traced(
    plate: MeasuredPlate, truth: object, name: str, *how: object, **keys: object
) -> tuple[RunState, pd.DataFrame]:
    """A run, and its error against time as `compare` would record it."""
    state = plate.simulate(*how, watch=(curve := Curve(truth)), **keys)
    return state, pd.DataFrame(curve.points).assign(strategy=name, setting="")


def one_dose(options: argparse.Namespace, seed: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    folder = options.plates / f"dose-{seed}"
    plate, given = measured(options, folder / "plan.yaml"), pd.read_csv(folder / "truth.csv")
    truth = read_true_numbers(folder / "truth.csv", RunState(plate.started))
    (default, ours), (scan, rival) = (
        traced(plate, truth, "ours"),
        traced(plate, truth, "scan", {"name": "scan", "fields": 1}),
    )
    runs = {
        "100 s": plate.simulate(stop={"seconds": 100}),
        "default stop": default,
        "one field": scan,
    }
    # The seeds differ only in the order of each well's fields.
    runs |= {"all images": plate.simulate("scan")} if seed == 0 else {}
    rows = []
    for name, state in runs.items():
        results = state.goal.results()
        table = results.tables["dose_response"].merge(given, on="compound", suffixes=("", "_true"))
        rows.append(
            table.assign(
                run=name, seconds=state.progress.seconds, z_prime=results.summary["z_prime"]
            )
        )
    return pd.concat(rows), pd.concat([ours, rival]).assign(plate=seed)


def dose(options: argparse.Namespace, found: list) -> Iterator[Goal]:
    table, traces = (pd.concat(parts) for parts in zip(*found, strict=True))
    table["miss"] = np.log(table["ec50"] / table["ec50_true"]).fillna(np.inf).abs()
    table["holds"] = table["ec50_true"].between(table["ec50_low"], table["ec50_high"])
    for name, rows in table.groupby("run", sort=False):
        strict = name == "100 s"
        yield f"{name}: seconds", rows["seconds"].mean(), *ANY
        yield (
            f"{name}: root mean square factor",
            np.exp(np.sqrt((rows["miss"] ** 2).mean())),
            1,
            1.1 if strict else 1.25,
        )
        yield (
            f"{name}: factor to an interval's end",
            np.sqrt(rows["ec50_high"] / rows["ec50_low"]).mean(),
            *ANY,
        )
        yield f"{name}: intervals that hold, %", 100 * rows["holds"].mean(), 85 * strict, 100
        yield (
            f"{name}: Z′",
            rows["z_prime"].astype(float).mean(),
            *((0.7, 1) if name == "all images" else ANY),
        )
    yield (
        "all images: largest factor",
        np.exp(table.query("run == 'all images'")["miss"].max()),
        1,
        1.1,
    )
    ours, scan = mean_curves(traces)
    seconds = ours.time_to_reach(scan.wrong[:, -1].mean())
    yield "seconds to the one-field scan's error", seconds, *ANY
    yield "times sooner", scan.end_s / seconds, 1.8, np.inf


def one_curves(options: argparse.Namespace, seed: int) -> pd.DataFrame:
    rows = []
    for number, kinds in enumerate([KINDS] * (1 if options.quick else 5) + [FAULTS]):
        with tempfile.TemporaryDirectory() as folder:
            plan, truth = dose_plate(Path(folder), 10 * seed + number, kinds)
            state = measured(options, plan).simulate()
        table = state.goal.results().tables["dose_response"].merge(truth, on="compound")
        rows.append(table.assign(share=state.progress.fields.sum() / state.full_scan.fields))
    return pd.concat(rows)


def curves(options: argparse.Namespace, found: list) -> Iterator[Goal]:
    table = pd.concat(found, ignore_index=True)
    print(pd.crosstab(table["kind"], table["status"]))
    given = table[table["ec50"].notna() & table["kind"].isin(KINDS)]
    holds = given["truth"].between(given["ec50_low"], given["ec50_high"]) & (
        given["kind"] != "flat"
    )
    yield "intervals that hold, %", 100 * holds.mean(), *((50, 100) if options.quick else (90, 99))
    yield (
        "factor to an interval's end",
        np.sqrt(given["ec50_high"] / given["ec50_low"]).median(),
        *ANY,
    )
    for kind, rows in table.groupby("kind", sort=False):
        yield (
            f"{kind} curves with an EC50, %",
            100 * rows["ec50"].notna().mean(),
            0,
            5 if kind == "flat" else 100,
        )
    yield "fields taken, %", 100 * table["share"].mean(), *ANY


def one_replicates(options: argparse.Namespace, seed: int) -> dict[str, float]:
    folder = options.plates / f"replicates-{seed}"
    plate = measured(options, folder / "plan.yaml")
    truth = read_truth(folder / "truth.csv", plate.started.layout)
    state = plate.simulate(stop={"seconds": 400})
    return score(state, truth) | {"wells imaged": (state.progress.fields > 0).mean()}


def replicates(options: argparse.Namespace, found: list) -> Iterator[Goal]:
    means = 100 * pd.DataFrame(found).mean()
    yield "genes wrong, %", means["wrong"], 0, 15 if options.quick else 8
    yield (
        "expected, %",
        means["expected"],
        *(means["wrong"] + np.array([-5, 5]) * (1 + options.quick)),
    )
    yield "wells imaged, %", means["wells imaged"], *ANY


def one_alike(options: argparse.Namespace, seed: int) -> pd.DataFrame:
    keys = {
        "microscope": "demo",
        "specimen": {"synthetic": {"seed": seed, "replicates": 4}},
        "plate": "96-well",
        "fields_per_well": 6,
        "channels": [{"name": "GFP", "preset": "FITC", "exposure_ms": 300}],
        "conditions": {"by": ["gene"]},
    }
    plate = measured(options, Plan.from_mapping(keys))
    sets, truth = RunState(plate.started).replicates.of_well, plate.truth
    _, ours = traced(plate, truth, "with")

    # Without `conditions`, a user would multiply the probabilities of the wells imaged so far.
    points = []

    def multiply(state: RunState, event: object) -> None:
        if event.kind in ("decided", "stopped"):
            estimate, wrong = state.goal.estimate(), []
            logs = np.log(estimate.proba + 1e-12) * estimate.known[:, None]
            for number in np.unique(sets[~state.is_control]):
                wells = np.flatnonzero(sets == number)
                call = estimate.classes[logs[wells].sum(axis=0).argmax()]
                wrong.append(
                    not estimate.known[wells].any() or call != truth[state.wells[wells[0]]]
                )
            points.append(
                {"seconds": state.progress.seconds, "wrong": np.mean(wrong), "expected": 0}
            )

    _, wells = traced(plate, truth, "wells", conditions=None)
    plate.simulate(conditions=None, watch=multiply)
    product = pd.DataFrame(points).assign(strategy="product", setting="")
    return pd.concat([ours, wells, product]).assign(plate=seed)


def alike(options: argparse.Namespace, found: list) -> Iterator[Goal]:
    ours, wells, product = mean_curves(pd.concat(found))
    names = "with conditions", "without, in single wells", "without, multiplying the replicates"
    for name, curve in zip(names, (ours, wells, product), strict=True):
        yield f"seconds to 2% wrong {name}", curve.time_to_reach(0.02), *ANY
    yield "share of the time", ours.time_to_reach(0.02) / wells.time_to_reach(0.02), 0, 0.5
    yield "wrong at the default stop, %", 100 * ours.wrong[:, -1].mean(), 0, 2
    yield "expected, %", 100 * ours.expected[:, -1].mean(), *ANY


PARTS = {
    "dose": (one_dose, dose),
    "curves": (one_curves, curves),
    "replicates": (one_replicates, replicates),
    "alike": (one_alike, alike),
}


def judge_parts(options: argparse.Namespace, parts: dict[str, tuple[Callable, Callable]]) -> None:
    """Run each part on every seed, print its figures, and exit with 1 if one misses its goal."""
    missed = False
    with workers(jobs=options.jobs) as run_all:
        for part, (one, judge) in parts.items():
            found = run_all([partial(one, options, seed) for seed in range(options.seeds)])
            for name, value, least, most in judge(options, found):
                is_missed = (least, most) != ANY and not least <= value <= most
                print(
                    f"{part}, {name}: {value:.4g}" + f" MISSES {least:g} to {most:g}" * is_missed,
                    flush=True,
                )
                missed |= is_missed
    sys.exit(bool(missed))


def main() -> None:
    options = parse(__doc__, [*PARTS])
    names = ("curves", "replicates") if options.quick else options.parts
    judge_parts(options, {part: PARTS[part] for part in names})


if __name__ == "__main__":
    main()
