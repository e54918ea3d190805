"""The dock: four tabs, and the buttons that rule the run."""

from collections.abc import Callable
from copy import copy
from functools import partial
from itertools import count
from pathlib import Path

from napari.utils.notifications import show_warning
from napari.viewer import Viewer
from qtpy.QtCore import QEvent, QObject, QSize
from qtpy.QtGui import QCloseEvent, QDropEvent
from qtpy.QtWidgets import QSizePolicy, QStackedWidget, QTabBar, QWidget

from ...models.features import spare_a_core
from ..errors import InputError
from ..events import Event, Paused, Started
from ..offline import replay, replay_notes
from ..plan import Plan
from ..record import session_folder
from ..session import Session, StoredSession, demo_plan, open_session
from .canvas import Canvas
from .fields import plain
from .label import LabelPage
from .remeasure import Remeasure
from .results import Results
from .runner import SPEED, Runner
from .setup import SetupPage
from .tasks import Lane, Notices, notify
from .watch import WatchPage
from .widgets import Text, button, choose_path, column, row

SET_UP, WATCH, LABEL, REPLAY = range(4)
_LAYERS_S = 3
_RESUME_TIP = (
    "Carry on. To give the run more time, or change its exclude, light, labels or conditions, "
    "first edit "
    "plan.yaml in its folder."
)
_BUSY = "The microscope is in use. Stop the run first."


