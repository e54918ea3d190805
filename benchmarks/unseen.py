"""What a run does not look at: replicates that it skips, and the time between its visits.

    python benchmarks/unseen.py PLATES [--seeds 10] [--quick] [wrong_replicate] ...

PLATES holds the folders that `make_hard.py` makes, named as the parts are.

wrong_replicate: genes in triplicate, where one well in twenty holds another class.
missed_dispense: values in triplicate, where one well in twenty got nothing.
treated_before_the_run, fast_pulse: every well responds, faster than a round goes.
half_flat: those two plates in turn, with the response taken out of every second well.
all_flat: the same, with no response left.
oscillating: a pulse, and then smaller ones that are briefer than the gaps between visits.

It exits with 1 if a limit is missed. The quick run has one seed of the first part and the last.
"""

import argparse
import shutil
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from conditions import figures_of_parts, measured
from limits import ANY, Figure, Limits, at_least, at_most, hold
from running import parse

from nextfield.acquire.goals import RunState

LATE = ("treated_before_the_run", "fast_pulse")


def run(options: argparse.Namespace, plate: str, seed: int) -> tuple[RunState, pd.DataFrame]:
    """A plate's run at the default settings, and its truth."""
    folder = options.plates / f"{plate}-{seed}"
    return measured(options, folder / "plan.yaml").simulate(), pd.read_csv(folder / "truth.csv")


def genes(options: argparse.Namespace, plate: str, seed: int) -> pd.DataFrame:
    state, truth = run(options, plate, seed)
    results = state.goal.results()
    table = results.tables["conditions"].merge(truth, on="gene", suffixes=("", "_true"))
    return table.assign(seconds=state.progress.seconds, rate=results.summary.get("mishap_rate"))


def effort(table: pd.DataFrame, seconds: Limits = ANY) -> Iterator[Figure]:
    yield Figure("seconds", table["seconds"].mean(), seconds)
    yield Figure("genes on one well, %", 100 * (table["imaged"] == 1).mean())
    yield Figure("rate of mishaps, %", 100 * table["rate"].astype(float).mean())


def one_wrong_replicate(options: argparse.Namespace, seed: int) -> pd.DataFrame:
    return genes(options, "wrong_replicate", seed)


def wrong_replicate(options: argparse.Namespace, found: list) -> Iterator[Figure]:
    table = pd.concat(found)
    expected = (1 - table["confidence"].fillna(0)).sum()
    yield Figure("genes expected to be wrong", expected)
    yield Figure(
        "genes wrong", (table["call"] != table["class"]).sum(), at_most(max(2 * expected, 1))
    )
    yield from effort(table, at_most(155) if options.quick else ANY)


def one_missed_dispense(options: argparse.Namespace, seed: int) -> pd.DataFrame:
    return genes(options, "missed_dispense", seed)


def missed_dispense(options: argparse.Namespace, found: list) -> Iterator[Figure]:
    table = pd.concat(found)
    misses = ~table["value_true"].between(table["low"], table["high"])
    is_answer = table["status"] == "measured"
    is_far = (table["value"] - table["value_true"]).abs() > table["high"] - table["low"]
    yield Figure("intervals that miss, %", 100 * misses.mean(), at_most(10))
    yield Figure("answers that are off by over their interval's width", (is_far & is_answer).sum())
    yield Figure("genes with an answer, %", 100 * is_answer.mean(), at_least(80))
    yield Figure("median width of an interval", np.median(table["high"] - table["low"]))
    yield from effort(table)


