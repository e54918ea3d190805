"""The frame that a specimen gives for a shot, the same behind a core and without one."""

import math
from dataclasses import replace

import numpy as np

from ..errors import NotRecordedError
from ..plan import Shot
from .protocol import Frame, Sample, rounded_um


def frame_of(sample: Sample, shot: Shot, x_um: float, y_um: float, z_um: float | None) -> Frame:
    """Take the shot at this place. A record gives the take whose exposure is nearest."""
    if shot.is_burst:
        return _burst_of(sample, shot, x_um, y_um, z_um)
    sample = sample.at(shot)
    exposure_ms, offsets_um = shot.exposure_ms, shot.z_offsets_um
    if recorded_ms := sample.recorded_ms(x_um=x_um, y_um=y_um, preset=shot.preset):
        exposure_ms = min(recorded_ms, key=lambda ms: abs(math.log(ms / shot.exposure_ms)))
    data = sample.expose(
        x_um=x_um,
        y_um=y_um,
        z_um=z_um,
        preset=shot.preset,
        exposure_ms=exposure_ms,
        z_offsets_um=offsets_um,
    )
    light_ms, centre_um = exposure_ms * len(offsets_um), float(np.mean(offsets_um))
    if isinstance(data, np.ndarray) and len(offsets_um) > 1:
        # A recorded stack may have more or fewer planes than most of its plate's.
        count, step_um = len(data) if data.ndim == 3 else 1, offsets_um[1] - offsets_um[0]
        offsets_um = tuple(
            round(centre_um + (k - (count - 1) / 2) * step_um, 6) for k in range(count)
        )
    is_stack = len(offsets_um) > 1 and z_um is not None
    frame = Frame(
        data,
        x_um,
        y_um,
        None if z_um is None else rounded_um(z_um + centre_um),
        exposure_ms,
        light_ms,
        z_offsets_um=offsets_um,
        planes_z_um=tuple(round((z_um or 0) + one, 3) for one in offsets_um) if is_stack else (),
        recorded_ms=recorded_ms,
    )
    return replace(frame, **sample.recorded())


def _burst_of(sample: Sample, shot: Shot, x_um: float, y_um: float, z_um: float | None) -> Frame:
    """A cell table gives the frames' times, and no pixels."""
    if not (times_s := sample.burst_times_s(shot)):
        raise NotRecordedError(f"{shot.site.well} has no frames for a burst.")
    stills = (replace(shot, frames=1, not_before_s=time_s) for time_s in times_s)
    frames = [frame_of(sample, still, x_um, y_um, z_um) for still in stills]
    pictures = [
        one.data.max(axis=0) if one.data.ndim > 2 else one.data
        for one in frames
        if isinstance(one.data, np.ndarray)
    ]
    return replace(
        frames[0],
        data=np.stack(pictures) if pictures else None,
        light_ms=shot.light_ms,
        times_s=tuple(time_s - shot.not_before_s for time_s in times_s),
        dropped=shot.frames - len(times_s),
    )
