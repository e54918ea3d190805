"""One block's fields in the order taken, each reduced to its mean."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from ..blocks import Block
from ..stats import Rows, Whitening
from ..stats.arrays import Floats, Ints

_MOST_ROWS = 4000
_ENOUGH_CELLS, _ENOUGH_FIELDS = 30, 6
# The intraclass correlation of a field's cells. By the design effect, ten count as about seven.
_ALIKE = 0.05


@dataclass(frozen=True, eq=False)
class Wells:
    """The wells' means, and what is left of each field once its well's mean is taken off.

    Attributes
    ----------
    means, weight, seconds
        For each well: its mean, its effective number of rows, and when on average it was imaged.
    field_well, field_weight, field_lag, field_rest
        For each field of a well that has several: its well, its effective number of rows, and
        its time and its mean less the well's.
    enough
        The between-well variance is at least the within-well variance over this number.
        Otherwise any trifling difference would be a hit, given enough fields.
    """

    means: Floats
    weight: Floats
    seconds: Floats
    field_well: Ints
    field_weight: Floats
    field_lag: Floats
    field_rest: Floats
    enough: float


class Fields(Rows):
    """A block's rows, with each field's time, and its mean in the standardised features."""

    def __init__(self, wells: int, per_cell: bool) -> None:
        super().__init__()
        self._size, self._enough = wells, _ENOUGH_CELLS if per_cell else _ENOUGH_FIELDS
        self.blind: list[bool] = []
        self.cells = np.zeros(wells)
        self._seconds: list[float] = []
        self._fitted: tuple[int, Whitening] | None = None
        self._means: list[Floats] = []

    def add(self, well: int, block: Block, seconds: float, blind: bool) -> None:
        """Keep a field's rows, of which there is at least one."""
        self.append(well, block.values)
        self.cells[well] += block.cells
        self.blind.append(blind)
        self._seconds.append(seconds)

    @property
    def whitening(self) -> Whitening:
        """The scaling of the features, and their covariance within wells."""
        if self._fitted is None or self._fitted[0] != self.due:
            each = max(_MOST_ROWS // self.due, 3)
            kept = [rows[:: -(-len(rows) // each)] for rows in self.values[: self.due]]
            groups = np.repeat(self.wells[: self.due], [len(rows) for rows in kept])
            self._fitted = self.due, Whitening.fit(np.concatenate(kept), groups)
            self._means = []
        return self._fitted[1]

    def by_well(self) -> Wells:
        """Everything so far, gathered by well."""
        whitening = self.whitening
        fresh = self.values[len(self._means) :]
        self._means += [whitening.standardise(rows).mean(axis=0) for rows in fresh]
        means, wells, seconds = np.array(self._means), np.array(self.wells), np.array(self._seconds)
        rows = np.array([len(one) for one in self.values])
        weight = rows / (1 + _ALIKE * (rows - 1))
        total = np.bincount(wells, weight, self._size).astype(float)
        places = (wells, np.arange(len(wells)))
        average = sparse.csr_array((weight / total[wells], places), (self._size, len(wells)))
        centres, when = average @ means, average @ seconds
        again = np.bincount(wells)[wells] > 1
        wells = wells[again]
        lag, rest = seconds[again] - when[wells], means[again] - centres[wells]
        return Wells(centres, total, when, wells, weight[again], lag, rest, self._enough)
