"""The one reader of users' tables, and the one writer of nextfield's."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ...models.files import write_file
from ..errors import InputError
from .limits import MAX_TABLE_CELLS
from .number_formats import Numeric
from .sheets import FORMULA, HEADER_WITHIN_ROWS, Row, read_rows
from .text import listing

MISSING = frozenset({"", "na", "n/a", "#n/a", "nan", "<na>", "null", "none", "-", "–", "—", "?"})

# These are known in any letter case, like a table's required columns. Others keep their spelling.
_OWN_COLUMNS = "well field cell channel path class call confidence quality seconds time_s x_um y_um"
_SUMMARIES = ("total", "totals", "grand total", "sum", "mean", "average", "median")
_CHUNK_VALUES = 2000
_NUMBER = {
    ".": re.compile(r"[+-]?([1-9]\d{0,2}(,\d{3})+|\d*)(\.\d*)?([eE][+-]?\d+)?"),
    ",": re.compile(r"[+-]?([1-9]\d{0,2}(\.\d{3})+|\d*)(,\d*)?([eE][+-]?\d+)?"),
}


def header_key(name: str) -> str:
    """What is left of a column's name when case, spaces and underscores are ignored."""
    return re.sub(r"[\s_#-]+", "", name).casefold()


def read_table(path: str | Path, required: Sequence[str]) -> pd.DataFrame:
    """Read a CSV, TSV or xlsx table whose header holds the `required` columns.

    Titles above the header, empty rows, ``#`` comments and totals at the end are skipped. Every
    cell is text, empty ones too, and the index is the line's number in the file.
    """
    path = Path(path)
    wanted = {header_key(name) for name in required}

    def is_header(cells: list[str]) -> bool:
        return wanted <= set(map(header_key, cells))

    rows = read_rows(path, is_header)
    if not rows:
        raise InputError(f"{path} is empty. It needs the columns {listing(required)}.")
    top = [cells for _, cells in rows[:HEADER_WITHIN_ROWS]]
    start = next((index for index, cells in enumerate(top) if is_header(cells)), None)
    if start is None:
        nearest = max(top, key=lambda cells: len(wanted & set(map(header_key, cells))))
        absent = [name for name in required if header_key(name) not in map(header_key, nearest)]
        raise InputError(
            f"{path} has no column {listing(absent)} (it has: {listing(nearest)}). "
            f"Give it a header with {listing(required)}."
        )
    return as_table(rows[start:], path, required)


