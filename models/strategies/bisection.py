"""Where the class changes along a series, from calls of which some are wrong.

Probabilistic bisection: Horstein (1963), IEEE Transactions on Information Theory 9, 136–143.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.special import expit

from ..constants import Switching
from ..stats.arrays import Floats, Ints, softmax

_PROBES = np.linspace(*Switching.probes)


@dataclass(frozen=True, eq=False)
class Switch:
    """The posterior of one change between two classes, along positions 0 to n − 1.

    A position has the second class with a chance that rises, or falls, as a logistic curve. Its
    middle lies in one of the n − 1 gaps; gap g is between positions g and g + 1.

    Attributes
    ----------
    pair
        The columns of the two classes.
    evidence
        Positions × 2: the likelihood of each position's images under each of them.
    weights
        The posterior, flattened, over direction × shape × gap, and then over no change with the
        first class throughout and with the second.
    """

    pair: tuple[int, int]
    evidence: Floats
    weights: Floats

    @classmethod
    def fit(cls, proba: Floats) -> Self:
        """From positions × classes, at least 2 × 2. A position not yet seen has equal values."""
        size, classes = proba.shape
        proba = (1 - Switching.least_proba) * proba + Switching.least_proba / classes
        seen = np.flatnonzero(np.ptp(proba, axis=1) > 1e-9)
        pair = _likeliest_pair(
            np.log((1 - Switching.stray) * proba[seen] + Switching.stray / classes)
        )
        evidence = proba[:, pair]
        prior = np.tile(np.repeat(_shapes(size)[2], size - 1), 2)
        log_weights = np.log(
            np.append(prior * (1 - Switching.absent) / prior.sum(), [Switching.absent / 2] * 2)
        )
        for position in seen.tolist():
            second = _second_at(position, size)
            first_fits, second_fits = evidence[position]
            log_weights += np.log(first_fits * (1 - second) + second_fits * second)
        return cls(pair, evidence, softmax(log_weights))

    @property
    def present(self) -> float:
        """The chance that the class changes at all."""
        return float(self.weights[:-2].sum())

    @property
    def classes(self) -> tuple[int, int]:
        """The likeliest columns at the start and at the end; the same if nothing changes."""
        if self.present < 0.5:
            only = self.pair[int(self.weights[-2:].argmax())]
            return only, only
        rising, falling = self._by_gap(self.weights).sum(axis=1)
        return self.pair if rising >= falling else (self.pair[1], self.pair[0])

    @cached_property
    def gaps(self) -> Floats:
        """The chance that the switch is in each gap, if there is one."""
        return self._by_gap(self.weights).sum(axis=0) / max(self.present, 1e-300)

    @property
    def median(self) -> int:
        """The gap that puts fewest positions on the wrong side."""
        return int(np.searchsorted(self.gaps.cumsum(), 0.5))

    def interval(self, level: float = Switching.level) -> tuple[int, int]:
        """The first and last gap of the shortest credible interval at this level.

        On a gradient the calls need not change at its middle, so its width blurs the posterior.
        """
        size = len(self.evidence)
        by_width = zip(
            self.weights[:-2].reshape(2, -1, size - 1).sum(0), _shapes(size)[0], strict=True
        )
        gaps = np.sum([gaussian_filter1d(row, width) for row, width in by_width], axis=0)
        below = np.append(0, gaps.cumsum() / gaps.sum())
        ends = np.searchsorted(below, below[:-1] + level)
        starts = np.flatnonzero(ends < len(below))
        held = below[ends[starts]] - below[starts]
        start = starts[np.lexsort((-held, ends[starts] - starts))[0]]
        return int(start), int(ends[start]) - 1

    @property
    def misplaced(self) -> float:
        """The expected number of positions on the wrong side."""
        second = self._sides(self.weights)
        return float(np.minimum(second, 1 - second).sum())

    def probes(self) -> Ints:
        """The few positions among which the best one to look at lies."""
        size = len(self.evidence)
        gaps = np.searchsorted(self.gaps.cumsum(), _PROBES)
        near = self.median + np.arange(*Switching.near)
        return np.unique(np.clip(np.concatenate([gaps, gaps + 1, near]), 0, size - 1))

    def gain(self, position: int, accuracy: float) -> float:
        """The expected fall in Σ s(1 − s) from a look that tells the class with this accuracy.

        s is each position's chance of lying on the second class's side, so the sum is about
        `misplaced`. The gain is largest near the posterior's median.
        """
        second = _second_at(position, len(self.evidence))
        first_fits, second_fits = self.evidence[position]
        second = second_fits * second / (first_fits * (1 - second) + second_fits * second)
        says_second = accuracy * second + (1 - accuracy) * (1 - second)
        chance = float(self.weights @ says_second)
        moves = self._sides(self.weights * (says_second - chance))
        return float(moves @ moves) / (chance * (1 - chance))

    def _by_gap(self, weights: Floats) -> Floats:
        return weights[:-2].reshape(2, -1, len(self.evidence) - 1).sum(axis=1)

    def _sides(self, weights: Floats) -> Floats:
        """For each position, the weight of the hypotheses that put it on the second side."""
        rising, falling = self._by_gap(weights)
        return np.append(0, (rising - falling).cumsum()) + falling.sum() + weights[-1]


def _shapes(size: int) -> Floats:
    """Three rows: each logistic curve's scale in positions, lapse rate and prior weight."""
    widths = Switching.narrowest * 2.0 ** np.arange(
        max(np.log2(size * Switching.widest / Switching.narrowest), 1)
    )
    clean = [
        (Switching.step, Switching.stray, Switching.sharp),
        *((width, Switching.stray, 1) for width in widths),
    ]
    total = Switching.sharp + len(widths)
    return np.transpose(
        [*clean, *((Switching.step, stray, total * p) for stray, p in Switching.noisy)]
    )


def _second_at(position: int, size: int) -> Floats:
    """Under each hypothesis, the chance that this position has the second class."""
    widths, strays, _ = _shapes(size)[..., None]
    rising = strays + (1 - 2 * strays) * expit((position - 0.5 - np.arange(size - 1)) / widths)
    return np.concatenate(
        [rising.ravel(), 1 - rising.ravel(), [Switching.stray, 1 - Switching.stray]]
    )


def _likeliest_pair(log_proba: Floats) -> tuple[int, int]:
    """The two classes with which a clean step fits these positions best."""
    before = np.pad(log_proba.cumsum(axis=0), ((1, 0), (0, 0)))
    fits = (before[:, :, None] + (before[-1] - before)[:, None, :]).max(axis=0)
    np.fill_diagonal(fits, -np.inf)
    first, second = sorted(np.unravel_index(fits.argmax(), fits.shape))
    return int(first), int(second)
