"""What the models of wells are told: the measurements and labels that they should learn from."""

import numpy as np
from numpy.typing import NDArray

from ....models.blocks import Block
from ....models.classifier import PlateModel, SavedModel
from ....models.classifier.saved import SavedBlock
from ....models.expression import with_signal
from ....models.stats.arrays import Flags, Ints
from ....models.untidy import UntidyModel, training_calls
from ...ledger import Ledger, Observation
from ..column import cells_block
from ..gate import is_gated
from .numbering import GroupNumbers


def block_names(ledger: Ledger) -> list[str]:
    """The blocks' names, after the one that every call needs. A gate passes no whole fields."""
    first = [cells_block(ledger)] if is_gated(ledger) else []
    return [*dict.fromkeys([*first, *ledger.needs])]


def learned_blocks(row: Observation) -> list[Block]:
    """An image's blocks of features, with only the cells that have signal."""
    return [with_signal(one) for one in row.blocks if one.columns or not one.intensities]


class Evidence:
    """Feeds the plate's classifier, and the model that finds untidy wells.

    Cells without signal reach neither, and a well that is junk or untidy is set aside. Each
    method is told the `blank` wells, whose cells have none.
    """

    def __init__(
        self,
        ledger: Ledger,
        blank: Flags,
        start: SavedModel | None,
        group_numbers: GroupNumbers,
        *,
        may_be_even: bool,
    ) -> None:
        self._start = start
        self.group_numbers = group_numbers
        self.model = PlateModel(
            ledger.wells, block_names(ledger), start=start, may_be_even=may_be_even
        )
        self.untidy = UntidyModel(len(ledger.wells))
        if start and start.earlier:
            self.untidy.inherit_shares(*start.earlier.untidy.tolist())
        self._aside = np.zeros((2, len(ledger.wells)), bool)
        for name in (*ledger.controls.values(), *ledger.answers.classes):
            self.model.add_class(name)
        for well in ledger.wells:
            self._label(ledger, well)
        self._sort_out(ledger, blank, refit=False)

    def measure(self, ledger: Ledger, blank: Flags, row: Observation) -> None:
        """Learn from an image's blocks."""
        for block in learned_blocks(row):
            self.model.add(row.result.well, row.field, block)
            if ledger.progress.channels[block.name].role != "reference":
                self.untidy.add(row.well, row.field, block)
                for saved in self._start.blocks if self._start else ():
                    if (saved.name, saved.columns) == (block.name, block.columns):
                        self.untidy.inherit(block.per_cell, *self._examples(saved))
        self._sort_out(ledger, blank, refit=self.untidy.due)

    def answer(self, ledger: Ledger, blank: Flags, name: str) -> None:
        """Learn the answer that now stands about a well, or that none does."""
        well = ledger.progress.index[name]
        verdicts = self.untidy.verdicts()
        is_new = ledger.label_of(name) not in (None, *self.model.labelled_classes)
        self._label(ledger, name)
        if is_new:
            self.untidy.forget_flags()
        # A label on a flagged well may name a class that the others like it belong to.
        self._sort_out(
            ledger, blank, refit=is_new or bool(verdicts.mixed[well] | verdicts.multiple[well])
        )

    def _examples(self, saved: SavedBlock) -> tuple[NDArray[np.float32], Ints]:
        """Rows of an earlier model's sure wells, and the well of each."""
        if self.model.inheritance is None:
            return saved.examples, saved.example_wells
        return self.model.inheritance.examples(saved.name, self.model.own_controls)

    def _label(self, ledger: Ledger, name: str) -> None:
        well = ledger.progress.index[name]
        label = ledger.label_of(name)
        self.model.set_label(name, label, control=name in ledger.controls)
        self.untidy.set_labelled(well, label is not None or ledger.junk[well])

    def _sort_out(self, ledger: Ledger, blank: Flags, *, refit: bool) -> None:
        """Set untidy wells aside now, so that the classifier never depends on who asks when."""
        unusable = ledger.junk | blank
        if refit:
            if (
                misjudged := self.untidy.verdicts().misjudged(self.model.belief().novelty.cluster)
            ).any():
                self.untidy.forget_flags(misjudged)
                self._sort_out(ledger, blank, refit=False)
            belief = self.model.belief()
            usable = ~unusable & belief.seen & (belief.novelty.atypical < 0.5)
            start = self._start if belief.start_check != "failed" else None
            calls = training_calls(belief.proba, usable)
            self.untidy.refit(calls, belief.distinct_pairs(), start and start.example_classes)
        verdicts = self.untidy.verdicts()
        untidy = (verdicts.mixed | verdicts.multiple) & ~unusable
        aside = np.array([unusable | untidy, untidy])
        for well in np.flatnonzero((aside != self._aside).any(axis=0)):
            self.model.set_aside(
                ledger.wells[well], bool(aside[0, well]), untidy=bool(untidy[well])
            )
        self._aside = aside
