"""Focus locks as real ones behave: a stale state, a Z that lags, and an offset that takes time."""

import time

import pytest

from nextfield.acquire.errors import HardwareError
from nextfield.acquire.microscope import Rig
from support.bridge import Bridge
from support.microscope import RIG, SURFACE, write_list

LAG_S = 0.15
STACK = {"channels": [{"name": "GFP", "exposure_ms": 1, "z": {"range_um": 4, "step_um": 2}}]}


def lock(still_s=0.0, **focus):
    settings = {"method": "lock", "lock": {"wait_s": 0.05, "still_s": still_s}}
    return {"devices": {"lock": "PFS"}, "focus": settings | focus, "timeout_s": 0.5}


def test_the_lock_is_switched_on_and_off_once_before_anything_moves(lab):
    lab.fit_lock(lambda x, y: 2.0)
    lab.arm(**lock())
    for well in ("A02", "A03"):
        lab.take(well)
    made = [call[-1] for call in lab.made("enableContinuousFocus", "setXYPosition")]
    assert [step if isinstance(step, bool) else "go" for step in made] == [
        *(False, True, False),
        *("go", True, False, "go", True),
    ]


@pytest.mark.parametrize("is_on", [False, True])
def test_a_lock_whose_state_is_stale_is_refused_before_anything_moves(lab, is_on):
    lab.fit_lock(lambda x, y: 2.0)
    lab.real.enableContinuousFocus(is_on)
    lab.freeze_lock_state()
    lab.arm(**lock())
    with pytest.raises(HardwareError, match="focus lock PFS does not answer"):
        lab.take("A02")
    assert not lab.made("setXYPosition", "setPosition", "snapImage")
    assert not lab.real.isContinuousFocusEnabled()


def test_a_retracted_lens_has_its_lock_tested_at_the_first_field(lab):
    lab.real.setPosition("Drive", -150)
    lab.freeze_lock_state()
    heights = []
    lab.before("enableContinuousFocus", lambda on: on and heights.append(lab.z()))
    lab.arm(**lock(points=SURFACE["points"]), retract={"z_um": -150})
    with pytest.raises(HardwareError, match="does not answer"):
        lab.take("A01")
    assert heights == pytest.approx([10], abs=0.1)


def test_a_lock_that_says_it_is_out_of_range_at_the_start_is_not_refused(lab):
    def engage(on):
        if on and lab.real.getXPosition("Stage") < 5000:
            raise RuntimeError("Out of range")

    lab.fit_lock(lambda x, y: 2.0)
    lab.before("enableContinuousFocus", engage)
    lab.arm(**lock())
    assert lab.take("A02").z_um == 2


def test_z_is_not_driven_against_a_lock_that_hides_that_it_is_on(lab):
    lab.freeze_lock_state()
    lab.real.enableContinuousFocus(True)
    engaged = []
    lab.before("setPosition", lambda *_: engaged.append(lab.real.isContinuousFocusEnabled()))
    lab.arm(devices={"lock": "PFS"}, focus=SURFACE)
    lab.take("A02")
    assert engaged == [False]


@pytest.mark.parametrize("after_release", [False, True])
def test_a_channels_offset_is_added_to_the_true_height_although_z_lags(lab, after_release):
    places = [("A1-Site_0", 0, 0, {}), ("A1-Site_1", 500, 0, {}), ("A2", 9000, 0, {})]
    lab.fit_lock(lambda x, y: {0: 7.0, 500: 4.0, 9000: -3.0}[round(x)])
    lab.lag_z(LAG_S, after_release=after_release)
    heights = []
    lab.before("snapImage", lambda: heights.append(lab.z()))
    lab.arm(write_list(lab.folder, places), **lock(1.5 * LAG_S, offsets_um={"DAPI": 1}))
    visits = [("A01", 0, 0), ("A01", 1, 1), ("A02", 0, 1), ("A02", 0, 0)]
    recorded = [lab.take(*visit).z_um for visit in visits]
    assert heights == [7, 5, -2, -3]
    assert recorded[1:] == heights[1:]


def test_a_picture_waits_only_for_the_lock_to_hold(lab):
    lab.fit_lock(lambda x, y: x / 3000)
    lab.arm(**lock(still_s=60))
    frames = lab.stream(("A02", 0, 0), ("A02", 0, 1), ("A03", 0, 1))
    assert [frame.z_um for frame in frames] == pytest.approx([3, 3, 6], abs=0.11)
    assert [frame.settled_s for frame in frames] == [0, 0, 0]


@pytest.mark.parametrize("moves_z", [True, False])
def test_a_drive_that_reads_true_once_the_lock_is_off_is_waited_for_only_once(lab, moves_z):
    if moves_z:
        lab.fit_lock(lambda x, y: 3.0)
    lab.lag_z(LAG_S)
    lab.arm(STACK, **lock(1.5 * LAG_S))
    frames = [lab.take(well) for well in ("A02", "A03", "A04")]
    assert [frame.z_um for frame in frames] == [3 * moves_z] * 3
    assert [frame.settled_s > 0 for frame in frames] == [True, False, False]


