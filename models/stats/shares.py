"""The shares of a mixture's components, when each component's likelihood is known."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit

from .arrays import Floats


def estimate_shares(
    likelihoods: Floats,
    pseudo_counts: ArrayLike,
    *,
    rounds: int,
    start: ArrayLike | None = None,
    sample_weight: Floats | float = 1,
) -> Floats:
    """Expectation–maximisation of the shares, under a Dirichlet prior.

    Each round gives every sample to the components in proportion to share × likelihood. The new
    shares are those counts plus the `pseudo_counts`, scaled to a sum of 1.

    Parameters
    ----------
    likelihoods
        Samples × components. A factor on a row changes nothing.
    rounds
        Stopping after a few rounds keeps the shares near the `start` where the samples say little.
    start
        The first shares. By default, those of the pseudo-counts.
    """
    pseudo_counts = np.asarray(pseudo_counts, float)
    shares = np.asarray(pseudo_counts if start is None else start, float)
    for _ in range(rounds):
        counts = shares * ((sample_weight / (likelihoods @ shares)) @ likelihoods)
        counts = counts + pseudo_counts
        shares = counts / counts.sum()
    return shares


def estimate_share(
    log_odds: Floats, prior: float, strength: float, *, rounds: int, start: float
) -> float:
    """The same for the first of two components, given each sample's log Bayes factor for it.

    The `prior` share counts as much as `strength` samples.
    """
    likelihoods = expit(np.column_stack([log_odds, -log_odds]))
    pseudo_counts = [prior * strength, (1 - prior) * strength]
    return float(
        estimate_shares(likelihoods, pseudo_counts, rounds=rounds, start=[start, 1 - start])[0]
    )
