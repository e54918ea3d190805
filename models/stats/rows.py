"""Stores measurements as they arrive, and schedules the refits that are slow."""

import numpy as np
from numpy.typing import NDArray

from .arrays import Ints


class RefitSchedule:
    """Calls for a refit whenever a count has grown by a factor since the last one.

    All the refits of a run then cost a fixed multiple of the last. They depend on the counts
    alone, not on when a result is read, which keeps resume and replay exact.
    """

    def __init__(self, growth: float = 1.15) -> None:
        self._growth, self.count, self._count_at_refit = growth, 0, 0

    @property
    def is_due(self) -> bool:
        """Whether the count has grown enough."""
        return self.count > self._growth * self._count_at_refit

    def refitted(self) -> None:
        """Note that everything so far has been fitted."""
        self._count_at_refit = self.count


class Rows:
    """One block's rows, field by field in the order of their arrival.

    Attributes
    ----------
    values, wells
        Each field's rows, and its well.
    total
        The number of rows.
    due
        How many of the fields a slow fit, such as the whitening, is to use.
    """

    def __init__(self) -> None:
        self.values: list[NDArray[np.float32]] = []
        self.wells: list[int] = []
        self.total = self.due = 0
        self.schedule = RefitSchedule()

    def append(self, well: int, values: NDArray[np.float32]) -> None:
        """Keep one field's rows, of which there is at least one."""
        self.values.append(values)
        self.wells.append(well)
        self.total += len(values)
        self.schedule.count += len(values)
        if self.schedule.is_due:
            self.refit()

    def refit(self) -> None:
        """Let the next fit use everything that has arrived."""
        self.due = len(self.values)
        self.schedule.refitted()

    def rows(self, fields: int | None = None) -> tuple[NDArray[np.float32], Ints]:
        """The rows of the first so many fields, and the well of each."""
        values = self.values[:fields]
        return np.concatenate(values), np.repeat(self.wells[:fields], [len(v) for v in values])
