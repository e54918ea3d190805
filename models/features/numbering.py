"""Recognising recorded cells in a field that has been outlined again.

A cell's number is only its place in one segmentation. Another version or other settings find other
cells in another order, so cells are matched by where they lie.
"""

import itertools

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree
from skimage.measure import regionprops_table

from ..blocks import Block

# A cell's centre may move by this share of its region's diameter. Each half of a region that is
# cut in two moves further.
_MOST_SHIFT = 0.2


def same_cells(
    recorded: Block, labels: NDArray[np.integer], weights: NDArray | None = None
) -> dict[int, int]:
    """For each recorded cell that is surely in `labels`, its recorded number and its label there.

    `weights` are those by which the recorded centres were taken.
    The two centres must be close, and each over twice as far from any other of the other kind.
    """
    if not len(recorded) or not labels.any():
        return {}
    centre = "centroid" if weights is None else "centroid_weighted"
    found = regionprops_table(labels, weights, ("label", centre, "equivalent_diameter_area"))
    centres = np.column_stack([found[f"{centre}-0"], found[f"{centre}-1"]])
    distances, nearest = KDTree(centres).query(recorded.centres_px, k=2)
    (shift, runner_up), nearest = np.transpose(distances), np.transpose(nearest)[0]
    rival = np.transpose(KDTree(recorded.centres_px).query(centres[nearest], k=2)[0])[1]
    sure = shift <= _MOST_SHIFT * found["equivalent_diameter_area"][nearest]
    sure &= 2 * shift < np.minimum(runner_up, rival)
    # If nothing has moved, the outlines are the same, even where two regions share a centre.
    unmoved = dict(zip(found["label"].tolist(), centres, strict=True))
    if unmoved.keys() == set(recorded.cell_ids.tolist()) and np.allclose(
        [unmoved[cell] for cell in recorded.cell_ids], recorded.centres_px, atol=0.01
    ):
        return {cell: cell for cell in unmoved}
    pairs = recorded.cell_ids[sure].tolist(), found["label"][nearest[sure]].tolist()
    return dict(zip(*pairs, strict=True))


def numbered_as(
    recorded: Block, labels: NDArray[np.integer], weights: NDArray | None = None
) -> NDArray[np.int64]:
    """`labels` with the recorded cells' numbers. Any other cell gets a higher number."""
    own, inverse = np.unique(labels, return_inverse=True)
    known = {label: cell for cell, label in same_cells(recorded, labels, weights).items()} | {0: 0}
    fresh = itertools.count(int(recorded.cell_ids.max(initial=0)) + 1)
    numbers = [known[label] if label in known else next(fresh) for label in own.tolist()]
    return np.array(numbers, np.int64)[inverse].reshape(labels.shape)


def have_same_cells(one: Block, other: Block) -> bool:
    """Whether two blocks of one field have the same cells, under the same numbers, row by row."""
    if not np.array_equal(one.cell_ids, other.cell_ids):
        return False
    known = np.isfinite(one.centres_px + other.centres_px).all(axis=1)
    first, second = one.centres_px[known], other.centres_px[known]
    nearest = KDTree(first).query(second)[1]
    # Centres are compared, and not rows, since two regions may share one.
    return np.array_equal(first[nearest], first)
