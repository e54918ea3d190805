"""The error of wells that have one row each, as a plate reader's or a table of wells' means.

Neither cells nor fields show it. It is the scatter of wells about their replicates or, where there
are few of those, about their dose curves:

    variance = Σ (residual / level^p)² / Σ (1 − leverage) × level^2p

p is 0, ½ or 1, whichever is likeliest, since the error of a signal often grows with it.
"""

from dataclasses import dataclass

import numpy as np

from ..constants import Curves, Readouts
from ..stats.arrays import Floats, Ints
from .curves import Series, fit_curves
from .levelling import group_means
from .verdicts import judge_curves

_POWERS = np.array([0, 0.5, 1])[:, None]


@dataclass(frozen=True, eq=False)
class LoneScatter:
    """Each well's standard deviation, and the degrees of freedom behind them."""

    deviation: Floats
    freedom: float


def lone_scatter(values: Floats, sets: Ints, slots: Ints, log_dose: Floats) -> LoneScatter | None:
    """The wells' scatter, or None if nothing shows it.

    `slots` and `log_dose` are series × doses: the set at each dose, or -1, and its dose.
    """
    known = np.isfinite(values)
    values = np.nan_to_num(values)
    wells = np.bincount(sets, known)
    means = group_means(values, known.astype(float), sets)
    spare = known * (1 - 1 / np.maximum(wells, 1)[sets])
    found = _scatter(values, means[sets], spare, known)
    counts = np.where(slots >= 0, wells[slots], 0)
    is_long = np.count_nonzero(counts, axis=1) > Curves.parameters + 1
    if spare.sum() >= Readouts.well_freedom or not is_long.any():
        return found
    slots, log_dose, counts = slots[is_long], log_dose[is_long], counts[is_long]
    window = max(float(np.ptp(values[known])), 1e-30)
    # At first, from how each dose lies off the line through its neighbours (Gasser et al. 1986).
    bends = np.concatenate(
        [np.diff(means[its[seen > 0]], 2) for its, seen in zip(slots, counts, strict=True)]
    )
    start = max(Readouts.of_mad * np.median(np.abs(bends)) / np.sqrt(6), 1e-6 * window)
    deviation = np.full(len(values), start)
    for _ in range(Readouts.lone_rounds):
        of_sets = group_means(deviation, np.ones(len(sets)), sets)
        precision = counts / of_sets[slots] ** 2
        series = Series(log_dose, means[slots] * (counts > 0), precision, Curves.most_freedom)
        fit = fit_curves(series, window)
        shapes = judge_curves(series, fit).shape
        fitted = (counts > 0) & (shapes != "bell-shaped")[:, None]
        levels = means.copy()
        levels[slots[fitted]] = fit.fitted[fitted]
        leverage = np.ones(len(means))
        leverage[slots[fitted]] = np.minimum(precision * fit.fitted_variance, 1)[fitted]
        spare = known * (1 - leverage[sets] / np.maximum(wells, 1)[sets])
        found = _scatter(values, levels[sets], spare, known)
        if found is None:
            break
        deviation = found.deviation
    return found


def _scatter(
    values: Floats, levels: Floats, spare: Floats, known: np.ndarray
) -> LoneScatter | None:
    """From each well's expected level, and the share of a degree of freedom in its residual."""
    squares = (values - levels) ** 2 * (spare > 0)
    if spare.sum() < 1 or not squares.any():
        return None
    powers = _POWERS if (levels[known] > 0).all() else _POWERS[:1]
    shapes = np.where(known & (levels > 0), levels, 1) ** (2 * powers)
    variances = shapes * (squares / shapes).sum(axis=1, keepdims=True) / spare.sum()
    likeliest = (np.log(variances) @ spare).argmin()
    return LoneScatter(np.sqrt(variances[likeliest]), float(spare.sum()))
