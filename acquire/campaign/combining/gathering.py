"""Gathers the sessions' tables, each row with its plate."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ...errors import InputError
from ...plan import listing, name_key
from ...plan.conditions import spelling_doubts
from ...report.quantity import quantity_of
from ...report.readout import CurveView, curve_views
from ...results import SessionView
from ...results.readouts import OF_THE_PLATE
from ...stages.readout import DoseSeries
from ...tables.readout.several import once_or_named, stacked
from ..kept import KeptPlate
from .across import across_plates
from .scales import Scale, scales_of

ALL = "all plates"
_Z_PRIME = ("z_prime", "z_prime_low", "z_prime_high")
_OVER_TIME = ("kinetics", "time_course", "curves", "condition_curves")
"""A time course's own tables are put together as they are. Its peaks are treated as a readout."""


class Gathered(NamedTuple):
    """The plates' tables and summary. `shown` has each readout's own tables and curves."""

    tables: dict[str, pd.DataFrame]
    summary: dict[str, Any]
    shown: dict[str, tuple[dict[str, pd.DataFrame], list[CurveView]]]


def gather(plates: Mapping[str, KeptPlate], *, strict: bool) -> Gathered:
    """Unless `strict`, values that cannot be put on one scale are left out, with a note."""
    each, problems = {}, []
    if any(plate.digest.has_values for plate in plates.values()):
        try:
            each, problems = _of_readouts(plates)
        except InputError as error:
            if strict:
                raise
            problems = [str(error)]
            each = {"": _without_values(plates)}
            each[""].summary["message"] = "The plates' values are only in their own sessions."
    each = each or {"": _without_values(plates)}
    if "" in each:
        tables, summary = each[""].tables, dict(each[""].summary)
    else:
        tables, summary = _of_several(each)
    notes = [f"{name}: {note}" for name, one in plates.items() for note in one.digest.notes]
    gates = {name: one.digest.gate for name, one in plates.items()}
    if len({*map(name_key, gates.values())}) > 1:
        notes += [f"{name}: Its gate is {gate}." for name, gate in gates.items()]
    summary["notes"] = [*notes, *summary["notes"], *problems]
    return Gathered(tables, summary, {n: (one.tables, one.curves) for n, one in each.items()})


class _Part(NamedTuple):
    """What the plates give together for one readout, or without any."""

    tables: dict[str, pd.DataFrame]
    curves: list[CurveView]
    summary: dict[str, Any]


def _without_values(plates: Mapping[str, KeptPlate]) -> _Part:
    """The tables as they are. No log is read for them."""
    parts: dict[str, list[pd.DataFrame]] = defaultdict(list)
    for name, plate in plates.items():
        for kind in plate.digest.tables:
            parts[kind].append(with_plate(plate.table(kind), name))
    tables = {"plates": _plates_table(plates, {n: one.digest.summary for n, one in plates.items()})}
    tables |= {kind: stack(its) for kind, its in parts.items()}
    z_primes = {key: dict.fromkeys(plates) for key in _Z_PRIME}
    summary = {"readout": None, "message": _how_called(plates), **z_primes, "notes": []}
    return _Part(tables, [], summary)


def _of_readouts(plates: Mapping[str, KeptPlate]) -> tuple[dict[str, _Part], list[str]]:
    """Each readout's part, and any doubts about the spelling of the conditions."""
    sessions = {name: plate.session for name, plate in plates.items()}
    first = next(iter(sessions.values()))
    if "readouts" in first.summary:
        each = {
            readout: _of_one_readout(
                plates, {n: s.of_readout(readout) for n, s in sessions.items()}
            )
            for readout in first.readouts
        }
    else:
        each = {"": _of_one_readout(plates, sessions)}
    if (spec := first.plan.conditions) and first.readouts:
        layouts = {name: one.state.started.plate_map.conditions for name, one in sessions.items()}
        return each, spelling_doubts(spec, layouts)
    return each, []


def _of_one_readout(kept: Mapping[str, KeptPlate], plates: Mapping[str, SessionView]) -> _Part:
    first = next(iter(plates.values()))
    spec = first.plan.conditions
    readout = first.summary["readout"] if _has_values(first) else None
    if spec and readout and any(len(one.state.stimuli_s) > 1 for one in plates.values()):
        raise InputError(
            "Conditions that had several stimuli are not pooled across plates. Each plate's "
            "conditions.csv has a row for each stimulus."
        )
    scales, scale_words = scales_of(plates) if readout else ({}, "")
    parts: dict[str, list[pd.DataFrame]] = defaultdict(list)
    curves: list[CurveView] = []
    for name, session in plates.items():
        own, views = _own_tables(session, scales.get(name))
        own |= {kind: session.table(kind) for kind in _OVER_TIME if kind in session.state.tables}
        curves += [replace(view, name=f"{view.name}, {name}") for view in views]
        for kind, table in own.items():
            parts[kind].append(with_plate(table, name))
    tables = {"plates": _plates_table(kept, {name: one.summary for name, one in plates.items()})}
    tables |= {kind: stack(its) for kind, its in parts.items()}
    if spec and readout:
        conditions, pooled, views = across_plates(spec, plates, tables)
        curves = [replace(view, name=f"{view.name}, {ALL}") for view in views] + curves
        for kind, rows in (("conditions", conditions), ("dose_response", pooled)):
            if len(rows):
                tables[kind] = stack([tables[kind], with_plate(rows, ALL)])
    z_primes = {
        key: {name: one.summary.get(key) for name, one in plates.items()} for key in _Z_PRIME
    }
    # Below 0, the two classes of controls overlap (Zhang et al. 1999).
    overlapping = [name for name, value in z_primes["z_prime"].items() if (value or 0) < 0]
    summary = {
        "readout": readout,
        "message": scale_words or _how_called(kept),
        **z_primes,
        "notes": [
            f"{name}: Its Z′ is below 0, so its controls give no sound scale."
            for name in overlapping
            if name in scales and scales[name].spans_controls
        ],
    }
    is_scaled = any(one.zero.any() or (one.one != 1).any() for one in scales.values())
    quantity = quantity_of(readout or "", first.state.started)
    if is_scaled:  # The unit is then that of the controls.
        quantity = f"{quantity.partition(' (')[0]}, normalised"
    return _Part(tables, [replace(curve, quantity=quantity) for curve in curves], summary)


