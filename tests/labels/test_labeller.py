"""The simulated labeller, and plates whose classes are not all known."""

import numpy as np
import pandas as pd
import pytest

from nextfield.acquire import InputError, verify
from nextfield.acquire.offline import score
from support.labels import first, measured, person, plate_of, wells_of
from support.runs import offline_run, order

TRUTH = wells_of(4, 24)


@pytest.fixture
def plan(tmp_path):
    return plate_of(tmp_path, TRUTH, apart=1.8, labels=first(TRUTH, 8))


def test_answers_take_their_time_while_the_stage_goes_on(plan, tmp_path):
    state = measured(plan).simulate(labeller=person(tmp_path, 5, 12), stop={"seconds": 200})
    asked, given = state.answers.asked, state.answers.given
    assert [one.well for one in asked] == [one.well for one in given] and len(given) == 5
    assert all(b.seconds - a.seconds >= 12 for a, b in zip(asked, given, strict=True))
    images = state.progress.images.values()
    assert any(asked[0].seconds < image.seconds < given[0].seconds for image in images)
    assert given[-1].seconds > max(image.seconds for image in images)


@pytest.mark.parametrize(("seconds", "answers"), [(100, [4]), (70, [2, 3])])
def test_answers_fit_into_the_time_budget(plan, tmp_path, seconds, answers):
    state = measured(plan).simulate(labeller=person(tmp_path, 4, 15), stop={"seconds": seconds})
    assert len(state.answers.given) in answers and state.progress.seconds <= seconds


def test_a_well_without_an_answer_is_skipped_and_costs_the_time(plan, tmp_path):
    (tmp_path / "truth.csv").write_text("well,class\nA01,nucleus\nB02,\n")
    state = measured(plan).simulate(labeller=person(tmp_path, 3, 100), stop={"seconds": 1000})
    assert [one.verdict for one in state.answers.given] == ["skip"] * 3
    assert state.progress.seconds > 300


def test_its_table_is_read_like_any_plate_map(plan, tmp_path):
    plate, changes = measured(plan), {"labeller": person(tmp_path, 4), "stop": {"seconds": 200}}
    clean = plate.simulate(**changes).answers.given
    rows = [f"{well[0].lower()}{int(well[1:])}; {name.upper()}" for well, name in TRUTH.items()]
    text = "\n".join(["My answers", "", "Well;Class", *rows, ";"])
    (tmp_path / "truth.csv").write_text(text, encoding="utf-8-sig")
    assert plate.simulate(**changes).answers.given == clean


def test_a_table_for_another_plate_is_refused_before_the_run(plan, tmp_path):
    (tmp_path / "truth.csv").write_text("well,class\nP24,golgi\n")
    with pytest.raises(InputError, match=r"labeller.answers.*none of the plate's wells"):
        offline_run(plan.with_changes(labeller=person(tmp_path, 3)), tmp_path / "s")
    assert not (tmp_path / "s").exists()


@pytest.mark.parametrize("controls", [0, 1, 2])
def test_finds_the_classes_that_the_plate_map_lacks(tmp_path, controls):
    known = {
        well: name for well, name in first(TRUTH, 8).items() if well[0] in "AEBF"[: 2 * controls]
    }
    plan = plate_of(tmp_path, TRUTH, apart=5, labels=known or None, labeller=person(tmp_path, 8))
    state = measured(plan).simulate()
    assert score(state, TRUTH)["wrong"] == 0
    firsts = [one.label for one in state.answers.given[: 4 - controls]]
    assert sorted([*firsts, *set(known.values())]) == sorted(set(TRUTH.values()))
    assert np.all(state.progress.fields > 0)


@pytest.mark.parametrize("seed", [2, 10])
def test_a_newly_named_class_claims_the_wells_that_passed_for_blends(tmp_path, seed):
    known = {well: name for well, name in first(TRUTH, 8).items() if well[0] in "AEBF"}
    plan = plate_of(tmp_path, TRUTH, apart=5, seed=seed, labels=known, labeller=person(tmp_path, 8))
    state = measured(plan).simulate()

    assert "multiple" not in set(state.goal.results().tables["calls"]["status"])
    assert score(state, TRUTH)["wrong"] == 0


def test_without_any_class_a_run_images_and_is_labelled_afterwards(tmp_path):
    session = offline_run(plate_of(tmp_path, TRUTH, apart=5), tmp_path / "s").run()
    assert session.calls["call"].isna().all() and session.audit() == []
    for question in session.questions(4):
        assert question.call is None
        session.label(question.well, TRUTH[question.well])
    assert dict(zip(session.calls["well"], session.calls["call"], strict=True)) == TRUTH
    assert any("may be missing" in note for note in session.summary["notes"])


@pytest.mark.parametrize("strategy", ["expected-error", "kl-divergence"])
def test_resume_and_replay_are_exact(plan, tmp_path, strategy):
    plan = plan.with_changes(
        strategy=strategy, labeller=person(tmp_path, 4, 6), stop={"seconds": 65}
    )
    whole = offline_run(plan, tmp_path / "whole").run()
    with offline_run(plan, tmp_path / "parts") as broken:
        while not broken.state.answers.asked:
            broken.step()
    resumed = offline_run(plan, tmp_path / "parts").run()
    assert order(resumed) == order(whole)
    assert resumed.state.answers.given == whole.state.answers.given
    pd.testing.assert_frame_equal(resumed.calls, whole.calls)
    assert verify(resumed.folder).mismatch is None
