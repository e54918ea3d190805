"""Classes without controls, soft or dim wells, and false plate maps, all to the default stop.

    python benchmarks/unnamed.py PLATES [--seeds 10] [--quick] [cho-missing] [hela-missing] ...

PLATES holds a folder <plate>-<seed> for each plate that is not a `-missing` or `-three` one. Those
are made here from their clean plates. A spoiled plate lists its spoiled wells in spoiled.csv. It
exits with 1 if a limit is missed.
"""

import argparse
from collections.abc import Iterator
from functools import partial

import pandas as pd
from limits import Figure, Limits, at_least, at_most, figures_of, hold, show
from running import measured, parse
from unnamed_plates import Row, missing, outcome

from nextfield.acquire.offline import score, workers


def _missing(its_called: float, others_called: float, seconds: float) -> dict[str, Limits]:
    return {
        "its called": at_most(its_called),
        "others called": at_least(others_called),
        "seconds": at_most(seconds),
    }


_CLEAN = {"called but wrong": at_most(3), "others flagged": at_most(5)}
LIMITS = {
    "cho-missing": _missing(2, 95, 170),
    "hela-turned": {"seconds": at_most(150), "stopped for controls": at_least(100)},
    "hela-missing": _missing(8, 90, 415) | {"its in one group": at_least(80)},
    "hela-three": _missing(25, 90, 365),
    "mitocheck-missing": _missing(15, 60, 880),
    "cho-tilt": {"spoiled called rightly": at_least(90)},
    "cho-dim": {"spoiled called rightly": at_least(88)},
    "meaningless": {"others called": at_most(5)},
    "screen-soft-row": {"false hits": at_most(1)},
    **dict.fromkeys(("bbbc013", "cho", "hela", "mitocheck"), _CLEAN),
}
QUICK_LIMITS = {"cho-missing": {"its called": at_most(2), "others called": at_least(85)}}
"""On a single layout of this plate, one uncertain well costs 3.6 points."""


def run(options: argparse.Namespace, name: str, seed: int) -> Row:
    clean, _, kind = name.partition("-")
    is_derived = kind in ("missing", "three")
    folder = options.plates / f"{clean if is_derived else name}-{seed}"
    scored = measured(options, folder)
    if is_derived:
        return outcome(missing(scored, seed, wells=3 if kind == "three" else None))
    if clean == "screen":
        state = scored.plate.simulate()
        found = score(state, scored.truth)
        hits = {"false hits": found["false_hits"], "missed hits": found["missed_hits"]}
        return hits | {"seconds": state.progress.seconds}
    spoiled = folder / "spoiled.csv"
    return outcome(scored, pd.read_csv(spoiled)["well"].tolist() if clean == "cho" and kind else ())


def figures(options: argparse.Namespace) -> Iterator[Figure]:
    runs = [(name, seed) for name in options.parts for seed in range(options.seeds)]
    one_job = argparse.Namespace(**vars(options) | {"jobs": 1})
    with workers(jobs=options.jobs) as run_all:
        table = pd.DataFrame(run_all([partial(run, one_job, *one) for one in runs]))
    by_plate = table.groupby([name for name, _ in runs], sort=False)
    means = by_plate.mean()
    if "over a full scan" in table:
        means["over a full scan"] = by_plate["over a full scan"].max()
    show("Seconds and percent of wells: means, but for the most time over a full scan", means)
    limits = LIMITS | QUICK_LIMITS if options.quick else LIMITS
    for name, row in means.iterrows():
        yield from figures_of(name, row, limits[name])
    if "interval holds" in table:
        holds = table["interval holds"].dropna()
        yield Figure("90% intervals that hold, %", holds.mean(), at_least(80), f"of {len(holds)}")
    if "over a full scan" in table:
        yield Figure("seconds over a full scan", table["over a full scan"].max(), at_most(0))


if __name__ == "__main__":
    hold(figures(parse(__doc__, list(LIMITS))))
