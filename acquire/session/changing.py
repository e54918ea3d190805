"""Between a survey and its close run: the change of objective, by a person or by the nosepiece."""

import threading
import weakref
from collections.abc import Callable
from dataclasses import dataclass

from ..errors import StoppedError
from ..events import Paused
from ..microscope import Frame, LightMeter, Microscope, Overlap
from ..plan import Plan, Shot, Site, refuse
from .connection import Connection
from .stored import StoredSession
from .surveying import close_run

_WAIT_S = 0.2


@dataclass(frozen=True)
class Lent(Microscope):
    """A microscope that the survey darkens at its end, but does not let go of.

    To connect again could load its configuration, which may turn the nosepiece.
    """

    inner: Microscope

    def acquire(
        self,
        shot: Shot,
        before_light: Callable[[], None] | None = None,
        meter: LightMeter | None = None,
    ) -> Frame:
        return self.inner.acquire(shot, before_light, meter)

    def take(self, shot: Shot, meter: LightMeter, overlap: Overlap) -> None:
        self.inner.take(shot, meter, overlap)

    def flush(self) -> None:
        self.inner.flush()

    def interrupt(self) -> None:
        self.inner.interrupt()

    def rest(self) -> None:
        self.inner.rest()

    def close(self) -> None:
        self.inner.rest()


def request(connection: Connection, objective: str) -> str:
    """What a person is asked to do. After a break, the lens may be anywhere."""
    lens = "The shutters are closed and the lens is retracted."
    if not connection.scope.is_lowered:
        lens = (
            f"The lens is NOT retracted. Unless {objective} is in place already, first move Z to "
            f"{connection.rig.nosepiece.z_um:g} µm by hand."
        )
    return (
        f"{lens} Change to the objective {objective}"
        + ", with its immersion medium" * connection.rig.immersion
        + ", and focus on the cells."
    )


def read_back(connection: Connection) -> str:
    """Why the close objective is not yet in place and focused. Empty if it is."""
    scope = connection.scope
    scope.take_up(scope.objective)
    problems = [one.partition(": ")[2] for one in scope.objective_problems()]
    if not problems and not scope.has_pixel_size:
        problems = [
            f"Micro-Manager's pixel size is not the rig file's {scope.rig.pixel_size_um:g} µm. "
            "Check "
            "the objective, any magnifier and the binning."
        ]
    if not problems and scope.is_lowered:
        problems = ["The lens is still retracted. Focus on the cells."]
    return " ".join(problems)


class Change:
    """Holds the microscope from the survey's start until the close run has it.

    Attributes
    ----------
    is_by_hand
        Whether a person has had the microscope, so that a fresh confirmation is due.
    """

    def __init__(self, connection: Connection) -> None:
        self.connection, self.is_by_hand = connection, False
        self.go_on, self.stopping = threading.Event(), threading.Event()
        self.turn = threading.Lock()
        self.let_go = weakref.finalize(self, connection.close)

    def make(self, survey: StoredSession, plan: Plan, *, wait: bool) -> bool:
        """Bring the close objective into place. False while, or if, that is left waiting."""
        connection, objective = self.connection, plan.objective or ""
        if not self.is_by_hand:
            if self._hand_over(survey, plan):
                return True
            self.is_by_hand = True
            self._pause(survey, request(connection, objective))
        while not self.stopping.is_set():
            if self.go_on.wait(_WAIT_S * wait):
                if not (problem := read_back(connection)):
                    return True
                self._pause(survey, problem)
            elif not wait:
                break
        return False

    def _hand_over(self, survey: StoredSession, plan: Plan) -> bool:
        connection, scope = self.connection, self.connection.scope
        objective = scope.rig.spelled(plan.objective or "")
        layout, found = close_run(survey, plan, scope.rig, connection.close_optics())
        if problems := scope.problems_under(objective, plan, layout):
            raise refuse("The close run", problems)
        is_done = False
        if scope.is_armed:
            # The lens is changed where both may be. The survey's own heights take it there.
            first = found.targets[0]
            source = next(
                s for s in survey.layout.well(first.well).sites if s.field == first.survey_field
            )
            site = Site(
                well=first.well, field=0, x_um=first.x_um, y_um=first.y_um, axes=source.axes
            )
            if self.stopping.is_set():
                raise StoppedError("Stopped before the change of objective.")
            is_done = scope.hand_over(objective, site)
        connection.go_close(plan, survey)
        return is_done

    def _pause(self, survey: StoredSession, message: str) -> None:
        self.go_on.clear()
        survey.post(Paused(seconds=0, message=message, task="objective"))
