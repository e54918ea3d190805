"""What the report says of each well, and where on the plate map it goes."""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ..goals import CALLED
from ..ledger import FAILURES, total_s
from ..plan import Layout, listing
from ..plan.wells import ROWS
from ..quantities.gate import counted_observations
from ..results import SessionView
from ..stages.survey.outcomes import FOUND, MOVED
from ..stages.verdicts import HIT
from .colours import ink_on
from .wording import count, percent, treatment

MARKS = {
    "saturated": "▲",
    "out of focus": "≈",
    "too dim": "▽",
    "crowded": "#",
    "dirty": "*",
    "not measured": "!",
    "novel": "★",
    "mixed": "◐",
    "multiple": "+",
    "uncertain": "?",
    "not expressed": "○",
    "no cells": "∅",
    "junk": "×",
    "excluded": "–",
    "not imaged": "",
}
"""The statuses that need a look, most pressing first, with their marks on the plate map."""

SURE = ("called", "labelled")
"""The statuses of a well or a condition that has an answer, and is no control."""

_UNPLACED_A_ROW = 12


@dataclass(frozen=True)
class WellView:
    """A well's row of the calls, with its microscope time and any reason to look at it."""

    number: int
    name: str
    call: str | None
    confidence: float
    status: str
    fields: int
    cells: int | None
    """The cells in `counted_fields`. None where they were not counted, for want of nuclei."""
    counted_fields: int
    seen: bool
    """Whether any of its fields showed cells that could be measured."""
    seconds: float
    carried: Mapping[str, str]
    why: str
    group: int | None = None
    """The number of its novel group."""
    what: str = ""
    """What was done to it: its condition, or else the plate map's other entries."""

    value_status: str | None = None
    """Its status in `wells.csv`."""

    @property
    def is_known(self) -> bool:
        """Whether its class was given, not inferred."""
        return self.status in ("control", "labelled")

    @property
    def counts_as_call(self) -> bool:
        """Whether the legend counts it under its call. A novel well is only nearest to its own."""
        return not (self.group and self.why) or self.call == HIT

    @property
    def found(self) -> str:
        """Its fields, and the cells in them as far as they were counted."""
        fields = count(self.fields, "field")
        if self.cells is None:
            return f"{fields}; cells not counted"
        some = "" if self.counted_fields == self.fields else f"{self.counted_fields} of "
        return f"{count(self.cells, 'cell')} in {some}{fields}"

    def paint(self, colours: Mapping[str, str]) -> tuple[str, str]:
        """Its fill and its ink on the plate map. A call that is not to be relied on is pale."""
        colour = colours.get(self.call or "")
        if colour is None:
            return "#ECEEF1" if self.fields else "#FFFFFF", "#000000"
        return (f"{colour}66", "#000000") if self.status in MARKS else (colour, ink_on(colour))

    def mark(self, *, with_confidence: bool) -> str:
        """What is written on it on the plate map."""
        if with_confidence and self.group:
            return f"{MARKS['novel']}{self.group}"
        if self.status in MARKS or self.why:
            return MARKS.get(self.status, "!")
        if with_confidence and self.status == "called":
            return str(min(int(100 * self.confidence), 99))
        return ""


@dataclass(frozen=True)
class Grid:
    """The wells in rows. Without a plate there are no headings, and they are in list order."""

    headings: Sequence[int]
    rows: Sequence[tuple[str, Sequence[WellView | None]]]
    columns: int

    @property
    def has_room(self) -> bool:
        """Whether numbers can be read on the wells."""
        return self.columns <= 24

    def well(self, name: str) -> WellView:
        """The well of this name."""
        return next(well for _, row in self.rows for well in row if well and well.name == name)

    def in_use(self) -> "Grid":
        """Without the empty rows and columns around the wells."""
        places = [
            (y, x) for y, (_, row) in enumerate(self.rows) for x, one in enumerate(row) if one
        ]
        (top, left), (bottom, right) = np.min(places, axis=0), np.max(places, axis=0) + 1
        cut = [(heading, row[left:right]) for heading, row in self.rows[top:bottom]]
        return Grid(self.headings[left:right], cut, int(right - left))


