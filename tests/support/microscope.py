"""A lab's microscope, made of the real core and demo devices, that records and can misbehave."""

import time
from collections import Counter

import numpy as np
import pymmcore
import yaml
from mm_test_adapters import device_adapter_path
from scipy.ndimage import gaussian_filter

from nextfield.acquire.microscope import CoreMicroscope, LightMeter, Overlap, Rig
from nextfield.acquire.plan import Plan, Position, Shot, build_layout, write_positions

# The core's default stage is the wrong one, and its default focus device a piezo.
_DEVICES = {
    "Cam": "DCam",
    "Cam2": "DCam",
    "Stage": "DXYStage",
    "Pipette": "DXYStage",
    "Drive": "DStage",
    "Piezo": "DStage",
    "PFSOffset": "DStage",
    "PFS": "DAutoFocus",
    "Turret": "DObjective",
    "Wheel": "DWheel",
    "Epi": "DShutter",
    "Laser": "DShutter",
    "Dia": "DShutter",
}
_STARTUP = [
    "Core,ChannelGroup,  Colours",
    "Turret,State,1",
    "Stage,Velocity,1000000000",
    *(f"{cam},OnCameraCCD{axis}Size,{size}" for cam in ("Cam", "Cam2")
      for axis, size in (("X", 96), ("Y", 64))),
    "Cam,PixelType,16bit",
    "Cam,BitDepth,12",
]  # fmt: skip
_PRESETS = {
    "GFP": ["Wheel,State,1"],
    " DAPI": ["Wheel,State,2"],
    "Laser": ["Wheel,State,3", "Laser,State,1"],
    "Slow": ["Wheel,State,4", "Cam,Exposure,500"],
    "Other camera": ["Wheel,State,5", "Core,Camera,Cam2", "Core,Focus,PFSOffset"],
    "Turns": ["Turret,State,3"],
    "Binned": ["Cam,Binning,2"],
    "Lifts": ["Drive,Position,250"],
    "Reloads": ["Core,Initialize,1"],
}
CONFIG = "\n".join(
    [
        "Property,Core,Initialize,0",
        "Device,Hub,DemoCamera,DHub",
        *(f"Device,{label},DemoCamera,{name}" for label, name in _DEVICES.items()),
        *(f"Parent,{label},Hub" for label in _DEVICES),
        "Property,Core,Initialize,1",
        "Property,Core,Camera,Cam",
        "Property,Core,XYStage,Pipette",
        "Property,Core,Focus,Piezo",
        "Property,Core,Shutter,Epi",
        "Property,Core,AutoShutter,0",
        *(f"ConfigGroup,  Colours,{k},{line}" for k, lines in _PRESETS.items() for line in lines),
        *(f"ConfigGroup,System,Startup,{line}" for line in _STARTUP),
        "ConfigPixelSize,10x,Turret,State,1",
        "PixelSize_um,10x,1.0",
        "ConfigPixelSize,10x oil,Turret,State,2",
        "PixelSize_um,10x oil,1.0",
        "",
    ]
)
SHUTTERS = ("Epi", "Laser", "Dia")
MOVES = ("setXYPosition", "setPosition", "enableContinuousFocus")
RIG = {
    "name": "lab",
    "devices": {"camera": "Cam", "xy": "Stage", "z": "Drive", "lock_offset": "PFSOffset"},
    "limits": {"x_um": [-5000, 105000], "y_um": [-5000, 70000], "z_um": [-200, 100]},
    "travel": {"settle_s": 0},
    "focus": {"towards_sample": "increasing", "lock": {"still_s": 0}},
    "shutters": {"also_close": ["Laser", "Dia"]},
    "timeout_s": 5,
}
PLAN = {
    "microscope": "lab",
    "plate": "96-well",
    "calibration": {"C03": [18000, 18000], "C10": [81000, 18000], "F03": [18000, 45000]},
    "fields_per_well": 2,
    "channels": [
        {"name": "GFP", "exposure_ms": 1},
        {"name": "DNA", "preset": "DAPI", "exposure_ms": 1, "role": "nuclei"},
    ],
}
CORNERS = [[0, 0, 10], [99000, 0, 20], [0, 63000, 30]]
TRIGGERED = {"exposure": "none"}
"""Shutters under which the light is just the exposure, however long a snap takes."""
SURFACE = {"method": "surface", "points": CORNERS}


