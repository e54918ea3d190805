"""Classes without controls, soft or dim wells, and false plate maps, all to the default stop.

    python benchmarks/unnamed.py PLATES [--seeds 10] [--quick] [cho-missing] [hela-missing] ...

PLATES holds a folder <plate>-<seed> for each plate that is not a `-missing` or `-three` one. Those
are made here from their clean plates. A spoiled plate lists its spoiled wells in spoiled.csv. It
exits with 1 if a goal is missed.
"""

import argparse
import sys
from functools import partial

import pandas as pd
from screen import measured, parse
from unnamed_plates import Row, missing, outcome

from nextfield.acquire.offline import score, workers

_CLEAN = "`called but wrong` <= 3 and `others flagged` <= 5"
GOALS = {
    "cho-missing": "`its called` <= 2 and `others called` >= 95",
    "hela-turned": "seconds <= 200 and `stopped for controls` == 100",
    "hela-missing": "`its called` <= 8 and `its in one group` >= 80 and `others called` >= 90",
    "hela-three": "`its called` <= 25 and `others called` >= 90",
    "mitocheck-missing": "`its called` <= 15 and `others called` >= 60",
    "cho-tilt": "`spoiled called rightly` >= 80",
    "cho-dim": "`spoiled called rightly` >= 80",
    "meaningless": "`others called` <= 5",
    "screen-soft-row": "`false hits` <= 1",
    **dict.fromkeys(("bbbc013", "cho", "hela", "mitocheck"), _CLEAN),
}
"""These are for the mean of ten layouts."""
QUICK_GOALS = {"cho-missing": "`its called` <= 2 and `others called` >= 90"}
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


def main() -> None:
    options = parse(__doc__, list(GOALS))
    runs = [(name, seed) for name in options.parts for seed in range(options.seeds)]
    one_job = argparse.Namespace(**vars(options) | {"jobs": 1})
    with workers(jobs=options.jobs) as run_all:
        table = pd.DataFrame(run_all([partial(run, one_job, *one) for one in runs]))
    by_plate = table.groupby([name for name, _ in runs], sort=False)
    means = by_plate.mean()
    if "over a full scan" in table:
        means["over a full scan"] = by_plate["over a full scan"].max()
    print("Seconds and percent of wells: means, but for the most by which a run outlasted a scan")
    print(means.T.to_string(float_format="{:.1f}".format, na_rep="-"))
    goals = GOALS | QUICK_GOALS if options.quick else GOALS
    missed = [name for name in options.parts if means.loc[[name]].query(goals[name]).empty]
    if "interval holds" in table:
        holds = table["interval holds"].dropna()
        print(f"The 90% interval holds on {holds.mean():.0f}% of {len(holds)} layouts.")
        missed += ["the interval"] * bool(holds.mean() < 80)
    if "over a full scan" in table and table["over a full scan"].max() > 0:
        missed.append("never longer than a full scan")
    if missed:
        sys.exit(f"Goals missed: {', '.join(missed)}.")


if __name__ == "__main__":
    main()
