"""Cells that are nearest to a class, and yet are not of it.

One cell cannot show that, but the cells that are called as a class can, together. Their mean lies
at a squared distance d² from that of the class's control cells, and Student's t on ln d² compares

    of that class:         d² ≈ blur + the variance between wells + selection
    of another pattern:    d² ≈ the same + the distance between neighbouring classes

`blur` is the error of the two means. `selection` is nil for all of a class's cells, and allows for
a part of them having been chosen for lying apart. Directions between named classes are left out of
d², since weaker forms and wrong calls lie that way, and so are those in which wells differ most.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.linalg import orth
from scipy.special import expit, ndtri

from ..constants import Groups, Lookalikes, Single
from ..stats.arrays import Floats, Ints, group_sums
from .cells_fit import spread_out
from .mixture import student


@dataclass(frozen=True, eq=False)
class Sample:
    """Whitened cells, each with its class and the number of its well."""

    z: Floats
    classes: Ints
    wells: Ints

    def __getitem__(self, rows: np.ndarray) -> "Sample":
        return Sample(self.z[rows], self.classes[rows], self.wells[rows])

    def __len__(self) -> int:
        return len(self.z)

    def of_class(self, number: int) -> "Sample":
        """The cells of one class."""
        return self[self.classes == number]


@dataclass(frozen=True, eq=False)
class CellNovelty:
    """For each class that was tested, its parts' centres and chances of being another pattern."""

    centres: dict[int, Floats]
    chances: dict[int, Floats]

    @classmethod
    def fit(
        cls, controls: Sample, called: Sample, confirmed: Sample, unresolved: float = 0.0
    ) -> Self:
        """Hold the cells that were `called` against the `controls` of their classes.

        A class without them is not tested. A cell that a person has `confirmed` as of its class
        speaks for the part in which it lies. `unresolved` is the chance that another pattern would
        show no distance at all, as through a wide lens.
        """
        fitted = cls({}, {})
        enough = np.flatnonzero(np.bincount(controls.classes) >= Lookalikes.least_cells).tolist()
        tested = [k for k in enough if len(called.of_class(k)) >= Lookalikes.least_called]
        for k in {*enough} - {*tested} if unresolved else ():
            odds = _prior_odds(max(len(called.of_class(k)), 1), len(called))
            odds *= Single.wrong_labels ** len(confirmed.of_class(k))
            fitted.centres[k] = controls.of_class(k).z[:1]
            fitted.chances[k] = np.array([odds / (1 + odds)])
        if not tested:
            return fitted
        means = np.array([controls.of_class(k).z.mean(axis=0) for k in enough])
        axes = orth(np.vstack([means - means[0], _axes_of_wells(called)]).T)
        across = [
            Sample(one.z - one.z @ axes @ axes.T, one.classes, one.wells)
            for one in (controls, called)
        ]
        pairs = {k: (across[0].of_class(k), across[1].of_class(k)) for k in tested}
        shifts = {k: _shift(*pair) for k, pair in pairs.items()}
        for k, (reference, cells) in pairs.items():
            others = [shift for other, shift in shifts.items() if other != k]
            # The directions that were left out were found in these wells, and flatter them.
            wells = [controls.of_class(k), called.of_class(k)]
            between = _between_wells(wells, min(others, default=0))
            whole = called.of_class(k).z
            centres = _centres_of_parts(whole)
            parts = _nearest(whole, centres)
            log_odds = _log_odds_of_parts(reference, cells, parts, between, len(called))
            unseen = unresolved * _prior_odds(len(cells), len(called))
            log_odds = np.log(np.exp(log_odds) + unseen) if unseen else log_odds
            answers = np.bincount(_nearest(confirmed.of_class(k).z, centres), None, len(log_odds))
            # Parts that were tested together are answered for together.
            shared = (log_odds[:, None] == log_odds) @ answers
            fitted.centres[k] = centres
            fitted.chances[k] = expit(log_odds + shared * np.log(Single.wrong_labels))
        return fitted

    def of(self, z: Floats, proba: Floats) -> Floats:
        """Each cell's chance of being of no named class, given its classes' probabilities."""
        chance = np.zeros(len(z))
        for number, centres in self.centres.items():
            own = proba.argmax(axis=1) == number
            chance[own] = self.chances[number][_nearest(z[own], centres)]
        return chance


