"""How a field's cells have moved between two visits: all together, and each on its own."""

import math

import numpy as np
from scipy.ndimage import uniform_filter
from scipy.spatial import KDTree

from ..constants import Links
from ..stats.arrays import Floats, Ints

_MEDIAN_SQUARE = 2 * math.log(2)  # Of a normal step in a plane, in its variance along each axis.


def field_drift(before: Floats, after: Floats) -> Floats:
    """The shift that most cells share. Places are rows of two, in widths of a nucleus.

    Every pair of an old and a new cell votes for its own shift, so a drift is found even where it
    is longer than the way to the next cell. Too few cells cannot be told from their field.
    """
    if min(len(before), len(after)) < Links.drift_cells:
        return np.zeros(2)
    tree = KDTree(after)
    pairs = KDTree(before).sparse_distance_matrix(tree, Links.most_drift, output_type="ndarray")
    shifts = after[pairs["j"]] - before[pairs["i"]]
    reach = math.ceil(Links.most_drift / Links.first_step)
    bins = np.rint(shifts / Links.first_step).astype(int) + reach
    side = 2 * reach + 1
    votes = np.bincount(bins[:, 0] * side + bins[:, 1], minlength=side**2).reshape(side, side)
    votes = np.rint(uniform_filter(votes.astype(float), 3, mode="constant") * 3**2)
    best = np.unravel_index(votes.argmax(), votes.shape)
    usual = len(shifts) * (3 * Links.first_step) ** 2 / (math.pi * Links.most_drift**2)
    rival = max(votes[reach, reach], usual)
    stands_out = votes[best] >= max(rival + 4 * math.sqrt(rival), Links.drift_cells)
    drift = (np.array(best) - reach) * Links.first_step * stands_out
    for _ in range(Links.drift_rounds):
        nearest = tree.query(before + drift)[1]
        drift = np.median(after[nearest] - before, axis=0)
    return drift


def nearest_steps(before: Floats, after: Floats) -> tuple[float, Ints]:
    """The variance of a step along each axis, by each old cell's nearest new one; and those."""
    distances, nearest = KDTree(after).query(before)
    return float(np.median(np.square(distances))) / _MEDIAN_SQUARE, np.asarray(nearest)


def spacing(places: Floats) -> float:
    """The usual distance from a cell to its nearest neighbour. Infinite for a lone cell."""
    if len(places) < 2:
        return math.inf
    return float(np.median(np.asarray(KDTree(places).query(places, k=2)[0])[:, 1]))
