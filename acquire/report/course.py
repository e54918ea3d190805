"""What the report and napari show of a time course: a panel for each well or each condition."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ...models.stats.arrays import Floats
from ..quantities.places import strata_of
from ..results import SessionView
from .quantity import quantity_of
from .readout import value_range
from .wording import number

_CURVE = ["time_s", "value", "low", "high"]
_UNRESOLVED = "unresolved: a change is not ruled out"
_UNITS_S = {"d": 86400, "h": 3600, "min": 60, "s": 1}


@dataclass(frozen=True, eq=False)
class CourseView:
    """One panel. Curves and visits are times × (seconds, value, low, high).

    Attributes
    ----------
    curves
        One, or one for each dose from the lowest up.
    half_s
        For each stimulus that has a halfway time: its lower bound, itself and its upper bound.
    negatives, is_hit
        In a screen: the mean curve of its negative controls, and whether it differs from that.
    top_dose
        Of a dose series, the condition of its last curve.
    bursts_s
        When each burst that is to be marked began and ended.
    """

    name: str
    finding: str
    curves: Sequence[Floats]
    visits: Floats
    half_s: Floats | None = None
    negatives: Floats | None = None
    is_hit: bool = False
    top_dose: str = ""
    bursts_s: Sequence[tuple[float, float]] = ()

    @property
    def is_unresolved(self) -> bool:
        """Whether a change is neither shown nor ruled out."""
        return _UNRESOLVED in self.finding


@dataclass(frozen=True, eq=False)
class Courses:
    """The panels of the wells and of the conditions, and the axes that they share."""

    wells: dict[str, CourseView]
    conditions: Sequence[CourseView]
    duration_s: float
    stimuli_s: Sequence[float]
    quantity: str

    @property
    def panels(self) -> Sequence[CourseView]:
        """The conditions, or else the wells. Any hits come first."""
        return sorted(self.conditions or self.wells.values(), key=lambda view: not view.is_hit)

    @property
    def limits(self) -> tuple[float, float]:
        """One scale of values for all, so that a flat curve looks flat."""
        values = [one.curves[0][:, 1] for one in self.wells.values()]
        low, high = value_range(np.concatenate([[], *values]))
        return low - 0.15 * (high - low), high + 0.15 * (high - low)

    @property
    def unit(self) -> tuple[str, int]:
        """The unit for the axis of time, and its seconds."""
        return _unit_for(self.duration_s)


def _unit_for(seconds: float) -> tuple[str, int]:
    return next((unit for unit in _UNITS_S.items() if seconds >= 3 * unit[1]), ("s", 1))


def courses_of(session: SessionView) -> Courses | None:
    """A session's curves over time, if it is a time course."""
    plan, replicates = session.plan, session.state.replicates
    if plan.time is None:
        return None
    state = session.state
    stimuli_s = state.stimuli_s
    curves, visits = _by_well(session.curves), _by_well(session.time_course)
    wells = {
        name: CourseView(
            name, findings_in_words(own, stimuli_s), [curves[name]], visits[name], halves_s(own)
        )
        for own in _by_subject(session.kinetics, stimuli_s)
        if (name := own[0]["well"]) in curves
    }
    if "hits" in session.state.tables:
        wells = _as_screened(session, wells)
    panels: dict[tuple[str, ...], list[CourseView]] = {}
    if plan.conditions and wells:
        pooled = session.table("condition_curves").loc[:, _CURVE].to_numpy(float)
        lines = iter(pooled.reshape(-1, len(next(iter(curves.values()))), len(_CURVE)))
        rows = _by_subject(session.conditions, stimuli_s)
        for place, (condition, own) in enumerate(zip(replicates.conditions, rows, strict=True)):
            names = np.array(session.state.wells)[replicates.of_well == place]
            if members := [wells[name] for name in names if name in wells]:
                is_hit = own[0].get("hit") is True
                view = CourseView(
                    str(condition),
                    "hit; " * is_hit + findings_in_words(own, stimuli_s),
                    [next(lines)],
                    np.concatenate([one.visits for one in members]),
                    halves_s(own),
                    members[0].negatives,
                    is_hit,
                )
                panels.setdefault(condition.by, []).append(view)
    conditions = [_of_series(key, views) for key, views in panels.items()]
    # A run that has ended never got its later stimuli.
    marked_s = [*filter(None, stimuli_s[: state.stimuli_given if state.stopped else None])]
    quantity = quantity_of(next(iter(session.readouts)), session.state.started)
    return Courses(wells, conditions, plan.time.duration_s, marked_s, quantity)


