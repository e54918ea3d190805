"""Everything that runs without a microscope: replay, comparison and applying a saved model."""

from .classify import classify
from .comparison import Comparison, compare, settings_of
from .measured import MeasuredPlate, measure_plate
from .parallel import workers
from .replay import Verdict, replay, replay_notes, verify
from .scoring import Curve, read_truth, score

__all__ = [
    "Comparison",
    "Curve",
    "MeasuredPlate",
    "Verdict",
    "classify",
    "compare",
    "measure_plate",
    "read_truth",
    "replay",
    "replay_notes",
    "score",
    "settings_of",
    "verify",
    "workers",
]
