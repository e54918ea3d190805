"""The steering of a run that has begun, through a survey's change of objective and to its end."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import date
from functools import partial
from pathlib import Path
from typing import Self

from ..campaign import Campaign
from ..errors import StoppedError
from ..events import Decided, Started
from ..loop import Listener
from ..microscope import Microscope
from ..plan import Plan, Source
from ..record import (
    SessionFolder,
    keep_date,
    keep_source,
    read_source,
)
from ..results import SessionView
from .assembly import UserCode, recorded_planner
from .changing import Change, Lent
from .connection import Confirm, Connection
from .driver import Driver
from .joining import update_after_run
from .stored import StoredSession


class Running(StoredSession):
    """A session that holds a microscope. A survey becomes its close run without letting go."""

    _driver: Driver | None
    campaign: Campaign | None = None
    """The campaign that this plate belongs to. It takes the plate in when the run ends."""

    def _prepare(self, own: UserCode, confirm: Confirm, report: bool) -> None:
        self._own, self._confirm, self._report = own, confirm, report
        self._change: Change | None = None
        self._listeners: list[Listener] = []

    def _begin(
        self,
        out: Path,
        started: Started,
        source: Source,
        connection: Connection,
        microscope: Microscope,
    ) -> None:
        folder = SessionFolder.create(out, started)
        try:
            with folder.writing():
                keep_source(folder.path, source)
                keep_date(folder.path, date.today().isoformat())
            super().__init__(folder, recorded_planner(started, self._own_in(started)))
            if self.campaign and self._change is None:  # A survey has joined for its close run.
                self.campaign.join(self, self.root)
            self._drive(connection, microscope)
        except BaseException:
            folder.unlock()
            raise

    def _own_in(self, started: Started) -> UserCode:
        """The user's own code is for the close run, and not for its survey."""
        return UserCode() if started.close_plan else self._own

    def _drive(self, connection: Connection, microscope: Microscope) -> None:
        started = self.record.started
        connection.keep_rig(self.record)
        if started.close_plan:
            self._change, microscope = Change(connection), Lent(microscope)
        report = self._report and not started.close_plan
        self._driver = Driver(
            self.writer,
            microscope,
            connection.specimen,
            self._own_in(started),
            report=report,
            notify=True,
            then=partial(update_after_run, self.campaign) if self.campaign else None,
        )
        if not started.close_plan:  # The driver keeps the computer awake from here to the end.
            connection.awake.release()

    @property
    def root(self) -> Path:
        """The folder to resume. During a survey, `folder` is the one inside it."""
        return self.folder.parent if self.record.started.close_plan else self.folder

    @property
    def ended(self) -> bool:
        """Whether the run is over and the microscope let go."""
        return self._change is None and (self._driver is None or self._driver.ended)

    def _is_imaging(self) -> bool:
        return not (self.ended or self.state.paused or self.state.stopped)

    def subscribe(self, listener: Listener) -> None:
        """Call `listener` with every event: those so far, then each new one, a close run's too."""
        self._listeners.append(listener)
        super().subscribe(listener)

    def unsubscribe(self, listener: Listener) -> None:
        """Stop calling a listener."""
        self._listeners = [other for other in self._listeners if other != listener]
        super().unsubscribe(listener)

    def step(self) -> Decided | None:
        """Make one decision and carry it out. Returns it, or None once paused or ended."""
        with self._holding():
            decision = self._driver and self._driver.step()
            return self.step() if decision is None and self._go_close(wait=False) else decision

    def run(self) -> Self:
        """Carry on to the end. Ctrl-C stops after the image in progress, and is then raised."""
        with self._holding():
            if self._driver:
                self._driver.run()
            return self.run() if self._go_close(wait=True) else self

    def pause(self) -> None:
        """Close the shutters after the image in progress, and wait for `resume`."""
        if self._driver:
            self._driver.controller.pause()

    def resume(self) -> None:
        """End a pause. To carry on after a stop, use `Session.reopen`."""
        if change := self._change:
            change.go_on.set()
        if self._driver:
            self._driver.controller.proceed()

    def stop(self) -> None:
        """End the run after the image in progress. The session can be resumed."""
        self._end(Driver.stop)

    def close(self) -> None:
        """Stop, and wait until the shutters are closed and the folder is written."""
        self._end(Driver.close)

    def _end(self, how: Callable[[Driver], None]) -> None:
        if change := self._change:
            change.stopping.set()
            change.connection.scope.interrupt()
        if self._driver:
            how(self._driver)
        if (
            (self._driver is None or self._driver.ended)
            and change
            and change.turn.acquire(blocking=False)
        ):
            change.turn.release()
            self._let_go()

    @property
    def _has_surveyed(self) -> bool:
        stopped = self.state.stopped
        is_done = stopped is not None and stopped.reason in ("complete", "seconds")
        return is_done and self.record.started.close_plan is not None

    @contextmanager
    def _holding(self) -> Iterator[None]:
        """Let go of a survey's microscope if anything goes wrong before the close run has it."""
        try:
            yield
        except BaseException:
            self._let_go()
            raise

    def _let_go(self) -> None:
        change, self._change = self._change, None
        if change:
            change.let_go()

    def _go_close(self, *, wait: bool) -> bool:
        """After a survey: change the objective, and become the close run. Whether that is done."""
        change, plan = self._change, self.state.started.close_plan
        if change is None or plan is None or (self._driver and not self._driver.ended):
            return False
        with change.turn, suppress(StoppedError):
            goes_on = self._has_surveyed and not change.stopping.is_set()
            if goes_on and change.make(self, plan, wait=wait):
                self._become_close_run(change, plan)
                return True
            if goes_on and not change.stopping.is_set():
                return False
        self._let_go()
        return False

    def _become_close_run(self, change: Change, plan: Plan) -> None:
        connection, survey, root = (
            change.connection,
            SessionView(self._journal, self.record),
            self.root,
        )
        connection.go_close(plan, survey)
        started = connection.describe(self._own, real_time=self.record.started.real_time)
        microscope = connection.arm(started, self._confirm if change.is_by_hand else True, root)
        if change.stopping.is_set():
            raise StoppedError("Stopped before the close run.")
        self._begin(root, started, read_source(survey.folder), connection, microscope)
        change.let_go.detach()
        self._change = None
        for listener in self._listeners:
            self._journal.subscribe(listener)
        if change.stopping.is_set():
            self.stop()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