def test_by_default_z_must_stand_still_for_longer_than_a_ti2_takes_to_report_it():
    assert Rig.model_validate(RIG | {"focus": {}}).focus.lock.still_s > 1


def test_a_lock_that_runs_off_behind_a_lagging_z_is_brought_back_and_then_mistrusted(lab):
    lab.fit_lock(lambda x, y: 90.0, capture_um=500)
    lab.lag_z(LAG_S)
    travelled_at = []
    lab.before("setXYPosition", lambda *_: travelled_at.append(lab.z()))
    lab.arm(**lock(1.5 * LAG_S, max_step_um=30))
    lab.take("A02")
    assert lab.take("A03").fault == "no focus"
    assert travelled_at == [0, 0]
    assert (lab.z(), lab.real.isContinuousFocusEnabled()) == (0, False)


def test_a_lock_that_never_comes_to_rest_at_its_offset_gives_no_image(lab):
    lab.fit_lock(lambda x, y: 3.0 * (lab.counts["isContinuousFocusLocked"] % 2))
    plan = write_list(lab.folder, [("A2", 9000, 0, {"PFSOffset": 50})])
    rig = lock(lock={"wait_s": 0.05, "still_s": 0.05, "steps": 0})
    lab.arm(plan, **rig, limits={"lock_offset": [0, 300]})
    assert lab.take("A02").fault == "no focus"
    assert not lab.real.isContinuousFocusEnabled()


def test_an_offset_is_set_with_the_lock_on_and_the_exposure_waits_for_z_to_follow(lab):
    offset = {"from": 0.0, "to": 0.0, "at": 0.0}

    def focus_um(*_):
        share = min((time.monotonic() - offset["at"]) / 0.2, 1)
        return (offset["from"] + share * (offset["to"] - offset["from"])) / 50

    def move(device, value):
        if device == "PFSOffset":
            if not lab.real.isContinuousFocusEnabled():
                return
            offset.update({"from": offset["to"], "to": value, "at": time.monotonic()})
        lab.real.setPosition(device, value)

    lab.fit_lock(focus_um)
    lab.faults["setPosition"] = move
    heights = []
    lab.before("snapImage", lambda: heights.append(focus_um()))
    places = [
        (f"A1-Site_{n}", 500 * n, 0, {"PFSOffset": value}) for n, value in enumerate([250, 50, 50])
    ]
    lab.arm(write_list(lab.folder, places), **lock(0.1), limits={"lock_offset": [0, 300]})
    for field in range(3):
        lab.take("A01", field)
    assert heights == [5, 1, 1]
    assert [call[2] for call in lab.made("setPosition") if call[1] == "PFSOffset"] == [250, 50]


BETWEEN = {"wait_s": 0.05, "still_s": 0, "between_wells": True}


def test_the_rig_file_can_keep_the_lock_on_between_wells(lab):
    lab.fit_lock(lambda x, y: x / 3000)
    lab.arm(**lock(lock=BETWEEN))
    lab.take("A02")
    lab.calls.clear()
    assert lab.take("A03").z_um == pytest.approx(6, abs=0.11)
    assert not lab.made("enableContinuousFocus", "setPosition")
    lab.scope.close()
    retract = {"z_um": -150}
    assert "between_wells" in lab.problems(**lock(lock=BETWEEN), retract=retract)


def test_a_lock_that_runs_off_between_wells_is_let_go_and_the_stage_stopped(lab):
    lab.fit_lock(lambda x, y: 2.0)
    lab.arm(**lock(lock=BETWEEN, max_step_um=30))
    lab.take("A02")
    lab.real.setProperty("Stage", "Velocity", "1")
    lab.before("setXYPosition", lambda *_: lab.real.setPosition("Drive", 60))
    with pytest.raises(HardwareError, match="ran off between two wells"):
        lab.take("A03")
    assert not lab.real.isContinuousFocusEnabled()
    assert lab.made("stop") == [("stop", "Stage")]


@pytest.mark.parametrize("was_on", [False, True])
@pytest.mark.parametrize("plan", [None, STACK])
def test_the_lock_is_left_as_it_was_found(lab, was_on, plan):
    lab.fit_lock(lambda x, y: 2.0)
    lab.real.setAutoFocusDevice("PFS")
    lab.real.enableContinuousFocus(was_on)
    with lab.arm(plan, **lock()):
        lab.take("A02")
    assert lab.real.isContinuousFocusEnabled() == was_on


def test_the_lock_is_off_while_someone_may_move_the_stage(lab):
    lab.fit_lock(lambda x, y: 2.0)
    scope = lab.arm(**lock())
    lab.take("A02")
    scope.rest()
    assert not lab.real.isContinuousFocusEnabled()
    lab.push(500, 500)
    assert lab.take("A02", channel=1).z_um == 2


