"""A condition's value from those of its wells, and how much another field would narrow it.

A value's gain goes by counts of cells and fields and by the plate's variances, never by the well's
own value. So no value is imaged more for being high or low.
"""

from dataclasses import dataclass, replace

import numpy as np

from ....models.constants import Planning, Readouts
from ....models.readout import Levelled, level_wells
from ....models.stats.arrays import Flags, Floats, Ints
from ....models.stats.mishaps import Mishaps
from ...ledger import Ledger
from ...parts import Findings, Stage, Step
from .measuring import Valued


@dataclass(frozen=True, eq=False)
class Narrowing:
    """What so many more fields in each well are worth. The arrays are steps × wells.

    Attributes
    ----------
    fields
        The further fields that are weighed.
    pending
        For each well, the fields that have been taken and are not in its value yet.
    precision
        What they add to the precision of the well's condition.
    of_values, of_answers
        The share by which they narrow the interval of that condition, and those of later stages,
        weighted by how much each answer counts.
    of_ec50s
        The share by which they narrow the EC50s' intervals, as the log gives it.
    """

    fields: Ints
    pending: Floats
    precision: Floats
    of_values: Floats
    of_answers: Floats
    of_ec50s: Floats

    @classmethod
    def of(cls, fields: Ints, pending: Floats) -> "Narrowing":
        """Before any stage has had its say."""
        nothing = np.zeros(fields.shape)
        return cls(fields, pending, nothing, nothing, nothing, nothing)


@dataclass(frozen=True)
class Pool(Stage[Levelled, Narrowing]):
    """Pools the replicates, once any trend with time or place is taken off."""

    below: Step[Valued]

    def fit(self, findings: Findings) -> Levelled:
        valued = findings[self.below]
        sets = findings.ledger.replicates.of_well
        return level_wells(valued.wells.value, sets, valued.pool, valued.terms, valued.repeats)

    def pull_back(self, findings: Findings, worth: Narrowing) -> Narrowing:
        ledger = findings.ledger
        progress = ledger.progress
        sets = ledger.replicates.of_well
        wells = findings[self.below].wells
        pooled = findings[self].pooled
        pending = worth.pending
        done = np.maximum(progress.fields - pending, 0)
        usual = (wells.cells.sum() + 1) / (done[wells.known].sum() + 1)
        each = (wells.cells + Planning.yield_fields * usual) / (done + Planning.yield_fields)

        # A well without a condition is its own answer, and has no replicates to differ from.
        is_listed = sets < len(ledger.replicates.conditions)
        between = pooled.well_ratio * is_listed
        now = 1 / (between + wells.relative_variance(pending, each))
        then = 1 / (
            between + wells.relative_variance(np.add(worth.fields, pending, dtype=float), each)
        )
        total = np.where(is_listed, ledger.replicates.total(now)[sets], now)
        added = np.maximum(then - now, 0)

        # An interval that is narrow beside the plate's range is of little further use.
        known = wells.known
        scatter = np.std(wells.value[known]) / np.median(wells.spread[known]) if known.any() else 0
        floor = (Readouts.fine_enough * scatter) ** 2
        before = 1 / np.maximum(total, 1e-100) + floor
        after = 1 / np.maximum(total + added, 1e-100) + floor
        precision = added / pooled.spread[sets] ** 2
        return replace(worth, precision=precision, of_values=1 - np.sqrt(after / before))


def counted_mishaps(ledger: Ledger, known: Flags, disagrees: Flags) -> Mishaps:
    """The rate of mishaps, where each condition whose values disagree has had one."""
    replicates = ledger.replicates
    count = len(replicates.conditions)
    wells = replicates.total(known)[:count]
    found = np.count_nonzero(replicates.total(disagrees)[:count])
    return Mishaps.counted(int(found), int(wells[wells > 1].sum()))
