"""One random change of objective with injected faults, audited from the calls to the core."""

from collections import Counter
from contextlib import suppress

import numpy as np

from nextfield.acquire.errors import NextfieldError
from nextfield.acquire.microscope import CoreMicroscope, Rig
from nextfield.acquire.plan import Plan, Shot, build_layout

from .microscope import PLAN, RIG, Lab, merged, write_list
from .survey import LABELS, LENS_CONFIG

_FALLIBLE = ["setPosition", "getPosition", "setProperty", "deviceBusy", "enableContinuousFocus"]


def _random_rig(rng):
    sign = int(rng.choice([-1, 1]))
    lenses = {
        label: {
            "pixel_size_um": size_um,
            "immersion": bool(rng.random() < 0.12),
            "limits": {"z_um": sorted([-sign * 200, sign * rng.uniform(15, 90)])},
        }
        for label, size_um in zip(LABELS, (1, 0.5, 0.25, 0.25), strict=False)
    }
    return merged(
        RIG,
        {
            "devices": {"objective": "Turret", "lock": "PFS"},
            "limits": {"z_um": [-200, 200]},
            "travel": {"slowest_mm_per_s": 1e4, "slowest_z_um_per_s": 1e5, "step_um": 5000},
            "focus": {
                "method": str(rng.choice(["stored", "lock"])),
                "towards_sample": "increasing" if sign > 0 else "decreasing",
                "lock": {"wait_s": 0.001},
            },
            "objectives": lenses,
            "nosepiece": {
                "z_um": -sign * 150,
                "turn": bool(rng.random() < 0.8),
                "empty": LABELS[4:] * int(rng.integers(2)),
            },
            "alignment": {"offsets_um": {name: [0, 0, rng.normal(0, 12)] for name in lenses}},
            "timeout_s": 0.4,
        },
    )


def _audit(lab, rig, broken):
    real, lenses, nosepiece = lab.real, rig["objectives"], rig["nosepiece"]

    def turn(device, _, label):
        if device != "Turret":
            return
        start, end = real.getState("Turret"), LABELS.index(label)
        up = [(start + step) % 6 for step in range((end - start) % 6 + 1)]
        down = [(start - step) % 6 for step in range((start - end) % 6 + 1)]
        # A nosepiece goes by the order of its positions, or else the shorter way round.
        ways = [up if end > start else down, *(w for w in (up, down) if len(w) <= 4)]
        for name in {LABELS[state] for way in ways for state in way} - {*nosepiece["empty"]}:
            if lenses.get(name, {"immersion": True})["immersion"]:
                broken.append(f"a turn past {name}")
        if not nosepiece["turn"] or abs(lab.z() - nosepiece["z_um"]) > 1:
            broken.append(f"a turn at {lab.z()}, with {nosepiece}")
        if lab.lit() or real.isContinuousFocusEnabled():
            broken.append("a turn with the light or the lock on")

    def z(device, z_um):
        low, high = lenses[real.getStateLabel("Turret")]["limits"]["z_um"]
        if device == "Drive" and not low <= z_um <= high:
            broken.append(f"{real.getStateLabel('Turret')} sent to {z_um}")

    lab.before("setProperty", turn)
    lab.before("setPosition", z)


def lens_trial(seed, folder):
    """Return counts of what happened, and the safety rules that were broken."""
    rng = np.random.default_rng([seed, 1])
    lab, rig, tally, broken = Lab(folder, LENS_CONFIG), _random_rig(rng), Counter(), []
    start, end = rng.choice(LABELS[:4], 2, replace=False).tolist()
    lab.real.setStateLabel("Turret", start)
    lab.fit_lock(lambda *_: 3.0)
    places = [(f"A{n}", 9000.0 * n, 0.0, {"Drive": 3.0}) for n in (1, 2)]
    plan = Plan.from_mapping(PLAN | write_list(folder, places), folder)
    layout = build_layout(plan, field_size_um=(160, 160))
    first, second = (Shot.of(well.sites[0], plan.channels[0]) for well in layout.wells)
    with CoreMicroscope(Rig.model_validate(rig), lab, start) as scope:
        scope.arm(plan, layout, confirmed=True)
        scope.acquire(first)
        luck = rng.random()
        if luck < 0.25:
            lab.fail(str(rng.choice(_FALLIBLE)), rng.integers(1, 4))
        elif luck < 0.4:  # The drive or the nosepiece sticks, and reports no fault.
            lab.faults[str(rng.choice(["setPosition", "setProperty"]))] = lambda *_: None
        _audit(lab, rig, broken)
        try:
            is_done = scope.hand_over(end, second.site)
        except NextfieldError:
            tally["changes that failed"] += 1
        else:
            tally["objectives turned" if is_done else "objectives left to a person"] += 1
            is_safe = abs(lab.z() - rig["nosepiece"]["z_um"]) <= 1
            if not is_done and (lab.real.isContinuousFocusEnabled() or not is_safe):
                broken.append(f"a person was asked to turn it at {lab.z()}")
            snaps = lab.counts["snapImage"]
            with suppress(NextfieldError):
                scope.acquire(second)
                broken.append("an image after the change, without a confirmation")
            with suppress(NextfieldError):
                scope.arm(plan, layout, confirmed=True)
                scope.acquire(second)
            if lab.counts["snapImage"] > snaps and lab.real.getStateLabel("Turret") != end:
                broken.append("an image through the wrong lens")
        if lab.lit():
            broken.append(f"{lab.lit()} open after the change")
    return tally, broken
