"""Runs through the real core and its demo devices."""

import json
from datetime import date

import numpy as np
import pandas as pd
import pytest
import tifffile
from PIL import Image

from nextfield.acquire import InputError, Plan, Session, SessionError, check, open_session
from nextfield.acquire.events import Decided, Reported, Started, Stopped
from nextfield.acquire.record import keep_date, read_date
from nextfield.acquire.specimens import open_specimen, write_plate
from nextfield.models import load_model
from support.runs import offline_run, order, small_plan, table_plan
from support.specimens import GFP, plan_for


def files_of(folder):
    paths = (path for path in folder.rglob("*") if path.is_file() and path.suffix != ".lock")
    return {path.relative_to(folder): path.read_bytes() for path in paths}


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    heard = []
    session = Session(small_plan(), tmp_path_factory.mktemp("run") / "s", report=False)
    session.subscribe(heard.append)
    first = session.step()
    session.run()
    return session, first, heard


def test_a_run_stops_by_itself_with_right_calls(finished):
    session, *_ = finished
    truth, summary = open_specimen(session.plan).truth, session.summary

    assert dict(zip(session.calls["well"], session.calls["call"], strict=True)) == truth
    assert summary["stop_reason"] in ("expected_error", "min_gain_per_s")
    assert summary["seconds"] < summary["everything"]["seconds"]


def test_listeners_hear_every_event_and_each_decision_explains_itself(finished):
    session, first, heard = finished

    assert heard == session.events
    assert [type(one) for one in (heard[0], *heard[-2:])] == [Started, Stopped, Reported]
    decisions = [one for one in heard if isinstance(one, Decided)]
    assert decisions[0] is first
    assert all(one.cost_s > 0 and " " in one.reason for one in decisions)
    assert all(one.gain is not None for one in decisions if one.purpose != "control")
    assert max(one.gain or 0 for one in decisions) > 0.3


def test_the_folder_holds_what_the_session_shows(finished):
    session, *_ = finished
    folder = session.folder
    calls, images = pd.read_csv(folder / "calls.csv"), pd.read_csv(folder / "images.csv")

    assert list(calls)[:6] == ["well", "call", "confidence", "status", "fields", "cells"]
    assert list(images)[:6] == ["seconds", "well", "field", "channel", "path", "quality"]
    np.testing.assert_allclose(calls.filter(like="p_").sum(axis=1), 1)
    pd.testing.assert_frame_equal(calls.dropna(axis=1), session.calls.dropna(axis=1))
    pd.testing.assert_frame_equal(open_session(folder).calls, session.calls)
    pd.testing.assert_frame_equal(open_session(folder).cells, session.cells)
    assert json.loads((folder / "summary.json").read_text("utf-8")) == session.summary
    assert Plan.load(folder / "plan.yaml") == session.plan
    last = images.iloc[-1]
    taken = open_specimen(session.plan).expose(
        last["well"], int(last["field"]), last["channel"], exposure_ms=last["exposure_ms"]
    )
    np.testing.assert_array_equal(tifffile.imread(folder / last["path"]), taken)


def test_the_saved_model_calls_the_sessions_cells(finished):
    session, *_ = finished
    cells, truth = session.cells, open_specimen(session.plan).truth
    called = load_model(session.folder / "model.npz").predict(cells)

    assert (called == cells["well"].map(truth)).mean() > 0.85


def test_the_core_and_the_offline_microscope_write_the_same_bytes(finished, tmp_path):
    session, *_ = finished
    offline = offline_run(session.plan, tmp_path / "s").run()
    keep_date(offline.folder, day := read_date(session.folder))

    assert abs(date.fromisoformat(day) - date.today()).days <= 1
    assert files_of(offline.folder) == files_of(session.folder)


def test_a_sessions_image_table_is_a_specimen(finished, tmp_path):
    session, *_ = finished
    specimen = {"images": session.folder / "images.csv"}
    plan = session.plan.with_changes(
        specimen=specimen, labels=session.state.controls, strategy="scan"
    )
    again = offline_run(plan, tmp_path / "s").run()

    assert sorted(order(again)) == sorted(order(session))
    assert again.state.started.optics == session.state.started.optics


