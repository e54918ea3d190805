"""The steps up to the light, in order: look, move and switch, focus, look again, expose."""

import math
import threading
import time
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..errors import HardwareError
from ..plan import Layout, Plan, Site
from .camera import Camera, DroppedFrameError, LightCapError
from .channels import Channels
from .checks import preset_names
from .errands import Errand, Errands, Way
from .focus import Approach
from .heights import Heights, is_further
from .link import Link
from .optics import OpticsReader
from .presets import Preset
from .protocol import rounded_um
from .reel import Reel
from .rig import Rig
from .routes import Ground, distance_um
from .stacks import piezo_objection
from .stage import Stage
from .stepper import Stepper, piezo_ahead_um
from .survey import Survey, looks_like_lock_offset
from .taking import LIGHT_CAP, NO_FOCUS, NO_ROOM, Taking
from .watch import Watch

# The state is checked once for each image, no longer than this before its light.
_BEFORE_LIGHT_S = 0.3
# The stage sets off on the strength of the last image's check, if that is no older than this.
_BEFORE_MOVE_S = 1.0
# So long before the stage arrives, that check's questions are asked, and the caller has spare time.
_ASK_LEAD_S = _BEFORE_LIGHT_S / 2
_SPARE_LEAD_S = 0.4


class PreviousDroppedError(Exception):
    """The image before has not come from the camera, and must be taken again first."""


