"""Tells someone who has gone home that a run has ended, paused or failed.

The address in `NEXTFIELD_NOTIFY` is a secret, and Apprise and the libraries under it write it into
their logs. So this process only sees whether it is set. Another uses it, whose output is discarded.
"""

import logging
import os
import subprocess
import sys
import threading
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

VARIABLE = "NEXTFIELD_NOTIFY"
_SENDER = Path(__file__).with_name("notice_sender.py")
_WAIT_S = 5.0
"""How long a program that is ending waits for a notice. The sender then carries on alone."""
_FAILURES = {
    3: f"{VARIABLE} holds no address that Apprise knows. Look up its form in Apprise's manual.",
    4: 'Notices need Apprise. In the nextfield folder, run: pip install ".[notify]"',
}
_REFUSED = f"The service in {VARIABLE} could not be reached, or refused the notice."

_log = logging.getLogger(__name__)


def is_wanted() -> bool:
    """Whether an address has been given."""
    return bool(os.environ.get(VARIABLE, "").strip())


def notice_problem() -> str | None:
    """Why the address that has been given will get no notice. Nothing is sent."""
    if not is_wanted():
        return None
    if not find_spec("apprise"):
        return _FAILURES[4]
    with suppress(OSError, subprocess.TimeoutExpired):
        return _FAILURES.get(_start("--check").wait(6 * _WAIT_S))
    return None


def send_notice(title: str, message: str) -> None:
    """Begin to send a notice, if an address has been given, and return at once."""
    if is_wanted():
        threading.Thread(
            target=_send, args=(title, message), name="nextfield-notice", daemon=False
        ).start()


def _send(title: str, message: str) -> None:
    try:
        sender = _start()
        sender.communicate(
            f"{' '.join(title.split())}\n{message}".encode(errors="replace"), _WAIT_S
        )
    except subprocess.TimeoutExpired:
        with suppress(RuntimeError):  # A program that is ending can start no thread.
            threading.Thread(target=_await, args=(sender,), daemon=True).start()  # pyright: ignore[reportPossiblyUnboundVariable]
    except OSError as error:
        _log.warning("The notice was not sent: %s.", error.strerror)
    else:
        _await(sender)


def _await(sender: subprocess.Popen[bytes]) -> None:
    if code := sender.wait():
        _log.warning("The notice was not sent. %s", _FAILURES.get(code, _REFUSED))


def _start(*options: str) -> subprocess.Popen[bytes]:
    return subprocess.Popen(
        [sys.executable, "-P", str(_SENDER), *options],
        stdin=subprocess.DEVNULL if options else subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,  # Ctrl-C ends the run, and not the notice of that.
        creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
    )
