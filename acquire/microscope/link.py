"""The line to a core, with a deadline on every call."""

import hashlib
import logging
import os
import pickle
import subprocess
import sys
import tempfile
import threading
import time
import weakref
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import IO, Any

from filelock import FileLock, Timeout

from ..errors import HardwareError
from . import child
from .adapter import Adapter
from .bridge import CHECKBOX, port_of
from .calls import Call, DeviceError, describe
from .rig import Rig
from .rig_keys import Connection

_START_S = 180.0  # Real devices can take minutes to initialise.
_IMPORT_S = 30.0
# The child closes the shutters, puts back the light path, applies Shutdown and unloads.
_LEAVING_STEPS = 4

_log = logging.getLogger(__name__)


_OWN_CORE = "core "
_OWN_CORES: weakref.WeakValueDictionary[str, threading.Semaphore] = weakref.WeakValueDictionary()


class LinkLostError(HardwareError):
    """The core has crashed or does not answer. No more calls can be made."""


class Link(ABC):
    """Calls MMCore's methods by their own names, one thread at a time."""

    def __init__(self, timeout_s: float, microscope: str | None) -> None:
        self._timeout_s = timeout_s
        self._dark: bool | None = None
        self._lock = None if microscope is None else _claim(microscope)

    @property
    def closed(self) -> bool:
        return self._dark is not None

    def call(self, *call: Any, extra_s: float = 0.0) -> Any:
        """Make one call. `extra_s` is how long it should take, and is added to the deadline."""
        return self.batch([call], extra_s=extra_s)[0]

    def batch(
        self,
        calls: Sequence[Call],
        *,
        extra_s: float = 0.0,
        meanwhile: Callable[[], object] | None = None,
    ) -> list[Any]:
        """Make several calls in one round trip. The first that fails ends them.

        `meanwhile` is called while the core works on them. It must not use this link.
        """
        if not calls:
            return []
        if self.closed:
            raise LinkLostError("The connection to the microscope is closed.")
        deadline_s = self._timeout_s + extra_s
        try:
            answers = self._submit(calls, deadline_s)
            if meanwhile:
                meanwhile()
            return answers()
        except DeviceError as error:
            raise HardwareError(
                f"The microscope reported an error in {error}. Check that this device is switched "
                "on, connected and works in Micro-Manager."
            ) from None
        except TimeoutError:
            what = f"did not answer within {deadline_s:.3g} s"
        except EOFError:
            what = "crashed or was ended"
        self.close()
        raise LinkLostError(
            f"Micro-Manager's core {what}, during {', '.join(map(describe, calls[:4]))}. "
            "Check the devices and their cables, and restart Micro-Manager if it is in use."
        )

    def change(self, setter: str, getter: str, *args: Any) -> None:
        """Set a value, the last of `args`, for as long as the link is open."""
        *target, value = args
        if (before := self.call(getter, *target)) != value:
            self.batch([("onLeaving", setter, *target, before), (setter, *args)])

    def close(self) -> bool:
        """Let go of the core. Return whether every guarded shutter read back as closed."""
        if self._dark is None:
            self._dark = False
            try:
                self._dark, notes = self._leave()
            finally:
                self._release()
            _tell(notes)
        return self._dark

    def _release(self) -> None:
        if self._lock is not None:
            self._lock.release()
            self._lock = None

    @abstractmethod
    def _submit(self, calls: Sequence[Call], deadline_s: float) -> Callable[[], list[Any]]:
        """Send the calls, and return what waits for their answers."""

    @abstractmethod
    def _leave(self) -> tuple[bool, list[str]]: ...


def _tell(notes: Sequence[str]) -> None:
    """Tell the operator. A warning reaches the terminal, and the napari plugin shows it too."""
    for note in notes:
        _log.warning("%s", note)


def _claim(microscope: str) -> Any:
    """Take the lock that makes this the microscope's only controller.

    A port or a configuration has one file, which stays: removing it would let two controllers lock
    two files of one name. A core within this process needs no file.
    """
    if microscope.startswith(_OWN_CORE):
        lock = _OWN_CORES.setdefault(microscope, threading.Semaphore())
        if lock.acquire(blocking=False):
            return lock
    else:
        digest = hashlib.sha256(microscope.encode()).hexdigest()[:16]
        lock = FileLock(Path(tempfile.gettempdir(), f"nextfield-{digest}.lock"), thread_local=False)
        with suppress(Timeout):
            lock.acquire(timeout=0)
            return lock
    raise HardwareError(
        f"Another nextfield session is using this microscope ({microscope}). Stop that one first."
    )


class HeldLink(Link):
    """To a core that the caller holds, in this process."""

    def __init__(self, core: Any, timeout_s: float) -> None:
        port = port_of(core)
        super().__init__(timeout_s, f"port {port}" if port else f"{_OWN_CORE}{id(core)}")
        self._adapter = Adapter(lambda: core, timeout_s)
        # Also at the interpreter's exit, for a script that never closes its session.
        self._finalizer = weakref.finalize(self, self._adapter.leave)

    def _submit(self, calls: Sequence[Call], deadline_s: float) -> Callable[[], list[Any]]:
        due = time.monotonic() + deadline_s
        answers = self._adapter.submit(calls, deadline_s)
        return lambda: answers.result(max(due - time.monotonic(), 0))

    def _leave(self) -> tuple[bool, list[str]]:
        return self._finalizer() or (False, [])


