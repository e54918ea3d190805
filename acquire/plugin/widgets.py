"""Small parts that the pages share. `Signal` is here as type checkers cannot find it in qtpy."""

from collections.abc import Callable
from pathlib import Path

from qtpy.QtCore import Qt
from qtpy.QtCore import Signal as Signal  # pyright: ignore[reportPrivateImportUsage]
from qtpy.QtGui import QColor, QPalette
from qtpy.QtWidgets import (
    QBoxLayout,
    QFileDialog,
    QFrame,
    QLabel,
    QLayout,
    QPushButton,
    QScrollArea,
    QSizePolicy,
    QWidget,
)

Item = QWidget | QLayout | None
"""None is a gap that stretches."""


class Text(QLabel):
    """Words that wrap, and are never read as markup."""

    def __init__(self, text: str = "", *, bold: bool = False, wrap: bool = True) -> None:
        super().__init__()
        self.setTextFormat(Qt.TextFormat.PlainText)
        self.setText(text)
        if wrap:
            self.setWordWrap(True)
            self.setMinimumWidth(1)  # a long path must not widen the dock
        if bold:
            self.setStyleSheet("font-weight: bold")


class Notice(Text):
    """A problem or warning, which takes no room while there is none."""

    def __init__(self) -> None:
        super().__init__()
        self.setStyleSheet(
            "border-left: 3px solid #EE7733; background: rgba(238, 119, 51, 40); padding: 3px"
        )
        self.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.hide()

    def say(self, text: str) -> None:
        """Show this, or nothing."""
        self.setText(text)
        self.setVisible(bool(text))


def button(text: str, action: Callable[[], object], tip: str = "") -> QPushButton:
    """A button that calls `action` without arguments."""
    made = QPushButton(text.replace("&", "&&"))
    made.setToolTip(tip)
    made.clicked.connect(lambda: action())
    return made


def row(*items: Item, margin: int = 0) -> QBoxLayout:
    """Items from left to right."""
    return _box(QBoxLayout.Direction.LeftToRight, items, margin)


def column(*items: Item, margin: int = 0) -> QBoxLayout:
    """Items from top to bottom."""
    return _box(QBoxLayout.Direction.TopToBottom, items, margin)


def _box(direction: QBoxLayout.Direction, items: tuple[Item, ...], margin: int) -> QBoxLayout:
    box = QBoxLayout(direction)
    box.setContentsMargins(margin, margin, margin, margin)
    box.setSpacing(4)
    for item in items:
        if item is None:
            box.addStretch(1)
        elif isinstance(item, QWidget):
            box.addWidget(item)
        else:
            box.addLayout(item)
    return box


def panel(layout: QLayout) -> QWidget:
    """A layout as a widget, so that it can be hidden or disabled as one."""
    made = QWidget()
    made.setLayout(layout)
    return made


def scrolling(layout: QLayout) -> QScrollArea:
    """A layout that scrolls downwards if it is too tall."""
    area = QScrollArea(widgetResizable=True)
    area.setFrameShape(QFrame.Shape.NoFrame)
    area.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
    content = panel(layout)
    content.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
    area.setWidget(content)
    return area


def empty(layout: QLayout) -> None:
    """Delete a layout's widgets."""
    while (item := layout.takeAt(0)) is not None:
        if (widget := item.widget()) is not None:
            widget.hide()
            widget.deleteLater()


def ink(widget: QWidget, strength: float = 1.0) -> QColor:
    """The theme's text colour, faded towards its background."""
    return faded(widget, widget.palette().color(QPalette.ColorRole.WindowText), strength)


def faded(widget: QWidget, colour: QColor, strength: float) -> QColor:
    """A colour between the theme's background (0) and `colour` (1)."""
    ground = widget.palette().color(QPalette.ColorRole.Window)
    ends = ((one.red(), one.green(), one.blue()) for one in (ground, colour))
    return QColor(*(round(a + strength * (b - a)) for a, b in zip(*ends, strict=True)))


def choose_path(
    parent: QWidget,
    title: str,
    then: Callable[[Path], object],
    *,
    files: str | None = None,
    save_as: Path | None = None,
) -> None:
    """Ask for a folder, for one of `files` or for a name to save as. A run goes on meanwhile."""
    dialog = QFileDialog(parent, title)
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    if files is not None:
        dialog.setNameFilters([files, "All files (*)"])
    if save_as is not None:
        dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
        if files is not None:
            dialog.setDefaultSuffix(save_as.suffix)
        else:  # The caller gives the name its ending, and never overwrites.
            dialog.setOption(QFileDialog.Option.DontConfirmOverwrite)
        dialog.selectFile(str(save_as))
    else:
        modes = QFileDialog.FileMode
        dialog.setFileMode(modes.Directory if files is None else modes.ExistingFile)
    dialog.accepted.connect(lambda: then(Path(dialog.selectedFiles()[0])))
    dialog.open()
