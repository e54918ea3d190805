"""A plan in the making, and what can be learned about it. Nothing here touches Qt."""

import re
from collections.abc import Callable, Collection, Mapping
from contextlib import closing, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from numpy.typing import NDArray
from pydantic import TypeAdapter, ValidationError

from ....models.blocks import INTENSITY
from ....models.features import OUTLINE_ROLES
from ...errors import InputError
from ...events import Started
from ...microscope import Rig, load_rig
from ...microscope.inventory import read_place
from ...microscope.link import open_link
from ...microscope.survey import Survey
from ...plan import (
    Layout,
    LayoutOverview,
    Plan,
    Plate,
    build_layout,
    load_labels,
    plate_of,
    read_yaml,
    with_conditions,
)
from ...plan.conflicts import conditions_source
from ...plan.platemap import PlateMap, read_columns
from ...record import input_files
from ...session import Forecast
from ...session.assembly import UserCode
from ...session.describing import describe_run, optics_of
from ...session.testshot import preview_field
from ...specimens import open_specimen
from .. import fields

Keys = dict[str, Any]
"""What a plan's file holds."""

_ANY_CHANNEL = [{"name": "any", "exposure_ms": 1}]
_ANY_FIELD_UM = (1.0, 1.0)


@dataclass
class Review:
    """What can be said of a draft without the microscope."""

    plan: Plan | None = None
    plate: Plate | None = None
    layout: Layout | None = None
    """Every well, the excluded ones too."""
    controls: Mapping[str, str] = field(default_factory=dict)
    excluded: Collection[str] = ()
    problems: list[str] = field(default_factory=list)
    columns: Collection[str] = ()
    """Those of the plate map."""
    map_problems: tuple[str, ...] = ()
    """Why a plate map that the plan does not use yet cannot be read."""
    conditions: LayoutOverview | None = None
    """What was understood of them."""
    label_notes: tuple[str, ...] = ()
    condition_notes: tuple[str, ...] = ()
    readouts: Collection[str] = ()
    """The usual columns of these channels, or else those of a cell table."""
    objectives: tuple[str, ...] = ()
    """Those that the rig file lists."""


def first_keys() -> Keys:
    """What a new form holds: a small plan that runs on the demo rig, and has no controls yet."""
    return {
        "microscope": "demo",
        "specimen": {"synthetic": {}},
        "plate": "96-well",
        "labels": {"wells": {}},
        "channels": [
            {"name": "GFP", "preset": "FITC", "exposure_ms": "auto", "role": "pattern"},
            {"name": "DNA", "preset": "DAPI", "exposure_ms": "auto", "role": "nuclei"},
        ],
    }


def read_keys(path: Path) -> Keys:
    """A plan's keys in their long form.

    A plan with problems is read as typed, so that the form can show where they are.
    """
    try:
        plan = Plan.load(path)
    except InputError:
        return read_yaml(path)
    return keys_of(plan)


def keys_of(plan: Plan) -> Keys:
    """What the form holds for a plan."""
    keys = plan.model_dump(mode="json", exclude_defaults=True)
    # In full, since a missing key of these would not mean its default.
    full = plan.model_dump(mode="json", include={"stop", "channels", "strategy"})
    if plan.conditions:
        keys.pop("min_fields", None)
        full |= {"min_fields": plan.min_fields} if plan.min_fields else {}
    return keys | full


def change(keys: Keys, values: Mapping[str, Any]) -> None:
    """Put new values into a draft. None removes a key."""
    for key, value in values.items():
        if value is None:
            keys.pop(key, None)
        else:
            keys[key] = value


def is_on(value: object) -> bool:
    """Whether a flag is set. In a file that was read as typed, it is text such as `yes`."""
    with suppress(ValidationError):
        return TypeAdapter(bool).validate_python(value)
    return False


def problems_of(error: BaseException) -> list[str]:
    """The single problems in a refusal. Each begins with its key, if it has one."""
    _, *several = str(error).split("\n  - ")
    return several or [re.sub(r"^The (plan|run): ", "", str(error))]


def group_of(keys: Keys, name: str, short_for: str) -> Keys:
    """The keys under this one. A value alone is short for one of them."""
    given = keys.get(name) or {}
    return given if isinstance(given, dict) else {short_for: given}


def first_key(problem: str) -> str:
    """The key with which a problem begins."""
    return re.split(r"[.:,\[]", problem, maxsplit=1)[0]


def key_of(problem: str) -> str:
    """The plan's key that a problem is about. Those of the rig file count as `microscope`."""
    key = first_key(problem)
    return "microscope" if key in Rig.model_fields and key not in Plan.model_fields else key


