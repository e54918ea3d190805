"""Plate maps: which wells are controls, and of what class."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from pydantic import BaseModel, ConfigDict, Field

from ..errors import InputError
from .dates import changed_names
from .limits import MAX_CLASSES, MAX_PLATE_MAP_MB, MAX_PLATE_MAP_ROWS
from .map_columns import MapColumns, find_column
from .map_grids import letters_across, numbers_across, read_plates_grids
from .map_lists import read_list, well_columns
from .map_marks import UNKNOWN, Columns
from .map_sheets import meant_sheet, read_sheets_as_columns, sheet_names
from .names import holds_genes, spelled_alike, spelling_notes
from .sheets import WORKBOOKS, Row, read_rows, read_sheets, several_sheets, with_headers
from .tables import header_key
from .text import listing, suggestion
from .wells import parse_well


class Condition(BaseModel):
    """What was done to a well. Wells with the same one are replicates.

    Attributes
    ----------
    by
        Its entry in each of the plan's `conditions.by` columns. Doses that share these are a
        series.
    vehicle
        On a plate with several vehicles, the name of its series' own, if that is known.
    """

    model_config = ConfigDict(frozen=True, extra="forbid")

    by: tuple[str, ...]
    dose: float | None = None
    unit: str = ""
    vehicle: str = ""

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
    label_notes: tuple[str, ...] = ()
    condition_notes: tuple[str, ...] = ()

    @property
    def notes(self) -> tuple[str, ...]:
        """What was decided or doubted in reading the controls and the conditions."""
        return tuple(dict.fromkeys((*self.label_notes, *self.condition_notes)))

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
    columns = read_columns(path, sheet, plate, [column] if column else [])
    chosen = _choose(columns.texts, column, columns.kind, path)
    typed = columns.single(chosen)
    if problem := changed_names(chosen, typed, are_genes=holds_genes(chosen)):
        raise InputError(f"{path}: {problem}")
    labels = tidy_labels(typed, path)
    others = {name: texts for name, texts in columns.carried.items() if name != chosen}
    notes = (*columns.notes, *spelling_notes(chosen, typed, labels))
    return PlateMap(labels=labels, columns=others, label_notes=notes)


def read_columns(
    path: Path,
    sheet: str | None,
    plate: str | None,
    wanted: Sequence[str] = (),
    treatments: Sequence[str] = (),
) -> MapColumns:
    """The columns of a long table, or the grids, or a workbook's sheets if each is a column.

    The `wanted` columns choose among sheets. Those of `treatments` name what a well was given.
    """
    if path.suffix.lower() not in WORKBOOKS:
        rows = read_rows(
            path, _is_header, sheet, limit_mb=MAX_PLATE_MAP_MB, limit_rows=MAX_PLATE_MAP_ROWS
        )
        return _read_map(rows, path, plate, treatments)
    sheets = read_sheets(path, sheet, MAX_PLATE_MAP_MB, as_shown=True)
    if names := sheet_names(sheets, wanted):
        untitled = read_sheets(path, sheet, MAX_PLATE_MAP_MB, as_shown=True, has_titles=False)
        return read_sheets_as_columns(names, sheets, untitled, path)
    fitting = with_headers(sheets, _is_header)
    if not fitting and len(sheets) > 1 and any(find_column(name, sheets) for name in wanted):
        raise InputError(
            f"{path} seems to have a sheet for each column ({listing(sheets)}), but they name no "
            "wells and do not fill the same cells. Make cell B2 well B02 on each, or give each its "
            "row letters and column numbers."
        )
    if len(fitting) < 2:
        return _read_map(next(iter((fitting or sheets).values()), []), path, plate, treatments)
    if not (meant := meant_sheet(fitting, wanted, plate)):
        raise several_sheets(path, fitting)
    columns = _read_map(fitting[meant], path, plate, treatments)
    note = f"Of the sheets {listing(fitting, 6)}, only {meant} is read."
    return replace(columns, notes=(note, *columns.notes))


def _read_map(
    rows: list[Row], path: Path, plate: str | None, treatments: Sequence[str]
) -> MapColumns:
    if not rows:
        raise InputError(f"{path} is empty. Give it the columns well and class.")
    start = next((index for index, (_, cells) in enumerate(rows) if _is_header(cells)), None)
    if start is None:
        raise InputError(_without_wells(rows, path))
    if well_columns(rows[start][1]):
        return read_list(rows, start, path, plate, treatments)
    return read_plates_grids(rows, path, plate)


def _without_wells(rows: list[Row], path: Path) -> str:
    """Why no wells were found. They may stand under a header that is not known."""
    places = [
        (row, k)
        for row, (_, cells) in enumerate(rows)
        for k, cell in enumerate(cells)
        if parse_well(cell)
    ]
    for column, count in Counter(k for _, k in places).most_common(1):
        first = next(row for row, k in places if k == column)
        above = "".join(rows[first - 1][1][column : column + 1]) if first else ""
        if above and count > len(rows) / 2:
            return (
                f"{path} has no column called well, although '{above[:60]}' seems to hold wells. "
                "If those are this plate's, call it well, and give every other column a name."
            )
    return (
        f"{path} has no well names. Give it a header with the columns well and class, or make "
        "it a grid with a number above every column and a letter before every row."
    )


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


def class_name(name: object, source: str, classes: Iterable[str]) -> str:
    """A class that a person has typed, spelled as among these `classes` if it is one of them."""
    longest, tidy = 100, {}
    if isinstance(name, str) and len(name) <= longest:
        text = " ".join(name.split())
        if text.isprintable():
            tidy = tidy_labels({"the answer": text}, source, classes)
    if not tidy:
        raise InputError(
            f'A class needs a name of up to {longest} letters, such as "golgi", not '
            f"{name!r:.120}. To give no class, skip the question."
        )
    return tidy["the answer"]


def _choose(columns: Columns, wanted: str | None, kind: str, path: Path) -> str:
    if not columns:
        raise InputError(f"{path} has wells but no classes. Add a column called class.")
    if wanted is not None:
        matches = [name for name in columns if header_key(name) == header_key(wanted)]
        matches = matches or [*filter(None, [find_column(wanted, columns)])]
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
