"""The model of position and time that screens and readouts share.

    a well's level = that of its stratum + Σ slope × term

The terms are when the well was imaged, where it lies across and down the plate, and how near the
edge. A sweep of the plate confounds time with position, and a layout may confound either with the
treatment. So each comparison that bears on the slopes is kept as its own `Equations`, and a caller
adds up those that it trusts.
"""

from dataclasses import dataclass
from functools import cache
from itertools import product

import numpy as np
from scipy.special import logit, softmax

from ..constants import Trends
from ..stats.arrays import Flags, Floats

TERMS = ("time", "x", "y", "edge")


def scaled_places(places_um: Floats) -> Floats:
    """Wells × 2, from −1 at one side of the wells to 1 at the other."""
    low = places_um.min(axis=0)
    span = np.ptp(places_um, axis=0)
    return (2 * (places_um - low) - span) / np.maximum(span, 1e-9)


def trend_terms(seconds: Floats, places: Floats) -> tuple[Floats, float]:
    """Wells × `TERMS`, and the seconds that make one unit of time: half of the run."""
    span_s = max(seconds.max(), 1e-9) / 2
    return np.column_stack([seconds / span_s, places, (places**2).max(axis=1)]), span_s


@cache
def subsets(terms: int) -> Flags:
    """Every subset of so many terms, as a row of flags. The first is empty."""
    return np.array(list(product((False, True), repeat=terms)))


@dataclass(frozen=True, eq=False)
class Equations:
    """The normal equations of a weighted regression. Those of independent data add up.

        ln likelihood(β) = at_zero + momentsᵀ β − ½ βᵀ information β

    `moments` has a column for each feature, if there are several.
    """

    information: Floats
    moments: Floats
    at_zero: float = 0.0

    @classmethod
    def of(cls, design: Floats, values: Floats, weights: Floats) -> "Equations":
        """From rows × terms, and each row's value and precision."""
        weighted = design.T * weights
        return cls(weighted @ design, weighted @ values)

    @classmethod
    def of_repeats(cls, lags: Floats, rests: Floats, weights: Floats, terms: int) -> "Equations":
        """From fields' times and values, less those of their wells. They differ in time alone.

        Time is the first of so many `terms`.
        """
        return cls.of(lags[:, None] * np.eye(terms)[0], rests, weights)

    def __add__(self, other: "Equations") -> "Equations":
        return Equations(
            self.information + other.information,
            self.moments + other.moments,
            self.at_zero + other.at_zero,
        )


@dataclass(frozen=True, eq=False)
class Slopes:
    """The posterior of one feature's trend. Terms that the data do not call for have no slope.

    Attributes
    ----------
    terms
        The terms of the likeliest model. If there are none, `mean` and `covariance` are 0.
    log_evidence
        The logarithm of the marginal likelihood.
    """

    terms: Flags
    mean: Floats
    covariance: Floats
    log_evidence: float

    def variance(self, design: Floats) -> Floats:
        """The variance of what the trend adds at each row of `design`."""
        return np.maximum(((design @ self.covariance) * design).sum(axis=-1), 0)


def fit_slopes(equations: Equations, prior_sd: float, among: Flags | None = None) -> Slopes:
    """Average the regressions on the subsets of the terms that lie in Occam's window.

    A subset is left out if a part of it is likelier (Madigan and Raftery 1994). So a term about
    which the data say nothing adds no variance, and two that they confound share the trend.
    """
    count = len(equations.moments)
    chosen = subsets(count)
    if among is not None:
        chosen = chosen[~(chosen & ~among).any(axis=1)]
    pairs = chosen[:, :, None] & chosen[:, None, :]
    # In units of the prior's deviation, in which its precision is the identity.
    variances, axes = np.linalg.eigh(equations.information * pairs * prior_sd**2)
    precisions = 1 + np.maximum(variances, 0)
    covariances = (axes / precisions[:, None]) @ axes.transpose(0, 2, 1) * pairs * prior_sd**2
    means = covariances @ equations.moments
    logs = (means @ equations.moments - np.log(precisions).sum(axis=1)) / 2
    logs += chosen.sum(axis=1) * logit(Trends.chance)
    holds = ~(chosen[None] & ~chosen[:, None]).any(axis=2)
    kept = logs >= np.where(holds, logs, -np.inf).max(axis=1)
    weights = softmax(np.where(kept, logs, -np.inf))
    mean = weights @ means
    apart = means - mean
    covariance = np.tensordot(weights, covariances, 1) + (apart.T * weights) @ apart
    log_evidence = equations.at_zero + float(np.logaddexp.reduce(logs[kept]))
    return Slopes(chosen[logs.argmax()], mean, covariance, log_evidence)
