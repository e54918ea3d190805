"""How a run begins: from a plan, or from the folder of one that has stopped."""

import logging
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any, Self

from ...models.features import FeatureFunction, Segmenter
from ..campaign import Campaign
from ..errors import SessionError
from ..events import Amended
from ..goals import RunState
from ..microscope import Microscope
from ..plan import Plan, Source, read_yaml
from ..planners import OwnStrategy
from ..record import (
    SURVEY,
    SessionFolder,
    copy_survey,
    keep_source,
    refuse_if_used,
    session_folder,
)
from ..results import SessionView
from ..specimens import Specimen
from .amending import Edits, amendment, find_edits, still_to_visit
from .assembly import Strategy, UserCode, make_analyser, recorded_planner, with_strategy
from .changing import Change
from .connection import Confirm, Connection, connect
from .driver import Driver
from .joining import bring_up_to_date, rejoin
from .running import Running
from .stored import StoredSession

_log = logging.getLogger(__name__)


class Session(Running):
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
    campaign
        A campaign's folder, in place of the plan's. The plate starts from it, and is added to it.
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
    """What the operator was told at the start, such as the changes that `reopen` applied."""

    def __init__(
        self,
        plan: Plan | str | Path,
        out: str | Path,
        *,
        strategy: Strategy | None = None,
        campaign: str | Path | None = None,
        segmenter: Segmenter | None = None,
        features: FeatureFunction | None = None,
        core: Any = None,
        confirm: Confirm = False,
        real_time: bool = False,
        report: bool = True,
    ) -> None:
        plan = plan if isinstance(plan, Plan) else Plan.load(plan)
        plan, own_strategy = with_strategy(plan, strategy)
        plan = plan if campaign is None else plan.with_changes(campaign=Path(campaign))
        own = UserCode(own_strategy, segmenter, features)
        refuse_if_used(Path(out))
        self.notices = bring_up_to_date(plan, Path(out))
        for notice in self.notices:
            _log.warning("%s", notice)
        self._prepare(own, confirm, report)
        with ExitStack() as on_failure:
            connection = connect(plan, core, own)
            on_failure.callback(connection.close)
            started = connection.describe(own, real_time=real_time)
            microscope = connection.arm(started, confirm, out, self.notices)
            self.campaign = Campaign.create(plan.campaign) if plan.campaign else None
            if connection.survey is not None:
                copy_survey(connection.survey.folder, Path(out))
            place = Path(out, SURVEY) if started.close_plan else Path(out)
            self._begin(place, started, plan.source, connection, microscope)
            on_failure.pop_all()

    @classmethod
    def reopen(
        cls,
        folder: str | Path,
        *,
        plan: str | Path | None = None,
        campaign: str | Path | None = None,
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
        file to take such changes from, and has the plate map read again. Files that have moved
        with the folder are found again. `notices` says what was found.

        A plate of a campaign whose run had ended, and whose plan has not changed, gets just the
        wells in the campaign's `retake.csv`. `campaign` names that folder, if the plan does not.
        """
        session, own = cls.__new__(cls), UserCode(strategy, segmenter, features)
        stored = SessionFolder(folder)
        started = stored.started
        if started.replayed:
            raise SessionError(f"{folder} is a replay, so it cannot be resumed. Replay it again.")
        if started.close_plan:
            _check_place_of_survey(stored.path)
        session._prepare(own, confirm, report)
        StoredSession.__init__(session, stored, recorded_planner(started, session._own_in(started)))
        make_analyser(started, stored.inputs, session._own_in(started))
        state = session.state
        _ = state.goal  # A model that cannot be fitted is refused here.
        with ExitStack() as on_failure:
            stored.lock()
            on_failure.callback(stored.unlock)
            stored.keep_plan()
            edits = find_edits(session, None if plan is None else Path(plan), campaign)
            survey = SessionView.open(stored.inputs[SURVEY]) if started.survey else None
            connection = Connection(
                edits.plan, core, own, surveying=bool(started.close_plan), survey=survey
            )
            on_failure.callback(connection.close)
            scope, session.notices = connection.scope, edits.notices
            if amended := amendment(state, edits, connection.specimen):
                session.notices = (f"{amended.describe()}.", *edits.notices)
            rejoined = rejoin(session, session.root, campaign, edits, amended)
            session.campaign = rejoined.campaign
            session.notices += rejoined.notices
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
            if rejoined.retaking:
                session.writer.journal.commit(rejoined.retaking)
            session._drive(connection, microscope)
            on_failure.pop_all()
        return session

    def _amend(self, file: str | Path | None, edits: Edits, amended: Amended | None) -> None:
        if file is not None:
            _take_over(self.record, Path(file), edits.plan)
        # The plan's file comes first. If the event is then lost, the file reads as an edit.
        whole = amended and (amended.close_plan or amended.plan)
        if whole and (edits.moves or whole.time != edits.plan.time):
            with self.record.writing():
                whole.save(self.folder / "plan.yaml")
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


def _check_place_of_survey(survey: Path) -> None:
    """Refuse a survey whose close run has begun, or could not be put around it."""
    if session_folder(survey.parent) == survey.parent and survey.name == SURVEY:
        raise SessionError(f"{survey} is the survey of a close run. Resume {survey.parent}.")
    with suppress(SessionError):
        if survey.name == SURVEY:
            refuse_if_used(survey.parent, after_survey=True)
            return
    raise SessionError(
        f"{survey} is a survey, whose close run goes into the folder around it. Move it into an "
        f"empty folder, under the name {SURVEY}, and resume that."
    )


def _take_over(folder: SessionFolder, file: Path, plan: Plan) -> None:
    """Bring the session's own copy of the plan up to a file whose changes it has taken."""
    own_file = folder.path / "plan.yaml"
    if file.resolve() != own_file.resolve():
        with folder.writing():
            plan.save(own_file)
            keep_source(folder.path, Source(file.resolve(), read_yaml(file)))
