"""Safety rules 1 to 6, 8, 9, 11 and 12 of docs/safety.md."""

import math
import threading
import time
from itertools import pairwise

import numpy as np
import pytest

from nextfield.acquire.errors import (
    HardwareError,
    InputError,
    InstrumentChangedError,
    StoppedError,
)
from nextfield.acquire.microscope import Rig
from nextfield.acquire.microscope.routes import Ground
from nextfield.acquire.plan import Area, Shot, Site
from support.microscope import MOVES, RIG, SURFACE, merged, write_list

CLIP = {"name": "clip", "x_um": [30000, 33000], "y_um": [-5000, 50000]}
RING = "A01-A12, H01-H12, B01-G01, B12-G12"


def path(lab, start=(0, 0)):
    return [start, *(call[2:] for call in lab.made("setXYPosition"))]


def crosses(leg, x_um, y_um):
    (x0, x1), (y0, y1) = (sorted(ends) for ends in zip(*leg, strict=True))
    return x0 <= x_um[1] and x1 >= x_um[0] and y0 <= y_um[1] and y1 >= y_um[0]


def test_nothing_moves_before_the_run_is_confirmed(lab):
    scope = lab.connect()
    assert scope.problems(lab.plan, lab.layout) == []
    with pytest.raises(HardwareError, match="confirmed"):
        scope.arm(lab.plan, lab.layout, confirmed=False)
    with pytest.raises(HardwareError, match="confirmed"):
        lab.take("B02")
    scope.close()
    assert all(call[0].startswith(("get", "is")) for call in lab.calls)


@pytest.mark.parametrize("key", ["x_um", "y_um", "z_um"])
def test_nothing_moves_without_limits(lab, key):
    with pytest.raises(InputError, match=f"limits.{key}: is not set"):
        lab.arm(limits={key: None})


def test_every_position_is_checked_before_the_first_move(lab):
    with pytest.raises(InputError, match=r"16 of the fields \(in A12, .*outside limits.x_um"):
        lab.arm(limits={"x_um": [-5000, 95000]})
    assert not lab.made(*MOVES)


@pytest.mark.parametrize(
    ("x_um", "y_um", "axes"),
    [
        (105000.1, 0, {}),
        (0, -5001, {}),
        (math.nan, 0, {}),
        (0, math.inf, {}),
        (31000, 100, {}),
        (0, 0, {"Drive": 100.5}),
        (0, 0, {"Drive": math.nan}),
        (0, 0, {"Drive": -150}),
        (0, 0, {"Piezo": 1}),
    ],
)
def test_a_site_from_a_planner_is_refused_and_never_clamped(lab, x_um, y_um, axes):
    plan = write_list(lab.folder, [("B2", 9000, 9000, {"Drive": 60})])
    scope = lab.arm(plan, keep_out=[CLIP], focus={"method": "stored"})
    lab.take("B02")
    lab.calls.clear()
    site = Site(well="B02", field=7, x_um=x_um, y_um=y_um, axes=axes)
    with pytest.raises(HardwareError, match="Refused"):
        scope.acquire(Shot.of(site, lab.plan.channels[0]))
    assert not lab.made(*MOVES, "snapImage")


def test_a_safe_site_from_a_planner_is_taken(lab):
    scope = lab.arm(focus=SURFACE)
    frame = scope.acquire(
        Shot.of(Site(well="new", field=0, x_um=49500, y_um=0), lab.plan.channels[0])
    )
    assert (frame.x_um, frame.y_um, frame.z_um) == (49500, 0, 15)


def test_a_missing_z_leaves_z_alone(lab):
    places = [("A1", 0, 0, {"Drive": 40}), ("A2", 9000, 0, {})]
    lab.real.setPosition("Drive", 55)
    lab.arm(write_list(lab.folder, places), focus={"method": "stored"})
    assert [lab.take(well).z_um for well in ("A02", "A01", "A02")] == [55, 40, 40]
    assert set(lab.heights()) == {40}


def test_devices_are_addressed_by_name_whatever_the_cores_defaults(lab):
    channels = [{"name": "Other camera", "exposure_ms": 1}]  # It also changes the focus device.
    lab.arm({"channels": channels}, focus=SURFACE)
    lab.take("A12")
    frame = lab.take("H01")
    assert lab.z() == pytest.approx(30, abs=0.1) == frame.z_um
    assert lab.real.getPosition("Piezo") == lab.real.getPosition("PFSOffset") == 0
    assert lab.real.getYPosition("Pipette") == 0


