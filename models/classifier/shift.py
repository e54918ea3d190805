"""How a plate lies against the classes that other plates have shown.

In the standardised features, a well i of class k on this plate has the mean

    x_i = c_k + δ + ε_k + noise

where c_k is the class's centre on the other plates, δ the plate's shift, and ε_k what the class
does on this plate alone. With r_k the mean of x_i − c_k over the class's wells, the products
r_j · r_k of different classes estimate ‖δ‖² without bias. So δ is the mean of the r_k, shrunk by
that estimate over its own squared length. Wells of a single class thus never give a shift, and a
plate that is full of a new pattern is not moved onto a known one.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import betaincc, betaln

from ..constants import Campaigns, Shared
from ..stats import Whitening
from ..stats.arrays import Flags, Floats, Ints, group_sums, one_hot, pair_distances


@dataclass(frozen=True, eq=False)
class Shift:
    """A plate's δ, in the standardised features of a `whitening`.

    Attributes
    ----------
    size
        ‖δ‖² over the usual squared distance between neighbouring classes.
    misfit
        The same for ‖ε‖², in the median over the classes.
    miscalled
        The share of the labelled wells that lie nearest to another class's centre.
    agreement
        The log Bayes factor for the labels telling the wells' classes, over their being unrelated.
    """

    whitening: Whitening
    offset: Floats
    size: float = 0.0
    misfit: float = 0.0
    miscalled: float = 0.0
    agreement: float = 0.0

    @property
    def fits(self) -> bool:
        """Whether the classes lie near enough to their centres, once the plate is shifted."""
        return self.misfit <= Campaigns.most_misfit and self.miscalled <= 0.5

    def removed_from(self, values: NDArray[np.float32]) -> NDArray[np.float32]:
        """Raw rows as they would be without the shift."""
        return self.whitening.moved(values, -self.offset) if self.offset.any() else values


@dataclass(frozen=True, eq=False)
class Wells:
    """The mean standardised row of each well of a plate, and its number of rows."""

    means: Floats
    counts: Ints

    @classmethod
    def of(cls, whitening: Whitening, values: NDArray, wells: Ints, size: int) -> Self:
        """From raw rows, and the number of each row's well."""
        counts = np.bincount(wells, minlength=size)
        sums = group_sums(whitening.standardise(values), wells, size)
        return cls(sums / np.maximum(counts, 1)[:, None], counts)

    def mass(self, classes: Ints, count: int) -> Floats:
        """Wells × classes: each well's weight in the mean of its class, if it has one."""
        precision = self.counts / (Shared.alike * self.counts + 1)
        return one_hot(classes, count) * precision[:, None]


@dataclass(frozen=True, eq=False)
class Centres:
    """The classes' centres in standardised features, as weighted `sums` and their `weights`.

    `products` is the weighted sum of the outer products of the wells, and `wells` their number.
    """

    whitening: Whitening
    sums: Floats
    weights: Floats
    products: Floats
    wells: int = 0

    @classmethod
    def empty(cls, whitening: Whitening, classes: int) -> Self:
        """Before any plate."""
        size = len(whitening.mean)
        return cls(whitening, np.zeros((classes, size)), np.zeros(classes), np.zeros((size, size)))

    def with_plate(self, wells: Wells, classes: Ints, offset: Floats | float = 0) -> "Centres":
        """The centres with these wells too, less their shift. A class of -1 leaves a well out."""
        mass = wells.mass(classes, len(self.weights))
        means = wells.means - offset
        return Centres(
            self.whitening,
            self.sums + mass.T @ means,
            self.weights + mass.sum(axis=0),
            self.products + (means.T * mass.sum(axis=1)) @ means,
            self.wells + int(np.count_nonzero(mass)),
        )

    @cached_property
    def _slopes(self) -> Floats:
        """Features × classes: the linear discriminant of the classes that have wells.

        The covariance of the wells about their centres is shrunk towards that of the whitening by
        features / (features + wells). So directions in which a class's wells differ count little.
        """
        known = self.weights > 0
        centres = self.sums[known] / self.weights[known, None]
        matrix = self.whitening.matrix
        scatter = matrix.T @ (self.products - centres.T @ self.sums[known]) @ matrix
        ridge = max(np.trace(scatter) / self.wells, 1e-9)
        covariance = scatter + ridge * np.eye(len(scatter))
        return matrix @ np.linalg.solve(covariance, (centres @ matrix).T)

    def shift_of(self, wells: Wells, labels: Ints) -> Shift:
        """The shift of a plate. Its wells without a label (-1) go to their nearest centres."""
        known = np.flatnonzero(self.weights > 0)
        used = (wells.counts > 0) & ((labels < 0) | np.isin(labels, known))
        if len(known) < 2 or used.sum() < 2:
            return Shift(self.whitening, np.zeros(self.sums.shape[1]))
        wells = Wells(wells.means[used], wells.counts[used])
        labels = np.where(labels[used] < 0, -1, np.searchsorted(known, labels[used]))
        centres = self.sums[known] / self.weights[known, None]
        matching = _Matching(wells, labels, centres, self.whitening.matrix, self._slopes)
        # A large shift sends every well to one centre, so the search also starts from the means.
        starts = (np.zeros(centres.shape[1]), wells.means.mean(axis=0) - centres.mean(axis=0))
        offset = min(map(matching.improved, starts), key=matching.residual)
        size = float(((offset @ self.whitening.matrix) ** 2).sum()) / matching.spacing
        is_right = matching.are_labels_right(offset)
        # A few labelled wells prove little.
        miscalled = float((~is_right).sum() / max(len(is_right), Campaigns.least_wells))
        agreement = _agreement(is_right, len(known))
        return Shift(self.whitening, offset, size, matching.misfit(offset), miscalled, agreement)


