"""Everything that can happen in a session. The log is these events, one a line, in order."""

import base64
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, PlainSerializer, PlainValidator, TypeAdapter

from ..models.blocks import Block
from ..models.exposure import Levels
from .microscope import Durations, Optics
from .plan import DEFAULT_MAX_STACK_UM, Area, Layout, PlateMap, Site, StoredPlan, Surveyed

FORMAT = 3
"""The newest format of a session's log. `formats.py` says what each format added."""

StopReason = Literal[
    "expected_error",
    "ec50_fold",
    "seconds",
    "min_gain_per_s",
    "complete",
    "stopped",
    "instrument",
    "controls",
    "error",
]
FieldTimes = dict[int, tuple[float | None, ...]]
"""For each field of a well, its time in each of the well's frames, or None where it lacks one."""
_ARRAYS = {"values": "<f4", "cell_ids": "<i8", "centres_px": "<f4", "signal": "<f4"}


def _pack(block: Block) -> dict[str, Any]:
    def encoded(array: Any, kind: str) -> str:
        return base64.b64encode(np.asarray(array, kind).tobytes()).decode()

    arrays: dict[str, Any] = {
        name: encoded(getattr(block, name), kind) for name, kind in _ARRAYS.items()
    }
    if block.copies is not None:
        arrays["copies"] = [encoded(version, "<f4") for version in block.copies]
    if block.intensities:
        arrays["intensities"] = {name: encoded(v, "<f4") for name, v in block.intensities.items()}
    about = {"name": block.name, "per_cell": bool(block.per_cell), "cells": int(block.cells)}
    return about | {"columns": list(block.columns)} | arrays


_known_columns: dict[tuple[str, ...], tuple[str, ...]] = {}


def _unpack(packed: Any) -> Block:
    if isinstance(packed, Block):
        return packed
    try:
        arrays: dict[str, Any] = {
            name: np.frombuffer(base64.b64decode(packed[name]), kind)
            for name, kind in _ARRAYS.items()
        }
        # Thousands of blocks share one copy of their names.
        names = tuple(packed["columns"])
        columns = _known_columns.setdefault(names, names)
        rows = len(arrays["cell_ids"])
        arrays["values"] = arrays["values"].reshape(rows, len(columns))
        arrays["centres_px"] = arrays["centres_px"].reshape(rows, 2)
        if copies := packed.get("copies"):
            versions = [np.frombuffer(base64.b64decode(version), "<f4") for version in copies]
            arrays["copies"] = np.reshape(versions, (len(versions), -1, len(columns)))
        arrays["intensities"] = {
            name: np.frombuffer(base64.b64decode(text), "<f4").reshape(rows)
            for name, text in dict(packed.get("intensities", {})).items()
        }
        return Block(
            packed["name"], columns, per_cell=packed["per_cell"], cells=packed["cells"], **arrays
        )
    except (KeyError, TypeError) as error:
        raise ValueError("not a block of measurements") from error


class BaseEvent(BaseModel):
    """What every event has: the session's clock when it happened."""

    model_config = ConfigDict(frozen=True, extra="forbid", ser_json_inf_nan="constants")

    seconds: float

    def __str__(self) -> str:
        return f"{self.seconds:8.1f} s  {self.describe()}"

    def describe(self) -> str:
        """The event in a line of plain words."""
        raise NotImplementedError


