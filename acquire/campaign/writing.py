"""Writes a campaign's results into its folder."""

import json
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from ...models.files import patiently, write_file
from ..plan import write_table, write_workbook
from ..results.files import replace_or_write_beside
from .folder import MODEL
from .outcome import Outcome

if TYPE_CHECKING:
    from ..report.figures import Figures

_WORKBOOK = "tables.xlsx"
_QUICK_WORKBOOK_WELLS = 4000
"""A workbook of more wells would hold up an answer for longer than all the rest does."""


def write_outcome(
    folder: Path, outcome: Outcome | None, summary: Mapping[str, Any], *, is_answer: bool
) -> None:
    """Bring the files up to date, the model first and the summary last, and remove stale ones."""
    from ..report.figures import Figures  # matplotlib is slow to import

    figures = Figures()
    writers: dict[str, Callable[[Path], None]] = {}
    if outcome:
        tables = {name: _shortened(table) for name, table in outcome.tables.items()}
        if outcome.model:
            writers[MODEL] = outcome.model.save
        writers |= {f"{name}.csv": partial(write_table, frame=one) for name, one in tables.items()}
        if not is_answer or len(tables["calls"]) <= _QUICK_WORKBOOK_WELLS:
            writers[_WORKBOOK] = partial(write_workbook, tables=tables)
        page = _report(outcome, summary, figures)
        writers["report.html"] = partial(write_file, content=page)
    for name in _files_written(folder) - writers.keys():
        patiently(partial((folder / name).unlink, missing_ok=True))
    for name, write in writers.items():
        replace_or_write_beside(folder / name, write, or_beside=name != MODEL)
    # A figure that another program holds open must not cost an answer. The page has it too.
    with suppress(PermissionError):
        figures.write(folder)
    text = json.dumps({**summary, "files": [*writers]}, indent=2, ensure_ascii=False)
    write_file(folder / "summary.json", text + "\n")


def _shortened(table: pd.DataFrame) -> pd.DataFrame:
    """Probabilities to six places, which a large campaign writes several times sooner."""
    if "own_confidence" not in table:
        return table
    names = ("confidence", "own_confidence", "novelty")
    return table.round({name: 6 for name in table if name in names or name.startswith("p_")})


def _files_written(folder: Path) -> set[str]:
    """The results that the last summary lists. Anything else in the folder is the user's."""
    try:
        listed = {*json.loads((folder / "summary.json").read_bytes())["files"]}
    except (OSError, ValueError, LookupError, TypeError):
        listed = set()
    return {file.name for file in folder.iterdir() if file.name in {*listed, MODEL}}


def _report(outcome: Outcome, summary: Mapping[str, Any], figures: "Figures") -> bytes:
    from ..report.combined import Shown, combined_report  # matplotlib is slow to import
    from ..report.course import courses_of

    plates = outcome.plates
    named = (name for plate in plates.values() for name in plate.digest.classes)
    shown = Shown(
        looks=lambda name: plates[name].looks(),
        courses=lambda name: courses_of(plates[name].session),
        classes=outcome.classes or [*dict.fromkeys(named)],
        groups={group.number: group.wells for group in outcome.groups},
        carried=[*dict.fromkeys(name for one in plates.values() for name in one.digest.carried)],
        spec=next(iter(plates.values())).digest.spec,
    )
    return combined_report(shown, outcome.tables, outcome.gathered.shown, summary, figures)
