"""Makes a campaign of finished sessions."""

import tempfile
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from ...models.files import patiently, staging_folder
from ..errors import InputError
from ..plan import name_key
from ..record import refuse_if_used
from ..results import SessionView
from . import members
from .campaign import Campaign
from .combining import ALL, check_apart
from .folder import CampaignFolder
from .manifest import Manifest


@dataclass(frozen=True)
class Combined:
    """The outcome of `combine`: its tables by the names of their files, and its summary."""

    tables: Mapping[str, pd.DataFrame]
    summary: Mapping[str, Any]


def combine(
    sessions: Sequence[str | Path | SessionView], out: str | Path | None = None
) -> Combined:
    """Put several plates' results into one set of tables. With `out`, they become a campaign.

    Wells are called again from all the plates together. Each readout is normalised to each plate's
    own controls. A condition or a curve that is on several plates gets a further row, whose `plate`
    is `all plates`.
    """
    if out is None:
        with tempfile.TemporaryDirectory() as scratch:
            combined = combine(sessions, Path(scratch, "campaign"))
        return Combined(combined.tables, {**combined.summary, "name": ""})
    refuse_if_used(Path(out))
    plates = _named(
        [one if isinstance(one, SessionView) else SessionView.open(one) for one in sessions]
    )
    final = CampaignFolder(out)
    manifest = Manifest()
    for name, session in plates.items():
        members.enrol(final, manifest, session, name=name)
    manifest.notes = check_apart(plates)
    # The folder appears whole or not at all.
    with staging_folder(final.path.parent) as staging:
        folder = CampaignFolder(staging / final.path.name)
        for member, session in zip(manifest.plates, plates.values(), strict=True):
            members.take_in(folder, manifest, member, session)
        folder.commit(manifest)
        campaign = Campaign(folder.path)
        campaign.add()
        combined = Combined(campaign.tables, campaign.summary)
        if final.path.exists():
            patiently(final.path.rmdir)
        patiently(lambda: folder.path.rename(final.path))
    return combined


def _named(sessions: Sequence[SessionView]) -> dict[str, SessionView]:
    """The sessions by their plates' names or, where those repeat, by their folders'."""
    folders = [one.folder.resolve() for one in sessions]
    if not sessions or len(set(folders)) < len(folders):
        raise InputError("Give one or more sessions' folders, each once.")
    for names in (
        [one.name for one in sessions],
        [one.name for one in folders],
        [f"{one.parent.name}/{one.name}" for one in folders],
    ):
        if max(Counter([*map(name_key, names), name_key(ALL)]).values()) == 1:
            return dict(zip(names, sessions, strict=True))
    return dict(zip(map(str, folders), sessions, strict=True))
