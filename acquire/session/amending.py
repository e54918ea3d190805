"""On resuming: what the user has changed in the plan, and whether a begun run can take it."""

import json
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..errors import InputError
from ..events import Amended, Started
from ..goals import parts_for
from ..ledger import Ledger
from ..plan import (
    RIG,
    Layout,
    Plan,
    PlateMap,
    Source,
    build_layout,
    listing,
    load_labels,
    named_files,
    read_yaml,
    refuse,
    with_conditions,
    with_files,
)
from ..record import read_source
from ..results import SessionView
from ..specimens import Specimen, SyntheticPlate
from .moves import find_moves, places_around
from .retiming import with_time_to_run
from .surveying import shared_keys

CHANGEABLE = ("stop", "exclude", "light", "labels", "conditions", "least_change", "cells_where")
"""The keys that leave the meaning of the images taken so far as it is."""
_LONGER_COURSE = ("time.duration_s", "time.visits", "time.burst.most")


@dataclass(frozen=True)
class Edits:
    """The plan with which a session is to go on.

    Attributes
    ----------
    reads_labels
        Whether the controls are to be read again.
    notices
        The files that have changed but are not used, each with the way to use it.
    moves
        The new path of each of the plan's files that has moved, by its old one.
    """

    plan: Plan
    reads_labels: bool
    notices: tuple[str, ...]
    moves: Mapping[Path, Path]


def find_edits(
    session: SessionView, given: Path | None = None, campaign: str | Path | None = None
) -> Edits:
    """Read the session's own `plan.yaml`, and the `given` plan file if there is one.

    `campaign` is where the plan's campaign may have moved to.

    Raises
    ------
    InputError
        Naming each changed key that a run cannot take once it has begun.
    """
    folder, ledger = session.folder, session.state
    own_file, before, source = folder / "plan.yaml", _whole(ledger.started), read_source(folder)
    plan, edited = _edited(before, own_file, before.keys_to_save(folder.resolve()))
    offered = {}
    if given is not None and given.resolve() != own_file.resolve():
        # A fixed key that has not been edited is left alone, since --seed may have overridden it.
        known = {key: value for key, value in source.keys.items() if key not in CHANGEABLE}
        other, offered = _edited(before, given, known, always=CHANGEABLE)
        if lost := [key for key in _changed(before, plan) if key in _changed(plan, other)]:
            raise InputError(
                f"{own_file} has been edited too, and differs from {given} in {listing(lost)}. "
                "Make the two agree, or resume without --plan."
            )
        plan = other
        with suppress(InputError):  # Its paths may lead elsewhere now, although they read the same.
            offered = _fixed_files(Plan.load(given, plate_name=before.plate_name))
    reads_labels = given is not None or (plan.labels, plan.conditions) != (
        before.labels,
        before.conditions,
    )
    if campaign is not None:
        offered["campaign"] = Path(campaign).resolve()
    found = find_moves(session, plan, edited, offered)
    moves = {named_files(plan)[key]: path for key, path in found.paths.items()}
    plan = with_files(plan, found.paths)
    notices = found.notices + ([] if given else [*_changed_source(folder, source, own_file)])
    if not reads_labels:
        notices += _changed_plate_map(folder, ledger, _moved(ledger.plan, moves))
    return Edits(plan, reads_labels, tuple(notices), moves)


