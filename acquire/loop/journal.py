"""The one ordered stream of events: written, then applied, then told to the listeners."""

import logging
import threading
from collections import deque
from collections.abc import Callable

from ..events import Event
from ..goals import RunState

Listener = Callable[[Event], object]

_log = logging.getLogger(__name__)


class Journal:
    """One thread commits events. Others post theirs, and read the state under `lock`.

    Parameters
    ----------
    write
        Makes an event durable. Nothing follows from an event that it refuses.
    """

    def __init__(self, state: RunState, write: Callable[[Event], None] | None = None) -> None:
        self.state = state
        self.lock = threading.RLock()
        self.wake = threading.Event()
        """Set when another thread has something for the one that commits."""
        self._write = write
        self._inbox: deque[Event] = deque()
        self._listeners: tuple[Listener, ...] = ()

    def subscribe(self, listener: Listener, *, earlier: bool = True) -> None:
        """Tell a listener of the `earlier` events, and then of each new one."""
        with self.lock:
            for event in self.state.events if earlier else ():
                _tell(listener, event)
            self._listeners += (listener,)

    def unsubscribe(self, listener: Listener) -> None:
        """Tell a listener nothing more."""
        with self.lock:
            self._listeners = tuple(other for other in self._listeners if other != listener)

    def commit(self, event: Event) -> None:
        """Make an event part of the session."""
        self._commit(event, posted=False)

    def post(self, event: Event) -> None:
        """Queue an event, from any thread. It gets its time when it is committed."""
        self._inbox.append(event)
        self.wake.set()

    @property
    def posted(self) -> tuple[Event, ...]:
        """The events that wait to be committed. Under `lock`, each is either here or applied."""
        return tuple(self._inbox.copy())

    def discard_post(self) -> None:
        """Forget the queued events, once their sender has been told that they were refused."""
        self._inbox.clear()

    def drain(self, seconds: float) -> None:
        """Commit the queued events."""
        while self._inbox:
            self._commit(self._inbox[0].model_copy(update={"seconds": seconds}), posted=True)

    def _commit(self, event: Event, *, posted: bool) -> None:
        with self.lock:
            if posted:
                self._inbox.popleft()
            if self._write:
                self._write(event)
            self.state.apply(event)
            listeners = self._listeners
        for listener in listeners:
            _tell(listener, event)


def _tell(listener: Listener, event: Event) -> None:
    try:
        listener(event)
    except Exception:  # noqa: BLE001
        # A fault in a display must not cost the plate.
        _log.exception("A listener failed on this event: %s", event)
