"""Shots back to back: what is done together, what is asked once, and that no image is lost."""

from collections import Counter
from functools import partial
from itertools import pairwise

import numpy as np
import pytest

from nextfield.acquire.errors import HardwareError, InstrumentChangedError, StoppedError
from nextfield.acquire.microscope import LightMeter, Overlap, exposing
from nextfield.acquire.plan import Shot
from support.microscope import SURFACE

WARM_UP = ("B01", 0, 0), ("B01", 0, 1)


def show_state(lab):
    """Make each picture say at which column, and with which filter, it was exposed."""
    exposed = []

    def note():
        exposed.append(
            round(lab.real.getXPosition("Stage") / 9000) * 10 + lab.real.getState("Wheel")
        )

    lab.before("snapImage", note)
    lab.faults["getImage"] = lambda: np.full((64, 96), exposed[-1], np.uint16)
    return exposed


def shown(frames):
    return [int(frame.data[0, 0]) for frame in frames]


def after_second_snap(lab, *names):
    calls = [call[0] for call in lab.calls]
    start = [at for at, name in enumerate(calls) if name == "snapImage"][1]
    return [name for name in calls[start + 1 :] if name in names]


def test_the_stage_and_the_wheel_set_off_before_the_last_image_is_fetched(lab):
    show_state(lab)
    lab.arm()
    assert shown(lab.stream(*WARM_UP, ("B02", 0, 0))) == [1, 2, 11]
    order = after_second_snap(lab, "setXYPosition", "setConfig", "getImage", "deviceBusy")
    assert order[:4] == ["setXYPosition", "setConfig", "getImage", "deviceBusy"]


@pytest.mark.parametrize("preset", ["Laser", "Other camera"])
def test_a_preset_that_gives_light_or_sets_the_camera_waits_for_the_last_image(lab, preset):
    channels = [
        {"name": preset, "exposure_ms": 1},
        {"name": "DAPI", "exposure_ms": 1, "role": "nuclei"},
    ]
    lab.arm({"channels": channels})
    lab.stream(*WARM_UP, ("B02", 0, 0))
    order = after_second_snap(lab, "setConfig", "getImage", "getXYPosition")
    assert order.index("getImage") < order.index("setConfig")
    assert (order.index("getXYPosition") < order.index("setConfig")) == (preset == "Laser")


def test_each_device_is_asked_each_question_once_for_an_image(lab, monkeypatch):
    monkeypatch.setattr(exposing, "_BEFORE_LIGHT_S", 60)
    monkeypatch.setattr(exposing, "_BEFORE_MOVE_S", 60)
    lab.faults["deviceBusy"] = lambda _: False
    lab.before("getXYPosition", lab.real.waitForDevice)
    lab.arm(focus=SURFACE)
    lab.stream(*WARM_UP, ("B01", 1, 1), ("B01", 1, 0))
    snaps = [at for at, call in enumerate(lab.calls) if call[0] == "snapImage"]
    for start, end in pairwise(snaps[1:]):
        asked = Counter(c for c in lab.calls[start:end] if {"Stage", "Turret", "Wheel"} & {*c})
        assert set(asked.values()) == {1}
        assert {("getXYPosition", "Stage"), ("getProperty", "Turret", "Label")} <= asked.keys()


def test_an_unchanged_preset_is_not_sent_again_unless_someone_has_changed_it(lab):
    show_state(lab)
    lab.arm()
    lab.before("setXYPosition", lambda _, x, y: x > 17000 and lab.real.setState("Wheel", 7))
    assert shown(lab.stream(("B01", 0, 0), ("B02", 0, 0), ("B03", 0, 0))) == [1, 11, 21]
    assert len(lab.made("setConfig")) == 2


@pytest.mark.parametrize(("together_um", "during_um"), [(None, 10), (5, 10 + 10 / 11)])
def test_z_joins_a_move_towards_the_sample_only_as_far_as_the_rig_allows(
    lab, together_um, during_um
):
    lab.arm(focus=SURFACE, travel={"z_together_um": together_um})
    lab.take("A01")
    during = []
    lab.before("deviceBusy", lambda device: device == "Stage" and during.append(lab.z()))
    lab.take("A02")
    assert during[0] == pytest.approx(during_um, abs=0.1)


def test_a_frame_that_is_dropped_after_the_stage_has_left_is_taken_again_where_it_belongs(lab):
    exposed = show_state(lab)
    lab.fail("getImage", 2)
    lab.arm()
    frames = lab.stream(("B01", 0, 0), ("B02", 0, 0), ("B03", 0, 1))
    assert shown(frames) == [1, 11, 22]
    assert exposed == [1, 11, 11, 22]
    assert frames[1].light_ms >= 2


@pytest.mark.parametrize("error", [HardwareError, StoppedError, InstrumentChangedError])
def test_the_image_in_the_camera_is_delivered_however_the_next_shot_ends(lab, error):
    show_state(lab)
    scope = lab.arm()
    if error is HardwareError:
        lab.fail("setXYPosition", 2)
    elif error is StoppedError:
        lab.before("snapImage", scope.interrupt)
    else:
        lab.before("snapImage", lambda: lab.real.setState("Turret", 2))
    with pytest.raises(error):
        lab.stream(("B02", 0, 0), ("B03", 0, 0))
    assert shown(lab.frames) == [11]
    assert len(lab.made("snapImage")) == 1


def test_after_a_long_exposure_the_state_is_checked_again_before_the_stage_moves(lab, monkeypatch):
    monkeypatch.setattr(exposing, "_BEFORE_MOVE_S", 0)
    lab.arm()
    lab.before("snapImage", lambda: lab.real.setState("Turret", 2))
    with pytest.raises(InstrumentChangedError, match="objective changed"):
        lab.stream(("B02", 0, 0), ("B03", 0, 0))
    assert len(lab.made("setXYPosition")) == 1


def test_the_caller_has_spare_time_while_a_slow_wheel_turns(lab):
    lab.slow_wheel(0.3)
    scope = lab.arm()
    lab.stream(*WARM_UP, WARM_UP[0])
    is_turning = []
    overlap = Overlap(lambda _: None, meanwhile=lambda: is_turning.append(is_wheel_busy()))
    is_wheel_busy = partial(lab.real.deviceBusy, "Wheel")
    scope.take(Shot.of(lab.site("B01"), lab.plan.channels[1]), LightMeter(), overlap)
    assert is_turning == [True, False]
