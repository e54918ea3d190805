"""The physics of a modelled microscope: where each part is at any moment, and what the camera sees.

Nothing here waits or reads a clock. Every method is told the time, and `timed_core.py` does the
waiting. The figures are assumptions, but for A's moves (mmCoreAndDevices issue 826) and B's
queries (ASI's note on settling).
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

Glass = Callable[[float, float], float]
"""The height in µm at which the sample is sharp, given the stage's x and y."""

PIEZO_RANGE_UM = (0.0, 100.0)
PIEZO_MIDDLE_UM = sum(PIEZO_RANGE_UM) / 2
LOCKED_REPORT_S = 1.0  # Under its lock, the focus drive updates its reading only this often.
_STILL_UM = 0.1  # A focus that changes by more than this during an exposure has moved.


@dataclass(frozen=True)
class Speeds:
    """The seconds that a rig's parts take.

    Attributes
    ----------
    query_s
        Any command or question that reaches a motorised device.
    move_s, stage_mm_per_s
        A move of the stage takes the first, plus its length at the second.
    snap_s
        What a snap takes beyond its exposure. A sequence pays it once.
    lock_s
        From switching the lock on until it holds. None if the rig has no lock.
    """

    query_s: float = 0.0
    move_s: float = 0.0
    stage_mm_per_s: float = math.inf
    z_s: float = 0.0
    piezo_s: float = 0.0
    wheel_s: float = 0.0
    shutter_s: float = 0.0
    snap_s: float = 0.0
    transfer_s: float = 0.0
    lock_s: float | None = None


RIGS = {
    # Like a Nikon Ti2 with its lock.
    "A": Speeds(
        query_s=0.001,
        move_s=0.2,
        stage_mm_per_s=12,
        z_s=0.06,
        piezo_s=0.015,
        wheel_s=0.06,
        shutter_s=0.005,
        snap_s=0.10,
        transfer_s=0.025,
        lock_s=0.5,
    ),
    # Like an ASI stage on a serial line, with a focus map.
    "B": Speeds(
        query_s=0.012,
        move_s=0.1,
        stage_mm_per_s=7,
        z_s=0.08,
        piezo_s=0.015,
        wheel_s=0.06,
        shutter_s=0.012,
        snap_s=0.04,
        transfer_s=0.025,
    ),
    "instant": Speeds(),
}


class Axis:
    """One coordinate, which moves evenly from where it was to where it was last sent."""

    def __init__(self, position: float) -> None:
        self.origin = position
        self.target = position
        self.start_s = -math.inf
        self.end_s = -math.inf

    def at(self, time_s: float) -> float:
        if time_s >= self.end_s:
            return self.target
        if time_s <= self.start_s:
            return self.origin
        share = (time_s - self.start_s) / (self.end_s - self.start_s)
        return self.origin + share * (self.target - self.origin)

    def is_moving(self, time_s: float) -> bool:
        return time_s < self.end_s

    def send(self, target: float, time_s: float, duration_s: float) -> None:
        """Start a move. Being sent to the present target again changes nothing."""
        if target == self.target:
            return
        self.origin = self.at(time_s)
        self.target = target
        self.start_s = time_s
        self.end_s = time_s + duration_s

    def halt(self, time_s: float) -> None:
        self.target = self.at(time_s)
        self.end_s = min(self.end_s, time_s)


@dataclass(frozen=True)
class View:
    """The state of the microscope during one exposure.

    Attributes
    ----------
    slot
        The filter wheel's position.
    fault
        What spoiled the exposure, wherever the stage was. None if nothing did.
    """

    x_um: float
    y_um: float
    defocus_um: float
    slot: int
    fault: str | None


