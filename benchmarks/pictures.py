"""Automatic exposure, z-stacks and true outlines, on synthetic plates of 96 wells and nine classes.

    python benchmarks/pictures.py [--seeds 3] [--quick] [varied] [even] [stacks] [outlines]

varied: wells that span a factor of 100 in brightness, under `auto` and under fixed exposures.
even: the same plate at one brightness.
stacks: cells 3 µm deep whose heights vary by ±4 µm, beside a plate in perfect focus.
outlines: the overlap of the cells that are found with the true ones.
"""

import argparse
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from limits import Figure, at_least, at_most, figures_of, hold, show

from nextfield.acquire import Plan
from nextfield.acquire.offline import measure_plate, workers
from nextfield.acquire.specimens import SyntheticPlate
from nextfield.models import Measurer

GFP = {"name": "GFP", "preset": "FITC", "exposure_ms": 300}
DNA = {"name": "DNA", "preset": "DAPI", "exposure_ms": 100, "role": "nuclei"}
CELLS = {"name": "Mask", "preset": "Cy5", "exposure_ms": 100, "role": "cells"}
STACK = {"range_um": 8, "step_um": 2}
Row = dict[str, Any]


def plan_of(quick: bool, synthetic: Row, channels: list[Row], **keys: Any) -> Plan:
    few = {"classes": ["nucleus", "cytoplasm", "golgi"]} if quick else {}
    usual = {"microscope": "demo", "plate": "24-well" if quick else "96-well", "channels": channels}
    return Plan.from_mapping(usual | keys | {"specimen": {"synthetic": synthetic | few}})


def outcome(run: str, plan: Plan) -> Row:
    with workers(jobs=1) as run_all:
        plate = measure_plate(plan, run_all=run_all, ahead=False)
    state = plate.simulate()
    calls = state.goal.results().tables["calls"].set_index("well").drop(list(state.controls))
    right, called = (
        calls["call"] == pd.Series(plate.truth)[calls.index],
        calls["status"] == "called",
    )
    return {
        "run": run,
        "called rightly, %": 100 * (right & called).mean(),
        "called wrongly, %": 100 * (~right[called]).mean(),
        "wrong, %": 100 * (~right).mean(),
        "seconds": state.progress.seconds,
        "light, s": state.progress.light_ms.sum() / 1000,
        "retakes": len(state.progress.superseded),
    }


def exposures(quick: bool, seed: int, factor: int, fixed_ms: tuple[int, ...]) -> Iterator[Row]:
    synthetic, auto = {"seed": seed, "brightness_range": factor}, {"exposure_ms": "auto"}
    yield outcome("auto", plan_of(quick, synthetic, [GFP | auto, DNA | auto]))
    for exposure_ms in () if quick else fixed_ms:
        channels = [GFP | {"exposure_ms": exposure_ms}, DNA]
        yield outcome(f"{exposure_ms} ms", plan_of(quick, synthetic, channels))


def stacks(quick: bool, seed: int) -> Iterator[Row]:
    flat = {"seed": seed, "depth_um": 3}
    runs = {"perfect focus": (flat, None), "one plane": (flat | {"height_um": 4}, None)}
    for measure in ("max",) if quick else ("max", "mean", "sharpest"):
        runs[f"five planes, {measure}"] = flat | {"height_um": 4}, STACK | {"measure": measure}
    for name, (synthetic, z) in runs.items():
        channels, scan = [GFP | {"z": z}, DNA], {"name": "scan", "fields": 2, "pattern_only": True}
        yield outcome(f"{name}: two fields", plan_of(quick, synthetic, channels, strategy=scan))
        if not quick and (z is None or z["measure"] == "max"):
            yield outcome(f"{name}: default stop", plan_of(quick, synthetic, channels))


def outlines(quick: bool, seed: int) -> Iterator[Row]:
    for stain in ("whole", "membrane"):
        for used in ([DNA], [DNA, CELLS], [CELLS]):
            plan = plan_of(
                quick, {"seed": seed, "cell_stain": stain, "cells_per_field": 15}, [GFP, *used]
            )
            plate, overlaps, found = SyntheticPlate(plan), [], 0
            measurer = Measurer({one.name: one.role for one in plan.channels}, pixel_size_um=0.65)
            for well in list(plate.contents)[:24]:
                images = {
                    one["name"]: plate.expose(well, 0, one["name"], exposure_ms=100) for one in used
                }
                truth, labels = plate.masks(well, 0)[0], measurer.segment(images)
                shared = np.zeros((truth.max() + 1, labels.max() + 1))
                np.add.at(shared, (truth, labels), 1)
                union = np.maximum(shared.sum(axis=1)[:, None] + shared.sum(axis=0) - shared, 1)
                overlaps += list((shared / union)[1:, 1:].max(axis=1, initial=0))
                found += np.count_nonzero(np.unique(labels))
            yield {
                "run": f"{stain}: {' and '.join(one['role'] for one in used)}",
                "intersection over union, %": 100 * np.mean(overlaps),
                "cells found, %": 100 * found / len(overlaps),
            }


PARTS = {
    "varied": lambda quick, seed: exposures(quick, seed, 100, (100, 300, 1000)),
    "even": lambda quick, seed: exposures(quick, seed, 1, (50, 100, 200)),
    "stacks": stacks,
    "outlines": outlines,
}


def figures(part: str, options: argparse.Namespace) -> Iterator[Figure]:
    seeds = range(1 if options.quick else options.seeds)
    rows = [row for seed in seeds for row in PARTS[part](options.quick, seed)]
    means = pd.DataFrame(rows).groupby("run", sort=False).mean()
    show(part, means.rename(index=lambda run: f"{part}, {run}"))
    if part == "varied":
        limits = {
            "called rightly, %": at_least(88 if options.quick else 90),
            "called wrongly, %": at_most(2),
            "seconds": at_most(85 if options.quick else 385),
            "light, s": at_most(21 if options.quick else 97),
        }
        yield from figures_of("varied, auto", means.loc["auto"], limits)
    elif part == "even":
        ratio = means.at["auto", "seconds"] / means["seconds"].min()
        yield Figure("even, auto's time over the best fixed exposure's", ratio, at_most(1.1))
    elif part == "stacks":
        wrong = means["wrong, %"]
        for stop in ("two fields", "default stop"):
            excess = wrong[f"five planes, max: {stop}"] - wrong[f"perfect focus: {stop}"]
            yield Figure(f"stacks, {stop}, points wrong over perfect focus", excess, at_most(2))
    else:
        for run, row in means.iterrows():
            overlap = at_least(90 if "cells" in run else 64)
            limits = {"intersection over union, %": overlap, "cells found, %": (95, 107)}
            yield from figures_of(f"outlines, {run}", row, limits)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.formatter_class = argparse.RawDescriptionHelpFormatter
    parser.add_argument("parts", nargs="*", default=list(PARTS), help=", ".join(PARTS))
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--quick", action="store_true", help="`varied`, on one small plate")
    options = parser.parse_args()
    parts = ["varied"] if options.quick else options.parts
    hold(figure for part in parts for figure in figures(part, options))


if __name__ == "__main__":
    main()
