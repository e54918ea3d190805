"""How sharp a picture is: beside others of the same field, or judged alone."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

SOFT = 0.35
"""The sharpness that an edge has left after a blur of about 3.5 px."""


def is_out_of_focus(stats: Mapping[str, float]) -> bool:
    """Judge one picture by its `image_stats` alone.

    A smooth pattern in one picture can look like this too, so act only if several agree. An empty
    picture says nothing of the focus. Nor does one whose brightest object runs across the whole
    field, as the edge of a well or a test pattern does.
    """
    shows_cells = stats["contrast"] >= 1 and stats["object_length"] < 0.9
    return shows_cells and stats["sharpness"] < SOFT


def fine_detail(image: NDArray[Any]) -> tuple[float, float]:
    """The power in detail a few pixels wide, and the power that pixel noise adds to it.

    Gradients are taken between sums of 2 × 2 pixels. The same pixels with a chequerboard of signs
    have the same noise and almost none of the picture, so an empty field has no detail.
    """
    height, width = image.shape[0] // 2 * 2, image.shape[1] // 2 * 2
    a, b, c, d = (image[i:height:2, j:width:2].astype(np.float32) for i in (0, 1) for j in (0, 1))

    def power(values: NDArray[np.float32]) -> float:
        return sum(float(np.mean(np.diff(values, axis=axis) ** 2)) for axis in (0, 1))

    noise = power(a - b - c + d)
    return power(a + b + c + d) - noise, noise
