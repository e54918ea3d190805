"""A well's curve, with a slider and a button that play its visits on the canvas."""

from collections.abc import Sequence

from qtpy.QtCore import Qt, QTimer
from qtpy.QtWidgets import QSlider, QWidget

from ..report import wording
from ..report.course import Courses
from .curves import CurvePlots
from .snapshot import Visit
from .widgets import Signal, Text, button, column, row

_FRAME_MS = 150
_PLOT_PX = 78


class Movie(QWidget):
    """Chooses one of a field's visits. At the slider's end it follows the run.

    Attributes
    ----------
    is_waiting
        Set while the canvas has yet to show the chosen visit, so that playing skips none.
    """

    moved = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.is_waiting = False
        self._visits: Sequence[Visit] = ()
        self._well, self._courses = "", None
        self.plot, self.when = CurvePlots(_PLOT_PX), Text(wrap=False)
        self.when.setMinimumWidth(self.fontMetrics().horizontalAdvance("00 min 00 s"))
        self.slider = QSlider(Qt.Orientation.Horizontal)
        self.slider.setAccessibleName("Visit")
        self.slider.setMaximum(0)
        self.play = button("Play", self._toggle, "Show this field's visits one after another")
        self.setLayout(column(self.plot, row(self.play, self.slider, self.when)))
        self._timer = QTimer(self, interval=_FRAME_MS)
        self._timer.timeout.connect(self._advance)
        self.slider.valueChanged.connect(lambda _: self._moved())

    @property
    def visit(self) -> Visit:
        """The chosen visit."""
        return self._visits[self.slider.value()] if self._visits else ()

    def set_visits(self, well: str, visits: Sequence[Visit], courses: Courses | None) -> None:
        """Offer these, and stay at the same one unless that was the latest."""
        at_end = self.slider.value() == self.slider.maximum()
        self._well, self._visits, self._courses = well, visits, courses
        self.slider.blockSignals(True)
        self.slider.setMaximum(max(len(visits) - 1, 0))
        if at_end:
            self.slider.setValue(self.slider.maximum())
        self.slider.blockSignals(False)
        self._draw()

    def hideEvent(self, event: object) -> None:
        self._stop()

    def _draw(self) -> None:
        view = self._courses and self._courses.wells.get(self._well)
        time_s = min((image.exposed_s for image in self.visit), default=None)
        self.plot.set_curves([view] if view else [], self._courses, time_s)
        self.when.setText("" if time_s is None else wording.time(time_s))

    def _moved(self) -> None:
        self._draw()
        self.moved.emit()

    def _toggle(self) -> None:
        if self._timer.isActive():
            self._stop()
            return
        if self.slider.value() == self.slider.maximum():
            self.slider.setValue(0)
        self.play.setText("Stop")
        self._timer.start()

    def _stop(self) -> None:
        self._timer.stop()
        self.play.setText("Play")

    def _advance(self) -> None:
        if self.slider.value() == self.slider.maximum():
            self._stop()
        elif not self.is_waiting:
            self.slider.setValue(self.slider.value() + 1)
