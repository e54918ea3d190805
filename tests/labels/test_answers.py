"""Questions and answers through the Python API."""

import json
import threading

import pandas as pd
import pytest

from nextfield.acquire import InputError, open_session, verify
from nextfield.acquire.events import Decided, Labelled
from nextfield.models import load_model
from support.labels import first, plate_of, wells_of
from support.runs import offline_run, order, small_plan

TRUTH = wells_of(3, 18)


@pytest.fixture
def plan(tmp_path):
    return plate_of(tmp_path, TRUTH, apart=2, labels=first(TRUTH, 6))


@pytest.fixture
def session(plan, tmp_path):
    return offline_run(plan, tmp_path / "s").run()


def row(session, well):
    return session.calls.set_index("well").loc[well]


def test_questions_are_ranked_and_leave_the_queue_when_answered(session):
    questions = session.questions(100)
    assert {one.well for one in questions} == set(list(TRUTH)[6:])
    scores = [one.score for one in questions if "may be" in one.reason]
    assert scores == sorted(scores, reverse=True) and len(scores) > 6
    a, b, c = (one.well for one in questions[:3])
    assert questions[0].call == row(session, a)["call"]
    for one in questions:
        stated = f"{one.call} ({row(session, one.well)['confidence']:.0%})"
        assert stated in one.reason or "may be" not in one.reason
    session.label(a, TRUTH[a])
    session.skip(b)
    session.junk(c)
    assert not {a, b, c} & {one.well for one in session.questions(100)}
    assert (row(session, a)["status"], row(session, c)["status"]) == ("labelled", "junk")
    assert session.summary["answers"] == {"class": 1, "skip": 1, "junk": 1}


def test_an_answer_to_a_stored_session_updates_its_files_and_undo_restores_them(session):
    before, stored = session.calls, open_session(session.folder)
    stored.label("b3", "  Stress   Granules ")
    calls = pd.read_csv(session.folder / "calls.csv").set_index("well")
    assert calls.loc["B03", "call"] == "Stress Granules"
    assert "Stress Granules" in load_model(session.folder / "model.npz").classes_
    assert json.loads((session.folder / "summary.json").read_text())["answers"]["class"] == 1
    open_session(session.folder).undo()
    pd.testing.assert_frame_equal(open_session(session.folder).calls, before)


def test_undo_goes_back_through_answers_and_added_classes(session):
    session.label("B03", "golgi")
    session.label("B03", "golgo")
    session.add_class("lysosomes")
    session.skip("B03")
    assert row(session, "B03")["call"] == "golgo"
    for classes in (5, 4, 3):
        session.undo()
        assert len(session.classes) == classes
    assert row(session, "B03")["call"] == "golgi"
    session.undo()
    session.undo()
    assert row(session, "B03")["status"] != "labelled"


def test_queued_answers_count_before_they_reach_the_log(plan, tmp_path):
    run, seen = offline_run(plan, tmp_path / "s"), []

    def answer(event):
        if isinstance(event, Decided) and event.number == 20:
            a, b = (one.well for one in run.questions(2))
            run.label(a, "Lysosomes")
            run.label(b, "LYSOSOMES")
            seen.append({a, b} & {one.well for one in run.questions(100)})
            seen.append(len(run.state.answers.given))

    run.subscribe(answer)
    run.run()
    assert seen == [set(), 0]
    assert [one.label for one in run.state.answers.given] == ["Lysosomes"] * 2
    assert verify(run.folder).mismatch is None


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        (lambda s: s.label("Z99", "golgi"), "not a well"),
        (lambda s: s.label(3, "golgi"), "by its name"),
        (lambda s: s.label("B03", " "), "needs a name"),
        (lambda s: s.label("B03", None), "needs a name"),
        (lambda s: s.label("B03", "unknown"), "skip"),
        (lambda s: s.label("B03", "x" * 101), "needs a name"),
        (lambda s: s.add_class("a\0b"), "needs a name"),
        (lambda s: s.label("B03", "golgi", field=0, cell=1), "unit: cell"),
        (lambda s: s.label("B03", "golgi", audit=True), "audit"),
        (lambda s: s.questions(-1), "count"),
    ],
)
def test_a_bad_answer_is_refused_and_not_logged(plan, tmp_path, answer, message):
    with offline_run(plan, tmp_path / "s") as run:
        with pytest.raises(InputError, match=message):
            answer(run)
        assert len(run.events) == 1


