"""The quantity of a readout: a measured column, or the number of cells in a field."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from ...models.blocks import INTENSITY
from ...models.classifier import SavedModel
from ...models.expression import with_signal
from ...models.features import OUTLINE_ROLES
from ...models.readout import Readings, Scale
from ..events import Started
from ..ledger import Ledger, Observation
from ..parts import Findings, Quantity
from ..plan import Readout
from .columns import find_column
from .guesses import Guesses


@dataclass(frozen=True, eq=False)
class Taken:
    """A readout's numbers so far.

    Attributes
    ----------
    column
        The column's full name, once a field has shown it.
    classes, model
        Where each well follows a class of its own: that class, and what calls it.
    """

    readings: Readings
    column: str | None = None
    classes: tuple[str | None, ...] = ()
    model: SavedModel | None = None

    @property
    def is_intensity(self) -> bool:
        """Whether it is how much protein there is, and not where."""
        return (self.column or "").casefold().startswith(INTENSITY)

    @property
    def needs_signal(self) -> bool:
        """Where a protein lies cannot be told without signal. How much there is of it can."""
        return not self.is_intensity and self.readings.scale is not Scale.COUNT


def is_count(readout: Readout, started: Started) -> bool:
    """Whether it is the number of cells. A table's own column of that name comes first."""
    columns: Collection[str] = started.measurer.get("columns") or ()
    return readout.counts_cells and not find_column(str(readout), columns)


class Column(Quantity[Taken]):
    """Reads one number from each cell or, for `cells`, from each field."""

    def __init__(self, readout: Readout) -> None:
        self._readout = readout

    def relearn(self, findings: Findings) -> None:
        ledger = findings.ledger
        scale = Scale.COUNT if is_count(self._readout, ledger.started) else Scale.MEASUREMENT
        self._taken = Taken(Readings(len(ledger.wells), scale))
        self._guesses = Guesses(findings.observations)
        for row in findings.observations:
            self._read(findings, row)

    def learn_result(self, findings: Findings, row: Observation) -> None:
        if self._guesses.add(row):
            self.relearn(findings)
        else:
            self._read(findings, row)

    def _read(self, findings: Findings, row: Observation) -> None:
        readings = self._taken.readings
        if readings.scale is Scale.COUNT:
            if (count := _count(findings.ledger, row)) is not None:
                readings.add(row.well, np.array([count]), row.result.seconds, row.round, False)
            return
        if self._guesses.is_refuted(row):
            return
        for block in row.blocks:
            if self._taken.column is None:
                names = [*block.columns, *block.intensities]
                self._taken = Taken(readings, find_column(str(self._readout), names))
            counted = with_signal(block) if self._taken.needs_signal else block
            if (values := counted.column(self._taken.column or "")) is not None:
                readings.add(row.well, values, row.result.seconds, row.round, block.per_cell)

    def fit(self, findings: Findings) -> Taken:
        return self._taken


def cells_block(ledger: Ledger) -> str:
    """The name of the block that has single cells or, without any outlines, of the pattern's."""
    channels = ledger.progress.channels
    outlined = (name for name in ledger.needs if channels[name].role in OUTLINE_ROLES)
    return next(outlined, next(iter(ledger.needs)))


def _count(ledger: Ledger, row: Observation) -> int | None:
    """A field's cells, if this image settles their number. An empty field has none."""
    name = cells_block(ledger)
    if row.result.quality == "empty":
        return 0 if row.channel == name else None
    if row.result.quality != "ok":
        return None
    return next((block.cells for block in row.blocks if block.name == name), None)
