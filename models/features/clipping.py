"""Pixels at the greatest value that the camera can give, where all detail is lost."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .kernels import Mask

# Full scale of the usual cameras: as they count, shifted to the top of 16 bits, or as a fraction.
_USUAL_CEILINGS = {1.0} | {
    (2**bits - 1) << up for bits in (8, 10, 11, 12, 14, 16) for up in (0, 16 - bits)
}
_LEAST_PLATEAU_PX = 16
_PLATEAU_LEAD = 4
"""A plateau has this many times the pixels of any grey level just below it."""
_LEAST_GREY_LEVELS = 8
"""With fewer, a picture is a mask or a drawing, whose flat top says nothing about a camera."""


def clipping(plane: NDArray[Any], bit_depth: int | None) -> dict[str, float]:
    """The pixels at the ceiling, as a share of the image and of those above half of it.

    The image's greatest value is its ceiling if that is the full scale of `bit_depth` or of a usual
    camera, or if it is a plateau.
    """
    top = float(plane.max())
    if not _is_full_scale(top, plane.dtype, bit_depth) and not has_plateau(plane, bit_depth):
        return {"clipped_area": 0.0, "clipped_share": 0.0}
    clipped = _count_in_patches(plane == top)
    upper = np.count_nonzero(plane >= (float(plane.min()) + top) / 2)
    return {"clipped_area": float(clipped / plane.size), "clipped_share": float(clipped / upper)}


def has_plateau(plane: NDArray[Any], bit_depth: int | None) -> bool:
    """Whether pixels pile up at the image's greatest value, whatever that is.

    Many cameras clip below full scale: their wells fill first, or an offset is taken off. Without
    clipping, noise leaves fewer and fewer pixels at each level towards the top.

    Pictures of 8 bits never count. They have mostly been rescaled to be looked at, which cuts off
    their brightest class of cells, and to throw those out would hide that class.
    """
    top = plane.max()
    if plane.dtype.kind != "f" and top <= 255:
        return False
    at_top = plane == top
    count = np.count_nonzero(at_top)
    if count < _LEAST_PLATEAU_PX or not _count_in_patches(at_top):
        return False
    levels, counts = np.unique(plane[~at_top], return_counts=True)
    if len(levels) < _LEAST_GREY_LEVELS:
        # A flooded camera also gives one level. A dead one gives its offset, which is far lower.
        is_bright = top > full_scale(plane, bit_depth) / 4
        return bool(is_bright and count > plane.size / 2)
    top_tenth = float(top) - (float(top) - float(levels[0])) / 10
    just_below = levels >= min(top_tenth, levels[-1])
    return bool(count >= _PLATEAU_LEAD * counts[just_below].max())


def full_scale(pixels: NDArray[Any], bit_depth: int | None, ceiling: float | None = None) -> float:
    """The greatest value that the camera gives. Infinite if that is not known.

    `ceiling` is a value at which it has been seen to clip. Pixels above either limit disprove it.
    """
    top = float(pixels.max())
    if ceiling is not None and top <= ceiling:
        return ceiling
    type_limit = float(np.iinfo(pixels.dtype).max) if pixels.dtype.kind in "iu" else math.inf
    if bit_depth and top < 2**bit_depth:
        return min(2.0**bit_depth - 1, type_limit)
    return type_limit


def _is_full_scale(top: float, dtype: np.dtype, bit_depth: int | None) -> bool:
    if bit_depth and top == 2**bit_depth - 1:
        return True
    return top in _USUAL_CEILINGS and (top > 1 or dtype.kind == "f")


def _count_in_patches(at_top: Mask) -> int:
    """How many of these pixels are not hot ones."""
    # Hot pixels stand alone, so only pixels beside another count.
    paired = np.pad(at_top[:, 1:] & at_top[:, :-1], ((0, 0), (1, 1)))
    # Two of them may lie side by side, but they do not fill a square as a clipped cell does.
    if not (paired[1:] & paired[:-1]).any():
        return 0
    return int(np.count_nonzero(paired[:, 1:] | paired[:, :-1]))
