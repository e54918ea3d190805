"""One random run with injected faults, audited from the calls that reached the core."""

import math
import threading
from collections import Counter
from contextlib import ExitStack
from dataclasses import replace

import numpy as np

from nextfield.acquire.errors import HardwareError, NextfieldError
from nextfield.acquire.microscope import LightMeter, Overlap
from nextfield.acquire.plan import Shot, Site

from .bridge import Bridge
from .burst_trials import Bursts
from .microscope import Lab, write_list

_FALLIBLE = [
    *("setXYPosition", "setPosition", "getXYPosition", "getPosition", "deviceBusy", "setConfig"),
    *("waitForDevice", "setExposure", "snapImage", "getImage", "setShutterOpen", "getShutterOpen"),
    *("enableContinuousFocus", "isContinuousFocusLocked", "setAutoShutter", "getROI"),
    *("fullFocus", "startStageSequence", "startSequenceAcquisition", "popNextImage"),
]
HABITS = {
    "shutters in series": 0.4,
    "a slow wheel": 0.3,
    "a Z that lags": 0.5,
    "a stale lock": 0.1,
    "a camera that hangs the bridge": 0.02,
}
"""What real rigs do, and the share of the runs that have each."""
OPTIONS = {
    "shots back to back": 0.7,
    "the lock on between wells": 0.5,
    "a lock that drives the piezo": 0.6,
    "sequenced stacks": 0.3,
    "the shutter held open": 0.3,
    "Z moving with the stage": 0.3,
}
"""Ways to save time, and the share of the runs that have each if their rig allows it."""
_LAG_S = 0.01
_LASTING = ("did not come to rest", "does not answer", "did not answer", "ran off")


def _glass_um(x_um, _):
    return None if int(x_um) % 4 == 0 else 12 * math.sin(x_um)


def _mark(x_um):
    """The grey level of every picture that is exposed about there."""
    return round(x_um / 1000) % 4096


def _lights(lab, rig):
    return [name for name in lab.lit() if name not in rig["shutters"].get("path", ())]


def _teach(lab, rig, habits, rng, held):
    """Give the devices these habits, and the rig file what its owner would write for them."""
    if "shutters in series" in habits:
        rig["shutters"] = {"path": ["Dia"], "also_close": ["Laser"]}
        lab.real.setShutterOpen("Dia", bool(rng.integers(2)))
    if "a slow wheel" in habits:
        lab.slow_wheel(_LAG_S)
    if "a Z that lags" in habits:
        lab.lag_z(_LAG_S)
        rig["focus"]["lock"]["still_s"] = 1.5 * _LAG_S
    if "a stale lock" in habits:
        lab.real.enableContinuousFocus(bool(rng.integers(2)))
        lab.freeze_lock_state()
        lab.real.enableContinuousFocus(bool(rng.integers(2)))
    if "a camera that hangs the bridge" in habits:
        rig["connection"] = {"port": held.enter_context(Bridge(lab)).port}
        released, turn = threading.Event(), rng.integers(1, 4)
        held.callback(released.set)

        def hang():
            if lab.counts["snapImage"] == turn:
                lab.real.setShutterOpen("Epi", True)  # As the auto-shutter does.
                released.wait(60)

        lab.before("snapImage", hang)


