"""Plate maps that list a well on each line, and a liquid handler's lists of transfers."""

import re
from pathlib import Path

import pandas as pd

from ..errors import InputError
from .limits import MAX_WELLS
from .map_marks import DITTO, LEGEND, Columns
from .row_schemes import is_row_name, read_well_names
from .sheets import Row
from .tables import as_table, header_key
from .text import listing, name_key, suggestion
from .wells import parse_well, well_from_parts, whole_number

_DESTINATIONS = ("destinationwell", "destwell", "targetwell")
_WELLS = ("well", "wellposition", "wellid", "wellname", "metadatawell", "wells", "position")
_ROWS = ("row", "wellrow", "platerow", "metadatarow")
_COLUMNS = ("column", "col", "wellcolumn", "wellcol", "platecolumn", "metadatacolumn")
_PLATE = re.compile(r"(metadata|destination|dest|assay)?plate(name|id|barcode|mapname)?")
_SWALLOWED_LINE = re.compile(r"(?s)(?=.*\n)(.*\n)?[A-Za-z]{1,2}\d{1,2}[,;\t|].*[,;\t|]")


def well_columns(cells: list[str]) -> tuple[int, ...]:
    """Where a long table's header has the well, or else the row and the column."""
    keys = [header_key(cell) for cell in cells]
    if sum(bool(key) and not key[0].isdigit() for key in keys) < 2:
        return ()  # a title, a line such as "Wells, 96", or a grid with "Well" in its corner
    well, row, column = (
        tuple(keys.index(name) for name in names if name in keys)[:1]
        for names in ((*_WELLS, *_DESTINATIONS), _ROWS, _COLUMNS)
    )
    if row and column and (not well or keys[well[0]] == "position"):
        return row + column
    return well


def read_list(
    rows: list[Row], start: int, path: Path, plate: str | None = None
) -> tuple[Columns, dict[str, str]]:
    """Each column's text for each well, from the table whose header is ``rows[start]``.

    A well may receive several transfers. Their texts are joined, and the second value has the
    reason why each column where they differ cannot hold the classes.
    """
    header = rows[start][1]
    is_transfers = header_key(header[well_columns(header)[0]]) in _DESTINATIONS
    table = as_table(_transfers(rows, start) if is_transfers else _above_legend(rows[start:]), path)
    table = _of_plate(_without_dittos(table, path), path, plate)
    wells = _wells(table, path)
    places = (*_WELLS, *_DESTINATIONS, *_ROWS, *_COLUMNS)
    columns: Columns = {}
    conflicts: dict[str, str] = {}
    for name in (str(name) for name in table.columns if header_key(name) not in places):
        texts: dict[str, dict[str, tuple[int, str]]] = {well: {} for well in wells.values()}
        for line, text in zip(table.index, table[name], strict=True):
            if line in wells and (text or not is_transfers):
                texts[wells[line]].setdefault(name_key(text), (line, text))
        columns[name] = {w: "; ".join(t for _, t in own.values()) for w, own in texts.items()}
        if well := next((well for well, own in texts.items() if len(own) > 1), None):
            (first, one), (second, other), *_ = texts[well].values()
            conflicts[name] = (
                f"{path} has {well} twice, on lines {first} and {second}, with different values "
                f"('{one[:60]}' and '{other[:60]}'). Keep one line a well, or add a column "
                "called plate."
            )
            if not is_transfers:
                raise InputError(conflicts[name])
    return columns, conflicts


