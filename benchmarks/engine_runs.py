"""One run of either engine on one rig, and what is measured of it.

Both are timed alike: from the call that starts the run, with the core loaded and the plan or the
events made, to the moment at which the last image's file was written or renamed.
"""

import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd
import yaml
from engine_plates import Plate, Recorded, Scan, tilted, warped
from engine_rival import Mda, Rival, silence
from timed_core import (
    LOCK,
    NOSEPIECE,
    PIEZO,
    XY,
    SkippingClock,
    TimedCore,
    Z,
    demo_config,
    plain_core,
)
from timed_devices import PIEZO_RANGE_UM, RIGS, Devices, Glass
from timed_sample import faults, good_planes

from nextfield.acquire import Plan, Session
from nextfield.acquire.errors import NextfieldError

SEARCH_EXPOSURE_MS = 20  # The rig file's default, which no channel here shares.
_SLOWED = """
Delay,Filter,150
Delay,Shutter,10
ConfigGroup,System,Startup,XY,Velocity,15
ConfigGroup,System,Startup,Camera,ReadoutTime,30
"""


@dataclass(frozen=True)
class Nextfield:
    """nextfield, with a `focus.method` and the rig file's keys that differ from their defaults."""

    focus: str
    keys: tuple[tuple[str, Any], ...] = ()


@dataclass(frozen=True)
class Run:
    """An engine on a rig, which is `demo` or a key of `RIGS`.

    Attributes
    ----------
    warp
        The shape of a warped plate. By default it is flat and tilted.
    """

    rig: str
    plate: Scan | Recorded
    engine: Nextfield | Rival
    warp: str | None = None


@dataclass
class Result:
    """What came of a run. The demo devices cannot tell of their exposures.

    Attributes
    ----------
    failure
        Why the run was refused, or what broke it off.
    planes, good_planes
        How many the whole plan has, and how many of them the camera saw without a fault.
    processor_s
        The processor time of the engine, and of the modelled devices.
    faults
        The spoiled exposures by cause, apart from a search's wrong heights.
    simulated, retimed
        The summaries of the same plan in simulation, and in one with this run's learned timing.
    """

    failure: str | None = None
    seconds: float = 0.0
    processor_s: float = 0.0
    fields: int = 0
    planes: int = 0
    files: int = 0
    exposures: int | None = None
    good_planes: int | None = None
    search_images: int = 0
    faults: dict[str, int] = field(default_factory=dict)
    summary: dict[str, Any] = field(default_factory=dict)
    simulated: dict[str, Any] = field(default_factory=dict)
    retimed: dict[str, Any] = field(default_factory=dict)


def perform(run: Run) -> Result:
    silence()
    with tempfile.TemporaryDirectory() as name:
        try:
            return _perform(run, Path(name))
        except NextfieldError as error:
            return Result(failure=" ".join(str(error).replace(name, "").split()))


def _perform(run: Run, folder: Path) -> Result:
    glass = _glass(run)
    rig_file = folder / "rig.yaml"
    config = folder / "slowed.cfg"
    config.write_text(demo_config() + _SLOWED, encoding="utf-8")
    # The rival reads no rig file, but the plan that it follows must name one.
    own = run.engine if isinstance(run.engine, Nextfield) else Nextfield("none")
    rig_file.write_text(yaml.safe_dump(rig_of(run, own, glass, config)), encoding="utf-8")
    plate = run.plate.plate(folder, rig_file)
    core = None if run.rig == "demo" else _timed_core(run, plate, glass, folder)
    fields = sum(len(well.sites) for well in plate.layout.wells)
    planes = fields * sum(channel.planes for channel in plate.plan.channels)
    result = Result(fields=fields, planes=planes)
    out = folder / "out"

    if isinstance(run.engine, Rival):
        driven = core or plain_core(config)
        mda = Mda(driven, run.engine, plate.layout.wells, plate.plan.channels, glass)
        _time(lambda: mda.run(out / "images"), out, result)
    else:
        session = Session(plate.plan, out, core=core, confirm=True, report=False)
        _time(session.run, out, result)
        result.summary = _summary(session, run.plate)
        if isinstance(run.plate, Recorded):
            _simulate(run.plate, folder, result)
    if core is not None:
        _count_exposures(core, result)
    return result


