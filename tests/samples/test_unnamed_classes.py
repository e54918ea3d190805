"""Whole runs on plates with classes that have no controls, or with controls that make no sense."""

import shutil
from itertools import groupby

import pandas as pd
import pytest
from typer.testing import CliRunner

from nextfield.acquire import InputError, Session, open_session, replay, verify
from nextfield.acquire.cli import app
from nextfield.acquire.ledger import everything
from nextfield.acquire.offline import measure_plate, workers
from nextfield.acquire.results.summary import summarise
from support.runs import offline_run, small_plan
from support.samples import WELLS, calls_of, cell_plan, look, simulate
from support.specimens import GFP

TRUTH = {well: i % 4 for i, well in enumerate(WELLS[:24])}
CONTROLS = {well: "abcd"[TRUTH[well]] for well in WELLS[:8]}
NAMED = {well: name for well, name in CONTROLS.items() if name != "d"}
ITS = [well for well, kind in TRUTH.items() if kind == 3]


def plan_in(folder, contents=lambda well: [look(TRUTH[well], 2)], **keys):
    return cell_plan(folder, contents, **{"wells": list(TRUTH), "cells": 3} | keys)


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = tmp_path_factory.mktemp("unnamed")
    return offline_run(plan_in(folder, labels=NAMED), folder / "s").run().folder


@pytest.fixture
def session(finished, tmp_path):
    return open_session(shutil.copytree(finished, tmp_path / "s"))


def test_an_unnamed_class_is_one_group_in_the_files(session):
    calls = pd.read_csv(session.folder / "calls.csv", index_col="well", dtype={"novel_group": str})
    best = calls.filter(regex="^p_").max(axis=1)

    assert calls["novel_group"].dropna().to_dict() == dict.fromkeys(sorted(ITS), "1")
    assert set(calls["status"][ITS]) == {"novel"}
    assert calls["confidence"].tolist() == pytest.approx(best * (1 - calls["novelty"]), abs=1e-4)
    assert [sorted(wells) for wells in session.summary["novel_groups"]] == [sorted(ITS)]
    assert session.summary["wrong_wells"]["of"] == 12
    assert "Of 12 calls" in session.summary["message"]
    assert verify(session.folder).mismatch is None


def test_one_answer_names_the_group_and_one_undo_takes_it_back(session, tmp_path):
    question = session.questions(1)[0]
    assert sorted(question.group.wells) == sorted(ITS)
    assert {example.well for example in session.group_examples(1, 6)} == set(ITS)

    session.label_group(question.group, "ER")

    for named in (
        open_session(session.folder),
        replay(session.folder, tmp_path / "r", report=False),
    ):
        assert set(named.calls.set_index("well")["call"][ITS]) == {"ER"}
        assert named.summary["answers"]["class"] == 1
        assert not named.groups
    session.undo()
    assert "ER" not in session.classes
    assert sorted(session.groups[0].wells) == sorted(ITS)


@pytest.mark.parametrize("group", [0, 2, "1"])
def test_a_group_that_does_not_exist_is_refused(session, group):
    with pytest.raises(InputError, match="Those without a name are: 1"):
        session.label_group(group, "ER")


def test_the_command_line_names_a_group_and_the_report_shows_it(session):
    def command(*words):
        return CliRunner().invoke(app, [*map(str, words)])

    assert command("report", session.folder).exit_code == 0
    assert "Group 1 <span" in (session.folder / "report.html").read_text("utf-8")
    assert command("label", session.folder, "ER").exit_code == 1
    assert command("label", session.folder, "ER", "--group", 1).exit_code == 0

    assert set(open_session(session.folder).calls.set_index("well")["call"][ITS]) == {"ER"}
    assert "Groups without a name" not in (session.folder / "report.html").read_text("utf-8")


def test_a_plate_without_controls_ends_as_groups_to_name(tmp_path):
    state = simulate(plan_in(tmp_path))
    calls = calls_of(state)

    assert set(calls["status"]) == {"novel"}
    assert calls["novel_group"].nunique() == 4
    assert set(calls["novel_group"].groupby(pd.Series(TRUTH)).nunique()) == {1}
    assert "One answer names a whole group" in summarise(state)["message"]


def test_a_class_between_two_others_is_not_passed_off_as_multiple(tmp_path):
    def contents(well):
        return [(look(0) + look(1)) / 2 if well in ITS else look(TRUTH[well])]

    calls = calls_of(simulate(plan_in(tmp_path, contents, labels=NAMED, cells=6)))

    assert set(calls["status"][ITS]) <= {"novel", "uncertain"}
    assert calls["novelty"][ITS].min() > 0.1


