"""Takes a trend with position or time off the wells, as far as like is compared with like.

Fields of one well differ in time alone, and replicates in time and place alone. A trend that they
show is no effect of a treatment, so it is taken off before the replicates are pooled. The model is
the screen's (`screen/trend.py`), with two more forms of an edge effect: a round bowl, and a step at
the outermost wells.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..constants import Readouts, Trends
from ..screen.trend import TERMS, Equations, Slopes, fit_slopes
from ..stats.arrays import Flags, Floats, Ints
from .pooling import Pooled
from .wells import FieldTable, WellValues

READOUT_TERMS = (*TERMS, "bowl", "rim")


@dataclass(frozen=True, eq=False)
class Repeats:
    """What the fields of each well say of time.

    Attributes
    ----------
    lags
        Each field's time less its well's, in the units of the term.
    """

    lags: Floats
    equations: Equations

    @classmethod
    def of(cls, table: FieldTable, wells: WellValues, span_s: float) -> "Repeats":
        """From the fields of the wells that have a value."""
        variances = wells.field_ratio + wells.efficiency / table.cells
        weights = wells.known[table.wells] / (wells.spread[table.wells] ** 2 * variances)
        lags = centred(table.seconds / span_s, weights, table.wells) * (weights > 0)
        rests = centred(table.centres, weights, table.wells)
        weights = _resistant(weights, rests)
        return cls(lags, Equations.of_repeats(lags, rests, weights, len(READOUT_TERMS)))


@dataclass(frozen=True, eq=False)
class Levelled:
    """The wells without the trend, which is 0 at their mean place and time.

    Attributes
    ----------
    values, sets
        Each well's value less the trend, and its set of replicates.
    pooled
        The sets' values, from those.
    terms, set_terms
        Wells × terms, and sets × terms: the mean of a set's wells, as they were pooled.
    evidence, prior_sd
        What repeats and replicates say of the slopes, and the size that a slope may have.
    """

    values: Floats
    sets: Ints
    pooled: Pooled
    trend: Slopes
    terms: Floats
    set_terms: Floats
    evidence: Equations
    prior_sd: float

    @property
    def offsets(self) -> Floats:
        """What the trend adds to each well."""
        return self.terms @ self.trend.mean


def level_wells(
    values: Floats,
    sets: Ints,
    pool: Callable[[Floats], Pooled],
    terms: Floats,
    repeats: Repeats | None = None,
) -> Levelled:
    """Fit the trend, and `pool` the wells' values without it. `terms` are wells × terms.

    A trend makes replicates seem to scatter, so where there is one the fit is made a second time.
    """
    known = np.isfinite(values)
    terms = (terms - terms[known].sum(axis=0) / max(known.sum(), 1)) * known[:, None]
    among = spanned(terms, known, sets, repeats.lags if repeats else None)
    prior_sd = slope_size(values)
    levelled = values
    pooled = pool(values)

    def fit_with(weights: Floats) -> tuple[Equations, Slopes]:
        rests = centred(np.nan_to_num(values), weights, sets)
        evidence = Equations.of(centred(terms, weights, sets), rests, weights)
        evidence = evidence + repeats.equations if repeats else evidence
        return evidence, fit_slopes(evidence, prior_sd, among)

    def fit() -> tuple[Equations, Slopes]:
        weights = pooled.well_precision
        weights = _resistant(weights, centred(np.nan_to_num(levelled), weights, sets))
        evidence, trend = fit_with(weights)
        if not trend.terms.any():
            return evidence, trend
        # One odd well far from its replicates is no trend. It must stand without its best witness.
        support = weights * centred(np.nan_to_num(values), weights, sets)
        support *= centred(terms, weights, sets) @ trend.mean
        without = fit_with(weights * (np.arange(len(weights)) != support.argmax()))
        return (evidence, trend) if without[1].terms.any() else without

    evidence, trend = fit()
    if trend.terms.any():
        levelled = values - terms @ trend.mean
        pooled = pool(levelled)
        evidence, trend = fit()
        levelled = values - terms @ trend.mean
        pooled = pool(levelled)
    set_terms = group_means(terms, pooled.well_precision, sets)
    return Levelled(levelled, sets, pooled, trend, terms, set_terms, evidence, prior_sd)


def slope_size(values: Floats) -> float:
    """The prior's deviation for a slope: a trend may be as large as the plate's values vary."""
    known = values[np.isfinite(values)]
    return max(float(known.std()), 1e-30) if len(known) else 1.0


def spanned(terms: Floats, known: Flags, sets: Ints, lags: Floats | None = None) -> Flags:
    """The terms along which replicates, or repeats, lie far enough apart to show a trend.

    Two neighbouring rows may differ for many reasons, and say little of the whole plate.
    """
    weights = known.astype(float)
    within = weights @ centred(terms, weights, sets) ** 2
    total = weights @ centred(terms, weights, 0 * sets) ** 2
    if lags is not None:
        within[0] += lags @ lags
    return within > Trends.spanned**2 * total + 1e-9


def group_means(values: Floats, weights: Floats, groups: Ints) -> Floats:
    """Each group's weighted mean of these rows. It is 0 for a group without weight."""
    totals = np.bincount(groups, weights)
    shares = weights / np.where(totals > 0, totals, 1)[groups]
    means = np.zeros((len(totals), *values.shape[1:]))
    np.add.at(means, groups, (values.T * shares).T)
    return means


def centred(values: Floats, weights: Floats, groups: Ints) -> Floats:
    """The rows less the weighted means of their groups."""
    return values - group_means(values, weights, groups)[groups]


def _resistant(weights: Floats, residuals: Floats) -> Floats:
    """The weights, lowered so that an outlier counts for no more than the clipped deviation."""
    return weights / np.maximum(weights * residuals**2 / Readouts.clipped**2, 1)
