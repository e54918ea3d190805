"""The names that the user docs show. A program that uses them keeps working."""

from importlib import import_module

import pytest

from nextfield.acquire import Choice, Halt, InputError, Planner, Session, SessionView, StoredSession
from support.runs import offline_run, small_plan, table_plan
from support.specimens import GFP

MODULES = {
    "acquire": "Campaign open_campaign Choice Combined Comparison Example Forecast Halt "
    "HardwareError InputError "
    "NextfieldError Plan Planner Question Remaining RunState Session SessionError SessionView "
    "StoredSession check classify combine compare events import_data open_session replay "
    "take_test_shot verify write_report",
    "acquire.export": "export",
    "acquire.importing": "import_data",
    "acquire.report": "write_report",
    "acquire.specimens": "SyntheticPlate write_plate",
    "models": "Measurer SavedModel WellClassifier load_model strategies",
    "models.features": "Measurer image_stats judge_quality",
    "models.strategies": "Pool expected_error margin with_density",
}
MEMBERS = {
    SessionView: "at calls cells conditions decisions dose_response events fields hits images "
    "model remaining summary transitions wells",
    StoredSession: "add_class audit class_examples examples folder image junk label problems "
    "questions skip subscribe undo",
    Session: "__enter__ close notices pause reopen resume run step stop",
}


@pytest.mark.parametrize("module", MODULES)
def test_a_module_has_its_names(module):
    found = import_module(f"nextfield.{module}")

    assert [name for name in MODULES[module].split() if not hasattr(found, name)] == []


@pytest.mark.parametrize("kind", MEMBERS)
def test_a_session_has_its_members(kind):
    assert issubclass(Session, kind)
    assert [name for name in MEMBERS[kind].split() if not hasattr(kind, name)] == []


class LeastSure(Planner):
    """Reads all that docs/strategies.md says a planner may."""

    exposure_ms: float | None = None

    def decide(self, state):
        progress, estimate = state.progress, state.goal.estimate()
        assert len(state.wells) == len(state.layout.wells) == len(state.is_control)
        assert state.controls.keys() <= progress.index.keys()
        assert len(state.blocks) <= len(progress.decisions) <= len(state.events)
        if progress.seconds > 60 or state.goal.expected_error == 0:
            return Halt("complete", "That will do.")
        doubt = 1 - estimate.proba.max(axis=1) + (progress.fields == 0) + state.rng().random() / 1e9
        well = (doubt / (1 + progress.travel_s()) * state.worth_imaging()).argmax()
        site = progress.next_site(state.wells[well])
        assert set(progress.open_channels()).isdisjoint(progress.taken_here())
        return Choice(
            site, state.plan.pattern.name, "It is the least sure.", exposure_ms=self.exposure_ms
        )


def test_a_users_planner_reads_the_state_and_chooses(tmp_path):
    run = offline_run(table_plan(tmp_path), tmp_path / "s", strategy=LeastSure()).run()

    assert "That will do." in run.summary["message"]
    assert (run.calls["fields"] > 0).all()


def test_a_shot_has_its_own_exposure_for_the_camera_the_clock_and_the_light(tmp_path):
    plan = small_plan(plate="6-well", channels=[GFP], stop={"seconds": 1})
    run = offline_run(plan, tmp_path / "s", strategy=LeastSure(exposure_ms=50)).run()

    assert run.images["exposure_ms"].tolist() == [50]
    assert (run.summary["seconds"], run.summary["light_s"]) == (0.55, 0.05)
    with pytest.raises(InputError, match="no more than the plan's 200 ms"):
        offline_run(plan, tmp_path / "long", strategy=LeastSure(exposure_ms=201)).run()
