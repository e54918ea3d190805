"""The frames of a burst, as they come from the camera."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..plan import Shot

STOPPED, NO_FRAMES, NO_LIGHT = "stopped", "camera failed", "light ran out"


class Reel:
    """Keeps one frame for each interval. A camera runs at the pace of its exposure, or slower.

    Attributes
    ----------
    stride
        How many exposures fill an interval.
    times
        When each frame's exposure began, by `time.perf_counter`: its arrival less its exposure.
    fault
        Why it ended early, if it did.
    """

    def __init__(self, shot: Shot) -> None:
        self._frames = shot.frames
        self._interval_s = shot.interval_ms / 1000
        self._exposure_s = shot.exposure_ms / 1000
        self.light_ms = shot.light_ms
        self.stride = max(round(shot.interval_ms / shot.exposure_ms), 1)
        self.times: list[float] = []
        self.fault: str | None = None
        self._pixels: NDArray[Any] | None = None
        self._slot = 0  # The next interval that has no frame.
        self._due = shot.frames

    @property
    def exposures(self) -> int:
        """The most that the camera is asked for. It then stops by itself."""
        return self._frames * self.stride

    @property
    def is_complete(self) -> bool:
        return self._slot >= self._frames

    @property
    def pixels(self) -> NDArray[Any] | None:
        return None if self._pixels is None else self._pixels[: len(self.times)]

    @property
    def dropped(self) -> int:
        """The frames that should have come, and did not."""
        return max(self._due - len(self.times), 0)

    def wants(self, arrival: float) -> bool:
        """Whether a frame that arrives at this time is to be kept."""
        if self.stride == 1 or not self.times:
            return not self.is_complete
        due = self.times[0] + self._slot * self._interval_s + self._exposure_s
        return not self.is_complete and arrival >= due - self._exposure_s / 2

    def arrivals(self, count: int, now: float) -> list[float]:
        """When each of so many waiting frames came, at the latest."""
        return [now - behind * self._exposure_s for behind in reversed(range(count))]

    def add(self, pixels: NDArray[Any], arrival: float) -> None:
        """Keep a frame."""
        if self._pixels is None:
            self._pixels = np.empty((self._frames, *pixels.shape), pixels.dtype)
        began = arrival - self._exposure_s
        if self.times:  # No exposure can have begun before the last one's half way.
            began = max(began, self.times[-1] + self._exposure_s / 2)
        self._pixels[len(self.times)] = pixels
        self.times.append(began)
        passed = round((began - self.times[0]) / self._interval_s) if self.stride > 1 else 0
        self._slot = max(self._slot, passed) + 1

    def stop(self, now: float) -> None:
        """It was stopped on request, so the frames after now were not dropped."""
        self.fault = STOPPED
        elapsed_s = now - self.times[0] - self._exposure_s if self.times else 0.0
        self._due = min(math.floor(elapsed_s / self._interval_s), self._frames)
