"""Does a job in a process of its own, where it holds up neither the window nor a stage.

The pools of joblib and of the standard library take no job once Python has begun to exit. So a
report that is still queued when the window closes would be lost with them.
"""

import pickle
import subprocess
import sys
from collections.abc import Callable
from contextlib import redirect_stdout
from typing import TypeVar

from ..errors import NextfieldError

T = TypeVar("T")


def in_another_process(work: Callable[[], T]) -> T:
    """Wait for the result of `work`, which must need nothing but files. Its refusal is raised."""
    ended = subprocess.run(
        [sys.executable, "-P", "-m", __name__],  # -P keeps the user's folder off the path.
        input=pickle.dumps(work),
        stdout=subprocess.PIPE,
        check=True,
        creationflags=subprocess.CREATE_NO_WINDOW if sys.platform == "win32" else 0,
    )
    outcome = pickle.loads(ended.stdout)
    if isinstance(outcome, Exception):
        raise outcome
    return outcome


def _serve() -> None:
    with redirect_stdout(sys.stderr):
        try:
            outcome = pickle.load(sys.stdin.buffer)()
        except (NextfieldError, OSError) as error:
            outcome = error
    pickle.dump(outcome, sys.stdout.buffer)


if __name__ == "__main__":
    _serve()
