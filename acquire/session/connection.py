"""Reaches the plan's microscope, checks the plan against it, and lets it move once confirmed."""

from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..campaign import with_campaign
from ..errors import InputError
from ..events import Started
from ..microscope import CoreMicroscope, Microscope, Optics, Rig, load_rig
from ..microscope.optics import CAMERAS
from ..plan import RIG, Layout, Plan, named_files, refuse
from ..planners import make_planner
from ..record import RIG_COPY, SURVEY, SessionFolder
from ..results import SessionView
from ..routes.filming import least_course
from ..specimens import Mounted, Specimen, open_specimen
from .assembly import UserCode
from .awake import Awake
from .describing import Problems, describe_run, optics_of
from .forecast import Forecast
from .moves import surveyed_plan
from .paced import PacedMicroscope
from .surveying import close_run, plans_of, reach_of, survey_channels

Confirm = bool | Callable[[Forecast], bool]
"""The operator's consent, or a function that shows the forecast and asks for it."""


class Connection:
    """A microscope that has been reached, and that has not moved.

    Parameters
    ----------
    surveying
        Be ready for the plan's survey, and not yet for its close run.
    survey
        The finished survey that a close run rests on.

    Attributes
    ----------
    scope
        The microscope itself, for a change of objective.
    awake
        Keeps the computer from sleeping, from `arm` to `close`, unless time is simulated.
    """

    def __init__(
        self,
        plan: Plan,
        core: Any = None,
        own: UserCode | None = None,
        *,
        surveying: bool = False,
        survey: SessionView | None = None,
    ) -> None:
        self._plan, self._surveying, self._survey = plan, surveying, survey
        self._places = survey and survey.layout
        self.awake = Awake()
        problems, objective = (
            Problems(),
            plan.survey.objective if plan.survey and surveying else plan.objective,
        )
        rig = problems.attempt(lambda: load_rig(plan.microscope))
        for name in {objective, plan.objective} if rig else ():
            problems.attempt(lambda name=name: name and rig and rig.spelled(name))
        self.specimen = plan.specimen and problems.attempt(self._open_specimen)
        if rig is None or problems.found:
            problems.attempt(lambda: make_planner(plan, own and own.strategy))
            raise problems.refusal()
        rig_file = named_files(plan).get(RIG)
        self._rig_text = rig_file.read_bytes() if rig_file else None
        rig = rig.model_copy(update={"alignment": plan.alignment or rig.alignment})
        self.scope = CoreMicroscope(rig, core, objective)

    def _open_specimen(self) -> Specimen:
        plan, survey = self._plan, self._survey
        if self._surveying and plan.survey:
            specimen = open_specimen(plan, plan.survey.objective, survey_channels(plan))
            specimen.stands_still = True
            return specimen
        if survey is None:
            return open_specimen(plan)
        # It is the plate that the survey saw, whatever this plan says of it.
        surveyed = surveyed_plan(survey, plan).model_copy(update={"time": plan.time})
        return open_specimen(surveyed, plan.objective, plan.channels)

    def keep_rig(self, folder: SessionFolder) -> None:
        """Give a session a copy of the rig file as it was loaded, if there is one."""
        if self._rig_text is not None:
            folder.store(RIG_COPY, self._rig_text)

    @property
    def rig(self) -> Rig:
        """The rig, with the objective that is in use."""
        return self.scope.rig

    @property
    def optics(self) -> Optics:
        """The scale and shape of the images to come."""
        return optics_of(self.specimen, self.rig.alignment) if self.specimen else self.scope.optics

    def go_close(
        self, plan: Plan, survey: SessionView | None, places: Layout | None = None
    ) -> None:
        """From now on, be the close run's connection. `places` is the survey's layout."""
        self._places = survey.layout if survey else places
        self._plan, self._surveying, self._survey = plan, False, survey
        self.specimen = plan.specimen and self._open_specimen()
        self.scope.take_up(self.rig.spelled(plan.objective or ""))

    def close_optics(self) -> Optics:
        """During the survey: the optics that the close run will have."""
        plan = self._plan
        if plan.specimen:
            return optics_of(open_specimen(plan), self.rig.alignment)
        size_um = self.rig.objectives[self.rig.spelled(plan.objective or "")].pixel_size_um
        return self.optics.model_copy(update={"pixel_size_um": size_um})

    def describe(self, own: UserCode, *, real_time: bool = False) -> Started:
        """The first event of a new session, unless the plan does not fit the rig."""
        plan, more = self._plan, {"real_time": real_time or self.specimen is None}
        if self._surveying:
            return self._describe_survey(own, more)
        if self._survey is not None:
            layout, found = close_run(self._survey, plan, self.rig, self.optics)
            seconds = found.seconds + plan.timing.objective_s - found.before_s
            more |= {"layout": layout, "survey": found, "seconds": seconds}
        return self._describe(plan, own, more)

    def _describe(self, plan: Plan, own: UserCode, more: dict[str, Any]) -> Started:
        focus = self.rig.focus
        more |= {
            "focus_light_ms": focus.light_ms,
            "focus_method": None if self.specimen else focus.method,
        }
        if any(channel.z for channel in plan.channels):
            more["max_stack_um"] = focus.max_stack_um
        optics = self.optics
        if not self.specimen:
            optics = optics.model_copy(update={"bit_depths": self.scope.bit_depths(plan)})
        return describe_run(
            plan, self.specimen, optics, own, rig_problems=self.scope.problems, **more
        )

    def _describe_survey(self, own: UserCode, more: dict[str, Any]) -> Started:
        """The close run is checked too, wherever its targets may come to lie."""
        close = self.close_optics()
        try:
            wide_plan, whole = plans_of(self._plan, close)
        except InputError as error:
            raise InputError(
                f"{error}\nThat is of the survey, which gets half of each light cap."
            ) from None
        if close.pixel_size_um >= self.optics.pixel_size_um:
            raise InputError(
                f"survey.objective: {wide_plan.objective} is no wider than {whole.objective}. "
                "Swap them."
            )
        started = self._describe(wide_plan, UserCode(), more | {"close_plan": whole})
        reach = reach_of(started.layout, self.rig, wide_plan.objective, whole.objective)
        course = least_course(started)
        describe_run(
            whole,
            whole.specimen and open_specimen(whole),
            close,
            own,
            layout=course.layout if course else reach,
            rig_problems=lambda plan, _: self.scope.problems_under(
                plan.objective or "", plan, reach
            ),
        )
        self._plan = whole
        return started

    def problems(self, plan: Plan, layout: Layout) -> list[str]:
        """All that the rig has against a plan with this layout. Moves nothing."""
        return self.scope.problems(plan, layout)

    def check_unchanged(self, started: Started) -> None:
        """Refuse to carry on a session with another rig, objective or camera setting."""
        then, now = (
            {**optics.identity, "pixel size in µm": optics.pixel_size_um, "shape": optics.shape}
            for optics in (started.optics, self.optics)
        )
        if self.specimen:  # Its pictures go on being measured at the size that the session took.
            now["pixel size in µm"] = then["pixel size in µm"]
        problems = [
            f"the {name} was {then.get(name)} and is now {now.get(name)}. Set it back."
            for name in then | now
            # Release 0.2.0 did not record the camera's gain.
            if then.get(name) != now.get(name) and (name in then or not name.startswith(CAMERAS))
        ]
        if problems := problems + self.scope.problems(started.plan, started.layout):
            raise refuse("The microscope", problems)

    def forecast(self, started: Started, out: str | Path) -> Forecast:
        """The bounds of a run. That of a survey says how the objective will then be changed."""
        forecast, whole = Forecast.of(started, self.rig, out), started.close_plan
        if whole is None or whole.objective is None:
            return forecast
        why = self.scope.why_by_hand(whole.objective)
        change = f"it retracts and pauses for you to change to {whole.objective}, since {why}"
        return replace(
            forecast, change=change if why else f"it turns the nosepiece to {whole.objective}"
        )

    def arm(
        self, started: Started, confirm: Confirm, out: str | Path, notices: tuple[str, ...] = ()
    ) -> Microscope:
        """Allow motion. A real rig needs the operator's confirmation first."""
        plan, layout = started.plan, started.layout
        if not self.rig.is_demo:
            forecast = replace(self.forecast(started, out), notices=notices)
            agreed = confirm(forecast) if callable(confirm) else confirm
            if agreed is not True:
                raise InputError(
                    "The run was not confirmed, so it has not begun. Read its forecast, then "
                    "answer yes, or pass --yes (in Python: confirm=True)."
                )
        # A recorded picture lies where the survey found it.
        places = self._places or layout
        mounted = Mounted(self.specimen, places, plan.channels) if self.specimen else None
        self.scope.arm(plan, layout, mounted=mounted, confirmed=not self.rig.is_demo)
        if started.real_time:
            self.awake.hold()
        if started.real_time and mounted:
            return PacedMicroscope(self.scope, plan.timing)
        return self.scope

    @property
    def survey(self) -> SessionView | None:
        """The finished survey that the close run rests on."""
        return self._survey

    def undo_focus_offset(self) -> None:
        """Take the last channel's offset off the focus drive."""
        self.scope.undo_focus_offset()

    def release_lock(self) -> None:
        """Switch the focus lock off, or raise `HardwareError` if it does not let go."""
        self.scope.release_lock()

    def close(self) -> None:
        """Close the shutters and let go of the microscope."""
        try:
            self.scope.close()
        finally:
            self.awake.release()


