"""Where a field's cells lie and what shape they have. Every channel is painted on this.

Places are complex numbers in µm from the picture's corner: column + 1j × row.
"""

from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray
from scipy import special

from .draws import generator

CELL_RADIUS_UM = 18.0
NUCLEUS_RADIUS_UM = 7.2
_ANGLES = np.linspace(-np.pi, np.pi, 257)


@dataclass(frozen=True)
class Scene:
    """All that decides a field's geometry. `cells` may give their numbers and places.

    `kin` may then give each one's founder, and its share of the founder's width.
    """

    key: tuple[object, ...]
    shape: tuple[int, int]
    pixel_size_um: float
    mean_cells: float
    size: float
    variation: float
    rounded_share: float
    cells: tuple[tuple[int, complex], ...] | None = None
    kin: tuple[tuple[int, float], ...] = ()


@dataclass(frozen=True, eq=False)
class Cell:
    """One cell. Its maps cover `window`, the part of the picture that it may reach.

    Attributes
    ----------
    number, founder
        Its value in the field's label image, and that of the cell whose looks it has inherited.
    rounded
        Whether it has let go of the glass, as dividing and dying cells do.
    outline_um
        The distance from the centre to the free edge, at evenly spaced angles.
    nucleus_axis, nucleus_aspect
        The nucleus' long half-axis as a vector, and the short one's length over it.
    pole
        The direction from the nucleus to the centrosome, in radians.
    places
        Each pixel's place relative to the centre.
    edge_um, envelope_um
        The distance inside the cell's edge and outside the nucleus' envelope; negative beyond.
    """

    number: int
    founder: int
    key: tuple[object, ...]
    pixel_size_um: float
    window: tuple[slice, slice]
    centre: complex
    rounded: bool
    outline_um: NDArray
    nucleus_axis: complex
    nucleus_aspect: float
    pole: float
    places: NDArray
    edge_um: NDArray
    envelope_um: NDArray

    def rng(self, purpose: str) -> np.random.Generator:
        """This cell's generator for one purpose."""
        return generator(*self.key, self.founder, purpose)

    def envelope_at(self, angles: NDArray) -> NDArray:
        """The distance from the centre to the nuclear envelope in these directions."""
        turned = angles - np.angle(self.nucleus_axis)
        return abs(self.nucleus_axis) / np.hypot(
            np.cos(turned), np.sin(turned) / self.nucleus_aspect
        )

    def in_cytoplasm(self, angles: NDArray, depths: NDArray) -> NDArray:
        """The places in these directions, from the envelope (depth 0) to the free edge (1)."""
        inner = self.envelope_at(angles)
        outer = np.interp(angles, _ANGLES, self.outline_um, period=2 * np.pi)
        return (inner + depths * (outer - inner)) * np.exp(1j * angles)

    @property
    def body(self) -> NDArray:
        """1 inside the cell and 0 outside."""
        return np.clip(self.edge_um / self.pixel_size_um + 0.5, 0, 1)

    @property
    def nucleus(self) -> NDArray:
        """1 inside the nucleus and 0 outside."""
        return special.expit(-self.envelope_um / (0.3 * self.pixel_size_um))

    @property
    def thickness(self) -> NDArray:
        """The cytoplasm's height: 1 beside the nucleus, falling to thin lamellae at the edge."""
        edge_um = np.maximum(self.edge_um, 0)
        inward = edge_um / (edge_um + np.maximum(self.envelope_um, 0) + 1e-3)
        return 0.22 * np.minimum(edge_um / 1.5, 1) + 0.78 * inward**1.3


@lru_cache(maxsize=2)
def lay_cells(scene: Scene) -> tuple[Cell, ...]:
    """A field's cells. Neighbours meet along a shared edge and never overlap."""
    rng = generator(*scene.key, "outlines")
    placed = enumerate(_centres(rng, scene), 1) if scene.cells is None else scene.cells
    cells, reaches = [], []
    # Each pixel's two smallest distances from a centre, in units of that cell's own radius.
    nearest, second = np.full((2, *scene.shape), 9, np.float32)
    for place, (number, centre) in enumerate(placed):
        founder, width = scene.kin[place] if scene.kin else (number, 1.0)
        # A cell of a sheet has its shape wherever the picture's edges are.
        own_rng = rng if scene.cells is None else generator(*scene.key, founder, "outline")
        own_scene = scene if width == 1 else replace(scene, size=scene.size * width)
        cell, reach, radius_um = _free_cell(own_rng, own_scene, number, founder, centre)
        if not (cell.edge_um > 0).any():
            continue
        window = cell.window
        np.minimum(second[window], np.maximum(reach, nearest[window]), out=second[window])
        np.minimum(nearest[window], reach, out=nearest[window])
        cells.append(cell)
        reaches.append((reach, radius_um))
    for cell, (reach, radius_um) in zip(cells, reaches, strict=True):
        own = reach == nearest[cell.window]
        rival = np.where(own, second[cell.window], nearest[cell.window])
        np.minimum(cell.edge_um, (rival - reach) / 2 * radius_um, out=cell.edge_um)
    return tuple(cells)


