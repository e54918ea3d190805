"""Keeps the overview and the canvas up with a session, or winds them back."""

import time
from functools import partial

from qtpy.QtCore import Qt, QTimer
from qtpy.QtWidgets import QSlider, QWidget

from ..session import StoredSession
from . import fields
from .canvas import Canvas
from .following import Followed, load_followed
from .maps import MapOf, load_map
from .overview import Overview
from .snapshot import Mirror, Snapshot, Visit
from .tasks import Lane, notify
from .widgets import Signal, Text, button, column, panel, row

_LOOK_MS = 100
_RESTS = 3
"""In a run, the display rests this many times as long as it worked. Analysis comes first."""


class WatchPage(QWidget):
    """The Watch and Replay tabs. It looks at the session now and then, and skips what it missed.

    Attributes
    ----------
    latest
        The session as it stands, whatever the slider shows.
    """

    refreshed = Signal()
    open_wanted = Signal()
    remeasure_wanted = Signal()

    def __init__(self, canvas: Canvas) -> None:
        super().__init__()
        self.latest: Snapshot | None = None
        self._canvas = canvas
        self._session: StoredSession | None = None
        self._mirror: Mirror | None = None
        self._rewound: Mirror | None = None
        self._present, self._past, self._pictures = Lane(self), Lane(self), Lane(self)
        self._running = self._replaying = self._has_canvas = False
        self._events = 0
        self._visit: Visit | MapOf | Followed | None = None
        self._present_due = self._pictures_due = 0.0

        self.overview = Overview()
        self.slider, self.step = QSlider(Qt.Orientation.Horizontal), Text(wrap=False)
        self.slider.setAccessibleName("Decision")
        self.slider.setMaximum(0)
        self.step.setMinimumWidth(self.fontMetrics().horizontalAdvance("0000 of 0000"))
        self.earlier = button("‹", lambda: self._nudge(-1), "The decision before")
        self.later = button("›", lambda: self._nudge(1), "The next decision")
        self.open = button("Open…", self.open_wanted.emit, "Open a session's folder")
        self.remeasure = button(
            "Cells…", self.remeasure_wanted.emit, "Measure again, with other settings for the cells"
        )
        self._winder = panel(
            row(self.earlier, self.slider, self.later, self.step, self.remeasure, self.open)
        )
        self._hint = Text("Start a run under Set up, or drop a session's folder on the window.")
        self._hint.setAlignment(Qt.AlignmentFlag.AlignCenter)
        layout = column(self._winder, self.overview, self._hint)
        layout.setStretch(1, 1)
        layout.setStretch(2, 1)
        self.setLayout(layout)

        self.slider.valueChanged.connect(lambda _: self._redraw())
        self.overview.field_chosen.connect(self._show_field)
        canvas.cell_clicked.connect(self.overview.choose_cell)
        canvas.wound.connect(self.overview.wind_to)
        self._timer = QTimer(self, interval=_LOOK_MS)
        self._timer.timeout.connect(self._look)
        self.set_session(None)

    @property
    def settled(self) -> bool:
        """Whether nothing that was asked for is still being fetched."""
        lanes = self._present, self._past, self._pictures
        return self._canvas.settled.is_set() and not any(lane.busy for lane in lanes)

    def set_session(self, session: StoredSession | None) -> None:
        """Show another session, or none."""
        self._session = session
        self._mirror, self._rewound = (session and Mirror(session) for _ in range(2))
        self.latest = self._visit = self.overview.snapshot = None
        self._events, self._present_due = 0, 0.0
        self.slider.setMaximum(0)
        self.overview.hide()
        self._hint.setVisible(session is None)
        (self._timer.stop if session is None else self._timer.start)()

    def set_running(self, running: bool) -> None:
        """Say whether the session is on the microscope."""
        self._running, self._present_due, self._pictures_due = running, 0.0, 0.0
        self._redraw()

    def set_mode(self, *, replaying: bool, has_canvas: bool) -> None:
        """Show or hide the slider. The other tabs put fields of their own on the canvas."""
        self._replaying, self._has_canvas, self._visit = replaying, has_canvas, None
        self._winder.setVisible(replaying)
        if replaying:
            self.slider.setFocus()
        self._redraw()

    def show_visit(self, visit: Visit | MapOf | Followed) -> None:
        """Read a field's images or a well's map, and put them on the canvas."""
        session, began = self._session, time.monotonic()
        if session is None:
            return

        def show(field: fields.Field) -> None:
            self._pictures_due = self._after_rest(began)
            self.overview.movie.is_waiting = False
            if session is self._session and (self._has_canvas or visit is self._visit):
                self._canvas.show(field)

        self._visit, self.overview.movie.is_waiting = visit, True
        if isinstance(visit, MapOf):
            self._pictures.replace(partial(load_map, session, visit), show)
        elif isinstance(visit, Followed):
            self._pictures.replace(partial(load_followed, session, visit), show)
        else:
            self._pictures.replace(partial(fields.load, session, visit), show)

    def _after_rest(self, began: float) -> float:
        now = time.monotonic()
        return now + _RESTS * (now - began) * self._running

    def _look(self) -> None:
        session, mirror, now = self._session, self._mirror, time.monotonic()
        if session is None or mirror is None:
            return
        events = len(session.state.events)
        if events != self._events and not self._present.busy and now >= self._present_due:
            self._events = events
            self._present.add(mirror.at, partial(self._take, mirror, now), self._give_up)
        if not self._pictures.busy and now >= self._pictures_due:
            self._show_field()

    def _give_up(self, error: BaseException) -> None:
        """A fault in the display is told once in a while, and the run goes on."""
        self._present_due = time.monotonic() + 30
        notify(error)

    def _take(self, mirror: Mirror, began: float, snapshot: Snapshot) -> None:
        if mirror is not self._mirror:
            return
        self.latest, self._present_due = snapshot, self._after_rest(began)
        at_end = self.slider.value() == self.slider.maximum()
        self.slider.blockSignals(True)
        self.slider.setMaximum(snapshot.step)
        if at_end:
            self.slider.setValue(snapshot.step)
        self.slider.blockSignals(False)
        self._name_step()
        if not self._is_wound_back():
            self._draw(mirror, None, snapshot)
        self.refreshed.emit()

    def _is_wound_back(self) -> bool:
        return self._replaying and self.slider.value() < self.slider.maximum()

    def _nudge(self, steps: int) -> None:
        self.slider.setValue(self.slider.value() + steps)

    def _name_step(self) -> None:
        self.step.setText(f"{self.slider.value()} of {self.slider.maximum()}")

    def _redraw(self) -> None:
        mirror, step = self._mirror, self.slider.value()
        self._name_step()
        if mirror is not None and self._rewound is not None and self._is_wound_back():
            self._past.replace(partial(self._rewound.at, step), partial(self._draw, mirror, step))
        elif mirror is not None and self.latest is not None:
            self._draw(mirror, None, self.latest)

    def _draw(self, mirror: Mirror, step: int | None, snapshot: Snapshot) -> None:
        wound_back = self._is_wound_back()
        if mirror is self._mirror and self.latest and wound_back == (step is not None):
            self.overview.show_snapshot(
                snapshot, until_s=self.latest.curve[-1][0], has_stage=self._running or wound_back
            )
            self.overview.show()
            if wound_back or not self._running:
                self._show_field()

    def _show_field(self) -> None:
        if self._has_canvas and self.overview.snapshot and self.overview.visit != self._visit:
            self.show_visit(self.overview.visit)
