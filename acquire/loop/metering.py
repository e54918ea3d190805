"""Reads the exposure of a picture at once, so that it can be taken again before the stage moves."""

import numpy as np

from ...models.exposure import Levels
from ...models.features import meter
from ..events import Decided, Metered
from ..ledger import Ledger
from ..ledger.progress import Progress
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
        bit_depth=ledger.started.optics.depth_of(channel.name),
        is_mean=frame.data.ndim == 3 and channel.z is not None and channel.z.measure == "mean",
        ceiling=progress.settings.rules[channel.name].ceiling,
    )
    retake_ms = _wanted_again_ms(progress, decision, levels, frame.light_ms)
    if retake_ms and frame.recorded_ms is not None:
        # A record can only give the takes that it holds, and each of them once.
        nearest_ms = min(frame.recorded_ms, key=lambda ms: abs(np.log(ms / (retake_ms or ms))))
        tried_ms = {levels.exposure_ms, *(one.exposure_ms for one in progress.takes(decision))}
        retake_ms = None if nearest_ms in tried_ms else retake_ms
    return Metered(seconds=seconds, number=decision.number, **vars(levels), retake_ms=retake_ms)


def _wanted_again_ms(
    progress: Progress, decision: Decided, levels: Levels, light_ms: float
) -> float | None:
    """The exposure at which to take the latest picture again, if any. It took `light_ms`."""
    site, name, shot = decision.site, decision.channel, progress.shot_of(decision)
    planes, well = len(shot.z_offsets_um), progress.index[site.well]
    left_s = (
        progress.seconds_left - decision.cost_s - (progress.cost_s(shot) - shot.light_ms / 1000)
    )
    unreserved_ms = light_ms - progress.reserved_ms(decision)
    allowed_ms = progress.allowed_ms(site, name) - unreserved_ms / planes
    return progress.settings.rules[name].retake_ms(
        well,
        [*progress.takes(decision), levels],
        progress.unexposed_s(name),
        allowed_ms=min(allowed_ms, 1000 * left_s / planes),
        is_last_field=not progress.open_fields[well],
    )
