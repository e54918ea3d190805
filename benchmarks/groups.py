"""Patterns without controls on synthetic plates: in groups, beside two classes, and in a survey.

    python benchmarks/groups.py [--seeds 10] [--quick] [beside] [replicates] [survey] [pairs]

beside: four wells of a third pattern on a plate of 24, whose other two patterns have controls. The
first five seeds have a fixed trio of patterns, and each later one draws its own.
replicates: 24 genes of six patterns in duplicate, without controls. Each group is then named, in
the order of the numbers, as its most typical well.
survey: a search at 10× for the Golgi, in wells that hold none but 10% vesicles, and in wells that
hold 5%.
pairs: the same on other plates, with another class and lookalike for each seed.
"""

import argparse
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from limits import Figure, at_least, at_most, figures_of, hold
from running import DNA, GFP, measured
from survey import off_centre

from nextfield.acquire import Plan, RunState, Session
from nextfield.acquire.events import Labelled
from nextfield.acquire.plan.synthetic import PATTERNS
from nextfield.acquire.specimens import SyntheticPlate, open_specimen

Row = dict[str, float]
TRIOS = [
    ("nucleus", "er", "microtubules"),
    ("cytoplasm", "golgi", "er"),
    ("membrane", "nucleus", "cytoplasm"),
    ("nucleus", "vesicles", "mitochondria"),
    ("nucleus", "golgi", "vesicles"),
]
"""Two patterns with controls and one without, which lies closest to a named one in the last."""
PAIRS = [
    ("mitochondria", "vesicles", "cytoplasm", "nucleus"),
    ("microtubules", "er", "golgi", "nucleus"),
    ("vesicles", "mitochondria", "membrane", "nucleus"),
    ("membrane", "cytoplasm", "golgi", "nucleoli"),
    ("nucleoli", "golgi", "cytoplasm", "er"),
    ("er", "cytoplasm", "vesicles", "nucleus"),
]
"""The class that a survey looks for, its lookalike, and the two patterns of most cells."""
_OTHER_PLATES = 50
SIX = ["nucleus", "golgi", "er", "mitochondria", "vesicles", "cytoplasm"]
LIMITS = {
    "beside": {"unnamed called": at_most(10), "others called": at_least(95)},
    "replicates": {
        "wells astray": at_most(5),
        "genes wrong": at_most(5),
        "groups changed": at_most(0),
        "seconds": at_most(130),
    },
    "survey": {
        "absent found": at_most(25),
        "rare found": at_least(75),
        "intervals hold": at_least(85),
    },
}
LIMITS["pairs"] = LIMITS["survey"]


def simulated(synthetic: dict[str, Any], **keys: Any) -> tuple[RunState, pd.Series]:
    plan = Plan.from_mapping({"microscope": "demo", "specimen": {"synthetic": synthetic}} | keys)
    scored = measured(argparse.Namespace(jobs=1, cache=None), plan, ahead=False)
    return scored.plate.simulate(), pd.Series(SyntheticPlate(plan).truth)


def beside(seed: int, _: Path) -> Row:
    drawn = np.random.default_rng(seed).choice(PATTERNS[:-1], 3, replace=False).tolist()
    first, second, unnamed = trio = TRIOS[seed] if seed < len(TRIOS) else drawn
    state, truth = simulated(
        {"seed": seed, "shape": [160, 160], "classes": trio, "weights": {first: 2, second: 2}},
        plate="24-well",
        fields_per_well=4,
        labels={"A01-B01": first, "C01-D01": second},
        channels=[GFP | {"exposure_ms": 100}],
    )
    status = state.goal.results().tables["calls"].set_index("well")["status"]
    status = status[status != "control"]
    its = truth[status.index] == unnamed
    return {
        "unnamed called": 100 * (status[its] == "called").mean(),
        "others called": 100 * (status[~its] == "called").mean(),
        "seconds": state.progress.seconds,
    }


def replicates(seed: int, folder: Path) -> Row:
    wells = [f"{row}{column:02d}" for row in "ABCDEF" for column in range(1, 9)]
    genes = pd.Series([f"gene {k // 2}" for k in range(len(wells))], wells, name="gene")
    genes.to_csv(folder / "layout.csv", index_label="well")
    state, truth = simulated(
        {"seed": seed, "shape": [192, 192], "classes": SIX, "controls_per_class": 0},
        plate="48-well",
        fields_per_well=6,
        channels=[GFP, DNA],
        conditions={"file": str(folder / "layout.csv"), "by": ["gene"]},
    )
    groups, changed = state.goal.estimate().groups, 0
    patterns = [truth[list(group.wells)] for group in groups]
    for group in groups:
        now = {one.number: {*one.wells} for one in state.goal.estimate().groups}
        changed += len(group.wells) > 1 and not {*group.wells} <= now.get(group.number, set())
        well, *others = group.core
        state.apply(Labelled(seconds=0, well=well, with_wells=tuple(others), label=truth[well]))
    calls = state.goal.results().tables["conditions"].set_index("gene")["call"]
    astray = sum(len(one) - one.value_counts().max() for one in patterns)
    return {
        "groups": len(groups),
        "patterns": truth.nunique(),
        "wells astray": 100 * astray / sum(map(len, patterns)),
        "groups changed": changed,
        "genes wrong": 100 * (calls != truth.groupby(genes).first()[calls.index]).mean(),
        "seconds": state.progress.seconds,
    }


