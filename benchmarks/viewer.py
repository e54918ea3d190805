"""The napari window's memory and its longest stall, in a run and then in a replay of every field.

    python benchmarks/viewer.py [--fields 300] [--side 2048] [--quick]

It needs a display, and 5 GB in the temporary folder. It fails if the event loop stalls for more
than 200 ms, or if the process grows by more than a twentieth of a field's pixels for each field.
"""

import argparse
import math
import os
import sys
import tempfile
import time
from collections.abc import Callable, Iterator

import numpy as np
import psutil
from limits import ANY, Figure, Limits, at_most, figures_of, hold
from qtpy.QtCore import QEventLoop, Qt, QTimer

from nextfield.acquire.plan import Plan
from nextfield.acquire.plugin.dock import REPLAY
from nextfield.acquire.plugin.launch import open_window

MOST_STALL_MS = 200
MOST_KEPT = 0.05
QUICK_LIMITS = {
    "longest turn, ms of processor time": at_most(500),
    "MB at the end": at_most(1000),
    "MB more for each field": at_most(4),
}
"""A quick run may share the processor, and its fields are smaller than the noise of its memory."""


def follow(field: Callable[[], int | None]) -> tuple[np.ndarray, dict[int, float]]:
    """The event loop's gaps, and the megabytes at each field, until `field` gives None.

    A gap has its ms of wall time, and of this thread's processor time.
    """
    loop = QEventLoop()
    process = psutil.Process()
    beats = [(time.perf_counter(), time.thread_time())]
    memory = {}

    def beat() -> None:
        beats.append((time.perf_counter(), time.thread_time()))
        if (number := field()) is None:
            loop.quit()
        elif number not in memory:
            memory[number] = process.memory_info().rss / 1e6

    timer = QTimer(interval=10, timerType=Qt.TimerType.PreciseTimer)
    timer.timeout.connect(beat)
    timer.start()
    loop.exec()
    timer.stop()
    return 1000 * np.diff(beats, axis=0), memory


def figures(
    name: str, gaps_ms: np.ndarray, memory: dict[int, float], limits: dict[str, Limits]
) -> Iterator[Figure]:
    # The first third holds the imports, the compiling and the first layers.
    _, middle, last = np.array_split(np.array(list(memory.items())), 3)
    (first_at, first_mb), (last_at, last_mb) = (np.median(part, axis=0) for part in (middle, last))
    wall_ms, processor_ms = gaps_ms.T
    values = {
        "longest stall, ms": wall_ms.max(),
        "99% of turns under, ms": np.percentile(wall_ms, 99),
        "longest turn, ms of processor time": processor_ms.max(),
        "MB in the middle": first_mb,
        "MB at the end": last_mb,
        "MB more for each field": (last_mb - first_mb) / (last_at - first_at),
    }
    return figures_of(name, values, dict.fromkeys(values, ANY) | limits)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--fields", type=int, default=300)
    parser.add_argument("--side", type=int, default=2048, help="of an image, in pixels")
    parser.add_argument("--quick", action="store_true", help="9 small fields")
    options = parser.parse_args()
    if options.quick:
        options.fields, options.side = 9, 256
    synthetic = {"shape": [options.side] * 2, "cells_per_field": 60 * (options.side / 2048) ** 2}
    plan = Plan.from_mapping(
        {
            "microscope": "demo",
            "specimen": {"synthetic": synthetic, "pixel_size_um": 0.325},
            "plate": "96-well",
            "fields_per_well": math.ceil(options.fields / 96) + 1,
            "strategy": "scan",
            "channels": [
                {"name": "GFP", "preset": "FITC", "exposure_ms": 300},
                {"name": "DNA", "preset": "DAPI", "exposure_ms": 100, "role": "nuclei"},
            ],
        }
    )
    field_mb = 2 * 2 * options.side**2 / 1e6
    limits = {
        "longest stall, ms": at_most(MOST_STALL_MS),
        "MB more for each field": at_most(MOST_KEPT * field_mb),
    }
    if options.quick:
        limits = QUICK_LIMITS
    viewer, dock = open_window()
    viewer.window.set_geometry(0, 0, 1366, 700)
    watch, opened = dock.watch, time.monotonic()
    follow(lambda: 0 if time.monotonic() < opened + 1 or not dock.setup.settled else None)

    def running() -> int | None:
        fields = watch.latest.summary["fields"] if watch.latest else 0
        if fields > options.fields and not dock.runner.stopping:
            dock.stop.click()
        return fields if dock.runner.doing else None

    def replaying() -> int | None:
        field = watch.slider.value() // 2
        if watch.settled:
            if field >= options.fields:
                return None
            watch.slider.setValue(2 * field + 2)
        return field

    with tempfile.TemporaryDirectory() as folder:
        dock.setup.out.setText(folder)
        dock.start(plan)
        in_run = figures("run", *follow(running), limits)
        was_stopped = dock.session and dock.session.summary["stop_reason"] == "stopped"
        if not was_stopped:
            sys.exit("The run ended before it had taken its fields.")
        dock.tabs.setCurrentIndex(REPLAY)
        watch.slider.setValue(0)
        in_replay = figures("replay", *follow(replaying), limits)
        viewer.close()
    print(f"{os.cpu_count()} cores, load {psutil.getloadavg()[1]:.1f} over the last five minutes")
    hold([*in_run, *in_replay])


if __name__ == "__main__":
    main()
