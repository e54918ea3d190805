"""Connected components."""

import numpy as np
from skimage.measure import label

from ..compiled import kernel
from .kernels import Labels, Mask, Table


def connected(mask: Mask) -> Labels:
    """The label image of a mask's 4-connected parts."""
    return np.asarray(label(mask, connectivity=1), np.int32)


def components(image: Labels) -> tuple[Labels, Labels, Table]:
    """The 8-connected parts of equal value: their label image, and each one's value and area.

    The labels are those of `skimage.measure.label`, in a fraction of its memory and time.
    """
    most = np.count_nonzero(image[:, 1:] != image[:, :-1]) + len(image) + 1
    labels = np.zeros(image.shape, np.int32)
    parents, values, areas = np.zeros(most, np.int32), np.zeros(most, np.int32), np.zeros(most)
    count = _label(image, labels, parents, values, areas)
    return labels, values[1 : count + 1], areas[1 : count + 1]


@kernel
def _label(image: Labels, labels: Labels, parents: Labels, values: Labels, areas: Table) -> int:
    height, width = image.shape
    runs = 0
    for r in range(height):
        for c in range(width):
            value = image[r, c]
            if not value:
                continue
            if not c or image[r, c - 1] != value:
                runs += 1
                parents[runs] = runs
            labels[r, c] = runs
            for beside in range(max(c - 1, 0), min(c + 2, width) if r else 0):
                if image[r - 1, beside] == value:
                    own, other = parents[runs], parents[labels[r - 1, beside]]
                    while parents[own] != own or parents[other] != other:
                        own, other = parents[own], parents[other]
                    first = min(own, other)
                    parents[own] = parents[other] = parents[runs] = first
                    parents[labels[r - 1, beside]] = first
    # A run's parent comes before it, so one pass turns parents into the objects' numbers.
    count = 0
    for run in range(1, runs + 1):
        if parents[run] == run:
            count += 1
            parents[run] = count
        else:
            parents[run] = parents[parents[run]]
    for r in range(height):
        for c in range(width):
            if image[r, c]:
                k = parents[labels[r, c]]
                labels[r, c], values[k] = k, image[r, c]
                areas[k] += 1
    return count
