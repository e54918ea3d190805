"""The page of Watch and Replay: the plate, the reason for the move, and the curve or a well."""

from dataclasses import replace

from qtpy.QtCore import Qt
from qtpy.QtWidgets import QComboBox, QSizePolicy, QStackedWidget, QWidget

from ..goals import goal_for
from ..report import wording
from ..report.wells import MARKS, WellView
from .charts import Chances, ErrorPlot
from .fields import plain
from .plate import Legend, Look, PlateView, class_looks
from .snapshot import Snapshot, Visit
from .widgets import Notice, Signal, Text, button, column, panel, row, scrolling

_GREY = "#888888"
_PALEST = 0.25


class Overview(QWidget):
    """Shows a snapshot, and says which field the canvas should show."""

    field_chosen = Signal()
    label_wanted = Signal(str)

    def __init__(self) -> None:
        super().__init__()
        self.snapshot: Snapshot | None = None
        self.heading, self.reason, self.notice = Text(bold=True), Text(), Notice()
        # The plate must not jump when a reason takes another line.
        self.reason.setFixedHeight(3 * self.fontMetrics().lineSpacing())
        self.reason.setAlignment(Qt.AlignmentFlag.AlignTop)
        self._notes = scrolling(column(self.notice, None))
        self._notes.setFixedHeight(4 * self.fontMetrics().lineSpacing() + 8)
        self.plate, self.legend, self.plot = PlateView(), Legend(), ErrorPlot()
        self.well_title, self.well_note, self.chances = Text(bold=True), Text(), Chances()
        self.fields = QComboBox()
        self.fields.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)
        self.fields.setToolTip("The field to show")
        self.back = button("Close", self.select, "Show the latest field and the plot again")
        self.label = button("Label", lambda: self.label_wanted.emit(self.plate.selected))
        top = row(self.well_title, self.fields, self.label, self.back)
        top.setStretch(0, 1)
        self._lower = QStackedWidget()
        self._lower.addWidget(self.plot)
        self._lower.addWidget(panel(column(top, self.chances, self.well_note, None)))
        self._lower.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self._lower.setFixedHeight(128)
        parts = self.heading, self.reason, self._notes, self.plate, self.legend, self._lower
        self.setLayout(column(*parts))
        self.plate.pressed.connect(lambda w: self.select(None if w == self.plate.selected else w))
        self.fields.activated.connect(lambda _: self.field_chosen.emit())

    @property
    def visit(self) -> Visit:
        """The chosen field of the chosen well, or else the latest one."""
        if self.snapshot is None:
            return ()
        if self.plate.selected is None:
            return self.snapshot.latest
        return self.snapshot.visits.get(self.plate.selected, {}).get(self.fields.currentData(), ())

    def select(self, well: str | None = None) -> None:
        """Show a well's fields and probabilities, or the plot."""
        self.plate.selected = well
        self.plate.update()
        self.fields.clear()
        self._lower.setCurrentIndex(well is not None)
        self._show_well()
        self.field_chosen.emit()

    def show_snapshot(self, snapshot: Snapshot, *, until_s: float, has_stage: bool) -> None:
        """Redraw everything. `has_stage` is whether the stage's place is worth marking."""
        before, self.snapshot = self.snapshot, snapshot
        if before is None or before.started is not snapshot.started:
            self.plate.set_layout(snapshot.started.layout)
            self.select()
        summary, decision = snapshot.summary, snapshot.decision
        error = summary["expected_error"]
        # With fewer than two classes nothing can be mistaken, which is no achievement.
        has_error = len(snapshot.classes) > 1
        facts = [wording.time(summary["seconds"]), wording.count(summary["images"], "image")]
        if (answered := summary.get("answered")) and answered["of"]:
            facts.insert(0, f"{answered['count']} of {answered['of']} {answered['unit']} answered")
        facts += [f"expected error {wording.percent(error, 1)}"] if has_error else []
        self.heading.setText("  ·  ".join(facts))
        reason, notes = _reason(snapshot), "\n".join(_notes(snapshot))
        self.reason.setText(reason)
        self.reason.setToolTip(plain(reason))
        self.notice.say(notes)
        self._notes.setVisible(bool(notes))
        looks = class_looks(snapshot.classes)
        stage = decision.well if decision and has_stage else None
        self.plate.set_looks({well.name: _look(well, looks) for well in snapshot.wells}, stage)
        statuses = {well.status for well in snapshot.wells} - {"uncertain", "not imaged"}
        self.legend.set_entries(
            [
                *((look, name) for name, look in looks.items()),
                (Look(_GREY, square=True), "control or label"),
                (Look(_GREY, _PALEST), "faint: less sure"),
                *((Look(text=mark), name) for name, mark in MARKS.items() if name in statuses),
                *([(None, "stage")] if stage else []),
            ]
        )
        target = snapshot.started.plan.stop.expected_error
        self.plot.set_curve(snapshot.curve if has_error else (), target, until_s)
        self._show_well()

    def _show_well(self) -> None:
        snapshot, name = self.snapshot, self.plate.selected
        if snapshot is None or name is None:
            return
        well = next(well for well in snapshot.wells if well.name == name)
        self.well_title.setText(f"{name}: {well.status}")
        self.well_note.setText(f"{well.found}. {well.why}".strip())
        looks = class_looks(snapshot.classes)
        self.chances.set_bars(list(zip(snapshot.chances[name], looks, looks.values(), strict=True)))
        fields = list(snapshot.visits.get(name, {}))
        if fields != [self.fields.itemData(i) for i in range(self.fields.count())]:
            chosen = self.fields.currentData()
            self.fields.clear()
            for field in fields:
                self.fields.addItem(f"field {field}", field)
            visits = snapshot.visits.get(name, {}).items()
            good = [
                f for f, visit in visits if all(i.number not in snapshot.spoiled for i in visit)
            ]
            chosen = chosen if chosen in fields else next(iter(good), None)
            self.fields.setCurrentIndex(max(self.fields.findData(chosen), 0))
        self.fields.setVisible(bool(fields))
        self.label.setVisible(bool(fields) and goal_for(snapshot.started.plan).unit == "well")


