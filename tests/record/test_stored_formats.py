"""Every release opens what an earlier one stored. The folders in `stored/` are never rewritten.

Each folder is named `format-<version>-<kind of run>`. Its `probabilities.csv` holds what its
model gave for `cells.csv`, or for `model-input.csv` where the run broke off before writing that.
"""

import json
import shutil
from itertools import takewhile
from pathlib import Path

import pandas as pd
import pytest

from nextfield.acquire import Session, open_session, verify, write_report
from nextfield.acquire.duties import exploring
from nextfield.acquire.events import FORMAT, Imaged
from nextfield.models import load_model

STORED = Path(__file__).parent / "stored"
EVERY = sorted(folder.name for folder in STORED.iterdir())
FINISHED = [name for name in EVERY if not name.endswith("interrupted")]
# A close run keeps its survey, which is a whole session too, in a folder of its own.
SURVEYS = ["format-2-survey/survey"]
# The tables that only one kind of run has.
OWN_TABLES = {
    "format-2-course": ["curves", "kinetics", "time_course", "wells"],
    "format-2-doses": ["conditions", "dose_response", "wells"],
    "format-2-survey": ["survey", "targets"],
    "format-2-survey/survey": ["survey", "targets"],
}


@pytest.fixture
def folder(name, tmp_path):
    return shutil.copytree(STORED / name, tmp_path / "s")


def test_every_format_has_an_example():
    assert {int(name.split("-")[1]) for name in EVERY} == set(range(1, FORMAT + 1))


@pytest.mark.parametrize("name", FINISHED + SURVEYS)
def test_a_stored_session_opens_whole(folder):
    session = open_session(folder)

    assert session.problems == []
    assert session.summary == json.loads((folder / "summary.json").read_text("utf-8"))
    for name, table in (("calls", session.calls), ("images", session.images)):
        stored = pd.read_csv(folder / f"{name}.csv")
        pd.testing.assert_frame_equal(table[list(stored)], stored, check_dtype=False)
    assert len(session.cells) == len(pd.read_csv(folder / "cells.csv"))
    images = [event for event in session.events if isinstance(event, Imaged)]
    assert {session.picture(event).shape for event in images} == {
        session.plan.specimen.synthetic.shape
    }
    assert session.calls["call"].dropna().iloc[0] in write_report(folder).read_text("utf-8")


@pytest.mark.parametrize("name", ["format-2-real-time", "format-2-stacks"])
def test_a_stored_sessions_decisions_follow_from_the_costs_of_its_own_release(folder, monkeypatch):
    # That release gave no second field to a small plate's thin wells.
    monkeypatch.setattr(exploring, "owed_beside_two", lambda *_: None)
    decisions = open_session(folder).decisions
    # Going back follows the classifier's confidence, which differs from that release's.
    first_pass = [*takewhile(lambda decision: decision.purpose != "return", decisions)]

    assert verify(folder).decisions >= len(first_pass) > 0


@pytest.mark.parametrize("name", OWN_TABLES)
def test_a_stored_session_has_the_tables_of_its_kind(name, folder):
    stored = {table: pd.read_csv(folder / f"{table}.csv") for table in OWN_TABLES[name]}
    for table in stored:  # They must come from the log.
        (folder / f"{table}.csv").unlink()

    session = open_session(folder)

    for table, expected in stored.items():
        assert len(expected) > 0
        found = session.table(table)[list(expected)]
        pd.testing.assert_frame_equal(found, expected, check_dtype=False)


@pytest.mark.parametrize("name", ["format-2-stacks"])
def test_stored_stacks_keep_their_planes_and_their_own_exposures(folder):
    session = open_session(folder)

    images = [event for event in session.events if isinstance(event, Imaged)]
    shapes = {(event.channel, session.image(event).shape) for event in images}
    assert shapes == {("GFP", (3, 64, 64)), ("DNA", (64, 64))}
    retaken = session.images.query("well == 'B01' and field == 0 and channel == 'GFP'")
    assert list(retaken["exposure_ms"]) == [32, 1000]


@pytest.mark.parametrize("name", [name for name in EVERY if not name.endswith("cells")])
def test_a_stored_session_takes_further_answers(name, folder):
    well = "A02" if name == "format-2-survey" else "A03"

    open_session(folder).label(well, "golgi")

    assert open_session(folder).calls.set_index("well").loc[well, "call"] == "golgi"


@pytest.mark.parametrize("name", ["format-1-cells"])
def test_a_stored_coverslip_takes_further_answers(folder):
    session = open_session(folder)
    question = session.questions(1)[0]
    session.label(question.well, "golgi", field=question.field, cell=question.cell)

    cells = open_session(folder).cells.set_index(["field", "cell"])
    assert cells.loc[(question.field, question.cell), "call"] == "golgi"
    assert (cells["status"] == "labelled").sum() == 5


@pytest.mark.parametrize("name", ["format-1-interrupted"])
def test_a_stored_session_that_broke_off_is_carried_on(folder):
    before = open_session(folder).images

    session = Session.reopen(folder, report=False).run()

    assert len(before) == 14
    taken = ["well", "field", "channel", "path"]
    pd.testing.assert_frame_equal(session.images[taken].head(14), before[taken])
    assert not session.images.duplicated(taken[:3]).any()
    assert set(session.calls["status"]) <= {"control", "called", "uncertain"}
    assert open_session(folder).problems == []


@pytest.mark.parametrize("name", ["format-2-course-interrupted"])
def test_a_stored_time_course_that_was_killed_is_carried_on(folder):
    before = open_session(folder).images

    session = Session.reopen(folder, report=False).run()

    assert len(before) == 24
    pd.testing.assert_frame_equal(session.images.head(24), before)
    assert session.images["path"].is_unique
    assert list(session.kinetics["visits"]) == [4] * 5
    assert open_session(folder).problems == []


@pytest.mark.parametrize("name", [name for name in EVERY + SURVEYS if not name.endswith("screen")])
def test_a_stored_model_gives_the_probabilities_that_it_gave(folder):
    table = folder / ("cells.csv" if (folder / "cells.csv").exists() else "model-input.csv")
    model, expected = load_model(folder / "model.npz"), pd.read_csv(folder / "probabilities.csv")

    assert list(model.classes_) == list(expected)
    assert model.predict_proba(pd.read_csv(table)) == pytest.approx(expected.to_numpy(), abs=1e-4)


@pytest.mark.parametrize("name", ["format-1-screen"])
def test_a_stored_screen_keeps_its_hits_and_its_model(folder):
    stored = pd.read_csv(folder / "hits.csv")

    hits = open_session(folder).hits

    assert set(hits.query("hit == True")["well"]) == set(stored.query("hit")["well"]) != set()
    assert list(load_model(folder / "model.npz").classes_) == ["negative"]