class Dock(QWidget):
    """Sets up, watches, labels and replays one session at a time.

    Attributes
    ----------
    session
        The session on show, running or stored.
    """

    def __init__(self, napari_viewer: Viewer) -> None:
        super().__init__()
        spare_a_core()
        self.session: StoredSession | None = None
        self.runner, self._canvas = Runner(self), Canvas(napari_viewer, self)
        self._writer = Lane(self)
        """Does all that reads or changes a session's state while no run holds it."""
        self._notices = Notices(self._writer)
        self._live: Session | None = None
        self._pausing = False
        self._events_before = 0
        """How long the log was when this run began."""
        self._last_pause: Paused | None = None

        self.setup = SetupPage(self.runner, self._canvas)
        self.watch = WatchPage(self._canvas)
        self.label = LabelPage(self._writer)
        self.results = Results(self._writer)
        self.tabs, self._pages = QTabBar(), QStackedWidget()
        for name in ("Set up", "Watch", "Label", "Replay"):
            self.tabs.addTab(name)
        for page in (self.setup, self.watch, self.label):
            self._pages.addWidget(page)
        self.status = Text()
        self.pause = button("Pause", self._pause_or_go_on, "Close the shutters after this image")
        self.stop = button("Stop", self._stop, "End after this image. The run can be resumed.")
        self.resume = button("Resume run", self._resume, _RESUME_TIP)
        bar = row(self.status, self.pause, self.stop, self.resume, self.results)
        bar.setStretch(0, 1)
        self.setLayout(column(self.tabs, self._pages, bar, margin=4))
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Expanding)
        self.setMinimumWidth(430)
        self.setAcceptDrops(True)

        self.tabs.currentChanged.connect(self._turn)
        self.runner.changed.connect(self._on_runner)
        self.setup.demo_wanted.connect(self._start_demo)
        self.setup.start_wanted.connect(self.start)
        self.watch.open_wanted.connect(lambda: choose_path(self, "A session's folder", self.open))
        self.watch.remeasure_wanted.connect(self._ask_to_remeasure)
        self.watch.refreshed.connect(self._on_snapshot)
        self.label.field_wanted.connect(self.watch.show_visit)
        self.watch.overview.label_wanted.connect(self._label)
        self._canvas.clicked.connect(self._toggle_target)
        self._update_buttons()

    def start(self, plan: Plan, name: str = "run") -> None:
        """Run a plan into a new folder. A real rig asks first."""
        out, confirm = (
            self.setup.new_folder(name),
            partial(self.runner.confirm, "The run is ready."),
        )

        def begin() -> Session:
            # Layers are slow to add, and slower still once this thread competes for Python.
            self._canvas.settled.wait(_LAYERS_S)
            return Session(plan, out, confirm=confirm)

        if not self.runner.doing:
            self._canvas.blank(plan.channels)
        self._run(begin, self.setup.refuse)

    def add_usual_layers(self) -> None:
        """Spare a run the wait for its layers. This is for a window that shows nothing else."""
        self._canvas.add_usual_layers()

    def open(self, path: Path) -> None:
        """Replay a session's folder, or load a plan's file."""
        if self.runner.doing:
            notify(InputError(_BUSY))
        elif path.is_file() and session_folder(path) is None:
            self.tabs.setCurrentIndex(SET_UP)
            self.setup.load(path)
        else:
            self.status.setText("Opening…")
            self._writer.add(partial(_open, session_folder(path) or path), self._opened, self._fail)

    @property
    def closed(self) -> bool:
        """Whether the user has closed the dock."""
        return self._writer.closed

    def sizeHint(self) -> QSize:
        return QSize(450, 600)

    def _shut_down(self) -> None:
        """Stop the run, which closes the shutters and leaves a session that resumes."""
        if self.closed:
            return
        self.runner.stop()
        self._canvas.stop()
        self._notices.close()
        self.watch.set_session(None)
        self.label.set_session(None)
        for lane in self.findChildren(Lane):
            lane.close()
        self._on_runner()

    def closeEvent(self, event: QCloseEvent) -> None:
        self._shut_down()

    def event(self, event: QEvent) -> bool:
        # napari closes a dock by taking its widget out. It never calls close().
        if event.type() == QEvent.Type.ParentChange and self.parentWidget() is None:
            self._shut_down()
        elif event.type() == QEvent.Type.Show:
            window = self.window()
            for widget in (window, *window.findChildren(QWidget)):
                if widget is window or (widget.acceptDrops() and not self.isAncestorOf(widget)):
                    widget.installEventFilter(self)
        return super().event(event)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        """Take a dropped session, since napari would ask which reader should open a folder."""
        if not isinstance(event, QDropEvent) or self.closed:
            return False
        urls = event.mimeData().urls()
        folder = session_folder(Path(urls[0].toLocalFile())) if len(urls) == 1 else None
        if folder is not None:
            event.acceptProposedAction()
            if event.type() == QEvent.Type.Drop:
                self.open(folder)
        return folder is not None

    def _start_demo(self) -> None:
        self._writer.add(demo_plan, partial(self.start, name="demo"))

    def _ask_to_remeasure(self) -> None:
        assert self.session is not None
        folder, dialog = self.session.folder, Remeasure(self.session.plan.segmentation, self)
        dialog.accepted.connect(lambda: self._remeasure(folder, dialog.segmentation()))
        dialog.open()

    def _remeasure(self, folder: Path, segmentation: dict[str, object]) -> None:
        """Replay a session with other settings into a folder beside it, and show that."""
        answers_written = self._writer.add(lambda: None)
        names = (folder.with_name(f"{folder.name}-measured-{n}") for n in count(2))
        out = next(name for name in names if not name.exists())

        def work() -> tuple[StoredSession, list[str]]:
            answers_written.result()
            replay(folder, out, segmentation=segmentation, stop_with=self.runner.stop_with)
            return open_session(out), replay_notes(folder)

        if self.runner.doing:
            notify(InputError(_BUSY))
        else:
            self.runner.start("Measuring again…", work, self._show)

    def _resume(self) -> None:
        assert self.session is not None
        folder, answers_written = self.session.folder, self._writer.add(lambda: None)
        confirm = partial(self.runner.confirm, "The run will carry on. Is this the same plate?")

        def reopen() -> Session:
            answers_written.result()
            return Session.reopen(folder, confirm=confirm)

        self._run(reopen, notify)

    def _run(self, begin: Callable[[], Session], refused: Callable[[BaseException], None]) -> None:
        def work() -> None:
            session = begin()

            def follow(event: Event) -> None:
                # A survey turns into its close run. The pages keep a copy, which stays what it is.
                if isinstance(event, Started):
                    shown = copy(session) if event.close_plan else session
                    self.runner.send(self._began, session, shown, len(session.events))

            session.subscribe(follow)
            self.runner.drive(session)

        def fail(error: BaseException) -> None:
            (notify if self._live else refused)(error)

        if self.runner.doing:
            notify(InputError(_BUSY))
        else:
            self.runner.start("Checking the microscope…", work, lambda _: None, fail)

    def _began(self, session: Session, shown: StoredSession, events: int) -> None:
        if not self.closed:
            self._live, self._pausing, self._events_before = session, False, events
            self._adopt(shown, WATCH)
            for notice in session.notices:
                show_warning(plain(notice))

    def _opened(self, opened: tuple[StoredSession, list[str]]) -> None:
        if self.runner.doing:
            notify(InputError(_BUSY))
        else:
            self._show(opened)

    def _show(self, opened: tuple[StoredSession, list[str]]) -> None:
        session, problems = opened
        if self.closed:
            return
        self._adopt(session, REPLAY)
        for problem in problems:
            show_warning(plain(problem))

    def _fail(self, error: BaseException) -> None:
        notify(error)
        self._update_buttons()

    def _adopt(self, session: StoredSession, tab: int) -> None:
        self.session = self.results.session = session
        assumed = session.state.started.optics.pixel_size_assumed
        self._canvas.blank(session.plan.channels, assumed=assumed)
        self.watch.set_session(session)
        self.label.set_session(session)
        self.tabs.setCurrentIndex(tab)
        self._turn(tab)
        self._on_runner()

    def _turn(self, tab: int) -> None:
        self._pages.setCurrentIndex(WATCH if tab == REPLAY else tab)
        self.watch.set_mode(replaying=tab == REPLAY, has_canvas=tab in (WATCH, REPLAY))

    def _label(self, well: str) -> None:
        self.tabs.setCurrentIndex(LABEL)
        self.label.ask_about(well)

    def _toggle_target(self, well: str, x_um: float, y_um: float) -> None:
        if self.session is not None and self.label.isEnabled():
            self._writer.add(partial(self.session.toggle_target, well, x_um, y_um))

    def _pause_or_go_on(self) -> None:
        assert self._live is not None
        self._pausing = not self._pausing
        (self._live.pause if self._pausing else self._live.resume)()
        self._update_buttons()

    def _stop(self) -> None:
        self.runner.stop()
        self._update_buttons()

    def _on_runner(self) -> None:
        if not self.runner.doing:
            self._live = None
        if not self.closed:
            self.watch.set_running(self._live is not None)
            self._update_buttons()
        elif not self.runner.doing:
            # Left to the garbage collector, the widgets might be destroyed on any thread.
            self.runner.deleteLater()
            self.deleteLater()

    def _on_snapshot(self) -> None:
        snapshot = self.watch.latest
        assert snapshot is not None
        # The run pauses by itself if someone moves the stage or changes the optics.
        pause, is_new = snapshot.paused, snapshot.events > self._events_before
        if self._live and pause and pause.message and is_new and pause is not self._last_pause:
            self._last_pause, self._pausing = pause, True
            show_warning(plain(pause.describe()))
        self._update_buttons()

    def _update_buttons(self) -> None:
        busy, live, snapshot = self.runner.doing, self._live, self.watch.latest
        if self.runner.stopping and busy:
            status = "Stopping after this image…"
        elif live and snapshot and snapshot.paused and snapshot.paused.task == "objective":
            status = "Change the objective"
        elif live and snapshot and snapshot.stopped and snapshot.events > self._events_before:
            status = "Writing the results…"
        elif live and self._pausing:
            status = "Paused" if snapshot and snapshot.paused else "Pausing after this image…"
        elif live:
            status = "Running" if live.state.started.real_time else f"Simulating at {SPEED}× speed"
        else:
            status = busy or (self.session.folder.name if self.session else "")
        self.status.setText(status)
        self.status.setToolTip(plain(str(self.session.folder)) if self.session else "")
        self.pause.setText("Resume" if self._pausing else "Pause")
        self.pause.setVisible(live is not None)
        self.stop.setVisible(bool(busy))
        for control in (self.pause, self.stop):
            control.setEnabled(not self.runner.stopping)
        self.resume.setVisible(not busy and snapshot is not None and snapshot.can_resume)
        self.results.setVisible(not busy and self.session is not None)
        has_pixels = self.session and "columns" not in self.session.state.started.measurer
        self.watch.remeasure.setVisible(not busy and bool(has_pixels))
        self.label.setEnabled(live is not None or not busy)


def _open(folder: Path) -> tuple[StoredSession, list[str]]:
    session = open_session(folder)
    return session, session.problems
