"""The calls of conditions, and the table of `conditions.csv`."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ....models.classifier import PooledCalls, pool_calls
from ....models.constants import Screens
from ....models.stats.arrays import Flags
from ...ledger import Ledger
from ...plan import Condition, Conditions, listing
from ..estimate import ANSWER, CALLED, Estimate, Results
from .seconding import on_one_well

DISAGREE = "replicates disagree"
COLUMNS = ("wells", "imaged")
_OWN = (
    "plate dose unit wells imaged call confidence status hit p_hit novelty value low high change "
    "change_low change_high ec50 ec50_low ec50_high hill bottom top reason call_status raw_value "
    "standard_error kinetics_status oscillates novel_group"
)
_GIVEN = ("control", "labelled")


def series_columns(spec: Conditions, series: Sequence[tuple[str, ...]]) -> dict[str, Any]:
    """The `by` columns. One that has the name of a column of results is marked as the user's."""
    names = [f"{name} (plate map)" if name.casefold() in _OWN.split() else name for name in spec.by]
    return {name: [key[k] or None for key in series] for k, name in enumerate(names)}


def condition_columns(spec: Conditions, conditions: Sequence[Condition]) -> dict[str, Any]:
    """The columns that name each condition."""
    columns = series_columns(spec, [one.by for one in conditions])
    if spec.dose:
        columns["dose"] = [np.nan if one.dose is None else one.dose for one in conditions]
        columns["unit"] = [one.unit or None for one in conditions]
    return columns


def told_wells(estimate: Estimate) -> Flags:
    """The wells that speak for their conditions."""
    return estimate.known & np.isin(estimate.status, ["called", "uncertain", "novel", *_GIVEN])


def pooled_calls(ledger: Ledger, estimate: Estimate) -> PooledCalls:
    """The call of each of the ledger's sets of replicates."""
    novelty, given = (
        estimate.novelty + np.zeros(len(ledger.wells)),
        np.isin(estimate.status, _GIVEN),
    )
    return pool_calls(
        estimate.proba, novelty, told_wells(estimate), given, ledger.replicates.of_well
    )


def with_conditions(
    ledger: Ledger, estimate: Estimate, pooled: PooledCalls, wells: Results
) -> Results:
    """The results of the wells, with the table of conditions, whose answers are now counted."""
    replicates, spec = ledger.replicates, ledger.plan.conditions
    assert spec is not None
    count, names = len(replicates.conditions), np.array(ledger.wells)
    members = [np.flatnonzero(replicates.of_well == k) for k in range(count)]
    rows = [_row(ledger, estimate, pooled, k, its) for k, its in enumerate(members)]
    table = pd.concat(
        [pd.DataFrame(condition_columns(spec, replicates.conditions)), pd.DataFrame(rows)], axis=1
    )
    answered = table["status"].isin(["called", "labelled", "mixed", "multiple"])
    if "hit" in table:
        answered |= table["status"].eq("novel")
    answers = Counter(table["status"].where(~answered, ANSWER)[table["status"] != "control"])
    notes = [*wells.notes]
    if (odd := pooled.disagrees & (replicates.of_well < count)).any():
        notes.insert(0, f"These wells disagree with their replicates: {listing(names[odd], 24)}.")
    calls = wells.tables["calls"].assign(disagrees=odd)
    keys, sentence = on_one_well(ledger, told_wells(estimate), pooled.mishaps)
    return replace(
        wells,
        tables={**wells.tables, "calls": calls, "conditions": table},
        answers=answers,
        answered="conditions",
        summary={**wells.summary, **keys},
        notes=notes,
        closing=[*wells.closing, sentence],
    )


def _row(
    ledger: Ledger, estimate: Estimate, pooled: PooledCalls, k: int, wells: np.ndarray
) -> dict[str, Any]:
    statuses, imaged = estimate.status[wells], ledger.progress.fields[wells] > 0
    proba, novelty, has_call = pooled.proba[k], pooled.novelty[k], bool(pooled.wells[k])
    names = [ledger.wells[well] for well in wells]
    untidy = wells[np.isin(statuses, ["mixed", "multiple"])]
    if not has_call and len(untidy):
        proba, has_call = estimate.proba[untidy].mean(axis=0), True
    confidence, reason = proba.max(initial=0) * (1 - novelty), None
    if pooled.disagrees[wells].any():
        status = DISAGREE
        told = wells[told_wells(estimate)[wells]]
        calls = (
            "novel"
            if estimate.status[w] == "novel"
            else estimate.classes[estimate.proba[w].argmax()]
            for w in told
        )
        reason = (
            "; ".join(f"{ledger.wells[w]} is {call}" for w, call in zip(told, calls, strict=True))
            + "."
        )
    elif given := [status for status in _GIVEN if status in statuses]:
        status = given[0]
    elif len(untidy) > pooled.wells[k] or not pooled.wells[k]:
        among = (
            estimate.status[untidy]
            if len(untidy)
            else statuses[imaged]
            if imaged.any()
            else statuses
        )
        status = Counter(among.tolist()).most_common(1)[0][0]
    elif novelty > 0.5:
        status = "novel"
    else:
        status = "called" if confidence >= CALLED and len(estimate.classes) > 1 else "uncertain"
    row = {
        "wells": len(wells),
        "imaged": int(imaged.sum()),
        "call": estimate.classes[proba.argmax()] if has_call else None,
        "confidence": confidence if has_call else np.nan,
        "status": status,
    }
    if estimate.listed is not None:
        p_hit = 1 - proba[0] if has_call else np.nan
        row |= {
            "hit": bool(p_hit > Screens.least_hit and "control" not in statuses)
            if has_call
            else None,
            "p_hit": p_hit,
        }
    groups = {one.number for one in map(estimate.group_with, names) if one}
    if status == "novel" and len(groups) > 1:
        reason = f"Its wells are in the groups {listing(sorted(groups))}."
    group = min(groups) if status == "novel" and len(groups) == 1 else None
    return row | {"reason": reason, "novel_group": group}
