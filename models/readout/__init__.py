"""A number for each cell, and from it one for each well, each condition and each dose series."""

from .curves import CurveFit, Series, fit_curves
from .pooling import Pooled, pool_wells, z_prime
from .verdicts import Verdicts, judge_curves, toxic_doses
from .wells import FieldTable, Readings, WellValues, summarise_wells

__all__ = [
    "CurveFit",
    "FieldTable",
    "Pooled",
    "Readings",
    "Series",
    "Verdicts",
    "WellValues",
    "fit_curves",
    "judge_curves",
    "pool_wells",
    "summarise_wells",
    "toxic_doses",
    "z_prime",
]
