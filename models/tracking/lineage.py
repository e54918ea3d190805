"""One outline that becomes two, as in a division, and two that become one."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from ..constants import Links
from ..stats.arrays import Flags, Floats, Ints
from .matching import NONE, pairs_within


@dataclass(frozen=True, eq=False)
class Cells:
    """Some cells of a field.

    Attributes
    ----------
    places
        Rows of two, in widths of a nucleus.
    amounts
        The logarithm of all the stain in each one's nucleus. NaN where that is not known.
    """

    places: Floats
    amounts: Floats

    def __len__(self) -> int:
        return len(self.places)


@dataclass(frozen=True)
class Errors:
    """The standard deviations of a cell's step along each axis, and of the change in its amount."""

    step: float
    amount: float

    def scaled(self, cells: Cells, *, with_amounts: bool) -> Floats:
        """Coordinates whose errors have unit variance."""
        amounts = cells.amounts / self.amount if with_amounts else np.zeros(len(cells))
        return np.column_stack([cells.places / self.step, amounts])


def splits(
    wholes: Cells, parts: Cells, links: Ints, may_split: Flags, is_free: Flags, errors: Errors
) -> list[tuple[int, int, int]]:
    """The rows of each whole and of its two parts, where no other reading comes close.

    Two parts lie on either side of their whole, and share its stain about equally. One of them may
    be the cell to which `links` ties the whole, if a split explains more than that link does.
    """
    wanted, free = np.flatnonzero(may_split), np.flatnonzero(is_free)
    if not len(wanted) or not len(free):
        return []
    reach = Links.sisters / 2 + Links.cutoff**0.5 * errors.step
    rows, columns = pairs_within(wholes.places[wanted], parts.places[free], reach)
    options = []
    for row in np.unique(rows):
        whole = wanted[row]
        near = free[columns[rows == row]].tolist()
        if links[whole] == NONE:
            options += [(whole, *pair) for pair in combinations(near, 2)]
        else:
            options += [(whole, links[whole], other) for other in near]
    if not options:
        return []
    triples = np.array(options)
    costs = _costs(wholes, parts, triples, errors)
    whole, first, _ = triples.T
    as_link = np.square((wholes.places[whole] - parts.places[first]) / errors.step).sum(axis=1)
    as_link += np.nan_to_num((wholes.amounts[whole] - parts.amounts[first]) / errors.amount) ** 2
    # By places alone, a split need only do as well as the link, which leaves a cell unexplained.
    as_link += np.where(np.isfinite(wholes.amounts[whole]), -Links.margin, Links.unexplained)
    is_possible = costs < np.where(links[whole] == NONE, Links.cutoff, as_link)
    return _unrivalled(triples[is_possible], costs[is_possible])


def _costs(wholes: Cells, parts: Cells, triples: Ints, errors: Errors) -> Floats:
    whole, first, second = triples.T
    middles = (parts.places[first] + parts.places[second]) / 2
    costs = np.square((middles - wholes.places[whole]) / errors.step).sum(axis=1)
    amounts = np.nan_to_num(parts.amounts[[first, second]])
    is_known = np.isfinite(parts.amounts[[first, second]].sum(axis=0) + wholes.amounts[whole])
    gained = np.logaddexp(*amounts) - wholes.amounts[whole]
    # Two outlines and their neck are measured less exactly than one.
    of_amounts = (gained / errors.amount) ** 2 / 2 + (np.subtract(*amounts) / Links.unequal) ** 2
    apart = np.linalg.norm(parts.places[first] - parts.places[second], axis=1)
    return np.where(apart > Links.sisters, np.inf, costs + np.where(is_known, of_amounts, 0))


def _unrivalled(triples: Ints, costs: Floats) -> list[tuple[int, int, int]]:
    found = []
    for (whole, first, second), cost in zip(triples.tolist(), costs.tolist(), strict=True):
        shares = (triples[:, 0] == whole) | np.isin(triples[:, 1:], (first, second)).any(axis=1)
        if np.count_nonzero(shares & (costs < cost + Links.margin)) == 1:
            found.append((whole, first, second))
    return found
