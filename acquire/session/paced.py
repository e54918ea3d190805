"""Makes a simulated rig take as long as the plan's timing says a real one would."""

import threading
import time
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ..errors import StoppedError
from ..ledger import Costs
from ..microscope import Frame, LightMeter, Microscope
from ..microscope.reel import STOPPED
from ..plan import Shot, Timing


class PacedMicroscope(Microscope):
    """Waits out each move, change of channel and exposure of the microscope that it wraps."""

    def __init__(self, inner: Microscope, timing: Timing) -> None:
        self._inner, self._costs = inner, Costs(timing)
        self._last: Shot | None = None
        self._stop = threading.Event()

    def acquire(
        self,
        shot: Shot,
        before_light: Callable[[], None] | None = None,
        meter: LightMeter | None = None,
    ) -> Frame:
        took = self._costs.durations(shot, self._last)
        if self._stop.wait(took.travel_s + took.visit_s + took.switch_s):
            raise StoppedError("Stopped before the exposure.")
        self._last = shot
        if before_light is not None:
            before_light()
        began = time.perf_counter()
        frame = self._inner.acquire(shot, meter=meter)
        if shot.is_burst:
            return self._filmed(shot, frame, meter, began, took.switch_s)
        time.sleep(max(took.image_s - (time.perf_counter() - began), 0))
        # A specimen that is slow to supply its pixels acts as a slow camera.
        took = replace(took, image_s=time.perf_counter() - began)
        shutter_ms = 1000 * self._costs.timing.shutter_s * len(shot.z_offsets_um)
        return replace(frame, durations=took, light_ms=frame.light_ms + shutter_ms)

    def _filmed(
        self, shot: Shot, frame: Frame, meter: LightMeter | None, began: float, switch_s: float
    ) -> Frame:
        """Wait until the burst would be over. A stop cuts off the frames that were yet to come."""
        times_s = frame.times_s
        if self._stop.wait(max(shot.light_ms / 1000 - (time.perf_counter() - began), 0)):
            lit_ms = min(1000 * (time.perf_counter() - began), shot.light_ms)
            times_s = tuple(time_s for time_s in times_s if 1000 * time_s < lit_ms)
            if meter is not None:
                meter.given_ms -= shot.light_ms - lit_ms
            data = frame.data[: len(times_s)] if isinstance(frame.data, np.ndarray) else None
            data = data if times_s else None
            frame = replace(frame, data=data, light_ms=lit_ms, fault=STOPPED)
        return replace(frame, times_s=tuple(switch_s + time_s for time_s in times_s))

    def interrupt(self) -> None:
        self._stop.set()
        self._inner.interrupt()

    def rest(self) -> None:
        self._stop.clear()
        self._inner.rest()

    def close(self) -> None:
        self._inner.close()
