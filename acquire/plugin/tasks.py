"""Work off the Qt thread, whose results and errors come back to it."""

import logging
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from typing import Any, TypeVar

from napari.utils.notifications import show_error, show_warning
from qtpy.QtCore import QCoreApplication, QObject, Qt

from ...models.threads import quick_turns
from .. import microscope
from ..errors import NextfieldError
from .fields import plain
from .widgets import Signal

T = TypeVar("T")

_log = logging.getLogger(__name__)


def explain(error: BaseException) -> str:
    """An error's cause and remedy."""
    text = str(error)
    if isinstance(error, OSError):
        text += ". Check the path, its permissions and the free space."
    elif not isinstance(error, NextfieldError):
        _log.error("An unexpected error", exc_info=error)
        text = f"{type(error).__name__}: {text}. Please report this, with the terminal's output."
    return "\n".join([text, *getattr(error, "__notes__", ())])


def notify(error: BaseException) -> None:
    """Show an error as one of napari's notifications."""
    show_error(plain(explain(error)))


class Courier(QObject):
    """Carries calls from any thread to the Qt thread, until it is closed."""

    _arrived = Signal(object)

    def __init__(self, parent: QObject | None) -> None:
        super().__init__(parent)
        self.closed = False
        self._arrived.connect(self._deliver, Qt.ConnectionType.QueuedConnection)

    def send(self, call: Callable[..., object], *args: Any) -> None:
        """Have `call` made on the Qt thread."""
        with suppress(RuntimeError):  # Qt has deleted the window
            self._arrived.emit(partial(call, *args))

    def _deliver(self, call: Callable[[], object]) -> None:
        if not self.closed:
            call()


class Notices(logging.Handler):
    """Shows what the microscope's connection tells the operator, until it is closed."""

    def __init__(self, courier: Courier) -> None:
        super().__init__(logging.WARNING)
        self._courier = courier
        self._logger = logging.getLogger(microscope.__name__)
        self._logger.addHandler(self)

    def emit(self, record: logging.LogRecord) -> None:
        self._courier.send(show_warning, plain(record.getMessage()))

    def close(self) -> None:
        self._logger.removeHandler(self)
        super().close()


class Lane(Courier):
    """One thread that does its jobs in order. Only the Qt thread hands them in."""

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._pool = ThreadPoolExecutor(1, "nextfield-view")
        self._jobs = 0
        self._latest: Future[Any] | None = None
        if application := QCoreApplication.instance():
            application.aboutToQuit.connect(self.close)

    @property
    def busy(self) -> bool:
        """Whether a result is still to come."""
        return self._jobs > 0

    def add(
        self,
        work: Callable[[], T],
        then: Callable[[T], object] | None = None,
        failed: Callable[[BaseException], object] = notify,
    ) -> Future[T]:
        """Do `work` after the jobs before it, and give its result to `then`."""
        self._jobs += 1
        future = self._pool.submit(quick_turns(work))
        future.add_done_callback(partial(self._hand_back, then, failed))
        return future

    def replace(
        self,
        work: Callable[[], T],
        then: Callable[[T], object],
        failed: Callable[[BaseException], object] = notify,
    ) -> None:
        """Like `add`, but the last job handed in this way is dropped if it has not begun."""
        if self._latest is not None:
            self._latest.cancel()
        self._latest = self.add(work, then, failed)

    def close(self) -> None:
        """Deliver nothing more. Jobs from `add`, such as answers, are still done."""
        self.closed = True
        if self._latest is not None:
            self._latest.cancel()
        self._pool.shutdown(wait=False)

    def _hand_back(self, then: Any, failed: Any, future: Future[Any]) -> None:
        if self.closed and not future.cancelled() and (error := future.exception()):
            _log.error(explain(error))  # it may be an answer that was not stored
        self.send(self._finish, then, failed, future)

    def _finish(self, then: Any, failed: Any, future: Future[Any]) -> None:
        self._jobs -= 1
        if future is self._latest:
            self._latest = None
        if future.cancelled():
            return
        if (error := future.exception()) is not None:
            failed(error)
        elif then is not None:
            then(future.result())
