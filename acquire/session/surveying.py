"""From a plan to that of its survey, and from the finished survey to the close run's fields."""

import math
from itertools import product
from typing import Any

import numpy as np

from ...models.classifier import load_model
from ...models.constants import Surveys
from ...models.features import MAIN_ROLES, OUTLINE_ROLES
from ..errors import InputError
from ..ledger import Ledger, Observations, with_overhead_ms
from ..microscope import Optics, Rig
from ..parts import Estimate
from ..plan import Channel, Find, Layout, Plan, Site, Surveyed, Target, Well, name_key, suggestion
from ..quantities.columns import find_column, not_found
from ..quantities.gate import Gated, in_ranges
from ..results import SessionView
from ..routes.filming import fields_to_film, imagined_course, with_first_fields
from ..stages.survey import (
    Aimed,
    bystanders_um,
    choose_targets,
    class_shares,
    count_wells,
    examples_in,
    seen_cells,
    with_examples,
)

_FOR_THE_CLOSE_RUN = (
    "survey",
    "readout",
    "conditions",
    "negative",
    "setting",
    "time",
    "least_change",
    "campaign",
)


def survey_channels(plan: Plan) -> tuple[Channel, ...]:
    """The survey's own, or else the pattern, the outlines and what a gate needs, in one plane."""
    assert plan.survey is not None
    gated = plan.model_copy(update={"readout": None}).needed_channels
    main = (one for one in plan.channels if one.role in MAIN_ROLES or one.name in gated)
    return plan.survey.channels or tuple(one.model_copy(update={"z": None}) for one in main)


def find_of(plan: Plan, close: Optics) -> Find:
    """What the survey looks for."""
    assert plan.survey is not None
    rows_um, columns_um = np.multiply(close.shape, close.pixel_size_um).tolist()
    cells = plan.survey.cells_per_well or plan.min_cells or Surveys.cells
    negative = plan.negative if plan.survey.only_teaches(plan.negative or "") else None
    field_um = columns_um, rows_um
    return Find(
        name=plan.survey.find,
        cells_per_well=cells,
        field_um=field_um,
        mixed_controls=negative,
        is_checked=plan.survey.finds_class and not (plan.readouts or plan.time),
    )


def plans_of(plan: Plan, close: Optics) -> tuple[Plan, Plan]:
    """The survey's plan, and the close run's. A model or labeller goes where it suits."""
    survey, find = plan.survey, find_of(plan, close)
    assert survey is not None
    model, labeller = survey.model, plan.labeller if find.wanted_class else None
    if plan.model and not model and find.wanted_class:
        size_um = load_model(plan.model).description.get("pixel_size_um", close.pixel_size_um)
        model = None if math.isclose(size_um, close.pixel_size_um, rel_tol=0.05) else plan.model
    options = {key: v for key, v in plan.strategy.options.items() if key == "questions"}
    keys: dict[str, Any] = dict.fromkeys(_FOR_THE_CLOSE_RUN)
    keys |= {"min_fields": 1, "min_cells": 0, "unit": "cell", "allow_for_focus": False}
    keys |= {
        "objective": survey.objective,
        "find": find,
        "channels": survey_channels(plan),
        "fields_per_well": survey.fields_per_well,
        "segmentation": survey.segmentation or plan.segmentation,
        "strategy": {"name": "expected-error", **options},
        **shared_keys(plan),
        "model": model,
        "labeller": labeller,
    }
    moved = {"model": None} if model and model == plan.model else {}
    moved |= {"labeller": None} if labeller else {}
    whole = plan.model_copy(update=moved | {"survey": survey.model_copy(update={"model": model})})
    return plan.with_changes(**keys), whole


def shared_keys(plan: Plan) -> dict[str, Any]:
    """The keys of a survey that can change on resuming. It gets a share of the time and light."""
    spare_s = plan.stop.seconds and plan.stop.seconds - plan.timing.objective_s
    return {
        "stop": spare_s and {"seconds": Surveys.share * spare_s},
        "light": {key: cap_ms and Surveys.share * cap_ms for key, cap_ms in plan.light},
        "exclude": plan.exclude,
        "labels": plan.labels,
    }