def test_pixels_that_were_never_taken_change_nothing(tmp_path):
    plan = Plan.load(write_plate(small_plan(), tmp_path / "plate"))
    before = offline_run(plan, tmp_path / "before").run()

    index, taken = pd.read_csv(tmp_path / "plate" / "images.csv"), set(order(before))
    untaken = [
        row.path for row in index.itertuples() if (row.well, row.field, row.channel) not in taken
    ]
    assert len(untaken) > 20
    for name in untaken:
        path, noise = (
            tmp_path / "plate" / name,
            np.random.default_rng(0).integers(0, 4096, (128, 128), np.uint16),
        )
        if path.suffix == ".png":
            Image.fromarray(noise).save(path)
        else:
            tifffile.memmap(path)[:] = noise
    (tmp_path / "plate" / "truth.csv").unlink()
    after = offline_run(plan, tmp_path / "after").run()

    assert files_of(after.folder) == files_of(before.folder)


def test_two_sessions_in_one_process_do_not_share_a_core(tmp_path):
    plans = [table_plan(tmp_path / "plate", strategy="random", seed=seed) for seed in (1, 2)]
    with (
        Session(plans[0], tmp_path / "a", report=False) as one,
        Session(plans[1], tmp_path / "b", report=False) as other,
    ):
        for _ in range(5):
            one.step(), other.step()
        one.stop()
        assert other.step() is not None

    assert order(one) != order(other)[:5]
    for plan, session, name in zip(plans, (one, other), "cd", strict=True):
        alone = offline_run(plan, tmp_path / name).run()
        pd.testing.assert_frame_equal(session.images, alone.images.head(len(session.images)))
        assert session.summary["stop_reason"] == "stopped"


def test_an_existing_folder_is_never_overwritten(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")

    with pytest.raises(SessionError, match="never overwritten"):
        Session(small_plan(), tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["notes.txt"]


def test_a_bad_plan_is_refused_whole_before_a_folder_is_made(tmp_path):
    plan = small_plan(channels=[GFP | {"preset": "FTIC"}], strategy={"name": "scan", "feilds": 2})

    with pytest.raises(InputError) as refusal:
        Session(plan, tmp_path / "s")
    assert all(word in str(refusal.value) for word in ("FTIC", "FITC", "feilds", "fields"))
    assert not (tmp_path / "s").exists()


def test_check_forecasts_the_bounds_of_a_run(finished):
    session, *_ = finished
    forecast = check(session.plan)

    assert forecast.least.seconds < session.summary["seconds"] < forecast.most.seconds
    assert forecast.most.light_s == pytest.approx(24 * 4 * 0.3)
    assert forecast.most_bytes == 24 * 4 * 2 * 128 * 128 * 2
    assert all(word in str(forecast) for word in ("Time", "Light", "Disk"))


def test_a_mismatched_model_is_named_before_anything_moves(finished, tmp_path):
    session, *_ = finished
    specimen = session.plan.specimen.model_dump() | {"pixel_size_um": 1.3}
    plan = small_plan(model=session.folder / "model.npz", channels=[GFP], features="SLF33")

    with pytest.raises(InputError) as refusal:
        Session(plan.with_changes(specimen=specimen), tmp_path / "s")
    assert all(word in str(refusal.value) for word in ("DNA (nuclei)", "1.3 µm", "SLF33"))
    assert not (tmp_path / "s").exists()


@pytest.mark.parametrize(
    ("classes", "each", "is_layout"), [(48, 1, True), (24, 4, True), (10, 1, False), (14, 2, False)]
)
def test_check_tells_a_layout_of_genes_from_controls(tmp_path, classes, each, is_layout):
    wells = [f"{row}{column}" for row in "ABCDEFGH" for column in range(1, 13)]
    labels = {well: f"gene{index // each}" for index, well in enumerate(wells[: classes * each])}
    (tmp_path / "cells.csv").write_text("well,field,area\n" + ",0,1\n".join([*wells, ""]))
    forecast = check(plan_for({"cells": "cells.csv"}, tmp_path, labels=labels))

    assert ("looks like a layout" in str(forecast)) is is_layout


def test_a_new_log_that_outgrows_format_1_leaves_no_copy_behind(tmp_path):
    plan = small_plan(plate="6-well", fields_per_well=1, strategy="scan", allow_for_focus=True)
    session = offline_run(plan.with_changes(channels=[GFP], stop={"seconds": 99}), tmp_path / "s")
    assert session.state.format == 1
    assert session.run().state.format == 2
    assert not list(session.folder.glob("log.format-*"))
