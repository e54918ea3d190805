"""The sample on a modelled microscope: the pixels of each exposure, and a record of them all."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage
from scipy.spatial import KDTree
from timed_devices import View

from nextfield.acquire.plan import Channel, Site
from nextfield.acquire.specimens.mounted import TOLERANCE_UM

Draw = Callable[[Site, Channel, float, float], NDArray[Any]]
"""Gives a field's picture in a channel, at a defocus in µm and an exposure in ms."""

PRESETS = ("DAPI", "FITC", "Rhodamine", "Cy5")  # In the order of the filter wheel.
IN_FOCUS_UM = 1.0
_SMEAR_PX = 31
_MOVING_BLUR_PX = 3.0


@dataclass(frozen=True)
class Exposure:
    """One exposure, as the microscope knows it.

    Attributes
    ----------
    site, channel
        What it showed. None if the stage was at no field, or the wheel at no channel.
    plane
        The number of the channel's plane that it was nearest to.
    fault
        Why its pixels are not that plane's. None if they are.
    """

    site: Site | None
    channel: str | None
    plane: int
    exposure_ms: float
    fault: str | None


class Sample:
    """Gives the pixels for the state that the devices were really in.

    Each channel needs a preset of its own.

    Parameters
    ----------
    dark
        The picture without light.
    is_preloaded
        Draw every plane of every field now, so that a run spends no processor time on them. Any
        exposure that is in focus then gets its nearest plane, at the channel's own exposure.
    """

    def __init__(
        self,
        sites: Sequence[Site],
        channels: Sequence[Channel],
        draw: Draw,
        dark: NDArray[Any],
        *,
        is_preloaded: bool = True,
    ) -> None:
        self.dark = dark
        self.exposures: list[Exposure] = []
        self._sites = sites
        self._tree = KDTree([(site.x_um, site.y_um) for site in sites])
        self._channels = {PRESETS.index(channel.preset): channel for channel in channels}
        self._draw = draw
        self._planes = {
            (site.well, site.field, channel.name, plane): draw(
                site, channel, offset_um, channel.usual_ms
            )
            for site in (sites if is_preloaded else ())
            for channel in channels
            for plane, offset_um in enumerate(channel.z_offsets_um())
        }

    def expose(self, view: View, exposure_ms: float) -> NDArray[Any]:
        """Record an exposure, and return its pixels, which the caller must not change."""
        distance_um, index = self._tree.query((view.x_um, view.y_um))
        site = self._sites[int(index)] if distance_um <= TOLERANCE_UM else None
        channel = self._channels.get(view.slot)
        offsets_um = channel.z_offsets_um() if channel else (0.0,)
        errors_um = np.abs(np.subtract(offsets_um, view.defocus_um))
        plane = int(errors_um.argmin())
        if view.fault:
            fault = view.fault
        elif site is None:
            fault = "wrong place"
        elif channel is None:
            fault = "wrong filter"
        elif errors_um[plane] > IN_FOCUS_UM:
            fault = "wrong height"
        else:
            fault = None
        self.exposures.append(Exposure(site, channel and channel.name, plane, exposure_ms, fault))

        if site is None or channel is None or fault in ("closed shutter", "turning wheel"):
            return self.dark
        if fault is None and self._planes:
            return self._planes[site.well, site.field, channel.name, plane]
        pixels = self._draw(site, channel, view.defocus_um, exposure_ms)
        if fault == "moving stage":
            return ndimage.uniform_filter1d(pixels, _SMEAR_PX)
        if fault == "moving focus":
            return ndimage.gaussian_filter(pixels, _MOVING_BLUR_PX)
        return pixels


def faults(exposures: Sequence[Exposure]) -> dict[str, int]:
    """How many of the exposures were spoiled, by cause."""
    return dict(Counter(exposure.fault for exposure in exposures if exposure.fault))


def good_planes(exposures: Sequence[Exposure]) -> int:
    """How many different planes of fields the exposures took without a fault."""
    return len(
        {
            (exposure.site.well, exposure.site.field, exposure.channel, exposure.plane)
            for exposure in exposures
            if exposure.site and not exposure.fault
        }
    )