def _random_rig(rng):
    method = str(rng.choice(["none", "stored", "surface", "lock", "lock", "one-shot", "search"]))
    sign = int(rng.choice([-1, 1]))
    every = str(rng.choice(["doubt", "well"]))
    lows = rng.uniform(5000, 60_000, (rng.integers(4), 2)).tolist()
    rig = {
        "devices": {"lock": "PFS"},
        "limits": {
            "x_um": [-rng.uniform(0, 3000), rng.uniform(95_000, 120_000)],
            "y_um": [-rng.uniform(0, 3000), rng.uniform(60_000, 80_000)],
            "z_um": sorted([-sign * 150, sign * rng.uniform(15, 60)]),
        },
        "keep_out": [
            {"x_um": [x, x + rng.uniform(100, 6000)], "y_um": [y, y + rng.uniform(100, 20_000)]}
            for x, y in lows
        ],
        "travel": {"slowest_mm_per_s": 1e4, "slowest_z_um_per_s": 1e5},
        "focus": {
            "method": method,
            "towards_sample": "increasing" if sign > 0 else "decreasing",
            "lock": {"wait_s": 0.001},
            "search": {"range_um": 40, "steps": 2, "exposure_ms": 0.1, "every": every},
        },
        "shutters": {},
        "retries": int(rng.integers(3)),
        "timeout_s": 1,
    }
    if method != "none" and rng.random() < 0.5:
        rig["focus"]["offsets_um"] = {"DAPI": rng.uniform(-4, 4)}
    if method != "none" and rng.random() < 0.5:
        rig["retract"] = {"z_um": -sign * 120, "beyond_um": 1000}
    if rng.random() < 0.2:
        rig["travel"]["step_um"] = 15_000
    return rig


def _with_stacks(rng, rig, channels):
    """Give some channels an automatic exposure and some a stack, and some rigs a piezo."""
    for channel in channels:
        if rng.random() < 0.5:
            channel["exposure_ms"] = {"min": 0.05, "max": 0.4}
        if rng.random() < 0.4:
            range_um = rng.uniform(1, 14) if rng.random() < 0.9 else 35
            channel["z"] = {"range_um": range_um, "step_um": range_um / rng.integers(1, 4)}
    if rng.random() < 0.3:
        rig["devices"]["piezo"] = "Piezo"
        rig["limits"]["piezo_um"] = [-(half_um := rng.uniform(4, 20)), half_um]
        rig["focus"]["piezo_towards_sample"] = str(rng.choice(["increasing", "decreasing"]))


def _with_options(rng, lab, rig):
    """Draw the ways to save time, set them in the rig file, and return those that apply."""
    focus, piezo = rig["focus"], rig["devices"].get("piezo")
    ruled_out = {
        "the lock on between wells": focus["method"] != "lock" or "retract" in rig,
        "a lock that drives the piezo": not (piezo and focus["method"] in ("lock", "one-shot")),
    }
    options = [k for k, share in OPTIONS.items() if rng.random() < share and not ruled_out.get(k)]
    focus["lock"]["between_wells"] = "the lock on between wells" in options
    rig["stacks"] = {
        "sequenced": "sequenced stacks" in options,
        "shutter_open": "the shutter held open" in options,
    }
    rig["travel"]["z_together_um"] = 6 if "Z moving with the stage" in options else 0.5
    if "sequenced stacks" in options:
        lab.wire_trigger(piezo or "Drive")
    drives_piezo = "a lock that drives the piezo" in options
    lab.fit_lock(_glass_um, piezo_sign=_lift_um(lab, rig, 1) if drives_piezo else 0)
    return options


def _lift_um(lab, rig, piezo_um=None):
    """What the piezo adds to the focus drive's height."""
    focus = rig["focus"]
    same = focus.get("piezo_towards_sample", focus["towards_sample"]) == focus["towards_sample"]
    return (1 if same else -1) * (lab.real.getPosition("Piezo") if piezo_um is None else piezo_um)


