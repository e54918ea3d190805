"""The adaptive route, which serves every risk.

Always taking the best gain per second would leave each well after one field, since a fresh
neighbour looks better, and pay for the journey again later. So the plate is swept once, and the
stage stays in a well for as long as an image gains more than its seconds cost. Only then does it
go back: on a route through all that is worth its price or, under a target or a budget, to wherever
the gain per second is highest.
"""

from dataclasses import dataclass

import numpy as np

from ...models.stats.arrays import Flags, Floats
from ...models.strategies import Loss
from ..ledger import Ledger
from ..parts import (
    Choice,
    Findings,
    Gains,
    Habits,
    Halt,
    Risk,
    Route,
    StopRule,
    Weighing,
    new_field,
)
from ..parts.returning import affordable, best_well, on_a_route, stay
from .sweeps import Sweep

_STAY = 0.5
"""After the sweep, the stage stays in a well down to this share of the best rate anywhere."""


@dataclass(frozen=True)
class Tour(Route):
    """Spends each second where it is expected to remove the most of the `risk`.

    Attributes
    ----------
    learns_from_controls
        Whether a control on the sweep is imaged to teach its class, as the log then says.
    """

    risk: Risk
    stop: StopRule
    sweep: Sweep
    own_habits: Habits
    learns_from_controls: bool = True

    @property
    def habits(self) -> Habits:
        return self.own_habits

    def waiting(self, ledger: Ledger) -> Flags:
        return self.sweep.waiting(ledger)

    def decide(self, findings: Findings, weighing: Weighing) -> Choice | Halt:
        ledger = findings.ledger
        gains = weighing.gains(findings, self.risk)
        onward = self.sweep.next_stop(ledger, findings.waiting)
        if gains and (choice := weighing.linger(findings, self.risk, gains, onward)):
            return choice
        if onward is not None and ledger.is_control[onward] and self.learns_from_controls:
            name = ledger.controls[ledger.wells[onward]]
            reason = f"The controls come first: this one is {name}."
            return new_field(ledger, onward, reason, purpose="control")
        if onward is not None:
            return new_field(ledger, onward, "The well has not been seen yet.", purpose="tour")
        if gains and (end := self.stop.settled(findings, gains)):
            return end
        if (
            gains
            and self.habits.may_return
            and (choice := weighing.go_back(findings, self.risk, gains))
        ):
            return choice
        return self.stop.exhausted(findings)


@dataclass(frozen=True)
class ByGain(Weighing):
    """Holds each image's gain against its seconds.

    Attributes
    ----------
    weights
        A factor on each well's gain.
    may_return
        If not, the stage finishes each well while it is there, even a control or the last one.
    """

    loss: Loss = "brier"
    weights: Floats | float = 1
    may_return: bool = True

    def gains(self, findings: Findings, risk: Risk) -> Gains | None:
        return risk.gains(findings, self.loss, self.weights)

    def linger(
        self, findings: Findings, risk: Risk, gains: Gains, onward: int | None
    ) -> Choice | None:
        ledger = findings.ledger
        if not self.may_return:
            return stay(ledger, gains, risk.price(findings), "stream")
        if onward is None or ledger.is_control[onward]:
            return None
        price = risk.price(findings)
        if choice := stay(ledger, gains, price, "tour"):
            return choice
        if ledger.progress.fields[~ledger.is_control].any():
            return None
        # The controls are close by now, and every later decision rests on them.
        well, rate = best_well(ledger, gains, ledger.is_control)
        return gains.field(well, "control") if rate >= price else None

    def go_back(self, findings: Findings, risk: Risk, gains: Gains) -> Choice | Halt | None:
        ledger = findings.ledger
        price = risk.own_price(findings)
        if price and ledger.plan.stop.seconds is None:
            return on_a_route(ledger, gains, price)
        # A target or a budget may end the run at any time, so the best images come first.
        least = price or ledger.plan.stop.min_gain_per_s or 0
        well, rate = best_well(ledger, gains, np.ones(len(ledger.wells), bool))
        # Leaving means paying for the journey twice, so a well is finished first.
        if choice := stay(ledger, gains, max(_STAY * rate, least), "return"):
            return choice
        if rate >= least:
            return gains.field(well, "return")
        is_late = ledger.worth_imaging().any() and not affordable(ledger).any()
        return Halt.budget_spent(ledger) if is_late else None
