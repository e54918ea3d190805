"""Windows is asked to stay awake for as long as a real microscope is in use."""

import threading

import pytest

from nextfield.acquire import Plan, Session, take_test_shot
from nextfield.acquire.session import awake
from nextfield.acquire.session.calibrating import calibrate
from support.microscope import PLAN, Lab, write_rig
from support.runs import small_plan
from support.slide import Slide
from support.survey import lab_with_cells


class Windows:
    """Keeps a state for each thread, as `SetThreadExecutionState` does."""

    def __init__(self):
        self.states = {}

    def set_state(self, flags):
        self.states[threading.current_thread()] = flags

    @property
    def stays_awake(self):
        return any(one.is_alive() and flags == 0x80000001 for one, flags in self.states.items())

    def may_sleep_again(self):
        for thread in list(self.states):
            thread.join(30)
        return set(self.states.values()) == {0x80000000}


@pytest.fixture
def windows(monkeypatch):
    windows = Windows()
    monkeypatch.setattr(awake, "_state_setter", lambda: windows.set_state)
    return windows


@pytest.fixture
def lab(tmp_path):
    lab = Lab(tmp_path)
    Slide(lab)
    return lab


@pytest.fixture
def plan(lab):
    keys = {"microscope": str(write_rig(lab.folder)), "strategy": "scan", "allow_for_focus": False}
    return Plan.from_mapping(PLAN | keys, lab.folder)


def test_a_run_stays_awake_through_a_pause_and_on_any_thread(windows, lab, plan, tmp_path):
    made = []
    maker = threading.Thread(
        target=lambda: made.append(
            Session(plan, tmp_path / "s", core=lab, confirm=True, report=False)
        )
    )
    maker.start()
    maker.join()

    with made[0] as session:
        session.step()
        assert windows.stays_awake
        session.pause()
        assert session.step() is None
        assert windows.stays_awake

    assert windows.may_sleep_again()


def test_a_test_shot_stays_awake(windows, lab, plan, tmp_path):
    at_each_snap = []
    lab.before("snapImage", lambda: at_each_snap.append(windows.stays_awake))

    take_test_shot(plan, tmp_path / "shot", core=lab, confirm=True)

    assert set(at_each_snap) == {True}
    assert windows.may_sleep_again()


def test_a_calibration_stays_awake_while_a_person_changes_the_objective(windows, tmp_path):
    lab, plan = lab_with_cells(tmp_path)
    while_asked = []

    def person(request):
        while_asked.append(windows.stays_awake)
        lab.real.setStateLabel("Turret", "40x")
        lab.real.setPosition("Drive", 20)
        return True

    calibrate(plan, core=lab, confirm=True, ask=person)

    assert while_asked == [True]
    assert windows.may_sleep_again()


def test_a_survey_stays_awake_until_its_close_run_has_ended(windows, tmp_path):
    lab, plan = lab_with_cells(tmp_path)
    session = Session(plan, tmp_path / "s", core=lab, confirm=True, report=False)

    while session.step():
        pass
    assert session.state.paused
    assert windows.stays_awake
    lab.real.setStateLabel("Turret", "40x")
    lab.real.setPosition("Drive", 20)
    session.resume()
    assert session.step()
    assert windows.stays_awake
    session.run()

    assert windows.may_sleep_again()


def test_a_simulated_run_asks_for_nothing(windows, tmp_path):
    with Session(small_plan(), tmp_path / "s", report=False) as session:
        session.step()

    assert windows.states == {}
