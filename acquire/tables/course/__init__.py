"""A time course's tables and sentences."""

from .bursts import BurstTables
from .cells import CellStimulus, WithCells
from .hits import TimedHitsTable
from .pace import too_fast
from .results import CourseTables, limits_of_record
from .stimuli import Stimulus

__all__ = [
    "BurstTables",
    "CellStimulus",
    "CourseTables",
    "Stimulus",
    "TimedHitsTable",
    "WithCells",
    "limits_of_record",
    "too_fast",
]
