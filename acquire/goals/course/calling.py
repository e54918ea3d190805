"""Classes in a time course: which visits teach them, and each visit's call."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from ....models.classifier import SavedModel
from ....models.classifier.saved import Blocks
from ....models.constants import Courses
from ....models.expression import with_signal
from ....models.stats.arrays import Floats
from ...ledger import Ledger
from .visits import WellVisit

Visits = Sequence[dict[int, WellVisit]]
"""Each well's visits by their rounds."""


def showing_the_plate(ledger: Ledger, visits: Visits) -> Ledger:
    """The ledger with just the visits from which `calls.csv` and the classifier are made.

    That is each well's latest visit with cells. A label holds for the visit that its giver saw. A
    control teaches from visits all through the course, so that bleaching is no part of any class,
    or from the later half of those after a stimulus, to which it may have to respond first.
    """
    chosen = [one for well, its in enumerate(visits) for one in _shown(ledger, well, its)]
    results = (event for visit in chosen for event in visit.results)
    return ledger.showing(sorted(results, key=lambda event: event.number))


def _shown(ledger: Ledger, well: int, visits: Mapping[int, WellVisit]) -> Iterator[WellVisit]:
    usable = [one for one in visits.values() if one.has_cells] or [*visits.values()]
    answer = ledger.answers.standing.get((ledger.wells[well], None, None))
    if answer and answer.label:
        yield from [one for one in usable if one.seconds <= answer.seconds][-1:] or usable[:1]
    elif ledger.is_control[well] and usable:
        if (stimulus_s := ledger.stimulus_s) is not None:
            after = [one for one in usable if one.seconds >= stimulus_s]
            usable = after[len(after) // 2 :] or usable
        places = np.linspace(len(usable) - 1, 0, min(len(usable), Courses.training_visits))
        yield from (usable[round(place)] for place in places[::-1])
    else:
        yield from usable[-1:]


def call_visits(model: SavedModel, visits: Sequence[WellVisit]) -> tuple[Floats, Floats]:
    """Visits × classes: each one's probabilities. Then each one's chance of being of no class."""
    blocks = _stacked(model, visits)
    proba = model.call_wells(blocks, len(visits))
    # Wells that look alike pool their evidence, but a well's own visits are no further witnesses.
    novelty, rounds = np.zeros(len(visits)), np.array([one.round for one in visits])
    for places in (np.flatnonzero(rounds == number) for number in np.unique(rounds)):
        if together := _stacked(model, [visits[place] for place in places.tolist()]):
            novelty[places] = model.novelty_of_wells(together, len(places))
    return proba, novelty


def _stacked(model: SavedModel, visits: Sequence[WellVisit]) -> Blocks:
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


def row_calls(model: SavedModel, visit: WellVisit) -> tuple[list[Floats], bool]:
    """For each field, rows × classes; and whether the rows are cells.

    A cell counts wholly for its likeliest class. A whole field has its probabilities.
    """
    found = [
        (one, field[one.name])
        for one in model.blocks
        for field in visit.blocks.values()
        if one.name in field
    ]
    saved, first = max(found, key=lambda pair: pair[1].per_cell, default=(None, None))
    if saved is None or first is None:
        return [], False
    fields = []
    for values in (with_signal(block).values for one, block in found if one is saved):
        if len(values):
            proba = model.call_wells({saved.name: (values, np.arange(len(values)))}, len(values))
            fields.append(np.eye(proba.shape[1])[proba.argmax(axis=1)] if first.per_cell else proba)
    return fields, first.per_cell


def first_classes(model: SavedModel, ledger: Ledger, visits: Visits) -> list[int | None]:
    """For each well, the class that it and its replicates began in."""
    firsts = [next((one for one in its.values() if one.has_cells), None) for its in visits]
    seen, sets = [one for one in firsts if one], ledger.replicates.of_well
    votes: dict[int, Counter[int]] = {}
    for visit, proba in zip(seen, model.call_wells(_stacked(model, seen), len(seen)), strict=True):
        votes.setdefault(sets[visit.well], Counter())[int(proba.argmax())] += 1
    return [votes[one].most_common(1)[0][0] if one in votes else None for one in sets]