def amendment(ledger: Ledger, edits: Edits, specimen: Specimen | None) -> Amended | None:
    """The event that puts the edits into effect, or None if they change nothing."""
    before, plan, layout = ledger.started, edits.plan, ledger.layout
    if before.close_plan:
        plan = _moved(before.plan, edits.moves).with_changes(**shared_keys(edits.plan))
    else:
        plan = with_time_to_run(ledger, plan)
    whole = edits.plan if before.close_plan else plan
    # The start's own plate map is taken, since the ends of series only stand in for controls.
    logged = [event for event in ledger.events if isinstance(event, Started | Amended)][-1]
    plate_map = logged.plate_map
    excluded = logged.excluded if isinstance(logged, Amended) else layout.excluded
    if (edits.plan.conditions is None) != (_whole(before).conditions is None):
        raise InputError(
            "conditions: can be corrected, but not added or removed once a run has begun. Put it "
            "back, or replay the session with it."
        )
    _refuse_other_gate(before, edits.plan)
    if edits.reads_labels and (plan.labels or before.plan.labels):
        plate_map = load_labels(plan, layout)
    if edits.reads_labels:
        if isinstance(specimen, SyntheticPlate):
            plate_map = plate_map.model_copy(
                update={"columns": plate_map.columns | specimen.columns}
            )
        plate_map = with_conditions(plan, layout, plate_map)
    if plan.exclude != before.plan.exclude:
        available = specimen.available if specimen else None
        again = build_layout(plan, field_size_um=layout.field_size_um, available=available)
        if added := [well.name for well in again.wells if not layout.find(well.name)]:
            raise InputError(
                f"exclude: {listing(added)} had no place in this run when it began, and cannot be "
                "added now. Exclude them again, and image them in a new run."
            )
        if any(well != layout.well(well.name) for well in again.wells) and plan.positions:
            raise InputError(
                f"positions: {plan.positions} has changed since this run read it, so it cannot "
                "say where the excluded wells lie. Put it back."
            )
        excluded = again.excluded
    changes = [
        f"{key} was {old} and is now {new}"
        for key, old, new in _differences(_whole(before).model_dump(), whole.model_dump())
        if not key.startswith("labels")
    ]
    changes += _control_changes(logged.plate_map, plate_map)
    changed = before.model_copy(update={"plan": plan})
    if plan.time and changes and (problems := parts_for(plan).problems(changed, list)):
        raise refuse("The changed plan", problems)
    if not changes and edits.plan == _whole(before):
        return None
    return Amended(
        seconds=ledger.progress.seconds,
        plan=plan,
        plate_map=plate_map,
        excluded=excluded,
        changes=tuple(changes or ["labels names another source of the same controls"]),
        close_plan=before.close_plan and edits.plan,
    )


def _refuse_other_gate(started: Started, plan: Plan) -> None:
    """A gate's ranges can change. Its columns decided how the fields were taken and measured."""
    before = _whole(started).cells_where
    if plan.cells_where != before and plan.survey:
        raise InputError(
            "cells_where: has chosen the survey's targets, and cannot change. Put it back."
        )
    if {*(plan.cells_where or ())} != {*(before or ())}:
        raise InputError(
            "cells_where: its ranges can change, but no column can be added or removed once a run "
            "has begun. Put it back, or widen a range."
        )


def _moved(plan: Plan, moves: Mapping[Path, Path]) -> Plan:
    files = named_files(plan).items()
    return with_files(plan, {key: moves[path] for key, path in files if path in moves})


def _fixed_files(plan: Plan) -> dict[str, Path]:
    """The files that may move, but not change."""
    files = named_files(plan).items()
    return {key: path for key, path in files if key.partition(".")[0] not in CHANGEABLE}


def _whole(started: Started) -> Plan:
    """The plan as the user knows it, which for a survey includes the close run."""
    return started.close_plan or started.plan


def still_to_visit(ledger: Ledger) -> Started:
    """The session's start as the microscope must now see it, without the excluded wells."""
    amended = [event for event in ledger.events if isinstance(event, Amended)]
    if not amended:
        return ledger.started
    gone = ledger.progress.excluded
    wells = tuple(well for i, well in enumerate(ledger.layout.wells) if not gone[i])
    kept = {name: getattr(ledger.layout, name) for name in Layout.model_fields}
    layout = Layout.model_validate(kept | {"wells": wells, "excluded": amended[-1].excluded})
    labels = {well: name for well, name in ledger.controls.items() if layout.find(well)}
    plate_map = ledger.started.plate_map.model_copy(update={"labels": labels})
    return ledger.started.model_copy(update={"layout": layout, "plate_map": plate_map})


