"""What a run does not look at: replicates that it skips, and the time between its visits.

    python benchmarks/unseen.py PLATES [--seeds 10] [--quick] [wrong_replicate] ...

PLATES holds the folders that `make_hard.py` makes, named as the parts are.

wrong_replicate: genes in triplicate, where one well in twenty holds another class.
missed_dispense: values in triplicate, where one well in twenty got nothing.
treated_before_the_run, fast_pulse: every well responds, faster than a round goes.
half_flat: those two plates in turn, with the response taken out of every second well.
all_flat: the same, with no response left.
oscillating: a pulse, and then smaller ones that are briefer than the gaps between visits.

It exits with 1 if a goal is missed. The quick run has one seed of the first part and the last.
"""

import argparse
import shutil
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from conditions import ANY, Goal, judge_parts, measured
from screen import parse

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


def effort(table: pd.DataFrame) -> Iterator[Goal]:
    yield "seconds", table["seconds"].mean(), *ANY
    yield "genes on one well, %", 100 * (table["imaged"] == 1).mean(), *ANY
    yield "rate of mishaps, %", 100 * table["rate"].astype(float).mean(), *ANY


def one_wrong_replicate(options: argparse.Namespace, seed: int) -> pd.DataFrame:
    return genes(options, "wrong_replicate", seed)


def wrong_replicate(options: argparse.Namespace, found: list) -> Iterator[Goal]:
    table = pd.concat(found)
    expected = (1 - table["confidence"].fillna(0)).sum()
    yield "genes expected to be wrong", expected, *ANY
    yield "genes wrong", (table["call"] != table["class"]).sum(), 0, max(2 * expected, 1)
    yield from effort(table)


def one_missed_dispense(options: argparse.Namespace, seed: int) -> pd.DataFrame:
    return genes(options, "missed_dispense", seed)


def missed_dispense(options: argparse.Namespace, found: list) -> Iterator[Goal]:
    table = pd.concat(found)
    misses = ~table["value_true"].between(table["low"], table["high"])
    is_answer = table["status"] == "measured"
    is_far = (table["value"] - table["value_true"]).abs() > table["high"] - table["low"]
    yield "intervals that miss, %", 100 * misses.mean(), 0, 10
    yield "answers that are off by over their interval's width", (is_far & is_answer).sum(), *ANY
    yield "genes with an answer, %", 100 * is_answer.mean(), 80, 100
    yield "median width of an interval", np.median(table["high"] - table["low"]), *ANY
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


def statuses(options: argparse.Namespace, found: list) -> Iterator[Goal]:
    table = pd.concat(found)
    responding, flat = table[~table["is_flat"]], table[table["is_flat"]]
    if len(responding):
        changing = responding[responding["status"] == "changing"]
        holds = changing["true_half_s"].between(changing["half_s_low"], changing["half_s_high"])
        yield (
            "responding wells that are flat, %",
            100 * responding["status"].eq("flat").mean(),
            0,
            5,
        )
        yield "responding wells that are changing, %", 100 * len(changing) / len(responding), *ANY
        yield "their intervals of half_s that hold, %", 100 * holds.mean(), 85, 100
    if len(flat):
        yield "flat wells that are flat, %", 100 * flat["status"].eq("flat").mean(), 90, 100
        yield "flat wells that are changing, %", 100 * flat["status"].eq("changing").mean(), 0, 2
    yield "least change", table["least_change"].median(), *ANY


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


def oscillating(options: argparse.Namespace, found: list) -> Iterator[Goal]:
    table = pd.DataFrame(found)
    means, periods_s = table.mean(), table["period_s"].dropna()
    yield "truth inside the band in later pulses, %", 100 * means["in pulses"], 80, 100
    yield "at all times, %", 100 * means["always"], 90, 100
    yield "width of the band after the first pulse", means["width"], 0, 0.7
    yield "root mean square error", means["error"], *ANY
    yield "summaries that say so, %", 100 * means["said"], 100, 100
    yield "wells seen to oscillate, of 12", means["wells"], *ANY
    yield "summaries with a period, %", 100 * len(periods_s) / len(table), *ANY
    yield "periods that are off by over 15%", (np.abs(periods_s / 6000 - 1) > 0.15).sum(), 0, 0


PARTS = {
    "wrong_replicate": (one_wrong_replicate, wrong_replicate),
    "missed_dispense": (one_missed_dispense, missed_dispense),
    **{plate: (partial(kinetics, plate, 0), statuses) for plate in LATE},
    "half_flat": (partial(kinetics, "", 2), statuses),
    "all_flat": (partial(kinetics, "", 1), statuses),
    "oscillating": (one_oscillating, oscillating),
}


def main() -> None:
    options = parse(__doc__, [*PARTS])
    names = [*options.parts, "oscillating"] if options.quick else options.parts
    judge_parts(options, {part: PARTS[part] for part in names})


if __name__ == "__main__":
    main()
