"""Writing files so that a crash or a power cut leaves the old ones or the new ones."""

import os
import shutil
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_PATIENCE_S = 2.0
_BETWEEN_TRIES_S = 0.05


def write_file(path: Path, content: bytes | str, *, wait: bool = True) -> None:
    """Replace `path` in one step. Text is written as UTF-8, with its line ends as they are.

    Without `wait`, a file that another program holds raises `PermissionError` at once.
    """
    partial = path.with_name(f"{path.name}.partial")
    try:
        with partial.open("wb") as file:
            file.write(content.encode() if isinstance(content, str) else content)
            file.flush()
            os.fsync(file.fileno())
        if wait:
            patiently(lambda: partial.replace(path))
        else:
            partial.replace(path)
    finally:
        with suppress(PermissionError):  # The next writing will use it again.
            partial.unlink(missing_ok=True)


def patiently(action: Callable[[], object]) -> None:
    """Rename or remove something, and try again for a while if that is refused.

    Windows refuses as long as any program has the file open, and a virus scanner or an indexer
    opens each new one for a moment.
    """
    try:
        action()
    except PermissionError:
        import tenacity  # Most processes never need it.

        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception_type(PermissionError),
            stop=tenacity.stop_after_delay(_PATIENCE_S),
            wait=tenacity.wait_fixed(_BETWEEN_TRIES_S),
            reraise=True,
        )
        retrying(action)


@contextmanager
def staging_folder(parent: Path) -> Iterator[Path]:
    """A new folder in `parent`, in which to write what will be moved out whole. It is then removed.

    A folder from `tempfile` will not do. It is for its owner alone, and on Windows all that is made
    in it stays so after the move.
    """
    folder = parent / f".partial-{uuid.uuid4().hex[:8]}"
    folder.mkdir(parents=True)
    try:
        yield folder
    finally:
        with suppress(OSError):  # A leftover is no reason to fail, or to hide another error.
            patiently(lambda: shutil.rmtree(folder))
