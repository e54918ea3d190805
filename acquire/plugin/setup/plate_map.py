"""The plate map: one file, whose columns name the controls and what was done to each well."""

from collections.abc import Callable, Collection
from pathlib import Path
from typing import Any

from qtpy.QtWidgets import QFormLayout

from ...plan.sheets import WORKBOOKS
from ...plan.tables import header_key
from ..widgets import Notice, Text, button, choose_path, column, panel, row
from .draft import Review, group_of
from .section import Choice, Section, entry

_FILES = "Plate maps (*.csv *.tsv *.txt *.xlsx)"
_NO_CONTROLS = "\0"


class _Column(Choice):
    """One of a file's columns, or none."""

    def __init__(self, tip: str, chosen: Callable[[], object]) -> None:
        super().__init__({}, lambda _: chosen())
        self.setToolTip(tip)

    @property
    def name(self) -> str:
        """The chosen column."""
        return self.currentData() or ""

    def offer(self, columns: Collection[str], chosen: object, unset: dict[str, str]) -> None:
        """List these below the `unset` entries. A plan may spell the chosen one otherwise."""
        options = unset | {name: name for name in columns}
        if [*options] != [self.itemData(index) for index in range(self.count())]:
            self.clear()
            for value, text in options.items():
                self.addItem(text, value)
        typed = str(chosen or "")
        alike = (name for name in columns if typed and header_key(name) == header_key(typed))
        self.show_value(typed if typed in options else next(alike, typed))


