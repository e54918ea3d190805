"""Whether the controls hold together: are those of one class more alike than the others?"""

from collections.abc import Iterable

import numpy as np
from scipy.special import logsumexp

from ..constants import Controls
from ..stats.arrays import Flags, Ints, pair_distances
from .mixture import Means
from .store import Summary


def incoherence(summaries: Iterable[Summary], labels: Ints, controls: Flags) -> float:
    """The log Bayes factor for the controls' labels being unrelated to their pictures.

    It is that of the block in which they hold together best, and −∞ if they plainly do, or if
    there are too few of them to tell.
    """
    factors = [_in_block(one, labels, controls & (one.counts > 0)) for one in summaries]
    return min((factor for factor in factors if factor is not None), default=-np.inf)


def _in_block(summary: Summary, labels: Ints, controls: Flags) -> float | None:
    """Compare the inner products of pairs with the same label and with different ones.

    This is Mantel's test of a two-valued matrix. The rival hypothesis is that the classes lie far
    enough apart to be called, by any amount within `Controls.separations`.
    """
    wells = np.flatnonzero(controls)
    wells = wells[np.argsort(labels[wells], kind="stable")][
        :: len(wells) // Controls.most_wells + 1
    ]
    first, second = np.triu_indices(len(wells), 1)
    same = labels[wells[first]] == labels[wells[second]]
    if min(same.sum(), (~same).sum()) < Controls.least_pairs:
        return None
    centred = summary.means[wells] - summary.means[wells].mean(axis=0)
    gram = centred @ centred.T
    within = pair_distances(gram)[first, second][same].mean() / 2
    products = gram[first, second] / max(within, 1e-12)
    alike, unlike = products[same].mean(), products[~same].mean()
    # Inner products of wells that scatter in D directions have the variance 1 / D.
    squares = ((products - np.where(same, alike, unlike)) ** 2).sum()
    squares += Controls.prior_pairs / Means.of(summary, 0).dimensions
    variance = squares / (len(products) - len(wells) + Controls.prior_pairs)
    error = np.sqrt(variance * (1 / same.sum() + 1 / (~same).sum()))
    if (z := (alike - unlike) / error) > Controls.significant:
        return -np.inf
    expected = np.geomspace(*Controls.separations, Controls.grid) * min(variance, 0.5) / 2 / error
    return float(-(z**2) / 2 - logsumexp(-((z - expected) ** 2) / 2, b=1 / len(expected)))
