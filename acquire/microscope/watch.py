"""Notices when someone else uses the microscope during a run."""

from typing import Any

from ..errors import InstrumentChangedError
from .calls import Call
from .lock_switch import IS_ENGAGED
from .optics import OpticsReader
from .rig import Rig
from .routes import Place, distance_um, shown
from .stage import Stage

# Drives creep and encoders flicker, so a change must be well beyond the tolerance of a move.
_TOLERANCES = 4


class Watch:
    """Compares the microscope with how the run left it.

    Attributes
    ----------
    unmoving
        The questions whose answers no move of the run's own changes.
    """

    def __init__(self, rig: Rig, stage: Stage, reader: OpticsReader, state: dict[str, str]) -> None:
        self._rig = rig
        self._stage = stage
        self._reader = reader
        self._state = state
        self.unmoving = reader.quick_questions()
        self._usual_answers: list[Any] | None = None

    def z_moved(self, z_um: float | None) -> bool:
        """Whether the focus drive is no longer where the run left it."""
        left_um = self._stage.left_z_um
        if z_um is None or left_um is None:
            return False
        return abs(z_um - left_um) > _TOLERANCES * self._rig.travel.z_tolerance_um

    def ask_ahead(self) -> None:
        """Use spare time to ask what the next check will, but for the focus drive's height."""
        self._stage.readings.ask(
            IS_ENGAGED, ("getXYPosition", self._rig.devices.xy), *self.unmoving
        )
        if self._rig.devices.piezo:  # It takes the steps, so the focus drive stands still.
            self._stage.position_um(self._rig.devices.z)

    def ask_all(self, *further: Call) -> None:
        """Use spare time at rest to ask all that the next check will, and these questions."""
        self._stage.readings.ask(*self._questions(), *further)

    def _questions(self) -> list[Call]:
        devices = self._rig.devices
        height: list[Call] = [("getPosition", devices.z)] if devices.z else []
        return [
            ("isSequenceRunning",),
            ("isAcquisitionRunning",),
            IS_ENGAGED,
            ("getXYPosition", devices.xy),
            *height,
            *self.unmoving,
        ]

    def check(self, since: float) -> Place:
        """Return the position, or raise `InstrumentChangedError`.

        No question is asked that has been answered after `since`.
        """
        rig, stage = self._rig, self._stage
        answers = stage.readings.ask(*self._questions(), since=since)
        is_live, is_acquiring, is_locked, (x_um, y_um), *others = answers
        place = x_um, y_um
        z_um = others.pop(0) if rig.devices.z else None
        changes = self._changes_of_optics(others)
        if is_acquiring:
            changes.append("Micro-Manager is running an acquisition; wait for it, or stop it")
        elif is_live:
            changes.append("live mode is on; switch it off")
        if stage.place is not None:
            if distance_um(place, stage.place) > _TOLERANCES * rig.travel.tolerance_um:
                changes.append(f"the stage moved from {shown(stage.place)} to {shown(place)}")
            is_ours = rig.focus.method != "none" and not (rig.focus.by_hardware or is_locked)
            if is_ours and self.z_moved(z_um):
                changes.append(f"{rig.devices.z} moved from {stage.left_z_um:.1f} to {z_um:.1f} µm")
        if changes:
            raise someone_else(changes)
        stage.left_z_um = None if stage.lock.is_ours else z_um
        return place

    def _changes_of_optics(self, answers: list[Any]) -> list[str]:
        if answers == self._usual_answers:
            return []
        changes = [
            f"the {key} changed from {self._state[key]} to {value}; change it back"
            for key, value in self._reader.state().items()
            if value != self._state[key]
        ]
        self._usual_answers = None if changes else answers
        return changes


def someone_else(changes: list[str]) -> InstrumentChangedError:
    """The error that pauses a run."""
    return InstrumentChangedError(
        f"Someone else is using the microscope: {', and '.join(changes)}. Carry on when it is free."
    )
