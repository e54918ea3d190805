"""The rows of a time course that ask for bursts."""

from collections.abc import Callable, Mapping
from typing import Any

from qtpy.QtWidgets import QCheckBox, QWidget

from ...plan import Burst
from ..widgets import Text, column, panel, row
from .section import Number, entry

_USUAL = Burst(when="change").model_dump()


class BurstRows(QWidget):
    """The plan's `time.burst`. Each edit is reported to `changed`."""

    def __init__(self, changed: Callable[[], object]) -> None:
        super().__init__()
        self.wanted = QCheckBox("Film a field fast when a cell")
        self.wanted.setToolTip("The light stays on throughout a burst, and other visits wait")
        self.wanted.clicked.connect(lambda: (self._show_parts(), changed()))
        self.when = entry("changes, or enters this class", changed)
        self.channel = entry("the pattern's channel", changed)
        self.frames = Number(" frames", 1e5, changed)
        self.interval = Number(" ms", 1e6, changed)
        self.most = Number(" bursts", 1e5, changed)
        for box in (self.frames, self.most):
            box.setDecimals(0)
        pace = row(self.frames, Text("every", wrap=False), self.interval, None)
        extent = row(Text("At most", wrap=False), self.most, Text("of", wrap=False), self.channel)
        self._details = panel(column(pace, extent))
        self.setLayout(column(row(self.wanted, self.when), self._details))

    def keys(self) -> dict[str, Any] | None:
        """What has been typed, or None for no bursts."""
        if not self.wanted.isChecked():
            return None
        return {
            "when": self.when.text().strip() or "change",
            "frames": round(self.frames.value()),
            "interval_ms": self.interval.value(),
            "most": round(self.most.value()),
            "channel": self.channel.text().strip() or None,
        }

    def fill(self, given: Mapping[str, Any] | None) -> None:
        """Show a plan's."""
        keys = _USUAL | dict(given or {})
        self.wanted.setChecked(given is not None)
        self._show_parts()
        self.when.setText("" if keys["when"] == "change" else keys["when"])
        self.channel.setText(keys["channel"] or "")
        self.frames.setValue(keys["frames"])
        self.interval.setValue(keys["interval_ms"])
        self.most.setValue(keys["most"])

    def _show_parts(self) -> None:
        self.when.setEnabled(self.wanted.isChecked())
        self._details.setVisible(self.wanted.isChecked())
