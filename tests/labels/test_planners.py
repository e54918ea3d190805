"""Strategies choosing images, in the pool, stream and transition settings."""

import json
from itertools import groupby

import numpy as np
import pytest

from nextfield.acquire import Halt, InputError, Plan, Planner, open_session, verify
from nextfield.acquire.goals import new_field
from nextfield.acquire.offline import measure_plate, score, workers
from nextfield.acquire.planners import make_planner
from nextfield.acquire.specimens import open_specimen
from nextfield.models.strategies import STRATEGIES, margin
from support.labels import first, measured, person, plate_of, taken, wells_of
from support.runs import belief_of, offline_run

TRUTH = wells_of(3, 18)
SCORED = [name for name in STRATEGIES if name not in ("expected-error", "random")]
ROW = [f"B{column:02d}" for column in range(1, 13)]
CONTROLS = {"A01": "nucleus", "A02": "nucleus", "A03": "golgi", "A04": "golgi"}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("plate")


@pytest.fixture(scope="module")
def plate(folder):
    return measured(plate_of(folder, TRUTH, fields=4, cells=1, apart=2.6, labels=first(TRUTH, 6)))


@pytest.mark.parametrize(
    "strategy",
    [
        *SCORED,
        {"name": "Margin", "density": 1},
        {"name": "vote-entropy", "members": 4},
        {"name": "expected-error", "density": 1, "loss": "Log"},
    ],
    ids=str,
)
def test_sees_every_well_and_then_spends_its_budget_on_doubt(plate, strategy):
    state = plate.simulate(strategy, stop={"seconds": 56})
    assert 49 < state.progress.seconds <= 56 and np.all(state.progress.fields > 0)
    assert len(set(state.progress.fields[~state.is_control])) > 1
    assert score(state, TRUTH)["wrong"] <= 0.25
    purposes = [decision.purpose for decision in state.progress.decisions]
    if "score" in purposes:
        assert "tour" not in purposes[purposes.index("score") :]


def test_the_best_score_per_second_wins(plate):
    checked = []

    def watch(state, event):
        if event.kind == "measured" and state.progress.fields.all() and not checked:
            belief, cost_s = belief_of(state), state.progress.travel_s() + 0.7
            rates = np.where(state.is_control, 0, 1 - belief.confidence) / cost_s
            checked.append((len(state.progress.decisions), state.wells[rates.argmax()]))

    state = plate.simulate("least-confident", watch=watch, stop={"seconds": 62})
    [(number, well)] = checked
    assert state.progress.decisions[number].well == well


@pytest.mark.parametrize("setting", ["pool", "stream"])
def test_an_own_function_does_what_the_built_in_one_does(plate, folder, setting):
    def mine(pool):
        scores = margin(pool).tolist()
        pool.proba[:] = pool.x[:] = 0
        return scores

    changes = {"labeller": person(folder, 3), "setting": setting}
    own, named = plate.simulate(mine, **changes), plate.simulate("margin", **changes)
    assert taken(own) == taken(named)
    assert own.answers.given == named.answers.given != []


@pytest.mark.parametrize(
    "given", [lambda pool: None, lambda pool: pool.proba, lambda p: p.x[:, 0] * np.nan]
)
def test_an_own_function_must_score_every_row(plate, given):
    with pytest.raises(InputError, match="a finite score for each"):
        plate.simulate(given, stop={"seconds": 62})


class Backwards(Planner):
    def decide(self, state):
        left = np.flatnonzero(state.progress.fields == 0)
        return new_field(state, left[-1], "Backwards.") if len(left) else Halt("complete", "Done.")


def test_an_own_planner_chooses_images_and_gets_the_usual_questions(plate, folder):
    state = plate.simulate(Backwards(), labeller=person(folder, 2))
    assert [well for well, _ in taken(state)] == list(state.wells[::-1])
    assert len(state.answers.given) == 2


@pytest.mark.parametrize("name", ["expected-error", "entropy", "kl-divergence", "scan"])
def test_a_stream_never_returns(plate, folder, name):
    keys = {"labeller": person(folder, 3), "min_cells": 1, "stop": {"expected_error": 0.01}}
    state = plate.simulate(name, setting="stream", **keys)
    visits = [well for well, _ in groupby(well for well, _ in taken(state))]
    assert sorted(visits) == sorted(TRUTH)
    # A committee of two may agree on every well of so easy a plate.
    assert (
        name in ("scan", "kl-divergence") or len(set(state.progress.fields[~state.is_control])) > 1
    )


def test_a_stream_stays_and_asks_only_in_its_region(plate, folder):
    def run(confidence):
        strategy = {"name": "least-confident", "confidence": confidence}
        return plate.simulate(strategy, setting="stream", labeller=person(folder, 9, 1))

    narrow, wide = run(0.3), run(0.99)
    assert "stream" not in {decision.purpose for decision in narrow.progress.decisions}
    assert len(narrow.answers.given) < len(wide.answers.given)
    assert len(taken(wide)) > len(taken(narrow)) + 10


