"""Where and when a session was started, which has no bearing on what it does.

`source.json` has the plan's file and what it then held, and `date.txt` the day.
"""

import json
from datetime import date
from pathlib import Path

from ...models.files import write_file
from ..plan import Source

_NAME = "source.json"


def keep_source(folder: Path, source: Source) -> None:
    """Note a plan's file. A plan that was made in a script has none."""
    if source.path is not None:
        content = {"path": str(source.path), "keys": source.keys}
        write_file(folder / _NAME, json.dumps(content, indent=2, default=str))


def read_source(folder: Path) -> Source:
    """The plan's file as it was noted, if it was."""
    try:
        content = json.loads((folder / _NAME).read_bytes())
        return Source(Path(content["path"]), dict(content["keys"]))
    except (OSError, ValueError, KeyError, TypeError):
        return Source()


def keep_date(folder: Path, day: str | None) -> None:
    """Note the day on which the plate was imaged, as in ISO 8601, if it is known."""
    if day:
        write_file(folder / "date.txt", f"{day}\n")


def read_date(folder: Path) -> str | None:
    """That day, if it was noted."""
    try:
        return date.fromisoformat((folder / "date.txt").read_text("ascii").strip()).isoformat()
    except (OSError, ValueError):
        return None
