"""Reading a file that holds one picture, or the planes of one channel's z-stack."""

from os import PathLike
from pathlib import Path

import numpy as np
import tifffile
from numpy.typing import NDArray

from ..errors import InputError
from ..plan.limits import MAX_PLANES, MAX_STACK_PIXELS
from .image_files import (
    ImageHeader,
    SeveralPlanesError,
    decoded,
    explained,
    read_header,
    read_image,
)
from .tiff_tags import read_stated

# tifffile's names for the axis of a stack that does not say what its planes are.
_UNNAMED_AXES = ("IYX", "QYX")


def read_planes(path: str | PathLike[str]) -> NDArray:
    """A picture as rows × columns, or a z-stack as planes × rows × columns."""
    try:
        return read_image(path)
    except SeveralPlanesError:
        header, path = read_stack_header(path), Path(path)
    with explained(path), tifffile.TiffFile(path) as tiff:
        if len(tiff.pages) == 1:
            return tiff.series[0].asarray()
        stack = np.empty((header.planes, *header.shape), header.dtype)
        for number in range(header.planes):
            stack[number] = decoded(tiff.pages[number].aspage(), path)
        return stack


def read_stack_header(path: str | PathLike[str]) -> ImageHeader:
    """Like `read_header`, but a z-stack is taken too."""
    try:
        return read_header(path)
    except SeveralPlanesError:
        path = Path(path)
        with explained(path), tifffile.TiffFile(path) as tiff:
            series, first = tiff.series[0], tiff.pages.first
            if series.axes not in ("ZYX", *_UNNAMED_AXES) or len(tiff.series) > 1:
                raise
            if series.shape[0] > MAX_PLANES or series.size > MAX_STACK_PIXELS:
                raise InputError(
                    f"{path} has {series.shape[0]} planes and {series.size:,} pixels, and the "
                    f"limits are {MAX_PLANES} and {MAX_STACK_PIXELS:,}. Keep fewer planes."
                ) from None
            if 1 < len(tiff.pages) < series.shape[0]:
                raise ValueError("it is cut short") from None
            planes, rows, columns = series.shape
            return ImageHeader(
                (rows, columns), np.dtype(series.dtype), read_stated(tiff, first), planes
            )
