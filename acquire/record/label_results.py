"""What labels, audits, series and `unit: cell` add to a session's tables and summary."""

from collections import Counter
from typing import Any

import numpy as np
import pandas as pd

from ..loop import CALLED, FAILURES, RunState, audit_result, call_wells, may_lack_classes
from ..loop.series import END, START, is_thinly_taught

_LEVEL = 0.9
_SURE = 0.9
_NO_CLASSES = "Its cells have no calls. Calls need labelled cells of two classes."


def cell_calls(state: RunState) -> pd.DataFrame:
    """Under `unit: cell`: the call, confidence and status of each cell that has all its blocks."""
    assert state.cells is not None
    belief, subjects = state.cells.model.belief(), state.cells.subjects
    labelled, standing = belief.labels >= 0, state.answers.standing
    junk = ~labelled & ~belief.in_risk
    known = labelled | (belief.taught > 1)
    confidence = np.where(known, belief.proba.max(axis=1, initial=0), np.nan)
    answered = np.array([bool(key in standing and standing[key].label) for key in subjects], bool)
    statuses = {
        "junk": junk,
        "labelled": answered,
        "control": labelled,
        "called": confidence >= CALLED,
    }
    table = pd.DataFrame(subjects, columns=pd.Index(["well", "field", "cell"])).assign(
        call=[
            belief.classes[p.argmax()] if has else None
            for p, has in zip(belief.proba, known, strict=True)
        ],
        confidence=confidence,
        status=np.select(list(statuses.values()), list(statuses), "uncertain"),
    )
    faint = pd.DataFrame(sorted(state.cells.faint), columns=table.columns[:3])
    parts = [part for part in (table, faint.assign(status="not expressed")) if len(part)]
    return pd.concat(parts, ignore_index=True) if parts else table


def wells_of_cells(state: RunState) -> pd.DataFrame:
    """`calls.csv` under `unit: cell`: each well's commonest class, and each class's share."""
    assert state.cells is not None
    belief, index = state.cells.model.belief(), state.progress.index
    wells = np.array([index[well] for well, _, _ in state.cells.subjects], int)
    counted = (belief.labels >= 0) | (belief.in_risk & (belief.taught > 1))
    sums = np.zeros((len(index), len(belief.classes)))
    np.add.at(sums, wells[counted], belief.proba[counted])
    known = sums.sum(axis=1) > 0
    shares = np.where(known[:, None], sums / np.maximum(sums.sum(axis=1), 1)[:, None], np.nan)
    confidence = np.where(known, shares.max(axis=1, initial=0), np.nan)
    table, places = call_wells(state), np.arange(len(index))
    has_cells = np.isin(places, wells)
    failures = state.evidence.outcomes.failures(~has_cells & (state.progress.pending == 0))
    failed = np.array([failures.get(well, ("",))[0] for well in places])
    counted_fields = table["counted_fields"]
    statuses = {
        "excluded": state.progress.excluded,
        "junk": table["status"] == "junk",
        "control": state.is_control,
        "not imaged": state.progress.fields == 0,
        **{status: ~has_cells & (failed == status) for status in FAILURES},
        "not expressed": ~has_cells & np.isin(places, [index[key[0]] for key in state.cells.faint]),
        "no cells": ~has_cells,
        "uncertain": ~known | (belief.taught < 2),
        "called": confidence >= CALLED,
    }
    table = table[["well", "call", "confidence", "status", "fields", "cells"]].assign(
        call=[
            belief.classes[share.argmax()] if has else state.controls.get(well)
            for well, share, has in zip(state.wells, shares, known, strict=True)
        ],
        confidence=confidence,
        status=np.select(list(statuses.values()), list(statuses), "mixed"),
    )
    columns = pd.Index([f"p_{name}" for name in belief.classes])
    reasons = [
        failures[well][1] if status in FAILURES else _NO_CLASSES if status == "uncertain" else None
        for well, status in enumerate(table["status"])
    ]
    table = pd.concat([table, pd.DataFrame(shares, columns=columns)], axis=1)
    return table.assign(counted_fields=counted_fields, reason=reasons)


