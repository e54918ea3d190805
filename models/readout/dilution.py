"""The error of dilution. All the doses of one replicate series are off by one factor, e^δ.

    a well's value = its dose's value + steepness × δ + its series' offset + noise,    δ ~ N(0, σ²)

No number of doses or cells averages δ away, so it adds σ² Σ w² to the variance of ln EC50, where w
is each series' share in the fit. σ is common to the plate, but for a rare mishap. It is learned
from wells of the same dose, so that a curve's misfit is not taken for it.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import logsumexp, ndtr, ndtri, softmax

from ..constants import Dilutions, Readouts
from ..stats.arrays import Flags, Floats

_SIGMAS = Dilutions.usual * np.exp(Dilutions.log_sd * np.linspace(-3, 3, Dilutions.grid))
_SCALES = np.geomspace(*Dilutions.scales, Dilutions.grid)


@dataclass(frozen=True, eq=False)
class Dilution:
    """Arrays have an entry for each curve.

    Attributes
    ----------
    margin
        Half of the 95% interval of the error that dilution makes in ln EC50.
    fold
        The factor between the potencies of its most unlike replicate series.
    disagrees
        Whether that factor is both large and beyond doubt.
    """

    margin: Floats
    fold: Floats
    disagrees: Flags

    @classmethod
    def assumed(cls, curves: int, sigma: float) -> "Dilution":
        """For curves of one series each, which can show nothing of σ."""
        margin = np.full(curves, ndtri(1 - Readouts.tail) * sigma)
        return cls(margin, np.ones(curves), np.zeros(curves, bool))

    @property
    def variance(self) -> Floats:
        """That of a normal error with this interval."""
        return (self.margin / ndtri(1 - Readouts.tail)) ** 2


def fit_dilution(values: Floats, precision: Floats, steepness: Floats) -> Dilution:
    """The posterior of σ on a grid, and what follows for each curve.

    Parameters
    ----------
    values, precision
        Curves × doses × replicate series. Both are 0 where there is no well.
    steepness
        Curves × doses: the curve's change with ln dose.
    """
    if values.shape[2] < 2:
        return Dilution.assumed(len(values), Dilutions.usual)
    information, moments, squares, freedom = _contrasts(values, precision, steepness)
    strengths, axes = np.linalg.eigh(information)
    strengths = np.maximum(strengths, 0)
    along = np.einsum("ckj,ck->cj", axes, moments)

    # Axes: the factor on the wells' variances, which δ has inflated; σ; the curve; a contrast.
    scales = _SCALES[:, None, None, None]
    variances = np.append(_SIGMAS, Dilutions.mishap)[:, None, None] ** 2
    shrunk = variances / (scales + variances * strengths)
    logs = (along**2 * shrunk / scales - np.log1p(variances * strengths / scales)).sum(axis=3) / 2
    as_usual = logs[:, :-1] + np.log1p(-Dilutions.mishaps)
    either = np.logaddexp(as_usual, logs[:, -1:] + np.log(Dilutions.mishaps))
    of_scale = (freedom + Readouts.prior_freedom) * np.log(_SCALES)
    of_scale = -(of_scale + (squares + Readouts.prior_freedom) / _SCALES) / 2
    of_sigma = -((np.log(_SIGMAS / Dilutions.usual) / Dilutions.log_sd) ** 2) / 2
    posterior = either.sum(axis=2) + of_scale[:, None] + of_sigma
    posterior = np.exp(posterior - logsumexp(posterior))
    chances = np.einsum("fs,fsc->sc", posterior, np.exp(as_usual - either))
    chances = np.vstack([chances, np.maximum(1 - chances.sum(axis=0), 0)])

    weights = np.einsum("cdk,cd->ck", precision, steepness**2)
    shares = softmax(np.log(weights + 1e-100), axis=1)
    margin = _quantile(np.sqrt(variances.ravel()), chances) * np.linalg.norm(shares, axis=1)
    scale = posterior.sum(axis=1) @ _SCALES
    return Dilution(margin, *_furthest_apart(strengths / scale, axes, along / scale))


def _contrasts(
    values: Floats, precision: Floats, steepness: Floats
) -> tuple[Floats, Floats, float, int]:
    """The normal equations of each curve's δ, and the plate's χ² without any, with its freedom.

    Each dose has its own value. A series' offset, which moves no EC50, is as large as a well's
    error.
    """
    count = values.shape[2]
    seen = precision > 0
    shares = precision / np.maximum(precision.sum(axis=2, keepdims=True), 1e-100)
    rests = values - (shares * values).sum(axis=2, keepdims=True)

    def crossed(factor: Floats) -> Floats:
        weighted = precision * factor[..., None]
        return weighted.sum(axis=1)[:, None] * np.eye(count) - weighted.transpose(0, 2, 1) @ shares

    usual = (precision.sum(axis=(1, 2)) + 1e-100) / np.maximum(seen.sum(axis=(1, 2)), 1)
    of_offsets = crossed(np.ones(steepness.shape)) + usual[:, None, None] * np.eye(count)
    offsets = (precision * rests).sum(axis=1)[..., None]
    shared = crossed(steepness)
    explained = np.linalg.solve(of_offsets, offsets)
    information = crossed(steepness**2) - shared @ np.linalg.solve(of_offsets, shared)
    moments = np.einsum("cdk,cd->ck", precision * rests, steepness) - (shared @ explained)[..., 0]
    squares = (precision * rests**2).sum() - (offsets * explained).sum()
    return information, moments, float(squares), int(seen.sum() - seen.any(axis=2).sum())


def _quantile(sigmas: Floats, chances: Floats) -> Floats:
    """For each curve, the upper end of the interval of a mixture of centred normal errors."""
    ends = np.geomspace(sigmas.min(), 3 * sigmas.max(), 4 * len(sigmas))
    below = ndtr(ends[:, None] / sigmas) @ chances
    return np.array([np.interp(1 - Readouts.tail, column, ends) for column in below.T])


def _furthest_apart(strengths: Floats, axes: Floats, along: Floats) -> tuple[Floats, Flags]:
    """The largest factor between two series, had there been a mishap, and whether it is sure."""
    variances = 1 / (strengths + 1 / Dilutions.mishap**2)
    shifts = np.einsum("ckj,cj->ck", axes, variances * along)
    rows = np.arange(len(shifts))
    contrast = axes[rows, shifts.argmax(axis=1)] - axes[rows, shifts.argmin(axis=1)]
    error = np.sqrt((contrast**2 * variances).sum(axis=1))
    apart = np.ptp(shifts, axis=1)
    is_sure = apart > ndtri(1 - Readouts.disagreement) * error
    return np.exp(np.minimum(apart, 100)), is_sure & (apart > np.log(Dilutions.disagreeing))
