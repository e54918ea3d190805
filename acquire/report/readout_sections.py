"""The report's sections on one readout: its curves, its heat map, its conditions and its cells."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from ..results import SessionView
from ..results.readouts import readout_names
from . import charts, course_charts, dose_charts, wording
from .course import Courses, courses_of
from .drawing import MOST_TOGETHER
from .examples import Example, Examples
from .figures import Drawn, Figures
from .followed import followed_cells
from .outlines import channel_shown, legend, outlined_examples
from .plate_picture import draw_courses, draw_heat
from .quantity import quantity_of
from .readout import CurveView, counts_cells, curves_of, curves_range, value_range
from .rendering import for_reading
from .wells import Grid

# Pictures are what makes a page large and slow to write.
READOUTS_DRAWN = 12
_CURVES_DRAWN = 48
_COURSES_DRAWN = 24
_ROWS_DRAWN = 48
_EXAMPLES = 8
_CALL_COLUMNS = ("call", "confidence", "call_status")


@dataclass(frozen=True)
class Room:
    """One readout's part of a report. So many readouts are `sharing` the room for pictures."""

    figures: Figures
    label: str = ""
    sharing: int = 1

    def add(self, name: str, *drawing: Any) -> Drawn:
        """As `Figures.add`, under a name that tells the readouts apart."""
        kind, _, subject = name.partition(" ")
        return self.figures.add(f"{kind} {self.label} {subject}", *drawing)


def shows_classes(session: SessionView) -> bool:
    """Whether classes are part of the question. They are not where every readout is a column."""
    readouts = session.plan.readouts
    return not readouts or any(readout.share for readout in readouts)


def readout_sections(
    session: SessionView, grid: Grid, examples: Examples, figures: Figures
) -> list[dict[str, Any]]:
    """The sections of each readout that is drawn, or just those of a session without any."""
    views = [*session.readouts.values()][:READOUTS_DRAWN] or [session]
    labels = [readout_names(view.summary)[0] for view in views] if views[1:] else [""]
    return [
        _of_one(view, grid, examples, Room(figures, label, len(views)), place)
        for place, (view, label) in enumerate(zip(views, labels, strict=True))
    ]


