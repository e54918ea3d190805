"""The goal of finding cells to look at closely."""

from .collecting import Collecting
from .counts import count_wells, counts_table
from .goal import LOOK_TABLES, Surveying
from .targets import Aimed, choose_targets, nucleus_um, seen_cells

__all__ = [
    "LOOK_TABLES",
    "Aimed",
    "Collecting",
    "Surveying",
    "choose_targets",
    "count_wells",
    "counts_table",
    "nucleus_um",
    "seen_cells",
]