class Devices:
    """A stage, a focus drive, a piezo, a filter wheel, a shutter and perhaps a lock.

    They start in focus at (0, 0), with the shutter closed and the lock off. The piezo's distance
    from its middle adds to the drive's height, so a lock that is on works against the piezo.
    """

    def __init__(self, speeds: Speeds, glass: Glass) -> None:
        self.speeds = speeds
        self._glass = glass
        self.x = Axis(0.0)
        self.y = Axis(0.0)
        self.z = Axis(glass(0.0, 0.0))
        self.piezo = Axis(PIEZO_MIDDLE_UM)
        self.wheel = Axis(0)
        self.shutter = Axis(0)  # 1 is open.
        self.lock = Axis(0)  # It goes from 0 to 1 as the lock pulls the drive to the glass.
        self._reported_z_um = self.z.target
        self._reported_s = -math.inf

    def move_stage(self, x_um: float, y_um: float, time_s: float) -> None:
        length_mm = math.hypot(x_um - self.x.at(time_s), y_um - self.y.at(time_s)) / 1000
        duration_s = self.speeds.move_s + length_mm / self.speeds.stage_mm_per_s
        self.x.send(x_um, time_s, duration_s)
        self.y.send(y_um, time_s, duration_s)

    def move_z(self, z_um: float, time_s: float) -> None:
        if self.is_lock_on:
            raise RuntimeError("The focus drive cannot be moved while the lock is on")
        self.z.send(z_um, time_s, self.speeds.z_s)

    def move_piezo(self, place_um: float, time_s: float) -> None:
        if not PIEZO_RANGE_UM[0] <= place_um <= PIEZO_RANGE_UM[1]:
            raise RuntimeError(f"{place_um} µm is outside the piezo's range")
        self.piezo.send(place_um, time_s, self.speeds.piezo_s)

    def turn_wheel(self, slot: int, time_s: float) -> None:
        self.wheel.send(slot, time_s, self.speeds.wheel_s)

    def switch_shutter(self, is_open: bool, time_s: float) -> None:
        self.shutter.send(int(is_open), time_s, self.speeds.shutter_s)

    def switch_lock(self, is_on: bool, time_s: float) -> None:
        if self.speeds.lock_s is None or is_on == self.is_lock_on:
            return
        if is_on:
            self.z.halt(time_s)
            self._reported_z_um = self.z.target
            self._reported_s = time_s
            self.lock.send(1, time_s, self.speeds.lock_s)
        else:
            self.z = Axis(self.z_um(time_s))
            self.lock = Axis(0)

    @property
    def is_lock_on(self) -> bool:
        return self.lock.target == 1

    def slot(self, time_s: float) -> int:
        """The wheel's position, which is the nearest one while it turns."""
        return round(self.wheel.at(time_s))

    def z_um(self, time_s: float) -> float:
        """Where the focus drive really is."""
        free_um = self.z.at(time_s)
        return free_um + self.lock.at(time_s) * (self._sharp_z_um(time_s) - free_um)

    def reported_z_um(self, time_s: float) -> float:
        """Where the focus drive says that it is."""
        self.update_report(time_s)
        return self._reported_z_um if self.is_lock_on else self.z_um(time_s)

    def update_report(self, time_s: float) -> None:
        """Take the drive's latest reading. Call it before any command, which forgets the past."""
        tick_s = time_s - time_s % LOCKED_REPORT_S
        if tick_s > self._reported_s:
            self._reported_z_um = self.z_um(tick_s)
            self._reported_s = tick_s

    def defocus_um(self, time_s: float) -> float:
        return self.z_um(time_s) - self._sharp_z_um(time_s)

    def view(self, start_s: float, end_s: float, first_defocus_um: float) -> View:
        """What the camera saw in an exposure that has just ended, and began at that defocus."""
        defocus_um = self.defocus_um(end_s)
        has_refocused = abs(defocus_um - first_defocus_um) > _STILL_UM
        faults = {
            "closed shutter": self.shutter.is_moving(start_s) or not self.shutter.target,
            "turning wheel": self.wheel.is_moving(start_s),
            "moving stage": self.x.is_moving(start_s) or self.y.is_moving(start_s),
            "moving focus": has_refocused,
        }
        fault = next((name for name, has_happened in faults.items() if has_happened), None)
        return View(self.x.at(end_s), self.y.at(end_s), defocus_um, self.slot(end_s), fault)

    def _sharp_z_um(self, time_s: float) -> float:
        """The height of the focus drive at which the sample would be sharp."""
        glass_um = self._glass(self.x.at(time_s), self.y.at(time_s))
        return glass_um - (self.piezo.at(time_s) - PIEZO_MIDDLE_UM)