def _by_subject(table: pd.DataFrame, stimuli_s: Sequence[float]) -> list[list[dict]]:
    """Each well's or condition's rows, of which it has one for each stimulus."""
    rows = table.to_dict("records")
    count = len(rows) // max(len(stimuli_s), 1)
    return [rows[place::count] for place in range(count)]


def _as_screened(session: SessionView, wells: dict[str, CourseView]) -> dict[str, CourseView]:
    """Each well beside its negative controls. What is said of a hit is when it differs."""
    state = session.state
    strata = dict(zip(state.wells, strata_of(state.started).tolist(), strict=True))
    controls: dict[int, list[Floats]] = {}
    for name, view in wells.items():
        if state.controls.get(name) == session.plan.negative:
            controls.setdefault(strata[name], []).append(view.curves[0])
    means = {stratum: np.mean(curves, axis=0) for stratum, curves in controls.items()}
    wells = {name: replace(view, negatives=means.get(strata[name])) for name, view in wells.items()}
    for row in session.hits.to_dict("records"):
        if row["hit"] is True and (name := row["well"]) in wells:
            finding = f"hit: {when_it_differs(row)}".removesuffix(": ")
            wells[name] = replace(wells[name], finding=finding, half_s=None, is_hit=True)
    return wells


def when_it_differs(row: dict) -> str:
    """A row of `hits.csv`, such as "lower from 8 to 14 min". Nothing if it has no times."""
    if pd.isna(row["from_s"]):
        return ""
    unit, unit_s = _unit_for(row["until_s"])
    span = f"from {number(row['from_s'] / unit_s)} to {number(row['until_s'] / unit_s)} {unit}"
    return f"{'higher' if row['difference'] > 0 else 'lower'} {span}"


def _by_well(table: pd.DataFrame) -> dict[str, Floats]:
    values = table.loc[:, _CURVE].to_numpy(float)
    return {str(well): values[rows] for well, rows in table.groupby("well").indices.items()}


def _of_series(key: tuple[str, ...], views: list[CourseView]) -> CourseView:
    if len(views) == 1:
        return views[0]
    finding = f"{len(views)} doses, from dark to bright"
    curves = [view.curves[0] for view in views]
    return CourseView(
        " ".join(key).strip() or "The series",
        finding,
        curves,
        np.zeros((0, 4)),
        is_hit=any(view.is_hit for view in views),
        top_dose=f"at {views[-1].name.removeprefix(' '.join(key)).strip()}",
    )


def _half_s(row: dict) -> Floats | None:
    found = np.array([row["half_s_low"], row["half_s"], row["half_s_high"]], float)
    return found if np.isfinite(found).all() else None


def halves_s(rows: Sequence[dict]) -> Floats | None:
    """Those of `CourseView`, from one subject's rows of kinetics."""
    found = [half_s for row in rows if (half_s := _half_s(row)) is not None]
    return np.array(found) if found else None


def findings_in_words(rows: Sequence[dict], stimuli_s: Sequence[float]) -> str:
    """What one subject did after each stimulus, from its rows of kinetics."""
    each = map(_finding, rows, stimuli_s or [None])
    return "; then ".join(each)


def _finding(row: dict, stimulus_s: float | None) -> str:
    if (half_s := _half_s(row)) is None:
        # A session of an earlier release has no such status for a condition.
        own = row.get("kinetics_status")
        status = own if isinstance(own, str) else row["status"]
        has_level = status != "too few visits" and not pd.isna(row["baseline"])
        if status == "unresolved":
            return _UNRESOLVED
        return f"flat at {number(row['baseline'])}" if has_level else status
    after_s = np.maximum(half_s - (stimulus_s or 0), 0)
    unit, unit_s = _unit_for(after_s[1])
    low, middle, high = map(number, (after_s / unit_s).tolist())
    halfway = f"halfway after {middle} {unit} ({low} to {high})"
    return f"oscillates; {halfway}" if row.get("oscillates") else halfway
