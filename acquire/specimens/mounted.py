"""A specimen on the stage."""

from collections.abc import Callable, Sequence
from copy import copy
from dataclasses import replace
from itertools import combinations

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from ...models.blocks import Block
from ..errors import InputError
from ..plan import Channel, Layout, Shot, Site
from .protocol import Specimen
from .sheet import Sheet

# Further than this from every field, the stage has missed.
TOLERANCE_UM = 2.0


class Mounted:
    """Gives pixels for the state that a microscope reads back, so a wrong move gives wrong pixels.

    Parameters
    ----------
    focus_um
        The Z at which the sample is sharp, given x and y. Without it, every Z is.
    by_name
        Serve the field that a shot names. The record of a close run was aimed as it went along.
    """

    def __init__(
        self,
        specimen: Specimen,
        layout: Layout,
        channels: Sequence[Channel],
        *,
        focus_um: Callable[[float, float], float] | None = None,
        by_name: bool = False,
    ) -> None:
        self.specimen, self._by_name = specimen, by_name
        self._asked: Site | None = None
        self._focus_um = focus_um
        self._channels = tuple(channels)
        self._sites = [site for well in layout.wells for site in well.sites]
        self._tree = KDTree([(site.x_um, site.y_um) for site in self._sites])
        if specimen.available is not None and (twins := self._tree.query_pairs(0)):
            one, other = (self._sites[index] for index in min(twins))
            raise InputError(
                f"{one.well} field {one.field} and {other.well} field {other.field} lie at the "
                "same stage position, so their recordings cannot be told apart. Move or remove one."
            )
        for one, other in combinations(channels, 2):
            if one.preset == other.preset and (
                one.auto or other.auto or one.usual_ms == other.usual_ms
            ):
                raise InputError(
                    f"The channels {one.name!r} and {other.name!r} have the same preset and "
                    "exposure, so they would give the same picture. Give each its own `preset`."
                )

    def at(self, shot: Shot) -> "Mounted":
        """The sample as it is at the time of this shot."""
        later = copy(self)
        later.specimen, later._asked = self.specimen.at(shot.not_before_s, shot.round), shot.site
        return later

    def burst_times_s(self, shot: Shot) -> Sequence[float]:
        """The times at which it can show a burst's frames. A record may have few, or none."""
        wanted_s = [shot.not_before_s + k * shot.interval_ms / 1000 for k in range(shot.frames)]
        return self.specimen.burst_times_s(shot.site.well, shot.site.field, wanted_s)

    def recorded(self) -> dict[str, float]:
        """Where a stored session stands in: the fields of the frame that were otherwise then."""
        site = self._asked
        return {} if site is None else self.specimen.recorded(site.well, site.field)

    def _lit(self, x_um: float, y_um: float, preset: str) -> tuple[Site, list[Channel]]:
        """The field at this place, and the channels that show it. If the stage missed, none do."""
        distance_um, index = self._tree.query((x_um, y_um))
        site, is_there = self._sites[int(index)], distance_um <= TOLERANCE_UM
        if self._by_name and self._asked:
            site, is_there = self._asked, True
        is_there = is_there or isinstance(self.specimen, Sheet)
        return site, [one for one in self._channels if one.preset == preset and is_there]

    def recorded_ms(self, *, x_um: float, y_um: float, preset: str) -> tuple[float, ...] | None:
        """The exposures that a record holds for an automatic channel. None if any can be had.

        A picture that states none is taken to have the channel's usual one.
        """
        site, lit = self._lit(x_um, y_um, preset)
        if not lit or not lit[0].auto:
            return None
        held_ms = self.specimen.recorded_ms(site.well, site.field, lit[0].name)
        return None if held_ms is None else held_ms or (lit[0].usual_ms,)

    def expose(
        self,
        *,
        x_um: float,
        y_um: float,
        z_um: float | None,
        preset: str,
        exposure_ms: float,
        z_offsets_um: tuple[float, ...] = (0.0,),
    ) -> NDArray | Block:
        """What the camera sees in this state, at each of these distances from `z_um`."""
        site, lit = self._lit(x_um, y_um, preset)
        if not lit:
            return self.specimen.expose_nothing()
        name = min(lit, key=lambda channel: abs(channel.usual_ms - exposure_ms)).name
        defocus_um = z_um - self._focus_um(x_um, y_um) if self._focus_um and z_um is not None else 0
        planes_um, where = [defocus_um + one for one in z_offsets_um], (site.well, site.field, name)
        if isinstance(self.specimen, Sheet):
            return self.specimen.view(site, (x_um, y_um), name, exposure_ms, planes_um)
        if len(planes_um) > 1:
            seen = self.specimen.expose_stack(*where, exposure_ms=exposure_ms, defocus_um=planes_um)
        else:
            seen = self.specimen.expose(*where, exposure_ms=exposure_ms, defocus_um=planes_um[0])
        if isinstance(seen, Block):
            # A table's cells have stage coordinates of their own, which must come out unchanged.
            shift_px = np.array([y_um, x_um]) / self.specimen.pixel_size_um
            return replace(seen, centres_px=(seen.centres_px - shift_px).astype(np.float32))
        return seen