def _has_values(session: SessionView) -> bool:
    """Without a readout, each well of a time course follows a class of its own."""
    return bool(session.readouts) and bool(session.plan.readouts or not session.plan.time)


def _of_several(each: Mapping[str, _Part]) -> tuple[dict[str, pd.DataFrame], dict[str, Any]]:
    """The tables and the summary, in the form that one session with several readouts has."""
    first = next(iter(each.values()))
    tables = {
        kind: table
        if kind in OF_THE_PLATE
        else stacked({name: part.tables[kind] for name, part in each.items()})
        for kind, table in first.tables.items()
    }
    messages = {name: [part.summary["message"]] for name, part in each.items()}
    return tables, {
        "readout": ", ".join(each),
        "message": " ".join(once_or_named(messages)),
        "readouts": {name: part.summary for name, part in each.items()},
        "notes": once_or_named({name: part.summary["notes"] for name, part in each.items()}),
    }


def _how_called(plates: Mapping[str, KeptPlate]) -> str:
    """What each plate's calls rest on."""
    words = {name: plate.digest.source_of_calls for name, plate in plates.items()}
    if len(words) > 1 and len({*words.values()}) == 1:
        return f"Each plate {next(iter(words.values()))}."
    alike = {its: [name for name in words if words[name] == its] for its in words.values()}
    *rest, (usual, most) = sorted(alike.items(), key=lambda pair: len(pair[1]))
    sentences = [
        f"{'Each of the plates ' * (len(names) > 1)}{listing(names)} {its}." for its, names in rest
    ]
    return " ".join([*sentences, f"{'Each other plate' if most[1:] else most[0]} {usual}."])


def _own_tables(
    session: SessionView, scale: Scale | None
) -> tuple[dict[str, pd.DataFrame], list[CurveView]]:
    state, spec = session.state, session.plan.conditions
    tables = {name: session.table(name) for name in ("calls", *state.tables) if name != "cells"}
    if scale is None:
        return tables, []
    tables["wells"] = scale.of(tables["wells"], np.arange(len(state.wells)))
    if spec is None:
        return tables, []
    wells = np.unique(state.replicates.of_well, return_index=True)[1][
        : len(state.replicates.conditions)
    ]
    tables["conditions"] = scale.of(tables["conditions"], wells)
    if not spec.dose:
        return tables, []
    series = DoseSeries(state.replicates.conditions, spec.within_at)
    tables["dose_response"] = scale.of(tables["dose_response"], wells[series.slots[:, 1:2].ravel()])
    return tables, curve_views(series, tables["conditions"], tables["dose_response"])


def with_plate(table: pd.DataFrame, name: str) -> pd.DataFrame:
    """The plate's name comes first. A plate map's own column of plates is kept if it differs."""
    for column in [column for column in table if name_key(column) == "plate"]:
        is_same = {*map(name_key, table[column].dropna())} <= {name_key(name)}
        table = (
            table.drop(columns=column)
            if is_same
            else table.rename(columns={column: f"{column} (plate map)"})
        )
    return table.assign(plate=name).loc[:, ["plate", *table.columns]]


def stack(tables: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """One table of all the rows. Columns that differ only in their spelling become one."""
    spelling: dict[str, str] = {}
    parts = []
    for table in tables:
        is_plain = len({*map(name_key, table)}) == table.shape[1]
        names = {
            name: spelling.setdefault(name_key(name) if is_plain else name, name) for name in table
        }
        parts.append(table.rename(columns=names))
    # Each column gets its type from all its values, whatever a plate without any gave it.
    columns: dict[str, list[Any]] = {name: [] for name in spelling.values()}
    for part in parts:
        for name, values in columns.items():
            values += part[name].tolist() if name in part else [np.nan] * len(part)
    return pd.DataFrame(columns)


def _plates_table(
    plates: Mapping[str, KeptPlate], summaries: Mapping[str, Mapping[str, Any]]
) -> pd.DataFrame:
    rows = []
    for name, summary in summaries.items():
        answered = summary.get("answered")
        images = summary.get("quality", {})
        failed = sum(count for quality, count in images.items() if quality not in ("ok", "empty"))
        rows.append(
            {
                "plate": name,
                "date": plates[name].digest.date,
                **{key: summary.get(key) for key in _Z_PRIME},
                "answered": answered
                and f"{answered['count']} of {answered['of']} {answered['unit']}",
                "seconds": summary["seconds"],
                "stop_reason": summary["stop_reason"],
                "images": summary["images"],
                "failed_images": failed,
                "folder": plates[name].origin,
            }
        )
    return pd.DataFrame(rows).astype(dict.fromkeys(_Z_PRIME, float))
