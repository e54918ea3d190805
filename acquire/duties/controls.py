"""The images that the controls are owed, and the test that they hold together."""

import math

from ...models.constants import Controls, Planning
from ..ledger import Ledger
from ..parts import Choice, Halt, current_well, nearest, new_field, pace
from ..quantities.wells import Evidence
from ..risks.yields import field_if_alive, field_is_good, first_channel
from ..tables.wells import INCOHERENT


def owed_here(ledger: Ledger, evidence: Evidence, well: int) -> Choice | None:
    """The first rows, in every channel, of the control under the objective."""
    belief = evidence.model.belief()
    progress = ledger.progress
    if belief.labels[well] in belief.inherited and belief.seen[well]:
        return None
    peers = ledger.is_control & (belief.labels == belief.labels[well])
    is_early = (peers & belief.seen).sum() - belief.seen[well] < Planning.first_controls
    if is_early and progress.fields[well] <= Planning.trial_fields:
        reason = "The controls get every channel, to measure what it is worth."
        if choice := untried_channel(ledger, evidence, list(ledger.needs), reason, "control"):
            return choice
    rows = next(iter(belief.counts.values()))[well] + (progress.pending[well] > 0)
    if rows < Planning.class_rows / peers.sum() or (is_early and progress.fields[well] < 2):
        reason = f"The control must show what {belief.classes[belief.labels[well]]} looks like."
        return field_if_alive(
            ledger, evidence, well, Planning.least_control_alive, reason, "control"
        )
    return None


def untried_channel(
    ledger: Ledger, evidence: Evidence, blocks: list[str], reason: str, purpose: str
) -> Choice | None:
    """A channel at this field, for one of these blocks of which the well has few rows yet."""
    belief = evidence.model.belief()
    progress = ledger.progress
    well = current_well(ledger)
    assert well is not None
    for name in blocks:
        lacking = frozenset(ledger.needs[name]).difference(progress.taken_here())
        tried = (
            belief.counts[name][well] >= Planning.trial_rows or belief.block_fields[name][well] >= 2
        )
        possible = lacking <= set(progress.open_channels()) and field_is_good(ledger)
        if lacking and possible and not tried:
            return first_channel(ledger, lacking, reason, None, purpose)
    return None


def check_coherence(
    ledger: Ledger, evidence: Evidence, *, may_return: bool
) -> Choice | Halt | None:
    """Once all the controls have been seen: more of their fields while in doubt, or the end.

    Whoever resumes after that end without changing the plate map is not stopped again.
    A run with a labeller goes on, since answers can make up for the controls.
    """
    belief = evidence.model.belief()
    progress = ledger.progress
    if belief.incoherence <= 0 or ledger.controls_doubted or ledger.plan.labeller:
        return None
    if (pace.unvisited(ledger) & ledger.is_control).any():
        return None
    rows = next(iter(belief.counts.values()))
    thin = ledger.is_control & ledger.worth_imaging() & belief.seen
    thin &= (progress.fields < Planning.doubted_fields) & (rows < Planning.doubted_rows)
    # A large set of controls has said enough after the fields that a small one would take.
    if (
        thin.any()
        and progress.fields[ledger.is_control].sum()
        < Planning.doubted_fields * Planning.doubted_controls
    ):
        well = nearest(ledger, thin)
        cost_s = progress.travel_s()[well] + pace.field_s(ledger)
        if not may_return or pace.spare_s(ledger) < cost_s:
            return None
        reason = "The controls of one class do not look alike yet. More fields will tell."
        return new_field(ledger, well, reason, purpose="control")
    if belief.incoherence <= math.log(Controls.conclusive * Controls.ending_odds):
        return None
    remedy = (
        "If the map was wrong, correct it and resume. If the plate was turned, start a new run. "
        "Resuming with no change images the other wells, which labels can then call."
    )
    return Halt("controls", f"{INCOHERENT} {remedy}")
