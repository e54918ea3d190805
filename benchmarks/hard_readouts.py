"""Readouts on plates with the faults of real ones: are the intervals and the statuses true?

    python benchmarks/hard_readouts.py PLATES [--seeds 10] [--quick] [column_gradient] ...

PLATES is a folder that `make_hard.py` has filled. Each plate runs to its default stop. It exits
with 1 if a goal is missed. The quick run has one seed of three plates.
"""

import argparse
from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd
from conditions import ANY, Goal, judge_parts, measured
from screen import parse

QUICK = ("column_gradient", "edge_vehicles", "few_controls")


def one_plate(name: str, options: argparse.Namespace, seed: int) -> pd.DataFrame:
    """A row for each answer, with its `low`, `high`, `status` and `truth`."""
    folder = options.plates / f"{name}-{seed}"
    state = measured(options, folder / "plan.yaml").simulate()
    results, truth = state.goal.results(), pd.read_csv(folder / "truth.csv")
    key = next(key for key in ("ec50", "change", "z_prime") if key in truth)
    truth = truth.rename(columns={key: "truth"})
    if key == "z_prime":
        table = truth.assign(status="measured", **pd.Series(results.summary).filter(like=key))
    elif key == "change":
        table = results.tables["conditions"].merge(truth, on=["protein", "drug"])
    else:
        table = results.tables["dose_response"].merge(truth, on="compound")
    table = table.assign(found=table[key], low=table[f"{key}_low"], high=table[f"{key}_high"])
    holds = table["truth"].between(table["low"], table["high"])
    return table.assign(holds=holds, seconds=state.progress.seconds)


def responders(table: pd.DataFrame) -> Iterator[Goal]:
    yield "intervals that hold, %", 100 * table["holds"][table["low"].notna()].mean(), 85, 100
    yield "flat, %", 100 * (table["status"] == "flat").mean(), 0, 5


def diluted(table: pd.DataFrame) -> Iterator[Goal]:
    disagree = table["status"] == "replicates disagree"
    yield "hold or disagree, %", 100 * (table["holds"] | disagree).mean(), 88, 100
    yield "intervals that hold, %", 100 * table["holds"][table["low"].notna()].mean(), *ANY


def misleading(most: float, table: pd.DataFrame) -> Iterator[Goal]:
    yield "ok and wrong, %", 100 * ((table["status"] == "ok") & ~table["holds"]).mean(), 0, most


def changes(table: pd.DataFrame) -> Iterator[Goal]:
    yield "changes that exclude zero, %", 100 * (~table["holds"]).mean(), 0, 10


def z_primes(table: pd.DataFrame) -> Iterator[Goal]:
    yield "intervals that hold, %", 100 * table["holds"].mean(), 90, 100


PLATES = {
    "partial_responders": responders,
    "few_responders": responders,
    "column_gradient": partial(misleading, 10),
    "edge_vehicles": changes,
    "drifting": partial(misleading, 10),
    "uneven_series": diluted,
    "diluted_series": diluted,
    "autofluorescent": partial(misleading, 15),
    "few_controls": z_primes,
}


def figures(name: str, options: argparse.Namespace, found: list) -> Iterator[Goal]:
    table = pd.concat(found, ignore_index=True)
    yield from PLATES[name](table)
    for status, share in table["status"].value_counts(normalize=True).items():
        yield f"status {status}, %", 100 * share, *ANY
    if "ec50" in table and (table["found"] / table["truth"]).notna().any():
        miss = np.log(table["found"] / table["truth"])
        yield "root mean square factor", np.exp(np.sqrt((miss**2).mean())), *ANY
        yield "factor to an interval's end", np.sqrt(table["high"] / table["low"]).median(), *ANY
    yield "seconds", table["seconds"].mean(), *ANY


def main() -> None:
    options = parse(__doc__, [*PLATES])
    names = QUICK if options.quick else options.parts
    judge_parts(
        options, {name: (partial(one_plate, name), partial(figures, name)) for name in names}
    )


if __name__ == "__main__":
    main()
