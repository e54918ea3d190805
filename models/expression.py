"""Cells that carry none of the protein. Their features describe the camera's noise."""

import numpy as np

from .blocks import Block
from .constants import Signal
from .stats.arrays import Flags, Floats


def has_signal(block: Block) -> Flags:
    """Which rows stand above the background. Where that is unknown, they are taken to."""
    return ~(block.signal < Signal.least) if block.per_cell else np.ones(len(block), bool)


def with_signal(block: Block) -> Block:
    """The block without its cells that have no signal."""
    lit = has_signal(block)
    return block if lit.all() else block.only(lit)


class Expression:
    """Counts each well's cells with and without signal.

    Attributes
    ----------
    fields
        By well and field, the cells with signal and those without.
    lit, dark
        The same for each well.
    """

    def __init__(self, wells: int) -> None:
        self.fields: dict[tuple[int, int], tuple[int, int]] = {}
        self.lit, self.dark = np.zeros((2, wells), np.int64)
        self._counted: set[tuple[int, int]] = set()

    def add(self, well: int, field: int, block: Block | None) -> None:
        """Count a field's cells; None is an empty image. Single cells replace an estimate."""
        if (well, field) in self._counted:
            return
        lit, dark = (0 if block is None else block.cells), 0
        if block is not None and block.per_cell and len(block):
            self._counted.add((well, field))
            lit = int(has_signal(block).sum())
            dark = len(block) - lit
        before = self.fields.get((well, field), (0, 0))
        self.fields[well, field] = lit, dark
        self.lit[well] += lit - before[0]
        self.dark[well] += dark - before[1]

    @property
    def blank(self) -> Flags:
        """The wells that hold cells, but no signal."""
        return (self.dark > 0) & (
            self.lit <= np.minimum(Signal.stray_share * self.dark, Signal.stray_cells)
        )

    def doubt(self) -> Floats:
        """For each blank well, the chance that an expressing well shows only its n dark cells.

        That is qⁿ, where q is the share of dark cells in the other wells, with pseudo-counts.
        """
        others = ~self.blank
        dark, lit = (
            self.dark[others].sum() + Signal.dark_cells,
            self.lit[others].sum() + Signal.lit_cells,
        )
        return np.where(self.blank, (dark / (dark + lit)) ** self.dark, 0)
