"""`report.html`: one file that needs no network and runs no script."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from statistics import mode
from typing import Any

import numpy as np
import pandas as pd
import yaml
from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from ...models.course import MEASURES
from ...models.files import write_file
from ..errors import SessionError
from ..record import read_date
from ..results import SessionView
from ..results.gate import gate_outcome
from ..results.readouts import readout_names
from . import charts, wording
from .colours import class_colours
from .course import Courses, courses_of, when_it_differs
from .error import stated_error
from .examples import Examples, data_address
from .followed import bursts_shown, followed_cells
from .outlines import channel_shown, legend, outlined_examples
from .plate_picture import draw_cells, draw_courses, draw_heat, draw_plate, joined
from .readout import CurveView, counts_cells, curves_of, curves_range, value_range
from .saving import Saving, extent
from .spending import count_spending
from .survey import draw_maps
from .wells import (
    MARKS,
    Grid,
    WellView,
    arrange,
    classes_shown,
    describe_wells,
    hits_by_well,
    most_in_need,
    screens_cells,
)

# Pictures are what makes a page large and slow to write.
_PICTURES_OF_CLASSES = 120
_WELLS_WITH_PICTURES = 16
_WELLS_LISTED = 200
_CURVES_DRAWN = 48
_COURSES_DRAWN = 24
_MAPS_DRAWN = 6
READOUTS_DRAWN = 12


def write_report(session: str | Path | SessionView) -> Path:
    """Write `report.html` and `plate.png` into a session's folder, and return the report's path."""
    if not isinstance(session, SessionView):
        session = SessionView.open(session)
    contents, path = _contents(session), session.folder / "report.html"
    page = render("report.html", contents)
    try:
        write_file(path, page)
        write_file(session.folder / "plate.png", contents["picture"])
    except OSError as error:
        raise SessionError(
            f"{error.filename or path} cannot be written: {error.strerror}. Free some space or "
            f"close the program that has it open, then run: nextfield report {session.folder}"
        ) from error
    return path


def render(template: str, contents: Mapping[str, Any]) -> bytes:
    """A page. Whatever it is given stays text."""
    pages = Environment(
        loader=FileSystemLoader(Path(__file__).parent / "templates"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    pages.filters |= {"percent": wording.percent, "time": wording.time, "entry": wording.entry}
    pages.filters |= {"extent": extent, "with_code": _with_code}
    pages.filters["when"] = when_it_differs
    return pages.get_template(template).render(contents).encode(errors="replace")


def _with_code(text: str) -> Markup:
    """A message in which what stands between backticks is set as code. It all stays text."""
    parts = re.split(r"`([^`]+)`", text)
    code = Markup("<code>{}</code>")
    return Markup().join(code.format(one) if i % 2 else one for i, one in enumerate(parts))


def curve_charts(curves: Sequence[CurveView], sharing: int) -> dict[str, Any]:
    """The first curves, each with its chart, and how many more. Readouts share the room."""
    most = _CURVES_DRAWN // sharing
    shown = [(one, charts.dose_response(one, curves_range(curves))) for one in curves[:most]]
    return {"shown": shown, "more": len(curves) - len(shown)}


def for_reading(table: pd.DataFrame) -> pd.DataFrame:
    """A table without the columns that are empty, or that only scripts need."""
    bounds = [f"{name}_{end}" for name in MEASURES if name != "half_s" for end in ("low", "high")]
    table = table.drop(columns=["standard_error", "raw_value", *bounds], errors="ignore")
    names = {"z_prime": "Z′", "z_prime_low": "Z′ low", "z_prime_high": "Z′ high"}
    return table.dropna(axis="columns", how="all").rename(columns=names)


def _title(summary: dict[str, Any], has_error: bool) -> str:
    title = f"Calls after {wording.time(summary['seconds'])}"
    if (answered := summary.get("answered")) and answered["of"]:
        title = f"{answered['count']} of {answered['of']} {answered['unit']} answered in "
        title += wording.time(summary["seconds"])
    if screen := summary.get("screen"):
        return f"{title}; {wording.count(len(screen['hits']), 'hit')}"
    return title + f"; expected error {wording.percent(summary['expected_error'], 1)}" * has_error


def _contents(session: SessionView) -> dict[str, Any]:
    state, summary = session.state, session.summary
    classes = classes_shown(session)
    colours = class_colours(classes)
    wells = describe_wells(session)
    # The groups that are shown with their cells are not listed again, well by well.
    pictured = {
        name for its in summary.get("novel_groups", ())[:_WELLS_WITH_PICTURES] for name in its
    }
    needy = most_in_need([one for one in wells if one.name not in pictured])
    examples = Examples(session)
    each = min(8, max(_PICTURES_OF_CLASSES // max(len(classes), 1), 1))
    error = stated_error(summary, classes, curves_of(session))
    grid, title = arrange(state.layout, wells), _title(summary, error is not None)
    cells = session.cells if "cells" in state.tables else None
    if cells is None:
        class_examples = {name: examples.of_class(name, wells, each) for name in classes}
    else:
        class_examples = {
            k: examples.of_cells(cells.loc[cells["call"] == k], each) for k in classes
        }
    hidden, cell_map = state.goal.findings[state.parts.classifier].hidden_controls(), None
    if cells is not None and len(cells) and len(wells) == 1:
        cell_map = draw_cells(cells, colours, title)
    views = session.readouts
    readouts = [
        _of_one_readout(view, grid, examples, place, len(views))
        for place, view in enumerate([*views.values()][:READOUTS_DRAWN])
    ]
    first = readouts[0] if readouts else _of_one_readout(session, grid, examples, 0, 1)
    readout, courses = first["readout"], first["courses"]
    pictures = [(one["course"] or one["readout"])["picture"] for one in readouts]
    if not pictures and screens_cells(session):
        scores = hits_by_well(session)["score"].tolist()
        heading = f"{session.name}: distance from the negatives"
        pictures = [
            draw_heat(grid, scores, value_range(scores), heading, summary["screen"]["hits"])
        ]
    return {
        **first,
        "readouts": readouts or [first],
        "more_readouts": [*views][READOUTS_DRAWN:],
        "gate": gate_outcome(state),
        "error": error,
        "survey": _survey(session) if "targets" in state.tables else None,
        "picture": joined(pictures) if pictures else cell_map or draw_plate(grid, colours, title),
        "bursts": bursts_shown(session),
        "date": read_date(session.folder),
        "ending": state.stopped.message if state.stopped else "The run has not ended.",
        "cell_map": cell_map and data_address(cell_map, "png"),
        "cell_counts": None if cells is None else Counter(cells["call"]),
        "screen": _screen(session, examples) if "screen" in summary else None,
        "groups": _groups({} if readout else summary, wells, examples),
        "series": _series(session, wells),
        "name": session.name,
        "started": state.started,
        "measured": summary.get("readout"),
        "warnings": [*session.problems, *summary["notes"]],
        "colours": colours,
        "marks": MARKS,
        "wells": wells,
        "by_name": {well.name: well for well in wells},
        "grid": grid,
        "class_counts": Counter(well.call for well in wells if well.counts_as_call),
        "needy": needy[:_WELLS_LISTED],
        "needy_count": len(needy),
        "needy_examples": {
            well.name: examples.of_well(well.name, 3) for well in needy[:_WELLS_WITH_PICTURES]
        },
        "stacks": [channel for channel in state.plan.channels if channel.z],
        "has_pictures": any(image.path for image in state.progress.images.values()),
        "class_examples": class_examples,
        "saving": Saving.of(session),
        "spending": count_spending(state, wells),
        "hidden": hidden,
        "error_chart": charts.error_over_time(state, summary),
        "visits_chart": courses and charts.visit_times(state, courses),
        "path_chart": charts.stage_path(state),
        "calibration_chart": hidden and charts.calibration(hidden),
        "answers": state.answers.given,
        "plan_text": _as_yaml(state.plan.model_dump(mode="json", exclude_none=True)),
        "features_text": _as_yaml(state.started.measurer),
    }


def _of_one_readout(
    session: SessionView, grid: Grid, examples: Examples, place: int, readouts: int
) -> dict[str, Any]:
    """The parts of the page that each readout has for itself. They share the room for curves."""
    tables, summary = session.state.tables, session.summary
    conditions = for_reading(session.conditions) if "conditions" in tables else None
    if conditions is not None and "hit" in conditions:
        conditions = conditions.sort_values("p_hit", ascending=False, kind="stable")
    courses = courses_of(session)
    sharing = min(readouts, READOUTS_DRAWN)
    readout = _readout(session, grid, examples, sharing, not place) if "wells" in tables else None
    return {
        "label": readout_names(summary)[0] if readouts > 1 else "",
        "anchor": f"-{place + 1}" if place else "",
        "summary": summary,
        "readout": readout,
        "conditions": conditions,
        "courses": courses,
        "course": courses and _course(session, grid, courses, _COURSES_DRAWN // sharing),
        "followed": courses and followed_cells(session, courses, sharing, is_first=not place),
    }


def _readout(
    session: SessionView, grid: Grid, examples: Examples, sharing: int, with_outlines: bool
) -> dict[str, Any]:
    wells = pictured = session.wells
    if "time_course" in session.state.tables:  # The examples are cut from the last visits.
        pictured = session.time_course.drop_duplicates("well", keep="last")
    pictured = pictured.loc[[examples.has_counted_cells(well) for well in pictured["well"]]]
    values, ranked = wells["value"].tolist(), pictured.dropna(subset="value").sort_values("value")
    title = f"{session.name}: {session.summary['readout']}"
    hits = session.summary.get("screen", {}).get("hits", ())
    picture = draw_heat(grid, values, value_range(values), title, hits)
    # The wells nearest to values that are evenly spaced, so that the whole range is shown.
    steps = np.linspace(*value_range(ranked["value"].tolist()), 8) if len(ranked) else []
    shown = ranked.iloc[
        [*dict.fromkeys(int((ranked["value"] - step).abs().argmin()) for step in steps)]
    ]
    ends = dict.fromkeys(shown["well"].iloc[[0, len(shown) // 2, -1]]) if len(shown) else {}
    return {
        "outlined": outlined_examples(session, ends) if with_outlines else [],
        "covered": sum(
            bool(one.backgrounds) and not one.without_glass
            for one in session.state.assumed.values()
        ),
        "has_trend": "trend" in wells and bool(wells["trend"].fillna(0).to_numpy().any()),
        "outlined_channel": channel_shown(session),
        "legend": legend(has_rings=any(one.role == "nuclei" for one in session.plan.channels)),
        "picture": picture,
        "heat_map": data_address(picture, "png"),
        "curves": curve_charts(curves_of(session), sharing),
        "wells": wells.to_dict("records"),
        "meaning": _meaning(session, wells),
        "examples": [
            replace(example, note=wording.number(value))
            for well, value in zip(shown["well"], shown["value"], strict=True)
            for example in examples.of_well(well, 1)
        ],
    }


def _meaning(session: SessionView, wells: pd.DataFrame) -> str:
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
    # An earlier release took the median, and had no column for it.
    return f"the {'winsorised mean' if 'median' in wells else 'median'} of its cells"


def _course(session: SessionView, grid: Grid, courses: Courses, most: int) -> dict[str, Any]:
    picture = draw_courses(grid, courses, f"{session.name}: {session.summary['time']['followed']}")
    panels = courses.panels
    if len(panels) > most:
        panels = sorted(panels, key=lambda view: not view.is_hit and view.half_s is None)
    kinetics = session.kinetics
    if len(session.state.stimuli_s) == 1:
        kinetics = kinetics.drop(columns="stimulus_s", errors="ignore")
    return {
        "picture": picture,
        "plate": data_address(picture, "png"),
        "shown": [(view, charts.course(view, courses)) for view in panels[:most]],
        "more": max(len(panels) - most, 0),
        "are_conditions": bool(courses.conditions),
        "kinetics": for_reading(kinetics),
    }


def _survey(session: SessionView) -> dict[str, Any]:
    maps = [(well, data_address(one, "jpeg")) for well, one in draw_maps(session, _MAPS_DRAWN)]
    return {"maps": maps, "counts": for_reading(session.table("survey"))}


def _screen(session: SessionView, examples: Examples) -> dict[str, Any]:
    hits = session.hits
    hits = hits.assign(
        unmeasured=hits["hit"].isna() & ~hits["status"].isin(["not imaged", "junk", "excluded"]),
        hit=hits["hit"].fillna(False).astype(bool),
    )
    listed = hits.loc[hits["unmeasured"] | hits["hit"] | hits["toxic"]].to_dict("records")
    listed = listed[:_WELLS_LISTED]
    scores = hits["score"].dropna()
    # A few extreme wells must not leave the weak hits as pale as the negatives.
    heat = np.arcsinh(hits["score"].clip(lower=0)) / np.arcsinh(
        np.max(scores.to_numpy(), initial=5)
    )
    return {
        "rows": {row["well"]: row for row in hits.assign(heat=heat**2).to_dict("records")},
        "listed": listed,
        "examples": {
            row["well"]: examples.of_well(row["well"], 3) for row in listed[:_WELLS_WITH_PICTURES]
        },
        "chart": charts.ranked_scores(hits.dropna(subset="score")) if len(scores) else None,
    }


def _groups(summary: dict[str, Any], wells: list[WellView], examples: Examples) -> dict[str, Any]:
    groups, calls = summary.get("novel_groups", []), {well.name: well.call for well in wells}
    numbers = {well.name: well.group for well in wells}
    shown = [
        {
            "number": numbers[its[0]],
            "wells": its,
            "nearest": None if "screen" in summary else mode(calls[well] for well in its),
            "examples": examples.of_group(its, 8 if its[1:] else 4),
        }
        for its in groups[:_WELLS_WITH_PICTURES]
    ]
    return {"shown": shown, "more": len(groups) - len(shown)}


def _series(
    session: SessionView, wells: list[WellView]
) -> list[tuple[dict[str, Any], list[WellView]]]:
    found = zip(session.summary.get("transitions", ()), session.layout.series, strict=False)
    index = session.state.progress.index
    return [(switch, [wells[index[name]] for name in series]) for switch, series in found]


def _as_yaml(settings: dict[str, Any]) -> str:
    return yaml.safe_dump(settings, sort_keys=False, allow_unicode=True, default_flow_style=None)
