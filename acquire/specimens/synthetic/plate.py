"""The synthetic plate as a specimen."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import cycle

import numpy as np
from numpy.typing import NDArray

from ...errors import NotRecordedError
from ...plan import (
    Condition,
    Conditions,
    Plan,
    PlateMap,
    Time,
    build_layout,
    load_labels,
    with_conditions,
)
from ...plan.map_marks import Columns
from ...plan.synthetic import DoseSpec, ResponseSpec, SingleCellsSpec, SyntheticSpec
from ..protocol import DEFAULT_PIXEL_SIZE_UM, Specimen
from . import camera, moving, organelles, treating
from .dealing import Contents, Dealer, Population
from .depth import by_height
from .draws import generator
from .geometry import Cell, Scene, class_draw, label_images, lay_cells
from .living import Colony, colony_of

# Photons from a bright structure. A fixed exposure outside this range is taken to have been chosen
# for a dye that is so much brighter or dimmer, unless the plate has a `brightness_range`.
_PHOTONS_PER_MS = 1.6
_USUAL_EXPOSURES_MS = (100, 300)
_UNTRANSFECTED = Population("untransfected", 1, {"cytoplasm": 0.12})


@dataclass(frozen=True)
class FieldScene:
    """One field, with what its well has in common."""

    well: str
    scene: Scene
    contents: Contents
    well_key: tuple[object, ...]
    key: tuple[object, ...]
    """What its noise and its height depend on."""
    colony: Colony | None = None


class SyntheticPlate(Specimen):
    """Draws each field on demand. A picture depends on the seed and on its own place alone.

    The attributes below, `cell_truth`, `colony` and `masks` are for scoring; no strategy sees them.

    Attributes
    ----------
    controls
        Well → class: the plate map, when the plan has no `labels`.
    columns
        The plate map's other columns, when the plan has `conditions` without a file.
    truth
        Well → class, for every well that has one, controls too.
    unscored
        A screen's toxic wells. They are neither hits nor negatives, so no call of them is scored.
    contents
        Well → its kind (`clean`, `mixed`, `dual`, `blank`, `empty`, `toxic`) and populations.
    brightness
        Well → the factor on its pattern's brightness.
    responses
        Under `time`: well → how its protein moves.
    switches_at
        For each of the layout's series, the share of the way from its first well at which the
        class changes.
    """

    def __init__(self, plan: Plan) -> None:
        assert plan.specimen is not None
        spec = plan.specimen.synthetic or SyntheticSpec()
        if plan.follows_cells:
            spec = spec.model_copy(update={"single_cells": spec.single_cells or SingleCellsSpec()})
        elif plan.unit == "cell" and not (spec.screen or plan.series or plan.conditions):
            spec = spec.model_copy(update={"per_cell": True})
        self._time = plan.time
        self.spec = spec
        self.shape = spec.shape
        self.pixel_size_um = plan.specimen.pixel_size_um or DEFAULT_PIXEL_SIZE_UM
        self.bit_depth = plan.specimen.bit_depth or camera.BIT_DEPTH
        self.available = None
        self.layout = build_layout(plan, field_size_um=self.field_size_um)
        self._channels = {channel.name: channel for channel in plan.channels}

        has_reference = any(channel.role == "reference" for channel in plan.channels)
        labels = load_labels(plan, self.layout).labels if plan.labels else None
        dealer = Dealer(spec, self.layout, has_reference=has_reference)
        follows_doses = plan.conditions and plan.conditions.dose and not spec.screen
        # A plate map that is true of this plate leaves it as it is; any other rearranges it.
        pure = labels or {}
        if spec.per_cell and plan.survey and plan.survey.only_teaches(plan.negative or ""):
            # Where a class is searched for, a screen's negatives hold the usual mixture.
            pure = {well: name for well, name in pure.items() if name != plan.negative}
        if not follows_doses and any(dealer.contents[w].name != name for w, name in pure.items()):
            dealer = Dealer(spec, self.layout, has_reference=has_reference, labels=pure)
        self.controls = dealer.controls if labels is None else dict(labels)
        self.contents = {well.name: dealer.contents[well.name] for well in self.layout.wells}
        self.brightness = _brightness(list(dealer.contents), spec)
        self.columns: Columns = {}
        treated = self._treat(plan, plan.conditions) if plan.conditions else {}
        self.responses: dict[str, moving.Response] = {}
        if plan.time:
            self._set_moving(plan, plan.time, treated)
        self.truth = {well: held.name for well, held in self.contents.items() if held.name}
        self.unscored = frozenset(
            well for well, held in self.contents.items() if spec.screen and held.kind == "toxic"
        )
        self.switches_at = tuple(dealer.switches_at)

    def _treat(self, plan: Plan, conditions: Conditions) -> Mapping[str, Condition]:
        spec, layout = self.spec, self.layout
        if conditions.file is None and not (plan.labels and plan.labels.file):
            if conditions.dose:
                self.columns = treating.own_doses(conditions, layout, spec.replicates)
            else:
                given = layout, spec.replicates, self.contents, self.controls
                self.columns = treating.own_layout(conditions, *given)
        plate_map = load_labels(plan, layout) if plan.labels else PlateMap(labels=self.controls)
        plate_map = plate_map.model_copy(update={"columns": self.columns})
        treated = with_conditions(plan, layout, plate_map).conditions
        if conditions.dose and not spec.screen:
            dose = spec.dose or DoseSpec()
            self.contents = treating.dosed(dose, spec.seed, layout, treated)
            self.controls = self.controls if plan.labels else treating.dose_controls(dose, treated)
        else:
            self.contents = treating.alike(self.contents, treated, self.controls)
        return treated

    def _set_moving(self, plan: Plan, time: Time, treated: Mapping[str, Condition]) -> None:
        spec, sizes = self.spec.response or ResponseSpec(), None
        if plan.conditions and plan.conditions.dose and not self.spec.screen:
            responding = (self.spec.dose or DoseSpec()).responding
            moved = {w: one.populations[0].patterns[responding] for w, one in self.contents.items()}
            span = treating.FULL - treating.RESTING
            sizes = {well: (share - treating.RESTING) / span for well, share in moved.items()}
        elif not plan.labels and not self.spec.per_cell:
            count = 2 * self.spec.controls_per_class
            self.controls = dict(
                zip([*self.controls][:count], cycle((spec.resting, spec.responding)))
            )
        self.is_timed = True
        self.responses = moving.responses_of(
            spec, time, self.spec.seed, self.contents, self.controls, treated, sizes
        )
        self.contents = {well: self._held(well, time.duration_s) for well in self.contents}

    def _held(self, well: str, time_s: float) -> Contents:
        held = self.contents[well]
        if not self.is_timed:
            return held
        spec = self.spec.response or ResponseSpec()
        response = self.responses[well].at(time_s)
        if self.spec.per_cell:
            return moving.with_resting_moved(spec, response, held)
        if held.kind not in ("clean", "toxic"):
            return held
        return moving.contents_at(spec, response, held.kind)

    def expose(
        self, well: str, field: int, channel: str, *, exposure_ms: float, defocus_um: float = 0
    ) -> NDArray:
        return self._photograph(self._field(well, field), channel, exposure_ms, [defocus_um])[0]

    def expose_stack(
        self,
        well: str,
        field: int,
        channel: str,
        *,
        exposure_ms: float,
        defocus_um: Sequence[float],
    ) -> NDArray:
        return np.stack(
            self._photograph(self._field(well, field), channel, exposure_ms, defocus_um)
        )

    def recorded_ms(self, well: str, field: int, channel: str) -> None:
        return None

    def expose_nothing(self) -> NDArray:
        dark = np.zeros(self.shape, np.float32)
        return self._count({0.0: dark}, generator(self.spec.seed, "dark"), 0, 0)

    def masks(self, well: str, field: int) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
        """A field's true label images: of its cells, then of their nuclei."""
        return label_images(self._field(well, field).scene)

    def cell_truth(self, well: str, field: int) -> dict[int, str]:
        """Each cell's class, by its value in `masks`."""
        held = self._field(well, field)
        return {
            cell.number: self._population(cell.key, cell.founder, held).name
            for cell in lay_cells(held.scene)
        }

    def _population(self, key: tuple[object, ...], number: int, field: FieldScene) -> Population:
        share = self.spec.transfected
        if share < 1 and generator(*key, number, "transfection").random() >= share:
            return _UNTRANSFECTED
        return population_at(class_draw(key, number), field.contents)

    def colony(self, well: str, field: int) -> Colony | None:
        """What each of a field's cells does over time, if they do not all do the same."""
        return self._field(well, field).colony

    def _population_now(self, cell: Cell, field: FieldScene) -> Population:
        """What a cell shows at this moment, which in a colony is its own affair."""
        population = self._population(cell.key, cell.founder, field)
        spec, cells = self.spec.response or ResponseSpec(), self.spec.single_cells
        if field.colony is None or cells is None or spec.responding not in population.patterns:
            return population
        if spec.resting not in population.patterns:
            return population
        if field.colony.is_in_event(cell.number, self.time_s):
            return replace(population, patterns={cells.event: 1})
        response = field.colony.response_at(cell.number, self.time_s)
        return moving.contents_at(spec, response, "clean").populations[0]

    def _field(self, well: str, field: int) -> FieldScene:
        if well not in self.contents:
            raise NotRecordedError(f"The synthetic plate has no well {well}.")
        spec, held = self.spec, self._held(well, self.time_s)
        well_key = (spec.seed, well)
        density, size = factors(generator(*well_key, "growth"), spec.variation, 0.25, 0.06)
        bare = generator(*well_key, field, "bare").random() < spec.empty_fields
        toxic = held.kind == "toxic"
        mean_cells = spec.cells_per_field * density * (0.2 if toxic else 1)
        scene = Scene(
            key=(*well_key, field),
            shape=self.shape,
            pixel_size_um=self.pixel_size_um,
            mean_cells=0 if bare or not held.populations else mean_cells,
            size=size,
            variation=spec.variation,
            rounded_share=0.5 if toxic else 0.03 * spec.variation,
        )
        if spec.single_cells is None or self._time is None:
            return FieldScene(well, scene, held, well_key, scene.key)
        colony = colony_of(scene, spec.single_cells, self.responses[well], self._time.rhythm)  # pyright: ignore[reportArgumentType]
        return FieldScene(well, colony.scene_at(self.time_s), held, well_key, scene.key, colony)

    def _photograph(
        self, field: FieldScene, name: str, exposure_ms: float, planes_um: Sequence[float]
    ) -> list[NDArray]:
        if name not in self._channels:
            raise NotRecordedError(f"The synthetic plate has no channel {name!r}.")
        channel, spec = self._channels[name], self.spec
        # Keyed by role, so that a channel's name does not change its picture.
        role, key = channel.role, field.key
        layers = self._light(field, role)
        # No plate is flat, so each field lies a little off the focus that the microscope found.
        off_um = 0.7 * spec.variation * generator(*key, "height").standard_normal()
        moment = [round(self.time_s, 3)] * self.is_timed
        dye, unbleached = 1.0, (1 - spec.bleaching) ** self.round
        if role == "transmitted" or (not channel.auto and spec.brightness_range is None):
            dye = float(np.clip(channel.usual_ms, *_USUAL_EXPOSURES_MS)) / channel.usual_ms
        return [
            self._count(
                layers,
                generator(*key, role, *[round(plane_um, 3)] * (len(planes_um) > 1), *moment),
                _PHOTONS_PER_MS * dye * exposure_ms,
                plane_um + off_um,
                self.brightness[field.well] * unbleached if role == "pattern" else 1.0,
            )
            for plane_um in planes_um
        ]

    def _light(self, field: FieldScene, role: str) -> dict[float, NDArray]:
        """What a field's cells give off, by its height above the microscope's focus in µm."""
        spec, variation = self.spec, self.spec.variation
        if role == "transmitted":
            lamp = np.ones(field.scene.shape, np.float32)
            for cell in lay_cells(field.scene):
                lamp[cell.window] -= organelles.shadow(cell) * cell.body
            return {0.0: 4 * lamp}
        (staining,) = factors(generator(*field.well_key, role), variation, 0.2)
        plenty, unbound = factors(generator(*field.well_key, "habit"), variation, 0.15, 0.35)
        # Neighbours are sisters in one niche, so a field is less than a fair sample of its well.
        (niche,) = factors(generator(*field.scene.key, "niche"), variation, 0.9)
        layers: dict[float, NDArray] = defaultdict(lambda: np.zeros(field.scene.shape, np.float32))
        for cell in lay_cells(field.scene):
            own_plenty, own_unbound, strain = factors(cell.rng("habit"), variation, 0.3, 0.7, 0.7)
            odds = 0.22 * variation * niche * strain
            habit = organelles.Habit(plenty * own_plenty, stress=odds / (1 + odds))
            spread = 0.15 if role in ("nuclei", "cells") else 0.4
            (level,) = factors(cell.rng(role), variation, spread)
            if role == "nuclei":
                glow = organelles.dna(cell)
            elif role == "cells":
                glow = organelles.cell_stain(cell, spec.cell_stain)
            elif role == "reference":
                glow = organelles.lysosome_marker(cell, habit)
            else:
                haze = min(0.08 * unbound * own_unbound, 0.35)
                glow = _protein(cell, self._population_now(cell, field), habit, haze)
            light = staining * level * glow * cell.body
            for z_um, share in by_height(cell, field.well_key, spec.height_um, spec.depth_um):
                layers[z_um][cell.window] += light * share
        return layers or {0.0: layers[0.0]}

    def _count(
        self,
        layers: dict[float, NDArray],
        rng: np.random.Generator,
        photons: float,
        defocus_um: float,
        brightness: float = 1.0,
    ) -> NDArray:
        return camera.photograph(
            layers,
            rng,
            photons=photons,
            pixel_size_um=self.pixel_size_um,
            defocus_um=defocus_um,
            bit_depth=self.bit_depth or camera.BIT_DEPTH,
            brightness=brightness,
        )


