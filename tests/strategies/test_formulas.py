"""Each score against refitting, scikit-activeml, or values worked by hand."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.special import softmax
from skactiveml.pool import average_kl_divergence, uncertainty_scores, vote_entropy

from nextfield.models import strategies
from nextfield.models.errors import InputError
from nextfield.models.stats import Ridge
from nextfield.models.strategies import Pool
from support.labels import blobs

RISKS = {
    "brier": lambda p: 1 - (p**2).sum(axis=1),
    "zero-one": lambda p: 1 - p.max(axis=1),
    "log": lambda p: -(p * np.log(p + 1e-300)).sum(axis=1) / np.log(4),
}


def small_pool(seed, classes=3, rows=12):
    """Some rows have labels, some train by soft calls, some train nothing, one is set aside."""
    rng = np.random.default_rng(seed)
    labels = np.where(np.arange(rows) < 4, np.arange(rows) % classes, -1)
    proba = softmax(2 * rng.normal(size=(rows, classes)), axis=1)
    proba[:4], proba[5] = np.eye(classes)[labels[:4]], 1 / classes
    label_noise = rng.uniform(0.1, 0.7, rows)
    noise = np.where(np.arange(rows) < 9, label_noise + 0.5 * (labels < 0), np.inf)
    targets = (proba - 1 / classes) * np.isfinite(noise)[:, None]
    x = rng.normal(size=(rows, 4)) / 2
    ridge = Ridge(x, targets, noise, label_noise, rng.uniform(2, 8, rows))
    return Pool(proba, labels, ridge, (labels < 0) & (np.arange(rows) != 10), rng)


def refitted(pool, row, answer):
    ridge, classes = pool.ridge, pool.proba.shape[1]
    targets, noise = ridge.targets.copy(), ridge.noise.copy()
    targets[row], noise[row] = np.eye(classes)[answer] - 1 / classes, ridge.label_noise[row]
    return replace(ridge, targets=targets, noise=noise)


def proba_after(pool, row, answer):
    moved = pool.x @ (refitted(pool, row, answer).weights - pool.ridge.weights)
    proba = softmax(np.log(pool.proba + 1e-300) + pool.ridge.sharpness[:, None] * moved, axis=1)
    proba[row] = np.eye(proba.shape[1])[answer]
    return proba[pool.in_risk]


@pytest.mark.parametrize("loss", RISKS)
@pytest.mark.parametrize(("seed", "classes"), [(0, 2), (1, 3), (2, 3), (3, 5)])
def test_expected_error_agrees_with_refitting(loss, seed, classes):
    pool, risk = small_pool(seed, classes), RISKS[loss]
    expected = np.zeros(len(pool))
    for row in np.flatnonzero(pool.labels < 0):
        after = np.array([proba_after(pool, row, answer) for answer in range(classes)])
        before = risk(np.tensordot(pool.proba[row], after, 1)).sum()
        expected[row] = before - pool.proba[row] @ [risk(one).sum() for one in after]
    own = risk(pool.proba) * pool.in_risk
    assert (expected - own).max() > 0.01
    np.testing.assert_allclose(strategies.expected_error(pool, loss), expected, atol=1e-6)


def test_an_unknown_loss_is_refused():
    with pytest.raises(InputError, match="brier"):
        strategies.expected_error(small_pool(0), "hinge")


def test_variance_reduction_agrees_with_refitting():
    pool = small_pool(0)
    counted = pool.x[pool.in_risk]
    expected = [
        np.trace(counted @ (pool.ridge.covariance - refitted(pool, row, 0).covariance) @ counted.T)
        for row in range(len(pool))
    ]
    np.testing.assert_allclose(strategies.variance_reduction(pool), expected, atol=1e-10)


def test_gradient_length_is_the_expected_norm_of_the_gradient():
    pool = small_pool(0)
    expected = [
        sum(p[y] * np.linalg.norm(np.outer(x, p - np.eye(3)[y])) for y in range(3))
        for x, p in zip(pool.x, pool.proba, strict=True)
    ]
    np.testing.assert_allclose(strategies.gradient_length(pool), expected, atol=1e-7)


@pytest.mark.parametrize(
    ("name", "method"),
    [("least-confident", "least_confident"), ("margin", "margin_sampling"), ("entropy", "entropy")],
)
def test_uncertainty_agrees_with_scikit_activeml(name, method):
    pool = small_pool(0, 4)
    expected = uncertainty_scores(pool.proba, method=method)
    np.testing.assert_allclose(strategies.STRATEGIES[name](pool), expected, atol=1e-12)


def test_committee_scores_agree_with_scikit_activeml():
    members = strategies.draw_committee(small_pool(0), 9)
    # The peer divides the entropy by its largest value.
    votes = vote_entropy(members.argmax(axis=2).T, np.arange(3))
    ours = strategies.vote_entropy(small_pool(0), 9)
    assert ours.max() > 0
    np.testing.assert_allclose(ours / ours.max(), votes / votes.max(), atol=1e-9)
    np.testing.assert_allclose(
        strategies.kl_divergence(small_pool(0), 9), average_kl_divergence(members), atol=1e-4
    )


def test_members_scatter_as_the_posterior_does():
    pool = small_pool(0, 2)
    members = strategies.draw_committee(pool, 4000)[:, 4:]
    log_odds = np.log(members[..., 0] / members[..., 1])
    spread = np.sqrt(np.diag(pool.x @ pool.ridge.covariance @ pool.x.T)) * pool.ridge.sharpness
    ratios = log_odds.std(axis=0) / spread[4:]
    np.testing.assert_allclose(ratios, ratios.mean(), rtol=0.05)
    centre = np.log(pool.proba[4:, 0] / pool.proba[4:, 1])
    np.testing.assert_allclose(log_odds.mean(axis=0), centre, atol=0.15)


def test_density_and_representativeness_by_hand():
    x = np.array([[2.0, 0], [1, 1], [0, 3], [-1, 0]])
    ridge = Ridge(x, np.zeros((4, 2)), np.full(4, np.inf), np.ones(4), np.ones(4))
    pool = Pool(np.full((4, 2), 0.5), np.full(4, -1), ridge, np.ones(4, bool))
    half = np.sqrt(0.5)
    np.testing.assert_allclose(strategies.density(pool), np.array([1, 2, 1, 0]) * half / 3)
    weighted = strategies.with_density(strategies.least_confident, 2)(pool)
    np.testing.assert_allclose(weighted, 0.5 * np.array([1, 4, 1, 0]) / 18)
    np.testing.assert_allclose(strategies.representativeness(pool), [half, 2 * half, half, 0])
    after_first = strategies.representativeness(pool, np.array([0]))
    np.testing.assert_allclose(after_first, [0, half, 0, 0], atol=1e-12)


@pytest.mark.parametrize("name", ["expected-error", "margin"])
def test_chosen_labels_beat_random_ones(name):
    def wrong(strategy, seed):
        values, truth, labels = blobs(80, apart=2.2, seed=seed)
        for _ in range(5):
            scores = np.where(labels < 0, strategy(Pool.from_arrays(values, labels)), -1)
            best = np.argsort(-scores)[:5]
            labels[best] = truth[best]
        return np.mean(Pool.from_arrays(values, labels).proba.argmax(axis=1) != truth)

    chosen, drawn = (
        np.mean([wrong(strategies.STRATEGIES[one], seed) for seed in range(3)])
        for one in (name, "random")
    )
    assert chosen < 0.8 * drawn
