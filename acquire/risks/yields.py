"""What a further field is likely to give: whether its well has cells at all, and how many rows."""

import numpy as np

from ...models.classifier import Belief
from ...models.constants import Planning
from ...models.features import MAIN_ROLES, OUTLINE_ROLES
from ...models.stats import estimate_shares
from ...models.stats.arrays import Floats
from ..ledger import Ledger
from ..parts import Choice, new_field
from ..quantities.wells import Evidence


def cells_channel(ledger: Ledger) -> str | None:
    """The channel that makes single cells of a field, if the pattern alone does not."""
    channels = ledger.progress.channels
    return next((name for name in ledger.needs if channels[name].role in OUTLINE_ROLES), None)


def chance_of_cells(ledger: Ledger, evidence: Evidence) -> Floats:
    """The chance that each well has cells at all, after the empty fields that it has shown."""
    belief = evidence.model.belief()
    blanks = np.where(belief.seen, 0, ledger.progress.fields - (ledger.progress.pending > 0))
    health = ledger.health
    live = belief.seen.sum()
    failed = health.failed[belief.seen].sum()
    empty = (failed + 1) / (failed + health.good[belief.seen].sum() + Planning.empty_fields)
    prior = np.array([Planning.live_share, 1 - Planning.live_share])
    counts = Planning.live_wells * prior + [live, 0]
    likelihoods = np.column_stack([empty**blanks, np.ones(len(blanks))])[blanks > 0]
    share = estimate_shares(likelihoods, counts, rounds=Planning.live_rounds, start=prior)[0]
    return np.where(belief.seen, 1, share * empty**blanks / (share * empty**blanks + 1 - share))


def field_if_alive(
    ledger: Ledger, evidence: Evidence, well: int, least: float, reason: str, purpose: str
) -> Choice | None:
    """A well's next field, unless its chance of having any cells is below `least`."""
    alive = ledger.worth_imaging()[well] and chance_of_cells(ledger, evidence)[well] > least
    return new_field(ledger, well, reason, purpose=purpose) if alive else None


def rows_a_field(belief: Belief) -> dict[str, Floats]:
    """Each well's rows per field in each block, shrunk to the mean of the wells with cells."""
    yields = {}
    for name, counts in belief.counts.items():
        fields = belief.block_fields[name]
        usual = (counts.sum() + 1) / (fields[belief.seen].sum() + 1)
        yields[name] = (counts + Planning.yield_fields * usual) / (fields + Planning.yield_fields)
    return yields


def first_channel(
    ledger: Ledger, names: frozenset[str], reason: str, gain: float | None, purpose: str
) -> Choice:
    """The first of these channels to take. A reference is of no use without the nuclei."""
    progress = ledger.progress
    assert progress.site is not None
    name = min(names, key=lambda name: (progress.channels[name].role == "reference", name))
    return Choice(progress.site, name, reason, gain, purpose)


def field_is_good(ledger: Ledger) -> bool:
    """Whether the field under the objective has given nothing but usable images so far."""
    progress = ledger.progress
    return all(
        quality in (None, "ok") or progress.channels[name].role not in MAIN_ROLES
        for name, quality in progress.taken_here().items()
    )
