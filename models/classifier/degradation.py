"""Whether two sets of wells differ just as an image differs from its softer or dimmer copy.

The whitening makes little of such a difference, but a large one leaves enough behind to pass for a
class of its own. Its direction in the features before whitening gives it away.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ..constants import Copies
from ..stats.arrays import Flags, Floats, Ints


@dataclass(frozen=True, eq=False)
class Degradation:
    """The wells and their copies in the standardised features, as of the last refit.

    Attributes
    ----------
    means, seen
        Each well's mean, and whether it had shown any rows.
    changes
        Copies × the wells that have them × features: the mean change from the original.
    places
        Each well's place among those that have copies, or -1.
    """

    means: Floats
    seen: Flags
    changes: Floats
    places: Ints

    @classmethod
    def of(cls, means: Floats, counts: Ints, changes: Floats, wells: Ints) -> Self:
        """From the `Whitening.changes` of single cells, and the well of each."""
        copied, places = np.unique(wells), np.full(len(means), -1)
        places[copied] = np.arange(len(copied))
        shares = 1.0 * (copied[:, None] == wells)
        return cls(means, counts > 0, shares / shares.sum(axis=1, keepdims=True) @ changes, places)

    def __getitem__(self, wells: Flags | Ints) -> "Degradation":
        return Degradation(self.means[wells], self.seen[wells], self.changes, self.places[wells])

    def log_factor(self, ones: Floats, others: Floats) -> Floats:
        """The log Bayes factor for each pair of sets being of one class, by how they differ.

        `ones` and `others` are wells × pairs: the weight of each well in a set. The difference is
        compared with the changes in the sets' own copies, and with those in all the copies.
        """
        ones, others = (_shares(weights * self.seen[:, None]) for weights in (ones, others))
        apart, copied = (ones - others).T @ self.means, self.places >= 0
        own = _shares((ones + others)[copied]).T @ self.changes[:, self.places[copied]]
        pooled = np.broadcast_to(self.changes.mean(axis=1, keepdims=True), own.shape)
        changes = np.concatenate([own, pooled])
        lengths = np.linalg.norm(changes, axis=2) * np.linalg.norm(apart, axis=1)
        cosines = np.abs((changes * apart).sum(axis=2)) / np.maximum(lengths, 1e-12)
        return np.interp(cosines.max(axis=0), Copies.cosines, (0, np.log(Copies.factor)))


def _shares(weights: Floats) -> Floats:
    return weights / np.maximum(weights.sum(axis=0), 1e-12)
