"""Writes tables as the sheets of one xlsx workbook."""

import io
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ...models.files import write_file

_ROWS_A_SHEET = 1_048_575  # Excel's limit, less the header
_WIDEST = 40


def write_workbook(path: Path, tables: Mapping[str, pd.DataFrame]) -> None:
    """A sheet for each table, or several if it is too long for one. Text is never a formula."""
    # openpyxl is slow to import.
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE
    from openpyxl.utils import get_column_letter

    def entry(sheet: Any, value: Any) -> Any:
        if isinstance(value, str):
            cell = WriteOnlyCell(sheet, ILLEGAL_CHARACTERS_RE.sub("\ufffd", value))
            cell.data_type = "s"
            return cell
        return None if pd.isna(value) or value in (np.inf, -np.inf) else value

    book = Workbook(write_only=True)
    for name, table in tables.items():
        for part, start in enumerate(range(0, max(len(table), 1), _ROWS_A_SHEET), 1):
            sheet = book.create_sheet(name if part == 1 else f"{name} {part}")
            sheet.freeze_panes = "A2"
            for number, column in enumerate(table, 1):
                texts = [value for value in table[column].head(200) if isinstance(value, str)]
                width = max(10, *map(len, [str(column), *texts])) + 2
                sheet.column_dimensions[get_column_letter(number)].width = min(width, _WIDEST)
            sheet.append([entry(sheet, str(column)) for column in table])
            for row in table.iloc[start : start + _ROWS_A_SHEET].itertuples(index=False, name=None):
                sheet.append([entry(sheet, value) for value in row])
    content = io.BytesIO()
    book.save(content)
    write_file(path, content.getvalue())
