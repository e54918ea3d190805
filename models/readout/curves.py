"""The posterior of four-parameter logistic curves, for all of a plate's dose series at once.

    value = start + span / (1 + (EC50 / dose)^hill)

The curve is linear in `start` and `span`, so those are integrated out exactly, and so is a common
factor on the variances. That leaves a grid over ln EC50 and ln hill. No random numbers are drawn.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logsumexp

from ..constants import Curves, Readouts
from ..stats.arrays import Floats


@dataclass(frozen=True, eq=False)
class Series:
    """Series × doses, by rising dose. A short series ends in repeats of its top dose.

    Attributes
    ----------
    log_dose
        −∞ for the vehicle, which every series has first.
    value, precision
        Both are 0 for a dose that has no value, or is to be left out.
    freedom
        The degrees of freedom behind the precisions.
    """

    log_dose: Floats
    value: Floats
    precision: Floats
    freedom: float

    @property
    def tested(self) -> tuple[Floats, Floats]:
        """The logarithms of the lowest and the highest dose, above zero, that have a value."""
        doses, used = self.log_dose[:, 1:], self.precision[:, 1:] > 0
        used = used | ~used.any(axis=1, keepdims=True)
        return np.where(used, doses, np.inf).min(axis=1), np.where(used, doses, -np.inf).max(axis=1)


@dataclass(frozen=True, eq=False)
class CurveFit:
    """Arrays have an entry for each series.

    Attributes
    ----------
    log_ec50
        3 × series: the lower end of the 95% interval, the median, and the upper end.
    log_variance
        The variance of ln EC50.
    hill, start, span
        The slope, the value without the compound, and the change that an endless dose would give.
    responds
        The probability of such a curve against a flat line, at even prior odds.
    in_range
        The probability that the EC50 lies among the tested doses.
    fitted, fitted_variance, covariance
        Series × doses: the curve's mean and variance there, and its covariance with ln EC50.
    """

    log_ec50: Floats
    log_variance: Floats
    hill: Floats
    start: Floats
    span: Floats
    responds: Floats
    in_range: Floats
    fitted: Floats
    fitted_variance: Floats
    covariance: Floats

    def narrowing(self, series: np.ndarray, dose: np.ndarray, precision: Floats) -> Floats:
        """By how much this much more precision at a dose lowers the variance of ln EC50.

        It is the linear Bayes update, cov² / (var + 1 / precision).
        """
        at = series, dose
        return self.covariance[at] ** 2 * precision / (self.fitted_variance[at] * precision + 1)


def fit_curves(series: Series, window: float) -> CurveFit:
    """Fit on a wide grid, and again where that one has its weight.

    `window` is the standard deviation of the prior on each span.
    """
    (lowest, highest), beyond = series.tested, np.log(Curves.beyond)
    ec50s = np.linspace(lowest - beyond, highest + beyond, Curves.grid[0], axis=1)
    hills = np.tile(np.log(np.geomspace(*Curves.hills, Curves.grid[1])), (len(ec50s), 1))
    wide = _Grid(series, window, ec50s, hills)
    grid = _Grid(
        series,
        window,
        _zoomed(ec50s, wide.weights.sum(axis=2)),
        _zoomed(hills, wide.weights.sum(axis=1)),
    )
    area = (
        np.ptp(grid.ec50s, axis=1)
        / np.ptp(ec50s, axis=1)
        * np.ptp(grid.hills, axis=1)
        / np.ptp(hills, axis=1)
    )
    log_factor = (
        grid.log_total + np.log(area) - logsumexp(_hill_prior(hills[0])) - np.log(ec50s.shape[1])
    )
    weights, marginal = grid.weights, grid.weights.sum(axis=2)

    def mean(of: Floats) -> Floats:
        return np.einsum("seh,seh...->s...", weights, of)

    centred = grid.ec50s - (marginal * grid.ec50s).sum(axis=1, keepdims=True)
    changes = grid.spans[..., None] * grid.shapes
    change = mean(changes)
    of_linear = grid.scale[..., None] * (
        1 / grid.total[:, None, None, None] + grid.shapes**2 / grid.information[..., None]
    )
    span = mean(grid.spans)
    tested = (grid.ec50s >= lowest[:, None]) & (grid.ec50s <= highest[:, None])
    return CurveFit(
        log_ec50=_quantiles(grid.ec50s, marginal),
        log_variance=(marginal * centred**2).sum(axis=1),
        hill=np.exp((weights.sum(axis=1) * grid.hills).sum(axis=1)),
        start=grid.centre + change[:, 0],
        span=span,
        responds=expit(log_factor - grid.log_flat),
        in_range=(marginal * tested).sum(axis=1),
        fitted=grid.centre[:, None] + change,
        fitted_variance=np.maximum(mean(changes**2 + of_linear) - change**2, 0),
        covariance=mean(centred[:, :, None, None] * changes),
    )


class _Grid:
    """The weighted regression of each series on each curve's shape. Axes: series, EC50, hill."""

    def __init__(self, series: Series, window: float, ec50s: Floats, hills: Floats) -> None:
        self.ec50s, self.hills = ec50s, hills
        precision, freedom = series.precision, min(series.freedom, Curves.most_freedom)
        self.total = np.maximum(precision.sum(axis=1), 1e-6 / window**2)
        self.centre = (precision * series.value).sum(axis=1) / self.total
        values = series.value - self.centre[:, None]
        above = series.log_dose[:, None, None] - ec50s[:, :, None, None]
        shapes = expit(np.exp(hills)[:, None, :, None] * above)
        shapes -= np.einsum("sehd,sd->seh", shapes, precision / self.total[:, None])[..., None]
        self.shapes = shapes
        self.information = np.einsum("sehd,sd->seh", shapes**2, precision) + 1 / window**2
        cross = np.einsum("sehd,sd->seh", shapes, precision * values)
        self.spans, flat = cross / self.information, (precision * values**2).sum(axis=1)
        misfit = np.maximum(flat[:, None, None] - self.spans * cross, 0)
        count = freedom + np.maximum(np.count_nonzero(precision, axis=1) - 1, 0)
        self.scale = (freedom + misfit) / count[:, None, None]
        logs = -count[:, None, None] / 2 * np.log1p(misfit / freedom)
        logs += _hill_prior(hills)[:, None] - np.log(window**2 * self.information) / 2
        top = logs.max(axis=(1, 2), keepdims=True)
        weights = np.exp(logs - top)
        total = weights.sum(axis=(1, 2), keepdims=True)
        self.weights, self.log_total = weights / total, (top + np.log(total)).ravel()
        self.log_flat = -count / 2 * np.log1p(flat / freedom)


def _hill_prior(logs: Floats) -> Floats:
    return -(((logs - np.log(Curves.hill)) / Curves.hill_sd) ** 2) / 2


def _zoomed(points: Floats, weights: Floats) -> Floats:
    """As many points again, over those that have weight and one more on each side."""
    below, last, rows = weights.cumsum(axis=1), points.shape[1] - 1, np.arange(len(points))
    first = np.maximum((below > Curves.negligible).argmax(axis=1) - 1, 0)
    final = np.minimum((below > 1 - Curves.negligible).argmax(axis=1) + 1, last)
    return np.linspace(points[rows, first], points[rows, final], last + 1, axis=1)


def _quantiles(points: Floats, weights: Floats) -> Floats:
    levels, below = (Readouts.tail, 0.5, 1 - Readouts.tail), weights.cumsum(axis=1) - weights / 2
    return np.reshape(
        [np.interp(levels, *row) for row in zip(below, points, strict=True)], (-1, 3)
    ).T
