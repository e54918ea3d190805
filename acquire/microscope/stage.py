"""The only code that moves the stage, the focus drive, the piezo, the lock or the nosepiece."""

import math
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from ..errors import HardwareError, StoppedError
from .link import Link
from .rig import Rig, within
from .routes import Ground, Place, distance_um

_OFFSET_TOLERANCE = 1.0  # In the lock offset's own units.
_BRAKING_S = 1.0


class Stage:
    """Checks each target, moves by the device's name, and waits until it reads back."""

    def __init__(self, link: Link, rig: Rig, ground: Ground, stop: threading.Event) -> None:
        self._link, self._rig, self._ground, self._stop = link, rig, ground, stop
        self._devices, self._travel = rig.devices, rig.travel
        self.target: Place | None = None  # The last place that the stage was seen to reach.
        # A lock can report "off" while it is on, so it is told to let go whenever it may be on.
        self._lock_may_be_on = bool(rig.devices.lock)
        self._lock_offset: float | None = None
        self._sent: dict[str | None, list[float]] = {}
        self.has_failed = False  # The latest move did not arrive, so the way may be blocked.

    @property
    def lost(self) -> bool:
        """Whether the core can no longer be reached."""
        return self._link.closed

    def z_um(self) -> float:
        return self._link.call("getPosition", self._devices.z)

    def piezo_um(self) -> float:
        return self._link.call("getPosition", self._devices.piezo)

    def resting_z_um(self) -> float:
        """Where the focus drive was last sent, if it still stands there, or else where it is.

        Going back to the height that is read back would add the drive's error at every stack.
        """
        now_um = self.z_um()
        sent_um = self._sent.get(self._devices.z, [now_um])[0]
        return sent_um if abs(sent_um - now_um) <= self._travel.z_tolerance_um else now_um

    @contextmanager
    def uninterrupted(self) -> Iterator[None]:
        """Let a short move end even though the run is being stopped."""
        stop, self._stop = self._stop, threading.Event()
        try:
            yield
        finally:
            self._stop = stop

    def pause(self, seconds: float) -> None:
        """Wait, unless the run is being stopped."""
        if self._stop.wait(seconds):
            raise StoppedError("Stopped before the exposure.")

    def wait_for(self, done: Callable[[], bool], timeout_s: float) -> bool:
        """Poll `done`, quickly at first. Return whether it came true in time."""
        started = time.monotonic()
        while not done():
            if (waited_s := time.monotonic() - started) > timeout_s:
                return False
            self.pause(min(0.001 + waited_s / 10, 0.02))
        return True

    def come_to_rest(self) -> None:
        """Wait out a move that began before a pause, or by someone's hand."""
        self._lock_may_be_on = bool(self._devices.lock)
        drives = self._devices.xy, self._devices.z, self._devices.piezo
        busy = [("deviceBusy", name) for name in drives if name]
        if not self.wait_for(lambda: not any(self._link.batch(busy)), 6 * self._rig.timeout_s):
            raise HardwareError(
                "The stage or the focus drive keeps reporting that it is busy. "
                "Let go of the joystick, and check the controller."
            )

    def route(self, start: Place, end: Place) -> list[Place]:
        """The stops of a move, no further apart than the rig allows. Moves nothing."""
        stops = [start]
        for x_um, y_um in self._ground.route(start, end):
            x0, y0 = stops[-1]
            count = math.ceil(distance_um((x0, y0), (x_um, y_um)) / (self._travel.step_um or 1e12))
            shares = [step / count for step in range(1, count)]
            stops += [(x0 + (x_um - x0) * s, y0 + (y_um - y0) * s) for s in shares]
            stops.append((x_um, y_um))
        return stops[1:]

    def travel(self, start: Place, stops: list[Place]) -> None:
        """Follow a route, confirming each stop."""
        for stop in stops:
            self._move(
                ("setXYPosition", self._devices.xy, *map(float, stop)),
                ("getXPosition", "getYPosition"),
                distance_um(start, stop) / 1000 / self._travel.slowest_mm_per_s,
                self._travel.tolerance_um,
            )
            start = self.target = stop

    def check_z(self, z_um: float) -> None:
        """Refuse a height that is outside the limits."""
        ends = self._rig.limits.z_um
        if ends is None or not within(z_um, ends):
            raise HardwareError(
                f"Refused to send {self._devices.z} to {z_um:.1f} µm, outside limits.z_um, "
                f"{list(ends or ())}. Focus on the plate again, and correct the stored Z, the "
                "focus points or the limits."
            )

    def move_z(self, z_um: float, tolerance_um: float | None = None) -> None:
        self.check_z(z_um)
        self.release_lock()
        self._move(
            ("setPosition", self._devices.z, float(z_um)),
            ("getPosition",),
            abs(z_um - self.z_um()) / self._travel.slowest_z_um_per_s,
            min(tolerance_um or math.inf, self._travel.z_tolerance_um),
        )

    def move_piezo(self, place_um: float, tolerance_um: float | None = None) -> None:
        device, ends = self._devices.piezo, self._rig.limits.piezo_um
        if ends is None or not within(place_um, ends):
            raise HardwareError(
                f"Refused to send {device} to {place_um:.1f} µm, outside limits.piezo_um, "
                f"{list(ends or ())}. Set it to the middle of its range, and focus again."
            )
        tolerance_um = min(tolerance_um or math.inf, self._travel.z_tolerance_um)
        self._move(("setPosition", device, float(place_um)), ("getPosition",), 0, tolerance_um)

    def move_lock_offset(self, value: float) -> bool:
        """Move the lock's offset, unless it is there already. Return whether it was moved.

        Its units are its own, and `Heights` has checked `value`.
        """
        device = self._devices.lock_offset
        is_near = abs(self._link.call("getPosition", device) - value) <= _OFFSET_TOLERANCE
        if is_near and value == self._lock_offset:
            return False
        self._lock_offset = None
        command = ("setPosition", device, float(value))
        self._move(command, ("getPosition",), self._rig.timeout_s, _OFFSET_TOLERANCE)
        self._lock_offset = value
        return True

    def turn(self, label: str) -> None:
        """Turn the nosepiece. The caller has retracted the lens, and knows that the way is dry."""
        device = self._devices.objective
        self.pause(0)
        self._link.call("setProperty", device, "Label", label)
        questions = [("deviceBusy", device), ("getProperty", device, "Label")]
        if not self.wait_for(
            lambda: self._link.batch(questions) == [False, label], self._rig.timeout_s
        ):
            raise HardwareError(
                f"{device} did not come to rest at {label}. The lens stays retracted: look at the "
                "nosepiece, and change the objective by hand."
            )

    def lock_engaged(self) -> bool:
        self._select_lock()
        return self._link.call("isContinuousFocusEnabled")

    def locked(self) -> bool:
        return self.lock_engaged() and self._link.call("isContinuousFocusLocked")

    def engage_lock(self) -> None:
        self.pause(0)
        self._select_lock()
        self._lock_may_be_on = True
        self._sent.pop(self._devices.z, None)
        self._link.call("enableContinuousFocus", True)

    def release_lock(self) -> None:
        is_engaged = self.lock_engaged()
        if not (is_engaged or self._lock_may_be_on):
            return
        if not self._devices.lock:
            raise HardwareError(
                f"A focus lock is engaged, so {self._devices.z} will not be driven. "
                "Switch the lock off, and name it under devices.lock in the rig file."
            )
        self._link.call("enableContinuousFocus", False)
        if not self.wait_for(lambda: not self.lock_engaged(), self._rig.timeout_s):
            raise HardwareError(
                f"The focus lock {self._devices.lock} does not answer: it was switched off, but "
                f"still reports that it is on, so {self._devices.z} will not be driven. Switch it "
                "off by hand, and restart Micro-Manager if it goes on showing the wrong state."
            )
        self._lock_may_be_on = False

    def _select_lock(self) -> None:
        # The core's lock calls take no name, and a preset may have changed its default.
        if self._devices.lock:
            self._link.call("setAutoFocusDevice", self._devices.lock)

    def _move(
        self, command: tuple, getters: tuple[str, ...], expected_s: float, tolerance: float
    ) -> None:
        _, device, *target = command
        questions = [("deviceBusy", device), *((getter, device) for getter in getters)]
        now: list[float] = []
        self._sent[device] = target

        def arrived() -> bool:
            # Some drives report idle at once, so the position must agree too.
            busy, *now[:] = self._link.batch(questions)
            errors = (abs(a - b) for a, b in zip(now, target, strict=True))
            return not busy and all(error <= tolerance for error in errors)

        self.pause(0)
        timeout_s, self.has_failed = self._rig.timeout_s + expected_s, False
        try:
            self._link.call(*command, extra_s=expected_s)  # Some drivers return only on arrival.
            if not self.wait_for(arrived, timeout_s):
                wanted, where = (", ".join(f"{v:.1f}" for v in vs) for vs in (target, now))
                raise HardwareError(
                    f"{device} did not come to rest at {wanted} "
                    f"within {timeout_s:.1f} s; it is at {where}. Check for an obstruction or a "
                    "limit switch. For a slow or coarse drive, set its speed or tolerance under "
                    "`travel` in the rig file."
                )
        except HardwareError as error:
            self.has_failed = True
            if self._halt(device):
                raise
            raise type(error)(
                f"{error} {device} could not be stopped and may still be moving: "
                "stop it at its controller."
            ) from None

    def _halt(self, device: str) -> bool:
        """Tell a drive to stop, and return whether it did. Some drivers have no such command."""
        with suppress(HardwareError, StoppedError):
            self._link.call("stop", device)
            return self.wait_for(lambda: not self._link.call("deviceBusy", device), _BRAKING_S)
        return False
