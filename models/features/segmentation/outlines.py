"""True outlines, from a stain of whole cells or of their membrane.

Between two cells a membrane stain is brightest and a whole-cell stain dimmest, so the cells are the
basins of a watershed on the stain or on its negative. The picture itself shows which kind it is.
"""

import math

import numpy as np
from scipy import ndimage
from skimage.filters import apply_hysteresis_threshold, threshold_otsu
from skimage.morphology import dilation, h_maxima, opening, reconstruction, remove_small_holes
from skimage.segmentation import expand_labels, watershed

from ..components import connected
from ..kernels import Image, Labels, Mask, blur, enlarge, nearest, shrink
from ..picture import Picture
from ..settings import SegmentationSettings
from ..threshold import li_threshold
from .bodies import dominant_size
from .necks import cut_at_necks
from .seeds import Nuclei, only, square

_GRID_PX = 1024
# A cell ends where the stain falls to this share of Li's threshold, or to so many times the noise.
_FAINTEST, _SIGMAS = 0.25, 3
# A cell's area is no less than this share of the typical one's.
_SMALLEST = 0.15
# Two summits are two cells if the root of the stain dips between them by this share of its mean.
_DIP = 0.04


def find_outlines(
    picture: Picture, nuclei: Nuclei | None, settings: SegmentationSettings, pixel_size_um: float
) -> Labels:
    """The cells' label image. With `nuclei`, each cell has the number of its nucleus."""
    shape = picture.level.shape
    if picture.is_empty or (nuclei and not nuclei.count):
        return np.zeros(shape, np.int32)
    # Pixels much finer than the lens resolves add nothing but time.
    factor = max(1, round(math.sqrt(picture.level.size) / _GRID_PX), int(0.6 / pixel_size_um))
    factor = min(factor, max(min(shape) // 16, 1))
    stain = blur(shrink(picture.flattened, factor), 1)
    noise = picture.resolution / factor / (2 * math.sqrt(math.pi))
    body = _body(stain, noise)
    ridges = stain - np.asarray(opening(stain, square(7)), np.float32)
    is_membrane = _is_brightest_at_the_edge(stain, body)
    if nuclei:
        seeds = _on_grid(nuclei.labels(), factor, stain.shape)
        size = nuclei.diameter_px / factor
        body |= seeds > 0
        # A nucleus that the stain leaves dark is a pit, out of which its basin could not grow.
        seeds = np.asarray(expand_labels(seeds, size / 5), np.int32) * body  # pyright: ignore[reportArgumentType]
    else:
        given = settings.nucleus_diameter_um
        size = given / pixel_size_um / factor if given else None
        seeds, size = (
            _inside_ridges(ridges, body, size) if is_membrane else _summits(stain, body, size)
        )
    # A nucleus, or the inside of a cell that shows only its rim, may be as dark as the glass.
    holes = connected(_filled(body) & ~body)
    body |= np.isin(holes, holes[(seeds > 0) & (holes > 0)])
    body = remove_small_holes(body, max_size=int(size**2 / 4))
    height = ridges if is_membrane else -blur(stain, max(size / 20, 0.5))
    cells = np.asarray(watershed(height, seeds, mask=body), np.int32)
    if not nuclei:
        cells = _large_enough(cells)
    labels = cells.repeat(factor, 0).repeat(factor, 1)[: shape[0], : shape[1]]
    if factor > 1:
        labels = labels * (enlarge((cells > 0).astype(np.float32), factor, shape) >= 0.5)
    return np.where(own := nuclei.labels(), own, labels) if nuclei else labels


def _filled(body: Mask) -> Mask:
    return np.asarray(ndimage.binary_fill_holes(body), bool)


def _body(stain: Image, noise: float) -> Mask:
    """Where cells lie. The blur spreads a bright edge outwards, so that ends at half its height."""
    floor = max(_FAINTEST * li_threshold(stain), _SIGMAS * noise)
    stained = stain > floor
    beside_glass = dilation(~stained, square(7))
    return stained & ~(beside_glass & (stain < 0.5 * dilation(stain, square(5))))


def _is_brightest_at_the_edge(stain: Image, body: Mask) -> bool:
    """Whether it is a membrane stain. Without any free edge, its ridges are bright and narrow."""
    edge = body & dilation(~body, square(7))
    if edge.sum() < 0.05 * body.sum():
        fine = (stain - blur(stain, 4))[body]
        return bool(np.mean(fine**3) > 0)
    inner = body & ~edge
    return not inner.any() or bool(stain[edge].mean() > stain[inner].mean())


def _on_grid(labels: Labels, factor: int, shape: tuple[int, ...]) -> Labels:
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
    smooth = blur(filled, max(size / 10, 1))
    summits = h_maxima(smooth, _DIP * float(smooth[body].mean()) + 1e-9)
    return connected(np.asarray(summits, bool) & body), size


def _inside_ridges(ridges: Image, body: Mask, size: float | None) -> tuple[Labels, float]:
    """Seeds in the spaces that the membranes enclose, and the size of a nucleus, in pixels."""
    if not body.any():
        return connected(body), size or 2.0
    # A rim may be faint in places, whereas the grain inside a cell is faint throughout.
    bright = float(threshold_otsu(ridges[body]))
    is_rim = np.asarray(apply_hysteresis_threshold(ridges, 0.6 * bright, bright), bool)
    inside, enclosed = body & ~is_rim, _filled(body) & ~is_rim
    if inside.sum() < 0.3 * enclosed.sum():  # Only the rims are stained.
        inside = enclosed
    if not inside.any():
        return connected(body), size or 2.0
    size = size or max(3 * float(nearest(~inside)[0][inside].mean()), 2)
    return _large_enough(cut_at_necks(inside, share=0.5, least_area=size**2 / 2)), size


def _large_enough(labels: Labels) -> Labels:
    areas = np.bincount(labels.ravel()).astype(float)
    areas[0] = 0
    typical = np.average(areas, weights=areas) if areas.any() else 0
    return only(labels, areas > _SMALLEST * typical)
