"""What a few labels from a person are worth, and which questions make the most of them.

    python benchmarks/labels.py PLATES [--seeds 10] [--quick]

timed: `mitocheck` in 950 s, with and without 20 answers of 40 s each.
questions: `mitocheck` after a full scan, with each strategy's questions.
cold: `cho` and `hela` with no plate map, and with the controls of only two classes.
"""

import argparse
import tempfile
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from labels_plates import ask, labels_to_reach, load, parse, percent, print_table

from nextfield.acquire.offline import score, workers
from nextfield.acquire.plan import PlateMap
from nextfield.models.strategies import STRATEGIES

QUESTIONS = {name: {"questions": name} for name in STRATEGIES}
QUESTIONS["expected-error, density 1"] = {"density": 1}
QUESTIONS["margin, density 1"] = {"questions": "margin", "density": 1}
COLD = {"cho": 10, "hela": 20}


def timed(options: argparse.Namespace, seed: int) -> list[tuple[float, ...]]:
    plate, folder, truth = load(options, "mitocheck", seed)
    person = {"answers": folder / "truth.csv", "seconds": 40, "budget": 20}
    states = [plate.simulate(labeller=one, stop={"seconds": 950}) for one in (None, person)]
    return [
        (*score(one, truth).values(), len(one.answers.given), one.progress.seconds)
        for one in states
    ]


def questions(options: argparse.Namespace, seed: int) -> list[np.ndarray]:
    plate, _, truth = load(options, "mitocheck", seed)
    scanned = plate.simulate("scan", seed=seed)
    return [ask(scanned, truth, one, 40) for one in QUESTIONS.values()]


def cold(options: argparse.Namespace, name: str, seed: int) -> list[tuple[float, ...]]:
    plate, _, truth = load(options, name, seed)
    controls = plate.started.plate_map.labels
    truth, two = controls | dict(truth), sorted(set(controls.values()))[:2]
    results = []
    with tempfile.TemporaryDirectory() as scratch:
        answers = Path(scratch) / "answers.csv"
        pd.Series(truth, name="class").to_csv(answers, index_label="well")
        for kept in ((), two):
            plate_map = PlateMap(labels={w: one for w, one in controls.items() if one in kept})
            bare = replace(plate, started=plate.started.model_copy(update={"plate_map": plate_map}))
            for asked in ("expected-error", "random"):
                state = bare.simulate(
                    {"name": "expected-error", "questions": asked},
                    labeller={"answers": answers, "seconds": 40, "budget": COLD[name]},
                )
                results.append(
                    (
                        *score(state, truth).values(),
                        len(state.answers.given),
                        len(state.goal.classes),
                    )
                )
    return results


def main() -> None:
    options = parse(__doc__, ["timed", "questions", "cold"])
    seeds, only = range(options.seeds), ["cold"] if options.quick else options.only
    with workers(jobs=options.jobs) as run_all:
        if "timed" in only:
            runs = np.array(run_all([partial(timed, options, seed) for seed in seeds])).T
            print_table(
                ["mitocheck", "Wrong %", "Expected %", "Answers", "Longest s"],
                [
                    [name, percent(wrong), percent(expected), given.mean(), f"{seconds.max():.0f}"]
                    for name, wrong, expected, given, seconds in zip(
                        ("No labels", "20 labels"), *runs, strict=True
                    )
                ],
            )
        if "questions" in only:
            runs = np.array(run_all([partial(questions, options, seed) for seed in seeds]))
            print_table(
                ["Questions", "Wrong % at 5 labels", "At 10", "At 20", "Labels to reach 5%"],
                [
                    [name, *map(percent, wrong[:, [4, 9, 19]].T), labels_to_reach(wrong, 0.05)]
                    for name, wrong in zip(QUESTIONS, runs[..., 0].swapaxes(0, 1), strict=True)
                ],
            )
        if "cold" in only:
            rows = []
            cases = [(c, q) for c in ("None", "Two classes") for q in ("default", "random")]
            for name in ["hela"] if options.quick else COLD:
                runs = np.array(run_all([partial(cold, options, name, seed) for seed in seeds])).T
                rows += [
                    [name, *case, percent(wrong), percent(expected), *np.mean(counts, 1).round(1)]
                    for case, wrong, expected, *counts in zip(cases, *runs, strict=True)
                ]
            header = ["Plate", "Controls", "Questions", "Wrong %", "Expected %", "Answers"]
            print_table([*header, "Classes known"], rows)


if __name__ == "__main__":
    main()
