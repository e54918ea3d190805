"""Whole sessions with an ordinary rig file, which is treated as a real microscope."""

import signal
import sys

import pytest
import yaml
from typer.testing import CliRunner

from nextfield.acquire import HardwareError, InputError, Session, open_session, replay
from nextfield.acquire.cli import app
from nextfield.acquire.events import Decided, Paused
from support.bridge import Bridge
from support.microscope import CONFIG, MOVES, PLAN, SURFACE, write_config, write_list, write_rig

WELLS = ["A01", "A02", "A03", "A04"]


def write_plan(folder, **rig):
    write_rig(folder, focus=SURFACE, **rig)
    places = [(well, 9000 * n, 0, {}) for n, well in enumerate(WELLS)]
    keys = {
        "microscope": "rig.yaml",
        "channels": [{"name": "Laser", "exposure_ms": 5}],
        "labels": {"A01": "one", "A02": "two"},
        "strategy": "scan",
    }
    plan = PLAN | write_list(folder, places) | keys
    (folder / "plan.yaml").write_text(yaml.safe_dump(plan), encoding="utf-8")
    return folder / "plan.yaml"


def at_decision(session, number, action):
    session.subscribe(lambda e: isinstance(e, Decided) and e.number == number and action())


def taken(folder):
    return list(open_session(folder).images["well"])


@pytest.fixture
def bridged(lab):
    """A plan for the lab's microscope behind the stand-in bridge."""
    with Bridge(lab) as bridge:
        yield write_plan(lab.folder, connection={"port": bridge.port})


def test_the_command_line_checks_asks_and_only_then_moves(lab, bridged):
    def nextfield(*words, answer=None):
        return CliRunner().invoke(app, [*map(str, words)], input=answer, catch_exceptions=False)

    out = lab.folder / "s"
    assert nextfield("check", bridged).exit_code == 0
    refused = nextfield("run", bridged, "--out", out, answer="n\n")
    assert refused.exit_code == 1
    assert "not confirmed" in refused.output
    assert not lab.made(*MOVES, "snapImage")
    assert not out.exists()
    assert nextfield("run", bridged, "--out", out, answer="y\n").exit_code == 0
    images = open_session(out).images
    assert list(images["well"]) == WELLS
    assert list(images["z_um"]) == [10, 10.9, 11.8, 12.7]
    assert lab.lit() == []


def test_a_device_error_ends_the_run_and_resuming_needs_the_same_objective_and_a_yes(lab, bridged):
    out = lab.folder / "s"
    lab.fail("setExposure", 3)
    with pytest.raises(HardwareError, match="Serial port timed out"):
        Session(bridged, out, confirm=True, report=False).run()
    assert (taken(out), lab.lit()) == (WELLS[:2], [])
    assert lab.real.getXPosition("Stage") == pytest.approx(18000)
    lab.calls.clear()
    with pytest.raises(InputError, match="not confirmed"):
        Session.reopen(out, core=lab)
    lab.real.setState("Turret", 2)
    with pytest.raises(InputError, match="the objective was"):
        Session.reopen(out, core=lab, confirm=True)
    assert not lab.made(*MOVES)
    lab.real.setState("Turret", 1)
    Session.reopen(out, confirm=True, report=False).run()
    assert taken(out) == WELLS
    assert len(lab.made("snapImage")) == 2


def test_a_headless_run_is_resumed_after_a_drivers_segfault(tmp_path):
    plan, out = write_plan(tmp_path), tmp_path / "s"
    session = Session(plan, out, confirm=True, report=False)
    link = session._driver._microscope._link
    crash = [("setProperty", "Cam", "SimulateCrash", "Dereference Null Pointer")]
    session.step()
    session.step()
    link._send((0, crash, 1.0))
    with pytest.raises(HardwareError, match=r"crashed.*state of the light is unknown"):
        session.run()
    assert taken(out) == WELLS[:2]
    write_config(tmp_path, CONFIG.replace("Startup,Turret,State,1", "Startup,Turret,State,2"))
    with pytest.raises(InputError, match="the objective was"):
        Session.reopen(out, confirm=True)
    write_config(tmp_path)
    Session.reopen(out, confirm=True, report=False).run()
    assert taken(out) == WELLS


def test_ctrl_c_in_a_long_move_closes_the_shutters_and_the_session(lab, bridged):
    out = lab.folder / "s"
    session = Session(bridged, out, confirm=True, report=False)

    def press_in_travel():
        lab.real.setProperty("Stage", "Velocity", "0.1")
        lab.real.setShutterOpen("Epi", True)
        lab.before("setXYPosition", lambda *_: signal.raise_signal(signal.SIGINT))

    at_decision(session, 2, press_in_travel)
    with pytest.raises(KeyboardInterrupt):
        session.run()
    assert (taken(out), lab.lit()) == (WELLS[:2], [])
    assert open_session(out).summary["stop_reason"] == "stopped"


def test_a_moved_stage_pauses_the_run_and_a_replay_reaches_no_hardware(lab, monkeypatch):
    out = lab.folder / "s"
    session = Session(write_plan(lab.folder), out, core=lab, confirm=True, report=False)
    session.step()
    lab.push(500, 500)
    assert session.step() is None
    assert (
        "the stage moved" in next(e for e in session.state.events if isinstance(e, Paused)).message
    )
    assert len(lab.made("setXYPosition")) == 1
    session.resume()
    session.run()
    assert taken(out) == WELLS
    for name in ("core", "link"):
        module = sys.modules[f"nextfield.acquire.microscope.{name}"]
        monkeypatch.setattr(module, "open_link", lambda *_: pytest.fail("A core was reached."))
    replay(out, lab.folder / "again")
    assert taken(lab.folder / "again") == WELLS


def test_a_well_where_the_lock_always_fails_gets_no_light_and_the_run_goes_on(lab):
    plan = write_plan(lab.folder)
    focus = {"method": "lock", "lock": {"wait_s": 0.01}}
    write_rig(lab.folder, focus=focus, devices={"lock": "PFS"})
    lab.fit_lock(lambda x, y: None if round(x) == 18000 else 3.0)
    images = Session(plan, lab.folder / "s", core=lab, confirm=True, report=False).run().images
    assert list(images["well"][images["quality"] == "no focus"]) == ["A03"]
    assert len(lab.made("snapImage")) == 3
