"""What the report and napari show of a readout: its curves, and the scale of its heat map."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit

from ...models.stats.arrays import Floats
from ..goals import parts_for
from ..plan import Plan
from ..quantities.column import is_count
from ..results import SessionView
from ..risks.calls import WrongCalls
from ..stages.readout import DoseSeries
from ..tables.readout import curve_in_words
from .quantity import quantity_of
from .wording import number

_LINE_POINTS = 80


@dataclass(frozen=True, eq=False)
class CurveView:
    """A dose series. Doses are logarithms to base 10, and the vehicle stands left of them all.

    Attributes
    ----------
    points
        A row for each dose that has a value: its place, value, low, high, and 1 if it is toxic.
    line
        The places and the values of the fitted curve, if it is to be believed.
    ec50
        The places of the EC50's lower bound, itself and its upper bound, if it has one.
    quantity
        What the values are of.
    """

    name: str
    unit: str
    finding: str
    reason: str
    vehicle_at: float
    top_at: float
    points: Floats
    line: Floats | None
    ec50: Floats | None
    quantity: str = ""

    @property
    def ticks(self) -> dict[float, str]:
        """The places to mark on the axis of doses."""
        powers = np.arange(np.ceil(self.vehicle_at + 0.55), self.top_at + 0.05)
        powers = (
            powers[:: len(powers) // 5 + 1]
            if len(powers) > 1
            else [self.vehicle_at + 0.7, self.top_at]
        )
        return {self.vehicle_at: "0"} | {float(power): number(10**power) for power in powers}


def curve_views(
    series: DoseSeries, conditions: pd.DataFrame, curves: pd.DataFrame
) -> list[CurveView]:
    """The curves, from tables whose rows are in the order of `series` and of its conditions."""
    values = conditions.loc[:, ["value", "low", "high"]].to_numpy(float)
    values = np.column_stack([values, conditions["status"] == "toxic"])
    views = []
    for key, unit, slots, logs, row in zip(
        series.keys,
        series.units,
        series.slots,
        series.log_dose,
        curves.to_dict("records"),
        strict=True,
    ):
        places = logs / np.log(10)
        places[0] = places[1] - 0.7
        points = np.column_stack([places, values[slots]])[slots >= 0]
        line = ec50 = None
        if np.isfinite(row["ec50"]):
            ec50 = np.log10([row["ec50_low"], row["ec50"], row["ec50_high"]])
            along = np.linspace(places[1] - 0.25, places[-1], _LINE_POINTS)
            rise = expit(row["hill"] * np.log(10) * (along - ec50[1]))
            line = np.array([along, row["bottom"] + (row["top"] - row["bottom"]) * rise])
            line[1] += _glow(row, 10**along, 10 ** _top_fitted(points))
        reason = row["reason"] if isinstance(row["reason"], str) else ""
        name = " ".join(key).strip() or "The series"
        shown = points[np.isfinite(points[:, 1])]
        views.append(
            CurveView(
                name,
                unit,
                curve_in_words(row, unit),
                reason,
                places[0],
                places[-1],
                shown,
                line,
                ec50,
            )
        )
    return views


def _top_fitted(points: Floats) -> float:
    """The place of the highest dose that has a value and is not toxic."""
    return float(points[np.isfinite(points[:, 1]) & (points[:, 4] == 0), 0].max())


def _glow(row: Mapping[Any, Any], doses: Floats, top_dose: float) -> Floats:
    """What the compound itself adds: per_dose × top dose × (dose / top dose)^dose_power.

    As in the fit, it grows no further beyond the top dose.
    """
    per_dose = np.nan_to_num(row.get("per_dose") or 0)
    power = np.nan_to_num(row.get("dose_power") or 1, nan=1)
    return per_dose * top_dose * np.minimum(doses / top_dose, 1) ** power


def curves_of(session: SessionView) -> list[CurveView]:
    """A session's curves, if it has any: one readout's after another's."""
    spec = session.plan.conditions
    if spec is None or "dose_response" not in session.state.tables:
        return []
    series = DoseSeries(session.state.replicates.conditions, spec.within_at)
    at_peak = ", at its peak" * bool(session.plan.time)
    return [
        replace(curve, quantity=quantity_of(name, session.state.started) + at_peak)
        for name, view in session.readouts.items()
        for curve in _of_each_stimulus(series, view)
    ]


def _of_each_stimulus(series: DoseSeries, session: SessionView) -> list[CurveView]:
    conditions, curves = session.conditions, session.dose_response
    if (stimuli := len(session.state.stimuli_s)) < 2:
        return curve_views(series, conditions, curves)
    places = (np.split(np.arange(len(table)), stimuli) for table in (conditions, curves))
    return [
        replace(view, name=f"{view.name}, stimulus {number}")
        for number, (rows, lines) in enumerate(zip(*places, strict=True), 1)
        for view in curve_views(series, conditions.iloc[rows], curves.iloc[lines])
    ]


def counts_cells(session: SessionView) -> bool:
    """Whether a session's first readout is the number of cells in a field."""
    name = next(iter(session.readouts), None)
    started = session.state.started
    return any(str(one) == name and is_count(one, started) for one in session.plan.readouts)


def error_target(plan: Plan) -> float | None:
    """The expected error at which the run is meant to end, if there is one.

    A readout's default rule is to end when more fields would hardly narrow its intervals, and
    that for calls when no image is worth its price.
    """
    parts = parts_for(plan)
    if plan.stop.is_default and not plan.negative and parts.chains:
        return None
    if plan.stop.error_cost_wells and isinstance(parts.risk, WrongCalls):
        return None
    return plan.stop.expected_error


def value_range(values: Sequence[float] | Floats) -> tuple[float, float]:
    """The ends of a scale that holds these values."""
    known = np.asarray(values, float)[np.isfinite(values)]
    low, high = (float(known.min()), float(known.max())) if len(known) else (0.0, 1.0)
    return (low, high) if high > low else (low - 0.5, high + 0.5)


def curves_range(curves: Sequence[CurveView]) -> tuple[float, float]:
    """One scale of values for all these curves, so that a flat one looks flat."""
    points = np.concatenate([curve.points for curve in curves])
    low, high = value_range(points[:, 1])
    span = high - low
    # The intervals are shown whole, unless one is so wide that it would flatten every curve.
    low, high = value_range(points[:, 1:4].clip(low - span, high + span).ravel())
    return low - 0.05 * span, high + 0.05 * span
