"""What each format of the log added to the one before.

A log states the oldest format that holds it, so that an older release opens every log that it can
understand, and refuses the others by name. To that end a new field is left out while it has its
default. Every field, kind of event, role and stop reason that is newer than format 1 is listed
here.
"""

from functools import cache
from typing import Any

from pydantic import BaseModel

from ..models.blocks import Block
from ..models.features import SegmentationSettings
from .events import (
    Abandoned,
    Amended,
    BurstBegun,
    Clocked,
    Decided,
    Event,
    Filmed,
    Imaged,
    Labelled,
    Metered,
    Paused,
    Reported,
    Retaking,
    Started,
    Stopped,
    Targeted,
    Waiting,
)
from .microscope import Optics
from .plan import (
    AutoExposure,
    Burst,
    Channel,
    ClassShares,
    Condition,
    Find,
    OwnPlate,
    PlainTiming,
    Plan,
    PlateMap,
    SpecimenSpec,
    Stop,
    Surveyed,
    SyntheticSpec,
    Time,
    Timing,
    WellCount,
    WellShare,
)
from .plan.synthetic import ResponseSpec, SingleCellsSpec

ADDED_KINDS: dict[type[BaseModel], int] = {
    Amended: 2,
    AutoExposure: 2,
    Burst: 3,
    BurstBegun: 3,
    Clocked: 2,
    Filmed: 3,
    Metered: 2,
    OwnPlate: 3,
    PlainTiming: 3,
    ClassShares: 3,
    Retaking: 3,
    WellShare: 3,
    ResponseSpec: 2,
    SingleCellsSpec: 3,
    Targeted: 2,
    Waiting: 2,
}
ADDED_FIELDS: dict[tuple[type[BaseModel], str], int] = {
    (Abandoned, "light_ms"): 2,
    (Channel, "z"): 2,
    (Decided, "centre_um"): 2,
    (Decided, "exposure_ms"): 2,
    (Decided, "round"): 2,
    (Imaged, "lock_offset"): 2,
    (Imaged, "planes_z_um"): 2,
    (Imaged, "recorded_s"): 2,
    (Imaged, "round"): 2,
    (Imaged, "z_offsets_um"): 2,
    (Labelled, "with_wells"): 2,
    (Optics, "orientation"): 2,
    (Optics, "pixel_size_assumed"): 2,
    (Paused, "task"): 2,
    (Plan, "alignment"): 2,
    (Plan, "find"): 2,
    (Plan, "objective"): 2,
    (Plan, "survey"): 2,
    (SpecimenSpec, "mounting"): 2,
    (Started, "close_plan"): 2,
    (Started, "survey"): 2,
    (Timing, "objective_s"): 2,
    (Plan, "allow_for_focus"): 2,
    (Plan, "conditions"): 2,
    (Plan, "plate_name"): 2,
    (Plan, "readout"): 2,
    (Plan, "time"): 2,
    (PlateMap, "conditions"): 2,
    (Reported, "tables"): 2,
    (SegmentationSettings, "use"): 2,
    (Stop, "ec50_fold"): 2,
    (SyntheticSpec, "bleaching"): 2,
    (SyntheticSpec, "brightness_range"): 2,
    (SyntheticSpec, "cell_stain"): 2,
    (SyntheticSpec, "depth_um"): 2,
    (SyntheticSpec, "dose"): 2,
    (SyntheticSpec, "height_um"): 2,
    (SyntheticSpec, "replicates"): 2,
    (SyntheticSpec, "response"): 2,
    (Started, "focus_method"): 2,
    (Started, "max_stack_um"): 2,
    (Stopped, "retake"): 2,
    (Timing, "plane_s"): 2,
    (Decided, "frame"): 3,
    (Condition, "vehicle"): 3,
    (Find, "is_checked"): 3,
    (Find, "mixed_controls"): 3,
    (Imaged, "fetch_s"): 3,
    (Imaged, "settled_s"): 3,
    (Labelled, "with_next"): 3,
    (Metered, "ceiling"): 3,
    (Optics, "bit_depths"): 3,
    (Plan, "campaign"): 3,
    (Plan, "cells_where"): 3,
    (Plan, "least_change"): 3,
    (PlateMap, "condition_notes"): 3,
    (PlateMap, "label_notes"): 3,
    (Started, "critical_path"): 3,
    (Started, "frames_s"): 3,
    (Surveyed, "before_s"): 3,
    (Surveyed, "bystanders_um"): 3,
    (Surveyed, "examples"): 3,
    (Surveyed, "least_cells"): 3,
    (Surveyed, "shares"): 3,
    (Surveyed, "unfilmed"): 3,
    (Stop, "error_cost_wells"): 3,
    (SyntheticSpec, "single_cells"): 3,
    (SyntheticSpec, "transfected"): 3,
    (Time, "burst"): 3,
    (Timing, "gap_s"): 3,
    (Timing, "image_s"): 3,
    (Timing, "move_s"): 3,
    (Timing, "plain"): 3,
    (Timing, "shutter_s"): 3,
    (Timing, "start_s"): 3,
    (Timing, "well_s"): 3,
    (WellCount, "intervals"): 3,
    (WellCount, "within_gate"): 3,
}
ADDED_ROLES = {"cells": 2, "transmitted": 2}
ADDED_STOP_REASONS = {"controls": 2, "ec50_fold": 2}
_MAPPINGS_WITH_NEW_FIELDS = ((PlateMap, "conditions"), (Surveyed, "counts"))
_PLAIN = {str, int, float, bool, type(None)}
SEVERAL_READOUTS = FOLLOWED_CELLS = 3
BLOCK_EXTRAS = 2
"""A block's `copies` and `intensities`."""


