"""The steps through one z-stack."""

from collections.abc import Sequence
from contextlib import AbstractContextManager

from .rig import Rig
from .stacks import room_um
from .stage import Stage


class Stepper:
    """Steps around the place at which the lens is in focus, with the lock let go.

    Parameters
    ----------
    anchor_um
        The height from which no plane may be further than `focus.max_step_um`, if there is one.
    since
        Readings from this time on will do.

    Attributes
    ----------
    focus_um
        The height of that place.
    """

    def __init__(self, rig: Rig, stage: Stage, anchor_um: float | None, since: float) -> None:
        self._rig = rig
        self._stage = stage
        self._z_um = self.focus_um = stage.resting_z_um(since)
        self._piezo_um = rig.piezo_middle_um if rig.devices.piezo else None
        if rig.lock_may_move_piezo:
            self._piezo_um = stage.position_um(rig.devices.piezo, since)
            self.focus_um += rig.lift_um(self._piezo_um)
        self._low, self._high = room_um(rig, self.focus_um, self._piezo_um, anchor_um)

    def fitted(self, offsets_um: tuple[float, ...]) -> tuple[float, ...] | None:
        """The planes, shifted if need be to lie within every limit. None if they cannot."""
        if offsets_um[-1] - offsets_um[0] > self._high - self._low:
            return None
        shift_um = max(self._low - offsets_um[0], 0) + min(self._high - offsets_um[-1], 0)
        return tuple(round(offset + shift_um, 6) for offset in offsets_um)

    def returning(self) -> AbstractContextManager[None]:
        """Go back to the focus at the end, even after a stop, or a resume would start off it."""
        self._stage.lock.release()
        return self._stage.ending_with(lambda: self.go(0.0))

    def go(self, offset_um: float, step_um: float | None = None) -> float:
        """Move to a plane, and return its height as it reads back.

        A drive that has not moved at all must not pass for one that has arrived, so it must be
        within half of the stack's step.
        """
        stage, devices = self._stage, self._rig.devices
        tolerance_um = step_um and step_um / 2
        if self._piezo_um is None:
            stage.move_z(self._place_um(offset_um), tolerance_um)
            return stage.position_um(devices.z, since=0)
        stage.move_piezo(self._place_um(offset_um), tolerance_um)
        return self._z_um + self._rig.lift_um(stage.position_um(devices.piezo, since=0))

    def on_triggers(self, offsets_um: Sequence[float]) -> AbstractContextManager[None]:
        """Leave the steps to the camera's triggers."""
        return self._stage.stepping_on_triggers([self._place_um(one) for one in offsets_um])

    def height_um(self, offset_um: float) -> float:
        """The height at which a plane should be."""
        return self.focus_um + self._rig.z_sign * offset_um

    def _place_um(self, offset_um: float) -> float:
        if self._piezo_um is None:
            return self.height_um(offset_um)
        return self._piezo_um + self._rig.piezo_sign * offset_um


def piezo_ahead_um(stage: Stage, rig: Rig, first_plane_um: float) -> float | None:
    """The piezo's place for a sequenced stack's first plane, if it may go there during the move.

    That plane lies away from the plate. A lock or a search needs the piezo in its middle, and a
    retracted lens may be at its limit already.
    """
    if not (rig.stacks.sequenced and rig.devices.piezo):
        return None
    if rig.focus.is_sought or rig.lock_may_move_piezo or rig.retract:
        return None
    furthest_um, _ = room_um(rig, stage.height_um(since=0))
    if not furthest_um <= first_plane_um < 0:
        return None
    return rig.piezo_middle_um + rig.piezo_sign * first_plane_um
