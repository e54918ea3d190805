"""What a log says of its own format, and what is said of a log that cannot be read to its end."""

import json
import shutil
from pathlib import Path

import pytest

from nextfield.acquire import Session, SessionError, open_session
from nextfield.acquire.events import EVENT
from nextfield.acquire.formats import ADDED_FIELDS, ADDED_KINDS, ADDED_ROLES, ADDED_STOP_REASONS
from nextfield.models.classifier import PlateModel
from support.runs import offline_run, table_plan

HERE = Path(__file__).parent
FORMAT_1 = json.loads((HERE / "format-1-keys.json").read_text("utf-8"))
"""Each value's keys, and the words that they could take, in the last release of format 1."""


@pytest.fixture
def folder(tmp_path):
    specimen = {"cells": tmp_path / "cells.csv", "pixel_size_um": 0.5}
    plan = table_plan(tmp_path).with_changes(specimen=specimen, stop={"expected_error": 0.01})
    return offline_run(plan, tmp_path / "s").run().folder


def lines(folder, name="log.jsonl"):
    return [json.loads(line) for line in (folder / name).read_bytes().splitlines()]


def rewrite(folder, events):
    (folder / "log.jsonl").write_text("".join(f"{json.dumps(one)}\n" for one in events), "utf-8")


def test_all_that_is_newer_than_format_1_is_listed_as_such():
    new = {
        (name, f"{key}={word}" if word else key)
        for name, part in EVENT.json_schema(mode="serialization")["$defs"].items()
        for key, about in part.get("properties", {}).items()
        for word in about.get("enum", [""])
    } - {(name, key) for name, keys in FORMAT_1.items() for key in keys.split()}

    kinds = {kind.__name__ for kind in ADDED_KINDS}
    listed = {(kind.__name__, key) for kind, key in ADDED_FIELDS}
    listed |= {("Stopped", f"reason={reason}") for reason in ADDED_STOP_REASONS}
    listed |= {("Channel", f"role={role}") for role in ADDED_ROLES}
    listed |= {("SyntheticSpec", f"cell_stain={word}") for word in ("whole", "membrane")}
    listed.remove(("SyntheticSpec", "cell_stain"))
    # Only listed fields hold these.
    kinds |= {"Condition", "Conditions", "DoseSpec", "Readout", "Stack", "Time"}
    kinds |= {"Alignment", "Find", "Mounting", "Survey", "Surveyed", "Target", "WellCount"}
    assert {(name, key) for name, key in new if name not in kinds} <= listed <= new


def test_a_log_with_nothing_new_has_format_1_and_no_new_key(folder):
    assert lines(folder)[0]["format"] == open_session(folder).summary["format"] == 1
    new = {key for _, key in ADDED_FIELDS} - {
        *FORMAT_1["Imaged"].split(),
        *FORMAT_1["Durations"].split(),
        "use",
    }  # as in `features`
    assert not [key for key in new if f'"{key}"' in (folder / "log.jsonl").read_text("utf-8")]


def test_an_old_log_that_gains_something_new_is_raised_and_its_original_kept(tmp_path):
    folder = shutil.copytree(HERE / "stored" / "format-1-transition", tmp_path / "s")
    original = (folder / "log.jsonl").read_bytes()
    with (folder / "plan.yaml").open("a") as file:
        file.write("light: {per_well_ms: 900}\n")

    session = Session.reopen(folder, report=False).run()

    assert (folder / "log.format-1.jsonl").read_bytes() == original
    raised = original.replace(b'"format":1', b'"format":2', 1)
    assert (folder / "log.jsonl").read_bytes().startswith(raised)
    assert session.summary["format"] == 2
    assert session.plan.stop.error_cost_wells is None
    assert open_session(folder).problems == []


@pytest.mark.parametrize("change", [{"colour": "red"}, {"kind": "calibrated"}])
def test_a_line_with_something_unknown_is_from_a_newer_version(folder, change):
    events = lines(folder)
    events[10] |= change
    rewrite(folder, events)
    log, session = (folder / "log.jsonl").read_bytes(), open_session(folder)

    assert "newer version" in session.problems[0]
    assert "damaged" not in session.problems[0]
    with pytest.raises(SessionError, match="Upgrade"):
        session.label("A01", "golgi")
    assert (folder / "log.jsonl").read_bytes() == log


def test_a_plan_with_an_unknown_key_is_from_a_newer_version(folder):
    events = lines(folder)
    events[0]["plan"]["channels"][0]["polariser"] = 45
    rewrite(folder, events)

    with pytest.raises(SessionError, match="newer version"):
        open_session(folder)


def test_a_stored_plan_is_not_judged_by_todays_rules(folder):
    events = lines(folder)
    events[0]["plan"] |= {"light": {"per_field_ms": 1, "per_well_ms": None}, "seed": 2**40}
    rewrite(folder, events)

    session = open_session(folder)

    assert (session.problems, session.plan.seed, session.plan.light.per_field_ms) == ([], 2**40, 1)
    assert isinstance(session.plan.specimen.cells, Path)


@pytest.mark.parametrize("fault", [ValueError, KeyError, ZeroDivisionError])
def test_a_fault_in_a_model_is_not_blamed_on_the_record(folder, monkeypatch, fault):
    def add(self, well, field, block):
        if well == "D06":
            raise fault("singular")
        whole(self, well, field, block)

    whole, log = PlateModel.add, (folder / "log.jsonl").read_bytes()
    monkeypatch.setattr(PlateModel, "add", add)

    session = open_session(folder)

    assert session.problems == []
    assert session.calls["call"].notna().all()
    for needs_the_model in (lambda: Session.reopen(folder), lambda: session.label("A01", "er")):
        with pytest.raises(SessionError, match="fault in nextfield, and the record is whole"):
            needs_the_model()
    assert (folder / "log.jsonl").read_bytes() == log


def test_an_answer_adds_one_short_line_and_its_results_are_shown_as_recorded(folder):
    size = (folder / "log.jsonl").stat().st_size
    for well in ("C04", "D04", "D05"):
        open_session(folder).label(well, "golgi")
    latest = folder / "latest.json"
    latest.write_text(latest.read_text("utf-8").replace('"golgi"', '"as recorded"'), "utf-8")

    assert (folder / "log.jsonl").stat().st_size - size < 3 * 200
    assert open_session(folder).calls.set_index("well").loc["D05", "call"] == "as recorded"
    latest.write_text("{")
    assert open_session(folder).calls.set_index("well").loc["D05", "call"] == "golgi"