class Started(BaseEvent):
    """The first event. It holds all that the later ones are read against."""

    kind: Literal["started"] = "started"
    format: int = 1
    """The oldest format that holds all of this log, as the file stated it when it was read."""
    versions: dict[str, str]
    plan: StoredPlan
    layout: Layout
    plate_map: PlateMap
    optics: Optics
    measurer: dict[str, Any]
    needs: dict[str, tuple[str, ...]]
    """For each block of features, the channels that it needs."""
    own_strategy: str | None = None
    """The name of the user's own strategy, which stands in for the plan's."""
    real_time: bool = False
    replayed: bool = False
    """The images came from another session's record, so no microscope may carry this one on."""
    focus_light_ms: float = 0.0
    """The most light that finding the focus gives a field."""
    focus_method: str | None = None
    """The rig's `focus.method`, or None where it was not recorded."""
    max_stack_um: float = DEFAULT_MAX_STACK_UM
    """The span around the focus within which the rig allows planes to lie."""
    close_plan: StoredPlan | None = None
    """If this session is a survey, the whole plan, whose close run is to follow."""
    survey: Surveyed | None = None
    """If this is such a close run, what its survey found. The clock goes on from the survey's."""
    critical_path: bool = False
    """A shot costs its critical path, and not the sum of its parts as in formats 1 and 2.

    A simulated session of one channel leaves it out, since the two are then the same.
    """
    frames_s: dict[str, FieldTimes] = Field(default_factory=dict)
    """Under a time course on a recording, the times at which each well was recorded."""

    def describe(self) -> str:
        strategy = self.own_strategy or self.plan.strategy.name
        return f"Started on {len(self.layout.wells)} wells with {strategy}"


class Decided(BaseEvent):
    """The next image, and why."""

    kind: Literal["decided"] = "decided"
    number: int
    site: Site
    channel: str
    exposure_ms: float | None = None
    """The shot's own exposure. None is the one that the plan gives its channel."""
    centre_um: float = 0.0
    """How far from the focus the image is centred, towards the sample."""
    round: int = 0
    """In a time course, the number of the well's visit."""
    frame: int | None = None
    """On a recording, which of its well's frames the visit takes, counted from the time 0."""
    gain: float | None
    """The wrong calls that it should save. None until two classes have shown cells."""
    cost_s: float
    reason: str
    purpose: str = ""
    notes: dict[str, float] = Field(default_factory=dict)
    """What the planner wants to read back at later decisions."""
    blind: bool
    """The field is part of the floor that every well gets, whatever its images show."""
    expected_error: float | None
    seen_result: int | None
    """The number of the last decision whose result was known."""
    seen_labels: int
    """How many answers and undos were known."""

    @property
    def well(self) -> str:
        return self.site.well

    @property
    def field(self) -> int:
        return self.site.field

    def describe(self) -> str:
        return f"{self.well} field {self.field} {self.channel}: {self.reason}"


class Metered(BaseEvent):
    """How well a picture with an automatic exposure was exposed. `Levels` defines the numbers."""

    kind: Literal["metered"] = "metered"
    number: int
    exposure_ms: float
    signal: float
    filled: float
    retake_ms: float | None
    """The exposure at which it is to be taken again. It is then stored, but not measured."""
    ceiling: float | None = None

    @property
    def levels(self) -> Levels:
        return Levels(self.exposure_ms, self.signal, self.filled, self.ceiling)

    def describe(self) -> str:
        verdict = f"is to be taken again at {self.retake_ms:g} ms" if self.retake_ms else "will do"
        return f"The picture at {self.exposure_ms:g} ms {verdict}"


class Imaged(BaseEvent):
    """A decision's image is on disk. Position and exposure are as read back."""

    kind: Literal["imaged"] = "imaged"
    number: int
    well: str
    field: int
    channel: str
    path: str | None
    """Relative to the session folder. None for a cell table, and after a `fault`."""
    x_um: float
    y_um: float
    z_um: float | None
    exposure_ms: float
    light_ms: float
    durations: Durations
    fault: str | None = None
    lock_offset: dict[str, float] = Field(default_factory=dict)
    """Under a focus lock whose offset the rig file names: that device, and its value."""
    z_offsets_um: tuple[float, ...] = (0.0,)
    """Each plane's distance from the focus, towards the sample. `exposure_ms` is that of each."""
    planes_z_um: tuple[float, ...] = ()
    """Of a stack, each plane's height as read back, on the focus drive's scale."""
    round: int = 0
    recorded_s: float | None = None
    """In a time course on a recording, when its picture was taken."""
    settled_s: float = 0.0
    """The part of `durations` that was spent in deliberate settling."""
    fetch_s: float = 0.0
    """The transfer from the camera, which was hidden behind other work."""

    @property
    def exposed_s(self) -> float:
        """When its exposure began."""
        began_s = round(max(self.seconds - self.durations.image_s, 0), 6)
        return began_s if self.recorded_s is None else self.recorded_s

    def describe(self) -> str:
        return f"{self.well} field {self.field} {self.channel}: {self.fault or 'imaged'}"


