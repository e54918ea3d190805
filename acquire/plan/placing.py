"""From a plan to its layout."""

import math
from collections import defaultdict
from collections.abc import Collection, Mapping
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ..errors import InputError
from .layout import Area, Calibration, Layout, Site, Well
from .limits import MAX_FIELDS, MAX_FIELDS_PER_WELL, MAX_WELLS
from .plan import Plan
from .plates import Placement, calibrate, plate_of
from .positions import Position, read_positions
from .settings import Point
from .text import listing, refuse
from .wells import parse_well, well_key

DEFAULT_FIELDS_PER_WELL = 9

Available = Mapping[str, Mapping[int, Collection[str]]]
Fields = dict[int, tuple[str, ...] | None]  # each field's recorded channels

_END_FIELDS = 7
_SURVEY_FIELDS, _SURVEY_FIELDS_PER_WELL = 10_000, (25, 1000)
"""By default a survey has so many fields to choose from, and so many in a well if they fit."""


def build_layout(
    plan: Plan, *, field_size_um: tuple[float, float], available: Available | None = None
) -> Layout:
    """Work out every stage position that `plan` allows.

    Parameters
    ----------
    field_size_um
        What one image covers, along x and y.
    available
        The channels of each field of each well that a recorded specimen holds. Nothing else exists.
    """
    size = np.array(field_size_um, dtype=float)
    if not (np.isfinite(size).all() and size.min() > 0):
        raise InputError(f"A field of {field_size_um} µm cannot be laid out. Set the pixel size.")
    recorded = None if available is None else _recorded(plan, available)
    placement = None
    if plan.plate:
        plate = plate_of(plan.plate)
        placement = calibrate(plate, plan.calibration) if plan.calibration else Placement(plate)
        layout = _on_plate(plan, placement, size, recorded)
    elif plan.positions:
        layout = _from_list(plan, plan.positions, size, recorded)
    else:
        layout = Layout(wells=(), field_size_um=field_size_um)
    layout = _with_series(plan, layout, placement)
    if not layout.wells:
        raise InputError(
            "The plan leaves no well to image. Check exclude, and that the specimen holds the "
            f"pattern channel, {plan.pattern.name}."
        )
    _check_extent(len(layout.wells), sum(len(well.sites) for well in layout.wells))
    return layout


def _check_extent(wells: int, fields: int) -> None:
    if wells > MAX_WELLS or fields > MAX_FIELDS:
        raise InputError(
            f"The plan has {fields:,} fields in {wells:,} wells, and the limit is {MAX_FIELDS:,} "
            f"in {MAX_WELLS:,}. Lower fields_per_well, or split the plan."
        )


def _recorded(plan: Plan, available: Available) -> dict[str, Fields]:
    """The recorded fields that can be used: nothing is measured without the pattern channel."""
    recorded: dict[str, Fields] = {}
    for well, fields in available.items():
        usable = sorted(field for field in fields if plan.pattern.name in fields[field])
        recorded[well] = {
            int(field): tuple(c.name for c in plan.channels if c.name in fields[field])
            for field in usable[: plan.fields_per_well]
        }
        if len(recorded[well]) > MAX_FIELDS_PER_WELL:
            raise InputError(
                f"specimen: {well} has {len(usable):,} fields, and the limit is "
                f"{MAX_FIELDS_PER_WELL:,}. Set fields_per_well."
            )
    return {well: fields for well, fields in recorded.items() if fields}


def _site(well: str, field: int, place_um: Collection[float], **more: object) -> Site:
    x_um, y_um = (round(float(value), 1) + 0.0 for value in place_um)
    return Site.model_validate({"well": well, "field": field, "x_um": x_um, "y_um": y_um, **more})


def _area(name: str, centres_um: NDArray, size_um: NDArray) -> Area:
    low, high = centres_um.min(axis=0) - size_um / 2, centres_um.max(axis=0) + size_um / 2
    return Area(name=name, x_um=(low[0], high[0]), y_um=(low[1], high[1]))


