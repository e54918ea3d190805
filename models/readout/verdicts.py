"""Whether a dose series has an EC50 at all. A fit gives a number for any data, so it is tested."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, fdtrc

from ..constants import Curves, Screens
from ..stats.arrays import Flags, Floats
from .curves import CurveFit, Series


@dataclass(frozen=True, eq=False)
class Verdicts:
    """Arrays have an entry for each series.

    Attributes
    ----------
    shape
        `ok`, or why there is no EC50: `too few doses`, `bell-shaped`, `flat`, `uncertain`,
        `poor fit` or `partial`.
    is_potent
        Whether a `partial` curve lacks its lower end, and not its upper one.
    doubtful
        Series × doses: the doses that speak against the curve's form.
    """

    shape: NDArray[np.str_]
    is_potent: Flags
    doubtful: Flags


def judge_curves(series: Series, fit: CurveFit) -> Verdicts:
    """Test each series against the ways in which real curves fail."""
    used, (lowest, highest) = series.precision > 0, series.tested
    low, middle, high = fit.log_ec50
    residuals = (series.value - fit.fitted) * used
    squares, spare = series.precision * residuals**2, used.sum(axis=1) - Curves.parameters
    chance = fdtrc(np.maximum(spare, 1), series.freedom, squares.sum(axis=1) / np.maximum(spare, 1))
    missed = np.sqrt((residuals**2).sum(axis=1) / np.maximum(used.sum(axis=1), 1))
    is_poor = (chance < Curves.misfit_chance) & (missed > Curves.misfit * np.abs(fit.span))
    # The vehicle shows where a curve starts, so its lowest dose need only lie below the EC50.
    is_potent = (low < lowest) | ~used[:, 0] & (expit(fit.hill * (middle - lowest)) < Curves.reach)
    is_weak = (high > highest) | (expit(fit.hill * (highest - middle)) < Curves.reach)
    turn, ends = _turns(series)
    shapes = {
        "too few doses": used[:, 1:].sum(axis=1) < Curves.parameters,
        "bell-shaped": turn > Curves.turn_t,
        "flat": fit.responds < 0.5,
        "uncertain": fit.responds < Curves.responds,
        "poor fit": is_poor,
        "partial": is_potent | is_weak,
    }
    doubtful = (squares > Curves.doubtful_t**2) | ends & (turn > Curves.doubtful_t)[:, None]
    shape = np.select([*shapes.values()], [*shapes], "ok")
    return Verdicts(shape, is_potent & (middle < (lowest + highest) / 2), doubtful)


def _turns(series: Series) -> tuple[Floats, Flags]:
    """By how many standard errors each series rises and then falls back, and its end doses.

    The turning dose is chosen for being extreme, so it is taken together with the next one.
    """
    used, rows = series.precision > 0, np.arange(len(series.value))
    first, last = used.argmax(axis=1), used.shape[1] - 1 - used[:, ::-1].argmax(axis=1)
    variance, places = 1 / np.maximum(series.precision, 1e-100), np.arange(used.shape[1])
    inner = series.precision * ((places > first[:, None]) & (places < last[:, None]))
    precision = np.maximum(inner[:, 1:] + inner[:, :-1], 1e-100)
    peaks = ((inner * series.value)[:, 1:] + (inner * series.value)[:, :-1]) / precision
    rise, fall = (peaks - series.value[rows, end][:, None] for end in (first, last))
    t = [
        np.abs(change) / np.sqrt(1 / precision + variance[rows, end][:, None])
        for change, end in ((rise, first), (fall, last))
    ]
    # A dip before a greater response is no bell: the peak must lie further out than the last dose.
    is_turn = (
        (rise * fall > 0) & (abs(fall) > Curves.turn * abs(rise)) & (abs(rise) > abs(rise - fall))
    )
    return (np.minimum(*t) * is_turn).max(axis=1), (places == first[:, None]) | (
        places == last[:, None]
    )


def toxic_doses(cells: Floats, fields: Floats, clumping: float) -> tuple[Flags, Flags]:
    """Series × doses: the top doses that have killed most cells, and those that may have.

    `cells` were counted in so many `fields`, with this variance over that of Poisson counts. Each
    dose is held against the lower half of its series.
    """
    counted = fields > 0
    lower = counted & (2 * counted.cumsum(axis=1) <= counted.sum(axis=1, keepdims=True))
    usual = (cells * lower).sum(axis=1) / np.maximum((fields * lower).sum(axis=1), 1)
    expected = usual[:, None] * fields
    is_sparse = (cells < Screens.toxic * expected) & ~lower
    at_top = np.logical_and.accumulate((is_sparse | ~counted)[:, ::-1], axis=1)[:, ::-1] & counted
    # The square root of a count has the same variance whatever its mean.
    lack = np.sqrt((expected * at_top).sum(axis=1)) - np.sqrt((cells * at_top).sum(axis=1))
    return at_top & (2 * lack / np.sqrt(clumping) > Curves.toxic_t)[:, None], at_top
