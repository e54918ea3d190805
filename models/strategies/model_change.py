"""Strategies that ask how much a label would move the classifier, or pin it down."""

import numpy as np

from ..stats import Ridge
from ..stats.arrays import Floats
from .pool import Pool


def gradient_length(pool: Pool) -> Floats:
    """Σᵧ pᵧ ‖x‖ ‖p − eᵧ‖: the expected norm of the log loss's gradient in the weights.

    Settles (2009), Active learning literature survey, section 3.3.
    """
    proba = pool.proba
    squares = (proba**2).sum(axis=1, keepdims=True) - 2 * proba + 1
    return np.linalg.norm(pool.x, axis=1) * (proba * np.sqrt(np.maximum(squares, 0))).sum(axis=1)


def variance_reduction(pool: Pool) -> Floats:
    """Σᵢ (xᵢᵀ Σ x)² λ / (1 + λ xᵀ Σ x): the fall in predictive variance over the rows in the risk.

    Σ is the weights' covariance, and λ the precision that the label adds. The answer itself does
    not matter. Cohn, Ghahramani and Jordan (1996), Active learning with statistical models, JAIR 4.
    """
    added, pull, damping = label_leverage(pool.ridge)
    counted = pool.x[pool.in_risk]
    return added * damping * (pull @ (counted.T @ counted) * pull).sum(axis=1) * (pool.labels < 0)


def label_leverage(ridge: Ridge) -> tuple[Floats, Floats, Floats]:
    """For each row: the precision λ that its label would add, Σ x, and 1 / (1 + λ xᵀ Σ x)."""
    added = np.maximum(1 / ridge.label_noise - 1 / ridge.noise, 0)
    pull = ridge.x @ ridge.covariance
    return added, pull, 1 / (1 + added * (pull * ridge.x).sum(axis=1))
