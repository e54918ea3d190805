"""Readouts on plates with the faults of real ones: are the intervals and the statuses true?

    python benchmarks/hard_readouts.py PLATES [--seeds 10] [--quick] [column_gradient] ...

PLATES is a folder that `make_hard.py` has filled. Each plate runs to its default stop. It exits
with 1 if a limit is missed. The quick run has one seed of three plates.
"""

import argparse
from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd
from conditions import figures_of_parts, measured
from limits import Figure, at_least, at_most, hold
from running import parse

QUICK = {"column_gradient": 480, "edge_vehicles": 170, "few_controls": 42}
"""The plates of a quick run, and the most seconds that each may take."""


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


def responders(table: pd.DataFrame) -> Iterator[Figure]:
    yield Figure(
        "intervals that hold, %", 100 * table["holds"][table["low"].notna()].mean(), at_least(85)
    )
    yield Figure("flat, %", 100 * (table["status"] == "flat").mean(), at_most(5))


def diluted(table: pd.DataFrame) -> Iterator[Figure]:
    disagree = table["status"] == "replicates disagree"
    yield Figure("hold or disagree, %", 100 * (table["holds"] | disagree).mean(), at_least(88))
    yield Figure("intervals that hold, %", 100 * table["holds"][table["low"].notna()].mean())


def misleading(most: float, table: pd.DataFrame) -> Iterator[Figure]:
    yield Figure(
        "ok and wrong, %", 100 * ((table["status"] == "ok") & ~table["holds"]).mean(), at_most(most)
    )


def changes(table: pd.DataFrame) -> Iterator[Figure]:
    yield Figure("changes that exclude zero, %", 100 * (~table["holds"]).mean(), at_most(10))


def z_primes(table: pd.DataFrame) -> Iterator[Figure]:
    yield Figure("intervals that hold, %", 100 * table["holds"].mean(), at_least(90))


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


def figures(name: str, options: argparse.Namespace, found: list) -> Iterator[Figure]:
    table = pd.concat(found, ignore_index=True)
    yield from PLATES[name](table)
    for status, share in table["status"].value_counts(normalize=True).items():
        yield Figure(f"status {status}, %", 100 * share)
    if "ec50" in table and (table["found"] / table["truth"]).notna().any():
        miss = np.log(table["found"] / table["truth"])
        yield Figure("root mean square factor", np.exp(np.sqrt((miss**2).mean())))
        yield Figure("factor to an interval's end", np.sqrt(table["high"] / table["low"]).median())
    most_s = QUICK.get(name, np.inf) if options.quick else np.inf
    yield Figure("seconds", table["seconds"].mean(), at_most(most_s))


def main() -> None:
    parts = {name: (partial(one_plate, name), partial(figures, name)) for name in PLATES}
    hold(figures_of_parts(parse(__doc__, [*PLATES], [*QUICK]), parts))


if __name__ == "__main__":
    main()
