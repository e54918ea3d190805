"""From the light that cells give off to a camera's counts."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray
from scipy import fft, ndimage

OFFSET = 100
READ_NOISE = 2.5
BIT_DEPTH = 12
# The blur in focus, and what each µm of defocus adds to it (standard deviations).
_SHARPEST_UM = 0.33
_BLUR_PER_DEFOCUS = 0.3
_BACKGROUND = 0.05
_VIGNETTE = 0.08


def photograph(
    layers: Mapping[float, NDArray],
    rng: np.random.Generator,
    *,
    photons: float,
    pixel_size_um: float,
    defocus_um: float,
    bit_depth: int,
    brightness: float = 1.0,
) -> NDArray:
    """Blur the light, add the medium's glow, and count it with `photons` for each unit of it.

    `layers` has the light by its height in µm. `brightness` scales it, and not the medium's glow.
    """
    blurred = [_blurred(one, defocus_um - z_um, pixel_size_um) for z_um, one in layers.items()]
    light = brightness * np.sum(blurred, axis=0)
    down, across = (np.linspace(-1, 1, side, dtype=np.float32) ** 2 for side in light.shape)
    mean = (np.maximum(light, 0) + _BACKGROUND) * photons
    mean *= 1 - _VIGNETTE / 2 * (down[:, None] + across)
    # Shot and read noise as one normal draw, which is several times quicker than a Poisson one.
    noise = np.sqrt(mean + READ_NOISE**2) * rng.standard_normal(light.shape, dtype=np.float32)
    counts = np.rint((OFFSET + mean + noise) * 2.0 ** (bit_depth - BIT_DEPTH))
    full = 2**bit_depth - 1
    return counts.clip(0, full).astype(np.min_scalar_type(full))


def _blurred(light: NDArray, defocus_um: float, pixel_size_um: float) -> NDArray:
    blur_px = float(np.hypot(_SHARPEST_UM, _BLUR_PER_DEFOCUS * defocus_um)) / pixel_size_um
    if blur_px < 8:
        return ndimage.gaussian_filter(light, blur_px, truncate=3)
    # A direct filter's time grows with the blur, and this one's does not.
    spectrum = ndimage.fourier_gaussian(fft.rfft2(light), blur_px, n=light.shape[1])
    return np.asarray(fft.irfft2(spectrum, light.shape))
