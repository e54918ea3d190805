"""A value follows a responding minority, and not debris."""

import numpy as np
import pytest
from scipy.stats import mstats

from nextfield.models.readout import Readings, plate_limits, winsorised_mean


def resting_plate(wells=96, cells=200):
    return np.random.default_rng(0).normal(0, 0.15, (wells, cells))


def values_of(plate):
    limits = plate_limits([*plate])
    return np.array([winsorised_mean(cells, limits) for cells in plate])


def test_it_is_the_mean_of_cells_that_are_clipped_to_the_plates_percentiles():
    plate = np.random.default_rng(0).lognormal(0, 0.7, (96, 200))
    expected = mstats.winsorize(plate.ravel(), (0.01, 0.01)).reshape(plate.shape).mean(axis=1)

    assert values_of(plate) == pytest.approx(expected, abs=0.005)


def test_it_is_linear_in_the_share_of_cells_that_respond():
    shares = np.linspace(0, 0.3, 96)
    plate = resting_plate() + (np.arange(200) < 200 * shares[:, None])

    assert values_of(plate) == pytest.approx(shares, abs=0.04)


@pytest.mark.parametrize("share", [1, 0.25])
def test_a_rare_hit_keeps_its_size_beyond_the_plates_percentiles(share):
    plate = resting_plate(384)
    plate[7, : int(200 * share)] += 5

    assert values_of(plate)[7] == pytest.approx(5 * share, abs=0.05)


@pytest.mark.parametrize("dirty_wells", [1, 96])
def test_debris_hardly_counts_even_where_it_is_over_a_hundredth_of_the_plate(dirty_wells):
    plate = resting_plate()
    plate[:dirty_wells, :6] = 1000

    assert np.abs(values_of(plate)).max() < 0.08


def test_the_values_do_not_depend_on_when_they_were_asked_for():
    asked, unasked = Readings(8), Readings(8)
    for field, cells in enumerate(np.random.default_rng(0).standard_t(2, (40, 20))):
        asked.add(field % 8, cells)
        asked.table()
        unasked.add(field % 8, cells)

    assert asked.table().values.tolist() == unasked.table().values.tolist()
    assert asked.table().spreads.tolist() == unasked.table().spreads.tolist()