class Measured(BaseEvent):
    """An image's quality, and the blocks of features that it completed."""

    kind: Literal["measured"] = "measured"
    number: int
    well: str
    field: int
    channel: str
    quality: str
    stats: dict[str, float]
    blocks: tuple[Annotated[Block, PlainValidator(_unpack), PlainSerializer(_pack)], ...]

    def describe(self) -> str:
        counts = [len(block) for block in self.blocks if block.per_cell]
        cells = f", {counts[0]} cells" if counts else ""
        return f"{self.well} field {self.field} {self.channel}: {self.quality}{cells}"


class Abandoned(BaseEvent):
    """A decision gave no image: the run broke off, or a replay's record lacks it."""

    kind: Literal["abandoned"] = "abandoned"
    number: int
    struck_off: bool = False
    """The image does not exist, and is not to be asked for again."""
    light_ms: float = 0.0
    """The light that the field was given all the same."""

    def describe(self) -> str:
        return f"Decision {self.number} " + ("is not recorded" if self.struck_off else "broke off")


class BurstBegun(BaseEvent):
    """A cell has set off a burst at its field, for which `light_ms` is now reserved."""

    kind: Literal["burst begun"] = "burst begun"
    number: int
    well: str
    field: int
    round: int
    track: int
    cell: int
    """That track's number in the visit's own outlines."""
    channel: str
    frames: int
    interval_ms: float
    exposure_ms: float
    light_ms: float
    reason: str

    def describe(self) -> str:
        return f"{self.well} field {self.field}, a burst for track {self.track}: {self.reason}"


class Filmed(BaseEvent):
    """A burst has ended, and its frames are on disk."""

    kind: Literal["filmed"] = "filmed"
    number: int
    path: str | None
    """Relative to the session folder. None for a cell table, and without any frame."""
    times_s: tuple[float, ...]
    """When each frame's exposure began."""
    dropped: int
    delay_ms: float | None
    """From the end of the exposure that set it off to its first one. A recording has none."""
    light_ms: float
    fault: str | None
    """Why it ended early, if it did."""

    def describe(self) -> str:
        ending = f" ({self.fault})" if self.fault else ""
        return f"The burst has {len(self.times_s)} frames, and dropped {self.dropped}{ending}"


class Asked(BaseEvent):
    """The simulated labeller has taken up a question."""

    kind: Literal["asked"] = "asked"
    well: str
    field: int | None = None
    cell: int | None = None
    audit: bool = False

    def describe(self) -> str:
        return f"Asked about {self.well}"


class Labelled(BaseEvent):
    """An answer about a well, one cell of it, or a group of wells."""

    kind: Literal["labelled"] = "labelled"
    well: str
    field: int | None = None
    cell: int | None = None
    verdict: Literal["class", "skip", "junk"] = "class"
    label: str | None = None
    audit: bool = False
    """The question was drawn at random and asked with the call hidden."""
    simulated: bool = False
    with_wells: tuple[str, ...] = ()
    """The further wells of a group that the same answer names."""
    with_next: bool = False
    """It was given together with the next answer, and one undo takes back both."""

    def describe(self) -> str:
        cell = "" if self.cell is None else f" field {self.field} cell {self.cell}"
        return f"{', '.join((self.well, *self.with_wells))}{cell}: {self.label or self.verdict}"


