"""The campaign's own record of a plate, so that it needs no session's folder to be within reach.

It is a copy of the session's log, with three files that spare the campaign reading it: the `Digest`
in `plate.json`, the `Looks` in `looks.json`, and the classifier's rows in `rows.npz`.
"""

import io
import shutil
import zipfile
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from math import nan
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pydantic import BaseModel, ConfigDict

from ...models.classifier.families import BlockRows
from ...models.constants import Campaigns, Copies
from ...models.files import patiently, staging_folder, write_file
from ...models.stats.arrays import Ints
from ..errors import SessionError
from ..plan import Condition, Conditions
from ..quantities.gate import counted_observations
from ..quantities.wells.evidence import block_names, learned_blocks
from ..record import keep_date, read_date
from ..record.folder import LOG
from ..report.examples import Example, Examples
from ..report.wells import Grid, arrange, classes_shown, describe_wells
from ..results import SessionView
from ..results.gate import gate_in_words
from ..results.view import plain
from ..status import Status
from .starting import calls_wells

_CUT_SHORT = (None, "stopped", "error", "instrument", "controls")


class Digest(BaseModel):
    """What a campaign reads of a plate at each change.

    Attributes
    ----------
    has_values
        Whether it has readouts or a time course. Their tables are then read from the log.
    description, columns
        How its features were measured, and those of each block. Only a plate that calls wells has
        columns.
    taught_by
        If it began from a model, the key of that model's campaign, or else "".
    """

    model_config = ConfigDict(ser_json_inf_nan="constants")

    date: str | None
    summary: dict[str, Any]
    notes: list[str]
    gate: str
    source_of_calls: str
    has_values: bool
    tables: dict[str, dict[str, list[Any]]]
    classes: list[str]
    carried: list[str]
    spec: Conditions | None
    conditions: list[Condition]
    well_conditions: list[int]
    open_fields: list[int]
    description: dict[str, Any]
    columns: dict[str, tuple[str, ...]]
    taught_by: str | None


class Looks(BaseModel):
    """The plate's map as its session drew it, and a picture of each well that may be shown."""

    model_config = ConfigDict(ser_json_inf_nan="constants")

    grid: Grid
    pictures: dict[str, Example]


class KeptPlate:
    """Reads the record in a folder. `origin` is where its session is, or was."""

    def __init__(self, folder: Path, origin: str) -> None:
        self.folder = folder
        self.origin = origin
        self._tables: dict[str, pd.DataFrame] = {}
        with self._reading():
            self.digest = Digest.model_validate_json((folder / "plate.json").read_bytes())

    def table(self, name: str) -> pd.DataFrame:
        """One of the digest's tables, as the session gave it."""
        if name not in self._tables:
            columns = self.digest.tables[name].items()
            filled = {key: [nan if v is None else v for v in its] for key, its in columns}
            self._tables[name] = pd.DataFrame(filled)
        return self._tables[name]

    @cached_property
    def session(self) -> SessionView:
        """The session, without its images."""
        return SessionView.open(self.folder)

    def looks(self) -> Looks:
        """Its map and its pictures."""
        with self._reading():
            return Looks.model_validate_json((self.folder / "looks.json").read_bytes())

    def rows(self, columns: Mapping[str, tuple[str, ...]]) -> dict[str, BlockRows]:
        """The rows of those of these blocks that it has, with these columns in this order."""
        found = {}
        with self._reading(), np.load(self.folder / "rows.npz", allow_pickle=False) as file:
            for index, (name, own) in enumerate(self.digest.columns.items()):
                if name in columns:
                    places = {column: place for place, column in enumerate(own)}
                    order = [places[column] for column in columns[name]]
                    copies = file[key][..., order] if (key := f"{index}.copies") in file else None
                    values = file[f"{index}.values"][:, order]
                    found[name] = BlockRows(values, file[f"{index}.wells"], copies)
        return found

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except (FileNotFoundError, ValueError, KeyError, EOFError, zipfile.BadZipFile) as error:
            raise SessionError(
                f"{self.folder}, the campaign's record of {self.origin}, is missing or damaged. "
                "Remove that folder, and it is made again once the session can be reached. Or "
                "leave the plate out."
            ) from error


def keep(session: SessionView, target: Path) -> None:
    """Write a session's record into a new folder, which appears whole or not at all."""
    with staging_folder(target.parent) as staging:
        folder = staging / "plate"
        folder.mkdir()
        # A run that has been resumed meanwhile may have written more.
        with (session.folder / LOG).open("rb") as log:
            write_file(folder / LOG, log.read(session.record.log.whole_bytes))
        if model := session.inputs.get("model"):
            (folder / "inputs").mkdir()
            write_file(folder / "inputs" / f"model{model.suffix}", model.read_bytes())
        if (latest := session.folder / "latest.json").is_file():
            write_file(folder / latest.name, latest.read_bytes())
        keep_date(folder, read_date(session.folder))
        columns, arrays = _rows(session) if calls_wells(session.plan) else ({}, {})
        _write_arrays(folder / "rows.npz", arrays)
        write_file(folder / "plate.json", _digest(session, columns).model_dump_json())
        write_file(folder / "looks.json", _looks(session).model_dump_json())
        shutil.rmtree(target, ignore_errors=True)  # A kill may have left one that was never named.
        patiently(lambda: folder.rename(target))


