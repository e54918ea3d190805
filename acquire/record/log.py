"""The session's log: one JSON event a line, appended as it happens."""

import json
import os
import re
from dataclasses import dataclass
from pathlib import Path

from pydantic import ValidationError

from ...models.files import write_file
from ..errors import SessionError
from ..events import EVENT, FORMAT, Decided, Event, Measured, Started
from ..formats import encode, format_of

# What pydantic calls a key, a kind of event and a word that it does not know.
_UNKNOWN = {"extra_forbidden", "union_tag_invalid", "literal_error"}
_UPGRADE = "Upgrade nextfield. The folder's CSV files and images open in any program."


@dataclass(frozen=True)
class LogContents:
    """The events that could be read, and what became of the rest."""

    events: list[Event]
    whole_bytes: int
    size_bytes: int
    problem: str | None = None
    read_only: bool = False
    """Whole lines follow those that could be read, so nothing may be written after these."""


def read_log(path: Path) -> LogContents:
    """Read as much of a log as is whole."""
    events: list[Event] = []
    whole, size = 0, path.stat().st_size
    with path.open("rb") as file:
        _check_format(path, file.readline())
        file.seek(0)
        for number, line in enumerate(file, 1):
            event, is_newer = _decode(line)
            if event is not None and isinstance(event, Started) == (number == 1):
                events.append(event)
                whole += len(line)
            elif is_newer:
                problem = f"{path} is from a newer version of nextfield, from line {number} on."
                if number == 1:
                    raise SessionError(f"{problem} {_UPGRADE}")
                return LogContents(events, whole, size, f"{problem} {_UPGRADE}", read_only=True)
            elif number == 1:
                raise _unreadable(path)
            elif line.endswith(b"\n") and b"\0" not in line:
                return LogContents(events, whole, size, damage(path, number), read_only=True)
            else:  # A crash leaves part of a line, and a power cut can leave zeros.
                problem = f"{path} was cut off at line {number}. The events before it stand."
                return LogContents(events, whole, size, problem)
    return LogContents(events, whole, whole)


def damage(path: Path, line: int) -> str:
    """The message for a log in which a line was changed or lost after it had been written."""
    return (
        f"{path} is damaged at line {line}. The events before it stand, and every image is still "
        "in the folder. Restore the log from a backup, if there is one."
    )


def _decode(line: bytes) -> tuple[Event | None, bool]:
    """A line's event or, failing that, whether all that is wrong is something unknown in it."""
    try:
        return EVENT.validate_python(json.loads(line)) if line.endswith(b"\n") else None, False
    except ValidationError as error:
        return None, {one["type"] for one in error.errors()} <= _UNKNOWN
    except ValueError:
        return None, False


def _check_format(path: Path, line: bytes) -> None:
    try:
        version = int(json.loads(line)["format"])
    except (ValueError, KeyError, TypeError) as error:
        raise _unreadable(path) from error
    if version > FORMAT:
        raise SessionError(
            f"{path.parent} is from a newer version: it has format {version}, and this nextfield "
            f"reads up to {FORMAT}. {_UPGRADE}"
        )


def _unreadable(path: Path) -> SessionError:
    return SessionError(
        f"The first line of {path} is damaged, so the session cannot be opened. Restore the file "
        "from a copy. The folder's images.csv can still be run as a specimen."
    )


class LogWriter:
    """Appends events after the first `whole_bytes`, dropping what a crash left of a line."""

    def __init__(self, path: Path, whole_bytes: int) -> None:
        with path.open("rb") as file:
            # The first line's own keys come before its plan, so the first match is the right one.
            stated = re.search(rb'"format":\s*(\d+)', first := file.readline())
        assert stated is not None
        self._path, self._format, self._format_at = path, int(stated[1]), stated.start(1)
        self._file = path.open("r+b", buffering=0)
        self.size_bytes, self._is_new = whole_bytes, whole_bytes <= len(first)
        self._cut_back()

    def append(self, event: Event, *, sync_decisions: bool = False) -> None:
        """Write an event in full, or not at all.

        Measurements can be worked out again after a power cut. So can decisions, unless their
        light has to be counted, for which there is `sync_decisions`. The rest is always synced.
        """
        line = encode(event)
        try:
            if (needed := format_of(event)) > self._format:
                self._raise_format(needed)
            rest = memoryview(line)
            while rest:
                rest = rest[self._file.write(rest) :]
            if not isinstance(event, Measured if sync_decisions else Decided | Measured):
                os.fsync(self._file.fileno())
        except BaseException:
            self._cut_back()
            raise
        self.size_bytes += len(line)

    def close(self) -> None:
        """Close the file."""
        self._file.close()

    def _raise_format(self, version: int) -> None:
        """Keep a stored log as older releases can read it, and state the new format in line 1."""
        if not self._is_new:
            original = self._path.with_suffix(f".format-{self._format}.jsonl")
            write_file(original, self._path.read_bytes())
        # Only one byte changes, so no crash can leave the line half written.
        self._file.seek(self._format_at)
        self._file.write(bytes([b"0123456789"[version]]))
        os.fsync(self._file.fileno())
        self._file.seek(self.size_bytes)
        self._format = version

    def _cut_back(self) -> None:
        self._file.truncate(self.size_bytes)
        self._file.seek(self.size_bytes)
