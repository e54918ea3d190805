"""The names of wells. Rows and columns count from 0; row 26 is AA."""

import re
from string import ascii_uppercase

from .text import one_line

ROWS = (*ascii_uppercase, *(f"A{letter}" for letter in "ABCDEF"))
MAX_COLUMN = 99
_WELL = re.compile(r"(A[A-F]|[A-Z])[ _:/-]?0*([1-9][0-9]?)", re.IGNORECASE | re.ASCII)
_SITE = re.compile(r"(.+)-Site_([0-9]+)")
_FIELD = re.compile(r"(?i)([A-Z]+[0-9]+)[-_ ]+(?:(?:site|field|pos|fov|s|f)[-_ ]*)?([0-9]+)")
_RANGE = re.compile(r"(\w+)\s*(?:-|–|:|\.\.|\sto\s)\s*(\w+)")


def parse_well(text: str) -> tuple[int, int] | None:
    """Return the row and column of a name such as ``b3``, or None if it is no plate's well."""
    match = _WELL.fullmatch(text.strip())
    return (ROWS.index(match[1].upper()), int(match[2]) - 1) if match else None


def well_at(row: int, column: int) -> str:
    return f"{ROWS[row]}{column + 1:02d}"


def well_name(text: str) -> str:
    """Spell a well as nextfield does: ``a1`` is ``A01``. Other names (``Pos3``) stay as given."""
    place = parse_well(text)
    return well_at(*place) if place else one_line(text)


def well_key(text: str) -> str:
    """What all the spellings of a well's name have in common."""
    return well_name(text).casefold()


def well_range(text: str) -> list[str]:
    """The wells that `text` names: one, or the block between two corners, from first to last."""
    match = _RANGE.fullmatch(text.strip())
    first, last = (parse_well(match[1]), parse_well(match[2])) if match else (None, None)
    if first is None or last is None:
        return [well_name(text)]
    rows, columns = (
        range(a, b + 1) if a <= b else range(a, b - 1, -1) for a, b in zip(first, last, strict=True)
    )
    return [well_at(row, column) for row in rows for column in columns]


def whole_number(text: str) -> int | None:
    """A row's or column's number, counted from 1, as a spreadsheet may write it: 3, 03 or 3.0."""
    match = re.fullmatch(r"0*([1-9][0-9]?)([.,]0+)?", text)
    return int(match[1]) if match else None


def well_from_parts(row: str, column: str) -> str | None:
    """The well in a row (a letter, or a number from 1) and a column, if they name one."""
    down = ROWS.index(row.upper()) + 1 if row.upper() in ROWS else whole_number(row)
    across = whole_number(column)
    return well_at(down - 1, across - 1) if down and across and down <= len(ROWS) else None


def well_and_field(position: str) -> tuple[str, int | None]:
    """Read a stage position's name: ``B2-Site_0`` is field 0 of B02, and ``Pos3`` its own well."""
    name = position.strip()
    match = _FIELD.fullmatch(name)
    if match := (match if match and parse_well(match[1]) else _SITE.fullmatch(name)):
        return well_name(match[1]), int(match[2])
    return well_name(name), None
