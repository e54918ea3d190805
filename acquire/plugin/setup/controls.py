"""The control wells: painted onto the plate, or as the plate map has them."""

from dataclasses import replace

from qtpy.QtWidgets import QButtonGroup, QComboBox, QRadioButton

from ...plan import name_key
from ..plate import Legend, Look, PlateView, class_looks
from ..widgets import Notice, button, row
from .draft import Review
from .section import Section


class ControlSection(Section):
    """A plate to paint on. A click paints a well, and a drag a box of them."""

    owns = ("labels", "exclude")

    def __init__(self) -> None:
        super().__init__("Controls")
        self.controls: dict[str, str] = {}
        self.excluded: set[str] = set()
        self._before: tuple[dict[str, str], set[str]] = {}, set()
        self._classes: list[str] = []
        self.paint, self.erase = QRadioButton("Paint"), QRadioButton("Erase")
        self.exclude = QRadioButton("Exclude")
        self.exclude.setToolTip("The stage never visits or crosses an excluded well")
        brushes = QButtonGroup(self)
        for brush in (self.paint, self.erase, self.exclude):
            brushes.addButton(brush)
        self.paint.setChecked(True)
        self.name = QComboBox(editable=True, insertPolicy=QComboBox.InsertPolicy.NoInsert)
        self.name.setSizeAdjustPolicy(
            QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon
        )
        self.name.setCompleter(None)  # pyright: ignore[reportArgumentType] - "nucle" is no "nucleus"
        self.name.editTextChanged.connect(lambda _: self.paint.setChecked(True))
        if typing := self.name.lineEdit():
            typing.setPlaceholderText("class")
        self.clear = button("Clear", self._clear, "Take every control off the plate")
        self.plate = PlateView()
        self.legend = Legend()
        self.plate.setFixedHeight(215)
        tools = row(self.paint, self.name, self.erase, self.exclude, self.clear)
        tools.setStretch(1, 1)
        self.doubts = Notice()
        self.arrange(tools, self.plate, self.legend, self.doubts)
        self.plate.began.connect(self._begin)
        self.plate.dragged.connect(self._stroke)

    def follow(self, review: Review) -> None:
        """Show the wells and controls as the run will read them."""
        self.controls, self.excluded = dict(review.controls), set(review.excluded)
        self.plate.set_layout(review.layout)
        self.doubts.say("\n".join(f"Note: {note}" for note in review.label_notes))
        self._draw()

    def _clear(self) -> None:
        self.change(labels={"wells": {}})
        self.controls = {}
        self._draw()

    def _begin(self) -> None:
        self._before = dict(self.controls), set(self.excluded)

    def _stroke(self, wells: list[str]) -> None:
        typed = self.name.currentText().strip()
        if self.paint.isChecked() and not typed:
            self.problems.say("Type a class beside Paint first, such as nucleus.")
            self.name.setFocus()
            return
        controls, excluded = dict(self._before[0]), self._before[1] - set(wells)
        if self.exclude.isChecked():
            excluded |= set(wells)
        elif self.paint.isChecked():
            name = next((one for one in self._classes if name_key(one) == name_key(typed)), typed)
            controls |= dict.fromkeys(wells, name)
        else:
            controls = {well: name for well, name in controls.items() if well not in wells}
        if controls != self.controls:
            self.change(labels={"wells": controls})
        if excluded != self.excluded:
            self.change(exclude=sorted(excluded) or None)
        self.controls, self.excluded = controls, excluded
        self._draw()

    def _draw(self) -> None:
        looks = class_looks(list(dict.fromkeys(self.controls.values())))
        looks = {name: replace(look, square=True, tip=name) for name, look in looks.items()}
        crossed = Look(text="×", tip="excluded")
        wells = {well: looks[name] for well, name in self.controls.items()}
        self.plate.set_looks(wells | dict.fromkeys(self.excluded, crossed))
        entries = [(look, name) for name, look in looks.items()]
        self.legend.set_entries(entries + [(crossed, "excluded")] * bool(self.excluded))
        if list(looks) != self._classes:
            self._classes, typed = list(looks), self.name.currentText()
            self.name.blockSignals(True)
            self.name.clear()
            self.name.addItems(self._classes)
            self.name.setEditText(typed)
            self.name.blockSignals(False)

    def _fill(self) -> None:
        """The wells are drawn by `follow`, once the plan has been read."""
