"""How the controls are called when each one's own label is hidden."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from .belief import Belief


@dataclass(frozen=True)
class HiddenControls:
    """The outcome for each control that could be tested.

    Attributes
    ----------
    confusion
        How many controls of one class were called as another.
    alone
        How many controls were not tested because each is the only labelled well of its class.
    """

    given: Sequence[str]
    called: Sequence[str]
    confusion: Mapping[tuple[str, str], int]
    confidence: NDArray[np.floating]
    right: NDArray[np.bool_]
    alone: int


def check_hidden_controls(belief: Belief) -> HiddenControls | None:
    """None if no control can be tested. Labelled wells are no test: they were chosen as hard."""
    controls = belief.controls & belief.seen
    if len(belief.classes) < 2 or not controls.any():
        return None
    trains = belief.seen & (belief.labels >= 0) & ~belief.aside
    counts = np.bincount(belief.labels[trains], minlength=len(belief.classes))
    tested = np.flatnonzero(controls)[counts[belief.labels[controls]] > trains[controls]]
    if not len(tested):
        return None
    proba, truth = belief.hidden_proba[tested], belief.labels[tested]
    calls, names = proba.argmax(axis=1), belief.classes
    return HiddenControls(
        given=[names[k] for k in np.unique(truth)],
        called=[names[k] for k in np.union1d(truth, calls)],
        confusion=Counter((names[k], names[j]) for k, j in zip(truth, calls, strict=True)),
        confidence=proba.max(axis=1),
        right=calls == truth,
        alone=int(controls.sum()) - len(tested),
    )
