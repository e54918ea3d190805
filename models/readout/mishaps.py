"""The scatter between replicates, where some wells hold something else altogether.

A few such wells would raise the variance between wells until none of them stood out.
"""

from dataclasses import replace

import numpy as np
from scipy.special import chdtri

from ..constants import Pooling, Readouts
from ..stats.arrays import Flags, Floats, Ints
from .variance import Scatter, fit_scatter


def fit_sound_scatter(
    values: Floats, variances: Floats, groups: Ints, size: int, guess: float, guess_freedom: float
) -> Scatter:
    """As `fit_scatter`, but the groups that hold a gross outlier have no say in the variance."""
    sound = ~_with_gross_outliers(values, variances, groups, guess)
    scatter = fit_scatter(
        values[sound], variances[sound], groups[sound], size, guess, guess_freedom
    )
    if sound.all():
        return scatter
    # A guess of such weight holds the variance where it is.
    whole = fit_scatter(values, variances, groups, size, scatter.between, 1e12)
    return replace(whole, freedom=scatter.freedom)


def _with_gross_outliers(values: Floats, variances: Floats, groups: Ints, guess: float) -> Flags:
    """The members of groups in which two lie far apart, by the median of all such differences.

    A difference d has the variance v₁ + v₂ + 2 τ, so τ = median(d² / median of χ²₁ − v₁ − v₂) / 2.
    """
    order = np.argsort(groups, kind="stable")
    is_pair = np.diff(groups[order]) == 0
    first, second = order[:-1][is_pair], order[1:][is_pair]
    squares = (values[first] - values[second]) ** 2
    own = variances[first] + variances[second]
    estimates = (squares / chdtri(1, 0.5) - own) / 2
    between = max(np.median([*estimates, *[guess] * Readouts.prior_freedom]), guess)
    return np.isin(groups, groups[first[squares > Pooling.gross**2 * (own + 2 * between)]])