def _look(well: WellView, looks: dict[str, Look]) -> Look:
    mark = MARKS.get(well.status, "") + str(well.group or "")
    if well.call not in looks or well.status == "junk":
        return Look(text=mark, tip=well.why if well.group else well.status)
    look = looks[well.call]
    if well.is_known:
        tip = f"{well.call} ({well.status}) {well.why}"
        return replace(look, square=True, text="!" if well.why else look.text, tip=tip)
    return replace(
        look,
        # Most calls end above 80%, so that is where the shades should differ.
        strength=_PALEST + (1 - _PALEST) * well.confidence**4,
        text=look.text if well.status in ("called", "uncertain") else mark,
        tip=f"{well.call}, {wording.percent(well.confidence)} ({well.status})",
    )


def _reason(snapshot: Snapshot) -> str:
    if stopped := snapshot.stopped:
        if "answered" in snapshot.summary and not _fault(snapshot):
            return snapshot.summary["message"]
        counts = ", ".join(f"{n} {status}" for status, n in snapshot.summary["statuses"].items())
        return f"{'The run broke off.' if _fault(snapshot) else stopped.message} Wells: {counts}."
    if snapshot.paused:
        return "Paused. The shutters are closed."
    if decision := snapshot.decision:
        return f"{decision.well}, field {decision.field}, {decision.channel}: {decision.reason}"
    return "Nothing has been imaged yet."


def _fault(snapshot: Snapshot) -> str:
    if snapshot.stopped and snapshot.stopped.reason in ("error", "instrument", "controls"):
        return snapshot.stopped.message
    return snapshot.paused.message if snapshot.paused else ""


def _notes(snapshot: Snapshot) -> list[str]:
    notes = [fault] if (fault := _fault(snapshot)) else []
    if len(snapshot.classes) < 2 and snapshot.visits:
        notes.append("Calls need at least two classes. Name some under Label.")
    return notes + (snapshot.summary["notes"] if snapshot.stopped else [])