def _of_plate(table: pd.DataFrame, path: Path, wanted: str | None) -> pd.DataFrame:
    """The lines of the `wanted` plate, which any column of plates may name."""
    columns = [name for name in table.columns if _PLATE.fullmatch(header_key(name))]
    plates = {name: {name_key(t): t for t in table[name] if t} for name in columns}
    plates = {name: found for name, found in plates.items() if found}
    holding = [name for name, found in plates.items() if name_key(wanted or "") in found]
    if wanted and plates and not holding:
        named = [text for found in plates.values() for text in found.values()]
        raise InputError(f"{path} has no plate '{wanted}'. {suggestion(wanted, named)}")
    for name, found in plates.items():
        if len(found) == 1:
            continue
        if not holding:
            raise InputError(
                f"{path} covers several plates ({name}: {listing(found.values())}). Name one: "
                "--plate-name NAME, or in a plan plate_name: NAME."
            )
        keys = table[holding[0]].map(name_key)
        if (blank := keys == "").to_numpy().any():
            raise InputError(f"{path}, line {blank.idxmax()}, names no plate. Fill it in.")
        return table.loc[keys == name_key(wanted or "")]
    return table


def _transfers(rows: list[Row], start: int) -> list[Row]:
    """The header and the transfers that were made, from a pick list or an Echo's report.

    A report lists the failed transfers under [EXCEPTIONS], and the others under [DETAILS]. It ends
    with lines of a name and a value, about the instrument.
    """
    details = next((i for i, (_, cells) in enumerate(rows) if "[DETAILS]" in cells), None)
    if details is None:
        return rows[start:]
    headers = (index for index in range(details, len(rows)) if well_columns(rows[index][1]))
    header, *body = rows[next(headers, start) :]
    while body and sum(map(bool, body[-1][1])) <= 3 and not any(map(parse_well, body[-1][1])):
        body.pop()
    return [header, *body]


def _above_legend(rows: list[Row]) -> list[Row]:
    """The lines above a heading such as "Legend", unless more wells follow it."""
    for index, (_, cells) in enumerate(rows[2:], 2):
        if LEGEND.fullmatch("".join(cells)):
            has_wells = any(parse_well(cell) for _, below in rows[index:] for cell in below)
            return rows if has_wells else rows[:index]
    return rows


def _without_dittos(table: pd.DataFrame, path: Path) -> pd.DataFrame:
    """The table with each ditto mark replaced by the text above it."""
    lines: list[list[str]] = table.to_numpy().tolist()
    for number, (line, cells) in enumerate(zip(table.index, lines, strict=True)):
        for index, text in enumerate(cells):
            if _SWALLOWED_LINE.fullmatch(text):
                raise InputError(
                    f"{path}, line {line}: a quotation mark joins several lines into one cell. "
                    "If it is a ditto mark, write out what it stands for."
                )
            if DITTO.fullmatch(text):
                cells[index] = lines[number - 1][index] if number else ""
                if not cells[index]:
                    raise InputError(
                        f"{path}, line {line}: the ditto mark {text} has nothing above it to "
                        "repeat. Write it out."
                    )
    return pd.DataFrame(lines, table.index, table.columns, dtype=object)


def _wells(table: pd.DataFrame, path: Path) -> dict[int, str]:
    """The well that each line names."""
    where = well_columns(list(table.columns))
    written: dict[int, str] = {}
    for line, cells in zip(table.index, table.to_numpy().tolist(), strict=True):
        text, *column = (cells[index] for index in where)
        if column and is_row_name(text) and whole_number(column[0]):
            text = f"{text}{whole_number(column[0])}"
        elif column:
            text = well_from_parts(text, column[0])
        if text:
            written[line] = text
        elif any(cells):
            raise InputError(f"{path}, line {line}, names no well. Write one such as B03.")
    names = read_well_names(written.values(), path)
    wells = {line: names[text] for line, text in written.items()}
    count = len(set(wells.values()))
    if count > MAX_WELLS:
        raise InputError(f"{path} has {count:,} wells, and the limit is {MAX_WELLS:,}. Split it.")
    strangers = {well: line for line, well in reversed(wells.items()) if not parse_well(well)}
    if 0 < len(strangers) <= count / 2:
        line = min(strangers.values())
        raise InputError(
            f"{path}, line {line}: '{wells[line][:60]}' is not a well. "
            "Write one such as B03, or remove the line."
        )
    return wells
