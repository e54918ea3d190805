"""Notices when someone else uses the microscope during a run."""

from ..errors import InstrumentChangedError
from .calls import Call
from .link import Link
from .optics import OpticsReader
from .rig import Rig
from .routes import Place, distance_um, shown

# Drives creep and encoders flicker, so a change must be well beyond the tolerance of a move.
_TOLERANCES = 4


class Watch:
    """Compares the microscope with how the run left it.

    Attributes
    ----------
    place, z_um
        Where the run left the stage and the focus drive. None if anywhere will do.
    """

    def __init__(self, link: Link, rig: Rig, reader: OpticsReader, state: dict[str, str]) -> None:
        self._link, self._rig, self._reader, self._state = link, rig, reader, state
        self.place: Place | None = None
        self.z_um: float | None = None

    def z_moved(self, z_um: float | None) -> bool:
        if z_um is None or self.z_um is None:
            return False
        return abs(z_um - self.z_um) > _TOLERANCES * self._rig.travel.z_tolerance_um

    def read(self) -> tuple[Place, float | None]:
        """Return the position, or raise `InstrumentChangedError`."""
        devices = self._rig.devices
        calls: list[Call] = [
            ("isSequenceRunning",),
            ("isAcquisitionRunning",),
            ("isContinuousFocusEnabled",),
            ("getXPosition", devices.xy),
            ("getYPosition", devices.xy),
            *([("getPosition", devices.z)] if devices.z else []),
        ]
        is_live, is_acquiring, is_locked, x_um, y_um, *height = self._link.batch(calls)
        place, z_um = (x_um, y_um), height[0] if height else None
        changes = [
            f"the {key} changed from {self._state[key]} to {value}; change it back"
            for key, value in self._reader.state().items()
            if value != self._state[key]
        ]
        if is_acquiring:
            changes.append("Micro-Manager is running an acquisition; wait for it, or stop it")
        elif is_live:
            changes.append("live mode is on; switch it off")
        if self.place is not None:
            if distance_um(place, self.place) > _TOLERANCES * self._rig.travel.tolerance_um:
                changes.append(f"the stage moved from {shown(self.place)} to {shown(place)}")
            is_ours = self._rig.focus.method not in ("none", "lock") and not is_locked
            if is_ours and self.z_moved(z_um):
                changes.append(f"{devices.z} moved from {self.z_um:.1f} to {z_um:.1f} µm")
        if changes:
            raise InstrumentChangedError(
                f"Someone else is using the microscope: {', and '.join(changes)}. "
                "Carry on when it is free."
            )
        return place, z_um
