"""What a time course follows: a readout, or else the share of a well's cells in one class."""

import numpy as np

from ....models.blocks import INTENSITY
from ....models.classifier import SavedModel
from ....models.constants import Courses
from ....models.course import Reading, Readings
from ....models.expression import with_signal
from ....models.readout import Limits, plate_limits
from ...ledger import Ledger
from ...plan import name_key
from ..readout.columns import find_column
from .bleaching import Correction, correction_of
from .calling import Visits, first_classes, row_calls
from .visits import WellVisit


class Followed:
    """Reads a value from each visit.

    Parameters
    ----------
    model
        The classifier, where a share is followed. Without it, no visit has a value.

    Attributes
    ----------
    classes
        For each well, the class whose share is followed: the readout's, or the one it began in.
    readings
        For steering, as they came: each is winsorised by itself, and none is corrected.
    """

    def __init__(self, ledger: Ledger, visits: Visits, model: SavedModel | None) -> None:
        readout = ledger.plan.readout
        self._name, self.column = readout and readout.column, None
        self._share = name_key(readout.share) if readout and readout.share else None
        self._model = model if model and model.blocks else None
        self.readings = Readings(len(visits))
        self.classes: list[int | None] = [None] * len(visits)
        self.faded: set[tuple[int, int]] = set()
        """The wells and rounds at which too many cells had lost their signal."""
        self._brightest = np.zeros(len(visits))
        self._find_classes(ledger, visits)
        for its in visits:
            for visit in its.values():
                self._read(visit, its)

    @property
    def is_intensity(self) -> bool:
        """Whether it is how much protein there is, and not where."""
        return (self.column or "").casefold().startswith(INTENSITY)

    def class_of(self, well: int) -> str | None:
        """The name of the class whose share is followed in a well."""
        number = self.classes[well]
        return None if number is None or not self._model else str(self._model.classes_[number])

    def learn(self, ledger: Ledger, visits: Visits, visit: WellVisit) -> None:
        """Read a visit again, since it has one more result."""
        if self.classes[visit.well] is None and visit.has_cells:
            self._find_classes(ledger, visits)
        self._read(visit, visits[visit.well])

    def final(self, ledger: Ledger, visits: Visits) -> tuple[Readings, Correction]:
        """The readings for the results: corrected for bleaching, and within the plate's limits."""
        correction = Correction()
        if not self.column:
            return self.readings, correction
        if self.is_intensity:
            correction = correction_of(ledger, visits, self.column)
        taken = []
        for well, its in enumerate(self.readings.of_well):
            for number in its:
                fields, per_cell = self._rows(visits[well][number])
                factor = correction.factors.get((well, number), 1.0)
                taken.append((visits[well][number], [one * factor for one in fields], per_cell))
        groups = [
            np.concatenate(fields) for visit, fields, _ in taken if not ledger.junk[visit.well]
        ]
        limits: Limits | None = plate_limits(groups) if groups else None
        readings = Readings(len(visits))
        for visit, fields, per_cell in taken:
            reading = Reading.of(visit.seconds, fields, limits, per_cell=per_cell, is_share=False)
            readings.of_well[visit.well][visit.round] = reading
        for well in range(len(visits)):
            readings.summarise(well)
        return readings, correction

    def _find_classes(self, ledger: Ledger, visits: Visits) -> None:
        if self._model and self._share:
            keys = [name_key(name) for name in self._model.classes_]
            self.classes = [keys.index(self._share) if self._share in keys else None] * len(visits)
        elif self._model:
            found = zip(self.classes, first_classes(self._model, ledger, visits), strict=True)
            self.classes = [new if old is None else old for old, new in found]

    def _read(self, visit: WellVisit, of_well: dict[int, WellVisit]) -> None:
        fields, per_cell = self._rows(visit)
        key, before = (visit.well, visit.round), reversed(of_well.values())
        earlier = next((one for one in before if one.round < visit.round), None)
        if earlier is not None:
            self._brightest[visit.well] = np.fmax(self._brightest[visit.well], earlier.lit_share)
        self.faded.discard(key)
        if not self.is_intensity and visit.lit_share < Courses.faded * self._brightest[visit.well]:
            self.faded.add(key)
        reading = None
        if fields and key not in self.faded and not visit.is_mostly_clipped:
            reading = Reading.of(visit.seconds, fields, per_cell=per_cell, is_share=not self._name)
        self.readings.set(*key, reading)

    def _rows(self, visit: WellVisit) -> tuple[list[np.ndarray], bool]:
        """Each field's numbers, if it has any, and whether they are of single cells."""
        if not self._name:
            if (number := self.classes[visit.well]) is None or self._model is None:
                return [], False
            fields, per_cell = row_calls(self._model, visit)
            return [one[:, number] for one in fields], per_cell
        fields, per_cell = [], False
        for block in (block for field in visit.blocks.values() for block in field.values()):
            self.column = self.column or find_column(
                self._name, [*block.columns, *block.intensities]
            )
            # Where a protein lies cannot be told without signal. How much there is of it can.
            values = (block if self.is_intensity else with_signal(block)).column(self.column or "")
            if values is not None and np.isfinite(values).any():
                fields.append(values[np.isfinite(values)].astype(float))
                per_cell = block.per_cell
        return fields, per_cell
