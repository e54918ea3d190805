"""The controller, the state that it folds from events, and the planners that read that state."""

from .analysis import Analyser, Analysis, Data, PixelAnalyser, conclude
from .answer_table import read_answers
from .answers import Subject, subject_of
from .audit import audit_result, draw_audit
from .calls import CALLED, call_wells
from .clock import Clock, RealClock, SimulatedClock
from .controller import Controller, decision_for
from .costs import total_s
from .examples import Example, examples_of, examples_of_classes
from .forecast import Everything, everything
from .journal import Journal, Listener
from .labeller import Labeller
from .outcomes import FAILURES
from .pipeline import Pipeline
from .planners import Choice, Halt, OwnStrategy, Planner, make_planner, next_image
from .questions import Question, Queue
from .screening import cell_density, screening
from .state import RunState
from .subjects import may_lack_classes

__all__ = [
    "CALLED",
    "FAILURES",
    "Analyser",
    "Analysis",
    "Choice",
    "Clock",
    "Controller",
    "Data",
    "Everything",
    "Example",
    "Halt",
    "Journal",
    "Labeller",
    "Listener",
    "OwnStrategy",
    "Pipeline",
    "PixelAnalyser",
    "Planner",
    "Question",
    "Queue",
    "RealClock",
    "RunState",
    "SimulatedClock",
    "Subject",
    "audit_result",
    "call_wells",
    "cell_density",
    "conclude",
    "decision_for",
    "draw_audit",
    "everything",
    "examples_of",
    "examples_of_classes",
    "make_planner",
    "may_lack_classes",
    "next_image",
    "read_answers",
    "screening",
    "subject_of",
    "total_s",
]
