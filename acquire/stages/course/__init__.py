"""A time course's stages: each well's curve and kinetics, and its peak as a readout."""

from .cells import CellResponses, CellValues, FieldCells, Judged, RespondingShares, for_stimulus
from .differing import Differences, TimedContrast
from .fitting import Corrected, Fitted, Kinetics, phase_of
from .peaks import Peaks

__all__ = [
    "CellResponses",
    "CellValues",
    "Corrected",
    "Differences",
    "FieldCells",
    "Fitted",
    "Judged",
    "Kinetics",
    "Peaks",
    "RespondingShares",
    "TimedContrast",
    "for_stimulus",
    "phase_of",
]
