"""`report.html`: one file that needs no network and runs no script."""

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import mode
from typing import Any

import numpy as np
import yaml

from ...models.files import write_file
from ..errors import SessionError
from ..plan import listing
from ..plan.settings import DEFAULT_MIN_GAIN_PER_S
from ..record import read_date
from ..results import SessionView
from ..results.gate import gate_outcome
from . import charts, run_charts, wording
from .colours import class_colours
from .course import Courses
from .error import stated_error
from .examples import Example, Examples
from .figures import Drawn, Figures
from .followed import bursts_shown
from .methods import methods_paragraph
from .plate_picture import draw_cells, draw_heat, draw_plate, joined
from .readout import curves_of, value_range
from .readout_sections import READOUTS_DRAWN, readout_sections, shows_classes
from .rendering import for_reading, render
from .saving import Saving
from .spending import count_spending
from .survey import draw_maps
from .wells import (
    MARKS,
    SURE,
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
_MAPS_DRAWN = 6
_SERIES_DRAWN = 48
_ON_THE_SHEET = 40


def write_report(session: str | Path | SessionView) -> Path:
    """Write `report.html`, `plate.png` and `figures` into a session's folder.

    Returns the report's path.
    """
    if not isinstance(session, SessionView):
        session = SessionView.open(session)
    figures = Figures()
    contents = _contents(session, figures)
    path = session.folder / "report.html"
    page = render("report.html", contents)
    try:
        write_file(path, page)
        write_file(session.folder / "plate.png", joined([one.png for one in contents["plates"]]))
        figures.write(session.folder)
    except OSError as error:
        raise SessionError(
            f"{error.filename or path} cannot be written: {error.strerror}. Free some space or "
            f"close the program that has it open, then run: nextfield report {session.folder}"
        ) from error
    return path


def _contents(session: SessionView, figures: Figures) -> dict[str, Any]:
    state, summary = session.state, session.summary
    classes = classes_shown(session)
    colours = class_colours(classes)
    wells = describe_wells(session)
    grid = arrange(state.layout, wells).in_use()
    examples = Examples(session)
    readouts = readout_sections(session, grid, examples, figures)
    first = readouts[0]
    has_calls = shows_classes(session) and (
        len(classes) > 1 or not (first["readout"] or screens_cells(session))
    )
    contents = {
        **first,
        **_needing_a_look(summary, wells, examples),
        **_how_it_was_imaged(session, wells, first["courses"], figures, has_calls=has_calls),
        "name": session.name,
        "date": read_date(session.folder),
        "started": state.started,
        "warnings": [*session.problems, *summary["notes"]],
        "error": stated_error(summary, classes, curves_of(session)),
        "gate": gate_outcome(state),
        "readouts": readouts,
        "more_readouts": [*session.readouts][READOUTS_DRAWN:],
        "has_calls": has_calls,
        "colours": colours,
        "marks": MARKS,
        "wells": wells,
        "by_name": {well.name: well for well in wells},
        "grid": grid,
        "has_pictures": any(image.path for image in state.progress.images.values()),
        "class_counts": Counter(well.call for well in wells if well.counts_as_call),
        "cell_counts": Counter(session.cells["call"]) if "cells" in state.tables else None,
        "patterns": {} if first["readout"] else _patterns(session, classes, wells, examples),
        "groups": _groups({} if first["readout"] else summary, wells, examples),
        "screen": _screen(session, wells, examples, figures) if "screen" in summary else None,
        "series": _series(session, wells, colours, figures),
        "survey": _survey(session, figures) if "targets" in state.tables else None,
        "bursts": bursts_shown(session),
        "answers": state.answers.given,
    }
    contents["plates"] = _plates(session, contents, figures)
    contents["answer"] = _answer(contents)
    _add_sheet(contents, figures)
    return contents


def _plates(session: SessionView, contents: Mapping[str, Any], figures: Figures) -> list[Drawn]:
    """The maps of `plate.png`: each readout's, or else a screen's scores, or else the calls."""
    grid: Grid = contents["grid"]
    if contents["readout"]:
        return [
            part["course"]["plate"] if part["course"] else part["readout"]["heat_map"]
            for part in contents["readouts"]
        ]
    maps = []
    if contents["screen"]:
        scores = hits_by_well(session)["score"].tolist()
        hits = session.summary["screen"]["hits"]
        quantity = "Distance from the negative controls"
        figure = draw_heat(grid, scores, value_range(scores), session.name, quantity, hits)
        maps = [figures.add("scores", figure, "Each well in the colour of its score")]
    if screens_cells(session):
        return maps
    title = _title(session, has_error=contents["error"] is not None)
    if contents["cell_counts"] and len(contents["wells"]) == 1:
        figure = draw_cells(session.cells, contents["colours"], title)
        return [figures.add("calls", figure, "Each cell's call, at its place on the stage")]
    figure = draw_plate(grid, contents["colours"], title)
    return [figures.add("calls", figure, "Each well in the colour of its call")]


def _title(session: SessionView, *, has_error: bool) -> str:
    summary = session.summary
    parts = []
    if (answered := summary.get("answered")) and answered["of"]:
        parts.append(f"{answered['count']} of {answered['of']} {answered['unit']} answered")
    if screen := summary.get("screen"):
        parts.append(wording.count(len(screen["hits"]), "hit"))
    elif has_error:
        parts.append(f"expected error {wording.percent(summary['expected_error'], 1)}")
    return ": ".join(filter(None, [session.name, "; ".join(parts)]))


def _answer(contents: Mapping[str, Any]) -> Drawn:
    """The figure for the first screen: of those that the run has, the nearest to its question."""
    screen, series, course, readout = (
        contents[part] or {} for part in ("screen", "series", "course", "readout")
    )
    curves = readout.get("curves") or {}
    return (
        screen.get("ranking")
        or series.get("figure")
        or next(iter(curves.get("together", ())), None)
        or course.get("together")
        or readout.get("of_conditions")
        or contents["plates"][0]
    )


def _add_sheet(contents: Mapping[str, Any], figures: Figures) -> None:
    """The page's example cells as one figure. The page itself shows them one by one."""
    rows: dict[str, Sequence[Example]] = {
        name: pattern["examples"] for name, pattern in contents["patterns"].items()
    }
    rows |= {f"Group {one['number']}": one["examples"] for one in contents["groups"]["shown"]}
    rows |= {
        part["label"]: part["readout"]["examples"]
        for part in contents["readouts"]
        if part["readout"]
    }
    rows = {name: examples for name, examples in rows.items() if examples}
    if not rows:
        return
    most = max(_ON_THE_SHEET // len(rows), 2)
    wells: Mapping[str, WellView] = contents["by_name"]
    captioned = {
        name: [(one, wells[one.well].what or one.well) for one in examples[:most]]
        for name, examples in rows.items()
    }
    figures.add("example-cells", charts.sheet(captioned), "Example cells")


def _patterns(
    session: SessionView, classes: Sequence[str], wells: Sequence[WellView], examples: Examples
) -> dict[str, dict[str, Any]]:
    """For each class, its example cells and what the plate map says of the wells that show it."""
    each = min(8, max(_PICTURES_OF_CLASSES // max(len(classes), 1), 1))
    if "cells" in session.state.tables:
        cells = session.cells
        return {
            name: {"examples": examples.of_cells(cells.loc[cells["call"] == name], each), "of": ""}
            for name in classes
        }
    found = [(well.what, well.call, well.status) for well in wells if well.what]
    if "conditions" in session.state.tables and "call" in (table := session.conditions):
        names = map(wording.treatment, session.state.replicates.conditions)
        found = [*zip(names, table["call"], table["status"], strict=True)]
    patterns = {}
    for name in classes:
        sure = [what for what, call, status in found if call == name and status in SURE]
        patterns[name] = {
            "examples": examples.of_class(name, wells, each),
            "of": listing(dict.fromkeys(sure), _WELLS_LISTED),
        }
    return patterns


def _needing_a_look(
    summary: Mapping[str, Any], wells: Sequence[WellView], examples: Examples
) -> dict[str, Any]:
    # The groups that are shown with their cells are not listed again, well by well.
    groups = summary.get("novel_groups", ())[:_WELLS_WITH_PICTURES]
    pictured = {name for members in groups for name in members}
    needy = most_in_need([well for well in wells if well.name not in pictured])
    return {
        "needy": needy[:_WELLS_LISTED],
        "needy_count": len(needy),
        "needy_examples": {
            well.name: examples.of_well(well.name, 3) for well in needy[:_WELLS_WITH_PICTURES]
        },
    }


def _how_it_was_imaged(
    session: SessionView,
    wells: Sequence[WellView],
    courses: Courses | None,
    figures: Figures,
    *,
    has_calls: bool,
) -> dict[str, Any]:
    state = session.state
    hidden = state.goal.findings[state.parts.classifier].hidden_controls() if has_calls else None
    drawn = {
        "visits": courses and run_charts.visit_times(state, courses),
        "error": None if courses else run_charts.error_over_time(state, session.summary),
        "path": run_charts.stage_path(state),
        "calibration": hidden and run_charts.calibration(hidden),
    }
    shows = {
        "visits": "When each well was visited",
        "error": "Expected error against time",
        "path": "The stage's path",
        "calibration": "The share of controls called rightly, against their confidence",
    }
    return {
        "run_charts": {
            name: figure and figures.add(f"run {name}", figure, shows[name])
            for name, figure in drawn.items()
        },
        "ending": state.stopped.message if state.stopped else "The run has not ended.",
        "stacks": [channel for channel in state.plan.channels if channel.z],
        "saving": Saving.of(session),
        "spending": count_spending(state, wells),
        "hidden": hidden,
        "methods": methods_paragraph(session),
        "plan_text": _plan_text(session),
    }


def _plan_text(session: SessionView) -> str:
    """The keys that were chosen. The session's `plan.yaml` has them too."""
    keys = session.plan.keys_to_save(session.folder.resolve())
    stop = {key: value for key, value in keys.pop("stop", {}).items() if value is not None}
    if stop.get("min_gain_per_s") == DEFAULT_MIN_GAIN_PER_S:
        del stop["min_gain_per_s"]
    if stop and not session.plan.stop.is_default:
        keys["stop"] = stop
    return yaml.safe_dump(keys, sort_keys=False, allow_unicode=True, default_flow_style=None)


def _survey(session: SessionView, figures: Figures) -> dict[str, Any]:
    shows = "The survey's pictures of the well, with its targets"
    maps = [
        (well, figures.add(f"survey {well}", figure, shows))
        for well, figure in draw_maps(session, _MAPS_DRAWN)
    ]
    return {"maps": maps, "counts": for_reading(session.table("survey"))}


def _screen(
    session: SessionView, wells: Sequence[WellView], examples: Examples, figures: Figures
) -> dict[str, Any]:
    hits = session.hits
    hits = hits.assign(
        unmeasured=charts.unmeasured(hits),
        hit=hits["hit"].fillna(False).astype(bool),
    )
    listed = hits.loc[hits["unmeasured"] | hits["hit"] | hits["toxic"]].to_dict("records")
    listed = listed[:_WELLS_LISTED]
    scored = hits.dropna(subset="score")
    ranking = None
    if len(scored):
        names = {
            well.name: f"{well.what} ({well.name})" if well.what else well.name for well in wells
        }
        figure = charts.ranked_scores(scored, [names[well] for well in scored["well"]])
        ranking = figures.add(
            "hits", figure, "The wells' scores", charts.ranking_caption(session.hits)
        )
    # A few extreme wells must not leave the weak hits as pale as the negatives.
    highest = np.max(scored["score"].to_numpy(), initial=5)
    heat = np.arcsinh(hits["score"].clip(lower=0)) / np.arcsinh(highest)
    return {
        "rows": {row["well"]: row for row in hits.assign(heat=heat**2).to_dict("records")},
        "listed": listed,
        "examples": {
            row["well"]: examples.of_well(row["well"], 3) for row in listed[:_WELLS_WITH_PICTURES]
        },
        "ranking": ranking,
    }


def _groups(
    summary: Mapping[str, Any], wells: Sequence[WellView], examples: Examples
) -> dict[str, Any]:
    groups = summary.get("novel_groups", [])
    calls = {well.name: well.call for well in wells}
    numbers = {well.name: well.group for well in wells}
    shown = [
        {
            "number": numbers[members[0]],
            "wells": members,
            "nearest": None if "screen" in summary else mode(calls[well] for well in members),
            "examples": examples.of_group(members, 8 if members[1:] else 4),
        }
        for members in groups[:_WELLS_WITH_PICTURES]
    ]
    return {"shown": shown, "more": len(groups) - len(shown)}


def _series(
    session: SessionView, wells: Sequence[WellView], colours: Mapping[str, str], figures: Figures
) -> dict[str, Any] | None:
    switches = session.summary.get("transitions", ())
    if not switches:
        return None
    index = session.state.progress.index
    strips = [
        (switch, [wells[index[name]] for name in series])
        for switch, series in zip(switches[:_SERIES_DRAWN], session.layout.series, strict=False)
    ]
    caption = (
        "Visited places have the colour of their call. The line is the switch, and the bracket "
        "its 90% interval."
    )
    figure = charts.switches(strips, colours)
    return {"switches": switches, "figure": figures.add("switches", figure, "Each series", caption)}