def first_centres(scene: Scene) -> list[complex]:
    """Where the cells of a scene lie that does not say so itself."""
    return _centres(generator(*scene.key, "outlines"), scene)


def class_draw(key: tuple[object, ...], number: int) -> float:
    """The random number that decides a cell's class."""
    return generator(*key, number, "class").random()


def label_images(scene: Scene) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
    """The true label images of the cells and of their nuclei."""
    cells, nuclei = np.zeros((2, *scene.shape), np.int32)
    for cell in lay_cells(scene):
        cells[cell.window][cell.edge_um > 0] = cell.number
        nuclei[cell.window][(cell.edge_um > 0) & (cell.envelope_um < 0)] = cell.number
    return cells, nuclei


def _centres(rng: np.random.Generator, scene: Scene) -> list[complex]:
    """Scattered centres, some beside a sister cell, and fewer where the field has no room."""
    if not scene.mean_cells:
        return []
    count = 1 + rng.poisson(max(scene.mean_cells - 1, 0))
    height_um, width_um = np.multiply(scene.shape, scene.pixel_size_um)
    margin_um = min(NUCLEUS_RADIUS_UM, height_um / 4, width_um / 4)
    gap_um = 1.4 * CELL_RADIUS_UM * scene.size
    placed = np.empty(0, complex)
    for across, down, chance, turn in rng.random((12 * count, 4)):
        place = complex(across * width_um, down * height_um)
        if len(placed) and chance < 0.3:
            place = placed[-1] + gap_um * (1 + chance) * np.exp(2j * np.pi * turn)
        inside = min(place.real, place.imag, width_um - place.real, height_um - place.imag)
        if inside > margin_um and (abs(placed - place) > gap_um).all():
            placed = np.append(placed, place)
            if len(placed) == count:
                break
    return placed.tolist()


def _free_cell(
    rng: np.random.Generator, scene: Scene, number: int, founder: int, centre: complex
) -> tuple[Cell, NDArray, NDArray]:
    """A cell as it would lie alone, each pixel's share of the way to its edge, and that way."""
    rounded = bool(rng.random() < scene.rounded_share)
    size = scene.size * np.exp(0.11 * scene.variation * rng.standard_normal())
    heading = rng.uniform(0, np.pi)
    aspect = rng.uniform(0.65, 0.9)
    nucleus_um = NUCLEUS_RADIUS_UM * size * (0.7 if rounded else 1) / np.sqrt(aspect)
    turned = _ANGLES - heading
    if rounded:
        outline_um = 1.55 * nucleus_um * (1 + 0.03 * np.cos(5 * turned))
    else:
        # An ellipse, shifted off the nucleus and drawn out into a few tapering corners.
        tips = rng.uniform(0, 2 * np.pi) + np.arange(5) * 1.257 + rng.normal(0, 0.35, 5)
        apart = abs((_ANGLES[:, None] - tips + np.pi) % (2 * np.pi) - np.pi)
        corners = np.exp(-np.hypot(apart, 0.08) / 0.25) @ rng.uniform(0, 0.65, 5)
        stretch = rng.uniform(0.05, 0.35) * np.cos(2 * turned)
        shift = 0.12 * np.cos(turned + rng.uniform(0, 2 * np.pi))
        outline_um = 0.86 * CELL_RADIUS_UM * size * np.exp(stretch + shift + corners)
    envelope_um = nucleus_um / np.hypot(np.cos(turned), np.sin(turned) / aspect)
    envelope_um *= 1 + 0.03 * np.cos(3 * turned + rng.uniform(0, 2 * np.pi))
    outline_um = np.maximum(outline_um, envelope_um + 2.5)

    step_um = scene.pixel_size_um
    rim = centre + (outline_um + 2) * np.exp(1j * _ANGLES)
    rows, columns = (
        slice(max(int(along.min() / step_um), 0), min(max(int(along.max() / step_um) + 2, 0), side))
        for along, side in zip((rim.imag, rim.real), scene.shape, strict=True)
    )
    down = np.arange(rows.start, rows.stop)[:, None] * step_um
    across = np.arange(columns.start, columns.stop) * step_um
    places = (across - centre + 1j * down).astype(np.complex64)
    distance_um = abs(places)
    sector = np.rint((np.angle(places) + np.pi) * (128 / np.pi)).astype(np.intp)
    radius_um = outline_um.astype(np.float32)[sector]
    outside_um = distance_um - envelope_um.astype(np.float32)[sector]
    cell = Cell(
        number=number,
        founder=founder,
        key=scene.key,
        pixel_size_um=step_um,
        window=(rows, columns),
        centre=centre,
        rounded=rounded,
        outline_um=outline_um,
        nucleus_axis=nucleus_um * np.exp(1j * heading),
        nucleus_aspect=aspect,
        pole=rng.uniform(0, 2 * np.pi),
        places=places,
        edge_um=radius_um - distance_um,
        envelope_um=outside_um,
    )
    # Counting from the envelope keeps a neighbour from taking a bite of the nucleus.
    cytoplasm_um = radius_um - distance_um + outside_um
    return cell, outside_um / cytoplasm_um, cytoplasm_um
