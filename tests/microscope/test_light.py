"""Safety rule 10, exposures and retries."""

import threading
import time

import pytest

from nextfield.acquire.errors import HardwareError, StoppedError
from nextfield.acquire.microscope import LightMeter
from support.microscope import TRIGGERED

LASER = {"channels": [{"name": "Laser", "exposure_ms": 2}]}


def test_light_is_on_for_the_exposure_only(lab):
    seen = []
    lab.before("snapImage", lambda: seen.append((lab.lit(), lab.real.getAutoShutter())))
    lab.before("setXYPosition", lambda *_: seen.append(lab.lit()))
    lab.before("setExposure", lambda *_: seen.append(lab.lit()))
    lab.real.setShutterOpen("Epi", True)
    with lab.arm(LASER, shutters={"exposure": "Dia"}):
        lab.take("B02")
        assert seen == [[], [], (["Laser", "Dia"], True)]
        assert lab.lit() == []
    assert not lab.real.getAutoShutter()
    assert lab.real.getExposure() == 10


@pytest.mark.parametrize("method", ["waitForDevice", "snapImage", "getImage"])
def test_an_error_in_mid_field_closes_both_shutters(lab, method):
    lab.arm(LASER, retries=0)

    def fail(*_):
        del lab.faults[method]
        lab.real.setShutterOpen("Epi", True)
        raise RuntimeError("Serial port timed out")

    lab.before("setConfig", lambda *_: lab.faults.update({method: fail}))
    with pytest.raises(HardwareError, match="Serial port timed out") as error:
        lab.take("B02")
    assert lab.lit() == []
    assert "unknown" not in str(error.value)


@pytest.mark.parametrize("end", ["rest", "close"])
def test_a_pause_and_the_end_close_every_shutter_of_the_run(lab, end):
    scope = lab.arm(LASER, shutters={"also_close": ["Dia"]})
    lab.take("B02")
    for shutter in ("Epi", "Laser", "Dia"):
        lab.real.setShutterOpen(shutter, True)
    getattr(scope, end)()
    assert lab.lit() == []


def test_a_stuck_shutter_is_reported_and_the_others_are_closed(lab):
    scope = lab.arm(LASER)
    lab.take("B02")
    lab.real.setShutterOpen("Epi", True)
    lab.real.setShutterOpen("Laser", True)
    lab.faults["setShutterOpen"] = lambda name, on: (
        name == "Epi" or lab.real.setShutterOpen(name, on)
    )
    with pytest.raises(HardwareError, match="state of the light is unknown"):
        scope.close()
    assert lab.lit() == ["Epi"]
    scope.close()


def test_a_run_does_not_start_with_a_shutter_that_will_not_close(lab):
    lab.arm()
    lab.faults["getShutterOpen"] = lambda name: name == "Epi"
    with pytest.raises(HardwareError, match=r"Epi will not close.*light is unknown"):
        lab.take("B02")
    assert not lab.made("setXYPosition")


@pytest.mark.parametrize("plan", [LASER, {}])
@pytest.mark.parametrize("error", [OSError, KeyboardInterrupt])
def test_no_light_if_the_caller_objects(lab, plan, error):
    def object_():
        raise error

    lab.arm(plan)
    with pytest.raises(error):
        lab.take("B02", before_light=object_)
    assert not lab.made("snapImage", *(["setConfig"] if plan else []))


def test_a_stop_just_before_the_light_gives_none(lab):
    scope = lab.arm()
    with pytest.raises(StoppedError):
        lab.take("B02", before_light=scope.interrupt)
    assert not lab.made("snapImage")


def test_durations_leave_out_the_callers_time_and_what_was_not_needed(lab):
    lab.arm(LASER)
    turns = []
    started = time.perf_counter()
    took = lab.take("B02", before_light=lambda: turns.append(time.sleep(0.2))).durations
    assert 0 < sum(vars(took).values()) <= time.perf_counter() - started - 0.2
    assert min(vars(took).values()) > 0
    assert len(turns) == 1
    again = lab.take("B02").durations
    assert (again.travel_s, again.visit_s, again.switch_s) == (0, 0, 0)
    assert len(lab.made("setXYPosition")) == 1


