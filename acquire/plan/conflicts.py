"""Checks that span several of a plan's keys.

Each takes the keys that are valid by themselves, so that one mistake does not hide another.
"""

from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import Any

from ...models.features.settings import OUTLINE_ROLES
from ..errors import InputError
from .conditions import read_conditions
from .platemap import read_plate_map
from .plates import calibrate, plate_of
from .positions import read_positions
from .refusals import readouts_of, refused_together
from .text import listing, name_key, suggestion


def conflicts(keys: Mapping[str, Any]) -> list[str]:
    """The problems that show without opening a file."""
    return [
        *_channels(keys),
        *_places(keys),
        *_purpose(keys),
        *_questions(keys),
        *_course(keys),
        *_look(keys),
        *refused_together(keys),
    ]


def follows_cells(keys: Mapping[str, Any]) -> bool:
    """Whether single cells are linked from visit to visit, as they must be for bursts too."""
    time = keys.get("time")
    return time is not None and (keys.get("unit") == "cell" or time.burst is not None)


def readout_channels(keys: Mapping[str, Any]) -> frozenset[str]:
    """The further channels that the readouts and the gate need, by how columns are named."""
    if (specimen := keys.get("specimen")) and specimen.cells:
        return frozenset()
    names = [readout.column or "" for readout in readouts_of(keys.get("readout"))]
    names += ["cell"] * follows_cells(keys)
    return frozenset(
        one.name
        for column in map(name_key, [*names, *(keys.get("cells_where") or ())])
        for one in keys.get("channels", ())
        if (one.role in OUTLINE_ROLES and not column.startswith("field."))
        or column.startswith((f"vs_{name_key(one.name)}.", f"intensity.{name_key(one.name)}."))
    )


def _channels(keys: Mapping[str, Any]) -> Iterator[str]:
    channels = keys.get("channels")
    if not channels:
        return
    patterns = [channel.name for channel in channels if channel.role == "pattern"]
    if not patterns:
        yield "channels: none has role: pattern. Give it to the one that is to be called."
    elif len(patterns) > 1:
        yield (
            f"channels: {listing(patterns)} all have role: pattern (the default). "
            "Keep one, and give the others a role: nuclei, cells, reference or transmitted."
        )
    for role in OUTLINE_ROLES:
        if sum(channel.role == role for channel in channels) > 1:
            yield (
                f"channels: several have role: {role}. Keep one, and make the others role: "
                "reference."
            )
    if len({name_key(channel.name) for channel in channels}) < len(channels):
        yield "channels: two have the same name. Rename one."
    needed = {c.name for c in channels if c.always or c.role in ("pattern", "transmitted")}
    needed |= readout_channels(keys)
    if (segmentation := keys.get("segmentation")) and segmentation.use:
        needed = {channel.name for channel in channels}
    needed_ms = sum(c.range_ms[0] * c.planes for c in channels if c.name in needed)
    for key, budget_ms in keys.get("light") or ():
        if budget_ms is not None and budget_ms < needed_ms:
            yield (
                f"light.{key}: {budget_ms:g} ms is less than one field needs ({needed_ms:g} ms). "
                "Raise it, or shorten the exposures."
            )


def _places(keys: Mapping[str, Any]) -> Iterator[str]:
    if not keys.keys() >= {"plate", "positions"}:
        return
    if keys["plate"] and keys["positions"]:
        yield "plate, positions: both are given. Keep one."
    if keys.get("calibration") is not None and not keys["plate"]:
        yield "calibration: places a standard plate. Add plate, or remove it."
    has_line = "series" not in keys or any(not series.wells for series in keys["series"])
    if not (keys["plate"] or keys["positions"] or has_line):
        yield "plate: is missing. Add one such as plate: 96-well, or a list: positions: list.pos."


def _purpose(keys: Mapping[str, Any]) -> Iterator[str]:
    if keys.keys() >= {"setting", "series"}:
        if keys["setting"] == "transition" and not keys["series"]:
            yield "series: is missing, and setting: transition needs it. Add one such as A03-A11."
        if keys["setting"] != "transition" and keys["series"]:
            yield "series: is used only with setting: transition. Add that, or remove it."
    most = keys.get("fields_per_well")
    if most and keys.get("min_fields", 0) > most:
        yield f"min_fields: is more than fields_per_well ({most}). Lower it."
    ordered = {well for series in keys.get("series", ()) for well in series.wells}
    if both := [well for well in keys.get("exclude", ()) if well in ordered]:
        yield f"series: {listing(both)} is also in exclude. Remove it from one of them."