class Exposing:
    """Brings the devices into place for a shot, and gives it light. The last plane stays in the
    camera, and is fetched during the next wait.

    Parameters
    ----------
    state
        The optics as they must stay.
    is_simulated
        A specimen supplies the pixels, so the camera need not.
    before_light
        Is called before any light. It may raise `PreviousDroppedError`.
    on_fetched
        Is told of a shot whenever the camera has been asked for one of its planes.
    """

    def __init__(
        self,
        link: Link,
        rig: Rig,
        survey: Survey,
        state: dict[str, str],
        plan: Plan,
        layout: Layout,
        stop: threading.Event,
        *,
        is_simulated: bool,
        before_light: Callable[[Taking], None],
        on_fetched: Callable[[Taking], None],
    ) -> None:
        self._rig = rig
        self._plan = plan
        self._is_simulated = is_simulated
        self._before_light = before_light
        self._on_fetched = on_fetched
        self.presets = {
            name: preset
            for name in preset_names(rig, plan)
            if (preset := Preset.read(link, rig, survey, name))
        }
        self._search_preset = rig.focus.search.preset or next(
            (channel.preset for channel in plan.channels if channel.role == "nuclei"),
            plan.pattern.preset,
        )
        self.stage = Stage(link, rig, Ground(rig, layout.excluded), stop)
        self._waits = self.stage.waits
        self._watch = Watch(rig, self.stage, OpticsReader(link, rig, survey), state)
        self._heights = Heights(rig, layout, simulated=is_simulated)
        pixel_size_um = rig.pixel_size_um or float(state["pixel size"])
        others = _other_drives(rig, survey)
        self.approach = Approach(rig, self.stage, self._heights, others, pixel_size_um)
        self.camera = Camera(link, rig, survey, self._waits)
        self._channels = Channels(link, rig, self.stage, self.camera, self.presets)
        self._at: tuple[Site, int] | None = None  # The field and the round that are in focus.
        self._in_camera: Taking | None = None
        self._began = self._sent_at = self._arrived_at = 0.0
        self._waiting_part = "image"  # The part of the shot's durations to which its waits count.
        self._errands = Errands()
        self._is_rested = True
        self._looked_at: float | None = None

    def go_by(self, rig: Rig) -> None:
        """Follow other settings for speed from now on. The devices and limits must be the same."""
        self._rig = rig
        self.stage.go_by(rig)
        self.approach.go_by(rig)

    def forget_place(self) -> None:
        """From now on the stage may be anywhere, as after a pause or a move that was cut short."""
        self._is_rested = True
        self._at = self.stage.place = None

    def undo_focus_offset(self) -> None:
        if self._at is not None:
            self._watch.check(math.inf)
            self.approach.offset("")  # No preset has this name, so it has no offset.

    def go_in_the_dark(self, site: Site) -> None:
        """Travel to a site, and leave the lens at the height that is expected there."""
        self._take_over()
        self._at = None
        self.approach.go(site, self._watch.check(math.inf), 0, "", Way())

    def retract_to(self, height_um: float) -> float:
        """Let go of the lock and retract. Return the height at which the lens was."""
        self.approach.let_go()
        self.stage.lock.release()
        focus_um = self.stage.height_um()
        if is_further(self._rig, height_um, than=focus_um):
            self.stage.move_to_height(height_um)
        return focus_um

    def hand_back_lock(self) -> None:
        if (
            self._at is not None
            and self.stage.lock.was_found_on
            and self._rig.focus.method != "none"
        ):
            self.undo_focus_offset()
            self.approach.hand_back_lock()

    def fetch(self, *, is_hidden: bool = False) -> None:
        """Take the plane that is in the camera, if there is one."""
        taking, self._in_camera = self._in_camera, None
        if taking is None:
            return
        began = time.perf_counter()
        try:
            taking.add(self.camera.fetch())
        except DroppedFrameError as error:
            taking.drop(str(error))
        taking.fetch_s += is_hidden * (time.perf_counter() - began)
        self._on_fetched(taking)

    def look_ahead(self) -> None:
        """While a picture is analysed, ask all that is checked before a burst in the same place."""
        if self._at is None or (preset := self._channels.current) is None:
            return
        self._looked_at = time.perf_counter()
        self._watch.ask_all(*self._channels.questions(preset))

    def is_in_camera(self, taking: Taking) -> bool:
        return self._in_camera is taking

    def expose(self, taking: Taking) -> None:
        """Expose the planes that a shot still lacks, or as far as one that the camera drops."""
        self.camera.meter = taking.meter
        settled_s = self._waits.settled_s
        try:
            with taking.clock.part("image"), self.stage.ending_with(self.stage.recall_piezo):
                # If the lock has dropped out by the time of the light, the focus is found afresh.
                if not self._try(taking) and not self._try(taking):
                    taking.fault = NO_FOCUS
        except LightCapError:
            taking.fault = LIGHT_CAP
        except DroppedFrameError as error:
            taking.drop(str(error))
        finally:
            taking.settled_s += self._waits.settled_s - settled_s

    def search_here(self, taking: Taking) -> bool:
        """Search at the field of a picture that came out soft. Return whether the focus moved."""
        before_um = self.approach.focus_um
        at, self._at = self._at, None
        try:
            with taking.clock.part("visit"):
                self.approach.search(
                    partial(self._look, taking), self._search_preset, taking.shot.round
                )
        except LightCapError:
            return False
        self._at = at
        assert before_um is not None and self.approach.focus_um is not None
        return abs(self.approach.focus_um - before_um) > self._rig.focus.search.tolerance_um

    def _try(self, taking: Taking) -> bool:
        """Return False if the lock did not last until the light."""
        shot = taking.shot
        self._take_over()
        self._began = time.perf_counter()
        moves = self._at != (shot.site, shot.round)
        switches = shot.preset != self._channels.current
        looked_at, self._looked_at = self._looked_at, None
        if looked_at and shot.is_burst and not moves and not switches:
            self._began = looked_at  # Its answers still count for `_BEFORE_LIGHT_S` at most.
        if moves:
            with taking.clock.part("visit"):
                is_in_focus = self._arrive(taking)
        else:
            self._watch.check(self._began - _BEFORE_MOVE_S)
            is_in_focus = True
        self._waiting_part = "visit" if moves else "switch" if switches else "image"
        if is_in_focus:
            with taking.clock.part("switch" if switches else "image"):
                self._send_preset(taking, shot.preset)
            with taking.clock.part(self._waiting_part):
                is_in_focus = self.approach.offset(shot.preset)
        is_recorded = (
            self._is_simulated and self._plan.specimen and not self._plan.specimen.synthetic
        )
        if is_in_focus and shot.z_offsets_um != (0.0,) and not is_recorded:
            self.camera.require_light(len(taking.due_um), shot.exposure_ms)
            with taking.clock.part(self._waiting_part):
                stepper = self.approach.stepper(self._began)
            if stepper is not None:
                self._expose_planes(taking, stepper, switches)
                return True
            is_in_focus = False
        if not is_in_focus:
            self._at = None
            self._before_light(taking)
            self._note_state(taking)
            taking.fault = NO_FOCUS
            return True
        if not self._get_ready(taking, switches):
            self._at = None
            return False
        self._snap(taking)
        return True

    def _take_over(self) -> None:
        """Take over a microscope that may have been in someone else's hands."""
        rig, stage = self._rig, self.stage
        self._waits.check_stop()
        if not self._is_rested:
            return
        if lit := self.camera.darken():
            raise HardwareError(
                f"{', '.join(lit)} will not close. Check its controller. If the camera triggers "
                "that light, list it under shutters.ignore in the rig file."
            )
        stage.come_to_rest()
        stage.lock.note_as_found()
        uses_piezo = rig.devices.piezo and any(channel.z for channel in self._plan.channels)
        if uses_piezo and (why := piezo_objection(rig, stage.position_um(rig.devices.piezo))):
            raise HardwareError(why)
        z_um = stage.position_um(rig.devices.z) if rig.devices.z else None
        self.approach.forget(moved_by_hand=self._watch.z_moved(z_um))
        self._watch.check(0)
        self._check_caps()
        self._is_rested = False

    def _check_caps(self) -> None:
        """Refuse light caps that this camera would pass with a field's very first image."""
        light, pattern = self._plan.light, self._plan.pattern
        cap_ms = min(light.per_field_ms or math.inf, light.per_well_ms or math.inf)
        if self._is_simulated or math.isinf(cap_ms):
            return
        self.camera.time_in_the_dark()
        overhead_ms = self.camera.overhead_ms
        if (least_ms := pattern.planes * (pattern.range_ms[0] + overhead_ms)) > cap_ms:
            raise HardwareError(
                f"light: this camera keeps the shutter open for {overhead_ms:.1f} ms beyond each "
                f"exposure, so one image gives {least_ms:.1f} ms, and the cap is {cap_ms:g} ms. "
                "Raise the cap, or let the camera trigger the light."
            )

    def _arrive(self, taking: Taking) -> bool:
        """Go to the shot's field while the wheels turn, and focus. Return whether that worked."""
        shot, channels = taking.shot, self._channels
        since = self._began - _BEFORE_MOVE_S
        start = self._watch.check(since)
        self._at = None
        is_unchanged = shot.preset == channels.current

        def once_sent() -> None:
            if not is_unchanged and channels.can_join_a_move(shot.preset):
                self._send_preset(taking, shot.preset)
            self.fetch(is_hidden=True)

        def ask_ahead() -> None:
            preset = channels.questions(shot.preset) if is_unchanged else []
            self.stage.readings.ask(*self._watch.unmoving, *preset)
            if self._rig.devices.z:
                self.stage.position_um(self._rig.devices.z, since=time.perf_counter() - _ASK_LEAD_S)

        errands = []
        if not self._rig.focus.lock.between_wells:  # Such a lock is watched all the way.
            errands.append(Errand(_SPARE_LEAD_S, taking.overlap.meanwhile, is_optional=True))
        if not self._rig.travel.settle_s:  # Otherwise the check is made while the stage settles.
            errands.append(Errand(_ASK_LEAD_S, ask_ahead))
        length_um = distance_um(start, (shot.site.x_um, shot.site.y_um))
        first_plane_um = 0.0 if self._is_simulated else min(taking.due_um)
        piezo_um = piezo_ahead_um(self.stage, self._rig, first_plane_um)
        with self._errands.on_a_move(length_um, errands) as on_the_way:
            way = Way(taking.clock.part("travel"), once_sent, on_the_way, piezo_um)
            self.approach.go(shot.site, start, since, shot.preset, way)
        self._arrived_at = time.perf_counter()
        if self.approach.focus(partial(self._look, taking), self._search_preset, shot.round):
            self._at = shot.site, shot.round
        return self._at is not None

    def _send_preset(self, taking: Taking, name: str, *, again: bool = False) -> None:
        """Set a preset off, unless it is the last one sent."""
        channels = self._channels
        if name == channels.current and not again:
            return
        if channels.may_give_light(name):
            self._before_light(taking)
        elif channels.sets_camera(name):
            self.fetch()
        channels.send(name)
        self._sent_at = time.perf_counter()

    def _switch_to(self, taking: Taking, name: str) -> None:
        """Wait until the preset is in place, and send it again if someone has changed it."""
        channels = self._channels
        self._send_preset(taking, name)
        channels.wait()
        is_just_sent = self._sent_at >= max(self._began, self._arrived_at)
        if not is_just_sent and not channels.is_in_place(name, self._check_since()):
            self._send_preset(taking, name, again=True)
            channels.wait()
        channels.make_ready()

    def _get_ready(self, taking: Taking, switches: bool) -> bool:
        """Do all that comes before the light. Return False if the lock no longer holds."""
        clock = taking.clock
        with clock.part(self._waiting_part):  # Meanwhile the wheels turn, and the disk writes.
            self.fetch(is_hidden=switches)
            self._watch.check(self._check_since())
        with clock.part("switch" if switches else "image"):
            if 1000 * self._channels.seconds_left() > taking.shot.exposure_ms:
                taking.overlap.meanwhile()  # The wheel hides more of it than the exposure would.
            self._switch_to(taking, taking.shot.preset)
        exposure_ms = self.camera.set_exposure(taking.shot.exposure_ms)
        self._before_light(taking)
        with clock.part(self._waiting_part):
            self._waits.settle()
        self._note_state(taking)
        taking.frame = replace(taking.frame, exposure_ms=exposure_ms)
        return not self.approach.has_lost_lock(self._check_since())

    def _check_since(self) -> float:
        return max(self._began, time.perf_counter() - _BEFORE_LIGHT_S)

    def _note_state(self, taking: Taking) -> None:
        """Check the microscope, and record where it is."""
        rig, stage = self._rig, self.stage
        since = self._check_since()
        x_um, y_um = map(rounded_um, self._watch.check(since))
        z_um = rounded_um(stage.height_um(since)) if rig.devices.z else None
        lock_offset = {}
        if (device := rig.devices.lock_offset) and rig.focus.method == "lock":
            lock_offset[device] = stage.position_um(device, since)
        elif device and (value := self._heights.lock_offset(taking.shot.site)) is not None:
            lock_offset[device] = value
        taking.frame = replace(
            taking.frame, x_um=x_um, y_um=y_um, z_um=z_um, lock_offset=lock_offset
        )

    def _snap(self, taking: Taking) -> None:
        if self._is_simulated:
            return
        if taking.shot.is_burst:
            self._waits.check_stop()
            self.camera.require_light(1, taking.shot.light_ms)
            taking.reel = Reel(taking.shot)
            self.camera.film(taking.reel)
            return
        hook_s = 0.0

        def meanwhile() -> None:
            nonlocal hook_s
            began = time.perf_counter()
            taking.overlap.meanwhile()
            hook_s = time.perf_counter() - began

        snap_s = self.camera.snap(meanwhile)
        taking.clock.seconds["caller"] += max(hook_s - snap_s, 0)
        self._in_camera = taking
        self._waits.chores.clear()
        self._waits.chores.append(partial(self.fetch, is_hidden=True))

    def _look(self, taking: Taking) -> NDArray[Any]:
        """One image for a focus search."""
        self._switch_to(taking, self._search_preset)
        self._before_light(taking)
        self.camera.set_exposure(self._rig.focus.search.exposure_ms)
        self._waits.settle()
        failure = ""
        for _ in range(1 + self._rig.retries):
            try:
                self.camera.snap()
                return self.camera.fetch()
            except DroppedFrameError as error:
                failure = str(error)
        raise no_image(self._rig, failure)

    def _expose_planes(self, taking: Taking, stepper: Stepper, switches: bool) -> None:
        """Take a stack from the far side on. A plane is fetched as the drive goes to the next."""
        fitted_um = stepper.fitted(taking.due_um)
        if not fitted_um or (taking.heights_um and fitted_um != taking.due_um):
            self._before_light(taking)
            self._note_state(taking)
            taking.fault = NO_ROOM
            return
        if not taking.heights_um:
            taking.offsets_um = fitted_um
        settings = self._rig.stacks
        step_um = min(np.diff(taking.offsets_um).tolist(), default=None)
        is_hurried = len(fitted_um) > 1 and not self._is_simulated
        with stepper.returning():
            height_um = stepper.go(min(fitted_um), step_um)
            self._get_ready(taking, switches)
            taking.frame = replace(taking.frame, z_um=rounded_um(stepper.focus_um))
            # After a dropped frame, the planes are taken one by one, so that none can be mistaken.
            if is_hurried and settings.sequenced and not taking.failure:
                with stepper.on_triggers(fitted_um):
                    planes = self.camera.stream(len(fitted_um), self._watch.ask_ahead)
                taking.heights_um = [stepper.height_um(one) for one in fitted_um]
                for plane in planes:
                    taking.add(plane)
                return
            with self.camera.held_open() if is_hurried and settings.shutter_open else nullcontext():
                for number, offset_um in enumerate(fitted_um):
                    if number:
                        height_um = stepper.go(offset_um, step_um)
                        self.fetch()
                        if taking.failures:
                            return
                        self._waits.settle()
                    taking.heights_um.append(height_um)
                    self._snap(taking)


def no_image(rig: Rig, failure: str) -> HardwareError:
    """The error for a camera that has dropped one frame too many."""
    return HardwareError(f"No image after {1 + rig.retries} exposures. {failure}")


def _other_drives(rig: Rig, survey: Survey) -> list[str]:
    devices = rig.devices
    named = {devices.z, devices.piezo, devices.lock_offset, *rig.ignore_axes}
    drives = survey.of_kind("Stage")
    return [one for one in drives if one not in named and not looks_like_lock_offset(one)]
