"""A condition's class, from the calls of its replicate wells.

    P(class k) ∝ share(k) × Π over its wells of [(1 − ε) p(k) / share(k) + ε] ^ power

A well's own probabilities p already allow for the variance between wells, which no number of its
cells removes. ε is the chance that a well does not hold its condition at all, but the class of any
well of the plate. It is learned from the conditions that have several wells. The power is below 1
since one classifier calls all the wells, and so their errors are correlated.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit, logsumexp

from ..constants import Pooling, Shared
from ..stats.arrays import Flags, Floats, Ints, group_sums, softmax
from ..stats.mishaps import Mishaps


@dataclass(frozen=True, eq=False)
class PooledCalls:
    """Arrays have a row for each condition.

    Attributes
    ----------
    proba
        Each class's probability, which is its share of the plate where no well is told.
    novelty
        The chance of being of no named class.
    wells
        How many wells were told.
    disagrees
        For each well, whether it is surely of another class than its surest replicates.
    if_sound
        Wells × classes: its condition's probabilities, given that the well itself had no mishap.
        That is the doubt which more of its own fields can remove.
    mishaps, harms
        ε, and the chance that a condition's call is wrong if its only well had a mishap.
    """

    proba: Floats
    novelty: Floats
    wells: Ints
    disagrees: Flags
    if_sound: Floats
    mishaps: Mishaps
    harms: Floats

    @property
    def confidence(self) -> Floats:
        """The chance that each condition's call is right."""
        return self.proba.max(axis=1, initial=0) * (1 - self.novelty)


def pool_calls(
    proba: Floats, novelty: Floats, told: Flags, given: Flags, conditions: Ints
) -> PooledCalls:
    """Pool the wells that are `told`: those that have a call, from their images or as `given`."""
    size, classes = conditions.max() + 1, proba.shape[1]
    groups, own, is_given = conditions[told], proba[told], given[told]
    wells = np.bincount(groups, minlength=size)
    shares = (own[~is_given].sum(axis=0) + 1) / ((~is_given).sum() + max(classes, 1))
    # Novelty is pooled over alike wells already, so its log-odds are averaged, and not added.
    log_odds = logit(novelty[told].clip(1e-6, 1 - 1e-6))
    novel = expit(np.bincount(groups, log_odds, size) / np.maximum(wells, 1))
    novel *= np.bincount(groups, novelty[told], size) > 0
    power = (1 - novelty[told]) / (1 + Pooling.correlation * (wells[groups] - 1))
    power = np.where(wells[groups] > 1, power, 1)
    ratios = own / shares
    is_free = ~np.isin(np.arange(size), conditions[given])
    compared = (is_free & (wells > 1))[groups]
    mishaps = _mishaps(ratios[compared], 1 - novelty[told][compared], groups[compared], shares)
    # On a plate without replicates, a condition is no more than a name for its well.
    rate = mishaps.rate * (np.bincount(conditions)[is_free] > 1).any()
    of_wells = power[:, None] * np.log((1 - rate) * ratios + rate + 1e-12)
    logs = group_sums(of_wells, groups, size) + np.log(shares)
    pooled = softmax(logs)
    sound = logs[conditions]
    sound[told] += power[:, None] * np.log(ratios + 1e-12) - of_wells
    # What the plate map or a person says of a well is said of its condition.
    stated = group_sums(own[is_given], groups[is_given], size)
    is_stated = stated.sum(axis=1) > 0
    pooled[is_stated] = stated[is_stated] / stated[is_stated].sum(axis=1, keepdims=True)
    disagrees = np.zeros(len(told), bool)
    disagrees[told] = _at_odds(own, novelty[told], groups, size)
    if_sound = np.where(is_stated[conditions, None], pooled[conditions], softmax(sound))
    harms = (1 - pooled @ shares) * (1 - novel) * ~is_stated * (classes > 1)
    return PooledCalls(pooled, novel * ~is_stated, wells, disagrees, if_sound, mishaps, harms)


def _mishaps(ratios: Floats, weights: Floats, groups: Ints, shares: Floats) -> Mishaps:
    """From L(ε) = Π over conditions of Σ share(k) Π over wells of [(1 − ε) ratio(k) + ε]."""
    numbers, groups = np.unique(groups, return_inverse=True)
    if not ratios.size:
        return Mishaps.counted(0, 0)

    def log_likelihood(rates: Floats) -> Floats:
        factors = (1 - rates[:, None]) * ratios[:, None, :] + rates[:, None]
        logs = weights[:, None] * np.log(factors).reshape(len(ratios), -1)
        logs = group_sums(logs, groups, len(numbers)).reshape(len(numbers), len(rates), -1)
        return np.asarray(logsumexp(logs + np.log(shares), axis=2)).sum(axis=0)

    return Mishaps.weighed(log_likelihood, len(ratios))


def _at_odds(proba: Floats, novelty: Floats, groups: Ints, size: int) -> Flags:
    """The sure wells whose class is not that of most of their condition's sure wells."""
    sure = np.column_stack([proba * (1 - novelty[:, None]), novelty]) >= Shared.called
    votes = group_sums(sure.astype(float), groups, size)[groups]
    return sure.any(axis=1) & (2 * (votes * sure).sum(axis=1) <= votes.sum(axis=1))
