"""The session's time, simulated or real."""

import hashlib
import platform
import sys
import time
from pathlib import Path
from typing import Protocol

from ..events import Clocked

_BOOT_ID = Path("/proc/sys/kernel/random/boot_id")
_READING_S = 60.0


class Clock(Protocol):
    """Seconds of microscope time since the session began."""

    lags: bool
    """Results arrive while the microscope works on. Otherwise each is known at once."""

    def start(self, seconds: float, clocked: Clocked | None = None) -> None:
        """Run on from the log's last time, and its last reading of the computer's clocks."""
        ...

    def reading(self) -> Clocked | None:
        """A reading for the log, if one is due."""
        return None

    def now(self) -> float:
        """The time."""
        ...

    def spend(self, cost_s: float) -> None:
        """Account for work with this forecast, which has just been done."""
        ...

    def skip_to(self, seconds: float) -> None:
        """Move on to a later time, through which the microscope would only stand idle."""
        ...


class SimulatedClock(Clock):
    """Time that passes by the plan's `timing` alone, so that a run is fast and repeatable."""

    lags = False

    def __init__(self) -> None:
        self._seconds = 0.0

    def start(self, seconds: float, clocked: Clocked | None = None) -> None:
        self._seconds = seconds

    def now(self) -> float:
        return self._seconds

    def spend(self, cost_s: float) -> None:
        self._seconds += cost_s

    def skip_to(self, seconds: float) -> None:
        self._seconds = max(self._seconds, seconds)


class RealClock(Clock):
    """The time for which the microscope has worked. It stands still in a pause."""

    lags = True

    def __init__(self) -> None:
        self._origin = time.perf_counter()

    def start(self, seconds: float, clocked: Clocked | None = None) -> None:
        self._origin = time.perf_counter() - seconds

    def now(self) -> float:
        return time.perf_counter() - self._origin

    def spend(self, cost_s: float) -> None:
        """The time has already passed."""

    def skip_to(self, seconds: float) -> None:
        self.start(max(self.now(), seconds))


class SampleClock(Clock):
    """The time of living cells, which goes on through a pause, a crash and the computer's sleep.

    It counts the computer's uptime, which no change of the date or the time of day affects. Only
    across a reboot is there nothing to go by but the date.
    """

    lags = True

    def __init__(self) -> None:
        self._origin: float | None = None
        self._read_s = -_READING_S

    def start(self, seconds: float, clocked: Clocked | None = None) -> None:
        if self._origin is None:
            now = self._read(seconds)
            if clocked is not None:
                seconds = max(seconds, clocked.seconds + seconds_between(clocked, now))
            self._origin = now.uptime_s - seconds

    def reading(self) -> Clocked | None:
        if (seconds := self.now()) < self._read_s + _READING_S:
            return None
        self._read_s = seconds
        return self._read(seconds)

    def now(self) -> float:
        return 0.0 if self._origin is None else uptime_s() - self._origin

    def spend(self, cost_s: float) -> None:
        """The time has already passed."""

    def skip_to(self, seconds: float) -> None:
        """The cells cannot be hurried."""

    @staticmethod
    def _read(seconds: float) -> Clocked:
        boot = _BOOT_ID.read_text("ascii") if _BOOT_ID.exists() else ""
        computer = hashlib.sha256(f"{platform.node()} {boot}".encode()).hexdigest()[:12]
        return Clocked(seconds=seconds, utc_s=time.time(), uptime_s=uptime_s(), computer=computer)


def uptime_s() -> float:
    """The seconds since the computer was started, with those in which it slept."""
    if sys.platform == "win32":
        return time.perf_counter()
    return time.clock_gettime(getattr(time, "CLOCK_BOOTTIME", time.CLOCK_MONOTONIC))


def seconds_between(then: Clocked, now: Clocked) -> float:
    """The time that has really passed between two readings.

    Where boots have no identity, one is ruled out if the dates leave no room for it.
    """
    by_date_s, by_uptime_s = now.utc_s - then.utc_s, now.uptime_s - then.uptime_s
    if now.computer != then.computer:
        return max(by_date_s, 0)
    if by_uptime_s >= 0 and (_BOOT_ID.exists() or by_date_s < now.uptime_s):
        return by_uptime_s
    return max(by_date_s, now.uptime_s)
