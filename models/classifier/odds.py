"""From scores to probabilities, one pair of classes at a time.

A channel may tell two classes apart and be blind to two others, so each pair has its own
temperature in each block. *Information* is the squared distance between two classes in standard
deviations: it is the variance of their log-odds, and twice its mean.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from ..constants import Calls, Checks
from ..stats.arrays import Floats, pair_distances, softmax
from .scores import Scores
from .store import Summary

Pairs = tuple[NDArray[np.intp], NDArray[np.intp]]
"""The first and the second class of the pairs that are weighed, with a row for each well."""


@dataclass(frozen=True)
class Variances:
    """The variance components of one block, as estimated on the plate.

    Attributes
    ----------
    variance_ratio
        ρ: the between-well variance within a class, over the within-well variance.
    between
        The variance between the wells of a class, summed over the whitened features.
    within_factor, between_factor
        By how much the checks have raised the within-well variance and the between-well variance.
    """

    variance_ratio: float = Checks.first_ratio
    between: float = 0.0
    within_factor: float = 1.0
    between_factor: float = 1.0

    def precision(self, rows: NDArray) -> Floats:
        """1 / (ρ + 1 / rows): the precision of a well's mean, as an effective number of rows."""
        return rows / (self.variance_ratio * rows + 1)


@dataclass(frozen=True, eq=False)
class Rule:
    """How one block's class scores become log-odds, as in linear discriminant analysis.

        log-odds = (score j − score k) · separation / (between_variance + within_variance / rows)

    The last three attributes are classes × classes.
    """

    weights: Floats
    bias: Floats
    separation: Floats
    between_variance: Floats
    within_variance: Floats

    @classmethod
    def fit(cls, scores: Scores, summary: Summary, classes: Floats, block: Variances) -> Self:
        """Estimate each pair's separation and variances from the classes' leave-one-out scores."""
        f, mass = scores.left_out, classes * block.precision(summary.counts)[:, None]
        total, wells = mass.sum(axis=0) + 1e-9, classes[summary.counts > 0].sum(axis=0)
        centres = mass.T @ f / total[:, None]
        residual = (f.T * mass.sum(axis=1)) @ f - (centres.T * total) @ centres
        # Few wells may agree by chance, so shrink to the rows' variance by a pseudo-count.
        of_rows = pair_distances(scores.weights.T @ summary.scatter @ scores.weights)
        freedom = np.maximum(wells - 1, 0)
        variance = np.maximum(
            (pair_distances(residual) + Calls.residual_wells * of_rows)
            / (freedom.sum() + Calls.residual_wells),
            1e-12,
        )
        apparent = np.maximum(pair_distances(centres), 0)

        # Self-training can cut one cluster into two classes. Their wells then vary less than their
        # rows predict, and that missing variance is taken off the squared separation.
        own = (mass * f**2).sum(axis=0)[:, None] - 2 * (mass * f).T @ f + mass.T @ f**2
        own -= total[:, None] * (centres.diagonal()[:, None] - centres) ** 2
        lack = (freedom[:, None] * of_rows - own) / (total[:, None] + 1)
        cut = 2 * np.maximum(lack + lack.T, 0) * (summary.counts.max() > 1)
        # Its standard error is subtracted too, so that a block of pure noise gets little weight.
        error = _standard_error(variance, total)
        separation = np.sqrt(np.maximum(apparent**2 - cut, 0)) - error
        # Some of the apparent separation is kept, so that the classes can still be ranked.
        separation = np.maximum(separation, Calls.least_separation * apparent)
        within_variance = Calls.understatement * variance
        between_variance = Calls.between_understatement * variance * block.variance_ratio
        rule = cls(scores.weights, scores.bias, separation, between_variance, within_variance)
        return rule.scaled(within=block.within_factor, between=block.between_factor)

    @classmethod
    def plain(cls, weights: Floats, bias: Floats) -> Self:
        """The rule that takes one row's scores as its logits. More rows at most double them."""
        half = np.full((len(bias), len(bias)), 0.5)
        return cls(weights, bias, 1 - np.eye(len(bias)), half, half)

    def scaled(self, *, within: float = 1, between: float = 1) -> Self:
        """The rule with these factors on its within-well and between-well variance."""
        return replace(
            self,
            within_variance=self.within_variance * within,
            between_variance=self.between_variance * between,
        )

    def hopeful(self, rows: Floats) -> Self:
        """The rule with each separation one standard error above its estimate, and not below.

        A channel that few wells have shown is then tried further, until it is known to be useless.
        `rows` are the effective rows of each class.
        """
        error = _standard_error(self.within_variance / Calls.understatement, rows)
        return replace(self, separation=self.separation + 2 * error)

    def information(self, rows: NDArray, pairs: tuple[NDArray, NDArray] | None = None) -> Floats:
        """separation² / (between + within variance / rows), for these pairs of classes or all."""
        at = pairs or ...
        return (
            self.separation[at] ** 2
            * rows
            / (self.between_variance[at] * rows + self.within_variance[at])
        )

    def evidence(self, scores: Floats, counts: NDArray, pairs: Pairs) -> tuple[Floats, Floats]:
        """Wells × pairs: the log-odds, and the information behind them."""
        rows, at = counts[:, None], pairs[0] * len(self.bias) + pairs[1]
        separation, between_variance, within_variance = (
            part.take(at) for part in (self.separation, self.between_variance, self.within_variance)
        )
        slope = separation * rows / (between_variance * rows + within_variance)
        odds, information = _leads(scores, pairs) * slope, separation * slope
        # A well in the gap between two classes is atypical of both, so its log-odds are shrunk.
        gap = np.maximum(information / 2 - np.abs(odds), 0) ** 2 / (information + 1e-12)
        return odds / (1 + gap / Calls.gap), information


