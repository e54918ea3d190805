"""A session that is resumed in the middle of a field, by a release that outlines otherwise."""

from dataclasses import replace

import numpy as np
import pytest

from nextfield.acquire import open_session
from nextfield.acquire.events import Measured
from nextfield.models.features import Measurer
from support.runs import offline_run, small_plan
from support.specimens import DNA, GFP, MARKER


def one_fewer(block):
    return block.only(slice(1, None)) if block.per_cell else block


def in_another_order(block):
    turned = block.only(slice(None, None, -1))
    return replace(turned, cell_ids=block.cell_ids)


@pytest.mark.parametrize("change", [one_fewer, in_another_order, None])
def test_features_of_other_cells_are_not_joined_to_a_field(tmp_path, monkeypatch, change):
    keys = {"plate": "6-well", "fields_per_well": 1, "unit": "cell", "strategy": "scan"}
    synthetic = {"classes": ["nucleus", "golgi"], "controls_per_class": 1, "cells_per_field": 6}
    plan, folder = small_plan(synthetic, channels=[GFP, DNA, MARKER], **keys), tmp_path / "s"
    offline_run(plan, folder).run()
    events = open_session(folder).events
    cut = next(
        n
        for n, event in enumerate(events)
        if isinstance(event, Measured) and event.channel == "DNA" and event.blocks[0].cells > 2
    )
    log = folder / "log.jsonl"
    log.write_bytes(b"".join(log.read_bytes().splitlines(keepends=True)[: cut + 1]))
    if change:
        measure = Measurer.measure_field
        monkeypatch.setattr(Measurer, "measure_field", lambda *given: change(measure(*given)))

    offline_run(plan, folder).run()

    session = open_session(folder)
    assert session.problems == []
    assert (session.images["channel"] == "LAMP1").sum() == 6
    marker = session.cells.filter(like="LAMP1").notna().any(axis=1)
    was_cut = session.cells["well"] == events[cut].well
    assert marker[~was_cut].all()
    assert np.array_equal(marker[was_cut], [change is None] * events[cut].blocks[0].cells)
