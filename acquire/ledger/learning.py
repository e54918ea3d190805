"""A session's timing: the plan's at first, and in real time then what the rig really takes."""

from dataclasses import replace
from functools import cached_property
from math import inf

from ..events import Decided, Imaged, Started
from ..plan import PlainTiming, Shot, Timing
from .costs import Costs, enters_field, stack_planes, total_s
from .effort import distance_um
from .fitting import Mean, PartsFit, TravelLine
from .plain import plain_durations

_LONGEST_GAP = 10
"""A gap counts as no more than this many mean shots. A longer one is a script's or a person's."""


class PlannedTiming:
    """The timing of a simulated session, which is the plan's throughout.

    Attributes
    ----------
    overrun_s
        The most by which an image has outlasted its forecast.
    images
        How many images it has learned from.
    """

    def __init__(self, started: Started) -> None:
        self._started = started
        self.overrun_s = 0.0
        self.images = 0

    @cached_property
    def costs(self) -> Costs:
        """The prices of shots, by all that is known so far."""
        return Costs(self._fitted(), self._started.critical_path)

    @property
    def is_guess(self) -> bool:
        """Whether the run is in real time, and has yet to time its rig."""
        return self._started.real_time and not self.images

    def observe(self, decision: Decided, image: Imaged, shot: Shot, last: Shot | None) -> None:
        """Learn from a shot's image. `last` is the shot before, if the stage was still there."""

    def interrupt(self) -> None:
        """Something other than the run's own work comes between the last image and the next."""

    def _fitted(self) -> Timing:
        return self._started.plan.timing

    def _note(self, decision: Decided, image: Imaged) -> None:
        """Count an image that has been learned from."""
        self.overrun_s = max(self.overrun_s, image.seconds - decision.seconds - decision.cost_s)
        self.images += 1
        vars(self).pop("costs", None)


class LearnedTiming(PlannedTiming):
    """The timing of a session in real time.

    It leaves out the images that set out from an unknown place, or have more to do than is usual:
    the first, the one after a pause, one that failed, and the one after that.
    """

    def __init__(self, started: Started) -> None:
        super().__init__(started)
        planned = started.plan.timing
        self._travel = TravelLine(planned)
        self._parts = PartsFit(planned)
        self._plain_parts = PartsFit(planned.of_plain_engine())
        self._gap = Mean(planned.gap_s)
        self._shot = Mean(0.0)
        self._first: tuple[Shot, float] | None = None
        self._has_failed = False
        self._tells_of_engine = False
        self._latest_s: float | None = None

    @property
    def is_guess(self) -> bool:
        has_wells = len(self._started.layout.wells) > 1
        return not (self._parts.has_entered_a_well if has_wells else self.images)

    def observe(self, decision: Decided, image: Imaged, shot: Shot, last: Shot | None) -> None:
        shot = replace(shot, exposure_ms=image.exposure_ms, z_offsets_um=image.z_offsets_um)
        is_usual = image.fault is None and not self._has_failed
        if is_usual and image.number == 0:
            self._first = shot, image.seconds - decision.seconds
        if is_usual and last is not None:
            self._learn(image, shot, last)
            self._note(decision, image)
        self._has_failed = image.fault is not None
        self._latest_s = image.seconds

    def interrupt(self) -> None:
        self._latest_s = None

    def _learn(self, image: Imaged, shot: Shot, last: Shot) -> None:
        took = image.durations
        if enters_field(shot, last):
            self._travel.add(distance_um(last.site, shot.site), took.travel_s)
        self._parts.add(took, shot, last)
        plain = plain_durations(image, shot, last, self._started.focus_method)
        self._plain_parts.add(plain, shot, last)
        self._tells_of_engine |= bool(image.settled_s or image.fetch_s)
        self._shot.add(total_s(took))
        if self._latest_s is not None:
            gap_s = image.seconds - self._latest_s - total_s(took)
            self._gap.add(min(gap_s, _LONGEST_GAP * self._shot.value))

    def _fitted(self) -> Timing:
        plan = self._started.plan
        if not self.images:
            return plan.timing
        keys: dict[str, object] = {**self._travel.keys(), **self._parts.keys()}
        keys["gap_s"] = max(self._gap.value, 0.0)
        # A specimen that is paced by the plan shows nothing of what another engine would do.
        if self._tells_of_engine or plan.specimen is None:
            keys["plain"] = PlainTiming.model_validate(self._plain_parts.keys())
        timing = plan.timing.model_copy(update=keys)
        if self._first is None:
            return timing
        shot, took_s = self._first
        return timing.model_copy(update={"start_s": max(took_s - Costs(timing).seconds([shot]), 0)})


class SerialTiming(PlannedTiming):
    """What real sessions of formats 1 and 2 learned. Their decisions follow from just this."""

    def __init__(self, started: Started) -> None:
        super().__init__(started)
        planned = started.plan.timing
        self._travel = TravelLine(planned)
        self._visit = Mean(planned.visit_s)
        self._switch = Mean(planned.switch_s)
        self._image = Mean(planned.image_s)
        self._plane = Mean(planned.plane_s)

    def observe(self, decision: Decided, image: Imaged, shot: Shot, last: Shot | None) -> None:
        if image.fault is not None:
            return
        took = image.durations
        beyond_s = max(took.image_s - len(image.z_offsets_um) * image.exposure_ms / 1000, 0)
        if planes := stack_planes(image.z_offsets_um):
            self._plane.add(max(beyond_s - self._image.value, 0) / planes)
        else:
            self._image.add(beyond_s)
        if last is not None and last.channel != shot.channel:
            self._switch.add(took.switch_s)
        if last is not None and last.site != shot.site:
            self._visit.add(took.visit_s)
            self._travel.add(distance_um(last.site, shot.site), took.travel_s)
        self._note(decision, image)

    def _fitted(self) -> Timing:
        planned = self._started.plan.timing
        keys = {
            "visit_s": self._visit.value,
            "switch_s": self._switch.value,
            "image_s": self._image.value,
            "plane_s": self._plane.value,
        }
        if self._visit.is_measured:
            move_s, s_per_mm = self._travel.unbounded()
            keys["move_s"] = max(move_s, 0.0)
            keys["stage_mm_per_s"] = 1 / s_per_mm if s_per_mm > 0 else inf
        return planned.model_copy(update=keys)


def timing_for(started: Started) -> PlannedTiming:
    """The timing that a session goes by."""
    if not started.real_time:
        return PlannedTiming(started)
    return LearnedTiming(started) if started.critical_path else SerialTiming(started)
