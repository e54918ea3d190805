"""The facts of a session: what was taken, measured and answered. Nothing here fits a model."""

from .answers import Subject, subject_of, subjects_of
from .costs import Costs, planned_round_s, round_times_s, total_s
from .examples import Example, examples_of, in_turn
from .exposures import half_signal
from .forecast import Everything, everything, with_overhead_ms
from .ledger import Ledger
from .outcomes import FAILURES, SATURATED, TOO_DIM
from .progress import FieldKey
from .replicates import Replicates
from .rounds import VisitKey

__all__ = [
    "FAILURES",
    "SATURATED",
    "TOO_DIM",
    "Costs",
    "Everything",
    "Example",
    "FieldKey",
    "Ledger",
    "Replicates",
    "Subject",
    "VisitKey",
    "everything",
    "examples_of",
    "half_signal",
    "in_turn",
    "planned_round_s",
    "round_times_s",
    "subject_of",
    "subjects_of",
    "total_s",
    "with_overhead_ms",
]