def test_the_direction_of_the_sample_is_never_guessed(lab):
    lab.real.setFocusDirection("Drive", 1)
    with pytest.raises(InputError, match=r"focus\.towards_sample: is not set"):
        lab.arm(focus=SURFACE | {"towards_sample": None})


@pytest.mark.parametrize(("way", "sign"), [("increasing", 1), ("decreasing", -1)])
def test_the_stage_travels_at_the_height_further_from_the_sample(lab, way, sign):
    lab.arm(focus=SURFACE | {"towards_sample": way})
    lab.take("A01")
    during = []
    lab.before("setXYPosition", lambda *_: during.append(lab.z()))
    lab.take("H01")
    lab.take("A01")
    assert during == pytest.approx([10, 10] if sign == 1 else [30, 30], abs=0.1)


def test_xy_waits_for_a_retraction_that_claims_to_be_over(lab):
    z_um = lab.creep(0.1)
    lab.arm(focus=SURFACE, retract={"z_um": -150, "beyond_um": 1000})
    during, exposed = [], []
    lab.before("setXYPosition", lambda *_: during.append(z_um()))
    lab.before("snapImage", lambda: exposed.append(z_um()))
    lab.take("A12")
    lab.take("A12", 1)
    assert during == pytest.approx([-150, 20], abs=0.6)
    assert exposed == pytest.approx([20, 20], abs=0.6)


def test_the_lens_stays_back_until_the_stage_has_arrived(lab):
    lab.real.setProperty("Stage", "Velocity", "1000")
    lab.arm(focus=SURFACE, retract={"z_um": -150})
    places = []
    lab.before("setPosition", lambda *_: places.append(lab.real.getXPosition("Stage")))
    lab.take("A12")
    assert places == pytest.approx([0, lab.site("A12").x_um], abs=0.1)


def test_a_retraction_that_fails_keeps_the_stage_still(lab):
    lab.arm(focus=SURFACE, retract={"z_um": -9}, travel={"slowest_z_um_per_s": 1e6}, timeout_s=0.5)
    lab.faults["setPosition"] = lambda *_: None
    with pytest.raises(HardwareError, match=r"Drive did not come to rest at -9\.0"):
        lab.take("A12")
    assert not lab.made("setXYPosition")


def test_an_immersion_lens_never_retracts_and_travels_slowly(lab):
    found = lab.problems(immersion=True, focus=SURFACE, retract={"z_um": -150})
    assert "retract: would break" in found
    assert "must travel slowly" in found
    travel = {"step_um": 2000, "stage_properties": {"Velocity": 5000}}
    speeds = set()
    lab.before("setXYPosition", lambda *_: speeds.add(lab.real.getProperty("Stage", "Velocity")))
    with lab.arm(immersion=True, travel=travel):
        lab.take("B03")
    assert np.abs(np.diff(path(lab), axis=0)).max() <= 2000
    assert list(map(float, speeds)) == [5000]
    assert float(lab.real.getProperty("Stage", "Velocity")) == 1e9


def test_a_long_move_outlasts_the_timeout_and_is_waited_for(lab):
    lab.real.setProperty("Stage", "Velocity", "100")
    lab.real.setTimeoutMs(200)
    lab.arm(timeout_s=0.5, travel={"settle_s": 0.05})
    exposed = []
    lab.before("snapImage", lambda: exposed.append(lab.real.getXPosition("Stage")))
    frame = lab.take("H12")
    assert exposed == pytest.approx([lab.site("H12").x_um], abs=0.1)
    assert frame.durations.travel_s > 0.9
    assert frame.durations.visit_s >= frame.settled_s > 0


def test_a_stage_that_is_there_but_still_busy_is_waited_for(lab):
    lab.arm()
    lab.take("A01")
    until = time.monotonic() + 0.1
    lab.faults["deviceBusy"] = lambda _: time.monotonic() < until
    lab.take("A02")
    assert time.monotonic() >= until


