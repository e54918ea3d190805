"""Compiled image operations that several parts share.

Each dtype or memory layout that a kernel meets is compiled anew, so callers keep to three
C-contiguous types: `Image`, `Labels` and `Mask`. Kernels are plain loops that fill an array made
by their caller, which compiles several times faster than array code.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..compiled import kernel

Image = NDArray[np.float32]
Labels = NDArray[np.int32]
Mask = NDArray[np.bool_]
Table = NDArray[np.float64]


def ratio(top: Any, bottom: Any) -> Table:
    """``top / bottom``, and 0 where `bottom` is 0."""
    out = np.zeros(np.broadcast_shapes(np.shape(top), np.shape(bottom)))
    return np.divide(top, bottom, out=out, where=bottom != 0)


def blur(image: Image, sigma: float) -> Image:
    """A Gaussian blur, cut at three sigmas, with the border pixels repeated."""
    reach = math.ceil(3 * sigma)
    taps = np.exp(-0.5 * (np.arange(-reach, reach + 1) / sigma) ** 2)
    out = np.zeros(image.shape, np.float32)
    line = np.empty(image.shape[1] + 2 * reach, np.float32)
    _blur(image, (taps / taps.sum()).astype(np.float32), line, out)
    return out


@kernel
def _blur(image: Image, taps: Image, line: Image, out: Image) -> None:
    height, width = image.shape
    reach = len(taps) // 2
    middle = line[reach:]
    for r in range(height):
        for c in range(width):
            middle[c] = 0
        for k in range(len(taps)):
            source, tap = image[min(max(r + k - reach, 0), height - 1)], taps[k]
            for c in range(width):
                middle[c] += tap * source[c]
        for c in range(reach):
            line[c], middle[width + c] = middle[0], middle[width - 1]
        target = out[r]
        for k in range(len(taps)):
            shifted, tap = line[k:], taps[k]
            for c in range(width):
                target[c] += tap * shifted[c]


def dilate(image: Image, reach: int) -> Image:
    """The highest value within `reach` rows and columns of each pixel.

    This is a grey dilation by a square of 2 × `reach` + 1. At the few pixels' reach that
    segmentation needs, it is many times faster than scikit-image's.
    """
    out = np.empty_like(image)
    _dilate(image, reach, np.empty(image.shape[1] + 2 * reach, np.float32), out)
    return out


def opened(image: Image, reach: int) -> Image:
    """The grey opening by the same square, which removes whatever is bright and narrower."""
    return dilate(-dilate(-image, reach), reach)


@kernel
def _dilate(image: Image, reach: int, line: Image, out: Image) -> None:
    """`line` holds the columns' maxima for one row, with a margin of `reach` on each side."""
    height, width = image.shape
    middle = line[reach:]
    for r in range(height):
        for c in range(len(line)):
            line[c] = -np.inf
        for k in range(max(r - reach, 0), min(r + reach + 1, height)):
            source = image[k]
            for c in range(width):
                middle[c] = source[c] if source[c] > middle[c] else middle[c]
        target = out[r]
        for c in range(width):
            target[c] = middle[c]
        for k in range(2 * reach + 1):
            shifted = line[k:]
            for c in range(width):
                target[c] = shifted[c] if shifted[c] > target[c] else target[c]


