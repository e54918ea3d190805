"""What every source of pictures yields."""

import dataclasses
import re
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from ..plan import listing, well_and_field
from ..specimens.tiff_tags import Stated

UNNAMED_CHANNEL = "image"
PROJECTION = "projection"  # the value of z for a picture that stands beside its own stack

Place = tuple[str, int | None]  # a well, and the number of a field if it has one


@dataclass(frozen=True)
class Plane:
    """One picture. With `load` it lies inside a stack, and is copied to a file of its own.

    Attributes
    ----------
    axes
        Its time, z, plate and the like.
    load
        Gives the pixels, or None if the plane was never taken.
    planes
        How many planes it has. It is known of a z-stack only once that has been read.
    plate_wells
        How many wells its plate has, if that is recorded.
    time_s
        In a time series, the time of its frame, counted from the first.
    """

    file: Path
    well: str
    field: int | None
    channel: str
    axes: Mapping[str, str] = dataclasses.field(default_factory=dict)
    load: Callable[[], NDArray | None] | None = None
    stated: Stated = dataclasses.field(default_factory=Stated)
    plate_wells: int | None = None
    planes: int = 1
    time_s: float | None = None


def at_position(name: str, file: Path, channel: str, **more: Any) -> Plane:
    """A plane at a named stage position: ``B2-Site_0`` is a field of B02, ``Pos3`` its own well."""
    return Plane(file, *well_and_field(name), channel or UNNAMED_CHANNEL, **more)


def position_well(name: str) -> Place:
    """Read a position's name, which some programs fill in with only its number."""
    return (f"Pos{int(name)}", None) if name.isdecimal() else well_and_field(name)


def without_false_wells(planes: list[Plane], notes: list[str]) -> list[Plane]:
    """Rename positions that count p0, p1, p2. No plate has a column 0, so they are not row P."""
    matches = {p.well: re.fullmatch(r"([A-Za-z])([0-9]+)", p.well) for p in planes}
    letters = {match and match[1].upper() for match in matches.values()}
    if len(letters) > 1 or None in letters or any(plane.plate_wells for plane in planes):
        return planes
    numbers = {well: int(match[2]) for well, match in matches.items() if match}
    if 0 in numbers.values():
        return [replace(plane, well=f"Pos{numbers[plane.well]}") for plane in planes]
    if letters & {"P", "S"}:
        notes.append(
            f"The positions {listing(numbers, 3)} were taken for wells of one row. If they are "
            "only numbered positions, each is still called on its own, under that name."
        )
    return planes


def numbered_fields(places: Sequence[Place]) -> list[Place]:
    """The places of a list of images. Those of a well that are not told apart count from 0."""
    fields: dict[str, list[int]] = defaultdict(list)
    order = []
    for well, field in places:
        order.append(len(fields[well]))
        fields[well].append(field or 0)
    repeated = {well for well, own in fields.items() if len(set(own)) < len(own)}
    return [
        (well, number if well in repeated else field)
        for (well, field), number in zip(places, order, strict=True)
    ]
