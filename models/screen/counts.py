"""What is counted rather than measured: cells in a field, and responding cells in a well."""

from dataclasses import dataclass

import numpy as np
from scipy.special import betaincinv, gammaincinv

from ..constants import Screens
from ..stats.arrays import Flags, Floats, Ints

_RATIOS = np.geomspace(*Screens.ratios)


@dataclass(frozen=True, eq=False)
class Density:
    """Cells per field relative to the negatives, with a 95% interval. NaN where not imaged.

    Attributes
    ----------
    p_toxic
        The probability that the well's true density is below `Screens.toxic`.
    """

    ratio: Floats
    low: Floats
    high: Floats
    p_toxic: Floats

    @property
    def toxic(self) -> Flags:
        """The wells to list as toxic. Missing one is taken to cost as much as missing a hit."""
        return self.p_toxic > Screens.least_hit


def density(wells: Ints, cells: Ints, blind: Flags, negatives: Flags) -> Density:
    """Estimate densities from each field's well, its cell count and whether it is blind.

    A blind field is taken whatever earlier images showed, so the ratio and its interval use those
    alone. The probability of toxicity uses all, as a posterior does not depend on a stopping rule.
    """
    size = len(negatives)
    fields, found = np.bincount(wells, minlength=size), np.bincount(wells, cells, size)
    blind_fields = np.bincount(wells, blind, size)
    blind_found = np.bincount(wells, cells * blind, size)
    usual = blind_found[negatives].sum() / max(blind_fields[negatives].sum(), 1)
    if not usual:
        usual = found[negatives].sum() / max(fields[negatives].sum(), 1)
    if not usual:
        unknown = np.full(size, np.nan)
        return Density(unknown, unknown, unknown, np.zeros(size))

    # Cells grow in clumps, so counts are quasi-Poisson, with the overdispersion `clumping`.
    mine = negatives[wells]
    own = (found / np.maximum(fields, 1))[wells[mine]]
    freedom = mine.sum() - np.count_nonzero(fields[negatives])
    clumping = max(
        (((cells[mine] - own) ** 2).sum() / usual + Screens.clumping_fields * Screens.clumping)
        / (freedom + Screens.clumping_fields),
        1,
    )
    expected = np.where(blind_fields > 0, usual * blind_fields / clumping, np.nan)
    counted = blind_found / clumping
    low = np.where(counted > 0, gammaincinv(counted + 0.5, Screens.tail), 0) / expected
    high = gammaincinv(counted + 0.5, 1 - Screens.tail) / expected

    healthy = np.exp(-0.5 * (np.log(_RATIOS) / Screens.healthy_sd) ** 2)
    prior = (1 - Screens.sparse_wells) * healthy / healthy.sum() + Screens.sparse_wells / len(
        _RATIOS
    )
    logs = (np.outer(found, np.log(_RATIOS)) - np.outer(usual * fields, _RATIOS)) / clumping
    posterior = prior * np.exp(logs - logs.max(axis=1, keepdims=True))
    toxic = posterior[:, Screens.toxic > _RATIOS].sum(axis=1) / posterior.sum(axis=1)
    return Density(counted / expected, low, high, toxic)


def share_interval(count: Floats, total: Floats) -> tuple[Floats, Floats, Floats]:
    """A share with Jeffreys' 95% interval. NaN where nothing was counted."""
    total = np.where(total > 0, total, np.nan)
    low, high = (
        betaincinv(count + 0.5, total - count + 0.5, q) for q in (Screens.tail, 1 - Screens.tail)
    )
    share = count / total
    return share, np.where(share == 0, 0, low), np.where(share == 1, 1, high)
