"""What a time course follows, for each single cell of a visit."""

import numpy as np

from ...models.expression import has_signal
from ...models.stats.arrays import Flags, Floats
from ..parts import Findings
from .column import Taken
from .tracks import Look


def class_chances(taken: Taken, look: Look) -> Floats | None:
    """Cells × classes, where a class is followed. NaN for a cell without signal."""
    model, cells = taken.model, look.cells
    if model is None or cells.name not in [block.name for block in model.blocks]:
        return None
    chances = model.call_wells({cells.name: (cells.values, np.arange(len(cells)))}, len(cells))
    return np.where(has_signal(cells)[:, None], chances, np.nan)


def cell_values(findings: Findings, taken: Taken, well: int, field: int, look: Look) -> Floats:
    """Each cell's value in the column, or its chance of being of the class. NaN without one."""
    values = np.full(len(look.cells), np.nan)
    if taken.column is None:
        if (
            taken.model
            and taken.classes[well]
            and (chances := class_chances(taken, look)) is not None
        ):
            return chances[:, taken.model.classes_.tolist().index(taken.classes[well])]
        return values
    for block in findings.ledger.observations.blocks_at(well, field, look.round).values():
        if block.per_cell and (column := block.column(taken.column)) is not None:
            rows = np.isin(block.cell_ids, look.cells.cell_ids)
            if rows.sum() == len(values):
                values = column[rows].astype(float)
    return np.where(has_signal(look.cells) | (not taken.needs_signal), values, np.nan)


def within_gate(findings: Findings, well: int, field: int, look: Look) -> Flags:
    """Which of a visit's cells count there."""
    passed = findings.observations.blocks_at(well, field, look.round).get(look.cells.name)
    return np.isin(look.cells.cell_ids, () if passed is None else passed.cell_ids)
