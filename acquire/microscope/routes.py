"""Where the stage may be, and how it gets there.

A stage's two axes move on their own, so a move may pass anywhere in the box between its ends.
A leg is clear only if that whole box is.
"""

import heapq
from collections.abc import Iterable
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from ..errors import HardwareError
from ..plan import Area
from .rig import Rig
from .rig_keys import within

Place = tuple[float, float]
_STOP_UM = 500.0  # What a further stop is worth in distance, so that routes have few corners.
_HASTE = 1.5  # Among hundreds of excluded wells, the very shortest route takes minutes to find.


def shown(place: Place) -> str:
    return f"({place[0]:.1f}, {place[1]:.1f}) µm"


def distance_um(start: Place, end: Place) -> float:
    """The longer axis of a move."""
    return max(abs(end[0] - start[0]), abs(end[1] - start[1]))


class Ground:
    """The stage's limits, with the rig's keep-out areas and the plan's excluded wells."""

    def __init__(self, rig: Rig, excluded: Iterable[Area] = ()) -> None:
        assert rig.limits.x_um and rig.limits.y_um
        self._limits = rig.limits.x_um, rig.limits.y_um
        self._margin_um = 2 * rig.travel.tolerance_um
        excluded = tuple(excluded)
        self._keep_outs = len(rig.keep_out)
        self._names = [f"keep_out ({area.name})" for area in rig.keep_out]
        self._names += [f"the excluded well {area.name}" for area in excluded]
        boxes = [(*area.x_um, *area.y_um) for area in (*rig.keep_out, *excluded)]
        self._boxes = np.array(boxes, dtype=float).reshape(-1, 4)

    def objection(self, place: Place, *, leaving: bool = False) -> str | None:
        """Why the stage may not be at `place`, if it may not. An excluded well can be left."""
        margin_um = self._margin_um if leaving else 0.0
        for axis, value, ends in zip("xy", place, self._limits, strict=True):
            if not within(value, ends, margin_um):
                return f"outside limits.{axis}_um, {list(ends)}"
        boxes = self._boxes[: self._keep_outs] if leaving else self._boxes
        inside = np.flatnonzero(_touched(boxes, place, place)) if len(boxes) else []
        return f"inside {self._names[inside[0]]}" if len(inside) else None

    def route(self, start: Place, end: Place) -> list[Place]:
        """The stops from `start` to `end`, the last of which is `end`."""
        if why := self.objection(end):
            raise HardwareError(
                f"Refused to move to {shown(end)}, which is {why}. "
                "Correct the position, or the rig file if the place is safe."
            )
        if why := self.objection(start, leaving=True):
            raise HardwareError(
                f"The stage is at {shown(start)}, which is {why}. "
                "Drive it to one of the plate's wells by hand."
            )
        if not self._names:
            return [end]
        boxes = self._boxes[~_touched(self._boxes, start, start)]
        # Only the boxes that have been in the way so far are searched, which are usually few.
        near = np.zeros(len(boxes), dtype=bool)
        stops: list[Place] | None = [end]
        while stops is not None:
            met = np.any([_touched(boxes, *leg) for leg in pairwise([start, *stops])], axis=0)
            if not met.any():
                return stops
            near |= met
            stops = self._around(boxes[near], start, end)
        raise HardwareError(
            f"Keep-out areas or excluded wells close every way from {shown(start)} to "
            f"{shown(end)}. Leave a gap between them, or leave that field out."
        )

    def _around(self, boxes: NDArray[np.float64], start: Place, end: Place) -> list[Place] | None:
        """A* over the boxes' corners, with an L-shaped move from each to the next."""
        grown = boxes + self._margin_um * np.array([-1, 1, -1, 1])
        corners = np.concatenate([grown[:, [i, j]] for i in (0, 1) for j in (2, 3)])
        nodes = np.unique(np.vstack([corners, end]), axis=0)
        (x0, x1), (y0, y1) = self._limits
        nodes = nodes[((nodes >= (x0, y0)) & (nodes <= (x1, y1))).all(axis=1)]
        best = np.full(len(nodes), np.inf)
        queue: list[tuple[float, float, int, list[Place]]] = [(0.0, 0.0, -1, [start])]
        while queue:
            _, so_far, index, stops = heapq.heappop(queue)
            here = stops[-1]
            if here == end:
                return _straightened(boxes, stops)
            if index >= 0 and so_far > best[index]:
                continue
            costs = so_far + np.abs(nodes - here).sum(axis=1) + _STOP_UM
            for kept in (0, 1):
                knees = nodes.copy()
                knees[:, kept] = here[kept]
                blocked = _touched(boxes, here, knees) | _touched(boxes, knees, nodes)
                allowed = within(here[kept], self._limits[kept])
                for i in np.flatnonzero(~blocked.any(axis=1) & (costs < best) & allowed):
                    best[i] = costs[i]
                    legs = [tuple(knees[i].tolist()), tuple(nodes[i].tolist())]
                    hope = costs[i] + _HASTE * np.abs(nodes[i] - end).sum()
                    heapq.heappush(queue, (hope, costs[i], int(i), [*stops, *legs]))
        return None


def _touched(
    boxes: NDArray[np.float64], a: Place | NDArray, b: Place | NDArray
) -> NDArray[np.bool_]:
    """For each move from `a` to `b`, which boxes it could touch."""
    low, high = np.minimum(a, b)[..., None, :], np.maximum(a, b)[..., None, :]
    overlaps = (low <= boxes[:, 1::2]) & (high >= boxes[:, ::2])
    return overlaps[..., 0] & overlaps[..., 1]


def _straightened(boxes: NDArray[np.float64], stops: list[Place]) -> list[Place]:
    kept = [stops[0]]
    for stop, following in pairwise(stops[1:]):
        if _touched(boxes, kept[-1], following).any():
            kept.append(stop)
    return [*kept[1:], stops[-1]]
