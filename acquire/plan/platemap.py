"""Plate maps: which wells are controls, and of what class."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from pathlib import Path

from pydantic import BaseModel, ConfigDict, Field

from ..errors import InputError
from .limits import MAX_CLASSES, MAX_PLATE_MAP_MB, MAX_PLATE_MAP_ROWS
from .map_grids import letters_across, numbers_across, read_grids
from .map_lists import read_list, well_columns
from .map_marks import UNKNOWN, Columns
from .sheets import read_rows
from .tables import header_key
from .text import listing, name_key, one_line, suggestion


class Condition(BaseModel):
    """What was done to a well. Wells with the same one are replicates.

    Attributes
    ----------
    by
        Its entry in each of the plan's `conditions.by` columns. Doses that share these are a
        series.
    """

    model_config = ConfigDict(frozen=True, extra="forbid")

    by: tuple[str, ...]
    dose: float | None = None
    unit: str = ""

    def __str__(self) -> str:
        dose = "" if self.dose is None else f"{self.dose:g} {self.unit}"
        return " ".join(" ".join([*self.by, dose]).split())


class PlateMap(BaseModel):
    """The class of each control well, each well's condition, and the plate map's other columns."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    labels: dict[str, str] = Field(default_factory=dict)
    columns: Columns = Field(default_factory=dict)
    unused: tuple[str, ...] = ()  # controls that the run cannot visit
    conditions: dict[str, Condition] = Field(default_factory=dict)

    @property
    def classes(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(self.labels.values()))


def read_plate_map(
    path: str | Path, column: str | None = None, sheet: str | None = None, plate: str | None = None
) -> PlateMap:
    """Read a long table, or one or more grids, from CSV, TSV or xlsx.

    `column` names the column, or the grid, that holds the classes. It is needed when there are
    several and none is called ``class`` or ``label``. `plate` chooses among the plates of a table.
    """
    path = Path(path)
    kind, columns, conflicts = read_columns(path, sheet, plate)
    chosen = _choose(columns, column, kind, path)
    if chosen in conflicts:
        raise InputError(conflicts[chosen])
    labels = tidy_labels(columns.pop(chosen), path)
    others = {name: {w: text for w, text in col.items() if text} for name, col in columns.items()}
    return PlateMap(labels=labels, columns=others)


def read_columns(
    path: Path, sheet: str | None, plate: str | None
) -> tuple[str, Columns, dict[str, str]]:
    """Whether the file has "column"s or "grid"s, their texts, and why some hold no classes."""
    rows = read_rows(
        path, _is_header, sheet, limit_mb=MAX_PLATE_MAP_MB, limit_rows=MAX_PLATE_MAP_ROWS
    )
    start = next((index for index, (_, cells) in enumerate(rows) if _is_header(cells)), None)
    if not rows:
        raise InputError(f"{path} is empty. Give it the columns well and class.")
    if start is None:
        raise InputError(
            f"{path} has no well names. Give it a header with the columns well and class, or make "
            "it a grid with a number above every column and a letter before every row."
        )
    if well_columns(rows[start][1]):
        return "column", *read_list(rows, start, path, plate)
    return "grid", read_grids(rows, path), {}


def tidy_labels(
    labels: Mapping[str, str], source: object, preferred: Iterable[str] = ()
) -> dict[str, str]:
    """Drop unknown wells, and spell alike the classes that differ only in case or spacing."""
    known = {well: text for well, text in labels.items() if not UNKNOWN.fullmatch(text)}
    tidy = spelled_alike(known, source, preferred)
    if (classes := len({*tidy.values(), *preferred})) > MAX_CLASSES:
        raise InputError(
            f"{source} has {classes:,} classes, and the limit is {MAX_CLASSES}. "
            "Give a class only to the control wells, and check that the right column is read."
        )
    return tidy


def spelled_alike(
    texts: Mapping[str, str], source: object, preferred: Iterable[str] = ()
) -> dict[str, str]:
    """One spelling for each name: a `preferred` one, or the commonest, or the plainest."""
    known = {well: one_line(text) for well, text in texts.items()}
    spelling: dict[str, str] = {}
    uses = Counter(known.values())
    ranked = sorted(uses, key=lambda name: (-uses[name], len(name.encode()), name.isupper()))
    for name in (*preferred, *ranked):
        spelling.setdefault(name_key(name), name)
    for well, name in known.items():
        if re.fullmatch(r"#(REF!|VALUE!|NAME\?|DIV/0!|NUM!|NULL!)", name):
            raise InputError(f"{source}: {well} holds the spreadsheet error {name}. Mend the cell.")
    return {well: spelling[name_key(name)] for well, name in known.items()}


def _choose(columns: Columns, wanted: str | None, kind: str, path: Path) -> str:
    if not columns:
        raise InputError(f"{path} has wells but no classes. Add a column called class.")
    if wanted is not None:
        matches = [name for name in columns if header_key(name) == header_key(wanted)]
        if not matches:
            raise InputError(f"{path} has no {kind} '{wanted}'. {suggestion(wanted, columns)}")
        return wanted if wanted in matches else matches[0]
    named = [name for name in columns if header_key(name) in ("class", "label")]
    filled = [name for name, wells in columns.items() if any(wells.values())]
    candidates = named or filled or list(columns)[:1]
    if len(candidates) > 1:
        raise InputError(
            f"{path} has several {kind}s that could hold the classes: {listing(candidates, 30)}. "
            "Name one: --column NAME, or in a plan labels: {file: ..., column: NAME}."
        )
    return candidates[0]


def _is_header(cells: list[str]) -> bool:
    return bool(well_columns(cells) or numbers_across(cells) or letters_across(cells))
