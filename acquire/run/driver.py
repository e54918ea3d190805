"""Drives the loop into a session folder, and leaves it whole however the run ends."""

import logging
import threading
import weakref
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Self

from threadpoolctl import threadpool_limits

from ..errors import NextfieldError, SessionError
from ..events import Decided, Stopped
from ..loop import (
    Controller,
    Pipeline,
    Planner,
    RealClock,
    SimulatedClock,
)
from ..microscope import Microscope
from ..record import SessionFolder, StoredSession
from ..specimens import Specimen
from .interrupts import stopping_on_ctrl_c
from .parts import Own, load_labeller, make_analyser, recorded_planner
from .storage import Storage

_log = logging.getLogger(__name__)


class Run(StoredSession):
    """A session in progress. It owns its locked folder and its microscope until it ends.

    One thread calls `step` or `run`. Any thread may read the tables, answer questions, `pause`,
    `resume` and `stop`.
    """

    def __init__(
        self,
        folder: SessionFolder,
        microscope: Microscope,
        specimen: Specimen | None,
        own: Own,
        *,
        report: bool = True,
    ) -> None:
        held = ExitStack()
        held.callback(folder.unlock)
        held.callback(microscope.close)
        self._release = weakref.finalize(self, held.close)
        super().__init__(folder)
        started, inputs = folder.started, folder.inputs
        clock = RealClock() if started.real_time else SimulatedClock()
        self._microscope, self._report = microscope, report
        self._ended = False
        self._own_planner = recorded_planner(started, own)
        self._storage = Storage(folder, self._journal, specimen)
        analyser = make_analyser(started, inputs, own)
        if started.real_time and analyser.measurer:
            analyser.measurer.warm_up()  # before the clock starts
        self._pipeline = Pipeline(self._journal, clock, analyser, self._storage)
        labeller = load_labeller(started.plan, started.layout, inputs, self._own_planner)
        self._controller = Controller(
            self._journal, self._own_planner, microscope, clock, self._pipeline, labeller
        )
        self._storage.refresh(now=True)

    @property
    def ended(self) -> bool:
        """Whether the run is over and the microscope let go."""
        return self._ended

    def step(self) -> Decided | None:
        """Make one decision and carry it out. Returns it, or None once paused or ended."""
        with self._drive():
            decision = None if self._ended else self._controller.step(wait=False)
            if decision is not None:
                self._pipeline.finish_saving()
                self._storage.refresh(now=not self.state.started.real_time)
        return decision

    def run(self) -> Self:
        """Carry on to the end. Ctrl-C stops after the image in progress, and is then raised."""
        with stopping_on_ctrl_c(self.stop), self._drive():
            while not self._ended and self._controller.step():
                self._storage.refresh()
        return self

    def pause(self) -> None:
        """Close the shutters after the image in progress, and wait for `resume`."""
        self._controller.pause()

    def resume(self) -> None:
        """End a pause. To carry on after a stop, use `Session.reopen`."""
        self._controller.proceed()

    def stop(self) -> None:
        """End the run after the image in progress. The session can be resumed."""
        self._controller.stop()
        if self._driver is None:
            self.close()

    def close(self) -> None:
        """Stop, and wait until the shutters are closed and the folder is written."""
        self._controller.stop()
        if self._driver is not threading.current_thread():
            self.step()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _planner(self) -> Planner:
        return self._own_planner

    @contextmanager
    def _drive(self) -> Iterator[None]:
        """Be the thread that commits, and finish the session if it ends meanwhile."""
        if self._driver is threading.current_thread():
            raise SessionError("A listener cannot step or run its own session. It may stop it.")
        # The matrices are small, and threads would make the last digits differ between machines.
        with self._driving, threadpool_limits(1):
            self._driver = threading.current_thread()
            try:
                yield
                if self._controller.has_stopped and not self._ended:
                    self._finish()
            except BaseException as error:
                if not self._ended:
                    self._break_off(error)
                raise
            finally:
                self._driver = None
        self._settle()

    def _finish(self) -> None:
        self._ended = True
        try:
            self._pipeline.close()
            self._journal.drain(self.state.progress.seconds)
            self._journal.commit(self.reported())
            self.write_results()
        finally:
            self._release()
        if self._report:
            from ..report import write_report  # matplotlib is slow to import

            write_report(self)

    def _break_off(self, error: BaseException) -> None:
        """After a fault: the light off first, then as much of the record as can be saved."""
        journal, by_hand = self._journal, isinstance(error, KeyboardInterrupt)
        try:
            self._microscope.close()
        except NextfieldError as closing_error:
            error.add_note(str(closing_error))
        try:
            with suppress(Exception):
                self._pipeline.finish_saving()
            # The fault may have come between writing an event and applying it.
            self._folder.read()
            with journal.lock:
                journal.state = self._folder.fold()
            if self._folder.log.read_only:
                self.write_results()
                return
            self._controller.abandon_in_flight()
            stopped = Stopped(
                seconds=self.state.progress.seconds,
                reason="stopped" if by_hand else "error",
                message="Interrupted." if by_hand else str(error) or type(error).__name__,
            )
            journal.commit(stopped)
            self._finish()
        except Exception:  # noqa: BLE001
            _log.debug("The results could not be written after a fault", exc_info=True)
        finally:
            self._ended = True
            self._pipeline.close()
            self._release()