def _standard_error(variance: Floats, rows: Floats) -> Floats:
    """That of each pair's separation, given the effective rows of each class."""
    return np.sqrt(variance * (1 / rows[:, None] + 1 / rows))


def _leads(scores: Floats, pairs: Pairs) -> Floats:
    starts = np.arange(0, scores.size, scores.shape[1])[:, None]
    return scores.take(starts + pairs[0]) - scores.take(starts + pairs[1])


def _blend(informations: Sequence[Floats]) -> tuple[list[Floats], Floats]:
    """The factor on each block's log-odds in their sum, and the information of that sum."""
    if len(informations) == 1:
        return [np.ones(1)], informations[0]
    each = np.array(np.broadcast_arrays(*informations))
    weights = each / np.maximum(each.max(axis=0), 1e-12)
    mean, deviations = (weights * each).sum(axis=0), weights * np.sqrt(each)
    variance = Calls.block_correlation * deviations.sum(axis=0) ** 2
    variance += (1 - Calls.block_correlation) * (deviations**2).sum(axis=0)
    factor = mean / np.maximum(variance, 1e-12)
    return list(weights * factor), mean * factor


def soften(log_odds: Floats) -> Floats:
    """Heavy tails: beyond `Calls.tail`, log-odds grow only with their logarithm."""
    # This is tail × arcsinh(log_odds / tail), which NumPy's own function is slow to give.
    size = np.abs(log_odds / Calls.tail)
    return np.copysign(Calls.tail * np.log(size + np.sqrt(1 + size * size)), log_odds)


def joint_information(informations: Sequence[Floats]) -> Floats:
    """The information of several correlated blocks together, compressed as by `soften`."""
    return 2 * soften(_blend(informations)[1] / 2)


def class_logits(
    blocks: Sequence[tuple[Rule, Floats, NDArray]],
    prior: Floats | None = None,
    first: Floats | None = None,
    rivals: int = Calls.rivals,
) -> Floats:
    """Wells × classes, from each block's rule, scores and counts of rows.

    Parameters
    ----------
    prior
        The log of the classes' shares.
    first
        Logits that stand in for the first block's own.
    rivals
        How many of a well's classes count as likely.
    """
    overall = np.sum([scores * (counts > 0)[:, None] for _, scores, counts in blocks], axis=0)
    order = np.argsort(-overall, axis=1)
    # The likely classes are weighed each against each, and the others against the likeliest alone.
    likely = min(overall.shape[1], rivals)
    one, other = np.triu_indices(likely, 1)
    rest = np.arange(likely, overall.shape[1])
    pairs = order[:, np.concatenate([one, rest])], order[:, np.concatenate([other, 0 * rest])]
    evidence = [rule.evidence(scores, counts, pairs) for rule, scores, counts in blocks]
    if first is not None:
        evidence[0] = _leads(first, pairs), evidence[0][1] + 0.5
    factors, information = _blend([information for _, information in evidence])
    log_odds = soften(np.sum([f * one[0] for f, one in zip(factors, evidence, strict=True)], 0))
    if prior is not None and prior.any():
        # The prior is shrunk where a pair's information is low, as its shares are then uncertain.
        log_odds += (prior[pairs[0]] - prior[pairs[1]]) * information / (information + 2)
    odds, places = np.exp(log_odds[:, : len(one)]), np.eye(likely)
    ranked = -np.log(1 + (1 / odds) @ places[one] + odds @ places[other])
    ranked = np.hstack([ranked, ranked[:, :1] + log_odds[:, len(one) :]])
    logits = np.empty_like(ranked)
    np.put_along_axis(logits, order, ranked, axis=1)
    return logits


def with_doubt(logits: Floats, trained: NDArray, classes: int, doubt: Floats | float) -> Floats:
    """Probabilities of all classes, from the logits of the `trained` ones, which have labels.

    `doubt` is the chance that a row's logits mean nothing. That much is spread evenly.
    """
    doubt = np.broadcast_to(doubt, len(logits))[:, None]
    proba = np.repeat(doubt / classes, classes, axis=1)
    proba[:, trained] += (1 - doubt) * softmax(logits)
    return proba