def test_a_move_that_does_not_arrive_is_a_fault_with_no_journey_home(lab):
    scope = lab.arm(timeout_s=0.5, travel={"slowest_mm_per_s": 1e4})
    lab.faults["setXYPosition"] = lambda name, x, y: lab.real.setXYPosition(name, x - 50, y)
    with pytest.raises(HardwareError, match=r"Stage did not come to rest.*obstruction"):
        lab.take("B02")
    scope.close()
    assert [call[0] for call in lab.made(*MOVES, "stop", "snapImage")] == ["setXYPosition", "stop"]


@pytest.mark.parametrize("stop", ["works", "is not supported", "does nothing"])
def test_a_drive_that_cannot_be_stopped_is_said_to_be_moving(lab, stop):
    lab.arm(focus=SURFACE, timeout_s=0.2, travel={"slowest_z_um_per_s": 1e6})
    lab.faults["setPosition"] = lambda *_: None
    if stop == "is not supported":
        lab.fail("stop")
    elif stop == "does nothing":
        lab.before("stop", lambda _: lab.faults.update(deviceBusy=lambda _: True))
    with pytest.raises(HardwareError, match="Drive did not come to rest") as error:
        lab.take("B02")
    assert ("may still be moving" in str(error.value)) == (stop != "works")


def test_a_device_error_names_the_device_and_the_remedy(lab):
    lab.arm(focus=SURFACE | {"points": [[x, y, 301] for x, y, _ in SURFACE["points"]],
                             "max_step_um": 400}, limits={"z_um": [-200, 400]})  # fmt: skip
    with pytest.raises(HardwareError, match=r"'Drive'.*out of range.*Check that this device"):
        lab.take("B02")


@pytest.mark.parametrize(
    ("preset", "words"),
    [
        ("Turns", "would set Turret's State to 3"),
        ("Binned", "would set Cam's Binning to 2"),
        ("Lifts", "would move Drive"),
        ("Reloads", "would reload the devices"),
    ],
)
def test_a_preset_may_not_turn_the_nosepiece_or_move_anything(lab, preset, words):
    with pytest.raises(InputError, match=words):
        lab.arm({"channels": [{"name": preset, "exposure_ms": 1}]})
    assert not lab.made("setConfig")


def test_a_preset_that_was_not_checked_is_not_applied(lab):
    scope = lab.arm()
    with pytest.raises(HardwareError, match="not checked"):
        scope.acquire(
            Shot.of(lab.site("A01"), lab.plan.pattern.model_copy(update={"preset": "Turns"}))
        )


def test_a_run_never_homes_zeroes_or_reloads(lab):
    with lab.arm(focus=SURFACE, retract={"z_um": -150}):
        lab.take("B02")
    commands = {call[0] for call in lab.calls if not call[0].startswith(("get", "is", "wait"))}
    assert commands == {
        *("setXYPosition", "setPosition", "deviceBusy", "setConfig"),
        *("setShutterOpen", "setAutoShutter", "setExposure", "snapImage"),
    }


def test_the_path_goes_around_a_keep_out_area(lab):
    lab.arm(keep_out=[CLIP])
    frame = lab.take("A12")
    assert frame.x_um == lab.site("A12").x_um
    assert not any(crosses(leg, CLIP["x_um"], CLIP["y_um"]) for leg in pairwise(path(lab)))
    assert all(-5000 <= y_um <= 70000 for _, y_um in path(lab))


def test_a_keep_out_area_that_bars_the_way_is_reported(lab):
    assert "close every way" in lab.problems(keep_out=[CLIP | {"y_um": [-5000, 70000]}])


def test_excluded_wells_are_never_visited_or_crossed(lab):
    lab.push(18000, 18000)
    scope = lab.arm({"exclude": f"{RING}, D05-E06"})
    for well in ("G11", "B02", "D11", "D02", "G02", "B11"):
        lab.take(well)
    assert len(lab.layout.excluded) == 40
    for leg in pairwise(path(lab, (18000, 18000))):
        assert not any(crosses(leg, area.x_um, area.y_um) for area in lab.layout.excluded)
        assert all(8000 < x_um < 91000 and 8000 < y_um < 55000 for x_um, y_um in leg)
    for site in (
        Site(well="B02", field=9, x_um=0, y_um=0),
        Site(well="A01", field=0, x_um=4500, y_um=4500),
    ):
        with pytest.raises(HardwareError, match=r"exclude.*A01|A01.*exclude"):
            scope.acquire(Shot.of(site, lab.plan.pattern))


