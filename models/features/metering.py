"""A quick reading of a picture's exposure, made while the stage still stands at its field."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..exposure import Levels
from .clipping import clipping, full_scale, has_plateau
from .kernels import Mask, blur
from .picture import Picture, as_plane
from .threshold import li_threshold

_SIDE_PX = 512
_BRIGHTEST = 0.01
"""This share of the stained area may be clipped, as by a dividing cell or a speck of dirt."""
_GREATEST_OVERSHOOT = 5.0
_LEAST_SIGNAL = 1.0
"""In units of one pixel's noise. After a blur of 1 px, that is 3.5 standard deviations."""


def meter(
    image: NDArray[Any],
    *,
    exposure_ms: float,
    bit_depth: int | None,
    is_mean: bool = False,
    ceiling: float | None = None,
) -> Levels:
    """The levels of a raw picture, or of a stack that `is_mean` or not measured by its mean.

    Skipping pixels, unlike averaging them, keeps the noise and the clipping as they are.
    `ceiling` is that of the channel's earlier `Levels`, if any had one.
    """
    step = math.ceil(max(image.shape[-2:]) / _SIDE_PX)
    sample = image[..., ::step, ::step]
    brightest = as_plane(sample.max(axis=0) if sample.ndim == 3 else sample)
    picture = Picture(sample.mean(axis=0, dtype=np.float32) if is_mean else brightest)
    clipped = clipping(brightest, bit_depth)
    if picture.is_empty and clipped["clipped_area"] < 0.05:
        return Levels(exposure_ms, 0.0, 0.0)
    top = float(brightest.max())
    is_low_ceiling = top < full_scale(brightest, bit_depth) and has_plateau(brightest, bit_depth)
    found = top if is_low_ceiling else None
    signal, stained = signal_of(picture)
    if clipped["clipped_area"] > _BRIGHTEST * stained.mean():
        return Levels(exposure_ms, signal, overshoot(clipped["clipped_share"]), found)
    peak = np.quantile(brightest[stained] if stained.any() else brightest, 1 - _BRIGHTEST)
    limit = top if clipped["clipped_area"] else full_scale(brightest, bit_depth, ceiling)
    # The medium's glow grows with the exposure too, so it is counted with the peak.
    filled = float(peak) / limit
    return Levels(exposure_ms, signal, min(max(filled, 0.0), 0.99), found)


def signal_of(picture: Picture) -> tuple[float, Mask]:
    """The mean of the stained area over the background's noise, and that area."""
    smooth = blur(picture.level, 1)
    # Where cells are few and faint, Li's threshold would divide the noise.
    stained = smooth > max(li_threshold(smooth), _LEAST_SIGNAL * picture.resolution)
    signal = float(smooth[stained].mean()) / picture.resolution if stained.any() else 0.0
    return signal, stained


def overshoot(clipped_share: float) -> float:
    """A clipped picture's true peak over the camera's limit, by the pixels that are not clipped.

    The number of pixels above a brightness is taken to fall exponentially. `clipped_share` is its
    fall over the upper half of the range, and the true peak is where 1% of the clipped ones remain.
    """
    fall_per_range = -2 * math.log(min(clipped_share, 0.999))
    return min(1 + math.log(100) / fall_per_range, _GREATEST_OVERSHOOT)