def _questions(keys: Mapping[str, Any]) -> Iterator[str]:
    if not keys.keys() >= {"conditions", "readout", "labels", "negative", "specimen", "stop"}:
        return
    conditions, labels, specimen = keys["conditions"], keys["labels"], keys["specimen"]
    if keys["stop"].ec50_fold and not (conditions and conditions.dose and keys["readout"]):
        yield "stop.ec50_fold: needs curves. Add a readout, and conditions with a dose column."
    if not conditions:
        return
    if not (conditions.file or (labels and labels.file) or (specimen and specimen.synthetic)):
        yield (
            "conditions.file: is missing, and labels names no file either. Add the plate's layout."
        )
    if conditions.within and not (keys["negative"] or keys["readout"]):
        yield (
            "conditions.within: compares wells with their own untreated ones, in a screen or by a "
            "readout. Add negative or readout, or remove it."
        )


def _course(keys: Mapping[str, Any]) -> Iterator[str]:
    if not keys.get("time"):
        if keys.get("least_change") and "time" in keys:
            yield "least_change: says which curves over time are flat. Add time, or remove it."
        return
    if keys.get("min_cells"):
        yield (
            "min_cells: a time course takes the same fields at every visit. Remove it, and set "
            "fields_per_well."
        )
    if (stop := keys.get("stop")) and stop.ec50_fold:
        yield "stop.ec50_fold: a time course lasts its duration. Remove it."
    burst, channels = keys["time"].burst, [one.name for one in keys.get("channels", ())]
    if burst and burst.channel and channels and burst.channel not in channels:
        hint = suggestion(burst.channel, channels)
        yield f"time.burst.channel: the plan has no channel '{burst.channel}'. {hint}"


def _look(keys: Mapping[str, Any]) -> Iterator[str]:
    if not (survey := keys.get("survey")):
        return
    if "objective" in keys and not keys["objective"]:
        yield "objective: is missing. Name the close one, as the rig file does."
    elif survey.objective and name_key(survey.objective) == name_key(keys.get("objective") or ""):
        yield "survey.objective: is the plan's own. Name a wider one."
    if survey.channels:
        yield from (f"survey.{problem}" for problem in _channels({"channels": survey.channels}))
    if (specimen := keys.get("specimen")) and specimen.cells:
        yield "survey: needs pictures, and a cell table has none. Remove it."
    stop, timing = keys.get("stop"), keys.get("timing")
    if stop and timing and stop.seconds and stop.seconds <= timing.objective_s:
        yield (
            f"stop.seconds: the change of objective alone takes {timing.objective_s:g} s. Give the "
            "run more time, or correct timing.objective_s."
        )


def conditions_source(keys: Mapping[str, Any]) -> tuple[Path | None, str | None]:
    """The file of the conditions, and its sheet."""
    conditions, labels = keys["conditions"], keys.get("labels")
    if conditions.file or not labels:
        return conditions.file, conditions.sheet
    return labels.file, conditions.sheet or labels.sheet


def file_problems(keys: Mapping[str, Any], known: Collection[str]) -> Iterator[str]:
    """The problems of the plate, the plate map and the position list. `known` files are skipped."""
    named = {
        "exclude": keys.get("exclude", ()),
        "series": tuple(well for series in keys.get("series", ()) for well in series.wells),
    }
    plate_name = keys.get("plate_name")
    if keys.get("conditions"):
        file, sheet = conditions_source(keys)
        if file and str(file) not in known:
            try:
                read = read_conditions(keys["conditions"], file, sheet, plate_name)
                named["conditions"] = tuple(read.conditions)
            except InputError as error:
                yield f"conditions: {error}"
    if labels := keys.get("labels"):
        named["labels"] = tuple(labels.wells)
        if labels.file and str(labels.file) not in known:
            try:
                plate_map = read_plate_map(labels.file, labels.column, labels.sheet, plate_name)
                named["labels"] = tuple(plate_map.labels)
            except InputError as error:
                yield f"labels: {error}"
        if any(not series.wells for series in keys.get("series", ())):
            del named["labels"]  # a line's positions get their names with the layout
    if keys.get("positions") and str(keys["positions"]) not in known:
        try:
            read_positions(keys["positions"])
        except InputError as error:
            yield f"positions: {error}"
    if keys.get("plate"):
        plate = plate_of(keys["plate"])
        for key, wells in named.items():
            if problem := plate.absent(wells):
                yield f"{key}: {problem}"
        if keys.get("calibration") is not None:
            try:
                calibrate(plate, keys["calibration"])
            except InputError as error:
                yield f"calibration: {error}"
