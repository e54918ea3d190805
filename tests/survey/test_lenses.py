"""The change of objective on a real rig."""

import pytest
from rich.console import Console
from rich.live import Live

from nextfield.acquire import InputError, NextfieldError, Session, calibrate, check
from nextfield.acquire.cli import live
from support.lens_trials import lens_trial
from support.survey import lab_with_cells

TURNS = {"nosepiece": {"turn": True}}


def turns(lab):
    return [call[3] for call in lab.made("setProperty") if call[1] == "Turret"]


def until_paused(session):
    while session.step():
        pass
    return session.events[-1].message


def test_by_default_a_person_changes_it_and_confirms_afresh(tmp_path):
    (lab, plan), asked = lab_with_cells(tmp_path), []
    session = Session(
        plan, tmp_path / "s", core=lab, report=False, confirm=lambda one: not asked.append(str(one))
    )
    assert "Change to the objective 40x" in until_paused(session)
    assert (lab.z(), lab.lit(), lab.real.isContinuousFocusEnabled()) == (-150, [], False)
    lab.calls.clear()

    session.resume()
    assert "'10x' is in place" in until_paused(session)
    lab.real.setStateLabel("Turret", "40x")
    session.resume()
    assert "still retracted" in until_paused(session)
    lab.real.setPosition("Drive", 20)
    lab.faults["getPixelSizeUm"] = lambda *_: 0.17
    session.resume()
    assert "pixel size" in until_paused(session)
    assert (len(asked), lab.made("setXYPosition", "setPosition", "snapImage")) == (1, [])

    del lab.faults["getPixelSizeUm"]
    session.resume()
    session.run()
    assert len(asked) == 2
    assert "40x" in asked[1]
    assert turns(lab) == []
    assert set(session.targets["status"]) == {"found"}


def test_a_terminal_is_not_redrawn_over_the_second_confirmation(tmp_path, monkeypatch):
    (lab, plan), screen, is_redrawn = lab_with_cells(tmp_path), Console(force_terminal=True), []

    def person(session):
        lab.real.setStateLabel("Turret", "40x")
        lab.real.setPosition("Drive", 20)
        session.resume()

    def confirm(_):
        is_redrawn.append(any(one.is_started for one in displays))
        return True

    displays = []
    monkeypatch.setattr(live, "Console", lambda: screen)
    monkeypatch.setattr(live, "Live", lambda *a, **k: displays.append(Live(*a, **k)) or displays[0])
    monkeypatch.setattr(live, "_await_enter", person)
    session = Session(plan, tmp_path / "s", core=lab, report=False, confirm=confirm)
    with live.showing_progress(session):
        session.run()
        assert displays[0].is_started
    assert is_redrawn == [False, False]


def test_a_run_that_ends_during_the_change_moves_nothing_on_resuming(tmp_path):
    lab, plan = lab_with_cells(tmp_path, TURNS | {"objectives": {"20x": {"immersion": True}}})
    with Session(plan, tmp_path / "s", core=lab, confirm=True) as session:
        until_paused(session)
    lab.calls.clear()

    session = Session.reopen(tmp_path / "s", core=lab, confirm=lambda _: False, report=False)
    assert "Change to the objective" in until_paused(session)
    lab.real.setStateLabel("Turret", "40x")
    lab.real.setPosition("Drive", 20)
    session.resume()
    with pytest.raises(NextfieldError, match="confirmed"):
        session.run()
    assert lab.made("setXYPosition", "setPosition", "snapImage") == []

    session = Session.reopen(tmp_path / "s", core=lab, confirm=True, report=False)
    assert "NOT retracted" in until_paused(session)
    session.resume()
    assert len(session.run().targets) >= 3


def test_it_turns_a_dry_nosepiece_if_the_rig_file_allows_and_calibrate_does_the_same(tmp_path):
    lab, plan = lab_with_cells(tmp_path, TURNS, {"turn_deg": 180, "offsets_um": {"40x": [12, 5]}})
    heights = []
    lab.before("setProperty", lambda name, *_: name == "Turret" and heights.append(lab.z()))

    found = calibrate(plan, core=lab, confirm=True).alignment
    assert found.orientation == pytest.approx((-1, 0, 0, -1), abs=0.01)
    assert found.offsets_um["40x"] == pytest.approx((12, 5, 0), abs=1)
    with pytest.raises(InputError, match="'40x' is in place"):
        check(plan, core=lab)
    lab.real.setStateLabel("Turret", "10x")
    aligned = plan.with_changes(alignment=found)
    session = Session(aligned, tmp_path / "s", core=lab, confirm=True, report=False).run()

    assert (turns(lab), heights) == (["40x", "40x"], [-150, -150])
    assert session.summary["survey"]["aim_error_um"] == pytest.approx([0, 0], abs=1.5)


def test_calibrate_never_turns_to_an_immersion_lens(tmp_path):
    lab, plan = lab_with_cells(tmp_path, TURNS, objective="60x oil")
    with pytest.raises(InputError, match="60x oil is an immersion lens"):
        calibrate(plan, core=lab, confirm=True)

    def person(request):
        assert "immersion medium" in request
        assert lab.z() == -150
        lab.real.setStateLabel("Turret", "60x oil")
        lab.real.setPosition("Drive", 20)
        return True

    assert "60x oil needs" in str(calibrate(plan, core=lab, confirm=True, ask=person))
    assert turns(lab) == []


@pytest.mark.parametrize(
    ("rig", "words"),
    [
        ({"objectives": {"40x": {"limits": {"x_um": [-5000, 920]}}}}, "with 40x.*outside"),
        ({"objectives": {"40x": {"limits": {"z_um": [-200, 10]}}}}, "with 40x.*z_um"),
        ({"nosepiece": {"z_um": None}}, "nosepiece.z_um"),
        ({"nosepiece": {"z_um": 90}}, "nearer to the sample"),
        ({"objectives": {"20x": {"limits": {"z_um": [-200, -160]}}}}, "outside the limits.* 20x"),
        ({"devices": {"objective": None}}, "devices.objective"),
    ],
)
def test_what_the_close_lens_forbids_is_refused_before_the_survey_moves(tmp_path, rig, words):
    lab, plan = lab_with_cells(tmp_path, rig)
    with pytest.raises(InputError, match=words):
        Session(plan, tmp_path / "s", core=lab, confirm=True)
    assert lab.made("setXYPosition", "setPosition", "snapImage") == []


def test_random_changes_of_objective_break_no_rule(tmp_path):
    found = [lens_trial(seed, tmp_path) for seed in range(40)]

    assert [rule for _, broken in found for rule in broken] == []
    for outcome in ("objectives turned", "objectives left to a person", "changes that failed"):
        assert sum(tally[outcome] for tally, _ in found) >= 3
