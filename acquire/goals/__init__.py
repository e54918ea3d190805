"""What a run is for: what it believes, what an image is worth to it, and what it reports."""

from .base import Goal
from .choices import Choice, Gains, Halt, current_well, nearest, new_field
from .estimate import CALLED, Call, Estimate, Group, Numbers, Results
from .state import RunState, goal_for
from .subjects import Subjects

__all__ = [
    "CALLED",
    "Call",
    "Choice",
    "Estimate",
    "Gains",
    "Goal",
    "Group",
    "Halt",
    "Numbers",
    "Results",
    "RunState",
    "Subjects",
    "current_well",
    "goal_for",
    "nearest",
    "new_field",
]
