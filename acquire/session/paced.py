"""Makes a simulated rig take as long as the plan's timing says a real one would."""

import threading
import time
from collections.abc import Callable
from dataclasses import replace

from ..errors import StoppedError
from ..microscope import Durations, Frame, LightMeter, Microscope
from ..plan import Channel, Site, Timing


class PacedMicroscope:
    """Waits out each move, change of channel and exposure of the microscope that it wraps."""

    def __init__(self, inner: Microscope, timing: Timing) -> None:
        self._inner, self._timing = inner, timing
        self._site: Site | None = None
        self._channel: str | None = None
        self._stop = threading.Event()

    def acquire(
        self,
        site: Site,
        channel: Channel,
        before_light: Callable[[], None] | None = None,
        meter: LightMeter | None = None,
    ) -> Frame:
        timing, here = self._timing, self._site or site
        distance_mm = max(abs(site.x_um - here.x_um), abs(site.y_um - here.y_um)) / 1000
        took = Durations(
            travel_s=distance_mm / timing.stage_mm_per_s,
            visit_s=timing.visit_s if site != self._site else 0.0,
            switch_s=timing.switch_s if self._channel not in (None, channel.name) else 0.0,
            image_s=channel.exposure_ms / 1000,
        )
        if self._stop.wait(took.travel_s + took.visit_s + took.switch_s):
            raise StoppedError("Stopped before the exposure.")
        self._site, self._channel = site, channel.name
        if before_light is not None:
            before_light()
        began = time.perf_counter()
        frame = self._inner.acquire(site, channel, meter=meter)
        time.sleep(max(took.image_s - (time.perf_counter() - began), 0))
        # A specimen that is slow to supply its pixels acts as a slow camera.
        return replace(frame, durations=replace(took, image_s=time.perf_counter() - began))

    def interrupt(self) -> None:
        self._stop.set()
        self._inner.interrupt()

    def rest(self) -> None:
        self._stop.clear()
        self._inner.rest()

    def close(self) -> None:
        self._inner.close()
