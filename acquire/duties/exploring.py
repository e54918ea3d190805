"""The images that sort wells of no named class into groups to name."""

import numpy as np
from scipy.special import logit

from ...models.constants import Groups, Planning
from ...models.stats.arrays import Floats
from ...models.strategies.image_gain import pair_gain
from ..ledger import Ledger
from ..parts import CALLED, Choice, current_well, nearest, new_field, pace
from ..quantities.wells import Evidence
from ..risks.yields import field_if_alive
from .controls import untried_channel

PURPOSE = "groups"
_FIRST_FIELDS = 2


def owed_here(ledger: Ledger, evidence: Evidence, well: int) -> Choice | None:
    """The channels that may split the well's group, and enough fields to group it by."""
    if choice := _channel_here(ledger, evidence, well):
        return choice
    belief = evidence.model.belief()
    rows = next(iter(belief.counts.values()))
    is_pending = ledger.progress.pending[well] > 0
    to_come = is_pending * rows.sum() / max(belief.fields.sum(), 1)
    has_fields = ledger.health.good[well] + is_pending >= _FIRST_FIELDS
    if has_fields and not belief.novelty.is_thin(rows + to_come)[well]:
        return None
    reason = "No two classes are known yet, so each well gets enough cells to be grouped by."
    return field_if_alive(ledger, evidence, well, Planning.least_alive, reason, "tour")


def owed_beside_two(ledger: Ledger, evidence: Evidence, well: int) -> Choice | None:
    """A second field in a thin well, if the plate is small and has only two named classes.

    Two classes say nothing of how close a third may lie. Many wells of it would show as a group
    even from one field each. A few show only if together they have the rows of a usual group.
    """
    belief = evidence.model.belief()
    if len(belief.classes) != 2 or belief.labels[well] >= 0 or not belief.seen[well]:
        return None
    if ledger.health.good[well] + ledger.progress.pending[well] >= _FIRST_FIELDS:
        return None
    wells_of_third = np.count_nonzero(belief.labels < 0) / 3
    rows = next(iter(belief.counts.values()))
    if not belief.novelty.is_thin(rows * max(wells_of_third / Groups.seed_wells, 1))[well]:
        return None
    reason = "A third pattern would have few wells here, so each needs more cells to show it."
    return field_if_alive(ledger, evidence, well, Planning.least_alive, reason, PURPOSE)


def go_back(ledger: Ledger, evidence: Evidence) -> Choice | None:
    """After the sweep: a field in the well whose group is most in doubt for the time it takes."""
    belief = evidence.model.belief()
    progress = ledger.progress
    rows = next(iter(belief.counts.values()))
    novelty = belief.novelty
    more = rows / np.maximum(belief.fields, 1)
    told = novelty.information(rows + more) - novelty.information(rows)
    # One field alone is no ground for naming a well with its group. Nor are too few cells where
    # all wells have to be grouped, or where most replicates go unseen and so groups are small.
    thin = novelty.is_thin(rows) & (belief.fit is None or bool(ledger.replicates.conditions))
    sureness = np.where(thin | (belief.fields < _FIRST_FIELDS), 0.5, novelty.sureness)
    for doubt in novelty.pending.values():
        sureness = sureness / (1 - doubt)  # No field of the pattern settles that part.
    gains = pair_gain(logit(sureness.clip(0.5, 1 - 1e-9)), told, "brier")
    gains *= (sureness < CALLED) & (novelty.cluster >= 0)
    for name, doubt in novelty.pending.items():
        # A well that has had a few chances to give the block is left without it.
        gains += _worth(doubt) * (belief.block_fields[name] < _FIRST_FIELDS)
    cost_s = progress.travel_s() + pace.field_s(ledger)
    is_open = ledger.worth_imaging() & belief.seen & ~belief.aside & (belief.labels < 0)
    is_open &= (progress.pending == 0) & (cost_s <= pace.spare_s(ledger))
    if belief.fit is not None:
        # Whether a well is novel has been weighed already. Which group it is in has not.
        groups = np.unique(novelty.cluster[belief.novel & (novelty.cluster >= 0)])
        is_open &= belief.novel & (thin | (len(groups) > 1))
    rates = np.where(is_open, gains / cost_s, 0)
    well = int(rates.argmax())
    if rates[well] <= pace.usual_price(ledger):
        return None
    reason = "It is not clear yet which other wells this one is like."
    return new_field(ledger, well, reason, gain=float(gains[well]), purpose=PURPOSE)


def second_look(ledger: Ledger, evidence: Evidence) -> Choice | None:
    """A second field in a well whose group may have no name, if that doubt pays for it.

    Like wells are judged together, so their second fields settle far more than one well's would.
    Each is therefore credited with all of its Brier risk, 2 q (1 − q) for the novelty q.
    """
    belief = evidence.model.belief()
    progress = ledger.progress
    chance = belief.novelty.chance
    gains = 2 * chance * (1 - chance)
    look_s = pace.hop_s(ledger) + pace.field_s(ledger)
    is_due = ledger.worth_imaging() & belief.in_risk & (belief.novelty.cluster >= 0)
    is_due &= (ledger.health.good == 1) & (progress.pending == 0)
    is_due &= gains > pace.usual_price(ledger) * look_s
    is_due &= progress.travel_s() + pace.field_s(ledger) <= pace.spare_s(ledger)
    if belief.fit is None or not is_due.any():
        return None
    well = nearest(ledger, is_due)
    reason = f"The well and those like it may be unlike any control ({chance[well]:.0%})."
    return new_field(ledger, well, reason, gain=float(gains[well]), purpose=PURPOSE)


def _channel_here(ledger: Ledger, evidence: Evidence, well: int) -> Choice | None:
    """A further channel, until it has been tried on the well's group and has not split it."""
    belief = evidence.model.belief()
    if not belief.seen[well] or well != current_well(ledger):
        return None
    novelty = belief.novelty
    wanted = []
    fellows = (novelty.cluster == novelty.cluster[well]) & (novelty.cluster >= 0)
    fellows[well] = False
    for name in list(ledger.needs)[1:]:
        tried = np.count_nonzero(belief.counts[name][fellows])
        splits = name in novelty.pending and _worth(novelty.pending[name])[well] > 0
        needs_s = pace.channels_s(ledger, frozenset(ledger.needs[name]))
        is_first = not belief.counts[name][well]
        if (
            is_first
            and (splits or tried < Planning.trial_wells)
            and needs_s <= pace.spare_s(ledger)
        ):
            wanted.append(name)
    reason = "The channel may tell apart wells that look alike in the pattern."
    return untried_channel(ledger, evidence, wanted, reason, PURPOSE)


def _worth(doubt: Floats) -> Floats:
    """The gain of a channel that settles this doubt, if the doubt keeps a well from its group."""
    return np.where(doubt > 1 - CALLED, 2 * doubt * (1 - doubt), 0)
