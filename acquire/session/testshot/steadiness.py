"""Whether two pictures of one field show it in the same place and at the same focus."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from skimage.registration import phase_cross_correlation

from ....models.features import fine_detail

_MOST_SHIFT_PX = 0.5
_LEAST_DETAIL = 0.9


def is_steady(early: NDArray[Any], at_rest: NDArray[Any]) -> bool:
    """Whether a picture taken soon after a move lies where one at rest does, and is as sharp."""
    centred = [picture - picture.mean() for picture in (early, at_rest)]
    shift_px, _, _ = phase_cross_correlation(
        *centred,
        upsample_factor=10,
        normalization=None,  # pyright: ignore[reportArgumentType]
    )
    is_sharp = fine_detail(early)[0] >= _LEAST_DETAIL * fine_detail(at_rest)[0]
    return bool(np.hypot(*shift_px) <= _MOST_SHIFT_PX and is_sharp)


def follows_the_planes(sequenced: NDArray[Any], stepped: NDArray[Any]) -> bool:
    """Whether a stack comes into focus and goes out of it as one whose planes each read back.

    Its detail must be nearer to that one's than to a drive's that stood still, or was a plane late
    or early. Each is scaled to its own sum, since the field bleaches.
    """
    found, expected = (
        np.array([max(fine_detail(plane)[0], 1e-9) for plane in stack])
        for stack in (sequenced, stepped)
    )
    still = np.ones(len(expected))
    late = np.r_[expected[0], expected[:-1]]
    early = np.r_[expected[1:], expected[-1]]
    errors = [
        np.abs(found / found.sum() - profile / profile.sum()).sum()
        for profile in (expected, still, late, early, np.roll(expected, -1))
    ]
    return bool(2 * errors[0] < min(errors[1:]))
