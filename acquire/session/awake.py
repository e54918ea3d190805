"""Keeps Windows from going to sleep while a microscope is in use."""

import ctypes
import sys
import threading
import weakref
from collections.abc import Callable

_ES_CONTINUOUS = 0x80000000
_ES_SYSTEM_REQUIRED = 0x00000001


class Awake:
    """A request that the computer stay awake, from `hold` to `release`. Any thread may call them.

    The screen may still go dark. On other systems than Windows, this does nothing.
    """

    def __init__(self) -> None:
        self._end_request: Callable[[], object] | None = None

    def hold(self) -> None:
        """Make the request, unless it already stands."""
        if self._end_request is not None or (set_state := _state_setter()) is None:
            return
        is_made = threading.Event()
        is_over = threading.Event()

        def request() -> None:
            try:
                set_state(_ES_CONTINUOUS | _ES_SYSTEM_REQUIRED)
            finally:
                is_made.set()
            is_over.wait()
            set_state(_ES_CONTINUOUS)

        # Windows ties a request to the thread that made it, and a run may move between threads.
        threading.Thread(target=request, name="nextfield-awake", daemon=True).start()
        is_made.wait()
        # The request also ends if its owner is dropped without a word.
        self._end_request = weakref.finalize(self, is_over.set)

    def release(self) -> None:
        """Let the computer sleep again, as far as this request goes."""
        end_request = self._end_request
        self._end_request = None
        if end_request is not None:
            end_request()


def _state_setter() -> Callable[[int], object] | None:
    """Windows' `SetThreadExecutionState`, or None on another system."""
    if sys.platform != "win32":
        return None
    return ctypes.windll.kernel32.SetThreadExecutionState
