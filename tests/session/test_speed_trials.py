"""The test shot's trials of the settling times, the lock between wells and faster stacks."""

import time

import pytest
import yaml

from nextfield.acquire import InputError, take_test_shot
from nextfield.acquire.microscope import Rig
from nextfield.acquire.microscope.waits import Waits
from nextfield.acquire.session.testshot import speed
from support.microscope import RIG, Lab, merged, write_list
from support.shots import LOCK, having, shoot, write_plan
from support.slide import Slide

USUAL = {"travel": {"settle_s": 0.1}}
STACKS = {"channels": [{"name": "GFP", "exposure_ms": 10, "z": {"range_um": 12, "step_um": 3}}]}


@pytest.fixture
def lab(tmp_path):
    return Lab(tmp_path)


@pytest.fixture
def slide(lab, monkeypatch):
    monkeypatch.setattr(speed, "_AT_REST_S", 0)
    return Slide(lab)


def sway(lab, slide, monkeypatch, command, seconds):
    """Shift the first picture after each such command, unless it was to settle for so long."""
    last = {"has_moved": False, "settle_s": 0}
    lab.before(command, lambda *_: last.update(has_moved=True))

    def note_instead_of_waiting(self, still_at):
        last["settle_s"] = still_at - time.perf_counter()

    def shift_px():
        has_moved, last["has_moved"] = last["has_moved"], False
        return 2 * (has_moved and last["settle_s"] < seconds)

    monkeypatch.setattr(Waits, "settle_until", note_instead_of_waiting)
    slide.sway_px = shift_px


def test_a_stage_that_stands_still_at_once_needs_no_settling(lab, slide):
    shot = shoot(lab, USUAL, speed=True)
    assert shot.proposals == {"travel.settle_s": 0}
    assert {one.outcome for one in shot.findings} == {"ok"}
    assert {place for place, *_ in slide.exposures} == {(shot.site.x_um, shot.site.y_um)}
    assert shot.light_ms == sum(exposure_ms for *_, exposure_ms in slide.exposures)
    keys = yaml.safe_load(shot.proposal.partition("\n")[2])
    assert Rig.model_validate(merged(RIG | USUAL, keys)).travel.settle_s == 0


def test_a_stage_that_sways_for_longer_than_the_rig_waits_is_a_warning(lab, slide, monkeypatch):
    sway(lab, slide, monkeypatch, "setXYPosition", 0.21)
    shot = shoot(lab, USUAL, speed=True)
    assert shot.proposals == {"travel.settle_s": 0.4}
    assert "steady 0.4 s after a move of the stage" in having(shot, "warning")["Speed"]


def test_the_planes_of_a_stack_get_a_settling_time_of_their_own(lab, slide, monkeypatch):
    sway(lab, slide, monkeypatch, "setPosition", 0.21)
    proposals = shoot(lab, USUAL, speed=True, **STACKS).proposals
    assert proposals["travel.z_settle_s"] == 0.4


@pytest.mark.parametrize("is_continuous", [True, False])
def test_the_lock_is_tried_on_the_way_to_the_next_well(lab, slide, is_continuous):
    lab.fit_lock(
        lambda x, y: 0.0 if is_continuous or abs(x - 45000) + abs(y - 27000) < 3000 else None
    )
    shot = shoot(lab, LOCK, speed=True)
    assert shot.passed
    assert shot.proposals == ({"focus.lock.between_wells": True} if is_continuous else {})
    assert not lab.real.isContinuousFocusEnabled()


@pytest.mark.parametrize("is_plugged_in", [True, False])
@pytest.mark.parametrize("is_claimed", [True, False])
def test_a_sequence_is_proposed_only_if_the_drive_follows_it(
    lab, slide, monkeypatch, is_plugged_in, is_claimed
):
    lab.wire_trigger("Drive", is_plugged_in=is_plugged_in)
    took_s = iter([1.0, 1.0, 0.5, 1.0])  # The open shutter saves nothing, and the sequence half.
    monkeypatch.setattr(speed, "_seconds", lambda _: next(took_s))
    slide.focus_um["GFP"] = -3  # A drive that stays at the first plane still shows cells.
    shot = shoot(lab, {"stacks": {"sequenced": is_claimed}}, speed=True, **STACKS)
    assert shot.proposals == (
        {} if is_plugged_in == is_claimed else {"stacks.sequenced": is_plugged_in}
    )
    assert shot.passed == (is_plugged_in or not is_claimed)


def test_the_trials_keep_the_light_caps_and_off_the_runs_own_fields(lab, slide):
    shot = shoot(lab, speed=True, light={"per_field_ms": 45})
    assert shot.light_ms == 40
    assert "light cap" in having(shot, "not tested")["Speed"]
    places = write_list(lab.folder, [("D06", 0, 0, {})])
    shot = shoot(lab, speed=True, **places, labels=None)
    assert (shot.light_ms, shot.proposals) == (20, {})


def test_the_operator_is_told_of_the_trips_before_anything_moves(lab, slide):
    told = []
    with pytest.raises(InputError, match="not confirmed"):
        take_test_shot(write_plan(lab, LOCK), lab.folder / "s", core=lab, confirm=told.append)
    assert "trips in the dark within D06 and to " in str(told[0])
    assert "one of them with the lock on" in str(told[0])
