"""The steps of one acquisition, in order: look, move, focus, switch, look again, expose."""

import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cache
from statistics import fmean
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..errors import HardwareError
from ..plan import Layout, Plan, Shot, Site
from .camera import Camera, LightCapError
from .checks import preset_names
from .focus import Approach
from .heights import Heights, is_further
from .link import Link
from .presets import Preset
from .protocol import Durations, Frame, LightMeter, Sample, rounded_um
from .rig import Rig
from .routes import Ground
from .simulated import frame_of
from .stacks import piezo_objection
from .stage import Stage
from .survey import Survey
from .watch import Watch

NO_FOCUS, NO_ROOM, LIGHT_CAP = "no focus", "no room for the stack", "light cap"


class _Stopwatch:
    """Adds up seconds by part. Time in an inner part does not count in the outer one."""

    def __init__(self) -> None:
        self.seconds: dict[str, float] = defaultdict(float)

    @contextmanager
    def part(self, name: str) -> Iterator[None]:
        started, counted = time.perf_counter(), sum(self.seconds.values())
        yield
        inner = sum(self.seconds.values()) - counted
        self.seconds[name] += time.perf_counter() - started - inner


class Imaging:
    """An armed microscope. `CoreMicroscope` makes one when the checks have passed."""

    def __init__(
        self,
        link: Link,
        rig: Rig,
        survey: Survey,
        watch: Watch,
        plan: Plan,
        layout: Layout,
        mounted: Sample | None,
        stop: threading.Event,
    ) -> None:
        self._link, self._rig, self._watch, self._mounted = link, rig, watch, mounted
        self._is_recorded = bool(mounted and plan.specimen and not plan.specimen.synthetic)
        self._uses_piezo = rig.devices.piezo and any(channel.z for channel in plan.channels)
        self._excluded = {area.name for area in layout.excluded} | set(plan.exclude)
        self._presets = {
            name: preset
            for name in preset_names(rig, plan)
            if (preset := Preset.read(link, rig, survey, name))
        }
        self._search_preset = rig.focus.search.preset or next(
            (channel.preset for channel in plan.channels if channel.role == "nuclei"),
            plan.pattern.preset,
        )
        self._stage = Stage(link, rig, Ground(rig, layout.excluded), stop)
        heights = Heights(rig, layout, simulated=mounted is not None)
        settle_s = rig.travel.settle_s if mounted is None else 0.0
        self._approach = Approach(rig, self._stage, heights, settle_s=settle_s)
        self.camera = Camera(link, rig, survey, self._stage)
        self._site: Site | None = None
        self._round = 0
        self._preset: str | None = None
        self._rested = True

    def undo_focus_offset(self) -> None:
        if self._site is not None:
            self._watch.read()
            with self._moving():
                self._approach.offset("")  # No preset has this name, so it has no offset.

    def release_lock(self) -> None:
        self._stage.release_lock()

    def retract_at(self, site: Site, height_um: float) -> float:
        """Go to a site in the dark, let go of the lock and retract. Return the Z of its focus."""
        self.rest()
        self._begin()
        place, _ = self._watch.read()
        with self._moving():
            self._approach.go(site, place)
            self._stage.release_lock()
            focus_um = self._stage.z_um()
            if is_further(self._rig, height_um, than=focus_um):
                self._stage.move_z(height_um)
        self.rest()
        return focus_um

    def rest(self) -> None:
        self._rested, self._site, self._watch.place = True, None, None

    def acquire(self, shot: Shot, before_light: Callable[[], None], meter: LightMeter) -> Frame:
        self.camera.meter = meter
        try:
            return self._acquire(shot, before_light)
        except LightCapError:
            place = rounded_um(shot.site.x_um), rounded_um(shot.site.y_um), None
            light_ms = round(meter.given_ms, 4)
            return Frame(None, *place, shot.exposure_ms, light_ms, fault=LIGHT_CAP)

    def _acquire(self, shot: Shot, before_light: Callable[[], None]) -> Frame:
        site = shot.site
        if site.well in self._excluded:
            raise HardwareError(f"Refused to go to {site.well}, which the plan excludes.")
        if shot.preset not in self._presets:
            raise HardwareError(f"The preset '{shot.preset}' was not checked. Put it in the plan.")
        clock, meter = _Stopwatch(), self.camera.meter

        @cache
        def allow_light() -> None:
            with clock.part("caller"):
                before_light()

        def switch(name: str) -> None:
            if self._presets[name].touched:  # Switching may itself open a shutter.
                allow_light()
            self._preset = None
            self.camera.switch(self._presets[name])
            self._preset = name

        def look() -> NDArray[Any]:
            if self._preset != self._search_preset:
                switch(self._search_preset)
            allow_light()
            return self.camera.snap(self.camera.set_exposure(self._rig.focus.search.exposure_ms))

        with clock.part("image"):
            switches = shot.preset != self._preset
            self._begin()
            place, z_um = self._watch.read()
            is_here = (site, shot.round) == (self._site, self._round)
            in_focus, moves = True, not is_here or self._approach.lost_lock()
            self._round = shot.round
            with self._moving(), clock.part("visit" if moves else "image"):
                if moves:
                    self._site = self._preset = None
                    clock.seconds["travel"] += self._approach.go(site, place)
                    in_focus = self._approach.focus(site, look, self._search_preset, shot.round)
                if in_focus:
                    with clock.part("switch" if switches else "image"):
                        # Every time, since anyone can change the channel in Micro-Manager.
                        switch(shot.preset)
                        in_focus = self._approach.offset(shot.preset)
            self._site = site if in_focus else None
            allow_light()
            place, z_um = self._watch.read()
            x_um, y_um = map(rounded_um, place)
            z_um = None if z_um is None else rounded_um(z_um)
            frame = Frame(None, x_um, y_um, z_um, shot.exposure_ms, 0, fault=NO_FOCUS)
            frame = replace(frame, lock_offset=self._lock_offset())
            if in_focus:
                frame = self._expose(shot, frame)
        if self._mounted is not None:
            self.camera.snap(self.camera.set_exposure(0.0))
            shown = replace(shot, preset=self._shown(), exposure_ms=frame.exposure_ms)
            frame = frame_of(self._mounted, shown, x_um, y_um, z_um)
            meter.given_ms = frame.light_ms
            return frame
        took = Durations(*(clock.seconds[part] for part in ("travel", "visit", "switch", "image")))
        return replace(frame, light_ms=round(meter.given_ms, 4), durations=took)

    def _expose(self, shot: Shot, frame: Frame) -> Frame:
        """Fill in the frame of a field that is in focus."""
        exposure_ms = self.camera.set_exposure(shot.exposure_ms)
        if shot.z_offsets_um == (0.0,) or self._is_recorded:
            data = None if self._mounted else self.camera.snap(exposure_ms)
            return replace(frame, data=data, exposure_ms=exposure_ms, fault=None)
        self.camera.require_light(len(shot.z_offsets_um))
        data = None

        def expose(number: int) -> None:
            nonlocal data
            if self._mounted is None:
                plane = self.camera.snap(exposure_ms)
                if data is None:
                    data = np.empty((len(shot.z_offsets_um), *plane.shape), plane.dtype)
                data[number] = plane

        with self._moving():
            if (stepper := self._approach.stepper()) is None:
                return frame
            if (offsets_um := stepper.fitted(shot.z_offsets_um)) is None:
                return replace(frame, fault=NO_ROOM)
            heights_um = stepper.take(offsets_um, expose)
            self._approach.lock_again()
        return replace(
            frame,
            data=data[0] if data is not None and len(data) == 1 else data,
            z_um=frame.z_um if self._rig.devices.piezo else rounded_um(fmean(heights_um)),
            exposure_ms=exposure_ms,
            fault=None,
            z_offsets_um=offsets_um,
            planes_z_um=tuple(round(one, 3) for one in heights_um) if len(heights_um) > 1 else (),
        )

    def _begin(self) -> None:
        """Take over a microscope that may have been in someone else's hands."""
        self._stage.pause(0)
        if not self._rested:
            return
        if lit := self.camera.darken():
            raise HardwareError(
                f"{', '.join(lit)} will not close. Check its controller. If the camera triggers "
                "that light, list it under shutters.ignore in the rig file."
            )
        self._stage.come_to_rest()
        if self._uses_piezo and (why := piezo_objection(self._rig, self._stage.piezo_um())):
            raise HardwareError(why)
        z_um = self._stage.z_um() if self._rig.devices.z else None
        self._approach.forget(moved_by_hand=self._watch.z_moved(z_um))
        self._rested = False

    @contextmanager
    def _moving(self) -> Iterator[None]:
        """Note where the run's own moves end. If they are cut short, that could be anywhere."""
        watch = self._watch
        watch.place = watch.z_um = None
        try:
            yield
        except BaseException:
            self.rest()
            raise
        watch.place = self._stage.target
        watch.z_um = self._stage.z_um() if self._rig.devices.z else None

    def _lock_offset(self) -> dict[str, float]:
        """The lock's offset by its device's name. Under a lock, that is what sets the focus."""
        device = self._rig.devices.lock_offset if self._rig.focus.method == "lock" else None
        return {device: self._link.call("getPosition", device)} if device else {}

    def _shown(self) -> str:
        """The preset that the filter wheels are really at, as the plan spells it."""
        group = next(iter(self._presets.values())).group
        current = self._link.call("getCurrentConfig", group)
        return next((key for key, p in self._presets.items() if p.name == current), current)
