"""The plan's `survey`, and how the camera and the objectives lie against the stage."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Self

import numpy as np
from pydantic import BeforeValidator, Field, ValidationInfo, field_validator, model_validator

from ...models.features.settings import SegmentationSettings
from ..errors import InputError
from .channels import Channel
from .documents import read_yaml
from .limits import MAX_CHANNELS, MAX_FIELDS_PER_WELL, MAX_OFFSET_UM
from .text import name_key
from .values import File, Name, Positive, Settings, locate

Offset = Annotated[float, Field(ge=-MAX_OFFSET_UM, le=MAX_OFFSET_UM)]


class Survey(Settings):
    """A first look through a wide lens, or an earlier session, that finds the cells to image."""

    objective: Name | None = None
    session: Path | None = None
    channels: tuple[Channel, ...] = Field(default=(), max_length=MAX_CHANNELS)
    find: Name = "cells"
    cells_per_well: int | None = Field(default=None, ge=1, le=MAX_FIELDS_PER_WELL)
    fields_per_well: int | None = Field(default=None, ge=1, le=MAX_FIELDS_PER_WELL)
    model: File | None = None
    segmentation: SegmentationSettings | None = None

    @property
    def finds_class(self) -> bool:
        """Whether it looks for cells of one class, and not for any."""
        return name_key(self.find) != "cells"

    def only_teaches(self, control: str) -> bool:
        """Whether control wells of this class are there to teach the survey, and hold no target."""
        return self.finds_class and name_key(control) != name_key(self.find)

    @field_validator("session")
    @classmethod
    def _folder(cls, path: Path | None, info: ValidationInfo) -> Path | None:
        if path is None or not info.context or str(path) in info.context.get("known", ()):
            return path
        folder = Path(info.context["base_dir"], Path(str(path).replace("\\", "/")).expanduser())
        if not folder.is_dir():
            raise ValueError(f"{folder} is not a folder. Name that of an earlier session.")
        return folder.resolve()

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if not (self.objective or self.session):
            raise ValueError("give the objective to survey with, or an earlier session.")
        return self


class Find(Settings):
    """What the survey's own session looks for. `field_um` is what a close field covers.

    `mixed_controls` is a screen's `negative`. Its wells hold every class, and so teach none.
    `is_checked` says that the close run will call each target again.
    """

    name: Name = "cells"
    cells_per_well: int = Field(ge=1)
    field_um: tuple[Positive, Positive]
    mixed_controls: Name | None = None
    is_checked: bool = False

    def teaching(self, controls: Mapping[str, str]) -> dict[str, str]:
        """Those of the control wells that show the survey a class of cells."""
        negative = name_key(self.mixed_controls or "")
        return {well: name for well, name in controls.items() if name_key(name) != negative}

    @property
    def wanted_class(self) -> str | None:
        """The class to aim at. None is any cell that has signal."""
        return None if name_key(self.name) == "cells" else self.name


class Alignment(Settings):
    """What `nextfield calibrate` measures.

    Attributes
    ----------
    orientation
        The 2 × 2 matrix, row by row, that takes a step along the image's (columns, rows) to the
        stage's (X, Y). It replaces the one in Micro-Manager's pixel calibration.
    offsets_um
        For each objective, the X, Y and Z to add so that it shows the same place in focus.
    """

    orientation: tuple[float, float, float, float] | None = None
    offsets_um: dict[Name, tuple[Offset, Offset, Offset]] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _does_not_scale(self) -> Self:
        turn = np.reshape(self.orientation or np.eye(2), (2, 2))
        if not np.allclose(turn @ turn.T, np.eye(2), atol=0.02):
            raise ValueError("orientation must only turn or mirror. Run nextfield calibrate.")
        return self

    def step_um(self, start: str | None, end: str | None) -> tuple[float, float, float]:
        """What to add to a position on going from one objective to another."""
        offsets = {name_key(name): offset for name, offset in self.offsets_um.items()}
        before, after = (offsets.get(name_key(name or ""), (0, 0, 0)) for name in (start, end))
        x_um, y_um, z_um = np.subtract(after, before, dtype=float).tolist()
        return x_um, y_um, z_um


def _from_file(given: Any, info: ValidationInfo) -> Any:
    if not isinstance(given, str | Path):
        return given
    try:
        keys = read_yaml(locate(given, info))
    except InputError as error:
        raise ValueError(str(error)) from None
    return keys.get("alignment", keys)


AlignmentOrFile = Annotated[Alignment, BeforeValidator(_from_file)]


class Mounting(Settings):
    """How a specimen's camera and objectives really lie. A run is not told."""

    turn_deg: float = 0.0
    mirrored: bool = False
    offsets_um: dict[Name, tuple[Offset, Offset]] = Field(default_factory=dict)

    @property
    def turn(self) -> np.ndarray:
        """The true `orientation`, as a matrix."""
        cos, sin = np.cos(np.radians(self.turn_deg)), np.sin(np.radians(self.turn_deg))
        return (np.array([[cos, -sin], [sin, cos]]) * [-1 if self.mirrored else 1, 1]).round(12)
