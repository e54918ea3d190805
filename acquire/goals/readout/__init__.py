"""The goal of measuring a number: for each well, each condition and each dose series."""

from .controls import untreated_wells
from .goal import CellReadout, Readout
from .responses import DoseSeries, Responses
from .tables import conditions_table, curves_table

__all__ = [
    "CellReadout",
    "DoseSeries",
    "Readout",
    "Responses",
    "conditions_table",
    "curves_table",
    "untreated_wells",
]
