"""What single rows of each class look like in one block, and rows that show two classes at once."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from ..constants import Shared, Untidy, Whiten
from ..stats import Whitening
from ..stats.arrays import Floats, Ints, group_sums


@dataclass(frozen=True, eq=False)
class Prototypes:
    """Describes a row by its inner product with each class's mean, leaving its own well out.

    Attributes
    ----------
    sums, mass, own
        Each class's weighted sum of whitened wells and its total weight, and for each training
        well that can be left out its class, its sample weight and its mean.
    sphere
        The matrix that whitens those inner products by their within-class covariance.
    centres, variances
        Each class's mean and variance in that space.
    alike
        The intraclass correlation: that between rows of one well.
    profiles, spread
        Each class's mean standardised features, and their within-class standard deviations.
    """

    whitening: Whitening
    sums: Floats
    mass: Floats
    own: dict[int, tuple[int, float, Floats]]
    sphere: Floats
    centres: Floats
    variances: Floats
    alike: float
    profiles: Floats
    spread: Floats

    @classmethod
    def fit(cls, values: NDArray[np.float32], wells: Ints, classes: Ints) -> Self:
        """Fit to clean wells' rows, given each row's well and class. A class needs two rows."""
        whitening = _whitening(values, wells, classes)
        rows = whitening.transform(values)
        names, first, groups, counts = np.unique(
            wells, return_index=True, return_inverse=True, return_counts=True
        )
        of_well, size = classes[first], classes.max() + 1
        means = group_sums(rows, groups, len(names)) / counts[:, None]
        weight = counts / (1 + Shared.alike * counts)
        sums = group_sums(means * weight[:, None], of_well, size)
        mass = np.bincount(of_well, weight).astype(float)

        likeness = rows @ (sums / mass[:, None]).T
        alone = np.bincount(of_well)[of_well] == 1
        # A class with one well can only leave out the row itself.
        part = np.where(alone[groups], (weight / counts)[groups], weight[groups])
        left_out = np.where(alone[groups, None], rows, means[groups])
        others = (sums[classes] - part[:, None] * left_out) / (mass[classes] - part)[:, None]
        likeness[np.arange(len(rows)), classes] = (rows * others).sum(axis=1)

        share = (weight / counts)[groups]
        centres = group_sums(likeness * share[:, None], classes, size) / mass[:, None]
        rest = likeness - centres[classes]
        of_wells = (group_sums(rest, groups, len(names)) / counts[:, None])[groups]
        # The whitening was fitted to these rows, so their within-well variance is too small.
        rest = of_wells + (rest - of_wells) * np.sqrt(whitening.variance_inflation)
        sphere, variances, alike = _scatter(rest, share, groups, classes)
        own = {
            int(well): (int(k), float(w), mean)
            for well, k, w, mean in zip(
                names[~alone], of_well[~alone], weight[~alone], means[~alone], strict=True
            )
        }
        plain = whitening.standardise(values)
        profiles = group_sums(plain * share[:, None], classes, size) / mass[:, None]
        spread = np.sqrt(((plain - profiles[classes]) ** 2).mean(axis=0) + Untidy.least_spread)
        return cls(
            whitening, sums, mass, own, sphere, centres @ sphere, variances, alike, profiles, spread
        )

    def overshoot(self, values: NDArray[np.float32], pair: Ints) -> float:
        """How far the rows' mean lies outside the range between two classes' means.

        It is the mean squared excess over the features, divided by the range's mean squared width.

        Any new pattern looks like a blend to a classifier. But the features of a true blend lie
        between those of its parts, and a new pattern has some that neither class comes near.
        """
        mean = self.whitening.standardise(values).mean(axis=0) / self.spread
        low, high = np.sort(self.profiles[pair] / self.spread, axis=0)
        outside = np.mean((mean - mean.clip(low, high)) ** 2) - Untidy.overshoot_noise / len(values)
        return float(outside / max(np.mean((high - low) ** 2), 1e-9))

    def place(self, values: NDArray[np.float32], well: int) -> Floats:
        """Where a well's rows lie among the `centres`."""
        means = self.sums / self.mass[:, None]
        if well in self.own:
            k, weight, mean = self.own[well]
            means[k] = (self.sums[k] - weight * mean) / (self.mass[k] - weight)
        return self.whitening.transform(values) @ means.T @ self.sphere

    def separation(self, first: Ints, second: Ints) -> Floats:
        """The distance between classes, in standard deviations of their rows."""
        apart = np.linalg.norm(self.centres[first] - self.centres[second], axis=1)
        return apart / np.sqrt((self.variances[first] + self.variances[second]) / 2)

    def likelihoods(
        self, places: Floats, first: Ints, second: Ints
    ) -> tuple[Floats, Floats, Floats]:
        """Each row's density in each class, in each blend of each pair, and in some other pattern.

        They are scaled so that a row's densities in the classes and the other pattern sum to 1.
        """
        size = len(self.centres)
        squares = ((places[:, None] - self.centres) ** 2).sum(axis=2)
        pure = _log_t(squares, self.variances, size)
        apart = ((self.centres[first] - self.centres[second]) ** 2).sum(axis=1)
        blend = np.array(Untidy.blends)[:, None]
        between = blend * squares[:, None, first] + (1 - blend) * squares[:, None, second]
        # Features are not linear in the light, so a blend lies only near the line between two.
        wide = (
            self.variances[first] + self.variances[second]
        ) / 2 + Untidy.off_line**2 * apart / size
        both = _log_t(between - blend * (1 - blend) * apart, wide, size)
        middle = self.centres.mean(axis=0)
        everywhere = self.centres.var(axis=0).mean() + self.variances.mean()
        other = _log_t(((places - middle) ** 2).sum(axis=1), everywhere, size)
        total = np.logaddexp(np.logaddexp.reduce(pure, axis=1), other)
        return (
            np.exp(pure - total[:, None]),
            np.exp(both - total[:, None, None]),
            np.exp(other - total),
        )


