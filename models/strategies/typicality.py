"""How typical a row is of the pool: as a weight on any strategy, and as a strategy of its own."""

import numpy as np

from ..constants import Queries
from ..stats.arrays import Floats, Ints
from .pool import Pool, Strategy


def density(pool: Pool) -> Floats:
    """The mean, over the other rows, of max(cosine similarity, 0).

    Settles (2009), Active learning literature survey, on density-weighted methods.
    """
    unit = _directions(pool)
    others, _ = pool.some(np.ones(len(pool), bool))
    among = np.isin(np.arange(len(pool)), others)
    sums = [
        np.maximum(unit[start : start + Queries.most_rows] @ unit[others].T, 0).sum(axis=1)
        for start in range(0, len(pool), Queries.most_rows)
    ]
    own = among * (unit**2).sum(axis=1)
    return np.maximum(np.concatenate(sums) - own, 0) / np.maximum(len(others) - among, 1)


def with_density(strategy: Strategy, beta: float) -> Strategy:
    """The strategy whose score is this one's × `density` ^ β (Settles 2009)."""

    def weighted(pool: Pool) -> Floats:
        return np.asarray(strategy(pool), float) * density(pool) ** beta

    return weighted if beta else strategy


def representativeness(pool: Pool, taken: Ints | None = None) -> Floats:
    """Σᵢ max(s(i, row) − cᵢ, 0): how much nearer to a label the other rows would come.

    s is the cosine similarity, and cᵢ its largest value, at least 0, between row i and a row that
    is labelled or `taken`. It needs no class, so it can choose the first questions. It is the
    greedy step for facility location. Beyond `Queries.most_rows` rows, only a sample is scored.
    """
    unit = _directions(pool)
    known = pool.labels >= 0
    if taken is not None:
        known[taken] = True
    rows, stands_for = pool.some(~known)
    covered = (unit[rows] @ unit[known].T).max(axis=1, initial=0)
    nearer = np.maximum(unit[rows] @ unit[rows].T - covered, 0)
    np.fill_diagonal(nearer, 0)
    scores = np.zeros(len(pool))
    scores[rows] = stands_for * nearer.sum(axis=1)
    return scores


def _directions(pool: Pool) -> Floats:
    return pool.x / np.maximum(np.linalg.norm(pool.x, axis=1, keepdims=True), 1e-12)
