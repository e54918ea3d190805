"""A microscope without a core, for replays and comparisons."""

from __future__ import annotations

import threading
from collections.abc import Callable
from typing import TYPE_CHECKING

from ..errors import StoppedError
from .protocol import Frame, LightMeter, Microscope, Sample, rounded_um
from .simulated import frame_of

if TYPE_CHECKING:
    from ..plan import Shot

DEMO_FOCUS_DRIVE = "Z"


class OfflineMicroscope(Microscope):
    """Gives the frames that the demo rig gives for the same specimen. It reaches no hardware."""

    def __init__(self, mounted: Sample) -> None:
        self._mounted = mounted
        self._z_um = 0.0
        self._stop = threading.Event()

    def acquire(
        self,
        shot: Shot,
        before_light: Callable[[], None] | None = None,
        meter: LightMeter | None = None,
    ) -> Frame:
        if before_light is not None:
            before_light()
        if self._stop.is_set():
            raise StoppedError("Stopped before the exposure.")
        site = shot.site
        self._z_um = rounded_um(site.axes.get(DEMO_FOCUS_DRIVE, self._z_um))
        frame = frame_of(
            self._mounted, shot, rounded_um(site.x_um), rounded_um(site.y_um), self._z_um
        )
        if meter is not None:
            meter.given_ms += frame.light_ms
        return frame

    def interrupt(self) -> None:
        self._stop.set()

    def rest(self) -> None:
        self._stop.clear()

    def close(self) -> None:
        """There is nothing to let go of."""
