"""The dock: its tabs, and the buttons that rule the run."""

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
from ..campaign import folder_to_show, is_campaign
from ..errors import InputError
from ..events import Event, Paused, Started
from ..offline import replay, replay_notes
from ..plan import Plan
from ..record import session_folder
from ..session import Session, StoredSession, open_session
from .campaign import CampaignPage
from .canvas import Canvas
from .fields import plain
from .label import LabelPage
from .next_plate import NextPlate, ask_for_next, keys_after, keys_after_campaign
from .remeasure import Remeasure
from .results import Results
from .runner import SPEED, Runner
from .setup import SetupPage
from .setup.draft import Keys
from .tasks import Lane, Notices, notify
from .watch import WatchPage
from .widgets import Text, button, choose_path, column, row

SET_UP, WATCH, LABEL, REPLAY, CAMPAIGN = range(5)
_LAYERS_S = 3
_RESUME_TIP = (
    "Carry on. To give the run more time, or change its exclude, light, labels or conditions, "
    "first edit "
    "plan.yaml in its folder."
)
_NEXT_TIP = "Image another plate with these settings, starting from all that this one has taught"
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
        self.campaign = CampaignPage()
        self._campaign_folder: Path | None = None
        self.results = Results(self._writer)
        self.tabs, self._pages = QTabBar(), QStackedWidget()
        for name in ("Set up", "Watch", "Label", "Replay", "Campaign"):
            self.tabs.addTab(name)
        self.tabs.setTabVisible(CAMPAIGN, False)
        for page in (self.setup, self.watch, self.label, self.campaign):
            self._pages.addWidget(page)
        self.status = Text()
        self.pause = button("Pause", self._pause_or_go_on, "Close the shutters after this image")
        self.stop = button("Stop", self._stop, "End after this image. The run can be resumed.")
        self.resume = button("Resume run", self._resume, _RESUME_TIP)
        self.next_plate = button("Next plate", self._ask_for_next, _NEXT_TIP)
        bar = row(self.status, self.pause, self.stop, self.resume, self.next_plate, self.results)
        bar.setStretch(0, 1)
        self.setLayout(column(self.tabs, self._pages, bar, margin=4))
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Expanding)
        self.setMinimumWidth(430)
        self.setAcceptDrops(True)

        self.tabs.currentChanged.connect(self._turn)
        self.runner.changed.connect(self._on_runner)
        self.setup.demo_wanted.connect(self._start_demo)
        self.setup.next_plate_wanted.connect(self._choose_campaign)
        self.setup.start_wanted.connect(self.start)
        self.watch.open_wanted.connect(lambda: choose_path(self, "A session's folder", self.open))
        self.watch.remeasure_wanted.connect(self._ask_to_remeasure)
        self.watch.refreshed.connect(self._on_snapshot)
        self.label.field_wanted.connect(self.watch.show_visit)
        self.watch.overview.label_wanted.connect(self._label)
        self.campaign.plate_wanted.connect(self.open)
        self.campaign.retake_wanted.connect(self._reopen)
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
        """Replay a session's folder, show a campaign's, or load a plan's file."""
        if is_campaign(path):
            self._offer_campaign(path)
            self.tabs.setCurrentIndex(CAMPAIGN)
        elif self.runner.doing:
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
        folder = folder_to_show(Path(urls[0].toLocalFile())) if len(urls) == 1 else None
        if folder is not None:
            event.acceptProposedAction()
            if event.type() == QEvent.Type.Drop:
                self.open(folder)
        return folder is not None

    def _start_demo(self, make_plan: Callable[[], Plan]) -> None:
        self._writer.add(make_plan, partial(self.start, name="demo"))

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

    def _choose_campaign(self) -> None:
        def ask(folder: Path) -> None:
            self._writer.add(partial(keys_after_campaign, folder), partial(self._show_next, folder))

        choose_path(self, "The campaign, or the session of its first plate", ask)

    def _ask_for_next(self) -> None:
        assert self.session is not None
        work = partial(keys_after, self.session, self._campaign_folder)
        self._writer.add(work, partial(self._show_next, self.session.folder))

    def _show_next(self, first: Path, keys: Keys) -> None:
        show_form = partial(self.tabs.setCurrentIndex, SET_UP)
        ask_for_next(NextPlate(keys, self), self.setup, self._writer, first, show_form)

    def _offer_campaign(self, folder: Path | None) -> None:
        self._campaign_folder = folder
        self.tabs.setTabVisible(CAMPAIGN, folder is not None)
        if folder and self.tabs.currentIndex() == CAMPAIGN:
            self.campaign.load(folder)

    def _resume(self) -> None:
        assert self.session is not None
        self._reopen(self.session.folder)

    def _reopen(self, folder: Path, campaign: Path | None = None) -> None:
        answers_written = self._writer.add(lambda: None)
        confirm = partial(self.runner.confirm, "The run will carry on. Is this the same plate?")

        def reopen() -> Session:
            answers_written.result()
            return Session.reopen(folder, campaign=campaign, confirm=confirm)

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
        named, shown = session.plan.campaign, self.campaign.overview
        if shown and shown.campaign.plate_in(
            session.folder
        ):  # It may have been combined, or moved.
            named = shown.campaign.folder
        self._offer_campaign(named if named and is_campaign(named) else None)
        self._on_runner()

    def _turn(self, tab: int) -> None:
        pages = (self.setup, self.watch, self.label, self.watch, self.campaign)
        self._pages.setCurrentWidget(pages[tab])
        if tab == CAMPAIGN and (folder := self._campaign_folder):
            self._writer.add(lambda: folder, self.campaign.load)  # It takes in any answers.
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
        started = self.session.state.started if self.session else None
        has_ended = snapshot is not None and snapshot.stopped is not None
        is_whole = started is not None and not (started.replayed or started.close_plan)
        self.next_plate.setVisible(not busy and has_ended and is_whole)
        self.results.setVisible(not busy and self.session is not None)
        has_pixels = self.session and "columns" not in self.session.state.started.measurer
        self.watch.remeasure.setVisible(not busy and bool(has_pixels))
        self.label.setEnabled(live is not None or not busy)


def _open(folder: Path) -> tuple[StoredSession, list[str]]:
    session = open_session(folder)
    return session, session.problems
