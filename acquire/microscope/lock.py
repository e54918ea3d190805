"""Hardware that finds the glass: a continuous lock, or one that focuses once when it is told to."""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from ..errors import HardwareError
from .lock_switch import IS_ENGAGED, succeeds
from .rig import Rig
from .rig_keys import within
from .stage import Stage

# A move of this many tolerances is no flicker of an encoder.
_PLAIN_STEP = 4
_SAME_READING_UM = 0.001


class _Hardware:
    """What both kinds have: bounds on where they take the lens.

    Parameters
    ----------
    is_safe
        Whether the lens may be at a height.
    other_drives
        The one-axis stages that the rig file does not name, and whose moves nothing would bound.
    """

    def __init__(
        self, rig: Rig, stage: Stage, is_safe: Callable[[float], bool], other_drives: Sequence[str]
    ) -> None:
        self._rig = rig
        self._stage = stage
        self._is_safe = is_safe
        self._other_drives = other_drives

    def has_strayed(self, since: float = math.inf) -> bool:
        """Whether the lens, or the piezo, is where it may not be."""
        rig, stage = self._rig, self._stage
        if not self._is_safe(stage.height_um(since)):
            return True
        if not rig.lock_may_move_piezo:
            return False
        assert rig.limits.piezo_um is not None
        return not within(stage.position_um(rig.devices.piezo, since=0), rig.limits.piezo_um)

    def _let_go(self) -> None:
        if not self._stage.lost:
            with self._stage.waits.uninterrupted():
                self._stage.lock.release()

    @contextmanager
    def _never_left_hunting(self) -> Iterator[None]:
        """Let the lock go if a fault or a stop ends the wait for it."""
        try:
            yield
        except BaseException:
            self._let_go()
            raise

    @contextmanager
    def _moving_only_named_drives(self) -> Iterator[None]:
        """End the run if the lock turns out to work through a drive that nothing watches."""
        rig, stage = self._rig, self._stage
        drives = [rig.devices.z, *self._other_drives] if self._other_drives else []
        questions = [("getPosition", drive) for drive in drives]
        before_um = stage.readings.ask(*questions)
        yield
        steps = zip(drives, before_um, stage.readings.ask(*questions), strict=True)
        least_um = _PLAIN_STEP * rig.travel.z_tolerance_um
        moved = [drive for drive, then_um, now_um in steps if abs(now_um - then_um) > least_um]
        if moved and abs(stage.position_um(rig.devices.z) - before_um[0]) < least_um / 2:
            raise HardwareError(
                f"The focus lock {rig.devices.lock} moves {moved[0]}, and not {rig.devices.z}. "
                "Name it under devices.piezo, with limits.piezo_um and focus.piezo_towards_sample, "
                "so that it is kept within limits."
            )


class OneShot(_Hardware):
    """Finds the glass once, as a Zeiss Definite Focus or an Olympus ZDC does."""

    def hold(self, offset: float | None) -> bool:
        """Focus from this height, at the device's `offset`. Return whether it found the glass."""
        self._stage.note_refocusing()
        with self._never_left_hunting(), self._moving_only_named_drives():
            has_found = succeeds(lambda: self._stage.lock.focus_once(offset))
        self._let_go()  # Some devices stay on afterwards.
        return has_found and not self.has_strayed()


