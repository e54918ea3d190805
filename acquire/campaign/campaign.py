"""A campaign as its users see it: its results, its plates, and the answers that span them."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self

import pandas as pd

from ..errors import InputError, SessionError
from ..plan import class_name, listing, well_name
from ..report.examples import Example
from ..report.wording import time
from ..results import SessionView
from ..status import Status
from . import members
from .combining import check_apart
from .folder import CampaignFolder
from .kept import KeptPlate
from .manifest import Answer, CampaignGroup, Manifest, Member, PlateWell
from .outcome import Outcome, work_out
from .writing import write_outcome


def open_campaign(folder: str | Path) -> "Campaign":
    """Open a campaign. It needs no microscope, and the folder may have been moved."""
    return Campaign(folder)


class Campaign:
    """Plates that are called, grouped and reported together.

    Every change waits for its turn, starts from the folder as it then is, and writes all the
    results again. The sessions' own folders are only read.
    """

    def __init__(self, folder: str | Path) -> None:
        self._folder = CampaignFolder(folder)
        self._manifest = self._folder.read()
        self._outcome: Outcome | None = None

    @classmethod
    def create(cls, folder: str | Path) -> Self:
        """Open a campaign, and first make it if there is none."""
        CampaignFolder(folder).create()
        return cls(folder)

    @property
    def folder(self) -> Path:
        """Where the campaign is stored."""
        return self._folder.path

    @property
    def plates(self) -> tuple[Member, ...]:
        """Every plate in the order of its coming, with those left out or not yet ended."""
        return tuple(self._manifest.plates)

    @property
    def tables(self) -> Mapping[str, pd.DataFrame]:
        """The tables, by the names of their files."""
        return self._results().tables

    @property
    def calls(self) -> pd.DataFrame:
        """The table of `calls.csv`."""
        return self.tables["calls"]

    @property
    def classes(self) -> tuple[str, ...]:
        """The classes of all the plates, and those that the campaign's answers have named."""
        return tuple(self._results().classes)

    @property
    def groups(self) -> tuple[CampaignGroup, ...]:
        """The novel wells of all the plates, gathered by what they look like."""
        return self._manifest.groups

    @property
    def summary(self) -> dict[str, Any]:
        """The content of `summary.json`."""
        if self._folder.written_revision() != self._manifest.revision:
            self.update()
        return json.loads((self.folder / "summary.json").read_bytes())

    def questions(self, count: int = 10) -> pd.DataFrame:
        """The groups and wells whose labels would help the whole campaign most, best first."""
        return self.tables.get("questions", pd.DataFrame()).head(count)

    def plates_in_words(self) -> dict[str, str]:
        """Each plate's time and answers, or why it has none, by its name."""
        words = {one.name: "left out" if one.left_out else "not yet ended" for one in self.plates}
        retakes = self.retakes()
        for row in self.tables["plates"].to_dict("records") if _counted(self._manifest) else ():
            name = row["plate"]
            parts = [time(row["seconds"])]
            parts += [f"{row['answered']} answered"] * isinstance(row["answered"], str)
            parts += ["does not fit"] * (row.get("fits") is False)
            parts += [f"{len(retakes[name])} to retake"] if name in retakes else []
            words[name] = ", ".join(parts)
        return words

    def pictures(self, plate: str) -> Mapping[str, Example]:
        """A picture of a typical cell for each of a plate's wells that has one."""
        return self._kept(members.member_named(self._manifest, plate)).looks().pictures

    def session_of(self, plate: str) -> Path:
        """The folder of a plate's session, which has its images."""
        member = members.member_named(self._manifest, plate)
        session = self._folder.session_of(member)
        if (
            session is None
            or members.member_in(self._folder, self._manifest, session) is not member
        ):
            raise SessionError(
                f"The session of {member.name} is no longer in {member.session}. Say where it is "
                f'with: nextfield campaign "{self.folder}" --add DIR'
            )
        return session

    def update(self) -> None:
        """Take in what the sessions have gained, and write any results that are out of date."""
        with self._changing():
            pass

    def write_report(self) -> Path:
        """Write all the results afresh, and return the path of `report.html`."""
        with self._changing() as manifest:
            manifest.revision += 1
        self._results()
        return self.folder / "report.html"

    def add(self, *sessions: str | Path) -> None:
        """Add finished sessions. For one that is a plate already, this notes where it now is."""
        with self._changing(strict=True) as manifest:
            for path in sessions:
                view = SessionView.open(path)
                member = members.member_in(self._folder, manifest, view.folder)
                member = member or members.moved_member(self._folder, manifest, view.folder)
                if member is None:
                    for other in _counted(manifest):
                        check_apart({other.name: self._kept(other).session, f"{path}/": view})
                    member = members.enrol(self._folder, manifest, view)
                    members.take_in(self._folder, manifest, member, view)
                self._folder.note_place(member, view.folder)
            members.catch_up(self._folder, manifest)

    def join(self, session: SessionView, root: Path) -> str:
        """Note that a run in the folder `root` is one of the plates, and return its name."""
        with self._folder.locked():
            manifest = self._manifest = self._folder.read()
            member = members.member_in(self._folder, manifest, root)
            if member is None:
                key = members.link(root, manifest)
                member = members.enrol(self._folder, manifest, session, key=key)
            self._folder.note_place(member, root)
            self._folder.commit(manifest)
        return member.name

    def plate_in(self, session: Path) -> str | None:
        """The name of the plate whose session is in this folder, if there is one."""
        member = members.member_in(self._folder, self._manifest, session)
        return member.name if member else None

    def leave_out(self, *plates: str) -> None:
        """Let these plates neither teach nor show. Nothing of them is removed."""
        with self._changing() as manifest:
            for plate in plates:
                members.member_named(manifest, plate).left_out = True
            manifest.revision += 1

    def put_back(self, *plates: str) -> None:
        """Undo `leave_out`."""
        with self._changing() as manifest:
            for plate in plates:
                members.put_back(manifest, members.member_named(manifest, plate))
            members.catch_up(self._folder, manifest)

    def label(self, plate: str, well: str, label: str) -> None:
        """Give one well its class, and call all the plates again."""
        with self._changing(is_answer=True) as manifest:
            member = members.member_named(manifest, plate)
            if member not in _counted(manifest) or not self._kept(member).digest.columns:
                raise InputError(
                    f"{member.name} has no calls of wells in this campaign. Label it in its own "
                    f"session, {member.session}."
                )
            calls = self._kept(member).digest.tables["calls"]
            statuses = dict(zip(calls["well"], calls["status"], strict=True))
            name = well if well in statuses else well_name(well)
            if name not in statuses:
                raise InputError(f"{member.name} has no well {well}. Its calls.csv lists them.")
            if statuses[name] == Status.CONTROL:
                raise InputError(
                    f"{member.name} {name} is a control. Correct the plate map, and resume that "
                    "session with --plan."
                )
            labels = {self._class(label, manifest): (PlateWell(member.name, name),)}
            manifest.answers.append(Answer(labels=labels))
            manifest.revision += 1

    def label_group(self, group: CampaignGroup | int, label: str) -> tuple[PlateWell, ...]:
        """Name one of the `groups` on every plate, and return the wells that were labelled."""
        number = group.number if isinstance(group, CampaignGroup) else group
        return self.label_groups({number: label})[number]

    def label_groups(self, labels: Mapping[int, str]) -> dict[int, tuple[PlateWell, ...]]:
        """Name several groups by one answer. Their cores are labelled, and the rest then called."""
        with self._changing(is_answer=True) as manifest:
            groups = {group.number: group for group in manifest.groups}
            if unknown := [number for number in labels if number not in groups]:
                there = f"Those without a name are: {listing(groups)}" if groups else "None is left"
                raise InputError(
                    f"There is no group {unknown[0]!r}, or it has been named. {there}."
                )
            answer = Answer(labels={}, offered=manifest.groups)
            manifest.answers.append(answer)
            for number, label in labels.items():
                name = self._class(label, manifest)
                answer.labels[name] = answer.labels.get(name, ()) + groups[number].core
            manifest.revision += 1
        return {number: groups[number].core for number in labels}

    def undo(self) -> Mapping[str, tuple[PlateWell, ...]]:
        """Take back the campaign's latest answer, and return its wells by their class."""
        with self._changing(is_answer=True) as manifest:
            if not manifest.answers:
                raise InputError("This campaign has no answer to take back.")
            answer = manifest.answers.pop()
            manifest.revision += 1
        return answer.labels

    def retakes(self) -> dict[str, dict[str, int]]:
        """`retake.csv` by plate and by well: the number of fields that are worth taking."""
        found: dict[str, dict[str, int]] = {}
        if _counted(self._manifest):
            for row in self.tables["retake"].to_dict("records"):
                found.setdefault(row["plate"], {})[row["well"]] = int(row["fields"])
        return found

    @contextmanager
    def _changing(self, *, strict: bool = False, is_answer: bool = False) -> Iterator[Manifest]:
        """The manifest, to change. An error before it is committed leaves all as it was."""
        with self._folder.locked():
            manifest = self._folder.read()
            before = manifest.model_copy(deep=True)
            members.catch_up(self._folder, manifest)
            yield manifest
            if manifest.revision != self._manifest.revision:
                self._outcome = None
            is_stale = manifest.revision != self._folder.written_revision()
            outcome = self._work_out(manifest, strict=strict) if is_stale else self._outcome
            if is_stale:
                manifest.groups = outcome.groups if outcome else ()
                manifest.numbers |= {group.number: group.wells for group in manifest.groups}
            if manifest != before:
                self._folder.commit(manifest)
            self._manifest, self._outcome = manifest, outcome
            if is_stale:
                write_outcome(self.folder, outcome, self._summary(), is_answer=is_answer)

    def _results(self) -> Outcome:
        if self._outcome is None:
            with self._folder.locked():
                self.update()
                self._outcome = self._outcome or self._work_out(self._manifest, strict=False)
        if self._outcome is None:
            raise InputError(f"{self.folder} has no finished plate, so it has no results yet.")
        return self._outcome

    def _work_out(self, manifest: Manifest, *, strict: bool) -> Outcome | None:
        plates = {member.name: self._kept(member) for member in _counted(manifest)}
        return work_out(plates, manifest, strict=strict) if plates else None

    def _summary(self) -> dict[str, Any]:
        manifest = self._manifest
        empty = {"plates": [], "message": "No plate has ended yet.", "notes": []}
        summary = {"name": self.folder.name, **(self._outcome.summary if self._outcome else empty)}
        left_out = [one.name for one in manifest.plates if one.left_out]
        waiting = [one.name for one in manifest.plates if not (one.kept_bytes or one.left_out)]
        notes = [*manifest.notes, *summary["notes"]]
        notes += [f"Left out: {listing(left_out, 24)}."] * bool(left_out)
        notes += [f"Begun, and not yet ended: {listing(waiting, 24)}."] * bool(waiting)
        return summary | {"notes": notes, "left_out": left_out, "revision": manifest.revision}

    def _kept(self, member: Member) -> KeptPlate:
        origin = self._folder.session_of(member) or member.session
        return KeptPlate(self._folder.copy_of(member), str(origin))

    def _class(self, label: str, manifest: Manifest) -> str:
        """The spelling that the campaign already has for a class, if it has one."""
        known = self._outcome.classes if self._outcome else ()
        named = (name for answer in manifest.answers for name in answer.labels)
        return class_name(label, "This campaign", tuple(dict.fromkeys([*known, *named])))


def _counted(manifest: Manifest) -> list[Member]:
    return [member for member in manifest.plates if member.kept_bytes and not member.left_out]