def as_table(rows: list[Row], path: Path, required: Sequence[str] = ()) -> pd.DataFrame:
    """Make a table of text from a header and the rows below it."""
    (header_line, header), *body = rows
    spelling = {header_key(name): name for name in (*_OWN_COLUMNS.split(), *required)}
    names = [spelling.get(header_key(name), name) for name in header]
    body = [
        (line, cells)
        for line, cells in body
        if cells != header
        and not (cells[0][:1] == "#" and (len(cells) == 1 or cells[0][:2] == "# "))
    ]
    while body and body[-1][1][0].rstrip(":").casefold() in _SUMMARIES:
        body.pop()
    if len(body) * len(names) > MAX_TABLE_CELLS:
        raise InputError(f"{path} is past the limit of {MAX_TABLE_CELLS:,} values. Split it.")
    for line, cells in body:
        if len(cells) > len(names):
            raise InputError(
                f"{path}, line {line}, has {len(cells)} cells under a header of {len(names)}. "
                "Name every column, and put quotes around a value that holds the separator."
            )
        cells.extend([""] * (len(names) - len(cells)))
    names = _without_copies(names, body, f"{path}, line {header_line}")
    lines = pd.Index([line for line, _ in body], dtype=int)
    table = pd.DataFrame([cells for _, cells in body], lines, pd.Index(names), dtype=object)
    # A column without a name is a margin, or the row numbers that pandas and R write.
    table = table.loc[:, [bool(name) for name in names]]
    sample = (cell for _, cells in body[: 1 + 20_000 // len(names)] for cell in cells)
    table.attrs.update(path=str(path), decimal_marks="".join(sorted(_decimal_marks(sample))))
    return table


def _without_copies(names: list[str], body: list[Row], where: str) -> list[str]:
    """The names, with a blank for each column that only repeats another, as CellProfiler's do."""
    first: dict[str, int] = {}
    for index, name in enumerate(names):
        original = first.setdefault(name, index)
        if name and original != index:
            for line, cells in body:
                if cells[index] != cells[original]:
                    raise InputError(
                        f"{where}: the column {name[:80]} is there twice, and the two differ on "
                        f"line {line}. Rename or remove one."
                    )
    return [name if first[name] == index else "" for index, name in enumerate(names)]


def _decimal_marks(texts: Iterable[str]) -> set[str]:
    """The decimal marks that some text must be using: ``0,5`` shows one, ``1,234`` does not.

    A workbook's numeric cells show nothing of how its text cells were typed.
    """
    marks = set()
    for text in texts:
        if ("," in text or "." in text) and not isinstance(text, Numeric):
            fitting = [mark for mark, number in _NUMBER.items() if number.fullmatch(text)]
            marks.update(fitting if len(fitting) == 1 else ())
    return marks


def numbers(table: pd.DataFrame, column: str) -> NDArray[np.float64]:
    """Read a column of `read_table` as numbers, with NaN for missing values.

    Decimal commas and thousands separators are read where the column, or else the table, shows
    which is which. Otherwise ``1,234`` is refused. A workbook's numeric cell is its number.
    """
    texts = table[column].to_numpy(dtype=object)
    table_marks = set(table.attrs.get("decimal_marks", ""))
    if "," not in table_marks and "_" not in "".join(texts):  # Python would read 1_2 as 12
        with suppress(ValueError):
            return np.where(texts == "", "nan", texts).astype(np.float64)
    texts = [text if isinstance(text, Numeric) else _ungrouped(text) for text in texts]
    marks = _decimal_marks(texts) or table_marks
    values = np.full(len(texts), np.nan)
    for index, text in enumerate(texts):
        if text.casefold() in MISSING or text in ("#DIV/0!", "#NUM!", "#VALUE!"):
            continue
        usual = {".", ","} if "," in text else {"."}
        readings = _readings(text, usual if isinstance(text, Numeric) else marks or usual)
        if len(readings) != 1:
            row = f"{table.attrs.get('rows', 'line')} {table.index[index]}"
            where = f"{table.attrs.get('path', 'The table')}, {row}"
            cause = "could have a decimal or a thousands mark" if readings else "is not a number"
            raise InputError(
                f"{where}: '{text[:40]}' in the column {column} {cause}. Write plain numbers with "
                "a decimal point, and leave missing ones empty."
            )
        values[index] = readings.pop()
    return values


def _ungrouped(text: str) -> str:
    return re.sub(r"(?<=\d)[\s'’](?=\d{3}(?!\d))", "", text).replace("−", "-")


def _readings(text: str, marks: set[str]) -> set[float]:
    if text.casefold().lstrip("+-") in ("inf", "infinity"):
        return {float(text)} if text[:2].strip("+-") else set()
    readings = set()
    for mark in marks:
        if _NUMBER[mark].fullmatch(text):
            with suppress(ValueError):
                readings.add(float(text.replace("." if mark == "," else ",", "").replace(",", ".")))
    return readings


def write_table(path: str | Path, frame: pd.DataFrame, *, wait: bool = True) -> None:
    """Write a CSV as `write_file` does. Text that a spreadsheet would run gets an apostrophe."""
    safe = frame.copy(deep=False)
    for index, dtype in enumerate(frame.dtypes):
        if not pd.api.types.is_numeric_dtype(dtype):
            safe.isetitem(index, np.array([_inert(v) for v in frame.iloc[:, index]], dtype=object))
    safe.columns = [_inert(name) for name in frame.columns]
    # pandas holds the interpreter's lock for a whole chunk, which would freeze a window.
    rows = max(_CHUNK_VALUES // max(frame.shape[1], 1), 1)
    text = safe.to_csv(index=False, lineterminator="\n", chunksize=rows)
    write_file(Path(path), text, wait=wait)


def _inert(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    text = value.replace("\r", "\n")  # the writer would leave a lone carriage return unquoted
    if not FORMULA.match(text) or re.fullmatch(r"-\d+\.?\d*([eE][+-]?\d+)?", value):
        return text
    return f"'{text}"
