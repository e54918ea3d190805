"""The session folder on disk, and the lock that lets one process write it."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from filelock import FileLock, Timeout
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict

from ...models.blocks import Block
from ...models.classifier import SavedModel, load_model
from ...models.files import patiently, write_file
from ..errors import InputError, SessionError
from ..events import Amended, BurstBegun, Event, Filmed, Imaged, Reported, Started
from ..formats import encode
from ..microscope import Frame
from ..plan import Light, Plan
from ..specimens import read_planes
from .images import burst_name, encode_burst, encode_image, image_name
from .log import LogContents, LogWriter, damage, read_log

LOG = "log.jsonl"
SURVEY = "survey"
"""The folder of a survey, inside that of its close run."""
RIG_COPY = "inputs/rig.yaml"
"""The rig file as the session last ran with it, by which it is known again after a move."""
CAMPAIGN_LINK = "campaign-plate.json"
"""The key by which a campaign knows this session, also after a move."""
_SURVEY_COPY = f"{SURVEY}.partial"
_LOCK = "session.lock"
_BEFORE_THE_LOG = (_LOCK, f"{LOG}.partial", _SURVEY_COPY)
_OF_FILE_BROWSERS = (".DS_Store", "Thumbs.db", "desktop.ini")
_LATEST = "latest.json"


class _Latest(BaseModel):
    model_config = ConfigDict(ser_json_inf_nan="constants")

    events: int
    results: Reported


def input_files(plan: Plan) -> dict[str, Path]:
    """The plan's small files that a session keeps a copy of, by their names in `inputs/`."""
    files = {"model": plan.model, "answers": plan.labeller.answers if plan.labeller else None}
    for index, channel in enumerate(plan.channels):
        files |= {f"dark-{index}": channel.dark, f"flat-{index}": channel.flat}
    return {name: path for name, path in files.items() if path is not None}


def session_folder(path: Path) -> Path | None:
    """The session that a folder or a log's file stands for, if any."""
    folder = path.parent if path.name == LOG else path
    return next((one for one in (folder, folder / SURVEY) if (one / LOG).is_file()), None)


def copy_survey(source: Path, out: Path) -> None:
    """Put a copy of a survey into the folder of a close run that rests on it.

    It gets its name once that run has a log. Until then it would pass for a survey to resume.
    """
    copy = out / _SURVEY_COPY
    for leftover in (copy, out / SURVEY):
        if leftover == copy or (leftover.is_dir() and _never_began(leftover)):
            shutil.rmtree(leftover, ignore_errors=True)
    try:
        shutil.copytree(source, copy, ignore=shutil.ignore_patterns(_LOCK))
    except OSError as error:
        shutil.rmtree(copy, ignore_errors=True)
        raise SessionError(
            f"{source} cannot be copied into {out}: {error}. Free some space."
        ) from error


def _never_began(folder: Path, besides: tuple[str, ...] = ()) -> bool:
    """Whether a folder holds only what a run leaves if it is killed before its first event."""
    return all(
        file.name in (*_BEFORE_THE_LOG, *besides)
        or (file.name == SURVEY and file.is_dir() and _never_began(file))
        for file in folder.iterdir()
    )


def refuse_if_used(path: Path, *, after_survey: bool = False) -> None:
    """Raise unless a new session can be put here without overwriting anything."""
    besides = (SURVEY, CAMPAIGN_LINK, *_OF_FILE_BROWSERS) if after_survey else ()
    if path.is_dir() and _never_began(path, besides):
        return
    if path.exists():
        carry_on = f', or carry on with: nextfield resume "{path}"' if session_folder(path) else "."
        raise SessionError(
            f"{path} already exists, and is never overwritten. Name a new folder{carry_on}"
        )


