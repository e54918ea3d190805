"""A hardware focus lock: seeing that it answers, and that it holds the lens still."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from ..errors import HardwareError
from .link import LinkLostError
from .rig import Rig
from .stage import Stage


class FocusLock:
    """Engages the lock at the present height, and lets it go whenever it does not hold.

    Parameters
    ----------
    is_safe
        Whether the lock may take the lens to a height.

    Attributes
    ----------
    is_tested
        Whether the lock has been seen to switch on and off.
    is_still
        Whether Z has been seen to stand still since the last `hold`. Until then a drive may
        report an earlier height.
    """

    def __init__(self, rig: Rig, stage: Stage, is_safe: Callable[[float], bool]) -> None:
        self._rig, self._stage, self._is_safe = rig, stage, is_safe
        self.is_tested = self.is_still = False

    def test(self) -> None:
        """Switch the lock on and off, and refuse one whose reported state does not follow.

        A Nikon Ti can go on reporting the state that it had at loading (mmCoreAndDevices issue
        982), and Z would then be driven against it. A lock that says that it is out of range
        stays untested, and is tried again at the next field.
        """
        stage, rig = self._stage, self._rig
        stage.release_lock()
        z_um = stage.z_um()
        try:
            if not self._engage():
                return
            stage.wait_for(
                lambda: stage.lock_engaged() or not self._is_safe(stage.z_um()),
                rig.focus.lock.wait_s,
            )
            self.is_tested = stage.lock_engaged()
        finally:
            self._let_go()
        if not self.is_tested:
            raise HardwareError(
                f"The focus lock {rig.devices.lock} does not answer: it was switched on, but "
                "still reports that it is off. See that it is off at the microscope. Then focus "
                "on a well by hand, so that the glass is within its range, and check that "
                "Micro-Manager can switch it on and off. If not, restart Micro-Manager."
            )
        if abs(stage.z_um() - z_um) > rig.travel.z_tolerance_um:
            stage.move_z(z_um)

    def hold(self, offset: float | None) -> bool:
        """Lock at this height, and then go to the lock's `offset`. Return whether it holds."""
        stage = self._stage
        self.is_still = False
        with self._never_left_hunting():
            # A lock that has followed the glass from the last field needs no time to settle.
            moves = not stage.locked()
            if not stage.lock_engaged():
                self._engage()
            stage.wait_for(lambda: self._strayed() or stage.locked(), self._rig.focus.lock.wait_s)
            if not stage.locked() or self._strayed():
                self._let_go()
                return False
            # Some rigs take an offset only while the lock is on.
            if offset is not None and stage.move_lock_offset(offset):
                stage.pause(self._rig.travel.settle_s)
                moves = True
        return self.settle() if moves else True

    def settle(self) -> bool:
        """Wait until the lock holds and Z has stood still. Return whether that came about."""
        stage, rig = self._stage, self._rig
        still_s = rig.focus.lock.still_s
        rest_um, since = stage.z_um(), time.monotonic()

        def is_over() -> bool:
            nonlocal since, rest_um
            asked, is_locked, z_um = time.monotonic(), stage.locked(), stage.z_um()
            if not self._is_safe(z_um):
                return True
            if not is_locked or abs(z_um - rest_um) > rig.travel.z_tolerance_um / 2:
                rest_um, since = z_um, time.monotonic()
                return False
            self.is_still = asked - since >= still_s
            return self.is_still

        self.is_still = False
        with self._never_left_hunting():
            stage.wait_for(is_over, rig.focus.lock.wait_s + rig.timeout_s + still_s)
        if not self.is_still:
            self._let_go()
        return self.is_still

    def _strayed(self) -> bool:
        return not self._is_safe(self._stage.z_um())

    def _engage(self) -> bool:
        try:
            self._stage.engage_lock()
        except LinkLostError:
            raise
        except HardwareError:
            return False  # Some locks raise when the glass is out of their range.
        return True

    def _let_go(self) -> None:
        if not self._stage.lost:
            self._stage.release_lock()

    @contextmanager
    def _never_left_hunting(self) -> Iterator[None]:
        """Let the lock go if a fault or a stop ends the wait for it."""
        try:
            yield
        except BaseException:
            self._let_go()
            raise