def test_asking_never_changes_the_run(tmp_path):
    plan = plate_of(tmp_path, TRUTH, apart=2, labels=first(TRUTH, 6), strategy="vote-entropy")
    quiet, asked = (offline_run(plan, tmp_path / name) for name in ("quiet", "asked"))
    asked.subscribe(lambda _: (asked.questions(3), asked.audit(3), asked.class_examples()))
    assert order(quiet.run()) == order(asked.run())
    pd.testing.assert_frame_equal(quiet.calls, asked.calls, check_exact=True)


def test_answers_from_many_threads_all_arrive(plan, tmp_path):
    run, wells = offline_run(plan, tmp_path / "s"), list(TRUTH)[6:]

    def answer(well):
        run.questions(2)
        run.label(well, TRUTH[well].upper())

    threads = [threading.Thread(target=answer, args=[well]) for well in wells]
    run.subscribe(
        lambda e: isinstance(e, Decided) and e.number < len(wells) and threads[e.number].start()
    )
    run.run()
    for thread in threads:
        thread.join()
    stored = open_session(run.folder)
    logged = {one.well: one.label for one in stored.events if isinstance(one, Labelled)}
    assert logged == {well: TRUTH[well] for well in wells}
    assert (stored.calls["status"] == "labelled").sum() == len(wells)


def test_the_stage_does_not_wait_for_a_slow_ranking(plan, tmp_path):
    ranking, done = threading.Event(), threading.Event()

    def slow(pool):
        if threading.current_thread() is asker:
            ranking.set()
            assert done.wait(60)
        return 1 - pool.proba.max(axis=1)

    run = offline_run(plan, tmp_path / "s", strategy=slow)
    asker = threading.Thread(target=run.questions, args=[100])
    for _ in range(24):
        run.step()
    asker.start()
    assert ranking.wait(60)
    assert run.run().ended and asker.is_alive()
    done.set()
    asker.join()


def test_a_junk_well_gets_no_more_images(plan, tmp_path):
    run = offline_run(plan.with_changes(min_fields=3), tmp_path / "s")
    run.junk("A03")
    assert "A03" not in set(run.run().images["well"])


def test_a_mixed_well_comes_after_the_doubtful_ones_and_before_the_called(tmp_path):
    plan = plate_of(tmp_path, TRUTH, fields=4, cells=6, apart=6, labels=first(TRUTH, 6))
    cells = pd.read_csv(tmp_path / "cells.csv")
    swapped = (cells["well"] == "A03") & (cells["cell"] < 3)
    cells.loc[swapped, ["f1", "f2"]] = cells.loc[swapped, ["f2", "f1"]].to_numpy()
    cells.to_csv(tmp_path / "cells.csv", index=False)
    session = offline_run(plan.with_changes(strategy="scan"), tmp_path / "s").run()
    assert row(session, "A03")["status"] == "mixed"
    [question] = session.questions(1)
    assert question.well == "A03" and "two patterns" in question.reason


def test_examples_lead_to_pictures_of_cells(tmp_path):
    plan = small_plan(plate="12-well", fields_per_well=2, strategy="scan")
    session = offline_run(plan, tmp_path / "s").run()
    [question] = session.questions(1, examples=4)
    assert {one.well for one in question.examples} == {question.well}
    assert [one.field for one in question.examples[:2]] == [0, 1]
    example = question.examples[0]
    nuclei = session.image(example.images["DNA"])
    assert example.crop(nuclei, 48).shape == (48, 48)
    assert example.crop(nuclei, 6).mean() > 2 * nuclei.min()
    for name, examples in session.class_examples(3).items():
        assert [session.state.controls[one.well] for one in examples[:2]] == [name] * 2


def test_an_audit_is_random_hides_the_call_and_alone_gives_an_error(session):
    for question in session.questions(2):
        session.label(question.well, "er")
    assert "audit" not in session.summary
    drawn = session.audit(8)
    assert drawn == session.audit(8) and all(one.call is None and one.audit for one in drawn)
    assert [one.well for one in drawn] != [one.well for one in session.questions(8)]
    for number, question in enumerate(drawn[:7]):
        call = row(session, question.well)["call"]
        other = next(name for name in session.classes if name != call)
        session.label(question.well, other if number < 2 else call, audit=True)
    session.skip(drawn[7].well, audit=True)
    audit = open_session(session.folder).summary["audit"]
    assert (audit["answers"], audit["wrong"], audit["skipped"]) == (7, 2, 1)
    assert audit["interval"] == pytest.approx([0.0367, 0.7096], abs=1e-4)
    assert any("2 of 7" in note for note in session.summary["notes"])
    assert not {one.well for one in drawn} & {one.well for one in session.audit(8)}
    session.undo()
    session.undo()
    assert session.summary["audit"]["answers"] == 6
