"""A modelled camera's sequence of frames, whose triggers step the piezo."""

from collections import deque
from collections.abc import Sequence
from typing import Any

from numpy.typing import NDArray
from timed_devices import Devices
from timed_sample import Sample


class Stream:
    """The frames of a sequence acquisition, worked out as time passes and without a thread.

    A sequence pays a snap's overhead once. The end of each exposure triggers the piezo's next
    step, if its sequence runs, and the next exposure waits for that step. A frame reaches the
    buffer one transfer later, while the next is exposed.
    """

    def __init__(self, devices: Devices, sample: Sample) -> None:
        self._devices = devices
        self._sample = sample
        self._buffer: deque[tuple[float, NDArray[Any]]] = deque()  # With the time of arrival.
        self._piezo_steps_um: deque[float] = deque()
        self._frames_left = 0
        self._exposure_ms = 0.0
        self._period_s = 0.0
        self._start_s = 0.0  # Of the next exposure, or of the one under way.
        self._first_defocus_um: float | None = None  # Known once that exposure has begun.
        self._last_arrival_s = -1.0
        self._closes_shutter = False

    def start_piezo(self, places_um: Sequence[float], time_s: float) -> None:
        """Go to the first place. Each trigger goes on to the next, and from the last around."""
        self._piezo_steps_um = deque(places_um)
        self._step_piezo(time_s)

    def stop_piezo(self) -> None:
        self._piezo_steps_um.clear()

    def start(
        self,
        frames: int,
        exposure_ms: float,
        interval_ms: float,
        time_s: float,
        *,
        closes_shutter: bool,
    ) -> None:
        speeds = self._devices.speeds
        step_s = speeds.piezo_s if self._piezo_steps_um else 0.0
        self._period_s = max(exposure_ms / 1000 + step_s, interval_ms / 1000, speeds.transfer_s)
        self._frames_left = frames
        self._exposure_ms = exposure_ms
        self._start_s = time_s + speeds.snap_s
        self._first_defocus_um = None
        self._closes_shutter = closes_shutter
        self.clear()

    def stop(self, time_s: float) -> None:
        """End the sequence. A frame that is being exposed is lost."""
        self._frames_left = 0
        self._last_arrival_s = min(self._last_arrival_s, time_s)
        if self._closes_shutter:
            self._devices.switch_shutter(False, time_s)
            self._closes_shutter = False

    def advance(self, time_s: float) -> None:
        """Take the frames that are due. Call it before anything else changes the devices."""
        while self._frames_left and self._start_s <= time_s:
            if self._first_defocus_um is None:
                self._first_defocus_um = self._devices.defocus_um(self._start_s)
            end_s = self._start_s + self._exposure_ms / 1000
            if end_s > time_s:
                return
            view = self._devices.view(self._start_s, end_s, self._first_defocus_um)
            arrival_s = end_s + self._devices.speeds.transfer_s
            self._buffer.append((arrival_s, self._sample.expose(view, self._exposure_ms)))
            self._step_piezo(end_s)
            self._start_s += self._period_s
            self._first_defocus_um = None
            self._frames_left -= 1
            if not self._frames_left:
                self.stop(end_s)
            self._last_arrival_s = arrival_s

    def is_running(self, time_s: float) -> bool:
        return self._frames_left > 0 or time_s < self._last_arrival_s

    def waiting(self, time_s: float) -> int:
        """How many frames are in the buffer."""
        return sum(arrival_s <= time_s for arrival_s, _ in self._buffer)

    def pop(self, time_s: float) -> NDArray[Any]:
        if not self.waiting(time_s):
            raise RuntimeError("Circular buffer is empty.")
        return self._buffer.popleft()[1]

    def clear(self) -> None:
        self._buffer.clear()

    def _step_piezo(self, time_s: float) -> None:
        if self._piezo_steps_um:
            self._devices.move_piezo(self._piezo_steps_um[0], time_s)
            self._piezo_steps_um.rotate(-1)