class PlateMapSection(Section):
    """The plan's `conditions`, and the file and the column of its `labels`.

    Attributes
    ----------
    file
        The plate map. It is kept here while none of its columns is in use.
    """

    owns = ("conditions", "plate_name")

    def __init__(self) -> None:
        super().__init__("Plate map")
        self.file = ""
        self._review = Review()
        self._is_new = False
        self.load = button("Load…", self._choose, "Genes, compounds, doses or controls by well")
        self.clear = button("Clear", self._clear, "Go without a plate map")
        self._name = Text()
        self.plate_name = entry("plate's name", self._rename)
        self.plate_name.setToolTip("The report's title. It also picks a plate in a map of several.")
        self.plate_name.setFixedWidth(110)
        self.sheet = entry("any that fits", self._edit_sheet)
        self.classes = _Column("The column that gives each control well its class", self._control)
        self.by = [self._new_by()]
        self.dose = _Column("The column of doses, for curves and EC50s", self._edit)
        self.within = _Column("Compare a well only with untreated ones that share this", self._edit)
        self._by_lines = column(*self.by)
        self._form = QFormLayout()
        self._form.setContentsMargins(0, 0, 0, 0)
        self._form.addRow("Sheet", self.sheet)
        self._form.addRow("Controls' class", self.classes)
        self._form.addRow("Gene or compound", self._by_lines)
        self._form.addRow("Dose", self.dose)
        self._form.addRow("Compare for each", self.within)
        self._columns = panel(self._form)
        self.understood = Text()
        self.understood.hide()
        self.doubts = Notice()
        top = row(self.load, self._name, self.clear, self.plate_name)
        top.setStretch(1, 1)
        self.arrange(top, self._columns, self.understood, self.doubts)

    def forget(self) -> None:
        """Let go of the file, for another plan."""
        self.file = ""
        self.sheet.clear()

    def follow(self, review: Review) -> None:
        """Offer the file's columns, and show the layout as it is understood."""
        self._review = review
        head, *lines = str(review.conditions or "").split("\n")
        self.understood.setText("\n".join([f"{head}.", *(f"• {line}" for line in lines)]))
        self.understood.setVisible(bool(head))
        notes = [f"Note: {note}" for note in review.condition_notes]
        self.doubts.say("\n".join([*notes, *review.map_problems]))
        if self._is_new and review.columns:
            self._is_new = False
            self._use_plain_columns()
        self.fill(self.keys)

    def keep_layout(self) -> None:
        """The conditions keep their file when the controls are painted over it."""
        if self.file and self._conditions and not self._conditions.get("file"):
            self.change(conditions=self._conditions | self.source)

    def _use_plain_columns(self) -> None:
        """A column that is called class or label holds the controls, as on the command line."""
        named = [name for name in self._review.columns if header_key(name) in ("class", "label")]
        if len(named) == 1 and not self._labels.get("column"):
            self.change(labels=self.source | {"column": named[0]})

    def _new_by(self) -> _Column:
        return _Column("Wells that are alike in all of these columns are replicates", self._edit)

    @property
    def _labels(self) -> dict[str, Any]:
        return group_of(self.keys, "labels", "file")

    @property
    def _conditions(self) -> dict[str, Any]:
        return group_of(self.keys, "conditions", "by")

    @property
    def source(self) -> dict[str, str]:
        """The keys that name the plate map, if there is one."""
        named = {"file": self.file, "sheet": self.sheet.text().strip()}
        return {key: value for key, value in named.items() if value and self.file}

    def _choose(self) -> None:
        choose_path(self, "A plate map", self._take, files=_FILES)

    def _take(self, path: Path) -> None:
        self.sheet.clear()
        self._is_new = True
        self._move_to(str(path))

    def _edit_sheet(self) -> None:
        self._move_to(self.file)

    def _move_to(self, file: str) -> None:
        """Read the columns that are in use from this file, or from another sheet of it."""
        has_controls = self._labels.get("file") == self.file
        self.file = file
        edits = {}
        for key, given in (("conditions", self._conditions), ("labels", self._labels)):
            if given and (key == "conditions" or has_controls):
                edits[key] = {k: v for k, v in given.items() if k != "sheet"} | self.source
        self.change(**edits)
        self.fill(self.keys)

    def _clear(self) -> None:
        painted = {"labels": {"wells": {}}} if self._labels.get("file") else {}
        self.forget()
        self.change(conditions=None, **painted)
        self.fill(self.keys)

    def _rename(self) -> None:
        self.change(plate_name=self.plate_name.text().strip() or None)

    def _control(self) -> None:
        if self.classes.name == _NO_CONTROLS:
            if self._labels.get("file"):
                self.change(labels={"wells": {}})
        elif self.classes.name:
            self.change(labels=self.source | {"column": self.classes.name})

    def _edit(self) -> None:
        by = [*dict.fromkeys(box.name for box in self.by if box.name)]
        chosen = {"by": by, "dose": self.dose.name, "within": self.within.name}
        keys = {key: value for key, value in (self._conditions | chosen).items() if value}
        self.change(conditions=keys | self.source if any(chosen.values()) else None)
        self.fill(self.keys)

    def _fill(self) -> None:
        labels = self._labels
        conditions = self._conditions
        if named := next((one for one in (conditions, labels) if one.get("file")), None):
            self.file = str(named["file"])
            if not self.sheet.hasFocus():
                self.sheet.setText(str(named.get("sheet") or ""))
        self._name.setText(Path(self.file).name)
        self.clear.setVisible(bool(self.file or conditions))
        self._columns.setVisible(bool(self.file or conditions))
        self._form.setRowVisible(self.sheet, Path(self.file).suffix.lower() in WORKBOOKS)
        if not self.plate_name.hasFocus():
            self.plate_name.setText(str(self.keys.get("plate_name") or ""))

        columns = self._review.columns
        unset = {_NO_CONTROLS: "none: paint them below"}
        if labels.get("file") == self.file and labels.get("column"):
            self.classes.offer(columns, labels["column"], unset)
        elif labels.get("file"):
            self.classes.offer(columns, "", {"": f"from {Path(labels['file']).name}"} | unset)
        else:
            self.classes.offer(columns, _NO_CONTROLS, unset)
        self.dose.offer(columns, conditions.get("dose"), {"": "none"})
        self.within.offer(columns, conditions.get("within"), {"": "the whole plate"})
        self._fill_by(conditions.get("by") or [])

    def _fill_by(self, given: Any) -> None:
        """A list for each column that is chosen, and one for a further column."""
        names = [*([given] if isinstance(given, str) else given), ""]
        while len(self.by) < len(names):
            self.by.append(self._new_by())
            self._by_lines.addWidget(self.by[-1])
        for index, box in enumerate(self.by):
            name = names[index] if index < len(names) else ""
            box.offer(self._review.columns, name, {"": "and no other" if index else "none"})
            box.setVisible(index < len(names))
