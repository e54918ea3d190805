"""Cells to show beside a question: where they are, and in which images."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import chain, zip_longest

import numpy as np
from numpy.typing import NDArray

from ...models.expression import has_signal
from ..events import Imaged
from .answers import Subject
from .ledger import Ledger
from .progress import FieldKey


@dataclass(frozen=True)
class Example:
    """A cell, or a whole field where no channel shows single cells.

    Attributes
    ----------
    cell
        Its number in `cells.csv`; None for a field.
    centre_px
        Its row and column in the images, where that is known.
    images
        The field's images by channel, for `session.image`. A cell table has none.
    """

    well: str
    field: int
    cell: int | None
    centre_px: tuple[float, float] | None
    images: Mapping[str, Imaged]

    def crop(self, pixels: NDArray, side_px: int) -> NDArray:
        """A square of one of its images around the cell, or all of the image for a field."""
        if self.centre_px is None:
            return pixels
        last = np.maximum(np.subtract(pixels.shape, side_px), 0)
        top, left = np.clip(np.subtract(self.centre_px, side_px / 2), 0, last).astype(int)
        return pixels[top : top + side_px, left : left + side_px]


def examples_of(ledger: Ledger, subject: Subject) -> Iterator[Example]:
    """A cell itself, or the cells of a well, taken from its fields in turn."""
    well, field, cell = subject
    if field is not None:
        return _in_field(ledger, (well, field), cell)
    keys = ((well, site.field) for site in ledger.layout.well(well).sites)
    return in_turn([_in_field(ledger, key) for key in keys if key in ledger.blocks])


def in_turn(sources: Iterable[Iterator[Example]]) -> Iterator[Example]:
    """One example from each source, and then the next from each."""
    return filter(None, chain.from_iterable(zip_longest(*sources)))


def _in_field(ledger: Ledger, key: FieldKey, only: int | None = None) -> Iterator[Example]:
    progress = ledger.progress
    blocks = [block for block in ledger.blocks[key].values() if len(block)]
    taken = (progress.images.get(number) for number in progress.visits[key].values())
    images = {image.channel: image for image in taken if image and image.path}
    single = next((block for block in blocks if block.per_cell), None)
    if single is None:
        if blocks:
            yield Example(*key, None, None, images)
        return
    # Cells with signal come first, but otherwise as they lie: the brightest would flatter.
    rows = np.argsort(~has_signal(single), kind="stable")
    for row in rows if only is None else np.flatnonzero(single.cell_ids == only):
        down, across = single.centres_px[row].tolist()
        centre = (down, across) if np.isfinite(down + across) else None
        yield Example(*key, int(single.cell_ids[row]), centre, images)
