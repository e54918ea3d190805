"""How large a plate's changes are, and which of them count as responses."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import scipy  # It imports `stats`, which is slow, on first use.
from scipy.special import logit, logsumexp, softmax

from ..constants import Courses, Responders
from ..stats import estimate_shares
from ..stats.arrays import Flags, Floats
from .evidence import RESPONSES, Evidence, Lines

_SURE = Responders.most_log_odds


@dataclass(frozen=True, eq=False)
class Sizes:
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
    def learned(cls, sample: Evidence, least: float, span: float) -> "Sizes":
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


def usual_least_change(
    fields: Sequence[Lines], sample: Evidence, noise: float, span: float
) -> float:
    """What the cells' own noise and small changes allow, or a share of the usual response."""
    span /= noise
    error = float(np.median(np.median(sample.precision, axis=1) + span**-2)) ** -0.5
    log_odds = sample.log_odds(0.0, span**2, Responders.noise_visits)
    is_sure = logsumexp(log_odds, axis=1) > np.log(len(RESPONSES)) + logit(Responders.sure)
    sizes = softmax(log_odds, axis=1) * sample.moment / (sample.precision + span**-2)
    usual = 0.0
    if np.mean(is_sure) > 1 - Responders.sure:
        usual = float(np.median(abs(sizes.sum(axis=1))[is_sure]))
    least = _beyond_tail(fields, sample, Responders.least_errors * error, noise)
    return noise * max(least, Courses.least_share * usual)


def _beyond_tail(fields: Sequence[Lines], sample: Evidence, least: float, noise: float) -> float:
    """Raise a least change past the sizes that only continue the plate's small changes.

    Cells that press on each other or change their shape make many small changes, and ever fewer
    larger ones. Responses show as a size that is commoner than the one below, and the least change
    stays under half of that. Or they show in their number: on the plate, or in one field.
    """
    most = Responders.beyond_tail * least
    sizes = Sizes.learned(sample, least, 2 * most * Responders.size_fold)
    weights = sizes.weights[1:].reshape(2, -1).sum(axis=0)
    stands_out = weights[1:] > Responders.stands_out * weights[:-1] + Responders.least_weight
    modes = sizes.means[1 : len(weights)][stands_out]
    if (modes > least).any():
        return float(np.clip(modes[modes > least].min() / 2, least, most))
    are_many = weights[sizes.means[: len(weights)] > least].sum() > Responders.tail_share
    cohorts = (lines.only(lines.in_cohort) for lines in fields)
    are_many = are_many or any(_change_together(one, least * noise) for one in cohorts)
    return least if are_many else most


def _change_together(lines: Lines, least_change: float) -> bool:
    """Whether, at some visit, more cells have moved this far one way than a tail explains."""
    values = np.where(lines.is_born.cumsum(axis=1) > 0, np.nan, lines.values)
    firsts = values[np.arange(len(values)), np.isfinite(values).argmax(axis=1)]
    changes = values - firsts[:, None]
    moved = np.maximum((changes > least_change).sum(axis=0), (changes < -least_change).sum(axis=0))
    chances = scipy.stats.binom.sf(
        moved - 1, np.isfinite(changes).sum(axis=0), Responders.tail_share
    )
    return bool((chances < Responders.together).any())
