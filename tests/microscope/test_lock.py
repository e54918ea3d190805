"""Focus locks as real ones behave: a stale state, a Z that lags, and an offset that takes time."""

import time

import pytest

from nextfield.acquire.errors import HardwareError
from nextfield.acquire.microscope import Rig
from nextfield.acquire.plan import Plan
from nextfield.acquire.session import check
from support.microscope import PLAN, RIG, SURFACE, write_list, write_rig

LAG_S = 0.15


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


def test_a_channels_offset_is_added_to_the_true_height_although_z_lags(lab):
    places = [("A1-Site_0", 0, 0, {}), ("A1-Site_1", 500, 0, {}), ("A2", 9000, 0, {})]
    lab.fit_lock(lambda x, y: {0: 7.0, 500: 4.0, 9000: -3.0}[round(x)])
    lab.lag_z(LAG_S)
    heights = []
    lab.before("snapImage", lambda: heights.append(lab.z()))
    lab.arm(write_list(lab.folder, places), **lock(1.5 * LAG_S, offsets_um={"DAPI": 1}))
    visits = [("A01", 0, 0), ("A01", 1, 1), ("A02", 0, 1), ("A02", 0, 0)]
    recorded = [lab.take(*visit).z_um for visit in visits]
    assert heights == recorded == [7, 5, -2, -3]


def test_by_default_z_must_stand_still_for_longer_than_a_ti2_takes_to_report_it():
    assert Rig.model_validate(RIG | {"focus": {}}).focus.lock.still_s > 1


def test_the_forecast_counts_the_wait_for_z(lab):
    def forecast(still_s):
        keys = PLAN | {"microscope": str(write_rig(lab.folder, **lock(still_s)))}
        return check(Plan.from_mapping(keys, lab.folder), core=lab)

    quick, slow = forecast(0), forecast(2)
    assert slow.least.seconds - quick.least.seconds == pytest.approx(96 * 2)
    assert slow.most.seconds - quick.most.seconds == pytest.approx(96 * 2)


def test_a_lock_that_runs_off_behind_a_lagging_z_gives_no_image(lab):
    lab.fit_lock(lambda x, y: 90.0, capture_um=500)
    lab.lag_z(LAG_S)
    lab.arm(**lock(1.5 * LAG_S, max_step_um=30))
    assert lab.take("A02").fault == "no focus"
    assert (lab.z(), lab.real.isContinuousFocusEnabled()) == (0, False)


def test_a_lock_that_never_comes_to_rest_gives_no_image(lab):
    lab.fit_lock(lambda x, y: 3.0 * (lab.counts["isContinuousFocusLocked"] % 2))
    lab.arm(**lock(lock={"wait_s": 0.05, "still_s": 0.05, "steps": 0}))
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
