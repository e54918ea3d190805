"""`unit: cell` on the `coverslip` plates: the error against labels and seconds.

    python benchmarks/cells.py PLATES [--seeds 10] [--quick]

questions: every field is imaged, and then each strategy asks.
unseen: the last quarter of the fields is never imaged, and the saved model calls its cells. An
answer takes 2 s.
"""

import argparse
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
from labels_plates import ask, labels_to_reach, load, parse, percent, print_table

from nextfield.acquire.offline import workers

QUESTIONS = {"expected-error": 200, "margin": 200, "random": 360}
BUDGETS = [(25, 60), (50, 120), (100, 240), (200, 480)]
"""Labels and seconds."""


def questions(options: argparse.Namespace, name: str, seed: int) -> np.ndarray:
    plate, _, truth = load(options, "coverslip", seed)
    budget = 50 if options.quick else QUESTIONS[name]
    return ask(plate.simulate("scan", seed=seed), truth, {"questions": name}, budget)


def unseen(options: argparse.Namespace, seed: int) -> list[tuple[float, ...]]:
    plate, folder, truth = load(options, "coverslip", seed)
    [well] = plate.started.layout.wells
    well = well.model_copy(update={"sites": well.sites[: len(well.sites) * 3 // 4]})
    layout = plate.started.layout.model_copy(update={"wells": (well,)})
    plate = replace(plate, started=plate.started.model_copy(update={"layout": layout}))
    cells = pd.read_csv(folder / "cells.csv")
    cells = cells.loc[~cells["field"].isin([site.field for site in well.sites])]
    classes = [truth[key] for key in cells[["well", "field", "cell"]].itertuples(index=False)]
    results = []
    for budget, seconds in BUDGETS[: 1 if options.quick else None]:
        for asked in ("expected-error", "random"):
            state = plate.simulate(
                {"name": "expected-error", "questions": asked},
                labeller={"answers": folder / "truth.csv", "seconds": 2, "budget": budget},
                stop={"seconds": seconds},
                seed=seed,
            )
            model = state.goal.saved()
            wrong = np.mean(model.predict(cells) != classes)
            expected = 1 - model.predict_proba(cells).max(axis=1).mean()
            results.append((wrong, expected, state.progress.fields.sum()))
    return results


def main() -> None:
    options = parse(__doc__, ["questions", "unseen"])
    seeds = range(options.seeds)
    with workers(jobs=options.jobs) as run_all:
        if "questions" in options.only:
            rows, marks = [], [50] if options.quick else [50, 100, 200]
            for name in QUESTIONS:
                runs = np.array(run_all([partial(questions, options, name, one) for one in seeds]))
                errors = [
                    f"{percent(runs[:, n - 1, 0])} ({100 * runs[:, n - 1, 1].mean():.1f})"
                    for n in marks
                ]
                rows.append([name, *errors, labels_to_reach(runs[..., 0], 0.13)])
            header = [f"Wrong % (expected) at {n} labels" for n in marks]
            print_table(["Questions", *header, "Labels to reach 13%"], rows)
        if "unseen" in options.only:
            runs = np.array(run_all([partial(unseen, options, seed) for seed in seeds]))
            runs = runs.reshape(len(seeds), -1, 2, 3).transpose(1, 2, 3, 0)
            print_table(
                ["Labels", "Seconds", "Fields", "Wrong %", "Expected %", "Random questions"],
                [
                    [*budget, f"{fields.mean():.0f}", *map(percent, (wrong, expected, rival[0]))]
                    for budget, ((wrong, expected, fields), rival) in zip(
                        BUDGETS, runs, strict=False
                    )
                ],
            )


if __name__ == "__main__":
    main()
