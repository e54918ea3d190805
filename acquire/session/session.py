"""A run of a plan on its microscope."""

import logging
from contextlib import ExitStack
from datetime import date
from pathlib import Path
from typing import Any, Self

from ...models.features import FeatureFunction, Segmenter
from ..errors import SessionError
from ..events import Decided
from ..goals import RunState
from ..microscope import Microscope
from ..plan import Plan, Source, read_yaml
from ..planners import OwnStrategy
from ..record import SessionFolder, keep_date, keep_source, refuse_if_used
from ..specimens import Specimen
from .amending import amendment, find_edits, still_to_visit
from .assembly import Strategy, UserCode, make_analyser, recorded_planner, with_strategy
from .connection import Confirm, Connection
from .driver import Driver
from .stored import StoredSession

_log = logging.getLogger(__name__)


class Session(StoredSession):
    """A run of a plan on its microscope.

    Making one reaches the microscope and checks the plan, but moves nothing. One thread calls
    `step` or `run`; any thread may read the tables, answer questions, `pause` and `stop`.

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
        with ExitStack() as on_failure:
            connection = Connection(plan, core, own)
            on_failure.callback(connection.close)
            started = connection.describe(own, real_time=real_time)
            microscope = connection.arm(started, confirm, out)
            folder = SessionFolder.create(out, started)
            on_failure.callback(folder.unlock)
            with folder.writing():
                keep_source(folder.path, plan.source)
                keep_date(folder.path, date.today().isoformat())
            super().__init__(folder, recorded_planner(started, own))
            self._driver = Driver(
                self.writer, microscope, connection.specimen, own, report=report, notify=True
            )
            on_failure.pop_all()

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
        StoredSession.__init__(session, stored, recorded_planner(started, own))
        make_analyser(started, stored.inputs, own)
        state = session.state.goal.ledger  # A model that cannot be fitted is refused here.
        with ExitStack() as on_failure:
            stored.lock()
            on_failure.callback(stored.unlock)
            stored.keep_plan()
            edits = find_edits(stored.path, state, None if plan is None else Path(plan))
            connection = Connection(started.plan, core, own)
            on_failure.callback(connection.close)
            session.notices = edits.notices
            if amended := amendment(state, edits, connection.specimen):
                session.notices = (f"{amended.describe()}.", *edits.notices)
            for notice in session.notices:
                _log.warning("%s", notice)
            ahead = still_to_visit(RunState.fold([*state.events, amended]) if amended else state)
            connection.check_unchanged(ahead)
            microscope = connection.arm(ahead, confirm, folder, session.notices)
            if plan is not None:
                _take_over(stored, Path(plan), edits.plan)
            if amended:
                session.writer.journal.commit(amended)
            session._driver = Driver(
                session.writer, microscope, connection.specimen, own, report=report, notify=True
            )
            on_failure.pop_all()
        return session

    @classmethod
    def on(
        cls, folder: SessionFolder, microscope: Microscope, specimen: Specimen | None, own: UserCode
    ) -> Self:
        """A session in a locked folder, on a microscope that is ready. It writes no report."""
        session = cls.__new__(cls)
        StoredSession.__init__(session, folder, recorded_planner(folder.started, own))
        session._driver = Driver(session.writer, microscope, specimen, own, report=False)
        return session

    @property
    def ended(self) -> bool:
        """Whether the run is over and the microscope let go."""
        return self._driver.ended

    def step(self) -> Decided | None:
        """Make one decision and carry it out. Returns it, or None once paused or ended."""
        return self._driver.step()

    def run(self) -> Self:
        """Carry on to the end. Ctrl-C stops after the image in progress, and is then raised."""
        self._driver.run()
        return self

    def pause(self) -> None:
        """Close the shutters after the image in progress, and wait for `resume`."""
        self._driver.controller.pause()

    def resume(self) -> None:
        """End a pause. To carry on after a stop, use `Session.reopen`."""
        self._driver.controller.proceed()

    def stop(self) -> None:
        """End the run after the image in progress. The session can be resumed."""
        self._driver.stop()

    def close(self) -> None:
        """Stop, and wait until the shutters are closed and the folder is written."""
        self._driver.close()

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
