"""The close run after a survey for one class: it images every target."""

from collections import Counter
from dataclasses import replace

import numpy as np

from ..cells import Cells
from ..choices import Choice, Halt, nearest, new_field
from ..estimate import ANSWER, Results


class Collecting(Cells):
    """The survey has called the cells already. A well has its answer once they are imaged."""

    @classmethod
    def needs_controls(cls) -> bool:
        return False

    def owed(self) -> Choice | Halt:
        ledger = self.ledger
        if not (open_ := (ledger.progress.open_fields > 0) & ~ledger.junk).any():
            return Halt("complete", "Every target has been imaged.")
        return new_field(ledger, nearest(ledger, open_), "The survey chose it.", purpose="tour")

    def _report(self) -> Results:
        ledger, progress = self.ledger, self.ledger.progress
        statuses = np.select(
            [progress.open_fields > 0, progress.cells > 0, progress.fields > 0],
            ["with targets left", ANSWER, "without usable cells"],
            "without targets",
        )
        answers = Counter(statuses[~ledger.junk & ~ledger.is_control].tolist())
        return replace(super()._report(), answers=answers, answered="wells")