def _agreement(is_right: Flags, classes: int) -> float:
    """The log Bayes factor for a share of right calls anywhere above chance, over just chance."""
    right = int(is_right.sum())
    wrong = len(is_right) - right
    chance = 1 / classes
    above = betaincc(right + 1, wrong + 1, chance) / (1 - chance)
    if_told = betaln(right + 1, wrong + 1) + np.log(max(above, 1e-300))
    return float(if_told - right * np.log(chance) - wrong * np.log1p(-chance))


class _Matching:
    """Wells against centres. Lengths are taken after whitening by `matrix`.

    A well's nearest class is that of the discriminant with these `slopes`.
    """

    def __init__(
        self, wells: Wells, labels: Ints, centres: Floats, matrix: Floats, slopes: Floats
    ) -> None:
        self._slopes = slopes
        self._wells = wells
        self._labels = labels
        self._centres = centres
        self._matrix = matrix
        self._white_wells = wells.means @ matrix
        self._white_centres = centres @ matrix
        apart = pair_distances(self._white_centres @ self._white_centres.T)
        np.fill_diagonal(apart, np.inf)
        self.spacing = max(float(np.median(apart.min(axis=1))), 1e-12)

    def improved(self, offset: Floats) -> Floats:
        """The shift after some rounds of matching the wells to classes and estimating it again."""
        for _ in range(Campaigns.shift_rounds):
            mass = self._wells.mass(self._classes(offset), len(self._centres))
            total = mass.sum(axis=0)
            shown = total > 0
            if shown.sum() < 2:
                return np.zeros_like(offset)
            residuals = (mass.T @ self._wells.means)[shown] / total[shown, None]
            residuals -= self._centres[shown]
            # However many wells a class has, its own ε stays.
            weights = total[shown] / (total[shown] + Campaigns.half_weight_rows)
            weights /= weights.sum()
            white = residuals @ self._matrix
            length = float(weights @ white @ white.T @ weights)
            agreed = (length - weights**2 @ (white**2).sum(axis=1)) / (1 - weights @ weights)
            offset = np.clip(agreed / max(length, 1e-12), 0, 1) * (weights @ residuals)
        return offset

    def residual(self, offset: Floats) -> float:
        """The wells' weighted sum of squared distances from their centres, after this shift."""
        mass, residuals = self._residuals(offset)
        return float(mass.sum(axis=1) @ (residuals**2).sum(axis=1))

    def misfit(self, offset: Floats) -> float:
        """‖ε‖² over the spacing, from products of different wells, which their noise does not bias.

        It is the median over the classes, by their weight, so that a new pattern counts little.
        The labelled wells alone can clear a plate, whatever new patterns the others have.
        """
        mass, residuals = self._residuals(offset)
        found = []
        for among in (mass, mass * (self._labels >= 0)[:, None]):
            total = among.sum(axis=0)
            pairs = total**2 - (among**2).sum(axis=0)
            products = ((among.T @ residuals) ** 2).sum(axis=1)
            products -= (residuals**2).sum(axis=1) @ among**2
            if (paired := pairs > 1e-9).any():
                squares = products[paired] / pairs[paired]
                found.append(np.quantile(squares, 0.5, weights=total[paired], method=_WEIGHTED))
        return max(float(min(found, default=0)), 0) / self.spacing

    def are_labels_right(self, offset: Floats) -> Flags:
        """For each labelled well, whether it lies nearest to its own class."""
        return (self._nearest(offset) == self._labels)[self._labels >= 0]

    def _nearest(self, offset: Floats) -> Ints:
        halves = (self._centres * self._slopes.T).sum(axis=1) / 2
        return ((self._wells.means - offset) @ self._slopes - halves).argmax(axis=1)

    def _classes(self, offset: Floats) -> Ints:
        return np.where(self._labels < 0, self._nearest(offset), self._labels)

    def _residuals(self, offset: Floats) -> tuple[Floats, Floats]:
        classes = self._classes(offset)
        residuals = self._white_wells - offset @ self._matrix - self._white_centres[classes]
        return self._wells.mass(classes, len(self._centres)), residuals


_WEIGHTED = "inverted_cdf"
"""NumPy's one definition of a quantile that takes weights."""