def _on_plate(
    plan: Plan, placement: Placement, size: NDArray, recorded: dict[str, Fields] | None
) -> Layout:
    plate = placement.plate
    places = plate.wells
    if recorded is None:
        count = plan.fields_per_well or max(DEFAULT_FIELDS_PER_WELL, plan.min_fields)
        if plan.find and not plan.fields_per_well:
            count = int(
                np.clip(
                    _SURVEY_FIELDS // max(len(places) - len(plan.exclude), 1),
                    *_SURVEY_FIELDS_PER_WELL,
                )
            )
        offsets = placement.field_offsets(count, size)
        if len(offsets) < (plan.fields_per_well or 1):
            raise InputError(
                f"fields_per_well: a well of a {plate.name} plate holds {len(offsets)} fields of "
                f"{size[0]:.0f} × {size[1]:.0f} µm, not {count}. Ask for fewer, or use a higher "
                "magnification or a smaller camera region."
            )
        fields: dict[str, Fields] = dict.fromkeys(places, dict.fromkeys(range(len(offsets))))
    else:
        if problem := plate.absent(recorded):
            raise InputError(f"specimen: {problem}")
        fields = recorded
        # The pictures exist and their true size may be unknown, so they are packed until they fit.
        count, packed = max([1, *map(len, fields.values())]), size
        while len(offsets := placement.field_offsets(count, packed)) < count:
            packed = packed * 0.8
    names = [name for name in places if fields.get(name) and name not in plan.exclude]
    _check_extent(len(names), sum(len(fields[name]) for name in names))
    wells = []
    for name in names:
        row, column = places[name]
        spots = (placement.centre_um(row, column) + offsets).tolist()
        sites = tuple(
            _site(name, field, spot, channels=channels)
            for (field, channels), spot in zip(fields[name].items(), spots, strict=False)
        )
        wells.append(Well(name=name, row=row, column=column, sites=sites))
    box = plate.well_um * (np.ones(2) if plate.round_wells else np.abs(placement.turn).sum(axis=0))
    fit = Calibration(
        rotation_deg=placement.rotation_deg,
        mirrored=placement.mirrored,
        residuals_um=dict(placement.residuals_um),
    )
    return Layout(
        wells=tuple(wells),
        rows=plate.rows,
        columns=plate.columns,
        field_size_um=(size[0], size[1]),
        excluded=tuple(_area(w, placement.centre_um(*places[w])[None], box) for w in plan.exclude),
        calibration=fit if plan.calibration else None,
    )


def _from_list(plan: Plan, path: Path, size: NDArray, recorded: dict[str, Fields] | None) -> Layout:
    positions = read_positions(path)
    groups: dict[str, list[Position]] = defaultdict(list)
    for position in positions:
        groups[position.well].append(position)
    known = {well_key(name) for name in groups}
    # A ring of excluded wells may well reach beyond a list that names a plate's wells.
    on_plate = any(parse_well(name) for name in groups)
    unmatched = [name for name in plan.exclude if not (on_plate and parse_well(name))]
    problems = [
        f"{key}: {listing(strangers)} is not in {path.name}. Use its wells: {listing(groups)}."
        for key, names in (("exclude", unmatched), ("specimen", recorded or ()))
        if (strangers := [name for name in names if well_key(name) not in known])
    ]
    if problems:
        raise refuse("The plan", problems)
    excluded = {well_key(name) for name in plan.exclude}
    by_key = {well_key(name): fields for name, fields in (recorded or {}).items()}
    wells, areas = [], []
    for name, group in groups.items():
        if well_key(name) in excluded:
            areas.append(_area(name, np.array([(p.x_um, p.y_um) for p in group]), size))
            continue
        fields: Fields = dict.fromkeys(range(len(group))[: plan.fields_per_well])
        if recorded is not None:
            fields = by_key.get(well_key(name), {})
        # Recorded fields that are numbered as the list's own stay at their own positions.
        if all(0 <= field < len(group) for field in fields):
            group = [group[field] for field in fields]
        sites = tuple(
            _site(name, field, (p.x_um, p.y_um), axes=p.axes, channels=channels)
            for (field, channels), p in zip(fields.items(), group, strict=False)
        )
        if len(sites) > MAX_FIELDS_PER_WELL:
            raise InputError(
                f"positions: {name} has {len(sites):,} fields, and the limit is "
                f"{MAX_FIELDS_PER_WELL:,}. Set fields_per_well."
            )
        if sites:
            row, column = parse_well(name) or (None, None)
            wells.append(Well(name=name, row=row, column=column, sites=sites))
    wells.sort(key=lambda well: (well.row is None, well.row or 0, well.column or 0))
    is_plate = bool(wells) and all(well.row is not None for well in wells)
    return Layout(
        wells=tuple(wells),
        rows=1 + max(well.row or 0 for well in wells) if is_plate else None,
        columns=1 + max(well.column or 0 for well in wells) if is_plate else None,
        field_size_um=(size[0], size[1]),
        excluded=tuple(areas),
        xy_stage=positions[0].xy_stage,
    )


