"""One field's images, and the cells in them."""

import math
from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..errors import InputError
from .custom import cells_of
from .glass import read_glass
from .picture import Picture
from .plate import Assumed, Reading
from .quality import why_unclear
from .scene import Regions
from .segmentation import (
    RING_DIAMETERS,
    Nuclei,
    Outlines,
    field_region,
    find_bodies,
    find_nuclei,
    find_outlines,
)
from .settings import Role, SegmentationSettings, Segmenter
from .sharing import run_all, shared
from .specks import are_like_specks, could_be_specks


class Field:
    """Lives for one measurement, and finds no more than that asks for.

    Parameters
    ----------
    original
        A field with the same settings. What it has found in the very same arrays is not found
        again.
    assumed
        What takes the place of the images' own guesses.
    """

    def __init__(
        self,
        images: Mapping[str, NDArray[Any]],
        roles: Mapping[str, Role],
        settings: SegmentationSettings,
        pixel_size_um: float,
        segmenter: Segmenter | None,
        original: "Field | None" = None,
        assumed: Assumed = Assumed(),  # noqa: B008 - frozen
    ) -> None:
        self.assumed = assumed
        self.images = {name: np.asarray(image) for name, image in images.items()}
        self._settings, self._pixel_size_um, self._segmenter = settings, pixel_size_um, segmenter
        shapes = {name: image.shape for name, image in self.images.items()}
        if len(set(shapes.values())) > 1:
            raise InputError(
                f"A field's channels differ in shape: {shapes}. "
                "Take them with the same binning and camera region."
            )
        self.pixels = math.prod(next(iter(shapes.values())))
        stained = [name for name in images if roles[name] != "transmitted"]
        self._original = original
        jobs = [partial(self._picture, name) for name in stained]
        self.pictures = dict(zip(stained, run_all(jobs, self.pixels), strict=True))
        self._roles = roles
        self._by_role = {roles[name]: picture for name, picture in self.pictures.items()}

    def _picture(self, channel: str) -> Picture:
        image = self.images[channel]
        background = self.assumed.backgrounds.get(channel)
        original = self._original
        is_same = original and original.images.get(channel) is image
        if original and is_same and original.assumed.backgrounds.get(channel) == background:
            return original.pictures[channel]
        return Picture(image, f"The {channel} image", background)

    def assuming(self, assumed: Assumed) -> "Field":
        """The same images with other assumptions. What those leave alone is shared."""
        settings = self._roles, self._settings, self._pixel_size_um, self._segmenter
        return Field(self.images, *settings, self, assumed)

    def reading(self) -> Reading:
        """What the images say about the plate's constants. Between nuclei, DNA shows the glass."""
        nuclei = self.nuclei if "nuclei" in self._by_role else None
        offset = self._by_role["nuclei"].background if nuclei else None
        glass = {
            name: read_glass(picture, nuclei, offset)
            for name, picture in self.pictures.items()
            if self._roles[name] != "nuclei"
        }
        if nuclei is None or self._settings.nucleus_diameter_um:
            return Reading(glass)
        are_tiny = could_be_specks(nuclei.diameter_px, self._pixel_size_um)
        are_narrow = are_like_specks(nuclei.diameter_px, self._pixel_size_um)
        return Reading(glass, nuclei.count, float(nuclei.diameter_px), are_tiny, are_narrow)

    @shared
    def nuclei(self) -> Nuclei:
        """The nuclei in the nuclei channel."""
        picture = self._by_role["nuclei"]
        original, plate_px = self._original, self.assumed.nucleus_px
        is_same = original and picture in original.pictures.values()
        if original and is_same and original.assumed.nucleus_px == plate_px:
            return original.nuclei
        return find_nuclei(picture, self._settings, self._pixel_size_um, plate_px)

    @shared
    def bodies(self) -> Nuclei:
        """The cells as far as the pattern shows them."""
        return find_bodies(self._by_role["pattern"], self._settings, self._pixel_size_um)

    @shared
    def _outlines(self) -> Outlines:
        nuclei = self.nuclei if "nuclei" in self._by_role else None
        return find_outlines(self._by_role["cells"], nuclei, self._settings, self._pixel_size_um)

    def outline_stats(self) -> dict[str, float]:
        """How well the outlines agree with a membrane stain, if they rest on that alone."""
        if self._segmenter or "cells" not in self._by_role:
            return {}
        _, agreement, contrast = self._outlines
        if agreement is None or contrast is None:
            return {}
        return {"outline_agreement": agreement, "outline_contrast": contrast}

    @property
    def doubt(self) -> str:
        """Why a run would call the field `unclear`, or nothing."""
        return why_unclear(self.assumed.as_stats() | self.outline_stats())

    @shared
    def labels(self) -> NDArray[np.integer]:
        """The cells' label image, from the best source at hand."""
        if self._segmenter:
            return cells_of(self._segmenter, self.images, self._roles)
        if "cells" in self._by_role:
            return self._outlines.labels
        if "nuclei" in self._by_role:
            return self.nuclei.labels(self._settings.cell_reach)
        return self.bodies.labels(self._settings.cell_reach / 2)

    def compartments(self) -> NDArray[np.uint8] | None:
        """1 in the nuclei and 2 in the rings, as readouts use them. None without that channel."""
        if "nuclei" not in self._by_role:
            return None
        distance = self.nuclei.distance
        parts = np.select([distance <= 0, distance <= RING_DIAMETERS], [1, 2])
        return (parts * (self.labels > 0)).astype(np.uint8)

    def cells(self) -> tuple[NDArray[np.int64], Regions]:
        """The cells' own numbers, and their regions numbered without gaps."""
        labels = self.labels
        starts = labels[:, 1:][labels[:, 1:] != labels[:, :-1]]
        ids = np.setdiff1d(np.append(labels[:, 0], starts), 0).astype(np.int64)
        if len(ids) and ids[-1] != len(ids):
            labels = np.searchsorted(ids, labels, side="right")
        return ids, Regions(np.ascontiguousarray(labels, np.int32), len(ids))

    def nuclear_weights(self) -> NDArray[np.float32] | None:
        """Weights by which a region's centre is that of its nucleus, if it has one."""
        if "nuclei" not in self._by_role or not self.nuclei.count:
            return None
        return (self.nuclei.distance < 0).astype(np.float32) + np.finfo(np.float32).eps

    def whole(self) -> tuple[NDArray[np.int64], Regions]:
        """The field as one region with the number 0. An empty field has no number."""
        pattern = self._by_role["pattern"]
        ids = np.zeros(0 if pattern.is_empty else 1, np.int64)
        return ids, Regions(field_region(pattern, self._settings, self._pixel_size_um), 1)
