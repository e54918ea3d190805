"""The default strategy beside its rivals under a budget, on hard plates, and as a saved model.

    python benchmarks/accuracy.py PLATES [--seeds 10] [--quick] [rivals] [hard] [saved]

rivals: each public plate for a fixed time. Every rival has its best setting.
hard: the default stop with one control a class, with empty wells, and where one class dominates.
saved: the model of three quarters of a plate calls the wells that were left off.
"""

import argparse
import os
from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from limits import Figure, at_most, figures_of, hold
from plates import DEALS, Scored, deal
from running import measured, parse

from nextfield.acquire.offline import score, settings_of

Strategy = Mapping[str, Any]
OURS: Strategy = {"name": "expected-error"}
RIVALS = ("scan", "scan-until-cells", "scan-until-confident", "random")
SCREENING_SEEDS = 2
FINALISTS = 2
"""Every setting of a rival runs on the first seeds, and its best two go on to the rest."""
BUDGETS_S = {"cho": 120, "bbbc013": 210, "hela": 230, "mitocheck": 400}
MOST_WRONG_AT_BUDGET = {"cho": 0.6, "bbbc013": 1, "hela": 3.3, "mitocheck": 11.5}
MOST_AT_STOP = {
    "hela, one control": (330, 1.8),
    "mitocheck, one control": (730, 13),
    "hela, 30% empty": (300, 2.7),
    "mitocheck-alike": (330, 1.3),
    "hela-dominant": (410, 1.2),
    "mitocheck-dominant": (385, 4),
}
"""The seconds, and the percentage of wells wrong."""
SCAN_FIELDS = {"hela": (2, 3, 4, 5), "mitocheck": (3, 4, 5, 6)}
"""The scans that end nearest to each plate's budget."""


def load(options: argparse.Namespace, name: str, seed: int) -> Scored:
    folder = options.plates / f"{name}-{seed}"
    if name in DEALS and not folder.exists():
        deal(name, Path(os.environ["NEXTFIELD_DATA"]), folder, seed)
    return measured(options, folder)


def wrong_after(scored: Scored, strategy: Strategy, seconds: float) -> float:
    """The percentage of wells that are wrong or blank when the time is up."""
    state = scored.plate.simulate(strategy, stop={"seconds": seconds})
    return 100 * score(state, scored.truth)["wrong"]


def at_its_best(plates: list[Scored], rival: str, seconds: float) -> float:
    """A rival's mean error with the setting that suits these plates best."""
    settings = settings_of(rival, plates[0].plate)

    def errors(some: list[Scored], setting: Strategy) -> list[float]:
        return [wrong_after(scored, setting, seconds) for scored in some]

    screened = [errors(plates[:SCREENING_SEEDS], setting) for setting in settings]
    finalists = np.argsort(np.mean(screened, axis=1), kind="stable")[:FINALISTS]
    rest = plates[SCREENING_SEEDS:]
    return min(np.mean(screened[index] + errors(rest, settings[index])) for index in finalists)


def rivals(options: argparse.Namespace) -> Iterator[Figure]:
    for name in ["cho"] if options.quick else BUDGETS_S:
        plates = [load(options, name, seed) for seed in range(options.seeds)]
        seconds = BUDGETS_S[name]
        ours = np.mean([wrong_after(scored, OURS, seconds) for scored in plates])
        most = MOST_WRONG_AT_BUDGET[name] + 2.5 * options.quick
        yield Figure(f"{name}, budget, s", seconds)
        yield Figure(f"{name}, expected-error, wrong", ours, at_most(most))
        for rival in RIVALS[:1] if options.quick else RIVALS:
            yield Figure(f"{name}, {rival}, wrong", at_its_best(plates, rival, seconds))


def hard_plate(options: argparse.Namespace, case: str, seed: int) -> Scored:
    name, _, change = case.partition(", ")
    scored = load(options, name, seed)
    if change == "one control":
        return scored.with_one_control_a_class()
    if change == "30% empty":
        return scored.with_empty_wells(scored.some_wells(0.3, seed))
    return scored


def default_stop(scored: Scored) -> dict[str, float]:
    state = scored.plate.simulate()
    errors = {name: 100 * share for name, share in score(state, scored.truth).items()}
    return {"seconds": state.progress.seconds} | errors


def hard(options: argparse.Namespace) -> Iterator[Figure]:
    for case, (most_s, most_wrong) in MOST_AT_STOP.items():
        runs = [default_stop(hard_plate(options, case, seed)) for seed in range(options.seeds)]
        means = pd.DataFrame(runs).mean()
        limits = {"seconds": at_most(most_s), "wrong": at_most(most_wrong)}
        yield from figures_of(case, means, limits)
        # Half as many again as were expected, and a point for the scatter of a few wrong wells.
        least = (means["wrong"] - 1) / 1.5
        yield Figure(f"{case}, expected", means["expected"], (least, 100))


def left_off_wrong(whole: Scored, seed: int, seconds: float, strategy: Strategy) -> float:
    """The percentage of a quarter of the wells that the model of the rest calls wrongly."""
    left_off = whole.some_wells(0.25, seed)
    state = whole.without_wells(left_off).plate.simulate(strategy, stop={"seconds": seconds})
    rows = pd.concat(
        pd.DataFrame(block.values, pd.Index([well] * len(block)), pd.Index(block.columns))
        for (well, _), found in whole.plate.analyses.items()
        if well in left_off
        for analysis in found.values()
        for block in analysis.blocks
        if len(block)
    )
    predicted = state.goal.saved().predict(rows, groups=rows.index)
    calls = dict(zip(rows.index, predicted, strict=True))
    return 100 * float(np.mean([calls.get(well) != whole.truth[well] for well in left_off]))


def saved(options: argparse.Namespace) -> Iterator[Figure]:
    for name, depths in SCAN_FIELDS.items():
        runs = [
            partial(left_off_wrong, load(options, name, seed), seed, BUDGETS_S[name])
            for seed in range(options.seeds)
        ]
        scans = [{"name": "scan", "fields": fields, "pattern_only": True} for fields in depths]
        ours, *theirs = (np.mean([run(strategy) for run in runs]) for strategy in [OURS, *scans])
        yield Figure(f"{name}, left off, wrong", ours)
        yield Figure(f"{name}, left off, wrong after the best scan", min(theirs))


if __name__ == "__main__":
    parts = {"rivals": rivals, "hard": hard, "saved": saved}
    chosen = parse(__doc__, [*parts])
    hold(figure for part in chosen.parts for figure in parts[part](chosen))
