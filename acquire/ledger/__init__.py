"""The facts of a session: what was taken, measured and answered. Nothing here fits a model."""

from .ahead import in_progress_s, rest_of_field_s, sweep_s
from .answers import Subject, subject_of, subjects_of, take_back
from .baseline import PlainScan, plain_scan
from .bursts import TakenBurst
from .costs import Costs, planned_round_s, round_times_s, total_s
from .effort import Effort
from .examples import Example, examples_of, in_turn
from .exposures import half_signal
from .forecast import Everything, everything, with_overhead_ms
from .frames import Frames, frames_of, own_rounds, recorded_course, starts_s
from .ledger import Ledger
from .observations import Observation, Observations, Visit
from .outcomes import FAILURES
from .places import stage_places_um
from .progress import FieldKey
from .replicates import Replicates
from .rounds import VisitKey

__all__ = [
    "FAILURES",
    "Costs",
    "Effort",
    "Everything",
    "Example",
    "FieldKey",
    "Frames",
    "Ledger",
    "Observation",
    "Observations",
    "PlainScan",
    "Replicates",
    "Subject",
    "TakenBurst",
    "Visit",
    "VisitKey",
    "everything",
    "examples_of",
    "frames_of",
    "half_signal",
    "in_progress_s",
    "in_turn",
    "own_rounds",
    "plain_scan",
    "planned_round_s",
    "recorded_course",
    "rest_of_field_s",
    "round_times_s",
    "stage_places_um",
    "starts_s",
    "subject_of",
    "subjects_of",
    "sweep_s",
    "take_back",
    "total_s",
    "with_overhead_ms",
]
