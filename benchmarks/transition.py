"""How well, and in how many visits, `setting: transition` finds a switch.

    python benchmarks/transition.py PLATES [--seeds 10] [--quick]

lines: synthetic lines with the switch placed at random, four for each seed and length.
bbbc013: each of the eight dose rows, in several ranges of columns. The switch is from 6 to 7.
"""

import argparse
from dataclasses import replace
from functools import partial

import numpy as np
from labels_plates import load, parse, print_table

from nextfield.acquire.offline import measure_plate, workers
from nextfield.acquire.plan import Plan
from nextfield.acquire.specimens import SyntheticPlate, open_specimen

LINES = [(8, 0), (32, 0), (128, 0), (512, 0), (32, 0.1), (128, 0.1)]
RANGES = [(3, 11), (3, 8), (4, 10), (5, 11), (5, 9)]
SIDE_PX = 160


def line(length: int, width: float, seed: int) -> tuple[float, ...]:
    synthetic = {"seed": seed, "shape": [SIDE_PX] * 2, "switch": {"width": width}}
    ends = {"start_um": [0, 0], "end_um": [(length - 0.5) * (SIDE_PX * 0.65 + 1), 0]}
    keys = {
        "microscope": "demo",
        "specimen": {"synthetic": synthetic, "pixel_size_um": 0.65},
        "channels": [{"name": "GFP", "exposure_ms": 300}],
        "setting": "transition",
        "series": [ends],
    }
    plan = Plan.from_mapping(keys)
    specimen = open_specimen(plan)
    assert isinstance(specimen, SyntheticPlate)
    with workers(jobs=1) as alone:
        state = measure_plate(plan, run_all=alone, ahead=False).simulate()
    [found], [at] = state.goal.results().summary["transitions"], specimen.switches_at
    assert found["length"] == length
    covered = found["found"] and found["share_from"] <= at <= found["share_to"]
    steps = (found["share_to"] - found["share_from"] if found["found"] else 1) * (length - 1)
    return covered, steps, found["visited"], state.progress.fields.sum()


def dose_rows(options: argparse.Namespace, seed: int) -> list[list[tuple[float, float]]]:
    plate, _, _ = load(options, "bbbc013", seed)
    results = []
    for first, last in RANGES:
        series = [tuple(f"{row}{i:02d}" for i in range(first, last + 1)) for row in "ABCDEFGH"]
        layout = plate.started.layout.model_copy(update={"series": tuple(series)})
        rows = replace(plate, started=plate.started.model_copy(update={"layout": layout}))
        state = rows.simulate(setting="transition", series=series)
        found = state.goal.results().summary["transitions"]
        results.append(
            [(int(one["last_before"][1:]) if one["found"] else 0, one["visited"]) for one in found]
        )
    return results


def main() -> None:
    options = parse(__doc__, ["lines", "bbbc013"])
    with workers(jobs=options.jobs) as run_all:
        if "lines" in options.only:
            rows = []
            for number, (length, width) in enumerate(LINES[1:2] if options.quick else LINES):
                seeds = range(1000 * number, 1000 * number + 4 * options.seeds)
                runs = np.array(run_all([partial(line, length, width, seed) for seed in seeds]))
                covered, _, visited, fields = runs.mean(axis=0)
                steps = f"{np.median(runs[:, 1]):.0f}"
                rows.append(
                    [
                        length,
                        width,
                        f"{covered:.0%}",
                        steps,
                        f"{visited:.1f}",
                        f"{runs[:, 2].max():.0f}",
                        f"{fields:.1f}",
                    ]
                )
            header = [
                "Positions",
                "Width",
                "Covered",
                "Median interval, steps",
                "Visited",
                "At most",
                "Fields",
            ]
            print_table(header, rows)
        if "bbbc013" in options.only and not options.quick:
            jobs = [partial(dose_rows, options, seed) for seed in range(options.seeds)]
            print_table(
                ["Columns", "From 6 to 7", "Within one column", "Wells visited a row"],
                [
                    [
                        f"{first}–{last}",
                        f"{np.mean(found[..., 0] == 6):.0%}",
                        f"{np.mean(abs(found[..., 0] - 6) <= 1):.0%}",
                        f"{found[..., 1].mean():.1f}",
                    ]
                    for (first, last), found in zip(
                        RANGES, np.array(run_all(jobs)).swapaxes(0, 1), strict=True
                    )
                ],
            )


if __name__ == "__main__":
    main()
