"""The unit in which measurements travel from an image to the classifier."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray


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

    def __len__(self) -> int:
        return len(self.values)
