"""From shots to frames, each of which is fetched while the devices move for the next."""

import math
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace

from ..errors import HardwareError
from ..plan import Layout, Plan, Shot, Site
from .exposing import Exposing, PreviousDroppedError, no_image
from .link import Link
from .protocol import Frame, LightMeter, Overlap, Sample
from .rig import Rig
from .simulated import frame_of
from .survey import Survey
from .taking import Taking


class Imaging:
    """An armed microscope. `CoreMicroscope` makes one when the checks have passed.

    Parameters
    ----------
    state
        The optics as they must stay.
    """

    def __init__(
        self,
        link: Link,
        rig: Rig,
        survey: Survey,
        state: dict[str, str],
        plan: Plan,
        layout: Layout,
        mounted: Sample | None,
        stop: threading.Event,
    ) -> None:
        if mounted is not None:  # Time is simulated.
            rig = rig.hurried({"travel.settle_s": 0.0, "travel.z_settle_s": 0.0})
        self._link = link
        self._rig = rig
        self._mounted = mounted
        self._is_watching = plan.rhythm.is_watching
        self._excluded = {area.name for area in layout.excluded} | set(plan.exclude)
        self._devices = Exposing(
            link,
            rig,
            survey,
            state,
            plan,
            layout,
            stop,
            is_simulated=mounted is not None,
            before_light=self._before_light,
            on_fetched=self._on_fetched,
        )
        self.camera = self._devices.camera
        self._previous: Taking | None = None  # It has had its light, but is not yet delivered.
        self._filming: Taking | None = None  # A burst that is under way.
        self._judged: tuple[str, int] | None = None

    def take(self, shot: Shot, meter: LightMeter, overlap: Overlap) -> None:
        """See `Microscope.take`."""
        if shot.site.well in self._excluded:
            raise HardwareError(f"Refused to go to {shot.site.well}, which the plan excludes.")
        if shot.preset not in self._devices.presets:
            raise HardwareError(f"The preset '{shot.preset}' was not checked. Put it in the plan.")
        taking = Taking(shot, meter, overlap)
        self._filming = taking if shot.is_burst else None
        with self._moving():
            try:
                self._expose(taking)
            except PreviousDroppedError:
                self._finish_previous()
                self._expose(taking)
            if self._mounted is not None:
                overlap.deliver(self._simulated(taking, self._mounted))
                return
            taking = self._in_focus(taking)
            if self._devices.is_in_camera(taking) and not (overlap.at_once or taking.fault):
                self._previous = taking
                return
            self._complete(taking)
        self._filming = None
        self._deliver(taking)

    def flush(self) -> None:
        """See `Microscope.flush`. The next move will not rely on the last check of the state."""
        may_film = self._is_watching and self._previous is not None
        with self._moving():
            self._finish_previous()
            self.distrust()
            if may_film:
                self._devices.look_ahead()

    def salvage(self) -> None:
        """After a fault or a stop: deliver the last image, or a burst's frames. Nothing moves."""
        with suppress(HardwareError):
            self._devices.fetch()
        self._previous = None
        filming, self._filming = self._filming, None
        if filming is not None and filming.reel is not None:
            self._deliver(filming)

    def distrust(self) -> None:
        """Ask every device again at the next check."""
        self._devices.stage.readings.forget()

    def go_by(self, rig: Rig) -> None:
        self._devices.go_by(rig)

    def go_in_the_dark(self, site: Site) -> bool:
        """Travel to a site. Return whether a lock has held all the way."""
        approach = self._devices.approach
        with self._moving():
            self._devices.go_in_the_dark(site)
        return approach.is_held and not approach.has_lost_lock(math.inf)

    def undo_focus_offset(self) -> None:
        with self._moving():
            self._devices.undo_focus_offset()

    def release_lock(self) -> None:
        self._devices.approach.let_go()
        self._devices.stage.lock.release()

    def hand_back_lock(self) -> None:
        """Engage a lock that was found on, if the lens is in focus and nothing is amiss."""
        with self._moving(), self._devices.stage.waits.uninterrupted():
            self._devices.hand_back_lock()

    def retract_at(self, site: Site, height_um: float) -> float:
        """Go to a site in the dark, let go of the lock and retract. Return the Z of its focus."""
        self.rest()
        try:
            self._devices.go_in_the_dark(site)
            return self._devices.retract_to(height_um)
        finally:
            self._devices.forget_place()

    def rest(self) -> None:
        """Let go of the run's own lock, since someone may now move the stage."""
        stage = self._devices.stage
        self._devices.forget_place()
        if stage.lock.is_ours and not stage.lost:
            self.release_lock()
            stage.left_z_um = stage.position_um(self._rig.devices.z)

    @contextmanager
    def _moving(self) -> Iterator[None]:
        """If the run's own moves are cut short, the stage could be anywhere."""
        try:
            yield
        except PreviousDroppedError:
            raise
        except BaseException:
            self._devices.forget_place()
            raise

    def _expose(self, taking: Taking) -> None:
        self._devices.expose(taking)
        if taking.fault:  # It may have failed before it came to the light.
            self._before_light(taking)

    def _before_light(self, taking: Taking) -> None:
        """No light is given until the image before is in the caller's hands."""
        if self._previous is not None:
            self._devices.fetch()
        if self._previous is not None:
            raise PreviousDroppedError
        if not taking.has_told_caller:
            taking.has_told_caller = True
            with taking.clock.part("caller"):
                taking.overlap.before_light()

    def _on_fetched(self, taking: Taking) -> None:
        if taking is self._previous and taking.is_over:
            self._previous = None
            self._deliver(taking)

    def _finish_previous(self) -> None:
        taking, self._previous = self._previous, None
        if taking is not None:
            self._complete(taking)
            self._deliver(taking)

    def _complete(self, taking: Taking) -> None:
        """Fetch a shot's last plane, and go back for any that the camera has dropped."""
        while True:
            with taking.clock.part("image"):
                self._devices.fetch()
            if taking.is_over:
                return
            if taking.failures > self._rig.retries:
                raise no_image(self._rig, taking.failure)
            self._expose(taking)

    def _deliver(self, taking: Taking) -> None:
        taking.overlap.deliver(taking.finished(is_by_piezo=bool(self._rig.devices.piezo)))

    def _in_focus(self, taking: Taking) -> Taking:
        """Where the focus was only predicted, hold a well's first picture against the others.

        If it is soft, the focus is searched for, and the picture is taken again if that moves it.
        """
        approach, shot = self._devices.approach, taking.shot
        if (
            approach.learned is None
            or shot.is_burst
            or self._judged == (shot.site.well, shot.round)
        ):
            return taking
        self._complete(taking)
        if (pixels := taking.pixels) is None:
            return taking
        self._judged = shot.site.well, shot.round
        is_proven = approach.is_proven(shot.round)
        with taking.clock.part("visit"):
            is_sharp = approach.learned.looks_sharp(shot.preset, pixels, is_in_focus=is_proven)
        if is_sharp or not self._devices.search_here(taking):
            return taking
        second = taking.again()
        self._complete(second)
        return taking if second.fault else second

    def _simulated(self, taking: Taking, sample: Sample) -> Frame:
        """The specimen's frame for the state that the demo devices are really in."""
        presets, frame = self._devices.presets, taking.frame
        self.camera.set_exposure(0.0)
        self.camera.meter = LightMeter()
        self.camera.snap()
        self.camera.fetch()
        current = self._link.call("getCurrentConfig", next(iter(presets.values())).group)
        preset = next((key for key, one in presets.items() if one.name == current), current)
        shown = replace(taking.shot, preset=preset, exposure_ms=frame.exposure_ms)
        frame = frame_of(sample, shown, frame.x_um, frame.y_um, frame.z_um)
        taking.meter.given_ms = frame.light_ms
        return frame
