"""A burst on the core: its frames, its light, and every way in which it can end."""

import math
import threading
import time
from dataclasses import replace
from functools import partial

import numpy as np
import pytest

from nextfield.acquire.errors import HardwareError, InstrumentChangedError
from nextfield.acquire.microscope import LightMeter, Overlap, exposing
from nextfield.acquire.plan import Shot
from support.bridge import Bridge

LASER = {"channels": [{"name": "Laser", "exposure_ms": 1}]}
"""Its preset opens a shutter that the core does not work."""
WATCHING = {
    "channels": [{"name": "GFP", "exposure_ms": 1}],
    "readout": "field.area",
    "unit": "cell",
    "time": {"duration_s": 600, "interval_s": 60, "burst": {"when": "change"}},
}


def film(lab, frames=6, interval_ms=10.0, exposure_ms=None, left_ms=math.inf):
    """The meter. The frame goes to `lab.frames`, even if the burst raises."""
    shot = Shot.of(lab.site("C03"), lab.plan.channels[0], exposure_ms or interval_ms)
    lab.frames, meter = [], LightMeter(left_ms)
    shot = replace(shot, frames=frames, interval_ms=interval_ms)
    lab.scope.take(shot, meter, Overlap(lab.frames.append, at_once=True))
    return meter


def numbers(frame):
    return frame.data[:, 0, 0].tolist()


def is_dark(lab):
    return not lab.lit() and not lab.is_filming()


def test_the_real_core_films_by_one_sequence_and_ends_dark(lab):
    lab.arm()

    meter = film(lab)

    (frame,) = lab.frames
    assert (frame.data.shape, frame.dropped, frame.fault) == ((6, 64, 96), 0, None)
    assert len(frame.times_s) == 6 and (np.diff(frame.times_s) > 0).all()
    assert len(lab.made("startSequenceAcquisition")) == 1 and not lab.made("snapImage")
    assert meter.given_ms >= 50
    assert not lab.lit() and not lab.real.isSequenceRunning()


def test_the_state_is_checked_while_the_picture_that_sets_it_off_is_analysed(lab, monkeypatch):
    monkeypatch.setattr(exposing, "_BEFORE_LIGHT_S", 60)
    monkeypatch.setattr(exposing, "_BEFORE_MOVE_S", 60)
    lab.arm(WATCHING)
    lab.stream(("C03", 0, 0))
    asked = len(lab.made("getXYPosition"))

    film(lab)

    assert len(lab.made("getXYPosition")) == asked
    assert len(lab.frames[0].times_s) == 6


@pytest.mark.parametrize("is_late", [False, True])
def test_a_stage_that_was_pushed_since_that_picture_gets_no_burst(lab, monkeypatch, is_late):
    lab.arm(WATCHING)
    site = lab.site("C03")
    push = partial(lab.push, site.x_um + 500, site.y_um)
    if not is_late:
        lab.before("getImage", push)
    lab.stream(("C03", 0, 0))
    if is_late:  # The analysis takes longer than a check holds.
        monkeypatch.setattr(exposing, "_BEFORE_LIGHT_S", 0)
        push()

    with pytest.raises(InstrumentChangedError, match="the stage moved"):
        film(lab)

    assert not lab.made("startSequenceAcquisition")


def test_frames_that_the_camera_loses_are_counted_and_the_rest_are_kept(lab):
    lab.run_sequences(lost=(2, 3))
    lab.arm()

    film(lab)

    (frame,) = lab.frames
    assert (numbers(frame), frame.dropped) == ([0, 1, 4, 5], 2)
    assert len(lab.made("startSequenceAcquisition")) == 1


def test_an_exposure_shorter_than_the_interval_keeps_one_frame_for_each(lab):
    lab.run_sequences()
    lab.arm()

    film(lab, frames=4, interval_ms=60, exposure_ms=10)

    (frame,) = lab.frames
    assert len(frame.data) + frame.dropped == 4
    assert lab.made("startSequenceAcquisition")[0][1] == 24
    assert numbers(frame)[-1] >= 12


def test_a_burst_that_would_pass_the_cap_gives_no_light(lab):
    lab.arm()

    meter = film(lab, left_ms=59)

    assert (lab.frames[0].fault, meter.given_ms) == ("light cap", 0)
    assert not lab.made("startSequenceAcquisition") and not lab.lit()


@pytest.mark.parametrize("camera", [{"period_s": 0.2}, {"stalls_after": 2}], ids=str)
def test_a_slow_or_stalled_camera_is_cut_off_when_the_reserved_light_runs_out(lab, camera):
    lab.run_sequences(**camera)
    lab.arm(LASER)

    film(lab, frames=30, left_ms=400)

    (frame,) = lab.frames
    assert frame.dropped >= 20
    assert frame.fault == ("light ran out" if frame.times_s else "camera failed")
    assert len(frame.times_s) + frame.dropped == 30
    assert is_dark(lab)


def test_a_stop_ends_it_with_the_frames_so_far_and_none_dropped(lab):
    lab.run_sequences()
    scope = lab.arm(LASER)
    lab.before("popNextImage", lambda: lab.counts["popNextImage"] == 3 and scope.interrupt())

    meter = film(lab, frames=5000)

    (frame,) = lab.frames
    assert (frame.fault, frame.dropped) == ("stopped", 0)
    assert 3 <= len(frame.times_s) < 500 and meter.given_ms < 5000
    assert is_dark(lab)


@pytest.mark.parametrize("call", ["popNextImage", "getRemainingImageCount"])
def test_a_fault_of_the_camera_ends_it_dark_and_it_is_not_tried_again(lab, call):
    lab.run_sequences()
    lab.arm(LASER, retries=2)
    lab.fail(call, 3)

    film(lab, frames=5000)

    assert lab.frames[0].fault == "camera failed"
    assert len(lab.made("startSequenceAcquisition")) == 1
    assert is_dark(lab)


def test_a_sequence_is_told_again_to_stop_and_one_that_will_not_ends_the_run(lab):
    lab.run_sequences(period_s=0.02)
    lab.arm(LASER, retries=0)
    lab.fail("stopSequenceAcquisition", 1, 3, 4)

    film(lab, frames=20, left_ms=210)
    assert is_dark(lab)

    with pytest.raises(HardwareError, match="would not stop"):
        film(lab, frames=20, left_ms=210)
    assert not lab.lit()


def test_a_shutter_that_sticks_ends_the_run_and_the_frames_are_still_delivered(lab):
    lab.run_sequences()
    lab.arm(LASER)
    lab.before("popNextImage", lambda: lab.faults.update(setShutterOpen=lambda *_: None))

    with pytest.raises(HardwareError, match="light is unknown"):
        film(lab)

    assert numbers(lab.frames[0])[0] == 0


def test_the_light_goes_off_and_the_sequence_ends_when_the_program_is_killed(lab):
    lab.run_sequences()
    with Bridge(lab) as bridge:
        scope = lab.arm(LASER, connection={"port": bridge.port}, timeout_s=10)
        # This is all that the core's process sees of a kill.
        kill = threading.Thread(target=scope._link._hang_up)
        was_lit = []
        lab.before("popNextImage", lambda: was_lit or (was_lit.extend(lab.lit()), kill.start()))
        began = time.monotonic()

        with pytest.raises(HardwareError):
            film(lab, frames=6000)

        assert "Laser" in was_lit
        assert is_dark(lab) and time.monotonic() - began < 50