def _brightness(wells: Sequence[str], spec: SyntheticSpec) -> dict[str, float]:
    """Each well's factor. They are spread evenly in the logarithm, in no relation to the class."""
    order = sorted(wells, key=lambda well: generator(spec.seed, well, "brightness").random())
    shares = np.linspace(-0.5, 0.5, len(order)) * (len(order) > 1)
    return dict(zip(order, np.power(spec.brightness_range or 1, shares).tolist(), strict=True))


def factors(rng: np.random.Generator, variation: float, *spreads: float) -> list[float]:
    """Log-normal factors around 1, without the far tails that would saturate the camera."""
    draws = rng.standard_normal(len(spreads)).clip(-2.2, 2.2)
    return np.exp(variation * np.multiply(spreads, draws)).tolist()


def population_at(draw: float, contents: Contents) -> Population:
    """The population of a well that a random number from 0 to 1 falls in."""
    bounds = np.cumsum([population.share for population in contents.populations])[:-1]
    return contents.populations[np.searchsorted(bounds, draw, side="right")]


def _protein(
    cell: Cell, population: Population, habit: organelles.Habit, haze: float
) -> NDArray | float:
    """The tagged protein: in its patterns and, as a haze, unbound all through the cell."""
    if not population.patterns:
        return 0.0
    glow = haze * cell.thickness * (1 - 0.25 * cell.nucleus)
    for pattern, strength in population.patterns.items():
        if strength:
            glow = glow + strength * (1 - haze) * organelles.PAINTERS[pattern](cell, habit)
    return glow
