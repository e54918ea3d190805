"""Channel changes, shutters and exposures: the only code that gives light."""

import time
from collections.abc import Iterable
from itertools import compress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..errors import HardwareError
from .calls import Call
from .link import Link, LinkLostError
from .presets import Preset
from .protocol import LightMeter
from .rig import Rig
from .stage import Stage
from .survey import Survey

_READOUT_S = 1.0
_SPARE_PORT_S = 5.0  # Over the bridge, guarding a shutter opens a port for it.
_EXPOSURE_PRECISION_MS = 0.0051  # The core may hold an exposure as text with two decimals.


class LightCapError(Exception):
    """Another exposure would pass the plan's light cap."""


class Camera:
    """Takes one image at a time, with the light on only for its exposure.

    Attributes
    ----------
    meter
        Counts the light of the present acquisition, whether or not an image comes of it.
    """

    def __init__(self, link: Link, rig: Rig, survey: Survey, stage: Stage) -> None:
        self._link, self._rig, self._stage, self._pause = link, rig, stage, stage.pause
        self._path = list(dict.fromkeys(rig.shutters.path or ()))
        never_closed = rig.shutters.never_closed
        self.shutters = [name for name in survey.of_kind("Shutter") if name not in never_closed]
        self._opened: list[str] = []
        self.meter, self._asked_ms = LightMeter(), 0.0
        for guard, shutters in (("guard", self.shutters), ("guardPath", self._path)):
            for shutter in shutters:
                link.call(guard, shutter, extra_s=_SPARE_PORT_S)
        for setting in ("AutoShutter", "Exposure"):
            link.call("onLeaving", f"set{setting}", link.call(f"get{setting}"))

    def darken(self) -> list[str]:
        """Close every light's shutter. Return those that do not read back as closed."""
        return [shutter for shutter in self.shutters if not self._closes(shutter)]

    def _closes(self, shutter: str) -> bool:
        calls = [*_set_open([shutter], False), ("getShutterOpen", shutter)]
        for _ in range(1 + self._rig.retries):
            try:
                if not self._link.batch(calls)[-1]:
                    return True
            except HardwareError:
                continue
        return False

    def switch(self, preset: Preset) -> None:
        """Apply a preset. A shutter that it opens is closed again until the exposure."""
        self._pause(0)
        started = time.perf_counter()
        calls: list[Call] = [
            ("setConfig", preset.group, preset.name),
            *(("waitForDevice", shutter) for shutter in preset.touched),
            *(("getShutterOpen", shutter) for shutter in preset.touched),
        ]
        states = self._link.batch(calls)[1 + len(preset.touched) :]
        opened = [name for name, is_open in zip(preset.touched, states, strict=True) if is_open]
        if opened:
            self._link.batch(_set_open(opened, False))
            self.meter.given_ms += 1000 * (time.perf_counter() - started)
        self._opened = list(dict.fromkeys([*self._rig.shutters.named, *opened]))
        self._wait_for_devices(preset)
        self._open_path(preset)
        # Whatever the last preset chose must not carry over to one that chooses nothing.
        self._link.batch(
            [
                *self._choose("Camera", preset.camera),
                *self._choose("Shutter", preset.shutter),
                ("setAutoShutter", preset.shutter not in self._rig.shutters.ignore),
            ]
        )

    def _wait_for_devices(self, preset: Preset) -> None:
        # The core's own waitForConfig gives up in silence after 5 s, and skips the other devices.
        busy = preset.devices

        def are_ready() -> bool:
            answers = self._link.batch([("deviceBusy", device) for device in busy])
            busy[:] = compress(busy, answers)
            return not busy

        if not self._stage.wait_for(are_ready, self._rig.timeout_s):
            raise HardwareError(
                f"{', '.join(busy)} did not come to rest within {self._rig.timeout_s:g} s of the "
                f"change to '{preset.name.strip()}'. Check that it works in Micro-Manager. If it "
                "is only slow, raise timeout_s in the rig file."
            )

    def _open_path(self, preset: Preset) -> None:
        """Open the light path, apart from any shutter that the preset has set as it needs it."""
        wanted = [name for name in self._path if name not in preset.switched]
        if closed := self._closed(wanted):
            self._link.batch(_set_open(closed, True))
            if stuck := self._closed(closed):
                raise HardwareError(
                    f"{', '.join(stuck)} in the light path will not open. Check its controller."
                )

    def _closed(self, shutters: list[str]) -> list[str]:
        states = self._link.batch([("getShutterOpen", shutter) for shutter in shutters])
        return [name for name, is_open in zip(shutters, states, strict=True) if not is_open]

    def _choose(self, role: str, label: str) -> list[Call]:
        is_chosen = self._link.call(f"get{role}Device") == label
        return [] if is_chosen else [(f"set{role}Device", label)]

    def set_exposure(self, exposure_ms: float) -> float:
        """Set the exposure, after the preset has set its own. Return what the camera took."""
        self._asked_ms = exposure_ms
        taken_ms = self._link.batch([("setExposure", float(exposure_ms)), ("getExposure",)])[1]
        return exposure_ms if abs(taken_ms - exposure_ms) <= _EXPOSURE_PRECISION_MS else taken_ms

    def require_light(self, exposures: int) -> None:
        """Refuse to begin so many exposures if they would pass the light cap.

        The cap is held against the exposure that was asked for, which a camera may round.
        """
        if exposures * self._asked_ms > self.meter.left_ms + _EXPOSURE_PRECISION_MS:
            raise LightCapError

    def snap(self, exposure_ms: float) -> NDArray[Any]:
        """Expose and read out, trying again if the camera drops the frame."""
        calls = [
            *_set_open(self._opened, True),
            ("snapImage",),
            *_set_open(self._opened, False),
            ("getImageHeight",),
            ("getImageWidth",),
            ("getImage",),
        ]
        failure = ""
        for _ in range(1 + self._rig.retries):
            self._pause(0)
            self.require_light(1)
            self.meter.left_ms -= self._asked_ms
            self.meter.given_ms += exposure_ms
            try:
                *_, height, width, pixels = self._link.batch(
                    calls, extra_s=exposure_ms / 1000 + _READOUT_S
                )
            except LinkLostError:
                raise
            except HardwareError as error:
                failure = str(error)
                if self.darken():
                    raise
                continue
            if np.size(pixels) == height * width and np.ndim(pixels):
                return np.reshape(pixels, (height, width))  # The bridge sends it flat.
            failure = "The camera sent no whole frame. Check its cable and restart it."
        raise HardwareError(f"No image after {1 + self._rig.retries} exposures. {failure}")


def _set_open(shutters: Iterable[str], is_open: bool) -> list[Call]:
    return [
        call
        for shutter in shutters
        for call in (("setShutterOpen", shutter, is_open), ("waitForDevice", shutter))
    ]
