"""Finds where one picture lies in another, from the same camera."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage
from skimage import feature, registration, transform

from ..constants import Surveys
from ..stats.arrays import Floats


@dataclass(frozen=True, eq=False)
class Match:
    """Where a close picture's centre lies in the wide one, as (column, row), and how surely."""

    centre_px: Floats
    correlation: float


def find_in(wide: NDArray, close: NDArray, zoom: float, near_px: Floats, reach_px: float) -> Match:
    """The best place for a close picture within `reach_px` of a place in a wide one.

    `zoom` is the size of a wide pixel over that of a close one. One round nucleus is much like
    another, so of places that fit about equally well, the nearest is taken.
    """
    shape = np.maximum(np.round(np.divide(close.shape, zoom)), 3).astype(int)
    small = transform.resize(_evened(close), shape, anti_aliasing=True)
    # What should lie beyond the wide picture's edge may hold cells that it does not show.
    corner = np.round(near_px[::-1] - (shape - 1) / 2).astype(int)
    low = np.clip(-corner, 0, np.maximum(shape // 2 - 1, 0))
    high = np.clip(wide.shape - corner, np.minimum(shape // 2 + 2, shape), shape)
    small = small[low[0] : high[0], low[1] : high[1]]
    margin = int(reach_px) + shape // 2 + 1
    first = np.round(near_px[::-1]).astype(int) - margin
    evened = _evened(wide)
    rows, columns = (
        np.arange(start, start + 2 * side + 1) for start, side in zip(first, margin, strict=True)
    )
    # At other places it may still reach over the edge, where only background is assumed.
    inside = np.outer(
        (rows >= 0) & (rows < wide.shape[0]), (columns >= 0) & (columns < wide.shape[1])
    )
    cut = evened.take(rows, 0, mode="clip").take(columns, 1, mode="clip")
    scores = feature.match_template(np.where(inside, cut, np.median(evened)), small)
    good = (scores >= scores.max() - Surveys.as_good) & (
        scores == ndimage.maximum_filter(scores, 3)
    )
    centres = np.argwhere(good) + first - low + (shape - 1) / 2
    nearest = np.linalg.norm(centres - near_px[::-1], axis=1).argmin()
    return Match(centres[nearest][::-1], float(scores[good][nearest]))


def shift_between(before: NDArray, after: NDArray) -> tuple[Floats, float]:
    """How far a picture's content has moved, as (columns, rows), and how well it then fits."""
    first, second = (one - one.mean() for one in map(_evened, (before, after)))
    shift = registration.phase_cross_correlation(
        second,
        first,
        upsample_factor=10,
        normalization=None,  # pyright: ignore[reportArgumentType]
    )[0]  # pyright: ignore
    moved = ndimage.shift(first, shift, order=1, cval=np.nan)
    shared = np.isfinite(moved)
    lengths = moved[shared].std() * second[shared].std() if shared.any() else 0
    correlation = np.cov(moved[shared], second[shared], bias=True)[0, 1] / lengths if lengths else 0
    return np.asarray(shift[::-1], float), float(correlation)


def _evened(picture: NDArray) -> NDArray[np.float64]:
    """Without its brightest specks, which would outweigh all else."""
    plane = ndimage.median_filter(np.nan_to_num(picture.astype(float)), 3)
    return plane - plane.min()