def _audit(lab, rig, broken, asked, bursts):
    """Judge each command as it arrives, by the rig's own numbers and the devices' own state."""
    real, limits, focus = lab.real, rig["limits"], rig["focus"]
    sign = 1 if focus["towards_sample"] == "increasing" else -1
    travel = {"is_under_way": False, "nearest_um": None, "well": None, "was_on": False}

    def xy(device, x_um, y_um):
        here = real.getXPosition("Stage"), real.getYPosition("Stage")
        if device != "Stage" or not all(
            limits[key][0] <= value <= limits[key][1]
            for key, value in (("x_um", x_um), ("y_um", y_um))
        ):
            broken.append(f"{device} sent to {x_um}, {y_um}")
        (x0, x1), (y0, y1) = sorted([here[0], x_um]), sorted([here[1], y_um])
        for box in rig["keep_out"]:
            (left, right), (top, bottom) = box["x_um"], box["y_um"]
            if x0 <= right and x1 >= left and y0 <= bottom and y1 >= top:
                broken.append(f"the move from {here} to {x_um}, {y_um} can cross {box}")
        retract = rig.get("retract")
        if retract and max(x1 - x0, y1 - y0) > 1001 and abs(lab.z() - retract["z_um"]) > 1:
            broken.append(f"travel with the lens at {lab.z()}")
        if lit := _lights(lab, rig):
            broken.append(f"travel with {lit} open")
        is_on, well = real.isContinuousFocusEnabled(), asked["shot"].site.well
        is_retreat = _lift_um(lab, rig) * sign < 0
        may_lead = rig.get("stacks", {}).get("sequenced") and is_retreat
        # A lock that loses the glass on the way leaves the piezo where it was, until the arrival.
        was_on = is_on or (travel["was_on"] and well == travel["well"])
        if abs(real.getPosition("Piezo")) > 0.5 and not was_on and not may_lead:
            broken.append("travel with the piezo away from its focus")
        is_between = well != travel["well"] and not asked["is_retake_due"]()
        if (
            is_on
            and is_between
            and focus["method"] == "lock"
            and not focus["lock"]["between_wells"]
        ):
            broken.append("travel between wells with the lock on")
        travel.update(is_under_way=True, nearest_um=sign * lab.z(), well=well, was_on=was_on)
        travel["preset"] = asked["shot"].preset

    def arrived(*_):
        travel["is_under_way"] = False

    def z(device, z_um):
        is_flat = not asked["has_stack"]()
        if device == rig["devices"].get("piezo"):
            low, high = limits["piezo_um"]
            lift_um = _lift_um(lab, rig, z_um)
            is_within = limits["z_um"][0] <= lab.z() + lift_um <= limits["z_um"][1]
            if not low <= z_um <= high or (z_um and not is_within):
                broken.append(f"the piezo sent to {z_um}, with the drive at {lab.z()}")
        elif device != "Drive" or not limits["z_um"][0] <= z_um <= limits["z_um"][1]:
            broken.append(f"{device} sent to {z_um}")
        if real.isContinuousFocusEnabled() or (rig["focus"]["method"] == "none" and is_flat):
            broken.append("Z driven when it should be left alone")
        if (lit := _lights(lab, rig)) and not rig["stacks"]["shutter_open"]:
            broken.append(f"Z driven with {lit} open")
        if device == "Piezo":  # It may retreat to a sequence's first plane, and come back.
            is_barred = not rig["stacks"]["sequenced"] or _lift_um(lab, rig, z_um) * sign > 0
        else:
            is_barred = abs(z_um - lab.z()) > rig["travel"]["z_together_um"] + 0.01
        if travel["is_under_way"] and is_barred:
            broken.append(f"{device} driven to {z_um} while the stage moved")

    def load(device, places_um):
        for place_um in places_um:
            z(device, place_um)

    def snap():
        travel["was_on"] = False
        if not asked["has_told"] and not asked["is_retake_due"]():
            broken.append("light before the caller had stored the last image")
        is_mapped = focus["method"] in ("stored", "surface") and not asked["has_stack"]()
        if (nearest_um := travel.pop("nearest_um", None)) is not None and is_mapped:
            slack_um = rig["travel"]["z_together_um"] + 0.01
            if travel["preset"] != asked["shot"].preset:  # That shot ended without light.
                slack_um += abs(focus.get("offsets_um", {}).get("DAPI", 0))
            if nearest_um > sign * lab.z() + slack_um and not asked["was_cut_short"]:
                broken.append(f"travel at {sign * nearest_um} to a field at {lab.z()}")
        asked["left_ms"] -= real.getExposure()
        if asked["left_ms"] < -0.03:  # The core rounds an exposure to 0.01 ms.
            broken.append("an exposure past the light cap")
        if not all(map(real.getShutterOpen, rig["shutters"].get("path", ()))):
            broken.append("an exposure with the light path closed")
        if real.deviceBusy("Wheel"):
            broken.append("an exposure while the wheel turned")
        if focus["method"] in ("lock", "one-shot"):
            offsets_um = rig["focus"].get("offsets_um", {}) if real.getState("Wheel") == 2 else {}
            glass_um = _glass_um(*real.getXYPosition("Stage"))
            room_um = 15.5 if asked["has_stack"]() else 0.5
            z_um = lab.z() + _lift_um(lab, rig) - offsets_um.get("DAPI", 0)
            if glass_um is None or abs(z_um - glass_um) > room_um:
                broken.append(f"an exposure at {lab.z()}, with the glass at {glass_um}")

    lab.before("snapImage", snap)
    bursts.audit(snap)
    lab.before("setXYPosition", xy)
    lab.before("setPosition", z)
    lab.before("loadStageSequence", load)
    for name in ("getXYPosition", "getXPosition"):
        lab.before(name, arrived)