@pytest.mark.parametrize(("fields", "marked_share", "purity"), [(2, 0.8, 0.85), (3, 0.9, 0.95)])
def test_without_controls_a_channel_goes_to_the_group_that_it_splits(fields, marked_share, purity):
    marker = {"name": "Marker", "preset": "Cy5", "exposure_ms": 2000, "role": "reference"}
    specimen = {
        "classes": ["vesicles", "lysosomes", "nucleus"],
        "controls_per_class": 0,
        "cells_per_field": 5,
    }
    plan = small_plan(specimen, plate="48-well", channels=[GFP, marker], fields_per_well=fields)
    with workers(jobs=1) as run_all:
        measured = measure_plate(plan, run_all=run_all, ahead=False)
    state, truth = measured.simulate(), pd.Series(measured.truth)
    marked = truth.index.isin(
        [one.well for one in state.progress.decisions if one.channel == "Marker"]
    )

    assert marked[truth != "nucleus"].mean() > marked_share
    assert marked[truth == "nucleus"].mean() < 0.7
    by_group = pd.crosstab(calls_of(state)["novel_group"], truth)
    assert len(by_group) == 3
    assert by_group.max().sum() > purity * len(truth)


def test_a_class_whose_controls_are_dead_is_named_with_the_risk(tmp_path):
    dead = [well for well, name in CONTROLS.items() if name == "d"]
    plan = plan_in(tmp_path, labels=CONTROLS)
    cells = pd.read_csv(tmp_path / "cells.csv")
    cells.loc[cells["well"].isin(dead), cells.columns.str.match(r"f\d")] = None
    cells.to_csv(tmp_path / "cells.csv", index=False)
    state = simulate(plan)

    assert any("No control of d showed usable cells" in note for note in summarise(state)["notes"])
    assert set(calls_of(state)["status"][sorted(set(ITS) - set(dead))]) == {"novel"}


FALSE_MAP = dict(zip(WELLS, "aabbccdd", strict=False))


def test_a_false_plate_map_ends_the_run_and_a_corrected_one_resumes_it(tmp_path):
    plan_in(tmp_path, labels=FALSE_MAP).save(tmp_path / "plan.yaml")

    done = CliRunner().invoke(
        app, ["run", str(tmp_path / "plan.yaml"), "--out", str(tmp_path / "s")]
    )
    stopped = open_session(tmp_path / "s")

    assert (done.exit_code, stopped.summary["stop_reason"]) == (1, "controls")
    assert "check the plate map and which way the plate lies" in stopped.summary["message"]
    assert set(stopped.images["well"]) == set(FALSE_MAP)

    plan_in(tmp_path, labels=CONTROLS).save(tmp_path / "s" / "plan.yaml")
    calls = Session.reopen(tmp_path / "s", report=False).run().calls
    assert set(calls["status"]) == {"control", "called"}


def test_resuming_with_false_controls_images_on_but_calls_nothing_from_them(tmp_path):
    plan = plan_in(tmp_path, labels=FALSE_MAP, fields=2)
    offline_run(plan, tmp_path / "s").run()
    resumed = offline_run(plan, tmp_path / "s").run()

    assert resumed.calls["fields"].min() >= 1
    assert "called" not in set(resumed.calls["status"])
    assert "which way the plate lies" in resumed.summary["notes"][0]


@pytest.mark.parametrize("fields", [1, 2, 4])
def test_the_default_stop_takes_no_longer_than_a_full_scan(tmp_path, fields):
    spread = {well: "ab"[TRUTH[well] % 2] for well in ("A01", "B01", "E04", "F04")}
    plan = plan_in(
        tmp_path, lambda well: [look(TRUTH[well] % 2, 0.4)], labels=spread, fields=fields
    )
    state = simulate(plan)

    assert state.progress.seconds <= everything(state).seconds + 1e-6
    assert state.progress.fields.min() >= 1
    assert state.progress.fields.mean() > 0.7 * fields


def test_a_stream_does_not_go_back_to_controls_that_it_doubts(tmp_path):
    state = simulate(plan_in(tmp_path, labels=FALSE_MAP, setting="stream"))
    entered = [well for well, _ in groupby(one.well for one in state.progress.decisions)]

    assert len(entered) == len(set(entered))
