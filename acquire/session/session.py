"""A run of a plan on its microscope."""

import logging
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from datetime import date
from pathlib import Path
from typing import Any, Self

from ...models.features import FeatureFunction, Segmenter
from ..errors import SessionError, StoppedError
from ..events import Amended, Decided, Started
from ..goals import RunState
from ..loop import Listener
from ..microscope import Microscope
from ..plan import Plan, Source, read_yaml
from ..planners import OwnStrategy
from ..record import (
    SURVEY,
    SessionFolder,
    copy_survey,
    keep_date,
    keep_source,
    read_source,
    refuse_if_used,
    session_folder,
)
from ..results import SessionView
from ..specimens import Specimen
from .amending import Edits, amendment, find_edits, still_to_visit
from .assembly import Strategy, UserCode, make_analyser, recorded_planner, with_strategy
from .changing import Change, Lent
from .connection import Confirm, Connection, connect
from .driver import Driver
from .stored import StoredSession

_log = logging.getLogger(__name__)


class Session(StoredSession):
    """A run of a plan on its microscope.

    Making one reaches the microscope and checks the plan, but moves nothing. One thread calls
    `step` or `run`; any thread may read the tables, answer questions, `pause` and `stop`.

    With a `survey`, the session is that survey until the objective has been changed, and the close
    run from then on. If a person must change it, the run pauses until `resume`.

    Parameters
    ----------
    plan
        A plan, or the path of one.
    out
        The session's folder. One that holds anything is refused.
    strategy
        A name, a mapping of name and options, or your own, in place of the plan's.
    segmenter
        Your own: from ``{channel: image}`` to a label image.
    features
        Your own: from those two to a table with a row for each cell.
    core
        A pycromanager or pymmcore-plus core that you already hold.
    confirm
        A real rig moves only if this is True, or a function that approves the `Forecast`.
    real_time
        Pace a simulated rig like a real one.
    report
        Write `report.html` at the end.
    """

    _driver: Driver | None
    notices: tuple[str, ...] = ()
    """After `reopen`: the changes that were applied, and the changed files that were not."""

    def __init__(
        self,
        plan: Plan | str | Path,
        out: str | Path,
        *,
        strategy: Strategy | None = None,
        segmenter: Segmenter | None = None,
        features: FeatureFunction | None = None,
        core: Any = None,
        confirm: Confirm = False,
        real_time: bool = False,
        report: bool = True,
    ) -> None:
        plan = plan if isinstance(plan, Plan) else Plan.load(plan)
        plan, own_strategy = with_strategy(plan, strategy)
        own = UserCode(own_strategy, segmenter, features)
        refuse_if_used(Path(out))
        self._prepare(own, confirm, report)
        with ExitStack() as on_failure:
            connection = connect(plan, core, own)
            on_failure.callback(connection.close)
            started = connection.describe(own, real_time=real_time)
            microscope = connection.arm(started, confirm, out)
            if connection.survey is not None:
                copy_survey(connection.survey.folder, Path(out))
            place = Path(out, SURVEY) if started.close_plan else Path(out)
            self._begin(place, started, plan.source, connection, microscope)
            on_failure.pop_all()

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
            self._drive(connection, microscope)
        except BaseException:
            folder.unlock()
            raise

    def _own_in(self, started: Started) -> UserCode:
        """The user's own code is for the close run, and not for its survey."""
        return UserCode() if started.close_plan else self._own

    def _drive(self, connection: Connection, microscope: Microscope) -> None:
        started = self.record.started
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
        )

    @classmethod
    def reopen(
        cls,
        folder: str | Path,
        *,
        plan: str | Path | None = None,
        strategy: OwnStrategy | None = None,
        segmenter: Segmenter | None = None,
        features: FeatureFunction | None = None,
        core: Any = None,
        confirm: Confirm = False,
        report: bool = True,
    ) -> Self:
        """A session that carries on in its folder, after a stop or a crash.

        Your own strategy, segmenter and feature function must be handed in again, and a real rig
        needs a fresh confirmation.

        Changes to `stop`, `exclude`, `light`, `labels` and `conditions` in the folder's own
        `plan.yaml` are applied and logged, and any other change is refused. `plan` names a plan
        file to take such changes from, and has the plate map read again. `notices` says what was
        found.
        """
        session, own = cls.__new__(cls), UserCode(strategy, segmenter, features)
        stored = SessionFolder(folder)
        started = stored.started
        if started.replayed:
            raise SessionError(f"{folder} is a replay, so it cannot be resumed. Replay it again.")
        if started.close_plan and session_folder(stored.path.parent) != stored.path:
            raise SessionError(
                f"{folder} is the survey of a close run. Resume {stored.path.parent}."
            )
        session._prepare(own, confirm, report)
        StoredSession.__init__(session, stored, recorded_planner(started, session._own_in(started)))
        make_analyser(started, stored.inputs, session._own_in(started))
        state = session.state.goal.ledger  # A model that cannot be fitted is refused here.
        with ExitStack() as on_failure:
            stored.lock()
            on_failure.callback(stored.unlock)
            stored.keep_plan()
            edits = find_edits(stored.path, state, None if plan is None else Path(plan))
            survey = SessionView.open(stored.inputs[SURVEY]) if started.survey else None
            whole = started.close_plan or started.plan
            connection = Connection(
                whole, core, own, surveying=bool(started.close_plan), survey=survey
            )
            on_failure.callback(connection.close)
            scope, session.notices = connection.scope, edits.notices
            if amended := amendment(state, edits, connection.specimen):
                session.notices = (f"{amended.describe()}.", *edits.notices)
            for notice in session.notices:
                _log.warning("%s", notice)
            if session._has_surveyed and (scope.is_lowered or scope.in_place != scope.objective):
                # The change of objective had begun, so nothing moves until a person has ended it.
                session._amend(plan, edits, amended)
                stored.unlock()
                session._change, session._driver = Change(connection), None
                on_failure.pop_all()
                return session
            ahead = still_to_visit(RunState.fold([*state.events, amended]) if amended else state)
            connection.check_unchanged(ahead)
            microscope = connection.arm(ahead, confirm, folder, session.notices)
            session._amend(plan, edits, amended)
            session._drive(connection, microscope)
            on_failure.pop_all()
        return session

    def _amend(self, file: str | Path | None, edits: Edits, amended: Amended | None) -> None:
        if file is not None:
            _take_over(self.record, Path(file), edits.plan)
        if amended:
            self.writer.journal.commit(amended)

    @classmethod
    def on(
        cls, folder: SessionFolder, microscope: Microscope, specimen: Specimen | None, own: UserCode
    ) -> Self:
        """A session in a locked folder, on a microscope that is ready. It writes no report."""
        session = cls.__new__(cls)
        session._prepare(own, False, False)
        StoredSession.__init__(session, folder, recorded_planner(folder.started, own))
        session._driver = Driver(session.writer, microscope, specimen, own, report=False)
        return session

    @property
    def root(self) -> Path:
        """The folder to resume. During a survey, `folder` is the one inside it."""
        return self.folder.parent if self.record.started.close_plan else self.folder

    @property
    def ended(self) -> bool:
        """Whether the run is over and the microscope let go."""
        return self._change is None and (self._driver is None or self._driver.ended)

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


def _take_over(folder: SessionFolder, file: Path, plan: Plan) -> None:
    """Bring the session's own copy of the plan up to a file whose changes it has taken."""
    own_file = folder.path / "plan.yaml"
    if file.resolve() != own_file.resolve():
        with folder.writing():
            plan.save(own_file)
            keep_source(folder.path, Source(file.resolve(), read_yaml(file)))