def classes_shown(session: SessionView) -> list[str]:
    """The known classes, and then any call that is none of them, such as a screen's `hit`."""
    carried = session.state.started.plate_map.columns
    return [name[2:] for name in session.calls.columns if name[:2] == "p_" and name not in carried]


def screens_cells(session: SessionView) -> bool:
    """Whether it is a screen whose calls are the classes of cells, and so do not show its hits."""
    return {"hits", "cells"} <= session.state.tables.keys()


def hits_by_well(session: SessionView) -> pd.DataFrame:
    """`hits.csv` in the layout's order."""
    return session.hits.set_index("well").reindex(session.state.wells).reset_index()


def _doubts_on_targets(session: SessionView) -> dict[str, str] | None:
    """Where a close run checks its targets' class, a sentence for each well that has none sure."""
    if not session.state.started.survey or "chance" not in (targets := session.targets):
        return None
    return {
        str(well): "No target is confirmed: "
        + ", ".join(f"{times} {status}" for status, times in Counter(statuses).items())
        + "."
        for well, statuses in targets.groupby("well")["status"]
        if {*statuses}.isdisjoint((FOUND, MOVED))
    }


def describe_wells(session: SessionView) -> list[WellView]:
    """Every well, in the layout's order."""
    state, summary, classes = session.state, session.summary, classes_shown(session)
    seconds: dict[str, float] = defaultdict(float)
    faults: dict[str, Counter[str]] = defaultdict(Counter)
    for number, image in state.progress.images.items():
        seconds[image.well] += total_s(image.durations)
        quality = state.progress.quality.get(number, "ok")
        if quality not in ("ok", "empty") and number not in state.progress.superseded:
            faults[image.well][quality] += 1
    columns, conditions = state.started.plate_map.columns, state.started.plate_map.conditions
    # An earlier release recorded estimates as `cells`, so the counts are taken from the log.
    outcomes = counted_observations(state).outcomes
    (cells, counted_fields), seen = outcomes.cells(), outcomes.seen
    calls = session.calls
    grouped = calls["well"].isin([well for its in summary.get("novel_groups", ()) for well in its])
    groups = {
        calls.at[row, "well"]: int(calls.at[row, "novel_group"]) for row in np.flatnonzero(grouped)
    }
    values = _values_by_need(session)
    # The stage may be on its way to a control, or have left it out for a replicate.
    expects_controls = state.stopped is not None and values is None
    doubts = _doubts_on_targets(session)
    wells = []
    for number, found in enumerate(calls.to_dict("records")):
        row: dict[str, Any] = {str(key): value for key, value in found.items()}
        name = row["well"]
        why = _why(row, classes, summary, groups.get(name), seen=bool(seen[number]))
        if row["status"] == "control" and not row["fields"] and not expects_controls:
            why = ""
        if row["status"] == "uncertain" and screens_cells(session):
            why = ""  # Its answer is in hits.csv, and needs no classes of cells.
        if row["status"] == "no cells" and state.outcomes.seen[number] and not seen[number]:
            why = f"Its cells in {count(row['fields'], 'field')} all lie outside the gate."
        if doubts is not None and row["status"] in ("mixed", "called", "uncertain"):
            why = doubts.get(name, "")  # Its answer is its targets, and not their neighbours.
        if row.get("disagrees") is True:
            why = f"It disagrees with its replicates. {why}".strip()
        if values and values[number]["status"] in ("measured", "disagrees"):
            # A well between two classes is what a readout is for, and no cause for a look.
            own = values[number]["reason"]
            why = (
                own if isinstance(own, str) else why * (row["well"] in summary["suspect_controls"])
            )
        if values and values[number]["status"] == "unresolved":
            why = "A change is neither shown nor ruled out."
        if (
            row["status"] not in FAILURES
            and faults[name]
            and (why or 2 * faults[name].total() > row["fields"])
        ):
            lost = ", ".join(f"{times} {quality}" for quality, times in faults[name].items())
            why = f"{why} Images not learned from: {lost}.".strip()
        wells.append(
            WellView(
                number=number,
                name=name,
                call=row["call"] if isinstance(row["call"], str) else None,
                confidence=row["confidence"],
                status=row["status"],
                fields=row["fields"],
                cells=None if math.isnan(cells[number]) else int(cells[number]),
                counted_fields=int(counted_fields[number]),
                seen=bool(seen[number]),
                seconds=seconds[name],
                carried={column: values.get(name, "") for column, values in columns.items()},
                why=why,
                group=groups.get(name),
                value_status=values[number]["status"] if values else None,
                what=treatment(conditions[name])
                if name in conditions
                else listing(filter(None, (its.get(name) for its in columns.values())), 4),
            )
        )
    return wells