def merged(base, changes):
    """`base` with `changes`, group by group."""
    return base | {
        key: merged(base[key], value)
        if isinstance(value, dict) and isinstance(base.get(key), dict)
        else value
        for key, value in changes.items()
    }


def write_config(folder, text=CONFIG):
    (folder / "lab.cfg").write_text(text, encoding="utf-8")
    return folder / "lab.cfg"


def write_rig(folder, **changes):
    """A rig file for the lab's microscope: headless, unless `connection` says otherwise."""
    write_config(folder)
    data = {"connection": {"config": "lab.cfg"}} | merged(RIG, changes)
    (folder / "rig.yaml").write_text(yaml.safe_dump(data), encoding="utf-8")
    return folder / "rig.yaml"


def write_list(folder, places, xy_stage="Stage"):
    """A position list from rows of name, x, y and one-axis values."""
    positions = [Position(name, "", x, y, axes, xy_stage, "") for name, x, y, axes in places]
    write_positions(folder / "list.pos", positions)
    return {"plate": None, "calibration": None, "positions": "list.pos", "fields_per_well": None}


class Lab:
    """Stands where a core does. `real` is the core itself, for looking and meddling unrecorded.

    Attributes
    ----------
    calls
        Every call made, as a name and arguments.
    faults
        By method's name, a function that is called in its place.
    """

    def __init__(self, folder, config=CONFIG):
        self.folder = folder
        self.real = pymmcore.CMMCore()
        self.real.setDeviceAdapterSearchPaths([device_adapter_path()])
        self.real.loadSystemConfiguration(str(write_config(folder, config)))
        self.calls = []
        self.faults = {}
        self.counts = Counter()
        self.scopes = []

    def __getattr__(self, name):
        method = getattr(self.real, name)

        def call(*args):
            self.calls.append((name, *args))
            self.counts[name] += 1
            return self.faults.get(name, method)(*args)

        return call

    def connect(self, plan=None, **rig):
        self.plan = Plan.from_mapping(PLAN | (plan or {}), self.folder)
        core = None if "connection" in rig else self
        self.scope = CoreMicroscope(Rig.model_validate(merged(RIG, rig)), core)
        self.scopes.append(self.scope)
        self.layout = build_layout(self.plan, field_size_um=self.scope.optics.field_size_um)
        return self.scope

    def problems(self, plan=None, **rig):
        with self.connect(plan, **rig) as scope:
            return "\n".join(scope.problems(self.plan, self.layout))

    def arm(self, plan=None, **rig):
        self.connect(plan, **rig).arm(self.plan, self.layout, confirmed=True)
        return self.scope

    def site(self, well, field=0):
        return self.layout.well(well).sites[field]

    def take(self, well, field=0, channel=0, **more):
        return self.scope.acquire(
            Shot.of(self.site(well, field), self.plan.channels[channel]), **more
        )

    def stream(self, *visits, meter=None):
        """Take shots back to back, as a run does. `frames` gets each as it is delivered."""
        self.frames = []
        overlap = Overlap(self.frames.append)
        for well, field, channel in visits:
            shot = Shot.of(self.site(well, field), self.plan.channels[channel])
            self.scope.take(shot, meter or LightMeter(), overlap)
        self.scope.flush()
        return self.frames

    def made(self, *names):
        return [call for call in self.calls if call[0] in names]

    def heights(self):
        return [call[2] for call in self.made("setPosition") if call[1] == "Drive"]

    def lit(self):
        return [name for name in SHUTTERS if self.real.getShutterOpen(name)]

    def z(self):
        return self.real.getPosition("Drive")

    def push(self, x_um, y_um):
        """Move the stage by hand."""
        self.real.setXYPosition("Stage", x_um, y_um)
        self.real.waitForDevice("Stage")

    def before(self, name, action):
        """Do something just before each call of a method."""
        method = self.faults.get(name, getattr(self.real, name))
        self.faults[name] = lambda *args: (action(*args), method(*args))[1]

    def show(self, draw):
        """Give the camera the picture that `draw` makes at the moment of each exposure."""
        exposed = []
        self.before("snapImage", lambda: exposed.__setitem__(slice(None), [draw()]))
        self.faults["getImage"] = lambda: exposed[0]

    def fail(self, name, *turns):
        """Make a method raise at these turns, counted from now and from 1, or else always."""
        start = self.counts[name]

        def maybe(*_):
            if not turns or self.counts[name] - start in turns:
                raise RuntimeError("Serial port timed out (17)")

        self.before(name, maybe)

    def creep(self, seconds):
        """Make the focus drive report idle at once, yet take this long over each move."""
        move = {"from": self.z(), "at": 0.0}

        def where(device):
            end = self.real.getPosition(device)
            share = min((time.monotonic() - move["at"]) / seconds, 1) if device == "Drive" else 1
            return move["from"] + (end - move["from"]) * share if share < 1 else end

        self.before(
            "setPosition", lambda *_: move.update({"from": where("Drive"), "at": time.monotonic()})
        )
        self.faults["getPosition"] = where
        return lambda: where("Drive")

    def fit_lock(self, glass_um, capture_um=8.0, piezo_sign=0):
        """Give the demo lock some physics. `glass_um(x, y)` is where it locks, or None.

        With a `piezo_sign`, it works through the piezo, which adds so much to Z for each µm.
        """

        def find_glass():
            z_um = glass_um(self.real.getXPosition("Stage"), self.real.getYPosition("Stage"))
            lift_um = piezo_sign * self.real.getPosition("Piezo")
            if z_um is None or abs(z_um - self.z() - lift_um) > capture_um:
                return False
            if piezo_sign:
                self.real.setPosition("Piezo", piezo_sign * (z_um - self.z()))
            else:
                self.real.setPosition("Drive", z_um)
            return True

        def focus_once():
            if not find_glass():
                raise RuntimeError("No glass in range")

        self.faults["isContinuousFocusLocked"] = lambda: (
            self.real.isContinuousFocusEnabled() and find_glass()
        )
        self.faults["fullFocus"] = focus_once

    def wire_trigger(self, drive, *, is_plugged_in=True):
        """Let the camera's sequence step a drive, with a call of `on_frame` for each frame."""
        self.real.setProperty(drive, "UseSequences", "Yes")
        self.is_stepping, self.on_frame = False, lambda: None
        loaded, frames = [], []

        def stream(count, *_):
            for number in range(count):
                if self.is_stepping and is_plugged_in:
                    self.real.setPosition(drive, loaded[number])
                self.on_frame()
                self.faults.get("snapImage", self.real.snapImage)()
                frames.append(self.faults.get("getImage", self.real.getImage)())

        self.faults |= {
            "loadStageSequence": lambda _, places: loaded.__setitem__(slice(None), places),
            "startStageSequence": lambda _: setattr(self, "is_stepping", True),
            "stopStageSequence": lambda _: setattr(self, "is_stepping", False),
            "clearCircularBuffer": frames.clear,
            "startSequenceAcquisition": stream,
            "getRemainingImageCount": lambda: len(frames),
            "popNextImage": lambda: frames.pop(0),
        }

    def run_sequences(self, *, period_s=None, lost=(), stalls_after=None):
        """Let the camera's sequence take its time, a frame for each exposure or each `period_s`.

        Each frame's pixels are its number. Those that are `lost` never reach the buffer, and after
        `stalls_after` frames none does, though the camera says that it runs.
        """
        run = {"began": 0.0, "ended": 0.0, "count": 0, "period_s": 1.0, "taken": 0}

        def exposed():
            elapsed_s = min(time.perf_counter(), run["ended"]) - run["began"]
            count = min(int(elapsed_s / run["period_s"]), run["count"])
            return count if stalls_after is None else min(count, stalls_after)

        def start(count, *_):
            own_s = period_s or self.real.getExposure() / 1000
            if self.real.getAutoShutter():
                self.real.setShutterOpen(True)
            run.update(
                began=time.perf_counter(), ended=np.inf, count=count, period_s=own_s, taken=0
            )

        def stop():
            if run["ended"] == np.inf:
                run["ended"] = time.perf_counter()
                if self.real.getAutoShutter():
                    self.real.setShutterOpen(False)

        def is_running():
            if exposed() == run["count"]:
                stop()
            return run["ended"] == np.inf

        def waiting():
            return [number for number in range(run["taken"], exposed()) if number not in lost]

        def pop():
            number = waiting()[0]
            run["taken"] = number + 1
            return np.full((64, 96), number, np.uint16)

        self.is_filming = lambda: run["ended"] == np.inf
        self.faults |= {
            "startSequenceAcquisition": start,
            "stopSequenceAcquisition": stop,
            "isSequenceRunning": is_running,
            "getRemainingImageCount": lambda: len(waiting()),
            "popNextImage": pop,
            "clearCircularBuffer": lambda: run.update(taken=exposed()),
        }

    def slow_wheel(self, seconds):
        """Make the filter wheel take this long to turn, which is more than the core will wait."""
        self.real.setDeviceDelayMs("Wheel", 1000 * seconds)
        self.real.setTimeoutMs(1)

    def put_in_series(self, shutter):
        """Make every picture dark unless `shutter` is open, as a turret's or a disk's does."""
        lit = []
        self.before("snapImage", lambda: lit.append(self.real.getShutterOpen(shutter)))
        self.faults["getImage"] = lambda: self.real.getImage() * lit[-1]

    def lag_z(self, seconds, *, after_release=False):
        """As on a Nikon Ti2: while the lock is on, Z is read from the drive only this often.

        With `after_release`, the reading stays as stale once the lock is off, until Z is driven.
        """
        last = {"z_um": self.z(), "at": time.monotonic(), "is_stale": False}
        self.before("enableContinuousFocus", lambda on: on and last.update(is_stale=after_release))
        self.before("setPosition", lambda *_: last.update(is_stale=False))
        read = self.faults.get("getPosition", self.real.getPosition)

        def reported(device):
            if device != "Drive":
                return read(device)
            lags = self.real.isContinuousFocusEnabled() or last["is_stale"]
            if not lags or time.monotonic() - last["at"] > seconds:
                last.update(z_um=read(device), at=time.monotonic())
            return last["z_um"]

        self.faults["getPosition"] = reported

    def freeze_lock_state(self):
        """As on some Nikon Tis: the lock works, but goes on reporting its present state."""
        state = self.real.isContinuousFocusEnabled()
        self.faults["isContinuousFocusEnabled"] = lambda: state


def show_cells(lab, focus_um):
    """Give the camera a picture that blurs away from `focus_um(x)`, or none where that is None."""
    rng = np.random.default_rng(0)
    spots = 30_000.0 * (rng.random((64, 96)) < 0.01)

    def image():
        z_um = focus_um(lab.real.getXPosition("Stage"))
        light = 0 if z_um is None else gaussian_filter(spots, np.hypot(0.8, (lab.z() - z_um) / 3))
        return rng.poisson(light + 100, spots.shape).astype(np.uint16)

    lab.show(image)
