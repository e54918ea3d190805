"""The ways in which programs name the 32 rows of a 1536-well plate.

nextfield writes A to Z and then AA to AF. Others go on from Z with a to f, or divide each well of
a 96-well plate into four by four and write ``Aa01`` or ``A01.a1``. One name alone does not show
which scheme is meant, so all the names of a file are read together.
"""

import re
from collections.abc import Iterable

from ..errors import InputError
from .wells import ROWS, well_at, well_name

_LETTERED = re.compile(r"([A-Za-z]{1,2})[ _:/-]?0*([1-9][0-9]?)")
_DIVIDED_WELL = re.compile(r"(?i)([A-H])(0?[1-9]|1[0-2])\.([a-d])([1-4])")
_DIVIDED_ROW = re.compile(r"(?i)[A-H][A-D]")
_ROWS_OF_384, _COLUMNS_OF_384, _COLUMNS_OF_1536 = 16, 24, 48

_Names = dict[str, tuple[str, int]]  # each name's row as it was written, and its column from 0


def is_row_name(text: str) -> bool:
    """Whether `text` names a row in any of the schemes."""
    return text.upper() in ROWS or bool(_DIVIDED_ROW.fullmatch(text))


def read_well_names(texts: Iterable[str], source: object) -> dict[str, str]:
    """nextfield's name for each of the wells that one file names.

    Raises
    ------
    InputError
        If the names could belong to either of two schemes.
    """
    names = {text: well_name(text) for text in texts}
    lettered: _Names = {}
    for text in names:
        if match := _DIVIDED_WELL.fullmatch(text):
            column = 4 * (int(match[2]) - 1) + int(match[4]) - 1
            names[text] = well_at(_divided_row(match[1] + match[3]), column)
        elif (match := _LETTERED.fullmatch(text)) and is_row_name(match[1]):
            lettered[text] = match[1], int(match[2]) - 1
    if any(len(row) == 2 for row, _ in lettered.values()):
        return names | _with_divided_rows(lettered)
    return names | _with_small_letters(lettered, source)


def _divided_row(letters: str) -> int:
    block, within = (ROWS.index(letter) for letter in letters.upper())
    return 4 * block + within


def _with_divided_rows(names: _Names) -> dict[str, str]:
    """The wells, if the rows run Aa, Ab, Ac, Ad, Ba and so on to Hd."""
    rows = {row for row, _ in names.values()}
    if not all(map(_DIVIDED_ROW.fullmatch, rows)):
        return {}
    if max(column for _, column in names.values()) >= _COLUMNS_OF_1536:
        return {}
    # AA to AD in one letter case are rows 27 to 30, unless a row such as BA stands beside them.
    if all(row.istitle() for row in rows) or len({row[0].upper() for row in rows}) > 1:
        return {text: well_at(_divided_row(row), column) for text, (row, column) in names.items()}
    return {}


def _with_small_letters(names: _Names, source: object) -> dict[str, str]:
    """The wells in rows a to f, if those follow row Z. On smaller plates, case means nothing."""
    small = {text: place for text, place in names.items() if place[0].islower()}
    capital = {place for place in names.values() if place[0].isupper()}
    is_1536 = any(
        ROWS.index(row) >= _ROWS_OF_384 or column >= _COLUMNS_OF_384 for row, column in capital
    )
    if not (small and is_1536) or any(row > "f" for row, _ in small.values()):
        return {}
    if not any((row.upper(), column) in capital for row, column in small.values()):
        text = next(iter(small))
        raise InputError(
            f"{source}: the well {text} is ambiguous. It could be {well_name(text)}, or "
            f"A{well_name(text)} on a 1536-well plate whose rows go on from Z with a to f. "
            "Write the rows in capitals, as A to Z and then AA to AF."
        )
    return {
        text: well_at(ROWS.index(f"A{row.upper()}"), column)
        for text, (row, column) in small.items()
    }
