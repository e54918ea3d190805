"""Stores measurements as they arrive, and schedules the refits that are slow."""

import numpy as np
from numpy.typing import NDArray

from ..constants import Shared
from .arrays import Ints


class RefitSchedule:
    """Calls for a refit whenever a count has grown by a factor since the last one.

    All the refits of a run then cost a fixed multiple of the last. They depend on the counts
    alone, not on when a result is read, which keeps resume and replay exact.
    """

    def __init__(self, growth: float = Shared.refit_growth) -> None:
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
        self._copies: dict[int, NDArray[np.float32]] = {}
        self.total = self.due = 0
        self.schedule = RefitSchedule()

    def append(
        self, well: int, values: NDArray[np.float32], copies: NDArray[np.float32] | None = None
    ) -> None:
        """Keep one field's rows, of which there is at least one, and any `Block.copies`."""
        if copies is not None:
            self._copies[len(self.values)] = copies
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

    def copies(self, fields: int | None = None) -> NDArray[np.float32] | None:
        """The `Block.copies` of the first so many fields, side by side. None if they have none."""
        found = [one for field, one in self._copies.items() if fields is None or field < fields]
        return np.concatenate(found, axis=1) if found else None

    def copies_of(self, field: int) -> NDArray[np.float32] | None:
        """The `Block.copies` of one field, by its place in `values`."""
        return self._copies.get(field)

    def copy_wells(self, fields: int) -> Ints:
        """The well of each cell in `copies`."""
        sizes = {field: one.shape[1] for field, one in self._copies.items() if field < fields}
        return np.repeat([self.wells[field] for field in sizes], [*sizes.values()])

    def rows(self, fields: int | None = None) -> tuple[NDArray[np.float32], Ints]:
        """The rows of the first so many fields, and the well of each."""
        values = self.values[:fields]
        return np.concatenate(values), np.repeat(self.wells[:fields], [len(v) for v in values])
