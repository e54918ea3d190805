"""The numbers to measure, and the gate that says which cells count."""

from collections.abc import Callable, Sequence
from typing import Any

from qtpy.QtWidgets import QComboBox, QWidget

from ...plan import Readout
from ..widgets import Text, button, column, row
from .draft import Review
from .section import Section, as_number, entry

_END_PX = 62


class _Name(QComboBox):
    """A name that is typed, or chosen from those on offer."""

    def __init__(self, tip: str, changed: Callable[[], object]) -> None:
        super().__init__(editable=True, insertPolicy=QComboBox.InsertPolicy.NoInsert)
        self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.setCompleter(None)  # pyright: ignore[reportArgumentType]
        self.setToolTip(tip)
        if typing := self.lineEdit():
            typing.setPlaceholderText("none")
        self.editTextChanged.connect(lambda _: changed())

    @property
    def name(self) -> str:
        """What it holds."""
        return self.currentText().strip()

    def offer(self, names: Sequence[str]) -> None:
        """List these, and keep what has been typed."""
        offered = ["", *names]
        if offered != [self.itemText(i) for i in range(self.count())]:
            typed = self.currentText()
            self.blockSignals(True)
            self.clear()
            self.addItems(offered)
            self.setEditText(typed)
            self.blockSignals(False)

    def wheelEvent(self, event: Any) -> None:
        event.ignore()


class _Range(QWidget):
    """One column of the gate, with its ends."""

    def __init__(self, changed: Callable[[], object]) -> None:
        super().__init__()
        self.column = _Name("A column of cells.csv. Only cells within its range count.", changed)
        self.least, self.most = entry("least", changed), entry("most", changed)
        for end in (self.least, self.most):
            end.setFixedWidth(_END_PX)
            end.setToolTip("Leave it empty for an open end")
        line = row(Text("Cells where", wrap=False), self.column, self.least, self.most)
        line.setStretch(1, 1)
        self.setLayout(line)

    @property
    def ends(self) -> list[float | str | None]:
        """The plan's range."""
        return [as_number(end.text()) for end in (self.least, self.most)]


class ReadoutSection(Section):
    """A line for each readout, and one for each column of the gate. An empty line is left out."""

    owns = ("readout", "cells_where")

    def __init__(self) -> None:
        super().__init__("Readouts")
        self.names: list[_Name] = []
        self.ranges: list[_Range] = []
        self._review = Review()
        self._name_lines, self._range_lines = column(), column()
        self.add_readout = button("Add a readout", self._add_name, "Measure it in the same images")
        self.add_gate = button("Add a gate", self._add_range, "Count only some of the cells")
        self.arrange(
            self._name_lines, self._range_lines, row(self.add_readout, self.add_gate, None)
        )
        self._add_name()

    def follow(self, review: Review) -> None:
        """Offer the readouts and the columns that the plan allows."""
        self._review = review
        shares = (str(Readout(share=name)) for name in dict.fromkeys(review.controls.values()))
        readouts = [*dict.fromkeys([*review.readouts, "cells", *shares])]
        for box in self.names:
            box.offer(readouts)
        for line in self.ranges:
            line.column.offer([*review.readouts])

    def _add_name(self) -> _Name:
        tip = "A column of cells.csv, cells for their number in a field, or the share of a class"
        box = _Name(tip, self._edit_readouts)
        box.setAccessibleName("Readout")
        self.names.append(box)
        self._name_lines.addWidget(box)
        self.follow(self._review)
        return box

    def _add_range(self) -> _Range:
        line = _Range(self._edit_gate)
        self.ranges.append(line)
        self._range_lines.addWidget(line)
        self.follow(self._review)
        return line

    def _edit_readouts(self) -> None:
        readouts = [Readout.from_words(box.name) for box in self.names if box.name]
        self.change(readout=readouts if len(readouts) > 1 else next(iter(readouts), None))

    def _edit_gate(self) -> None:
        ranges: dict[str, list[float | str | None]] = {}
        for line in self.ranges:
            if name := line.column.name:
                # A column on two lines has too many ends, and the plan refuses that.
                ranges.setdefault(name, []).extend(line.ends)
        self.change(cells_where=ranges or None)

    def _fill(self) -> None:
        for line in (*self.names, *self.ranges):
            line.hide()
            line.deleteLater()
        self.names, self.ranges = [], []
        given = self.keys.get("readout")
        try:
            for readout in given if isinstance(given, list) else filter(None, [given]):
                self._add_name().setEditText(str(Readout.model_validate(readout)))
        finally:
            if not self.names:
                self._add_name()
        for name, ends in (self.keys.get("cells_where") or {}).items():
            line = self._add_range()
            line.column.setEditText(str(name))
            for box, end in zip((line.least, line.most), ends, strict=True):
                box.setText("" if end is None else str(end).removesuffix(".0"))
