import json
import math
import shutil
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
import tifffile

from nextfield.acquire import InputError, SessionError, open_session
from nextfield.acquire.events import Imaged
from nextfield.acquire.record.images import encode_image, image_name
from nextfield.acquire.results import write_results
from support.runs import offline_run, small_plan, table_plan
from support.scanner import Scanner


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    return offline_run(small_plan(plate="12-well"), tmp_path_factory.mktemp("run") / "s").run()


@pytest.fixture
def folder(original, tmp_path):
    return shutil.copytree(original.folder, tmp_path / "moved")


def test_opening_changes_nothing_and_needs_no_table(original, folder):
    for table in folder.glob("*.csv"):
        table.unlink()
    before = sorted(folder.rglob("*"))
    session = open_session(folder)

    pd.testing.assert_frame_equal(session.calls, original.calls)
    assert session.problems == []
    assert sorted(folder.rglob("*")) == before
    session.write_results()
    for name in ("calls.csv", "images.csv", "cells.csv"):
        assert (folder / name).read_bytes() == (original.folder / name).read_bytes()


def test_opening_shows_the_recorded_calls_whatever_the_model_would_say_now(folder):
    *lines, last = (folder / "log.jsonl").read_text("utf-8").splitlines()
    reported = json.loads(last)
    reported["calls"]["call"][-1] = "as recorded"
    (folder / "log.jsonl").write_text("\n".join([*lines, json.dumps(reported), ""]), "utf-8")

    assert open_session(folder).calls["call"].iloc[-1] == "as recorded"


def test_the_state_at_a_step_is_what_its_decision_saw(original):
    for step in (0, 9, len(original.decisions) - 1):
        then = original.at(step)
        assert len(then.images) == step
        assert then.summary["expected_error"] == pytest.approx(
            original.decisions[step].expected_error
        )
    pd.testing.assert_frame_equal(original.at(len(original.decisions)).calls, original.calls)
    with pytest.raises(InputError, match="steps 0 to"):
        original.at(-1)


