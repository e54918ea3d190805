"""The content of `campaign.json`: all that a campaign holds beside its plates' own records."""

import uuid
from typing import Annotated, Any, NamedTuple

from pydantic import BaseModel, ConfigDict, Field

FORMAT = 1
"""The newest format of a campaign's folder."""

Key = Annotated[str, Field(pattern="^[0-9a-f]{12}$")]
"""It is part of a folder's name, so a manifest cannot point outside its campaign."""


def new_key() -> str:
    """A key that no other campaign or plate has, whichever computer made it."""
    return uuid.uuid4().hex[:12]


class _Part(BaseModel):
    model_config = ConfigDict(extra="forbid")


class PlateWell(NamedTuple):
    """A well of a campaign."""

    plate: str
    well: str

    def __str__(self) -> str:
        return f"{self.plate} {self.well}"


class Member(_Part):
    """One plate.

    Attributes
    ----------
    session, beside
        Its session's folder: in full, and as seen from the campaign's, if one drive has both.
    seen_bytes, kept_bytes
        The length of the session's log when it was last read, and that of the campaign's copy.
        Until the run has ended, there is no copy.
    question
        Its readouts, and the columns of its gate and its conditions. All plates must agree in them.
    rig, timing, exposures_ms
        A digest of the rig file, that rig's pace, and the median of each automatic exposure.
    """

    key: Key
    name: str
    question: dict[str, str]
    session: str
    beside: str | None = None
    seen_bytes: int = 0
    kept_bytes: int = 0
    left_out: bool = False
    rig: str = ""
    timing: dict[str, Any] | None = None
    exposures_ms: dict[str, float] = {}


class CampaignGroup(_Part):
    """Novel wells that look alike, on whichever plates.

    Attributes
    ----------
    number
        Their `novel_group` in the campaign's `calls.csv`. No other group ever has it.
    wells
        The most typical first.
    core
        Those of them that surely belong together. Naming the group labels these.
    """

    number: int
    wells: tuple[PlateWell, ...]
    core: tuple[PlateWell, ...]


class Answer(_Part):
    """The wells that one answer gave each class and, if it named groups, all those on offer."""

    labels: dict[str, tuple[PlateWell, ...]]
    offered: tuple[CampaignGroup, ...] = ()


class Manifest(_Part):
    """Replacing its file is the one step that changes a campaign.

    Attributes
    ----------
    revision
        Counts the changes to the results. `summary.json` has that of the files beside it.
    notes
        What was noticed when the plates were combined.
    groups, numbers
        The groups as they were last written, and the wells that each number last stood for.
    """

    format: int = FORMAT
    key: Key = Field(default_factory=new_key)
    revision: int = 0
    notes: list[str] = []
    plates: list[Member] = []
    answers: list[Answer] = []
    groups: tuple[CampaignGroup, ...] = ()
    numbers: dict[int, tuple[PlateWell, ...]] = {}
