"""Everything that runs without a microscope: replay, comparison and applying a saved model."""

from ..campaign import Combined, combine
from .classify import classify
from .comparison import Comparison, compare, settings_of
from .measured import MeasuredPlate, measure_plate
from .parallel import workers
from .replay import Verdict, replay, replay_notes, verify
from .scoring import Curve, read_truth, score

__all__ = [
    "Combined",
    "Comparison",
    "Curve",
    "MeasuredPlate",
    "Verdict",
    "classify",
    "combine",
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