def test_a_cut_off_log_and_lost_images_are_named_and_the_rest_opens(original, folder):
    log = (folder / "log.jsonl").read_bytes()
    (folder / "log.jsonl").write_bytes(log[: len(log) // 2])
    first, second, *_ = sorted((folder / "images").iterdir())
    first.unlink()
    second.write_bytes(b"")
    session = open_session(folder)

    cut, lost = session.problems
    assert "cut off" in cut
    assert first.name in lost
    assert second.name in lost
    assert 2 < len(session.images) < len(original.images)
    assert session.summary["stop_reason"] is None
    assert session.calls["call"].notna().any()


def test_a_log_damaged_in_the_middle_opens_but_is_never_cut_short(folder):
    lines = (folder / "log.jsonl").read_bytes().splitlines(keepends=True)
    damaged = b"".join([*lines[:10], b"{oops}\n", *lines[11:]])
    (folder / "log.jsonl").write_bytes(damaged)
    session = open_session(folder)

    assert "damaged at line 11" in session.problems[0]
    with pytest.raises(SessionError, match="Restore"):
        session.label("A01", "golgi")
    assert (folder / "log.jsonl").read_bytes() == damaged


@pytest.mark.parametrize(
    ("content", "message"),
    [('{"format": 99}\n', "format 99.*Upgrade"), ("", "first line"), (None, "not a session")],
)
def test_a_folder_that_cannot_be_opened_says_why(tmp_path, content, message):
    if content is not None:
        (tmp_path / "log.jsonl").write_text(content)

    with pytest.raises(SessionError, match=message):
        open_session(tmp_path)


def test_a_stale_copy_cannot_write_over_newer_answers(folder):
    stale = open_session(folder)
    open_session(folder).label("C04", "golgi")

    with pytest.raises(SessionError, match="Open it again"):
        stale.label("C03", "golgi")


def test_a_table_that_is_open_in_a_spreadsheet_does_not_cost_the_run(tmp_path, monkeypatch, caplog):
    def as_on_windows(source, target):
        if target.name == "calls.csv":
            raise PermissionError(13, "in use by another process")
        return replace(source, target)

    run, replace = offline_run(table_plan(tmp_path), tmp_path / "s"), Path.replace
    monkeypatch.setattr(Path, "replace", as_on_windows)
    run.run()
    monkeypatch.undo()

    assert list(pd.read_csv(tmp_path / "s" / "calls.new.csv")["call"]) == list(run.calls["call"])
    assert "calls.new.csv" in caplog.text
    run.write_results()
    assert not (tmp_path / "s" / "calls.new.csv").exists()


def test_a_scanner_that_holds_each_new_file_for_a_moment_costs_nothing(tmp_path, monkeypatch):
    plan = small_plan(plate="12-well", fields_per_well=1, strategy="scan")
    scanner = Scanner(monkeypatch, tmp_path)

    run = offline_run(plan, tmp_path / "s").run()

    assert scanner.refusals > len(run.images) == 24
    assert open_session(tmp_path / "s").problems == []
    assert list(pd.read_csv(tmp_path / "s" / "images.csv")["path"]) == list(run.images["path"])
    assert [*tmp_path.rglob("*.partial"), *tmp_path.rglob("*.new.*")] == []


def test_a_run_in_progress_does_not_wait_for_a_table_that_is_held(tmp_path, monkeypatch):
    run = offline_run(table_plan(tmp_path), tmp_path / "s")
    scanner = Scanner(monkeypatch, tmp_path, tries=math.inf)

    write_results(run, final=False)

    assert scanner.refusals == len(["calls.csv", "images.csv", "summary.json"])
    monkeypatch.undo()
    run.close()


def test_a_log_that_lacks_a_line_opens_up_to_there(folder):
    lines = (folder / "log.jsonl").read_bytes().splitlines(keepends=True)
    (folder / "log.jsonl").write_bytes(b"".join(lines[:10] + lines[11:]))
    session = open_session(folder)

    assert "damaged at line 11" in session.problems[0]
    assert len(session.images) == 3


def test_names_stay_text_and_the_plate_maps_columns_are_carried_along(tmp_path):
    rows = ["well,class,gene,status", "A1,=1+1,TP53,x", "B1,1e3,@x,y", "C1,001,,z", "D6,,MYC,"]
    (tmp_path / "map.csv").write_text("\n".join(rows))
    plan = table_plan(tmp_path, labels={"file": "map.csv", "column": "class"})
    offline_run(plan, tmp_path / "s").run()

    calls = open_session(tmp_path / "s").calls.set_index("well")
    assert list(calls.loc[["A01", "B01", "C01"], "call"]) == ["=1+1", "1e3", "001"]
    assert (calls.loc["D06", "gene"], calls.loc["A01", "status (plate map)"]) == ("MYC", "x")
    text = (tmp_path / "s" / "calls.csv").read_text("utf-8")
    assert ",'=1+1," in text
    assert ",'@x," in text


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.float32])
def test_an_image_file_stands_alone_whatever_its_names(original, tmp_path, dtype):
    image = next(one for one in original.events if isinstance(one, Imaged))
    image = image.model_copy(update={"well": "../CON:", "channel": 'µ "<&>', "x_um": 12.5})
    pixels = np.arange(15, dtype=dtype).reshape(5, 3)
    (tmp_path / "images").mkdir()
    path = tmp_path / image_name(image)
    path.write_bytes(encode_image(image, pixels, original.state.started.optics))

    assert path.parent == tmp_path / "images"
    with tifffile.TiffFile(path) as tiff:
        np.testing.assert_array_equal(tiff.asarray(), pixels, strict=True)
        xml = ElementTree.fromstring(tiff.ome_metadata)
    assert xml.find(".//{*}Channel").get("Name") == 'µ "<&>'
    assert xml.find(".//{*}Plane").get("PositionX") == "12.5"
    assert (
        float(xml.find(".//{*}Pixels").get("PhysicalSizeX"))
        == original.state.started.optics.pixel_size_um
    )
