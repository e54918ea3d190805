"""Expected error reduction for labels, in closed form.

Roy and McCallum (2001), Toward optimal active learning through sampling estimation of error
reduction, ICML.
"""

from typing import get_args

import numpy as np

from ..constants import Queries
from ..errors import InputError
from ..stats.arrays import Floats, Ints
from .image_gain import Loss, risk_of
from .label_risk import fall_in_risk
from .model_change import label_leverage
from .pool import Pool

# Candidates are taken a few at a time, so that their arrays stay in the processor's cache.
_CHUNK_VALUES = 65_536


def expected_error(pool: Pool, loss: Loss = "brier") -> Floats:
    """risk(Σᵧ pᵧ Pᵧ) − Σᵧ pᵧ risk(Pᵧ), with Pᵧ the probabilities once the row is labelled y.

    This is Roy and McCallum (2001), but the risk before the answer is that of the mean of the Pᵧ.
    For an exact posterior that is the risk now. For a ridge it is not, and the difference would
    reward labels that only make the model surer of what it already says.

    The risk is the sum, over the rows `in_risk`, of 1 − Σ pₖ² (`brier`), 1 − max pₖ (`zero-one`) or
    −Σ pₖ log₄ pₖ (`log`). A label is a rank-one update of the ridge, and moves only one class
    relative to the others, so all the answers together cost what one refit's predictions would.

    Of more than `Queries.most_rows` rows, only so many, the least certain, are credited with their
    effect on the others, and that effect is estimated on a sample.
    """
    if loss not in get_args(Loss):
        raise InputError(f"There is no loss {loss!r}. Choose from {', '.join(get_args(Loss))}.")
    ridge, classes = pool.ridge, pool.proba.shape[1]
    own = risk_of(pool.proba, loss) if classes else np.zeros(len(pool))
    gains = own * pool.in_risk
    others, stands_for = pool.some(pool.in_risk)
    if classes < 2 or not len(others):
        return gains
    candidates = np.flatnonzero(pool.labels < 0)
    candidates = candidates[np.argsort(-own[candidates], kind="stable")[: Queries.most_rows]]

    # The answer y moves the weights by pull ⊗ (step·eᵧ + drift).
    added, pull, damping = label_leverage(ridge)
    step = damping / ridge.label_noise
    fitted = ridge.x @ ridge.weights
    drift = -damping[:, None] * (ridge.targets / ridge.noise[:, None] + added[:, None] * fitted)
    reach = (ridge.x * ridge.sharpness[:, None])[others].T.copy()
    proba = pool.proba[others].T.copy()

    size = max(_CHUNK_VALUES // proba.size, 1)
    for start in range(0, len(candidates), size):
        rows: Ints = candidates[start : start + size]
        moved = (pull[rows] @ reach) * (rows[:, None] != others)
        most = Queries.most_shift / np.maximum(step[rows], np.abs(drift[rows]).max(axis=1))[:, None]
        moved = np.clip(moved, -most, most)
        # The exponential is several times quicker in single precision.
        tilts = drift[rows, :, None].astype(np.float32) * moved[:, None].astype(np.float32)
        np.exp(tilts, out=tilts)
        falls = fall_in_risk(proba, tilts, step[rows, None] * moved, pool.proba[rows], loss)
        gains[rows] += stands_for * falls
    return gains
