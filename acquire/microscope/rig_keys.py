"""The groups of keys in a rig file, and the values that each may have."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    Field,
    ValidationInfo,
    field_validator,
    model_validator,
)

from ..plan import DEFAULT_MAX_STACK_UM
from ..plan.values import AnyCase, File, NonNegative, Positive, Settings


def _ordered(ends: tuple[float, float]) -> tuple[float, float]:
    if ends[0] == ends[1]:
        raise ValueError("both ends are the same. Write [lowest, highest].")
    return min(ends), max(ends)


Range = Annotated[tuple[float, float], AfterValidator(_ordered)]


def within(value: float, ends: tuple[float, float], margin: float = 0.0) -> bool:
    """Whether `value` is in the range. NaN is in none."""
    return ends[0] - margin <= value <= ends[1] + margin


class Connection(Settings):
    """The `port` of a running Micro-Manager, or a `config` to load without one."""

    port: int | None = Field(default=None, ge=1, le=65535)
    config: File | None = None
    micro_manager: Path | None = None

    @field_validator("micro_manager")
    @classmethod
    def _folder(cls, path: Path, info: ValidationInfo) -> Path:
        path = ((info.context or {}).get("base_dir", Path()) / path.expanduser()).resolve()
        if not path.is_dir():
            raise ValueError(f"{path} is not a folder. Name the one that Micro-Manager is in.")
        return path

    @model_validator(mode="after")
    def _one_way(self) -> Self:
        if (self.port is None) == (self.config is None) or (self.port and self.micro_manager):
            raise ValueError("give either port, or config with micro_manager.")
        return self


class Devices(Settings):
    """Each device by its label in Micro-Manager. The core's defaults are never relied on."""

    camera: str
    xy: str
    z: str | None = None
    objective: str | None = None
    lock: str | None = None
    lock_offset: str | None = None
    piezo: str | None = None


class Limits(Settings):
    """Where the stage, the focus drive, the lock's offset and the piezo may be sent."""

    x_um: Range | None = None
    y_um: Range | None = None
    z_um: Range | None = None
    lock_offset: Range | None = None
    piezo_um: Range | None = None


class KeepOut(Settings):
    """A box of stage positions that is never entered or crossed."""

    name: str = "a keep-out area"
    x_um: Range
    y_um: Range


class Travel(Settings):
    """How the stage moves. The speeds only size the timeouts.

    Attributes
    ----------
    settle_s, z_settle_s
        The wait after a move of the stage, and after a short step of the focus drive or the piezo.
    z_together_um
        A change of height up to this is made during the stage's move, and not before or after it.
    """

    slowest_mm_per_s: Positive = 1.0
    slowest_z_um_per_s: Positive = 100.0
    settle_s: float = Field(default=0.1, ge=0, le=60)
    z_settle_s: float | None = Field(default=None, ge=0, le=60)
    z_together_um: float | None = Field(default=None, ge=0, le=50)
    tolerance_um: float = Field(default=3.0, gt=0, le=50)
    z_tolerance_um: float = Field(default=0.5, gt=0, le=10)
    step_um: float | None = Field(default=None, ge=100)
    stage_properties: dict[str, str] = Field(default_factory=dict)

    @property
    def short_settle_s(self) -> float:
        """The wait after a short step of the lens, which sways far less than a plate of medium."""
        return self.settle_s / 5 if self.z_settle_s is None else self.z_settle_s

    @property
    def together_um(self) -> float:
        """By default, a step so small that the drive counts as being at either end of it."""
        return self.z_tolerance_um if self.z_together_um is None else self.z_together_um


class Retract(Settings):
    """Z goes to `z_um` for every move that is longer than `beyond_um`."""

    z_um: float
    beyond_um: NonNegative = 0.0


class FocusPoint(Settings):
    """A place that is in focus, also written ``[x, y, z]``."""

    x_um: float
    y_um: float
    z_um: float

    @classmethod
    def _expand(cls, data: Any) -> Any:
        if not isinstance(data, list | tuple):
            return data
        if len(data) != 3:
            raise ValueError("write three numbers in µm, with decimal points: [x, y, z].")
        return dict(zip(cls.model_fields, data, strict=True))


class Lock(Settings):
    """A hardware focus lock gets `wait_s` at each height, up to `range_um` either side.

    Where its height must be known and may be reported late, Z must stand still for `still_s`. The
    default is longer than the second that a Nikon Ti2 takes to update Z under its lock
    (mmCoreAndDevices issue 42). With `between_wells`, the lock stays on from well to well.
    """

    wait_s: float = Field(default=5.0, gt=0, le=120)
    range_um: NonNegative = 20.0
    steps: int = Field(default=2, ge=0, le=10)
    still_s: float = Field(default=1.5, ge=0, le=60)
    between_wells: bool = False