@pytest.mark.parametrize("method", ["snapImage", "getImage"])
def test_a_dropped_frame_is_taken_again_and_its_light_counted(lab, method):
    lab.arm(shutters=TRIGGERED)
    lab.fail(method, 7)
    frames = [lab.take(f"B{column:02}") for column in range(1, 9)]
    assert [frame.light_ms for frame in frames] == [1, 1, 1, 1, 1, 1, 2, 1]
    assert {frame.data.shape for frame in frames} == {(64, 96)}


def test_retries_are_bounded(lab):
    lab.arm(retries=2)
    lab.faults["getImage"] = lambda: None
    with pytest.raises(HardwareError, match="No image after 3 exposures"):
        lab.take("B02")
    assert len(lab.made("snapImage")) == 3


def test_a_withheld_frame_does_not_hang_the_run_or_leave_the_light_on(lab):
    lab.arm(LASER, timeout_s=0.5)
    released = threading.Event()
    lab.faults["snapImage"] = lambda: released.wait(20)
    try:
        with pytest.raises(HardwareError, match=r"did not answer.*snapImage") as error:
            lab.take("B02")
        assert lab.lit() == []
        assert "unknown" not in str(error.value)
    finally:
        released.set()


def test_the_plans_exposure_overrides_a_presets_and_is_read_back(lab):
    lab.arm({"channels": [{"name": "Slow", "exposure_ms": 3.333}]}, shutters=TRIGGERED)
    used = []
    lab.before("snapImage", lambda: used.append(lab.real.getExposure()))
    assert lab.take("B02").exposure_ms == 3.333
    lab.faults["setExposure"] = lambda _: lab.real.setExposure(5.0)  # The camera's nearest.
    frame = lab.take("B02")
    assert (frame.exposure_ms, frame.light_ms) == (5, 5)
    assert used == [3.33, 5]


def test_a_channel_changed_by_hand_is_set_again(lab):
    lab.arm()
    lab.take("B02")
    lab.real.setState("Wheel", 7)
    lab.take("B02")
    assert lab.real.getState("Wheel") == 1


def test_one_presets_camera_does_not_carry_over_to_the_next(lab):
    channels = [
        {"name": "Other camera", "exposure_ms": 1},
        {"name": "DAPI", "exposure_ms": 1, "role": "nuclei"},
    ]
    lab.arm({"channels": channels})
    cameras = []
    lab.before("snapImage", lambda: cameras.append(lab.real.getCameraDevice()))
    lab.take("B02")
    lab.take("B02", channel=1)
    assert cameras == ["Cam2", "Cam"]


def slow_snaps(lab, seconds):
    lab.before("snapImage", lambda: time.sleep(seconds))


def test_all_the_time_for_which_a_snap_holds_the_shutter_open_counts_as_light(lab):
    slow_snaps(lab, 0.1)
    with lab.arm():
        assert lab.take("B02").light_ms >= 100
    lab.arm(shutters=TRIGGERED)
    assert lab.take("B02").light_ms == 1


def test_no_snap_begins_that_would_hold_the_shutter_open_past_the_cap(lab):
    slow_snaps(lab, 0.1)
    lit = []
    lab.before("snapImage", lambda: lit.append(lab.real.getAutoShutter()))
    lab.arm({"light": {"per_well_ms": 60_000}})
    assert lab.take("B02", meter=LightMeter(50)).fault == "light cap"
    assert lit == [False]


def test_a_cap_that_one_snap_would_pass_is_named_before_anything_moves(lab):
    slow_snaps(lab, 0.1)
    lab.arm({"light": {"per_field_ms": 50}})
    with pytest.raises(HardwareError, match=r"keeps the shutter open for .* the cap is 50 ms"):
        lab.take("B02")
    assert not lab.made("setXYPosition")


def test_the_cores_own_shutter_can_be_opened_by_name_in_place_of_the_auto_shutter(lab):
    seen = []
    lab.before("snapImage", lambda: seen.append((lab.lit(), lab.real.getAutoShutter())))
    lab.arm(shutters={"exposure": "Epi"})
    lab.take("B02")
    assert (seen, lab.lit()) == ([(["Epi"], False)], [])
