"""Finds a session's files again after its project was moved, renamed or taken to another system.

A file is sought where it was, where the user names it, and around the session's folder. It stands
in for the old one only with evidence: a rig file must say what the session's copy of it says, a
specimen must show the session's own first images, and a campaign must be the one that it joined.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np

from ...models.blocks import Block
from ..campaign import has_joined, is_campaign
from ..errors import InputError, NotRecordedError
from ..events import Measured
from ..microscope import OfflineMicroscope
from ..plan import RIG, Plan, listing, named_files, read_yaml, with_files
from ..record import RIG_COPY, read_source, session_folder
from ..results import SessionView
from ..specimens import Mounted, open_specimen
from .surveying import survey_channels

_SPECIMENS = ("specimen.images", "specimen.cells")
_IMAGES_COMPARED = 3
_SAME_NUMBER = 1e-3
"""A table that a spreadsheet has saved again may have fewer digits."""


@dataclass
class Moves:
    """The new paths of a plan's files, by their keys, and what the operator should know."""

    paths: dict[str, Path] = field(default_factory=dict)
    notices: list[str] = field(default_factory=list)


def find_moves(
    session: SessionView, plan: Plan, edited: Mapping[str, Path], given: Mapping[str, Path]
) -> Moves:
    """Where the files are now that a session needs to go on with this plan.

    Parameters
    ----------
    edited, given
        The paths that were written into the session's own `plan.yaml`, and those of another plan
        that the user has named.

    Raises
    ------
    InputError
        If a file that the run needs cannot be found, or may be another one.
    """
    started, moves = session.state.started, Moves()
    for key, old in named_files(plan).items():
        named = edited.get(key) or given.get(key)
        named = None if named == old else named
        if key == RIG:
            new = _find_rig(session, old, named, moves.notices, is_deliberate=key in edited)
        elif key == "campaign":
            new = edited.get(key) or _find_campaign(session, old, named)
        elif key == "model" and old.parent == plan.campaign:
            new = edited.get(key, old)  # It goes with its campaign, and changes with each plate.
        elif key in _SPECIMENS and not started.survey:
            new = _find_specimen(session, key, [named] if named else [], moves.notices)
            if named and new != named:
                raise _is_another(key, old, named)
        else:
            new = _find_other(session, key, old, named)
        if new != old:
            moves.paths[key] = new
    if "campaign" in moves.paths and plan.model and plan.model.parent == plan.campaign:
        moves.paths["model"] = moves.paths["campaign"] / plan.model.name
    return moves


def surveyed_plan(survey: SessionView, close: Plan) -> Plan:
    """The plan of a finished survey, with its specimen where that now is."""
    plan = _whole(survey)
    for key in named_files(plan).keys() & _SPECIMENS:
        offered = [path for name, path in named_files(close).items() if name == key]
        plan = with_files(plan, {key: _find_specimen(survey, key, offered, [])})
    return plan


def places_around(folder: Path, old: Path) -> list[Path]:
    """What ends as the `old` path does, below the folders around a session, nearest first.

    The search ends at the old path itself. Sessions have tables of their own, and are passed over.
    """
    parts = PureWindowsPath(old).parts[1:]
    found = []
    for parent in folder.resolve().parents:
        for start in range(len(parts)):
            place = parent.joinpath(*parts[start:])
            with suppress(OSError):  # A folder may be closed to this user.
                if place.exists() and session_folder(parent) != parent:
                    if place == old:
                        return found
                    found.append(place)
    return list(dict.fromkeys(found))


def _whole(session: SessionView) -> Plan:
    return session.state.started.close_plan or session.plan


def _find_rig(
    session: SessionView, old: Path, named: Path | None, notices: list[str], *, is_deliberate: bool
) -> Path:
    """The rig file to go on with. Only an edit of the session's own plan can make it another."""
    copy = session.folder / RIG_COPY
    kept = _settings(copy) if copy.is_file() else None
    nearest = next(iter(places_around(session.folder, old)), None)
    if named:
        is_same = _settings(named) == kept or (old.is_file() and _settings(named) == _settings(old))
        if not is_same and old.is_file():
            raise _is_another(RIG, old, named)
        if not (is_same or is_deliberate or kept is None):
            raise _not_found(session, RIG, old, _unlike_the_copy(named, copy))
        found = named
    elif old.is_file():
        if nearest and _settings(nearest) == kept != _settings(old):
            raise InputError(
                f"microscope: {_unlike_the_copy(old, copy)} But {nearest} does not. To go on with "
                f"that one, write it as microscope in {session.folder / 'plan.yaml'}. Otherwise "
                "rename it."
            )
        if nearest and _settings(nearest) != _settings(old):
            notices.append(f"The rig file is {old}. {nearest} differs from it, and is NOT used.")
        found = old
    elif nearest and kept is not None:
        if _settings(nearest) != kept:
            raise _not_found(session, RIG, old, _unlike_the_copy(nearest, copy))
        found = nearest
    elif nearest and _is_the_projects_rig(session, nearest):
        found = nearest
    else:
        doubt = f"{nearest} may be it, but this session kept no copy to tell by." if nearest else ""
        raise _not_found(session, RIG, old, doubt)
    if kept is not None and _settings(found) != kept:
        notices.append(f"The rig file {_unlike_the_copy(found, copy)} It is used as it is now.")
    elif kept is None and found != old:
        notices.append(
            f"This session kept no copy of its rig file. Check that {found} has this microscope's "
            "limits."
        )
    return found


