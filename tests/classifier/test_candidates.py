"""The check of cells that were chosen as candidates for a class."""

import numpy as np
import pytest

from nextfield.models.classifier.candidates import chance_of_another_pattern

FEATURES = 160


def well(rng, cells, *, is_other=False):
    """Features go together in families. Wells differ a little in all, another pattern in a few."""
    families = rng.standard_normal((cells, 20)) + 0.2 * rng.standard_normal(20)
    values = np.tile(families, FEATURES // 20) + 0.3 * rng.standard_normal((cells, FEATURES))
    values[:, :16] += 3 * is_other
    return values * np.geomspace(0.01, 100, FEATURES)


def chances(seed, genuine, others, known=0):
    rng = np.random.default_rng(seed)
    wells = [well(rng, 3, is_other=k >= genuine) for k in range(genuine + others)]
    cells = np.vstack(wells)
    return chance_of_another_pattern(well(rng, 30), cells, np.arange(len(cells)) < known)


@pytest.mark.parametrize(("genuine", "others"), [(3, 0), (0, 3), (3, 3), (60, 60)])
def test_each_candidate_is_told_whichever_share_of_them_is_genuine(genuine, others):
    found = np.array([chances(seed, genuine, others) for seed in range(4)])
    is_other = np.arange(found.shape[1]) >= 3 * genuine

    assert np.where(is_other, found >= 0.9, found <= 0.1).mean() > 0.8
    assert np.where(is_other, found <= 0.1, found >= 0.9).mean() < 0.02


def test_a_stray_cell_is_doubted_among_genuine_ones():
    rng = np.random.default_rng(0)
    cells = well(rng, 12)
    cells[0] *= 5

    found = chance_of_another_pattern(well(rng, 30), cells, np.zeros(12, bool))

    assert found[0] > 0.9 > 0.5 > found[1:].max()


@pytest.mark.parametrize(("controls", "cells"), [(30, 2), (5, 9)])
def test_too_few_cells_settle_nothing_until_one_is_labelled(controls, cells):
    rng = np.random.default_rng(0)
    given = well(rng, controls), well(rng, cells)

    assert chance_of_another_pattern(*given, np.zeros(cells, bool)) == pytest.approx(0.3)
    assert (chance_of_another_pattern(*given, np.arange(cells) == 0) < 0.1).all()


def test_missing_and_constant_features_are_borne():
    rng = np.random.default_rng(0)
    controls, cells = well(rng, 30), well(rng, 9, is_other=True)
    for values in (controls, cells):
        values[:, 20], values[:, 21], values[::2, 22] = np.nan, 7, np.inf

    assert (chance_of_another_pattern(controls, cells, np.zeros(9, bool)) > 0.9).all()
