"""Runs the calls to a core on a thread of their own, and leaves the microscope in order.

The child process imports this module, so it needs the standard library alone.
"""

import threading
import time
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from queue import SimpleQueue
from typing import Any

from .bridge import LATIN_1, JavaSide, port_of, release
from .calls import Call, DeviceError, describe, invoke, plain, words_of

_SHUTDOWN = ("System", "Shutdown")
_BRISK_S = 0.05
_BRISK_POLL_S = 0.0005


class Adapter:
    """Runs calls in order, and closes the shutters when it is left.

    These calls are its own:

    ``("guard", shutter)``
        Names a shutter to close on leaving.
    ``("guardPath", shutter)``
        Names a shutter in the light path. On leaving it is put back as it is now, or closed if a
        guarded shutter may still be open.
    ``("onLeaving", *call)``
        Names a call that puts back a setting.
    ``("onExit", name, calls)``
        Names calls that end something that is running, in place of any earlier ones of that name.
    ``("waitBriskly", device)``
        As waitForDevice, which asks only every 10 ms, but sooner for a device that is quick.
    ``("now",)``
        Returns the seconds on this process's clock, to time the calls around it.
    ``("isAcquisitionRunning",)``
        Asks the Micro-Manager program, if there is one.
    ``("takeNotes",)``
        Returns `notes`, and empties them.

    Parameters
    ----------
    shuts_down
        Whether leaving applies the preset System/Shutdown, as befits whoever loaded the core.
    notes
        A list of sentences for the operator, to which `connect` may add.
    """

    def __init__(
        self,
        connect: Callable[[], Any],
        timeout_s: float,
        *,
        shuts_down: bool = False,
        notes: list[str] | None = None,
    ) -> None:
        self._connect, self._timeout_s, self._shuts_down = connect, timeout_s, shuts_down
        self._notes = [] if notes is None else notes
        self._core: Any = None
        self._java: JavaSide | None = None
        self._spares: dict[str, Any] = {}
        self._shutters: list[str] = []
        self._path_was_open: dict[str, bool] = {}
        self._undo: list[Call] = []
        self._endings: dict[str, Sequence[Call]] = {}
        self._jobs: SimpleQueue[tuple[Sequence[Call], Future[list[Any]]] | None] = SimpleQueue()
        self._busy_until = 0.0
        self._leaving = False
        self._dark: set[str] = set()
        self._thread = _start(self._serve)

    def submit(self, calls: Sequence[Call], deadline_s: float) -> Future[list[Any]]:
        """Queue `calls`. The first that fails ends them with a `DeviceError`."""
        future: Future[list[Any]] = Future()
        self._busy_until = time.monotonic() + deadline_s
        self._jobs.put((calls, future))
        return future

    def leave(self) -> tuple[bool, list[str]]:
        """Close the shutters, even during a call, and put back what was changed.

        Returns whether all read back as closed, and notes on whatever else failed.
        """
        self._leaving = True
        # One thread each: a driver that is busy or stuck holds up only its own shutter.
        closers = [_start(partial(self._close_at_once, name)) for name in self._shutters]
        self._jobs.put(None)
        busy_s = max(self._busy_until - time.monotonic(), 0)
        _join([self._thread, *closers], busy_s + self._timeout_s)
        is_dark = self._dark.issuperset(self._shutters)
        path = [
            _start(partial(self._leave_path, name, was_open and is_dark))
            for name, was_open in self._path_was_open.items()
        ]
        _join(path, self._timeout_s)
        has_loaded = self._shuts_down and self._core is not None
        if has_loaded and not _join([_start(self._shut_down)], self._timeout_s):
            self._notes.append("The preset System/Shutdown did not finish. Check the microscope.")
        return self._dark.issuperset(self._shutters), self._take_notes()

    def _serve(self) -> None:
        while (job := self._jobs.get()) is not None:
            calls, future = job
            try:
                future.set_result([self._run(call) for call in calls if not self._leaving])
            except DeviceError as error:
                future.set_exception(error)
            self._busy_until = 0.0
        for calls in self._endings.values():
            self._put_back(calls)
        self._close_again()  # The call that was under way may have opened one.
        for call in reversed(self._undo):
            self._put_back([call])
        if self._java is not None:
            self._java.close()

    def _close_at_once(self, shutter: str) -> None:
        spare = self._spares.pop(shutter, None)
        self._close(shutter, spare)
        if shutter not in self._dark:  # If a call has hung, nobody else will try again.
            self._close(shutter, spare)
        release(spare)

    def _close_again(self) -> None:
        for shutter in self._shutters:
            self._dark.discard(shutter)
            self._close(shutter)

    def _close(self, shutter: str, spare: Any = None) -> None:
        with suppress(DeviceError):
            self._call(("setShutterOpen", shutter, False), spare)
            self._call(("waitForDevice", shutter), spare)
            if not self._call(("getShutterOpen", shutter), spare):
                self._dark.add(shutter)

    def _leave_path(self, shutter: str, is_open: bool) -> None:
        spare = self._spares.pop(shutter, None)
        self._put_back([("setShutterOpen", shutter, is_open), ("waitForDevice", shutter)], spare)
        release(spare)

    def _put_back(self, calls: Iterable[Call], spare: Any = None) -> None:
        try:
            for call in calls:
                self._call(call, spare)
        except DeviceError as error:
            self._notes.append(f"A setting was not put back, so set it by hand. {error}.")

    def _shut_down(self) -> None:
        """Apply System/Shutdown, as Micro-Manager does when it quits. Unloading alone does not."""
        try:
            if not self._call(("isConfigDefined", *_SHUTDOWN)):
                return
            self._call(("setConfig", *_SHUTDOWN))
            for device, _, _ in self._call(("getConfigData", *_SHUTDOWN)):
                while self._call(("deviceBusy", device)):
                    time.sleep(0.02)
        except DeviceError as error:
            self._notes.append(f"The preset System/Shutdown failed: {error}. Check the microscope.")
        self._close_again()

    def _wait_briskly(self, device: str) -> None:
        until = time.perf_counter() + _BRISK_S
        while self._call(("deviceBusy", device)):
            if time.perf_counter() > until:
                self._call(("waitForDevice", device))
                return
            time.sleep(_BRISK_POLL_S)

    def _take_notes(self) -> list[str]:
        notes, self._notes[:] = self._notes[:], []
        return notes

    def _run(self, call: Call) -> Any:
        if self._core is None:
            try:
                self._core = self._connect()
            except Exception as error:  # The bridge raises bare Exceptions.
                raise DeviceError(words_of(error)) from error
            self._java = JavaSide(port) if (port := port_of(self._core)) else None
        match call:
            case ("guard", shutter):
                self._shutters.append(shutter)
                self._spares[shutter] = self._java and self._java.spare_core()
            case ("guardPath", shutter):
                self._path_was_open[shutter] = self._call(("getShutterOpen", shutter))
                self._spares[shutter] = self._java and self._java.spare_core()
            case ("onLeaving", *undo):
                self._undo.append(tuple(undo))
            case ("onExit", name, calls):
                self._endings[name] = calls
            case ("waitBriskly", device):
                self._wait_briskly(device)
            case ("now",):
                return time.perf_counter()
            case ("getXYPosition", stage) if self._java:  # Java has no such call for one value.
                return [self._call((f"get{axis}Position", stage)) for axis in "XY"]
            case ("loadStageSequence", _, _) if self._java:
                return self._call(("load_sequence", self._core, *call[1:]), self._java)
            case ("takeNotes",):
                return self._take_notes()
            case ("isAcquisitionRunning",):
                return self._java is not None and self._call(("is_acquiring",), self._java)
            case _:
                return self._call(call)
        return None

    def _call(self, call: Call, target: Any = None) -> Any:
        name, *args = call
        try:
            return plain(name, invoke(self._core if target is None else target, name, *args))
        except Exception as error:  # The bridge raises bare Exceptions.
            words = f"{describe(call)}: {words_of(error)}"
            if self._java and any(isinstance(arg, str) and "?" in arg for arg in args):
                words += f". {LATIN_1}"
            raise DeviceError(words) from error


def _start(work: Callable[[], None]) -> threading.Thread:
    # A daemon, since a call into a dead bridge or a stuck driver never returns.
    thread = threading.Thread(target=work, name="nextfield-core", daemon=True)
    thread.start()
    return thread


def _join(threads: Sequence[threading.Thread], seconds: float) -> bool:
    """Wait for them all together. Return whether they ended in time."""
    deadline = time.monotonic() + seconds
    for thread in threads:
        thread.join(max(deadline - time.monotonic(), 0))
    return not any(thread.is_alive() for thread in threads)