@pytest.mark.parametrize(
    ("keys", "own", "message"),
    [
        ({"strategy": "margn"}, None, "Did you mean 'margin'"),
        ({"strategy": {"name": "margin", "loss": "log"}}, None, "strategy.loss"),
        ({"strategy": {"name": "margin", "confidence": 0.9}}, None, "strategy.confidence"),
        ({"strategy": {"name": "margin", "density": -1}}, None, "strategy.density"),
        ({"strategy": {"name": "scan", "questions": "scan"}}, None, "strategy.questions"),
        ({"strategy": {"name": "expected-error", "loss": "hinge"}}, None, "strategy.loss"),
        ({"setting": "stream", "strategy": "random"}, None, "goes back"),
        ({"setting": "stream"}, Backwards(), "goes back"),
        ({"setting": "stream", "unit": "cell"}, None, "unit: cell"),
        ({"setting": "stream", "negative": "golgi"}, None, "negative"),
        ({"setting": "transition", "series": "A01-A03", "strategy": "margin"}, None, "own images"),
        ({"setting": "transition", "series": "A01-A03"}, margin, "own images"),
        ({"unit": "cell", "strategy": "scan-until-confident"}, None, "Use scan"),
        ({"negative": "golgi", "strategy": "margin"}, None, "own images"),
        ({}, Backwards, "neither"),
    ],
)
def test_what_cannot_be_honoured_is_refused(plate, keys, own, message):
    with pytest.raises(InputError, match=message):
        make_planner(plate.started.plan.with_changes(**keys), own)


def dose_row(folder, gap, **keys):
    truth = {well: "nucleus" if i <= gap else "golgi" for i, well in enumerate(ROW)}
    usual = {"setting": "transition", "series": "B01-B12", "labels": CONTROLS}
    return plate_of(folder, CONTROLS | truth | {"C01": "er"}, apart=5, **usual | keys)


@pytest.mark.parametrize("gap", [0, 4, 8])
def test_a_transition_is_found_and_reported(tmp_path, gap):
    session = offline_run(dose_row(tmp_path, gap, min_fields=2), tmp_path / "s").run()
    [found] = open_session(session.folder).transitions.to_dict("records")
    assert (found["last_before"], found["first_after"]) == (ROW[gap], ROW[gap + 1])
    assert (found["class_before"], found["class_after"]) == ("nucleus", "golgi")
    assert found["interval_from"] <= ROW[gap] < found["interval_to"]
    assert found["share_to"] - found["share_from"] < 0.4 and found["visited"] < 11
    assert set(session.calls["fields"]) - {0, 3} == {2} and "C01" not in set(session.images["well"])
    summary = json.loads((session.folder / "summary.json").read_text())
    assert summary["transitions"] == [found] and summary["expected_error"] < 0.05
    assert f"between {ROW[gap]} and {ROW[gap + 1]}" in summary["message"]
    assert verify(session.folder).mismatch is None


def test_a_series_without_a_switch_says_so(tmp_path):
    session = offline_run(dose_row(tmp_path, 11), tmp_path / "s").run()
    assert not session.transitions["found"].item()
    assert "no switch was found. It is nucleus" in session.summary["message"]


def test_without_controls_the_ends_of_a_series_stand_for_its_classes(tmp_path):
    session = offline_run(dose_row(tmp_path, 6, labels=None), tmp_path / "s").run()
    found = open_session(session.folder).transitions.iloc[0]
    assert (found["class_before"], found["last_before"]) == ("start", "B07")
    assert any("no controls" in note for note in session.summary["notes"])
    assert verify(session.folder).mismatch is None


def test_a_labeller_can_name_the_classes_of_a_series(tmp_path):
    plan = dose_row(tmp_path, 6, labels=None, labeller=person(tmp_path, 2))
    found = offline_run(plan, tmp_path / "s").run().transitions.iloc[0]
    assert (found["class_before"], found["last_before"]) == ("nucleus", "B07")


def line_of_512(seed, **keys):
    plan = Plan.from_mapping(
        {
            "microscope": "demo",
            "specimen": {
                "synthetic": {"seed": seed, "shape": [160, 160], "switch": {"width": 0}},
                "pixel_size_um": 0.65,
            },
            "channels": [{"name": "GFP", "exposure_ms": 300}],
            "setting": "transition",
            "series": [{"start_um": [0, 0], "end_um": [511.5 * 105, 0]}],
        }
        | keys
    )
    with workers(jobs=1) as alone:
        state = measure_plate(plan, run_all=alone, ahead=False).simulate()
    return state, open_specimen(plan).switches_at[0]


def test_a_search_keeps_no_time_for_positions_that_it_will_never_visit():
    state, _ = line_of_512(3004, stop={"seconds": 20})
    assert state.progress.fields[[0, -1]].min() >= 6


@pytest.mark.parametrize("seed", [3001, 3003])
def test_a_switch_near_an_end_does_not_split_the_class_that_the_search_mostly_sees(seed):
    state, at = line_of_512(seed, stop={"seconds": 100, "expected_error": 0.01})
    [found] = state.goal.results().summary["transitions"]
    assert min(at, 1 - at) < 0.02
    assert found["share_from"] <= at <= found["share_to"] and found["visited"] < 30


def test_later_labels_take_the_advice_to_label_out_of_the_message(tmp_path):
    session = offline_run(plate_of(tmp_path, TRUTH, labels=None), tmp_path / "s").run()
    assert "label some wells" in session.summary["message"]
    for well in list(TRUTH)[:3]:
        session.label(well, TRUTH[well])
    assert "label some wells" not in session.summary["message"]
