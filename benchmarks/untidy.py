"""Mixed, dual-location and blank wells: how many get their status, and how many clean wells do.

    python benchmarks/untidy.py PLATES [--seeds 10] [--quick] [small] [synthetic] [few] ...

small: 3 mixed, 3 dual-location and 6 blank wells on a synthetic plate of 48, with three classes.
synthetic: 8, 8 and 6 of them on a plate of 96, with nine classes.
few: 2, 2 and 1 of them on such a plate.
swapped: `hela` and `cho`, where pairs of wells of two classes have exchanged every other field.
clean: the four public plates as they are. `bbbc013` has seven wells between its two classes.
"""

import argparse
from dataclasses import replace
from functools import partial
from typing import Any

import pandas as pd
from limits import Limits, at_least, at_most, figures_of, hold, show
from plates import Scored
from running import DNA, GFP, measured, parse

from nextfield.acquire import Plan
from nextfield.acquire.ledger import everything
from nextfield.acquire.specimens import SyntheticPlate

STATUS = {"mixed": "mixed", "dual": "multiple", "between": "multiple", "blank": "not expressed"}
SYNTHETIC: dict[str, tuple[dict[str, Any], dict[str, Any]]] = {
    "small": (
        {"mixed": 3, "dual": 3, "blank": 6, "classes": ["nucleus", "membrane", "vesicles"]},
        {"plate": "48-well", "fields_per_well": 5},
    ),
    "synthetic": ({"mixed": 8, "dual": 8, "blank": 6}, {}),
    "few": ({"mixed": 2, "dual": 2, "blank": 1}, {"fields_per_well": 6}),
}
Row = dict[str, Any]


def _found(mixed: float, dual: float, most_s: float) -> dict[str, Limits]:
    kinds = {"mixed": at_least(mixed), "dual": at_least(dual), "blank": at_least(90)}
    return kinds | {"seconds": at_most(most_s)}


LIMITS = {
    "small": _found(58, 45, 245),
    "synthetic": _found(90, 90, 700),
    "few": _found(50, 55, 480),
    "hela, swapped": {"mixed": at_least(60)},
    "hela, swapped, min_fields: 4": {"mixed": at_least(62)},
    "cho, swapped": {"mixed": at_least(25)},
    "cho, swapped, min_fields: 4": {"mixed": at_least(70)},
}
QUICK_LIMITS = {
    "small": {
        "mixed": at_least(30),
        "blank": at_least(80),
        "untidy called": at_most(35),
        "seconds": at_most(250),
    }
}
"""One plate of three mixed and three dual wells says little: a run finds most, or hardly any."""


def outcome(run: str, scored: Scored, kinds: dict[str, str], **changes: Any) -> Row:
    state = scored.plate.simulate(**changes)
    calls = state.goal.results().tables["calls"].set_index("well").drop(list(scored.controls))
    kind, status = pd.Series(kinds).reindex(calls.index).fillna("clean"), calls["status"]
    closer = [one.cost_s for one in state.progress.decisions if one.purpose == "untidy"]
    return {
        "run": run,
        "seconds": state.progress.seconds,
        "looking closer": sum(closer),
        "full scan": everything(state).seconds,
        **{name: 100 * (status[kind == name] == right).mean() for name, right in STATUS.items()},
        "untidy called": 100 * (status[kind != "clean"] == "called").mean(),
        "clean flagged": 100 * status[kind == "clean"].isin(STATUS.values()).mean(),
    }


def synthetic(name: str, options: argparse.Namespace, seed: int) -> list[Row]:
    settings, keys = SYNTHETIC[name]
    usual = {"microscope": "demo", "plate": "96-well", "channels": [GFP, DNA]}
    plan = Plan.from_mapping(usual | keys | {"specimen": {"synthetic": settings | {"seed": seed}}})
    kinds = {well: held.kind for well, held in SyntheticPlate(plan).contents.items()}
    return [outcome(name, measured(options, plan, ahead=False), kinds)]


def swapped(options: argparse.Namespace, seed: int) -> list[Row]:
    rows = []
    for name in ("hela", "cho"):
        scored = measured(options, options.plates / f"{name}-{seed}")
        wells, partners = scored.some_wells(1, seed), {}
        while len(partners) < 0.1 * len(scored.truth):
            one = wells.pop()
            other = next(well for well in wells if scored.truth[well] != scored.truth[one])
            wells.remove(other)
            partners |= {one: other, other: one}
        before = scored.plate.analyses
        analyses = {
            (well, field): before[partners.get(well, well) if field % 2 else well, field]
            for well, field in before
        }
        scored = Scored(replace(scored.plate, analyses=analyses, pixels=None), scored.truth)
        kinds = dict.fromkeys(partners, "mixed")
        rows.append(outcome(f"{name}, swapped", scored, kinds))
        rows.append(outcome(f"{name}, swapped, min_fields: 4", scored, kinds, min_fields=4))
    return rows


def clean(options: argparse.Namespace, seed: int) -> list[Row]:
    rows = []
    for name in ("bbbc013", "cho", "hela", "mitocheck"):
        scored = measured(options, options.plates / f"{name}-{seed}")
        wells = {well.name for well in scored.plate.started.layout.wells}
        rows.append(outcome(name, scored, dict.fromkeys(wells - {*scored.truth}, "between")))
    return rows


def main() -> None:
    parts = {name: partial(synthetic, name) for name in SYNTHETIC}
    parts |= {"swapped": partial(swapped), "clean": partial(clean)}
    options = parse(__doc__, list(parts))
    rows = [
        row
        for name in options.parts
        for seed in range(options.seeds)
        for row in parts[name](options, seed)
    ]
    means = pd.DataFrame(rows).groupby("run", sort=False).mean()
    show("Seconds, and percent of wells", means)
    limits = QUICK_LIMITS if options.quick else LIMITS
    everywhere = {"clean flagged": at_most(5)}
    hold(
        figure
        for run, row in means.iterrows()
        for figure in figures_of(run, row, limits.get(run, {}) | everywhere)
    )


if __name__ == "__main__":
    main()
