"""Lets one thread at a time commit events to a session's folder."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from ..errors import SessionError
from ..loop import Journal
from ..record import SessionFolder
from ..results import SessionView, write_results
from ..results.view import fold


class Writer:
    """A folder's journal, and whose turn it is to commit to it.

    Attributes
    ----------
    holder
        The thread whose turn it is, if any.
    """

    def __init__(self, folder: SessionFolder) -> None:
        self.folder, self.journal = folder, Journal(fold(folder), folder.append)
        self.view = SessionView(self.journal, folder)
        self.holder: threading.Thread | None = None
        self._turn = threading.Lock()

    @contextmanager
    def turn(self, *, wait: bool = True) -> Iterator[bool]:
        """Be the thread that commits. Without `wait`, this gives False if another thread is."""
        if not self._turn.acquire(blocking=wait):
            yield False
            return
        self.holder = threading.current_thread()
        try:
            yield True
        finally:
            self.holder = None
            self._turn.release()

    def settle(self) -> None:
        """Commit the answers that are queued, unless another thread is committing and will."""
        while self.journal.posted:
            with self.turn(wait=False) as is_ours:
                if not is_ours:
                    return
                if self.folder.locked:
                    self.journal.drain(self.journal.state.progress.seconds)
                else:
                    self._add_to_finished()

    def read_again(self) -> None:
        """Take the state from the log, after a fault between writing an event and applying it."""
        self.folder.read()
        with self.journal.lock:
            self.journal.state = fold(self.folder)

    def _add_to_finished(self) -> None:
        try:
            self.journal.state.goal  # noqa: B018 - A model that cannot be fitted takes no answer.
            self.folder.lock()
        except SessionError:
            self.journal.discard_post()
            raise
        try:
            self.journal.drain(self.journal.state.progress.seconds)
            self.folder.keep_latest(len(self.journal.state.events), self.view.reported())
            write_results(self.view)
        finally:
            self.folder.unlock()
