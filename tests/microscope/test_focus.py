"""Safety rule 7, and each way to focus."""

import time

import pytest

from nextfield.acquire.errors import HardwareError, InputError, StoppedError
from support.microscope import CORNERS, SURFACE, TRIGGERED, show_cells, write_list

LOCK = {
    "devices": {"lock": "PFS"},
    "focus": {"method": "lock", "lock": {"wait_s": 0.02, "range_um": 20, "steps": 2}},
}


def with_focus(rig, **focus):
    return rig | {"focus": rig["focus"] | focus}


def forbid_driving_against_the_lock(lab):
    def check(device, _):
        assert device != "Drive" or not lab.real.isContinuousFocusEnabled()

    lab.before("setPosition", check)


def test_a_surface_follows_the_tilt_with_an_offset_for_each_channel(lab):
    lab.arm(focus=SURFACE | {"offsets_um": {"DAPI": -2}})
    visits = [("H12", 0), ("H12", 1), ("A01", 1), ("A01", 0)]
    assert [lab.take(well, channel=channel).z_um for well, channel in visits] == [40, 38, 8, 10]


def test_offsets_do_not_add_up_where_no_z_is_stored(lab):
    places = [("A1", 0, 0, {"Drive": 5}), ("A2", 9000, 0, {}), ("A3", 18000, 0, {})]
    lab.arm(write_list(lab.folder, places), focus={"method": "stored", "offsets_um": {"DAPI": 3}})
    visits = [("A02", 1), ("A03", 1), ("A02", 0)]
    assert [lab.take(well, channel=channel).z_um for well, channel in visits] == [3, 3, 0]


def test_a_surface_can_be_fitted_to_the_few_positions_that_store_z(lab):
    places = [(f"A{n}", x, y, {"Drive": z}) for n, (x, y, z) in enumerate(CORNERS, 1)]
    lab.arm(
        write_list(lab.folder, [*places, ("H12", 99000, 63000, {})]), focus={"method": "surface"}
    )
    assert lab.take("H12").z_um == 40


@pytest.mark.parametrize(
    ("points", "words"),
    [
        ([[0, 0, 10], [45000, 0, 12], [99000, 0, 15]], "lie in a line"),
        ([[0, 0, 10], [45000, 300, 12], [99000, 0, 15]], "lie in a line"),
        ([[0, 0, 10], [500, 0, 10], [0, 500, 10]], "too close together"),
        ([[0, 0, 10]] * 3, "lie in a line"),
        (CORNERS[:2], "2 do not make a surface"),
        ([*CORNERS, [99000, 63000, 95]], "off the plane"),
        ([[0, 0, 10], [99000, 0, 80], [0, 63000, 80]], "a Z outside limits.z_um"),
    ],
)
def test_a_degenerate_surface_is_refused(lab, points, words):
    with pytest.raises(InputError, match=words):
        lab.arm(focus={"method": "surface", "points": points})


def test_heights_that_are_far_apart_or_far_from_the_lens_are_refused(lab):
    assert "Z runs from 10.0 to 40.0" in lab.problems(focus=SURFACE | {"max_step_um": 25})
    lab.real.setPosition("Drive", -150)
    focus = SURFACE | {"max_step_um": 50}
    assert "Drive is at -150.0 µm, more than focus.max_step_um" in lab.problems(focus=focus)
    lab.arm(focus=focus, retract={"z_um": -150})  # As a crash in mid-travel leaves it.
    assert lab.take("A01").z_um == 10


def test_z_is_not_driven_against_a_lock_that_the_rig_does_not_name(lab):
    lab.arm(focus=SURFACE)
    lab.real.enableContinuousFocus(True)
    with pytest.raises(HardwareError, match="focus lock is engaged"):
        lab.take("B02")
    assert not lab.heights()
    lab.scope.close()
    assert "focus lock is engaged" in lab.problems(focus=SURFACE)


def test_a_lock_is_let_go_between_wells_and_for_offsets_and_kept_within_a_well(lab):
    lab.fit_lock(lambda x, y: x / 3000)
    forbid_driving_against_the_lock(lab)
    engaged = []
    lab.before("setXYPosition", lambda *_: engaged.append(lab.real.isContinuousFocusEnabled()))
    lab.real.enableContinuousFocus(True)
    lab.arm(**with_focus(LOCK, offsets_um={"DAPI": 1.5}))
    visits = [("A02", 0, 0), ("A02", 1, 0), ("A02", 1, 1), ("A03", 0, 1), ("A03", 0, 0)]
    heights = [lab.take(*visit).z_um for visit in visits]
    assert heights == pytest.approx([3, 3, 4.5, 7.5, 6], abs=0.11)
    assert engaged == [False, True, False]


def test_a_lock_that_fails_for_a_while_after_a_move_is_waited_for(lab):
    moved = []
    lab.before("setXYPosition", lambda *_: moved.append(time.monotonic()))
    lab.fit_lock(lambda x, y: 4.0 if time.monotonic() - moved[-1] > 0.15 else None)
    lab.arm(**with_focus(LOCK, lock={"wait_s": 5, "steps": 0}))
    frame = lab.take("H12")
    assert (frame.fault, frame.z_um) == (None, 4)


