"""A scan's shots, counted once so that they can be priced again and again."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Self

import numpy as np
from numpy.typing import NDArray

from ..plan import Channel, Site, Well


def distance_um(one: Site, other: Site) -> float:
    """The longer axis of a move, since both axes travel at once."""
    return max(abs(one.x_um - other.x_um), abs(one.y_um - other.y_um))


@dataclass(frozen=True, eq=False)
class Effort:
    """What a long series of shots asks of the microscope.

    Attributes
    ----------
    shots
        The number of images in each channel.
    switches
        The changes of channel for which the stage stands still.
    moves_um, enters_well, switches_on_the_way
        For each move from a field to the next: its length, whether it leads into another well, and
        whether the channel changes meanwhile.
    """

    wells: int
    fields: int
    shots: Mapping[str, int]
    switches: int
    stack_planes: int
    moves_um: NDArray[np.float64]
    enters_well: NDArray[np.bool_]
    switches_on_the_way: NDArray[np.bool_]

    @property
    def images(self) -> int:
        return sum(self.shots.values())

    @cached_property
    def mean_step_um(self) -> float:
        """The mean move from a field to the next one of its well."""
        steps_um = self.moves_um[~self.enters_well]
        return float(steps_um.mean()) if len(steps_um) else 0.0

    def light_s(self, image_ms: Mapping[str, float]) -> float:
        """All the light, given that of one image in each channel."""
        return sum(count * image_ms[name] for name, count in self.shots.items()) / 1000

    @classmethod
    def of_scan(
        cls,
        wells: Iterable[Well],
        channels: Collection[Channel],
        fields: int | None = None,
        *,
        fixed_order: bool = False,
    ) -> Self:
        """So many fields in each of these wells in turn, by default all.

        A field begins in the channel in which the last one ended, unless the order is fixed.
        """
        sites: list[Site] = []
        orders: list[list[Channel]] = []
        for site in (site for well in wells for site in well.sites[:fields]):
            order = [one for one in channels if site.channels is None or one.name in site.channels]
            if orders and not fixed_order:
                order.sort(key=lambda channel: channel.name != orders[-1][-1].name)
            if order:
                sites.append(site)
                orders.append(order)
        taken = [channel for order in orders for channel in order]
        switching = [before[-1].name != after[0].name for before, after in pairwise(orders)]
        return cls(
            wells=len({site.well for site in sites}),
            fields=len(sites),
            shots=Counter(channel.name for channel in taken),
            switches=len(taken) - len(sites),
            stack_planes=sum(channel.planes for channel in taken if channel.z),
            moves_um=np.array([distance_um(*move) for move in pairwise(sites)]),
            enters_well=np.array([one.well != other.well for one, other in pairwise(sites)], bool),
            switches_on_the_way=np.array(switching, bool),
        )