def transitions(state: RunState) -> list[dict[str, Any]]:
    """For each series: whether and where its class changes, and the 90% interval of that place."""
    switches, found = state.switches(), []
    for number, wells in enumerate(state.series):
        names = [state.wells[well] for well in wells]
        row: dict[str, Any] = dict.fromkeys(TRANSITION_COLUMNS) | {
            "series": f"{names[0]} to {names[-1]}",
            "found": False,
            "visited": int(np.count_nonzero(state.progress.fields[wells])),
            "length": len(wells),
        }
        if switches and state.model.belief().seen[wells].any():
            switch = switches[number]
            before, after = (state.classes[k] for k in switch.classes)
            row |= {"chance": switch.present, "class_before": before, "class_after": after}
            if switch.present >= 0.5:
                gap, (first, last) = switch.median, switch.interval(_LEVEL)
                first, last = min(first, gap), max(last, gap)
                sites = [state.layout.well(name).sites[0] for name in names[gap : gap + 2]]
                row |= {
                    "found": True,
                    "last_before": names[gap],
                    "first_after": names[gap + 1],
                    "interval_from": names[first],
                    "interval_to": names[last + 1],
                    "share": (gap + 0.5) / (len(names) - 1),
                    "share_from": first / (len(names) - 1),
                    "share_to": (last + 1) / (len(names) - 1),
                    "x_um": round((sites[0].x_um + sites[1].x_um) / 2, 1),
                    "y_um": round((sites[0].y_um + sites[1].y_um) / 2, 1),
                }
        found.append(row)
    return found


TRANSITION_COLUMNS = (
    "series found chance class_before class_after last_before first_after interval_from "
    "interval_to share share_from share_to x_um y_um visited length"
).split()


def label_summary(state: RunState) -> dict[str, Any]:
    """The summary's keys for answers, an audit, series and single cells, where there are any."""
    summary: dict[str, Any] = {}
    if standing := state.answers.standing:
        verdicts = Counter(answer.verdict for answer in standing.values())
        summary["answers"] = {verdict: verdicts[verdict] for verdict in ("class", "skip", "junk")}
    if audit := audit_result(state):
        summary["audit"] = audit
    if state.series:
        summary["transitions"] = transitions(state)
    if state.cells is not None:
        summary["cell_statuses"] = dict(Counter(cell_calls(state)["status"].tolist()))
    return summary


def label_notes(state: RunState) -> list[str]:
    """The same in words, and what limits it."""
    notes = [_of_transition(row) for row in transitions(state)]
    if state.series and not state.plan.labels and set(state.controls.values()) == {START, END}:
        notes.append(
            f"There are no controls, so the ends of each series stand for the classes {START} and "
            f"{END}, and are taken to differ."
        )
    if state.series and is_thinly_taught(state.model.belief()):
        notes.append(
            "A class has fewer than four usable control fields or cells, so do not trust these "
            "intervals. Raise fields_per_well, or add controls."
        )
    if audit := audit_result(state):
        notes.append(_of_audit(audit))
    elif state.cells is not None and state.cells.model.belief().taught > 1:
        notes.append(
            "The expected error rests on cells that were chosen, not drawn at random. "
            "An audit would measure it."
        )
    if state.answers.classes and may_lack_classes(state):
        notes.append(
            "The latest answers were still naming new classes, so one may be missing, and the "
            "expected error does not allow for that. Answer a few more questions."
        )
    return notes


def _of_transition(row: dict[str, Any]) -> str:
    if row["chance"] is None:
        return f"{row['series']}: there are no calls, so no switch could be sought."
    if not row["found"]:
        return (
            f"{row['series']}: no switch was found. It is {row['class_before']} throughout, "
            f"with a chance of {1 - row['chance']:.0%}."
        )
    doubt = "" if row["chance"] >= _SURE else f" The chance of any switch is {row['chance']:.0%}."
    return (
        f"{row['series']}: {row['class_before']} gives way to {row['class_after']} between "
        f"{row['last_before']} and {row['first_after']} ({_LEVEL:.0%} interval: "
        f"{row['interval_from']} to {row['interval_to']}).{doubt}"
    )


def _of_audit(audit: dict[str, Any]) -> str:
    low, high = audit["interval"]
    note = (
        f"Audit: {audit['wrong']} of {audit['answers']} calls drawn at random were wrong, "
        f"{audit['error']:.0%} (95% interval: {low:.0%} to {high:.0%}). "
        f"The model expected {audit['expected']:.1%}"
    )
    note += ", so its confidence is too high." if audit["expected"] < low else "."
    if audit["skipped"]:
        note += f" {audit['skipped']} more got no class, and may be the harder ones."
    return note
