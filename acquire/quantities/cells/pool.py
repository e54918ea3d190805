"""Which cell is which row of the cell classifier, and what it is told."""

from collections import defaultdict
from collections.abc import Mapping
from itertools import compress

import numpy as np

from ....models.blocks import Block
from ....models.classifier import SavedModel
from ....models.classifier.cells import CellModel
from ....models.expression import has_signal
from ...ledger import FieldKey, Ledger, Observation, Subject
from ...plan import Target, name_key
from ..on_target import OnTarget


def _spelled(ledger: Ledger, start: SavedModel | None, name: str | None) -> str | None:
    """A class as the controls or the earlier model spell it."""
    known = (*ledger.controls.values(), *(start.classes_.tolist() if start else ()))
    return next((one for one in known if name and name_key(one) == name_key(name)), None)


def _labelled_in_survey(ledger: Ledger) -> dict[str, OnTarget]:
    """For each class, what finds the cells that were labelled so in this close run's survey."""
    labelled: dict[str, list[Target]] = defaultdict(list)
    for cell in ledger.started.survey.examples if ledger.started.survey else ():
        if cell.call and cell.well not in ledger.controls:
            labelled[cell.call].append(cell)
    return {name: OnTarget(ledger, cells) for name, cells in labelled.items()}


class CellPool:
    """The cells that can be called: those with signal, in fields that have all their blocks.

    Attributes
    ----------
    subjects
        The well, field and cell of each of the model's rows.
    fields, wells, seconds
        For each of those rows the number of its field, and for each such field its well and time.
    faint
        The cells without signal, as after a transfection that missed them.
    sizes
        How many single cells each well has shown, with signal or without.
    """

    def __init__(
        self, ledger: Ledger, start: SavedModel | None, is_wide: bool, chosen_for: str | None
    ) -> None:
        self.model = CellModel(
            start, is_wide=is_wide, chosen_for=_spelled(ledger, start, chosen_for)
        )
        self.subjects: list[Subject] = []
        self.rows: dict[Subject, int] = {}
        self.fields: list[int] = []
        self.wells: list[int] = []
        self.seconds: list[float] = []
        self.faint: set[Subject] = set()
        self.sizes = np.zeros(len(ledger.wells), int)
        self._taken: set[FieldKey] = set()
        self._finders = _labelled_in_survey(ledger)
        self._inherited: dict[Subject, str] = {}
        for name in (*ledger.controls.values(), *ledger.answers.classes):
            self.model.add_class(name)

    def measure(self, ledger: Ledger, row: Observation, blocks: Mapping[str, Block]) -> None:
        """Take in a field's cells, once it has all its blocks. A gate passes only some of those."""
        key = row.result.well, row.field
        measured = ledger.blocks_at((*key, row.round))
        if key in self._taken or not measured.keys() >= ledger.needs.keys():
            return
        self._taken.add(key)
        parts = [blocks[name] for name in ledger.needs if name in blocks and blocks[name].per_cell]
        if not parts or not all(len(part) for part in parts):
            return
        subjects: list[Subject] = [(*key, cell) for cell in parts[0].cell_ids.tolist()]
        for name, finder in self._finders.items():
            found = finder(ledger.observations.visits[row.well][row.round], row.field)
            if found is not None:
                self._inherited |= dict.fromkeys(compress(subjects, found), name)
        self.sizes[row.well] += len(subjects)
        faint = ~has_signal(parts[0])
        self.faint.update(one for one, has_none in zip(subjects, faint, strict=True) if has_none)
        if faint.all():
            return
        subjects = [one for one in subjects if one not in self.faint]
        columns = [column for part in parts for column in part.columns]
        values = np.hstack([part.values for part in parts])[~faint]
        self.subjects += subjects
        self.fields += [len(self.wells)] * len(subjects)
        self.wells.append(row.well)
        self.seconds.append(row.seconds)
        rows = self.model.add(parts[0].name, columns, values, self.wells[-1])
        self.rows.update(zip(subjects, rows, strict=True))
        told = key[0] in ledger.controls or ledger.junk[ledger.progress.index[key[0]]]
        for subject in subjects:
            if told or subject in self._inherited or subject in ledger.answers.standing:
                self._tell(ledger, subject)

    def answer(self, ledger: Ledger, subject: Subject) -> None:
        """Learn what now stands about a cell, or about a whole well."""
        well, _, cell = subject
        if (answer := ledger.answers.standing.get(subject)) and answer.label:
            self.model.add_class(answer.label)
        for one in self.subjects if cell is None else [subject]:
            if one[0] == well and one in self.rows:
                self._tell(ledger, one)

    def _tell(self, ledger: Ledger, subject: Subject) -> None:
        own = ledger.answers.standing.get(subject)
        control = ledger.controls.get(subject[0])
        junk = ledger.junk[ledger.progress.index[subject[0]]] or (own and own.verdict == "junk")
        label = (own and own.label) or control or self._inherited.get(subject)
        self.model.tell(self.rows[subject], label, control=control is not None, aside=bool(junk))
