"""The one report of a campaign's plates."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, Protocol

import pandas as pd

from ..plan import Conditions, listing, name_key
from ..tables.conditions import series_columns
from . import charts, course_charts
from .colours import class_colours
from .course import Courses
from .drawing import MOST_TOGETHER
from .examples import Example
from .figures import Drawn, Figures
from .plate_picture import draw_heat
from .readout import CurveView, value_range
from .readout_sections import READOUTS_DRAWN, Room, curve_figures
from .rendering import for_reading, render
from .wells import MARKS, SURE, Grid, WellView
from .wording import ENDINGS, entry, percent

_PLATES_DRAWN = 48
_COURSES_DRAWN = 8
_PICTURES = 7
_GROUPS_SHOWN = 24
_NAMES_LISTED = 300


class PlateLooks(Protocol):
    """A plate's map as its own session drew it, and pictures by their wells."""

    grid: Grid
    pictures: dict[str, Example]


@dataclass(frozen=True)
class Shown:
    """What the report needs beside the tables.

    Attributes
    ----------
    groups
        The plate and well of each group's members, the most typical first.
    carried
        The plate maps' further columns.
    """

    looks: Callable[[str], PlateLooks]
    courses: Callable[[str], Courses | None]
    classes: Sequence[str]
    groups: Mapping[int, Sequence[tuple[str, str]]]
    carried: Sequence[str]
    spec: Conditions | None


