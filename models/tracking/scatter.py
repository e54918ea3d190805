"""What a plate's cells do without responding: their noise, their slow drift and their outliers."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import scipy  # It imports `stats`, which is slow, on first use.
from scipy.special import logsumexp, softmax

from ..constants import Responders
from ..course import Phase
from ..stats.arrays import Floats
from .evidence import RESPONSES, Evidence, Lines


@dataclass(frozen=True)
class Scatter:
    """The usual cell's.

    Attributes
    ----------
    noise
        The standard deviation of a value.
    drift
        The variance of the drift over the whole course, in that of the noise.
    """

    noise: float
    drift: float


def step_noise(values: Sequence[Floats]) -> float:
    """The noise of a value, since most steps between visits are noise alone (von Neumann 1941)."""
    steps = np.concatenate([np.diff(one, axis=1).ravel() for one in values])
    steps = steps[np.isfinite(steps)]
    if not len(steps):
        return 0.0
    return float(scipy.stats.median_abs_deviation(steps, scale="normal")) / 2**0.5  # pyright: ignore


def without_spikes(lines: Lines, noise: float) -> Lines:
    """Without the values that stand far from their two nearest ones, where those agree.

    So a response must show at two visits. A first value stays, since it may be the only baseline.
    """
    padded = np.pad(lines.values, ((0, 0), (2, 1)), constant_values=np.nan)
    before = padded[:, 1:-2]
    other = np.where(np.isfinite(padded[:, 3:]), padded[:, 3:], padded[:, :-3])
    height = np.minimum(abs(lines.values - before), abs(lines.values - other))
    is_spike = height > np.maximum(
        Responders.spike * noise, Responders.spike_gap * abs(other - before)
    )
    return replace(lines, values=np.where(is_spike, np.nan, lines.values))


def sample_of(fields: Sequence[Lines]) -> list[Lines]:
    """Cells from all over the plate, of those that were followed furthest."""
    counts = np.concatenate([lines.counts for lines in fields])
    least = max(np.median(counts), Responders.least_visits)
    usable = np.flatnonzero(counts >= least)
    is_taken = np.zeros(len(counts), bool)
    is_taken[usable[:: len(usable) // Responders.sample + 1]] = True
    parts = np.split(is_taken, np.cumsum([len(lines.values) for lines in fields])[:-1])
    return [lines.only(own) for lines, own in zip(fields, parts, strict=True) if own.any()]


def fit_scatter(sample: Sequence[Lines], phase: Phase, rough_noise: float, span: float) -> Scatter:
    """The likeliest drift and its noise, where any share of the cells may also respond."""
    drifts = np.array(Responders.drifts)
    each = []
    for lines in sample:
        rows = np.repeat(np.arange(len(lines.values)), len(drifts))
        own_drifts = np.tile(drifts, len(lines.values))
        each.append(Evidence.of(lines.only(rows), phase, rough_noise, own_drifts))
    evidence = Evidence.joined(each)
    size_variance = (span / rough_noise / 2) ** 2
    left, occam = evidence.misfits(0.0, size_variance)
    floor = (Responders.finest * span / rough_noise) ** 2
    power = evidence.steps / 2
    flat = -power * np.log(evidence.misfit + floor) - evidence.log_spread / 2
    shaped = occam - power[:, None] * np.log(left + floor) - evidence.log_spread[:, None] / 2
    responding = np.asarray(logsumexp(shaped, axis=1)) - np.log(len(RESPONSES))
    shares = np.array(Responders.trial_shares)[:, None]
    mixed = np.logaddexp(np.log1p(-shares) + flat, np.log(shares) + responding)
    totals = mixed.reshape(len(shares), -1, len(drifts)).sum(axis=1)
    share, drift = np.unravel_index(totals.argmax(), totals.shape)

    rows = slice(int(drift), None, len(drifts))
    chance = np.exp(np.log(shares[share]) + responding - mixed[share])[rows]
    left_by_shapes = (softmax(shaped[rows], axis=1) * left[rows]).sum(axis=1)
    misfit = chance * left_by_shapes + (1 - chance) * evidence.misfit[rows]
    usual_misfit = scipy.stats.chi2.median(evidence.steps[rows].clip(1))
    noise = rough_noise * float(np.median(misfit / usual_misfit)) ** 0.5
    return Scatter(max(noise, Responders.finest * span), float(drifts[drift]))
