"""Drawn fields of nuclei whose number is known, with the faults of a real camera."""

import numpy as np
from scipy import ndimage

Random = np.random.Generator
# The pixel type, the offset, and the background's and a nucleus's photons a pixel, then the gain.
CAMERAS = {
    "16 bits": (np.uint16, 100, 50, 2000, 1),
    "16 bits, dim": (np.uint16, 100, 400, 300, 1),
    "8 bits": (np.uint8, 5, 40, 1200, 0.1),
    "8 bits, black": (np.uint8, -1, 50, 4000, 0.02),
}
FAULTS = ("none", "shading", "hot pixels", "dust")


def places(count: int, spacing: float, side: int, rng: Random) -> np.ndarray:
    """Up to `count` random centres that lie at least `spacing` apart and clear of the border."""
    centres = np.empty((0, 2))
    for centre in rng.uniform(spacing / 2, side - spacing / 2, (30 * count, 2)):
        if len(centres) < count and (np.hypot(*(centres - centre).T) >= spacing).all():
            centres = np.vstack([centres, centre])
    return centres


def paint(
    light: np.ndarray,
    centre: np.ndarray,
    radius: float,
    *,
    aspect: float = 1,
    angle: float = 0,
    lobes: int = 0,
    lobe_depth: float = 0,
    brightness: float = 1,
) -> None:
    """Draw one nucleus into `light`: an ellipse with a disc's area, whose rim may undulate."""
    reach = radius * np.sqrt(aspect) * (1 + lobe_depth) + 2
    box = tuple(
        slice(max(int(at - reach), 0), min(int(at + reach) + 1, size))
        for at, size in zip(centre, light.shape, strict=True)
    )
    rows, columns = np.ogrid[box]
    place = (rows - centre[0] + 1j * (columns - centre[1])) * np.exp(-1j * angle)
    place = place.real / np.sqrt(aspect) + 1j * place.imag * np.sqrt(aspect)
    rim = radius * (1 + lobe_depth * np.cos(lobes * np.angle(place)))
    light[box] = np.maximum(light[box], brightness * np.clip(rim - np.abs(place) + 0.5, 0, 1))


def scattered(count: int, radius: float, side: int, rng: Random) -> tuple[np.ndarray, int]:
    """Nuclei that differ in size, shape and brightness and may touch, and how many fitted in."""
    light, centres = np.zeros((side, side)), places(count, 2.2 * radius, side, rng)
    for centre in centres:
        size, aspect, angle, brightness = rng.uniform((1, 1, 0, 0.7), (1.1, 1.3, np.pi, 1.3))
        paint(light, centre, size * radius, aspect=aspect, angle=angle, brightness=brightness)
    return light, len(centres)


def photograph(light: np.ndarray, camera: str, fault: str, rng: Random) -> np.ndarray:
    """What one of the `CAMERAS` makes of `light`, with one of the `FAULTS`."""
    kind, offset, background, photons, gain = CAMERAS[camera]
    expected = background + photons * ndimage.gaussian_filter(light, 0.8)
    rows, columns = np.indices(light.shape, sparse=True)
    if fault == "shading":
        row, column = rng.uniform(0.2, 0.8, 2) * light.shape
        expected *= 0.5 + 0.7 * np.exp(
            -5 * ((rows - row) ** 2 + (columns - column) ** 2) / light.size
        )
    if fault == "dust":
        for width in (1.5, 2.5, 4):
            row, column = rng.uniform(0.05, 0.95, 2) * light.shape
            speck = np.exp(-((rows - row) ** 2 + (columns - column) ** 2) / (2 * width**2))
            expected += rng.uniform(3, 6) * np.sqrt(background) * speck
    image = offset + gain * rng.poisson(expected)
    if fault == "hot pixels":
        for row, column in rng.integers(0, light.shape, (40, 2)):
            heat = gain * photons * 10 ** rng.uniform(-1.5, 1.5)
            image = image.astype(float)
            image[row, column : column + rng.integers(1, 3)] += heat
    return np.clip(np.round(image), 0, np.iinfo(kind).max).astype(kind)


# Nuclei in a group, their length over their width, the distance between their centres in widths,
# and the number and depth of each one's lobes.
GROUPS = {
    "round, touching": (2, 1, 1, 0, 0),
    "round, pressed together": (2, 1, 0.8, 0, 0),
    "side by side": (2, 1.8, 1, 0, 0),
    "side by side, pressed together": (2, 1.8, 0.85, 0, 0),
    "three side by side": (3, 1.5, 0.95, 0, 0),
    "elongated": (1, 3.5, 0, 0, 0),
    "with a waist": (1, 1.3, 0, 2, 0.25),
    "three lobes": (1, 1, 0, 3, 0.25),
    "five lobes": (1, 1.2, 0, 5, 0.18),
}


def grouped(group: str, radius: float, rng: Random) -> tuple[np.ndarray, int]:
    """Eight of one of the `GROUPS` among eight plain nuclei, all grainy, and the number in all."""
    members, aspect, spacing, lobes, lobe_depth = GROUPS[group]
    light = np.zeros((round(28 * radius),) * 2)
    for k, place in enumerate(np.ndindex(4, 4)):
        centre, angle = (np.add(place, 0.5) * 7 * radius + rng.random(2)), rng.uniform(0, np.pi)
        if k % 2:
            paint(light, centre, radius, aspect=1.2, angle=angle)
            continue
        step = spacing * 2 * radius / np.sqrt(aspect) * np.array([-np.sin(angle), np.cos(angle)])
        for along in np.arange(members) - (members - 1) / 2:
            shape = {"aspect": aspect, "angle": angle, "lobes": lobes, "lobe_depth": lobe_depth}
            paint(light, centre + along * step, radius, brightness=rng.uniform(0.8, 1.2), **shape)
    grain = ndimage.gaussian_filter(rng.normal(size=light.shape), radius / 8)
    return light * np.exp(0.12 * grain / grain.std()), 8 + 8 * members
