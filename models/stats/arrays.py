"""Names for array types, and the few array operations that every file here uses."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Flags = NDArray[np.bool_]


def softmax(logits: Floats) -> Floats:
    """Probabilities along the last axis. On arrays this small, SciPy's is mostly overhead."""
    odds = np.exp(logits - logits.max(axis=-1, keepdims=True, initial=-np.inf))
    return odds / odds.sum(axis=-1, keepdims=True)


def group_sums(rows: Floats, groups: Ints, size: int) -> Floats:
    """The sum of the rows of each of `size` groups."""
    sums = np.zeros((size, rows.shape[1]))
    np.add.at(sums, groups, rows)
    return sums


def one_hot(labels: Ints, classes: int) -> Floats:
    """A row for each label, all zero where it is -1."""
    return (labels[:, None] == np.arange(classes)).astype(float)


def pair_distances(gram: Floats) -> Floats:
    """Squared distances from inner products, or variances of differences from a covariance."""
    own = gram.diagonal()
    return own[:, None] + own - gram - gram.T


def pair_mean(pairs: Floats) -> float:
    """The mean over different classes of a matrix whose diagonal is zero."""
    return float(pairs.sum()) / max(len(pairs) * (len(pairs) - 1), 1)