def continues(session: Path, kept: Path) -> bool:
    """Whether a session's log begins with all of a kept one. Only its first line is ever edited."""
    with (session / LOG).open("rb") as new, (kept / LOG).open("rb") as old:
        new.readline()
        old.readline()
        return all(line == new.readline() for line in old)


def _write_arrays(path: Path, arrays: Mapping[str, Any]) -> None:
    np.savez(archive := io.BytesIO(), **arrays)
    write_file(path, archive.getvalue())


def _rows(session: SessionView) -> tuple[dict[str, tuple[str, ...]], dict[str, Any]]:
    """Each block's columns, and its arrays. A well's rows come from its fields in turn."""
    fields = defaultdict(list)
    for row in counted_observations(session.state):
        for block in filter(len, learned_blocks(row)):
            fields[block.name].append((row.well, block))
    names = block_names(session.state)
    columns, arrays = {}, {}
    for index, name in enumerate(filter(fields.get, names) if names[0] in fields else ()):
        blocks = [block for _, block in fields[name]]
        own = columns[name] = blocks[0].columns
        values = np.concatenate([_in_order(block.values, block.columns, own) for block in blocks])
        wells = np.repeat([well for well, _ in fields[name]], [*map(len, blocks)])
        order = np.lexsort((np.concatenate([np.arange(len(block)) for block in blocks]), wells))
        order = order[np.isfinite(values[order]).any(axis=1)]
        order = order[BlockRows(values[order], wells[order]).ranks() < Campaigns.well_rows]
        arrays |= {f"{index}.values": values[order], f"{index}.wells": wells[order]}
        copied = [_in_order(b.copies, b.columns, own) for b in blocks if b.copies is not None]
        if copied:
            most = Copies.most_fields * Copies.most_cells
            arrays[f"{index}.copies"] = np.concatenate(copied, axis=1)[:, :most]
    return columns, arrays


def _in_order(values: np.ndarray, columns: tuple[str, ...], wanted: tuple[str, ...]) -> np.ndarray:
    return values if columns == wanted else values[..., [*map(columns.index, wanted)]]


def _digest(session: SessionView, columns: dict[str, tuple[str, ...]]) -> Digest:
    state, summary = session.state, session.summary
    spec = session.plan.conditions
    has_values = bool(session.readouts or session.plan.time)
    names = ["calls", *(name for name in state.tables if name != "cells")]
    is_cut_short = summary["stop_reason"] in _CUT_SHORT
    return Digest(
        date=read_date(session.folder),
        summary=summary,
        notes=["Its run did not reach its end."] * is_cut_short
        + session.problems
        + summary["notes"],
        gate=gate_in_words(session.plan),
        source_of_calls=_source_of_calls(session),
        has_values=has_values,
        tables={name: plain(session.table(name)) for name in names[: 1 if has_values else None]},
        classes=classes_shown(session),
        carried=[*state.started.plate_map.columns],
        spec=spec and spec.model_copy(update={"file": None}),
        conditions=[*state.replicates.conditions],
        well_conditions=state.replicates.of_well.tolist(),
        open_fields=_fields_to_retake(session).tolist(),
        description=state.started.measurer,
        columns=columns,
        taught_by=state.start.description.get("campaign", "") if state.start else None,
    )


def _fields_to_retake(session: SessionView) -> Ints:
    """A well that the run gave up may do better on another day, unless the plan is at fault."""
    state = session.state
    was_unlucky = session.calls["status"].isin([Status.OUT_OF_FOCUS, Status.NOT_MEASURED])
    return state.progress.open_fields * (state.worth_imaging() | was_unlucky.to_numpy())


def _source_of_calls(session: SessionView) -> str:
    state = session.state
    controlled = {*state.controls.values()}
    inherited = {*state.start.classes_.tolist()} if state.start else set()
    labelled = {answer.label for answer in state.answers.standing.values() if answer.label}
    if len(controlled | inherited | labelled) < 2 and not session.summary.get("screen"):
        return "has no calls, since they take controls or labels of two classes"
    is_of_campaign = state.start is not None and state.start.earlier is not None
    sources = {
        "its own controls": controlled,
        "earlier plates": is_of_campaign,
        "a saved model": not is_of_campaign and inherited - controlled,
        "labels": labelled,
    }
    return "was called from " + " and ".join(name for name, classes in sources.items() if classes)


def _looks(session: SessionView) -> Looks:
    wells = describe_wells(session)
    shown = session.summary.get("screen", {}).get("hits", ())
    if calls_wells(session.plan):
        shown = [well.name for well in wells if well.seen]
    examples = Examples(session)
    pictures = {well: one for well in shown for one in examples.of_well(well, 1)}
    return Looks(grid=arrange(session.layout, wells), pictures=pictures)
