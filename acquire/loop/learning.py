"""Hands what the plate has taught from one image's analysis to the next, across threads."""

from collections.abc import Iterable
from concurrent.futures import Future

from ...models.features import Assumed, Plate, Reading, Shown
from ..events import Event, Imaged, Measured


def _shown(image: Imaged) -> Shown:
    visit = image.well, image.field, image.round
    return Shown(image.well, visit, image.channel, image.exposure_ms)


class Turn:
    """One image's place in the order of acquisition.

    Its analysis reads its own pixels first, and only then waits for the readings of the earlier
    images. So it knows all of those and no later one, however the threads run.
    """

    def __init__(self, image: Imaged, before: Future[Plate]) -> None:
        self._shown = _shown(image)
        self._before = before
        self.after: Future[Plate] = Future()

    def consult(self, reading: Reading) -> Assumed:
        """Hand on the image's reading, and learn what to measure it with."""
        plate = self._before.result().after(self._shown, reading)
        self.after.set_result(plate)
        return plate.assume(reading)

    def end(self) -> None:
        """Let the later images go on, if this one gave no reading."""
        if not self.after.done():
            self.after.set_result(self._before.result())


class Turns:
    """The order in which images consult the plate. It goes on from the `events` of a log."""

    def __init__(self, events: Iterable[Event]) -> None:
        plate = Plate()
        images: dict[int, Imaged] = {}
        for event in events:
            if isinstance(event, Imaged):
                images[event.number] = event
            elif isinstance(event, Measured) and event.stats:
                plate = plate.after(_shown(images[event.number]), Reading.from_stats(event.stats))
        self._last: Future[Plate] = Future()
        self._last.set_result(plate)

    def next(self, image: Imaged) -> Turn:
        """The turn of the newest image. It must be ended, or the later ones wait for ever."""
        turn = Turn(image, self._last)
        self._last = turn.after
        return turn
