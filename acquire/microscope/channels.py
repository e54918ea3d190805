"""Changes of channel, which are made in the dark and, where that is safe, during a move."""

import time
from collections.abc import Mapping
from itertools import compress

from ..errors import HardwareError
from .calls import Call
from .camera import Camera, set_open
from .link import Link
from .presets import Preset
from .rig import Rig
from .sensitivity import Sensitivity
from .stage import Stage
from .watch import someone_else


class Channels:
    """Applies presets, and sees that the one in use is still in place.

    Attributes
    ----------
    current
        The name of the preset that was sent last.
    """

    def __init__(
        self, link: Link, rig: Rig, stage: Stage, camera: Camera, presets: Mapping[str, Preset]
    ) -> None:
        self._link = link
        self._rig = rig
        self._stage = stage
        self._camera = camera
        self._presets = presets
        self._sensitivity = Sensitivity(link, rig.devices.camera, presets.values())
        self._expected = {name: self._sensitivity.under(one) for name, one in presets.items()}
        link.batch([("onLeaving", *call) for call in self._sensitivity.resets()])
        self._opened: dict[str, list[str]] = {}
        self._in_place: dict[str, list[str]] = {}
        self._turning: list[str] = []
        self._sent_at = 0.0
        self._quickest_s: dict[tuple[str | None, str], float] = {}  # From a preset to another.
        self._change: tuple[str | None, str] = None, ""
        self.current: str | None = None

    def may_give_light(self, name: str) -> bool:
        """Whether sending a preset can open a shutter. The first use shows whether it does."""
        return bool(self._opened.get(name, self._presets[name].touched))

    def sets_camera(self, name: str) -> bool:
        """Whether sending a preset could spoil an image that is still in the camera."""
        preset = self._presets[name]
        cameras = {self._rig.devices.camera, *(one.camera for one in self._presets.values())}
        is_shared = len(cameras) > 1 or bool(self._sensitivity.resets(preset))
        return is_shared or not cameras.isdisjoint(preset.devices)

    def can_join_a_move(self, name: str) -> bool:
        """Whether a preset is known to stay dark, and can be recognised at the end of the move."""
        return name in self._in_place and not self.may_give_light(name)

    def send(self, name: str) -> None:
        """Set the devices off. A shutter that the preset opens is closed until the exposure."""
        preset = self._presets[name]
        self._stage.waits.check_stop()
        self._change = self.current, name
        self.current = None
        self._stage.readings.forget(*self.questions(name))
        self._sent_at = time.perf_counter()
        self._link.batch(
            [
                *self._sensitivity.resets(preset),
                ("setConfig", preset.group, preset.name),
                *(("waitForDevice", shutter) for shutter in preset.touched),
            ]
        )
        are_open = self._link.batch([("getShutterOpen", shutter) for shutter in preset.touched])
        if opened := list(compress(preset.touched, are_open)):
            self._link.batch(set_open(opened, False))
            self._camera.meter.spend(1000 * (time.perf_counter() - self._sent_at))
        self._opened[name] = opened
        self._turning = preset.devices
        self.current = name

    def seconds_left(self) -> float:
        """How much longer the change that is under way will take, by the quickest one like it."""
        return self._sent_at + self._quickest_s.get(self._change, 0.0) - time.perf_counter()

    def wait(self) -> None:
        """Wait for the devices of the preset that was sent.

        The core's own waitForConfig gives up in silence after 5 s, and skips the other devices.
        """
        assert self.current is not None

        def are_ready() -> bool:
            answers = self._link.batch([("deviceBusy", device) for device in self._turning])
            self._turning = list(compress(self._turning, answers))
            return not self._turning

        if not self._stage.waits.until(are_ready, self._rig.timeout_s):
            raise HardwareError(
                f"{', '.join(self._turning)} did not come to rest within {self._rig.timeout_s:g} s "
                f"of the change to '{self.current}'. Check that it works in Micro-Manager. If it "
                "is only slow, raise timeout_s in the rig file."
            )
        took_s = time.perf_counter() - self._sent_at
        self._quickest_s[self._change] = min(took_s, self._quickest_s.get(self._change, took_s))
        if self.current not in self._in_place:
            self._in_place[self.current] = self._stage.readings.ask(*self.questions(self.current))

    def questions(self, name: str) -> list[Call]:
        """What shows whether a preset is in place. The plan's exposure replaces the preset's."""
        return [
            ("getProperty", device, key)
            for device, key, _ in self._presets[name].settings
            if device != "Core" and key != "Exposure"
        ]

    def is_in_place(self, name: str, since: float) -> bool:
        """Whether the preset reads back, since anyone can change the channel in Micro-Manager."""
        if name != self.current:
            return False
        self.wait()
        return self._stage.readings.ask(*self.questions(name), since=since) == self._in_place[name]

    def make_ready(self) -> None:
        """Open the light path, and choose the camera and the shutter of the preset in place."""
        assert self.current is not None
        preset = self._presets[self.current]
        self._camera.choose(preset, self._opened[self.current])
        expected = self._expected[self.current]
        changes = [
            f"the camera's {key} changed from {expected[key]} to {value}; change it back"
            for key, value in self._sensitivity.read(preset.camera).items()
            if value != expected[key]
        ]
        if changes:
            raise someone_else(changes)