def review(keys: Keys, folder: Path, plate_map: Mapping[str, str]) -> Review:
    """Check a draft. The plate and its controls are found even if the rest has problems.

    `plate_map` has the `file` and any `sheet` whose columns are to be offered.
    """
    found = Review()
    try:
        found.columns = _columns(plate_map, keys, folder)
    except InputError as error:
        is_used = keys.get("conditions") or group_of(keys, "labels", "file").get("file")
        found.map_problems = () if is_used else (str(error),)  # Else the plan's problems say it.

    def part(*names: str) -> Plan:
        chosen = {name: keys[name] for name in names if name in keys}
        bare = {"microscope": "demo", "channels": _ANY_CHANNEL, "fields_per_well": 1}
        return Plan.from_mapping(bare | chosen, folder)

    with suppress(InputError):
        found.objectives = tuple(_rig(str(keys.get("microscope")), folder).objectives)
    with suppress(InputError):
        bare = part("plate", "positions")
        found.plate = plate_of(bare.plate) if bare.plate else None
        found.layout = build_layout(bare, field_size_um=_ANY_FIELD_UM)
        excluded = part("plate", "positions", "exclude").exclude
        found.excluded = {well.name for name in excluded if (well := found.layout.find(name))}
    try:
        if found.layout is not None:
            with suppress(InputError):
                labelled = part("plate", "positions", "labels", "plate_name")
                controls = load_labels(labelled, found.layout)
                found.controls = controls.labels
                found.label_notes = controls.label_notes
        found.readouts = _readouts(keys)
        plan = Plan.from_mapping(keys, folder)
        if found.layout and plan.conditions and conditions_source(dict(plan))[0]:
            wells = tuple(well for well in found.layout.wells if well.name not in found.excluded)
            treated = with_conditions(plan, found.layout, load_labels(plan, found.layout))
            _take_conditions(found, plan, treated, found.layout.model_copy(update={"wells": wells}))
        try:
            load_rig(plan.microscope)
        except InputError as error:
            problem = str(error).removeprefix("microscope: ")
            found.problems.append(f"microscope: {problem}")
        if plan.specimen is not None:
            specimen = open_specimen(plan)
            started = describe_run(plan, specimen, optics_of(specimen), UserCode())
            found.readouts = started.measurer.get("columns") or found.readouts
            found.controls = dict(found.controls) | started.plate_map.labels
            _take_conditions(found, plan, started.plate_map, started.layout)
        found.plan = None if found.problems else plan
    except InputError as error:
        found.problems += problems_of(error)
    return found


def _take_conditions(found: Review, plan: Plan, plate_map: PlateMap, layout: Layout) -> None:
    if plan.conditions:
        found.conditions = LayoutOverview.of(plan.conditions, plate_map, layout)
        found.condition_notes = plate_map.condition_notes


def _columns(plate_map: Mapping[str, str], keys: Keys, folder: Path) -> list[str]:
    if not plate_map:
        return []
    file = folder / plate_map["file"]
    return [*read_columns(file, plate_map.get("sheet"), keys.get("plate_name")).texts]


def _readouts(keys: Keys) -> list[str]:
    with suppress(AttributeError, KeyError, TypeError):
        roles = {one["name"]: one.get("role") for one in keys["channels"]}
        has_nuclei, has_cells = (role in roles.values() for role in OUTLINE_ROLES)
        parts = ["nucleus", "cytoplasm"] * has_nuclei + ["cell"] * has_cells
        unmeasured = ["transmitted"] + ["cells"] * has_nuclei
        names = [name for name, role in roles.items() if role not in unmeasured]
        intensities = [f"{INTENSITY}{name}.{part}" for name in names for part in parts]
        return ["nuclear_ratio"] * has_nuclei + intensities
    return []


def _rig(name: str, folder: Path) -> Rig:
    return load_rig(name if name.lower() == "demo" else folder / name)


def read_presets(rig_name: str, folder: Path) -> list[str]:
    """The presets of the rig's channel group, from its core."""
    rig = _rig(rig_name, folder)
    with closing(open_link(rig)) as link:
        survey = Survey.of(link)
    if (group := survey.group(rig.channel_group)) is None:
        raise InputError(
            f"channel_group: the core has no group '{rig.channel_group or 'of channels'}'. In the "
            f"rig file, name one of: {', '.join(survey.groups)}."
        )
    return [preset.strip() for preset in survey.groups[group]]


def read_stage_um(rig_name: str, folder: Path) -> list[float]:
    """Where the stage is."""
    rig = _rig(rig_name, folder)
    with closing(open_link(rig)) as link:
        return read_place(link, rig.devices.xy)


@dataclass(frozen=True)
class Preview:
    """One field's images, kept so that other settings can be tried without more light."""

    title: str
    started: Started
    pixels: Mapping[str, NDArray[Any]]

    def outlined(self, plan: Plan) -> fields.Field:
        """The field, with the cells that `plan`'s segmentation finds."""
        settings = {"segmentation": plan.segmentation.model_dump(mode="json")}
        started = self.started.model_copy(update={"measurer": self.started.measurer | settings})
        return fields.prepare(self.title, self.pixels, started, input_files(started.plan))


def take_preview(
    plan: Plan,
    well: str,
    confirm: Callable[[Forecast], bool],
    stop_with: Callable[[Callable[[], None]], None],
) -> Preview:
    """Image one field of a well, through the same checks, light caps and confirmation as a run."""
    started, visit = preview_field(plan, well, confirm, stop_with)
    site = visit.site
    which = f"field {site.field}" if site in started.layout.well(well).sites else "a spare field"
    pixels = {name: picture.pixels for name, picture in visit.pictures.items()}
    return Preview(f"Preview of {site.well}, {which}", started, pixels)
