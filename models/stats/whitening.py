"""From raw features to a space in which cells of one well scatter alike in every direction."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..constants import Copies, Whiten
from .arrays import Floats, Ints, group_sums

_QUARTILES = np.linspace(0, 1, 5)


@dataclass(frozen=True, eq=False)
class Whitening:
    """Whitens rows by the within-well covariance, with shrinkage towards its diagonal.

    Each feature first goes through asinh((x − median) / IQR), which compresses heavy tails. The
    whitened rows are scaled to unit length and then centred. The fit needs no labels, so it can
    use every well. A missing value counts as the median, and a constant feature is ignored.
    """

    median: Floats
    spread: Floats
    mean: Floats
    scale: Floats
    matrix: Floats
    centre: Floats
    variance_inflation: float
    """The within-well variance of new rows over that of the fitted rows, which are overfitted."""
    common_length: float = 0.0
    """What every row is divided by, or 0 if each is divided by its own length."""

    @classmethod
    def fit(
        cls,
        values: ArrayLike,
        groups: Ints,
        copies: NDArray | None = None,
        *,
        shrinkage: float | None = None,
        keeps_lengths: bool = False,
    ) -> Self:
        """Learn from rows of features (at least one) and the number of each row's well.

        The changes in `copies`, which are as `Block.copies`, are added to the within-well
        covariance, so that the directions in which focus and brightness move a row count little.
        `shrinkage` stands in for `Whiten.shrinkage`. Among few features a row's length tells as
        much as its direction, so `keeps_lengths` scales only their mean square to 1.
        """
        values = np.asarray(values, float)
        median, spread = median_and_spread(values)
        compressed = compress_outliers(values, median, spread)
        mean, deviation = compressed.mean(axis=0), compressed.std(axis=0)
        scale = np.divide(1, deviation, out=np.zeros_like(mean), where=deviation > 1e-9)
        standard = (compressed - mean) * scale

        counts = np.bincount(groups)
        means = group_sums(standard, groups, len(counts)) / np.maximum(counts, 1)[:, None]
        residuals = standard - means[groups]
        freedom, size = len(values) - np.count_nonzero(counts), values.shape[1]
        within = residuals.T @ residuals
        matrix, variance_inflation = np.eye(size), 1.0
        if (level := np.trace(within) / size) > 1e-9:
            scarcity = size / (size + freedom)
            share = max(shrinkage or Whiten.shrinkage, scarcity) * scarcity
            within *= (1 - share) / level
            target = within.diagonal() / (1 - share) + Whiten.least_variance
            covariance = within + np.diag(share * target)
            if copies is not None:
                changes = _changes(copies, median, spread, scale).reshape(-1, size)
                scatter = changes.T @ changes / len(changes)
                covariance += freedom / level * Copies.weight * scatter
            matrix = np.linalg.inv(np.linalg.cholesky(covariance)).T
            fitted = float(((within @ matrix) * matrix).sum())
            variance_inflation = 1 / max(1 - fitted / freedom, 1 / Whiten.most_inflation)
        white = standard @ matrix
        length = float(np.sqrt((white**2).sum(axis=1).mean())) if keeps_lengths else 0.0
        centre = _scaled(white, length).mean(axis=0)
        return cls(median, spread, mean, scale, matrix, centre, variance_inflation, length)

    def standardise(self, values: ArrayLike) -> Floats:
        """The features after asinh, at zero mean and unit variance, but not yet whitened."""
        compressed = compress_outliers(np.asarray(values, float), self.median, self.spread)
        return (compressed - self.mean) * self.scale

    def changes(self, copies: NDArray) -> Floats:
        """Copies × cells × features: the standardised features less those of the originals."""
        return _changes(copies, self.median, self.spread, self.scale)

    def moved(self, values: NDArray, offset: Floats) -> NDArray[np.float32]:
        """Raw rows whose standardised features are greater by `offset`. Missing ones stay so.

        sinh(asinh u + d) = u cosh d + sqrt(1 + u²) sinh d
        """
        varies = self.scale > 0
        steps = np.divide(offset, self.scale, out=np.zeros_like(offset), where=varies)
        centred = np.where(np.isfinite(values), values, np.nan) - self.median
        lengths = np.sqrt(np.where(varies, self.spread, 0) ** 2 + centred**2)
        return (self.median + centred * np.cosh(steps) + lengths * np.sinh(steps)).astype(
            np.float32
        )

    def transform(self, values: ArrayLike) -> Floats:
        """Whitened rows. A well is the mean of its rows."""
        return _scaled(self.standardise(values) @ self.matrix, self.common_length) - self.centre


def _changes(copies: NDArray, median: Floats, spread: Floats, scale: Floats) -> Floats:
    standard = compress_outliers(copies, median, spread) * scale
    # A copy in which no cell was found has no values, and shows no change.
    return (standard[1:] - standard[0]) * np.isfinite(copies[1:]).any(axis=2, keepdims=True)


def median_and_spread(values: Floats) -> tuple[Floats, Floats]:
    """Each column's median and interquartile range, or its whole range where that is nil."""
    finite = np.isfinite(values)
    ordered = np.sort(np.where(finite, values, np.inf), axis=0)
    ranks = np.outer(_QUARTILES, np.maximum(finite.sum(axis=0) - 1, 0))
    low, high = (np.take_along_axis(ordered, f(ranks).astype(int), 0) for f in (np.floor, np.ceil))
    least, lower, median, upper, most = np.where(finite.any(axis=0), (low + high) / 2, 0)
    # A feature that differs only by rounding would otherwise be blown up into noise.
    rounding = 1e-6 * np.abs(median) + 1e-12
    spread = np.where(upper - lower > rounding, upper - lower, most - least)
    return median, np.where(spread > rounding, spread, np.inf)


def compress_outliers(values: Floats, median: Floats, spread: Floats) -> Floats:
    """asinh((x − median) / spread). A missing value counts as the median."""
    return np.arcsinh((np.where(np.isfinite(values), values, median) - median) / spread)


def _scaled(rows: Floats, common_length: float) -> Floats:
    return rows / np.maximum(common_length or np.linalg.norm(rows, axis=1, keepdims=True), 1e-12)
