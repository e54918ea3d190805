"""All of a session's tables in one xlsx workbook."""

import json
from collections.abc import Collection
from pathlib import Path

import pandas as pd

from ..plan import listing, write_workbook
from ..record import read_date
from ..results import SessionView
from ..results.tables import has_single_cells
from .selection import Selection

_ORDER = (
    "dose_response",
    "conditions",
    "hits",
    "kinetics",
    "cell_kinetics",
    "bursts",
    "wells",
    "time_course",
    "condition_curves",
    "curves",
    "tracks",
    "burst_frames",
    "survey",
    "targets",
)


def write_tables(chosen: Selection, out: Path, *, narrowed: bool) -> str:
    """The answers come first, and the measurements last. `narrowed` keeps only the chosen wells."""
    session = chosen.session
    tables = {"summary": _summary(session)}
    tables |= {name: session.table(name) for name in _ORDER if name in session.state.tables}
    if len(session.transitions):
        tables["transitions"] = session.transitions.map(_flat)
    tables |= {"calls": session.calls, "images": session.images, "cells": session.cells}
    if has_single_cells(session.state) and len(fields := session.fields):
        tables["fields"] = fields
    if narrowed:
        wells = {field.site.well for field in chosen.fields}
        tables = {name: _of_wells(table, wells) for name, table in tables.items()}
    write_workbook(out, tables)
    return f"the sheets {listing(tables)}"


def _of_wells(table: pd.DataFrame, wells: Collection[str]) -> pd.DataFrame:
    return table.loc[table["well"].isin([*wells])] if "well" in table else table


def _summary(session: SessionView) -> pd.DataFrame:
    summary = dict(session.summary)
    rows = [
        ("plate", session.name),
        ("date", read_date(session.folder)),
        ("message", summary.pop("message")),
    ]
    rows += [("note", note) for note in summary.pop("notes")]
    for name, own in summary.pop("readouts", {}).items():
        summary |= {f"{name}: {key}": value for key, value in own.items() if key != "readout"}
    rows += [
        (key, _flat(value))
        for key, value in summary.items()
        if key not in ("transitions", "answer")
    ]
    return pd.DataFrame(rows, columns=pd.Index(["key", "value"]), dtype=object)


def _flat(value: object) -> object:
    return json.dumps(value, ensure_ascii=False) if isinstance(value, dict | list) else value
