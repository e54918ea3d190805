"""What a run does not look at: replicates that it skips, and the time between its visits.

    python benchmarks/unseen.py PLATES [--seeds 10] [--quick] [wrong_replicate] ...

PLATES holds the folders that `make_hard.py` makes, named as the parts are.

wrong_replicate: genes in triplicate, where one well in twenty holds another class.
missed_dispense: values in triplicate, where one well in twenty got nothing.

It exits with 1 if a goal is missed.
"""

import argparse
from collections.abc import Iterator

import numpy as np
import pandas as pd
from conditions import ANY, Goal, judge_parts, measured
from screen import parse

from nextfield.acquire.goals import RunState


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


PARTS = {
    "wrong_replicate": (one_wrong_replicate, wrong_replicate),
    "missed_dispense": (one_missed_dispense, missed_dispense),
}


def main() -> None:
    options = parse(__doc__, [*PARTS])
    judge_parts(options, {part: PARTS[part] for part in options.parts})


if __name__ == "__main__":
    main()
