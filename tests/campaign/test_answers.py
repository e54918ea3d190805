"""Groups and names across plates, the wells to take again, and the commands."""

import pandas as pd
import pytest
from typer.testing import CliRunner

from nextfield.acquire import InputError, SessionView, open_campaign, verify
from nextfield.acquire.cli import app
from support.campaigns import RARE, SMALL, plate_plan, run_into


def nextfield(*arguments, code=0):
    result = CliRunner().invoke(app, [*map(str, arguments)], catch_exceptions=False)
    assert result.exit_code == code, result.output
    return result.output


def test_two_wells_on_each_plate_are_one_group_and_one_answer_names_them(project):
    campaign = open_campaign(project / "library")
    log = (project / "p1/log.jsonl").read_bytes()
    [group] = campaign.groups
    assert sorted(group.wells) == [(plate, well) for plate in ("p1", "p2", "p3") for well in RARE]
    assert campaign.questions(1)["novel_group"].tolist() == [group.number]
    assert (campaign.questions(100)["confidence"] < 0.99).all()

    nextfield("label", campaign.folder, "--group", f"{group.number}=<d>")

    calls = pd.read_csv(campaign.folder / "calls.csv")
    assert calls.query("call == '<d>'")["well"].tolist() == RARE * 3
    assert (project / "p1/log.jsonl").read_bytes() == log
    page = (campaign.folder / "report.html").read_text("utf-8")
    assert "&lt;d&gt;" in page and "<d>" not in page
    later = run_into(campaign.folder, plate_plan(project, 4), project / "p4")
    assert later.calls.query("call == '<d>'")["well"].tolist() == RARE

    nextfield("label", campaign.folder, "--undo")

    campaign = open_campaign(campaign.folder)
    assert campaign.classes == ("a", "b", "c")
    assert [(one.number, len(one.wells)) for one in campaign.groups] == [(group.number, 8)]


def test_an_answer_that_cannot_be_used_changes_nothing(project):
    campaign = open_campaign(project / "library")
    manifest = (campaign.folder / "campaign.json").read_bytes()

    for answer, message in (
        (lambda: campaign.label_group(99, "d"), "no group 99"),
        (lambda: campaign.label_group(campaign.groups[0], " "), "needs a name"),
        (lambda: campaign.label("p1", "H12", "a"), "no well H12"),
        (lambda: campaign.label("p1", SMALL[0], "b"), "is a control"),
        (campaign.undo, "no answer"),
    ):
        with pytest.raises(InputError, match=message):
            answer()

    assert (campaign.folder / "campaign.json").read_bytes() == manifest
    assert "go together" in nextfield("label", campaign.folder, "a", "--well", "A01", code=1)


def test_a_campaign_is_reported_and_exported_by_its_own_calls(project):
    campaign = open_campaign(project / "library")
    campaign.label_group(campaign.groups[0], "d")
    (campaign.folder / "report.html").unlink()

    nextfield("report", campaign.folder)
    nextfield("export", campaign.folder, "--to", "xlsx", "--call", "D", "--out", project / "d.xlsx")
    nextfield(
        "export", campaign.folder, "--to", "positions", "--call", "d", "--out", project / "at"
    )

    assert "Time for each plate" in (campaign.folder / "report.html").read_text("utf-8")
    assert pd.read_excel(project / "d.xlsx", "calls")["well"].tolist() == RARE * 3
    lists = [file.read_text("utf-8") for file in (project / "at").glob("*/wells.pos")]
    assert [RARE[0] in one and SMALL[6] not in one for one in lists] == [True] * 3


def test_resume_takes_just_the_wells_of_retake_csv(tmp_path):
    keys = {"strength": 0.9, "cells": 2, "fields": 8, "stop": {"expected_error": 0.45}}
    plate_plan(tmp_path, 1, exclude=RARE, **keys).save(tmp_path / "plan.yaml")
    nextfield("run", tmp_path / "plan.yaml", "--out", tmp_path / "p1", "--campaign", tmp_path / "c")
    wanted = pd.read_csv(tmp_path / "c/retake.csv").set_index("well")["fields"]
    before = SessionView.open(tmp_path / "p1").calls.set_index("well")["fields"]
    assert 0 < len(wanted) < len(before)

    nextfield("resume", tmp_path / "c")

    after = pd.read_csv(tmp_path / "c/calls.csv").set_index("well")["fields"]
    assert (after - before)[lambda more: more > 0].to_dict() == wanted.to_dict()
    assert verify(tmp_path / "p1").mismatch is None
