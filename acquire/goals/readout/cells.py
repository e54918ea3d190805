"""A readout where each cell has its own class."""

from collections.abc import Callable, Collection
from typing import ClassVar

import numpy as np

from ....models.readout import FieldTable
from ....models.stats.arrays import Floats
from ...events import Started
from ...plan import Plan, name_key, suggestion
from ..base import Goal
from ..cells import Cells
from ..choices import Choice, Gains, Halt
from .goal import Readout


class CellReadout(Readout):
    """A readout where each cell has its own class, such as the share of the cells of one class."""

    unit: ClassVar = "cell"
    takes_scores: ClassVar[bool] = False

    @classmethod
    def _calls_for(cls, plan: Plan) -> type[Goal]:
        return Cells

    @classmethod
    def problems(cls, started: Started, columns: Callable[[], Collection[str]]) -> list[str]:
        plan, classes, found = (
            started.plan,
            started.plate_map.classes,
            super().problems(started, columns),
        )
        share = plan.readout and plan.readout.share
        if (
            share
            and len(classes) > 1
            and not plan.model
            and name_key(share) not in map(name_key, classes)
        ):
            found.append(
                f"readout.share: no control has the class '{share}'. {suggestion(share, classes)}"
            )
        return found

    @classmethod
    def needs_controls(cls) -> bool:
        return True

    def _fields(self) -> FieldTable:
        assert isinstance(self.calls, Cells) and self.ledger.plan.readout
        if not (share := self.ledger.plan.readout.share):
            return super()._fields()
        return FieldTable.of_shares(*self.calls.members_of(share), self._mean_seconds())

    def _mean_seconds(self) -> Floats:
        """When on average each well was imaged."""
        ledger = self.ledger
        wells = np.array([ledger.progress.index[event.well] for event in ledger.measured], int)
        total = np.bincount(wells, [event.seconds for event in ledger.measured], len(ledger.wells))
        return total / np.maximum(np.bincount(wells, minlength=len(total)), 1)

    def owed(self) -> Choice | Halt | None:
        """A share needs the classifier, and so the controls' cells first."""
        readout = self.ledger.plan.readout
        return (self.calls.owed() if readout and readout.share else None) or super().owed()

    def settled(self, gains: Gains) -> Choice | Halt | None:
        readout = self.ledger.plan.readout
        if readout and readout.share and not self.measured()[0].known.any():
            return Halt(
                "min_gain_per_s",
                f"Label cells of {readout.share} and of another class, and then resume.",
            )
        return super().settled(gains)
