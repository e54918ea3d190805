"""Replays in which the cells are outlined otherwise than in the record."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
from typer.testing import CliRunner

from nextfield.acquire import open_session, replay
from nextfield.acquire.cli import app
from nextfield.acquire.events import Labelled, Undone
from nextfield.acquire.offline import classify
from nextfield.acquire.offline.answers import about_the_same_cells
from nextfield.acquire.session.assembly import UserCode, make_analyser
from nextfield.models.features import Measurer, SegmentationSettings

STORED = Path(__file__).parents[1] / "record" / "stored"


def test_an_answer_stays_with_its_cell(tmp_path):
    folder = shutil.copytree(STORED / "format-1-cells", tmp_path / "s")
    cells = open_session(folder).cells
    cell = cells[cells["field"] == cells["field"].mode()[0]].iloc[0]
    open_session(folder).label(cell.well, "golgi", field=int(cell.field), cell=int(cell.cell))
    stored = open_session(folder)

    def with_other_numbers(images):
        channels = stored.state.started.measurer["channels"]
        labels = Measurer(channels, pixel_size_um=0.65).segment(images)
        return np.where(labels, 100 - labels, 0)

    again = replay(folder, tmp_path / "again", segmenter=with_other_numbers, report=False)

    answer = [e for e in again.events if isinstance(e, Labelled) and not e.simulated][-1]
    found = again.cells.set_index(["field", "cell"]).loc[answer.field, answer.cell]
    assert answer.cell > 90
    assert np.hypot(found.x_um - cell.x_um, found.y_um - cell.y_um) < 2


def test_an_answer_about_a_cell_that_is_gone_is_dropped_with_its_undoing():
    stored = open_session(STORED / "format-1-cells")
    analyser = make_analyser(stored.state.started, stored.inputs, UserCode())
    analyser.measurer.segmenter = lambda images: np.zeros(images["GFP"].shape, int)
    cell = stored.cells.iloc[0]
    of_well = Labelled(seconds=0, well=cell.well, label="golgi")
    of_cell = of_well.model_copy(update={"field": int(cell.field), "cell": int(cell.cell)})
    undo = Undone(seconds=1)

    carried = about_the_same_cells([of_well, of_cell, undo, undo], stored, analyser)

    assert list(carried) == [of_well, undo]


def test_a_replay_says_that_an_earlier_release_outlined_the_record(tmp_path):
    arguments = ["replay", str(STORED / "format-1"), "--seed", "1", "--out", str(tmp_path / "new")]
    result = CliRunner().invoke(app, arguments)
    assert result.exit_code == 0
    assert "outlined cells differently" in result.stderr


def test_a_stored_model_calls_pictures_that_are_outlined_afresh():
    folder = STORED / "format-1-default"
    calls = classify(folder / "model.npz", folder / "images.csv", jobs=1).set_index("well")["call"]
    stored = pd.read_csv(folder / "calls.csv").set_index("well")["call"]
    assert calls.to_dict() == stored.to_dict()


def test_the_command_line_measures_again_with_other_settings(tmp_path):
    folder = STORED / "format-1-cells"
    options = ["--cell-reach", "0.3", "--no-split-touching", "--nucleus-diameter-um", "0"]
    result = CliRunner().invoke(
        app, ["replay", str(folder), *options, "--out", str(tmp_path / "a")]
    )
    assert result.exit_code == 0
    again = open_session(tmp_path / "a")
    wanted = SegmentationSettings(cell_reach=0.3, split_touching=False)
    assert again.plan.segmentation == wanted
    assert again.state.started.measurer["segmentation"]["cell_reach"] == 0.3
    assert len(again.cells)

    refused = CliRunner().invoke(app, ["replay", str(folder), "--cell-reach", "0.3"])
    assert refused.exit_code != 0
