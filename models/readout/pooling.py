"""A condition's value from those of its wells, which are the replicates.

    variance of a well about its condition = spread² × (τ + its relative variance)

τ is the variance between replicate wells over that between cells, and is common to the plate. So
a bright condition, or one whose cells disagree, is also allowed to differ more from well to well.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from ..constants import Readouts
from ..stats.arrays import Flags, Floats, Ints
from .mishaps import fit_sound_scatter
from .variance import half_width


@dataclass(frozen=True, eq=False)
class Pooled:
    """Arrays have an entry for each condition, which is NaN where none of its wells has a value.

    Attributes
    ----------
    variance, freedom
        The variance of the value, and its degrees of freedom.
    spread, precision
        The spread of its cells, scaled to how its replicates agree, and the sum over its wells of 1
        / (τ + relative variance).
    well_ratio, plate_freedom
        τ, and its degrees of freedom.
    wells
        How many of its wells have a value.
    disagrees
        For each well, whether it lies further from its replicates than chance allows.
    """

    value: Floats
    variance: Floats
    freedom: Floats
    spread: Floats
    precision: Floats
    well_ratio: float
    plate_freedom: float
    wells: Ints
    disagrees: Flags

    @property
    def margin(self) -> Floats:
        """Half of each 95% interval."""
        return half_width(self.variance, self.freedom)

    @property
    def cautious_variance(self) -> Floats:
        """The variance, but not lowered for replicates that happen to agree well."""
        return np.maximum(self.variance, self.spread**2 / np.maximum(self.precision, 1e-100))


def pool_wells(
    values: Floats, relative: Floats, spreads: Floats, conditions: Ints, guess: float
) -> Pooled:
    """Pool each well's value, which may be NaN, given its relative variance and its cells' spread.

    The weights do not depend on the wells' own spreads, which would favour the dimmer replicates.

    Parameters
    ----------
    guess
        τ as it is taken to be before any replicates have been seen.
    """
    size, known = conditions.max() + 1, np.flatnonzero(np.isfinite(values))
    groups, variances = conditions[known], relative[known]
    wells, logs = np.bincount(groups, minlength=size), np.log(spreads[known])
    usual = logs.mean() if len(known) else 0.0
    spread = np.exp(np.where(wells, np.bincount(groups, logs, size) / np.maximum(wells, 1), usual))
    standard = values[known] / spread[groups]
    scatter = fit_sound_scatter(standard, variances, groups, size, guess, Readouts.prior_freedom)
    precision = np.where(wells, scatter.precision, np.nan)
    own_freedom = Readouts.condition_freedom + np.maximum(wells - 1, 0)

    # Each well against the mean of the others. One bad well is not held against those others.
    rest = np.maximum(variances + scatter.between - 1 / precision[groups], 1e-100)
    t = np.abs(standard - scatter.means[groups]) / np.sqrt(rest) * (wells[groups] > 1)
    worst = np.zeros(size)
    np.maximum.at(worst, groups, t)
    limit = stdtrit(min(scatter.freedom, Readouts.disagreement_freedom), 1 - Readouts.disagreement)
    disagrees, scaled = np.zeros(len(values), bool), spread * np.sqrt(scatter.scale)
    disagrees[known] = (t > limit) & np.isclose(t, worst[groups])
    return Pooled(
        value=scatter.means * spread,
        variance=scaled**2 * scatter.factor(Readouts.condition_freedom) / precision,
        freedom=1 / (1 / scatter.freedom + 1 / own_freedom),
        spread=scaled,
        precision=scatter.precision,
        well_ratio=scatter.between,
        plate_freedom=scatter.freedom,
        wells=wells,
        disagrees=disagrees,
    )


def z_prime(one: Floats, other: Floats) -> float | None:
    """Z′ = 1 − 3 (σ₁ + σ₂) / |μ₁ − μ₂| (Zhang et al. 1999), if there are enough wells."""
    one, other = one[np.isfinite(one)], other[np.isfinite(other)]
    if min(len(one), len(other)) < Readouts.z_prime_wells or one.mean() == other.mean():
        return None
    noise = Readouts.z_prime_deviations * (one.std(ddof=1) + other.std(ddof=1))
    return float(1 - noise / abs(one.mean() - other.mean()))
