"""The process in which a core lives. `link.ChildLink` starts it and talks to it.

It contains a driver's crash, a dead bridge and pycromanager's process-wide `Core()`. When its
parent closes the pipe or dies, it closes the shutters and exits.
"""

import atexit
import os
import pickle
import re
import signal
import sys
import threading
import warnings
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from typing import Any, BinaryIO

from .adapter import Adapter

GREETING = b"nextfield core\n"
FAREWELL = -1
"""Takes the place of a request's number in the last reply, which is what `leave` returned."""


def _connect(notes: list[str], port: int | None, config: str | None, adapters: str | None) -> Any:
    # This is pycromanager's own `Core`, and what its `start_headless` calls. Importing them from
    # the top would also load its acquisition engine and Dask, which are not used.
    from mmpycorex import Core, create_core_instance

    if port is not None:
        # pyjavaz keeps an exit hook for every Java object ever made, and this process runs none.
        atexit.register = lambda func, *args, **kwargs: func
        with warnings.catch_warnings(record=True, action="always") as caught:
            try:
                return Core(port=port, timeout=3000)
            finally:
                notes += filter(None, (_version_note(str(one.message)) for one in caught))
    if adapters is None:
        from mm_test_adapters import device_adapter_path

        adapters = device_adapter_path()
    # Vendors' libraries sit beside the adapters, and are looked for on the path or in the folder.
    os.environ["PATH"] = adapters + os.pathsep + os.environ.get("PATH", "")
    os.chdir(adapters)
    create_core_instance(adapters, str(config), python_backend=True, buffer_size_mb=64)
    return Core()


def _version_note(warning: str) -> str | None:
    """Reword pyjavaz's warning that the two ends of the bridge differ. None for any other."""
    found = re.search(r"server version: (\S+)\s+Python client expected version: (\S+)", warning)
    return found and (
        f"Micro-Manager's bridge is version {found[1]}, but pycromanager expects {found[2]}, so "
        "calls may fail. Update both Micro-Manager and pycromanager."
    )


def _take_pipes() -> tuple[BinaryIO, BinaryIO]:
    """Move the pipes out of reach of drivers that print or read."""
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    return requests, replies


def main() -> None:
    parent = os.getppid()
    requests, replies = _take_pipes()
    replies.write(GREETING)
    replies.flush()
    connection, timeout_s = pickle.load(requests)
    notes: list[str] = []
    connect, is_headless = partial(_connect, notes, **connection), connection["port"] is None
    adapter = Adapter(connect, timeout_s, shuts_down=is_headless, notes=notes)
    ended, sending = threading.Event(), threading.Lock()

    def send(number: int, outcome: Any) -> None:
        with sending, suppress(OSError):
            pickle.dump((number, outcome), replies, pickle.HIGHEST_PROTOCOL)
            replies.flush()

    def reply(number: int, done: Future[list[Any]]) -> None:
        if not ended.is_set():  # Calls are skipped from then on.
            send(number, done.exception() or done.result())

    def listen() -> None:
        try:
            with suppress(EOFError, OSError, pickle.UnpicklingError):
                while request := pickle.load(requests):
                    number, calls, deadline_s = request
                    adapter.submit(calls, deadline_s).add_done_callback(partial(reply, number))
        finally:
            ended.set()

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, lambda *_: threading.Thread(target=ended.set).start())
    threading.Thread(target=listen, daemon=True).start()
    # A process forked from the parent keeps the pipe open after the parent's death.
    while not ended.wait(0.2) and os.getppid() == parent:
        pass
    ended.set()
    outcome = adapter.leave()
    # Neither a full pipe nor a driver that will not unload may keep this process alive.
    threading.Timer(timeout_s, os._exit, [1]).start()
    send(FAREWELL, outcome)
    if launcher := sys.modules.get("mmpycorex"):
        with suppress(Exception):
            launcher.terminate_core_instances()
    os._exit(0)  # A normal exit would wait for ever on a dead bridge.


if __name__ == "__main__":
    main()
