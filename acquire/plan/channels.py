"""A plan's channels: their roles, exposures and z-stacks."""

import math
import re
from typing import Annotated, Any, Self

from pydantic import Field, TypeAdapter, field_validator, model_validator

from ...models.features.settings import Projection, Role
from .limits import MAX_PLANES
from .values import AnyCase, File, Name, Positive, Settings

DEFAULT_MAX_STACK_UM = 30.0
_START_MS = 100.0
Exposure = Annotated[float, Field(gt=0, le=600_000, allow_inf_nan=False)]
_EXPOSURE = TypeAdapter(Exposure)
_TRANSMITTED = re.compile(
    r"(?i)bright.?field|transmi|phase|(?<![a-z])(bf|dic|dia|ph|tl|trans|dpc)(?![a-z])"
)


def is_transmitted(name: str) -> bool:
    """Whether a channel or preset is named like one of transmitted light."""
    return bool(_TRANSMITTED.search(name))


class AutoExposure(Settings):
    """An exposure that is chosen for each well, from `min` to `max` ms. The first is `start`."""

    min: Exposure = 1.0
    max: Exposure = 1000.0
    start: Exposure = _START_MS

    @model_validator(mode="after")
    def _is_a_range(self) -> Self:
        if self.min > self.max:
            raise ValueError(f"min ({self.min:g} ms) is more than max ({self.max:g} ms).")
        return self

    def __str__(self) -> str:
        return f"auto, {self.min:g} to {self.max:g} ms"


class Stack(Settings):
    """Planes `step_um` apart, over `range_um` in all, and how they are made into one picture."""

    range_um: Positive
    step_um: float = Field(ge=0.01)
    measure: Annotated[Projection, AnyCase] = "max"

    @model_validator(mode="after")
    def _has_planes(self) -> Self:
        if self.range_um / self.step_um >= MAX_PLANES:
            raise ValueError(f"has more than {MAX_PLANES} planes, the limit. Take larger steps.")
        if self.planes < 2:
            raise ValueError("step_um is more than range_um, which leaves one plane. Lower it.")
        return self

    @property
    def planes(self) -> int:
        """How many planes fit into the range. A step that was typed rounded still fits."""
        return math.floor(self.range_um / self.step_um + 0.02) + 1

    def __str__(self) -> str:
        return f"{self.planes} planes {self.step_um:g} µm apart"


class Channel(Settings):
    """One kind of image. `preset` is Micro-Manager's name for it, by default the same as `name`."""

    name: Name
    preset: str = Field(min_length=1)
    exposure_ms: float | AutoExposure
    role: Annotated[Role, AnyCase] = "pattern"
    always: bool = False
    dark: File | None = None
    flat: File | None = None
    z: Stack | None = None

    @classmethod
    def _expand(cls, data: Any) -> Any:
        return {"preset": data.get("name"), **data} if isinstance(data, dict) else data

    @field_validator("exposure_ms", mode="before")
    @classmethod
    def _fixed_or_auto(cls, given: Any) -> Any:
        """Settle which is meant, so that a mistake is explained once and not for both."""
        if isinstance(given, str) and given.strip().lower() in ("auto", "automatic"):
            return AutoExposure()
        if isinstance(given, dict | AutoExposure):
            return AutoExposure.model_validate(given)
        return _EXPOSURE.validate_python(given)

    @model_validator(mode="after")
    def _is_fluorescence_if_auto(self) -> Self:
        if self.auto and self.role == "transmitted":
            raise ValueError(
                "transmitted light is the same in every well. Give it a fixed exposure_ms."
            )
        return self

    @property
    def auto(self) -> AutoExposure | None:
        """The range of the exposure, unless it is fixed."""
        return self.exposure_ms if isinstance(self.exposure_ms, AutoExposure) else None

    @property
    def range_ms(self) -> tuple[float, float]:
        """The shortest and the longest exposure that nextfield chooses."""
        given = self.exposure_ms
        return (given.min, given.max) if isinstance(given, AutoExposure) else (given, given)

    @property
    def usual_ms(self) -> float:
        """The exposure before anything is known of the plate."""
        shortest, longest = self.range_ms
        return min(max(self.auto.start, shortest), longest) if self.auto else longest

    @property
    def planes(self) -> int:
        """The planes of one image."""
        return self.z.planes if self.z else 1

    @property
    def light_ms(self) -> float:
        """The light of one image at its usual exposure."""
        return self.usual_ms * self.planes

    def z_offsets_um(self, centre_um: float = 0.0, planes: int | None = None) -> tuple[float, ...]:
        """Each plane's distance from the focus, counted towards the sample."""
        count, step_um = planes or self.planes, self.z.step_um if self.z else 0.0
        return tuple(round(centre_um + (k - (count - 1) / 2) * step_um, 6) for k in range(count))

    def __str__(self) -> str:
        parts = [self.preset, self.auto or f"{self.usual_ms:g} ms", self.z]
        return f"{self.name} ({', '.join(str(part) for part in parts if part)})"
