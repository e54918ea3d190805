"""The goal of calling each well, on which the screen and the switch build."""

from .calls import estimate_wells, failed_wells
from .closer import signal_check
from .evidence import Evidence
from .goal import CHANNEL_PRICE, OnePass, Wells
from .offers import chance_of_cells
from .stopping import advice

__all__ = [
    "CHANNEL_PRICE",
    "Evidence",
    "OnePass",
    "Wells",
    "advice",
    "chance_of_cells",
    "estimate_wells",
    "failed_wells",
    "signal_check",
]
