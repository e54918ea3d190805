"""What bisection needs first: a visited well's floor, a few controls, and the series' ends."""

from dataclasses import dataclass

import numpy as np

from ...models.constants import Planning
from ...models.stats.arrays import Flags
from ..ledger import Ledger
from ..parts import Choice, Duty, Findings, Step, current_well, nearest, new_field, pace
from ..quantities.wells import WellCalls
from ..risks.calls import WrongCalls
from ..stages.change_point import is_thinly_taught, series_of
from .wells import FirstRows


@dataclass(frozen=True)
class FinishTheWell(Duty):
    """The first rows of a control, and the floor of any well, while the stage is there."""

    wells: Step[WellCalls]

    def due(self, findings: Findings) -> Choice | None:
        ledger = findings.ledger
        if (here := current_well(ledger)) is None:
            return None
        if ledger.is_control[here] and (choice := FirstRows(self.wells).due(findings)):
            return choice
        if (ledger.progress.floor_due() & ledger.worth_imaging())[here]:
            reason = "Every well that is visited gets its least number of fields."
            return new_field(ledger, here, reason, purpose="floor")
        return None


@dataclass(frozen=True)
class TeachTheClasses(Duty):
    """A few controls of each class, the series' ends if need be, and any channel that helps."""

    wells: Step[WellCalls]

    def due(self, findings: Findings) -> Choice | None:
        ledger = findings.ledger
        belief = findings[self.wells].belief
        unvisited = pace.unvisited(ledger)
        shown = belief.labels[ledger.is_control & (belief.seen | (ledger.progress.pending > 0))]
        short = np.bincount(shown, minlength=len(belief.classes) + 1) < Planning.switch_controls
        if (wells := unvisited & ledger.is_control & short[belief.labels]).any():
            reason = "The controls come first."
            return new_field(ledger, nearest(ledger, wells), reason, purpose="control")
        wells = _at(ledger, 0, -1) & ledger.worth_imaging() & (ledger.health.good < 2)
        reason = "The ends of a series show its two classes."
        if belief.fit is not None:
            # Bisection may otherwise see one class only, and the model would split it in two.
            ends = _at(ledger, *range(-Planning.switch_rows, Planning.switch_rows))
            wells = ends & unvisited & is_thinly_taught(belief)
            reason = "The controls are few, so the classes are also learned from the series' ends."
        if wells.any():
            return new_field(ledger, nearest(ledger, wells), reason, purpose="end")
        offers = WrongCalls(self.wells).gains(findings, "brier", 1)
        return offers and offers.channel(Planning.channel_price, "channel")


def _at(ledger: Ledger, *places: int) -> Flags:
    """The wells at these places of each series."""
    wells = [np.take(series, places, mode="wrap") for series in series_of(ledger)]
    return np.isin(np.arange(len(ledger.wells)), wells)
