"""Makes a simulated rig take as long as the plan's timing says a real one would."""

import threading
import time
from collections.abc import Callable
from dataclasses import replace

from ..errors import StoppedError
from ..ledger import Costs
from ..microscope import Frame, LightMeter, Microscope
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
        time.sleep(max(took.image_s - (time.perf_counter() - began), 0))
        # A specimen that is slow to supply its pixels acts as a slow camera.
        took = replace(took, image_s=time.perf_counter() - began)
        shutter_ms = 1000 * self._costs.timing.shutter_s * len(shot.z_offsets_um)
        return replace(frame, durations=took, light_ms=frame.light_ms + shutter_ms)

    def interrupt(self) -> None:
        self._stop.set()
        self._inner.interrupt()

    def rest(self) -> None:
        self._stop.clear()
        self._inner.rest()

    def close(self) -> None:
        self._inner.close()
