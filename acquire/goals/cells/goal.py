"""`unit: cell`: a good classifier of single cells, for the least imaging and clicking."""

from collections import Counter
from numbers import Integral
from typing import ClassVar

import numpy as np

from ....models.classifier import SavedModel
from ....models.constants import Planning
from ....models.stats.arrays import Flags, Floats, Ints
from ....models.strategies import Loss, Pool, expected_error
from ...errors import InputError
from ...events import Measured
from ...ledger import Subject
from ...plan import name_key
from .. import pace
from ..base import Goal
from ..choices import Choice, Gains, Halt, KnownGains, current_well, nearest, new_field
from ..estimate import Estimate, Results
from ..subjects import Subjects
from ..wells import failed_wells
from .calls import estimate_cells, notes_on_lookalikes, sum_by_well
from .pool import CellPool

_COLUMNS = ("well", "field", "cell", "call", "confidence", "status")


class Cells(Goal):
    """Gives each cell a class. A field is worth what it adds to the pool of questions.

    A new field is like those so far. So it adds to the best questions what the average field has
    added to them, and brings the same number of each class. Gains are in wrong cells per hundred.
    """

    unit: ClassVar = "cell"
    tables: ClassVar = {"cells": _COLUMNS}
    takes_scores: ClassVar[bool] = False

    @classmethod
    def refusal(cls, strategy: str, *, by_scores: bool, returns: bool) -> str | None:
        if strategy == "scan-until-confident":
            return f"{strategy} goes by each well's call, and unit: cell has none. Use scan."
        return None

    def _learn_all(self) -> None:
        self.pool = CellPool(self.ledger, self.start)
        for key in self.ledger.blocks:
            self.pool.measure(self.ledger, key)

    def _learn_result(self, event: Measured) -> None:
        self.pool.measure(self.ledger, (event.well, event.field))

    def _learn_class(self, name: str) -> None:
        self.pool.model.add_class(name)

    def _learn_answer(self, subject: Subject) -> None:
        self.pool.answer(self.ledger, subject)

    @property
    def classes(self) -> tuple[str, ...]:
        return self.pool.model.belief().classes

    @property
    def expected_error(self) -> float:
        """The mean of 1 − confidence over the imaged cells, without controls and junk."""
        return self.pool.model.belief().expected_error

    def saved(self) -> SavedModel:
        return self.pool.model.saved(self.ledger.started.measurer)

    def members_of(self, name: str) -> tuple[Flags, Ints, Ints]:
        """Whether each called cell is of this class, each one's field, and each field's well."""
        calls, keys = self.pool.model.calls(), [name_key(one) for one in self.classes]
        called = (calls >= 0) & (name_key(name) in keys)
        numbers, fields = np.unique(np.array(self.pool.fields, int)[called], return_inverse=True)
        is_member = np.array([key == name_key(name) for key in keys], bool)[calls[called]]
        return is_member, fields, np.array(self.pool.wells, int)[numbers]

    def _believe(self) -> Estimate:
        return estimate_cells(self.ledger, self.pool)

    def _report(self) -> Results:
        cells = self.estimate()
        wells, notes = sum_by_well(self.ledger, cells), notes_on_lookalikes(cells)
        if self.pool.model.belief().trained > 1 and not self.ledger.answers.audited:
            notes.append(
                "The expected error rests on cells that were chosen, not drawn at random. "
                "An audit would measure it."
            )
        return Results(
            {"calls": wells.table(), "cells": cells.table(_COLUMNS[:3]).loc[:, [*_COLUMNS]]},
            cells.answers(),
            "cells",
            {"cell_statuses": dict(Counter(cells.status.tolist()))},
            notes,
            failed_wells(wells, "Their images failed"),
        )

    def owed(self) -> Choice | Halt | None:
        ledger = self.ledger
        short = (
            ledger.worth_imaging()
            & ledger.is_control
            & (ledger.progress.cells < Planning.control_cells)
        )
        if not short.any():
            return None
        return new_field(
            ledger, nearest(ledger, short), "The controls come first.", purpose="control"
        )

    def _open(self) -> Flags:
        return self.ledger.worth_imaging() & ~self.ledger.is_control

    def _has_calls(self) -> bool:
        """Whether the classes have been named, so that a field's worth can be judged."""
        belief = self.pool.model.belief()
        return belief.trained > 1 and not self.may_lack_classes() and bool(belief.in_risk.any())

    def gains(self, loss: Loss, weights: Floats | float) -> Gains:
        """One well is on offer. They are kept level, but not so that each field costs a journey."""
        ledger, fields, open_ = self.ledger, self.ledger.progress.fields, self._open()
        rates, gain, notes = np.full(len(open_), -np.inf), None, {}
        reason = "The first questions need cells."
        if open_.any() and not self.must_see().any():
            well, fewest = current_well(ledger), fields[open_].min()
            if (
                well is None
                or not open_[well]
                or fields[well] >= 2 * fewest + Planning.level_fields
            ):
                well = nearest(ledger, open_ & (fields == fewest))
            rates[well] = np.inf
            if self._has_calls():
                notes = self._worth()
                gain = notes["better"] + notes["rare"]
                rates[well] = gain / (ledger.progress.travel_s()[well] + pace.field_s(ledger))
                reason = "A fresh field may bring a better question than the pool holds."
                if notes["rare"] > notes["better"]:
                    reason = (
                        f"A fresh field may bring more of {self.classes[int(notes['rarest'])]}."
                    )
        return KnownGains(
            rates,
            lambda well, _: new_field(ledger, well, reason, gain=gain, purpose="pool", notes=notes),
        )

    def _worth(self) -> dict[str, float]:
        """What a field gains by better questions and by rare classes, and what that rests on."""
        ledger = self.ledger
        progress, spec = ledger.progress, ledger.plan.labeller
        basis = {"cells": len(self.pool.subjects), "answers": ledger.answers.changes}
        last = next(
            (one.notes for one in reversed(progress.decisions) if "better" in one.notes), None
        )
        if last and all(now <= Planning.renew * last[key] for key, now in basis.items()):
            return last
        subjects = self.subjects(ledger.rng())
        assert subjects is not None
        pool, fields = subjects.pool, int(progress.fields.sum())
        ahead = (
            Planning.questions_ahead if spec is None else spec.budget - len(ledger.answers.asked)
        )
        # A new cell displaces the last of the questions to come, and gains what it exceeds that by.
        better = 0.0
        if ahead > 0:
            best = np.sort(np.append(expected_error(pool)[pool.in_risk], 0))[::-1][: ahead + 1]
            better = 100 * (best - best[-1]).sum() / len(pool) / fields
        # A class that is learned from n cells is called wrongly about 1 / (n + 1) of the time.
        counts = np.bincount(pool.proba.argmax(axis=1), minlength=len(self.classes))
        each = (
            (counts < Planning.rare_cells) * (counts + 0.5) / fields / ((counts + 1) * (counts + 2))
        )
        gains = {"better": better, "rare": 100 * each.mean(), "rarest": each.argmax()}
        return {key: float(value) for key, value in (basis | gains).items()}

    def settled(self, gains: Gains) -> Halt | None:
        stop, cells, error = self.ledger.plan.stop, len(self.pool.subjects), self.expected_error
        if self._has_calls():
            if (target := stop.expected_error) is not None and error <= target:
                message = f"The expected error is {error:.2%}, within the target of {target:.2%}."
                return Halt("expected_error", message)
        elif self._open().any() and cells >= Planning.first_pool and stop.min_gain_per_s:
            return Halt("min_gain_per_s", f"There are {cells} cells to label. Resume to add more.")
        return None

    def exhausted(self) -> Halt:
        if not self._open().any():
            return Halt("complete", "Every field has been taken.")
        message = "Another field would bring too little that the pool lacks. Labels would help."
        return Halt("min_gain_per_s", message)

    def subjects(self, rng: np.random.Generator) -> Subjects | None:
        if not self.pool.subjects:
            return None
        belief, none = self.pool.model.belief(), np.zeros(len(self.pool.subjects), bool)
        # A strategy sees the doubt about an unknown class as doubt among the known ones.
        novelty = belief.novelty[:, None]
        proba = belief.proba * (1 - novelty) + novelty / max(len(belief.classes), 1)
        pool = Pool(proba, belief.labels, self.pool.model.ridge(), belief.in_risk, rng)
        novel = belief.in_risk & (belief.novelty > 0.5)
        return Subjects(list(self.pool.subjects), pool, novel, none, belief.trained > 1)

    def subject(self, well: str, field: object, cell: object, *, junk: bool) -> Subject:
        if junk and field is None and cell is None:
            return well, None, None
        if not isinstance(field, Integral) or not isinstance(cell, Integral):
            raise InputError(
                "Under unit: cell, an answer is about one cell. Label it in napari, or give its "
                "field= and cell= in Python, as whole numbers from cells.csv."
            )
        if (subject := (well, int(field), int(cell))) not in self.pool.rows:
            cause = "shows no signal" if subject in self.pool.faint else "has not been measured"
            raise InputError(
                f"{well} field {field} cell {cell} {cause}. Choose a cell that has a call in "
                "session.cells, or one from session.questions()."
            )
        return subject

    def has_enough_to_ask(self) -> bool:
        wanted = Planning.cells_a_question * (len(self.ledger.answers.asked) + 1)
        return super().has_enough_to_ask() and len(self.pool.subjects) >= wanted