def trial(seed, folder, habits=None):
    """Return counts of what happened, and the safety rules that were broken.

    The rig has the given `habits`, or else random ones.
    """
    rng = np.random.default_rng(seed)
    drawn = [name for name, share in HABITS.items() if rng.random() < share]
    with ExitStack() as held:
        return _trial(rng, folder, drawn if habits is None else habits, held)


def _trial(rng, folder, habits, held):
    lab, rig, tally, broken = Lab(folder), _random_rig(rng), Counter(), []
    places = [
        (f"A{n}", *rng.uniform(0, (100_000, 63_000)).tolist(), {"Drive": rng.normal(0, 8)})
        for n in range(1, 6)
    ]
    plan = write_list(folder, places) | {
        "channels": [
            {"name": str(rng.choice(["GFP", "Laser", "Other camera"])), "exposure_ms": 0.1},
            {"name": "DAPI", "exposure_ms": 0.1, "role": "nuclei"},
        ]
    }
    _with_stacks(rng, rig, plan["channels"])
    options = _with_options(rng, lab, rig)
    lab.show(lambda: np.full((64, 96), _mark(lab.real.getXPosition("Stage")), np.uint16))
    _teach(lab, rig, habits, rng, held)
    bursts = Bursts(lab, rng.spawn(1)[0], broken)
    tally.update(f"runs with {habit}" for habit in (*habits, *options))
    path_was_open, failing = lab.real.getShutterOpen("Dia"), rng.choice(_FALLIBLE, 3)
    for name in failing:
        lab.fail(
            str(name), *rng.integers(8, 60, 2).tolist() if "get" in name else [rng.integers(1, 9)]
        )
    if rng.random() < 0.05:
        lab.faults[str(rng.choice(["setXYPosition", "setPosition"]))] = lambda *_: None
    lock_was_on, awaited = lab.real.isContinuousFocusEnabled(), []
    # While two shots await their frames, the stage may be going back for the first of them.
    asked = {
        "has_stack": lambda: any(one.z_offsets_um != (0.0,) for one in [*awaited, asked["shot"]]),
        "is_retake_due": lambda: len(awaited) > 1 and awaited[0] is asked.get("dropped"),
        "was_cut_short": False,
    }

    def deliver(frame):
        shot = awaited.pop(0)
        site = shot.site
        kind = frame.fault or ("stacks" if len(shot.z_offsets_um) > 1 else "images")
        tally[bursts.judge_frame(frame) if shot.is_burst else kind] += 1
        if max(abs(frame.x_um - site.x_um), abs(frame.y_um - site.y_um)) > 3:
            broken.append(f"an image of {site} was taken at {frame.x_um}, {frame.y_um}")
        has_marks = frame.data is not None and not shot.is_burst
        if has_marks and set(np.unique(frame.data)) != {_mark(site.x_um)}:
            broken.append(f"the pixels that were delivered for {site} are of another place")

    def before_light():
        asked["has_told"] = len(awaited) == 1

    lab.before("getImage", lambda: asked.update(dropped=awaited[0] if awaited else None))
    _audit(lab, rig, broken, asked, bursts)
    try:
        scope = lab.arm(plan, **rig)
    except NextfieldError:
        tally["runs refused"] += 1
        if lab.made("setXYPosition", "setPosition", "snapImage"):
            broken.append("a refused run moved or exposed")
    else:
        moves, stops = [], []
        lab.before("setXYPosition", lambda *_: moves.pop() and scope.interrupt() if moves else None)
        lab.before("getImage", lambda: stops.pop() and scope.interrupt() if stops else None)
        for turn in range(12):
            site, luck = lab.site(f"A{rng.integers(1, 6):02}"), rng.random()
            if luck < 0.2:
                x_um, y_um, z_um = rng.normal((50_000, 30_000, 0), (50_000, 30_000, 80)).tolist()
                x_um = math.nan if luck < 0.02 else x_um
                site = Site(well=site.well, field=9, x_um=x_um, y_um=y_um, axes={"Drive": z_um})
            moves[:] = [luck > 0.9]
            channel = lab.plan.channels[rng.integers(2)]
            exposure_ms = round(rng.uniform(*channel.range_ms), 2)
            shot = Shot.of(
                site,
                channel,
                exposure_ms,
                rng.uniform(-20, 20) * (rng.random() < 0.3) * bool(channel.z),
            )
            left_ms = rng.uniform(0, 20) if rng.random() < 0.3 else math.inf
            if channel.z and rng.random() < 0.2:
                stops[:] = [True, False]
            shot, left_ms = bursts.draw(replace(shot, round=turn // 3), left_ms)
            try:
                is_alone = "shots back to back" not in options or math.isfinite(left_ms)
                if is_alone:
                    scope.flush()
                asked.update(shot=shot, left_ms=left_ms, has_told=False)
                awaited.append(shot)
                with bursts.judging(shot, meter := LightMeter(left_ms), lambda: _lights(lab, rig)):
                    scope.take(shot, meter, Overlap(deliver, before_light, at_once=is_alone))
                if is_alone or turn == 11:
                    scope.flush()
                asked["was_cut_short"] = False
            except NextfieldError as error:
                awaited.clear()
                asked["was_cut_short"] = True
                tally["refusals, faults and stops"] += 1
                tally["lost connections"] += "did not answer" in str(error)
                if _lights(lab, rig) and "light is unknown" not in str(error):
                    broken.append(f"{lab.lit()} open after: {error}")
                if any(words in str(error) for words in _LASTING):
                    break
                is_free = _try(scope.rest, tally) or "a stale lock" in habits
                if not is_free and lab.real.isContinuousFocusEnabled() and not lock_was_on:
                    broken.append("the lock on in a pause")
    _try(lab.scope.close if lab.scopes else lambda: None, tally)
    if lit := _lights(lab, rig):
        broken.append(f"{lit} open at the end")
    if vars(lab).get("is_stepping"):
        broken.append("a sequence left running")
    can_switch = "enableContinuousFocus" not in failing and not tally["lost connections"]
    if can_switch and lab.real.isContinuousFocusEnabled() and not lock_was_on:
        broken.append("the lock left on")
    can_put_back = not {"setShutterOpen", "getShutterOpen", "waitForDevice"} & set(failing)
    if can_put_back and lab.real.getShutterOpen("Dia") != path_was_open:
        broken.append("the light path was not put back")
    tally["moves"] += len(lab.made("setXYPosition", "setPosition"))
    return tally, broken


def _try(action, tally):
    """Return whether it failed, and said so."""
    try:
        action()
    except HardwareError:
        tally["warnings about the light or the lock"] += 1
        return True
    return False