def curve_figures(curves: Sequence[CurveView], room: Room) -> dict[str, Any] | None:
    """The curves together, the ranking of many EC50s, and the first curves each alone."""
    if not curves:
        return None
    together, rankings = [], []
    for alike in dose_charts.on_one_axis(curves):
        fitted = [curve for curve in alike if curve.ec50 is not None]
        shown = [*fitted, *(curve for curve in alike if curve.ec50 is None)][:MOST_TOGETHER]
        caption = "Each point is a dose, with its 95% interval."
        if any(curve.points[:, 4].any() for curve in shown):
            caption += " A hollow point is toxic, and is not fitted."
        if len(shown) < len(alike):
            caption += f" These are {len(shown)} of {len(alike)} curves."
        figure = dose_charts.together(shown)
        together.append(room.add("dose-response", figure, "The curves together", caption))
        if len(fitted) > MOST_TOGETHER:
            fitted.sort(key=lambda curve: curve.ec50[1])  # pyright: ignore[reportOptionalSubscript]
            figure = dose_charts.potencies(fitted[:_ROWS_DRAWN])
            caption = "The most potent first, with 95% intervals."
            rankings.append(room.add("ec50s", figure, "The EC50s, ranked", caption))
    limits = curves_range(curves)
    alone = [
        room.add(
            f"curve {curve.name}",
            dose_charts.dose_response(curve, limits),
            f"{curve.name}: {curve.finding}",
        )
        for curve in curves[: _CURVES_DRAWN // room.sharing]
    ]
    return {"all": curves, "together": [*together, *rankings], "alone": alone}


def _of_one(
    session: SessionView, grid: Grid, examples: Examples, room: Room, place: int
) -> dict[str, Any]:
    tables = session.state.tables
    courses = courses_of(session)
    readout = _readout(session, grid, examples, room, not place) if "wells" in tables else None
    return {
        "label": room.label,
        "anchor": f"-{place + 1}" if place else "",
        "summary": session.summary,
        "readout": readout,
        "conditions": _conditions(session) if "conditions" in tables else None,
        "courses": courses,
        "course": courses and _course(session, grid, courses, room),
        "followed": courses
        and followed_cells(session, courses, room.add, room.sharing, is_first=not place),
    }


def _conditions(session: SessionView) -> pd.DataFrame:
    conditions = for_reading(session.conditions)
    if not shows_classes(session):
        conditions = conditions.drop(columns=[*_CALL_COLUMNS], errors="ignore")
    if "hit" in conditions:
        return conditions.sort_values("p_hit", ascending=False, kind="stable")
    return conditions


def _readout(
    session: SessionView, grid: Grid, examples: Examples, room: Room, with_outlines: bool
) -> dict[str, Any]:
    wells = session.wells
    quantity = quantity_of(readout_names(session.summary)[0], session.state.started)
    quantity += ", at its peak" * bool(session.plan.time)
    shown = _across_the_range(session, examples)
    ends = dict.fromkeys(shown["well"].iloc[[0, len(shown) // 2, -1]]) if len(shown) else {}
    curves = curves_of(session)
    return {
        "quantity": quantity,
        "outlined": outlined_examples(session, ends) if with_outlines else [],
        "covered": sum(
            bool(assumed.backgrounds) and not assumed.without_glass
            for assumed in session.state.assumed.values()
        ),
        "outlined_channel": channel_shown(session),
        "legend": legend(has_rings=any(one.role == "nuclei" for one in session.plan.channels)),
        "heat_map": _heat_map(session, grid, quantity, room),
        "curves": curve_figures(curves, room),
        "of_conditions": None if curves else _of_conditions(session, quantity, room),
        "wells": wells.to_dict("records"),
        "examples": _with_values(shown, examples),
    }


def _across_the_range(session: SessionView, examples: Examples) -> pd.DataFrame:
    """The wells nearest to values that are evenly spaced, from the lowest up."""
    pictured = session.wells
    if "time_course" in session.state.tables:  # The examples are cut from the last visits.
        pictured = session.time_course.drop_duplicates("well", keep="last")
    pictured = pictured.loc[[examples.has_counted_cells(well) for well in pictured["well"]]]
    ranked = pictured.dropna(subset="value").sort_values("value")
    steps = np.linspace(*value_range(ranked["value"].tolist()), _EXAMPLES) if len(ranked) else []
    nearest = (int((ranked["value"] - step).abs().argmin()) for step in steps)
    return ranked.iloc[[*dict.fromkeys(nearest)]]


def _with_values(wells: pd.DataFrame, examples: Examples) -> list[Example]:
    return [
        replace(example, note=wording.number(value))
        for well, value in zip(wells["well"], wells["value"], strict=True)
        for example in examples.of_well(well, 1)
    ]


def _heat_map(session: SessionView, grid: Grid, quantity: str, room: Room) -> Drawn:
    wells = session.wells
    values = wells["value"].tolist()
    hits = session.summary.get("screen", {}).get("hits", ())
    figure = draw_heat(grid, values, value_range(values), session.name, quantity, hits)
    sentences = [f"A well's value is {_meaning(session)}."]
    if "trend" in wells and wells["trend"].fillna(0).to_numpy().any():
        sentences.append(
            "These are as measured, with the plate's trend, which is taken off the conditions "
            "and curves."
        )
    sentences.append("Controls are square, and a white well was not imaged.")
    if any(well and well.why for _, row in grid.rows for well in row):
        sentences.append("An outlined one needs a look.")
    return room.add("heat-map", figure, "Each well in the colour of its value", " ".join(sentences))


def _meaning(session: SessionView) -> str:
    """What a well's value is."""
    name = session.summary["readout"]
    readout = next((one for one in session.plan.readouts if str(one) == name), None)
    if session.plan.time:
        return (
            "the peak of its curve: where that is furthest from its baseline. A well that is not "
            "seen to change is read where the others peak"
        )
    if readout is None or readout.share:
        return "the share of its cells"
    if counts_cells(session):
        return "its mean number of cells in a field"
    if "median" not in session.wells:  # An earlier release took the median as the value.
        return "the median of its cells"
    return "the mean of its cells, with the most extreme ones clipped"


def _of_conditions(session: SessionView, quantity: str, room: Room) -> Drawn | None:
    """Each condition's value, from the highest down. Of very many, those at both ends."""
    if "conditions" not in session.state.tables or session.plan.time:
        return None
    table = session.conditions
    table = table.assign(_name=[*map(wording.treatment, session.state.replicates.conditions)])
    ranked = table.dropna(subset="value").sort_values("value", ascending=False, kind="stable")
    if not len(ranked):
        return None
    caption = "With 95% intervals, which allow for the scatter between wells."
    if len(ranked) > _ROWS_DRAWN:
        caption += f" These are the highest and the lowest of {len(ranked)}."
        ranked = pd.concat([ranked.head(_ROWS_DRAWN // 2), ranked.tail(_ROWS_DRAWN // 2)])
    ends = ranked[["low", "value", "high"]].to_numpy(float)
    figure, _ = charts.intervals(ranked["_name"].tolist(), ends, quantity)
    return room.add("conditions", figure, "Each condition's value", caption)


def _course(session: SessionView, grid: Grid, courses: Courses, room: Room) -> dict[str, Any]:
    most = _COURSES_DRAWN // room.sharing
    panels = courses.panels
    changing_first = sorted(panels, key=lambda view: not view.is_hit and view.half_s is None)
    kinetics = session.kinetics
    if len(session.state.stimuli_s) == 1:
        kinetics = kinetics.drop(columns="stimulus_s", errors="ignore")
    together = None
    if panels and (courses.conditions or len(panels) <= MOST_TOGETHER):
        shown = panels if len(panels) <= MOST_TOGETHER else changing_first[:MOST_TOGETHER]
        caption = "Each band is a 95% interval."
        caption += " A dotted line is a stimulus." * bool(courses.stimuli_s)
        caption += f" These are {len(shown)} of {len(panels)}." * (len(shown) < len(panels))
        figure = course_charts.together(shown, courses)
        together = room.add("time-course", figure, "The curves together", caption)
    return {
        "together": together,
        "plate": room.add(
            "time-course-plate",
            draw_courses(grid, courses, f"{session.name}: {courses.quantity}"),
            "Each well's curve, in its place on the plate",
        ),
        "alone": [
            room.add(
                f"course {view.name}",
                course_charts.course(view, courses),
                f"{view.name}: {view.finding}",
            )
            for view in (changing_first if len(panels) > most else panels)[:most]
        ],
        "more": max(len(panels) - most, 0),
        "are_conditions": bool(courses.conditions),
        "kinetics": for_reading(kinetics),
    }
