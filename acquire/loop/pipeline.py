"""Saves and analyses each image: at once, or in real time while the microscope works on."""

from collections import deque
from collections.abc import Callable
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from ..events import BurstBegun, Filmed, Imaged
from ..ledger import VisitKey
from ..microscope import Frame
from .analysis import Analyser, Analysis, Data, conclude
from .clock import Clock
from .journal import Journal
from .learning import Turn, Turns

MOST_PENDING = 8
"""Images that may await analysis. Beyond that the microscope waits, so that it acts on news."""
MOST_PENDING_BYTES = 400_000_000
"""It also waits while two or more of them hold this much."""


class ImageStore(Protocol):
    """Where the pixels go."""

    def save_image(self, event: Imaged, data: Data) -> str | None:
        """Store an image for good, and return its path, or None if it is not stored as a file."""
        ...

    def load_image(self, event: Imaged) -> Data | None:
        """The stored image, or None if it has no file."""
        ...

    def save_burst(self, begun: BurstBegun, filmed: Filmed, frame: Frame) -> str:
        """Store a burst's frames for good, and return their path."""
        ...


class _Inline(Executor):
    def submit(self, fn: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        future: Future[Any] = Future()
        try:
            future.set_result(fn(*args, **kwargs))
        except Exception as error:  # noqa: BLE001 - raised again by whoever asks for the result
            future.set_exception(error)
        return future


@dataclass(frozen=True)
class _Job:
    image: Imaged
    analysis: Future[Analysis]
    size_bytes: int


class Pipeline:
    """Turns frames into `Imaged` and `Measured` events, in the order of their decisions.

    Parameters
    ----------
    workers
        In real time, how many images may be analysed at once.
    """

    def __init__(
        self,
        journal: Journal,
        clock: Clock,
        analyser: Analyser,
        store: ImageStore | None,
        workers: int = 1,
    ) -> None:
        self._journal, self._clock, self._analyser, self._store = journal, clock, analyser, store
        self._saver = ThreadPoolExecutor(1, "nextfield-save") if clock.lags else _Inline()
        self._worker = ThreadPoolExecutor(workers, "nextfield-analyse") if clock.lags else _Inline()
        self._saving: tuple[Imaged, Future[str | None]] | None = None
        self._jobs: deque[_Job] = deque()
        self._turns = Turns(journal.state.events)
        self._visit: dict[int, tuple[str, Data]] = {}

    @property
    def busy(self) -> bool:
        """Whether any result is still to come."""
        return bool(self._jobs)

    @property
    def is_full(self) -> bool:
        """Whether the microscope must wait for the analysis."""
        is_heavy = sum(job.size_bytes for job in self._jobs) > MOST_PENDING_BYTES
        return len(self._jobs) >= (2 if is_heavy else MOST_PENDING)

    def submit(self, image: Imaged, frame: Frame) -> None:
        """Take over an image that has just been acquired."""
        self.finish_saving()
        self._saving = image, self._saver.submit(self._save, image, frame.data)
        if not self._clock.lags:
            self.finish_saving()
        self._analyse(image, frame.data)

    def finish_saving(self) -> None:
        """Wait until the last image is on disk and in the log, as it must be before new light."""
        if self._saving is not None:
            (image, path), self._saving = self._saving, None
            try:
                self._journal.commit(image.model_copy(update={"path": path.result()}))
            except BaseException:
                self._jobs = deque(job for job in self._jobs if job.image is not image)
                raise

    def save_burst(self, begun: BurstBegun, filmed: Filmed, frame: Frame | None) -> str | None:
        """Store a burst, and return its path, unless it has no pixels."""
        if self._store is None or frame is None or not isinstance(frame.data, np.ndarray):
            return None
        return self._store.save_burst(begun, filmed, frame)

    def collect(self, *, everything: bool = False, wait: bool = True) -> None:
        """Commit the results that are ready, and `wait` for more while the queue is full."""
        if self._saving is not None and self._saving[1].done():
            self.finish_saving()
        while self._jobs and (
            everything or (wait and self.is_full) or self._jobs[0].analysis.done()
        ):
            if len(self._jobs) == 1:
                self.finish_saving()
            job = self._jobs.popleft()
            analysis = job.analysis.result()
            self._journal.commit(
                conclude(self._journal.state, job.image, analysis, self._clock.now())
            )

    def recover(self) -> None:
        """Take up the images that an earlier process stored but did not finish with."""
        progress = self._journal.state.progress
        unfinished = progress.images.keys() - progress.quality.keys()
        numbers = {n for number in unfinished for n in progress.visit_of(number).values()}
        if progress.site is not None:
            numbers.update(progress.visits[progress.site.well, progress.site.field].values())
        for number in sorted(numbers | (progress.superseded.keys() - progress.quality.keys())):
            image = progress.images[number]
            data = self._store.load_image(image) if self._store else None
            if number in progress.quality:
                self._remember(image, data)
            else:
                self._analyse(image, data)
        self.collect(everything=True)

    def close(self) -> None:
        """Let the threads and the pixels go."""
        self._saver.shutdown()
        self._worker.shutdown(cancel_futures=True)
        self._visit = {}

    def _save(self, image: Imaged, data: Data | None) -> str | None:
        return None if self._store is None or data is None else self._store.save_image(image, data)

    def _remember(self, image: Imaged, data: Data | None) -> None:
        """Hold the pixels of this visit alone. A field that is taken again starts afresh."""
        numbers = self._journal.state.progress.visit_of(image.number).values()
        self._visit = {number: held for number, held in self._visit.items() if number in numbers}
        if data is not None and image.number not in self._journal.state.progress.superseded:
            self._visit[image.number] = image.channel, data

    def _analyse(self, image: Imaged, data: Data | None) -> None:
        self._remember(image, data)
        if reading := self._journal.state.progress.superseded.get(image.number):
            fault = "overexposed" if reading.filled >= 1 else "underexposed"
            analysis = _Inline().submit(Analysis, fault=fault)
        elif data is None:
            analysis = _Inline().submit(Analysis, fault="not measured")
        else:
            where = (image.well, image.field, image.round), image.channel
            visit = dict(self._visit.values())
            analysis = self._worker.submit(self._in_turn, self._turns.next(image), *where, visit)
        self._jobs.append(_Job(image, analysis, getattr(data, "nbytes", 0)))

    def _in_turn(self, turn: Turn, key: VisitKey, channel: str, visit: dict[str, Data]) -> Analysis:
        try:
            return self._analyser(key, channel, visit, turn.consult)
        finally:
            turn.end()
