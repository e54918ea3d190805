"""Uncertainty sampling: the row whose class the model is least sure of.

Lewis and Gale (1994), A sequential algorithm for training text classifiers, SIGIR.
"""

import numpy as np
from scipy.special import entr

from ..stats.arrays import Floats
from .pool import Pool


def least_confident(pool: Pool) -> Floats:
    """1 − p₁, where p₁ is the largest probability (Lewis and Gale 1994)."""
    return 1 - pool.proba.max(axis=1, initial=0)


def margin(pool: Pool) -> Floats:
    """1 − (p₁ − p₂), from the two largest probabilities (Settles 2009, section 3.1)."""
    ordered = np.sort(np.pad(pool.proba, ((0, 0), (2, 0))), axis=1)
    return 1 - (ordered[:, -1] - ordered[:, -2])


def entropy(pool: Pool) -> Floats:
    """−Σ pₖ ln pₖ (Lewis and Gale 1994; Settles 2009, section 3.1)."""
    return entr(pool.proba).sum(axis=1)
