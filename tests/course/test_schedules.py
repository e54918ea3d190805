"""When the wells of a time course are visited."""

import numpy as np
import pytest

from nextfield.acquire import InputError, Plan, check, verify
from nextfield.acquire.events import Paused, Waiting
from support.runs import offline_run, small_plan
from support.samples import WELLS, course_plan, layout_of, rise, simulate
from support.specimens import DNA, GFP

HALVES_S = dict(zip(WELLS, (700, 1500, 2300, 2900), strict=False))


def switching(well, times_s):
    return rise(times_s, HALVES_S[well])


def times_of(state):
    table = state.goal.results().tables["time_course"]
    return {well: rows["time_s"].to_numpy() for well, rows in table.groupby("well")}


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"time": {"duration_s": 60}}, "either interval_s"),
        ({"time": {"duration_s": 60, "interval_s": 10, "visits": 5}}, "either interval_s"),
        ({"time": {"duration_s": 60, "interval_s": 120}}, "longer than duration_s"),
        ({"time": {"duration_s": 1e6, "interval_s": 1}}, "over 5,000 visits"),
        ({"time": {"duration_s": 60, "visits": 5, "stimulus_s": 60}}, "after the course"),
        ({"time": {"duration_s": 60, "visits": 5, "pause_for_stimulus": True}}, "baseline"),
        ({"time": {"duration_s": 600, "interval_s": 2}}, r"takes 6\.7 s, and cannot fit into 2 s"),
        ({"time": {"duration_s": 20, "visits": 20}}, "at most 3 fit"),
        ({"time": {"duration_s": 600, "visits": 5, "stimulus_s": 2}}, "no baseline fits"),
        ({"light": {"per_field_ms": 2399}}, "12 visits need 2400 ms"),
        ({"light": {"per_well_ms": 4000}, "fields": 2}, "12 visits need 4800 ms"),
        ({"min_cells": 5}, "the same fields"),
        ({"strategy": "margin"}, "a time course chooses when"),
        ({"readout": "rato"}, "Did you mean 'ratio'"),
    ],
)
def test_a_course_that_cannot_be_kept_is_refused_before_anything_moves(keys, words, tmp_path):
    with pytest.raises(InputError, match=words):
        simulate(course_plan(tmp_path, switching, step_s=1e5, **keys))


def test_even_visits_take_every_field_in_each_round_and_wait_in_the_dark(tmp_path):
    time = {"duration_s": 3600, "interval_s": 600}
    run = offline_run(course_plan(tmp_path, switching, fields=2, time=time), tmp_path / "s").run()

    table = run.time_course
    assert table.groupby("well").size().tolist() == [7] * 4
    assert (table["time_s"] == 600 * table["round"]).all()
    late_s = run.images["seconds"] - 600 * run.images["round"]
    assert late_s.between(0.5, 10).all() and late_s.round(2).nunique() >= 4
    assert (table["cells"] == 16).all() and (table["fields"] == 2).all()
    assert run.scope.rests == sum(isinstance(event, Waiting) for event in run.events) == 6
    assert len(run.cells) == 7 * 4 * 16 and run.cells["time_s"].nunique() == 7
    assert verify(run.folder).mismatch is None


def test_chosen_visits_crowd_where_each_well_changes_and_beat_even_ones(tmp_path):
    plan = course_plan(tmp_path, switching, step_s=10, time={"duration_s": 3600, "visits": 20})
    chosen, even = simulate(plan), simulate(plan, "even")

    def on_the_rise(state):
        return sum((abs(own - HALVES_S[well]) < 150).sum() for well, own in times_of(state).items())

    assert on_the_rise(chosen) >= 1.7 * on_the_rise(even)
    for own in times_of(chosen).values():
        assert len(own) <= 20 and own[0] < 5 and 3595 < own[-1] < 3602
        assert np.diff(own).max() < 3.2 * 3600 / 19
    for own in times_of(even).values():
        assert np.diff(own) == pytest.approx(3600 / 19, rel=0.06)
    squares = times_of(simulate(plan, "front-loaded"))["A01"]
    assert squares[4:] == pytest.approx(3600 * np.linspace(0, 1, 20)[4:] ** 2, rel=0.2)


def test_a_replicate_that_begins_to_move_brings_the_others_visits_forward(tmp_path):
    wells = WELLS[:12]
    groups = {well: k % 3 for k, well in enumerate(wells)}
    layout_of(tmp_path, drug={well: f"drug {k}" for well, k in groups.items()})
    halves_s = {well: 900 + 900 * k for well, k in groups.items()}
    plan = course_plan(tmp_path, lambda w, t: rise(t, halves_s[w]), wells=wells)
    together = plan.with_changes(conditions={"file": tmp_path / "layout.csv", "by": ["drug"]})

    def on_the_rise(state):
        return sum((abs(own - halves_s[well]) < 130).sum() for well, own in times_of(state).items())

    assert on_the_rise(simulate(together)) > 1.15 * on_the_rise(simulate(plan))


def test_a_baseline_comes_before_the_stimulus_and_most_visits_soon_after_it(tmp_path):
    time = {"duration_s": 3600, "visits": 14, "stimulus_s": 600, "pause_for_stimulus": True}
    run = offline_run(
        course_plan(tmp_path, lambda _, t: rise(t, 800, 30), time=time), tmp_path / "s"
    ).run()

    (pause,) = (event for event in run.events if isinstance(event, Paused))
    assert (pause.seconds, pause.task) == (600, "stimulus")
    for own in times_of(run.state).values():
        assert (own < 600).sum() == 2 and own[1] >= 580
        assert ((own > 600) & (own < 1200)).sum() >= 5
    assert run.kinetics["half_s"].tolist() == pytest.approx([800] * 4, abs=40)
    assert "after the stimulus" in run.summary["message"]
    assert verify(run.folder).mismatch is None


def test_automatic_exposures_leave_light_for_the_last_visit(tmp_path):
    plan = small_plan(
        {"brightness_range": 100, "bleaching": 0.3},
        plate="6-well",
        fields_per_well=1,
        channels=[GFP | {"exposure_ms": "auto"}, DNA],
        readout="nuclear_ratio",
        time={"duration_s": 600, "interval_s": 200},
        light={"per_field_ms": 1200},
    )
    images = offline_run(plan, tmp_path / "s").run().images

    assert images.query("channel == 'GFP'").groupby("well")["round"].nunique().tolist() == [4] * 6
    assert 1000 < images.groupby("well")["exposure_ms"].sum().max() <= 1200


def test_the_forecast_has_the_whole_course(tmp_path):
    plan = small_plan(time={"duration_s": 7200, "interval_s": 600}, fields_per_well=1)
    plan.save(tmp_path / "plan.yaml")
    forecast = check(Plan.load(tmp_path / "plan.yaml"))

    assert forecast.most_bytes == 13 * 24 * 2 * 128 * 128 * 2
    assert forecast.most.light_s == pytest.approx(13 * 24 * 0.3)
    assert "2 h 0 min, with 13 visits a well, 10 min 0 s apart; a round takes" in str(forecast)


def test_a_budget_ends_a_course_without_waiting_for_a_visit_that_it_cannot_make(tmp_path):
    time = {"duration_s": 3600, "interval_s": 600}
    state = simulate(course_plan(tmp_path, switching, time=time, stop={"seconds": 1500}))

    assert state.stopped.reason == "seconds" and state.progress.seconds < 1210
    assert state.goal.results().tables["curves"]["time_s"].max() < 1210
