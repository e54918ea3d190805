"""What every strategy is handed, and the one shape that they all have."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from ..classifier.cells_fit import fit_rule, whiten_cells
from ..constants import Queries
from ..errors import InputError
from ..stats import Ridge
from ..stats.arrays import Flags, Floats, Ints, one_hot


@dataclass(frozen=True, eq=False)
class Pool:
    """The wells seen so far, or the cells under `unit: cell`, one a row.

    Attributes
    ----------
    proba
        Rows × classes: each class's probability; one-hot for a row with a label.
    labels
        The column of each row's class, or -1 where it has no label.
    ridge
        The linear posterior behind `proba`, which tells what a label would change.
    in_risk
        The rows whose errors count: those without a label, unless they are set aside.
    rng
        The only source of chance that a strategy may use, if its runs are to be repeatable.
    """

    proba: Floats
    labels: Ints
    ridge: Ridge
    in_risk: Flags
    rng: np.random.Generator = field(default_factory=np.random.default_rng)

    def __len__(self) -> int:
        return len(self.proba)

    @property
    def x(self) -> Floats:
        """Rows × features, whitened and centred."""
        return self.ridge.x

    @classmethod
    def from_arrays(cls, X: ArrayLike, y: ArrayLike, *, seed: int = 0) -> Self:
        """Fit the cell classifier to rows of features, and describe them.

        `y` holds each row's class as a number from 0, or -1 where it is unknown.

        Examples
        --------
        >>> from nextfield.models.strategies import margin
        >>> pool = Pool.from_arrays([[0, 1], [0, 2], [5, 5], [9, 8], [10, 9]], [0, -1, -1, -1, 1])
        >>> int(margin(pool).argmax())
        2
        """
        values, labels = np.asarray(X, float), np.asarray(y)
        if values.ndim != 2 or not values.size or labels.shape != values.shape[:1]:
            raise InputError(
                f"X has the shape {values.shape} and y {labels.shape}. "
                "Give a table of rows and features, and one class for each row."
            )
        if labels.dtype.kind not in "iu" or not -1 <= labels.min() <= labels.max() < len(labels):
            raise InputError("y must number the classes from 0, with -1 for a row without a label.")
        labels = labels.astype(np.int64)
        classes = max(int(labels.max()) + 1, 1)
        z = whiten_cells(values).transform(values)
        rule = fit_rule(z, labels, classes)
        proba = np.where(labels[:, None] >= 0, one_hot(labels, classes), rule.proba(z))
        return cls(proba, labels, rule.ridge(z, labels), labels < 0, np.random.default_rng(seed))

    def some(self, among: Flags) -> tuple[Ints, float]:
        """Up to `Queries.most_rows` of these rows, and how many rows each of them stands for."""
        rows = np.flatnonzero(among)
        if len(rows) <= Queries.most_rows:
            return rows, 1.0
        return np.sort(self.rng.choice(rows, Queries.most_rows, replace=False)), len(
            rows
        ) / Queries.most_rows


Strategy = Callable[[Pool], ArrayLike]
"""Gives each row of a pool a score. The higher it is, the more that row is worth."""
