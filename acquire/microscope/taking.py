"""One shot on its way to a frame: its planes so far, its light and its time."""

import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from statistics import fmean
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..plan import Shot
from .protocol import Durations, Frame, LightMeter, Overlap, rounded_um
from .reel import Reel

NO_FOCUS, NO_ROOM, LIGHT_CAP = "no focus", "no room for the stack", "light cap"


class Stopwatch:
    """Adds up seconds by part. Time in an inner part does not count in the outer one."""

    def __init__(self) -> None:
        self.seconds: dict[str, float] = defaultdict(float)

    @contextmanager
    def part(self, name: str) -> Iterator[None]:
        started = time.perf_counter()
        counted_s = sum(self.seconds.values())
        try:
            yield
        finally:
            inner_s = sum(self.seconds.values()) - counted_s
            self.seconds[name] += time.perf_counter() - started - inner_s


class Taking:
    """A shot from its first move until its frame is delivered.

    Attributes
    ----------
    frame
        The state in which it was exposed, without its pixels.
    offsets_um, heights_um
        Its planes as they fit within the limits, and the height of each that has been exposed.
    failures, failure
        How often in a row the camera has dropped a frame, and why it last did.
    reel
        The frames of a burst, once it has come to the light.
    """

    def __init__(self, shot: Shot, meter: LightMeter, overlap: Overlap) -> None:
        self.shot = shot
        self.meter = meter
        self.overlap = overlap
        self.clock = Stopwatch()
        place = rounded_um(shot.site.x_um), rounded_um(shot.site.y_um), None
        self.frame = Frame(None, *place, shot.exposure_ms, 0)
        self.offsets_um = shot.z_offsets_um
        self.heights_um: list[float] = []
        self.fault: str | None = None
        self.failures = 0
        self.failure = ""
        self.settled_s = self.fetch_s = 0.0
        self.has_told_caller = False
        self.reel: Reel | None = None
        self._began = time.perf_counter()
        self._planes: NDArray[Any] | None = None
        self._count = 0

    @property
    def due_um(self) -> tuple[float, ...]:
        """The offsets of the planes that have yet to come from the camera."""
        return self.offsets_um[self._count :]

    @property
    def is_over(self) -> bool:
        return self.fault is not None or not self.due_um or self.reel is not None

    @property
    def pixels(self) -> NDArray[Any] | None:
        """The whole picture or stack, unless there is a fault."""
        return None if self.fault else self._planes

    def add(self, plane: NDArray[Any]) -> None:
        """Take the next plane."""
        if len(self.offsets_um) == 1:
            self._planes = plane
        else:
            if self._planes is None:
                self._planes = np.empty((len(self.offsets_um), *plane.shape), plane.dtype)
            self._planes[self._count] = plane
        self._count += 1
        self.failures = 0

    def drop(self, why: str) -> None:
        """Note that the next plane did not come."""
        del self.heights_um[self._count :]
        self.failures += 1
        self.failure = why

    def again(self) -> "Taking":
        """A fresh try at the same shot, whose light and time add to this one's."""
        other = Taking(self.shot, self.meter, self.overlap)
        other.clock = self.clock
        other.has_told_caller = self.has_told_caller
        return other

    def finished(self, *, is_by_piezo: bool) -> Frame:
        """The frame. A stack by the focus drive is said to lie at the mean of its planes."""
        parts_s = (self.clock.seconds[part] for part in ("travel", "visit", "switch", "image"))
        frame = replace(
            self.frame,
            data=self.pixels,
            light_ms=round(self.meter.given_ms, 4),
            durations=Durations(*parts_s),
            fault=self.fault,
            settled_s=self.settled_s,
            fetch_s=self.fetch_s,
        )
        if reel := self.reel:
            times_s = tuple(began - self._began for began in reel.times)
            return replace(
                frame, data=reel.pixels, fault=reel.fault, times_s=times_s, dropped=reel.dropped
            )
        if self.fault or not self.heights_um:
            return frame
        heights_um = tuple(round(one, 3) for one in self.heights_um)
        return replace(
            frame,
            z_um=frame.z_um if is_by_piezo else rounded_um(fmean(heights_um)),
            z_offsets_um=self.offsets_um,
            planes_z_um=heights_um if len(heights_um) > 1 else (),
        )
