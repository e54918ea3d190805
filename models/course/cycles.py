"""Curves that rise and fall again and again, which one response and a drift cannot follow.

Such a curve is a Gaussian process with a locally periodic kernel (Rasmussen and Williams 2006):

    k(t, t′) = a² e(t) e(t′) exp(−2 sin²(π Δ / P) / ℓ² − Δ² / 2 (c P)²),   Δ = t − t′

P is the period, ℓ is small for sharp pulses, and the rhythm holds for c cycles: with a small c
there is none. e(t) = 1 / (1 + f t) fades from the stimulus on, fastest at first. A level and a slow
drift are added. The curve is the average over a grid of these, by their posterior, and the wells
lend each other their priors.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.special import ndtri

from ..constants import Cycles, Readouts
from ..stats.arrays import Flags, Floats, softmax
from .curves import Curve
from .kinetics import MEASURES
from .phase import Phase
from .responses import Visits

_FORMS = np.array([*product(Cycles.sharpness, Cycles.coherence, Cycles.fading)])
_FINAL = MEASURES.index("final")


@dataclass(frozen=True, eq=False)
class Oscillation:
    """The curves, the wells that were seen to oscillate, and their period if they agree on one."""

    curves: Sequence[Curve | None]
    wells: Flags
    period_s: float | None = None


@dataclass(frozen=True, eq=False)
class _Window:
    """A stretch of a well's visits, and the times of the grid for which it speaks."""

    well: int
    visits: Visits
    covers: Flags
    start_s: float
    span_s: float


def count_swings(visits: Visits, scale: float) -> int:
    """How often the values rise or fall in turn, by more than noise and a share of `scale`.

    n normal errors seldom span more than 2 √(2 ln n) standard deviations.
    """
    if len(visits) < 2:
        return 0
    margins = np.sqrt(2 * np.log(len(visits)) * visits.variances)
    margins = np.maximum(margins, Cycles.least_swing * scale / 2)
    swings, direction, top, bottom = 0, 0, -np.inf, np.inf
    for low, high in zip(visits.values - margins, visits.values + margins, strict=True):
        top, bottom = max(top, low), min(bottom, high)
        if direction <= 0 and low > bottom:
            swings, direction, top = swings + 1, 1, low
        elif direction >= 0 and high < top:
            swings, direction, bottom = swings + 1, -1, high
    return swings


def follow_cycles(
    wells: Sequence[Visits],
    curves: Sequence[Curve | None],
    phase: Phase,
    scale: float,
    grid_s: Floats,
) -> Oscillation:
    """Fit again the curves that oscillate, and those beside them that may have hidden pulses.

    Those are the wells with two pulses or, where most oscillate, with one.
    """
    swings = np.array([count_swings(visits, scale) for visits in wells])
    oscillates = swings >= Cycles.swings
    if not oscillates.any():
        return Oscillation(curves, oscillates)
    swings *= oscillates | [bool(curve and curve.kinetics.changes) for curve in curves]
    is_usual = 2 * oscillates.sum() > np.count_nonzero(swings)
    windows = [
        window
        for well in np.flatnonzero(swings >= (2 if is_usual else 3)).tolist()
        for window in _windows(well, wells[well], _start_s(wells[well], phase, scale), grid_s)
    ]
    span_s = float(np.median([one.span_s for one in windows]))
    gap_s = span_s / float(np.median([len(one.visits) for one in windows]))
    periods_s = np.geomspace(gap_s, span_s, Cycles.periods)
    posteriors = _shared(np.array([_log_likelihoods(one, periods_s) for one in windows]))

    values, variances = np.zeros((2, len(wells), len(grid_s)))
    for window, posterior in zip(windows, posteriors, strict=True):
        at = window.well, window.covers
        values[at], variances[at] = _predict(window, periods_s, posterior, grid_s[window.covers])
    followed = [*curves]
    for well in {window.well for window in windows}:
        if curve := curves[well]:
            followed[well] = _as_curve(curve, values[well], variances[well], bool(oscillates[well]))
    own = posteriors[[oscillates[window.well] for window in windows]]
    return Oscillation(followed, oscillates, _period_s(own.mean(axis=0), periods_s))


def _start_s(visits: Visits, phase: Phase, scale: float) -> float:
    """When the swings may begin: at the stimulus, unless the baseline has some too."""
    stimulus_s = phase.stimulus_s or 0.0
    early = visits.seconds < stimulus_s
    baseline = Visits(visits.seconds[early], visits.values[early], visits.variances[early])
    return 0.0 if count_swings(baseline, scale) else stimulus_s


def _windows(well: int, visits: Visits, start_s: float, grid_s: Floats) -> Iterator[_Window]:
    """Overlapping stretches, so that the time grows with the visits and not with their cube."""
    count = int(np.ceil(len(visits) / Cycles.window))
    edges = np.linspace(0, len(visits), count + 1).astype(int)
    numbers = np.searchsorted(visits.seconds[edges[1:-1]], grid_s)
    for number in range(count):
        part = slice(max(edges[number] - Cycles.overlap, 0), edges[number + 1] + Cycles.overlap)
        own = Visits(visits.seconds[part], visits.values[part], visits.variances[part])
        from_s = max(start_s, own.seconds[0] if number else 0.0)
        yield _Window(well, own, numbers == number, from_s, float(np.ptp(own.seconds)))


