"""The microscope that goes through Micro-Manager's core, with every safety rule applied."""

import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any, Self

from ..errors import HardwareError, NextfieldError, StoppedError
from ..plan import Layout, Plan, Shot, Site, refuse
from . import checks, nosepiece
from .imaging import Imaging
from .link import open_link
from .optics import OpticsReader
from .presets import Preset
from .protocol import Frame, LightMeter, Microscope, Optics, Overlap, Sample
from .rig import Rig
from .rig_keys import within
from .routes import Ground
from .sensitivity import Sensitivity, depth_in
from .stacks import longest_sequence
from .stage import Stage
from .survey import Survey

_LIGHT_UNKNOWN = "The state of the light is unknown: check the shutters and the lamp by hand."


class CoreMicroscope(Microscope):
    """A rig, connected. Nothing moves and no light is given before `arm`.

    Parameters
    ----------
    core
        A pycromanager or pymmcore-plus core to use in place of the rig's connection. It stays
        the caller's, and gets its exposure, auto-shutter and stage speed back on closing.
    objective
        The one that must be in place. By default, whichever of the rig file's is.

    Attributes
    ----------
    rig
        The rig as it is with that objective.
    """

    def __init__(self, rig: Rig, core: Any = None, objective: str | None = None) -> None:
        self.rig = self._whole_rig = rig
        objective = objective and rig.spelled(objective)
        self._link = open_link(rig, core)
        self._stop = threading.Event()
        self._imaging: Imaging | None = None
        self._warned = self.is_armed = False
        try:
            self.survey = Survey.of(self._link)
            if self.survey.kinds.get(rig.devices.camera) != "Camera":
                # Without a camera there is no field size, so nothing further can be checked.
                found = [*checks.device_problems(rig, self.survey), *checks.rig_problems(rig)]
                raise refuse(f"The rig {rig.name}", found)
            self._link.change("setCameraDevice", "getCameraDevice", rig.devices.camera)
            if objective and rig.is_demo and self.survey.only_demo_devices:
                self._stage(rig).turn(rig.label_of(objective))
            self.take_up(objective or (None if rig.is_demo else self.in_place))
        except BaseException:
            self._link.close()
            raise

    @property
    def in_place(self) -> str | None:
        """The rig's objective that is on the nosepiece now, if it is one of them."""
        return nosepiece.in_place(self._link, self._whole_rig, self.survey)

    @property
    def is_lowered(self) -> bool:
        """Whether the lens is retracted as for a change of objective."""
        z = self.rig.devices.z
        return bool(z) and nosepiece.is_lowered(self.rig, self._link.call("getPosition", z))

    @property
    def has_pixel_size(self) -> bool:
        """Whether the core's pixel size, if it has one, is that of the objective taken up."""
        return nosepiece.has_pixel_size(self._link, self.rig)

    def take_up(self, objective: str | None) -> None:
        """Go by this objective's limits and optics from now on. Nothing moves before `arm`."""
        self.is_armed, self.objective = False, objective
        self.rig = self._whole_rig.under(objective) if objective else self._whole_rig
        self._reader = OpticsReader(self._link, self.rig, self.survey)
        optics = self._reader.optics()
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
            *self.objective_problems(),
            *checks.core_problems(link, rig, survey, plan),
            *checks.plan_problems(rig, plan, layout),
            *checks.position_problems(link, rig, survey, plan, layout, simulated=simulated),
        ]

    def bit_depths(self, plan: Plan) -> dict[str, int | None]:
        """The depth of each channel whose preset gives the camera another. Moves nothing."""
        link, camera = self._link, self.rig.devices.camera
        presets = {
            channel.name: preset
            for channel in plan.channels
            if (preset := Preset.read(link, self.rig, self.survey, channel.preset))
            if self.survey.kinds.get(preset.camera) == "Camera"
        }
        if link.call("isSequenceRunning") or link.call("isAcquisitionRunning"):
            return {}  # The run will be refused, and the camera is not ours to set.
        sensitivity = Sensitivity(link, camera, presets.values())
        depths = {name: depth_in(sensitivity.under(preset)) for name, preset in presets.items()}
        return {name: depth for name, depth in depths.items() if depth != self.optics.bit_depth}

    def objective_problems(self) -> list[str]:
        """Why the objective that reads back is not the one that has been taken up."""
        if self.rig.is_demo and not self.objective:
            return []
        return [*nosepiece.objective_problems(self._link, self.rig, self.survey, self.objective)]

    def problems_under(self, objective: str, plan: Plan, layout: Layout) -> list[str]:
        """What stands in the way of a change to another objective, and of a run with it."""
        link, survey, rig = self._link, self.survey, self._whole_rig.under(objective)
        # The pixel size is checked once that lens is in place.
        size_um = link.call("getPixelSizeUm") or rig.pixel_size_um
        as_now = rig.model_copy(update={"pixel_size_um": size_um})
        simulated = rig.is_demo and plan.specimen is not None
        found = [
            *checks.rig_problems(rig),
            *checks.core_problems(link, as_now, survey, plan),
            *checks.plan_problems(rig, plan, layout),
            *checks.position_problems(
                link, rig, survey, plan, layout, simulated=simulated, from_here=False
            ),
        ]
        return [
            *nosepiece.change_problems(self._whole_rig),
            *(f"with {objective}: {one}" for one in found),
        ]

    def why_by_hand(self, objective: str) -> str | None:
        """Why a person must change to this objective. None if nextfield may."""
        return nosepiece.why_by_hand(self._link, self._whole_rig, self.objective or "", objective)

    def hand_over(self, objective: str, site: Site) -> bool:
        """Retract the lens at a site that both lenses may go to, and take up another objective.

        Returns whether that is now in place and near its focus. If not, a person must see to both.
        """
        whole, height_um = self._whole_rig, self.rig.nosepiece.z_um
        after = whole.under(objective)
        found = [*nosepiece.change_problems(self._whole_rig), *checks.rig_problems(after)]
        if found or height_um is None or not self.is_armed or self._imaging is None:
            raise refuse("The change of objective", found or ["the run has not been confirmed."])
        if why := Ground(after).objection((site.x_um, site.y_um)):
            raise HardwareError(f"Refused to change to {objective} at a place that is {why}.")
        was_lowered = self.is_lowered
        with self._darkening():
            focus_um = self._imaging.retract_at(site, height_um)
            focus_um += whole.alignment.step_um(self.objective, objective)[2]
            ends = after.limits.z_um
            can_turn = not was_lowered and ends is not None and within(focus_um, ends)
            if can_turn := can_turn and self.is_lowered and not self.why_by_hand(objective):
                self._stage(self.rig).turn(whole.label_of(objective))
            self.take_up(whole.spelled(objective))
            if can_turn := can_turn and self.has_pixel_size:
                self._stage(after).move_to_height(focus_um)
        return can_turn

    def _stage(self, rig: Rig) -> Stage:
        return Stage(self._link, rig, Ground(rig), self._stop)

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
        if self.is_armed:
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
        self._imaging = Imaging(
            self._link, self.rig, self.survey, state, plan, layout, mounted, self._stop
        )
        self.is_armed = True

    def acquire(
        self,
        shot: Shot,
        before_light: Callable[[], None] | None = None,
        meter: LightMeter | None = None,
    ) -> Frame:
        """See `Microscope.acquire`. Whatever goes wrong, the shutters are closed."""
        frames: list[Frame] = []

        def allow_light() -> None:
            if before_light and self._imaging:
                before_light()
                self._imaging.distrust()  # Nothing says how long that took, or what it did.

        self.take(shot, meter or LightMeter(), Overlap(frames.append, allow_light, at_once=True))
        self.flush()
        return frames[0]

    def take(self, shot: Shot, meter: LightMeter, overlap: Overlap) -> None:
        """See `Microscope.take`. Whatever goes wrong, the shutters are closed."""
        imaging = self._armed()
        with self._salvaging(imaging), self._darkening():
            imaging.take(shot, meter, overlap)

    def _armed(self) -> Imaging:
        if self._imaging is None or not self.is_armed:
            raise HardwareError("Nothing moves before the run is checked and confirmed. Call arm.")
        return self._imaging

    @contextmanager
    def trying(self, changes: Mapping[str, Any]) -> Iterator[None]:
        """For a test shot: go by other values of the rig file's keys for speed."""
        imaging = self._armed()
        imaging.go_by(self.rig.hurried(changes))
        try:
            yield
        finally:
            imaging.go_by(self.rig)

    def go_in_the_dark(self, site: Site) -> bool:
        """Travel to a site, and take no image. Return whether a lock has held all the way."""
        with self._darkening():
            return self._armed().go_in_the_dark(site)

    @property
    def longest_sequence(self) -> int:
        """The most planes that the stacks' drive says it can step through on triggers."""
        return longest_sequence(self._link, self.rig)

    def flush(self) -> None:
        """See `Microscope.flush`."""
        if self._imaging is not None:
            with self._salvaging(self._imaging), self._darkening():
                self._imaging.flush()

    @staticmethod
    @contextmanager
    def _salvaging(imaging: Imaging) -> Iterator[None]:
        try:
            yield
        except BaseException:
            imaging.salvage()
            raise

    @contextmanager
    def _darkening(self) -> Iterator[None]:
        try:
            yield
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
        self._require_dark(self._darken())
        if self._imaging is not None:
            self._imaging.rest()

    def close(self) -> None:
        """See `Microscope.close`. Raises `HardwareError`, once, if a light may still be on."""
        try:
            if self._imaging is not None and not self._link.closed:
                with suppress(NextfieldError):  # The lock then stays off.
                    self._imaging.hand_back_lock()
        finally:
            is_dark = self._link.close()
        self._require_dark(is_dark or self._imaging is None)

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
