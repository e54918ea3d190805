"""A campaign's folder on disk, and the lock under which one process at a time changes it."""

import json
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from ...models.files import write_file
from ..errors import SessionError
from ..record import session_folder
from .manifest import FORMAT, Manifest, Member

MANIFEST = "campaign.json"
MODEL = "model.npz"
PLATES = "plates"
_LOCK = "campaign.lock"
_WAIT_S = 600
"""Another microscope's plate is taken in well within this."""


def is_campaign(path: str | Path) -> bool:
    """Whether a folder is a campaign's."""
    return Path(path, MANIFEST).is_file()


def folder_to_show(path: Path) -> Path | None:
    """The campaign or the session that a path stands for, if any."""
    return path if is_campaign(path) else session_folder(path)


def refuse_other_folder(path: Path) -> None:
    """Raise unless a campaign is here, or can be made here without overwriting anything.

    The folder may hold plans and sessions, but nothing by the name of a campaign's own files.
    """
    if is_campaign(path) or not path.exists():
        return
    taken = (MODEL, PLATES, "summary.json", "report.html", "figures", "tables.xlsx")
    is_used = not path.is_dir() or session_folder(path) or any(path.glob("*.csv"))
    if is_used or any((path / name).exists() for name in taken):
        raise SessionError(
            f"campaign: {path} is no campaign, and holds files that one could overwrite. Name a "
            "new folder. To make a campaign of finished sessions, use nextfield combine."
        )


class CampaignFolder:
    """Reads a campaign's folder, and writes it while `locked`."""

    def __init__(self, path: str | Path) -> None:
        self.path = Path(path).resolve()
        self._lock = FileLock(self.path / _LOCK, timeout=_WAIT_S)

    def create(self) -> None:
        """Make an empty campaign, unless there is one."""
        refuse_other_folder(self.path)
        with self._writing():
            self.path.mkdir(parents=True, exist_ok=True)
        with self.locked():
            if not is_campaign(self.path):
                self.commit(Manifest())

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Wait to be the only writer. The system lets go for a process that dies."""
        with self._writing(), self._lock:
            yield

    def read(self) -> Manifest:
        """The manifest as it now stands."""
        file = self.path / MANIFEST
        if not is_campaign(self.path):
            raise SessionError(
                f"{self.path} is not a campaign: it has no {MANIFEST}. Make one with nextfield "
                "run --campaign, or with nextfield combine."
            )
        try:
            content = json.loads(file.read_bytes())
            if content["format"] > FORMAT:
                raise SessionError(f"{self.path} is from a newer version of nextfield. Upgrade.")
            return Manifest.model_validate(content)
        except (ValueError, LookupError, TypeError) as error:
            raise SessionError(
                f"{file} is damaged. Restore it from a backup, or make the campaign again from "
                "its sessions with nextfield combine."
            ) from error

    def commit(self, manifest: Manifest) -> None:
        """Replace the manifest, and then remove the plates' copies that it does not name."""
        write_file(self.path / MANIFEST, manifest.model_dump_json())
        named = {self.copy_of(member) for member in manifest.plates}
        for pattern in (f"{'[0-9a-f]' * 12}-[0-9]*", ".partial-*"):
            for leftover in {*(self.path / PLATES).glob(pattern)} - named:
                shutil.rmtree(leftover, ignore_errors=True)

    def written_revision(self) -> int | None:
        """The revision whose results are all in the folder. Their summary is written last."""
        with suppress(OSError, ValueError, LookupError, TypeError):
            return json.loads((self.path / "summary.json").read_bytes())["revision"]
        return None

    def copy_of(self, member: Member) -> Path:
        """The campaign's own record of a plate. A longer log gets a new folder."""
        return self.path / PLATES / f"{member.key}-{member.kept_bytes}"

    def session_of(self, member: Member) -> Path | None:
        """A plate's session, if this computer can reach it. It may have moved with the campaign."""
        for place in filter(None, (member.beside, member.session)):
            with suppress(OSError):  # A share may be closed to this user.
                if session_folder(self.path / place):
                    return (self.path / place).resolve()
        return None

    def note_place(self, member: Member, session: Path) -> None:
        """Remember where a plate's session is."""
        session = session.resolve()
        member.session = session.as_posix()
        member.beside = None
        if session.anchor == self.path.anchor:
            member.beside = Path(os.path.relpath(session, self.path)).as_posix()

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except Timeout as error:
            raise SessionError(
                f"Another nextfield has been writing {self.path} for {_WAIT_S // 60} minutes. Let "
                "it end, or stop it."
            ) from error
        except OSError as error:
            raise SessionError(
                f"{error.filename or self.path} cannot be used: {error.strerror}. Free some space, "
                "or connect its drive. The campaign is whole; bring it up to date with: "
                f'nextfield campaign "{self.path}"'
            ) from error
