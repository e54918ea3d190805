"""The camera's gain and bit depth, which must be the same for every image of a channel."""

import re
from collections.abc import Iterable

from .calls import Call
from .link import Link
from .presets import Preset

DEPTH = "bit depth"
# Cameras name these properties as they like: Gain, EMGain, Pre-Amp-Gain, PixelType, ReadoutRate,
# Sensitivity/DynamicRange, Port.
_NAMES = re.compile(
    "gain|sensitivity|dynamic.?range|bit.?depth|pixel.?type|readout.?(rate|mode)|^port$",
    re.IGNORECASE,
)
_DEPTH_CALLS: list[Call] = [("getImageBitDepth",), ("getBytesPerPixel",)]


class Sensitivity:
    """Reads those properties, and keeps one preset's values from carrying over to another."""

    def __init__(self, link: Link, camera: str, presets: Iterable[Preset] = ()) -> None:
        self._link = link
        self._camera = camera
        presets = list(presets)
        self._watched = {
            name: [key for key in link.call("getDevicePropertyNames", name) if _NAMES.search(key)]
            for name in dict.fromkeys([camera, *(preset.camera for preset in presets)])
        }
        changed = list(dict.fromkeys(key for preset in presets for key in self._set_by(preset)))
        values = link.batch([("getProperty", *key) for key in changed])
        self._as_found = dict(zip(changed, values, strict=True))

    def read(self, camera: str | None = None) -> dict[str, str]:
        """The values of the core's present camera, which is the rig's own unless it is named."""
        camera = camera or self._camera
        keys = self._watched[camera]
        questions = [("getProperty", camera, key) for key in keys]
        *values, bits, size = self._link.batch([*questions, *_DEPTH_CALLS])
        depth = str(bits) if size <= 2 else "float"
        return dict(zip(keys, values, strict=True)) | {DEPTH: depth}

    def resets(self, preset: Preset | None = None) -> list[Call]:
        """The calls that put back what the other presets set."""
        own = self._set_by(preset) if preset else {}
        return [("setProperty", *key, was) for key, was in self._as_found.items() if key not in own]

    def under(self, preset: Preset) -> dict[str, str]:
        """The values that a preset gives. Only the camera is set, and it is then put back."""
        link = self._link
        settings: list[Call] = [
            ("setProperty", *key, value) for key, value in self._set_by(preset).items()
        ]
        undo = self.resets() if settings else []
        if preset.camera != self._camera:
            settings.append(("setCameraDevice", preset.camera))
            undo.append(("setCameraDevice", self._camera))
        try:
            link.batch(settings)
            return self.read(preset.camera)
        finally:
            link.batch(undo)

    def _set_by(self, preset: Preset) -> dict[tuple[str, str], str]:
        return {
            (device, key): value
            for device, key, value in preset.settings
            if key in self._watched.get(device, ())
        }


def depth_in(values: dict[str, str]) -> int | None:
    """The bit depth among a camera's values. None if its pixels are floats."""
    return int(values[DEPTH]) if values[DEPTH].isdecimal() else None