def _axes_of_wells(cells: Sample) -> Floats:
    """The principal directions in which wells differ, within each class."""
    offsets = []
    for number in np.unique(cells.classes).tolist():
        own = cells.of_class(number)
        _, wells, counts = np.unique(own.wells, return_inverse=True, return_counts=True)
        sums = group_sums(own.z - own.z.mean(axis=0), wells, len(counts))
        offsets.append(sums / np.sqrt(counts)[:, None])
    _, lengths, axes = np.linalg.svd(np.vstack(offsets), full_matrices=False)
    return axes[lengths > 1e-6][: min(Lookalikes.well_axes, cells.z.shape[1] // 8)]


def _centres_of_parts(z: Floats) -> Floats:
    """Ward's linkage cuts a class's cells into parts, of which the small ones are dropped."""
    some = spread_out(z, Lookalikes.most_cells)
    parts = fcluster(linkage(some, "ward"), Lookalikes.parts, "maxclust") - 1
    sizes = np.bincount(parts)
    large = sizes >= min(Lookalikes.least_cells, sizes.max())
    centres = (group_sums(some, parts, len(sizes)) / sizes[:, None])[large]
    return centres[np.unique(_nearest(z, centres))]


def _nearest(z: Floats, centres: Floats) -> Ints:
    return ((centres**2).sum(axis=1) - 2 * z @ centres.T).argmin(axis=1)


def _log_odds_of_parts(
    reference: Sample, cells: Sample, parts: Ints, between: float, total: int
) -> Floats:
    """Each part is tested alone, and those that do not stand out are then tested together.

    A part is allowed the shift from the controls that the nearest other part has.
    """
    log_odds = np.full(parts.max() + 1, -np.inf)
    members = {part: cells[parts == part] for part in np.unique(parts)}
    shifts = {part: _shift(reference, own) for part, own in members.items()}
    for part, own in members.items():
        shared = min((shift for other, shift in shifts.items() if other != part), default=0)
        log_odds[part] = _log_odds(
            reference, own, max(between, shared), len(own) / len(cells), total
        )
    if len(rest := cells[log_odds[parts] <= 0]) >= Lookalikes.least_called:
        log_odds[log_odds <= 0] = _log_odds(reference, rest, between, len(rest) / len(cells), total)
    return log_odds


def _log_odds(reference: Sample, cells: Sample, between: float, share: float, total: int) -> float:
    """The log-odds that these cells, which are this `share` of their class's, are not of it.

    The share q of a normal distribution that lies furthest out has its mean φ(Φ⁻¹(q)) / q standard
    deviations from the centre.
    """
    offset = cells.z.mean(axis=0) - reference.z.mean(axis=0)
    distance = max(float(offset @ offset), 1e-12)
    noise = reference.z.var(axis=0, ddof=1).sum()
    along = (reference.z @ offset).var(ddof=1) / distance
    outwards = np.exp(-(ndtri(share) ** 2) / 2) / np.sqrt(2 * np.pi) / share
    selection = along * outwards**2 + Groups.split * noise * (1 - share) / 2
    of_means = sum(noise / len(one) + between * _concentration(one) for one in (reference, cells))
    usual = max(of_means + selection, 1e-12)
    other = usual + Lookalikes.distance
    # Neither hypothesis is refuted by a distance that lies on the far side of it.
    errors = np.log([min(distance / other, 1), max(distance / usual, 1)]) / Groups.distance_sd
    as_other, as_class = student(errors)
    return float(np.log(_prior_odds(len(cells), total) * as_other / as_class))


def _prior_odds(cells: int, total: int) -> float:
    """A pattern that nobody gave a control is unlikely to make up much of the sample."""
    return Lookalikes.odds * min(Lookalikes.usual_share * total / cells, 1) ** Lookalikes.power


def _concentration(cells: Sample) -> float:
    """One over the effective number of wells that these cells come from."""
    return float(((np.bincount(cells.wells) / len(cells)) ** 2).sum())


def _shift(reference: Sample, cells: Sample) -> float:
    """The variance between wells that would explain how far these cells lie from their controls."""
    both = reference, cells
    offset = cells.z.mean(axis=0) - reference.z.mean(axis=0)
    blur = reference.z.var(axis=0, ddof=1).sum() * (1 / len(reference) + 1 / len(cells))
    return float((offset @ offset - blur) / sum(_concentration(one) for one in both))


def _between_wells(samples: list[Sample], of_others: float) -> float:
    """The variance between a class's wells, summed over the features, by the method of moments.

    It is shrunk by one degree of freedom towards what the other classes show at the least.
    """
    squares, freedom = max(of_others, Lookalikes.least_between), 1.0
    for cells in samples:
        _, wells, counts = np.unique(cells.wells, return_inverse=True, return_counts=True)
        if len(counts) < 2 or len(cells) == len(counts):
            continue
        means = group_sums(cells.z, wells, len(counts)) / counts[:, None]
        noise = ((cells.z - means[wells]) ** 2).sum() / (len(cells) - len(counts))
        among = counts @ ((means - cells.z.mean(axis=0)) ** 2).sum(axis=1)
        cells_a_well = len(cells) * (1 - _concentration(cells)) / (len(counts) - 1)
        squares += max(among - (len(counts) - 1) * noise, 0) / cells_a_well
        freedom += len(counts) - 1
    return max(squares / freedom, Lookalikes.least_between)
