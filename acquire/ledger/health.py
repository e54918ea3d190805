"""Tells a dead well from a dead instrument, by which fields showed nothing to learn from."""

import math

import numpy as np
from numpy.typing import NDArray

from .progress import FieldKey

_WELLS_RUNNING = 3
_FEWEST_TRIES = 3
_EMPTY_SHARE, _USUAL_FIELD_UM2 = 0.2, 40_000
"""Before any image, so many fields are expected to be empty, and more if they are smaller."""


class Health:
    """The good and the failed fields of each well, and the present run of failures."""

    def __init__(self, index: dict[str, int], field_um2: float = np.inf) -> None:
        self._index = index
        self._empty = max(_EMPTY_SHARE, _EMPTY_SHARE ** (field_um2 / _USUAL_FIELD_UM2))
        self.good = np.zeros(len(index), int)
        self.failed = np.zeros(len(index), int)
        self.streak: list[FieldKey] = []
        """The fields that have failed since the last good one."""
        self.first_good: dict[str, int] = {}
        """Each well's first good field."""
        self.forgiven = False
        """Whether the instrument has been blamed before."""
        self.soft, self.sharp = np.zeros((2, len(index)), int)
        """Each well's usable images that look out of focus when judged alone, and the others."""
        self._known: set[FieldKey] = set()

    def note(self, field: FieldKey, good: bool) -> None:
        """Record a field's outcome. Only its first one counts."""
        if field in self._known:
            return
        self._known.add(field)
        (self.good if good else self.failed)[self._index[field[0]]] += 1
        if good:
            self.streak = []
            self.first_good.setdefault(*field)
        else:
            self.streak.append(field)

    def note_focus(self, well: str, *, soft: bool) -> None:
        """Record how a usable image looks."""
        (self.soft if soft else self.sharp)[self._index[well]] += 1

    def never_sharp(self) -> bool:
        """Whether there are usable images, and in every well most of them look out of focus."""
        seen = self.soft + self.sharp > 0
        return bool(seen.any() and (self.soft > self.sharp)[seen].all())

    def forgive(self) -> list[FieldKey]:
        """Blame the run of failures on the instrument, and return its fields."""
        fields, self.streak, self.forgiven = self.streak, [], True
        for field in fields:
            self._known.remove(field)
            self.failed[self._index[field[0]]] -= 1
        return fields

    def tries(self, chance: float) -> int:
        """How many failures running a live well gives with no more than this chance."""
        failed = self._failed_before_streak()[self.good > 0].sum()
        share = (failed + 5 * self._empty) / (failed + self.good.sum() + 5)
        return max(_FEWEST_TRIES, math.ceil(math.log(chance) / math.log(share)))

    def dead_wells(self) -> NDArray[np.bool_]:
        """Wells that have failed too often to be worth more light, without one good field."""
        return (self.good == 0) & (self.failed >= self.tries(0.002))

    def in_doubt(self) -> bool:
        """Whether more wells running have failed than this plate's dead ones explain."""
        running = len({well for well, _ in self.streak})
        is_sparse = self._empty > _EMPTY_SHARE and len(self.streak) < self.tries(1e-4)
        if running < _WELLS_RUNNING or is_sparse:
            return False
        dead = ((self._failed_before_streak() > 0) & (self.good == 0)).sum()
        share = (dead + 1) / (dead + (self.good > 0).sum() + 10)
        return bool(share**running < 0.01)

    def _failed_before_streak(self) -> NDArray[np.int_]:
        wells = np.array([self._index[well] for well, _ in self.streak], int)
        return self.failed - np.bincount(wells, minlength=len(self.failed))
