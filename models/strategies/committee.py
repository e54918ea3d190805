"""Query by committee: the row on which classifiers drawn from the posterior disagree most.

Seung, Opper and Sompolinsky (1992), Query by committee, COLT.
"""

import numpy as np
from scipy.special import entr

from ..constants import Queries
from ..stats.arrays import Floats, one_hot, softmax
from .pool import Pool


def draw_committee(pool: Pool, members: int = Queries.members) -> Floats:
    """Members × rows × classes: the probabilities under weights drawn from the ridge's posterior.

    The ridge fixes only the ratio of its prior to its noise. Their common scale is the one that
    makes the targets most likely.
    """
    ridge, classes = pool.ridge, pool.proba.shape[1]
    misfit = ridge.targets * (ridge.targets - ridge.x @ ridge.weights) / ridge.noise[:, None]
    variance = max(misfit.sum(), 0) / max(np.isfinite(ridge.noise).sum() * classes, 1)
    root = np.linalg.cholesky(ridge.covariance) * np.sqrt(variance)
    shifts = root @ pool.rng.standard_normal((members, len(root), classes))
    with np.errstate(divide="ignore"):
        return softmax(np.log(pool.proba) + ridge.sharpness[:, None] * (ridge.x @ shifts))


def vote_entropy(pool: Pool, members: int = Queries.members) -> Floats:
    """−Σ vₖ ln vₖ, where vₖ is the share of members that vote for class k.

    Seung, Opper and Sompolinsky (1992), with the measure of Engelson and Dagan (1996).
    """
    votes = draw_committee(pool, members).argmax(axis=2)
    return entr(sum(one_hot(vote, pool.proba.shape[1]) for vote in votes) / members).sum(axis=1)


def kl_divergence(pool: Pool, members: int = Queries.members) -> Floats:
    """The mean over members of KL(member ‖ consensus), where the consensus is their mean.

    Seung, Opper and Sompolinsky (1992), with the measure of McCallum and Nigam (1998).
    """
    proba = draw_committee(pool, members)
    return np.maximum((entr(proba.mean(axis=0)) - entr(proba).mean(axis=0)).sum(axis=1), 0)
