"""The one thread that holds the microscope, and the ways in which it is made to let go."""

import atexit
import logging
import threading
import time
from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

from qtpy.QtCore import QCoreApplication, QEvent, QObject, Qt
from qtpy.QtWidgets import QDialog, QWidget

from ...models.threads import quick_turns
from ..errors import StoppedError
from ..events import Decided, Event, Started
from ..session import Session
from .dialogs import Confirmation, Request
from .tasks import Courier, explain, notify
from .widgets import Signal

T = TypeVar("T")

SPEED = 6
"""A specimen's simulated clock is shown this many times faster than a real one runs."""

_log = logging.getLogger(__name__)


class Runner(Courier):
    """Does one job with the microscope at a time. It outlives a closed dock until that is done."""

    changed = Signal()

    def __init__(self, dock: QWidget) -> None:
        super().__init__(None)
        self._dock = dock
        self._thread: threading.Thread | None = None
        self._stopping = threading.Event()
        self._stop_job: Callable[[], None] | None = None
        self._question: QDialog | None = None
        self.doing = ""
        """What the job is, in words. Empty when there is none."""

    @property
    def stopping(self) -> bool:
        """Whether the job has been told to end."""
        return self._stopping.is_set()

    def start(
        self,
        doing: str,
        work: Callable[[], T],
        then: Callable[[T], object],
        failed: Callable[[BaseException], object] = notify,
    ) -> None:
        """Do `work` on the microscope's thread, and give its result to `then`."""
        assert not self.doing
        self.doing = doing
        self._stopping.clear()
        window = self._dock
        while (above := window.parentWidget()) is not None:
            window = above
        self.setParent(window)
        window.installEventFilter(self)
        if application := QCoreApplication.instance():
            application.aboutToQuit.connect(self.finish, Qt.ConnectionType.UniqueConnection)
        atexit.register(self.finish)
        self._thread = threading.Thread(
            target=self._work, args=(work, then, failed), name="nextfield-microscope", daemon=True
        )
        self._thread.start()
        self.changed.emit()

    def stop(self) -> None:
        """End the job after the image in progress."""
        self._stopping.set()
        if (stop_job := self._stop_job) is not None:
            # Between two steps, stopping a session also writes its results.
            threading.Thread(target=stop_job, name="nextfield-stop", daemon=True).start()
        if self._question is not None:
            self._question.reject()

    def finish(self) -> None:
        """Stop, and wait until the shutters are closed and the folder is written."""
        self._question = None
        self.stop()
        if self._thread is not None:
            self._thread.join()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        # A close event may yet be refused, and minimising hides a window spontaneously.
        if event.type() == QEvent.Type.Hide and not event.spontaneous():
            self.finish()
        return False

    def stop_with(self, stop_job: Callable[[], None]) -> None:
        """From the job: say how it can be stopped, and be stopped now if that is overdue."""
        self._stop_job = stop_job
        if self.stopping:
            stop_job()

    def confirm(self, what: str, forecast: object) -> bool:
        """From the job: wait until the operator agrees. Anything else ends the job quietly."""
        return self._await(partial(Confirmation, what, str(forecast)))

    def request(self, task: str) -> bool:
        """From the job: wait until the operator has done this. Anything else ends it quietly."""
        return self._await(partial(Request, task))

    def _await(self, question: Callable[[QWidget], QDialog]) -> bool:
        agreed = threading.Event()
        self.send(self._ask, question, agreed)
        while not self.stopping and not agreed.wait(0.05):
            pass
        if self.stopping:
            raise StoppedError("Not confirmed.")
        return True

    def drive(self, session: Session) -> None:
        """From the job: run a session to its end, at a pace that can be watched."""
        due, known = 0.0, 0

        def pace(event: Event) -> None:
            nonlocal due, known
            if isinstance(event, Started):  # A close run counts its decisions afresh.
                known = len(session.decisions)
            if isinstance(event, Decided) and event.number >= known:
                self._stopping.wait(due - time.monotonic())
                due = time.monotonic() + event.cost_s / SPEED

        if not session.state.started.real_time:
            session.subscribe(pace)
        with session:
            self.stop_with(session.stop)
            session.run()

    def _work(self, work: Callable[[], Any], then: Any, failed: Any) -> None:
        try:
            with quick_turns:
                self.send(then, work())
        except StoppedError:
            pass
        except Exception as error:  # noqa: BLE001
            if self.stopping:  # the window may be gone, and the light may be on
                _log.error(explain(error))
            self.send(failed, error)
        finally:
            self._stop_job = None
            atexit.unregister(self.finish)
            self.send(self._done)

    def _done(self) -> None:
        self.doing = ""
        self.changed.emit()

    def _ask(self, question: Callable[[QWidget], QDialog], agreed: threading.Event) -> None:
        def answer(result: int) -> None:
            self._question = None
            (agreed if result == QDialog.DialogCode.Accepted else self._stopping).set()

        if not self.stopping:
            self._question = question(self._dock)
            self._question.finished.connect(answer)
            self._question.open()
