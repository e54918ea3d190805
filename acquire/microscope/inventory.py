"""The devices of a core that a rig file can name, and a first choice of channels."""

from dataclasses import dataclass
from typing import Any, Self

from ..plan import is_transmitted
from .link import Link
from .survey import Survey, looks_like_lock_offset

MICRO_MANAGER_PORT = 4827
_DNA_WORDS = ("dapi", "hoechst")


@dataclass(frozen=True)
class Inventory:
    """What a new rig file starts from. Asking for it moves nothing.

    Attributes
    ----------
    devices
        For each key under `devices`, the devices that it could name.
    groups
        The groups of presets that could be the channels'.
    other_shutters
        Those beside the core's own, and whether each is open.
    present_preset
        That of the core's channel group.
    """

    survey: Survey
    devices: dict[str, list[str]]
    groups: list[str]
    other_shutters: dict[str, bool]
    has_pixel_size: bool
    present_preset: str

    @classmethod
    def of(cls, link: Link) -> Self:
        """Ask the core."""
        survey = Survey.of(link)
        one_axis = survey.of_kind("Stage")
        devices = {
            "camera": survey.of_kind("Camera"),
            "xy": survey.of_kind("XYStage"),
            "z": [name for name in one_axis if not looks_like_lock_offset(name)],
            "objective": list(survey.nosepieces),
            "lock": survey.of_kind("AutoFocus"),
            "lock_offset": [name for name in one_axis if looks_like_lock_offset(name)],
        }
        others = [name for name in survey.of_kind("Shutter") if name != survey.defaults["Shutter"]]
        are_open = link.batch([("getShutterOpen", name) for name in others])
        group = survey.group(None)
        return cls(
            survey=survey,
            devices=devices,
            groups=[name for name in survey.groups if name != "System"],
            other_shutters=dict(zip(others, are_open, strict=True)),
            has_pixel_size=bool(survey.defaults["Camera"] and link.call("getPixelSizeUm")),
            present_preset=link.call("getCurrentConfig", group).strip() if group else "",
        )

    def sure_device(self, key: str) -> str:
        """The device for this key, or nothing if it is in doubt. A wrong camera does no harm."""
        options = self.devices[key]
        if len(options) == 1:
            return options[0]
        return self.survey.defaults["Camera"] if key == "camera" else ""

    @property
    def sure_group(self) -> str:
        """The channels' group, or nothing if it is in doubt."""
        return self.groups[0] if len(self.groups) == 1 else self.survey.defaults["ChannelGroup"]

    def presets(self, group: str | None = None) -> list[str]:
        """Those of a group, by default the core's channel group."""
        spelt = self.survey.group(group)
        return [name.strip() for name in self.survey.groups[spelt]] if spelt else []

    def first_channels(self, group: str | None = None) -> list[dict[str, Any]]:
        """A plan's channels: the pattern and, if a preset is named after a DNA stain, nuclei."""
        presets = self.presets(group)
        nuclei = [name for name in presets if any(word in name.lower() for word in _DNA_WORDS)]
        others = [name for name in presets if name not in nuclei and not is_transmitted(name)]
        pattern = self.present_preset if self.present_preset in others else next(iter(others), "")
        chosen = [("protein", pattern, "pattern"), *(("DNA", dna, "nuclei") for dna in nuclei[:1])]
        return [
            {"name": name, "preset": preset, "exposure_ms": "auto", "role": role}
            for name, preset, role in chosen
        ]


def read_place(link: Link, stage: str) -> list[float]:
    """Where an XY stage is, in µm."""
    place_um = link.batch([("getXPosition", stage), ("getYPosition", stage)])
    return [round(value, 1) for value in place_um]