def _whitening(values: NDArray[np.float32], wells: Ints, classes: Ints) -> Whitening:
    """The whitening, or mere scaling where it would overfit and merge a mixed well's cells."""
    whitening = Whitening.fit(values, wells, shrinkage=Untidy.shrinkage)
    if whitening.variance_inflation <= Untidy.overfitted:
        return whitening
    plain, counts = whitening.standardise(values), np.bincount(classes)
    within = plain - (group_sums(plain, classes, len(counts)) / counts[:, None])[classes]
    scaling = replace(
        whitening,
        matrix=np.diag((within.var(axis=0) + Whiten.least_variance) ** -0.5),
        variance_inflation=1.0,
    )
    return replace(scaling, centre=scaling.centre + scaling.transform(values).mean(axis=0))


def _scatter(
    rest: Floats, share: Floats, groups: Ints, classes: Ints
) -> tuple[Floats, Floats, float]:
    """`sphere`, the classes' variances and the intraclass correlation, from the residuals."""
    rows, size = rest.shape
    covariance = (rest.T * share) @ rest / share.sum()
    level = max(np.trace(covariance) / size, 1e-9)
    spreads, axes = np.linalg.eigh(covariance)
    sphere = axes / np.sqrt(spreads + (Untidy.least_sphere + size / rows) * level)
    rest = rest @ sphere
    # Untidy wells that have not been found yet are among these, and must not widen their class.
    squares = (rest**2).mean(axis=1)
    capped = np.minimum(squares, Untidy.widest * np.median(squares))
    rest *= np.sqrt(capped / np.maximum(squares, 1e-12))[:, None]
    usual, counts = max(capped.mean(), 1e-9), np.bincount(groups)
    variances = (np.bincount(classes, capped) + Untidy.variance_rows * usual) / (
        np.bincount(classes) + Untidy.variance_rows
    )
    together = (group_sums(rest, groups, len(counts)) ** 2).mean(axis=1) - np.bincount(
        groups, capped
    )
    alike = ((together / counts).sum() / usual + Untidy.alike_rows * Untidy.alike) / (
        rows - len(counts) + Untidy.alike_rows
    )
    return sphere, variances * rows / (rows - size), float(np.clip(alike, *Untidy.alike_range))


def _log_t(squares: Floats, variance: Floats, size: int) -> Floats:
    """Student's t in `size` dimensions, since real cells stray far more often than a normal."""
    scale = variance * (Untidy.tails - 2)
    return -(Untidy.tails + size) / 2 * np.log1p(
        np.maximum(squares, 0) / scale
    ) - size / 2 * np.log(scale)
