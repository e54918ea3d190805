"""The one-way random-effects model, which serves fields in wells and wells in conditions alike."""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from ..constants import Readouts
from ..stats.arrays import Floats, Ints


@dataclass(frozen=True, eq=False)
class Scatter:
    """How the members of groups scatter.

    Attributes
    ----------
    between, freedom
        The variance between a group's members beyond their own, and its degrees of freedom.
    means, precision, squares, members
        For each group: the weighted mean, the sum of the weights, χ² about that mean, and the
        count.
    """

    between: float
    freedom: float
    means: Floats
    precision: Floats
    squares: Floats
    members: Ints

    @property
    def scale(self) -> float:
        """A factor of at most 1 on all the variances, for members that agree better than they say.

        `between` cannot fall below 0, and holds some of its guess, so it errs upwards.
        """
        return min(float(self.squares.sum() + Readouts.prior_freedom) / self.freedom, 1.0)

    def factor(self, prior_freedom: float) -> Floats:
        """Each group's own variance over the common, scaled one, shrunk to 1 (Smyth 2004)."""
        return (prior_freedom + self.squares / self.scale) / (
            prior_freedom + np.maximum(self.members - 1, 0)
        )


def fit_scatter(
    values: Floats, variances: Floats, groups: Ints, size: int, guess: float, guess_freedom: float
) -> Scatter:
    """Estimate the variance between members by restricted maximum likelihood, with a prior guess.

    Each step solves  Σ w² (r² + 1/W − v − between) = 0,  where w = 1 / (v + between), W is the
    group's sum of w, and r the deviation from its mean. A far outlier's r² is clipped.
    """
    members = np.bincount(groups, minlength=size)
    in_company, freedom = members[groups] > 1, len(groups) - int(np.count_nonzero(members))
    between = guess
    for _ in range(Readouts.rounds if freedom else 0):
        weights, precision, means = _weighted(values, variances + between, groups, size)
        squares = np.minimum((values - means[groups]) ** 2, Readouts.clipped**2 / weights)
        trust = (weights / weights.mean()) ** 2 * in_company
        own = trust @ (squares + 1 / precision[groups] - variances) / trust.sum()
        between = (freedom * max(own, 0) + guess_freedom * guess) / (freedom + guess_freedom)
    weights, precision, means = _weighted(values, variances + between, groups, size)
    squares = np.bincount(groups, weights * (values - means[groups]) ** 2, size).astype(float)
    return Scatter(
        float(between), freedom + Readouts.prior_freedom, means, precision, squares, members
    )


def _weighted(
    values: Floats, variances: Floats, groups: Ints, size: int
) -> tuple[Floats, Floats, Floats]:
    weights = 1 / np.maximum(variances, 1e-100)
    precision = np.bincount(groups, weights, size).astype(float)
    return (
        weights,
        precision,
        np.bincount(groups, weights * values, size) / np.where(precision, precision, np.nan),
    )


def half_width(variance: Floats, freedom: Floats | float) -> Floats:
    """Half of a 95% interval, by Student's t."""
    return stdtrit(freedom, 1 - Readouts.tail) * np.sqrt(variance)
