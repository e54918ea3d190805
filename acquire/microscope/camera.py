"""Presets, shutters and exposures: the only code that gives light."""

import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..errors import HardwareError
from .adapter import Call
from .link import Link, LinkLostError
from .protocol import LightMeter
from .rig import Rig
from .survey import Setting, Survey

_READOUT_S = 1.0
_EXPOSURE_PRECISION_MS = 0.0051  # The core may hold an exposure as text with two decimals.


class LightCapError(Exception):
    """Another exposure would pass the plan's light cap."""


@dataclass(frozen=True)
class Preset:
    """A preset as the core spells it, and what it does."""

    group: str
    name: str
    settings: tuple[Setting, ...]
    camera: str
    shutter: str
    """The core's shutter while it is in use, if there is one."""
    touched: tuple[str, ...]
    """Shutters whose properties it sets, and which it may therefore open."""

    @classmethod
    def read(cls, link: Link, rig: Rig, survey: Survey, name: str) -> "Preset | None":
        group = survey.group(rig.channel_group)
        if group is None or (spelt := survey.preset(group, name)) is None:
            return None
        settings = tuple(link.call("getConfigData", group, spelt))
        core = {key: value for device, key, value in settings if device == "Core"}
        devices = dict.fromkeys(device for device, _, _ in settings)
        return cls(
            group,
            spelt,
            settings,
            camera=core.get("Camera", rig.devices.camera),
            shutter=core.get("Shutter", survey.defaults["Shutter"]),
            touched=tuple(name for name in devices if survey.kinds.get(name) == "Shutter"),
        )


class Camera:
    """Takes one image at a time, with the light on only for its exposure.

    Attributes
    ----------
    meter
        Counts the light of the present acquisition, whether or not an image comes of it.
    """

    def __init__(
        self, link: Link, rig: Rig, presets: Iterable[Preset], pause: Callable[[float], None]
    ) -> None:
        self._link, self._rig, self._pause = link, rig, pause
        self._named = [] if rig.shutters.exposure in ("auto", "none") else [rig.shutters.exposure]
        used = [name for preset in presets for name in (preset.shutter, *preset.touched) if name]
        self.shutters = list(dict.fromkeys([*self._named, *used, *rig.shutters.also_close]))
        self._opened: list[str] = []
        self.meter, self._asked_ms = LightMeter(), 0.0
        link.batch([("guard", shutter) for shutter in self.shutters])
        for setting in ("AutoShutter", "Exposure"):
            link.call("onLeaving", f"set{setting}", link.call(f"get{setting}"))

    def darken(self) -> list[str]:
        """Close every shutter of the run. Return those that do not read back as closed."""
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
            ("waitForConfig", preset.group, preset.name),
            *(("getShutterOpen", shutter) for shutter in preset.touched),
        ]
        states = self._link.batch(calls)[2:]
        opened = [name for name, is_open in zip(preset.touched, states, strict=True) if is_open]
        if opened:
            self._link.batch(_set_open(opened, False))
            self.meter.given_ms += 1000 * (time.perf_counter() - started)
        self._opened = list(dict.fromkeys([*self._named, *opened]))
        # Whatever the last preset chose must not carry over to one that chooses nothing.
        self._link.batch(
            [
                *self._choose("Camera", preset.camera),
                *self._choose("Shutter", preset.shutter),
                ("setAutoShutter", True),
            ]
        )

    def _choose(self, role: str, label: str) -> list[Call]:
        is_chosen = self._link.call(f"get{role}Device") == label
        return [] if is_chosen else [(f"set{role}Device", label)]

    def set_exposure(self, exposure_ms: float) -> float:
        """Set the exposure, after the preset has set its own. Return what the camera took."""
        self._asked_ms = exposure_ms
        taken_ms = self._link.batch([("setExposure", float(exposure_ms)), ("getExposure",)])[1]
        return exposure_ms if abs(taken_ms - exposure_ms) <= _EXPOSURE_PRECISION_MS else taken_ms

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
            # The cap is held against the exposure that was asked for, which a camera may round.
            if self._asked_ms > self.meter.left_ms + _EXPOSURE_PRECISION_MS:
                raise LightCapError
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
