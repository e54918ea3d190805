"""A screen's safeguards: a check for signal, second fields in controls, and revisits for drift."""

from dataclasses import dataclass

import numpy as np

from ...models.constants import Planning
from ...models.screen import ScreenModel
from ..parts import Choice, Duty, Findings, Step, current_well, nearest, new_field
from ..risks.screen import WrongHits
from .signal import signal_check

_CONTROL_FIELDS = 2
_REVISITED = 2
"""The negative controls that each revisit takes in."""


class SignalCheck(Duty):
    """Tells a well without cells from one whose cells have no signal."""

    def due(self, findings: Findings) -> Choice | None:
        return signal_check(findings.ledger)


@dataclass(frozen=True)
class ControlsScatter(Duty):
    """A second field in the first controls, to show how fields differ."""

    distance: Step[ScreenModel]
    risk: WrongHits

    def due(self, findings: Findings) -> Choice | None:
        ledger = findings.ledger
        progress = ledger.progress
        here = current_well(ledger)
        if here is None or not ledger.is_control[here] or not self.risk.within_reach(ledger)[here]:
            return None
        if self.risk.spare_s(ledger) <= 2 * self.risk.field_s(ledger):
            return None
        negatives = findings[self.distance].negatives
        peers = ledger.is_control & (negatives == negatives[here])
        is_early = np.count_nonzero(progress.fields[peers]) <= Planning.screen_controls
        # Some fields must be left for the revisits.
        if is_early and progress.fields[here] < min(
            _CONTROL_FIELDS, progress.open_fields[here] + 1
        ):
            reason = "A control's fields show how they differ."
            return new_field(ledger, here, reason, purpose="control")
        return None


@dataclass(frozen=True)
class DriftRevisits(Duty):
    """Goes back to the negatives now and then, to tell a drift from a trend across the plate."""

    distance: Step[ScreenModel]
    risk: WrongHits

    def due(self, findings: Findings) -> Choice | None:
        ledger = findings.ledger
        progress = ledger.progress
        spare_s = self.risk.spare_s(ledger)
        others = ~ledger.is_control
        negatives = findings[self.distance].negatives & (progress.fields > 0)
        negatives &= self.risk.within_reach(ledger)
        if spare_s <= 2 * self.risk.field_s(ledger) or not negatives.any() or not others.any():
            return None
        seen = (progress.fields[others] > 0).sum()
        to_come = (findings.waiting & others).sum()
        swept = seen / max(seen + to_come, 1) if findings.waiting.any() else 1
        planned = min(Planning.revisits, max(others.sum() // Planning.wells_a_revisit, 1))
        done = {(one.well, one.field) for one in progress.decisions if one.purpose == "drift"}
        if len(done) >= _REVISITED * int(swept * planned):
            return None
        well = nearest(ledger, negatives & (progress.fields == progress.fields[negatives].min()))
        if spare_s < Planning.revisit_travel * progress.travel_s()[well]:
            return None
        reason = "A negative control is revisited, to reveal drift."
        return new_field(ledger, well, reason, purpose="drift")
