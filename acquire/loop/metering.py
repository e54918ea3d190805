"""Reads the exposure of a picture at once, so that it can be taken again before the stage moves."""

import numpy as np

from ...models.features import meter
from ..events import Decided, Metered
from ..ledger import Ledger
from ..microscope import Frame


def metered(ledger: Ledger, decision: Decided, frame: Frame, seconds: float) -> Metered | None:
    """The reading of a frame. None unless it is a picture whose exposure is automatic."""
    progress = ledger.progress
    channel = progress.channels[decision.channel]
    if not channel.auto or not isinstance(frame.data, np.ndarray):
        return None
    levels = meter(
        frame.data,
        exposure_ms=frame.exposure_ms,
        bit_depth=ledger.started.optics.bit_depth,
        is_mean=frame.data.ndim == 3 and channel.z is not None and channel.z.measure == "mean",
    )
    retake_ms = progress.wanted_again_ms(decision, levels, frame.light_ms)
    if retake_ms and frame.recorded_ms is not None:
        # A record can only give the takes that it holds, and each of them once.
        nearest_ms = min(frame.recorded_ms, key=lambda ms: abs(np.log(ms / (retake_ms or ms))))
        tried_ms = {levels.exposure_ms, *(one.exposure_ms for one in progress.takes(decision))}
        retake_ms = None if nearest_ms in tried_ms else retake_ms
    return Metered(seconds=seconds, number=decision.number, **vars(levels), retake_ms=retake_ms)
