"""The planners of a time course, which choose when to look."""

from typing import ClassVar

from ..goals import Choice, Halt, RunState
from ..routes.tour import ByGain
from ..routes.visiting import fixed_times, next_visit
from .asking import Asking


class Timed(Asking):
    """Visits each well when its goal says that this tells the most."""

    keeps_floor: ClassVar[bool] = False
    tests_instrument: ClassVar[bool] = False

    def decide(self, state: RunState) -> Choice | Halt:
        return state.goal.decide(ByGain())


class Even(Timed):
    """The same visits at even times, which is the usual time-lapse."""

    def decide(self, state: RunState) -> Choice | Halt:
        return state.goal.decide_by(lambda: next_visit(state, fixed_times(front_loaded=False)))


class FrontLoaded(Timed):
    """The same visits at times that grow as the square, from the stimulus or the start."""

    def decide(self, state: RunState) -> Choice | Halt:
        return state.goal.decide_by(lambda: next_visit(state, fixed_times(front_loaded=True)))
