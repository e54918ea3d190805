"""Self-training: from labelled wells to calls for all, which then train the classifier too."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from ..constants import Calls, Checks, Shared
from ..stats import estimate_shares
from ..stats.arrays import Flags, Floats, Ints, one_hot, softmax
from .odds import Rule, Variances, class_logits
from .scores import Scorer, Scores
from .store import Summary


@dataclass(frozen=True)
class Calibration:
    """The parameters that are estimated only at a refit, or when a label changes.

    Attributes
    ----------
    lapse
        The lapse rate: the chance that a single row is confidently wrong for no visible reason.
    lapse_rows
        The confident rows, real and prior, on which that rate rests.
    may_be_even
        Whether there is reason to expect about as many wells of each class.
    ridge_share, call_weight
        The ridge regression's part in a score, and the greatest sample weight of a well's own call.
    """

    variances: Mapping[str, Variances]
    lapse: float = 0.0
    lapse_rows: float = Checks.lapse_rows
    may_be_even: bool = True
    ridge_share: float = Calls.ridge_share
    call_weight: float = Calls.call_weight

    @property
    def between(self) -> dict[str, float]:
        """Each block's variance between the wells of a class."""
        return {name: block.between for name, block in self.variances.items()}


@dataclass(frozen=True, eq=False)
class Fit:
    """The classifier on one plate. Its classes are the `trained` ones: those with a labelled well.

    Attributes
    ----------
    logits
        Wells × classes, from leave-one-out scores.
    classes
        Wells × classes: the labels and soft calls that trained it.
    sample_weight
        The weight of each well in training.
    """

    trained: Ints
    calibration: Calibration
    summaries: Mapping[str, Summary]
    scores: Mapping[str, Scores]
    rules: Mapping[str, Rule]
    logits: Floats
    classes: Floats
    sample_weight: Floats


def fit_plate(
    summaries: Mapping[str, Summary],
    labels: Ints,
    aside: Flags,
    atypical: Floats,
    calibration: Calibration,
) -> Fit | None:
    """Fit on the blocks that have rows, the pattern's first. None without two classes to learn.

    A well trains the less, the more likely it is `atypical`, and not at all from one half on.
    """
    pattern, first = next(iter(summaries.items()))
    variances, seen = calibration.variances, first.counts > 0
    known, free = seen & ~aside & (labels >= 0), seen & ~aside & (labels < 0)
    trained = np.unique(labels[known])
    if len(trained) < 2:
        return None
    given = one_hot(labels, trained[-1] + 1)[:, trained] * known[:, None]

    trust = np.where(free, np.maximum(1 - 2 * atypical, 0), 0.0)
    sample_weight = np.where(known, 1.0, calibration.call_weight * trust)
    scorers = {
        name: Scorer(summary, sample_weight * variances[name].precision(summary.counts))
        for name, summary in summaries.items()
    }

    def weighed() -> list[tuple[Rule, Floats, Ints]]:
        return [
            (
                Rule.fit(scores[name], one, classes, variances[name]),
                scores[name].left_out,
                one.counts,
            )
            for name, one in summaries.items()
        ]

    # Self-training uses a preset temperature. One fitted to its own calls would be overconfident.
    sharpness = (
        Calls.sharpness
        * np.sqrt(first.counts / (Calls.sharpness_between * first.counts + Calls.sharpness_within))
    )[:, None]
    uneven, prior = _shares(
        sharpness[free] * scorers[pattern](given, 0).left_out[free],
        trust[free],
        calibration.may_be_even,
    )
    classes, ridge_share = given, (1 - uneven) * calibration.ridge_share
    scores = {name: scorer(classes, ridge_share) for name, scorer in scorers.items()}
    for _ in range(Calls.rounds - 1 if free.any() else 0):
        calls = sharpness * scores[pattern].left_out
        if len(summaries) > 1:
            # For each pair of classes, a block that separates it better outweighs the pattern.
            calls = class_logits(weighed(), first=calls)
        classes = given + softmax(calls + prior) * (trust > 0)[:, None]
        scores = {name: scorer(classes, ridge_share) for name, scorer in scorers.items()}
    blocks = weighed()
    rules = {name: rule for name, (rule, _, _) in zip(summaries, blocks, strict=True)}
    # The shares among wells that a search has picked say nothing of any one well.
    final = class_logits(blocks, prior if calibration.may_be_even else None)
    return Fit(
        trained,
        calibration,
        summaries,
        scores,
        rules,
        final,
        classes,
        sample_weight,
    )


def _shares(logits: Floats, weight: Floats, may_be_even: bool) -> tuple[float, Floats]:
    """How uneven the classes' shares are, from 0 to 1, and the log prior that follows.

    Without a class prior, self-training splits a dominant class. The shares are estimated from
    `logits` trained on labelled wells alone, so self-training cannot bias them. A small departure
    from uniform is mostly estimation error, and is ignored if the shares `may_be_even`.
    """
    classes = logits.shape[1]
    shares = estimate_shares(
        softmax(logits),
        np.full(classes, Calls.share_count),
        rounds=Shared.share_rounds,
        sample_weight=weight,
    )
    # The KL divergence from uniform, less the upward bias that it has in a small sample.
    divergence = np.log(classes) + shares @ np.log(shares) - classes / 2 / (weight.sum() + 1)
    uneven = (
        float(np.interp(divergence / np.log(classes), Calls.uneven, (0, 1))) if may_be_even else 1.0
    )
    # Prior odds are capped, so that the images can still show a well of a rare class.
    return uneven, uneven * np.log(np.maximum(shares / shares.max(), Calls.least_share))
