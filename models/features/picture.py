"""One channel's image, freed of the camera: its gain, offset, bit depth and hot pixels."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import ndimage

from ..compiled import kernel
from ..errors import InputError
from .kernels import Image, Table, blur, enlarge, shrink
from .sharing import shared
from .specks import Spot, could_be_dust, lone_spots, narrowest_nucleus_px, without_hot_pixels

MAX_PIXELS = 2**27
BLOCK_PX = 4
OCTAVE_GRIDS = (1, 1, 2, 4, 8)
_ROUNDING_NOISE = 1 / math.sqrt(12)


def as_plane(image: ArrayLike, what: str = "The image") -> NDArray[Any]:
    """`image` as one plane of real numbers, with the median in place of NaN and infinity."""
    plane = np.asarray(image)
    if plane.ndim != 2 or plane.size == 0 or plane.dtype.kind not in "buif":
        raise InputError(
            f"{what} has shape {plane.shape} and type {plane.dtype}. "
            "Give one grey plane of numbers, rows × columns."
        )
    if plane.size > MAX_PIXELS:
        raise InputError(
            f"{what} has {plane.size:,} pixels; the limit is {MAX_PIXELS:,}. Cut it into fields."
        )
    if plane.dtype.kind == "f" and not (finite := np.isfinite(plane)).all():
        return np.where(finite, plane, np.median(plane[finite]) if finite.any() else 0)
    return plane


class Picture:
    """An image in units that do not depend on exposure.

    Parameters
    ----------
    background
        In the camera's counts, if it is known. Otherwise it is guessed from the image.

    Attributes
    ----------
    level
        The pixels less the background, as a share of the image's range. Noise goes below 0.
    light
        `level` without its negative values.
    noise
        The background's standard deviation, in the same units.
    resolution
        The noise, or the error of rounding to whole counts if that is larger.
    unit, background
        In the camera's counts: what 1 in `level` stands for, and what 0 does.
    blocks
        `level`, averaged over blocks of `BLOCK_PX`.
    lowest, plain_blocks
        The lowest count, and `blocks` with that taken off in place of the background.
    """

    def __init__(
        self, image: ArrayLike, what: str = "The image", background: float | None = None
    ) -> None:
        plane = as_plane(image, what)
        low = float(plane.min())
        self.unit = float(plane.max()) - low or 1.0
        scaled = np.empty(plane.shape, np.float32)
        # In double precision, so that the same scene at another gain gives the very same numbers.
        for top in range(0, len(plane), 64):
            rows = np.subtract(plane[top : top + 64], low, dtype=np.float64)
            np.divide(rows, self.unit, out=scaled[top : top + 64], casting="same_kind")
        blocks = shrink(scaled, BLOCK_PX)
        self.noise = max(_noise(scaled, blocks), 1e-6)
        rounding = _ROUNDING_NOISE / self.unit if plane.dtype.kind in "ui" else 0
        self.resolution = max(self.noise, rounding)
        self.lowest = low
        self.plain_blocks = blocks
        if background is not None:
            zero = (background - low) / self.unit
            scaled -= np.float32(zero)
        elif (shading := _shading(blocks, self.noise)) is None:
            zero = _darkest_mode(blocks, self.noise / BLOCK_PX)
            scaled -= np.float32(zero)
        else:
            rows, columns = (_powers(size).astype(np.float32) for size in plane.shape)
            scaled -= rows @ (shading.astype(np.float32) @ columns.T)
            zero = float(shading[0, 0])
        self.background = low + zero * self.unit
        self.level: Image = np.empty_like(scaled)
        _despeckle(scaled, np.float32(6 * self.noise), self.level)
        self.blocks = shrink(self.level, BLOCK_PX)
        self.light: Image = np.maximum(self.level, 0, out=scaled)

    @shared
    def blurs(self) -> list[tuple[Image, Image]]:
        """`level` blurred by 0 and 1 px, 1 and 2, and so on to 16, on the `OCTAVE_GRIDS`."""
        pairs = [(self.level, blur(self.level, 1))]
        for grid in OCTAVE_GRIDS[1:]:
            fine = shrink(pairs[-1][1], min(grid, 2))
            pairs.append((fine, blur(fine, math.sqrt(3))))
        return pairs

    @shared
    def contrast(self) -> float:
        """How far the brightest structure stands above smooth shading. It counts from 1."""
        return float(_prominence(self.blocks, self.resolution).max())

    @shared
    def flattened(self) -> Image:
        """`level` without shading that is not quadratic, if bare glass shows how it runs."""
        shading = _surface_of_glass(self.blocks, self.resolution)
        rest, span = self.blocks - shading, np.ptp(shading)
        bare = np.abs(rest) < self.resolution + 0.03 * span
        if bare.mean() < 0.7 or span < self.resolution / 2:
            return self.level
        return self.level - enlarge(shading, BLOCK_PX, self.level.shape)

    @shared
    def spots(self) -> list[Spot] | None:
        """The image's structures, or None if they are too many or too large to be dust."""
        stands_out = _prominence(self.blocks, self.resolution) >= 1
        if not stands_out.any():
            return []
        if not could_be_dust(stands_out, BLOCK_PX):
            return None
        level = without_hot_pixels(self.level, self.resolution, 4)
        stands_out = _prominence(shrink(level, BLOCK_PX), self.resolution) >= 1
        return lone_spots(level, stands_out, BLOCK_PX, self.resolution)

    @property
    def is_empty(self) -> bool:
        """Whether the image holds nothing but noise, shading, hot pixels and a few faint specks."""
        return self.spots is not None and all(spot.is_faint for spot in self.spots)

    def may_hold_nuclei(self, pixel_size_um: float) -> bool:
        """Whether anything in the image is bright and wide enough to be a nucleus."""
        least_px = narrowest_nucleus_px(pixel_size_um)
        return self.spots is None or any(
            not spot.is_faint and spot.width_px >= least_px for spot in self.spots
        )


