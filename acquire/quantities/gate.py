"""`cells_where`: only the cells within these ranges count."""

from collections.abc import Callable, Mapping
from dataclasses import replace

import numpy as np

from ...models.blocks import Block
from ...models.stats.arrays import Flags
from ..ledger import Ledger, Observation, Observations, Visit
from .columns import find_column
from .on_target import OnTarget

Ranges = Mapping[str, tuple[float | None, float | None]]
Rule = Callable[[Visit, int], Flags | None]
"""Which cells count in a visit's field of this number. None while that cannot be told yet."""


def within(ranges: Ranges, blocks: Mapping[str, Block]) -> Flags | None:
    """Which of a field's cells lie in every range. None while its blocks lack one of the columns.

    A cell whose value is missing lies outside.
    """
    columns = {
        name: values
        for block in blocks.values()
        if block.per_cell
        for name in (*block.columns, *block.intensities)
        if (values := block.column(name)) is not None
    }
    inside = None
    for name, (least, most) in ranges.items():
        if (found := find_column(name, columns)) is None:
            return None
        values = columns[found]
        # The values have single precision, and a cell that lies on an end is inside.
        ends = np.array(
            [-np.inf if least is None else least, np.inf if most is None else most], "f4"
        )
        in_range = (values >= ends[0]) & (values <= ends[1])
        if inside is not None and len(inside) != len(in_range):
            return None
        inside = in_range if inside is None else inside & in_range
    return inside


def in_ranges(ranges: Ranges) -> Rule:
    """The rule of `cells_where`."""
    return lambda visit, field: within(ranges, visit.blocks[field])


class Gated:
    """The ledger's results, with only the cells that a rule lets count.

    A field's blocks are held back until the rule can tell. Blocks of whole fields never pass,
    since they hold the other cells too.
    """

    def __init__(self, ledger: Ledger, rule: Rule, well: str | None = None) -> None:
        self._rule = rule
        self._whole = Observations(len(ledger.wells))
        self.observations = Observations(len(ledger.wells))
        for row in ledger.observations:
            if well in (None, row.result.well):
                self.add(row)

    def add(self, row: Observation) -> None:
        """Take in the next result."""
        self._whole.add(row)
        blocks = self._whole.blocks_at(row.well, row.field, row.round)
        passed = self.observations.blocks_at(row.well, row.field, row.round)
        inside = self._rule(self._whole.visits[row.well][row.round], row.field)
        new = [block for name, block in blocks.items() if block.per_cell and name not in passed]
        if inside is None:
            kept = [block for block in new if not len(block)]
        else:
            kept = [block.only(inside) if len(block) == len(inside) else block for block in new]
        self.observations.add(replace(row, blocks=tuple(kept)))


def is_gated(ledger: Ledger) -> bool:
    """Whether only some of the cells count."""
    if survey := ledger.started.survey:
        return survey.bystanders_um is not None
    return bool(ledger.plan.cells_where)


def gate_of(ledger: Ledger, well: str | None = None) -> Gated | None:
    """The results, or one well's, with only the cells that count, unless all do."""
    if not is_gated(ledger):
        return None
    if ledger.started.survey:
        return Gated(ledger, OnTarget(ledger), well)
    return Gated(ledger, in_ranges(ledger.plan.cells_where or {}), well)


def counted_observations(ledger: Ledger) -> Observations:
    """The ledger's results with only the cells that count, for those who need no goal."""
    gated = gate_of(ledger)
    return gated.observations if gated else ledger.observations
