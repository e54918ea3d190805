"""Leave-one-out class scores of wells, from their means in one block."""

from dataclasses import dataclass

import numpy as np

from ..constants import Calls
from ..stats.arrays import Floats, pair_distances
from ..stats.ridge import influence
from .store import Summary


@dataclass(frozen=True, eq=False)
class Scores:
    """Each well's leave-one-out scores, and the linear rule that scores a new well.

    `distances` are the squared distances between the classes' means, less their sampling noise.
    """

    left_out: Floats
    weights: Floats
    bias: Floats
    distances: Floats


class Scorer:
    """Scores the wells of a block for one set of soft classes after another.

    Parameters
    ----------
    weight
        Each well's sample weight: the precision of its mean, reduced for a well without a label.
    """

    def __init__(self, summary: Summary, weight: Floats) -> None:
        self._z, self._seen = summary.means, (summary.counts > 0)[:, None]
        self._square = (self._z**2).sum(axis=1, keepdims=True)
        self._weight = (weight / max(weight.sum() / max(np.count_nonzero(weight), 1), 1e-12))[
            :, None
        ]
        size = max(float(self._square.sum() / self._seen.sum()), 1e-12)
        self._influence = influence(self._z, self._weight[:, 0] / size)
        self._last: tuple[Floats, tuple[Floats, Floats, Floats, Floats]] | None = None
        self._leverage = np.einsum("wd,dw->w", self._z, self._influence)[:, None]

    def __call__(self, classes: Floats, ridge_share: float) -> Scores:
        """Blend class means, which are sharper, with a ridge, which copes with wells that differ.

        Each is first scaled so that a well's highest score is 1 on average.
        """
        mass = classes * self._weight
        if self._last is None or self._last[0] is not classes:
            self._last = classes, self._class_means(mass)
        means, weights, bias, distances = self._last[1]
        scale = (1 - ridge_share) / self._top(means)
        left_out, weights, bias = scale * means, scale * weights, scale * bias
        if ridge_share:
            # The classes are balanced, or self-training would amplify a bias to the large ones.
            targets = classes / np.maximum(mass.sum(axis=0), Calls.empty_weight)
            slopes = self._influence @ targets
            ridge = self._centred(
                (self._z @ slopes - self._leverage * targets) / (1 - self._leverage)
            )
            scale = ridge_share / self._top(ridge)
            left_out, weights = left_out + scale * ridge, weights + scale * slopes
        return Scores(left_out, weights, bias, distances)

    def _class_means(self, mass: Floats) -> tuple[Floats, Floats, Floats, Floats]:
        """Nearest class mean: z·m − ‖m‖²/2 for a well z and a class mean m.

        ‖m‖² is estimated from inner products of different wells, so their noise does not bias it.
        """
        total, sums = mass.sum(axis=0), self._z.T @ mass
        rest, dots = total - mass, self._z @ sums - mass * self._square
        own_products, own_pairs = mass * dots, mass * rest
        products, pairs = own_products.sum(axis=0), own_pairs.sum(axis=0)
        common = products.sum() / pairs.sum() if pairs.sum() > 1e-6 else self._square.max() / 4
        # Each ‖m‖² is shrunk towards the value pooled over classes, by a pseudo-count of one pair.
        products, pairs = products + max(common, 0), pairs + 1
        lengths = (products / 2 - own_products) / (pairs / 2 - own_pairs)
        left_out = self._centred((dots - lengths / 2 * rest) / (rest + Calls.empty_weight))
        centres = sums / (total + Calls.empty_weight)
        gram = centres.T @ centres
        np.fill_diagonal(gram, products / pairs)
        bias = -products / pairs / 2 * total / (total + Calls.empty_weight)
        return left_out, centres, bias, np.maximum(pair_distances(gram), 0)

    def _centred(self, scores: Floats) -> Floats:
        return (scores - scores.sum(axis=1, keepdims=True) / scores.shape[1]) * self._seen

    def _top(self, scores: Floats) -> float:
        return max(float(scores.max(axis=1).sum() / self._seen.sum()), 1e-9)
