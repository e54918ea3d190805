"""A well's curve or a cell's, with a slider and a button that play its visits."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from qtpy.QtCore import Qt, QTimer
from qtpy.QtWidgets import QComboBox, QSlider, QWidget

from ..ledger import TakenBurst
from ..report import wording
from ..report.course import Courses, CourseView
from .curves import CurvePlots
from .snapshot import Visit
from .widgets import Signal, Text, button, column, row

_FRAME_MS = 150
_PLOT_PX = 78


class Movie(QWidget):
    """Chooses one of a field's visits, or a frame of one of its bursts.

    At the last visit it follows the run.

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
        self._bursts: Sequence[TakenBurst] = ()
        self._view: CourseView | None = None
        self._courses: Courses | None = None
        self._limits: tuple[float, float] | None = None
        self._burst: TakenBurst | None = None
        self.plot, self.when = CurvePlots(_PLOT_PX), Text(wrap=False)
        self.when.setMinimumWidth(self.fontMetrics().horizontalAdvance("00 min 00 s"))
        self.slider = QSlider(Qt.Orientation.Horizontal)
        self.slider.setAccessibleName("Visit")
        self.slider.setMaximum(0)
        self.play = button("Play", self._toggle, "Show this field's visits one after another")
        self.films = QComboBox()
        self.films.setToolTip("The visits, or one of this field's bursts")
        self.films.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)
        self.films.activated.connect(lambda _: self._show_film(self.films.currentData()))
        self.setLayout(column(self.plot, row(self.play, self.slider, self.when, self.films)))
        self._timer = QTimer(self, interval=_FRAME_MS)
        self._timer.timeout.connect(self._advance)
        self.slider.valueChanged.connect(lambda _: self._moved())

    @property
    def burst(self) -> TakenBurst | None:
        """The burst whose frames the slider steps through, if any."""
        return self._burst

    @property
    def visit(self) -> Visit:
        """The chosen visit, or the one that set off the chosen burst."""
        if not self._visits:
            return ()
        place = self._place_of(self._burst.begun.round) if self._burst else self.slider.value()
        return self._visits[place]

    def set_visits(self, visits: Sequence[Visit], bursts: Sequence[TakenBurst]) -> None:
        """Offer these, and stay at the same one unless that was the latest."""
        at_end = self.slider.value() == self.slider.maximum()
        self._visits = visits
        self._bursts = bursts
        films = [one for one in bursts if one.filmed and one.filmed.path]
        numbers = [None, *(one.begun.number for one in films)]
        if numbers != [self.films.itemData(place) for place in range(self.films.count())]:
            self.films.clear()
            self.films.addItem("visits")
            for one in films:
                self.films.addItem(f"burst {one.begun.number}", one.begun.number)
        self.films.setVisible(bool(films))
        if self._burst in films:
            self.films.setCurrentIndex(numbers.index(self._burst.begun.number))  # pyright: ignore
            return
        last = max(len(visits) - 1, 0)
        self._set_slider(last, last if at_end or self._burst else self.slider.value())
        self._burst = None

    def set_curve(
        self, view: CourseView | None, courses: Courses | None, limits: tuple[float, float] | None
    ) -> None:
        """Draw a well's curve or a cell's, with the field's bursts."""
        spans_s = [(one.times_s[0], one.times_s[-1]) for one in self._bursts if one.times_s]
        self._view = view and replace(view, bursts_s=spans_s)
        self._courses = courses
        self._limits = limits
        self._draw()

    def show_round(self, round: int) -> None:
        """Go to the visit that is nearest to this round, unless a burst is on show."""
        if self._visits and self._burst is None:
            self.slider.setValue(self._place_of(round))

    def show_burst_of(self, track: int) -> None:
        """Go to the first burst that a track set off. If it has none, go back to the visits."""
        own = [one.begun.number for one in self._bursts if one.begun.track == track]
        self._show_film(next((one for one in own if self.films.findData(one) > 0), None))

    def hideEvent(self, event: object) -> None:
        self._stop()

    def _place_of(self, round: int) -> int:
        return int(np.argmin([abs(visit[0].round - round) for visit in self._visits]))

    def _show_film(self, number: int | None) -> None:
        before = self._burst
        self._burst = next((one for one in self._bursts if one.begun.number == number), None)
        self.films.setCurrentIndex(0 if number is None else self.films.findData(number))
        if self._burst == before:
            return
        if self._burst:
            self._set_slider(len(self._burst.times_s) - 1, 0)
        elif before:
            self._set_slider(len(self._visits) - 1, self._place_of(before.begun.round))
        self._moved()

    def _set_slider(self, most: int, value: int) -> None:
        self.slider.blockSignals(True)
        self.slider.setMaximum(most)
        self.slider.setValue(value)
        self.slider.blockSignals(False)

    def _draw(self) -> None:
        time_s = min((image.exposed_s for image in self.visit), default=None)
        if self._burst:
            time_s = self._burst.times_s[self.slider.value()]
        views = [self._view] if self._view else []
        self.plot.set_curves(views, self._courses, time_s, self._limits)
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