def _edited(
    before: Plan, file: Path, known: Mapping[str, Any], always: tuple[str, ...] = ()
) -> tuple[Plan, dict[str, Path]]:
    """`before` with the keys of a file, and apart from it the new paths of its fixed files.

    Keys that stand as in `known` are not looked at again.
    """
    keys = read_yaml(file)
    names = dict.fromkeys([*keys, *known, *always])
    edits = {
        key: keys.get(key) for key in names if key in always or keys.get(key) != known.get(key)
    }
    if before.stop.is_default and keys.get("stop") is None:
        edits.pop("stop", None)  # A session keeps the default of the release that began it.
    plan = before.with_edits(edits, file) if edits else before
    then, now = _fixed_files(before), _fixed_files(plan)
    paths = {key: now[key] for key in then if now.get(key, then[key]) != then[key]}
    plan = with_files(plan, {key: then[key] for key in paths})
    if RIG in then and RIG in now:  # Windows respells the path that another system wrote.
        plan = plan.model_copy(update={RIG: before.microscope})
    problems = [
        f"{key}: was {old} and is now {new}, but cannot change once a run has begun. Put it back."
        for key, old, new in _differences(before.model_dump(), plan.model_dump())
        if key.partition(".")[0] not in CHANGEABLE and key not in _LONGER_COURSE
    ]
    if problems:
        error = refuse(file, problems)
        raise InputError(
            f"{error}\nOnly these keys can change: {', '.join([*CHANGEABLE, *_LONGER_COURSE])}."
        )
    return plan, paths


def _changed(one: Plan, other: Plan) -> list[str]:
    return [key for key in Plan.model_fields if getattr(one, key) != getattr(other, key)]


def _differences(old: Any, new: Any, key: str = "") -> Iterator[tuple[str, str, str]]:
    """Each value that differs, by its key, such as `channels.GFP.exposure_ms`."""
    if key == "channels" and [one["name"] for one in old] == [one["name"] for one in new]:
        old, new = ({one["name"]: one for one in channels} for channels in (old, new))
    if isinstance(old, dict) and isinstance(new, dict):
        for name in old | new:
            yield from _differences(old.get(name), new.get(name), f"{key}.{name}".lstrip("."))
    elif old != new:
        yield key, _shown(old), _shown(new)


def _shown(value: Any) -> str:
    if isinstance(value, tuple) and value:
        return listing(
            one.get("name", one) if isinstance(one, dict) else _shown(one) for one in value
        )
    if value is None or value == ():
        return "not set"
    return f"{value:g}" if isinstance(value, float) else str(value)


def _control_changes(old: PlateMap, new: PlateMap) -> list[str]:
    wells = [w for w in old.labels | new.labels if old.labels.get(w) != new.labels.get(w)]
    if wells:
        now = (f"{well} ({new.labels.get(well, 'no control')})" for well in wells)
        return [f"the plate map differs at {listing(now)}"]
    if wells := [
        w for w in old.conditions | new.conditions if old.conditions.get(w) != new.conditions.get(w)
    ]:
        return [f"the conditions differ at {listing(wells)}"]
    return ["the plate map's other columns differ"] if old.columns != new.columns else []


def _changed_source(folder: Path, source: Source, own_file: Path) -> Iterator[str]:
    if source.path is None:
        return
    path = source.path
    if not path.is_file():
        path = next(iter(places_around(folder, path)), None)
    if path is None:
        return
    try:
        keys = json.loads(json.dumps(read_yaml(path), default=str))
    except InputError:
        keys = {}
    if changed := [k for k in {**source.keys, **keys} if keys.get(k) != source.keys.get(k)]:
        yield (
            f"{path} has changed since this run read it, in {listing(changed)}, and those "
            f"changes are NOT used. To use them, stop and edit {own_file}, or run: "
            f'nextfield resume "{folder}" --plan "{path}"'
        )


def _changed_plate_map(folder: Path, ledger: Ledger, plan: Plan) -> Iterator[str]:
    before = ledger.started.plate_map
    files = [one.file for one in (plan.labels, plan.conditions) if one and one.file]
    if not files or not all(file.is_file() for file in files):
        return
    try:
        now = load_labels(plan, ledger.layout) if plan.labels else before
        changes = _control_changes(before, with_conditions(plan, ledger.layout, now))
    except InputError:
        changes = ["it can no longer be read"]
    if changes:
        yield (
            f"{' or '.join(map(str, dict.fromkeys(files)))} has changed since this run read it "
            f"({changes[0]}), or this release reads it otherwise, and is NOT used. To "
            f'use it, stop and run: nextfield resume "{folder}" --plan "{folder / "plan.yaml"}"'
        )
