"""`source.json`: the plan file from which a session was started, and what it then held."""

import json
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
