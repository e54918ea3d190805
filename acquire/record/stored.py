"""A session folder, opened without a microscope."""

import threading
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from ..errors import SessionError
from ..events import Event, Imaged, Reported
from ..loop import Journal, Listener
from ..plan import listing
from ..specimens import read_image
from .folder import SessionFolder
from .labelling import Labelling
from .results import write_results


class StoredSession(Labelling):
    """A session on disk. Reading changes nothing; an answer is logged and updates the results."""

    def __init__(self, folder: SessionFolder) -> None:
        self._folder = folder
        self._driving = threading.Lock()
        """Held by the one thread that commits events."""
        self._driver: threading.Thread | None = None
        super().__init__(Journal(folder.fold(), folder.append))

    @property
    def folder(self) -> Path:
        """Where the session is stored."""
        return self._folder.path

    @property
    def inputs(self) -> dict[str, Path]:
        """The session's copies of the plan's small files, such as `dark-0` and `model`."""
        return self._folder.inputs

    @property
    def problems(self) -> list[str]:
        """What is missing from the folder. The rest of it can still be used."""
        found = [self._folder.log.problem] if self._folder.log.problem else []
        with self._journal.lock:
            paths = [self._folder.image_path(one) for one in self.state.progress.images.values()]
        lost = [
            path.name for path in paths if path and not (path.is_file() and path.stat().st_size)
        ]
        if lost:
            found.append(
                f"{len(lost)} images in {self.folder} are missing or empty: {listing(lost)}. "
                "Their measurements are in the log. Restore the files to see or replay them."
            )
        return found

    def image(self, event: Imaged) -> NDArray[Any]:
        """The raw pixels of one of the session's images."""
        if (path := self._folder.image_path(event)) is None:
            raise SessionError(f"{event.well} field {event.field} {event.channel} has no picture.")
        return read_image(path)

    def subscribe(self, listener: Listener) -> None:
        """Call `listener` with every event: those so far, then each new one as it happens."""
        self._journal.subscribe(listener)

    def unsubscribe(self, listener: Listener) -> None:
        """Stop calling a listener."""
        self._journal.unsubscribe(listener)

    def write_results(self) -> None:
        """Write the tables, the summary and the model again, from the log."""
        write_results(self._folder, self)

    def post(self, event: Event) -> None:
        """Queue an answer for the log. It gets its time when it is committed."""
        self._journal.post(event)
        self._settle()

    def _recorded(self) -> Reported | None:
        return super()._recorded() or self._folder.latest(len(self.state.events))

    def _settle(self) -> None:
        """Commit what is queued, unless another thread is committing and will see to it."""
        while self._journal.posted and self._driving.acquire(blocking=False):
            self._driver = threading.current_thread()
            try:
                if self._folder.locked:
                    self._journal.drain(self.state.progress.seconds)
                else:
                    self._add_to_finished()
            finally:
                self._driver = None
                self._driving.release()

    def _add_to_finished(self) -> None:
        try:
            self._folder.lock()
        except SessionError:
            self._journal.discard_post()
            raise
        try:
            self._journal.drain(self.state.progress.seconds)
            self._folder.keep_latest(len(self.state.events), self.reported())
            self.write_results()
        finally:
            self._folder.unlock()


def open_session(folder: str | Path) -> StoredSession:
    """Open a stored session. It needs no microscope, and the folder may have been moved."""
    return StoredSession(SessionFolder(folder))