def format_of(event: Event) -> int:
    """The oldest format that holds this event."""
    return _search(event)[0]


def encode(event: Event) -> bytes:
    """An event's line in the log."""
    version, omitted = _search(event)
    if isinstance(event, Started):
        event = event.model_copy(update={"format": version})
    return event.model_dump_json(exclude=omitted).encode() + b"\n"


@cache
def _new_fields(kind: Any) -> dict[str | int, tuple[int, Any]]:
    """The fields that a kind of value gained after format 1, each with its format and default."""
    return {
        key: (version, kind.model_fields[key].get_default(call_default_factory=True))
        for (owner, key), version in ADDED_FIELDS.items()
        if owner is kind
    }


def _search(value: BaseModel | tuple[Any, ...] | dict[str, Any]) -> tuple[int, dict[Any, Any]]:
    """The format that a value needs, and its new fields at their defaults, for `exclude`."""
    kind: Any = type(value)
    version, omitted = ADDED_KINDS.get(kind, 1), {}
    if isinstance(value, Stopped):
        version = ADDED_STOP_REASONS.get(value.reason, version)
    if isinstance(value, Channel):
        version = ADDED_ROLES.get(value.role, version)
    named = vars(value) if isinstance(value, BaseModel) else value
    parts = named.items() if isinstance(named, dict) else enumerate(named)
    if isinstance(value, Plan) and len(value.readouts) > 1:
        version = SEVERAL_READOUTS
    if isinstance(value, Plan) and value.follows_cells:
        version = FOLLOWED_CELLS
    new_fields = _new_fields(kind)
    for key, part in parts:
        if key in new_fields:
            added, default = new_fields[key]
            if part == default:
                omitted[key] = True
                continue
            version = max(version, added)
        if type(part) in _PLAIN:
            continue
        if isinstance(part, Block) and (part.copies is not None or part.intensities):
            version = max(version, BLOCK_EXTRAS)
        is_searched = not isinstance(part, dict) or (kind, key) in _MAPPINGS_WITH_NEW_FIELDS
        if isinstance(part, BaseModel | tuple | dict) and is_searched:
            needed, inner = _search(part)
            version = max(version, needed)
            omitted |= {key: inner} if inner else {}
    return version, omitted
