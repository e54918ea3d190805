"""A number for each cell, and from it one for each well, each condition and each dose series."""

from .confounding import aligned, changes_skew, rival_of_changes, rival_of_curves
from .curves import CurveFit, Series, fit_curves
from .dilution import Dilution, fit_dilution
from .levelling import (
    READOUT_TERMS,
    Levelled,
    Repeats,
    centred,
    group_means,
    level_wells,
    slope_size,
    spanned,
)
from .lone import LoneScatter, lone_scatter
from .pooling import Pooled, pool_measures, pool_wells
from .readings import Reading, Readings, Scale
from .separation import ZPrime, lowest_z_prime, z_prime, z_prime_rise
from .variance import fit_scatter, half_width
from .verdicts import Verdicts, judge_curves, toxic_doses
from .wells import FieldTable, WellValues, spread_of, spread_of_share, summarise_wells
from .winsorising import Limits, plate_limits, winsorise, winsorised_mean

__all__ = [
    "READOUT_TERMS",
    "CurveFit",
    "Dilution",
    "FieldTable",
    "Levelled",
    "Limits",
    "LoneScatter",
    "Pooled",
    "Reading",
    "Readings",
    "Repeats",
    "Scale",
    "Series",
    "Verdicts",
    "WellValues",
    "ZPrime",
    "aligned",
    "centred",
    "changes_skew",
    "fit_curves",
    "fit_dilution",
    "fit_scatter",
    "group_means",
    "half_width",
    "judge_curves",
    "level_wells",
    "lone_scatter",
    "lowest_z_prime",
    "plate_limits",
    "pool_measures",
    "pool_wells",
    "rival_of_changes",
    "rival_of_curves",
    "slope_size",
    "spanned",
    "spread_of",
    "spread_of_share",
    "summarise_wells",
    "toxic_doses",
    "winsorise",
    "winsorised_mean",
    "z_prime",
    "z_prime_rise",
]
