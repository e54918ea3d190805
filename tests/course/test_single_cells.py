"""Single cells in a time course: their tracks, their answers and the visits that they need."""

import numpy as np
import pandas as pd
import pytest

from nextfield.acquire import InputError, open_session
from nextfield.acquire.report import write_report
from nextfield.acquire.report.single_cells import single_cells_of
from support.report import Page
from support.runs import offline_run
from support.samples import course_plan, layout_of, moving_plan, rise, simulate, wandering_plan

HALVES_S = {"A01": [150, 270, 390] * 2, "B01": []}


def tables_of(plan):
    return simulate(plan).goal.results().tables


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cells")
    return offline_run(wandering_plan(folder, HALVES_S), folder / "s").run()


def test_each_track_is_one_cell_from_the_first_visit_to_the_last(run):
    tracks = pd.read_csv(run.folder / "tracks.csv")

    cells = tracks.merge(run.cells, on=["well", "field", "time_s", "cell"])
    by_track = cells.groupby(["well", "track"])
    assert " ".join(tracks) == "well field track parent round time_s cell x_um y_um value"
    assert by_track["true"].nunique().tolist() == [1] * 24
    assert set(by_track.size()) == {11}
    assert cells["value"].to_numpy() == pytest.approx(cells["ratio"].to_numpy(), abs=1e-6)


def test_each_cell_has_its_own_time_and_a_well_its_responding_share(run):
    stored = open_session(run.folder)
    cells, wells = stored.cell_kinetics, stored.kinetics.set_index("well")

    changing = cells.query("status == 'changing'")
    assert set(changing["well"]) == {"A01"} and (cells["status"] == "flat").sum() == 18
    assert sorted(changing["half_s"]) == pytest.approx(sorted(HALVES_S["A01"]), abs=15)
    assert wells["responding"].tolist() == pytest.approx([0.5, 0], abs=0.02)
    assert (
        0.2 < wells.loc["A01", "responding_low"] < 0.5 < wells.loc["A01", "responding_high"] < 0.8
    )
    assert "Of 24 cells that were followed from the start, 6 surely" in stored.summary["message"]


def test_the_heat_map_sorts_the_cells_by_onset_and_the_report_has_each_share(run):
    cells = single_cells_of(run)

    raster, page = cells.raster(cells.cohort), Page(write_report(run))

    onsets_s = 600 * (raster.changes[:6] > 0.5).mean(axis=1)
    assert 600 - onsets_s == pytest.approx(sorted(HALVES_S["A01"]), abs=30)
    assert abs(raster.changes[6:]).max() < 0.3 and np.isnan(raster.half_s[6:]).all()
    assert "Cells that surely respond6 of 24" in page.text["top"]
    assert "A01: 50% (" in " ".join(page.text["followed"].split())


def test_a_run_that_is_stopped_and_resumed_has_the_same_tracks(run, tmp_path):
    first = offline_run(run.plan, tmp_path / "s")
    for _ in range(9):
        first.step()
    first.stop()
    first.run()

    resumed = offline_run(run.plan, tmp_path / "s").run()

    assert len(first.tracks) < len(resumed.tracks)
    pd.testing.assert_frame_equal(resumed.tracks, run.tracks)


def test_a_table_that_names_its_cells_is_followed_by_name_however_far_they_move(tmp_path):
    tracks = tables_of(wandering_plan(tmp_path, HALVES_S, named=True, step_um=80))["tracks"]

    assert len(tracks) == 24 * 11 and tracks["track"].equals(tracks["cell"])


def test_a_table_with_neither_names_nor_places_is_refused(tmp_path):
    plan = course_plan(tmp_path, lambda _, t: rise(t, 900), step_s=300, unit="cell")
    pd.read_csv(tmp_path / "cells.csv").drop(columns="cell").to_csv(tmp_path / "cells.csv")

    with pytest.raises(InputError, match="needs a column cell"):
        offline_run(plan, tmp_path / "s")


def test_visits_stay_as_close_as_fast_cells_need_and_thin_out_for_slow_ones(tmp_path):
    def longest_gap_s(step_um):
        time = {"duration_s": 1800, "visits": 14, "stimulus_s": 0}
        plan = wandering_plan(tmp_path, {"A01": [60] * 12}, step_um=step_um, time=time)
        return tables_of(plan)["kinetics"]["longest_gap_s"].item()

    assert longest_gap_s(6) <= 160 < 200 <= longest_gap_s(0.5)


def test_it_says_when_the_light_does_not_allow_the_visits_that_the_cells_need(tmp_path):
    plan = wandering_plan(tmp_path, HALVES_S, step_um=16, light={"per_field_ms": 2300})

    notes = " ".join(simulate(plan).goal.results().notes)

    assert "move too far between visits" in notes and "the light caps allow 11" in notes


def test_a_dose_series_gets_the_share_of_each_dose_and_its_ec50(tmp_path):
    doses = dict(zip([f"A0{k}" for k in range(1, 8)], [0, 1, 3, 10, 30, 100, 300], strict=True))
    layout_of(
        tmp_path, drug=dict.fromkeys(doses, "x"), dose={w: f"{d} nM" for w, d in doses.items()}
    )
    counts = {well: round(40 * dose**2 / (dose**2 + 100)) for well, dose in doses.items()}
    conditions = {"file": "layout.csv", "by": ["drug"], "dose": "dose"}
    halves_s = {well: [270] * count for well, count in counts.items()}

    tables = tables_of(
        wandering_plan(tmp_path, halves_s, cells=40, named=True, conditions=conditions)
    )

    shares, curve = tables["conditions"], tables["dose_response"].iloc[0]
    assert shares["responding"].tolist() == pytest.approx(
        np.divide([*counts.values()], 40), abs=0.03
    )
    assert (shares["responding_low"] < shares["responding_high"]).all()
    assert curve["responding_ec50"] == pytest.approx(curve["ec50"], rel=0.3)


def test_without_a_readout_each_cell_has_the_time_at_which_its_class_changes(tmp_path):
    cells = tables_of(moving_plan(tmp_path, {"E01": 600}, unit="cell"))["cell_kinetics"]

    moved = cells.query("well == 'E01'")
    assert set(zip(moved["first_call"], moved["last_call"], strict=True)) == {("out", "in")}
    assert moved["half_s"].median() == pytest.approx(600, abs=100)
    assert not (cells.query("well != 'E01'")["status"] == "changing").any()
