"""Plates, slides and dishes, and where their wells and fields lie on the stage."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, field_validator, model_validator

from ..errors import InputError
from .limits import MAX_PLATE_MM
from .settings import Point
from .text import listing, name_key
from .values import NonNegative, Settings
from .wells import MAX_COLUMN, ROWS, parse_well, well_at

# Steps between fields, in fields, widest first. A gap keeps one field's light and cells out of
# the next, and is given up only when the fields would not fit otherwise.
_PITCHES = (1.25, 1.1, 1.0)


@dataclass(frozen=True)
class Plate:
    """A plate's dimensions.

    Attributes
    ----------
    spacing_um
        From one column to the next, and from one row to the next.
    well_um
        A round well's diameter, or a square one's side.
    spacing_varies
        By this share between makers. The calibration then measures the spacing.
    """

    name: str
    rows: int
    columns: int
    spacing_um: tuple[float, float]
    well_um: float
    round_wells: bool
    spacing_varies: float = 0.0

    @property
    def centres_needed(self) -> int:
        """How many wells show where it lies: one of a dish, two of a single row, or else three."""
        return 1 + (self.rows > 1) + (self.columns > 1)

    @property
    def wells_to_centre(self) -> str:
        """Those wells, in words."""
        words = "its one well, A01", "two wells", "three wells that are not in a line"
        return words[self.centres_needed - 1]

    @property
    def wells(self) -> dict[str, tuple[int, int]]:
        """Each well's row and column, row by row."""
        return {well_at(*place): place for place in np.ndindex(self.rows, self.columns)}  # pyright: ignore[reportReturnType]

    def absent(self, wells: Mapping[str, object] | tuple[str, ...]) -> str | None:
        """Say which of `wells` this plate does not have, if any."""
        known = self.wells
        strangers = [well for well in wells if well not in known]
        if not strangers:
            return None
        return (
            f"{listing(strangers)} {'is' if len(strangers) == 1 else 'are'} not on a {self.name} "
            f"plate (A01 to {next(reversed(known))}). Correct the name, or the plan's plate."
        )


class OwnPlate(Settings):
    """A plate by its dimensions. By default its wells are round, which is the safe guess."""

    rows: int = Field(default=1, ge=1, le=len(ROWS))
    columns: int = Field(default=1, ge=1, le=MAX_COLUMN)
    pitch_mm: tuple[NonNegative, NonNegative] = (0, 0)
    well_mm: float = Field(gt=0)
    square: bool = False

    def __str__(self) -> str:
        return f"{self.rows} × {self.columns}"

    @field_validator("pitch_mm", mode="before")
    @classmethod
    def _one_for_both(cls, given: Any) -> Any:
        return given if isinstance(given, list | tuple) else (given, given)

    @model_validator(mode="after")
    def _can_exist(self) -> Self:
        for count, pitch_mm in zip((self.columns, self.rows), self.pitch_mm, strict=True):
            length_mm = (count - 1) * pitch_mm + self.well_mm
            if length_mm > MAX_PLATE_MM:
                raise ValueError(
                    f"it would be {length_mm:,.0f} mm long, and the limit is {MAX_PLATE_MM}. "
                    "Check that pitch_mm and well_mm are in mm."
                )
            if count > 1 and pitch_mm < self.well_mm:
                raise ValueError(
                    f"wells of {self.well_mm:g} mm would overlap. Give the distance between the "
                    "centres of neighbouring wells as pitch_mm."
                )
        return self


_SLIDES_AND_DISHES = (
    Plate("8-well-slide", 2, 4, (12500, 12500), 9400, round_wells=False, spacing_varies=0.2),
    # The glass of a dish is 10 to 21 mm wide, and a lens must not meet the plastic around it.
    Plate("35mm-dish", 1, 1, (0, 0), 10000, round_wells=True),
)


def plate_of(given: str | OwnPlate) -> Plate:
    """The dimensions of a plan's `plate`."""
    if isinstance(given, str):
        return standard_plate(given)
    across_mm, down_mm = given.pitch_mm
    spacing_um = 1000 * across_mm, 1000 * down_mm
    well_um = 1000 * given.well_mm
    return Plate(str(given), given.rows, given.columns, spacing_um, well_um, not given.square)


def standard_plate(name: str) -> Plate:
    """Look a plate up by its name: ``96-well``, also written ``96`` or ``96 wells``."""
    typed = name_key(name).replace("-", "").replace("_", "").removesuffix("plate").removesuffix("s")
    known = _known_plates()
    for plate in known:
        if plate.name.replace("-", "") in (typed, f"{typed}well"):
            return plate
    raise InputError(
        f"'{name}' is not a known plate. Choose from: {', '.join(plate.name for plate in known)}, "
        "or describe yours: {rows: 2, columns: 4, pitch_mm: 12.5, well_mm: 9.4}."
    )


@cache
def _known_plates() -> tuple[Plate, ...]:
    import useq  # takes most of a second, and opening a stored session does not need it

    plates = []
    for key in sorted(useq.registered_well_plate_keys(), key=lambda key: (len(key), key)):
        plate = useq.WellPlate.from_str(key)
        spacing_um = 1000 * plate.well_spacing[0], 1000 * plate.well_spacing[1]
        well_um = 1000 * plate.well_size[0]
        plates.append(
            Plate(key, plate.rows, plate.columns, spacing_um, well_um, plate.circular_wells)
        )
    return (*plates, *_SLIDES_AND_DISHES)


