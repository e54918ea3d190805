"""The process's settings for threads, each of which holds for as long as any thread needs it."""

import sys
import threading
from contextlib import ContextDecorator, ExitStack
from functools import lru_cache

import scipy.linalg  # noqa: F401 - SciPy has a BLAS of its own, which must be loaded to be limited.
from threadpoolctl import ThreadpoolController

_QUICK_TURN_S = 0.0002


@lru_cache(maxsize=1)
def _libraries(module_count: int) -> ThreadpoolController:
    """The loaded libraries that have threads.

    Finding them takes milliseconds, so that is only done again after something has been imported.
    """
    return ThreadpoolController()


class _Nesting(threading.local):
    depth = 0


class _OneThread(ContextDecorator):
    """Limits linear algebra to one thread, as a `with` block or as a decorator.

    A matrix product adds its terms in an order that depends on the number of threads. A run, its
    resume and its replay must agree exactly, and the matrices are too small to gain by more.

    The limit holds for the whole process. So it is lifted only when the last thread has left, and
    the libraries then get back the numbers of threads that they had before.
    """

    def __init__(self) -> None:
        self._nesting = _Nesting()
        self._lock = threading.Lock()
        self._threads_inside = 0
        self._limits = ExitStack()

    def __enter__(self) -> None:
        if self._nesting.depth == 0:
            with self._lock:
                self._limit()
                self._threads_inside += 1
        self._nesting.depth += 1

    def __exit__(self, *_: object) -> None:
        self._nesting.depth -= 1
        if self._nesting.depth == 0:
            with self._lock:
                self._threads_inside -= 1
                if self._threads_inside == 0:
                    self._limits.close()

    def _limit(self) -> None:
        # Every thread looks for itself, since OpenMP keeps a number for each.
        libraries = _libraries(len(sys.modules))
        if any(library.num_threads != 1 for library in libraries.lib_controllers):
            self._limits.enter_context(libraries.limit(limits=1))


class _QuickTurns(ContextDecorator):
    """Shortens the turns that threads take at Python's lock.

    A thread gives up the lock at every call to the core or to Qt. While another thread computes,
    it would wait 5 ms each time to get it back.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._inside = 0
        self._usual_s = 0.0

    def __enter__(self) -> None:
        with self._lock:
            if not self._inside:
                self._usual_s = sys.getswitchinterval()
                sys.setswitchinterval(_QUICK_TURN_S)
            self._inside += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._inside -= 1
            if not self._inside:
                sys.setswitchinterval(self._usual_s)


one_thread = _OneThread()
quick_turns = _QuickTurns()
