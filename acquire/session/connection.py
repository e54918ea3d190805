"""Reaches the plan's microscope, checks the plan against it, and lets it move once confirmed."""

from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..errors import InputError
from ..events import Started
from ..microscope import CoreMicroscope, Microscope, Optics, load_rig
from ..plan import Layout, Plan, refuse
from ..planners import make_planner
from ..specimens import Mounted, open_specimen
from .assembly import Problems, UserCode, describe_run, optics_of
from .forecast import Forecast
from .paced import PacedMicroscope

Confirm = bool | Callable[[Forecast], bool]
"""The operator's consent, or a function that shows the forecast and asks for it."""


class Connection:
    """A microscope that has been reached, and that has not moved."""

    def __init__(self, plan: Plan, core: Any = None, own: UserCode | None = None) -> None:
        problems = Problems()
        rig = problems.attempt(lambda: load_rig(plan.microscope))
        self.specimen = plan.specimen and problems.attempt(lambda: open_specimen(plan))
        if rig is None or problems.found:
            problems.attempt(lambda: make_planner(plan, own and own.strategy))
            raise problems.refusal()
        self._plan, self.rig = plan, rig
        self._scope = CoreMicroscope(rig, core)

    @property
    def optics(self) -> Optics:
        """The scale and shape of the images to come."""
        return optics_of(self.specimen) if self.specimen else self._scope.optics

    def describe(self, own: UserCode, *, real_time: bool = False) -> Started:
        """The first event of a new session, unless the plan does not fit the rig."""
        focus = self.rig.focus
        method = None if self.specimen else focus.method
        of_rig: dict[str, Any] = {"focus_light_ms": focus.light_ms, "focus_method": method}
        if any(channel.z for channel in self._plan.channels):
            of_rig["max_stack_um"] = focus.max_stack_um
        return describe_run(
            self._plan,
            self.specimen,
            self.optics,
            own,
            real_time=real_time or self.specimen is None,
            rig_problems=self._scope.problems,
            **of_rig,
        )

    def problems(self, plan: Plan, layout: Layout) -> list[str]:
        """All that the rig has against a plan with this layout. Moves nothing."""
        return self._scope.problems(plan, layout)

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
            if then.get(name) != now.get(name)
        ]
        if problems := problems + self._scope.problems(started.plan, started.layout):
            raise refuse("The microscope", problems)

    def arm(
        self, started: Started, confirm: Confirm, out: str | Path, notices: tuple[str, ...] = ()
    ) -> Microscope:
        """Allow motion. A real rig needs the operator's confirmation first."""
        plan, layout = started.plan, started.layout
        if not self.rig.is_demo:
            forecast = replace(Forecast.of(started, self.rig, out), notices=notices)
            agreed = confirm(forecast) if callable(confirm) else confirm
            if agreed is not True:
                raise InputError(
                    "The run was not confirmed, so it has not begun. Read its forecast, then "
                    "answer yes, or pass --yes (in Python: confirm=True)."
                )
        mounted = Mounted(self.specimen, layout, plan.channels) if self.specimen else None
        self._scope.arm(plan, layout, mounted=mounted, confirmed=not self.rig.is_demo)
        if started.real_time and mounted:
            return PacedMicroscope(self._scope, plan.timing)
        return self._scope

    def undo_focus_offset(self) -> None:
        """Take the last channel's offset off the focus drive."""
        self._scope.undo_focus_offset()

    def release_lock(self) -> None:
        """Switch the focus lock off, or raise `HardwareError` if it does not let go."""
        self._scope.release_lock()

    def close(self) -> None:
        """Close the shutters and let go of the microscope."""
        self._scope.close()


def check(plan: Plan, *, out: str | Path = ".", core: Any = None) -> Forecast:
    """Validate a plan against its rig, and forecast time, light and disk.

    Nothing moves, unless the rig file has a configuration to load, which can move the microscope.

    Raises
    ------
    InputError
        With every problem that was found.
    """
    with closing(Connection(plan, core)) as connection:
        return Forecast.of(connection.describe(UserCode()), connection.rig, out)
