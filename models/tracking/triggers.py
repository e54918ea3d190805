"""Which cell has just begun to change, or has just entered a class.

Each function takes cells × visits, of which the last is the latest, and gives a score for each
cell. One above 0 sets off a burst.
"""

import numpy as np

from ..constants import Triggers
from ..stats.arrays import Flags, Floats


def begins_to_change(values: Floats, noise: float, least_change: float | None) -> Floats:
    """How far beyond the limit each cell's step from its own level is, if it was steady till now.

    A cell's noise is its own or the plate's, whichever is more.
    """
    scores = np.zeros(len(values))
    earlier = values[:, :-1]
    rows = np.isfinite(earlier).sum(axis=1) >= Triggers.least_visits
    rows &= np.isfinite(values[:, -2:]).all(axis=1)
    if not rows.any():
        return scores
    away = abs(values[rows] - np.nanmedian(earlier[rows], axis=1, keepdims=True))
    own = np.nanmedian(away[:, :-1], axis=1) * Triggers.median_deviations
    least_change = least_change or Triggers.least_change * noise or 1e-12
    limit = np.maximum(Triggers.stands_out * np.maximum(own, noise), least_change)
    scores[rows] = np.where(away[:, -2] < limit, away[:, -1] / limit - 1, 0)
    return scores


def enters_class(chances: Floats, sure: float) -> Floats:
    """How far beyond `sure` each cell's chance is, if it was outside the class till now."""
    earlier = chances[:, -1 - Triggers.least_visits : -1]
    was_outside = np.isfinite(earlier).any(axis=1) & ~(earlier >= Triggers.outside).any(axis=1)
    return np.where(was_outside, np.nan_to_num(chances[:, -1]) - sure, 0)


def keeps_outline(amounts: Floats) -> Flags:
    """Whether each cell's logarithm of its stain is as at the visit before, beside the others'."""
    gains = amounts[:, -1] - amounts[:, -2]
    is_known = np.isfinite(gains)
    usual = np.median(gains[is_known]) if is_known.any() else 0.0
    return ~(abs(gains - usual) > Triggers.same_outline)
