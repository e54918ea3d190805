"""Arriving at a field: retraction, travel, approach and focus."""

import math
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...models.features import fine_detail
from ..errors import HardwareError, StoppedError
from ..plan import Site
from .heights import Heights, is_further
from .lock import FocusLock
from .rig import Rig, within
from .routes import Place, distance_um, shown
from .stacks import Stepper
from .stage import Stage

Look = Callable[[], NDArray[Any]]
"""Takes one image for a focus search."""

_FAINTEST = 0.1  # A change in detail of less than this share of the noise is not a focus.


class Approach:
    """Brings the lens to a field and keeps track of where it is in focus."""

    def __init__(self, rig: Rig, stage: Stage, heights: Heights, *, settle_s: float) -> None:
        self._rig, self._focus, self._stage, self._heights = rig, rig.focus, stage, heights
        self._settle_s = settle_s
        self._well: str | None = None
        # The height of best focus, without a channel's offset, and the offset now added to it.
        self._focus_um: float | None = None
        self._offset_um = 0.0
        # A lock or a search stays near this: the field's own height, or else the operator's.
        self._anchor_um = self._start_um = 0.0
        # For each well in which focus was found: the height expected there, and the one found.
        self._found_um: dict[str, tuple[float | None, float]] = {}
        self._found_in_round: dict[str, int] = {}
        self._hardware = FocusLock(rig, stage, self._is_safe)
        self._lock_offset: float | None = None

    def forget(self, *, moved_by_hand: bool) -> None:
        """After a pause. A Z that the operator has set is the new focus."""
        self._well = None
        if moved_by_hand:
            self._focus_um, self._offset_um = None, 0.0
            self._found_um.clear()

    def go(self, site: Site, start: Place) -> float:
        """Move to `site` at its expected height. Return the seconds spent in XY travel."""
        stage, retract, end = self._stage, self._rig.retract, (site.x_um, site.y_um)
        if why := self._heights.objection(site):
            raise HardwareError(f"Refused field {site.field} of {site.well}, which has {why}.")
        stops = stage.route(start, end)
        target_um = self._target_um(site)
        self._test_lock()
        length_um = sum(map(distance_um, [start, *stops], stops))
        retracts = retract is not None and length_um > retract.beyond_um
        new_well, self._well = site.well != self._well, None
        # A lock that loses the glass between wells hunts for it with the lens.
        if self._focus.method == "lock" and (new_well or retracts or self._offset_um):
            stage.release_lock()
        if self._focus.method == "lock" and stage.locked():
            target_um = None  # It follows the glass within a well.
        if retract and retracts:
            stage.move_z(retract.z_um)
        elif target_um is not None and is_further(self._rig, target_um, than=stage.z_um()):
            stage.move_z(target_um)  # Travel at whichever height is further from the plate.
        started = time.perf_counter()
        stage.travel(start, stops)
        travel_s = time.perf_counter() - started
        if target_um is not None:
            stage.move_z(target_um)
            self._focus_um, self._offset_um = target_um, 0.0
        stage.pause(self._settle_s)
        self._well = site.well
        return travel_s

    def _test_lock(self) -> None:
        """Try the lock before the first move or, with the lens retracted, at the first field."""
        is_due = self._focus.method == "lock" and not self._hardware.is_tested
        if is_due and not is_retracted(self._rig, self._stage.z_um()):
            self._hardware.test()

    def _target_um(self, site: Site) -> float | None:
        """Check the step to a site's height before anything moves. None leaves Z alone."""
        if self._rig.devices.z is None or self._rig.is_demo:
            return self._heights.z_um(site)
        now_um = self._stage.z_um()
        if why := z_objection(self._rig, now_um):
            raise HardwareError(why)
        if self._focus_um is None and not is_retracted(self._rig, now_um):
            self._focus_um = self._start_um = now_um
        target_um = self._heights.z_um(site)
        self._anchor_um = self._start_um if target_um is None else target_um
        if site.well in self._found_um:
            expected_um, found_um = self._found_um[site.well]
            slope_um = 0.0 if target_um is None or expected_um is None else target_um - expected_um
            target_um = found_um + slope_um
        elif target_um is None and (self._focus.method in ("lock", "search") or self._offset_um):
            target_um = self._focus_um
        if target_um is None:
            return None
        self._stage.check_z(target_um)
        if self._focus_um is not None and abs(target_um - self._focus_um) > self._focus.max_step_um:
            raise HardwareError(
                f"Refused to refocus from {self._focus_um:.1f} to {target_um:.1f} µm for "
                f"{shown((site.x_um, site.y_um))}, which is more than focus.max_step_um. Focus on "
                "the plate by hand, and check that the stored Z or focus points are this plate's."
            )
        return target_um

    def focus(self, site: Site, look: Look, preset: str, round: int = 0) -> bool:
        """Engage the lock, or search in `preset`, if the rig says so. Return whether in focus."""
        if self._focus.method == "lock":
            self._test_lock()
            self._lock_offset = self._heights.lock_offset(site)
            if found := self._lock():
                self._remember(site)
            return found
        # The focus drifts between the visits of a time course.
        is_known = site.well in self._found_um and self._found_in_round.get(site.well) == round
        if self._focus.method == "search" and (self._focus.search.every == "field" or not is_known):
            return self._search(site, look, self._focus.offsets_um.get(preset, 0.0), round)
        return True

    def _remember(self, site: Site) -> None:
        assert self._focus_um is not None
        self._found_um[site.well] = self._heights.z_um(site), self._focus_um

    def lost_lock(self) -> bool:
        """Whether the lock should be holding the focus, and is not."""
        return self._focus.method == "lock" and not self._offset_um and not self._stage.locked()

    def offset(self, preset: str) -> bool:
        """Go to the height at which this channel is in focus. Return whether it is."""
        offset_um = self._focus.offsets_um.get(preset, 0.0)
        if offset_um != self._offset_um:
            assert self._focus_um is not None
            if self._focus.method == "lock" and not self._offset_um and not self._hardware.is_still:
                # The offset is added to Z, which may still read as it did at the last field.
                if not self._hardware.settle():
                    self._stage.move_z(self._focus_um)
                    return False
                self._focus_um = self._stage.z_um()
            self._offset_um = math.nan  # Until the move has ended.
            self._stage.move_z(self._focus_um + offset_um)
            self._offset_um = offset_um
            self._stage.pause(self._settle_s)
            if self._focus.method == "lock" and not offset_um:
                return self._lock()
        return True

    def stepper(self) -> Stepper | None:
        """What takes a stack around the present focus. None if a lock will not stand still."""
        is_locked = self._focus.method == "lock" and not self._offset_um
        if is_locked and not self._hardware.is_still:
            if not self._hardware.settle():
                assert self._focus_um is not None
                self._stage.move_z(self._focus_um)
                return None
            self._focus_um = self._stage.z_um()
        is_anchored = self._focus.method != "none" and not self._rig.is_demo
        return Stepper(
            self._rig, self._stage, self._anchor_um if is_anchored else None, self._settle_s
        )

    def lock_again(self) -> None:
        """After a stack. If the lock does not hold, the next image finds the focus afresh."""
        if self._focus.method == "lock" and not self._offset_um:
            with suppress(StoppedError):  # The stack is whole, and must not be lost.
                self._lock()

    def _reachable(self, centre_um: float, steps_um: list[float]) -> list[float]:
        """The heights at these distances towards the sample that leave room for every offset."""
        sign = 1 if self._focus.towards_sample == "increasing" else -1
        heights = (centre_um + sign * step for step in steps_um)
        return [z_um for z_um in heights if self._is_safe(z_um)]

    def _is_safe(self, z_um: float) -> bool:
        ends = self._rig.limits.z_um
        assert ends is not None
        return abs(z_um - self._anchor_um) <= self._focus.max_step_um and all(
            within(z_um + offset, ends) for offset in (0.0, *self._focus.offsets_um.values())
        )

    def _lock(self) -> bool:
        centre_um, lock = self._focus_um, self._focus.lock
        assert centre_um is not None
        steps = [lock.range_um * k / lock.steps for k in range(1, lock.steps + 1)]
        found = self._hardware.hold(self._lock_offset)
        for z_um in self._reachable(centre_um, [way * step for step in steps for way in (-1, 1)]):
            if not found:
                self._stage.move_z(z_um)
                found = self._hardware.hold(self._lock_offset)
        if found:
            self._focus_um = self._stage.z_um()
        else:
            self._stage.move_z(centre_um)
        return found

    def _search(self, site: Site, look: Look, offset_um: float, round: int) -> bool:
        centre_um, search = self._focus_um, self._focus.search
        assert centre_um is not None
        steps = np.linspace(-search.range_um, search.range_um, 2 * search.steps + 1).tolist()
        heights, scores, faintest = self._reachable(centre_um, steps), [], 0.0
        for z_um in heights:
            self._stage.move_z(z_um + offset_um)
            self._stage.pause(self._settle_s)
            detail, noise = fine_detail(image := look())
            scores.append(detail)
            # Noise alone spreads the scores by some 14 / √pixels of itself.
            faintest = noise * max(_FAINTEST, 40 / math.sqrt(image.size))
        best = int(np.argmax(scores)) if scores else 0
        # An empty field has no focus to find, which is no fault: the image will say "empty".
        is_empty = bool(scores) and max(scores) - min(scores) <= faintest
        found = not is_empty and 0 < best < len(scores) - 1
        z_um = centre_um
        if found:
            low, top, high = np.log(np.maximum(scores[best - 1 : best + 2], 1e-9))
            shift = (high - low) / max(2 * (2 * top - low - high), 1e-9)
            z_um = float(heights[best] + shift * (heights[1] - heights[0]))
        self._stage.move_z(z_um)
        self._stage.pause(self._settle_s)
        self._focus_um = z_um
        if found:
            self._remember(site)
            self._found_in_round[site.well] = round
        return found or is_empty


def is_retracted(rig: Rig, z_um: float) -> bool:
    return rig.retract is not None and abs(z_um - rig.retract.z_um) <= rig.travel.z_tolerance_um


def z_objection(rig: Rig, z_um: float) -> str | None:
    """Why the stage may not travel with the lens at this height."""
    ends = rig.limits.z_um
    if ends is None or within(z_um, ends, rig.travel.z_tolerance_um):
        return None
    return (
        f"{rig.devices.z} is at {z_um:.1f} µm, outside limits.z_um, {list(ends)}. "
        "Focus on the plate by hand, or correct the limits."
    )