def _values_by_need(session: SessionView) -> list[dict[Any, Any]] | None:
    """Each well's row of `wells.csv`. Of several readouts, the first that has a fault there."""
    each = [view.wells.to_dict("records") for view in session.readouts.values()]
    if not each:
        return None
    return [
        next((row for row in rows if row["status"] != "measured"), rows[0])
        for rows in zip(*each, strict=True)
    ]


def most_in_need(wells: Sequence[WellView]) -> list[WellView]:
    """The wells that need a look: first those whose images failed, and then the controls."""
    statuses = dict.fromkeys((*FAILURES, "control", "labelled", *MARKS, "called"))
    order = {status: rank for rank, status in enumerate(statuses)}
    return sorted(
        (well for well in wells if well.why),
        key=lambda well: (order.get(well.status, 0), well.confidence if well.call else 1),
    )


def arrange(layout: Layout, wells: Sequence[WellView]) -> Grid:
    """The wells as they lie on the plate."""
    at = {(well.row, well.column): view for well, view in zip(layout.wells, wells, strict=True)}
    if layout.rows and layout.columns and (None, None) not in at:
        columns = range(layout.columns)
        rows = [(ROWS[r], [at.get((r, c)) for c in columns]) for r in range(layout.rows)]
        return Grid([column + 1 for column in columns], rows, layout.columns)
    width = min(len(wells), max(_UNPLACED_A_ROW, math.isqrt(2 * len(wells))))
    starts = range(0, len(wells), width)
    return Grid((), [(wells[i].name, wells[i : i + width]) for i in starts], width)


def _why(
    row: Mapping[str, Any],
    classes: Sequence[str],
    summary: Mapping[str, Any],
    group: int | None,
    *,
    seen: bool,
) -> str:
    """Why a well needs a look, or nothing if it does not."""
    call, second, fields = row["call"], row.get("second_call"), count(row["fields"], "field")
    screen = summary.get("screen", {})
    if lookalike := summary["suspect_controls"].get(row["well"]):
        return f"Marked {call}, but looks like {lookalike}. Check the plate map."
    # An earlier release recorded no reasons, and such a column is then the plate map's.
    if "answered" in summary and isinstance(row["reason"], str):
        return row["reason"]
    if row["well"] in screen.get("toxic", ()):
        return "Has under half the negatives' cells, and may be toxic."
    match row["status"]:
        case "control" if not row["fields"]:
            return "This control was never imaged, so it taught the classifier nothing."
        case "control" if not seen:
            return f"This control showed no usable cells in {fields}."
        case "novel" if row["well"] not in screen.get("hits", ()):
            nearest = f"Unlike every known class. The nearest is {call}." if classes else ""
            return f"In group {group}. {nearest}".strip() if group else nearest
        case "mixed" if isinstance(second, str):
            shares = percent(row["share"]), percent(row["second_share"])
            return f"Holds two populations: {call} ({shares[0]}) and {second} ({shares[1]})."
        case "multiple":
            return f"The same cells show both {call} and {second}."
        case "not expressed":
            return "Has cells, but no signal above the background."
        case "no cells":
            return f"No cells in {fields}."
        case "excluded" if row["fields"]:
            return "Excluded after it had been imaged. Nothing is learned from it."
        case "junk":
            return "Marked as junk."
        case "uncertain" if not seen:
            return f"Nothing could be measured in {fields}."
        case "uncertain" if len(classes) < 2:
            return "A call needs at least two classes. Label some wells."
        case "uncertain" if row["confidence"] >= CALLED:
            return "It may hold two populations, or cells with two locations."
        case "uncertain":
            odds = sorted(((row.get(f"p_{name}", 0), name) for name in classes), reverse=True)
            return f"Could be {' or '.join(f'{name} ({percent(p)})' for p, name in odds[:2])}."
    return ""
