"""The only code that moves the stage, the focus drive, the piezo, the lock or the nosepiece."""

import math
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress

from ..errors import HardwareError
from .calls import Call
from .errands import Way
from .link import Link
from .lock_switch import LockSwitch
from .moves import Move, Mover
from .readings import Readings
from .rig import Rig
from .rig_keys import within
from .routes import Ground, Place, distance_um
from .waits import Waits

_OFFSET_TOLERANCE = 1.0  # In the lock offset's own units.
_NO_STEP_UM = 0.01  # Less than the smallest step of a focus drive.


class Stage:
    """Checks each target, moves by the device's name, and waits until it reads back.

    A *height* is the focus drive's Z plus what a piezo adds by standing off its middle.

    Attributes
    ----------
    place, left_z_um
        Where the run last saw the stage and the focus drive. None if that is not known.
    """

    def __init__(self, link: Link, rig: Rig, ground: Ground, stop: threading.Event) -> None:
        self._link = link
        self._rig = rig
        self._ground = ground
        self._devices = rig.devices
        self._travel = rig.travel
        self.waits = Waits(stop)
        self.readings = Readings(link)
        self.lock = LockSwitch(link, rig, self.readings, self.waits)
        self._mover = Mover(link, self.readings, self.waits, rig.timeout_s)
        self.place: Place | None = None
        self.left_z_um: float | None = None
        self._is_piezo_ahead = False
        self._sent_z_um: float | None = None
        self._lock_offset: float | None = None

    def go_by(self, rig: Rig) -> None:
        """Follow other settling times from now on."""
        self._travel = rig.travel

    @property
    def lost(self) -> bool:
        """Whether the core can no longer be reached."""
        return self._link.closed

    @property
    def has_failed(self) -> bool:
        """Whether the latest move did not arrive, so that the way may be blocked."""
        return self._mover.has_failed

    def position_um(self, device: str | None, since: float = math.inf) -> float:
        """Where a one-axis drive is. A reading that was taken after `since` will do."""
        return self.readings.ask(("getPosition", device), since=since)[0]

    def height_um(self, since: float = math.inf) -> float:
        """Where the lens is. Only a lock can leave the piezo off its middle."""
        z_um = self.position_um(self._devices.z, since)
        return z_um + self._lift_um(since)

    def _lift_um(self, since: float = math.inf) -> float:
        if not self._rig.lock_may_move_piezo:
            return 0.0
        return self._rig.lift_um(self.position_um(self._devices.piezo, since))

    def resting_z_um(self, since: float) -> float:
        """Where the focus drive was last sent, if it still stands there, or else where it is.

        Going back to the height that is read back would add the drive's error at every stack.
        """
        now_um = self.position_um(self._devices.z, since)
        sent_um = now_um if self._sent_z_um is None else self._sent_z_um
        return sent_um if abs(sent_um - now_um) <= self._travel.z_tolerance_um else now_um

    def note_refocusing(self) -> None:
        """The lock is about to move the lens by itself."""
        self._sent_z_um = self.left_z_um = None
        self.readings.forget(("getPosition", self._devices.z), ("getPosition", self._devices.piezo))

    def come_to_rest(self) -> None:
        """Wait out a move that began before a pause, or by someone's hand."""
        self._is_piezo_ahead = False
        self.lock.distrust()
        self.readings.forget()
        drives = self._devices.xy, self._devices.z, self._devices.piezo
        busy = [("deviceBusy", name) for name in drives if name]
        if not self.waits.until(lambda: not any(self._link.batch(busy)), 6 * self._rig.timeout_s):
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

    def travel(self, start: Place, stops: list[Place], way: Way, with_z_um: float | None) -> None:
        """Follow a route, confirming each stop. Z and the piezo join the first leg."""
        z_moves = [] if with_z_um is None else self._z_moves(with_z_um)
        piezo_moves = []
        if way.piezo_um is not None and stops:
            piezo_moves.append(self._piezo_move(way.piezo_um))
            self._is_piezo_ahead = True
        once_sent = way.once_sent
        for stop in stops:
            self.place = None
            expected_s = distance_um(start, stop) / 1000 / self._travel.slowest_mm_per_s
            tolerance_um = self._travel.tolerance_um
            leg = Move(self._devices.xy, stop, tolerance_um, expected_s, self._travel.settle_s)
            self._mover.make(
                leg, *z_moves, *piezo_moves, once_sent=once_sent, on_the_way=way.on_the_way
            )
            self._note_arrival(z_moves)
            z_moves = piezo_moves = []
            once_sent = None
            start = self.place = stop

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
        """Send the focus drive itself to `z_um`."""
        if moves := self._z_moves(z_um, tolerance_um):
            self._mover.make(*moves)
            self._note_arrival(moves)

    def move_to_height(self, height_um: float) -> None:
        """Bring the lens there with the piezo in its middle, never by way of a nearer height."""
        self.check_z(height_um)
        if self._rig.lock_may_move_piezo:
            self.lock.release()
        lift_um = self._lift_um()
        is_off_middle = abs(lift_um) > _NO_STEP_UM
        if is_off_middle and lift_um * self._rig.z_sign > 0:
            self.move_piezo(self._rig.piezo_middle_um)
            is_off_middle = False
        self.move_z(height_um)
        if is_off_middle:
            self.move_piezo(self._rig.piezo_middle_um)

    def _z_moves(self, z_um: float, tolerance_um: float | None = None) -> list[Move]:
        """With the lock let go: the checked move to `z_um`, unless the drive is there."""
        travel, drive = self._travel, self._devices.z
        self.check_z(z_um)
        assert drive is not None
        self.lock.release()
        from_um = self.position_um(drive) if self.left_z_um is None else self.left_z_um
        step_um = abs(z_um - from_um)
        self._sent_z_um = z_um
        if step_um < _NO_STEP_UM and abs(z_um - self.position_um(drive)) < _NO_STEP_UM:
            self.left_z_um = z_um
            return []
        self.left_z_um = None
        is_short = step_um <= self._rig.focus.max_stack_um
        settle_s = travel.short_settle_s if is_short else travel.settle_s
        expected_s = step_um / travel.slowest_z_um_per_s
        return [Move(drive, (z_um,), self._z_tolerance(tolerance_um), expected_s, settle_s)]

    def _z_tolerance(self, tolerance_um: float | None) -> float:
        return min(tolerance_um or math.inf, self._travel.z_tolerance_um)

    def _note_arrival(self, z_moves: list[Move]) -> None:
        for move in z_moves:
            self.left_z_um = self.position_um(move.device, since=0)

    def check_piezo(self, place_um: float) -> None:
        """Refuse a place that is outside the piezo's limits."""
        ends = self._rig.limits.piezo_um
        if ends is None or not within(place_um, ends):
            raise HardwareError(
                f"Refused to send {self._devices.piezo} to {place_um:.1f} µm, outside "
                f"limits.piezo_um, {list(ends or ())}. Set it to the middle of its range, and "
                "focus again."
            )

    def move_piezo(self, place_um: float, tolerance_um: float | None = None) -> None:
        """Send the piezo there, unless it went during the stage's move and has read back."""
        move = self._piezo_move(place_um, tolerance_um)
        is_there = (
            self._is_piezo_ahead
            and abs(self.position_um(move.device, since=0) - place_um) < _NO_STEP_UM
        )
        if not is_there:
            self._mover.make(move)
        self._is_piezo_ahead = False

    def _piezo_move(self, place_um: float, tolerance_um: float | None = None) -> Move:
        self.check_piezo(place_um)
        assert self._devices.piezo is not None
        tolerance_um = self._z_tolerance(tolerance_um)
        settle_s = self._travel.short_settle_s
        return Move(self._devices.piezo, (place_um,), tolerance_um, settle_s=settle_s)

    @contextmanager
    def ending_with(self, going_back: Callable[[], object]) -> Iterator[None]:
        """Make a short move at the end, even after a stop, unless the way may be blocked."""
        try:
            yield
        except BaseException:
            if not self.lost and not self.has_failed:
                with suppress(HardwareError), self.waits.uninterrupted():
                    going_back()
            raise
        with self.waits.uninterrupted():
            going_back()

    def recall_piezo(self) -> None:
        """Bring back a piezo that was sent ahead for a stack which was then not taken."""
        if self._is_piezo_ahead:
            self._is_piezo_ahead = False
            self.move_piezo(self._rig.piezo_middle_um)

    @contextmanager
    def stepping_on_triggers(self, places_um: Sequence[float]) -> Iterator[None]:
        """Let the stacks' drive go through these places, one for each frame of the camera."""
        drive = self._devices.piezo or self._devices.z
        for place_um in places_um:
            (self.check_piezo if self._devices.piezo else self.check_z)(place_um)
        stop: Call = ("stopStageSequence", drive)
        try:
            self._link.batch(
                [
                    ("loadStageSequence", drive, [float(one) for one in places_um]),
                    ("onExit", "drive's sequence", [stop]),
                    ("startStageSequence", drive),
                ]
            )
            yield
        finally:
            self.left_z_um = None
            if not self.lost:
                self._link.batch([stop, ("onExit", "drive's sequence", [])])

    def move_lock_offset(self, value: float) -> bool:
        """Move the lock's offset, unless it is there already. Return whether it was moved.

        Its units are its own, and `Heights` has checked `value`.
        """
        device = self._devices.lock_offset
        assert device is not None
        if (
            value == self._lock_offset
            and abs(self.position_um(device) - value) <= _OFFSET_TOLERANCE
        ):
            return False
        self._lock_offset = None
        self._mover.make(Move(device, (value,), _OFFSET_TOLERANCE, self._rig.timeout_s))
        self.waits.settle_until(time.perf_counter() + self._travel.settle_s)
        self._lock_offset = value
        return True

    def turn(self, label: str) -> None:
        """Turn the nosepiece. The caller has retracted the lens, and knows that the way is dry."""
        device = self._devices.objective
        self.waits.check_stop()
        self._link.call("setProperty", device, "Label", label)
        questions = [("deviceBusy", device), ("getProperty", device, "Label")]
        if not self.waits.until(
            lambda: self._link.batch(questions) == [False, label], self._rig.timeout_s
        ):
            raise HardwareError(
                f"{device} did not come to rest at {label}. The lens stays retracted: look at the "
                "nosepiece, and change the objective by hand."
            )
