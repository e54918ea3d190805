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

from ..stats.arrays import Floats, pair_distances, pair_mean, softmax
from .scores import Scores
from .store import Summary

UNDERSTATEMENT = 2.2
"""A factor on the residual variance, which is smaller about calls than about the true classes."""
TAIL = 5.0
"""The log-odds from which evidence counts less and less, as cells are not normally distributed."""
CORRELATION = 0.75
"""The correlation assumed between the noise of two blocks, since they describe the same cells."""
VARIANT = 0.5
"""The chance that a novel well is a variant of the class that it is called, such as a low dose."""
LOOKALIKE = 0.5
"""The chance that a well of a class not yet seen passes for one of another."""
_MOST_RIVALS = 20

Rivals = NDArray[np.intp]
"""The classes against which each is weighed: a row for each well, or one for all."""


@dataclass(frozen=True)
class Variances:
    """The variance components of one block, as estimated on the plate.

    Attributes
    ----------
    variance_ratio
        ρ: the between-well variance within a class, over the within-well variance.
    floor
        The least temperature (score difference per unit of log-odds), over the mean separation.
    within_factor, between_factor
        By how much the checks have raised the within-well variance and the between-well variance.
    """

    variance_ratio: float = 0.2
    floor: float = 0.02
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
        # Few wells may agree by chance, so shrink to the rows' variance by a pseudo-count of 4.
        of_rows = pair_distances(scores.weights.T @ summary.scatter @ scores.weights)
        freedom = np.maximum(wells - 1, 0)
        variance = np.maximum((pair_distances(residual) + 4 * of_rows) / (freedom.sum() + 4), 1e-12)
        apparent = np.maximum(pair_distances(centres), 0)

        # Self-training can cut one cluster into two classes. Their wells then vary less than their
        # rows predict, and that missing variance is taken off the squared separation.
        own = (mass * f**2).sum(axis=0)[:, None] - 2 * (mass * f).T @ f + mass.T @ f**2
        own -= total[:, None] * (centres.diagonal()[:, None] - centres) ** 2
        lack = (freedom[:, None] * of_rows - own) / (total[:, None] + 1)
        cut = 2 * np.maximum(lack + lack.T, 0) * (summary.counts.max() > 1)
        # Its standard error is subtracted too, so that a block of pure noise gets little weight.
        error = np.sqrt(variance * (1 / total[:, None] + 1 / total))
        separation = np.sqrt(np.maximum(apparent**2 - cut, 0)) - error
        # At least 5% of the apparent separation is kept, so that the classes can still be ranked.
        separation = np.maximum(separation, 0.05 * apparent)
        within_variance = UNDERSTATEMENT * variance
        between_variance = (
            within_variance * block.variance_ratio
            + block.floor * separation * pair_mean(separation)
        )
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

    def information(self, rows: NDArray, pairs: tuple[NDArray, NDArray] | None = None) -> Floats:
        """separation² / (between + within variance / rows), for these pairs of classes or all."""
        at = pairs or ...
        return (
            self.separation[at] ** 2
            * rows
            / (self.between_variance[at] * rows + self.within_variance[at])
        )

    def evidence(self, scores: Floats, counts: NDArray, rivals: Rivals) -> tuple[Floats, Floats]:
        """Wells × classes × rivals: the log-odds, and the information behind them."""
        rows = counts[:, None, None]
        separation, between_variance, within_variance = (
            part[rivals].swapaxes(1, 2)
            for part in (self.separation, self.between_variance, self.within_variance)
        )
        slope = separation * rows / (between_variance * rows + within_variance)
        odds, information = _leads(scores, rivals) * slope, separation * slope
        # A well in the gap between two classes is atypical of both, so its log-odds are shrunk.
        gap = np.maximum(information / 2 - np.abs(odds), 0) ** 2 / (information + 1e-12)
        return odds / (1 + gap / 8), information


def _leads(scores: Floats, rivals: Rivals) -> Floats:
    return scores[:, :, None] - np.take_along_axis(scores, rivals, axis=1)[:, None]


def _blend(informations: Sequence[Floats]) -> tuple[list[Floats], Floats]:
    """The factor on each block's log-odds in their sum, and the information of that sum."""
    if len(informations) == 1:
        return [np.ones(1)], informations[0]
    each = np.array(np.broadcast_arrays(*informations))
    weights = each / np.maximum(each.max(axis=0), 1e-12)
    mean, deviations = (weights * each).sum(axis=0), weights * np.sqrt(each)
    variance = CORRELATION * deviations.sum(axis=0) ** 2
    variance += (1 - CORRELATION) * (deviations**2).sum(axis=0)
    factor = mean / np.maximum(variance, 1e-12)
    return list(weights * factor), mean * factor


def soften(log_odds: Floats) -> Floats:
    """Heavy tails: beyond `TAIL`, log-odds grow only with their logarithm."""
    return TAIL * np.arcsinh(log_odds / TAIL)


def joint_information(informations: Sequence[Floats]) -> Floats:
    """The information of several correlated blocks together, compressed as by `soften`."""
    return 2 * soften(_blend(informations)[1] / 2)


def class_logits(
    blocks: Sequence[tuple[Rule, Floats, NDArray]],
    prior: Floats | None = None,
    first: Floats | None = None,
) -> Floats:
    """Wells × classes, from each block's rule, scores and counts of rows.

    Parameters
    ----------
    prior
        The log of the classes' shares.
    first
        Logits that stand in for the first block's own.
    """
    classes = np.arange(blocks[0][1].shape[1])
    rivals = classes[None]
    if len(classes) > _MOST_RIVALS:
        # Only the likely classes matter as opponents, and all pairs would not fit in memory.
        overall = np.sum([scores * (counts > 0)[:, None] for _, scores, counts in blocks], axis=0)
        rivals = np.argpartition(overall, -_MOST_RIVALS, axis=1)[:, -_MOST_RIVALS:]
    evidence = [rule.evidence(scores, counts, rivals) for rule, scores, counts in blocks]
    if first is not None:
        evidence[0] = _leads(first, rivals), evidence[0][1] + 0.5
    factors, information = _blend([information for _, information in evidence])
    log_odds = soften(np.sum([f * one[0] for f, one in zip(factors, evidence, strict=True)], 0))
    if prior is not None and prior.any():
        # The prior is shrunk where a pair's information is low, as its shares are then uncertain.
        log_odds += (prior[:, None] - prior[rivals][:, None]) * information / (information + 2)
    is_no_rival = (classes[:, None] != rivals[:, None]).all(axis=2)
    return -np.log(np.exp(-log_odds).sum(axis=2) + is_no_rival)


def with_doubt(
    logits: Floats, trained: NDArray, classes: int, novel: Floats, lapse: Floats
) -> Floats:
    """Probabilities of all classes, from the logits of the `trained` ones, which have labels.

    The softmax is mixed with a uniform distribution, by the chance that the well is novel, that
    all its rows are lapses, or that it is of a class without labels and resembles another.
    """
    unseen = LOOKALIKE * (1 - len(trained) / classes)
    doubt = 1 - ((1 - (1 - VARIANT) * novel) * (1 - lapse) * (1 - unseen))[:, None]
    proba = np.repeat(doubt / classes, classes, axis=1)
    proba[:, trained] += (1 - doubt) * softmax(logits)
    return proba
