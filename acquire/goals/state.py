"""Which goal a plan has, and the state of a run: its ledger together with that goal."""

from collections.abc import Iterable, Mapping

from ...models.classifier import SavedModel
from ...models.threads import one_thread
from ..errors import InputError, NextfieldError, SessionError
from ..events import Event, Started
from ..ledger import Ledger
from ..plan import Plan
from .base import Goal
from .cells import Cells
from .conditions import ConditionCalls, ConditionScreen
from .course import Course
from .readout import CellReadout, Readout
from .screen import Screen
from .survey import LOOK_TABLES, Collecting, Surveying
from .switch import Switches
from .wells import OnePass, Wells


def goal_for(plan: Plan) -> type[Goal]:
    """The kind of goal that a plan has. Nothing else reads the keys that say what a run is for.

    Raises
    ------
    InputError
        If those keys ask for two goals at once.
    """
    if plan.find:
        return Surveying
    asked: dict[str, type[Goal]] = {}
    collects = plan.survey is not None and plan.survey.finds_class
    if plan.time:
        asked["time"] = Course
    if plan.negative:
        asked["negative"] = Screen
    if plan.unit == "cell" or (plan.readout and plan.readout.share and not plan.time):
        asked["unit: cell" if plan.unit == "cell" else "readout: share"] = Cells
    elif collects:
        asked["survey.find"] = Cells
    if plan.setting != "pool":
        asked[f"setting: {plan.setting}"] = OnePass if plan.setting == "stream" else Switches
    kind = next(iter(asked.values()), Wells)
    if len(asked) == 1 and (plan.readout or plan.conditions) and kind in (OnePass, Switches):
        asked["readout" if plan.readout else "conditions"] = Readout
    if len(asked) > 1:
        first, *others = asked
        raise InputError(
            f"{first} does not go with {' or '.join(others)}, since each sets what the run is for "
            "and how the stage moves. Keep one."
        )
    if plan.time:
        return Course
    if plan.readout:
        return CellReadout if kind is Cells else Readout
    if plan.conditions and kind is Cells:
        raise InputError(
            "conditions: under unit: cell, a condition has no one class. Add readout: {share: "
            "CLASS}."
        )
    if plan.conditions:
        return ConditionScreen if kind is Screen else ConditionCalls
    return Collecting if collects else kind


class RunState(Ledger):
    """All that a planner may know: the ledger, and what the plan's goal has learned from it.

    The goal is made when it is first asked for, so reading the facts fits no model.

    Parameters
    ----------
    started
        The session's first event.
    start
        The saved model that the plan starts from, if any.
    """

    def __init__(self, started: Started, start: SavedModel | None = None) -> None:
        self.kind, self.start = goal_for(started.plan), start
        self._goal: Goal | None = None
        super().__init__(started)

    @classmethod
    @one_thread
    def fold(cls, events: Iterable[Event], start: SavedModel | None = None) -> "RunState":
        """The state after these events, of which the first is `Started`."""
        started, *rest = events
        assert isinstance(started, Started)
        state = cls(started, start)
        for event in rest:
            state.apply(event)
        return state

    @property
    def tables(self) -> Mapping[str, tuple[str, ...]]:
        """The tables that the results have beside `calls`, each with its first columns."""
        return {**self.kind.tables_of(self.plan), **(LOOK_TABLES if self.started.survey else {})}

    @property
    def goal(self) -> Goal:
        """The goal, which has learned from every event so far."""
        if self._goal is None:
            # A goal reads the ledger as it stood at each event, so it is given one that follows.
            past = RunState.fold(self.events[:1], self.start)
            past._goal = self.kind(past, self.start)
            try:
                for event in self.events[1:]:
                    past.apply(event)
                _ = past._goal.expected_error  # The models put their fitting off until asked.
            except NextfieldError:
                raise
            except Exception as error:
                raise SessionError(
                    f"nextfield's model failed at event {len(past.events)} ({error!r}). That is a "
                    "fault in nextfield, and the record is whole. Keep the session's folder as it "
                    "is, and report this."
                ) from error
            self._goal = past._goal
            self._goal.follow(self)
        return self._goal

    @one_thread
    def apply(self, event: Event) -> None:
        super().apply(event)
        # A goal that fails half-way through an event must not be asked again.
        goal, self._goal = self._goal, None
        if goal is not None:
            goal.apply(event)
            self._goal = goal

    def _go_by(self, started: Started) -> None:
        super()._go_by(self.kind.prepare(started))