def _settings(file: Path) -> dict[str, Any]:
    """What a file says, whatever its comments and line ends. Loading it will name any fault."""
    try:
        return read_yaml(file)
    except InputError:
        return {}


def _unlike_the_copy(file: Path, copy: Path) -> str:
    then, now = _settings(copy), _settings(file)
    keys = [key for key in then | now if then.get(key) != now.get(key)]
    return f"{file} differs from the one that this session last ran with, in {listing(keys)}."


def _is_the_projects_rig(session: SessionView, file: Path) -> bool:
    """Whether the plan that the session began from has moved too, unchanged, and names the file."""
    source = read_source(session.folder)
    for plan in places_around(session.folder, source.path) if source.path else ():
        keys = _settings(plan)
        name = str(keys.get(RIG)).replace("\\", "/")
        if keys == source.keys and (plan.parent / name).resolve() == file.resolve():
            return True
    return False


def _find_specimen(
    session: SessionView, key: str, offered: Sequence[Path], notices: list[str]
) -> Path:
    """The first table that shows what the session has seen, or else the one at the old path."""
    plan = _whole(session)
    old = named_files(plan)[key]
    places = dict.fromkeys([*offered, old, *places_around(session.folder, old)])
    files = [place for place in places if place.is_file()]
    if files == [old]:
        return old
    doubts = []
    for file in files:
        try:
            if _shows_the_record(session, with_files(plan, {key: file})):
                return file
            doubts.append(f"{file} does not show this session's first images.")
        except InputError as error:
            doubts.append(str(error))
    if old not in files:
        raise _not_found(session, key, old, doubts[0] if doubts else "")
    notices.append(doubts[files.index(old)])
    return old


def _shows_the_record(session: SessionView, plan: Plan) -> bool:
    state = session.state
    if state.started.close_plan and plan.survey:
        specimen = open_specimen(plan, plan.survey.objective, survey_channels(plan))
    else:
        specimen = open_specimen(plan)
    microscope = OfflineMicroscope(Mounted(specimen, state.layout, state.plan.channels))
    for _, (event, stored) in zip(range(_IMAGES_COMPARED), _stored_images(session), strict=False):
        decision = state.progress.decisions[event.number]
        visit = state.progress.rounds[decision.well, decision.field, decision.round]
        shot = replace(state.progress.shot_of(decision), not_before_s=visit.arrival_s)
        try:
            data = microscope.acquire(shot).data
        except NotRecordedError:
            return False
        seen = np.asarray(data.values if isinstance(data, Block) else data)
        if seen.shape != stored.shape:
            return False
        if not np.allclose(seen, stored, rtol=_SAME_NUMBER, equal_nan=True):
            return False
    return True


def _stored_images(session: SessionView) -> Iterator[tuple[Measured, np.ndarray]]:
    """The pixels of the session's good pattern images, or the numbers in a cell table's rows."""
    state = session.state
    for event in (row.result for row in state.observations):
        if event.channel != state.plan.pattern.name or event.quality != "ok":
            continue
        if "columns" in state.started.measurer:
            yield from ((event, block.values) for block in event.blocks)
        elif (pixels := session.record.load_image(state.progress.images[event.number])) is not None:
            yield event, pixels


def _find_campaign(session: SessionView, old: Path, named: Path | None) -> Path:
    """Only a campaign that this run has joined stands in for one that is gone."""
    if is_campaign(old):
        return old
    root = session.folder.parent if session.state.started.close_plan else session.folder
    places = filter(None, [named, *places_around(session.folder, old)])
    return next((place for place in places if has_joined(root, place)), old)


def _find_other(session: SessionView, key: str, old: Path, named: Path | None) -> Path:
    """A file that the session has a copy of or has read already, unless a close run is to come."""
    if named and old.is_file() and named.is_file() and named.read_bytes() != old.read_bytes():
        raise _is_another(key, old, named)
    if named or old.exists():
        return named or old
    if places := places_around(session.folder, old):
        return places[0]
    if session.state.started.close_plan and not key.startswith(("survey.", "positions")):
        raise _not_found(session, key, old, "The close run will need it.")
    return old


def _is_another(key: str, old: Path, new: Path) -> InputError:
    return InputError(
        f"{key}: was {old} and is now {new}, which holds something else. It cannot change once a "
        "run has begun. Put it back."
    )


def _not_found(session: SessionView, key: str, old: Path, doubt: str) -> InputError:
    remedy = f"Write the path of the right file into {session.folder / 'plan.yaml'}"
    if not (key == RIG and (session.folder / RIG_COPY).is_file() and doubt):
        remedy += ", or resume with --plan and the project's plan"
    return InputError(" ".join(filter(None, [f"{key}: {old} is gone.", doubt, f"{remedy}."])))
