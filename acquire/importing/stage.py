"""Where an imported plate's fields lie on the demo rig's stage, and how its camera was turned."""

import math
from pathlib import Path
from statistics import mode
from typing import Any

import numpy as np
from scipy.linalg import polar
from scipy.spatial import KDTree

from ..errors import InputError
from ..microscope import orientation_of
from ..plan import Position, listing, parse_well, standard_plate, write_positions
from ..specimens.mounted import TOLERANCE_UM
from .planes import Plane

# Plates of fewer wells are mostly a corner of a larger one, so those are never assumed.
_PLATES = ("96-well", "384-well", "1536-well")
_STANDARD_WELLS = (6, 12, 24, 48, 96, 384, 1536)
_DEMO_XY_STAGE = "XY"
_DEMO_TRAVEL_UM = 100_000

Places = dict[tuple[str, int], tuple[float, float] | None]  # each field's stage position, if known


def stage_keys(
    places: Places, plate: str | None, plate_wells: int | None, out: Path, notes: list[str]
) -> dict[str, str]:
    """The plan's `plate`, or its `positions` if the wells are not a plate's."""
    wells = tuple(dict.fromkeys(well for well, _ in places))
    if plate is not None:
        if problem := standard_plate(plate).absent(wells):
            raise InputError(f"--plate: {problem}")
        return {"plate": plate}
    if all(map(parse_well, wells)):
        stated = f"{plate_wells}-well"
        if plate_wells in _STANDARD_WELLS and not standard_plate(stated).absent(wells):
            notes.append(f"The plate has {plate_wells} wells, as the files state.")
            return {"plate": stated}
        for name in _PLATES:
            if not standard_plate(name).absent(wells):
                notes.append(f"Assumed a {name} plate. For another: --plate")
                return {"plate": name}
    spots = np.array([place or (np.nan, np.nan) for place in places.values()])
    spots -= spots.min(axis=0)
    # The demo stage finds a picture by where it is, so positions must be told apart.
    gap_um = 0.0
    if spots.max() <= _DEMO_TRAVEL_UM:
        gap_um = np.asarray(KDTree(spots).query(spots, k=2)[0])[:, 1].min()
    if gap_um <= 2 * TOLERANCE_UM:
        across = math.ceil(math.sqrt(len(spots)))
        step_um = min(1000, _DEMO_TRAVEL_UM / across)
        spots = step_um * np.array([divmod(index, across)[::-1] for index in range(len(spots))])
        notes.append(
            f"The stage positions of {listing(wells, 3)} are unknown or cannot be used, so they "
            "were laid on a grid."
        )
    write_positions(
        out / "positions.pos",
        (
            Position(f"{well}-Site_{field}", well, x_um, y_um, xy_stage=_DEMO_XY_STAGE)
            for (well, field), (x_um, y_um) in zip(places, spots.tolist(), strict=True)
        ),
    )
    return {"positions": "positions.pos"}


def camera_keys(planes: list[Plane], notes: list[str]) -> dict[str, Any]:
    """The plan's `alignment`, if most of the pictures state a turned or mirrored camera."""
    affines = [plane.stated.affine for plane in planes if plane.stated.affine]
    if not affines:
        return {}
    # A measured affine is a little sheared, and an alignment may only turn and mirror.
    turn = polar(np.reshape(mode(map(orientation_of, affines)), (2, 2)))[0].round(4) + 0.0
    if np.array_equal(turn, np.eye(2)):
        return {}
    notes.append("The camera is turned or mirrored, as the files state. Cells' places follow it.")
    return {"alignment": {"orientation": turn.ravel().tolist()}}