def surveyed(seed: int, folder: Path, weights: dict[str, float]) -> tuple[pd.DataFrame, list[bool]]:
    """The targets outside the controls, and whether each share's interval holds.

    The first three patterns have a control each, and the first is looked for.
    """
    labels = dict(zip(["A01", "A02", "A03"], weights, strict=False))
    wanted = labels["A01"]
    synthetic = {"seed": seed, "classes": [*weights], "weights": weights, "per_cell": True}
    plan = {
        "microscope": "demo",
        "specimen": {"synthetic": synthetic | {"controls_per_class": 1}},
        "plate": "6-well",
        "objective": "40x",
        "unit": "cell",
        "labels": labels,
        "survey": {"objective": "10x", "find": wanted, "cells_per_well": 3, "fields_per_well": 4},
        "channels": [GFP | {"exposure_ms": 300}, DNA],
        "allow_for_focus": False,
    }
    run = Session(Plan.from_mapping(plan), out=tempfile.mkdtemp(dir=folder), report=False).run()
    counts = run.table("survey").set_index("well").drop([*labels], errors="ignore")
    holds = []
    for name in labels.values():
        share = round(weights[name] / sum(weights.values()), 4)
        holds += [*(counts[f"share_{name}_low"] <= share) & (share <= counts[f"share_{name}_high"])]
    targets = run.targets.loc[~run.targets["well"].isin([*labels])]
    sheet: Any = open_specimen(run.plan)
    truth = [
        min(sheet.cells_in(well, (x_um, y_um)), key=off_centre, default=(0, ""))[1]
        for well, x_um, y_um in targets[["well", "x_um", "y_um"]].to_numpy()
    ]
    is_found = targets["status"].isin(["found", "moved"])
    return targets.assign(is_found=is_found, is_it=np.isin(truth, [wanted])), holds


def searched(seed: int, folder: Path, wanted: str, lookalike: str, *others: str) -> Row:
    usual = dict.fromkeys(others, 45.0)
    absent, hold_absent = surveyed(seed, folder, {wanted: 1e-6, **usual, lookalike: 10})
    rare, hold_rare = surveyed(seed, folder, {wanted: 5, **usual})
    genuine = rare.loc[rare["is_it"], "status"]
    return {
        "absent found": 100.0 * absent["is_found"].any(),
        "rare found": 100.0 * (rare["is_found"] & rare["is_it"]).any(),
        "intervals hold": 100 * float(np.mean(hold_absent + hold_rare)),
        "lookalikes refuted": 100 * (absent["status"] == "refuted").mean(),
        "genuine found": 100 * genuine.isin(["found", "moved"]).mean(),
        "genuine refuted": 100 * (genuine == "refuted").mean(),
    }


def survey(seed: int, folder: Path) -> Row:
    return searched(seed, folder, "golgi", "vesicles", "cytoplasm", "nucleus")


def pairs(seed: int, folder: Path) -> Row:
    return searched(_OTHER_PLATES + seed, folder, *PAIRS[seed % len(PAIRS)])


PARTS = {part.__name__: part for part in (beside, replicates, survey, pairs)}


def figures(name: str, seeds: int) -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as scratch:
        table = pd.DataFrame(
            [PARTS[name](seed, Path(scratch)) for seed in range(seeds)], dtype=float
        )
    table.loc["mean"] = table.mean()
    print(f"{name}, by seed. Shares are percentages\n{table.round(1).to_string()}")
    return figures_of(name, table.loc["mean"], LIMITS[name])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.formatter_class = argparse.RawDescriptionHelpFormatter
    parser.add_argument("parts", nargs="*", default=[*PARTS])
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--quick", action="store_true", help="the first two parts, on one seed")
    options = parser.parse_args()
    names = options.parts[:2] if options.quick else options.parts
    seeds = 1 if options.quick else options.seeds
    hold(figure for name in names for figure in figures(name, seeds))


if __name__ == "__main__":
    main()
