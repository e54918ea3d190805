"""Z-stacks: the one picture that is measured, and the height at which a stack is sharpest."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .focus import fine_detail
from .kernels import shrink
from .settings import Projection

_SAMPLE_PX = 512
_TILE_PX = 128
_FAINTEST = 0.1
"""A change in detail of less than this share of the noise is not a focus."""


def flatten(image: NDArray[Any], measure: Projection = "max") -> NDArray[Any]:
    """One picture for a stack of planes. A picture is returned as it is."""
    if image.ndim == 2:
        return image
    if measure == "sharpest":
        return image[int(np.argmax(_details(image)[0]))]
    return image.mean(axis=0, dtype=np.float32) if measure == "mean" else image.max(axis=0)


def sharpest_plane(stack: NDArray[Any]) -> float | None:
    """Where a stack is sharpest, in planes from its first one. None if it shows no focus.

    Where that is the first or the last plane, the focus is taken to lie half a step beyond it.
    """
    details, noise = _details(stack)
    if not np.ptp(details) > _FAINTEST * noise:
        return None
    best = int(np.argmax(details))
    if best in (0, len(stack) - 1):
        return best + (0.5 if best else -0.5)
    low, top, high = np.log(np.maximum(details[best - 1 : best + 2], 1e-9))
    return best + float((high - low) / max(2 * (2 * top - low - high), 1e-9))


def _details(stack: NDArray[Any]) -> tuple[NDArray[np.float64], float]:
    """Each plane's fine detail, and the noise's. A large stack is judged by its busiest tiles."""
    tiles = [stack]
    if min(stack.shape[1:]) > _SAMPLE_PX:
        coarse = np.nan_to_num(stack[:, ::4, ::4].max(axis=0).astype(np.float32))
        busy = shrink(np.abs(np.diff(coarse, axis=0, append=coarse[-1:])), _TILE_PX // 4)
        busy = busy[: stack.shape[1] // _TILE_PX, : stack.shape[2] // _TILE_PX]
        chosen = np.argsort(-busy, axis=None, kind="stable")[: (_SAMPLE_PX // _TILE_PX) ** 2]
        corners = _TILE_PX * np.transpose(np.unravel_index(chosen, busy.shape))
        tiles = [stack[:, top : top + _TILE_PX, left : left + _TILE_PX] for top, left in corners]
    found = np.mean([[fine_detail(np.nan_to_num(one)) for one in tile] for tile in tiles], axis=0)
    return found[:, 0], float(found[:, 1].mean())
