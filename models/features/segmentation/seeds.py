"""The nuclei that were found, and the cell regions that grow from them."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from skimage.morphology import footprint_rectangle

from ..kernels import Image, Labels, Mask, along_border, enlarge, moments, nearest, shrink
from ..sharing import shared

WORKING_PX = 16
RING_DIAMETERS = 0.2
"""The width of the ring that stands for the cytoplasm, in nuclear diameters."""


@dataclass(frozen=True)
class Nuclei:
    """The nuclei of an image of `shape`, as found on a grid that is `factor` times coarser."""

    seeds: Labels
    factor: int
    diameter_px: float
    shape: tuple[int, ...]

    @classmethod
    def none(cls, shape: tuple[int, ...]) -> Self:
        """The result for an image without any."""
        return cls(np.zeros(shape, np.int32), 1, 1, shape)

    @property
    def count(self) -> int:
        """How many there are."""
        return int(self.seeds.max())

    @shared
    def _outside(self) -> tuple[Image, Labels]:
        return nearest(self.seeds > 0)

    @shared
    def distance(self) -> Image:
        """Each pixel's distance from the nearest nuclear rim, in diameters; negative inside."""
        signed = self._outside[0] - nearest(self.seeds == 0)[0]
        signed -= np.copysign(np.float32(0.5), signed)
        signed *= np.float32(self.factor / self.diameter_px)
        return enlarge(signed, self.factor, self.shape)

    def away_from_border(self, light: Image) -> Labels:
        """1 where the nearest blob is not a piece of one that lies mostly outside the image.

        Such pieces have false shapes. They stay if they hold most of the light.
        """
        total, centre, _ = moments(self.seeds, self.count, shrink(light, self.factor))
        place = (centre + 0.5) / self.seeds.shape
        piece = np.append(False, (np.abs(place - 0.5) > 0.3).any(axis=1))
        piece &= np.isin(np.arange(self.count + 1), along_border(self.seeds))
        if total[piece[1:]].sum() >= 0.75 * total.sum():
            return np.ones(self.shape, np.int32)
        return self._enlarged((~piece).astype(np.int32)[self._owners])

    def _enlarged(self, labels: Labels) -> Labels:
        wide = labels.repeat(self.factor, 1)[:, : self.shape[1]]
        return wide.repeat(self.factor, 0)[: self.shape[0]]

    @shared
    def _owners(self) -> Labels:
        return self.seeds.ravel().take(self._outside[1])

    def labels(self, reach: float = 0) -> Labels:
        """The nuclei, each grown by `reach` diameters or until it meets a neighbour."""
        cells = self._enlarged(self._owners)
        cells *= self.distance <= reach
        return cells


def typical_diameter(labels: Labels) -> float:
    """The diameter of a disc with the median area, where larger blobs count a little more."""
    widths = np.sqrt(np.sort(np.bincount(labels.ravel(), minlength=2)[1:]) * 4 / np.pi)
    return max(2, float(widths[np.searchsorted(widths.cumsum(), widths.sum() / 2)]))


def maxima(labels: Labels, image: Image) -> Image:
    """Each label's highest value, or 0 if that is higher. The background comes first, with 0."""
    highest, inside = np.zeros(labels.max() + 1, np.float32), labels > 0
    np.maximum.at(highest, labels[inside], image[inside])
    return highest


def square(side: int) -> Any:
    """The footprint of a square, for scikit-image's morphology."""
    return footprint_rectangle((side, side))


def only(labels: Labels, keep: Mask) -> Labels:
    """The labels for which `keep` is true, numbered again from 1."""
    return (keep.cumsum() * keep).astype(np.int32)[labels]