@dataclass(frozen=True)
class Placement:
    """How a plate lies on the stage. The default has A01's centre at (0, 0), rows towards +Y."""

    plate: Plate
    origin_um: NDArray[np.float64] = field(default_factory=lambda: np.zeros(2))
    turn: NDArray[np.float64] = field(default_factory=lambda: np.eye(2))  # plate axes as rows
    residuals_um: Mapping[str, float] = field(default_factory=dict)

    @property
    def mirrored(self) -> bool:
        return bool(np.linalg.det(self.turn) < 0)

    @property
    def rotation_deg(self) -> float:
        """The angle from the stage's +X to the direction in which column numbers rise."""
        return math.degrees(math.atan2(self.turn[0, 1], self.turn[0, 0]))

    def centre_um(self, row: int, column: int) -> NDArray[np.float64]:
        return self.origin_um + np.multiply(self.plate.spacing_um, (column, row)) @ self.turn

    def holds(self, offsets_um: NDArray, field_size_um: NDArray) -> NDArray[np.bool_]:
        """Whether fields at these stage offsets from a well's centre lie wholly inside it."""
        corners = np.array([[1, 1], [1, -1], [-1, 1], [-1, -1]]) * field_size_um / 2
        on_plate = (offsets_um[:, None] + corners) @ self.turn.T
        reach = np.linalg.norm(on_plate, ord=2 if self.plate.round_wells else np.inf, axis=-1)
        doubt_um = max(self.residuals_um.values(), default=0.0)
        return reach.max(axis=1) <= self.plate.well_um / 2 - doubt_um

    def field_offsets(self, count: int, field_size_um: NDArray) -> NDArray[np.float64]:
        """Up to `count` fields nearest to a well's centre, in a spiral from the inside out.

        The grid follows the stage's axes, as the camera does, so that fields never overlap.
        """
        reach = np.ceil(np.sqrt(count * (field_size_um + 1).prod()) / (field_size_um + 1)) + 1
        steps = (np.arange(-most, most + 1) for most in reach)
        grid = np.stack(np.meshgrid(*steps), axis=-1).reshape(-1, 2)
        best = np.empty((0, 2))
        for pitch in _PITCHES:
            step_um = (
                np.ceil(pitch * field_size_um) + 1
            )  # whole µm, so rounding cannot overlap them
            for shift in ((0, 0), (0.5, 0), (0, 0.5), (0.5, 0.5)):
                cells = grid + shift
                cells = cells[self.holds(cells * step_um, field_size_um)]
                nearest = np.argsort(np.hypot(*(cells * step_um).T), kind="stable")[:count]
                if len(nearest) > len(best):
                    best = _spiral(cells[nearest]) * step_um
                if len(best) == count:
                    return best
        return best


def _spiral(cells: NDArray) -> NDArray:
    """Order grid cells ring by ring. Each ring starts beside the end of the one inside it."""
    angle = (np.arctan2(cells[:, 1], cells[:, 0]) + np.pi / 4 - 1e-9) % (2 * np.pi)
    return cells[np.lexsort((angle, np.abs(cells).max(axis=1)))]


def calibrate(plate: Plate, centres: Mapping[str, Point]) -> Placement:
    """Fit a shift, a rotation and perhaps a mirroring to the measured centres of some wells.

    The plate is rigid, so three wells already leave residuals, and a wrong well, plate or unit
    shows in them. A dish or a coverslip needs only its centre, and a single row two wells.
    """
    if problem := plate.absent(centres):
        raise InputError(problem)
    measured = np.array([(point.x_um, point.y_um) for point in centres.values()])
    if len(plate.wells) == 1 and centres:
        return Placement(plate, measured[0])
    is_one_line = plate.centres_needed == 2
    if len(centres) < plate.centres_needed:
        raise InputError(f"give the centres of at least {plate.wells_to_centre}.")
    places = np.array([parse_well(well) for well in centres])[:, ::-1]
    plate = _with_measured_spacing(plate, places, measured)
    nominal = places * plate.spacing_um
    u, _, vt = np.linalg.svd((nominal - nominal.mean(0)).T @ (measured - measured.mean(0)))
    fits = []
    for turn in (u @ vt, u @ np.diag([1, -1]) @ vt):
        origin = measured.mean(0) - nominal.mean(0) @ turn
        misses = np.hypot(*(origin + nominal @ turn - measured).T)
        fits.append(
            Placement(plate, origin, turn, dict(zip(centres, misses.tolist(), strict=True)))
        )
    best, mirror_image = (max(fit.residuals_um.values()) for fit in fits)
    allowed_um = plate.well_um / 10
    if best > allowed_um:
        misses = [f"{well} by {miss:.0f} µm" for well, miss in fits[0].residuals_um.items()]
        raise InputError(
            f"these centres miss a {plate.name} plate's ({listing(misses)}; {allowed_um:.0f} µm is "
            "allowed). Check the wells' names and the plate, and that the numbers are in µm."
        )
    if mirror_image <= 3 * allowed_um and not is_one_line:
        raise InputError(
            f"{listing(centres)} lie in a line, or nearly, so the plate could be mirrored. "
            "Add a well that is far from that line."
        )
    return fits[0]


def _with_measured_spacing(plate: Plate, places: NDArray, measured_um: NDArray) -> Plate:
    """The plate with the spacing that these wells show, if one of its makers could have that."""
    steps_um, *_ = np.linalg.lstsq(
        places - places.mean(0), measured_um - measured_um.mean(0), rcond=None
    )
    across_um, down_um = np.linalg.norm(steps_um, axis=1).tolist()
    if np.allclose((across_um, down_um), plate.spacing_um, rtol=plate.spacing_varies, atol=0):
        return replace(plate, spacing_um=(across_um, down_um))
    return plate
