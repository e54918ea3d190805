"""Where a test shot goes. It keeps its light off the run's own fields wherever it can."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice, product

import numpy as np

from ...errors import InputError
from ...events import Started
from ...plan import Layout, Plan, Site, Well, build_layout
from ...plan.plates import Placement, calibrate, plate_of

MOST_FIELDS = 3
"""One field may happen to hold no cells, so this many are tried before the rig is blamed."""

# A spare field keeps a quarter of a field clear of the others, as the run's own fields do.
_PITCH = 1.25


@dataclass(frozen=True)
class Places:
    """The fields to try, in order.

    Attributes
    ----------
    are_spare
        Whether they are fields that the run will not image.
    layout
        The run's layout, with these fields in it.
    """

    sites: tuple[Site, ...]
    are_spare: bool
    layout: Layout


def choose_well(started: Started, name: str | None) -> Well:
    """The named well, or else the control (or, without any, the well) nearest the middle.

    A lens is furthest from the plate's skirt and holder there.
    """
    layout = started.layout
    if name is not None:
        return layout.well(name)
    middle = np.mean([_place_um(well.sites[0]) for well in layout.wells], axis=0)
    controls = [well for well in layout.wells if well.name in started.plate_map.labels]
    # Rounded, so that of wells that are equally near, the first is taken.
    return min(
        controls or layout.wells, key=lambda w: round(math.dist(_place_um(w.sites[0]), middle))
    )


def choose_places(
    started: Started,
    well: Well,
    problems: Callable[[Plan, Layout], list[str]],
    most: int = MOST_FIELDS,
) -> Places:
    """Spare fields of `well` that pass the rig's checks, or else those that the run takes last."""
    plan, layout = started.plan, started.layout
    allowed = (
        site
        for site in _spare_sites(plan, layout, well)
        if not problems(plan, _with_sites(layout, (site,)))
    )
    if spare := tuple(islice(allowed, most)):
        return Places(spare, True, _with_sites(layout, spare))
    # A recorded specimen may hold some of its channels at only some of its fields.
    fullest = sorted(well.sites, key=lambda site: len(site.channels or ()))[::-1]
    return Places(tuple(fullest[:most]), False, layout)


def _spare_sites(plan: Plan, layout: Layout, well: Well) -> Iterator[Site]:
    """Fields of the well that lie clear of the run's fields and of each other, best first."""
    if well.sites[0].channels is not None:  # A recording has pictures at its own fields only.
        return
    size_um = np.array(layout.field_size_um)
    used_um = [_place_um(site) for one in layout.wells for site in one.sites]
    for site in _on_plate(plan, well, size_um) if plan.plate else _in_list(plan, layout, well):
        fields_apart = np.abs(np.subtract(used_um, _place_um(site))) / size_um
        if fields_apart.max(axis=1).min() >= _PITCH:
            used_um.append(_place_um(site))
            yield site


def _on_plate(plan: Plan, well: Well, size_um: np.ndarray) -> Iterator[Site]:
    """The neighbours of the well's fields that lie wholly inside it, from its centre outwards."""
    if plan.plate is None or well.row is None or well.column is None:
        return
    plate = plate_of(plan.plate)
    placement = calibrate(plate, plan.calibration) if plan.calibration else Placement(plate)
    centre_um = placement.centre_um(well.row, well.column)
    steps_um = np.array(list(product((-1, 0, 1), repeat=2))) * (np.ceil(_PITCH * size_um) + 1)
    spots_um = np.concatenate([_place_um(site) + steps_um for site in well.sites]).round(1)
    spots_um = spots_um[placement.holds(spots_um - centre_um, size_um)]
    nearest_first = sorted(
        np.unique(spots_um, axis=0).tolist(), key=lambda s: math.dist(s, centre_um)
    )
    for field, (x_um, y_um) in enumerate(nearest_first, len(well.sites)):
        yield Site(well=well.name, field=field, x_um=x_um, y_um=y_um)


def _in_list(plan: Plan, layout: Layout, well: Well) -> tuple[Site, ...]:
    """The listed positions that `fields_per_well` leaves out. No place off the list is known."""
    try:
        whole = build_layout(
            plan.model_copy(update={"fields_per_well": None, "series": ()}),
            field_size_um=layout.field_size_um,
        )
    except InputError:  # The whole list is more than a layout can hold.
        return ()
    listed = whole.find(well.name)
    return listed.sites[len(well.sites) :] if listed else ()


def _with_sites(layout: Layout, sites: tuple[Site, ...]) -> Layout:
    wells = [
        well.model_copy(update={"sites": well.sites + sites})
        if well.name == sites[0].well
        else well
        for well in layout.wells
    ]
    # A plain copy would keep the old wells in its cache of names.
    return Layout.model_validate(layout.model_dump(exclude={"wells"}) | {"wells": wells})


def _place_um(site: Site) -> tuple[float, float]:
    return site.x_um, site.y_um
