"""The kinds of part that a goal is made of, and the values that they hand each other."""

from .choices import BurstOrder, Choice, Gains, Halt, KnownGains, current_well, nearest, new_field
from .estimate import CALLED, Call, Estimate, Group, Numbers
from .findings import Findings, Step
from .protocols import (
    Asker,
    Check,
    Classified,
    Duty,
    Habits,
    Quantity,
    Risk,
    Route,
    Stage,
    StopRule,
    Watcher,
    Weighing,
    Writer,
)
from .results import ANSWER, Note, Results, Weight, counted
from .subjects import Subjects

__all__ = [
    "ANSWER",
    "CALLED",
    "Asker",
    "BurstOrder",
    "Call",
    "Check",
    "Choice",
    "Classified",
    "Duty",
    "Estimate",
    "Findings",
    "Gains",
    "Group",
    "Habits",
    "Halt",
    "KnownGains",
    "Note",
    "Numbers",
    "Quantity",
    "Results",
    "Risk",
    "Route",
    "Stage",
    "Step",
    "StopRule",
    "Subjects",
    "Watcher",
    "Weighing",
    "Weight",
    "Writer",
    "counted",
    "current_well",
    "nearest",
    "new_field",
]
