"""What holds for every strategy, with and without the density weight."""

from copy import deepcopy
from dataclasses import fields, replace
from functools import partial

import numpy as np
import pytest

from nextfield.models.constants import Queries
from nextfield.models.errors import InputError
from nextfield.models.stats import Ridge
from nextfield.models.strategies import STRATEGIES, Pool, expected_error, with_density
from support.labels import blobs

ALL = dict(STRATEGIES)
ALL |= {loss: partial(expected_error, loss=loss) for loss in ("zero-one", "log")}
ALL |= {f"{name} with density": with_density(one, 0.5) for name, one in STRATEGIES.items()}
INFORMED = [name for name in ALL if not name.startswith("random")]
EXACT = [name for name in INFORMED if not name.startswith(("vote", "kl"))]


@pytest.fixture(scope="module")
def pool():
    values, _, labels = blobs()
    return Pool.from_arrays(values, labels)


def seeded(pool, seed=0):
    return replace(pool, rng=np.random.default_rng(seed))


@pytest.mark.parametrize("name", ALL)
def test_gives_each_row_a_score_repeatably_and_changes_nothing(pool, name):
    before = deepcopy(pool)
    scores = ALL[name](seeded(pool))
    assert scores.shape == (len(pool),)
    assert np.isfinite(scores).all() and (scores >= 0).all() and np.ptp(scores) > 0
    np.testing.assert_array_equal(scores, ALL[name](seeded(pool)))
    np.testing.assert_array_equal(pool.proba, before.proba)
    np.testing.assert_array_equal(pool.x, before.x)
    np.testing.assert_array_equal(pool.labels, before.labels)


@pytest.mark.parametrize("name", INFORMED)
def test_a_row_with_a_label_is_worth_nothing(pool, name):
    np.testing.assert_allclose(ALL[name](seeded(pool))[pool.labels >= 0], 0, atol=1e-9)


@pytest.mark.parametrize("name", EXACT)
def test_the_order_of_rows_and_classes_does_not_matter(pool, name):
    rows, classes = np.random.default_rng(0).permutation(len(pool)), [2, 0, 1]
    ridge = Ridge(*(getattr(pool.ridge, part.name)[rows] for part in fields(Ridge)))
    ridge = replace(ridge, targets=ridge.targets[:, classes])
    labels = np.where(pool.labels >= 0, np.argsort(classes)[pool.labels], -1)[rows]
    shuffled = Pool(pool.proba[rows][:, classes], labels, ridge, pool.in_risk[rows])
    np.testing.assert_allclose(ALL[name](shuffled), ALL[name](pool)[rows], atol=1e-6)


@pytest.mark.parametrize("name", ALL)
@pytest.mark.parametrize(
    ("values", "labels"),
    [
        ([[1.0, 2.0]], [-1]),
        ([[1.0], [2.0], [3.0]], [-1, -1, -1]),
        ([[1.0], [2.0], [3.0]], [0, -1, -1]),
        ([[1.0], [2.0], [3.0]], [0, 1, 1]),
        ([[1.0, 1.0]] * 30, [0, 1] + [-1] * 28),
        ([[np.nan, 1], [2, np.inf], [3, 0], [1, 1]], [0, 2, -1, -1]),
    ],
    ids=["one row", "no class", "one class", "all labelled", "all alike", "missing values"],
)
def test_copes_with_a_degenerate_pool(name, values, labels):
    scores = ALL[name](Pool.from_arrays(values, labels))
    assert scores.shape == (len(labels),) and np.isfinite(scores).all()


def test_a_pool_too_large_to_compare_in_full_is_sampled():
    values, _, labels = blobs(Queries.most_rows + 200, 2, 4)
    large = Pool.from_arrays(values, labels)
    scores = with_density(expected_error, 1)(large)
    assert scores.shape == (len(values),) and (scores[4:] > 0).all()
    assert large.proba[scores.argmax()].max() < np.median(large.proba.max(axis=1))


@pytest.mark.parametrize("name", STRATEGIES)
def test_is_documented_with_its_source(name):
    assert any(word.strip("().,;").isdecimal() for word in STRATEGIES[name].__doc__.split())


@pytest.mark.parametrize("labels", [[0, 1], ["a", "b", "c"], [0, -2, 1], [0, 1, 10**9]])
def test_bad_labels_are_refused(labels):
    with pytest.raises(InputError, match="class"):
        Pool.from_arrays([[1], [2], [3]], labels)
