"""What is said of a plan before anything moves: why it cannot begin, and what may disappoint."""

from collections.abc import Callable, Collection, Iterator

import numpy as np

from ..events import Started
from ..parts import Note
from ..plan import Plan, listing, name_key, suggestion
from ..quantities.columns import find_column, not_found
from ..quantities.places import places_um, strata_of
from ..routes.filming import least_course, light_problems, notes_on_filming, room_for_fields
from ..routes.schedule_checks import (
    burst_advice,
    burst_problems,
    schedule_advice,
    schedule_problems,
)
from ..stages.readout import untreated_wells
from ..stages.readout.places import layout_advice

Columns = Callable[[], Collection[str]]


def named_columns(plan: Plan) -> tuple[tuple[str, str], ...]:
    """The columns that must be measured, each with the key that names it."""
    readouts = [one.column for one in plan.readouts if one.column and not one.counts_cells]
    gates = () if plan.survey else plan.cells_where or ()  # The survey's own plan has them.
    return (*(("readout", name) for name in readouts), *(("cells_where", name) for name in gates))


def has_the_columns(started: Started, columns: Columns) -> Iterator[Note]:
    """Every column that the plan names is measured."""
    named = named_columns(started.plan)
    if not named or not (known := columns()):
        return
    has_pixels = "columns" not in started.measurer
    for key, name in named:
        if not find_column(name, known):
            yield Note.problem(not_found(key, name, known, has_pixels=has_pixels))


def has_features(started: Started, columns: Columns) -> Iterator[Note]:
    """There is something to tell classes by."""
    if started.measurer.get("columns") == []:
        yield Note.problem(
            "specimen.cells: the table has only columns named intensity.*, which are never "
            "features. Name one as the readout, or rename them."
        )


def every_well_has_a_condition(started: Started, columns: Columns) -> Iterator[Note]:
    """Under `conditions`, no well is imaged by oversight, and doses have a readout."""
    plan = started.plan
    if not plan.conditions:
        return
    described = {*started.plate_map.conditions, *started.plate_map.labels}
    if others := [well.name for well in started.layout.wells if well.name not in described]:
        yield Note.advice(
            f"{len(others)} wells have no condition, and are imaged each for itself: "
            f"{listing(others, 6)}. If they are empty, list them under exclude."
        )
    if plan.conditions.dose and not plan.readout and plan.unit != "cell":
        yield Note.advice("Curves and EC50s need a readout, such as readout: nuclear_ratio.")


def of_readouts(started: Started, columns: Columns) -> Iterator[Note]:
    """A share's class exists, and under `within` each stratum has an untreated well."""
    plan = started.plan
    classes = started.plate_map.classes
    for share in (readout.share for readout in plan.readouts if readout.share):
        if len(classes) > 1 and not plan.model and name_key(share) not in map(name_key, classes):
            hint = suggestion(share, classes)
            yield Note.problem(f"readout.share: no control has the class '{share}'. {hint}")
    if plan.conditions and (column := plan.conditions.within_at) is not None:
        strata = strata_of(started)
        conditions = started.plate_map.conditions
        lacking = np.flatnonzero(~np.isin(strata, strata[untreated_wells(started)]))
        wells = [started.layout.wells[well].name for well in lacking]
        names = {
            conditions[well].by[column] or "(blank)": 0 for well in wells if well in conditions
        }
        if names:
            yield Note.problem(
                f"conditions.within: {listing(names)} has no untreated well to be compared with. "
                "Give those wells the dose 0, or the name of the vehicle, such as DMSO."
            )


def of_readout_layout(started: Started, columns: Columns) -> Iterator[Note]:
    """No trend across the plate could pass for an effect."""
    return map(Note.advice, layout_advice(started))


def negatives_are_spread(started: Started, columns: Columns) -> Iterator[Note]:
    """The negative controls span at least half the plate, each way."""
    negatives = untreated_wells(started)
    wells_um = places_um(started)
    if negatives.any() and any(2 * np.ptp(wells_um[negatives], axis=0) < np.ptp(wells_um, axis=0)):
        yield Note.advice(
            "The negative controls lie close together, so a trend across the plate could not be "
            "told from a real effect. Spread them over the plate, from side to side and from top "
            "to bottom."
        )


def wanted_class_is_taught(started: Started, columns: Columns) -> Iterator[Note]:
    """Something teaches a survey the class that it looks for."""
    plan = started.plan
    classes = started.plate_map.classes
    name = plan.find and plan.find.wanted_class
    checking = started.close_plan if plan.find and plan.find.is_checked else None
    if checking and plan.model and not checking.model and len(classes) < 2:
        yield Note.advice(
            f"Only the survey's model knows {name}, so the close run cannot confirm a target until "
            "you label some of its cells. Give it controls, or a model of the close lens."
        )
    if not name or plan.model or plan.labeller:
        return
    if len(classes) < 2:
        yield Note.advice(
            f"Nothing teaches {name} yet, so the survey will stop for you to label cells."
        )
    elif name_key(name) not in map(name_key, classes):
        hint = suggestion(name, classes)
        yield Note.problem(f"survey.find: no control has the class '{name}'. {hint}")


def targets_can_be_filmed(started: Started, columns: Columns) -> Iterator[Note]:
    """The time course that is to follow a survey fits, with one field in each well at least."""
    course = least_course(started)
    if course is None:
        return
    time, find = course.plan.time, started.plan.find
    assert time is not None and find is not None
    for problem in schedule_problems(course):
        yield Note.problem(f"{problem} That is with only one field of targets in each well.")
    yield from map(Note.problem, light_problems(started, course))
    yield from map(Note.advice, schedule_advice(course))
    most = min(course.plan.fields_per_well or find.cells_per_well, find.cells_per_well)
    if (fields := room_for_fields(course, most)) < most:
        yield Note.advice(
            f"The course has room for about {fields} of the close fields in each well, and "
            f"{find.cells_per_well} cells may need {most}. If so, the best fields are filmed."
        )
    if time.stimulus_s is not None and not time.pause_for_stimulus:
        yield Note.advice(
            "time.stimulus_s counts from the start of the close run. Do not treat the plate before "
            "the survey. With pause_for_stimulus, the run stops for you at the right time."
        )


def of_schedule(started: Started, columns: Columns) -> Iterator[Note]:
    """A time course's visits fit, and there is something to follow."""
    plan = started.plan
    yield from map(Note.problem, schedule_problems(started))
    yield from map(Note.advice, schedule_advice(started))
    yield from map(Note.advice, notes_on_filming(started))
    if any(readout.column for readout in plan.readouts):
        return
    yield from has_features(started, columns)
    if len(started.plate_map.classes) < 2 and not plan.model:
        yield Note.advice(
            "There is no readout, and fewer than two classes have controls. The pictures are "
            "taken, but nothing is followed until some wells are labelled."
        )


def of_bursts(started: Started, columns: Columns) -> Iterator[Note]:
    """A burst fits the memory and the light caps, and something teaches its class."""
    plan = started.plan
    assert plan.time is not None and plan.time.burst is not None
    yield from map(Note.problem, burst_problems(started))
    yield from map(Note.advice, burst_advice(started))
    name, classes = plan.time.burst.wanted_class, started.plate_map.classes
    if not name or plan.model:
        return
    if len(classes) < 2:
        yield Note.advice(
            f"Nothing teaches {name} yet, so there is no burst until you label wells of it and of "
            "another class. Give the plan controls, or a model."
        )
    elif name_key(name) not in map(name_key, classes):
        hint = suggestion(name, [*classes, "change"])
        yield Note.problem(f"time.burst.when: no control has the class '{name}'. {hint}")
