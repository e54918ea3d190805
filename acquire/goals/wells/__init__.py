"""The goal of calling each well, on which the screen and the switch build."""

from .calls import estimate_wells, failed_wells
from .closer import signal_check
from .controls import notes_on_controls
from .evidence import Evidence
from .goal import OnePass, Wells
from .offers import chance_of_cells
from .stopping import advice

__all__ = [
    "Evidence",
    "OnePass",
    "Wells",
    "advice",
    "chance_of_cells",
    "estimate_wells",
    "failed_wells",
    "notes_on_controls",
    "signal_check",
]
