"""True outlines, from a stain of whole cells or of their membrane.

Between two cells a membrane stain is brightest and a whole-cell stain dimmest, so the cells are the
basins of a watershed on the stain or on its negative. The picture itself shows which kind it is.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy import ndimage
from skimage.morphology import h_maxima, reconstruction, remove_small_holes
from skimage.segmentation import expand_labels, watershed

from ..components import connected
from ..kernels import (
    Image,
    Labels,
    Mask,
    along_border,
    blur,
    dilate,
    enlarge,
    nearest,
    opened,
    shrink,
)
from ..picture import Picture
from ..settings import SegmentationSettings
from ..threshold import li_threshold
from . import membranes
from .bodies import dominant_size
from .seeds import Nuclei, maxima, only

_GRID_PX = 1024
# On the grid, a cell is at least about this wide.
_CELL_PX = 20
# A cell ends where the stain falls to this share of Li's threshold, or to so many times the noise.
_FAINTEST, _SIGMAS = 0.25, 3
# A cell's area is no less than this share of the typical one's.
_SMALLEST = 0.15
# Two summits are two cells if the root of the stain dips between them by this share of its mean.
_DIP = 0.04


class Outlines(NamedTuple):
    """The cells' label image, and how far it can be trusted where membranes alone gave it.

    Attributes
    ----------
    agreement
        How well the outlines and the membranes agree.
    contrast
        The membranes' median height over the noise.
    """

    labels: Labels
    agreement: float | None = None
    contrast: float | None = None


def find_outlines(
    picture: Picture, nuclei: Nuclei | None, settings: SegmentationSettings, pixel_size_um: float
) -> Outlines:
    """The cells. With `nuclei`, each cell has the number of its nucleus."""
    shape = picture.level.shape
    if picture.is_empty or (nuclei and not nuclei.count):
        return Outlines(np.zeros(shape, np.int32))
    factor = _grid_factor(picture, pixel_size_um)
    stain, noise = _on_grid(picture, factor)
    stain = membranes.without_spots(stain)
    body = _body(stain, noise)
    own = nuclei.labels() if nuclei else None
    found = None
    if membranes.is_membrane(stain, body):
        found = membranes.find_membranes(stain, noise, body, with_lines=not nuclei)
        known = None if own is None else _thinned(own, factor, stain.shape) > 0
        body = membranes.with_dark_insides(body, stain > _SIGMAS * noise, found.rims, known)
    if nuclei and own is not None:
        seeds = _thinned(own, factor, stain.shape)
        size = nuclei.diameter_px / factor
        body |= seeds > 0
        # A nucleus that the stain leaves dark is a pit, out of which its basin could not grow.
        seeds = np.asarray(expand_labels(seeds, size / 5), np.int32) * body  # pyright: ignore[reportArgumentType]
    else:
        given = settings.nucleus_diameter_um
        size = given / pixel_size_um / factor if given else None
        seeds, size = (
            membranes.inside_rims(found.rims, body, size) if found else _summits(stain, body, size)
        )
    # A nucleus, or the inside of a cell that shows only its rim, may be as dark as the glass.
    holes = connected(_filled(body) & ~body)
    body |= np.isin(holes, holes[(seeds > 0) & (holes > 0)])
    body = remove_small_holes(body, max_size=int(size**2 / 4))
    agreement = contrast = None
    if found and not nuclei:
        cells, agreement = membranes.between_membranes(found, seeds, body)
        contrast = float(np.median(found.ridges[found.rims])) / noise if found.rims.any() else 0.0
    else:
        height = found.ridges if found else -blur(stain, max(size / 20, 0.5))
        cells = np.asarray(watershed(height, seeds, mask=body), np.int32)
    if not nuclei:
        cells = _large_enough(_without_holes(cells))
    labels = cells.repeat(factor, 0).repeat(factor, 1)[: shape[0], : shape[1]]
    if factor > 1:
        labels = labels * (enlarge((cells > 0).astype(np.float32), factor, shape) >= 0.5)
    return Outlines(labels if own is None else np.where(own, own, labels), agreement, contrast)


def _grid_factor(picture: Picture, pixel_size_um: float) -> int:
    """Pixels much finer than the lens resolves add nothing but time, unless the cells are small."""
    most = max(min(picture.level.shape) // 16, 1)
    least = min(max(1, round(math.sqrt(picture.level.size) / _GRID_PX)), most)
    factor = min(max(least, int(0.6 / pixel_size_um)), most)
    if factor == least or not (body := _filled(_body(*_on_grid(picture, factor)))).any():
        return factor
    # A disc's mean distance from its rim is a sixth of its width.
    width_px = 6 * factor * float(nearest(~body)[0][body].mean() - 0.5)
    return min(max(least, round(width_px / _CELL_PX)), factor)


def _on_grid(picture: Picture, factor: int) -> tuple[Image, float]:
    """The smoothed stain on a coarser grid, and its noise."""
    noise = picture.resolution / factor / (2 * math.sqrt(math.pi))
    return blur(shrink(picture.flattened, factor), 1), noise


def _filled(body: Mask) -> Mask:
    return np.asarray(ndimage.binary_fill_holes(body), bool)


def _body(stain: Image, noise: float) -> Mask:
    """Where cells lie. The blur spreads a bright edge outwards, so that ends at half its height."""
    floor = max(_FAINTEST * li_threshold(stain), _SIGMAS * noise)
    stained = stain > floor
    beside_glass = dilate(-stain, 3) >= -floor
    return stained & ~(beside_glass & (stain < 0.5 * dilate(stain, 2)))


def _thinned(labels: Labels, factor: int, shape: tuple[int, ...]) -> Labels:
    rows, columns = (
        np.minimum(np.arange(count) * factor + factor // 2, side - 1)
        for count, side in zip(shape, labels.shape, strict=True)
    )
    return labels[np.ix_(rows, columns)]


def _summits(stain: Image, body: Mask, size: float | None) -> tuple[Labels, float]:
    """Seeds where the cells are thickest, and the size of a nucleus, in pixels."""
    if not body.any():
        return connected(body), size or 2.0
    root = np.sqrt(np.maximum(stain, 0))
    # A clump of cells looks like one large blob, but it is no wider at its typical pixel.
    size = size or max(min(0.6 * dominant_size(root), 3 * float(nearest(~body)[0][body].mean())), 2)
    # A nucleus that the stain leaves dark is a pit, and a valley between two cells is not.
    level = np.pad(np.full_like(root[1:-1, 1:-1], root.max()), 1).clip(root)
    filled = np.asarray(reconstruction(level, root, "erosion"), np.float32)
    # Whatever is under half a nucleus wide is an organelle, and no cell's summit.
    smooth = blur(opened(filled, round(size / 4)), max(size / 10, 1))
    summits = h_maxima(smooth, _DIP * float(smooth[body].mean()) + 1e-9)
    return connected(np.asarray(summits, bool) & body), size


def _without_holes(cells: Labels) -> Labels:
    """Each cell with whatever it alone surrounds."""
    holes = connected(cells == 0)
    own = cells.astype(np.float32)
    highest = maxima(holes, dilate(own, 1))
    top = own.max() + 1
    lowest = top - maxima(holes, dilate(np.where(cells, top - own, 0).astype(np.float32), 1))
    owners = np.where(highest == lowest, highest, 0).astype(np.int32)
    owners[along_border(holes)] = 0
    return cells + owners[holes]


def _large_enough(labels: Labels) -> Labels:
    areas = np.bincount(labels.ravel()).astype(float)
    areas[0] = 0
    typical = np.average(areas, weights=areas) if areas.any() else 0
    return only(labels, areas > _SMALLEST * typical)
