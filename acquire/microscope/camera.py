"""Shutters and exposures: the only code that gives light."""

import math
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..errors import HardwareError, StoppedError
from .calls import Call
from .link import Link, LinkLostError
from .presets import Preset
from .protocol import LightMeter
from .reel import NO_FRAMES, NO_LIGHT, Reel
from .rig import Rig
from .survey import Survey
from .waits import Waits

_READOUT_S = 1.0
_SPARE_PORT_S = 5.0  # Over the bridge, guarding a shutter opens a port for it.
_EXPOSURE_PRECISION_MS = 0.0051  # The core may hold an exposure as text with two decimals.
_RECENT_SNAPS = 5
_DARK_SNAP_MS = 10.0
_CLOSING_MS = 100.0  # So much of a burst's light is kept for ending it.
_NO_FRAME = "The camera sent no whole frame. Check its cable and restart it."


class LightCapError(Exception):
    """Another exposure would pass the plan's light cap."""


class DroppedFrameError(Exception):
    """The camera gave no image, and the shutters are closed. The message says why."""


class _StillRunningError(HardwareError):
    """The camera's sequence would not stop, so the run must end."""


class Camera:
    """Exposes, and counts as light all the time for which a shutter is open.

    The core holds its auto-shutter open for the whole of a snap, which can be far longer than the
    exposure (mmCoreAndDevices issue 456). Only a light that the camera triggers is on for less.

    Attributes
    ----------
    meter
        Counts the light of the present acquisition, whether or not an image comes of it.
    """

    def __init__(self, link: Link, rig: Rig, survey: Survey, waits: Waits) -> None:
        self._link = link
        self._rig = rig
        self._waits = waits
        self._path = list(dict.fromkeys(rig.shutters.path or ()))
        never_closed = rig.shutters.never_closed
        self.shutters = [name for name in survey.of_kind("Shutter") if name not in never_closed]
        self.meter = LightMeter()
        self._is_triggered = rig.shutters.exposure == "none"
        self._by_hand: list[str] = []  # The shutters that the core does not open by itself.
        self._automatic: list[str] = []
        self._asked_ms = self._exposure_ms = 0.0
        self._overheads_ms: deque[float] = deque(maxlen=_RECENT_SNAPS)
        self._open_since: float | None = None
        for guard, shutters in (("guard", self.shutters), ("guardPath", self._path)):
            for shutter in shutters:
                link.call(guard, shutter, extra_s=_SPARE_PORT_S)
        for setting in ("AutoShutter", "Exposure"):
            link.call("onLeaving", f"set{setting}", link.call(f"get{setting}"))

    def darken(self) -> list[str]:
        """Close every light's shutter. Return those that do not read back as closed."""
        return [shutter for shutter in self.shutters if not self._closes(shutter)]

    def _closes(self, shutter: str) -> bool:
        calls = [*set_open([shutter], False), ("getShutterOpen", shutter)]
        for _ in range(1 + self._rig.retries):
            try:
                if not self._link.batch(calls)[-1]:
                    return True
            except HardwareError:
                continue
        return False

    def choose(self, preset: Preset, opened: list[str]) -> None:
        """Open the light path, and take up a preset's camera and the shutters that it `opened`."""
        shutters = self._rig.shutters
        is_automatic = preset.shutter not in (*shutters.ignore, *shutters.named)
        self._by_hand = list(dict.fromkeys([*shutters.named, *opened]))
        self._automatic = [preset.shutter] if preset.shutter and is_automatic else []
        self._open_path([name for name in self._path if name not in preset.switched])
        # Whatever the last preset chose must not carry over to one that chooses nothing.
        wanted = {
            "CameraDevice": preset.camera,
            "ShutterDevice": preset.shutter,
            "AutoShutter": is_automatic,
        }
        found = self._link.batch([(f"get{key}",) for key in wanted])
        pairs = zip(wanted.items(), found, strict=True)
        self._link.batch([(f"set{key}", value) for (key, value), now in pairs if now != value])

    def _open_path(self, shutters: list[str]) -> None:
        if closed := self._closed(shutters):
            self._link.batch(set_open(closed, True))
            if stuck := self._closed(closed):
                raise HardwareError(
                    f"{', '.join(stuck)} in the light path will not open. Check its controller."
                )

    def _closed(self, shutters: list[str]) -> list[str]:
        states = self._link.batch([("getShutterOpen", shutter) for shutter in shutters])
        return [name for name, is_open in zip(shutters, states, strict=True) if not is_open]

    def set_exposure(self, exposure_ms: float) -> float:
        """Set the exposure, after the preset has set its own. Return what the camera took."""
        taken_ms = self._link.batch([("setExposure", float(exposure_ms)), ("getExposure",)])[1]
        is_as_asked = abs(taken_ms - exposure_ms) <= _EXPOSURE_PRECISION_MS
        self._asked_ms = exposure_ms
        self._exposure_ms = exposure_ms if is_as_asked else taken_ms
        return self._exposure_ms

    @property
    def overhead_ms(self) -> float:
        """The most light that a recent snap gave beyond its exposure."""
        return max(self._overheads_ms, default=0.0)

    def time_in_the_dark(self) -> None:
        """Learn the overhead before any light is given, from a snap with the shutters closed."""
        if self._overheads_ms or self._is_triggered or self._rig.shutters.ignore:
            return  # Where the camera may trigger a light, no snap is sure to be dark.
        self._link.call("setAutoShutter", False)
        exposure_ms = self.set_exposure(_DARK_SNAP_MS)
        began, _, ended = self._link.batch(
            [("now",), ("snapImage",), ("now",)], extra_s=exposure_ms / 1000 + _READOUT_S
        )
        with suppress(DroppedFrameError):
            self.fetch()
        self._overheads_ms.append(max(1000 * (ended - began) - exposure_ms, 0))

    def require_light(self, exposures: int, exposure_ms: float) -> None:
        """Refuse to begin so many exposures if they would pass the light cap.

        The cap is held against the exposure that was asked for, which a camera may round.
        """
        self._count_open_time()
        if (
            exposures * (exposure_ms + self.overhead_ms)
            > self.meter.left_ms + _EXPOSURE_PRECISION_MS
        ):
            raise LightCapError

    def snap(self, meanwhile: Callable[[], object] | None = None) -> float:
        """Expose, and leave the image in the camera. Return the seconds that this took it."""
        self._waits.check_stop()
        self.require_light(1, self._asked_ms)
        is_held_open = self._open_since is not None
        shutters = [] if is_held_open else self._by_hand
        calls = [*set_open(shutters, True), ("snapImage",), *set_open(shutters, False)]
        if not is_held_open:
            self._spend_exposures(1)
        began = time.perf_counter()
        try:
            with self._dropping_on_error():
                first, *_, last = self._link.batch(
                    [("now",), *calls, ("now",)],
                    extra_s=self._exposure_ms / 1000 + _READOUT_S,
                    meanwhile=None if is_held_open else meanwhile,
                )
        except BaseException:
            if not is_held_open:
                self._spend_beyond(time.perf_counter() - began)
            raise
        if not is_held_open:
            self._overheads_ms.append(self._spend_beyond(last - first))
        return last - first

    def fetch(self, method: str = "getImage") -> NDArray[Any]:
        """The image that is in the camera."""
        with self._dropping_on_error():
            height, width, pixels = self._link.batch(
                [("getImageHeight",), ("getImageWidth",), (method,)], extra_s=_READOUT_S
            )
        if np.size(pixels) != height * width or not np.ndim(pixels):
            raise DroppedFrameError(_NO_FRAME)
        return np.reshape(pixels, (height, width))  # The bridge sends it flat.

    @contextmanager
    def held_open(self) -> Iterator[None]:
        """Keep the light on between snaps."""
        if self._is_triggered:
            yield
            return
        self._link.call("setAutoShutter", False)
        with self._lit(list(dict.fromkeys([*self._by_hand, *self._automatic]))):
            yield

    @contextmanager
    def _lit(self, shutters: list[str]) -> Iterator[None]:
        """Open these shutters, and count all the time until they have closed as light."""
        self._open_since = None if self._is_triggered else time.perf_counter()
        try:
            self._link.batch(set_open(shutters, True))
            yield
        finally:
            try:
                if not self._link.closed:
                    self._link.batch(set_open(shutters, False))
            finally:
                self._count_open_time()
                self._open_since = None

    def stream(self, count: int, before_last: Callable[[], object]) -> list[NDArray[Any]]:
        """Take so many frames at the camera's own pace, with the light on throughout.

        If any is missing, nobody knows which, so none is returned. `before_last` is called while
        the last is exposed.
        """
        self._waits.check_stop()
        self.require_light(count, self._asked_ms)
        frames: list[NDArray[Any]] = []
        if self._is_triggered:
            self._spend_exposures(count)
        with self._dropping_on_error(), self._lit(self._by_hand), self._streaming(count):
            waiting = self._follow_stream(frames, count, before_last)
        if len(frames) + waiting != count:
            raise DroppedFrameError(f"The camera sent {len(frames) + waiting} of {count} frames.")
        return frames + [self.fetch("popNextImage") for _ in range(waiting)]

    def film(self, reel: Reel) -> None:
        """Fill a reel from the camera's sequence, with the light on throughout.

        It ends early on a stop, on a fault of the camera, and before the meter's light runs out.
        The frames so far stay on the reel.
        """
        began = time.perf_counter()
        until = began + (self.meter.left_ms - max(_CLOSING_MS, self.overhead_ms)) / 1000
        is_in_time = True
        try:
            with self._dropping_on_error():
                with self._lit(self._by_hand):
                    with self._streaming(reel.exposures):
                        self._follow_film(reel, until)
                        ended = time.perf_counter()
                        is_in_time = ended < until
                    if lit := self.darken():
                        raise HardwareError(f"{', '.join(lit)} did not close after a burst.")
                self._wind_on(reel, self._link.call("getRemainingImageCount"), ended)
        except DroppedFrameError:
            reel.fault = reel.fault or NO_FRAMES
        finally:
            if self._is_triggered:
                elapsed_ms = 1000 * (time.perf_counter() - began)
                self.meter.spend(min(elapsed_ms, reel.exposures * self._exposure_ms))
        if not reel.times:
            reel.fault = reel.fault or NO_FRAMES
        elif not reel.is_complete and not is_in_time:
            reel.fault = reel.fault or NO_LIGHT

    def _follow_film(self, reel: Reel, until: float) -> None:
        is_running, waiting = True, 0

        def has_news() -> bool:
            nonlocal is_running, waiting
            questions = [("isSequenceRunning",), ("getRemainingImageCount",)]
            is_running, waiting = self._link.batch(questions)
            return waiting > 0 or not is_running or time.perf_counter() > until

        try:
            while is_running and not reel.is_complete and time.perf_counter() < until:
                if not self._waits.until(has_news, self._exposure_ms / 1000 + _READOUT_S):
                    raise DroppedFrameError(_NO_FRAME)
                self._waits.check_stop()
                self._wind_on(reel, waiting, time.perf_counter(), until if is_running else 0.0)
        except StoppedError:
            reel.stop(time.perf_counter())

    def _wind_on(self, reel: Reel, waiting: int, came_by: float, until: float = math.inf) -> None:
        """Fetch so many waiting frames, but not past `until`. Those between two are thrown away."""
        arrivals = reel.arrivals(waiting, came_by)
        if arrivals and not reel.wants(arrivals[-1]):
            self._link.call("clearCircularBuffer")
            return
        for arrival in arrivals:
            if time.perf_counter() > until:
                return
            pixels = self.fetch("popNextImage")
            if reel.wants(arrival):
                reel.add(pixels, arrival)

    @contextmanager
    def _streaming(self, count: int) -> Iterator[None]:
        """Start the camera's sequence, and end it on every exit. The core works its own shutter."""
        stop: Call = ("stopSequenceAcquisition",)
        try:
            self._link.batch(
                [
                    ("clearCircularBuffer",),
                    ("onExit", "camera's sequence", [stop]),
                    ("startSequenceAcquisition", count, 0.0, True),
                ]
            )
            yield
        finally:
            if not self._link.closed:
                self._end_sequence([stop, ("onExit", "camera's sequence", [])])

    def _end_sequence(self, calls: list[Call]) -> None:
        """A sequence that runs on may trigger a light, so the stage must not move on."""
        failure = None
        for _ in range(2 + self._rig.retries):
            try:
                self._link.batch(calls)
                return
            except LinkLostError:
                raise
            except HardwareError as error:
                failure = error
        raise _StillRunningError(
            f"The camera's sequence would not stop. Switch off any light it triggers. {failure}"
        )

    def _follow_stream(
        self, frames: list[NDArray[Any]], count: int, before_last: Callable[[], object]
    ) -> int:
        """Fetch frames until the last is exposed. Return how many then wait in the buffer."""
        is_running, waiting = True, 0

        def has_news() -> bool:
            nonlocal is_running, waiting
            self.require_light(0, 0.0)
            questions = [("isSequenceRunning",), ("getRemainingImageCount",)]
            is_running, waiting = self._link.batch(questions)
            return waiting > 0 or not is_running

        while self._waits.until(has_news, self._exposure_ms / 1000 + _READOUT_S):
            if not is_running or len(frames) + waiting >= count:
                break
            self._waits.check_stop()
            frames.append(self.fetch("popNextImage"))
            if len(frames) == count - 1:
                before_last()
        return waiting

    def _spend_exposures(self, count: int) -> None:
        self.meter.left_ms -= count * self._asked_ms
        self.meter.given_ms += count * self._exposure_ms

    def _spend_beyond(self, open_s: float) -> float:
        """Count the time for which the shutter was open beyond the exposure, and return it."""
        beyond_ms = 0.0 if self._is_triggered else max(1000 * open_s - self._exposure_ms, 0)
        self.meter.spend(beyond_ms)
        return beyond_ms

    def _count_open_time(self) -> None:
        if self._open_since is not None:
            since, self._open_since = self._open_since, time.perf_counter()
            self.meter.spend(1000 * (self._open_since - since))

    @contextmanager
    def _dropping_on_error(self) -> Iterator[None]:
        """Turn a fault into a dropped frame, which may be tried again, if the light goes off."""
        try:
            yield
        except (LinkLostError, _StillRunningError):
            raise
        except HardwareError as error:
            if self.darken():
                raise
            raise DroppedFrameError(str(error)) from None


def set_open(shutters: Iterable[str], is_open: bool) -> list[Call]:
    """The calls that switch shutters, and wait for each."""
    return [
        call
        for shutter in shutters
        for call in (("setShutterOpen", shutter, is_open), ("waitBriskly", shutter))
    ]