def connect(plan: Plan, core: Any = None, own: UserCode | None = None) -> Connection:
    """The connection with which a plan begins: for its survey, unless it names an earlier one."""
    plan = with_campaign(plan)
    earlier = plan.survey and plan.survey.session and SessionView.open(plan.survey.session)
    if earlier and earlier.state.started.survey:
        earlier = SessionView.open(earlier.folder / SURVEY)
    if earlier and bool(earlier.plan.specimen) != bool(plan.specimen):
        raise InputError("survey.session: a specimen and a real plate cannot stand for each other.")
    for key in ("plate", "calibration"):
        if earlier and getattr(plan, key) != getattr(earlier.plan, key):
            raise InputError(
                f"{key}: differs from that of {earlier.folder}, whose stage positions would be "
                "used. If the plate has not moved, copy it from there. Otherwise survey it again."
            )
    if earlier and plan.stop.seconds:
        spent_s = earlier.state.progress.seconds + plan.timing.objective_s
        if plan.stop.seconds <= spent_s:
            raise InputError(
                f"stop.seconds: includes the survey and the change of objective, which take "
                f"{spent_s:.0f} s. Raise it."
            )
    return Connection(
        plan, core, own, surveying=bool(plan.survey and not earlier), survey=earlier or None
    )


def check(plan: Plan, *, out: str | Path = ".", core: Any = None) -> Forecast:
    """Validate a plan against its rig, and forecast time, light and disk.

    Nothing moves, unless the rig file has a configuration to load, which can move the microscope.

    Raises
    ------
    InputError
        With every problem that was found.
    """
    with closing(connect(plan, core)) as connection:
        return connection.forecast(connection.describe(UserCode()), out)