def reach_of(layout: Layout, rig: Rig, start: str | None, end: str | None) -> Layout:
    """The corners of a survey's fields, between which every target must lie."""
    half_um, step_um = np.divide(layout.field_size_um, 2), rig.alignment.step_um(start, end)

    def corners(well: Well) -> tuple[Site, ...]:
        places_um = np.array([(site.x_um, site.y_um) for site in well.sites])
        furthest = {int((places_um @ way).argmax()): way for way in product((-1, 1), repeat=2)}
        ways = product(furthest, product((-1, 1), repeat=2))
        return tuple(
            _moved(well.sites[k], k, places_um[k] + half_um * way, rig, step_um) for k, way in ways
        )

    return layout.with_wells(one.model_copy(update={"sites": corners(one)}) for one in layout.wells)


def close_run(survey: SessionView, plan: Plan, rig: Rig, close: Optics) -> tuple[Layout, Surveyed]:
    """The close fields, and all else that the close run needs to know of its survey."""
    state = survey.state
    find = find_of(plan, close)
    wide = state.started.optics.model_copy(update={"orientation": close.orientation})
    cells = seen_cells(state, _within_gate(survey, plan), wide, _calls_of(survey, find))
    step_um = rig.alignment.step_um(state.plan.objective, plan.objective)
    aimed = _worth_taking(choose_targets(state, cells, find, wide), plan, find)
    fields = with_examples(state, cells, find, wide, aimed)
    fields = {well: its[: plan.fields_per_well] for well, its in fields.items()}
    layout = _close_layout(survey, plan, fields, rig, close)
    examples = [
        cell
        for well in layout.wells
        for cell in examples_in(state, find, fields.get(well.name, []), aimed.get(well.name, []))
    ]
    aimed = {well.name: aimed[well.name] for well in layout.wells if aimed.get(well.name)}
    if not aimed:
        what = find.wanted_class or "single cells with signal"
        what += " within cells_where" * bool(plan.cells_where)
        raise InputError(f"survey: {survey.folder} has no {what} to aim at.")

    calls = state.goal.findings[state.parts.classifier]
    counts = count_wells(state, calls, cells, is_gated=bool(plan.cells_where))
    sizes = {well: [len(field.targets) for field in fields] for well, fields in aimed.items()}
    taken = {well: len(fields) for well, fields in aimed.items()}
    if plan.time:
        course = imagined_course(state.started, plan, layout)
        taken = fields_to_film(course, sizes, {well: counts[well].light_ms for well in aimed})
        layout = with_first_fields(layout, taken)
    unfilmed = {well: sum(its[taken.get(well, 0) :]) for well, its in sizes.items()}
    aimed = {well: fields[: taken[well]] for well, fields in aimed.items() if well in taken}
    targets = [target for its in aimed.values() for field in its for target in field.targets]

    progress = state.progress
    seconds = round(progress.seconds, 6)
    return layout, Surveyed(
        objective=state.plan.objective,
        seconds=seconds,
        images=len(progress.images),
        field_mm2=math.prod(wide.field_size_um) / 1e6,
        field_light_ms=sum(with_overhead_ms(state, progress.image_ms()).values()),
        offset_um=step_um[:2],
        takes_all=bool(find.wanted_class),
        targets=tuple(_shifted(target, step_um) for target in targets),
        counts={well.name: counts[well.name] for well in layout.wells},
        notes=tuple(survey.summary["notes"]),
        before_s=seconds + plan.timing.objective_s if plan.time else 0.0,
        unfilmed={well: count for well, count in unfilmed.items() if count},
        bystanders_um=_bystanders_um(state, aimed, wide, find, step_um)
        if _counts_only_targets(plan)
        else None,
        shares=class_shares(state, calls, cells, find) if find.is_checked else None,
        examples=tuple(_shifted(cell, step_um) for cell in examples),
        least_cells=(plan.survey and plan.survey.cells_per_well) or 0,
    )


def _within_gate(survey: SessionView, plan: Plan) -> Observations:
    """The survey's results under this plan's gate, which an earlier session did not know."""
    state = survey.state
    if not plan.cells_where:
        return state.observations
    blocks = (block for row in state.observations for block in row.blocks if block.per_cell)
    columns = {name: None for block in blocks for name in (*block.columns, *block.intensities)}
    for name in plan.cells_where:
        if columns and not find_column(name, columns):
            raise InputError(not_found("cells_where", name, columns, has_pixels=True))
    return Gated(state, in_ranges(plan.cells_where)).observations


def _counts_only_targets(plan: Plan) -> bool:
    """Under a gate, and where cells of one class are measured, their neighbours are left out.

    A readout of whole fields cannot leave any cell out.
    """
    assert plan.survey is not None
    if plan.cells_where:
        return True
    of_fields = any(name_key(one.column or "").startswith("field.") for one in plan.readouts)
    has_outlines = any(channel.role in OUTLINE_ROLES for channel in plan.channels)
    return plan.survey.finds_class and bool(plan.readouts) and has_outlines and not of_fields


