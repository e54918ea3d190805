"""The rig file: how to reach one microscope, its devices and its limits."""

from collections.abc import Mapping
from importlib.resources import files
from pathlib import Path
from typing import Any, Self

from pydantic import (
    Field,
    ValidationError,
)

from ..errors import InputError
from ..plan import explain, name_key, read_yaml, refuse, suggestion
from ..plan.survey import Alignment, AlignmentOrFile
from ..plan.values import Positive, Settings
from .rig_keys import (
    Connection,
    Devices,
    Focus,
    KeepOut,
    Limits,
    Nosepiece,
    Objective,
    Retract,
    Shutters,
    Stacks,
    Travel,
)

SHIPPED = Path(str(files("nextfield.hardware_configs")))
SPEED_KEYS = (
    "travel.settle_s",
    "travel.z_settle_s",
    "focus.lock.between_wells",
    "stacks.shutter_open",
    "stacks.sequenced",
)
"""The keys whose right values depend on the wiring or the plate, and which a test shot tries."""


class Rig(Settings):
    """One microscope. `docs/rigs.md` describes every key."""

    name: str
    connection: Connection | None = None
    devices: Devices
    channel_group: str | None = None
    pixel_size_um: Positive | None = None
    immersion: bool = False
    limits: Limits = Limits()
    keep_out: tuple[KeepOut, ...] = Field(default=(), max_length=100)
    travel: Travel = Travel()
    retract: Retract | None = None
    focus: Focus = Focus()
    stacks: Stacks = Stacks()
    shutters: Shutters = Shutters()
    ignore_axes: tuple[str, ...] = ()
    harmless_properties: dict[str, tuple[str, ...]] = Field(default_factory=dict)
    timeout_s: float = Field(default=10.0, ge=0.1, le=600)
    retries: int = Field(default=2, ge=0, le=10)
    objectives: dict[str, Objective] = Field(default_factory=dict)
    nosepiece: Nosepiece = Nosepiece()
    alignment: AlignmentOrFile = Alignment()

    def spelled(self, objective: str) -> str:
        """An objective's name as the rig file has it. Raises `InputError` if that has none."""
        for name in self.objectives:
            if name_key(name) == name_key(objective):
                return name
        hint = suggestion(objective, self.objectives) if self.objectives else "List it there."
        raise InputError(
            f"objective: the rig {self.name} has no '{objective}' under objectives. {hint}"
        )

    def label_of(self, objective: str) -> str:
        """An objective's label on the nosepiece."""
        name = self.spelled(objective)
        return self.objectives[name].label or name

    def under(self, objective: str) -> Self:
        """The rig with this lens in place. The rig's own focus points move by the lens's offset."""
        lens = self.objectives[self.spelled(objective)]
        lift_um = self.alignment.step_um(None, objective)[2]
        points = (one.model_copy(update={"z_um": one.z_um + lift_um}) for one in self.focus.points)
        focus = self.focus.model_copy(update={"points": tuple(points)})
        groups = {"limits": self.limits, "travel": self.travel, "focus": focus}
        update = {name: _with(usual, getattr(lens, name)) for name, usual in groups.items()}
        update |= {name: getattr(lens, name) for name in ("pixel_size_um", "immersion", "retract")}
        return self.model_copy(update=update | {"keep_out": self.keep_out + lens.keep_out})

    def hurried(self, changes: Mapping[str, Any]) -> Self:
        """The rig with other values for some of `SPEED_KEYS`."""
        assert changes.keys() <= set(SPEED_KEYS)
        rig = self
        for key, value in changes.items():
            rig = _changed(rig, key.split("."), value)
        return rig

    @property
    def z_sign(self) -> int:
        """1 if Z rises as the lens nears the sample, and -1 if it falls."""
        return -1 if self.focus.towards_sample == "decreasing" else 1

    @property
    def piezo_sign(self) -> int:
        """The same for the piezo."""
        return -1 if self.focus.piezo_towards_sample == "decreasing" else 1

    @property
    def piezo_middle_um(self) -> float:
        """Where the piezo rests. The limits of Z hold with it there."""
        assert self.limits.piezo_um is not None
        return sum(self.limits.piezo_um) / 2

    def lift_um(self, piezo_um: float) -> float:
        """What the piezo adds to the focus drive's Z when it stands there."""
        return self.z_sign * self.piezo_sign * (piezo_um - self.piezo_middle_um)

    @property
    def lock_may_move_piezo(self) -> bool:
        """Some locks drive a piezo, as a Prior PureFocus or an ASI CRISP can."""
        return self.focus.by_hardware and bool(self.devices.piezo)

    @property
    def is_demo(self) -> bool:
        """Whether this is the shipped demo rig. No file can claim it."""
        return type(self) is _DemoRig

    @property
    def loading_can_move(self) -> bool:
        """Whether connecting loads a real microscope's configuration, which can move it."""
        return not self.is_demo and self.connection is not None and not self.connection.port


def _changed(settings: Any, path: list[str], value: Any) -> Any:
    name, *rest = path
    inner = _changed(getattr(settings, name), rest, value) if rest else value
    return settings.model_copy(update={name: inner})


def _with(usual: Settings, own: Settings) -> Any:
    """The usual settings, but for those that `own` was given."""
    given = {name: getattr(own, name) for name in own.model_fields_set}
    inner = {k: _with(getattr(usual, k), v) for k, v in given.items() if isinstance(v, Settings)}
    return usual.model_copy(update=given | inner)


class _DemoRig(Rig):
    pass


def load_rig(name_or_path: str | Path) -> Rig:
    """Load the rig "demo", or a rig file."""
    is_demo = isinstance(name_or_path, str) and name_or_path.lower() == "demo"
    path = SHIPPED / "demo.yaml" if is_demo else Path(name_or_path).resolve()
    if not path.is_file():
        raise InputError(
            f"microscope: there is no rig '{name_or_path}'. Write 'demo', or the path of a rig "
            "file. `nextfield init` writes one for your microscope."
        )
    problems: list[str] = []
    data = {"name": path.stem, **read_yaml(path, problems)}
    try:
        rig = (_DemoRig if is_demo else Rig).model_validate(data, context={"base_dir": path.parent})
    except ValidationError as error:
        raise refuse(path, problems + explain(error, Rig)) from None
    if problems:
        raise refuse(path, problems)
    return rig