class ClassAdded(BaseEvent):
    """A class that has no well yet."""

    kind: Literal["class added"] = "class added"
    name: str

    def describe(self) -> str:
        return f"New class {self.name}"


class Targeted(BaseEvent):
    """A person has added a target to a survey's, or removed one. It need not be a cell."""

    kind: Literal["targeted"] = "targeted"
    well: str
    field: int
    cell: int | None
    x_um: float
    y_um: float
    wanted: bool

    def describe(self) -> str:
        return f"{self.well}: a target was {'added' if self.wanted else 'removed'}"


class Undone(BaseEvent):
    """The latest answer that still stands is taken back, with those given together with it."""

    kind: Literal["undone"] = "undone"

    def describe(self) -> str:
        return "The last answer was undone"


class Amended(BaseEvent):
    """The plan was changed on resuming. From now on, these values replace those of `Started`."""

    kind: Literal["amended"] = "amended"
    plan: StoredPlan
    plate_map: PlateMap
    excluded: tuple[Area, ...]
    """The wells that the stage must now keep away from."""
    changes: tuple[str, ...]
    """Each change, in words."""
    close_plan: StoredPlan | None = None

    def describe(self) -> str:
        return f"The plan was changed: {'; '.join(self.changes)}"


class Retaking(BaseEvent):
    """The plate is back on the stage for its campaign: the run takes just these wells, and ends."""

    kind: Literal["retaking"] = "retaking"
    fields: dict[str, int]
    """How many more fields each well is to get."""

    def describe(self) -> str:
        return f"Back for the campaign's doubts in {', '.join(self.fields)}"


class Waiting(BaseEvent):
    """The shutters are closed until a time course's next visit is due."""

    kind: Literal["waiting"] = "waiting"
    until_s: float
    warning: str = ""
    """What someone should come and look at meanwhile, if anything."""

    def describe(self) -> str:
        return f"Waiting until {self.until_s:.0f} s. {self.warning}".strip()


class Clocked(BaseEvent):
    """The computer's clocks at this moment, by which a time course goes on after a crash."""

    kind: Literal["clocked"] = "clocked"
    utc_s: float
    uptime_s: float
    computer: str
    """A digest of the computer's name and, where the system has one, of the boot's identity."""

    def describe(self) -> str:
        return "The computer's clocks were noted"


class Paused(BaseEvent):
    """The shutters are closed. The clock stands still, unless it is that of a time course."""

    kind: Literal["paused"] = "paused"
    message: str = ""
    task: str = ""
    """What the plan has a person do in this pause, such as `stimulus`."""

    def describe(self) -> str:
        return f"Paused. {self.message}".strip()


class Resumed(BaseEvent):
    """The run goes on, after a pause, a stop or a crash."""

    kind: Literal["resumed"] = "resumed"

    def describe(self) -> str:
        return "Resumed"


class Stopped(BaseEvent):
    """The imaging has ended."""

    kind: Literal["stopped"] = "stopped"
    reason: StopReason
    message: str
    retake: bool = False
    """Every image so far was out of focus. Their fields are open again, and teach nothing."""

    def describe(self) -> str:
        return self.message


class Reported(BaseEvent):
    """The results as they stood, so that a later release can show them without recomputing."""

    kind: Literal["reported"] = "reported"
    calls: dict[str, list[Any]]
    summary: dict[str, Any]
    tables: dict[str, dict[str, list[Any]]] = Field(default_factory=dict)
    """The goal's other tables, such as a screen's hits."""

    def describe(self) -> str:
        return "The results were written"


Event = (
    Started
    | Decided
    | Metered
    | Imaged
    | Measured
    | Abandoned
    | BurstBegun
    | Filmed
    | Asked
    | Labelled
    | ClassAdded
    | Targeted
    | Undone
    | Amended
    | Retaking
    | Waiting
    | Clocked
    | Paused
    | Resumed
    | Stopped
    | Reported
)
EVENT: TypeAdapter[Event] = TypeAdapter(Annotated[Event, Field(discriminator="kind")])
