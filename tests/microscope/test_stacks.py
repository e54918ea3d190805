"""A z-stack on a rig: its direction, its limits, the lock and the piezo."""

import pytest

from nextfield.acquire.errors import HardwareError, StoppedError
from nextfield.acquire.microscope import LightMeter
from nextfield.acquire.plan import Shot

PLAN = {"channels": [{"name": "GFP", "exposure_ms": 1, "z": {"range_um": 8, "step_um": 4}}]}
LOCK = {"devices": {"lock": "PFS"}, "focus": {"method": "lock"}}
PIEZO = {
    "devices": {"piezo": "Piezo"},
    "limits": {"piezo_um": [-50, 50]},
    "focus": {"piezo_towards_sample": "decreasing"},
}


@pytest.mark.parametrize(
    ("towards", "heights"), [("increasing", [6, 10, 14]), ("decreasing", [14, 10, 6])]
)
def test_a_stack_goes_towards_the_sample_and_returns_to_the_focus(lab, towards, heights):
    lab.real.setPosition("Drive", 10)
    lab.arm(PLAN, focus={"towards_sample": towards})
    lab.before("setPosition", lambda *_: lab.lit() and pytest.fail("Z moved with the light on."))
    frame = lab.take("B02")
    assert lab.heights() == [*heights, 10]
    assert (frame.data.shape, list(frame.planes_z_um), frame.z_um) == ((3, 64, 96), heights, 10)
    assert frame.light_ms == 3


def test_a_drive_that_overshoots_does_not_wander_from_stack_to_stack(lab):
    lab.arm(PLAN)
    lab.faults["setPosition"] = lambda device, z_um: lab.real.setPosition(device, z_um + 0.3)
    for _ in range(5):
        lab.take("B02")
    assert lab.z() == pytest.approx(0.3)


def test_the_lock_is_let_go_for_a_stack_and_holds_again_after_it(lab):
    lab.fit_lock(lambda *_: 5.0)
    lab.arm(PLAN, **LOCK)
    engaged = []
    lab.before("setPosition", lambda *_: engaged.append(lab.real.isContinuousFocusEnabled()))
    assert lab.take("B02").planes_z_um == (1, 5, 9)
    assert not any(engaged)
    assert lab.real.isContinuousFocusEnabled()
    assert lab.z() == 5


def test_a_piezo_takes_the_steps_and_the_drive_stands_still(lab):
    lab.arm(PLAN, **PIEZO)
    assert lab.take("B02").planes_z_um == (-4, 0, 4)
    assert lab.made("setPosition") == [("setPosition", "Piezo", z_um) for z_um in (4, 0, -4, 0)]


def test_a_piezo_that_a_fault_left_off_its_middle_keeps_the_stage_still(lab):
    lab.arm(PLAN, **PIEZO)
    lab.fail("setPosition", 2)
    with pytest.raises(HardwareError, match="timed out"):
        lab.take("B02")
    moves = lab.made("setXYPosition")
    with pytest.raises(HardwareError, match=r"Piezo is at 4\.0 µm"):
        lab.take("B03")
    assert lab.made("setXYPosition") == moves


def test_a_stack_is_shifted_to_stay_inside_the_limits(lab):
    lab.real.setPosition("Drive", 94)
    lab.arm(PLAN)
    frame = lab.scope.acquire(Shot.of(lab.site("B02"), lab.plan.pattern, centre_um=8))
    assert max(lab.heights()) <= 100
    assert frame.z_offsets_um == pytest.approx((-2, 2, 6), abs=0.001)


@pytest.mark.parametrize(
    ("z_um", "rig", "words"),
    [
        (98, {}, "would pass limits.z_um"),
        (0, {"focus": {"towards_sample": None}}, "needs focus.towards_sample"),
        (0, {"focus": {"max_stack_um": 5}}, "focus.max_stack_um, 5 µm"),
        (0, {"devices": {"piezo": "Piezo"}}, "limits.piezo_um, focus.piezo_towards_sample"),
        (0, PIEZO | {"limits": {"piezo_um": [0, 100]}}, "middle of limits.piezo_um, 50 µm"),
    ],
)
def test_a_stack_without_room_is_refused_before_anything_moves(lab, z_um, rig, words):
    lab.real.setPosition("Drive", z_um)
    assert words in lab.problems(PLAN, **rig)
    assert lab.made("setPosition") == []


def test_a_lock_that_the_rig_does_not_use_is_not_switched_off_for_a_stack(lab):
    lab.real.setAutoFocusDevice("PFS")
    lab.real.enableContinuousFocus(True)
    assert "a z-stack would switch it off" in lab.problems(PLAN, devices={"lock": "PFS"})


def test_a_stack_that_would_pass_the_light_cap_is_not_begun(lab):
    lab.arm(PLAN)
    assert lab.take("B02", meter=LightMeter(2.5)).fault == "light cap"
    assert lab.made("snapImage", "setPosition") == []


@pytest.mark.parametrize("error", [StoppedError, HardwareError])
def test_a_stack_that_is_cut_short_leaves_the_lens_in_focus_and_its_light_counted(lab, error):
    scope, meter = lab.arm(PLAN, retries=0), LightMeter()
    if error is StoppedError:
        lab.before("getImage", scope.interrupt)
    else:
        lab.fail("getImage")
    with pytest.raises(error):
        lab.take("B02", meter=meter)
    assert (lab.heights(), meter.given_ms, lab.lit()) == ([-4, 0], 1, [])
