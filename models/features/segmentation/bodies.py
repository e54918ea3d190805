"""Cells as far as the pattern channel shows them."""

import math
from dataclasses import replace

import numpy as np
from skimage.morphology import remove_small_holes

from ..components import connected
from ..kernels import Image, Labels, blur, dilate, shrink
from ..picture import Picture
from ..settings import SegmentationSettings
from ..specks import FAINT_PEAK, FAINT_WIDTH_PX, MOST_SPECKS, without_hot_pixels
from ..threshold import li_threshold
from .necks import cut_at_necks
from .seeds import WORKING_PX, Nuclei, maxima, only, typical_diameter

# Two bodies are cut apart if the neck's half-width falls short of both by this share of their size.
_NECK = 0.0525


def find_bodies(picture: Picture, settings: SegmentationSettings, pixel_size_um: float) -> Nuclei:
    """The stained bodies in a pattern image, which stand in for nuclei where those are lacking."""
    if picture.is_empty:
        return Nuclei.none(picture.level.shape)
    level = without_hot_pixels(picture.flattened, picture.resolution, 4)
    blobs = _blobs(level, picture.resolution, settings, pixel_size_um)
    # Specks of dust are few, small, close to the noise, and much fainter than the cells.
    peaks = maxima(blobs.seeds, shrink(level, blobs.factor))
    areas_px = np.bincount(blobs.seeds.ravel()) * blobs.factor**2
    dust = peaks < min(FAINT_PEAK * picture.resolution, 0.5 * peaks.max())
    dust &= areas_px < math.pi * FAINT_WIDTH_PX**2
    keep = ~dust | (np.count_nonzero(dust) > MOST_SPECKS)
    keep[0] = False
    seeds = only(blobs.seeds, keep)
    return replace(blobs, seeds=seeds, diameter_px=blobs.factor * typical_diameter(seeds))


def field_region(picture: Picture, settings: SegmentationSettings, pixel_size_um: float) -> Labels:
    """1 where a whole field is measured: everywhere but around blobs that its border cuts.

    Anything bright that the border cuts has a false shape, so here dust counts as a blob too.
    """
    if picture.is_empty:
        return np.ones(picture.level.shape, np.int32)
    blobs = _blobs(picture.level, picture.noise, settings, pixel_size_um)
    return blobs.away_from_border(picture.light)


def _blobs(
    level: Image, noise: float, settings: SegmentationSettings, pixel_size_um: float
) -> Nuclei:
    factor = max(2, round(math.sqrt(level.size) / 512))
    light = blur(shrink(level, factor), 1)
    # The root lets a cell's faint body count beside its bright organelles.
    root = np.sqrt(np.maximum(light, noise / 2))
    given = settings.nucleus_diameter_um
    size = max(2, given / pixel_size_um / factor) if given else dominant_size(root)
    coarser = max(1, min(round(size / WORKING_PX), min(root.shape) // 4))
    size, factor = min(size / coarser, max(root.shape)), factor * coarser
    light, root = shrink(light, coarser), shrink(root, coarser)
    root = blur(root, size / 8)
    root -= root.min()
    crest = dilate(root, round(size * 0.5))
    mask = root > np.maximum(0.55 * crest, 0.7 * li_threshold(root))
    mask = remove_small_holes(mask, max_size=int(4 * size**2))
    if settings.split_touching and not mask.all():
        seeds = cut_at_necks(mask, dip=_NECK * size)
    else:
        seeds = connected(mask)
    totals = np.bincount(seeds.ravel(), np.maximum(light, 0).ravel())
    totals[0] = 0
    least = 0.1 * np.average(totals, weights=np.sqrt(totals)) if totals.any() else 0
    seeds = only(seeds, totals > least)
    return Nuclei(seeds, factor, factor * typical_diameter(seeds), level.shape)


def dominant_size(image: Image) -> float:
    """The size of blob, in pixels, at which the image has the most contrast."""
    sizes, powers, factor = [], [], 1
    while not sizes or min(image.shape) >= 8:
        for sigma in (1, math.sqrt(2)):
            image, before = blur(image, sigma), image
            sizes.append(3.5 * sigma * factor)
            # Larger sizes are favoured a little, since a cell cut in pieces is the worse error.
            powers.append(np.mean(np.square(image - before)) * sizes[-1] ** 0.4)
        image, factor = shrink(image, 2), 2 * factor
    return sizes[np.argmax(powers)]
