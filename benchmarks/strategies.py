"""Every strategy on every benchmark plate, choosing images, with the same model.

    python benchmarks/strategies.py PLATES [--seeds 10] [--quick]

Each run has the default target, and at most 600 s. A cell of the table gives the seconds taken,
the percentage of wells wrong, and in brackets the percentage that the model expected.
"""

import argparse
from functools import partial

import numpy as np
from labels_plates import load, parse, print_table

from nextfield.acquire.offline import score, workers
from nextfield.models.strategies import STRATEGIES

PLATES = ["bbbc013", "cho", "hela", "mitocheck"]
STOP = {"expected_error": 0.01, "seconds": 600}
RUNS = {
    **{name: (name, "pool") for name in STRATEGIES if name != "random"},
    "expected-error, loss zero-one": ({"name": "expected-error", "loss": "zero-one"}, "pool"),
    "expected-error, loss log": ({"name": "expected-error", "loss": "log"}, "pool"),
    "expected-error, density 1": ({"name": "expected-error", "density": 1}, "pool"),
    "margin, density 1": ({"name": "margin", "density": 1}, "pool"),
    "least-confident, stream": ("least-confident", "stream"),
    "vote-entropy, stream": ("vote-entropy", "stream"),
}


def run(options: argparse.Namespace, name: str, seed: int) -> list[tuple[float, ...]]:
    plate, _, truth = load(options, name, seed)
    results = []
    for strategy, setting in list(RUNS.values())[:: 6 if options.quick else 1]:
        state = plate.simulate(strategy, setting=setting, stop=STOP, seed=seed)
        results.append((state.progress.seconds, *score(state, truth).values()))
    return results


def main() -> None:
    options = parse(__doc__, PLATES)
    plates, columns = ["hela"] if options.quick else options.only, []
    with workers(jobs=options.jobs) as run_all:
        for name in plates:
            runs = run_all([partial(run, options, name, seed) for seed in range(options.seeds)])
            columns.append([f"{s:.0f} s, {w:.1%} ({e:.1%})" for s, w, e in np.mean(runs, axis=0)])
    names = list(RUNS)[:: 6 if options.quick else 1]
    print_table(["Strategy", *plates], list(zip(names, *columns, strict=True)))


if __name__ == "__main__":
    main()
