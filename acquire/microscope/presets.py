"""A channel's preset, and what it may and may not set."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from .link import Link
from .nosepiece import nosepieces
from .rig import Rig
from .survey import Setting, Survey

# Any property of these devices may move something, whatever it is called.
_RISKS = {
    "Stage": "may move {} past every check",
    "XYStage": "may move {} past every check",
    "AutoFocus": "may switch or move the focus lock {}",
    "Hub": "may move any device of the controller {}",
    "Serial": "may move any device on the port {}",
}
# These plainly do, so the rig file cannot declare them harmless for the run's own drives and lock.
_MOVES = re.compile("(?<!trans)pos|home|origin|zero|volt|move", re.IGNORECASE)
_LOCKS = re.compile("stat(e|us)|maintenance|offset", re.IGNORECASE)
_REMEDY = "Take that out of the preset."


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
    """The lights' shutters whose properties it sets, and which it may therefore open."""

    @property
    def devices(self) -> list[str]:
        """The devices that it sets."""
        return list(dict.fromkeys(device for device, _, _ in self.settings if device != "Core"))

    @property
    def switched(self) -> set[str]:
        """The devices whose state it sets. For a shutter, that is whether it is open."""
        return {device for device, key, _ in self.settings if key == "State"}

    @classmethod
    def read(cls, link: Link, rig: Rig, survey: Survey, name: str) -> "Preset | None":
        group = survey.group(rig.channel_group)
        if group is None or (spelt := survey.preset(group, name)) is None:
            return None
        settings = tuple(link.call("getConfigData", group, spelt))
        core = {key: value for device, key, value in settings if device == "Core"}
        devices = dict.fromkeys(device for device, _, _ in settings)
        lights = set(survey.of_kind("Shutter")) - set(rig.shutters.never_closed)
        return cls(
            group,
            spelt,
            settings,
            camera=core.get("Camera", rig.devices.camera),
            shutter=core.get("Shutter", survey.defaults["Shutter"]),
            touched=tuple(name for name in devices if name in lights),
        )


def preset_problems(link: Link, rig: Rig, survey: Survey, preset: Preset) -> Iterator[str]:
    """Why the preset cannot be used. Each text follows its name in a sentence."""
    for device, key, value in preset.settings:
        kind = survey.kinds.get(device, "")
        is_optics = device in nosepieces(rig, survey) or kind == "Magnifier"
        if is_optics or (kind == "Camera" and key == "Binning"):
            if link.call("getProperty", device, key) != value:
                yield f"would set {device}'s {key} to {value}. Select that by hand. Or: {_REMEDY}"
        elif (device, key) == ("Core", "Initialize"):
            yield f"would reload the devices. {_REMEDY}"
        elif why := _motion_problem(rig, kind, device, key):
            yield why
    cameras = {preset.camera, rig.devices.camera}
    if cameras <= set(survey.of_kind("Camera")):
        sizes = {link.call("getROI", camera)[2:] for camera in cameras}
        if len(sizes) > 1:
            yield (
                f"switches to {preset.camera}, whose images differ in size from "
                f"{rig.devices.camera}'s. Give both the same region and binning."
            )
    if preset.shutter in (rig.shutters.path or ()):
        yield (
            f"has {preset.shutter} as the shutter that times its light, so it cannot stay open. "
            "Take it out of shutters.path."
        )
    has_shutter = preset.shutter and preset.shutter not in rig.shutters.ignore
    if rig.shutters.exposure == "auto" and not has_shutter and not preset.touched:
        yield (
            "has no shutter, and neither has the core, so its light would stay on. Name one under "
            "shutters.exposure, or write 'none' there if the camera triggers the light."
        )


def _motion_problem(rig: Rig, kind: str, device: str, key: str) -> str | None:
    """Judge a setting by its device's kind, and by what the rig file says of the device."""
    ours = rig.devices
    is_ours = device in (ours.xy, ours.z, ours.lock, ours.lock_offset, ours.piezo)
    if is_ours and kind == "AutoFocus" and _LOCKS.search(key):
        return f"switches the focus lock {device}. {_REMEDY} Use focus.method: lock instead."
    if is_ours and _MOVES.search(key):
        return f"would move {device} past every check, by setting {key}. {_REMEDY}"
    if key in rig.harmless_properties.get(device, ()):
        return None
    remedy = f"{_REMEDY} Or, if it moves nothing, list it under harmless_properties in the rig file"
    if "command" in key.lower():  # A controller takes these for any of its devices.
        return f"sends {device} a raw command, {key}, which may move anything. {remedy}."
    if kind == "Stage" and not is_ours:
        if device in rig.ignore_axes:
            return None
        remedy += f". If {device} cannot touch the plate, list it under ignore_axes"
    risk = _RISKS.get(kind)
    return risk and f"{risk.format(device)}, by setting {key}. {remedy}."