def shrink(image: Image, factor: int) -> Image:
    """Means over blocks of `factor`² pixels. The last row and column fill the blocks up."""
    if factor == 1:
        return image
    out = np.zeros([-(-size // factor) for size in image.shape], np.float32)
    _shrink(image, factor, np.empty(out.shape[1] * factor, np.float32), out)
    return out


@kernel
def _shrink(image: Image, factor: int, line: Image, out: Image) -> None:
    height, width = image.shape
    for r in range(out.shape[0]):
        for c in range(width):
            line[c] = 0
        for k in range(factor):
            source = image[min(r * factor + k, height - 1)]
            for c in range(width):
                line[c] += source[c]
        for c in range(width, len(line)):
            line[c] = line[width - 1]
        target, share = out[r], np.float32(1 / factor**2)
        for k in range(factor):
            for c in range(len(target)):
                target[c] += share * line[np.uint32(c * factor + k)]


def thin_out(labels: Labels, factor: int) -> Labels:
    """The labels of `shrink`'s blocks: those of the pixels at their middle."""
    if factor == 1:
        return labels
    if any(size % factor for size in labels.shape):
        labels = np.pad(labels, [(0, -size % factor) for size in labels.shape], "edge")
    return labels[factor // 2 :: factor, factor // 2 :: factor].copy()


def enlarge(image: Image, factor: int, shape: tuple[int, ...]) -> Image:
    """Undo `shrink` by bilinear interpolation."""
    if factor == 1:
        return image
    out = np.empty(shape, np.float32)
    rows, columns = (
        np.clip((np.arange(size) + 0.5) / factor - 0.5, 0, small - 1)
        for size, small in zip(shape, image.shape, strict=True)
    )
    _enlarge(image, rows, columns, np.zeros(image.shape[1] + 1, np.float32), out)
    return out


@kernel
def _enlarge(image: Image, rows: Table, columns: Table, line: Image, out: Image) -> None:
    for r in range(len(rows)):
        low = int(rows[r])
        upper, lower, share = image[low], image[min(low + 1, len(image) - 1)], rows[r] - low
        for c in range(len(upper)):
            line[c] = upper[c] + share * (lower[c] - upper[c])
        for c in range(len(columns)):
            low = int(columns[c])
            out[r, c] = line[low] + (columns[c] - low) * (line[low + 1] - line[low])


def nearest(targets: Mask) -> tuple[Image, Labels]:
    """Each pixel's Euclidean distance to the nearest target, and that target's flat index.

    Without any target, the distances exceed the image's size. This is the linear-time transform of
    Felzenszwalb and Huttenlocher, several times faster than SciPy's.
    """
    distance, index = np.empty(targets.shape, np.float32), np.empty(targets.shape, np.int32)
    width = targets.shape[1]
    _nearest(targets, np.empty((2, width), np.int32), np.empty((2, width)), distance, index)
    return distance, index


@kernel
def _nearest(targets: Mask, whole: Labels, real: Table, distance: Image, index: Labels) -> None:
    height, width = targets.shape
    far = 2 * (height + width)
    # First the row of the nearest target within each column.
    for r in range(height):
        for c in range(width):
            index[r, c] = r if targets[r, c] else index[r - 1, c] if r else -far
    for r in range(height - 2, -1, -1):
        for c in range(width):
            if abs(index[r + 1, c] - r) < r - index[r, c]:
                index[r, c] = index[r + 1, c]
    # Then, along each row, the lower envelope of the columns' parabolas.
    rows, columns, starts, heights = whole[0], whole[1], real[0], real[1]
    for r in range(height):
        top = -1
        for c in range(width):
            if index[r, c] < 0 and c:
                continue
            own, start = float((index[r, c] - r) ** 2 + c * c), -1.0
            while top >= 0:
                start = (own - heights[top]) / (2 * (c - columns[top]))
                if start > starts[top]:
                    break
                top -= 1
            top += 1
            rows[top], columns[top], heights[top] = index[r, c], c, own
            starts[top] = start if top else -math.inf
        for c in range(width - 1, -1, -1):
            while starts[top] > c:
                top -= 1
            distance[r, c] = math.sqrt((rows[top] - r) ** 2 + (columns[top] - c) ** 2)
            index[r, c] = max(rows[top], 0) * width + columns[top]


def moments(labels: Labels, count: int, weights: Image | None = None) -> tuple[Table, Table, Table]:
    """Each label's total weight, its centre (row, column), and its covariance (rr, cc, rc)."""
    sums = np.zeros((count + 1, 6))
    even = np.ones((1, labels.shape[1]), np.float32)
    _moments(labels, even if weights is None else weights, sums)
    means = ratio(sums[1:, 1:], sums[1:, :1])
    centre = means[:, :2]
    return sums[1:, 0], centre, means[:, 2:] - centre[:, [0, 1, 0]] * centre[:, [0, 1, 1]]


@kernel
def _moments(labels: Labels, weights: Image, sums: Table) -> None:
    """Goes by runs of one label, so that the running sums stay in registers."""
    width = labels.shape[1]
    for r in range(labels.shape[0]):
        owners, row, c = labels[r], weights[r % len(weights)], 0
        while c < width:
            k, total, first, second = owners[c], 0.0, 0.0, 0.0
            if not k:
                c += 1
                continue
            while c < width and owners[c] == k:
                w = np.float64(row[c])
                total, first, second, c = total + w, first + w * c, second + w * (c * c), c + 1
            sums[k, 0] += total
            sums[k, 1] += total * r
            sums[k, 2] += first
            sums[k, 3] += total * (r * r)
            sums[k, 4] += second
            sums[k, 5] += first * r


def pair_sums(labels: Labels, count: int, a: Image, b: Image) -> Table:
    """Six rows, with a column for each label: its pixel count, Σa, Σb, Σa², Σb² and Σab."""
    sums = np.zeros((count + 1, 6))
    _pair_sums(labels, a, b, sums)
    return sums[1:].T


@kernel
def _pair_sums(labels: Labels, a: Image, b: Image, sums: Table) -> None:
    for r in range(labels.shape[0]):
        for c in range(labels.shape[1]):
            k = labels[r, c]
            if k:
                x, y = np.float64(a[r, c]), np.float64(b[r, c])
                sums[k, 0] += 1
                sums[k, 1] += x
                sums[k, 2] += y
                sums[k, 3] += x * x
                sums[k, 4] += y * y
                sums[k, 5] += x * y


def pearson(n: Table, a: Table, b: Table, aa: Table, bb: Table, ab: Table) -> Table:
    """The correlation, from `pair_sums`. 0 where either side is constant."""
    spreads = [
        np.where(n * xx - x * x > 1e-9 * n * xx, n * xx - x * x, 0) for x, xx in ((a, aa), (b, bb))
    ]
    return ratio(n * ab - a * b, np.sqrt(spreads[0] * spreads[1]))


def along_border(labels: Labels) -> Labels:
    """The labels of the image's outermost pixels."""
    return np.concatenate([labels[0], labels[-1], labels[:, 0], labels[:, -1]])
