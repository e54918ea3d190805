"""Whether cells that were chosen as candidates for a class are of it, by their close pictures.

A pattern that passed for the class through a wide lens differs from it in a few features, which
a distance over all of them drowns. So the candidates themselves show where to look:

1. Each feature is scaled by the scatter of the class's own control cells.
2. Fisher's discriminant between controls and candidates is fitted on the features that differ most.
   It is fitted again on the candidates that lie furthest along it, since the rest may be genuine.
3. A candidate's `separation` t is its place along a discriminant that was fitted without it, in
   standard deviations of the controls.
4. The separations are a mixture, whose unknowns are summed over on a grid:

       t ~ (1 − π) · Student(δ) + π · Student(Δ)

   δ is how far the class's other wells lie from its controls, Δ the same for another pattern, and
   π that pattern's share of the candidates.

A stray cell of a pattern of its own teaches no direction, and is told by its distance alone.
"""

import math

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, ndtri, softmax

from ..constants import Candidates, Lookalikes, Single
from ..stats.arrays import Flags, Floats
from ..stats.whitening import compress_outliers, median_and_spread
from .cells_fit import spread_out

_NORMAL = ndtri((np.arange(Candidates.grid) + 0.5) / Candidates.grid)
"""Equally likely values of a standard normal."""
_PRIOR = Candidates.only_another + Candidates.mixed / 2
_MOST = Candidates.most_cells
_SHARES = np.linspace(0, 1, Candidates.grid)
_SEPARATIONS = np.sinh(np.linspace(0, 4, 4 * Candidates.grid))


def chance_of_another_pattern(controls: NDArray, candidates: NDArray, known: Flags) -> Floats:
    """For each candidate, the chance that it is not of the class that the `controls` show.

    Parameters
    ----------
    controls, candidates
        Cells × features, as measured.
    known
        The candidates that a person has labelled as of the class. They speak for their like.
    """
    odds = _PRIOR / (1 - _PRIOR) * Single.wrong_labels ** known.sum()
    untested = np.full(len(known), odds / (1 + odds))
    if len(controls) < Lookalikes.least_cells or len(candidates) < Candidates.least_cells:
        return untested
    reference, cells = _scaled(controls.astype(float), candidates.astype(float))
    if not cells.size:
        return untested
    shared = _of_mixture(_separations(reference, cells), known)
    return 1 - (1 - shared) * (1 - _of_strays(reference, cells))


def _scaled(controls: Floats, candidates: Floats) -> tuple[Floats, Floats]:
    """Both about the controls' mean, in their standard deviations, after asinh has cut the tails.

    A missing value counts as the median, and a constant feature is left out.
    """
    values = np.vstack([controls, candidates])
    median, spread = median_and_spread(np.vstack([controls, spread_out(candidates, _MOST)]))
    values = compress_outliers(values, median, spread)[:, np.isfinite(spread)]
    values -= values[: len(controls)].mean(axis=0)
    own = values[: len(controls)].var(axis=0, ddof=1)
    values /= np.sqrt(own + Candidates.pooling * (values.var(axis=0) - own))
    return values[: len(controls)], values[len(controls) :]


def _separations(reference: Floats, cells: Floats) -> Floats:
    folds = np.arange(len(cells)) % Candidates.folds
    separations = np.zeros(len(cells))
    for fold in np.unique(folds):
        others = spread_out(cells[folds != fold], _MOST)
        direction = _discriminant(reference, others)
        least = max(math.ceil(Candidates.furthest_share * len(others)), Candidates.least_cells)
        for _ in range(Candidates.rounds):
            along = others @ direction
            cut = min(np.sort(along)[-least:][0], (Candidates.shift + Candidates.gap) / 2)
            direction = _discriminant(reference, others[along >= cut])
        separations[folds == fold] = cells[folds == fold] @ direction
    # No cell is of another pattern for lying further from it than the controls do.
    return np.maximum(separations, 0)


def _discriminant(reference: Floats, cells: Floats) -> Floats:
    """(S + λI)⁻¹ m on the features in which the mean m is greatest, and 0 on the others.

    Along it the controls have unit variance.
    """
    mean = cells.mean(axis=0)
    count = math.ceil(Candidates.telling_share * len(mean))
    telling = np.argsort(-np.abs(mean), kind="stable")[:count]
    residuals = np.vstack([reference, cells - mean])[:, telling]
    covariance = residuals.T @ residuals / len(residuals) + Candidates.ridge * np.eye(count)
    direction = np.zeros(len(mean))
    direction[telling] = np.linalg.solve(covariance, mean[telling])
    return direction / max(float((reference @ direction).std(ddof=1)), 1e-12)


def _of_mixture(separations: Floats, known: Flags) -> Floats:
    """Each cell's chance of being of the other pattern. The grid's axes are δ, Δ and π."""
    shifts = (Candidates.shift + Candidates.shift_sd * _NORMAL)[:, None, None, None]
    gaps = (Candidates.gap * np.exp(Candidates.gap_log_sd * _NORMAL))[:, None, None]
    shares = _SHARES[:, None]

    def densities(at: Floats) -> tuple[Floats, Floats]:
        as_class = _student(at, shifts, Candidates.scatter)
        as_other = _student(at, gaps, np.hypot(1, Candidates.gap_scatter * gaps))
        return (1 - shares) * as_class, shares * as_other

    prior = np.full(len(_SHARES), Candidates.mixed / (len(_SHARES) - 2))
    prior[0] = 1 - Candidates.mixed - Candidates.only_another
    prior[-1] = Candidates.only_another
    rows = np.union1d(spread_out(np.arange(len(known)), _MOST), np.flatnonzero(known))
    as_class, as_other = densities(separations[rows])
    as_other = as_other * np.where(known[rows], Single.wrong_labels, 1)
    posterior = softmax(np.log(prior) + np.log(as_class + as_other).sum(axis=-1))
    as_class, as_other = densities(_SEPARATIONS)
    chances = np.tensordot(posterior, as_other / (as_class + as_other), 3)
    return np.interp(separations, _SEPARATIONS, chances)


def _of_strays(reference: Floats, cells: Floats) -> Floats:
    """The chance of being a stray, by a cell's log squared distance among those of the controls."""
    own, distances = (np.log((one**2).sum(axis=1) + 1e-12) for one in (reference, cells))
    usual = max(np.median(own), np.median(distances))
    beyond = np.clip((distances - usual) / max(own.std(ddof=1), 1e-6), 0, Candidates.stray_gap)
    log_ratio = Candidates.stray_gap * (beyond - Candidates.stray_gap / 2)
    return expit(np.log(Candidates.stray_odds) + log_ratio)


def _student(at: Floats, centre: Floats, scale: Floats | float) -> Floats:
    tails = Candidates.tails
    return (1 + ((at - centre) / scale) ** 2 / tails) ** (-(tails + 1) / 2) / scale
