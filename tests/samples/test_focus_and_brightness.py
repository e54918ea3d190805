"""A soft focus or a dim well is not biology."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter

from nextfield.acquire import open_session
from nextfield.acquire.loop import PixelAnalyser
from nextfield.models.constants import Copies
from nextfield.models.features import Measurer, measure_copies
from nextfield.models.features.soft_places import soft_lines, soft_trend
from support.runs import offline_run, small_plan
from support.specimens import GFP

VERSIONS = 1 + len(Copies.blurs_px) + len(Copies.peak_photons)


def softened(sigma_px):
    def tamper(frame, site, channel, count):
        soft = gaussian_filter(frame.data.astype(float), sigma_px(site.well))
        return replace(frame, data=soft.round().astype(frame.data.dtype))

    return tamper


def test_wells_on_a_tilted_plate_are_called_and_the_tilt_is_reported(tmp_path):
    plan = small_plan(channels=[GFP], allow_for_focus=True, stop={"expected_error": 0.01})
    run = offline_run(plan, tmp_path / "s", tamper=softened(lambda w: 0.4 * max(int(w[1:]) - 2, 0)))
    calls = run.run().calls.query("status != 'control'")
    copied = [one["GFP"].copies for one in open_session(run.folder).state.blocks.values()]

    assert (calls["status"] == "called").mean() > 0.8
    assert calls.groupby("call").size().tolist() == [6, 6, 6]
    assert "The sharpness falls steadily across the plate" in run.summary["notes"][0]
    assert [one.shape[:2] for one in copied if one is not None] == [(VERSIONS, 1)] * 12
    assert run.summary["format"] == 2


def test_a_soft_row_makes_no_hits_and_is_reported(tmp_path):
    controls = dict.fromkeys(["A01", "B01", "D01", "A06", "B06", "D06"], "DMSO")
    specimen = {"classes": ["golgi"], "controls_per_class": 0, "cells_per_field": 6}
    keys = {"labels": controls, "negative": "DMSO", "strategy": "scan", "fields_per_well": 3}
    plan = small_plan(specimen, channels=[GFP], allow_for_focus=True, **keys)
    run = offline_run(plan, tmp_path / "s", tamper=softened(lambda well: 1.3 * (well[0] == "C")))

    assert run.run().summary["screen"]["hits"] == []
    assert any("The sharpness is lower in row C" in note for note in run.summary["notes"])


def spots(side_px, left_px):
    rows, columns = np.indices((side_px, side_px))
    lit = (np.hypot(rows % 64 - 32, columns % 64 - 32) < 9) & (columns >= left_px)
    return np.random.default_rng(0).poisson(100 + 900 * lit).astype(np.uint16)


def test_a_large_field_is_copied_where_its_cells_are_and_each_cell_is_paired():
    measurer = Measurer({"GFP": "pattern", "DNA": "nuclei"}, pixel_size_um=1)
    images = dict.fromkeys(["GFP", "DNA"], spots(1024, 576))
    block = measurer.measure("DNA", images)

    copies = measure_copies(measurer, block, images)

    ratio = copies[:, :, block.columns.index("vs_DNA.nuclear_ratio")]
    assert copies.shape == (VERSIONS, Copies.most_cells, len(block.columns))
    assert (ratio[2] < ratio[1]).all()  # The more blur, the more light lies outside the nucleus.
    assert (ratio[1] < ratio[0]).all()


def test_a_segmenter_that_refuses_a_copy_costs_no_image():
    image = spots(128, 0)

    def only_this(images):
        return (images["GFP"] > 500) * 1 if np.array_equal(images["GFP"], image) else None

    measurer = Measurer({"GFP": "pattern"}, pixel_size_um=1, segmenter=only_this)
    analyser = PixelAnalyser(measurer, 1, 16, {}, frozenset({("A01", 0)}))
    (block,) = analyser(("A01", 0, 0), "GFP", {"GFP": image}).blocks

    assert (len(block), block.copies) == (1, None)


@pytest.mark.parametrize("seed", range(5))
def test_smooth_patterns_on_one_side_are_no_trend_and_chance_is_none(seed):
    rows, columns = np.divmod(np.arange(96), 12)
    kinds, places = columns // 4, np.column_stack([columns, rows]) * 9000.0
    sharpness = np.random.default_rng(seed).lognormal(np.log(0.9 - 0.2 * kinds), 0.04)

    assert soft_trend(sharpness, kinds, places) is None
    assert soft_lines(sharpness, kinds, rows) == soft_lines(sharpness, kinds, columns) == []
    sharpest, softest, fall = soft_trend(sharpness * (1 - 0.04 * rows), kinds, places)
    assert rows[sharpest] < 2 < 5 < rows[softest]
    assert fall == pytest.approx(0.28, abs=0.1)
