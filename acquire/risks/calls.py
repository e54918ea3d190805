"""Wrong calls, of wells or of conditions."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ...models.constants import Planning
from ...models.stats.arrays import Flags, Floats
from ...models.strategies import Loss, Stakes
from ..ledger import Ledger
from ..parts import Choice, Findings, Gains, Risk, Stage, Step, current_well, pace
from ..quantities.wells import WellCalls
from .offers import Offers
from .track_record import TrackRecord


@dataclass(frozen=True)
class WrongCalls(Risk, Step[Stakes]):
    """An image is worth the wrong calls that it is expected to save, through these `stages`."""

    wells: Step[WellCalls]
    stages: tuple[Stage[Any, Stakes], ...] = ()

    def fit(self, findings: Findings) -> Stakes:
        stakes = Stakes.of(findings[self.wells].belief)
        for stage in self.stages:
            stakes = stage.pull_back(findings, stakes)
        return stakes

    def expected_error(self, findings: Findings) -> float:
        """The mean of 1 − confidence over the wells or conditions that more images could settle."""
        return float(findings[self].expected_error)

    def gains(self, findings: Findings, loss: Loss, weights: Floats | float) -> Gains | None:
        calls = findings[self.wells]
        if calls.belief.fit is None:
            return None
        stakes = findings[self]
        credit = findings[TrackRecord(self.wells)].credit
        return Offers(
            findings.ledger, calls.evidence, loss, weights, stakes, findings.waiting, credit
        )

    def own_price(self, findings: Findings) -> float | None:
        ledger = findings.ledger
        return pace.usual_price(ledger) if ledger.plan.stop.error_cost_wells else None

    def price(self, findings: Findings) -> float:
        """Under a target it follows the error of the wells that the sweep has left."""
        ledger = findings.ledger
        if price := self.own_price(findings):
            patience = _patience(ledger, findings.waiting, findings[self.wells].belief.own_share)
            return max(price * patience, pace.budget_price(ledger))
        stakes = findings[self]
        left = stakes.in_risk & findings[self.wells].belief.seen
        if (here := current_well(ledger)) is not None:
            left[here] = False
        on_target = Planning.target_wells * (ledger.plan.stop.expected_error or 0)
        errors = (1 - stakes.confidence[left]).sum() + on_target
        return pace.price(ledger, float(errors) / (left.sum() + Planning.target_wells))

    def gain_of(self, findings: Findings, choice: Choice) -> float | None:
        calls = findings[self.wells]
        if calls.belief.fit is None:
            return None
        progress = findings.ledger.progress
        offers = Offers(findings.ledger, calls.evidence, stakes=findings[self])
        well = progress.index[choice.site.well]
        return offers.image(well, choice.channel, progress.is_at(choice.site))


def _patience(ledger: Ledger, waiting: Flags, own_share: float) -> float:
    """The factor on the price during the sweep: 1 + `Planning.patience` × unseen × field / journey.

    The wells to come will teach the classifier, and so settle many of the doubts about this one.
    Waiting for that saves fields, and costs the journey back to the wells that stay in doubt.
    In a campaign they do only their `own_share` of the teaching.
    """
    if ledger.plan.setting == "stream":
        return 1
    unseen = waiting.sum() / max(np.count_nonzero(waiting | (ledger.progress.fields > 0)), 1)
    unseen *= own_share
    return 1 + Planning.patience * unseen * pace.field_s(ledger) / max(pace.hop_s(ledger), 1e-9)
