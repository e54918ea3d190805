"""The microscope that goes through Micro-Manager's core, with every safety rule applied."""

import threading
from collections.abc import Callable
from typing import Any, Self

from ..errors import HardwareError, StoppedError
from ..plan import Layout, Plan, Shot, refuse
from . import checks
from .imaging import Imaging
from .link import open_link
from .optics import OpticsReader
from .protocol import Frame, LightMeter, Optics, Sample
from .rig import Rig
from .survey import Survey
from .watch import Watch

_LIGHT_UNKNOWN = "The state of the light is unknown: check the shutters and the lamp by hand."


class CoreMicroscope:
    """A rig, connected. Nothing moves and no light is given before `arm`.

    Parameters
    ----------
    core
        A pycromanager or pymmcore-plus core to use in place of the rig's connection. It stays
        the caller's, and gets its exposure, auto-shutter and stage speed back on closing.
    """

    def __init__(self, rig: Rig, core: Any = None) -> None:
        self.rig = rig
        self._link = open_link(rig, core)
        self._stop = threading.Event()
        self._imaging: Imaging | None = None
        self._warned = False
        try:
            self.survey = Survey.of(self._link)
            if self.survey.kinds.get(rig.devices.camera) != "Camera":
                # Without a camera there is no field size, so nothing further can be checked.
                found = [*checks.device_problems(rig, self.survey), *checks.rig_problems(rig)]
                raise refuse(f"The rig {rig.name}", found)
            self._link.change("setCameraDevice", "getCameraDevice", rig.devices.camera)
            self._reader = OpticsReader(self._link, rig, self.survey)
            optics = self._reader.optics()
        except BaseException:
            self._link.close()
            raise
        # A stand-in lets the layout be built, so that `problems` can report this with the rest.
        self.optics: Optics = optics.model_copy(
            update={"pixel_size_um": optics.pixel_size_um or 0.1}
        )
        self._connected_state = self._reader.state()

    def problems(self, plan: Plan, layout: Layout) -> list[str]:
        """Everything that stands in the way of this run, each with its remedy. Moves nothing."""
        link, rig, survey = self._link, self.rig, self.survey
        simulated = rig.is_demo and plan.specimen is not None
        return [
            *checks.rig_problems(rig),
            *checks.device_problems(rig, survey),
            *checks.core_problems(link, rig, survey, plan),
            *checks.plan_problems(rig, plan, layout),
            *checks.position_problems(link, rig, survey, plan, layout, simulated=simulated),
        ]

    def arm(
        self, plan: Plan, layout: Layout, *, mounted: Sample | None = None, confirmed: bool
    ) -> None:
        """Allow this run's moves. Every rig but the demo needs the operator's confirmation."""
        if found := self.problems(plan, layout):
            raise refuse("The run", found)
        if mounted is not None and not self.rig.is_demo:
            raise refuse("The run", ["a specimen can be mounted on the demo rig only."])
        if not (confirmed or self.rig.is_demo):
            raise HardwareError(
                f"The rig {self.rig.name} moves only once the operator has confirmed the run. "
                "Confirm it when asked, or pass --yes."
            )
        if self._imaging is not None:
            raise HardwareError("This microscope is armed already. Connect again for a new run.")
        state = self._connected_state
        if mounted is not None:
            # Time is simulated, so the demo devices need not take any.
            devices = self.rig.devices
            self._link.change("setProperty", "getProperty", devices.xy, "Velocity", "1000000000")
            for axis in "XY":
                size = f"OnCameraCCD{axis}Size"
                self._link.change("setProperty", "getProperty", devices.camera, size, "16")
            state = self._reader.state()
        for name, value in self.rig.travel.stage_properties.items():
            self._link.change("setProperty", "getProperty", self.rig.devices.xy, name, value)
        watch = Watch(self._link, self.rig, self._reader, state)
        self._imaging = Imaging(
            self._link, self.rig, self.survey, watch, plan, layout, mounted, self._stop
        )

    def acquire(
        self,
        shot: Shot,
        before_light: Callable[[], None] | None = None,
        meter: LightMeter | None = None,
    ) -> Frame:
        """See `Microscope.acquire`. Whatever goes wrong, the shutters are closed."""
        if self._imaging is None:
            raise HardwareError("Nothing moves before the run is checked and confirmed. Call arm.")
        try:
            return self._imaging.acquire(
                shot, before_light or (lambda: None), meter or LightMeter()
            )
        except BaseException as error:
            if not self._darken():
                if not isinstance(error, HardwareError | StoppedError):
                    error.add_note(_LIGHT_UNKNOWN)
                    raise
                self._warned = True
                raise HardwareError(f"{error} {_LIGHT_UNKNOWN}") from None
            raise

    def undo_focus_offset(self) -> None:
        """Take the last channel's offset off the focus drive."""
        if self._imaging is not None:
            self._imaging.undo_focus_offset()

    def release_lock(self) -> None:
        """Switch the focus lock off, or raise `HardwareError` if it does not let go."""
        if self._imaging is not None:
            self._imaging.release_lock()

    def interrupt(self) -> None:
        """See `Microscope.interrupt`."""
        self._stop.set()

    def rest(self) -> None:
        """See `Microscope.rest`."""
        self._stop.clear()
        if self._imaging is not None:
            self._imaging.rest()
        self._require_dark(self._darken())

    def close(self) -> None:
        """See `Microscope.close`. Raises `HardwareError`, once, if a light may still be on."""
        self._require_dark(self._link.close() or self._imaging is None)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _darken(self) -> bool:
        if self._imaging is None:
            return True
        return not self._imaging.camera.darken() or (self._link.closed and self._link.close())

    def _require_dark(self, is_dark: bool) -> None:
        if not is_dark and not self._warned:
            self._warned = True
            raise HardwareError(f"The shutters did not confirm that they closed. {_LIGHT_UNKNOWN}")
