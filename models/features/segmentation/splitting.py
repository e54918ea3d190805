"""Telling nuclei that touch from one nucleus of an odd shape.

Round nuclei meet in a neck. Long ones that lie side by side have none, but where their outlines
cross they leave two sharp notches that face each other. The bays of a lobed nucleus are blunt, or
do not face each other, or would cut off nothing that looks like a nucleus.
"""

import math
from collections.abc import Iterator

import numpy as np
from scipy import ndimage
from skimage.measure import find_contours, label

from ..components import connected
from ..kernels import Image, Labels, Mask, Table, moments, ratio
from .necks import cut_at_necks

# These limits were chosen on the real and the drawn nuclei of benchmarks/nuclei.py.
# A blob whose `misfit` is below this is one ellipse, and is never cut.
_ELLIPSE = 0.015
# A neck is at most this share of the width on both sides of it.
_NECK = 0.85
# The least share of a typical nucleus's area that a cut may leave: at a neck, and between notches.
_LEAST_PART, _LEAST_HALF = 0.3, 0.5
# A cut between notches must free at least one part whose `misfit` is below this.
_OVAL = 0.02
# The outline turns inwards by so many degrees at a notch. Less will do in a blob that is larger
# than `_LARGE` typical nuclei, and in nuclei under `_SHARP_PX` across, whose notches are blurred.
_TURN, _TURN_IF_LARGE, _LARGE, _SHARP_PX = 70, 30, 1.4, 12
# The cosine of the largest angle by which a notch may point past the other.
_FACING = 0.6
# Outlines are drawn at these shares of a blob's brightness. The second follows dark seams inwards.
_LEVELS = (0.5, 0.75)


def split_nuclei(mask: Mask, stain: Image, size: float) -> Labels:
    """Label the nuclei in `mask`, which are typically `size` pixels across. Numbers have gaps."""
    blobs = connected(mask)
    count = int(blobs.max())
    is_clump = misfit(blobs, count) > _ELLIPSE
    if mask.all() or not is_clump.any():
        return blobs
    # Clumps inflate the typical size, so the nuclei that lie alone have the last word on it.
    alone = np.sqrt(4 / np.pi * np.bincount(blobs[mask])[1:][~is_clump])
    if len(alone := alone[alone > size / 2]) >= 3:
        size = float(np.median(alone))
    clumps = np.append(False, is_clump)[blobs]
    # Leaving out the rows and columns that pass no clump saves most of the time in a sparse field.
    lines = (ndimage.binary_dilation(clumps.any(axis=axis)) for axis in (1, 0))
    near = np.ix_(*map(np.flatnonzero, lines))
    parts = cut_at_necks(clumps[near], share=_NECK, least_area=_LEAST_PART * math.pi / 4 * size**2)
    _cut_between_notches(parts, stain[near], size)
    blobs[clumps] = count + parts[parts > 0]
    return blobs


def misfit(labels: Labels, count: int) -> Table:
    """By what share the ellipse with each blob's second moments exceeds the blob's area.

    It is 0 for an ellipse, more for every other shape, and 0.12 for two discs that touch.
    """
    area, _, covariance = moments(labels, count)
    rr, cc, rc = covariance.T
    # A pixel's own variance is 1/12.
    return ratio(4 * np.pi * np.sqrt((rr + 1 / 12) * (cc + 1 / 12) - rc**2), area) - 1


def _cut_between_notches(labels: Labels, stain: Image, size: float) -> None:
    """Cut blobs in place, and then their parts, until no two notches face each other."""
    count, typical_area = int(labels.max()), math.pi / 4 * size**2
    areas, boxes = np.bincount(labels[labels > 0])[1:], ndimage.find_objects(labels)
    # Tracing outlines is slow, so blobs of the usual size are traced only if far from an ellipse.
    least_misfit = np.where(areas > _LARGE * typical_area, _ELLIPSE, 3 * _ELLIPSE)
    doubtful = (misfit(labels, count) > least_misfit) & (areas >= 2 * _LEAST_HALF * typical_area)
    waiting = [(int(k) + 1, boxes[k]) for k in np.flatnonzero(doubtful)]
    while waiting:
        number, box = waiting.pop()
        blob = labels[box] == number
        for part in _cuts(blob, stain[box], size):
            if _leaves_nuclei(blob, part, typical_area):
                count += 1
                labels[box][part] = count
                waiting += [(number, box), (count, box)]
                break


def _leaves_nuclei(blob: Mask, part: Mask, typical_area: float) -> bool:
    """Whether cutting `part` off leaves two pieces that look more like nuclei than the blob did."""
    whole = blob.astype(np.int32)
    halves = whole + part
    areas = np.bincount(halves.ravel(), minlength=3)[1:]
    if areas.min() < _LEAST_HALF * typical_area or np.asarray(label(halves)).max() > 2:
        return False
    misfits = misfit(halves, 2)
    # Small parts are forgiven their pixels' corners, and both their straight cut.
    frees_one = (misfits - 1 / areas).min() < _OVAL
    return bool(frees_one and misfits.mean() < misfit(whole, 1)[0] + _ELLIPSE)


def _cuts(blob: Mask, stain: Image, size: float) -> Iterator[Mask]:
    """The part of a blob beyond each line between notches that face each other, shortest first."""
    values = stain[blob]
    large = len(values) > _LARGE * math.pi / 4 * size**2
    least_turn = (_TURN_IF_LARGE if large else _TURN) * min(1, size / _SHARP_PX)
    alone = np.zeros((blob.shape[0] + 2, blob.shape[1] + 2))
    alone[1:-1, 1:-1][blob] = values / values.mean()
    for level in _LEVELS:
        places, inward = _notches(alone, level, size, least_turn)
        if len(places) < 2:
            continue
        across = places[None] - places[:, None]
        facing = ratio(np.real(across * inward[:, None].conj()), np.abs(across))
        first, second = np.nonzero(np.triu(np.minimum(facing, facing.T) > _FACING))
        rows, columns = np.indices(blob.shape)
        for k in np.argsort(np.abs(across[first, second])):
            from_notch = rows + 1 + 1j * (columns + 1) - places[first[k]]
            yield blob & ((from_notch * across[first[k], second[k]].conj()).imag > 0)


def _notches(
    image: Table, level: float, size: float, least_turn: float
) -> tuple[np.ndarray, np.ndarray]:
    """Where the outline at `level` turns sharply inwards, and which way, as row + i·column."""
    outline = max(find_contours(image, level, positive_orientation="high"), key=len)[:-1] @ [1, 1j]
    # The turn is measured between the chords to the points about a fifth of a diameter either way.
    step, index = max(2, round(size / 4)), np.arange(len(outline))
    before = outline - outline.take(index - step, mode="wrap")
    after = outline.take(index + step, mode="wrap") - outline
    turn = np.degrees(np.angle(before * after.conj()))
    at = (turn > least_turn) & (turn == ndimage.maximum_filter1d(turn, 2 * step + 1, mode="wrap"))
    return outline[at], np.sign(np.sign(before[at]) - np.sign(after[at]))
