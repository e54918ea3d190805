"""Classes in a time course: which visits teach them, and each visit's call."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from copy import copy

import numpy as np

from ...models.classifier import SavedModel
from ...models.classifier.saved import Blocks
from ...models.constants import Courses
from ...models.expression import with_signal
from ...models.readout import Readings, Scale
from ...models.stats.arrays import Floats
from ..ledger import Ledger, Observation, Subject, Visit
from ..parts import Findings, Quantity, Step
from ..plan import name_key
from .column import Taken, cells_block
from .wells import GroupHistory, WellCalls


class LatestCalls(Step[WellCalls]):
    """The calls of the plate as it was last seen, from which `calls.csv` is made.

    That is each well's latest visit with cells. A label holds for the visit that its giver saw. A
    control teaches from visits all through the course, so that bleaching is no part of any class,
    or from the later half of those after a stimulus, to which it may have to respond first. A
    second stimulus, which may undo the first, ends those.
    """

    def __init__(self) -> None:
        self.history = GroupHistory()

    def fit(self, findings: Findings) -> WellCalls:
        visits = findings.observations.visits
        shown = (
            one for well, its in enumerate(visits) for one in _shown(findings.ledger, well, its)
        )
        rows = findings.observations.of_visits(shown)
        if _model_of_cells(findings):  # It calls the single cells, and is no start for the wells.
            findings = copy(findings)
            findings.start = None
        return WellCalls.learned(findings, rows, self.history, may_be_even=True)


def _model_of_cells(findings: Findings) -> SavedModel | None:
    start = findings.start
    return start if start and start.description.get("unit") == "cell" else None


def _shown(ledger: Ledger, well: int, visits: Mapping[int, Visit]) -> Iterator[Visit]:
    usable = [one for one in visits.values() if one.has_cells] or [*visits.values()]
    answer = ledger.answers.standing.get((ledger.wells[well], None, None))
    if answer and answer.label:
        yield from [one for one in usable if one.seconds <= answer.seconds][-1:] or usable[:1]
    elif ledger.is_control[well] and usable:
        if ledger.stimuli_s:
            stimulus_s, next_s, *_ = *ledger.stimuli_s, np.inf
            after = [one for one in usable if stimulus_s <= one.seconds < next_s]
            usable = after[len(after) // 2 :] or usable
        places = np.linspace(len(usable) - 1, 0, min(len(usable), Courses.training_visits))
        yield from (usable[round(place)] for place in places[::-1])
    else:
        yield from usable[-1:]


def call_visits(model: SavedModel, visits: Sequence[Visit]) -> tuple[Floats, Floats]:
    """Visits × classes: each one's probabilities. Then each one's chance of being of no class."""
    blocks = _stacked(model, visits)
    proba = model.call_wells(blocks, len(visits))
    # Wells that look alike pool their evidence, but a well's own visits are no further witnesses.
    novelty = np.zeros(len(visits))
    rounds = np.array([visit.round for visit in visits])
    for places in (np.flatnonzero(rounds == number) for number in np.unique(rounds)):
        if together := _stacked(model, [visits[place] for place in places.tolist()]):
            novelty[places] = model.novelty_of_wells(together, len(places))
    return proba, novelty


def _stacked(model: SavedModel, visits: Sequence[Visit]) -> Blocks:
    blocks = {}
    for saved in model.blocks:
        rows = [
            (number, values)
            for number, visit in enumerate(visits)
            for field in visit.blocks.values()
            if saved.name in field and len(values := with_signal(field[saved.name]).values)
        ]
        if rows:
            numbers = np.repeat([number for number, _ in rows], [len(one) for _, one in rows])
            blocks[saved.name] = np.concatenate([values for _, values in rows]), numbers
    return blocks


class VisitShares(Quantity[Taken]):
    """At each visit, the share of a well's cells that are of one class.

    A cell counts wholly for its likeliest class. A whole field has its probability. All visits are
    read again whenever the controls have taught the classifier much more.

    Parameters
    ----------
    name
        The class. Without it, each well follows the one in which it and its replicates began.
    """

    def __init__(self, calls: Step[WellCalls], name: str | None) -> None:
        self._calls = calls
        self._name = name

    def relearn(self, findings: Findings) -> None:
        ledger = findings.ledger
        model = _model_of_cells(findings)
        if model is None and len(findings.named_classes) > 1:
            model = findings[self._calls].saved()
        self._model = model if model and model.blocks else None
        self._readings = Readings(len(ledger.wells), Scale.SHARE)
        self._classes: list[int | None] = [None] * len(ledger.wells)
        self._taught = sum(_teaches(ledger, row) for row in findings.observations)
        self._taught_then = self._taught
        self._find_classes(findings)
        for row in findings.observations:
            self._read(ledger, row)

    def learn_result(self, findings: Findings, row: Observation) -> None:
        self._taught += _teaches(findings.ledger, row)
        is_due = self._taught > Courses.refit_growth * self._taught_then
        if is_due and len(findings.named_classes) > 1:
            self.relearn(findings)
            return
        if self._classes[row.well] is None and any(row.blocks):
            self._find_classes(findings)
        self._read(findings.ledger, row)

    def learn_answer(self, findings: Findings, subject: Subject) -> None:
        if len(findings.named_classes) > 1 and subject == findings.ledger.answers.latest[-1]:
            self.relearn(findings)

    def fit(self, findings: Findings) -> Taken:
        names = self._model.classes_.tolist() if self._model else []
        classes = tuple(None if number is None else names[number] for number in self._classes)
        return Taken(self._readings, classes=classes, model=self._model)

    def afresh(self, findings: Findings) -> Taken:
        """The shares by the classifier as it stands now. Nothing is kept."""
        shares = VisitShares(self._calls, self._name)
        shares.relearn(findings)
        return shares.fit(findings)

    def _find_classes(self, findings: Findings) -> None:
        if self._model and self._name:
            keys = [name_key(name) for name in self._model.classes_]
            if name_key(self._name) in keys:
                self._classes = [keys.index(name_key(self._name))] * len(self._classes)
        elif self._model:
            found = zip(self._classes, _first_classes(self._model, findings), strict=True)
            self._classes = [new if old is None else old for old, new in found]

    def _read(self, ledger: Ledger, row: Observation) -> None:
        number = self._classes[row.well]
        if self._model is None or number is None:
            return
        names = [saved.name for saved in self._model.blocks]
        name = cells_block(ledger) if cells_block(ledger) in names else names[0]
        for block in row.blocks:
            if block.name == name and len(values := with_signal(block).values):
                proba = self._model.call_wells(
                    {name: (values, np.arange(len(values)))}, len(values)
                )
                members = proba.argmax(axis=1) == number if block.per_cell else proba[:, number]
                self._readings.add(row.well, members, row.seconds, row.round, block.per_cell)


def _teaches(ledger: Ledger, row: Observation) -> bool:
    return bool(ledger.is_control[row.well] and any(row.blocks))


def _first_classes(model: SavedModel, findings: Findings) -> list[int | None]:
    """For each well, the class that it and its replicates began in."""
    sets = findings.ledger.replicates.of_well
    with_cells = (
        (one for one in its.values() if one.has_cells) for its in findings.observations.visits
    )
    seen = [first for visits in with_cells if (first := next(visits, None))]
    votes: dict[int, Counter[int]] = {}
    for visit, proba in zip(seen, model.call_wells(_stacked(model, seen), len(seen)), strict=True):
        votes.setdefault(sets[visit.well], Counter())[int(proba.argmax())] += 1
    return [votes[one].most_common(1)[0][0] if one in votes else None for one in sets]
