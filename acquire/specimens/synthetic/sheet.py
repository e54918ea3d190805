"""The synthetic plate under an `objective`: each well is one continuous sheet of cells."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import product

import numpy as np
from numpy.typing import NDArray

from ...plan import Channel, Plan, Site
from ..sheet import Sheet, demo_pixel_size_um
from .draws import generator
from .geometry import CELL_RADIUS_UM
from .plate import FieldScene, SyntheticPlate, factors

# Cells sit near the nodes of a lattice, so that any part of a well can be drawn without the rest.
_PITCH_UM, _LEAST_PITCH_UM, _JITTER = 34.0, 24.0, 0.14
_BLOCK = 16
_NODES_A_SIDE = 40_000


class SyntheticSheet(SyntheticPlate, Sheet):
    """`cells_per_field` and any pixel size are those of the plan's own objective."""

    def __init__(self, plan: Plan, objective: str, channels: Sequence[Channel]) -> None:
        assert plan.specimen is not None
        own_um = plan.specimen.pixel_size_um or demo_pixel_size_um(plan.objective)
        specimen = plan.specimen.model_copy(update={"pixel_size_um": own_um})
        super().__init__(plan.model_copy(update={"specimen": specimen}))
        self.mount(specimen.mounting, objective)
        self._per_um2 = self.spec.cells_per_field / float(np.prod(self.field_size_um))
        self.pixel_size_um *= demo_pixel_size_um(objective) / demo_pixel_size_um(plan.objective)
        self._channels = {channel.name: channel for channel in channels}

    def view(
        self,
        near: Site,
        stage_um: tuple[float, float],
        channel: str,
        exposure_ms: float,
        planes_um: Sequence[float],
    ) -> NDArray:
        planes = self._photograph(
            self._around(near.well, stage_um), channel, exposure_ms, planes_um
        )
        return np.stack(planes) if planes[1:] else planes[0]

    def cells_in(self, well: str, stage_um: tuple[float, float]) -> list[tuple[complex, str]]:
        """For scoring: each cell in view from this place, as (column + 1j × row) and its class."""
        field, found = self._around(well, stage_um), []
        middle = (complex(*field.scene.shape[::-1]) - 1 - 1j) / 2
        for number, centre in field.scene.cells or ():
            away = centre / self.pixel_size_um - middle
            column, row = (
                self.turn.T @ (away.real, away.imag) + (np.array(self.shape[::-1]) - 1) / 2
            )
            if 0 <= column < self.shape[1] and 0 <= row < self.shape[0]:
                population = self._population(field.scene.key, number, field)
                found.append((complex(column, row), population.name))
        return found

    def _field(self, well: str, field: int) -> FieldScene:
        site = next(one for one in self.layout.well(well).sites if one.field == field)
        return self._around(well, (site.x_um, site.y_um))

    def _around(self, well: str, stage_um: tuple[float, float]) -> FieldScene:
        """The scene along the stage's axes that holds all that the camera sees from this place."""
        whole = super()._field(well, 0)
        columns, rows = np.ceil(np.abs(self.turn) @ self.shape[::-1] - 1e-6).astype(int).tolist()
        size_um = complex(columns - 1, rows - 1) * self.pixel_size_um
        corner_um = complex(*np.subtract(stage_um, self.offset_um)) - size_um / 2
        (growth,) = factors(generator(*whole.well_key, "growth"), self.spec.variation, 0.25)
        share = (0.2 if whole.contents.kind == "toxic" else 1) * bool(whole.contents.populations)
        cells = _cells(whole.well_key, self._per_um2 * growth * share, corner_um, size_um)
        scene = replace(whole.scene, key=whole.well_key, shape=(rows, columns), cells=cells, kin=())
        key = (*whole.well_key, *stage_um, self.pixel_size_um)
        return replace(whole, scene=scene, key=key, colony=None)  # A sheet's cells stay put.

    def _light(self, field: FieldScene, role: str) -> dict[float, NDArray]:
        layers = super()._light(field, role)
        if (self.turn == np.eye(2)).all():
            return layers
        middle_px = (np.array(field.scene.shape[::-1]) - 1) / 2
        return {z_um: self.resampled(one, middle_px, 1, 0) for z_um, one in layers.items()}


def _cells(
    key: tuple[object, ...], per_um2: float, corner_um: complex, size_um: complex
) -> tuple[tuple[int, complex], ...]:
    """The number of each cell that may reach into a box, and its place from the box's corner."""
    if not per_um2:
        return ()
    pitch_um = np.clip(per_um2**-0.5, _LEAST_PITCH_UM, _PITCH_UM)
    step_um = pitch_um * np.exp(2j * np.pi * generator(*key, "lattice").random())
    margin_um = 3 * CELL_RADIUS_UM
    middle, reach = (
        (corner_um + size_um / 2) / step_um,
        (abs(size_um) / 2 + 2 * margin_um) / pitch_um,
    )
    spans = (
        range(int((at - reach) // _BLOCK), int((at + reach) // _BLOCK) + 1)
        for at in (middle.real, middle.imag)
    )
    nodes = np.add.outer(np.arange(_BLOCK), 1j * np.arange(_BLOCK)).ravel()
    found = []
    for across, down in product(*spans):
        chance, x, y = generator(*key, "block", across, down).random((3, len(nodes)))
        own = nodes + _BLOCK * complex(across, down)
        places_um = (own + _JITTER * (2 * (x + 1j * y) - 1 - 1j)) * step_um - corner_um
        away_um = places_um - size_um / 2
        is_near = (abs(away_um.real) < size_um.real / 2 + margin_um) & (
            abs(away_um.imag) < size_um.imag / 2 + margin_um
        )
        numbers = 1 + own.real % _NODES_A_SIDE * _NODES_A_SIDE + own.imag % _NODES_A_SIDE
        kept = is_near & (chance < per_um2 * pitch_um**2)
        found += zip(numbers[kept].astype(int).tolist(), places_um[kept].tolist(), strict=True)
    return tuple(found)