def _bystanders_um(
    survey: Ledger,
    aimed: dict[str, list[Aimed]],
    wide: Optics,
    find: Find,
    step_um: tuple[float, float, float],
) -> dict[str, tuple[tuple[float, float], ...]]:
    """Each well's other cells about its close fields, at the close run's stage positions."""
    places = {}
    for well, cells in seen_cells(survey, survey.observations, wide, None).groupby("well"):
        if fields := aimed.get(str(well)):
            places_um = bystanders_um(survey, cells, fields, np.array(find.field_um)) + step_um[:2]
            places[str(well)] = tuple(map(tuple, places_um.round(1).tolist()))
    return places


def _calls_of(survey: SessionView, find: Find) -> Estimate | None:
    """The calls of the survey's cells, among which must be any class that is wanted."""
    state = survey.state
    calls = state.goal.estimate() if state.parts.unit == "cell" else None
    classes = calls.classes if calls else ()
    if (name := find.wanted_class) and name_key(name) not in map(name_key, classes):
        hint = suggestion(name, classes) if classes else "It must have run with unit: cell."
        raise InputError(f"survey.find: {survey.folder} has no cells of the class '{name}'. {hint}")
    return calls


def _worth_taking(aimed: dict[str, list[Aimed]], plan: Plan, find: Find) -> dict[str, list[Aimed]]:
    """Each well's best fields. A time course takes all that it has, so it gets no spare ones."""
    kept = {}
    for well, fields in aimed.items():
        cells = np.cumsum([len(field.targets) for field in fields])
        marked = sum(field.is_marked for field in fields)
        enough = max(int(np.searchsorted(cells, find.cells_per_well)) + 1, marked)
        kept[well] = fields[: enough if plan.time else None][: plan.fields_per_well]
    return kept


def _close_layout(
    survey: SessionView, plan: Plan, aimed: dict[str, list[Aimed]], rig: Rig, close: Optics
) -> Layout:
    """The close run's wells, with these fields. A well without any keeps its place on the plate."""
    assert plan.survey is not None
    state = survey.state
    step_um = rig.alignment.step_um(state.plan.objective, plan.objective)
    find = find_of(plan, close)
    left_out = {*plan.exclude, *state.plan.exclude}
    left_out |= {
        well
        for well, name in state.controls.items()
        if plan.survey.only_teaches(name) and well not in aimed
    }
    if find.mixed_controls:  # A screen would take the wanted class's own controls for positives.
        left_out |= state.controls.keys()
    wells = []
    for well in (one for one in state.layout.wells if one.name not in left_out):
        sources = {site.field: site for site in well.sites}
        sites = []
        for number, field in enumerate(aimed.get(well.name, [])):
            source = sources.get(field.targets[0].survey_field, well.sites[0])
            sites.append(_moved(source, number, (field.x_um, field.y_um), rig, step_um))
        if not sites:
            (first,) = close_fields([well.sites[0]], rig, step_um)
            sites = [first.model_copy(update={"channels": ()})]
        wells.append(well.model_copy(update={"sites": tuple(sites)}))
    amended = [event.excluded for event in state.events if event.kind == "amended"]
    excluded = amended[-1] if amended else state.layout.excluded
    return state.layout.with_wells(wells, field_size_um=close.field_size_um, excluded=excluded)


def _shifted(target: Target, step_um: tuple[float, float, float]) -> Target:
    x_um = round(target.x_um + step_um[0], 1)
    y_um = round(target.y_um + step_um[1], 1)
    return target.model_copy(update={"x_um": x_um, "y_um": y_um})


def close_fields(
    places: list[Site], rig: Rig, step_um: tuple[float, float, float]
) -> tuple[Site, ...]:
    """The close fields that are centred on these places of a survey."""
    return tuple(_moved(one, k, (one.x_um, one.y_um), rig, step_um) for k, one in enumerate(places))


def _moved(
    source: Site, field: int, place_um: Any, rig: Rig, step_um: tuple[float, float, float]
) -> Site:
    """A close field at a survey's place. A lock's offset belongs to the other lens, and is left."""
    x_um, y_um = (np.add(place_um, step_um[:2]).round(1) + 0.0).tolist()
    axes = {
        k: v + step_um[2] * (k == rig.devices.z)
        for k, v in source.axes.items()
        if k != rig.devices.lock_offset
    }
    return Site(well=source.well, field=field, x_um=x_um, y_um=y_um, axes=axes)
