"""How high each cell lies, and how its light is spread over its depth."""

import math
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from .draws import generator
from .geometry import Cell

# The shares of the range of heights by which wells, fields and single cells differ.
_SHARES = (0.7, 0.2, 0.1)
_LAYER_UM = 1.0


def by_height(
    cell: Cell, well_key: tuple[object, ...], height_um: float, depth_um: float
) -> Iterator[tuple[float, NDArray | float]]:
    """The heights of the layers that a cell reaches, each with the share of its light there.

    A pixel's light comes evenly from the glass up to the cell's top. A cell is `depth_um` tall at
    its nucleus and thins towards its edge. Half that depth lies below the plate's nominal focus.
    """
    if not height_um and not depth_um:
        yield 0.0, 1.0
        return
    rngs = generator(*well_key, "level"), generator(*cell.key, "level"), cell.rng("level")
    lift = sum(share * rng.uniform(-1, 1) for share, rng in zip(_SHARES, rngs, strict=True))
    glass_um = height_um * lift - depth_um / 2
    tall_um = np.maximum(depth_um * cell.thickness, 1e-3)
    first, last = (math.floor(z / _LAYER_UM + 0.5) for z in (glass_um, glass_um + depth_um + 1e-3))
    for layer in range(first, last + 1):
        below, above = (
            np.clip(((layer + side) * _LAYER_UM - glass_um) / tall_um, 0, 1) for side in (-0.5, 0.5)
        )
        yield layer * _LAYER_UM, above - below
