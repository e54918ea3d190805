"""A survey for a class, whose targets the close run confirms or refutes."""

import pytest

from nextfield.acquire import Session, open_session, verify
from nextfield.acquire.specimens import open_specimen
from nextfield.models.features import quality
from support.specimens import DNA, GFP, plan_for


def plan_with(seed=0, **weights):
    weights = {"golgi": 1e-6, "nucleus": 90} | weights
    synthetic = {"seed": seed, "classes": [*weights], "weights": weights, "per_cell": True}
    return plan_for(
        {"synthetic": synthetic | {"controls_per_class": 0}},
        plate="6-well",
        exclude=["B02-B03"],
        objective="40x",
        unit="cell",
        labels={"A01": "golgi", "A02": "nucleus"},
        survey={"objective": "10x", "find": "golgi", "cells_per_well": 3, "fields_per_well": 1},
        channels=[GFP, DNA],
        allow_for_focus=False,
    )


@pytest.fixture(scope="module")
def absent(tmp_path_factory):
    return Session(plan_with(vesicles=10), tmp_path_factory.mktemp("absent") / "s").run()


def test_lookalikes_of_an_absent_class_are_refuted_and_are_no_answer(absent):
    targets = absent.targets.query("well != 'A01'")
    wells = absent.table("survey").set_index("well").loc["A03":]

    assert len(targets) >= 5
    assert "found" not in set(targets["status"])
    assert (targets["status"] == "refuted").mean() > 0.7
    assert targets["confidence"].max() < 0.9
    assert absent.summary["answered"]["count"] == 0
    assert "confirm 0 as golgi" in absent.summary["message"]
    assert (wells["share_golgi_low"] == 0).all()
    assert (wells["share_golgi"] < 0.02).all()
    assert (wells["share_nucleus_low"] > 0.5).all()
    report = (absent.folder / "report.html").read_text("utf-8")
    assert "is refuted by its close picture" in report
    assert "No target is confirmed" in report


def test_the_controls_are_imaged_first_and_their_examples_are_no_targets(absent):
    wells = absent.images["well"].drop_duplicates().tolist()

    assert set(wells[:2]) == {"A01", "A02"}
    assert set(absent.targets["call"]) == {"golgi"}
    assert (absent.targets["well"] == "A01").sum() < 10 < absent.calls["cells"][0]
    assert verify(absent.folder).mismatch is None
    again = open_session(absent.folder).at(len(absent.decisions))
    assert again.targets["status"].tolist() == absent.targets["status"].tolist()


def test_a_rare_class_that_is_there_is_confirmed(tmp_path):
    session = Session(plan_with(golgi=8), tmp_path / "s", report=False).run()
    found = session.targets.query("well != 'A01' and status == 'found'")
    truth = open_specimen(session.plan)

    assert len(found) >= 4
    assert (found["chance"] >= 0.9).all()
    for one in found.itertuples():
        cells = truth.cells_in(one.well, (one.x_um, one.y_um))
        assert min(cells, key=lambda cell: abs(cell[0] - 127.5 - 127.5j))[1] == "golgi"
    assert session.summary["answered"]["count"] == 2


def after_the_controls(folder):
    """The third control is twice as dense as the others."""
    classes = ["golgi", "cytoplasm", "nucleus"]
    synthetic = {"seed": 5, "classes": classes, "per_cell": True, "controls_per_class": 1}
    plan = plan_for(
        {"synthetic": synthetic},
        plate="6-well",
        objective="40x",
        unit="cell",
        labels=dict(zip(["A01", "A02", "A03"], classes, strict=True)),
        survey={"objective": "10x", "find": "golgi", "fields_per_well": 2},
        channels=[GFP, DNA],
        allow_for_focus=False,
    )

    with Session(plan, out=folder / "s", report=False) as session:
        while session.step().well.startswith("A"):
            pass
        return session.state


def test_a_control_that_is_too_crowded_gets_more_fields_and_is_reported(tmp_path, monkeypatch):
    monkeypatch.setattr(quality, "_share_apart", lambda *_: 0.0)
    state = after_the_controls(tmp_path)

    assert [*state.progress.quality.values()].count("crowded") == 2
    assert state.progress.fields[:3].tolist() == [1, 1, 2]
    assert "controls of nucleus showed no usable cells" in " ".join(state.goal.results().notes)


def test_a_control_that_is_merely_dense_is_kept(tmp_path):
    state = after_the_controls(tmp_path)

    assert set(state.progress.quality.values()) == {"ok"}
    assert state.progress.fields[:3].tolist() == [1, 1, 1]
    assert state.progress.cells[2] > 1.6 * state.progress.cells[:2].max()
