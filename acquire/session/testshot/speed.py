"""Tries what would make a run faster, where that depends on the wiring or the plate."""

import math
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...events import Started
from ...microscope import CoreMicroscope, Frame
from ...plan import Channel, Shot, Site
from .checks import Finding
from .steadiness import follows_the_planes, is_steady
from .visit import Photographer, Picture, Visit

_SETTLING_TIMES_S = (0.0, 0.02, 0.05, 0.1, 0.2, 0.4, 0.8)
_AT_REST_S = 1.0  # A picture is taken to be steady this long after a move.
_LEAST_SAVING = 0.05
_MOST_LIGHT = 1.5  # A way to take stacks is not proposed if it multiplies their light by more.
_PLAIN_STACKS = {"stacks.shutter_open": False, "stacks.sequenced": False}

MOST_PICTURES = 7 * len(_SETTLING_TIMES_S)
"""For each settling time, two pictures after each of two moves, and three for a step of Z."""
MOST_STACKS = 3


class _NoPictureError(Exception):
    """A trial gave no picture. The message is the fault."""


@dataclass
class Advice:
    """What the trials found, and the rig file's keys that should change, by their dotted names."""

    findings: list[Finding] = field(default_factory=list)
    proposals: dict[str, Any] = field(default_factory=dict)

    def add(self, message: str, proposal: Mapping[str, Any] | None = None) -> None:
        self.findings.append(Finding("speed", "ok", message))
        self.proposals |= proposal or {}


def nearest_other_well(started: Started, site: Site) -> Site | None:
    """The field of another well to which the trials travel in the dark."""
    others = (well.sites[0] for well in started.layout.wells if well.name != site.well)
    here_um = site.x_um, site.y_um
    return min(others, key=lambda one: math.dist((one.x_um, one.y_um), here_um), default=None)


