"""Whether an image is fit to learn from.

Throwing out a real pattern is worse than learning from a poor image, since a whole class would go
unseen. So blur, crowding and dirt need two signs: an extreme value, and a break with the channel's
earlier images. What a plate always looks like is never a fault.
"""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from .clipping import clipping
from .components import components
from .kernels import Image, blur, shrink
from .picture import BLOCK_PX, Picture, as_plane
from .settings import Role
from .threshold import li_threshold

Stats = Mapping[str, float]

_WINDOW_PX = 512
_COVERED = 0.35
# Below this agreement with their membranes, drawn outlines overlap the true ones by under 0.85.
_LEAST_AGREEMENT = 0.5
# Below this height over the noise, drawn membranes lose more cells than they do without noise.
_LEAST_CONTRAST = 8


def image_stats(
    image: NDArray[Any],
    *,
    bit_depth: int | None,
    pixel_size_um: float,
    picture: Picture | None = None,
) -> dict[str, float]:
    """The numbers by which a raw image is judged. Brightness is in the camera's counts.

    `picture` is the image's, if that has been made already.

    Returns
    -------
    background, floor, noise
        The background's level, that of the darkest 2%, and the background's standard deviation.
    mean
        That of all pixels above the background, by which a time course measures bleaching.
    contrast
        The brightest structure over the least that stands out of the noise.
    has_structure, has_nuclear_structure
        1 if it holds more than noise, shading and dust, as a pattern and as a nuclei image.
    coverage, brightness
        The share of the field above Li's threshold, and its mean above the background.
    apart
        In a covered field, the share of the stain in objects of about the usual size.
    sharpness
        Detail of 1 to 2 px, less shot noise, over detail of 2 to 4 px.
    clipped_area, clipped_share
        Pixels at full scale, as a share of the field and of those above half scale.
    peak, rest_peak, object_*
        The top brightness, that away from the largest bright object, and that object's shape.
    """
    plane = as_plane(image)
    picture = picture or Picture(plane)
    threshold = li_threshold(picture.blocks)
    stained = picture.blocks[picture.blocks > threshold]
    coverage = stained.size / picture.blocks.size
    return {
        "background": picture.background,
        "floor": picture.background + float(np.quantile(picture.blocks, 0.02)) * picture.unit,
        "noise": picture.resolution * picture.unit,
        "contrast": picture.contrast,
        "brightness": float(stained.mean()) * picture.unit if stained.size else 0.0,
        "mean": float(picture.blocks.mean()) * picture.unit,
        "coverage": coverage,
        **({"apart": _share_apart(picture, threshold)} if coverage >= _COVERED else {}),
        "sharpness": _sharpness(picture, pixel_size_um),
        "has_structure": float(not picture.is_empty),
        "has_nuclear_structure": float(picture.may_hold_nuclei(pixel_size_um)),
        **clipping(plane, bit_depth),
        **_brightest_object(picture, pixel_size_um),
    }


def judge_quality(stats: Stats, role: Role, earlier: Sequence[Stats]) -> str:
    """``ok``, ``empty``, ``dirty``, ``saturated``, ``blurred``, ``crowded`` or ``unclear``.

    `earlier` holds the `image_stats` of the channel's recent good images.
    """
    if role == "transmitted":
        return "ok"  # None of these signs means the same in transmitted light.
    if not stats["has_nuclear_structure" if role == "nuclei" else "has_structure"]:
        return "saturated" if stats["clipped_area"] > 0.05 else "empty"
    if _is_dirty(stats, earlier):
        return "dirty"
    if _is_saturated(stats, earlier):
        return "saturated"
    if stats["sharpness"] < 0.35 and _against(stats, earlier, "sharpness") < 0.8:
        return "blurred"
    if _is_crowded(stats, role, earlier):
        return "crowded"
    return "unclear" if why_unclear(stats) else "ok"


def why_unclear(stats: Stats) -> str:
    """Why a field leaves open what its cells are, with the remedy. Nothing if it does not."""
    if "assumed_specks" in stats:
        return (
            "The blobs are as narrow as dust. If they are nuclei, set "
            "segmentation.nucleus_diameter_um."
        )
    if stats.get("outline_contrast", math.inf) < _LEAST_CONTRAST:
        return (
            "The membranes are too noisy to show the dimmer cells. Expose for longer, or add a "
            "nuclei channel."
        )
    if stats.get("outline_agreement", 1) < _LEAST_AGREEMENT:
        return "The membranes do not bear out the outlines. Add a nuclei channel, or a segmenter."
    return ""


def _usual(earlier: Sequence[Stats], name: str, quantile: float = 0.5) -> float:
    """NaN without earlier images, so that no comparison with it holds."""
    values = sorted(one[name] for one in earlier)
    return values[int(quantile * len(values))] if values else math.nan


def _against(stats: Stats, earlier: Sequence[Stats], name: str, quantile: float = 0.5) -> float:
    return stats[name] / (_usual(earlier, name, quantile) or math.nan)


