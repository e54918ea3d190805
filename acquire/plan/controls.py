"""A plan's control wells and conditions, matched to the wells that the run can visit."""

from collections.abc import Mapping
from typing import TypeVar

from ..errors import InputError
from .conditions import conditions_in, read_conditions
from .conflicts import conditions_source
from .layout import Layout
from .map_columns import MapColumns
from .plan import Plan
from .platemap import PlateMap, read_plate_map, tidy_labels
from .plates import plate_of
from .text import listing, suggestion
from .wells import parse_well, well_key

T = TypeVar("T")


def with_conditions(plan: Plan, layout: Layout, plate_map: PlateMap) -> PlateMap:
    """The plate map with the plan's conditions: from their file or else its own columns."""
    if plan.conditions is None:
        return plate_map.model_copy(update={"conditions": {}, "condition_notes": ()})
    file, sheet = conditions_source(dict(plan))
    if file:
        try:
            read = read_conditions(plan.conditions, file, sheet, plan.plate_name, plate_map.labels)
        except InputError as error:
            raise InputError(f"conditions: {error}") from None
    else:
        own = MapColumns("column", plate_map.columns)
        read = conditions_in(
            plan.conditions, own, "conditions: the synthetic plate", plate_map.labels
        )
    given = read.conditions
    columns = read.columns
    if not (conditions := _on(layout, given)):
        raise InputError(
            f"conditions: {listing(given)} cannot be imaged in this run. "
            f"Name its wells: {listing(well.name for well in layout.wells)}."
        )
    if plan.labels and file == plan.labels.file and sheet == plan.labels.sheet:
        columns = {}
    filled = {name: _on(layout, texts) for name, texts in columns.items()}
    update = {
        "conditions": conditions,
        "columns": plate_map.columns | filled,
        "condition_notes": read.notes,
    }
    return _checked(plan, plate_map.model_copy(update=update))


def _checked(plan: Plan, plate_map: PlateMap) -> PlateMap:
    """In a screen, refuse wells that have no negative control to be compared with."""
    if plan.negative and plan.conditions and (at := plan.conditions.within_at) is not None:
        strata = {well: condition.by[at] for well, condition in plate_map.conditions.items()}
        have = {strata.get(w) for w, name in plate_map.labels.items() if name == plan.negative}
        if lacking := [
            name or "(blank)" for name in dict.fromkeys(strata.values()) if name not in have
        ]:
            raise InputError(
                f"conditions.within: no well of {listing(lacking)} is a control of the class "
                f"{plan.negative}. Mark the untreated wells of each {plan.conditions.within} so."
            )
    return plate_map


def _on(layout: Layout, values: Mapping[str, T]) -> dict[str, T]:
    return {well.name: value for name, value in values.items() if (well := layout.find(name))}


def load_labels(plan: Plan, layout: Layout) -> PlateMap:
    """Read the plan's `labels`, keyed by the layout's own well names.

    A plate map may cover more of the plate than the run does. Those controls are listed as
    `unused`; a name that is no well of the plate at all is refused.
    """
    if plan.labels is None:
        return PlateMap()
    given = PlateMap(labels=plan.labels.wells)
    if plan.labels.file:
        given = read_plate_map(
            plan.labels.file, plan.labels.column, plan.labels.sheet, plan.plate_name
        )
    labels = tidy_labels(given.labels, "labels", [plan.negative] if plan.negative else [])
    excluded = {well_key(name) for name in plan.exclude}
    unused = tuple(name for name in labels if not layout.find(name))
    missed = tuple(name for name in unused if well_key(name) not in excluded)
    if plan.plate and (problem := plate_of(plan.plate).absent(missed)):
        raise InputError(f"labels: {problem}")
    strangers = unused if len(unused) == len(labels) else [n for n in missed if not parse_well(n)]
    if strangers:
        raise InputError(
            f"labels: {listing(strangers)} cannot be imaged in this run. "
            f"Name its wells: {listing(well.name for well in layout.wells)}."
        )

    plate_map = PlateMap(
        labels=_on(layout, plan.find.teaching(labels) if plan.find else labels),
        columns={name: _on(layout, values) for name, values in given.columns.items()},
        unused=unused,
        label_notes=given.label_notes,
    )
    if plan.negative and labels and plan.negative not in plate_map.classes and not plan.model:
        hint = suggestion(plan.negative, plate_map.classes)
        raise InputError(f"negative: no control well has the class '{plan.negative}'. {hint}")
    return plate_map