class Search(Settings):
    """An image-based search takes up to `steps` images on each side, as far as `range_um`.

    Under `every: doubt`, a well is searched unless its focus is known to within `tolerance_um`.
    """

    range_um: Positive = 20.0
    steps: int = Field(default=4, ge=1, le=25)
    exposure_ms: Positive = 20.0
    preset: str | None = None
    every: Annotated[Literal["doubt", "well", "field"], AnyCase] = "doubt"
    tolerance_um: Positive = 1.0


class Focus(Settings):
    """Where Z comes from. A lock or a search starts from `points`, else from a stored Z."""

    method: Annotated[
        Literal["none", "stored", "surface", "lock", "one-shot", "search"], AnyCase
    ] = "none"
    towards_sample: Annotated[Literal["increasing", "decreasing"], AnyCase] | None = None
    piezo_towards_sample: Annotated[Literal["increasing", "decreasing"], AnyCase] | None = None
    max_step_um: Positive = 200.0
    max_stack_um: Positive = DEFAULT_MAX_STACK_UM
    points: tuple[FocusPoint, ...] = ()
    max_residual_um: Positive = 10.0
    lock: Lock = Lock()
    search: Search = Search()
    offsets_um: dict[str, float] = Field(default_factory=dict)

    @property
    def by_hardware(self) -> bool:
        """Whether `devices.lock` finds the focus."""
        return self.method in ("lock", "one-shot")

    @property
    def is_sought(self) -> bool:
        """Whether the focus is found at the field, and a known height is only where that starts."""
        return self.by_hardware or self.method == "search"

    @property
    def light_ms(self) -> float:
        """The most light that finding focus gives a field."""
        search = self.search
        return (2 * search.steps + 1) * search.exposure_ms if self.method == "search" else 0.0


class Stacks(Settings):
    """How a z-stack may be hurried.

    Attributes
    ----------
    sequenced
        The camera's trigger output is wired to the drive, and steps it through the planes.
    shutter_open
        The light stays on from the first plane to the last.
    """

    sequenced: bool = False
    shutter_open: bool = False


class Shutters(Settings):
    """What each of the core's shutters is for. Those that give the run's light need no mention.

    Attributes
    ----------
    exposure
        One more shutter to open for each exposure, besides the core's auto-shutter. "none" says
        that the camera triggers the light, so that no shutter is needed.
    path
        Shutters in series with the light's own, which stay open for the run.
    also_close
        Other lights, which stay off.
    ignore
        Shutters that are never switched, such as that of a light in trigger mode.
    """

    exposure: str = "auto"
    path: tuple[str, ...] | None = None
    also_close: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()

    @property
    def named(self) -> tuple[str, ...]:
        """The shutter that `exposure` names, if it names one."""
        return () if self.exposure in ("auto", "none") else (self.exposure,)

    @property
    def never_closed(self) -> tuple[str, ...]:
        """The shutters that play no part in switching the light off."""
        return (*(self.path or ()), *self.ignore)

    @field_validator("exposure")
    @classmethod
    def _keyword(cls, name: str) -> str:
        return name.lower() if name.lower() in ("auto", "none") else name


class Objective(Settings):
    """One lens. Its `limits`, `travel` and `focus` replace those keys of the rig that they give.

    `label` is its name on the nosepiece in Micro-Manager, and by default its name in the rig file.
    """

    label: str | None = None
    pixel_size_um: Positive
    immersion: bool
    limits: Limits
    keep_out: tuple[KeepOut, ...] = Field(default=(), max_length=100)
    retract: Retract | None = None
    travel: Travel = Travel()
    focus: Focus = Focus()

    @model_validator(mode="after")
    def _has_its_own_heights(self) -> Self:
        if self.limits.z_um is None:
            raise ValueError("give it its own limits.z_um, since lenses differ in length.")
        return self


class Nosepiece(Settings):
    """How objectives are changed.

    Attributes
    ----------
    z_um
        The height at which every lens clears the plate.
    turn
        Whether nextfield may turn it, if no immersion lens can be on the way.
    empty
        The labels of the positions that hold no lens.
    """

    z_um: float | None = None
    turn: bool = False
    empty: tuple[str, ...] = ()
