"""Writes the files that users read: the tables, the summary and the model."""

import json
import logging
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

import pandas as pd

from ...models.files import write_file
from ..plan import write_table
from .tables import has_single_cells
from .view import LARGE_TABLES, SessionView

_log = logging.getLogger(__name__)


def write_results(view: SessionView, *, final: bool = True) -> None:
    """Bring the folder's files up to date. One that cannot be written does not hold up the rest.

    Parameters
    ----------
    final
        Write the large files too: the cells, their tracks, the fields and the model. And since
        there may be no next time, wait a moment for a file that another program holds open, and
        then write beside it.
    """
    summary = json.dumps(view.summary, indent=2, ensure_ascii=False) + "\n"
    write_csv = partial(write_table, wait=final)
    writers: dict[str, Callable[[Path], None]] = {
        "calls.csv": partial(write_csv, frame=_with_whole_numbers(view.calls)),
        "images.csv": partial(write_csv, frame=view.images),
        "summary.json": partial(write_file, content=summary, wait=final),
    }
    for name in view.state.tables.keys() - {"cells", *(() if final else LARGE_TABLES)}:
        writers[f"{name}.csv"] = partial(write_csv, frame=_with_whole_cells(view.table(name)))
    if final:
        writers["model.npz"] = view.model.save
        writers["cells.csv"] = partial(write_csv, frame=view.cells)
        if has_single_cells(view.state) and len(fields := view.fields):
            writers["fields.csv"] = partial(write_csv, frame=fields)
    failures: list[OSError] = []
    for name, write in writers.items():
        try:
            replace_or_write_beside(view.folder / name, write, or_beside=final)
        except OSError as error:
            failures.append(error)
    with view.record.writing():
        if failures:
            raise failures[0]


def _with_whole_numbers(calls: pd.DataFrame) -> pd.DataFrame:
    """Counts and numbers that have blanks among them are still written without a decimal point."""
    names = ["cells", "novel_group"] if "novelty" in calls else ["cells"]
    return calls.astype({name: "Int64" for name in names if name in calls})


def _with_whole_cells(table: pd.DataFrame) -> pd.DataFrame:
    """A target need not be a cell, nor have been found, and a condition need not be in a group."""
    names = ["survey_cell", "cell"] * ("survey_cell" in table) + ["novel_group"] * (
        "imaged" in table
    )
    names += ["parent"] * ("track" in table)
    return table.astype({name: "Int64" for name in names if name in table})


def replace_or_write_beside(path: Path, write: Callable[[Path], None], *, or_beside: bool) -> None:
    """On Windows, a table that is open in a spreadsheet cannot be replaced."""
    beside = path.with_suffix(f".new{path.suffix}")
    try:
        write(path)
    except PermissionError:
        if or_beside:
            write(beside)
            _log.warning(
                "%s is open in another program, and out of date. Use %s.", path, beside.name
            )
    else:
        with suppress(PermissionError):
            beside.unlink(missing_ok=True)
