"""Outlines in stains that also show vesicles, spots, dark nuclei or cytoplasm."""

import numpy as np
import pytest

from nextfield.acquire.loop import PixelAnalyser
from nextfield.models.features import Measurer, SegmentationSettings, judge_quality, why_unclear
from support.sheets import (
    camera,
    leaky_nuclei,
    membrane_stain,
    overlaps,
    round_cells,
    sheet,
    with_specks,
)


def segment(image, role, pixel_size_um):
    measurer = Measurer({"GFP": "pattern", "stain": role}, pixel_size_um=pixel_size_um)
    return measurer.segment({"stain": image})


@pytest.mark.parametrize(
    ("cell_px", "pixel_size_um", "blur_px", "inside"),
    [
        (64, 0.26, 1.2, 0.2),
        (64, 0.3, 1.2, 0.05),
        (36, 0.65, 0.9, 0.2),
        (100, 0.16, 2.5, 0.3),
    ],
)
def test_membranes_bound_cells_that_hold_vesicles(cell_px, pixel_size_um, blur_px, inside):
    rng = np.random.default_rng(100)
    cells, nuclei = sheet(4, cell_px, rng)
    image = membrane_stain(cells, nuclei, rng, inside=inside, blur_px=blur_px)
    found = segment(image, "cells", pixel_size_um)
    assert found.max() == pytest.approx(16, abs=1)
    assert overlaps(cells, found).mean() > 0.88


def test_grainy_cytoplasm_does_not_cut_cells():
    errors, scores = [], []
    for rng in map(np.random.default_rng, range(100, 106)):
        cells, nuclei = sheet(4, 64, rng)
        found = segment(membrane_stain(cells, nuclei, rng, inside=0.4), "cells", 0.26)
        errors.append(abs(found.max() - 16))
        scores.append(overlaps(cells, found).mean())
    assert np.mean(errors) < 1.5
    assert np.mean(scores) > 0.88


@pytest.mark.parametrize("seed", [21, 25])
def test_a_noisy_membrane_stain_is_not_taken_for_one_of_whole_cells(seed):
    rng = np.random.default_rng(seed)
    cells, nuclei = sheet(4, 48, rng)
    image = camera(0.015 * (membrane_stain(cells, nuclei, rng, inside=0.3) - 100.0), rng)
    assert np.median(overlaps(cells, segment(image, "cells", 0.5))) > 0.85


@pytest.mark.parametrize("pixel_size_um", [0.108, 0.65])
def test_spots_neither_cut_nor_shrink_round_cells(pixel_size_um):
    image, cells = round_cells(8, 20, np.random.default_rng(100))
    found = segment(image, "cells", pixel_size_um)
    assert found.max() == 8
    assert np.median(np.bincount(found.ravel())[1:]) == pytest.approx(np.pi * 20**2, rel=0.06)
    assert overlaps(cells, found).min() > 0.85


@pytest.mark.parametrize(("count", "radius_px", "leak"), [(1, 28, 0.2), (3, 10, 0.25)])
def test_a_nuclear_stain_in_the_cytoplasm_makes_no_cells(count, radius_px, leak):
    image = leaky_nuclei(count, radius_px, np.random.default_rng(100), leak=leak)
    assert segment(image, "nuclei", 8 / radius_px).max() == count


@pytest.mark.parametrize("diameter_um", [None, 16])
@pytest.mark.parametrize(
    ("count", "radius_px", "leak", "cell_radii"),
    [(1, 28, 0.3, 4.5), (1, 28, 0.5, 4.5), (3, 10, 0.4, 4.5), (3, 10, 0.4, 2.2)],
)
def test_bright_cytoplasm_is_no_part_of_the_nucleus(
    count, radius_px, leak, cell_radii, diameter_um
):
    rng = np.random.default_rng(100)
    image = leaky_nuclei(count, radius_px, rng, leak=leak, cell_radii=cell_radii)
    settings = SegmentationSettings(cell_reach=0, nucleus_diameter_um=diameter_um)
    roles = {"GFP": "pattern", "DNA": "nuclei"}
    measurer = Measurer(roles, pixel_size_um=8 / radius_px, segmentation=settings)
    areas = np.bincount(measurer.segment({"DNA": image}).ravel())[1:]
    assert areas == pytest.approx([np.pi * radius_px**2] * count, rel=0.12)


@pytest.mark.parametrize(
    ("looks", "quality"),
    [({"inside": 0.4}, "ok"), ({"inside": 1.2}, "unclear"), ({"vesicles": 25}, "unclear")],
)
def test_outlines_that_the_membranes_do_not_bear_out_are_unclear(looks, quality):
    rng = np.random.default_rng(100)
    image = membrane_stain(*sheet(4, 64, rng), rng, **looks)
    measurer = Measurer({"GFP": "pattern", "stain": "cells"}, pixel_size_um=0.26)
    analysis = PixelAnalyser(measurer, 0.26, 16, {})(
        ("A01", 0, 0), "stain", {"GFP": image, "stain": image}
    )
    assert judge_quality(analysis.stats, "cells", []) == quality


@pytest.mark.parametrize(("light", "quality"), [(0.012, "unclear"), (0.06, "ok")])
def test_membranes_that_are_too_noisy_to_show_every_cell_are_unclear(light, quality):
    rng = np.random.default_rng(101)
    bright = membrane_stain(*sheet(4, 48, rng), rng)
    image = camera(light * (bright - 100.0), rng)
    measurer = Measurer({"GFP": "pattern", "stain": "cells"}, pixel_size_um=0.5)
    analyser = PixelAnalyser(measurer, 0.5, 16, {})
    stats = analyser(("A01", 0, 0), "stain", {"GFP": image, "stain": image}).stats

    assert judge_quality(stats, "cells", []) == quality
    assert ("too noisy" in why_unclear(stats)) == (quality == "unclear")


@pytest.mark.parametrize(("nuclei", "specks"), [(2, 25), (1, 30), (3, 60)])
def test_specks_that_outnumber_the_nuclei_are_no_cells(nuclei, specks):
    image = with_specks(nuclei, specks, np.random.default_rng(100))
    assert segment(image, "nuclei", 0.65).max() == nuclei
