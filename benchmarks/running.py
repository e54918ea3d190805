"""The options that most benchmarks take, and a plate that is measured by them."""

import argparse
from collections.abc import Sequence
from pathlib import Path

from plates import Scored

from nextfield.acquire import Plan
from nextfield.acquire.offline import measure_plate, read_truth, workers
from nextfield.acquire.specimens import SyntheticPlate

GFP = {"name": "GFP", "preset": "FITC", "exposure_ms": 200}
DNA = {"name": "DNA", "preset": "DAPI", "exposure_ms": 100, "role": "nuclei"}


def parse(
    description: str | None, parts: list[str], quick_parts: Sequence[str] = ()
) -> argparse.Namespace:
    """Unless parts are named, a quick run has the `quick_parts`, or else the first."""
    parser = argparse.ArgumentParser(description=description)
    parser.formatter_class = argparse.RawDescriptionHelpFormatter
    parser.add_argument("plates", type=Path)
    parser.add_argument("parts", nargs="*", help=", ".join(parts))
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--quick", action="store_true", help="a small part, on one seed")
    parser.add_argument("--cache", type=Path, help="a folder in which to keep the measurements")
    parser.add_argument("--jobs", type=int)
    options = parser.parse_intermixed_args()
    if options.quick:
        options.seeds = 1
        parts = [*quick_parts] or parts[:1]
    options.parts = options.parts or parts
    return options


def measured(options: argparse.Namespace, source: Plan | Path, *, ahead: bool = True) -> Scored:
    """A synthetic plan or a plate's folder, with its truth."""
    plan = source if isinstance(source, Plan) else Plan.load(source / "plan.yaml")
    with workers(jobs=options.jobs) as run_all:
        plate = measure_plate(plan, run_all=run_all, cache=options.cache, ahead=ahead)
    if isinstance(source, Path):
        return Scored(plate, read_truth(source / "truth.csv", plate.started.layout))
    controls = plate.started.plate_map.labels
    truth = SyntheticPlate(plan).truth  # The measured plate's own leaves the toxic wells out.
    return Scored(plate, {w: name for w, name in truth.items() if w not in controls})
