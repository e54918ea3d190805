"""Sets the searched constants on four collections of cells, and reports on the fifth, in turn.

    python benchmarks/held_out.py PLATES [--seeds 10] [--quick] [hela] [library] ...

Each constant is tried at each of its values below, with the others at their defaults, on plates of
a fixed number of fields a well. The best log score over the four collections chooses its value.
The fifth collection is then run to the default stop with all the values that were so chosen.
"""

import argparse
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial

import numpy as np
import pandas as pd
from limits import Figure, at_least, at_most, hold, show
from plates import Scored, scanned
from running import parse
from stopping import load
from unnamed_plates import Row, missing, outcome

from nextfield.acquire.offline import workers
from nextfield.models import constants

VALUES = {
    "Groups.odds": (0.1, 0.25, 0.5),
    "Groups.split": (0.03, 0.1, 0.2),
    "Groups.least_batch_share": (0.03, 0.1, 0.3),
    "Groups.tails": (3, 5, 16),
    "Groups.variant_sd": (0.35, 0.7, 1.4),
    "Groups.breadth": (0.1, 0.2, 0.3),
    "Groups.distance_weight": (0.2, 0.5, 1.5),
    "Groups.distance_sd": (0.45, 0.6, 0.8),
    "Copies.weight": (0.3, 1, 3),
    "Whiten.shrinkage": (0.2, 0.4, 0.8),
    "Calls.call_weight": (0.3, 0.6, 1),
    "Calls.ridge_share": (0.1, 0.2, 0.4),
    "Calls.understatement": (1.4, 2, 2.8),
    "Calls.between_understatement": (1.5, 3, 5),
    "Calls.tail": (3, 5, 8),
}
FIELDS = {"hela": (2, 4), "mitocheck": (5, 12), "cho": (1, 3), "bbbc013": (1, 3), "library": (2, 5)}
"""The fields a well on which the constants are scored: fewer than a default run takes, and more."""
SEARCH_SEEDS = 8
LIMITS = {
    "bbbc013": (94, 1.5, 305),
    "cho": (96, 1, 120),
    "hela": (93, 2.7, 325),
    "mitocheck": (70, 12.5, 800),
    "library": (90, 2.5, 350),
    "library-missing": (85, 3, 500),
    "cho-missing": (95, 1, 160),
    "hela-missing": (92, 2, 395),
    "mitocheck-missing": (75, 13, 790),
}
"""Of the wells whose class has controls, the least called and the most wrong; the most seconds."""
QUICK_LIMITS = {"hela": (89, 4, 350), "hela-missing": (88, 4.5, 380)}
MOST_UNNAMED_CALLED = {"cho-missing": 3, "hela-missing": 12, "mitocheck-missing": 25}

Case = tuple[Scored, int]


@contextmanager
def changed(values: Mapping[str, float]) -> Iterator[None]:
    """Set constants by name, for a while."""
    places = [(getattr(constants, name.split(".")[0]), name.split(".")[1]) for name in values]
    before = [getattr(*place) for place in places]
    for place, value in zip(places, values.values(), strict=True):
        setattr(*place, value)
    try:
        yield
    finally:
        for place, value in zip(places, before, strict=True):
            setattr(*place, value)


def log_score(scored: Scored, fields: int) -> float:
    """The mean of −ln(the chance given to a well's true class, or to its being of none named)."""
    belief = scanned(scored, fields, [scored.plate.started.plan.pattern.name], control_fields=3)
    wells = [*belief.wells]
    novelty = belief.novelty.chance
    chances = pd.DataFrame(
        belief.proba * (1 - novelty[:, None]), pd.Index(wells), pd.Index(belief.classes)
    )
    given = [
        chances.loc[well, name] if name in belief.classes else novelty[wells.index(well)]
        for well, name in scored.truth.items()
    ]
    return float(-np.log(np.clip(given, 1e-3, 1)).mean())


def scores_with(values: Mapping[str, float], cases: Mapping[str, Sequence[Case]]) -> Row:
    """Each collection's mean log score with these constants."""
    with changed(values):
        return {name: np.mean([log_score(*case) for case in its]) for name, its in cases.items()}


def run_with(values: Mapping[str, float], scored: Scored) -> Row:
    with changed(values):
        return outcome(scored)


def variants(name: str, scored: Scored, seed: int) -> dict[str, Scored]:
    """The plate as it is and, if that leaves two classes, with one that has no controls."""
    has_three = len(set(scored.controls.values())) > 2
    return {name: scored} | ({f"{name}-missing": missing(scored, seed)} if has_three else {})


def figures(options: argparse.Namespace) -> Iterator[Figure]:
    names = ("hela", "cho") if options.quick else FIELDS
    tried = dict(list(VALUES.items())[:1]) if options.quick else VALUES
    plates = {
        name: [variants(name, load(options, name, seed), seed) for seed in range(options.seeds)]
        for name in names
    }
    cases = {
        name: [
            (one, n) for seed in seeds[:SEARCH_SEEDS] for one in seed.values() for n in FIELDS[name]
        ]
        for name, seeds in plates.items()
    }
    settings = [(constant, value) for constant, values in tried.items() for value in values]
    scores = pd.DataFrame(
        [scores_with({constant: value}, cases) for constant, value in settings],
        pd.MultiIndex.from_tuples(settings),
    )
    # A collection's say should not depend on how hard it is.
    scores = np.log(scores + 0.01)
    folds = {"all": scores} | {name: scores.drop(columns=name) for name in options.parts}
    chosen = {
        fold: {constant: its.mean(axis=1)[constant].idxmin() for constant in tried}
        for fold, its in folds.items()
    }
    print("The values chosen on all the collections, and without each")
    print(pd.DataFrame(chosen).to_string(), flush=True)

    runs = [(fold, *run) for fold in options.parts for seed in plates[fold] for run in seed.items()]
    with workers(jobs=options.jobs) as run_all:
        rows = run_all([partial(run_with, chosen[fold], scored) for fold, _, scored in runs])
    means = pd.DataFrame(rows).groupby(np.array([name for _, name, _ in runs]), sort=False).mean()
    title = "Each collection under the values chosen without it: seconds, and percent of wells"
    show(title, means.dropna(axis=1, how="all"))
    limits = LIMITS | QUICK_LIMITS if options.quick else LIMITS
    for name, row in means.iterrows():
        called, wrong, seconds = limits[name]
        yield Figure(f"{name}, others called", row["others called"], at_least(called))
        yield Figure(f"{name}, others wrong", row["others wrong"], at_most(wrong))
        yield Figure(f"{name}, seconds", row["seconds"], at_most(seconds))
        if name in MOST_UNNAMED_CALLED:
            yield Figure(
                f"{name}, its called", row["its called"], at_most(MOST_UNNAMED_CALLED[name])
            )


if __name__ == "__main__":
    hold(figures(parse(__doc__, list(FIELDS))))
