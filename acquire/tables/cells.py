"""`cells.csv`, and `calls.csv` where each cell has its own class."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from ..parts import CALLED, Estimate, Findings, Results, Step, Writer
from ..plan import Plan, name_key
from ..quantities.cells import CellCalls
from ..status import Status
from .wells import failed_wells

_COLUMNS = ("well", "field", "cell", "call", "confidence", "status")


@dataclass(frozen=True)
class CellTables(Writer):
    """Each cell's call, and each well's commonest class.

    Attributes
    ----------
    has_notes, in_closing
        Whether the cells' classes matter to the plan, and whether they are its answers.
    least_novelty
        Cells are noted as lookalikes above this chance of being another pattern.
    """

    cells: Step[CellCalls]
    has_notes: bool = True
    in_closing: bool = True
    least_novelty: float = 1 - CALLED

    def tables(self, plan: Plan) -> Mapping[str, tuple[str, ...]]:
        return {"cells": _COLUMNS}

    def write(self, findings: Findings) -> Results:
        calls = findings[self.cells]
        cells = calls.estimate
        notes = _notes_on_untaught(calls) + notes_on_lookalikes(cells, self.least_novelty)
        if calls.pool.model.belief().trained > 1 and not findings.ledger.answers.audited:
            notes.append(
                "The expected error rests on cells that were chosen, not drawn at random. "
                "An audit would measure it."
            )
        return Results(
            {
                "calls": calls.of_wells.table(),
                "cells": cells.table(_COLUMNS[:3]).loc[:, [*_COLUMNS]],
            },
            cells.answers(),
            "cells",
            {"cell_statuses": dict(Counter(cells.status.tolist()))},
            notes * self.has_notes,
            failed_wells(calls.of_wells, "Their images failed") * self.in_closing,
        )


def _notes_on_untaught(calls: CellCalls) -> list[str]:
    """The classes whose controls were imaged, and that no cell teaches all the same."""
    progress = calls.ledger.progress
    is_done = (progress.fields > 0) & (progress.pending == 0)
    controls = calls.ledger.controls.items()
    imaged = dict.fromkeys(name for well, name in controls if is_done[progress.index[well]])
    taught = calls.pool.model.taught_classes()
    return [
        f"The controls of {name} showed no usable cells, so no call is sure. Look at their "
        f"pictures, or label some cells of {name}."
        for name in imaged
        if name not in taught
    ]


def notes_on_lookalikes(cells: Estimate, least: float, only: str | None = None) -> list[str]:
    """For each class, the cells that are nearest to it but may be of a pattern without a name."""
    novelty = np.broadcast_to(cells.novelty, len(cells.subjects))
    doubted = np.flatnonzero((novelty > least) & (cells.status != Status.JUNK))
    notes = []
    for number, name in enumerate(cells.classes):
        rows = doubted[cells.proba[doubted].argmax(axis=1) == number]
        if len(rows) and name_key(only or name) == name_key(name):
            well, field, cell = cells.subjects[int(rows[cells.proba[rows, number].argmax()])]
            notes.append(
                f"{len(rows)} cells are nearest to {name}, but differ from its controls enough to "
                f"be another pattern ({novelty[rows].mean():.0%}), so they are not called. To "
                f"settle it, label one, such as {well} field {field} cell {cell}."
            )
    return notes
