"""One self-contained OME-TIFF for each image, which may be a z-stack, and for each burst."""

import io
import re
import uuid
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import tifffile
from numpy.typing import NDArray

from ..errors import SessionError
from ..events import BurstBegun, Filmed, Imaged
from ..microscope import Frame, Optics


def image_name(image: Imaged) -> str:
    """A path within the session folder that any system takes. The number keeps it unique."""
    return f"images/{_file_name(image)}"


def burst_name(begun: BurstBegun) -> str:
    """The same for a burst."""
    return f"bursts/{_file_name(begun)}"


def _file_name(event: Imaged | BurstBegun) -> str:
    well, channel = (
        re.sub(r"[^A-Za-z0-9-]", "_", text)[:32] for text in (event.well, event.channel)
    )
    return f"{event.number:06d}_{well}_f{event.field:03d}_{channel}.ome.tif"


def encode_image(image: Imaged, pixels: NDArray[Any], optics: Optics) -> bytes:
    """The file's content: the raw pixels with their scale, place and exposure."""
    count = len(pixels) if pixels.ndim == 3 else 1
    about: dict[str, Any] = {"Plane": _planes(image, count)}
    if image.planes_z_um:
        about["Plane"]["PositionZ"] = list(image.planes_z_um)
    if count > 1:
        about["PhysicalSizeZ"] = round(image.z_offsets_um[1] - image.z_offsets_um[0], 6)
    return _encode(image, pixels, "ZYX"[-pixels.ndim :], about, optics)


def encode_burst(begun: BurstBegun, filmed: Filmed, frame: Frame, optics: Optics) -> bytes:
    """The same for a burst. Each frame has its time since the first."""
    assert isinstance(frame.data, np.ndarray)
    count = len(filmed.times_s)
    planes = _planes(frame, count) | {
        "DeltaT": [round(time_s - filmed.times_s[0], 4) for time_s in filmed.times_s],
        "DeltaTUnit": ["s"] * count,
    }
    about = {"Plane": planes, "TimeIncrement": begun.interval_ms / 1000, "TimeIncrementUnit": "s"}
    return _encode(begun, frame.data, "TYX", about, optics)


def read_film(path: Path, which: Sequence[int] | None = None) -> NDArray[Any]:
    """A burst's frames from its file: all of them, or those with these numbers."""
    try:
        frames = tifffile.imread(path, key=which)
    except (OSError, ValueError, IndexError) as error:
        raise SessionError(f"{path} is missing or damaged. Restore it.") from error
    return frames.reshape(-1, *frames.shape[-2:])


def _planes(taken: Imaged | Frame, count: int) -> dict[str, Any]:
    planes: dict[str, Any] = {
        "ExposureTime": [taken.exposure_ms] * count,
        "ExposureTimeUnit": ["ms"] * count,
    }
    for axis, place_um in zip("XYZ", (taken.x_um, taken.y_um, taken.z_um), strict=True):
        if place_um is not None:
            planes |= {f"Position{axis}": [place_um] * count, f"Position{axis}Unit": ["µm"] * count}
    return planes


def _encode(
    event: Imaged | BurstBegun,
    pixels: NDArray[Any],
    axes: str,
    about: dict[str, Any],
    optics: Optics,
) -> bytes:
    if pixels.dtype == np.float16:  # OME has no such type
        pixels = pixels.astype(np.float32)
    pixels = np.ascontiguousarray(pixels)
    metadata = {
        "axes": axes,
        "Name": f"{event.well} field {event.field}",
        # Derived from the content, so that the same run writes the same bytes.
        "UUID": str(uuid.uuid5(uuid.NAMESPACE_OID, f"{event!r} {zlib.crc32(pixels.data)}")),
        "Channel": {"Name": [event.channel]},
        **about,
    }
    if not optics.pixel_size_assumed:
        metadata |= {"PhysicalSizeX": optics.pixel_size_um, "PhysicalSizeY": optics.pixel_size_um}
    bit_depth = optics.depth_of(event.channel)
    if bit_depth and pixels.dtype.kind in "iu":
        metadata["SignificantBits"] = min(bit_depth, 8 * pixels.itemsize)
    buffer = io.BytesIO()
    tifffile.imwrite(buffer, pixels, photometric="minisblack", ome=True, metadata=metadata)
    return buffer.getvalue()
