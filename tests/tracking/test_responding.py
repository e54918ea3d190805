"""Each cell's answer, the responding share, and what sets off a burst."""

import numpy as np
import pytest
from scipy.special import expit

from nextfield.models.course import MEASURES, Phase
from nextfield.models.tracking import (
    Lines,
    Sightings,
    begins_to_change,
    enters_class,
    fit_responding,
    lines_of,
)

SECONDS = np.arange(0, 3601, 240.0)


def judge(share, *, lost=0.0, noise=0.1):
    """150 cells, of which the first respond. Returns their answers and their halfway times."""
    rng = np.random.default_rng(0)
    half_s = rng.uniform(1200, 2800, (150, 1))
    responds = np.arange(150)[:, None] < share * 150
    values = responds * expit((SECONDS - half_s) / 100) + rng.normal(0, noise, (150, len(SECONDS)))
    values[(rng.random((150, 1)) < lost) & (SECONDS > 1000)] = np.nan
    lines = Lines(0, SECONDS, values + rng.normal(0, 0.5, (150, 1)), np.ones(150, bool))
    return fit_responding([lines], 1, Phase(3600, 300), None), half_s[:, 0]


def test_each_cell_gets_its_own_answer_and_halfway_time():
    found, half_s = judge(0.3)

    (answers,) = found.fields
    assert answers.is_changing[:45].all() and answers.is_changing[45:].sum() <= 1
    assert answers.is_flat[45:].mean() > 0.9
    value, low, high = (
        part[:45, MEASURES.index("half_s")] for part in vars(answers.kinetics).values()
    )
    assert np.median(abs(value - half_s[:45])) < 80
    assert np.mean((low <= half_s[:45]) & (half_s[:45] <= high)) >= 0.85


def test_noise_is_no_response():
    share, low, high = judge(0, noise=0.4)[0].shares[:, 0]

    assert share < 0.05 and low == 0 and high < 0.15


def test_cells_that_are_lost_before_they_could_respond_do_not_lower_the_share():
    share, low, high = judge(0.7, lost=0.5)[0].shares[:, 0]

    assert share == pytest.approx(0.7, abs=0.08)
    assert low < 0.7 < high


def test_a_family_counts_once_and_a_daughter_has_her_mothers_past():
    tracks, visits = np.array([1, 1, 2, 2, 3]), np.array([0, 1, 2, 3, 2])
    seen = Sightings(tracks, visits, np.arange(5.0), np.arange(4.0), {2: 1, 3: 1})

    ((numbers, lines),) = lines_of(seen, 0, 0)

    assert numbers.tolist() == [1, 2, 3]
    assert lines.in_cohort.tolist() == [True, False, False]
    np.testing.assert_equal(lines.values, [[0, 1, 2, 3], [0, 1, 2, 3], [0, 1, 4, np.nan]])


def test_only_a_steady_cell_that_has_just_stepped_begins_to_change():
    values = np.array([[0, 0, 0, 0, 1], [0, 0, 0, 1, 1], [0, 0, 0, 0, 0.1], [1, -1, 1, -1, 3]])

    assert (begins_to_change(values, 0.05, None) > 0).tolist() == [True, False, False, False]
    assert not (begins_to_change(values, 0.05, least_change=1.5) > 0).any()


def test_only_a_cell_that_was_seen_outside_a_class_enters_it():
    chances = np.array([[0.1, 0.2, 0.99], [0.9, 0.2, 0.99], [np.nan, np.nan, 0.99], [0, 0, 0.8]])

    assert (enters_class(chances, 0.9) > 0).tolist() == [True, False, False, False]
