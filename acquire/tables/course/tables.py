"""The tables of a time course: its visits, its curves and their kinetics."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from ....models.classifier import SavedModel
from ....models.constants import Readouts
from ....models.course import MEASURES, Curve
from ....models.readout import half_width, pool_measures
from ....models.stats.arrays import Floats, Ints
from ...ledger import FAILURES, Ledger
from ...parts import CALLED, Findings
from ...quantities.visit_calls import call_visits
from ...stages.course import Fitted
from ...status import Status
from ..conditions import condition_columns

TIME_COURSE = ("well", "time_s", "value", "low", "high", "cells")
CURVES = ("well", "time_s", "value", "low", "high")
KINETICS = ("well", *MEASURES)
Bounds = tuple[float, float]
_NORMAL = float(half_width(np.ones(1), np.inf)[0])
_OF_A_CHANGE = np.isin(MEASURES, ["peak_s", "half_s"])


def visits_table(findings: Findings, fitted: Fitted, model: SavedModel | None) -> pd.DataFrame:
    """A row for each visit, well by well. One without a value has the reason as its status."""
    ledger = findings.ledger
    visits = findings.observations.visits
    followed = fitted.followed
    bounds = fitted.bounds
    rows: list[tuple[Any, ...]] = []
    for well, its in enumerate(visits):
        readings = fitted.timelines.of_well[well]
        variances = dict(zip(readings, fitted.timelines.variances(well), strict=True))
        for number, visit in its.items():
            found = np.nan, np.nan, np.nan, 0
            if number in readings:
                _, reading = readings[number]
                found = reading.value, reading.median, variances[number], reading.cells
                status = Status.MEASURED
            else:
                status = Status.TOO_DIM if (well, number) in followed.faded else visit.failure()
            factor = fitted.correction.factors.get((well, number), 1.0)
            place = ledger.wells[well], visit.seconds, number, len(visit.blocks)
            rows.append((*place, str(status), factor, *found))
    names = "well time_s round fields status factor value median variance cells".split()
    table = pd.DataFrame(rows, columns=pd.Index(names))
    freedom = table["cells"].to_numpy(float) + Readouts.spread_cells
    margin = half_width(table["variance"].to_numpy(float), freedom)
    table = table.assign(**_interval(table["value"].to_numpy(float), margin, bounds))
    table = table.assign(time_s=table["time_s"].astype(float).round(3))
    table = table.assign(
        median=short(table["median"].to_numpy(float)),
        raw_value=short((table["value"] / table["factor"]).to_numpy(float)),
    )
    more = ["median"] * bool(followed.taken.column) + ["raw_value"] * bool(
        fitted.correction.factors
    )
    table = table.loc[:, [*TIME_COURSE, "round", "fields", "status", *more]]
    every = [visit for its in visits for visit in its.values()]
    if model is None:
        return table
    calls, confidence, novelty = np.full(len(every), None), *np.full((2, len(every)), np.nan)
    seen = np.flatnonzero([visit.has_cells for visit in every])
    if model.blocks and len(seen):
        proba, novelty[seen] = call_visits(model, [every[place] for place in seen])
        calls[seen] = model.classes_[proba.argmax(axis=1)].tolist()
        confidence[seen] = proba.max(axis=1) * (1 - novelty[seen])
    return table.assign(call=calls, confidence=confidence, novelty=novelty)


def curves_table(
    wells: Sequence[str], curves: Sequence[Curve | None], grid_s: Floats, bounds: Bounds
) -> pd.DataFrame:
    """Each well that has a curve, at every time of the grid."""
    known = {well: curve for well, curve in zip(wells, curves, strict=True) if curve}
    value, variance = (
        np.ravel([getattr(c, n) for c in known.values()]) for n in ("value", "variance")
    )
    return pd.DataFrame(
        {
            "well": np.repeat([*known], len(grid_s)),
            "time_s": np.tile(grid_s.round(3), len(known)),
            **_interval(value, _NORMAL * np.sqrt(variance), bounds),
        }
    )


def kinetics_table(ledger: Ledger, fitted: Fitted, visits: pd.DataFrame) -> pd.DataFrame:
    """A row for each well. A curve that does not change has no times."""
    curves, (start_s, end_s) = fitted.curves, fitted.grid_s[[0, -1]]
    visits = visits.loc[visits["time_s"].between(*np.round(fitted.span_s, 3), inclusive="left")]
    numbers = {part: _measures(curves, part, fitted.bounds) for part in ("value", "low", "high")}
    table = pd.DataFrame({"well": ledger.wells, **by_measure(*numbers.values())})
    statuses, gaps_s, counts, groups = [], [], [], visits.groupby("well").indices
    for well, (name, curve) in enumerate(zip(ledger.wells, curves, strict=True)):
        own = visits.iloc[groups.get(name, [])]
        times_s = own["time_s"][own["value"].notna()].to_numpy(float)
        counts.append(len(times_s))
        gaps_s.append(np.diff([start_s, *times_s, end_s]).max().round(3) if curve else np.nan)
        status = _most_common(own["status"].tolist()) if len(own) else "not imaged"
        if ledger.junk[well]:
            status = "excluded" if ledger.progress.excluded[well] else "junk"
        elif curve:
            status = str(fitted.statuses[well])
        statuses.append(status)
    table = table.assign(status=statuses, visits=counts, longest_gap_s=gaps_s)
    has_curve = np.array([curve is not None for curve in curves])
    table = table.assign(
        least_change=short(np.where(has_curve, fitted.least_change, np.nan)),
        oscillates=fitted.oscillation.wells,
    )
    if fitted.stimulus_s is not None:
        table = table.assign(stimulus_s=fitted.stimulus_s)
    if any(classes := fitted.followed.taken.classes):
        table = table.assign(share_of=classes)
    if "call" in visits:
        sure = visits.loc[visits["confidence"] >= CALLED].groupby("well")["call"]
        table = table.assign(
            first_call=table["well"].map(sure.first()), last_call=table["well"].map(sure.last())
        )
    return table


def _most_common(statuses: list[str]) -> str:
    """The status of a well none of whose visits has a value. A fault of the images comes first."""
    counts = Counter(statuses)
    return max(counts, key=lambda status: (status in FAILURES, counts[status]))


def condition_curves_table(
    ledger: Ledger, curves: Sequence[Curve | None], grid_s: Floats, bounds: Bounds
) -> pd.DataFrame:
    """Each condition that has a curve, at every time of the grid."""
    spec, replicates = ledger.plan.conditions, ledger.replicates
    assert spec is not None
    count, unknown = len(replicates.conditions), np.full(len(grid_s), np.nan)
    parts = (
        np.array([getattr(c, n) if c else unknown for c in curves]) for n in ("value", "variance")
    )
    value, margin, wells = (one[:count] for one in _pooled(*parts, replicates.of_well))  # pyright: ignore
    known = wells[:, 0] > 0
    names = pd.DataFrame(condition_columns(spec, replicates.conditions)).loc[known]
    table = names.loc[names.index.repeat(len(grid_s))].reset_index(drop=True)
    return table.assign(
        time_s=np.tile(grid_s.round(3), known.sum()),
        **_interval(value[known].ravel(), margin[known].ravel(), bounds),
        wells=wells[known].ravel(),
    )


def condition_kinetics_table(ledger: Ledger, fitted: Fitted) -> pd.DataFrame:
    """A row for each condition. The times are of the wells that change."""
    curves, grid_s, bounds = fitted.curves, fitted.grid_s, fitted.bounds
    replicates = ledger.replicates
    count = len(replicates.conditions)
    measures = _measures(curves, "value", bounds), _measures(curves, "variance", (0, np.inf))
    value, margin, wells = (one[:count] for one in _pooled(*measures, replicates.of_well))
    # A time is given only where most of a condition's wells change.
    value = np.where(_OF_A_CHANGE & (2 * wells <= wells[:, :1]), np.nan, value)
    ends = np.where(_OF_A_CHANGE, [[grid_s[0]], [grid_s[-1]]], np.array(bounds)[:, None])
    kinetics = pd.DataFrame(
        by_measure(value.astype(float), *np.clip([value - margin, value + margin], *ends))
    )
    kinetics = kinetics.drop(columns=["peak", "peak_low", "peak_high"])
    changing, seen = wells[:, MEASURES.index("half_s")], wells[:, 0]
    flat = replicates.total(fitted.statuses == Status.FLAT)[:count]
    statuses = np.select(
        [2 * changing > seen, 2 * flat > seen], [Status.CHANGING, Status.FLAT], Status.UNRESOLVED
    )
    kinetics = kinetics.assign(
        changing_wells=changing,
        kinetics_status=statuses,
        oscillates=2 * replicates.total(fitted.oscillation.wells)[:count] > seen,
    )
    return kinetics.assign(kinetics_status=kinetics["kinetics_status"].where(seen > 0, None))


def _pooled(values: Floats, variances: Floats, sets: Ints) -> tuple[Floats, Floats, Ints]:
    """Sets × columns: the pooled value, half of its interval, and how many wells have one."""
    columns = zip(values.T, variances.T, strict=True)
    pooled = [pool_measures(value, variance, sets) for value, variance in columns]
    return (
        np.column_stack([column.value for column in pooled]),
        np.column_stack([column.margin for column in pooled]),
        np.column_stack([column.wells for column in pooled]),
    )


def _measures(curves: Sequence[Curve | None], part: str, bounds: Bounds) -> Floats:
    """Wells × measures."""
    table = np.full((len(curves), len(MEASURES)), np.nan)
    for row, curve in zip(table, curves, strict=True):
        if curve:
            found = getattr(curve.kinetics, part)
            times = found if curve.kinetics.changes else np.nan
            row[:] = np.where(_OF_A_CHANGE, times, found.clip(*bounds))
    return table


def by_measure(value: Floats, low: Floats, high: Floats) -> dict[str, Floats]:
    """The columns of `MEASURES`, and then those of their intervals."""
    columns = {name: value[:, k] for k, name in enumerate(MEASURES)}
    for k, name in enumerate(MEASURES):
        columns |= {f"{name}_low": low[:, k], f"{name}_high": high[:, k]}
    return {name: short(values) for name, values in columns.items()}


def _interval(value: Floats, margin: Floats, bounds: Bounds) -> dict[str, Floats]:
    ends = {"value": value, "low": value - margin, "high": value + margin}
    return {name: short(values.clip(*bounds)) for name, values in ends.items()}


def short(values: Floats) -> Floats:
    """To seven figures of the largest, which halves the size of the log."""
    largest = np.nanmax(np.abs(values), initial=1e-290)
    return values.round(6 - int(np.floor(np.log10(largest))))