class FocusLock(_Hardware):
    """Engages a continuous lock at the present height, and lets it go whenever it does not hold."""

    _is_tested = False
    _has_run_off = False
    _reports_late: bool | None = None
    """Whether Z goes on reading wrongly after the lock has let go. None until that is known."""

    def test(self) -> None:
        """Once, switch the lock on and off, and refuse one whose reported state does not follow.

        A Nikon Ti can go on reporting the state that it had at loading (mmCoreAndDevices issue
        982), and Z would then be driven against it. A lock that says that it is out of range
        stays untested, and is tried again at the next field.
        """
        if self._is_tested:
            return
        stage, rig = self._stage, self._rig
        stage.lock.release()
        height_um = stage.height_um()
        try:
            if not self.engage():
                return
            stage.waits.until(
                lambda: stage.lock.is_engaged() or self.has_strayed(), rig.focus.lock.wait_s
            )
            self._is_tested = stage.lock.is_engaged()
        finally:
            self._let_go()
        if not self._is_tested:
            raise HardwareError(
                f"The focus lock {rig.devices.lock} does not answer: it was switched on, but "
                "still reports that it is off. See that it is off at the microscope. Then focus "
                "on a well by hand, so that the glass is within its range, and check that "
                "Micro-Manager can switch it on and off. If not, restart Micro-Manager."
            )
        if abs(stage.height_um() - height_um) > rig.travel.z_tolerance_um:
            stage.move_to_height(height_um)

    def hold(self, offset: float | None) -> bool:
        """Lock at this height, and then go to the lock's `offset`. Return whether it holds."""
        stage = self._stage
        with self._never_left_hunting():
            with self._moving_only_named_drives():
                is_holding = self._find_glass()
            if not is_holding:
                self._let_go()
                return False
            # Some rigs take an offset only while the lock is on, and the lens follows it late.
            has_new_offset = offset is not None and stage.move_lock_offset(offset)
            if (has_new_offset or self._has_run_off) and not self._stands_still(is_locked=True):
                self._let_go()
                return False
        stage.lock.note_holding()
        return True

    def keep_in_bounds(self, since: float = math.inf) -> bool:
        """Let go of a lock that has taken the lens too far. Return whether it had not.

        A drive may report its height late, so from then on no light is given until Z stands still.
        """
        if not self.has_strayed(since):
            return True
        self._has_run_off = True
        self._let_go()
        return False

    def let_go_in_focus(self, offset: float | None) -> float | None:
        """Release a lock that holds, and return the lens's true height. None if it is unsteady."""
        stage = self._stage
        if self._reports_late is None:
            return self._try_reporting(offset)
        with self._never_left_hunting():
            is_steady = not self._reports_late or self._stands_still(is_locked=True)
        stage.lock.release()
        return stage.height_um() if is_steady and self.keep_in_bounds() else None

    def _try_reporting(self, offset: float | None) -> float | None:
        """Find out whether Z reads true at once, by letting the lock correct a small error.

        Under its lock a Nikon Ti2 reports Z once a second (mmCoreAndDevices issue 42). Nothing
        says how soon a drive reports after the lock has let go, so it is watched this once.
        """
        stage, rig = self._stage, self._rig
        tolerance_um = rig.travel.z_tolerance_um
        stage.lock.release()
        held_um = stage.height_um()
        if not rig.focus.lock.still_s:
            self._reports_late = False
            return held_um if self.keep_in_bounds() else None
        if self._is_safe(off_um := held_um - rig.z_sign * _PLAIN_STEP * tolerance_um):
            stage.move_to_height(off_um)
        start_um = stage.height_um()
        if not self.hold(offset):
            return None
        stage.lock.release()
        first_um = stage.height_um()
        if not self._stands_still(is_locked=False):
            return None
        last_um = stage.height_um()
        if abs(last_um - first_um) > tolerance_um / 2:
            self._reports_late = True
        elif abs(first_um - start_um) > tolerance_um:
            self._reports_late = False
        elif abs(last_um - start_um) < _SAME_READING_UM < abs(start_um - held_um):
            self._reports_late = False  # This lock does not work through the focus drive.
            stage.move_to_height(last_um := held_um)
        return last_um

    def _find_glass(self) -> bool:
        stage = self._stage
        stage.note_refocusing()
        began = time.perf_counter()
        if stage.lock.is_ours and stage.lock.is_locked():  # It has followed the glass.
            return not self.has_strayed()
        if not (stage.lock.is_ours and stage.readings.ask(IS_ENGAGED, since=began)[0]):
            self.engage()
        is_locked = has_strayed = False

        def is_over() -> bool:
            nonlocal is_locked, has_strayed
            is_locked = stage.lock.is_locked()
            has_strayed = self.has_strayed()
            return is_locked or has_strayed

        stage.waits.until(is_over, self._rig.focus.lock.wait_s)
        return is_locked and not has_strayed

    def _stands_still(self, *, is_locked: bool) -> bool:
        """Wait until Z has stood still for `focus.lock.still_s`. Return whether that came about."""
        stage, rig = self._stage, self._rig
        still_s = rig.focus.lock.still_s
        rest_um = stage.height_um()
        since = time.perf_counter()
        is_still = False

        def is_over() -> bool:
            nonlocal since, rest_um, is_still
            asked_at = time.perf_counter()
            is_hunting = is_locked and not stage.lock.is_locked()
            if self.has_strayed():
                return True
            height_um = stage.height_um(since=asked_at)
            if is_hunting or abs(height_um - rest_um) > rig.travel.z_tolerance_um / 2:
                rest_um = height_um
                since = time.perf_counter()
                return False
            is_still = asked_at - since >= still_s
            return is_still

        began = time.perf_counter()
        stage.waits.until(is_over, rig.focus.lock.wait_s + rig.timeout_s + still_s)
        stage.waits.settled_s += time.perf_counter() - began
        return is_still

    def engage(self) -> bool:
        """Switch the lock on, without waiting for it. Return whether it took the command."""
        self._stage.note_refocusing()
        return succeeds(self._stage.lock.engage)
