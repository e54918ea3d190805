"""Softer and dimmer copies of a field, which show what focus and brightness do to its features."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.distance import cdist
from skimage.filters import gaussian
from skimage.measure import block_reduce

from ..blocks import Block
from ..constants import Copies
from .measurer import Images, Measurer
from .metering import signal_of
from .picture import Picture
from .plate import Assumed

COPIES_VERSION = 2
"""Rises whenever the same images would give other copies, so that cached ones are not used."""


def measure_copies(
    measurer: Measurer,
    block: Block,
    images: Images,
    *,
    is_auto: bool = False,
    assumed: Assumed = Assumed(),  # noqa: B008 - frozen
) -> NDArray[np.float32] | None:
    """The value of `Block.copies` for a block of these images. None if they show no cells.

    `is_auto` says that the pattern's exposure is automatic, and `assumed` what the block was
    measured with.
    """
    window = _window(images, measurer.pattern)
    is_whole = window[measurer.pattern].shape == images[measurer.pattern].shape
    field = measurer.field(block.name, window, assumed=assumed)
    original = block if is_whole else measurer.measure_field(block.name, field)
    if not len(original):
        return None
    # The brightest cells are kept, and each is paired with the nearest cell of every copy.
    cells = np.argsort(-original.signal, kind="stable")[: Copies.most_cells]
    rows = [original.values[cells]]
    for number, copy in enumerate(_degraded(window, field.pictures, measurer.pattern, is_auto)):
        is_redrawn = number >= len(Copies.blurs_px) and not is_auto
        if is_redrawn and measurer.pattern in assumed.backgrounds:  # It is drawn on black.
            assumed = replace(assumed, backgrounds={**assumed.backgrounds, measurer.pattern: 0.0})
        changed = measurer.measure_field(
            block.name, measurer.field(block.name, copy, field, assumed)
        )
        if len(changed):
            apart = cdist(original.centres_px[cells], changed.centres_px)
            rows.append(changed.values[np.nan_to_num(apart).argmin(axis=1)])
        else:
            rows.append(np.full_like(rows[0], np.nan))
    return np.array(rows, np.float32)


def _degraded(
    images: Images, known: Mapping[str, Picture], pattern: str, is_auto: bool
) -> list[Images]:
    """The focus is lost in every channel at once, but only the pattern's brightness varies.

    `known` has the pictures that have been made of these images already.
    The noise has a fixed seed, so that a result depends on its images alone.
    """
    rng, copies = np.random.default_rng(0), []
    pictures = {name: known.get(name) or Picture(image) for name, image in images.items()}
    for blur_px, keeps_noise in Copies.blurs_px:
        copy = {}
        for name, image in images.items():
            soft = gaussian(image, blur_px, mode="reflect", preserve_range=True)
            if keeps_noise:
                soft += rng.normal(0, pictures[name].noise * pictures[name].unit, image.shape)
            copy[name] = soft.round().astype(np.int64) if image.dtype.kind in "ui" else soft
        copies.append(copy)
    if is_auto:
        return copies + [
            {**images, pattern: one} for one in _in_glow(images[pattern], pictures[pattern], rng)
        ]
    light = pictures[pattern].light
    for photons in Copies.peak_photons:
        counts = rng.poisson(light * photons) + rng.normal(0, Copies.read_noise, light.shape)
        copies.append({**images, pattern: counts.round().astype(np.int64)})
    return copies


def _in_glow(image: NDArray[Any], picture: Picture, rng: np.random.Generator) -> list[NDArray[Any]]:
    """Dim copies as a long exposure gives them, with most of their noise from the medium's glow."""
    signal, copies = signal_of(picture)[0], []
    for wanted in Copies.signals:
        factor = max(signal / wanted, Copies.least_dimming)
        noise = picture.resolution * picture.unit * np.sqrt(factor**2 - 1)
        noisy = image + rng.normal(0, noise, image.shape)
        copies.append(noisy.round().astype(np.int64) if image.dtype.kind in "ui" else noisy)
    return copies


def _window(images: Images, pattern: str) -> Mapping[str, NDArray[Any]]:
    """The tile of at most `Copies.window_px` square that holds most of the pattern's light."""
    image = images[pattern]
    light = block_reduce(image, Copies.window_px, np.sum, cval=image.min())
    tile = np.unravel_index(light.argmax(), light.shape)
    top, left = (
        max(0, min(int(place) * Copies.window_px, size - Copies.window_px))
        for place, size in zip(tile, image.shape, strict=True)
    )
    return {
        name: one[top : top + Copies.window_px, left : left + Copies.window_px]
        for name, one in images.items()
    }