class ChildLink(Link):
    """To a core in a child process: headless, or the bridge to a running Micro-Manager."""

    def __init__(self, connection: Connection, timeout_s: float, *, is_demo: bool = False) -> None:
        port, config, adapters = connection.port, connection.config, connection.micro_manager
        microscope = f"port {port}" if port else str(config)
        super().__init__(timeout_s, None if is_demo else microscope)
        if config and not is_demo:
            _tell([loading_notice(config)])
        # -P keeps the user's folder off the path. In a group of its own, and without a console,
        # the child is not sent the terminal's Ctrl-C or hang-up.
        flags = 0
        if sys.platform == "win32":
            flags = subprocess.CREATE_NEW_PROCESS_GROUP | subprocess.CREATE_NO_WINDOW
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-Wignore", "-m", child.__name__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env={**os.environ, "OPENBLAS_NUM_THREADS": "1"},
            start_new_session=True,
            creationflags=flags,
        )
        self._number = 0
        self._busy_until = 0.0
        self._replies: SimpleQueue[tuple[int, Any]] = SimpleQueue()
        self._farewell: list[tuple[bool, list[str]]] = []
        self._reader = threading.Thread(
            target=_read,
            args=(self.process.stdout, self._replies, self._farewell),
            name="nextfield-link",
            daemon=True,
        )
        self._reader.start()
        self._hang_up = weakref.finalize(self, _hang_up, self.process.stdin)
        try:
            paths = {"config": config and str(config), "adapters": adapters and str(adapters)}
            self._send(({"port": port, **paths}, timeout_s))
            greeting = [("getVersionInfo",), ("takeNotes",)]
            _tell(self._submit(greeting, _IMPORT_S if port else _START_S)()[1])
        except BaseException as error:
            self._busy_until = 0.0
            self.close()
            if isinstance(error, DeviceError | TimeoutError | EOFError):
                raise HardwareError(_cannot_connect(connection, error)) from None
            raise

    def _send(self, message: Any) -> None:
        assert self.process.stdin is not None
        with suppress(OSError, ValueError):  # The reader reports a child that has gone.
            self.process.stdin.write(pickle.dumps(message))
            self.process.stdin.flush()

    def _submit(self, calls: Sequence[Call], deadline_s: float) -> Callable[[], list[Any]]:
        self._number += 1
        self._busy_until = time.monotonic() + deadline_s
        self._send((self._number, calls, deadline_s))
        return self._answers

    def _answers(self) -> list[Any]:
        number, outcome = 0, None
        while number != self._number:  # Ctrl-C can leave an earlier reply unread.
            left_s = self._busy_until - time.monotonic()
            try:
                # In slices, because Ctrl-C does not end a wait on Windows.
                number, outcome = self._replies.get(timeout=min(max(left_s, 0.05), 0.25))
            except Empty:
                if left_s <= 0:
                    raise TimeoutError from None
            if number == child.FAREWELL:
                raise EOFError
        self._busy_until = 0.0
        if isinstance(outcome, DeviceError):
            raise outcome
        assert outcome is not None
        return outcome

    def _leave(self) -> tuple[bool, list[str]]:
        self._send(None)
        self._hang_up()
        busy_s = max(self._busy_until - time.monotonic(), 0)
        try:
            self.process.wait(busy_s + _LEAVING_STEPS * self._timeout_s + 2)
        except subprocess.TimeoutExpired:
            self.process.kill()
            self.process.wait()
        self._reader.join(self._timeout_s)
        return self._farewell[0] if self._farewell else (False, [])


def loading_notice(config: Path) -> str:
    """What the operator is told before a real microscope's configuration is loaded."""
    return (
        f"Loading {config.name}, which can move the microscope: some drivers home their device, "
        "and the preset System/Startup is applied. System/Shutdown is applied at the end."
    )


def _hang_up(pipe: IO[bytes] | None) -> None:
    assert pipe is not None
    with suppress(OSError):
        pipe.close()


def _read(pipe: IO[bytes], replies: SimpleQueue[tuple[int, Any]], farewell: list[Any]) -> None:
    with pipe, suppress(EOFError, OSError, pickle.UnpicklingError):
        # Whatever Python printed as it started comes before the greeting.
        any(line.endswith(child.GREETING) for line in pipe)
        while (reply := pickle.load(pipe))[0] != child.FAREWELL:
            replies.put(reply)
        farewell.append(reply[1])
    replies.put((child.FAREWELL, None))


def _cannot_connect(connection: Connection, error: BaseException) -> str:
    if connection.port:
        return (
            f"Micro-Manager does not answer on port {connection.port}. Start it, and tick "
            f'"{CHECKBOX}" in Tools > Options, or correct connection.port.'
        )
    cause = {TimeoutError: "it did not finish", EOFError: "the core crashed"}.get(
        type(error), error
    )
    return (
        f"Could not load {connection.config}: {cause}. Switch the devices on and close any program "
        "that uses them. connection.micro_manager must be the folder of a Micro-Manager whose "
        "device interface (Help > About) is version 75."
    )


def open_link(rig: Rig, core: Any = None) -> Link:
    """Reach the rig's core, or the one that the caller holds."""
    if core is not None:
        return HeldLink(core, rig.timeout_s)
    if rig.connection is None:
        raise HardwareError(
            f"The rig {rig.name} does not say how to reach the microscope. "
            "Add `connection: {port: 4827}` for a running Micro-Manager."
        )
    return ChildLink(rig.connection, rig.timeout_s, is_demo=rig.is_demo)
