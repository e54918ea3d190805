"""Under `unit: cell`: which cell is which row of the cell classifier, and what it is told."""

from collections.abc import Mapping
from itertools import compress

import numpy as np

from ...models.blocks import Block
from ...models.classifier import SavedModel
from ...models.classifier.cells import CellModel
from ...models.untidy import has_signal
from ..events import Labelled, Started
from .answers import Subject
from .progress import FieldKey, excluded_wells


class Cells:
    """The cells that can be called: those with signal, in fields that have all their blocks.

    Attributes
    ----------
    subjects
        The well, field and cell of each of the model's rows.
    faint
        The cells without signal, as after a transfection that missed them.
    """

    def __init__(self, started: Started, start: SavedModel | None) -> None:
        self._needs, self._controls = started.needs, started.plate_map.labels
        names = (well.name for well in started.layout.wells)
        self._excluded = set(compress(names, excluded_wells(started)))
        self.model = CellModel(start)
        self.subjects: list[Subject] = []
        self.rows: dict[Subject, int] = {}
        self.faint: set[Subject] = set()
        self._taken: set[FieldKey] = set()
        for name in started.plate_map.classes:
            self.model.add_class(name)

    def measure(
        self, key: FieldKey, blocks: Mapping[str, Block], standing: Mapping[Subject, Labelled]
    ) -> None:
        """Take in a field's cells, once it has all its blocks."""
        if key in self._taken or not blocks.keys() >= self._needs.keys():
            return
        self._taken.add(key)
        parts = [blocks[name] for name in self._needs if blocks[name].per_cell]
        if not parts or not all(len(part) for part in parts):
            return
        subjects: list[Subject] = [(*key, cell) for cell in parts[0].cell_ids.tolist()]
        faint = ~has_signal(parts[0])
        self.faint.update(one for one, has_none in zip(subjects, faint, strict=True) if has_none)
        if faint.all():
            return
        subjects = [one for one in subjects if one not in self.faint]
        columns = [column for part in parts for column in part.columns]
        values = np.hstack([part.values for part in parts])[~faint]
        self.subjects += subjects
        self.rows.update(zip(subjects, self.model.add(parts[0].name, columns, values), strict=True))
        told = (
            key[0] in self._controls or key[0] in self._excluded or (key[0], None, None) in standing
        )
        for subject in subjects:
            if told or subject in standing:
                self._tell(subject, standing)

    def answer(self, subject: Subject, standing: Mapping[Subject, Labelled]) -> None:
        """Learn what now stands about a cell, or about a whole well."""
        well, _, cell = subject
        if (answer := standing.get(subject)) and answer.label:
            self.model.add_class(answer.label)
        for one in self.subjects if cell is None else [subject]:
            if one[0] == well and one in self.rows:
                self._tell(one, standing)

    def _tell(self, subject: Subject, standing: Mapping[Subject, Labelled]) -> None:
        own, whole = standing.get(subject), standing.get((subject[0], None, None))
        control = self._controls.get(subject[0])
        self.model.tell(
            self.rows[subject],
            (own and own.label) or control,
            control=control is not None,
            aside=subject[0] in self._excluded
            or any(answer and answer.verdict == "junk" for answer in (own, whole)),
        )