class SessionFolder:
    """Reads a session folder, and writes it between `lock` and `unlock`."""

    def __init__(self, path: str | Path) -> None:
        self.path = Path(path).absolute()
        if self.path.is_dir():  # Until a close run has begun, its survey stands for it.
            self.path = session_folder(self.path) or self.path
        if not (self.path / LOG).is_file():
            if self.path.is_dir() and any(self.path.iterdir()) and _never_began(self.path):
                raise SessionError(
                    f"The run in {path} was ended before it began. Start it again with nextfield "
                    "run, which takes this folder."
                )
            raise SessionError(
                f"{path} is not a session folder: it has no {LOG}. Give one that a run wrote."
            )
        self._lock = FileLock(self.path / _LOCK, timeout=0, thread_local=False)
        self._writer: LogWriter | None = None
        self.log: LogContents
        self.started: Started
        self.plan: Plan
        """The plan as it now stands, with any amendments."""
        self.read()

    @classmethod
    def create(
        cls, path: str | Path, started: Started, inputs: dict[str, Path] | None = None
    ) -> "SessionFolder":
        """Begin a new session, and return its folder, locked."""
        path, after_survey = Path(path), started.survey is not None
        refuse_if_used(path, after_survey=after_survey)
        try:
            path.mkdir(parents=True, exist_ok=True)
            with FileLock(path / _LOCK, timeout=0):
                refuse_if_used(path, after_survey=after_survey)
                write_file(path / LOG, encode(started))
        except OSError as error:
            raise SessionError(
                f"{path} cannot be written: {error}. Name another folder."
            ) from error
        folder = cls(path)
        folder.lock()
        try:
            folder.keep_plan(inputs)
        except BaseException:
            folder.unlock()
            raise
        return folder

    def keep_plan(self, inputs: dict[str, Path] | None = None) -> None:
        """Store the plan and its small files, unless that has been done.

        A survey stores the whole plan, so that an edit to it holds for the close run too.
        """
        if self.started.survey and (self.path / _SURVEY_COPY).is_dir():
            with self.writing():
                if not (self.path / SURVEY).exists():
                    patiently(lambda: (self.path / _SURVEY_COPY).rename(self.path / SURVEY))
        if not (self.path / "plan.yaml").exists():
            with self.writing():
                for name, source in (inputs or self.inputs).items():
                    if name != SURVEY:
                        self.store(f"inputs/{name}{source.suffix}", source.read_bytes())
                (self.started.close_plan or self.plan).save(self.path / "plan.yaml")

    def read(self) -> None:
        """Read the log as it now stands on disk."""
        try:
            self.log = read_log(self.path / LOG)
        except OSError as error:
            raise SessionError(f"{self.path / LOG} cannot be read: {error.strerror}.") from error
        assert isinstance(self.log.events[0], Started)
        self.started = self.log.events[0]
        self.plan = [one for one in self.log.events if isinstance(one, Started | Amended)][-1].plan
        self._latest = None
        with suppress(OSError, ValueError):  # Without it, the results are worked out again.
            self._latest = _Latest.model_validate_json((self.path / _LATEST).read_bytes())
        self._whole_bytes, self._size_bytes = self.log.whole_bytes, self.log.size_bytes
        if self._writer is not None:
            self._writer.size_bytes = self._whole_bytes

    @property
    def inputs(self) -> dict[str, Path]:
        """The plan's small files: the folder's own copies, or the originals where there is none.

        A close run also has its survey's folder here.
        """
        files = input_files(self.started.plan)
        copies = {name: self.path / "inputs" / f"{name}{files[name].suffix}" for name in files}
        held = {name: copy if copy.exists() else files[name] for name, copy in copies.items()}
        return held | ({SURVEY: self.path / SURVEY} if self.started.survey else {})

    def start_model(self) -> SavedModel | None:
        """The saved model that the session began from, if any."""
        return load_model(self.inputs["model"]) if self.started.plan.model else None

    def end_before(self, line: int) -> None:
        """Read no further than this, since the line does not follow from those before it."""
        problem = damage(self.path / LOG, line)
        self.log = replace(
            self.log, events=self.log.events[: line - 1], problem=problem, read_only=True
        )

    @property
    def locked(self) -> bool:
        """Whether this object may write."""
        return self._writer is not None

    def lock(self) -> None:
        """Become the folder's only writer."""
        if self.log.read_only:
            raise SessionError(f"{self.log.problem} Until then, nothing can be added to it.")
        with self.writing():
            try:
                self._lock.acquire()
            except Timeout as error:
                raise SessionError(
                    f"Another nextfield is writing {self.path}. Let it end, or stop it."
                ) from error
            try:
                if (self.path / LOG).stat().st_size != self._size_bytes:
                    raise SessionError(
                        f"{self.path} has changed since it was opened. Open it again."
                    )
                self._writer = LogWriter(self.path / LOG, self._whole_bytes)
            except BaseException:
                self._lock.release()
                raise

    def unlock(self) -> None:
        """Let others write."""
        if self._writer is not None:
            self._whole_bytes = self._size_bytes = self._writer.size_bytes
            self._writer.close()
            self._writer = None
            self._lock.release()

    def append(self, event: Event) -> None:
        """Add an event to the log."""
        assert self._writer is not None
        if isinstance(event, Amended):
            self.plan = event.plan
        with self.writing():
            self._writer.append(event, sync_decisions=self.plan.light != Light())

    def keep_latest(self, events: int, results: Reported) -> None:
        """Keep the results after this many events, in place of any kept before.

        Every answer changes every well's probabilities, so in the log they would pile up.
        """
        self._latest = _Latest(events=events, results=results)
        self.store(_LATEST, self._latest.model_dump_json().encode())

    def latest(self, events: int) -> Reported | None:
        """The results that were kept after exactly this many events, if any were."""
        return self._latest.results if self._latest and self._latest.events == events else None

    def save_image(self, event: Imaged, data: NDArray | Block) -> str | None:
        """Store an image for good. A cell table's rows are in the log instead."""
        if isinstance(data, Block):
            return None
        name = image_name(event)
        self.store(name, encode_image(event, data, self.started.optics))
        return name

    def save_burst(self, begun: BurstBegun, filmed: Filmed, frame: Frame) -> str:
        """Store a burst's frames for good."""
        name = burst_name(begun)
        self.store(name, encode_burst(begun, filmed, frame, self.started.optics))
        return name

    def burst_path(self, begun: BurstBegun) -> Path:
        """A burst's file, which like an image's follows from its event."""
        return self.path / burst_name(begun)

    def store(self, name: str | Path, content: bytes) -> None:
        """Write a file in one of the folder's own folders, for good."""
        with self.writing():
            (self.path / name).parent.mkdir(exist_ok=True)
            write_file(self.path / name, content)

    def image_path(self, event: Imaged) -> Path | None:
        """An image's file. It follows from the event, so a log cannot point outside the folder."""
        return None if event.path is None else self.path / image_name(event)

    def load_image(self, event: Imaged) -> NDArray | None:
        """An image's pixels, or None if its file is missing or unreadable."""
        path = self.image_path(event)
        try:
            return None if path is None else read_planes(path)
        except InputError:
            return None

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Turn a failure to write into a message with the remedy."""
        try:
            yield
        except OSError as error:
            raise SessionError(
                f"{error.filename or self.path} cannot be written: {error.strerror}. Free some "
                "space, or close the program that has it open. What was stored so far is whole; "
                f'carry on with: nextfield resume "{self.path}"'
            ) from error
