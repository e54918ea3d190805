"""A number for each cell, and from it one for each well, each condition and each dose series."""

from .curves import CurveFit, Series, fit_curves
from .pooling import Pooled, pool_wells, z_prime
from .variance import fit_scatter, half_width
from .verdicts import Verdicts, judge_curves, toxic_doses
from .wells import FieldTable, Readings, WellValues, spread_of, summarise_wells
from .winsorising import Limits, plate_limits, winsorise, winsorised_mean

__all__ = [
    "CurveFit",
    "FieldTable",
    "Limits",
    "Pooled",
    "Readings",
    "Series",
    "Verdicts",
    "WellValues",
    "fit_curves",
    "fit_scatter",
    "half_width",
    "judge_curves",
    "plate_limits",
    "pool_wells",
    "spread_of",
    "summarise_wells",
    "toxic_doses",
    "winsorise",
    "winsorised_mean",
    "z_prime",
]
