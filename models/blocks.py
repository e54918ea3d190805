"""The unit in which measurements travel from an image to the classifier."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

INTENSITY = "intensity."
AMOUNT = ".total"
"""The end of the name of an intensity that is summed over its region, and not averaged."""


@dataclass(frozen=True, eq=False)
class Block:
    """What one field gave for one set of features.

    Attributes
    ----------
    name
        The channel that completes the block.
    columns
        The features' names.
    values
        Rows × columns. One row for a field-level block, one a cell otherwise, and none for an
        empty field. NaN marks a missing value.
    per_cell
        Whether the rows are single cells.
    cells
        The cells in the field: counted, or estimated for a field-level block.
    cell_ids
        Each row's number within its field, which is its value in the label image. 0 for a field.
    centres_px
        Rows × 2: each row's centre as image row and column, NaN where unknown.
    signal
        Each row's pattern signal above the background, in standard deviations of the
        background's noise, NaN where unknown. It depends on exposure, so it is not a feature.
    copies
        Versions × cells × columns: a few of the rows as they are, and then as they come out in
        softer and dimmer copies of the images. Only some fields have them.
    intensities
        By a name that starts with `INTENSITY`, each row's mean brightness above the background. It
        is in the camera's counts when measured, and for each ms of exposure once it is in a log.
        They are never features.
    """

    name: str
    columns: tuple[str, ...]
    values: NDArray[np.float32]
    per_cell: bool
    cells: int
    cell_ids: NDArray[np.int64]
    centres_px: NDArray[np.float32]
    signal: NDArray[np.float32]
    copies: NDArray[np.float32] | None = None
    intensities: Mapping[str, NDArray[np.float32]] = field(default_factory=dict)

    @classmethod
    def of_rows(
        cls,
        name: str,
        columns: tuple[str, ...],
        values: NDArray[np.float32],
        cell_ids: NDArray[np.int64] | None = None,
        signal: NDArray[np.float32] | None = None,
    ) -> Self:
        """Single cells whose places are not known."""
        unknown = np.full((len(values), 2), np.nan, np.float32)
        cell_ids = np.arange(1, len(values) + 1) if cell_ids is None else cell_ids
        signal = unknown[:, 0] if signal is None else signal
        return cls(name, columns, values, True, len(values), cell_ids, unknown, signal)

    def only(self, rows: NDArray[np.bool_] | slice) -> Self:
        """The block with just these rows, which are then all its cells."""
        arrays = {n: getattr(self, n)[rows] for n in ("values", "cell_ids", "centres_px", "signal")}
        intensities = {name: values[rows] for name, values in self.intensities.items()}
        return replace(self, cells=len(arrays["values"]), intensities=intensities, **arrays)

    def column(self, name: str) -> NDArray[np.float32] | None:
        """A feature or an intensity, if the block has it."""
        if name in self.columns:
            return self.values[:, self.columns.index(name)]
        return self.intensities.get(name)

    def __len__(self) -> int:
        return len(self.values)