def _kernels(window: _Window, one_s: Floats, periods_s: Floats, forms: Floats) -> Floats:
    """Periods × forms × these times × the window's visits: the covariances."""
    visits = window.visits
    cycles = (one_s[:, None] - visits.seconds) / periods_s[:, None, None, None]
    sharpness, coherence = forms[:, 0, None, None], forms[:, 1, None, None]
    periodic = np.exp(
        -2 * np.sin(np.pi * cycles) ** 2 / sharpness**2 - (cycles / coherence) ** 2 / 2
    )
    heights = _heights(window, one_s, forms)[:, :, None]
    heights = heights * _heights(window, visits.seconds, forms)[:, None, :]
    return heights * periodic + _slow(window, one_s[:, None], visits.seconds)


def _heights(window: _Window, times_s: Floats, forms: Floats) -> Floats:
    """Forms × times: a e(t), which is 0 until the stimulus. a is half the values' range."""
    since = (times_s - window.start_s) / window.span_s
    fading = (since >= 0) / (1 + np.maximum(since, 0) * forms[:, 2, None])
    return np.ptp(window.visits.values) / 2 * fading


def _slow(window: _Window, one_s: Floats, other_s: Floats) -> Floats:
    """The covariance of the level and of the drift, which is a random walk."""
    walked = np.maximum(np.minimum(one_s, other_s) - window.visits.seconds[0], 0) / window.span_s
    return np.ptp(window.visits.values) ** 2 * (1 + Cycles.drift**2 * walked)


def _log_likelihoods(window: _Window, periods_s: Floats) -> Floats:
    """Periods × forms."""
    visits = window.visits
    covariances = _kernels(window, visits.seconds, periods_s, _FORMS) + np.diag(_noise(visits))
    roots = np.linalg.cholesky(covariances)
    centred = visits.values - visits.values.mean()
    white = np.zeros(roots.shape[:-1])
    for row, value in enumerate(centred):
        known = np.einsum("pfk,pfk->pf", roots[:, :, row, :row], white[:, :, :row])
        white[:, :, row] = (value - known) / roots[:, :, row, row]
    return -(white**2).sum(axis=2) / 2 - np.log(np.diagonal(roots, axis1=2, axis2=3)).sum(axis=2)


def _noise(visits: Visits) -> Floats:
    return visits.variances + (Cycles.roughness * np.ptp(visits.values)) ** 2


def _shared(log_likelihoods: Floats) -> Floats:
    """Windows × periods × forms: the posteriors, each under a prior from the others'."""
    count, periods, forms = log_likelihoods.shape
    log_priors = np.zeros(log_likelihoods.shape)
    posteriors = log_priors
    for _ in range(Cycles.rounds):
        posteriors = softmax((log_likelihoods + log_priors).reshape(count, -1))
        posteriors = posteriors.reshape(log_likelihoods.shape)
        others = np.maximum(posteriors.sum(axis=0) - posteriors, 0)
        of_periods = gaussian_filter1d(others.sum(axis=2), Cycles.period_blur, axis=1)
        of_periods = of_periods + Cycles.prior_wells / periods
        of_forms = others.sum(axis=1) + Cycles.prior_wells / forms
        log_priors = np.log(of_periods)[:, :, None] + np.log(of_forms)[:, None, :]
    return posteriors


def _predict(
    window: _Window, periods_s: Floats, posterior: Floats, times_s: Floats
) -> tuple[Floats, Floats]:
    """The mean and the variance of the mixture of processes, from an even sample of the grid."""
    visits, level = window.visits, window.visits.values.mean()
    marks = (np.arange(Cycles.draws) + 0.5) / Cycles.draws
    picks, counts = np.unique(np.searchsorted(posterior.cumsum(), marks), return_counts=True)
    means, variances = [], []
    for period, form in zip(*np.unravel_index(picks, posterior.shape), strict=True):
        grid = periods_s[[period]], _FORMS[[form]]
        among = _kernels(window, visits.seconds, *grid)[0, 0] + np.diag(_noise(visits))
        across = _kernels(window, times_s, *grid)[0, 0]
        weights = np.linalg.solve(among, across.T).T
        prior = _heights(window, times_s, grid[1])[0] ** 2 + _slow(window, times_s, times_s)
        means.append(level + weights @ (visits.values - level))
        variances.append(prior - (weights * across).sum(axis=1))
    mean = np.average(means, axis=0, weights=counts)
    variance = np.average(variances + (means - mean) ** 2, axis=0, weights=counts)
    return mean, variance + (Cycles.roughness * np.ptp(visits.values)) ** 2


def _as_curve(curve: Curve, value: Floats, variance: Floats, oscillates: bool) -> Curve:
    """The kinetics remain those of the main response, but for where the curve ends."""
    kinetics = curve.kinetics
    margin = ndtri(1 - Readouts.tail) * np.sqrt(variance[-1])
    is_final = np.arange(len(MEASURES)) == _FINAL
    kinetics = replace(
        kinetics,
        value=np.where(is_final, value[-1], kinetics.value),
        low=np.where(is_final, value[-1] - margin, kinetics.low),
        high=np.where(is_final, value[-1] + margin, kinetics.high),
        variance=np.where(is_final, variance[-1], kinetics.variance),
        changes=kinetics.changes or oscillates,
    )
    return Curve(value, variance, kinetics)


def _period_s(posterior: Floats, periods_s: Floats) -> float | None:
    """The median period, if most of the posterior has a rhythm that holds, and lies close to it.

    A window that does not hold two cycles cannot show one.
    """
    rhythmic = posterior[:, _FORMS[:, 1] > 1].sum(axis=1)
    median_s = periods_s[np.searchsorted(rhythmic.cumsum(), rhythmic.sum() / 2)]
    is_near = np.abs(np.log(periods_s / median_s)) < np.log(Cycles.period_fold)
    is_sure = rhythmic[is_near].sum() > Cycles.agreeing and 2 * median_s < periods_s[-1]
    return float(median_s) if is_sure else None
