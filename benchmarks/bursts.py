"""Bursts: how many brief events they catch and for what light, how soon they begin, and how fast.

python benchmarks/bursts.py [events live speed] [--quick] [--rig B]

`events` runs in simulated time, with about the costs of the modelled rig B. `live` runs the same
plate on a modelled rig in real time, for a quarter of an hour, and `speed` for two minutes.
"""

import argparse
import math
import tempfile
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import yaml
from engine_plates import Scan, tilted
from engine_runs import Nextfield, Run, rig_of
from limits import ANY, Figure, at_least, at_most, hold, unless_overloaded
from numpy.typing import NDArray
from single_cell_plates import DNA, GFP, simulate, synthetic_plan
from timed_core import TimedCore, demo_config
from timed_devices import RIGS, Devices
from timed_sample import Sample, faults

from nextfield.acquire import Plan, RunState, Session
from nextfield.acquire.loop.clock import uptime_s
from nextfield.acquire.plan import Channel, Site, build_layout
from nextfield.acquire.specimens import SyntheticPlate

CHANNELS = [GFP | {"exposure_ms": 50}, DNA | {"exposure_ms": 30}]
TIMING = {"stage_mm_per_s": 7, "move_s": 0.1, "visit_s": 0.1, "switch_s": 0.06, "image_s": 0.1}
TIMING |= {"shutter_s": 0.07, "gap_s": 0.05}
_EVERY_S = 420  # In each field, from one event to the next on average.


class TimingCore(TimedCore):
    """Notes when the picture before each sequence was read out, and what followed.

    Attributes
    ----------
    delays_ms
        For each sequence: until it was asked for, and until its first exposure began.
    """

    def __init__(self, *given: Any, **optics: Any) -> None:
        super().__init__(*given, **optics)
        self.delays_ms: list[tuple[float, float]] = []
        self._read_out_s = math.nan

    def getImage(self, _channel: int = 0) -> NDArray[Any]:
        pixels = super().getImage()
        self._read_out_s = self.clock.now_s()
        return pixels

    def startSequenceAcquisition(self, *given: Any) -> None:
        asked_s = self.clock.now_s() - self._read_out_s
        super().startSequenceAcquisition(*given)
        exposed_s = self.clock.now_s() + self.devices.speeds.snap_s - self._read_out_s
        self.delays_ms.append((1000 * asked_s, 1000 * exposed_s))


def events_plan(seed: int, duration_s: float, every_s: float = _EVERY_S) -> Plan:
    """Three fields of 20 cells. One shows a warning for 10 s, and then an event of 2 s."""
    cells = {"responding": 0, "events": duration_s / every_s, "warning_s": 10, "event_s": 2}
    plate = {"seed": seed, "shape": [192, 192], "cells_per_field": 20, "variation": 0.6}
    burst = {"when": "change", "frames": 26, "interval_ms": 500, "most": 1000}
    time = {"duration_s": duration_s, "interval_s": 8, "burst": burst}
    keys = {"time": time, "channels": CHANNELS, "timing": TIMING}
    return synthetic_plan(3, plate | {"single_cells": cells | {"step": 0.05}}, 1.0, **keys)


def score(state: RunState, specimen: SyntheticPlate) -> Counter[str]:
    """An event is filmed if its field has a frame in it. A burst that has none is false."""
    tally = Counter(bursts=len(state.bursts), seconds=round(state.progress.seconds))
    tally["light_s"] = round(state.progress.light_ms.sum() / 1000)
    for well in state.wells:
        colony = specimen.colony(well, 0)
        assert colony is not None
        catches = np.zeros((len(colony.events), len(state.bursts.at(well, 0))), bool)
        for row, event in enumerate(colony.events):
            for column, burst in enumerate(state.bursts.at(well, 0)):
                catches[row, column] = any(event.start_s <= s < event.end_s for s in burst.times_s)
        tally.update(events=len(catches), filmed=int(catches.any(axis=1).sum()))
        tally["false"] += int((~catches.any(axis=0)).sum())
    return tally


def _of_events(name: str, tally: Counter[str], *, quick: bool) -> Iterator[Figure]:
    filmed, false = tally["filmed"] / tally["events"], tally["false"] / max(tally["bursts"], 1)
    yield Figure(
        f"{name}, filmed", filmed, at_least(0.5 if quick else 0.8), f"of {tally['events']}"
    )
    about = f"of {tally['bursts']}"
    yield Figure(f"{name}, false bursts", false, at_most(0.34 if quick else 0.1), about)
    light = tally["light_s"] / tally["seconds"]
    yield Figure(f"{name}, share of the time with light", light, ANY if quick else at_most(0.2))


def events(quick: bool, _: str) -> Iterator[Figure]:
    tally = Counter[str]()
    for seed in range(4, 5 if quick else 14):  # The constants were set on the seeds before.
        plan = events_plan(seed, 120, 100) if quick else events_plan(seed, 900)
        tally += score(simulate(plan), SyntheticPlate(plan))
    yield from _of_events("events", tally, quick=quick)


