"""What the operator is asked before a real rig moves. Enter and Escape both cancel."""

from qtpy.QtCore import Qt
from qtpy.QtGui import QFontDatabase
from qtpy.QtWidgets import QDialog, QDialogButtonBox, QPlainTextEdit, QWidget

from .widgets import Text, column


class _Question(QDialog):
    def __init__(self, title: str, yes: str, shown: list[QWidget], parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle(title)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        buttons = QDialogButtonBox()
        self.agree = buttons.addButton(yes, QDialogButtonBox.ButtonRole.AcceptRole)
        self.cancel = buttons.addButton("Cancel", QDialogButtonBox.ButtonRole.RejectRole)
        self.agree.setAutoDefault(False)
        self.cancel.setDefault(True)
        buttons.accepted.connect(self.accept)
        buttons.rejected.connect(self.reject)
        self.setLayout(column(*shown, buttons, margin=10))
        self.cancel.setFocus()


class Confirmation(_Question):
    """Shows what a real rig is about to do."""

    def __init__(self, what: str, forecast: str, parent: QWidget) -> None:
        lines = QPlainTextEdit(forecast, readOnly=True)
        lines.setFont(QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont))
        warning = Text(
            f"{what} The stage will move and the light will come on. Check that the plate is "
            "seated, and that nothing is in the objective's way.",
            bold=True,
        )
        super().__init__("Move the microscope?", "Move the stage", [warning, lines], parent)
        self.forecast = lines
        self.resize(760, 380)


class Request(_Question):
    """Asks for something that only a person may do, such as changing the objective."""

    def __init__(self, task: str, parent: QWidget) -> None:
        words = Text(task, bold=True)
        super().__init__("At the microscope", "Done", [words], parent)
        self.task = words
        self.resize(480, 120)
