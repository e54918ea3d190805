"""The page of Watch and Replay: the reason for the move, the results, and the error or a well."""

from collections.abc import Sequence
from dataclasses import replace

import pandas as pd
from qtpy.QtCore import QEvent, Qt
from qtpy.QtWidgets import QComboBox, QSizePolicy, QStackedWidget, QTabBar, QWidget

from ..goals import parts_for
from ..report import wording
from ..report.error import stated_error
from ..report.readout import error_target
from .charts import Chances, ErrorPlot
from .curves import CurvePlots
from .ending import how_it_ends
from .fields import Paths
from .following import Followed
from .looks import colourings
from .maps import MapOf, has_maps
from .movie import Movie
from .plate import Legend, PlateView, class_looks
from .snapshot import Snapshot, Visit
from .table import Tables
from .widgets import Notice, Signal, Text, button, column, panel, row, scrolling

_PLATE, _CURVES, _TABLE = range(3)
_MOST_LINES = 9
_MAP = -1
"""Stands for the survey's map among a well's fields."""


class Overview(QWidget):
    """Shows a snapshot, and says which field the canvas should show."""

    field_chosen = Signal()
    label_wanted = Signal(str)

    def __init__(self) -> None:
        super().__init__()
        self.snapshot: Snapshot | None = None
        self.heading, self.reason, self.notice = Text(bold=True), Text(), Notice()
        self.time_left = Text()
        self._track = 0
        """The chosen cell of the chosen field, or 0."""
        self.reason.setAlignment(Qt.AlignmentFlag.AlignTop)
        self.reason.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.message = scrolling(column(self.reason))
        self._notes = scrolling(column(self.notice, None))
        self.plate, self.legend, self.plot = PlateView(), Legend(), ErrorPlot()
        self.curves, self.table, self.views = CurvePlots(), Tables(), QTabBar()
        for name in ("Plate", "Curves", "Table"):
            self.views.addTab(name)
        self.views.setExpanding(False)
        self.views.setUsesScrollButtons(False)
        self.colour_by, self.table_of = QComboBox(), QComboBox()
        for choice in (self.colour_by, self.table_of):
            choice.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)
            choice.activated.connect(lambda _: self._show_view())
        self.readout = QComboBox()
        self.readout.setAccessibleName("Readout")
        self.readout.setSizeAdjustPolicy(
            QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon
        )
        self.readout.activated.connect(lambda _: self._choose_readout())
        self.readout.setMinimumContentsLength(6)
        self.readout.setToolTip("The readout to show")
        self._middle, self._stage = QStackedWidget(), None
        for view in (
            panel(column(self.plate, self.legend)),
            scrolling(column(self.curves, None)),
            self.table,
        ):
            self._middle.addWidget(view)
        self.well_title, self.well_note, self.chances = Text(bold=True), Text(), Chances()
        self.fields, self.movie = QComboBox(), Movie()
        self.fields.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)
        self.fields.setToolTip("The field to show")
        self.back = button("Close", self.select, "Show the latest field and the plot again")
        self.label = button("Label", lambda: self.label_wanted.emit(self.plate.selected))
        top = row(self.well_title, self.fields, self.label, self.back)
        top.setStretch(0, 1)
        self._lower = QStackedWidget()
        self._lower.addWidget(self.plot)
        self._lower.addWidget(panel(column(top, self.well_note, self.chances, self.movie, None)))
        self._lower.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self._lower.setFixedHeight(128)
        chooser = row(self.views, None, self.readout, self.colour_by, self.table_of)
        chooser.setStretchFactor(self.readout, 20)
        above = self.heading, self.time_left, self.message, self._notes
        layout = column(*above, chooser, self._middle, self._lower)
        layout.setStretchFactor(self._middle, 1)
        self.setLayout(layout)
        self.views.currentChanged.connect(lambda _: self._show_view())
        self.table.well_chosen.connect(self.select)
        self.plate.pressed.connect(lambda w: self.select(None if w == self.plate.selected else w))
        self.fields.activated.connect(lambda _: self._choose_field())
        self.movie.moved.connect(self.field_chosen.emit)

    @property
    def visit(self) -> Visit | MapOf | Followed:
        """The chosen field or the map of the chosen well, or else the latest field."""
        if self.snapshot is None:
            return ()
        if self.plate.selected is None:
            return self._with_tracks(self.snapshot.latest)
        if self.fields.currentData() == _MAP:
            return MapOf.at(self.snapshot, self.plate.selected)
        if self.snapshot.courses:
            return self._with_tracks(self.movie.visit)
        return self.snapshot.visits.get(self.plate.selected, {}).get(self.fields.currentData(), ())

    def _with_tracks(self, visit: Visit) -> Visit | Followed:
        assert self.snapshot is not None
        if not visit or not self.snapshot.started.plan.follows_cells:
            return visit
        cells = self.snapshot.single_cells
        tracks = cells.fields.get((visit[0].well, visit[0].field)) if cells else None
        burst = self.movie.burst if self.plate.selected else None
        frame = (burst.begun.number, self.movie.slider.value()) if burst else ()
        return Followed(visit, tracks, len(tracks.rows) if tracks else 0, self._track, *frame)

    def choose_cell(self, paths: Paths, track: int) -> None:
        """Show a cell's curve, and any burst that it set off. Without a track, its well's curve."""
        if not track and self.plate.selected is None:
            return
        is_new = track != self._track
        self._go_to(paths, paths.round)
        self._track = track
        self._show_well()
        if is_new:
            self.movie.show_burst_of(track)
        self.field_chosen.emit()

    def wind_to(self, paths: Paths, round: int) -> None:
        """Show another visit to the field on show."""
        self.movie.show_burst_of(0)
        self._go_to(paths, round)

    def _go_to(self, paths: Paths, round: int) -> None:
        if (self.plate.selected, self.fields.currentData()) != (paths.well, paths.field):
            self.select(paths.well)
            self.fields.setCurrentIndex(self.fields.findData(paths.field))
            self._show_well()
        self.movie.show_round(round)

    def select(self, well: str | None = None) -> None:
        """Show a well's fields and probabilities, or the plot."""
        self.plate.selected = well
        self._track = 0
        self.plate.update()
        self.fields.clear()
        self._lower.setCurrentIndex(well is not None)
        self._show_well()
        self.field_chosen.emit()

    def _choose_field(self) -> None:
        self._track = 0
        self._show_well()
        self.field_chosen.emit()

    def show_snapshot(self, snapshot: Snapshot, *, until_s: float, has_stage: bool) -> None:
        """Redraw everything. `has_stage` is whether the stage's place is worth marking."""
        self._offer_readouts([*snapshot.readouts])
        before = self.snapshot
        self.snapshot = snapshot = snapshot.of_readout(self.readout.currentText())
        if before is None or before.started is not snapshot.started:
            self.plate.set_layout(snapshot.started.layout)
            self.select()
            self._offer_views(snapshot)
        summary, decision = snapshot.summary, snapshot.decision
        error = summary["expected_error"]
        # With fewer than two classes nothing can be mistaken, which is no achievement.
        has_error = len(snapshot.classes) > 1 or "readout" in summary
        has_error &= not snapshot.started.plan.find
        facts = [wording.time(summary["seconds"]), wording.count(summary["images"], "image")]
        if (answered := summary.get("answered")) and answered["of"]:
            facts.insert(0, f"{answered['count']} of {answered['of']} {answered['unit']} answered")
        curves = [curve for one in snapshot.readouts.values() for curve in one.curves]
        stated = stated_error(summary, snapshot.classes, curves) if has_error else None
        if stated:
            facts.append(f"expected error {wording.percent(error, 1)}")
        self.heading.setText("  ·  ".join(facts))
        left = str(snapshot.remaining) if snapshot.remaining and has_stage else ""
        ending = how_it_ends(snapshot.started.plan, curves)
        self.time_left.setText(f"{left[:1].upper()}{left[1:]}. {ending}")
        self.time_left.setVisible(bool(left))
        reason, notes = _reason(snapshot), "\n".join(_notes(snapshot))
        self.reason.setText(reason)
        self.notice.say(notes)
        self._fit_message()
        self._notes.setVisible(bool(notes))
        self._stage = decision.well if decision and has_stage else None
        self._show_view()
        target = None if snapshot.courses else error_target(snapshot.started.plan)
        self.plot.meaning = stated.meaning if stated else ""
        self.plot.set_curve(snapshot.curve if stated else (), target, until_s)
        self._show_well()

    def resizeEvent(self, event: QEvent) -> None:
        self._fit_message()

    def _fit_message(self) -> None:
        """The plate must not jump when a reason takes another line. A closing message gets room."""
        line_px = self.fontMetrics().lineSpacing()
        width_px = self.width() - self.message.verticalScrollBar().sizeHint().width()
        needs_px = (
            self.reason.heightForWidth(width_px) if self.snapshot and self.snapshot.stopped else 0
        )
        self.message.setFixedHeight(min(max(needs_px + 2, 3 * line_px), _MOST_LINES * line_px))
        self._notes.setFixedHeight(
            min(max(self.notice.heightForWidth(width_px), 0) + 6, 4 * line_px + 8)
        )

    def _offer_readouts(self, names: list[str]) -> None:
        """The names can change in a run, where they are the shares of classes still being named."""
        if names != [self.readout.itemText(i) for i in range(self.readout.count())]:
            chosen = self.readout.currentText()
            self.readout.clear()
            self.readout.addItems(names)
            self.readout.setCurrentText(chosen)
        self.readout.setVisible(len(names) > 1)

    def _choose_readout(self) -> None:
        if self.snapshot is not None:
            self.snapshot = self.snapshot.of_readout(self.readout.currentText())
            if (by_readout := self.colour_by.findData("readout")) >= 0:
                self.colour_by.setCurrentIndex(by_readout)
            self._show_view()
            self._show_well()

    def _offer_views(self, snapshot: Snapshot) -> None:
        self.views.setTabVisible(
            _CURVES, "dose_response" in snapshot.tables or bool(snapshot.courses)
        )
        self.movie.setVisible(bool(snapshot.courses))
        for part in (self.chances, self.well_note):
            part.setVisible(not snapshot.courses)
        self._lower.setFixedHeight(140 if snapshot.courses else 128)
        self.colour_by.clear()
        for name in colourings(snapshot):
            self.colour_by.addItem(f"by {name}", name)
        self.table_of.clear()
        self.table_of.addItems([*snapshot.tables])
        self.views.setCurrentIndex(_PLATE)

    def _show_view(self) -> None:
        snapshot, view = self.snapshot, self.views.currentIndex()
        if snapshot is None:
            return
        self._middle.setCurrentIndex(view)
        self.colour_by.setVisible(view == _PLATE and self.colour_by.count() > 1)
        self.table_of.setVisible(view == _TABLE)
        if view == _PLATE:
            looks, entries = colourings(snapshot)[self.colour_by.currentData()](snapshot)
            tips = {
                one.name: f"{one.what}: " * bool(one.what) + looks[one.name].tip
                for one in snapshot.wells
            }
            self.plate.set_looks(
                {k: replace(look, tip=tips[k]) for k, look in looks.items()}, self._stage
            )
            self.legend.set_entries([*entries, *([(None, "stage")] if self._stage else [])])
        elif view == _CURVES:
            courses = snapshot.courses
            self.curves.set_curves(
                [*(courses.panels if courses else ()), *snapshot.curves], courses
            )
        else:
            self.table.show_table(snapshot.tables, self.table_of.currentText())

    def _show_well(self) -> None:
        snapshot, name = self.snapshot, self.plate.selected
        if snapshot is None or name is None:
            return
        well = next(well for well in snapshot.wells if well.name == name)
        status, facts = well.status, [well.what, well.found]
        if "wells" in snapshot.tables:
            own = snapshot.tables["wells"].iloc[well.number]
            value, low, high = (wording.entry(float(own[key])) for key in ("value", "low", "high"))
            status = f"{value} ({low} to {high})" if pd.notna(own["value"]) else own["status"]
        if snapshot.courses and name in snapshot.courses.wells:
            status = snapshot.courses.wells[name].finding
        self.well_title.setText(f"{name}: {status}")
        self.well_note.setText(f"{'. '.join(filter(None, facts))}. {well.why}".strip())
        looks = class_looks(snapshot.classes)
        self.chances.set_bars(list(zip(snapshot.chances[name], looks, looks.values(), strict=True)))
        maps = [_MAP] * has_maps(snapshot.started)
        fields = [*maps, *snapshot.visits.get(name, {})]
        if fields != [self.fields.itemData(i) for i in range(self.fields.count())]:
            chosen = self.fields.currentData()
            self.fields.clear()
            for field in fields:
                self.fields.addItem("survey map" if field == _MAP else f"field {field}", field)
            visits = snapshot.visits.get(name, {}).items()
            good = [
                f for f, visit in visits if all(i.number not in snapshot.spoiled for i in visit)
            ]
            chosen = chosen if chosen in fields else next(iter(maps + good), None)
            self.fields.setCurrentIndex(max(self.fields.findData(chosen), 0))
        self.fields.setVisible(bool(fields))
        movie = snapshot.movies.get(name, {}).get(self.fields.currentData(), ())
        self._show_movie(snapshot, name, self.fields.currentData(), movie)
        self.label.setVisible(
            name in snapshot.visits and parts_for(snapshot.started.plan).unit == "well"
        )

    def _show_movie(
        self, snapshot: Snapshot, well: str, field: int, visits: Sequence[Visit]
    ) -> None:
        """The chosen cell's curve, or else the well's."""
        view = snapshot.courses.wells.get(well) if snapshot.courses else None
        cells, limits = snapshot.single_cells, None
        if self._track and cells and (well, field) in cells.fields:
            view = cells.view(well, field, self._track)
            limits = cells.limits(well, field, view)
            self.well_title.setText(f"{well}, {view.name}: {view.finding or 'not seen yet'}")
        bursts = [
            one for one in snapshot.bursts if (one.begun.well, one.begun.field) == (well, field)
        ]
        self.movie.set_visits(visits, bursts)
        self.movie.set_curve(view, snapshot.courses, limits)


