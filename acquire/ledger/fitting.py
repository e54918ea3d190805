"""Fits a timing to the durations of real images.

Every part is a mean, since a run's length is a sum: a search in one well of five must count.
"""

from dataclasses import dataclass

import numpy as np

from ..microscope import Durations
from ..plan import Shot, Timing
from .costs import enters_field, enters_well, stack_planes

PRIOR_WEIGHT = 0.05
"""The plan's timing counts as this much of an observation, so measurements soon replace it."""
PRIOR_DISTANCES_MM = (0.0, 10.0)
"""The plan's travel time stands in at these distances: within a well, and to the next."""
_FASTEST_MM_PER_S = 1e6
"""The speed of a stage whose moves take the same time whatever their length."""


@dataclass
class Mean:
    """A running mean, which starts from the plan's value."""

    value: float
    weight: float = PRIOR_WEIGHT

    def add(self, value: float, weight: float = 1) -> None:
        self.weight += weight
        self.value += (value - self.value) * weight / self.weight

    @property
    def is_measured(self) -> bool:
        return self.weight > PRIOR_WEIGHT


class TravelLine:
    """Least squares of `travel_s = move_s + distance_mm * s_per_mm`."""

    def __init__(self, timing: Timing) -> None:
        design = np.array([(1.0, mm) for mm in PRIOR_DISTANCES_MM])
        self._gram = PRIOR_WEIGHT * design.T @ design
        self._moment = self._gram @ (timing.move_s, 1 / timing.stage_mm_per_s)

    def add(self, distance_um: float, travel_s: float) -> None:
        row = np.array([1.0, distance_um / 1000])
        self._gram = self._gram + np.outer(row, row)
        self._moment = self._moment + row * travel_s

    def unbounded(self) -> tuple[float, float]:
        """`move_s` and `s_per_mm`, of which one may come out negative."""
        move_s, s_per_mm = np.linalg.solve(self._gram, self._moment).tolist()
        return move_s, s_per_mm

    def keys(self) -> dict[str, float]:
        """The timing's keys for the best line that has neither number below 0."""
        move_s, s_per_mm = self.unbounded()
        if move_s < 0:
            move_s = 0.0
            s_per_mm = float(self._moment[1] / self._gram[1, 1])
        elif s_per_mm < 0:
            move_s = float(self._moment[0] / self._gram[0, 0])
        return {"move_s": move_s, "stage_mm_per_s": 1 / max(s_per_mm, 1 / _FASTEST_MM_PER_S)}


class PartsFit:
    """All that the microscope takes but for its travel: arriving, switching and imaging."""

    def __init__(self, timing: Timing) -> None:
        self._planned_well_s = timing.well_s
        self._next_field = Mean(timing.visit_s)
        self._first_field = Mean(timing.visit_s + timing.well_s)
        self._switch = Mean(timing.switch_s)
        self._image = Mean(timing.image_s)
        # Each stack's time beyond its exposure, and the number of stacks, both for one plane.
        self._stack_plane = Mean(timing.plane_s)
        self._stacks_a_plane = Mean(0.0)

    @property
    def has_entered_a_well(self) -> bool:
        """Whether the entry into a well has been timed."""
        return self._first_field.is_measured

    def add(self, took: Durations, shot: Shot, last: Shot) -> None:
        """Learn from a shot that followed `last`. Each of its seconds goes into some part."""
        beyond_s = took.image_s - shot.light_ms / 1000
        before_s = took.travel_s + took.visit_s + took.switch_s
        switches = shot.channel != last.channel
        if enters_field(shot, last):
            # Only what a slow wheel explains is left to the change of channel.
            wheel_s = max(self._switch.value - took.travel_s - took.visit_s, 0) * switches
            arrival = self._first_field if enters_well(shot, last) else self._next_field
            arrival.add(took.visit_s + max(took.switch_s - wheel_s, 0))
        elif switches:
            self._switch.add(before_s)
        else:
            beyond_s += before_s
        if planes := stack_planes(shot.z_offsets_um):
            self._stack_plane.add(beyond_s / planes, planes)
            self._stacks_a_plane.add(1 / planes, planes)
        else:
            self._image.add(beyond_s)

    def keys(self) -> dict[str, float]:
        """These parts, by their keys in the timing."""
        image_s = max(self._image.value, 0.0)
        plane_s = self._stack_plane.value - image_s * self._stacks_a_plane.value
        visit_s, well_s = self._arrival_s()
        return {
            "visit_s": visit_s,
            "well_s": well_s,
            "switch_s": self._switch.value,
            "image_s": image_s,
            "plane_s": max(plane_s, 0.0),
        }

    def _arrival_s(self) -> tuple[float, float]:
        """The arrival at any field, and what a well's first field takes beyond it."""
        first, further = self._first_field, self._next_field
        if not first.is_measured:
            return further.value, self._planned_well_s
        if first.value >= further.value:
            return further.value, first.value - further.value
        share = first.weight / (first.weight + further.weight)
        return share * first.value + (1 - share) * further.value, 0.0