def _glass(run: Run) -> Glass:
    if run.warp and isinstance(run.plate, Scan):
        return warped(run.warp, run.plate.seed)
    if run.rig == "demo":  # Its beads are sharp at a Z of 0.
        return lambda x_um, y_um: tilted(x_um, y_um) / 20
    return tilted


def _timed_core(run: Run, plate: Plate, glass: Glass, folder: Path) -> TimedCore:
    takes_time = run.rig != "instant"
    return TimedCore(
        Devices(RIGS[run.rig], glass),
        plate.sample(is_preloaded=takes_time),
        folder,
        pixel_size_um=plate.specimen.pixel_size_um,
        bit_depth=plate.specimen.bit_depth or 16,
        clock=None if takes_time else SkippingClock(),
    )


def rig_of(run: Run, engine: Nextfield, glass: Glass, config: Path) -> dict[str, Any]:
    """The rig file: what a rig must state, and then the engine's own keys."""
    rig: dict[str, Any] = {
        "connection": {"config": str(config)},
        "devices": {"camera": "Camera", "xy": XY, "z": Z, "objective": NOSEPIECE},
        "limits": {"x_um": [-10_000, 120_000], "y_um": [-10_000, 80_000], "z_um": [-250, 250]},
        "focus": {"method": engine.focus, "towards_sample": "increasing"},
    }
    if run.rig != "demo":
        rig["devices"]["piezo"] = PIEZO
        rig["limits"]["piezo_um"] = list(PIEZO_RANGE_UM)
        rig["focus"]["piezo_towards_sample"] = "increasing"
    if engine.focus == "lock":
        rig["devices"]["lock"] = LOCK
    if engine.focus == "surface":
        corners_um = ((0, 0), (99_000, 0), (0, 63_000))
        rig["focus"]["points"] = [[*corner_um, glass(*corner_um)] for corner_um in corners_um]
    for path, value in engine.keys:
        *groups, key = path.split(".")
        group = rig
        for name in groups:
            group = group.setdefault(name, {})
        group[key] = value
    return rig


def _time(work: Callable[[], object], out: Path, result: Result) -> None:
    started_s = time.time()
    started_processor_s = time.process_time()
    work()
    result.processor_s = time.process_time() - started_processor_s
    stats = [path.stat() for path in (out / "images").glob("*.tif")]
    result.files = len(stats)
    changes_s = [max(stat.st_mtime, stat.st_ctime) for stat in stats]
    result.seconds = max(changes_s, default=time.time()) - started_s


def _count_exposures(core: TimedCore, result: Result) -> None:
    """Count the exposures, of which a search's are out of focus on purpose."""
    sample = core.sample
    searches = [one for one in sample.exposures if one.exposure_ms == SEARCH_EXPOSURE_MS]
    images = [one for one in sample.exposures if one.exposure_ms != SEARCH_EXPOSURE_MS]
    spoiled_searches = [one for one in searches if one.fault not in (None, "wrong height")]
    result.search_images = len(searches)
    result.exposures = len(images)
    result.good_planes = good_planes(images)
    result.faults = faults([*images, *spoiled_searches])


def _summary(session: Session, plate: Scan | Recorded) -> dict[str, Any]:
    """The session's summary and, where the truth is known, the wells that it called wrongly."""
    summary = dict(session.summary)
    if isinstance(plate, Recorded):
        scored = pd.read_csv(plate.path / "truth.csv").merge(session.calls, on="well", how="left")
        summary["wrong"] = len(scored[scored["call"] != scored["class"]])
    return summary


def _simulate(plate: Recorded, folder: Path, result: Result) -> None:
    def summary(plan: Plan, name: str) -> dict[str, Any]:
        session = Session(plan, folder / name, report=False)
        session.run()
        return _summary(session, plate)

    plan = plate.simulated()
    result.simulated = summary(plan, "simulated")
    if timing := result.summary.get("timing"):
        result.retimed = summary(plan.with_changes(timing=timing), "retimed")
