"""`setting: transition`: finds where the class changes along each series, by bisection."""

from collections import Counter
from dataclasses import replace
from typing import ClassVar

import numpy as np

from ....models.constants import Planning
from ....models.stats.arrays import Flags, Floats
from ....models.strategies import Loss, Switch
from ...events import Started
from .. import pace
from ..base import OWN_IMAGES
from ..choices import Choice, Gains, Halt, KnownGains, current_well, nearest, new_field
from ..estimate import ANSWER, CALLED, Results
from ..wells import Wells, advice, chance_of_cells
from .results import describe_switch, in_words

START, END = "start", "end"
_NO_GAIN = 1e-6
_MOST_IN_HEADLINE = 3
"""With more series than this, their results are notes, so that the closing message stays short."""


class Switches(Wells):
    """The controls and both ends, and then wherever a look narrows a switch most for its time.

    A line has a position every field's width, which is as fine as it can be imaged, and nearly
    all of them are never visited. Gains are in wells on the wrong side of a switch.
    """

    spends_budget: ClassVar[bool] = False
    keeps_floor: ClassVar[bool] = False
    may_be_even: ClassVar[bool] = False

    @classmethod
    def prepare(cls, started: Started) -> Started:
        """A run that has no other source of classes takes the series' ends as its controls."""
        plan, series = started.plan, started.layout.series
        if started.plate_map.labels or plan.model or plan.labeller:
            return started
        labels = {one[0]: START for one in series} | {one[-1]: END for one in series}
        plate_map = started.plate_map.model_copy(update={"labels": labels})
        return started.model_copy(update={"plate_map": plate_map})

    @classmethod
    def refusal(cls, strategy: str, *, by_scores: bool, returns: bool) -> str | None:
        return OWN_IMAGES.format("setting: transition") if by_scores else None

    @property
    def series(self) -> list[list[int]]:
        """The indices of each series' wells, in order."""
        return [
            [self.ledger.progress.index[well] for well in one] for one in self.ledger.layout.series
        ]

    def switches(self) -> list[Switch]:
        """What is believed of each series' switch. There are none until there are calls."""
        if (belief := self.model.belief()).fit is None:
            return []
        told = (belief.seen | (belief.labels >= 0)) & ~self.ledger.junk
        proba = np.where(told[:, None], belief.proba, 1 / len(belief.classes))
        return [Switch.fit(proba[wells]) for wells in self.series]

    @property
    def expected_error(self) -> float:
        """The share of the series' wells that are expected on the wrong side of their switch."""
        if switches := self.switches():
            return sum(one.misplaced for one in switches) / sum(map(len, self.series))
        return super().expected_error

    def _report(self) -> Results:
        ledger, of_wells, switches = self.ledger, super()._report(), self.switches()
        seen = self.model.belief().seen
        rows = [
            describe_switch(
                ledger, wells, switches[k] if switches and seen[wells].any() else None, self.classes
            )
            for k, wells in enumerate(self.series)
        ]
        found = [in_words(row) for row in rows]
        headline, notes = (found, []) if len(found) <= _MOST_IN_HEADLINE else ([], found)
        if not ledger.plan.labels and set(ledger.controls.values()) == {START, END}:
            notes.append(
                f"There are no controls, so the ends of each series stand for the classes {START} "
                f"and {END}, and are taken to differ."
            )
        if self._is_thinly_taught():
            notes.append(
                "A class has fewer than four usable control fields or cells, so do not trust these "
                "intervals. Raise fields_per_well, or add controls."
            )
        chances = [0.5 if row["chance"] is None else row["chance"] for row in rows]
        return replace(
            of_wells,
            answers=Counter(ANSWER if max(p, 1 - p) >= CALLED else "uncertain" for p in chances),
            answered="series",
            summary={**self._summary(), "transitions": rows},
            notes=[*notes, *of_wells.notes],
            closing=[*headline, *of_wells.closing[1:]],
        )

    def _is_thinly_taught(self) -> bool:
        """Whether a class was learned from so few cells or fields that its calls may be far off."""
        belief = self.model.belief()
        rows, known = next(iter(belief.counts.values())), belief.labels >= 0
        by_class = np.bincount(belief.labels[known], rows[known], len(belief.classes))
        return belief.start_check is None and bool((by_class < Planning.switch_rows).any())

    def must_see(self) -> Flags:
        return np.zeros(len(self.ledger.wells), bool)

    def owed(self) -> Choice | None:
        """A visited well's floor, a few controls of each class, and the series' ends if need be."""
        ledger, belief, here = self.ledger, self.model.belief(), current_well(self.ledger)
        worth, unvisited = ledger.worth_imaging(), pace.unvisited(ledger)
        if here is not None and ledger.is_control[here] and (choice := self._owed_here()):
            return choice
        if here is not None and (ledger.progress.floor_due() & worth)[here]:
            reason = "Every well that is visited gets its floor."
            return new_field(ledger, here, reason, purpose="floor")
        shown = belief.labels[ledger.is_control & (belief.seen | (ledger.progress.pending > 0))]
        short = np.bincount(shown, minlength=len(belief.classes) + 1) < Planning.switch_controls
        if (wells := unvisited & ledger.is_control & short[belief.labels]).any():
            return new_field(
                ledger, nearest(ledger, wells), "The controls come first.", purpose="control"
            )
        wells = self._at(0, -1) & worth & (ledger.health.good < 2)
        reason = "The ends of a series show its two classes."
        if belief.fit is not None:
            # Bisection may otherwise see one class only, and the model would split it in two.
            wells = (
                self._at(*range(-Planning.switch_rows, Planning.switch_rows))
                & unvisited
                & self._is_thinly_taught()
            )
            reason = "The controls are few, so the classes are also learned from the series' ends."
        if wells.any():
            return new_field(ledger, nearest(ledger, wells), reason, purpose="end")
        offers = super().gains("brier", 1)
        return offers and offers.channel(Planning.channel_price, "channel")

    def _at(self, *places: int) -> Flags:
        """The wells at these places of each series."""
        wells = [np.take(one, places, mode="wrap") for one in self.series]
        return np.isin(np.arange(len(self.ledger.wells)), wells)

    def _unsettled(self) -> list[tuple[list[int], Switch]]:
        target = self.ledger.plan.stop.expected_error
        found = zip(self.series, self.switches(), strict=False)
        return [(wells, switch) for wells, switch in found if not _is_pinned(switch, target)]

    def gains(self, loss: Loss, weights: Floats | float) -> Gains | None:
        ledger, belief = self.ledger, self.model.belief()
        if belief.fit is None:
            return None
        progress, stop, alive = (
            ledger.progress,
            ledger.plan.stop,
            chance_of_cells(ledger, self.evidence),
        )
        cost_s, is_open = (
            progress.travel_s() + pace.field_s(ledger),
            ledger.worth_imaging() & (belief.labels < 0),
        )
        gains, near, reasons = np.zeros(len(cost_s)), np.zeros(len(cost_s), bool), {}
        for wells, switch in self._unsettled():
            near[wells] |= current_well(ledger) in wells
            first, last = (ledger.wells[wells[at]] for at in np.add(switch.interval(), (0, 1)))
            reason = f"The class changes between {first} and {last}, if at all. This narrows it."
            for position in _probes(switch, np.flatnonzero(is_open[wells])):
                well = wells[position]
                accuracy = 0.5 + (Planning.field_accuracy - 0.5) / np.sqrt(
                    1 + ledger.health.good[well]
                )
                gain = switch.gain(position, accuracy) * alive[well]
                gain /= (
                    1 + Planning.pending_discount * progress.pending[well]
                )  # Its answer may be on the way.
                if gain > gains[well]:
                    gains[well] = gain
                    reasons[well] = reason
        offered = gains / cost_s >= max(stop.min_gain_per_s or 0, _NO_GAIN)
        # A budget may end the run at any moment. Without one, finishing a series saves journeys.
        if stop.seconds is None and (offered & near).any():
            offered &= near
        return KnownGains(
            np.where(offered, gains / cost_s, -np.inf),
            lambda well, _: new_field(
                ledger, well, reasons[well], gain=float(gains[well]), purpose="bisection"
            ),
        )

    def settled(self, gains: Gains) -> Halt | None:
        message = "Every series is settled to within one step."
        return None if self._unsettled() else Halt("expected_error", message)

    def exhausted(self) -> Halt:
        if self.model.belief().fit is None:
            return Halt("complete", advice(self.ledger, self.evidence))
        reason = "min_gain_per_s" if self.ledger.plan.stop.min_gain_per_s else "complete"
        return Halt(reason, "No further image would narrow a switch enough for its time.")

    def review(self, choice: Choice | Halt) -> Choice | Halt:
        """Wells at a switch are often mixed, and a closer look at that would not move it."""
        return choice

    def has_enough_to_ask(self) -> bool:
        return True


def _is_pinned(switch: Switch, target: float | None) -> bool:
    if target is None or switch.misplaced > target * len(switch.evidence):
        return False
    first, last = switch.interval()
    return switch.present < 1 - Planning.settled or (
        first == last and switch.present > Planning.settled
    )


def _probes(switch: Switch, usable: np.ndarray) -> list[int]:
    """The positions worth weighing. For one with no field left, its usable neighbours stand in."""
    if not len(usable):
        return []
    after = np.searchsorted(usable, [0, *switch.probes(), len(switch.evidence) - 1])
    return usable[np.unique(np.clip([after - 1, after], 0, len(usable) - 1))].tolist()
