"""Which fields were measured against a guessed background that the plate has since refuted."""

from collections.abc import Iterable
from typing import NamedTuple

from ...models.features import Assumed, Reading
from ..ledger import Observation


class _Guess(NamedTuple):
    visit: tuple[int, int, int]
    channel: str
    counts: float
    slack: float


class Guesses:
    """Holds each guess against the first later field whose background rests on bare glass.

    Fields that share one guess can be compared with each other. Beside fields with another
    background they would show a difference that is not there.
    """

    def __init__(self, rows: Iterable[Observation]) -> None:
        self._open: list[_Guess] = []
        self._refuted: set[tuple[int, int, int]] = set()
        for row in rows:
            self.add(row)

    def add(self, row: Observation) -> bool:
        """Take in the next result, and say whether it refutes a guess."""
        assumed = Assumed.from_stats(row.result.stats)
        if not (self._open or assumed.without_glass):
            return False
        reading = Reading.from_stats(row.result.stats)
        before = len(self._refuted)
        for channel, glass in reading.glass.items():
            counts = assumed.backgrounds.get(channel, glass.own)
            if channel in assumed.without_glass:
                self._open.append(_Guess(_visit(row), channel, counts, glass.slack))
            elif reading.nuclei:  # Without nuclei, an even sheet looks like glass.
                self._settle(channel, counts)
        return len(self._refuted) > before

    def is_refuted(self, row: Observation) -> bool:
        """Whether this image's field is on another scale than the rest of the plate."""
        return _visit(row) in self._refuted

    def _settle(self, channel: str, counts: float) -> None:
        tested = [guess for guess in self._open if guess.channel == channel]
        self._refuted |= {one.visit for one in tested if abs(one.counts - counts) > one.slack}
        self._open = [guess for guess in self._open if guess.channel != channel]


def _visit(row: Observation) -> tuple[int, int, int]:
    return row.well, row.field, row.round