class SpeedTrials:
    """Gives light only to the spare field of `visit`, whose `witness` is sharp."""

    def __init__(
        self,
        scope: CoreMicroscope,
        photographer: Photographer,
        started: Started,
        visit: Visit,
        witness: Picture,
    ) -> None:
        self._scope = scope
        self._rig = scope.rig
        self._photographer = photographer
        self._visit = visit
        flat = witness.channel.model_copy(update={"z": None})
        self._shot = Shot.of(visit.site, flat, witness.asked_ms)
        self._neighbour = nearest_other_well(started, visit.site)
        self._same_well = started.layout.well(visit.site.well).sites[0]
        self._stacked = next((one for one in visit.stained if one.channel.planes > 1), None)

    def run(self, advice: Advice) -> None:
        """Add each trial's result to `advice`, which keeps them if a device then fails."""
        try:
            self._try_stage(advice)
            self._try_lock(advice)
            if self._stacked is not None:
                self._try_planes(advice, self._stacked.channel)
                self._try_stacks(advice, self._stacked)
        except _NoPictureError as error:
            message = f"The trials of speed ended early: {error}."
            advice.findings.append(Finding("speed", "not tested", message))

    def _take(self, shot: Shot, changes: Mapping[str, Any] | None = None) -> Frame:
        with self._scope.trying(changes or {}):
            frame = self._photographer.expose(self._visit, shot)
        if frame is None or frame.fault:
            raise _NoPictureError(frame.fault if frame else "light cap")
        return frame

    def _pixels(self, shot: Shot, changes: Mapping[str, Any] | None = None) -> NDArray[Any]:
        return np.asarray(self._take(shot, changes).data)

    def _is_steady(self, early: NDArray[Any]) -> bool:
        """Hold a picture against one that is taken later, with no move between them."""
        time.sleep(_AT_REST_S)
        return is_steady(early, self._pixels(self._shot))

    def _try_stage(self, advice: Advice) -> None:
        def is_enough(settle_s: float) -> bool:
            for start in filter(None, (self._same_well, self._neighbour)):
                self._scope.go_in_the_dark(start)
                changes = {"travel.settle_s": settle_s}
                if not self._is_steady(self._pixels(self._shot, changes)):
                    return False
            return True

        usual_s = self._rig.travel.settle_s
        self._advise_on_settling(
            advice, "travel.settle_s", usual_s, "a move of the stage", is_enough
        )

    def _try_planes(self, advice: Advice, channel: Channel) -> None:
        before_um, at_um, *_ = channel.z_offsets_um()
        two_planes = replace(self._shot, z_offsets_um=(before_um - at_um, 0.0))

        def is_enough(settle_s: float) -> bool:
            changes = {"travel.z_settle_s": settle_s} | _PLAIN_STACKS
            return self._is_steady(self._pixels(two_planes, changes)[1])

        # Its default is a share of `travel.settle_s`, for which another value may be proposed.
        usual_s = self._rig.hurried(advice.proposals).travel.short_settle_s
        self._advise_on_settling(advice, "travel.z_settle_s", usual_s, "a stack's step", is_enough)

    @staticmethod
    def _advise_on_settling(
        advice: Advice, key: str, usual_s: float, move: str, is_enough: Callable[[float], bool]
    ) -> None:
        needed_s = next((one for one in _SETTLING_TIMES_S if is_enough(one)), None)
        if needed_s is None:
            message = (
                f"The picture still moved {_SETTLING_TIMES_S[-1]:g} s after {move}. See that the "
                f"plate is clamped and the table floats, and raise {key}."
            )
            advice.findings.append(Finding("speed", "warning", message))
            return
        message = f"The picture is steady {needed_s:g} s after {move}, and {key} is {usual_s:g}."
        outcome = "warning" if needed_s > usual_s else "ok"
        advice.findings.append(Finding("speed", outcome, message))
        if not math.isclose(needed_s, usual_s):
            advice.proposals[key] = needed_s

    def _try_lock(self, advice: Advice) -> None:
        rig, key = self._rig, "focus.lock.between_wells"
        if rig.focus.method != "lock" or rig.retract or self._neighbour is None:
            return
        with self._scope.trying({key: True}):
            has_held = all(map(self._scope.go_in_the_dark, (self._neighbour, self._visit.site)))
        way = f"on the way to {self._neighbour.well} and back"
        message = f"The lock {'held' if has_held else 'lost the glass'} {way}."
        if has_held:
            message += " It can stay on if one sheet of glass runs under all the wells."
        advice.add(message, {key: has_held} if has_held != rig.focus.lock.between_wells else None)

    def _try_stacks(self, advice: Advice, picture: Picture) -> None:
        shot = Shot.of(self._visit.site, picture.channel, picture.asked_ms)
        settling = {k: v for k, v in advice.proposals.items() if k.startswith("travel.")}
        plain = self._take(shot, settling | _PLAIN_STACKS)
        ways = {"stacks.shutter_open": "With the shutter held open"}
        if self._scope.longest_sequence >= len(shot.z_offsets_um):
            ways["stacks.sequenced"] = "As a sequence"
        for key, way in ways.items():
            frame = self._take(shot, settling | _PLAIN_STACKS | {key: True})
            is_on = getattr(self._rig.stacks, key.partition(".")[2])
            stacks = np.asarray(frame.data), np.asarray(plain.data)
            if key == "stacks.sequenced" and not follows_the_planes(*stacks):
                message = (
                    "As a sequence, a stack did not show the planes that it does step by step. "
                    "Check the trigger cable from the camera to the drive."
                )
                advice.findings.append(Finding("speed", "failed" if is_on else "ok", message))
                advice.proposals |= {key: False} if is_on else {}
                continue
            share = _seconds(frame) / _seconds(plain)
            light = frame.light_ms / plain.light_ms
            is_worth_it = share <= 1 - _LEAST_SAVING and light <= _MOST_LIGHT
            message = f"{way}, a stack takes {share:.0%} of the time and {light:.0%} of the light."
            advice.add(message, {key: True} if is_worth_it and not is_on else None)


def _seconds(frame: Frame) -> float:
    """The time of a stack itself, without the way to its field or its channel."""
    assert frame.durations is not None
    return frame.durations.image_s
