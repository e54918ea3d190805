"""How often the time that a run says it has left holds, in simulation.

python benchmarks/time_left.py PLATE_FOLDER ...

At every decision the range is held against the time that the run then really took.
"""

import argparse
import math
import time
from pathlib import Path
from typing import Any

import pandas as pd
from limits import show

from nextfield.acquire import RunState
from nextfield.acquire.events import Decided, Event
from nextfield.acquire.offline import MeasuredPlate, measure_plate
from nextfield.acquire.planners import make_planner, remaining

TIMING = {"stage_mm_per_s": 12, "move_s": 0.2, "visit_s": 0.1, "well_s": 0.5, "image_s": 0.1}
"""About that of a rig with a focus lock."""
RUNS: dict[str, dict[str, Any]] = {
    "default": {},
    "budget": {"stop": {"seconds": 300}},
    "scan": {"strategy": {"name": "scan", "fields": 2}},
}
SLACK_S = 1
"""Times are shown in whole seconds."""


def judged(plate: MeasuredPlate, changes: dict[str, Any]) -> dict[str, Any]:
    """One run's length, and how its forecasts fared."""
    rows = []

    def watch(state: RunState, event: Event) -> None:
        if isinstance(event, Decided):
            began_s = time.perf_counter()
            left = remaining(state, make_planner(state.plan))
            rows.append(
                {
                    "ms": 1000 * (time.perf_counter() - began_s),
                    "now_s": event.seconds,
                    "least_s": left.least_s,
                    "most_s": math.inf if left.most_s is None else left.most_s,
                    "first_pass_s": left.first_pass_s or math.nan,
                }
            )

    progress = plate.simulate(watch=watch, timing=TIMING, **changes).progress
    table = pd.DataFrame(rows)
    left_s = progress.seconds - table["now_s"]
    holds = left_s.between(table["least_s"] - SLACK_S, table["most_s"] + SLACK_S)
    pass_s = progress.rounds.last_s.max()
    pass_error = (table["now_s"] + table["first_pass_s"] - pass_s).abs().dropna() / pass_s
    return {
        "seconds": progress.seconds,
        "holds %": 100 * holds.mean(),
        "width, s": (table["most_s"] - table["least_s"]).median(),
        "first pass off by %": 100 * pass_error.median(),
        "at worst": 100 * pass_error.max(),
        "ms": table["ms"].median(),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("plates", nargs="+", type=Path)
    rows = {}
    for folder in parser.parse_args().plates:
        plate = measure_plate(folder / "plan.yaml", ahead=False)
        for name, changes in RUNS.items():
            rows[folder.name, name] = judged(plate, changes)
    show("The time left", pd.DataFrame(rows).T)


if __name__ == "__main__":
    main()