def test_a_lost_lock_is_searched_for_within_bounds_and_a_hopeless_well_gets_no_light(lab):
    lab.fit_lock(lambda x, y: {1: 25.0, 2: None, 3: 26.0}[round(x / 9000)])
    forbid_driving_against_the_lock(lab)
    lab.arm(**LOCK, limits={"z_um": [-200, 40]})
    assert lab.take("A02").z_um == 25
    assert lab.heights() == [-10, 10, -20, 20]
    lab.calls.clear()
    frame = lab.take("A03")
    assert (frame.fault, frame.data, frame.light_ms) == ("no focus", None, 0)
    assert lab.heights() == [15, 35, 5, 25]
    assert not lab.real.isContinuousFocusEnabled()
    assert not lab.made("snapImage")
    assert lab.take("A04").z_um == 26


def test_a_lock_that_runs_off_with_the_lens_is_let_go(lab):
    lab.fit_lock(lambda x, y: 90.0, capture_um=500)
    lab.arm(**with_focus(LOCK, max_step_um=30))
    assert lab.take("A02").fault == "no focus"
    assert (lab.z(), lab.real.isContinuousFocusEnabled()) == (0, False)


def test_a_lock_that_drops_out_at_a_field_is_engaged_again(lab):
    lab.fit_lock(lambda x, y: 2.0)
    lab.arm(**LOCK)
    lab.take("A02")
    lab.real.enableContinuousFocus(False)
    lab.real.setPosition("Drive", -3)
    assert lab.take("A02", channel=1).z_um == 2


def test_a_stop_does_not_leave_the_lock_hunting(lab):
    scope = lab.arm(**with_focus(LOCK, lock={"wait_s": 60}))
    lab.faults["isContinuousFocusLocked"] = lambda: bool(scope.interrupt())
    with pytest.raises(StoppedError):
        lab.take("A02")
    assert not lab.real.isContinuousFocusEnabled()


def test_a_stored_lock_offset_goes_to_its_own_device_within_its_own_limits(lab):
    plan = write_list(lab.folder, [("A1", 0, 0, {"PFSOffset": 250})])
    assert "outside limits.lock_offset" in lab.problems(plan, **LOCK)
    assert "limits.lock_offset" in lab.problems(plan, **LOCK, limits={"lock_offset": [0, 200]})
    lab.arm(plan, **LOCK, limits={"lock_offset": [0, 300]})
    lab.take("A01")
    assert (lab.z(), lab.real.getPosition("PFSOffset")) == (0, 250)


SEARCH = {"method": "search", "search": {"range_um": 20, "steps": 4, "exposure_ms": 0.5}}
EVERY_WELL = SEARCH | {"search": SEARCH["search"] | {"every": "well"}}


def test_a_search_finds_focus_once_a_well_and_counts_its_light(lab):
    show_cells(lab, lambda x: 7.0 if x < 13000 else -4.0)
    lab.arm(focus=EVERY_WELL, shutters=TRIGGERED)
    turns = []
    first = lab.take("A02", before_light=lambda: turns.append(len(lab.made("snapImage"))))
    assert lab.heights()[:9] == [-20, -15, -10, -5, 0, 5, 10, 15, 20]
    frames = [first, lab.take("A03"), lab.take("A02", 1)]
    assert [frame.z_um for frame in frames] == pytest.approx([7, -4, 7], abs=1)
    assert [frame.light_ms for frame in frames] == [5.5, 5.5, 1]
    assert turns == [0]


def test_a_search_allows_for_the_offset_of_the_channel_that_it_uses(lab):
    show_cells(lab, lambda x: 7.0)
    lab.arm(focus=SEARCH | {"offsets_um": {"DAPI": 4}})
    heights = [lab.take("A02", channel=channel).z_um for channel in (1, 0)]
    assert heights == pytest.approx([7, 3], abs=1)


def test_a_search_stays_within_the_limits_and_does_not_trust_a_peak_at_its_edge(lab):
    show_cells(lab, lambda x: 18.0)
    lab.arm(focus=SEARCH, limits={"z_um": [-200, 12]}, shutters=TRIGGERED)
    frame = lab.take("A02")
    assert (frame.fault, frame.z_um, frame.light_ms) == ("no focus", 0, 3.5)
    assert max(lab.heights()) == 10


def test_what_a_search_found_cannot_carry_another_field_past_the_limits(lab):
    show_cells(lab, lambda x: 7.0)
    places = [("A1-Site_0", 0, 0, {"Drive": 0}), ("A1-Site_1", 500, 0, {"Drive": 28})]
    lab.arm(write_list(lab.folder, places), focus=EVERY_WELL, limits={"z_um": [-200, 30]})
    lab.take("A01")
    with pytest.raises(HardwareError, match="Refused to send Drive to 3"):
        lab.take("A01", 1)


def test_searches_cannot_walk_the_lens_towards_the_plate(lab):
    show_cells(lab, lambda x: 10 * x / 9000)
    lab.arm(focus=SEARCH | {"max_step_um": 40})
    faults = [lab.take(f"A{column:02}").fault for column in range(2, 9)]
    assert faults[:2] == [None, None]
    assert max(lab.heights()) <= 40


def test_an_empty_field_does_not_lead_a_search_astray(lab):
    show_cells(lab, lambda x: None)
    lab.arm(focus=SEARCH)
    frames = [lab.take(f"A{column:02}") for column in range(1, 9)]
    assert {(frame.fault, frame.z_um) for frame in frames} == {(None, 0)}


def test_a_search_focuses_the_demo_cameras_beads(lab):
    for key, value in {"Mode": "Fluorescent Beads", "BeadDensity": "500"}.items():
        lab.real.setProperty("Cam", key, value)
    lab.real.setFocusDevice("Drive")
    lab.real.setPosition("Drive", 8)
    lab.arm(focus=SEARCH | {"search": {"exposure_ms": 5}})
    assert lab.take("A01").z_um == pytest.approx(0, abs=1.5)
