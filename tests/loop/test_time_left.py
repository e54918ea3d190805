"""What a run says of the time that it has left."""

import math

import pytest

from nextfield.acquire import Remaining
from nextfield.acquire.cli.live import showing_progress
from nextfield.acquire.events import Decided
from support.imagined import ImaginedRig
from support.kinds import KINDS
from support.runs import offline_run, small_plan

TIMING = {"move_s": 0.2, "well_s": 2, "image_s": 0.1, "gap_s": 0.05}


def forecasts(session):
    """Run a session, and pair what it said at each decision with what was then really left."""
    said = []

    def listen(event):
        if isinstance(event, Decided):
            said.append((session.remaining, event.seconds))

    session.subscribe(listen)
    end_s = session.run().summary["seconds"]
    assert len(said) == len(session.decisions)
    return [(remaining, end_s - seconds) for remaining, seconds in said]


@pytest.mark.parametrize(
    ("kind", "budget_s"),
    [(kind, None) for kind in KINDS]
    + [(kind, 150) for kind in ("wells", "scan", "screen", "dose", "survey", "course")],
)
def test_every_kind_of_run_ends_within_the_range_that_it_gave(tmp_path, kind, budget_s):
    plan = KINDS[kind](tmp_path).with_changes(timing=TIMING)
    plan = plan.with_changes(stop={"seconds": budget_s}) if budget_s else plan
    session = offline_run(plan, tmp_path / "s")

    for remaining, left_s in forecasts(session):
        most_s = math.inf if remaining.most_s is None else remaining.most_s
        assert 0.95 * remaining.least_s - 1 <= left_s <= 1.02 * most_s + 1
    assert session.remaining is None


@pytest.mark.parametrize(
    ("kind", "keys"),
    [
        ("wells", {"strategy": {"name": "scan", "fields": 3}}),
        ("wells", {"stop": {"seconds": 120}}),
        ("course", {}),
        ("course", {"time": {"duration_s": 1200, "interval_s": 300}}),
    ],
)
def test_a_scan_a_budget_and_a_course_know_their_end_from_the_start(tmp_path, kind, keys):
    plan = KINDS[kind](tmp_path).with_changes(timing=TIMING, **keys)

    remaining, left_s = forecasts(offline_run(plan, tmp_path / "s"))[0]

    assert (remaining.least_s, remaining.most_s) == pytest.approx((left_s, left_s), rel=0.07)


def test_a_run_to_a_target_of_its_own_names_no_end_but_foresees_its_first_pass(tmp_path):
    plan = KINDS["untidy"](tmp_path).with_changes(timing=TIMING, stop={"expected_error": 0.02})
    session = offline_run(plan, tmp_path / "s")

    said = forecasts(session)

    assert {remaining.most_s for remaining, _ in said} == {None}
    after_pass_s = session.summary["seconds"] - session.state.progress.rounds.last_s.max()
    remaining, left_s = next(pair for pair in said if pair[0].first_pass_s)
    assert remaining.first_pass_s == pytest.approx(left_s - after_pass_s, rel=0.2)


def test_a_real_scan_goes_by_its_rig_once_it_has_timed_a_well(tmp_path, monkeypatch, capsys):
    plan = small_plan({"shape": [64, 64]}, strategy="scan", plate="12-well")
    session = ImaginedRig().run(plan, tmp_path / "s", monkeypatch)

    with showing_progress(session):
        said = forecasts(session)

    assert [remaining.is_guess for remaining, _ in said].index(False) in (9, 10)
    for remaining, left_s in said[20:]:
        assert remaining.most_s == pytest.approx(left_s, rel=0.05, abs=1)
    assert "s left (by the plan's timing)" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("remaining", "words"),
    [
        (Remaining(595, 610), "about 10 min left"),
        (Remaining(40, 4000, 130), "40 s to 1 h 7 min left; every well seen in about 2 min"),
        (Remaining(0, 75), "at most 75 s left"),
        (Remaining(200, None, of_survey=True), "at least 3 min left in the survey"),
        (Remaining(0, None), "no set end"),
    ],
)
def test_the_words_say_no_more_than_is_known(remaining, words):
    assert str(remaining) == words
