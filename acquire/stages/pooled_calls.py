"""The call of each condition, from those of its replicate wells."""

from dataclasses import dataclass

import numpy as np

from ...models.classifier import PooledCalls, pool_calls
from ...models.stats.arrays import Flags
from ...models.strategies import Stakes
from ..ledger import Ledger
from ..parts import Estimate, Findings, Stage, Step
from ..plan import name_key
from ..quantities.wells import WellCalls
from ..status import Status

GIVEN = (Status.CONTROL, Status.LABELLED)
"""The statuses of a well whose class is not the model's to call."""


def told_wells(estimate: Estimate) -> Flags:
    """The wells that speak for their conditions."""
    speaking = [Status.CALLED, Status.UNCERTAIN, Status.NOVEL, *GIVEN]
    return estimate.known & np.isin(estimate.status, speaking)


def one_each(ledger: Ledger, told: Flags, hopeful: Flags) -> Flags:
    """A well for each condition that has no control: one that is `told`, or else one `hopeful`."""
    replicates = ledger.replicates
    wells = np.where(replicates.any(told), told, hopeful) & ~replicates.any(ledger.is_control)
    return replicates.first(wells, ledger.snake)


@dataclass(frozen=True)
class PoolCalls(Stage[PooledCalls, Stakes]):
    """Replicates stand in for each other, so the stage can skip wells."""

    below: Step[Estimate]
    wells: Step[WellCalls] | None = None

    def fit(self, findings: Findings) -> PooledCalls:
        estimate = findings[self.below]
        sets = findings.ledger.replicates.of_well
        novelty = estimate.novelty + np.zeros(len(sets))
        given = np.isin(estimate.status, GIVEN)
        own = estimate.proba, novelty, told_wells(estimate), given, sets
        earlier = findings.start.earlier if findings.start else None
        belief = findings[self.wells].belief if earlier and self.wells else None
        if earlier is None or belief is None or belief.start_check == "failed":
            return pool_calls(*own)
        names = [name_key(str(one)) for one in findings.ledger.replicates.conditions]
        return earlier.pooled_with(names, *own)

    def pull_back(self, findings: Findings, worth: Stakes) -> Stakes:
        """Each well carries its condition's doubt, and one well counts for each condition."""
        assert self.wells is not None
        ledger = findings.ledger
        pooled = findings[self]
        sets = ledger.replicates.of_well
        fit = findings[self.wells].belief.fit
        logits = worth.logits.copy()
        if fit is not None:
            logits[: len(sets)] = np.log(pooled.if_sound[:, fit.trained] + 1e-12)
        unseen = worth.in_risk & (ledger.progress.fields == 0)
        in_risk = one_each(ledger, told_wells(findings[self.below]), unseen)
        in_risk &= pooled.novelty[sets] <= 0.5
        errors = 1 - pooled.confidence[sets][in_risk]
        error = float(errors.mean()) if len(errors) and fit else worth.expected_error
        return Stakes(pooled.proba[sets], logits, pooled.novelty[sets], in_risk, error)