def combined_report(
    shown: Shown,
    tables: Mapping[str, pd.DataFrame],
    each: Mapping[str, tuple[Mapping[str, pd.DataFrame], Sequence[CurveView]]],
    summary: Mapping,
    figures: Figures,
) -> bytes:
    """The content of `report.html`, whose figures are added to `figures`.

    `each` has each readout's tables and curves.
    """
    shown = replace(shown, looks=cache(shown.looks))
    readouts = [*each.items()][:READOUTS_DRAWN]
    plates = tables["plates"]
    drawn = plates["plate"].tolist()[: _PLATES_DRAWN // len(readouts)]
    grids = {name: shown.looks(name).grid for name in drawn}
    is_called = "groups" in tables
    if is_called:
        calls = dict(list(tables["calls"].groupby("plate")))
        grids = {name: _called_again(grid, calls[name]) for name, grid in grids.items()}
    grids = {name: grid.in_use() for name, grid in grids.items()}
    parts = []
    for place, (name, (own, curves)) in enumerate(readouts):
        room = Room(figures, name, len(readouts))
        quantity = curves[0].quantity if curves else name or summary["readout"]
        parts.append(
            {
                "of_which": f": {name}" if name else "",
                "anchor": f"-{place + 1}" if place else "",
                "curves": curve_figures(curves, room),
                "pictures": _heat_maps(grids, own, quantity, room),
                "conditions": _conditions(own if name else tables),
            }
        )
    dates = sorted({*plates["date"].dropna()})
    quality = for_reading(plates.drop(columns=["folder", "seconds"]))
    if "expected_error" in quality:
        quality["expected_error"] = quality["expected_error"].map(lambda one: percent(one, 1))
    if "stop_reason" in quality:
        quality["stop_reason"] = quality["stop_reason"].replace(ENDINGS)
    patterns = _patterns(shown, tables) if is_called else []
    groups = _groups(shown, tables) if is_called else []
    colours = class_colours(shown.classes)
    hits = _hits(shown, tables["hits"]) if "hits" in tables else None
    best = [] if hits is None else _wells_of(hits)
    contents = {
        "name": summary["name"],
        "dates": " to ".join(dict.fromkeys(dates[:1] + dates[-1:])),
        "readout": summary["readout"],
        "message": summary["message"],
        "warnings": summary["notes"],
        "plates": quality,
        "seconds": dict(zip(plates["plate"], plates["seconds"], strict=True)),
        "colours": colours,
        "marks": MARKS,
        "patterns": patterns,
        "groups": groups,
        "more_groups": max(len(shown.groups) - _GROUPS_SHOWN, 0),
        "questions": _doubts(tables["questions"]) if is_called else (),
        "retake": for_reading(tables["retake"]),
        "hits": hits,
        "hit_pictures": _pictures(shown, best),
        "grids": grids,
        "courses": _courses(shown, drawn, figures) if "kinetics" in tables else [],
        "treated": lambda plate, well: shown.looks(plate).grid.well(well).what,
        "parts": parts,
    }
    contents["answer"] = _answer(shown, tables, contents, figures)
    return render("combined.html", contents)


def _answer(
    shown: Shown, tables: Mapping[str, pd.DataFrame], contents: Mapping[str, Any], figures: Figures
) -> Drawn | None:
    """The figure for the first screen: the hits, the curves, or how common each pattern is."""
    if "hits" in tables and len(scored := tables["hits"].dropna(subset="score")):
        ranked = scored.sort_values("score", ascending=False, kind="stable")
        ranked = ranked.assign(hit=ranked["hit"].eq(True))
        names = _joined(ranked, [*_of_plate_maps(shown, ranked)[:2], "plate", "well"])
        figure = charts.ranked_scores(ranked, names)
        caption = charts.ranking_caption(tables["hits"])
        return figures.add("hits", figure, "The wells' scores", caption)
    if curves := contents["parts"][0]["curves"]:
        return curves["together"][0]
    if contents["courses"]:
        return contents["courses"][0]
    wells = {pattern["name"]: pattern["wells"] for pattern in contents["patterns"]}
    wells |= {f"Group {group['number']}": group["wells"] for group in contents["groups"]}
    if not wells:
        return None
    figure = charts.counts(wells, contents["colours"], "Wells, without the controls")
    return figures.add("patterns", figure, "The wells of each pattern, on all plates")


def _courses(shown: Shown, plates: Sequence[str], figures: Figures) -> list[Drawn]:
    """The first plates' curves over time, as each measured them."""
    drawn = []
    for name in plates[:_COURSES_DRAWN]:
        if (courses := shown.courses(name)) and (panels := courses.panels):
            figure = course_charts.together(panels[:MOST_TOGETHER], courses)
            caption = f"{name}, as it was measured. Each band is a 95% interval."
            if panels[MOST_TOGETHER:]:
                caption += f" These are {MOST_TOGETHER} of its {len(panels)} curves."
            drawn.append(figures.add(f"time-course {name}", figure, "Curves over time", caption))
    return drawn


def _doubts(questions: pd.DataFrame) -> pd.DataFrame:
    """The first single wells to label. The groups have their own section."""
    return questions.loc[questions["novel_group"].isna()].head(_PICTURES)


def _conditions(tables: Mapping[str, pd.DataFrame]) -> pd.DataFrame | None:
    return for_reading(tables["conditions"]) if "conditions" in tables else None


def _wells_of(table: pd.DataFrame) -> list[tuple[str, str]]:
    return [*zip(table["plate"], table["well"], strict=True)]


def _hits(shown: Shown, hits: pd.DataFrame) -> pd.DataFrame:
    first = [*hits.columns[: hits.columns.get_loc("score_low")]]
    carried = [name for name in _of_plate_maps(shown, hits) if name not in first]
    unmeasured = charts.unmeasured(hits)
    columns = first + ["status"] * bool(unmeasured.any()) + carried
    listed = hits.loc[hits["hit"].eq(True) | unmeasured, columns]
    return listed.drop(columns="hit").sort_values("score", ascending=False, na_position="first")


def _of_plate_maps(shown: Shown, table: pd.DataFrame) -> list[str]:
    """The columns of a table of wells that come from the plate maps."""
    columns = {name_key(name): name for name in table.columns}
    found = (
        columns.get(name_key(f"{name} (plate map)"), columns.get(name_key(name)))
        for name in shown.carried
    )
    return [*dict.fromkeys(filter(None, found))]


def _patterns(shown: Shown, tables: Mapping[str, pd.DataFrame]) -> list[dict[str, Any]]:
    """For each class: its conditions, or else its wells, and pictures from several plates."""
    calls = tables["calls"]
    conditions = tables.get("conditions") if shown.spec else None
    if conditions is not None and shown.spec:
        columns = [
            *series_columns(shown.spec, []),
            *conditions.columns.intersection(["dose", "unit"]),
        ]
        # The row of all plates comes last.
        conditions = conditions.assign(_name=_joined(conditions, columns))
        conditions = conditions.drop_duplicates("_name", keep="last")
    patterns = []
    for name in shown.classes:
        wells = calls.loc[calls["call"] == name]
        sure = wells.loc[wells["status"].isin(SURE)]
        names = _names(shown, sure)
        if conditions is not None:
            is_sure = (conditions["call"] == name) & conditions["status"].isin(SURE)
            names = conditions.loc[is_sure, "_name"].tolist()
        pictured = sure if len(sure) else wells.loc[wells["status"] == "control"]
        pictured = pictured.sort_values("confidence", ascending=False, kind="stable")
        turns = pictured.groupby("plate").cumcount().to_numpy().argsort(kind="stable")
        patterns.append(
            {
                "name": name,
                "wells": len(sure),
                "uncertain": int((wells["status"] == "uncertain").sum()),
                "names": listing(names, _NAMES_LISTED),
                "examples": _pictures(shown, _wells_of(pictured.iloc[turns])),
            }
        )
    return patterns


def _groups(shown: Shown, tables: Mapping[str, pd.DataFrame]) -> list[dict[str, Any]]:
    calls = tables["calls"]
    largest = tables["groups"].sort_values("wells", ascending=False, kind="stable")
    return [
        {
            "number": (number := row["novel_group"]),
            "wells": row["wells"],
            "plates": row["plates"],
            "nearest": row["nearest"] if isinstance(row["nearest"], str) else None,
            "names": listing(
                _names(shown, calls.loc[calls["novel_group"] == number]), _NAMES_LISTED
            ),
            "examples": _pictures(shown, shown.groups[number]),
        }
        for row in largest.head(_GROUPS_SHOWN).to_dict("records")
    ]


def _names(shown: Shown, wells: pd.DataFrame) -> list[str]:
    """What the plate maps say of these wells, such as their genes, or else where they are."""
    columns = _of_plate_maps(shown, wells)
    if shown.spec:
        by = {*map(name_key, shown.spec.by)}
        columns = [name for name in columns if name_key(name) in by] or columns
    places = _joined(wells, ["plate", "well"])
    named = _joined(wells, columns[:2]) if columns else places
    return [*dict.fromkeys(name or place for name, place in zip(named, places, strict=True))]


def _joined(table: pd.DataFrame, columns: Sequence[str]) -> list[str]:
    rows = zip(*(table[name].tolist() for name in columns), strict=True)
    return [" ".join(entry(one) for one in row if not pd.isna(one)).strip() for row in rows]


def _pictures(shown: Shown, wells: Sequence[tuple[str, str]]) -> list[tuple[str, Example]]:
    found = ((plate, shown.looks(plate).pictures.get(well)) for plate, well in wells[:_PICTURES])
    return [(plate, picture) for plate, picture in found if picture]


def _called_again(grid: Grid, calls: pd.DataFrame) -> Grid:
    """A plate's map with the campaign's calls."""
    columns = ["call", "confidence", "status", "reason", "novel_group"]
    rows = calls.reindex(columns=columns).to_dict("records")

    def again(well: WellView) -> WellView:
        row = rows[well.number]
        if row["status"] == well.status and row["status"] not in ("called", "uncertain", "novel"):
            return well
        group = None if pd.isna(row["novel_group"]) else int(row["novel_group"])
        why = row["reason"] if isinstance(row["reason"], str) else ""
        return replace(
            well,
            call=row["call"] if isinstance(row["call"], str) else None,
            confidence=row["confidence"],
            status=row["status"],
            group=group,
            why=f"In group {group}." if group else why,
        )

    return replace(grid, rows=[(y, [one and again(one) for one in row]) for y, row in grid.rows])


def _heat_maps(
    grids: Mapping[str, Grid], tables: Mapping[str, pd.DataFrame], quantity: str, room: Room
) -> list[Drawn] | None:
    """Each plate's values, on one scale, if there is a readout."""
    if (wells := tables.get("wells")) is None:
        return None
    ends = value_range(wells["value"].tolist())
    pictures = []
    for name, grid in grids.items():
        values = wells["value"][wells["plate"] == name].tolist()
        figure = draw_heat(grid, values, ends, name, quantity or "")
        pictures.append(room.add(f"heat-map {name}", figure, f"The wells of {name}"))
    return pictures
