"""One self-contained OME-TIFF for each image, which may be a z-stack."""

import io
import re
import uuid
import zlib
from typing import Any

import numpy as np
import tifffile
from numpy.typing import NDArray

from ..events import Imaged
from ..microscope import Optics


def image_name(image: Imaged) -> str:
    """A path within the session folder that any system takes. The number keeps it unique."""
    well, channel = (
        re.sub(r"[^A-Za-z0-9-]", "_", text)[:32] for text in (image.well, image.channel)
    )
    return f"images/{image.number:06d}_{well}_f{image.field:03d}_{channel}.ome.tif"


def encode_image(image: Imaged, pixels: NDArray[Any], optics: Optics) -> bytes:
    """The file's content: the raw pixels with their scale, place and exposure."""
    if pixels.dtype == np.float16:  # OME has no such type
        pixels = pixels.astype(np.float32)
    pixels = np.ascontiguousarray(pixels)
    count = len(pixels) if pixels.ndim == 3 else 1
    plane: dict[str, Any] = {
        "ExposureTime": [image.exposure_ms] * count,
        "ExposureTimeUnit": ["ms"] * count,
    }
    for axis, place_um in zip("XYZ", (image.x_um, image.y_um, image.z_um), strict=True):
        if place_um is not None:
            plane |= {f"Position{axis}": [place_um] * count, f"Position{axis}Unit": ["µm"] * count}
    if image.planes_z_um:
        plane["PositionZ"] = list(image.planes_z_um)
    metadata = {
        "axes": "ZYX"[-pixels.ndim :],
        "Name": f"{image.well} field {image.field}",
        # Derived from the content, so that the same run writes the same bytes.
        "UUID": str(uuid.uuid5(uuid.NAMESPACE_OID, f"{image!r} {zlib.crc32(pixels.data)}")),
        "Channel": {"Name": [image.channel]},
        "Plane": plane,
    }
    if not optics.pixel_size_assumed:
        metadata |= {"PhysicalSizeX": optics.pixel_size_um, "PhysicalSizeY": optics.pixel_size_um}
    if count > 1:
        metadata["PhysicalSizeZ"] = round(image.z_offsets_um[1] - image.z_offsets_um[0], 6)
    bit_depth = optics.depth_of(image.channel)
    if bit_depth and pixels.dtype.kind in "iu":
        metadata["SignificantBits"] = min(bit_depth, 8 * pixels.itemsize)
    buffer = io.BytesIO()
    tifffile.imwrite(buffer, pixels, photometric="minisblack", ome=True, metadata=metadata)
    return buffer.getvalue()