def _prominence(blocks: Image, noise: float) -> Image:
    """How far each block stands above smooth shading. From 1 up, it is more than noise."""
    shading = _smooth_surface(blocks)
    rest = blocks - shading
    misfit = 0.1 * float(np.ptp(shading))
    return np.maximum(rest / (2.5 * noise + misfit), blur(rest, 1) / (noise + misfit))


def _noise(scaled: Image, blocks: Image) -> float:
    """The noise of the darker blocks, from differences in which gradients cancel."""
    rows, columns = (size // BLOCK_PX for size in scaled.shape)
    if not rows or not columns:
        return 0.0
    step = max(1, rows // 64)
    cut = scaled[: rows * BLOCK_PX, : columns * BLOCK_PX].reshape(rows, BLOCK_PX, columns, BLOCK_PX)
    across = cut[::step, :2] - cut[::step, 2:]
    power = np.square(across[..., :2] - across[..., 2:]).sum(axis=1)
    means = blocks[:rows:step, :columns]
    darker = np.sort((power[..., 0] + power[..., 1])[means <= max(means.mean(), means.min())])
    # Edges and hot pixels are in the top tenth. The rest holds 0.83 of Gaussian noise's variance.
    return math.sqrt(darker[: math.ceil(0.9 * len(darker))].mean() / 16 / 0.83)


def _darkest_mode(blocks: Image, noise: float) -> float:
    """The darkest common value. In a confluent field the commonest one would be cytoplasm."""
    values = blocks[:: max(1, len(blocks) // 128)].ravel().astype(np.float64)
    low, high = values.min(), values.mean()
    if high - low < 1e-7:
        return float(high)
    width = max(noise, (high - low) / 50)
    bins = ((values[values < high + 3 * width] - low) * (4 / width)).astype(np.intp)
    density = ndimage.gaussian_filter1d(np.bincount(bins).astype(float), 4, mode="constant")
    falls = np.append(density[1:] < density[:-1], True)
    peak = low + (np.argmax(falls & (density >= 0.25 * density.max())) + 0.5) * width / 4
    return float(
        np.average(values, weights=np.exp(-0.5 * np.minimum(((values - peak) / width) ** 2, 200)))
    )


def _shading(blocks: Image, noise: float) -> Table | None:
    """The coefficients of a quadratic background, if bare background shows all over the image."""
    if min(blocks.shape) < 32:
        return None
    steps = [size // 32 for size in blocks.shape]
    rows, columns = (
        _powers(size)[step // 2 :: step] for size, step in zip(blocks.shape, steps, strict=True)
    )
    values = blocks[steps[0] // 2 :: steps[0], steps[1] // 2 :: steps[1]].ravel()
    terms = np.kron(rows, columns)
    bare, fit, scatter = np.ones(len(values), bool), np.zeros(9), 0.0
    for _ in range(10):
        known = terms[bare]
        fit = np.linalg.solve(known.T @ known + 1e-9 * np.eye(9), known.T @ values[bare])
        rest = values - terms @ fit
        # Cells only add light, so the scatter below the surface is the background's own.
        scatter = math.sqrt(2 * np.mean(np.minimum(rest[bare], 0) ** 2))
        bare = rest <= max(1.5 * scatter, noise / 2)
    ninths = [
        part
        for band in np.array_split(bare.reshape(len(rows), -1), 3)
        for part in np.array_split(band, 3, axis=1)
    ]
    if min(part.mean() for part in ninths) < 0.2 or scatter > noise + 0.05 * np.ptp(terms @ fit):
        return None
    return np.asarray(fit, float).reshape(3, 3)


def _powers(size: int, count: int = 3) -> Table:
    """The first powers of the place along an axis, which runs from -1 to 1."""
    return np.vander((2 * np.arange(size) + 1) / size - 1, count, increasing=True)


@kernel
def _despeckle(image: Image, margin: np.float32, out: Image) -> None:
    """Lower hot pixels, which are far sharper than any lens makes a spot, to their neighbours."""
    height, width = image.shape
    for r in range(height):
        above = image[r - 1 if r else min(1, height - 1)]
        below = image[r + 1 if r + 1 < height else max(r - 1, 0)]
        row, target = image[r], out[r]
        for c in range(width):
            target[c] = row[c]
            if row[c] > np.float32(10) * abs(above[c]) + margin:
                around = max(above[c], below[c])
                if c:
                    around = max(around, row[c - 1])
                if c + 1 < width:
                    around = max(around, row[c + 1])
                if row[c] > np.float32(10) * abs(around) + margin:
                    target[c] = around


def _smooth_surface(blocks: Image) -> Image:
    """The least-squares polynomial surface, of a degree too low to follow a cell."""
    rows, columns = (
        np.linalg.qr(_powers(size, 1 + min(4, size // 6)))[0].astype(np.float32)
        for size in blocks.shape
    )
    return np.asarray(rows @ (rows.T @ blocks @ columns) @ columns.T, np.float32)


def _surface_of_glass(blocks: Image, noise: float) -> Image:
    """Like `_smooth_surface`, but fitted only to the blocks that hold no cell."""
    # One degree for every 64 px, since in a small image a higher one could follow a single cell.
    rows, columns = (_powers(size, 1 + min(4, size // 16)) for size in blocks.shape)
    down, across = (np.s_[:: max(1, size // 32)] for size in blocks.shape)
    terms, values = np.kron(rows[down], columns[across]), blocks[down, across].ravel()
    bare, fit = np.ones(len(values), bool), np.zeros(terms.shape[1])
    for _ in range(8):
        known = terms[bare]
        fit = np.linalg.solve(known.T @ known + 1e-9 * np.eye(len(fit)), known.T @ values[bare])
        rest = values - terms @ fit
        # Cells only add light, so the scatter below the surface is the glass's own.
        bare = rest <= max(2 * math.sqrt(2 * np.mean(np.minimum(rest[bare], 0) ** 2)), noise / 2)
    return np.asarray(rows @ fit.reshape(rows.shape[1], -1) @ columns.T, np.float32)
