"""Outlines in stains that also show vesicles, spots, dark nuclei or cytoplasm."""

import numpy as np
import pytest

from nextfield.models.features import Measurer
from support.sheets import leaky_nuclei, membrane_stain, overlaps, round_cells, sheet, with_specks


def segment(image, role, pixel_size_um):
    measurer = Measurer({"GFP": "pattern", "stain": role}, pixel_size_um=pixel_size_um)
    return measurer.segment({"stain": image})


@pytest.mark.parametrize(
    ("cell_px", "pixel_size_um", "blur_px", "inside"),
    [(64, 0.26, 1.2, 0.2), (64, 0.3, 1.2, 0.05), (36, 0.65, 0.9, 0.2), (100, 0.16, 2.5, 0.3)],
)
def test_membranes_bound_cells_that_hold_vesicles(cell_px, pixel_size_um, blur_px, inside):
    rng = np.random.default_rng(100)
    cells, nuclei = sheet(4, cell_px, rng)
    image = membrane_stain(cells, nuclei, rng, inside=inside, blur_px=blur_px)
    found = segment(image, "cells", pixel_size_um)
    assert found.max() == pytest.approx(16, abs=1)
    assert overlaps(cells, found).mean() > 0.88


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


@pytest.mark.parametrize(("nuclei", "specks"), [(2, 25), (1, 30), (3, 60)])
def test_specks_that_outnumber_the_nuclei_are_no_cells(nuclei, specks):
    image = with_specks(nuclei, specks, np.random.default_rng(100))
    assert segment(image, "nuclei", 0.65).max() == nuclei
