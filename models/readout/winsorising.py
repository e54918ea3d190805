"""The value of a group of cells: their mean, with each clipped to the plate's limits.

A median hardly moves until half the cells respond. This mean is linear in the share that does, and
debris counts for no more than the plate's brightest cells.

    limits = plate_limits(cells_of_each_well)
    value = winsorised_mean(cells_of_one_well, limits)
"""

from collections.abc import Sequence

import numpy as np
from scipy.special import ndtri

from ..constants import Readouts
from ..stats.arrays import Floats

Limits = tuple[float, float]
"""The least and the most that a cell counts as."""


def plate_limits(groups: Sequence[Floats]) -> Limits:
    """The 1st and 99th percentile of all the cells. No group, such as a well, may be empty.

    On a dirty plate those percentiles are debris themselves. So the limits lie no further beyond
    the range of the groups' bulks than that range is wide.
    """
    cells = np.concatenate(groups)
    low = np.quantile(cells, Readouts.winsorised, method="higher")
    high = np.quantile(cells, 1 - Readouts.winsorised, method="lower")
    bulks = np.array([_bulk(np.sort(group)) for group in groups])
    width = np.ptp(bulks) or np.inf
    low = max(low, bulks.min() - width)
    high = min(high, bulks.max() + width)
    return float(min(low, high)), float(max(low, high))


def group_limits(cells: Floats, limits: Limits) -> Limits:
    """The plate's limits, widened to hold this group's bulk. A rare hit may lie beyond them."""
    low, high = _bulk(np.sort(cells))
    return min(limits[0], low), max(limits[1], high)


def winsorise(cells: Floats, limits: Limits) -> Floats:
    """The cells, clipped. The standard error of their mean is their own deviation over √n."""
    return cells.clip(*group_limits(cells, limits))


def winsorised_mean(cells: Floats, limits: Limits) -> float:
    """The value of a well, or of one visit to it. There must be a cell, and none may be NaN."""
    return float(winsorise(cells, limits).mean())


def _bulk(ordered: Floats) -> Limits:
    """The range of the values that are too many to be debris.

    It holds median ± 2.33 σ, with σ from the median absolute deviation, and any minority of more
    than a tenth of the cells.
    """
    count = len(ordered)
    median = _middle(ordered)
    deviation = Readouts.of_mad * _middle(np.sort(np.abs(ordered - median)))
    reach = ndtri(1 - Readouts.winsorised) * deviation
    odd = min(int(np.ceil(Readouts.debris * count)), (count - 1) // 2)
    return float(min(median - reach, ordered[odd])), float(max(median + reach, ordered[-1 - odd]))


def _middle(ordered: Floats) -> float:
    return (ordered[len(ordered) // 2] + ordered[(len(ordered) - 1) // 2]) / 2
