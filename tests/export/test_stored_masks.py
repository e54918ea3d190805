"""Masks of sessions whose cells were outlined by an earlier release."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import tifffile
from skimage.measure import regionprops

from nextfield.acquire import open_session
from nextfield.acquire.export import export
from nextfield.models.features import Measurer

STORED = Path(__file__).parents[1] / "record" / "stored"


@pytest.mark.parametrize("name", ["format-1", "format-1-cells", "format-1-screen"])
def test_a_recorded_number_marks_the_recorded_cell(name, tmp_path, monkeypatch):
    segment = Measurer.segment

    def in_another_order(measurer, images):
        labels = segment(measurer, images)
        return np.where(labels, labels.max() + 1 - labels, 0)

    monkeypatch.setattr(Measurer, "segment", in_another_order)
    session = open_session(STORED / name)
    export(session, "masks", tmp_path / "masks")

    recorded = marked = 0
    for row in pd.read_csv(tmp_path / "masks" / "masks.csv").query("in_cells_csv").itertuples():
        blocks = session.state.blocks[row.well, row.field].values()
        block = next(block for block in blocks if block.per_cell)
        centres = dict(zip(block.cell_ids, block.centres_px, strict=True))
        recorded += len(centres)
        for region in regionprops(tifffile.imread(tmp_path / "masks" / row.path)):
            if region.label in centres:
                marked += 1
                nearest = min(centres, key=lambda k: np.hypot(*(centres[k] - region.centroid)))
                assert nearest == region.label
    assert marked >= 0.8 * recorded > 0
