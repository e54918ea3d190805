"""A person's answers, carried over to a replay in which the cells are outlined afresh."""

from collections.abc import Iterable, Iterator
from functools import cache

from ...models.features import same_cells
from ..errors import InputError
from ..events import ClassAdded, Event, Labelled, Undone
from ..loop import PixelAnalyser
from ..results import SessionView


def about_the_same_cells(
    answers: Iterable[Event], session: SessionView, analyser: PixelAnalyser
) -> Iterator[Event]:
    """The answers, each with the number that `analyser` gives to its cell.

    An answer about a cell that is not found again is left out, and so is its undoing.
    """
    numbers = cache(lambda well, field: _new_numbers(session, analyser, well, field))
    carried: list[bool] = []
    for answer in answers:
        if isinstance(answer, Undone):
            if not carried or carried.pop():
                yield answer
        elif isinstance(answer, Labelled) and answer.cell is not None and analyser.measurer:
            cell = numbers(answer.well, answer.field).get(answer.cell)
            carried.append(cell is not None)
            if cell is not None:
                yield answer.model_copy(update={"cell": cell})
        elif isinstance(answer, Labelled | ClassAdded):
            if not (isinstance(answer, Labelled) and answer.with_next):
                carried.append(True)
            yield answer


def _new_numbers(
    session: SessionView, analyser: PixelAnalyser, well: str, field: int
) -> dict[int, int]:
    assert analyser.measurer is not None
    ledger = session.state
    blocks = ledger.blocks.get((well, field), {}).values()
    if (recorded := next((block for block in blocks if block.per_cell), None)) is None:
        return {}
    images = {}
    try:
        for channel, number in ledger.progress.visits[well, field].items():
            raw = session.image(ledger.progress.images[number])
            images[channel] = analyser.prepared(channel, raw)
        assumed = ledger.assumed.get((well, field, ledger.progress.rounds.latest(well, field) or 0))
        return same_cells(recorded, analyser.measurer.segment(images, assumed))
    except InputError:
        return {}  # An image is lost, so the replay will not see this field's cells either.
