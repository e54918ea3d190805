"""One painter for each location pattern and marker.

A painter gives a cell's brightness before the microscope blurs it, scaled so that its bright
parts come out near 1.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage, special

from ...plan.synthetic import Pattern
from .draws import texture
from .geometry import Cell

# Curves are drawn as points this far apart, in pixels.
_STEP_PX = 0.7


@dataclass(frozen=True)
class Habit:
    """How one cell departs from the textbook.

    Attributes
    ----------
    plenty
        How much of the structure it has, around 1.
    stress
        From 0 to 1. Stress fragments mitochondria and the Golgi, gathers vesicles at the
        centrosome and dissolves microtubules, so that one pattern comes to resemble another.
    """

    plenty: float
    stress: float


def dna(cell: Cell) -> NDArray:
    """Mottled chromatin, dimmer over the nucleoli and brighter once it has condensed."""
    mottle = _texture(cell, cell.rng("dna"), 0.7)
    if cell.rounded:
        return cell.nucleus * np.maximum(1.5 + 0.3 * mottle, 0.3)
    return cell.nucleus * _dome(cell) * (1 + 0.11 * mottle) * (1 - 0.4 * _nucleolar(cell))


def lysosome_marker(cell: Cell, habit: Habit) -> NDArray:
    """The reference marker. It stains the very spots in which `lysosomes` sit."""
    return _puncta(cell, "lysosomes", cell.rng("marker"), habit) + 0.08 * cell.thickness


def nucleus(cell: Cell, habit: Habit) -> NDArray:
    mottle = 0.07 * habit.plenty * _texture(cell, cell.rng("nucleus"), 0.9)
    return 0.9 * cell.nucleus * _dome(cell) * (1 + mottle) * (1 - 0.55 * _nucleolar(cell))


def nucleoli(cell: Cell, habit: Habit) -> NDArray:
    grain = 1 + 0.12 * _texture(cell, cell.rng("nucleoli"), 0.7)
    return (
        cell.nucleus * grain * (1.25 * _nucleolar(cell) + 0.14 / habit.plenty + 0.7 * habit.stress)
    )


def cytoplasm(cell: Cell, habit: Habit) -> NDArray:
    grain = 1 + 0.06 * habit.plenty * _texture(cell, cell.rng("cytoplasm"), 1.0)
    return 0.8 * cell.thickness * grain * (1 - 0.72 * (1 - habit.stress) * cell.nucleus)


def membrane(cell: Cell, habit: Habit) -> NDArray:
    """An even sheet seen from above, and a bright rim with ruffles seen from the side."""
    rng = cell.rng("membrane")
    ruffles = np.exp(0.35 * _texture(cell, rng, 2.5))
    rim = np.exp(-np.square((cell.edge_um - 0.5) / max(0.8, cell.pixel_size_um)))
    sheet = 0.22 * (1 + 0.14 * _texture(cell, rng, 1.0)) + 0.4 * habit.stress * cell.thickness
    return 0.8 * habit.plenty * (1 - habit.stress) * rim * ruffles + sheet


def er(cell: Cell, habit: Habit) -> NDArray:
    """The nuclear envelope, sheets around it, and a net of tubules out to the edge."""
    rng = cell.rng("er")
    net = np.exp(-np.square(_texture(cell, rng, 1.1) / (0.38 + 1.6 * habit.stress)))
    thickness = cell.thickness
    sheets = 0.3 * habit.plenty * thickness**2 * np.exp(0.35 * _texture(cell, rng, 2.5))
    envelope = 0.35 * np.exp(-np.square(cell.envelope_um / 0.6))
    return (0.75 * net * thickness**0.6 + sheets) * (1 - 0.85 * cell.nucleus) + envelope


def golgi(cell: Cell, habit: Habit) -> NDArray:
    """A ribbon of stacks that caps one side of the nucleus; scattered in a rounded cell."""
    rng = cell.rng("golgi")
    count = 3 + rng.poisson(7 * habit.plenty + 18 * habit.stress)
    spread = 3 if cell.rounded else 0.4 * habit.plenty + 1.8 * habit.stress
    angles = rng.normal(cell.pole, spread, count)
    starts = cell.in_cytoplasm(angles, rng.uniform(0.08, 0.4 + 0.3 * habit.stress, count))
    headings = angles + rng.choice([-np.pi / 2, np.pi / 2], count) + rng.normal(0, 0.6, count)
    lengths_um = rng.uniform(1.5, 5, count) * (1 - 0.85 * habit.stress)
    stacks = _curves(cell, rng, starts, headings, lengths_um, bend=0.55)
    stacks = ndimage.gaussian_filter(stacks, 0.4 / cell.pixel_size_um)
    return 1.6 * np.tanh(1.2 * stacks) * (1 - 0.7 * cell.nucleus)


def mitochondria(cell: Cell, habit: Habit) -> NDArray:
    """Winding tubules that crowd around the nucleus and point outwards further off."""
    rng = cell.rng("mitochondria")
    count = 8 + rng.poisson(40 * habit.plenty)
    angles = rng.vonmises(cell.pole, 0.4, count)
    depths = rng.beta(1.3, 3, count)
    headings = angles + rng.normal(0, 1.3 * (1 - depths) ** 2 + 0.2)
    lengths_um = np.minimum(rng.gamma(2.5, 0.2 + 1.9 * (1 - habit.stress) ** 2, count), 12)
    tubules = _curves(cell, rng, cell.in_cytoplasm(angles, depths), headings, lengths_um, bend=0.35)
    return 1.5 * np.tanh(0.8 * tubules) * (1 - 0.9 * cell.nucleus) * _off_the_edge(cell)


def microtubules(cell: Cell, habit: Habit) -> NDArray:
    """Long fibres from the centrosome, which sweep around the nucleus to the edge."""
    rng = cell.rng("microtubules")
    count = 10 + rng.poisson(20 * habit.plenty)
    way = np.linspace(0, 1, int(45 / (_STEP_PX * cell.pixel_size_um)) + 2)
    turn = np.linspace(-np.pi, np.pi, count)[:, None] + rng.normal(0, 0.15, (count, 1))
    first_turn = 0.3 * turn + rng.normal(0, 0.2, (count, 1))
    angles = cell.pole + first_turn + (turn - first_turn) * (1 - (1 - way) ** 2)
    first_depth = rng.uniform(-0.15, 0.25, (count, 1))
    depths = first_depth + (1 - first_depth) * way ** rng.uniform(0.8, 2, (count, 1))
    sway_um = rng.normal(0, 0.7, (count, 2)).view(complex)
    points = cell.in_cytoplasm(angles, depths) + sway_um * np.sin(
        rng.uniform(4, 12, (count, 1)) * way
    )
    lengths_um = abs(np.diff(points)) * rng.uniform(0.5, 1.2, (count, 1))
    fibres = _splat(cell, points[:, 1:], 0.6 * lengths_um)
    free = (0.06 + 0.7 * habit.stress) * cell.thickness
    return (1.6 * (1 - habit.stress) * np.tanh(0.55 * fibres) + free) * (1 - 0.6 * cell.nucleus)


def vesicles(cell: Cell, habit: Habit) -> NDArray:
    """Spots drawn just as `lysosomes` are, but at places of their own."""
    return _puncta(cell, "vesicles", cell.rng("cargo"), habit)


def lysosomes(cell: Cell, habit: Habit) -> NDArray:
    return _puncta(cell, "lysosomes", cell.rng("cargo"), habit)


PAINTERS: dict[Pattern, Callable[[Cell, Habit], NDArray]] = {
    "nucleus": nucleus,
    "nucleoli": nucleoli,
    "cytoplasm": cytoplasm,
    "membrane": membrane,
    "er": er,
    "golgi": golgi,
    "mitochondria": mitochondria,
    "vesicles": vesicles,
    "microtubules": microtubules,
    "lysosomes": lysosomes,
}


def _texture(cell: Cell, rng: np.random.Generator, grain_um: float) -> NDArray:
    return texture(rng, cell.places.shape, grain_um / cell.pixel_size_um)


def _dome(cell: Cell) -> NDArray:
    return 0.7 + 0.3 * np.sqrt(np.clip(-cell.envelope_um / 4, 0, 1))


def _off_the_edge(cell: Cell) -> NDArray:
    return np.clip(cell.edge_um / 1.5, 0, 1)


def _nucleolar(cell: Cell) -> NDArray:
    """1 inside the nucleoli, which are the same in every channel."""
    rng = cell.rng("nucleolar")
    count = rng.integers(1, 5)
    angles = rng.uniform(0, 2 * np.pi) + 2 * np.pi * np.arange(count) / count
    angles += rng.normal(0, 0.3, count)
    centres = cell.envelope_at(angles) * rng.uniform(0.25, 0.58, count) * np.exp(1j * angles)
    radii_um = 0.27 * abs(cell.nucleus_axis) * rng.uniform(0.7, 1.15, count) / count**0.35
    inside = cell.envelope_um < 0
    depth_um = (radii_um[:, None] - abs(cell.places[inside] - centres[:, None])).max(axis=0)
    blobs = np.zeros(inside.shape, np.float32)
    blobs[inside] = special.expit(depth_um / 0.2)
    return blobs


def _puncta(cell: Cell, kind: str, dye: np.random.Generator, habit: Habit) -> NDArray:
    """Small bright spots, denser towards the centrosome. `kind` decides where they are."""
    rng = cell.rng(kind)
    count = 6 + rng.poisson(30 * habit.plenty)
    angles = rng.vonmises(cell.pole, 0.4 + 6 * habit.stress**2, count)
    places = cell.in_cytoplasm(angles, rng.beta(1.4, 2.2 + 4 * habit.stress, count))
    amounts = rng.lognormal(0, 0.35, count) * dye.lognormal(0, 0.25, count)
    return 2.2 * np.tanh(_splat(cell, places, 0.9 * amounts)) * _off_the_edge(cell)


def _curves(
    cell: Cell,
    rng: np.random.Generator,
    starts: NDArray,
    headings: NDArray,
    lengths_um: NDArray,
    bend: float,
) -> NDArray:
    """Wandering lines, whose direction changes by about `bend` radians over 1 µm."""
    step_um = _STEP_PX * cell.pixel_size_um
    steps = int(lengths_um.max() / step_um) + 1
    turns = rng.normal(0, bend * np.sqrt(step_um), (len(starts), steps)).cumsum(axis=1)
    points = starts[:, None] + step_um * np.exp(1j * (headings[:, None] + turns)).cumsum(axis=1)
    drawn = np.arange(steps) * step_um < lengths_um[:, None]
    return _splat(cell, points, drawn * step_um * rng.uniform(0.6, 1.2, (len(starts), 1)))


def _splat(cell: Cell, points: NDArray, amounts: NDArray) -> NDArray:
    """Light per µm² from point sources, each shared among its four nearest pixels."""
    rows, columns = cell.places.shape
    at = (points.ravel() - cell.places[0, 0]) / cell.pixel_size_um
    inside = (at.real >= 0) & (at.real < columns - 1) & (at.imag >= 0) & (at.imag < rows - 1)
    amounts = amounts.ravel()[inside] / cell.pixel_size_um**2
    (down, row), (across, column) = np.modf(at.imag[inside]), np.modf(at.real[inside])
    corners = (row * columns + column).astype(np.intp) + np.c_[[0, 1, columns, columns + 1]]
    shares = np.array([1 - down, down])[:, None] * np.array([1 - across, across]) * amounts
    light = np.bincount(corners.ravel(), shares.ravel(), rows * columns)
    light = light.reshape(rows, columns).astype(np.float32)
    # Finer pixels would show the sources as points, which they are not.
    width_px = np.sqrt(max((0.27 / cell.pixel_size_um) ** 2 - 0.2, 0))
    return ndimage.gaussian_filter(light, width_px) if width_px else light


def cell_stain(cell: Cell, kind: str) -> NDArray:
    """A dye of the whole cell, which is as bright as the cell is thick, or one of its membrane."""
    grain = 1 + 0.08 * _texture(cell, cell.rng("cell stain"), 1.0)
    if kind == "whole":
        return (0.15 + 0.75 * cell.thickness) * grain
    rim = np.exp(-np.square((cell.edge_um - 0.5) / max(0.8, cell.pixel_size_um)))
    return (0.8 * rim + 0.2) * grain


def shadow(cell: Cell) -> NDArray:
    """What a cell takes from transmitted light, which is most at its edge and its nucleus'."""
    edges = np.exp(-np.square(cell.edge_um)) + 0.5 * np.exp(-np.square(cell.envelope_um))
    return 0.25 * edges + 0.04 * cell.thickness * _texture(cell, cell.rng("shadow"), 1.0)