def _reason(snapshot: Snapshot) -> str:
    if snapshot.paused and snapshot.paused.task == "objective":
        return "The survey is done. A well's map still takes clicks. Resume when the lens is ready."
    if stopped := snapshot.stopped:
        if "answered" in snapshot.summary and not _fault(snapshot):
            saving = f" It took {snapshot.saving}" if snapshot.saving else ""
            return f"{snapshot.summary['message']} {snapshot.gate}".strip() + saving
        counts = ", ".join(f"{n} {status}" for status, n in snapshot.summary["statuses"].items())
        return f"{'The run broke off.' if _fault(snapshot) else stopped.message} Wells: {counts}."
    if snapshot.paused:
        return "Paused. The shutters are closed."
    if snapshot.filming:
        return snapshot.filming.describe()
    if waiting := snapshot.waiting:
        return f"The shutters are closed until the next visit, at {wording.time(waiting.until_s)}."
    if decision := snapshot.decision:
        return f"{decision.well}, field {decision.field}, {decision.channel}: {decision.reason}"
    return "Nothing has been imaged yet."


def _fault(snapshot: Snapshot) -> str:
    if snapshot.stopped and snapshot.stopped.reason in ("error", "instrument", "controls"):
        return snapshot.stopped.message
    if snapshot.paused:
        return snapshot.paused.message
    return snapshot.waiting.warning if snapshot.waiting and not snapshot.stopped else ""


def _notes(snapshot: Snapshot) -> list[str]:
    notes = [fault] if (fault := _fault(snapshot)) else []
    if (
        len(snapshot.classes) < 2
        and snapshot.visits
        and "hits" not in snapshot.tables
        and parts_for(snapshot.started.plan).needs_controls
    ):
        notes.append("Calls need at least two classes. Name some under Label.")
    if snapshot.stopped:
        return notes + snapshot.summary["notes"]
    return [*notes, *filter(None, [snapshot.summary.get("survey", {}).get("warning")])]
