"""The inner loop of expected error reduction: every answer's effect on every other row.

Rows are the innermost axis throughout, so that the compiled loops use vector instructions.
"""

import math

import numpy as np
from numpy.typing import NDArray

from ..compiled import kernel
from ..stats.arrays import Floats
from .image_gain import Loss

_BRIER, _ZERO_ONE, _LOG = range(3)
_LOSSES = {"brier": _BRIER, "zero-one": _ZERO_ONE, "log": _LOG}
_TINY = 1e-300


def fall_in_risk(
    proba: Floats, tilts: NDArray[np.float32], shifts: Floats, chances: Floats, loss: Loss
) -> Floats:
    """For each candidate, the risk of the rows' mean probabilities less their mean risk.

    Parameters
    ----------
    proba
        Classes × rows: the probabilities now.
    tilts
        Candidates × classes × rows: the factor on each class's odds, whatever the answer.
    shifts
        Candidates × rows: the further rise in the log-odds of the class that is the answer.
    chances
        Candidates × classes: the probability of each answer.
    """
    falls = np.zeros(shifts.shape)
    by_class, by_row = np.empty((2, *proba.shape)), np.empty((5, proba.shape[1]))
    _falls(proba, tilts, shifts, np.exp(shifts), chances, _LOSSES[loss], by_class, by_row, falls)
    return np.maximum(falls.sum(axis=1), 0) / (2 * np.log(2) if loss == "log" else 1)


@kernel
def _falls(
    proba: Floats,
    tilts: NDArray[np.float32],
    shifts: Floats,
    boosts: Floats,
    chances: Floats,
    loss: int,
    by_class: Floats,
    by_row: Floats,
    falls: Floats,
) -> None:
    """Fill `falls`. An answer multiplies its class's odds by `boosts`, before normalising."""
    classes, rows = proba.shape
    total, common, summed, top, second = by_row[0], by_row[1], by_row[2], by_row[3], by_row[4]
    for c in range(len(falls)):
        boost, fall = boosts[c], falls[c]
        for r in range(rows):
            total[r] = common[r] = summed[r] = top[r] = second[r] = 0
        for k in range(classes):
            odds, now, tilt = by_class[0, k], proba[k], tilts[c, k]
            for r in range(rows):
                odds[r] = now[r] * tilt[r]
                total[r] += odds[r]
            if loss == _BRIER:
                for r in range(rows):
                    summed[r] += odds[r] ** 2
            elif loss == _LOG:
                for r in range(rows):
                    summed[r] += odds[r] * math.log(odds[r] + _TINY)
            else:
                for r in range(rows):
                    second[r] = max(second[r], min(top[r], odds[r]))
                    top[r] = max(top[r], odds[r])

        # Add the row's certainty (Σ p², max p or Σ p ln p) after each answer, times its chance.
        for y in range(classes):
            odds, share, chance = by_class[0, y], by_class[1, y], chances[c, y]
            for r in range(rows):
                share[r] = 1 / (total[r] + odds[r] * (boost[r] - 1))
                common[r] += chance * share[r]
            if loss == _BRIER:
                for r in range(rows):
                    squares = summed[r] + odds[r] ** 2 * (boost[r] ** 2 - 1)
                    fall[r] += chance * share[r] ** 2 * squares
            elif loss == _LOG:
                for r in range(rows):
                    own = (boost[r] - 1) * math.log(odds[r] + _TINY) + boost[r] * shifts[c, r]
                    fall[r] += chance * (
                        share[r] * (summed[r] + odds[r] * own) + math.log(share[r])
                    )
            else:
                for r in range(rows):
                    rest = second[r] if odds[r] == top[r] else top[r]
                    fall[r] += chance * share[r] * max(rest, odds[r] * boost[r])

        # Subtract the certainty of the probabilities averaged over the answers.
        for r in range(rows):
            summed[r] = 0
        for k in range(classes):
            mean, share, chance = by_class[0, k], by_class[1, k], chances[c, k]
            for r in range(rows):
                mean[r] *= common[r] + (boost[r] - 1) * chance * share[r]
            if loss == _BRIER:
                for r in range(rows):
                    summed[r] += mean[r] ** 2
            elif loss == _LOG:
                for r in range(rows):
                    summed[r] += mean[r] * math.log(max(mean[r], _TINY))
            else:
                for r in range(rows):
                    summed[r] = max(summed[r], mean[r])
        for r in range(rows):
            fall[r] -= summed[r]
