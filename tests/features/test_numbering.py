import numpy as np

from nextfield.models.features import Measurer, numbered_as
from support.features import CHANNELS, field


def recorded(labels):
    measurer = Measurer(CHANNELS, pixel_size_um=1, segmenter=lambda _: labels)
    return measurer.measure("DNA", field())


def squares(*numbers):
    """A row of regions that are 20 px wide."""
    labels = np.zeros((128, 128), int)
    labels[40:60, : 20 * len(numbers)] = np.repeat(numbers, 20)
    return labels


def test_cells_keep_their_numbers_in_any_order_and_with_other_rims():
    again = np.roll(squares(4, 3, 2, 1), 2, axis=0)
    expected = np.roll(squares(7, 2, 9, 5), 2, axis=0)
    np.testing.assert_array_equal(numbered_as(recorded(squares(7, 2, 9, 5)), again), expected)


def test_a_cell_that_is_new_split_or_merged_takes_no_recorded_number():
    block = recorded(squares(1, 1, 2, 3, 4, 0))
    found = numbered_as(block, squares(1, 2, 3, 3, 5, 4))
    np.testing.assert_array_equal(found, squares(5, 6, 7, 7, 4, 8))


def test_regions_that_share_a_centre_keep_their_numbers_if_nothing_moved():
    labels = squares(1, 2, 1)
    np.testing.assert_array_equal(numbered_as(recorded(labels), labels), labels)