def test_the_lock_is_switched_off_when_the_program_is_killed(lab):
    lab.fit_lock(lambda x, y: 2.0)
    with Bridge(lab) as bridge:
        scope = lab.arm(connection={"port": bridge.port}, **lock() | {"timeout_s": 10})
        lab.take("A02")
        assert lab.real.isContinuousFocusEnabled()
        scope._link._hang_up()  # This is all that the core's process sees of a kill.
        scope._link.process.wait(60)
        assert not lab.real.isContinuousFocusEnabled()
        scope.close()


def on_piezo(**focus):
    rig = lock(piezo_towards_sample="increasing", **focus)
    return rig | {"devices": {"lock": "PFS", "piezo": "Piezo"}, "limits": {"piezo_um": [-99, 99]}}


def test_a_stack_is_centred_on_the_piezo_that_the_lock_has_moved(lab):
    lab.fit_lock(lambda x, y: 6.0, piezo_sign=1)
    exposed, travelled_with = [], []
    lab.before("snapImage", lambda: exposed.append(lab.z() + lab.real.getPosition("Piezo")))
    lab.before("setXYPosition", lambda *_: travelled_with.append(lab.real.getPosition("Piezo")))
    lab.arm(STACK, **on_piezo())
    frames = [lab.take(well) for well in ("A02", "A03")]
    assert exposed == [4, 6, 8] * 2
    assert [(frame.z_um, frame.planes_z_um) for frame in frames] == [(6, (4, 6, 8))] * 2
    assert travelled_with == [0, 0]


def test_a_lock_that_runs_off_with_the_piezo_is_bounded_too(lab):
    lab.fit_lock(lambda x, y: 80.0, capture_um=500, piezo_sign=1)
    lab.arm(**on_piezo(max_step_um=20))
    assert lab.take("A02").fault == "no focus"
    assert (lab.z(), lab.real.getPosition("Piezo")) == (0, 0)


def test_a_lock_that_moves_a_drive_that_the_rig_does_not_name_ends_the_run(lab):
    lab.fit_lock(lambda x, y: 6.0, piezo_sign=1)
    lab.arm(**lock())
    with pytest.raises(HardwareError, match=r"moves Piezo, and not Drive.*devices\.piezo"):
        lab.take("A02")
    assert not lab.real.isContinuousFocusEnabled()
    assert not lab.made("snapImage")


def test_a_one_shot_device_is_given_its_offset_before_every_focus_and_is_not_asked_for_it(lab):
    offsets = []

    def glass_um(*_):
        """As on a Definite Focus, whose offset is an index that is used up."""
        return [2.0, 5.0][int(offsets.pop())] if offsets else lab.z()

    lab.fit_lock(glass_um)
    lab.before("setPosition", lambda device, value: device == "PFSOffset" and offsets.append(value))
    places = [
        (f"A{n}", 9000 * n, 0, {"PFSOffset": k, "Drive": 0}) for n, k in enumerate([1, 1, 0], 1)
    ]
    lab.arm(
        write_list(lab.folder, places), **lock(method="one-shot"), limits={"lock_offset": [0, 9]}
    )
    frames = [lab.take(well) for well in ("A01", "A02", "A03")]
    assert [frame.z_um for frame in frames] == [5, 5, 2]
    assert frames[0].lock_offset == {"PFSOffset": 1}
    assert ("getPosition", "PFSOffset") not in lab.calls
    assert ("enableContinuousFocus", True) not in lab.calls


def test_a_one_shot_device_that_is_on_and_reports_off_is_switched_off(lab):
    lab.fit_lock(lambda *_: 3.0)
    lab.freeze_lock_state()
    lab.real.enableContinuousFocus(True)
    lab.arm(**lock(method="one-shot"))
    lab.take("A02")
    assert not lab.real.isContinuousFocusEnabled()


def test_a_one_shot_device_needs_no_continuous_mode(lab):
    lab.fit_lock(lambda *_: 3.0)
    lab.fail("enableContinuousFocus")
    lab.arm(**lock(method="one-shot"))
    assert lab.take("A02").z_um == 3


@pytest.mark.parametrize(
    ("glass_um", "capture_um", "z_um"), [(15, 8, 15), (90, 500, 0), (90, 8, 0)]
)
def test_a_one_shot_device_is_tried_at_other_heights_and_bounded(lab, glass_um, capture_um, z_um):
    lab.fit_lock(lambda x, y: glass_um, capture_um)
    lab.arm(**lock(method="one-shot", max_step_um=30))
    frame = lab.take("A02")
    assert (frame.fault, lab.z()) == (None if z_um else "no focus", z_um)


def test_after_a_stack_a_lock_that_may_stay_on_finds_the_glass_on_the_way(lab):
    lab.fit_lock(lambda x, y: x / 3000)
    engaged = []
    lab.before("setXYPosition", lambda *_: engaged.append(lab.real.isContinuousFocusEnabled()))
    lab.arm(STACK, **lock(lock=BETWEEN))
    assert [lab.take(well).z_um for well in ("A02", "A03")] == pytest.approx([3, 6], abs=0.11)
    assert engaged == [False, True]
