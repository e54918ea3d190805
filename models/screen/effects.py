"""Whether a trend across the plate is drift, or an effect such as a dose series.

The baseline is fitted to every well that looks negative, and so it follows a dose series as readily
as it follows drift. Only the negative controls can tell the two apart: drift moves them too, and a
treatment does not. Each subset of the trend's terms is taken in turn to be an effect, and is
weighed by how well the controls then fit. All subsets are equally likely beforehand, so a term
about which the controls' places say nothing keeps a probability of one half.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from ..constants import Screens
from ..stats.arrays import Flags, Floats
from .baseline import Baseline
from .fields import Wells
from .trend import TERMS, subsets

_SUBSETS = subsets(len(TERMS))


@dataclass(frozen=True, eq=False)
class Trend:
    """The part of the baseline's trend that the negative controls do not show.

    Attributes
    ----------
    terms
        Which of `TERMS` it runs along, the strongest first.
    offsets
        Wells × features: what it adds to each well, relative to the controls' mean time and place.
    p_effect
        The probability that it is an effect, and not drift.
    """

    terms: tuple[str, ...]
    offsets: Floats
    p_effect: float


def unconfirmed_trend(
    wells: Wells, baseline: Baseline, controls: Flags, phenotypes: list[Floats]
) -> Trend | None:
    """The part of the trend that may be an effect, or None if that part is not significant.

    Parameters
    ----------
    phenotypes
        The directions of the hits found so far. A trend along one shows sooner than overall.
    """
    along = np.zeros(len(TERMS), bool)
    for direction in phenotypes:
        deviation = np.sqrt(np.mean(_residuals(baseline, direction[:, None]) ** 2))
        error = deviation * np.sqrt(np.diag(baseline.covariance))
        along |= np.abs(baseline.slopes[1:] @ direction) > Screens.significant_t * error
    if not (along | baseline.significant(np.ones(len(TERMS), bool))).any():
        return None
    controls = controls & (wells.weight > 0)
    terms = baseline.design[:, 1:]
    terms = terms - terms[controls if controls.any() else baseline.null].mean(axis=0)
    p_effect = softmax(_log_likelihoods(wells, baseline, controls, terms)) @ _SUBSETS
    open_ = p_effect > Screens.least_hit
    clear = (open_ & along) | baseline.significant(open_)
    if not clear.any():
        return None
    slopes = baseline.slopes[1:]
    sizes = np.linalg.norm(slopes / baseline.scale, axis=1) * np.abs(terms[baseline.null]).max(
        axis=0
    )
    order = [k for k in np.argsort(-sizes) if clear[k]]
    offsets = terms[:, open_] @ slopes[open_]
    return Trend(tuple(TERMS[k] for k in order), offsets, float(p_effect[order[0]]))


def _residuals(baseline: Baseline, directions: Floats) -> Floats:
    null = baseline.null
    return baseline.shifts[null] @ directions / np.sqrt(baseline.inflation[null, None])


def _log_likelihoods(wells: Wells, baseline: Baseline, controls: Flags, terms: Floats) -> Floats:
    """How well the controls fit, for each subset of the terms that is taken to be an effect."""
    # The subsets differ only along the slopes, so the wells are whitened in the space of those.
    directions = (baseline.slopes[1:] / baseline.scale**2).T
    residuals = _residuals(baseline, directions)
    variances, turn = np.linalg.eigh(residuals.T @ residuals / len(residuals))
    kept = variances > 1e-9 * variances.max()
    directions = directions @ turn[:, kept] / np.sqrt(variances[kept])
    slopes = baseline.slopes[1:] @ directions

    def log_t(misfits: Floats, weight: Floats) -> Floats:
        squares = (misfits**2).sum(axis=-1) * weight
        return -(Screens.tails + kept.sum()) / 2 * np.log1p(squares / Screens.tails).sum(axis=-1)

    # Fields of one well differ in time alone, whatever its treatment, so all null wells count.
    usual, own = np.median(wells.weight[baseline.null]), baseline.null[wells.field_well]
    expected = wells.field_lag[own, None] / baseline.span_s * slopes[0]
    rest, weight = wells.field_rest[own] @ directions, wells.field_weight[own] / usual
    logs = np.where(_SUBSETS[:, 0], log_t(rest, weight), log_t(rest - expected, weight))
    if controls.sum() > 1:
        misfits = (
            baseline.shifts[controls] @ directions + (terms[controls] * _SUBSETS[:, None]) @ slopes
        )
        logs += log_t(misfits - np.median(misfits, axis=1, keepdims=True), np.ones(controls.sum()))
    return logs
