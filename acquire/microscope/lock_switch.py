"""Switching a hardware focus lock on and off, and leaving it as it was found."""

import math
from collections.abc import Callable

from ..errors import HardwareError
from .calls import Call
from .link import Link, LinkLostError
from .readings import Readings
from .rig import Rig
from .waits import Waits

IS_ENGAGED: Call = ("isContinuousFocusEnabled",)
IS_LOCKED: Call = ("isContinuousFocusLocked",)


class LockSwitch:
    """The core's calls for the lock. They take no device's name, so it is selected before each.

    Attributes
    ----------
    is_ours
        Whether the run has switched the lock on, and not yet off.
    was_found_on
        Whether it was on when the run took over.
    """

    def __init__(self, link: Link, rig: Rig, readings: Readings, waits: Waits) -> None:
        self._link = link
        self._rig = rig
        self._readings = readings
        self._waits = waits
        name = rig.devices.lock
        self._select: list[Call] = [("setAutoFocusDevice", name)] if name else []
        self._may_be_on = False
        self.is_ours = False
        self.was_found_on: bool | None = None
        self.distrust()

    def distrust(self) -> None:
        """A lock can report "off" while it is on, so the next release tells it to let go anyway."""
        self._may_be_on = bool(self._select)

    def note_as_found(self) -> None:
        """Note its state, before the run's first move."""
        if self.was_found_on is None:
            self.was_found_on = bool(self._select) and self.is_engaged()

    def is_engaged(self) -> bool:
        return self._readings.ask(*self._select, IS_ENGAGED)[-1]

    def is_locked(self, since: float = math.inf) -> bool:
        """Whether it is on, and has found the glass. Answers from `since` on will do."""
        is_engaged = self._readings.ask(*self._select, IS_ENGAGED, since=since)[-1]
        return is_engaged and self._readings.ask(IS_LOCKED, since=since)[0]

    def engage(self) -> None:
        """Switch it on. If the process is killed from now on, it is switched off."""
        self._waits.check_stop()
        self._may_be_on = self.is_ours = True
        self._readings.forget(IS_ENGAGED, IS_LOCKED)
        on_exit = [*self._select, ("enableContinuousFocus", False)]
        self._link.batch(
            [("onExit", "lock", on_exit), *self._select, ("enableContinuousFocus", True)]
        )

    def note_holding(self) -> None:
        """A lock that was found on may stay on, now that it is not hunting."""
        if self.was_found_on:
            self._link.call("onExit", "lock", [])

    def release(self) -> None:
        """Switch it off if it may be on, and see that it is off."""
        devices = self._rig.devices
        switch_off: list[Call] = [*self._select, ("enableContinuousFocus", False)]
        if self._may_be_on and self._rig.focus.method == "one-shot":
            succeeds(lambda: self._link.batch(switch_off))  # It may have no continuous mode.
            self._may_be_on = False
        if not (self._may_be_on or self.is_engaged()):
            return
        if not devices.lock:
            raise HardwareError(
                f"A focus lock is engaged, so {devices.z} will not be driven. "
                "Switch the lock off, and name it under devices.lock in the rig file."
            )
        # Under a lock, some drives report an old height.
        heights = [("getPosition", drive) for drive in (devices.z, devices.piezo)]
        self._readings.forget(IS_ENGAGED, IS_LOCKED, *heights)
        self._link.batch([*switch_off, ("onExit", "lock", [])])
        if not self._waits.until(lambda: not self.is_engaged(), self._rig.timeout_s):
            raise HardwareError(
                f"The focus lock {devices.lock} does not answer: it was switched off, but "
                f"still reports that it is on, so {devices.z} will not be driven. Switch it "
                "off by hand, and restart Micro-Manager if it goes on showing the wrong state."
            )
        self._may_be_on = self.is_ours = False

    def release_if_in_doubt(self) -> None:
        """Like `release`, but without a question to a lock that was seen to go off."""
        if self._may_be_on:
            self.release()

    def focus_once(self, offset: float | None) -> None:
        """Let a one-shot device find the glass.

        A Zeiss Definite Focus uses up its offset each time, and asking for it measures a new one
        (ZeissCAN29.cpp). So the offset is always set, and never read back.
        """
        devices = self._rig.devices
        self._waits.check_stop()
        calls = [] if offset is None else [("setPosition", devices.lock_offset, float(offset))]
        calls += [*self._select, ("fullFocus",), ("waitForDevice", devices.lock)]
        self._link.batch(calls, extra_s=self._rig.focus.lock.wait_s)


def succeeds(command: Callable[[], object]) -> bool:
    """Whether a focus device takes a command. Some refuse when the glass is out of their range."""
    try:
        command()
    except LinkLostError:
        raise
    except HardwareError:
        return False
    return True
