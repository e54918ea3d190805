"""Conditions and dose–response: how right, how honest and how soon.

    python benchmarks/conditions.py PLATES [--seeds 10] [--quick] [dose] [curves] ...

dose: BBBC013 as it was dosed, from all its images, in 100 s, and against a scan of one field.
stop: its default stop against the best fixed scan on three rigs, and whether its gains come true.
curves: twenty simulated curves for each seed, and four more that are bell-shaped or toxic.
replicates: `mitocheck` as genes of two or three wells, in 400 s.
alike: a synthetic plate in quadruplicate, with and without `conditions`.

It exits with 1 if a limit is missed. The quick run has one seed of `curves` and `replicates`.
"""

import argparse
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from dose_plates import FAULTS, KINDS, dose_plate
from limits import ANY, Figure, at_least, at_most, hold
from plates import RIG_TIMINGS
from running import parse

from nextfield.acquire.events import Decided, Event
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

TIMINGS = {"the plan's timing": {}} | {f"rig {rig}": one for rig, one in RIG_TIMINGS.items()}
SCANS = (1, 2, 3)
"""The fields a well of the fixed scans among which the best is chosen."""


def measured(options: argparse.Namespace, plan: Plan | Path) -> MeasuredPlate:
    with workers(jobs=1) as alone:
        return measure_plate(plan, run_all=alone, cache=options.cache)


def traced(
    plate: MeasuredPlate, truth: object, name: str, *how: object, **keys: object
) -> tuple[RunState, pd.DataFrame]:
    """A run, and its error against time as `compare` would record it."""
    state = plate.simulate(*how, watch=(curve := Curve(truth)), **keys)
    return state, pd.DataFrame(curve.points).assign(strategy=name, setting="")


def rms_factor(misses: pd.Series) -> float:
    """The root mean square of errors in ln EC50, as a factor."""
    return float(np.exp(np.sqrt((misses**2).mean())))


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


def dose(options: argparse.Namespace, found: list) -> Iterator[Figure]:
    table, traces = (pd.concat(parts) for parts in zip(*found, strict=True))
    table["miss"] = np.log(table["ec50"] / table["ec50_true"]).fillna(np.inf).abs()
    table["holds"] = table["ec50_true"].between(table["ec50_low"], table["ec50_high"])
    for name, rows in table.groupby("run", sort=False):
        yield Figure(
            f"{name}: seconds",
            rows["seconds"].mean(),
            at_most(200) if name == "default stop" else ANY,
        )
        yield Figure(
            f"{name}: root mean square factor",
            rms_factor(rows["miss"]),
            at_most(1.1 if name == "default stop" else 1.12),
        )
        yield Figure(
            f"{name}: factor to an interval's end",
            np.sqrt(rows["ec50_high"] / rows["ec50_low"]).mean(),
        )
        yield Figure(f"{name}: intervals that hold, %", 100 * rows["holds"].mean(), at_least(85))
        yield Figure(
            f"{name}: Z′",
            rows["z_prime"].astype(float).mean(),
            (0.7, 1) if name == "all images" else ANY,
        )
    yield Figure(
        "all images: largest factor",
        np.exp(table.query("run == 'all images'")["miss"].max()),
        (1, 1.1),
    )
    ours, scan = mean_curves(traces)
    seconds = ours.time_to_reach(scan.wrong[:, -1].mean())
    yield Figure("seconds to the one-field scan's error", seconds)
    yield Figure("times sooner", scan.end_s / seconds, at_least(0.95))