def kinetics(plate: str, every: int, options: argparse.Namespace, seed: int) -> pd.DataFrame:
    """The kinetics beside their truth, where one well in `every` is made flat, if that is not 0."""
    source = options.plates / f"{plate or LATE[seed % 2]}-{seed}"
    cells, truth = pd.read_csv(source / "cells.csv"), pd.read_csv(source / "truth.csv")
    flat = truth["well"].unique()[::every] if every else []
    true_values = cells.merge(truth, on=["well", "time_s"], how="left")["value"]
    cells["ratio"] -= true_values * cells["well"].isin(flat)
    with tempfile.TemporaryDirectory() as folder:
        cells.to_csv(Path(folder) / "cells.csv", index=False)
        plan = Path(shutil.copy(source / "plan.yaml", folder))
        table = measured(options, plan).simulate().goal.results().tables["kinetics"]
    first = truth[truth["well"] == truth["well"][0]]
    rising = first[: first["value"].argmax() + 1]
    half_s = np.interp(rising["value"].max() / 2, rising["value"], rising["time_s"])
    return table.assign(is_flat=table["well"].isin(flat), true_half_s=half_s)


def statuses(options: argparse.Namespace, found: list) -> Iterator[Figure]:
    table = pd.concat(found)
    responding, flat = table[~table["is_flat"]], table[table["is_flat"]]
    if len(responding):
        changing = responding[responding["status"] == "changing"]
        holds = changing["true_half_s"].between(changing["half_s_low"], changing["half_s_high"])
        yield Figure(
            "responding wells that are flat, %",
            100 * responding["status"].eq("flat").mean(),
            at_most(5),
        )
        yield Figure("responding wells that are changing, %", 100 * len(changing) / len(responding))
        yield Figure("their intervals of half_s that hold, %", 100 * holds.mean(), at_least(85))
    if len(flat):
        yield Figure(
            "flat wells that are flat, %", 100 * flat["status"].eq("flat").mean(), at_least(90)
        )
        yield Figure(
            "flat wells that are changing, %",
            100 * flat["status"].eq("changing").mean(),
            at_most(2),
        )
    yield Figure("least change", table["least_change"].median())


def one_oscillating(options: argparse.Namespace, seed: int) -> dict[str, float]:
    """Later pulses are the times after the first trough at which the truth is above 0.2."""
    state, truth = run(options, "oscillating", seed)
    results = state.goal.results()
    curves = results.tables["curves"].merge(truth, on=["well", "time_s"], suffixes=("", "_true"))
    inside = curves["value_true"].between(curves["low"], curves["high"])
    is_later = curves["time_s"] > 6600
    about = results.summary["time"]
    return {
        "in pulses": inside[is_later & (curves["value_true"] > 0.2)].mean(),
        "always": inside.mean(),
        "width": (curves["high"] - curves["low"])[is_later].mean(),
        "error": np.sqrt(((curves["value"] - curves["value_true"]) ** 2).mean()),
        "said": "oscillate" in " ".join(results.closing),
        "wells": about.get("oscillating_wells", 0),
        "period_s": about.get("period_s") or np.nan,
    }


def oscillating(options: argparse.Namespace, found: list) -> Iterator[Figure]:
    table = pd.DataFrame(found)
    means, periods_s = table.mean(), table["period_s"].dropna()
    yield Figure("truth inside the band in later pulses, %", 100 * means["in pulses"], at_least(80))
    yield Figure("at all times, %", 100 * means["always"], at_least(90))
    yield Figure("width of the band after the first pulse", means["width"], at_most(0.7))
    yield Figure("root mean square error", means["error"], at_most(0.075) if options.quick else ANY)
    yield Figure("summaries that say so, %", 100 * means["said"], at_least(100))
    yield Figure("wells seen to oscillate, of 12", means["wells"])
    yield Figure("summaries with a period, %", 100 * len(periods_s) / len(table))
    yield Figure(
        "periods that are off by over 15%", (np.abs(periods_s / 6000 - 1) > 0.15).sum(), at_most(0)
    )


PARTS = {
    "wrong_replicate": (one_wrong_replicate, wrong_replicate),
    "missed_dispense": (one_missed_dispense, missed_dispense),
    **{plate: (partial(kinetics, plate, 0), statuses) for plate in LATE},
    "half_flat": (partial(kinetics, "", 2), statuses),
    "all_flat": (partial(kinetics, "", 1), statuses),
    "oscillating": (one_oscillating, oscillating),
}


if __name__ == "__main__":
    hold(figures_of_parts(parse(__doc__, [*PARTS], ("wrong_replicate", "oscillating")), PARTS))
