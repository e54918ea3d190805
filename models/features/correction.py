"""The correction of a camera's dark current and of uneven light."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..errors import InputError
from .picture import as_plane

# A pixel is hot if it stands this many standard deviations above the dark frame and its neighbours.
_HOT_SIGMAS = 8
_SAME_EXPOSURE = 0.25


def correct(
    image: NDArray[Any], dark: NDArray[Any] | None, flat: NDArray[Any] | None
) -> NDArray[Any]:
    """`image` less the `dark` frame, with the shading of the `flat` frame divided out."""
    if dark is None and flat is None:
        return image
    for name, frame in (("dark", dark), ("flat", flat)):
        if frame is not None and frame.shape != image.shape:
            raise InputError(
                f"The {name} image has shape {frame.shape}, and the camera's has {image.shape}. "
                "Take it again with the same binning and camera region."
            )
    result = _less_dark(image, dark)
    if flat is not None:
        gain = _less_dark(as_plane(flat), dark)
        typical = np.median(gain)
        if typical <= 0:
            raise InputError(
                "The flat image is no brighter than the dark one. Take it of an evenly lit sample."
            )
        # Where next to no light arrives, dividing would turn noise into objects.
        result /= np.where(gain > 0.05 * typical, gain / typical, 1)
    return result


def _less_dark(image: NDArray[Any], dark: NDArray[Any] | None) -> NDArray[np.float32]:
    """The image less the dark frame, whose hot pixels are scaled to the image's own exposure.

    The camera's offset is the same at any exposure, but a hot pixel's charge grows with it. How far
    those pixels stand out in the image gives the factor, so neither exposure need be known.
    """
    if dark is None:
        return image.astype(np.float32)
    dark = as_plane(dark).astype(np.float32)
    result = image.astype(np.float32) - dark
    sample = dark.ravel()[:: max(1, dark.size // 50_000)]
    level = np.median(sample)
    # A normal variable's median size is 0.674 of its standard deviation.
    margin = _HOT_SIGMAS * np.median(np.abs(sample - level)) / 0.674
    places = np.nonzero(dark > level + margin)
    excess = _above_neighbours(dark, places)
    if (is_hot := excess > margin).sum() >= 3:
        places, excess = (places[0][is_hot], places[1][is_hot]), excess[is_hot]
        left = np.median(_above_neighbours(result, places) / excess)
        if abs(left) > _SAME_EXPOSURE:
            result[places] -= max(left, -1) * excess
    return result


def _above_neighbours(image: NDArray[np.float32], places: tuple[NDArray[Any], ...]) -> NDArray[Any]:
    rows, columns = places
    around = [
        image[(rows + down) % image.shape[0], (columns + across) % image.shape[1]]
        for down, across in ((-1, 0), (1, 0), (0, -1), (0, 1))
    ]
    return image[places] - np.median(around, axis=0)
