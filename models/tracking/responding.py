"""Whether each cell responds, and the share of a well's cells that do.

The share is that of a mixture, and no count of the cells that pass a threshold. So a cell that may
be only noisy counts in part. One that was lost early speaks against just those responses that would
have shown by then, as in a Kaplan–Meier estimate, and the others say how many come later.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit, logsumexp, softmax
from scipy.stats import chi2

from ..constants import Courses, Responders, Shared
from ..course import Phase
from ..stats import estimate_shares
from ..stats.arrays import Flags, Floats, Ints
from .evidence import RESPONSES, Evidence, Lines
from .kinetics import CellKinetics, kinetics_of
from .scatter import fit_scatter, sample_of, step_noise, without_spikes

_SURE = Responders.most_log_odds


@dataclass(frozen=True, eq=False)
class Answers:
    """Of one field's cells.

    Attributes
    ----------
    chance
        The probability that each responds.
    is_flat
        Whether its own values rule a response out.
    """

    chance: Floats
    is_flat: Flags
    kinetics: CellKinetics

    @property
    def is_changing(self) -> Flags:
        """Whether it surely responds."""
        return self.chance >= Responders.sure


@dataclass(frozen=True, eq=False)
class Responding:
    """A plate's answers.

    Attributes
    ----------
    fields
        Those of each field's cells. None if no cell has enough values.
    shares
        3 × wells: the responding share, and the ends of its 95% interval. NaN without a cohort.
    cells
        For each well, the size of its cohort.
    least_change
        A smaller change is no response.
    """

    fields: Sequence[Answers] | None
    shares: Floats
    cells: Ints
    least_change: float = np.nan


def fit_responding(
    fields: Sequence[Lines], wells: int, phase: Phase, least_change: float | None
) -> Responding:
    """Judge every cell of a plate with so many wells."""
    sizes = [lines.in_cohort.sum() for lines in fields]
    cells = np.bincount([lines.well for lines in fields], sizes, wells).astype(int)
    shares = np.full((3, wells), np.nan)
    if not any((lines.counts >= Responders.least_visits).any() for lines in fields):
        return Responding(None, shares, cells)
    span = _span(fields, least_change)
    rough_noise = max(step_noise([lines.values for lines in fields]), Responders.finest * span)
    as_seen, whole = fields, sample_of(fields)
    fields = [without_spikes(lines, rough_noise) for lines in fields]
    has_enough = any((lines.counts >= Responders.least_visits).any() for lines in fields)
    sample = sample_of(fields) if has_enough else whole
    scatter = fit_scatter(sample, phase, rough_noise, span)
    noise = scatter.noise
    of_sample = Evidence.joined([Evidence.of(one, phase, noise, scatter.drift) for one in sample])
    least = least_change / noise if least_change else _least_change(of_sample, span / noise)
    prior = _Sizes.learned(of_sample, least, span / noise)

    evidence = [Evidence.of(lines, phase, noise, scatter.drift) for lines in fields]
    odds = np.concatenate([prior.odds(one) for one in evidence])
    of_well = np.concatenate([np.full(len(lines.values), lines.well) for lines in fields])
    in_cohort = np.concatenate([lines.in_cohort for lines in fields])
    pseudo_counts = np.full(len(RESPONSES), Responders.prior_cells / len(RESPONSES))
    of_plate = _timings(odds[in_cohort], pseudo_counts).sum(axis=0) + pseudo_counts
    log_odds, chance = np.zeros((2, len(odds)))
    for well in np.unique(of_well):
        rows = np.flatnonzero(of_well == well)
        teaches = in_cohort[rows]
        own = np.zeros((len(rows), len(RESPONSES)))
        own[teaches] = _timings(odds[rows[teaches]], _as_prior(of_plate))
        # No cell is judged by a prior that it has taught itself.
        priors = own.sum(axis=0) - own + _as_prior(np.maximum(of_plate - own, pseudo_counts))
        odds[rows] *= priors / priors.sum(axis=1, keepdims=True)
        log_odds[rows] = np.log(odds[rows].sum(axis=1))
        shares[:, well], usual = _share(log_odds[rows[teaches]])
        chance[rows] = expit(log_odds[rows] + logit(usual))
    is_flat = np.maximum(chance, expit(log_odds)) <= 1 - Responders.sure
    # A value that stands alone may be a wrong outline, but it may also be a brief event.
    least_noise = least * noise / Responders.spike
    is_flat &= np.concatenate(
        [without_spikes(lines, least_noise).counts == lines.counts for lines in as_seen]
    )

    answers = []
    ends = np.cumsum([len(lines.values) for lines in fields])
    for lines, own, end in zip(fields, evidence, ends, strict=True):
        rows = slice(end - len(lines.values), end)
        weights = odds[rows] / odds[rows].sum(axis=1, keepdims=True)
        kinetics = kinetics_of(lines, phase, scatter, own, weights, chance[rows], span)
        answers.append(Answers(chance[rows], is_flat[rows], kinetics))
    return Responding(answers, shares, cells, least * noise)


def _span(fields: Sequence[Lines], least_change: float | None) -> float:
    """The range within which a cell's values may move. Debris does not count."""
    values = np.concatenate([lines.values.ravel() for lines in fields])
    low, high = np.nanquantile(values, (Responders.finest, 1 - Responders.finest))
    return max(float(high - low), least_change or 0) or float(np.nanmax(abs(values))) or 1.0