def on_modelled_rig(
    plan: Plan, rig: str, folder: Path, tick_s: float, *, is_preloaded: bool
) -> tuple[Session, TimingCore]:
    """Run a synthetic plan in real time. The cells change at each tick of the session's clock."""
    assert plan.time is not None
    specimen = SyntheticPlate(plan)
    (folder / "demo.cfg").write_text(demo_config(), encoding="utf-8")
    engine = Nextfield("surface" if RIGS[rig].lock_s is None else "lock")
    keys = rig_of(Run(rig, Scan(1, 1), engine), engine, tilted, folder / "demo.cfg")
    (folder / "rig.yaml").write_text(yaml.safe_dump(keys), encoding="utf-8")
    calibration = {"A01": [0, 0], "A12": [99_000, 0], "H01": [0, 63_000]}
    real = plan.with_changes(
        microscope=str(folder / "rig.yaml"), specimen=None, calibration=calibration
    )
    layout = build_layout(real, field_size_um=specimen.field_size_um)
    sites = [site for well in layout.wells for site in well.sites]

    @lru_cache(maxsize=None if is_preloaded else 8)
    def picture(well: str, channel: Channel, tick: int) -> NDArray[Any]:
        later = specimen.at(tick * tick_s)
        return np.asarray(later.expose(well, 0, channel.name, exposure_ms=channel.usual_ms))

    last = math.ceil(plan.time.duration_s / tick_s)
    for tick in range(last + 1) if is_preloaded else ():
        for site in sites:
            for channel in plan.channels:
                picture(site.well, channel, tick)

    def draw(site: Site, channel: Channel, *_: float) -> NDArray[Any]:
        clocked = session.state.clocked
        now_s = clocked.seconds + uptime_s() - clocked.uptime_s if clocked else 0.0
        return picture(site.well, channel, min(int(now_s / tick_s), last))

    dark = np.asarray(specimen.expose_nothing())
    sample = Sample(sites, plan.channels, draw, dark, is_preloaded=False)
    optics = {"pixel_size_um": specimen.pixel_size_um, "bit_depth": specimen.bit_depth or 16}
    core = TimingCore(Devices(RIGS[rig], tilted), sample, folder, **optics)
    session = Session(real, folder / "out", core=core, confirm=True, report=False)
    session.run()
    return session, core


def live(quick: bool, rig: str) -> Iterator[Figure]:
    plan = events_plan(14, 120, 100) if quick else events_plan(14, 900)
    with tempfile.TemporaryDirectory() as folder:
        session, core = on_modelled_rig(plan, rig, Path(folder), 0.25, is_preloaded=False)
        tally = score(session.state, SyntheticPlate(plan))
    yield from _of_events("live", tally, quick=quick)
    yield Figure("live, spoiled exposures", sum(faults(core.sample.exposures).values()), at_most(0))


def speed(quick: bool, rig: str) -> Iterator[Figure]:
    """One field of 512 × 512 pixels, in which some cell is nearly always about to change."""
    frames, duration_s = (20, 20) if quick else (200, 130)
    cells = {"responding": 0, "events": duration_s / 3, "warning_s": 2, "step": 0.02}
    plate = {"shape": [512, 512], "cells_per_field": 30, "variation": 0.6, "single_cells": cells}
    burst = {"when": "change", "frames": frames, "interval_ms": 50}
    time = {"duration_s": duration_s, "interval_s": 2, "burst": burst}
    plan = synthetic_plan(1, plate, 0.65, time=time, channels=CHANNELS, timing=TIMING)
    with tempfile.TemporaryDirectory() as folder:
        session, core = on_modelled_rig(plan, rig, Path(folder), 2, is_preloaded=True)
        table = session.bursts
    asked_ms, exposed_ms = np.median(core.delays_ms, axis=0)
    limits = unless_overloaded(at_most(1000 if quick else 100))
    about = f"the median of {len(table)} bursts"
    yield Figure("speed, ms from the read-out until the camera is asked", asked_ms, limits, about)
    yield Figure("speed, ms from the read-out until the first exposure", exposed_ms)
    yield Figure("speed, delay_ms as it is logged", np.median(table["delay_ms"].to_numpy(float)))
    rates = table["frames"] / table["duration_s"]
    yield Figure("speed, frames a second", rates.min(), unless_overloaded(at_least(19.5 - quick)))
    dropped = table["dropped"].to_numpy().sum()
    about = f"of {frames * len(table)}"
    yield Figure("speed, frames dropped", dropped, unless_overloaded(at_most(0)), about)
    yield Figure(
        "speed, spoiled exposures", sum(faults(core.sample.exposures).values()), at_most(0)
    )


def main() -> None:
    parts = {part.__name__: part for part in (events, live, speed)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=[*parts])
    parser.add_argument("--quick", action="store_true", help="one seed, and a short course")
    parser.add_argument("--rig", default="B", choices=[*RIGS])
    options = parser.parse_args()
    hold(figure for name in options.parts for figure in parts[name](options.quick, options.rig))


if __name__ == "__main__":
    main()
