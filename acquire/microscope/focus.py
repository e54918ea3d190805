"""Arriving at a field: retraction, travel, approach and focus."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...models.surface import Prediction
from ..errors import HardwareError
from ..plan import Site
from .errands import Way
from .heights import Heights, is_further
from .lock import FocusLock, OneShot
from .rig import Rig
from .rig_keys import within
from .routes import Place, distance_um, shown
from .search import LearnedFocus, Sweep
from .stage import Stage
from .stepper import Stepper

Look = Callable[[], NDArray[Any]]
"""Takes one image for a focus search."""


class Approach:
    """Brings the lens to a field and keeps track of where it is in focus.

    Parameters
    ----------
    other_drives
        The one-axis stages that the rig file does not name.

    Attributes
    ----------
    learned
        What the searches have taught, under `focus.search.every: doubt`.
    """

    def __init__(
        self,
        rig: Rig,
        stage: Stage,
        heights: Heights,
        other_drives: Sequence[str],
        pixel_size_um: float,
    ) -> None:
        self._rig = rig
        self._focus = rig.focus
        self._stage = stage
        self._heights = heights
        self._site: Site | None = None
        # The height of best focus, without a channel's offset, and the offset now added to it.
        self._focus_um: float | None = None
        self._offset_um = 0.0
        # A lock or a search stays near this: the field's own height, or else the operator's.
        self._anchor_um = self._start_um = 0.0
        # For each well in which focus was found: the height expected there, and the one found.
        self._found_um: dict[str, tuple[float | None, float]] = {}
        self._searched_in_round: dict[str, int] = {}
        self._lock = FocusLock(rig, stage, self._is_safe, other_drives)
        self._one_shot = OneShot(rig, stage, self._is_safe, other_drives)
        self._is_held = self._is_taken_over = self._is_catching_up = False
        self._lock_offset: float | None = None
        learns = self._focus.method == "search" and self._focus.search.every == "doubt"
        self.learned = LearnedFocus(heights, pixel_size_um) if learns else None
        self._prediction: Prediction | None = None

    def go_by(self, rig: Rig) -> None:
        """Follow other settings for speed from now on."""
        self._rig = rig
        self._focus = rig.focus

    def forget(self, *, moved_by_hand: bool) -> None:
        """After a pause. A Z that the operator has set is the new focus."""
        self._site = None
        self._is_held = self._is_taken_over = False
        if moved_by_hand:
            self._focus_um = None
            self._offset_um = 0.0
            self._found_um.clear()
            self._searched_in_round.clear()
            if self.learned:
                self.learned.clear()

    def go(self, site: Site, start: Place, since: float, preset: str, way: Way) -> None:
        """Move to `site`, at the height expected for `preset`. Readings from `since` on will do."""
        stage, retract = self._stage, self._rig.retract
        if why := self._heights.objection(site):
            raise HardwareError(f"Refused field {site.field} of {site.well}, which has {why}.")
        stops = stage.route(start, (site.x_um, site.y_um))
        length_um = sum(map(distance_um, [start, *stops], stops))
        retracts = retract is not None and length_um > retract.beyond_um
        is_new_well = self._site is None or site.well != self._site.well
        # A lock that loses the glass between wells hunts for it with the lens.
        if retracts or (is_new_well and not self._focus.lock.between_wells):
            self.let_go()
        # A lock that was let go for a stack can find the glass again on the way.
        may_catch_up = (
            self._is_taken_over and self._focus.lock.between_wells and not self._offset_um
        )
        self._is_taken_over = False
        self._site = None
        target_um = self._target_um(site, since)
        self._test_lock(since)
        self._is_catching_up = may_catch_up and self._lock.engage()
        self._is_held |= self._is_catching_up
        height_um = None
        offset_um = 0.0 if self._focus.is_sought else self._focus.offsets_um.get(preset, 0.0)
        if target_um is not None and not self._is_held:
            height_um = target_um + offset_um
            if self._focus.offsets_um:
                self._offset_um = math.nan  # Until the move has ended.
        if retract and retracts:
            stage.move_to_height(retract.z_um)
        is_joined = height_um is not None and not retracts and self._may_join(height_um, since)
        is_watched = self._is_held and (is_new_well or self._is_catching_up)

        def on_the_way() -> None:
            if is_watched:
                self._watch_lock()
            way.on_the_way()

        with way.travelling:
            with_z_um = height_um if is_joined else None
            stage.travel(start, stops, replace(way, on_the_way=on_the_way), with_z_um)
        if height_um is not None:
            if not is_joined:
                stage.move_to_height(height_um)
            self._focus_um = target_um
            self._offset_um = offset_um
        self._site = site

    def _may_join(self, height_um: float, since: float) -> bool:
        """Whether Z may go there while the stage moves. If not, the stage travels at whichever
        height is further from the plate, and the lens is taken to that one now.
        """
        rig, stage = self._rig, self._stage
        stage.lock.release_if_in_doubt()
        now_um = stage.height_um(since)
        is_lifted = now_um != stage.position_um(rig.devices.z, since)
        is_near = abs(height_um - now_um) <= rig.travel.together_um
        is_retreat = is_further(rig, height_um, than=now_um)
        if is_lifted or (is_retreat and not is_near):
            stage.move_to_height(height_um if is_retreat else now_um)
        return is_retreat or is_near

    def _watch_lock(self) -> None:
        """Between two wells, a lock that loses the glass is let go before it can hunt for it."""
        if not self._is_held:
            return
        if self._stage.lock.is_locked():
            self._is_catching_up = False
        elif not self._is_catching_up:
            self._is_held = False
            self._stage.lock.release()
        if not self._lock.keep_in_bounds():
            raise HardwareError(
                f"The focus lock {self._rig.devices.lock} ran off between two wells, so it was "
                "switched off and the stage was stopped. Focus by hand, and remove "
                "focus.lock.between_wells from the rig file."
            )

    def let_go(self) -> None:
        """Release the run's own lock, and note where it had taken the lens."""
        if not self._is_held:
            return
        self._is_held = False
        self._stage.lock.release()
        assert self._focus_um is not None
        if self._lock.keep_in_bounds():
            self._note_focus(self._stage.height_um(since=0))
        else:
            self._stage.move_to_height(self._focus_um)

    def _test_lock(self, since: float = 0) -> None:
        """Try the lock before the first move or, with the lens retracted, at the first field."""
        if self._focus.method == "lock" and not self._is_held:
            z_um = self._stage.position_um(self._rig.devices.z, since)
            if not is_retracted(self._rig, z_um):
                self._lock.test()

    def _target_um(self, site: Site, since: float) -> float | None:
        """Check the step to a site's height before anything moves. None leaves Z alone."""
        if self._rig.devices.z is None or self._rig.is_demo:
            return self._heights.z_um(site)
        now_um = self._stage.height_um(since)
        if why := z_objection(self._rig, now_um):
            raise HardwareError(why)
        if self._focus_um is None and not is_retracted(self._rig, now_um):
            self._focus_um = self._start_um = now_um
        target_um = self._heights.z_um(site)
        self._anchor_um = self._start_um if target_um is None else target_um
        if (learned_um := self._learned_um(site)) is not None:
            target_um = learned_um
        elif site.well in self._found_um:
            expected_um, found_um = self._found_um[site.well]
            slope_um = 0.0 if target_um is None or expected_um is None else target_um - expected_um
            target_um = found_um + slope_um
        elif target_um is None and (self._focus.is_sought or self._focus.offsets_um):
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

    def _learned_um(self, site: Site) -> float | None:
        """The height that the searches so far predict, if the lens may go there."""
        self._prediction = None
        if (predicted := self.learned and self.learned.predict(site)) is None:
            return None
        height_um, prediction = predicted
        step_um = 0.0 if self._focus_um is None else abs(height_um - self._focus_um)
        if not self._is_safe(height_um) or step_um > self._focus.max_step_um:
            return None
        self._prediction = prediction
        return height_um

    def focus(self, look: Look, preset: str, round: int = 0) -> bool:
        """Engage the lock, or search in `preset`, if the rig says so. Return whether in focus."""
        assert self._site is not None
        if self._focus.by_hardware:
            self._test_lock()
            self._lock_offset = self._heights.lock_offset(self._site)
            return self._find_glass()
        if self._focus.method == "search" and self._is_in_doubt(round):
            return self.search(look, preset, round)
        return True

    def _is_in_doubt(self, round: int) -> bool:
        assert self._site is not None
        search = self._focus.search
        # The focus drifts between the visits of a time course.
        is_searched = self._searched_in_round.get(self._site.well) == round
        if search.every != "doubt" or self._prediction is None:
            return search.every == "field" or not is_searched
        return bool(round and not is_searched) or not self._prediction.is_within(
            search.tolerance_um
        )

    def is_proven(self, round: int) -> bool:
        """Whether a search in this well, and not a prediction alone, stands behind the focus."""
        return self._site is not None and self._searched_in_round.get(self._site.well) == round

    @property
    def is_held(self) -> bool:
        """Whether the lock was last seen to hold the focus."""
        return self._is_held

    @property
    def focus_um(self) -> float | None:
        """The height that is taken to be in focus."""
        return self._focus_um

    def _note_focus(self, focus_um: float) -> None:
        self._focus_um = focus_um
        if self._site is not None:
            self._found_um[self._site.well] = self._heights.z_um(self._site), focus_um

    def has_lost_lock(self, since: float) -> bool:
        """Whether the lock should be holding the focus, and has dropped out or run off."""
        if not self._is_held:
            return False
        if self._stage.lock.is_locked(since) and not self._lock.has_strayed(since):
            return False
        self.let_go()
        return True

    def offset(self, preset: str) -> bool:
        """Go to the height at which this channel is in focus. Return whether it is."""
        offset_um = self._focus.offsets_um.get(preset, 0.0)
        if offset_um == self._offset_um:
            return True
        if not self._take_over_from_lock():
            return False
        assert self._focus_um is not None
        self._offset_um = math.nan  # Until the move has ended.
        self._stage.move_to_height(self._focus_um + offset_um)
        self._offset_um = offset_um
        return True

    def stepper(self, since: float) -> Stepper | None:
        """What takes a stack around the present focus. None if a lock will not stand still."""
        if not self._take_over_from_lock():
            return None
        is_anchored = self._focus.method != "none" and not self._rig.is_demo
        return Stepper(self._rig, self._stage, self._anchor_um if is_anchored else None, since)

    def _take_over_from_lock(self) -> bool:
        """Let the lock go for the rest of this field. Return whether the focus is then known."""
        if not self._is_held:
            return True
        self._is_held = False
        assert self._focus_um is not None
        if (focus_um := self._lock.let_go_in_focus(self._lock_offset)) is None:
            self._stage.move_to_height(self._focus_um)
            return False
        self._note_focus(focus_um)
        self._is_taken_over = True
        return True

    def hand_back_lock(self) -> None:
        """At the end of a run, engage a lock that was found on. It is left off unless it holds."""
        if self._stage.lock.was_found_on and not self._is_held and self._site is not None:
            self._lock.hold(None)

    def _reachable(self, centre_um: float, steps_um: Sequence[float]) -> list[float]:
        """The heights at these distances towards the sample that leave room for every offset."""
        heights_um = (centre_um + self._rig.z_sign * step for step in steps_um)
        return [height_um for height_um in heights_um if self._is_safe(height_um)]

    def _is_safe(self, height_um: float) -> bool:
        ends = self._rig.limits.z_um
        assert ends is not None
        return abs(height_um - self._anchor_um) <= self._focus.max_step_um and all(
            within(height_um + offset, ends) for offset in (0.0, *self._focus.offsets_um.values())
        )

    def _find_glass(self) -> bool:
        centre_um, settings = self._focus_um, self._focus.lock
        assert centre_um is not None
        hardware = self._lock if self._focus.method == "lock" else self._one_shot
        steps = [settings.range_um * k / settings.steps for k in range(1, settings.steps + 1)]
        self._is_held = False
        is_found = hardware.hold(self._lock_offset)
        for height_um in self._reachable(centre_um, [way * s for s in steps for way in (-1, 1)]):
            if not is_found:
                self._stage.move_to_height(height_um)
                is_found = hardware.hold(self._lock_offset)
        if is_found:
            self._is_held = hardware is self._lock
            self._note_focus(self._stage.height_um(since=0))
        else:
            self._stage.move_to_height(centre_um)
        return is_found

    def search(self, look: Look, preset: str, round: int) -> bool:
        """Go to the sharpest height in `preset`. Return False if that lies out of reach."""
        site, centre_um, search = self._site, self._focus_um, self._focus.search
        assert site is not None and centre_um is not None
        offset_um = self._focus.offsets_um.get(preset, 0.0)

        def look_at(height_um: float) -> NDArray[Any]:
            self._stage.move_z(height_um + offset_um)
            return look()

        steps_um = np.linspace(-search.range_um, search.range_um, 2 * search.steps + 1).tolist()
        # Within half of its range, a search can climb to the peak without seeing all of it.
        can_climb = self._prediction and self._prediction.is_within(search.range_um / 2)
        self._offset_um = math.nan  # Until the lens is back in focus.
        sweep = Sweep(
            self._reachable(centre_um, steps_um), look_at, centre_um if can_climb else None
        )
        self._stage.move_z(centre_um if sweep.focus_um is None else sweep.focus_um)
        self._offset_um = 0.0
        if sweep.focus_um is None:
            return sweep.is_empty
        self._note_focus(sweep.focus_um)
        if self.learned:
            self.learned.add(site, sweep.focus_um, replacing=not self.is_proven(round))
        self._searched_in_round[site.well] = round
        return True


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
