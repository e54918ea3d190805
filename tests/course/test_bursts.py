"""Bursts in a run: what sets them off, their light, and a stop, a kill and a replay."""

import shutil

import numpy as np
import pandas as pd
import pytest
import tifffile

from nextfield.acquire import InputError, open_session, replay, verify
from nextfield.acquire.events import BurstBegun, Waiting
from nextfield.acquire.export import export
from nextfield.acquire.loop import clock
from nextfield.acquire.microscope import load_rig
from nextfield.acquire.report import write_report
from nextfield.acquire.session.forecast import Forecast
from support.kinds import bursts
from support.report import Page
from support.runs import offline_run
from support.samples import moving_plan, simulate
from support.specimens import filmed_plan


def bursts_of(plan):
    return simulate(plan).goal.results().tables["bursts"]


def cut_after(folder, kind):
    """Leave a session's log as a kill would, just after its first event of this kind."""
    lines = (folder / "log.jsonl").read_bytes().splitlines(keepends=True)
    last = next(k for k, line in enumerate(lines) if f'"kind":"{kind}"'.encode() in line)
    (folder / "log.jsonl").write_bytes(b"".join(lines[: last + 1]))


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bursts")
    return offline_run(bursts(folder), folder / "s").run()


@pytest.fixture(scope="module")
def filmed(tmp_path_factory):
    return offline_run(filmed_plan(), tmp_path_factory.mktemp("filmed") / "s").run()


def test_a_cell_that_begins_to_change_sets_off_one_burst_and_the_gap_shows(run):
    table = pd.read_csv(run.folder / "bursts.csv")
    cells = run.cell_kinetics.merge(table, on=["well", "field", "track"])

    assert " ".join(table).startswith("well field track time_s delay_ms frames dropped path")
    assert table[["well", "time_s", "frames"]].to_numpy().tolist() == [
        ["A01", 310, 3],
        ["B01", 490, 3],
    ]
    assert (
        cells[["status_x", "bursts", "blind"]].to_numpy().tolist() == [["changing", 1, False]] * 2
    )
    assert run.table("burst_frames")["time_s"].tolist() == [310, 320, 330, 490, 500, 510]
    assert run.kinetics["longest_gap_s"].tolist() == [60, 90, 90]
    assert "no fair sample" in run.summary["notes"][0]
    assert run.summary["light_s"] == pytest.approx(33 * 0.2 + 2 * 30)


def test_a_cell_that_enters_a_class_sets_one_off(tmp_path):
    burst = {"when": "in", "frames": 2, "interval_ms": 20_000, "most": 1}
    time = {"duration_s": 1200, "interval_s": 100, "burst": burst}

    (row,) = bursts_of(moving_plan(tmp_path, {"E01": 600}, time=time)).itertuples()

    assert (row.well, row.chosen_because) == ("E01", "Its cell entered in.")
    assert 500 <= row.time_s <= 740


def test_no_burst_takes_the_light_of_the_visits_that_are_to_come(tmp_path):
    halves_s = {"A01": [270, 450]}
    plan = bursts(tmp_path, halves_s=halves_s, light={"per_field_ms": 11 * 200 + 30_000 + 33_400})

    state = simulate(plan)

    assert len(bursts_of(plan.with_changes(light={}))) == 2
    assert (len(state.bursts), len(state.progress.images)) == (1, 11)
    assert "no room for a further burst" in " ".join(state.goal.results().notes)


@pytest.mark.parametrize(
    ("burst", "keys", "words"),
    [
        ({}, {"light": {"per_well_ms": 5000}}, "no room for the 33500 ms that a burst reserves"),
        ({"frames": 61}, {}, "light on for 610 s"),
        ({"frames": 1}, {}, "time.burst.frames"),
        ({"channel": "GPF"}, {}, "no channel 'GPF'"),
        (
            {"when": "mitosis"},
            {"labels": {"A01": "mitotic", "B01": "not"}},
            "Did you mean 'mitotic'",
        ),
    ],
)
def test_a_burst_that_cannot_be_taken_is_refused(tmp_path, burst, keys, words):
    with pytest.raises(InputError, match=words):
        offline_run(bursts(tmp_path, burst, **keys), tmp_path / "s")


def test_a_simulated_run_that_is_killed_in_a_burst_takes_it_again_and_ends_the_same(run, tmp_path):
    cut_after(shutil.copytree(run.folder, tmp_path / "s"), "burst begun")

    resumed = offline_run(run.plan, tmp_path / "s").run()

    pd.testing.assert_frame_equal(resumed.bursts, run.bursts)
    pd.testing.assert_frame_equal(resumed.tracks, run.tracks)
    assert resumed.summary["light_s"] == run.summary["light_s"]