def one_stop(options: argparse.Namespace, seed: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The runs' errors and seconds, and each step of the default run on the plan's timing."""
    folder = options.plates / f"dose-{seed}"
    plate = measured(options, folder / "plan.yaml")
    true_ec50s = pd.read_csv(folder / "truth.csv").set_index("compound")["ec50"]
    rows = []
    steps = []
    sites = set()

    def note_step(state: RunState, event: Event) -> None:
        """Before each field after the sweep, and at the end: the EC50s' errors, multiplied."""
        is_field = isinstance(event, Decided) and event.site not in sites
        if is_field:
            sites.add(event.site)
        if event.kind == "stopped" or (is_field and (steps or event.notes)):
            (chain,) = state.goal.findings[state.goal.parts.chains]
            width = np.sqrt(state.goal.findings[chain.curves].log_variance.prod())
            predicted = event.notes.get("ec50_narrowing", np.nan) if is_field else np.nan
            steps.append({"width": width, "predicted": predicted})

    for rig, timing in TIMINGS.items():
        keys = {"timing": timing} if timing else {}
        runs = {0: plate.simulate(watch=None if timing else note_step, **keys)}
        # A scan takes the same fields on every rig, and the same time on every seed.
        for fields in SCANS if seed == 0 or not timing else ():
            runs[fields] = plate.simulate({"name": "scan", "fields": fields}, **keys)
        for fields, state in runs.items():
            ec50s = state.goal.results().tables["dose_response"].set_index("compound")["ec50"]
            misses = np.log(ec50s / true_ec50s).fillna(np.inf)
            about = {"rig": rig, "fields": fields, "seconds": state.progress.seconds}
            rows.append(pd.DataFrame({"miss": misses} | about))
    return pd.concat(rows), pd.DataFrame(steps)


def stop(options: argparse.Namespace, found: list) -> Iterator[Figure]:
    table = pd.concat(runs for runs, _ in found)
    scans = table[(table["fields"] > 0) & (table["rig"] == next(iter(TIMINGS)))]
    of_scans = scans.groupby("fields")["miss"].agg(rms_factor)
    for fields, factor in of_scans.items():
        yield Figure(f"a scan of {fields} a well: root mean square factor", factor)
    for rig, rows in table.groupby("rig", sort=False):
        seconds = rows.groupby("fields")["seconds"].mean()
        factor = rms_factor(rows["miss"][rows["fields"] == 0])
        fields = min(of_scans.index[of_scans <= factor], default=max(SCANS))
        rival = f"the best scan has {fields} a well, and takes {seconds[fields]:.0f} s"
        yield Figure(f"{rig}: root mean square factor", factor, at_most(1.1))
        yield Figure(f"{rig}: seconds", seconds[0], at_most(seconds[fields]), rival)
    steps = pd.concat(
        steps.assign(achieved=-np.log(steps["width"]).diff().shift(-1)).dropna()
        for _, steps in found
    )
    # Narrowings add up in logarithms, over the fields and over the curves.
    share = steps["achieved"].sum() / -np.log1p(-steps["predicted"]).sum()
    # It may well be over 1: replicates also replace the cautious guesses at the plate's variances.
    yield Figure("narrowing achieved, over that predicted", share, at_least(0.75))


def one_curves(options: argparse.Namespace, seed: int) -> pd.DataFrame:
    rows = []
    for number, kinds in enumerate([KINDS] * (1 if options.quick else 5) + [FAULTS]):
        with tempfile.TemporaryDirectory() as folder:
            plan, truth = dose_plate(Path(folder), 10 * seed + number, kinds)
            state = measured(options, plan).simulate()
        table = state.goal.results().tables["dose_response"].merge(truth, on="compound")
        rows.append(table.assign(share=state.progress.fields.sum() / state.full_scan.fields))
    return pd.concat(rows)


def curves(options: argparse.Namespace, found: list) -> Iterator[Figure]:
    table = pd.concat(found, ignore_index=True)
    print(pd.crosstab(table["kind"], table["status"]))
    given = table[table["ec50"].notna() & table["kind"].isin(KINDS)]
    holds = given["truth"].between(given["ec50_low"], given["ec50_high"]) & (
        given["kind"] != "flat"
    )
    yield Figure(
        "intervals that hold, %", 100 * holds.mean(), at_least(50 if options.quick else 93)
    )
    yield Figure(
        "factor to an interval's end", np.sqrt(given["ec50_high"] / given["ec50_low"]).median()
    )
    # A quick run has one curve of each of these kinds.
    with_ec50 = {"flat": at_most(5), "partial": at_most(10), "bell": at_most(10)}
    with_ec50 |= {"full": at_least(86), "shallow": ANY if options.quick else at_least(78)}
    for kind, rows in table.groupby("kind", sort=False):
        share = 100 * rows["ec50"].notna().mean()
        yield Figure(f"{kind} curves with an EC50, %", share, with_ec50.get(kind, ANY))
    yield Figure(
        "fields taken, %", 100 * table["share"].mean(), at_most(75 if options.quick else 60)
    )


def one_replicates(options: argparse.Namespace, seed: int) -> dict[str, float]:
    folder = options.plates / f"replicates-{seed}"
    plate = measured(options, folder / "plan.yaml")
    truth = read_truth(folder / "truth.csv", plate.started.layout)
    state = plate.simulate(stop={"seconds": 400})
    return score(state, truth) | {"wells imaged": (state.progress.fields > 0).mean()}


def replicates(options: argparse.Namespace, found: list) -> Iterator[Figure]:
    means = 100 * pd.DataFrame(found).mean()
    yield Figure("genes wrong, %", means["wrong"], at_most(11 if options.quick else 6))
    gap = 10 if options.quick else 5
    yield Figure("expected, %", means["expected"], (means["wrong"] - gap, means["wrong"] + gap))
    yield Figure("wells imaged, %", means["wells imaged"])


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


def alike(options: argparse.Namespace, found: list) -> Iterator[Figure]:
    ours, wells, product = mean_curves(pd.concat(found))
    names = "with conditions", "without, in single wells", "without, multiplying the replicates"
    for name, curve in zip(names, (ours, wells, product), strict=True):
        yield Figure(f"seconds to 2% wrong {name}", curve.time_to_reach(0.02))
    yield Figure(
        "share of the time", ours.time_to_reach(0.02) / wells.time_to_reach(0.02), at_most(0.68)
    )
    yield Figure("wrong at the default stop, %", 100 * ours.wrong[:, -1].mean(), at_most(2))
    yield Figure("expected, %", 100 * ours.expected[:, -1].mean())


PARTS = {
    "dose": (one_dose, dose),
    "stop": (one_stop, stop),
    "curves": (one_curves, curves),
    "replicates": (one_replicates, replicates),
    "alike": (one_alike, alike),
}


def figures_of_parts(
    options: argparse.Namespace, parts: dict[str, tuple[Callable, Callable]]
) -> Iterator[Figure]:
    """Each part that the options name has a function for one seed, and one for its figures."""
    with workers(jobs=options.jobs) as run_all:
        for part in options.parts:
            one_seed, figures = parts[part]
            found = run_all([partial(one_seed, options, seed) for seed in range(options.seeds)])
            for figure in figures(options, found):
                yield replace(figure, name=f"{part}, {figure.name}")


if __name__ == "__main__":
    hold(figures_of_parts(parse(__doc__, [*PARTS], ("curves", "replicates")), PARTS))
