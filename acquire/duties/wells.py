"""What a run that calls wells owes its controls, its groups and its own belief."""

from dataclasses import dataclass, replace

import numpy as np

from ...models.classifier import Belief
from ...models.strategies import Stakes
from ..ledger import Ledger
from ..parts import (
    CALLED,
    Choice,
    Duty,
    Findings,
    Halt,
    Step,
    current_well,
    new_field,
    pace,
)
from ..parts.returning import on_a_route
from ..quantities.wells import WellCalls
from ..risks.offers import Offers
from ..risks.track_record import Forecast, TrackRecord
from . import controls, exploring
from .seconding import is_content
from .signal import signal_check


@dataclass(frozen=True)
class FirstRows(Duty):
    """A control's first rows and, until there are calls, the rows that grouping a well needs."""

    wells: Step[WellCalls]

    def due(self, findings: Findings) -> Choice | None:
        ledger = findings.ledger
        here = current_well(ledger)
        if here is None or pace.spare_s(ledger, findings.waiting) < pace.field_s(ledger):
            return None
        calls = findings[self.wells]
        if ledger.is_control[here]:
            return controls.owed_here(ledger, calls.evidence, here)
        if calls.belief.fit is None:
            return exploring.owed_here(ledger, calls.evidence, here)
        return exploring.owed_beside_two(ledger, calls.evidence, here)


@dataclass(frozen=True)
class ControlsHoldTogether(Duty):
    """Ends the run early if the controls of a class are no more alike than any others."""

    wells: Step[WellCalls]
    may_return: bool = True

    def due(self, findings: Findings) -> Choice | Halt | None:
        evidence = findings[self.wells].evidence
        return controls.check_coherence(findings.ledger, evidence, may_return=self.may_return)


@dataclass(frozen=True)
class LastLook(Duty):
    """Before the run ends: a test of the confident calls, and the doubts about the groups."""

    wells: Step[WellCalls]
    stakes: Step[Stakes]

    def review(self, findings: Findings, choice: Choice | Halt) -> Choice | Halt:
        if isinstance(choice, Choice) or choice.reason == "seconds":
            return choice
        ledger = findings.ledger
        calls = findings[self.wells]
        if calls.belief.fit and (test := belief_test(ledger, calls.belief, findings[self.stakes])):
            return test
        second = exploring.second_look(ledger, calls.evidence)
        return second or exploring.go_back(ledger, calls.evidence) or choice


def belief_test(ledger: Ledger, belief: Belief, stakes: Stakes) -> Choice | None:
    """Another field in a confident well, drawn at random, while that is worth its price.

    A call on one field is confidently wrong at the lapse rate p. A test may mend its own well's
    call. If it does, the rate rises to p′, and each of the n other such wells is then worth a look:

        gain = p × (1 + n × max(p′ − cost, 0))

    So tests are taken where few rows have been checked, and go on for as long as calls fail them.
    """
    assert belief.fit is not None
    progress = ledger.progress
    tests = {
        progress.index[decision.well]: int(decision.notes["call"])
        for decision in progress.decisions
        if decision.purpose == "test"
    }
    untested = stakes.in_risk & (belief.labels < 0) & (stakes.confidence >= CALLED)
    untested &= ledger.worth_imaging() & (progress.fields == 1)
    calibration = belief.fit.calibration
    failed = sum(stakes.proba[well, call] < CALLED for well, call in tests.items())
    lapses = calibration.lapse * calibration.lapse_rows + failed
    checks = calibration.lapse_rows + len(tests)
    cost = pace.usual_price(ledger) * (pace.hop_s(ledger) + pace.field_s(ledger))
    others_gain = untested.sum() * max((lapses + 1) / (checks + 1) - cost, 0)
    gain = float(lapses / checks * (1 + others_gain))
    if gain < cost or not untested.any():
        return None
    lots = np.random.default_rng(ledger.plan.seed).random(len(untested))
    well = int(np.argmin(np.where(untested, lots, np.inf)))
    call = stakes.proba[well].argmax()
    reason = f"Before stopping, a test of a confident call: is it {belief.classes[call]}?"
    return new_field(ledger, well, reason, gain=gain, purpose="test", notes={"call": float(call)})


@dataclass(frozen=True)
class SignalLook(Duty):
    """Tells a well without cells from one whose cells have no signal.

    Attributes
    ----------
    may_return
        If not, it looks only at the well under the objective.
    """

    may_return: bool = True

    def review(self, findings: Findings, choice: Choice | Halt) -> Choice | Halt:
        check = signal_check(findings.ledger)
        here = findings.ledger.progress.site
        stays = check is not None and here is not None and check.site.well == here.well
        return check if check and (self.may_return or stays) else choice


@dataclass(frozen=True)
class CloserLook(Duty):
    """Before a run ends at its target: the images for untidy wells that are worth their price."""

    wells: Step[WellCalls]

    def review(self, findings: Findings, choice: Choice | Halt) -> Choice | Halt:
        if not is_content(choice) or findings[self.wells].belief.fit is None:
            return choice
        ledger = findings.ledger
        for_flags = Offers(ledger, findings[self.wells].evidence, call_credit=0)
        closer = on_a_route(ledger, for_flags, pace.usual_price(ledger))
        if closer is None:
            return choice
        cost_s = ledger.progress.cost_s(ledger.progress.shot(closer.site, closer.channel))
        return closer if cost_s <= pace.spare_s(ledger) else choice


@dataclass(frozen=True)
class KeepRecord(Duty):
    """Notes what each further image is predicted to gain, to be held against what it changes."""

    wells: Step[WellCalls]

    def review(self, findings: Findings, choice: Choice | Halt) -> Choice | Halt:
        calls = findings[self.wells]
        belief = calls.belief
        if isinstance(choice, Halt) or belief.fit is None:
            return choice
        progress = findings.ledger.progress
        well = progress.index[choice.site.well]
        record = findings[TrackRecord(self.wells)]
        if belief.seen[well] and belief.labels[well] < 0:
            offers = Offers(findings.ledger, calls.evidence)
            gain = offers.forecast(well, choice.channel, progress.is_at(choice.site))
            leading = int(belief.proba[well].argmax())
            record = record.expecting(Forecast.of(belief, well, leading, gain))
        return replace(choice, notes={**choice.notes, **record.notes()})
