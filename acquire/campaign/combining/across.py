"""Conditions and curves that are on several plates. The plates are then the replicates."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from scipy.special import ndtri

from ....models.constants import Readouts
from ....models.readout import pool_measures
from ....models.stats.arrays import Ints
from ...ledger import Replicates
from ...plan import Conditions, PlateMap
from ...plan.conditions import reconciled
from ...plan.units import convert, read_unit
from ...report.readout import CurveView, counts_cells, curve_views
from ...results import SessionView
from ...stages.readout import DoseSeries, Interval, Responses, counted_cells
from ...status import Status
from ...tables.readout import conditions_table, curves_table


def across_plates(
    spec: Conditions, sessions: Mapping[str, SessionView], tables: Mapping[str, pd.DataFrame]
) -> tuple[pd.DataFrame, pd.DataFrame, list[CurveView]]:
    """The pooled rows of `conditions` and `dose_response`, and their curves.

    `tables` has each plate's own rows, normalised, in the order of `sessions`.
    """
    own, states = tables["conditions"], [one.state for one in sessions.values()]
    each = [condition for state in states for condition in state.replicates.conditions]
    rows = [str(row) for row in range(len(each))]
    agreed = reconciled(spec, dict(zip(rows, each, strict=True)), "The plates")
    replicates = Replicates(rows, PlateMap(conditions=agreed))
    sets, series = replicates.of_well, DoseSeries(replicates.conditions, spec.within_at)
    pooled = pool_measures(
        own["value"].to_numpy(float), own["standard_error"].to_numpy(float) ** 2, sets
    )
    counts = [
        np.array(counted_cells(one, one.observations))[:, : len(one.replicates.conditions)]
        for one in states
    ]
    cells, fields = map(replicates.total, np.hstack(counts))
    if counts_cells(next(iter(sessions.values()))):  # Losing cells is the response, and no fault.
        cells = fields
    responses = Responses(pooled, series, cells, fields)
    conditions = conditions_table(
        spec, replicates.conditions, sets, own["imaged"].to_numpy() > 0, responses, Interval()
    )
    for name in ("wells", "imaged"):
        conditions[name] = replicates.total(own[name].to_numpy()).astype(int)
    conditions["status"] = conditions["status"].replace("replicates disagree", "plates disagree")
    curves, plates = curves_table(spec, responses), own["plate"].to_numpy()
    shared = np.array(
        [len({*plates[np.isin(sets, slots[1:])]}) > 1 for slots in series.slots], bool
    )
    if shared.any():
        keys = [
            key
            for state in states
            for key in DoseSeries(state.replicates.conditions, spec.within_at).keys
        ]
        spelled = {one.by: agreed[row].by for row, one in zip(rows, each, strict=True)}
        numbers = {key: k for k, key in enumerate(series.keys)}
        own_series = np.array([numbers[spelled[key]] for key in keys], int)
        _pool_ec50s(curves, series, tables["dose_response"], own_series)
        _keep_doubts(curves, tables["dose_response"], own_series)
    views = [
        view
        for view, is_shared in zip(curve_views(series, conditions, curves), shared, strict=True)
        if is_shared
    ]
    return conditions.loc[replicates.sizes > 1], curves.loc[shared], views


def _pool_ec50s(curves: pd.DataFrame, series: DoseSeries, own: pd.DataFrame, sets: Ints) -> None:
    """Where several plates have an EC50 of their own, put the pool of those in place of the fit's.

    A plate's shift in potency moves all its doses together, which one fit would take for precision.
    """
    if not len(sets):
        return
    units = zip(own["unit"].astype(object).fillna(""), sets, strict=True)
    factors = [
        convert(1, read_unit(unit), read_unit(series.units[k])) if unit else 1 for unit, k in units
    ]
    low, middle, high = np.log(
        own.loc[:, ["ec50_low", "ec50", "ec50_high"]].to_numpy(float).T * factors
    )
    pooled = pool_measures(middle, ((high - low) / 2 / ndtri(1 - Readouts.tail)) ** 2, sets)
    for k in np.flatnonzero(pooled.wells > 1):
        if np.isfinite(curves.loc[k, "ec50"]):
            ends = np.exp(pooled.value[k] + pooled.margin[k] * np.array([0, -1, 1]))
            curves.loc[k, ["ec50", "ec50_low", "ec50_high"]] = ends


def _keep_doubts(curves: pd.DataFrame, own: pd.DataFrame, sets: Ints) -> None:
    """A fit through a plate's confounded doses, or its series that disagree, is no sounder.

    So it has that plate's status, unless the EC50 is the pool of two other plates' own.
    """
    sound = np.bincount(sets, own["ec50"].notna().to_numpy(), len(curves))
    numbers = ["ec50", "ec50_low", "ec50_high", "hill", "bottom", "top", "per_dose", "dose_power"]
    for k, row in zip(sets, own.to_dict("records"), strict=True):
        if row["status"] in (Status.CONFOUNDED, Status.REPLICATES_DISAGREE) and sound[k] < 2:
            curves.loc[k, numbers] = np.nan
            curves.loc[k, ["status", "reason"]] = row["status"], f"{row['plate']}: {row['reason']}"
