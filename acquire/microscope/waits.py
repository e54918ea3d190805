"""Waiting for devices: a stop ends it, and other work fills it."""

import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from ..errors import StoppedError

_POLL_S = 0.002
# An Event's wait is rounded up to 15.6 ms on Windows, so waits sleep, and look for a stop between.
_SLICE_S = 0.02


class Waits:
    """Every wait of one microscope.

    Attributes
    ----------
    chores
        Work that is done in place of sleeping, such as fetching the last image.
    settled_s
        All the time so far in which it slept only to let the drives settle.
    """

    def __init__(self, stop: threading.Event) -> None:
        self._stop = stop
        self._still_at = 0.0
        self.chores: deque[Callable[[], object]] = deque()
        self.settled_s = 0.0

    def check_stop(self) -> None:
        """Raise `StoppedError` if the run is being stopped."""
        if self._stop.is_set():
            raise StoppedError("Stopped before the exposure.")

    @contextmanager
    def uninterrupted(self) -> Iterator[None]:
        """Let a short move end even though the run is being stopped."""
        stop, self._stop = self._stop, threading.Event()
        try:
            yield
        finally:
            self._stop = stop

    def until(self, done: Callable[[], bool], timeout_s: float) -> bool:
        """Poll `done`. Return whether it came true in time."""
        deadline = time.perf_counter() + timeout_s
        while not done():
            if time.perf_counter() > deadline:
                return False
            self.check_stop()
            if self.chores:
                self.chores.popleft()()
            else:
                time.sleep(_POLL_S)
        return True

    def settle_until(self, still_at: float) -> None:
        """Note that a drive sways until this reading of `time.perf_counter`."""
        self._still_at = max(self._still_at, still_at)

    def settle(self) -> None:
        """Wait out whatever remains of the drives' settling times."""
        self.check_stop()
        while (began := time.perf_counter()) < self._still_at:
            time.sleep(min(self._still_at - began, _SLICE_S))
            self.settled_s += time.perf_counter() - began
            self.check_stop()
