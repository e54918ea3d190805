"""One group of settings in the form, with room for its problems."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from typing import Any, ClassVar

from qtpy.QtCore import Qt
from qtpy.QtGui import QWheelEvent
from qtpy.QtWidgets import QAbstractSpinBox, QComboBox, QDoubleSpinBox, QLineEdit, QWidget

from ..widgets import Item, Notice, Signal, Text, column
from .draft import Keys, Review

ONLY_ASKS = "Nothing moves, unless the rig file has a configuration to load."


class Section(QWidget):
    """Shows some of a plan's keys. It reports only what the user changes, so the rest is kept."""

    owns: ClassVar[tuple[str, ...]]
    """The keys whose problems show here."""
    edited = Signal(object)
    """New values by key. None removes a key."""

    def __init__(self, title: str) -> None:
        super().__init__()
        self.keys: Keys = {}
        self.problems = Notice()
        self._title = Text(title, bold=True)
        self._filling = False

    def arrange(self, *items: Item) -> None:
        """Put the title above these, and the problems below."""
        self.setLayout(column(self._title, *items, self.problems))

    def fill(self, keys: Keys) -> None:
        """Show a plan. A value of the wrong kind is left out, and its problem says why."""
        self.keys, self._filling = keys, True
        try:
            with suppress(AttributeError, KeyError, OverflowError, TypeError, ValueError):
                self._fill()
        finally:
            self._filling = False

    def follow(self, review: Review) -> None:
        """Show what has been learned about the draft, if any of that belongs here."""

    @property
    def is_in_use(self) -> bool:
        """Whether the plan sets anything here, so that the section should not be folded away."""
        return any(self.keys.get(key) for key in self.owns)

    def change(self, **values: Any) -> None:
        """Report the user's edit."""
        if not self._filling:
            self.edited.emit(values)

    def _fill(self) -> None:
        raise NotImplementedError


class Choice(QComboBox):
    """A list that the mouse wheel scrolls past, since a slip would change the plan."""

    def __init__(self, options: dict[str, str], chosen: Callable[[str], object]) -> None:
        super().__init__()
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.setMinimumContentsLength(6)
        for value, text in options.items():
            self.addItem(text, value)
        self.activated.connect(lambda _: chosen(self.currentData()))

    def show_value(self, value: str, text: str | None = None) -> None:
        """Show a value, and add it if it is not on offer."""
        if self.findData(value) < 0:
            self.insertItem(0, text or value, value)
        self.setCurrentIndex(self.findData(value))

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()


class Number(QDoubleSpinBox):
    """A number that the mouse wheel scrolls past. At 0 it reads `unset`, if that is given."""

    def __init__(
        self, unit: str, most: float, changed: Callable[[], object], *, unset: str = ""
    ) -> None:
        super().__init__()
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setButtonSymbols(QAbstractSpinBox.ButtonSymbols.NoButtons)
        self.setDecimals(3)
        self.setRange(0, most)
        self.setSuffix(unit)
        self.setSpecialValueText(unset)
        self.setFixedWidth(92)
        self.valueChanged.connect(lambda _: changed())

    def textFromValue(self, value: float) -> str:
        return f"{value:.10g}"

    def validate(self, text: str, position: int) -> Any:
        # Qt would take 0,5 for 5 in one locale, and 0.5 for 5 in another.
        point = self.locale().decimalPoint()
        return super().validate(text.replace(".", point).replace(",", point), position)

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()


def entry(hint: str, changed: Callable[[], object]) -> QLineEdit:
    """A line of text that reports each keystroke."""
    made = QLineEdit(placeholderText=hint)
    made.setAccessibleName(hint)
    made.textEdited.connect(lambda _: changed())
    return made


def as_number(text: str) -> float | str | None:
    """What was typed. What is no number stays as it is, for the plan or the rig to say why."""
    try:
        return float(text)
    except ValueError:
        return text.strip() or None


def show_problems(
    problems: Iterable[str],
    sections: Sequence[Section],
    elsewhere: Notice,
    key_of: Callable[[str], str],
) -> Notice | None:
    """Put each problem under the section that owns its key. Returns the first notice with one."""
    homes = {key: section.problems for section in sections for key in section.owns}
    found: dict[Notice, list[str]] = {notice: [] for notice in (*homes.values(), elsewhere)}
    for problem in problems:
        found[homes.get(key_of(problem), elsewhere)].append(problem)
    for notice, its in found.items():
        notice.say("\n".join(its))
    return next((notice for notice, its in found.items() if its), None)
