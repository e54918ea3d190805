"""A well's value over time: its curve, its kinetics, and when to look again."""

from .bleaching import brightness_lost
from .curves import Curve, fit_courses
from .forecast import Forecasts
from .kinetics import MEASURES
from .phase import Phase
from .pooling import pool_replicates
from .responses import Visits
from .values import Reading, Readings

__all__ = [
    "MEASURES",
    "Curve",
    "Forecasts",
    "Phase",
    "Reading",
    "Readings",
    "Visits",
    "brightness_lost",
    "fit_courses",
    "pool_replicates",
]
