"""Takes a test shot's pictures within the plan's light caps, and stores each as it comes."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ....models.features import ROLES, flatten, image_stats, judge_quality
from ....models.files import write_file
from ...events import Imaged, Started
from ...microscope import Durations, Frame, LightMeter, Microscope
from ...microscope.taking import NO_FOCUS
from ...plan import Channel, Shot, Site
from ...record.images import encode_image, image_name
from .places import Places


@dataclass(frozen=True)
class Picture:
    """One channel's raw pixels, with their `image_stats` and the exposure as it was read back."""

    channel: Channel
    pixels: NDArray[Any]
    stats: dict[str, float]
    exposure_ms: float
    asked_ms: float | None = None

    @property
    def quality(self) -> str:
        """What a run would make of it as its first picture."""
        return judge_quality(self.stats, self.channel.role, [])

    @property
    def is_blank(self) -> bool:
        """Whether it shows nothing but noise and shading."""
        if self.channel.role == "transmitted":
            return not self.stats["has_structure"] and not self._has_shadows()
        return self.quality == "empty"

    def _has_shadows(self) -> bool:
        negative = -self.pixels.astype(np.float32)
        return bool(image_stats(negative, bit_depth=None, pixel_size_um=1)["has_structure"])


@dataclass
class Visit:
    """What happened at one field.

    Attributes
    ----------
    faults
        For each channel that gave no picture, why.
    again
        One channel's second picture, taken last to see whether the focus has held.
    refocused
        Whether the microscope had to find the focus again between two pictures.
    """

    site: Site
    pictures: dict[str, Picture] = field(default_factory=dict)
    faults: dict[str, str] = field(default_factory=dict)
    again: Picture | None = None
    refocused: bool = False
    light_ms: float = 0.0

    @property
    def lit(self) -> list[Picture]:
        """The pictures that show something."""
        return [picture for picture in self.pictures.values() if not picture.is_blank]

    @property
    def stained(self) -> list[Picture]:
        """Those of them that show fluorescence."""
        return [picture for picture in self.lit if picture.channel.role != "transmitted"]

    @property
    def focus_witness(self) -> Picture | None:
        """The picture to judge the focus by. Nuclei have sharp edges whatever the pattern is."""
        return max(
            self.stained,
            key=lambda one: (one.channel.role == "nuclei", one.stats["sharpness"]),
            default=None,
        )


class Photographer:
    """Visits the fields. `visits` keeps what was taken even if the microscope then fails.

    Without a folder, no picture is stored.
    """

    def __init__(self, microscope: Microscope, started: Started, folder: Path | None) -> None:
        self._microscope, self._started, self._folder = microscope, started, folder
        self._count = 0
        self.visits: list[Visit] = []

    def tour(self, places: Places) -> None:
        """Try one field after another, until one shows something in every channel."""
        plan = self._started.plan
        channels = sorted(plan.channels, key=lambda channel: ROLES.index(channel.role))
        for site in places.sites:
            self.visits.append(visit := Visit(site))
            for channel in channels:
                if site.channels is not None and channel.name not in site.channels:
                    visit.faults[channel.name] = "not recorded"
                elif picture := self._take(visit, channel):
                    visit.pictures[channel.name] = picture
                    if (
                        picture.is_blank
                        and channel.range_ms[1] > picture.exposure_ms
                        and channel.auto
                    ):
                        longer = self._take(visit, channel, channel.range_ms[1])
                        visit.pictures[channel.name] = longer or picture
                elif NO_FOCUS in visit.faults.values():
                    return
            is_complete = len(visit.lit) == len(visit.pictures)
            # Of the run's own fields, no more than one with cells in it is given light.
            if is_complete or (visit.stained and not places.are_spare):
                if places.are_spare and (witness := visit.focus_witness):
                    visit.again = self._take(visit, witness.channel, witness.asked_ms)
                return

    def look(self, site: Site, channels: Iterable[Channel]) -> Visit:
        """Take each of these channels once at one field, up to the first that gives no picture."""
        self.visits.append(visit := Visit(site))
        for channel in channels:
            if not (picture := self._take(visit, channel)):
                break
            visit.pictures[channel.name] = picture
        return visit

    def expose(self, visit: Visit, shot: Shot) -> Frame | None:
        """Take a shot, and count its light. None if the plan's caps leave no room for it."""
        caps = self._started.plan.light
        left_ms = min(
            (caps.per_field_ms or math.inf) - visit.light_ms,
            (caps.per_well_ms or math.inf) - sum(one.light_ms for one in self.visits),
        )
        focus_ms = 0 if visit.pictures else self._started.focus_light_ms
        if shot.light_ms + focus_ms > left_ms:
            return None
        meter = LightMeter(left_ms)
        try:
            return self._microscope.acquire(shot, meter=meter)
        finally:
            visit.light_ms += meter.given_ms

    def _take(
        self, visit: Visit, channel: Channel, exposure_ms: float | None = None
    ) -> Picture | None:
        optics, is_first = self._started.optics, not visit.pictures
        shot = Shot.of(visit.site, channel, exposure_ms)
        if (frame := self.expose(visit, shot)) is None:
            visit.faults[channel.name] = "light cap"
            return None
        if not is_first and frame.durations and frame.durations.visit_s:
            visit.refocused = True
        if not isinstance(frame.data, np.ndarray):
            visit.faults[channel.name] = frame.fault or "no picture"
            return None
        self._store(visit.site, channel, frame, frame.data)
        pixels = flatten(frame.data, channel.z.measure if channel.z else "max")
        bit_depth = optics.depth_of(channel.name)
        stats = image_stats(pixels, bit_depth=bit_depth, pixel_size_um=optics.pixel_size_um)
        return Picture(channel, pixels, stats, frame.exposure_ms, shot.exposure_ms)

    def _store(self, site: Site, channel: Channel, frame: Frame, pixels: NDArray[Any]) -> None:
        """Write the picture as a session would."""
        if self._folder is None:
            return
        image = Imaged(
            seconds=0,
            number=self._count,
            well=site.well,
            field=site.field,
            channel=channel.name,
            path=None,
            durations=frame.durations or Durations(0, 0, 0, 0),
            **{
                key: getattr(frame, key)
                for key in ("x_um", "y_um", "z_um", "z_offsets_um", "planes_z_um")
            },
            exposure_ms=frame.exposure_ms,
            light_ms=frame.light_ms,
        )
        self._count += 1
        write_file(
            self._folder / image_name(image), encode_image(image, pixels, self._started.optics)
        )