def test_the_stage_can_leave_an_excluded_well_but_not_an_unsafe_place(lab):
    assert lab.problems({"exclude": RING}) == ""
    lab.push(31000, 100)
    assert "The stage is at (31000.0, 100.0) µm, which is inside" in lab.problems(keep_out=[CLIP])
    lab.push(-9000, 0)
    lab.real.setPosition("Drive", 150)
    found = lab.problems()
    assert "The stage is at (-9000.0" in found
    assert "Drive is at 150.0 µm, outside limits.z_um" in found


def test_no_travel_with_a_lens_that_was_raised_past_its_limit(lab):
    lab.arm()
    lab.real.setPosition("Drive", 150)
    with pytest.raises(HardwareError, match=r"Drive is at 150\.0"):
        lab.take("B02")
    assert not lab.made(*MOVES)


def test_routes_among_random_boxes_touch_none():
    rng = np.random.default_rng(0)
    detours = 0
    for _ in range(60):
        lows = rng.uniform(10_000, 50_000, (12, 2))
        boxes = [
            Area(name="b", x_um=(x, x + w), y_um=(y, y + h))
            for (x, y), (w, h) in zip(lows, rng.uniform(500, 9000, (12, 2)), strict=True)
        ]
        ground = Ground(Rig.model_validate(merged(RIG, {})), boxes)
        start, end = (0.0, rng.uniform(0, 60_000)), (70_000.0, rng.uniform(0, 60_000))
        stops = ground.route(start, end)
        detours += len(stops) > 1
        assert stops[-1] == end
        for leg in pairwise([start, *stops]):
            assert not any(crosses(leg, box.x_um, box.y_um) for box in boxes)
    assert detours > 30


@pytest.mark.parametrize("during", ["travel", "settling"])
def test_a_stop_ends_a_wait_and_the_run_can_go_on(lab, during):
    if during == "travel":
        lab.real.setProperty("Stage", "Velocity", "20")
    scope = lab.arm(travel={"settle_s": 60 if during == "settling" else 0})
    lab.before("setXYPosition", lambda *_: threading.Timer(0.05, scope.interrupt).start())
    with pytest.raises(StoppedError):
        lab.take("A02")
    with pytest.raises(StoppedError):
        lab.take("A03")
    assert [call[0] for call in lab.made(*MOVES, "snapImage")] == ["setXYPosition"]
    if during == "travel":
        lab.faults.clear()
        scope.rest()
        assert lab.take("A02").x_um == lab.site("A02").x_um


def test_one_controller_per_microscope(lab):
    first = lab.connect()
    with pytest.raises(HardwareError, match="Another nextfield session"):
        lab.connect()
    first.close()
    assert lab.connect().optics == first.optics


@pytest.mark.parametrize("when", ["between images", "just before the light"])
@pytest.mark.parametrize(
    ("meddle", "words"),
    [
        (lambda lab: lab.push(500, 500), "the stage moved"),
        (lambda lab: lab.real.setPosition("Drive", 0), "Drive moved"),
        (lambda lab: lab.real.setState("Turret", 2), "objective changed"),
        (lambda lab: lab.real.setProperty("Cam", "Binning", "2"), "binning changed"),
        (lambda lab: lab.real.setROI(0, 0, 32, 32), "region changed"),
        (lambda lab: lab.faults.update(isSequenceRunning=lambda: True), "live mode"),
    ],
)
def test_someone_elses_change_pauses_the_run(lab, meddle, words, when):
    lab.arm(focus=SURFACE)
    lab.take("B02")
    lab.calls.clear()
    if when == "between images":
        meddle(lab)
    with pytest.raises(InstrumentChangedError, match=words):
        lab.take("B03", before_light=lambda: meddle(lab))
    assert not lab.made("snapImage", *(MOVES if when == "between images" else ()))


def test_after_a_pause_a_moved_stage_is_accepted_but_not_another_objective(lab):
    scope = lab.arm()
    lab.take("B02")
    scope.rest()
    lab.push(500, 500)
    lab.real.setState("Turret", 2)
    with pytest.raises(InstrumentChangedError, match="objective changed"):
        lab.take("B02", channel=1)
    lab.real.setState("Turret", 1)
    assert lab.take("B02", channel=1).x_um == lab.site("B02").x_um