def test_on_living_cells_a_killed_burst_counts_all_its_light_and_is_not_repeated(
    tmp_path, monkeypatch
):
    uptime_s = [1000.0]
    monkeypatch.setattr(clock, "uptime_s", lambda: uptime_s[0])
    plan = bursts(tmp_path, halves_s={"A01": [270]})

    def skip_waits(event):
        if isinstance(event, Waiting):
            uptime_s[0] += event.until_s - event.seconds + 1e-3

    def run():
        session = offline_run(plan, tmp_path / "s", real_time=True)
        session.writer.journal.subscribe(skip_waits, earlier=False)
        return session.run()

    begun = next(one for one in run().events if isinstance(one, BurstBegun))
    cut_after(tmp_path / "s", "burst begun")
    uptime_s[0] = 1000 + begun.seconds + 1
    resumed = run()

    (row,) = resumed.bursts.itertuples()
    assert (row.status, row.frames, row.light_ms) == ("broke off", 0, 33_500)
    assert resumed.summary["light_s"] == pytest.approx(11 * 0.2 + 33.5)


def test_the_file_has_the_event_and_each_frames_time(filmed):
    row = filmed.bursts.iloc[0]
    frames, times_s = filmed.burst(0)

    with tifffile.TiffFile(filmed.folder / row["path"]) as file:
        assert file.series[0].axes == "TYX"
        assert 'DeltaT="4.0"' in file.ome_metadata
    assert frames.shape == (6, 128, 128)
    assert np.diff(times_s) == pytest.approx([2] * 5)
    assert abs(frames[-1].astype(float) - frames[0]).max() > 5 * np.median(
        abs(np.diff(frames[0].astype(float)))
    )
    with pytest.raises(InputError, match="no pictures of a burst 7"):
        filmed.burst(7)
    assert np.array_equal(filmed.burst(0, [1, 5])[0], frames[[1, 5]])
    with pytest.raises(InputError, match="the frames 0 to 5"):
        filmed.burst(0, [6])


def test_the_forecast_has_the_light_and_the_disk_space_of_bursts(filmed):
    started = filmed.state.started
    without = started.model_copy(update={"plan": filmed_plan(burst={"most": 0})})

    forecast, plain = (Forecast.of(one, load_rig("demo")) for one in (started, without))

    assert forecast.most.light_s - plain.most.light_s == pytest.approx(13.7)
    assert forecast.most_bytes - plain.most_bytes == 6 * 128 * 128 * 2
    assert "6 frames of GFP, with the light on for 12" in str(forecast)


def test_the_report_has_the_cells_their_tracks_and_each_bursts_frames(filmed):
    page = Page(write_report(filmed))

    assert [one["alt"][:12] for one in page.find("followed", "img")] == [
        "A heat map o",
        "A01: 0% (0% ",
        "Each cell's ",
    ]
    assert len(page.find("bursts", "img")) == 6
    assert f"track {filmed.bursts['track'][0]}," in page.text["bursts"]
    assert "no fair sample" in page.text["bursts"]


def test_exported_masks_have_the_tracks_as_their_labels(filmed, tmp_path):
    export(filmed, "masks", tmp_path / "masks")

    tracks = pd.read_csv(tmp_path / "masks" / "tracks.csv")
    assert len(tracks) == len(filmed.tracks) and (tracks["track"] != tracks["cell"]).any()
    for path, own in tracks.groupby("path"):
        labels = tifffile.imread(tmp_path / "masks" / path)
        rows, columns = own[["row_px", "column_px"]].round().to_numpy(int).T
        assert labels[rows, columns].tolist() == own["track"].tolist()
        assert {*np.unique(labels)} == {0, *own["track"]}


def test_a_replay_has_the_same_bursts_and_a_lost_file_is_named(filmed, tmp_path):
    assert verify(filmed.folder).mismatch is None
    replay(filmed.folder, tmp_path / "again", report=False)

    again = open_session(tmp_path / "again")
    pd.testing.assert_frame_equal(again.bursts, filmed.bursts.assign(delay_ms=np.nan))
    assert np.array_equal(again.burst(0)[0], filmed.burst(0)[0])
    (again.folder / again.bursts["path"][0]).unlink()
    assert "000000_A01" in " ".join(again.problems)