def _with_series(plan: Plan, layout: Layout, placement: Placement | None) -> Layout:
    if not plan.series:
        return layout
    size = np.array(layout.field_size_um)
    wells, series = list(layout.wells), []
    for number, given in enumerate(plan.series, 1):
        if given.start_um and given.end_um:
            line = _line(f"line{number}", given.start_um, given.end_um, size, plan.fields_per_well)
            host = _host(line, placement, size, plan.exclude) if placement else None
            wells = [well for well in wells if well.name != host] + line
            series.append(tuple(well.name for well in line))
            continue
        if strangers := [name for name in given.wells if not layout.find(name)]:
            raise InputError(
                f"series: there is no field to image in {listing(strangers)}. Omit it."
            )
        series.append(tuple(layout.well(name).name for name in given.wells))
    return Layout.model_validate(
        {key: getattr(layout, key) for key in Layout.model_fields}
        | {"wells": wells, "series": series}
    )


def _line(prefix: str, start: Point, end: Point, size: NDArray, fields: int | None) -> list[Well]:
    """Cut a line as finely as fields allow. Further fields lie on either side of it."""
    first, last = np.array([start.x_um, start.y_um]), np.array([end.x_um, end.y_um])
    in_fields = np.abs(last - first) / (size + 1)
    steps, along = math.floor(in_fields.max()), int(in_fields.argmax())
    if steps < 1:
        raise InputError(f"series: {prefix} is shorter than one field. Give its ends in µm.")
    _check_extent(steps + 1, (steps + 1) * (fields or 1))
    aside = np.eye(2)[1 - along] * (size + 1)
    names = ["start", *(f"{step:04d}" for step in range(1, steps)), "end"]
    wells = []
    for name, centre in zip(names, np.linspace(first, last, steps + 1), strict=True):
        sites = tuple(
            _site(f"{prefix}-{name}", field, centre + aside * ((field + 1) // 2) * (-1) ** field)
            # The ends are the usual controls, and one field is too little to learn a class from.
            for field in range(fields or (_END_FIELDS if name in ("start", "end") else 1))
        )
        wells.append(Well(name=f"{prefix}-{name}", sites=sites))
    return wells


def _host(line: list[Well], placement: Placement, size: NDArray, exclude: Collection[str]) -> str:
    """The well or coverslip that holds a line, and whose own fields the line's replace."""
    spots = np.array([(site.x_um, site.y_um) for well in line for site in well.sites])
    centres = {name: placement.centre_um(*place) for name, place in placement.plate.wells.items()}
    name = min(centres, key=lambda name: math.dist(centres[name], spots[0]))
    if name in exclude or not placement.holds(spots - centres[name], size).all():
        raise InputError(
            f"series: the line from {tuple(spots[0].tolist())} does not lie inside one usable "
            f"well of the {placement.plate.name} plate. Move its ends, or lower fields_per_well."
        )
    return name
