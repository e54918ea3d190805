"""The goal of measuring a number: for each well, each condition and each dose series."""

from .cells import CellReadout
from .controls import untreated_wells
from .goal import Readout
from .measuring import Design
from .responses import Responses, counted_cells
from .results import as_measured, curve_in_words, readout_results, z_prime_in_words
from .series import DoseSeries
from .tables import conditions_table, curves_table

__all__ = [
    "CellReadout",
    "Design",
    "DoseSeries",
    "Readout",
    "Responses",
    "as_measured",
    "conditions_table",
    "counted_cells",
    "curve_in_words",
    "curves_table",
    "readout_results",
    "untreated_wells",
    "z_prime_in_words",
]
