"""A z-stack on a rig: its direction, its limits, the lock and the piezo."""

import threading
from contextlib import nullcontext

import numpy as np
import pytest

from nextfield.acquire.errors import HardwareError, StoppedError
from nextfield.acquire.microscope import LightMeter
from nextfield.acquire.plan import Shot
from support.bridge import Bridge
from support.microscope import TRIGGERED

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
    lab.arm(PLAN, focus={"towards_sample": towards}, shutters=TRIGGERED)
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


def test_the_lock_is_let_go_for_a_stack_and_holds_again_at_the_next_field(lab):
    lab.fit_lock(lambda *_: 5.0)
    lab.arm(PLAN, **LOCK)
    engaged = []
    lab.before("setPosition", lambda *_: engaged.append(lab.real.isContinuousFocusEnabled()))
    assert lab.take("B02").planes_z_um == (1, 5, 9)
    assert lab.z() == 5
    lab.fit_lock(lambda *_: 7.0)
    assert lab.take("B02", 1).planes_z_um == (3, 7, 11)
    assert not any(engaged)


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
    scope, meter = lab.arm(PLAN, retries=0, shutters=TRIGGERED), LightMeter()
    if error is StoppedError:
        lab.before("getImage", scope.interrupt)
    else:
        lab.fail("getImage")
    with pytest.raises(error):
        lab.take("B02", meter=meter)
    assert (max(lab.heights()), lab.z(), meter.given_ms, lab.lit()) == (0, 0, 1, [])


SEQUENCED = {"sequenced": True}


@pytest.mark.parametrize("drive", ["Drive", "Piezo"])
@pytest.mark.parametrize("is_bridged", [False, True])
def test_a_wired_rig_takes_a_stack_as_one_sequence(lab, drive, is_bridged):
    lab.wire_trigger(drive)
    seen = []
    lab.on_frame = lambda: seen.append((lab.real.getPosition(drive), lab.real.getAutoShutter()))
    rig = PIEZO if drive == "Piezo" else {}
    with Bridge(lab) as bridge:
        rig = rig | {"connection": {"port": bridge.port}} if is_bridged else rig
        with lab.arm(PLAN, stacks=SEQUENCED, **rig):
            frame = lab.take("B02")
            assert (lab.real.getPosition(drive), lab.is_stepping, lab.lit()) == (0, False, [])
    assert seen == [(z_um * (-1 if drive == "Piezo" else 1), True) for z_um in (-4, 0, 4)]
    assert (frame.data.shape, frame.planes_z_um) == ((3, 64, 96), (-4, 0, 4))
    assert frame.light_ms >= 3
    assert not lab.made("snapImage")


def test_the_demo_devices_own_sequence_gives_every_plane(lab):
    lab.real.setProperty("Piezo", "UseSequences", "Yes")
    lab.arm(PLAN, stacks=SEQUENCED, **PIEZO)
    assert [frame.data.shape for frame in lab.stream(("B02", 0, 0), ("B03", 0, 0))] == [
        (3, 64, 96)
    ] * 2
    assert (lab.real.isSequenceRunning(), lab.lit(), lab.made("snapImage")) == (False, [], [])


@pytest.mark.parametrize("is_stopped", [False, True])
def test_the_piezo_goes_to_a_sequences_first_plane_on_the_way(lab, is_stopped):
    lab.wire_trigger("Piezo")
    scope = lab.arm(PLAN, stacks=SEQUENCED, **PIEZO)
    on_the_way = []

    def look(device):
        if device == "Stage" and lab.made("setXYPosition"):
            on_the_way.append(lab.real.getPosition("Piezo"))
            if is_stopped:
                scope.interrupt()

    lab.before("deviceBusy", look)
    with pytest.raises(StoppedError) if is_stopped else nullcontext():
        lab.take("B02")
    assert on_the_way[0] == 4  # This piezo retreats as its place rises.
    assert lab.made("setPosition") == [("setPosition", "Piezo", 4), ("setPosition", "Piezo", 0)]


def test_a_drive_that_cannot_be_sequenced_is_refused(lab):
    assert "Drive cannot be sequenced" in lab.problems(PLAN, stacks=SEQUENCED)


def test_a_sequence_that_lacks_a_frame_is_taken_again_plane_by_plane(lab):
    lab.wire_trigger("Drive")
    stream = lab.faults["startSequenceAcquisition"]
    lab.faults["startSequenceAcquisition"] = lambda count, *rest: stream(count - 1, *rest)
    lab.arm(PLAN, stacks=SEQUENCED, shutters=TRIGGERED)
    frame = lab.take("B02")
    assert (frame.planes_z_um, frame.light_ms, len(lab.made("snapImage"))) == ((-4, 0, 4), 6, 3)


@pytest.mark.parametrize("how", ["stop", "fault", "kill"])
def test_a_sequence_ends_on_every_exit(lab, how):
    lab.real.setProperty("Drive", "UseSequences", "Yes")
    plan = {"channels": [PLAN["channels"][0] | {"exposure_ms": 500}]}
    scope = lab.arm(plan, stacks=SEQUENCED, retries=0)
    if how == "fault":
        lab.fail("getRemainingImageCount")
    else:
        end = scope.interrupt if how == "stop" else threading.Thread(target=scope._link.close).start
        lab.before(
            "getRemainingImageCount", lambda: lab.counts["getRemainingImageCount"] > 1 or end()
        )
    with pytest.raises((StoppedError, HardwareError, ValueError)):
        lab.take("B02")
    scope._link._adapter._thread.join(20 * (how == "kill"))
    assert (lab.real.isSequenceRunning(), lab.lit()) == (False, [])
    assert lab.made("stopStageSequence")


def test_the_rig_file_can_hold_the_shutter_open_and_that_time_counts_as_light(lab):
    lab.creep(0.05)
    lit = []
    lab.before("snapImage", lambda: lit.append((lab.lit(), lab.real.getAutoShutter())))
    lab.arm(PLAN, stacks={"shutter_open": True})
    assert lab.take("B02").light_ms >= 2 * 40
    assert (lit, lab.lit()) == ([(["Epi"], False)] * 3, [])
    assert lab.made("setShutterOpen").count(("setShutterOpen", "Epi", True)) == 1


@pytest.mark.parametrize("turn", [1, 2, 3])
def test_a_dropped_plane_is_taken_again_at_its_own_height(lab, turn):
    heights = []
    lab.before("snapImage", lambda: heights.append(lab.z()))
    lab.faults["getImage"] = lambda: np.full((64, 96), heights[-1] + 100, np.uint16)
    lab.fail("getImage", turn)
    lab.arm(PLAN)
    for frame in lab.stream(("B02", 0, 0), ("B03", 0, 0)):
        assert (frame.data[:, 0, 0].tolist(), frame.planes_z_um) == ([96, 100, 104], (-4, 0, 4))
    assert len(heights) == 7
