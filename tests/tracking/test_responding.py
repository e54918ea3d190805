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


def judge_steps(sizes, births=None):
    """Cells with a noise of 0.03, each of which steps by its size at the ninth visit."""
    rng = np.random.default_rng(0)
    values = np.outer(sizes, SECONDS > 1800) + rng.normal(0, 0.03, (len(sizes), len(SECONDS)))
    lines = Lines(0, SECONDS, values, np.ones(len(sizes), bool), births)
    return fit_responding([lines], 1, Phase(3600, 300), None)


def test_the_step_at_a_division_is_no_response():
    sizes = np.repeat([1.0, 0.0], [30, 70])
    births = np.outer(sizes > 0, np.arange(len(SECONDS)) == 8)

    assert judge_steps(sizes).shares[0, 0] == pytest.approx(0.3, abs=0.02)
    assert judge_steps(sizes, births).shares[0, 0] < 0.02


def test_a_cell_that_stands_out_at_one_visit_is_neither_changing_nor_flat():
    values = np.random.default_rng(0).normal(0, 0.03, (50, len(SECONDS)))
    values[0, 8] = 1
    lines = Lines(0, SECONDS, values, np.ones(50, bool))

    (answers,) = fit_responding([lines], 1, Phase(3600, 300), None).fields

    assert not answers.is_flat[0] and answers.is_flat[1:].mean() > 0.9
    assert not answers.is_changing.any()


def test_the_tail_of_small_changes_is_no_response_but_a_size_that_stands_out_is():
    tail = judge_steps(np.random.default_rng(1).exponential(0.035, 200))
    mode = judge_steps(np.repeat([0.13, 0.0], [60, 140]))

    assert tail.shares[0, 0] < 0.05
    assert mode.shares[0, 0] == pytest.approx(0.3, abs=0.05)
    assert mode.least_change < 0.13 < tail.least_change


def test_graded_responses_of_most_cells_are_no_tail():
    graded = judge_steps(np.random.default_rng(1).exponential(0.15, 200))

    assert graded.least_change < 0.1 and graded.shares[0, 0] > 0.5


def test_a_family_counts_once_and_a_daughter_has_her_mothers_past():
    tracks, visits = np.array([1, 1, 2, 2, 3]), np.array([0, 1, 2, 3, 2])
    seen = Sightings(tracks, visits, np.arange(5.0), np.arange(4.0), {2: 1, 3: 1})

    ((numbers, lines),) = lines_of(seen, 0, 0)

    assert numbers.tolist() == [1, 2, 3]
    assert lines.in_cohort.tolist() == [True, False, False]
    np.testing.assert_equal(lines.values, [[0, 1, 2, 3], [0, 1, 2, 3], [0, 1, 4, np.nan]])
    assert lines.births.tolist() == [[False, False, True, False]] * 3


def test_only_a_steady_cell_that_has_just_stepped_begins_to_change():
    values = np.array([[0, 0, 0, 0, 1], [0, 0, 0, 1, 1], [0, 0, 0, 0, 0.1], [1, -1, 1, -1, 3]])

    assert (begins_to_change(values, 0.05, None) > 0).tolist() == [True, False, False, False]
    assert not (begins_to_change(values, 0.05, least_change=1.5) > 0).any()
    assert not (begins_to_change(values, 0.1, None) > 0).any()
    assert begins_to_change(values, 0.1, least_change=0.5)[0] > 0


def test_only_a_cell_that_was_seen_outside_a_class_enters_it():
    chances = np.array([[0.1, 0.2, 0.99], [0.9, 0.2, 0.99], [np.nan, np.nan, 0.99], [0, 0, 0.8]])

    assert (enters_class(chances, 0.9) > 0).tolist() == [True, False, False, False]