def _is_dirty(stats: Stats, earlier: Sequence[Stats]) -> bool:
    """One object outshines the rest, and is a fibre or a clump among cells of the usual kind."""
    # Too much light raises the noise of the whole field, and dirt does not.
    if stats["object_share"] < 0.7 or _against(stats, earlier, "noise", 0.9) > 1.8:
        return False
    clipped = stats["clipped_area"] > 0.005
    glare = _against(stats, earlier, "peak", 0.9)
    among_cells = stats["rest_peak"] > 0.25 * _usual(earlier, "peak", 0.25)
    lead = stats["peak"] / (stats["rest_peak"] or math.inf)
    if stats["object_length"] > 0.6 and stats["object_slenderness"] > 8:
        return clipped or glare > 1.5 or (among_cells and lead > 1.5)
    if clipped and stats["object_area"] > 0.025:
        return among_cells
    larger_than_a_nucleus = stats["object_um"] > 20 and stats["object_area"] > 0.002
    return among_cells and larger_than_a_nucleus and min(glare, lead) > 2


def _is_saturated(stats: Stats, earlier: Sequence[Stats]) -> bool:
    area, share = stats["clipped_area"], stats["clipped_share"]
    if area > 0.002 and _against(stats, earlier, "noise", 0.9) > 2.5 and stats["coverage"] < 0.35:
        return share > 0.1
    return share > (0.3 if area > 0.015 else 0.6) or area > 0.15


def _is_crowded(stats: Stats, role: Role, earlier: Sequence[Stats]) -> bool:
    if stats["coverage"] < _COVERED:
        return False
    # A well may be far denser than the others, and is good while most of its nuclei lie apart.
    are_fused = stats.get("apart", 0) < 0.5
    if role == "nuclei" and are_fused and _against(stats, earlier, "coverage") > 1.6:
        return True
    # Cytoplasm may rightly cover a field. But where cells lie in heaps, no glass shows at all.
    lift = stats["floor"] - _usual(earlier, "floor", 0.9)
    return lift > 0.2 * max(_usual(earlier, "brightness"), stats["brightness"])


def _share_apart(picture: Picture, threshold: float) -> float:
    """The share of the stain in objects of up to three times the median area, as nuclei have.

    One that covers a tenth of the field is a heap, even if it is the only one.
    """
    factor = math.ceil(max(picture.level.shape) / _WINDOW_PX)
    image = blur(shrink(picture.level, factor), 0.7)
    areas = components((image > threshold).astype(np.int32))[2]
    areas = areas[areas >= BLOCK_PX**2]
    if not len(areas):
        return 0.0
    return float(areas[areas <= min(3 * np.median(areas), image.size / 10)].sum() / areas.sum())


def _sharpness(picture: Picture, pixel_size_um: float) -> float:
    """Detail of 1 to 2 px over detail of 2 to 4 px, where the latter is strongest.

    It is about 0.7 at a perfect edge, and falls towards 0.25 as all detail is lost.
    """
    # Pixels much finer than the lens resolves show even a sharp image as soft.
    window = shrink(_busiest_window(picture), min(max(1, int(0.5 / pixel_size_um)), 16))
    if min(window.shape) <= 16:
        return 1.0
    once = blur(window, 1)
    twice = blur(once, math.sqrt(3))
    inner = np.s_[4:-4, 4:-4]  # A blur is false next to the border.
    coarse = np.square(twice - blur(twice, math.sqrt(12)))[inner].copy()
    strength = blur(coarse, 3)
    strong = strength >= strength.max() / 4
    # Shot noise is strongest where the cells are, so it is measured there (Immerkær 1996).
    rough = np.diff(np.diff(window[3:-3, 3:-3], 2, axis=0), 2, axis=1)
    noise = np.mean(rough[strong] ** 2) / 36
    # White noise leaves 0.036 of its variance in the fine band. With a little less taken off,
    # an image that is too dim to tell counts as sharp.
    detail = np.mean((once - twice)[inner][strong] ** 2) - 0.033 * noise
    return math.sqrt(max(float(detail), 0) / (float(coarse[strong].mean()) + 1e-20))


def _busiest_window(picture: Picture) -> Image:
    tiles = shrink(np.abs(picture.blocks), _WINDOW_PX // BLOCK_PX)
    places = np.unravel_index(tiles.argmax(), tiles.shape)
    top, left = (
        max(0, min(int(place) * _WINDOW_PX, size - _WINDOW_PX))
        for place, size in zip(places, picture.level.shape, strict=True)
    )
    return picture.level[top : top + _WINDOW_PX, left : left + _WINDOW_PX].copy()


def _brightest_object(picture: Picture, pixel_size_um: float) -> dict[str, float]:
    """The largest object near the top brightness, and how bright the rest of the field is."""
    factor = math.ceil(max(picture.level.shape) / _WINDOW_PX)
    image = blur(shrink(picture.level, factor), 0.7)
    peak = float(image.max())
    labels, _, areas = components((image >= peak - 0.25 * abs(peak)).astype(np.int32))
    own = labels == areas.argmax() + 1
    length = math.sqrt(12 * np.linalg.eigvalsh(np.cov(np.nonzero(own), bias=True))[1] + 1)
    halo = ndimage.maximum_filter(own, 1 + 2 * round(4 + math.sqrt(areas.max()) / 20))
    return {
        "peak": peak * picture.unit,
        "rest_peak": float(image[halo == 0].max(initial=0)) * picture.unit,
        "object_share": float(areas.max() / areas.sum()),
        "object_area": float(areas.max() / image.size),
        "object_um": math.sqrt(areas.max() * 4 / math.pi) * factor * pixel_size_um,
        "object_length": length / min(image.shape),
        "object_slenderness": length**2 / float(areas.max()),
    }
