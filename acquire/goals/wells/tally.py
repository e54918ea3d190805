"""The summary's count of wrong wells."""

from typing import Any

import numpy as np

from ....models.classifier import Belief, wrong_interval
from ..estimate import Estimate


def wrong_wells(belief: Belief, estimate: Estimate) -> dict[str, Any] | None:
    """How many of the `called` and `uncertain` wells have a wrong call, with an interval."""
    counted = np.isin(estimate.status, ["called", "uncertain"]) & estimate.known
    if belief.fit is None or not counted.any():
        return None
    errors, novelty = 1 - estimate.confidence[counted], belief.novelty
    correlation = novelty.correlation(next(iter(belief.counts.values()))[counted])
    low, high = wrong_interval(errors, novelty.cluster[counted], correlation)
    return {"expected": float(errors.sum()), "low": low, "high": high, "of": len(errors)}


def in_words(wrong: dict[str, Any]) -> str:
    """The same as a sentence."""
    return (
        f"Of {wrong['of']} calls, {wrong['expected']:.1f} are expected to be wrong "
        f"(90% interval: {wrong['low']} to {wrong['high']})."
    )