def _least_change(sample: Evidence, span: float) -> float:
    """What noise allows, or a share of the usual response if that is more. In units of noise."""
    error = float(np.median(np.median(sample.precision, axis=1) + span**-2)) ** -0.5
    log_odds = sample.log_odds(0.0, span**2, Responders.noise_visits)
    is_sure = logsumexp(log_odds, axis=1) > np.log(len(RESPONSES)) + logit(Responders.sure)
    sizes = softmax(log_odds, axis=1) * sample.moment / (sample.precision + span**-2)
    usual = 0.0
    if np.mean(is_sure) > 1 - Responders.sure:
        usual = float(np.median(abs(sizes.sum(axis=1))[is_sure]))
    least = _beyond_tail(sample, Responders.least_errors * error)
    return max(least, Courses.least_share * usual)


def _beyond_tail(sample: Evidence, least: float) -> float:
    """Raise a least change past the sizes that only continue the plate's small changes.

    Cells that press on each other or change their shape make many small changes, and ever fewer
    larger ones. Responses show as a size that is commoner than the one below, and the least change
    stays under half of that.
    """
    most = Responders.beyond_tail * least
    sizes = _Sizes.learned(sample, least, 2 * most * Responders.size_fold)
    weights = sizes.weights[1:].reshape(2, -1).sum(axis=0)
    stands_out = weights[1:] > Responders.stands_out * weights[:-1] + Responders.least_weight
    modes = sizes.means[1 : len(weights)][stands_out]
    return float(np.clip(modes[modes > least].min(initial=np.inf) / 2, least, most))


@dataclass(frozen=True, eq=False)
class _Sizes:
    """The plate's distribution of sizes, as a mixture of normal ones. In units of noise.

    Attributes
    ----------
    weights
        The first is that of no change at all, and the others are those of the `means`.
    """

    means: Floats
    variances: Floats
    is_response: Flags
    weights: Floats

    @classmethod
    def learned(cls, sample: Evidence, least: float, span: float) -> "_Sizes":
        fold = max(Responders.size_fold, (span / least) ** (1 / Responders.sizes))
        count = int(np.clip(np.ceil(np.log(span / least) / np.log(fold)), 2, Responders.sizes))
        steps = np.arange(-Responders.small_sizes, count) + 0.5
        means = np.outer([1, -1], least * fold**steps).ravel()
        variances = (means * np.log(fold) / 2) ** 2
        each = (
            sample.log_odds(mean, variance, Responders.noise_visits)
            for mean, variance in zip(means.tolist(), variances.tolist(), strict=True)
        )
        logs = [np.asarray(logsumexp(one, axis=1)) - np.log(len(RESPONSES)) for one in each]
        likelihoods = softmax(np.column_stack([np.zeros(len(sample.misfit)), *logs]), axis=1)
        pseudo_counts = np.full(len(means) + 1, Responders.prior_cells / len(means))
        pseudo_counts[0] = Responders.prior_cells
        weights = estimate_shares(likelihoods, pseudo_counts, rounds=Responders.size_rounds)
        return cls(means, variances, abs(means) > least, weights)

    def odds(self, evidence: Evidence) -> Floats:
        """Cells × responses: the Bayes factor against no change, or one that is too small."""
        parts = zip(self.means.tolist(), self.variances.tolist(), strict=True)
        logs = np.array([evidence.log_odds(*part, Responders.noise_visits) for part in parts])
        top = np.maximum(logs.max(axis=(0, 2)), 0)
        likelihoods = np.exp(logs - top[:, None])
        large = self.weights[1:] * self.is_response
        small = self.weights[1:] * ~self.is_response
        responding = np.tensordot((large / large.sum()).astype(np.float32), likelihoods, 1)
        flat = self.weights[0] * np.exp(-top) + small @ likelihoods.mean(axis=2)
        flat /= self.weights[0] + small.sum()
        return np.maximum(responding / np.maximum(flat, np.exp(-_SURE))[:, None], np.exp(-_SURE))


def _as_prior(counts: Floats) -> Floats:
    return Responders.prior_cells * counts / counts.sum(axis=-1, keepdims=True)


def _timings(odds: Floats, pseudo_counts: Floats) -> Floats:
    """Cells × responses: the chance of each, once the cells have shown how common each one is."""
    likelihoods = np.column_stack([odds, np.ones(len(odds))])
    start = np.append(pseudo_counts / pseudo_counts.sum(), 1)
    counts = np.append(pseudo_counts, 1)
    weights = estimate_shares(likelihoods, counts, rounds=Responders.rounds, start=start)
    return odds * weights[:-1] / (likelihoods @ weights)[:, None]


def _share(log_odds: Floats) -> tuple[tuple[float, float, float], float]:
    """The likeliest share with its likelihood-ratio interval, and its mean under an even prior."""
    grid = np.linspace(0, 1, Responders.shares)
    chances = expit(log_odds.clip(-_SURE, _SURE))[:, None]
    logs = np.log(chances * grid + (1 - chances) * (1 - grid)).sum(axis=0)
    mean = float(np.clip(softmax(logs) @ grid, grid[1], grid[-2]))
    possible = grid[2 * (logs.max() - logs) <= chi2.isf(2 * Shared.tail, 1)]
    if not len(log_odds):
        return (np.nan, np.nan, np.nan), mean
    # Cells that say nothing leave every share as likely as any other.
    likeliest = mean if len(possible) == len(grid) else float(grid[logs.argmax()])
    return (likeliest, possible[0], possible[-1]), mean
