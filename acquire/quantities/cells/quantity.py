"""The quantity of `unit: cell`: the class of each cell."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ....models.classifier import SavedModel
from ....models.stats.arrays import Flags, Ints
from ...ledger import Ledger, Observation, Observations, Subject
from ...parts import Classified, Estimate, Findings, Quantity
from ...plan import name_key
from .calls import estimate_cells, sum_by_well
from .pool import CellPool


@dataclass(frozen=True, eq=False)
class CellCalls(Classified):
    """What the classifier of single cells believes."""

    ledger: Ledger
    observations: Observations
    pool: CellPool

    @property
    def classes(self) -> tuple[str, ...]:
        return self.pool.model.belief().classes

    @property
    def estimate(self) -> Estimate:
        return self._estimate

    @cached_property
    def _estimate(self) -> Estimate:
        return estimate_cells(self.ledger, self.pool)

    @cached_property
    def of_wells(self) -> Estimate:
        """Each well's commonest class."""
        return sum_by_well(self.ledger, self.observations, self.estimate)

    def saved(self) -> SavedModel:
        return self.pool.model.saved(self.ledger.started.measurer)

    def number_of(self, name: str) -> int | None:
        """A class's place among the `classes`, if it is one of them."""
        keys = [name_key(one) for one in self.classes]
        return keys.index(name_key(name)) if name_key(name) in keys else None

    def members_of(self, name: str) -> tuple[Flags, Ints, Ints]:
        """Whether each called cell is of this class, its field, and those fields' numbers."""
        calls = self.pool.model.calls()
        number = self.number_of(name)
        is_called = (calls >= 0) & (number is not None)
        numbers, fields = np.unique(np.array(self.pool.fields, int)[is_called], return_inverse=True)
        return calls[is_called] == number, fields, numbers


class CellClasses(Quantity[CellCalls]):
    """Teaches the classifier of single cells each field, once that has all its blocks.

    `is_wide` and `chosen_for` are those of `CellModel`.
    """

    def __init__(self, *, is_wide: bool = False, chosen_for: str | None = None) -> None:
        self._is_wide = is_wide
        self._chosen_for = chosen_for

    def relearn(self, findings: Findings) -> None:
        self._pool = CellPool(findings.ledger, findings.start, self._is_wide, self._chosen_for)
        for row in findings.observations:
            if row.blocks:
                self.learn_result(findings, row)

    def learn_result(self, findings: Findings, row: Observation) -> None:
        blocks = findings.observations.blocks_at(row.well, row.field, row.round)
        self._pool.measure(findings.ledger, row, blocks)

    def learn_answer(self, findings: Findings, subject: Subject) -> None:
        self._pool.answer(findings.ledger, subject)

    def learn_class(self, name: str) -> None:
        self._pool.model.add_class(name)

    def fit(self, findings: Findings) -> CellCalls:
        return CellCalls(findings.ledger, findings.observations, self._pool)
