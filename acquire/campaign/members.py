"""How a session becomes a plate of a campaign, and how the campaign follows it afterwards."""

import json
from collections.abc import Collection, Iterator
from contextlib import suppress
from itertools import count
from pathlib import Path

from ...models.files import write_file
from ..errors import InputError, NextfieldError
from ..plan import name_key, suggestion
from ..record import RIG_COPY
from ..record.folder import CAMPAIGN_LINK, LOG
from ..results import SessionView
from .combining import ALL
from .folder import CampaignFolder
from .kept import continues, keep
from .manifest import Manifest, Member, new_key
from .starting import question_of, refuse_other_question, rig_digest


def member_named(manifest: Manifest, name: str) -> Member:
    """A plate by its name, in any spelling."""
    for member in manifest.plates:
        if name_key(member.name) == name_key(str(name)):
            return member
    names = [member.name for member in manifest.plates]
    hint = suggestion(str(name), names) if names else "It has none yet."
    raise InputError(f"This campaign has no plate '{name}'. {hint}")


def member_in(folder: CampaignFolder, manifest: Manifest, session: Path) -> Member | None:
    """The plate whose session is in this folder, if there is one."""
    if key := linked_key(session, manifest):
        return next((one for one in manifest.plates if one.key == key), None)
    for member in manifest.plates[::-1]:
        is_there = folder.session_of(member) == session.resolve()
        if is_there and member.kept_bytes and _is_same_run(folder, member, session):
            return member
    return None


def moved_member(folder: CampaignFolder, manifest: Manifest, session: Path) -> Member | None:
    """The plate whose record this session continues, and whose own folder is gone."""
    gone = (one for one in manifest.plates if one.kept_bytes and not folder.session_of(one))
    return next((one for one in gone if _is_same_run(folder, one, session)), None)


def put_back(manifest: Manifest, member: Member) -> None:
    """Let a plate count again, unless the others have come to ask something else."""
    refuse_other_question(member.name, member.question, manifest)
    member.left_out = False
    manifest.revision += 1


def linked_key(session: Path, manifest: Manifest) -> str | None:
    """The key that a session got when its run joined this campaign."""
    with suppress(OSError, ValueError, AttributeError):
        return json.loads((session / CAMPAIGN_LINK).read_bytes()).get(manifest.key)
    return None


def has_joined(session: Path, campaign: Path) -> bool:
    """Whether a folder is a campaign's, and the run in `session` began or was resumed in it."""
    try:
        return linked_key(session, CampaignFolder(campaign).read()) is not None
    except (NextfieldError, OSError):
        return False


def link(session: Path, manifest: Manifest) -> str:
    """Give a session its key in this campaign, unless it has one."""
    key = linked_key(session, manifest) or new_key()
    write_file(session / CAMPAIGN_LINK, json.dumps({manifest.key: key}))
    return key


def enrol(
    folder: CampaignFolder,
    manifest: Manifest,
    session: SessionView,
    *,
    key: str | None = None,
    name: str | None = None,
) -> Member:
    """Add a plate to the manifest. By default it gets the first of its names that is free."""
    started = session.state.started
    root = session.folder.parent if started.close_plan and key else session.folder
    plan = started.close_plan or started.plan
    taken = [ALL, *(member.name for member in manifest.plates)]
    name = name or next(_free_names(plan.plate_name, root.resolve(), taken))
    refuse_other_question(name, question_of(plan), manifest)
    member = Member(key=key or new_key(), name=name, question=question_of(plan), session="")
    folder.note_place(member, root)
    manifest.plates.append(member)
    return member


def take_in(folder: CampaignFolder, manifest: Manifest, member: Member, view: SessionView) -> None:
    """Keep a session as it now stands. It counts once the manifest is committed."""
    member.seen_bytes = view.record.log.size_bytes
    member.kept_bytes = view.record.log.whole_bytes
    keep(view, folder.copy_of(member))
    summary = view.summary
    member.rig = rig_digest(view.folder / RIG_COPY)
    member.timing = summary.get("timing")
    exposures = summary.get("exposures", {})
    member.exposures_ms = {name: its["median_ms"] for name, its in exposures.items()}
    manifest.revision += 1


def catch_up(folder: CampaignFolder, manifest: Manifest) -> None:
    """Take in each session within reach that has ended, or been answered, since it was last read.

    One that is running or cannot be read stays as the campaign has it.
    """
    for member in manifest.plates:
        session = folder.session_of(member)
        if member.left_out or session is None or not (session / LOG).is_file():
            continue
        size_bytes = (session / LOG).stat().st_size
        is_lost = member.kept_bytes > 0 and not folder.copy_of(member).is_dir()
        if size_bytes == member.seen_bytes and not is_lost:
            continue
        if not _is_same_run(folder, member, session):
            continue
        try:
            view = SessionView.open(session)
        except NextfieldError:
            continue
        member.seen_bytes = view.record.log.size_bytes
        if view.state.stopped or is_lost:
            take_in(folder, manifest, member, view)


def _is_same_run(folder: CampaignFolder, member: Member, session: Path) -> bool:
    """A session's folder may have been emptied, and used for another plate."""
    if (kept := folder.copy_of(member)).is_dir():
        return (session / LOG).is_file() and continues(session, kept)
    with suppress(OSError, ValueError, AttributeError):
        return member.key in json.loads((session / CAMPAIGN_LINK).read_bytes()).values()
    return member.kept_bytes > 0 and (session / LOG).stat().st_size == member.seen_bytes


def _free_names(plate_name: str | None, root: Path, taken: Collection[str]) -> Iterator[str]:
    keys = {*map(name_key, taken)}
    for name in filter(None, (plate_name, root.name, f"{root.parent.name}/{root.name}")):
        if name_key(name) not in keys:
            yield name
    numbered = (f"{root.name} ({number})" for number in count(2))
    yield from (name for name in numbered if name_key(name) not in keys)
