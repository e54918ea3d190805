"""Bayesian linear regression from wells' means to their classes."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .arrays import Floats


@dataclass(frozen=True, eq=False)
class Ridge:
    """The posterior of `targets ≈ x @ weights`, with a standard normal prior on each weight.

    Attributes
    ----------
    x
        Wells × features; zero for a well that has not been seen.
    targets
        Wells × classes: one-hot labels or soft calls, less 1 / classes.
    noise
        The variance of each well's target; infinite for a well that trains nothing.
    label_noise
        What `noise` would be if the well had a label.
    sharpness
        By how much each well's log-probabilities move when its row of `x @ weights` moves by one.
    """

    x: Floats
    targets: Floats
    noise: Floats
    label_noise: Floats
    sharpness: Floats

    @cached_property
    def covariance(self) -> Floats:
        """Features × features: the covariance of each class's weights."""
        precision = np.eye(self.x.shape[1]) + (self.x.T / self.noise) @ self.x
        return np.asarray(np.linalg.inv(precision), np.float64)

    @cached_property
    def weights(self) -> Floats:
        """Features × classes: the posterior mean."""
        return self.covariance @ ((self.x.T / self.noise) @ self.targets)


def influence(x: Floats, precision: Floats) -> Floats:
    """Features × wells: the matrix that turns targets into the ridge's weights."""
    used = np.flatnonzero(precision)
    rows, result = x[used], np.zeros(x.shape[::-1])
    if len(used) < x.shape[1]:
        result[:, used] = rows.T @ np.linalg.inv(rows @ rows.T + np.diag(1 / precision[used]))
    else:
        weighted = rows.T * precision[used]
        result[:, used] = np.linalg.inv(np.eye(x.shape[1]) + weighted @ rows) @ weighted
    return result
