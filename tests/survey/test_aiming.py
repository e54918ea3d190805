"""Packing close fields, and finding one picture in another."""

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter, zoom

from nextfield.models.survey import crowding_weights, find_in, pack_fields, shift_between


@pytest.mark.parametrize("seed", range(5))
def test_packed_fields_hold_their_cells_whole_and_none_twice_with_the_best_first(seed):
    places_um = np.random.default_rng(seed).uniform(0, 600, (80, 2))
    fields = pack_fields(places_um, np.ones(80), np.array([120.0, 90]), 14, 30)
    cells = np.concatenate([members for _, members in fields])

    assert len(set(cells)) == len(cells) >= 30
    assert len(fields[0][1]) >= 4 > 80 * 120 * 90 / 600**2
    for centre_um, members in fields:
        assert (abs(places_um[members] - centre_um) <= np.array([60, 45]) - 7).all()


def test_cells_that_lie_apart_come_before_as_many_that_touch():
    places_um = np.array([(0, 0), (10, 0), (500, 0), (530, 0)], float)
    fields = pack_fields(places_um, crowding_weights(places_um, 14), np.full(2, 100.0), 14, 2)

    assert [(centre.tolist(), cells.tolist()) for centre, cells in fields] == [([515, 0], [2, 3])]


def test_a_close_picture_that_reaches_over_the_edge_is_found_by_the_part_within():
    spots = np.zeros((200, 200))
    spots[[100, 90, 115, 60, 50], [140, 158, 162, 70, 88]] = [1, 2, 2, 1, 2]
    sheet = gaussian_filter(spots, 3)
    close = zoom(sheet[75:125, 120:170], 4, order=1)

    match = find_in(sheet[:, :150], close, 4, np.array([143.0, 101.0]), 80)

    assert match.centre_px == pytest.approx([144.5, 99.5], abs=0.6)


def test_a_close_picture_is_found_in_the_wide_one_and_a_strange_one_is_not():
    rng = np.random.default_rng(0)
    wide, other = (gaussian_filter(1.0 * (rng.random((200, 200)) < 0.004), 3) for _ in range(2))
    close, strange = (zoom(one[60:110, 90:150], 4, order=1) for one in (wide, other))
    near_px = np.array([100.0, 100.0])

    assert find_in(wide, close, 4, near_px, 40).centre_px == pytest.approx([119.5, 84.5], abs=0.6)
    assert find_in(wide, strange, 4, near_px, 40).correlation < 0.6
    assert shift_between(wide[:150, 20:170], wide[9:159, 5:155])[0] == pytest.approx(
        [15, -9], abs=0.3
    )
