"""Links from visit to visit, on cells that are placed by hand. Lengths are in nuclei."""

import numpy as np
import pytest

from nextfield.models.tracking import Cells, FieldTracker

GRID = 3.0 * np.array(np.divmod(np.arange(36), 6)).T + np.random.default_rng(0).random((36, 2))


def follow(*visits, amounts=None):
    """The tracker, and the tracks at each visit."""
    tracker = FieldTracker()
    amounts = amounts or [np.ones(len(places)) for places in visits]
    cells = [Cells(places, np.log(own)) for places, own in zip(visits, amounts, strict=True)]
    return tracker, [tracker.add(60.0 * number, own) for number, own in enumerate(cells)]


@pytest.mark.parametrize("drift", [(0, 0), (4.0, -2.5)])
def test_cells_keep_their_tracks_in_any_order_and_through_a_drift_past_their_neighbours(drift):
    rng = np.random.default_rng(1)
    orders = [rng.permutation(36) for _ in range(4)]
    paths = GRID + np.cumsum(rng.normal(drift, 0.15, (4, 36, 2)), axis=0)

    _, tracks = follow(*(places[order] for places, order in zip(paths, orders, strict=True)))

    by_cell = np.array([own[np.argsort(order)] for own, order in zip(tracks, orders, strict=True)])
    assert (by_cell == by_cell[0]).all()


def test_a_track_goes_on_after_a_missed_outline_but_not_after_a_long_absence():
    _, brief = follow(GRID, GRID[1:], GRID)
    _, long = follow(GRID, *[GRID[1:]] * 4, GRID)

    assert brief[-1].tolist() == brief[0].tolist()
    assert long[-1][0] == 37


def test_two_daughters_begin_tracks_of_their_own_and_name_their_mother():
    after = np.vstack([GRID[0] - [0.6, 0], GRID[1:], GRID[0] + [0.6, 0]])

    tracker, tracks = follow(GRID, after, amounts=[np.ones(36), np.r_[0.5, np.ones(35), 0.5]])

    assert tracker.parents == {tracks[1][0]: 1, tracks[1][-1]: 1}
    assert tracks[1][1:-1].tolist() == tracks[0][1:].tolist()


def test_a_cell_that_arrives_beside_another_is_no_daughter():
    tracker, tracks = follow(GRID, np.vstack([GRID, GRID[0] - [1.2, 0]]))

    assert not tracker.parents
    assert tracks[1].tolist() == [*range(1, 38)]


def test_two_cells_that_could_have_swapped_both_end_their_tracks():
    before = np.vstack([GRID, [[-5.4, -5], [-4.6, -5]]])
    after = np.vstack([GRID, [[-5, -5.4], [-5, -4.6]]])

    tracker, tracks = follow(before, after)

    assert tracks[1].tolist() == [*range(1, 37), 39, 40]
    assert tracker.doubted == 2


def test_two_cells_in_one_outline_are_not_joined_and_go_on_when_they_part():
    apart = np.vstack([GRID, [[-5.5, -5], [-4.5, -5]]])
    as_one = np.vstack([GRID, [[-5, -5]]])

    tracker, tracks = follow(
        apart, as_one, apart, amounts=[np.ones(38), np.r_[np.ones(36), 2], np.ones(38)]
    )

    assert tracks[1][-1] not in tracks[0]
    assert tracks[2].tolist() == tracks[0].tolist()
    assert not tracker.parents


def test_cells_that_are_shuffled_are_never_linked():
    rng = np.random.default_rng(0)

    tracker, _ = follow(*rng.uniform(0, 30, (4, 100, 2)))

    assert tracker.links == 0


def test_the_longest_gap_falls_with_the_square_of_the_speed():
    steps = np.random.default_rng(0).normal(size=(5, 36, 2)).cumsum(axis=0)

    slow, fast = (follow(*GRID + speed * steps)[0].pace.longest_gap_s for speed in (0.05, 0.15))

    assert slow / fast == pytest.approx(9, rel=0.3)
