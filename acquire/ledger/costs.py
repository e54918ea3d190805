"""What an image costs in seconds: the plan's timing at first, then what the rig really took."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np
from numpy.typing import NDArray

from ..microscope import Durations
from ..plan import Channel, Layout, Plan, Shot, Site, Timing

# The plan's timing counts as this much of an observation, so measurements soon replace it.
_PRIOR_WEIGHT = 0.05
_PRIOR_DISTANCES_MM = (0.0, 10.0)


def distance_um(one: Site, other: Site) -> float:
    """The longer axis of a move, since both axes travel at once."""
    return max(abs(one.x_um - other.x_um), abs(one.y_um - other.y_um))


def is_same_field(one: Site, other: Site) -> bool:
    """Whether the stage need not move from one to the other."""
    return (one.well, one.field) == (other.well, other.field)


def total_s(durations: Durations) -> float:
    """All the time that the microscope spent on an image."""
    return durations.travel_s + durations.visit_s + durations.switch_s + durations.image_s


@dataclass(frozen=True, eq=False)
class Effort:
    """What a long series of shots asks of the microscope, so that it can be priced quickly."""

    fields: int
    shots: Mapping[str, int]
    """The number of images in each channel."""
    switches: int
    stack_planes: int
    moves_um: NDArray[np.float64]

    @property
    def images(self) -> int:
        return sum(self.shots.values())

    def light_s(self, image_ms: Mapping[str, float]) -> float:
        """All the exposure, given the light of one image in each channel."""
        return sum(count * image_ms[name] for name, count in self.shots.items()) / 1000

    @classmethod
    def of_scan(
        cls, layout: Layout, channels: Iterable[Channel], fields: int | None = None
    ) -> Self:
        """So many fields a well, in snake order and with the fewest changes of channel."""
        sites, channels = (
            [site for well in layout.snake() for site in well.sites[:fields]],
            [*channels],
        )
        taken: list[Channel] = []
        for site in sites:
            there = [one for one in channels if site.channels is None or one.name in site.channels]
            taken += sorted(there, key=lambda one: not taken or one.name != taken[-1].name)
        return cls(
            len(sites),
            Counter(one.name for one in taken),
            sum(one.name != other.name for one, other in pairwise(taken)),
            sum(one.planes for one in taken if one.z),
            np.array([distance_um(one, other) for one, other in pairwise(sites)]),
        )


def _steps(z_offsets_um: tuple[float, ...]) -> int:
    return len(z_offsets_um) if len(z_offsets_um) > 1 else 0


class _Mean:
    def __init__(self, prior: float) -> None:
        self.value = prior
        self._weight = _PRIOR_WEIGHT

    def add(self, value: float) -> None:
        self._weight += 1
        self.value += (value - self.value) / self._weight


class Costs:
    """The seconds for travel, arrival, a change of channel, an image and a plane of a stack."""

    def __init__(self, timing: Timing) -> None:
        self._s_per_mm = 1 / timing.stage_mm_per_s
        self._start_s = 0.0
        self._visit = _Mean(timing.visit_s)
        self._switch = _Mean(timing.switch_s)
        self._readout = _Mean(0.0)
        self._plane = _Mean(timing.plane_s)
        # Normal equations of travel time against (1, distance).
        design = np.array([(1.0, mm) for mm in _PRIOR_DISTANCES_MM])
        self._gram = _PRIOR_WEIGHT * design.T @ design
        self._moment = self._gram @ (0.0, self._s_per_mm)

    def durations(self, shot: Shot, last: Shot | None) -> Durations:
        """The time of each part of a shot, after the `last` one."""
        moves = last is None or not is_same_field(last.site, shot.site) or last.round != shot.round
        return Durations(
            travel_s=float(self.travel_s(distance_um(last.site, shot.site)))
            if last and moves
            else 0.0,
            visit_s=self._visit.value if moves else 0.0,
            switch_s=self.switch_s if last and last.channel != shot.channel else 0.0,
            image_s=shot.light_ms / 1000
            + self._readout.value
            + _steps(shot.z_offsets_um) * self._plane.value,
        )

    def seconds(self, shots: Iterable[Shot], last: Shot | None = None) -> float:
        """The time for these shots, in this order."""
        seconds = 0.0
        for shot in shots:
            seconds, last = seconds + total_s(self.durations(shot, last)), shot
        return seconds

    def of_effort(self, effort: Effort, image_ms: Mapping[str, float]) -> float:
        """The same for shots that have been counted beforehand."""
        return float(
            self.travel_s(effort.moves_um).sum()
            + effort.fields * self._visit.value
            + effort.switches * self.switch_s
            + effort.images * self._readout.value
            + effort.stack_planes * self._plane.value
            + effort.light_s(image_ms)
        )

    @property
    def switch_s(self) -> float:
        """One change of channel."""
        return self._switch.value

    def travel_s(self, distance_um: NDArray[np.float64] | float) -> NDArray[np.float64]:
        """A move whose longer axis covers this distance."""
        return self._start_s + np.asarray(distance_um) / 1000 * self._s_per_mm

    def observe(
        self,
        took: Durations,
        *,
        distance_um: float | None,
        switched: bool,
        exposure_ms: float,
        z_offsets_um: tuple[float, ...] = (0.0,),
    ) -> None:
        """Learn from a real image. `distance_um` is None if the stage made no known move."""
        rest_s = max(took.image_s - len(z_offsets_um) * exposure_ms / 1000, 0)
        if steps := _steps(z_offsets_um):
            self._plane.add(max(rest_s - self._readout.value, 0) / steps)
        else:
            self._readout.add(rest_s)
        if switched:
            self._switch.add(took.switch_s)
        if distance_um is not None:
            self._visit.add(took.visit_s)
            row = np.array([1.0, distance_um / 1000])
            self._gram = self._gram + np.outer(row, row)
            self._moment = self._moment + row * took.travel_s
            fit = np.maximum(np.linalg.solve(self._gram, self._moment), 0)
            self._start_s, self._s_per_mm = float(fit[0]), float(fit[1])


def round_times_s(plan: Plan, layout: Layout, focus_light_ms: float = 0) -> NDArray[np.float64]:
    """By the plan's timing, when a round over the plate is done with each well of the snake.

    It begins with the way back from the last well.
    """
    costs, wells, times_s = Costs(plan.timing), layout.snake(), []
    last, seconds, channels = wells[-1].sites[-1], 0.0, plan.channels
    for well in wells:
        for site in well.sites:
            seconds += float(costs.travel_s(distance_um(last, site))) + focus_light_ms / 1000
            seconds += costs.seconds(Shot.of(site, one) for one in channels)
            # A field may not begin in the channel in which the last one ended.
            seconds, last = seconds + costs.switch_s * (len(channels) > 2), site
        times_s.append(seconds)
    return np.array(times_s)
