"""Planners choose the next image, and the next question, from a run's state."""

from .audit import audit_result, draw_audit
from .base import Planner
from .duties import is_blind, next_image
from .questions import Question, Queue, examples_of_classes
from .registry import STRATEGY_NAMES, OwnStrategy, make_planner
from .remaining import Remaining, remaining

__all__ = [
    "STRATEGY_NAMES",
    "OwnStrategy",
    "Planner",
    "Question",
    "Queue",
    "Remaining",
    "audit_result",
    "draw_audit",
    "examples_of_classes",
    "is_blind",
    "make_planner",
    "next_image",
    "remaining",
]
