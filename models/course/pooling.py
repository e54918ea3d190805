"""A condition's curve and kinetics from those of its wells, which are the replicates."""

import numpy as np

from ..constants import Readouts
from ..readout import half_width
from ..stats.arrays import Floats, Ints, group_sums


def pool_replicates(values: Floats, variances: Floats, sets: Ints) -> tuple[Floats, Floats, Ints]:
    """Sets × columns: the wells' mean, half of its 95% interval, and how many wells it rests on.

    A set's variance between wells is shrunk to the plate's in the same column, as in Smyth's
    moderated t, and is never less than that of the wells' own estimates.

    Parameters
    ----------
    values, variances
        Wells × columns, which may be times or measures. NaN is left out.
    """
    size, known = sets.max() + 1, np.isfinite(values)
    wells = group_sums(known.astype(float), sets, size)
    counts = np.where(wells, wells, np.nan)
    means = group_sums(np.where(known, values, 0), sets, size) / counts
    own = group_sums(np.where(known, variances, 0), sets, size) / counts
    squares = group_sums(np.where(known, values - means[sets], 0) ** 2, sets, size)
    freedom = np.maximum(wells - 1, 0)
    of_plate = freedom.sum(axis=0)
    # Until replicates show otherwise, wells are taken to differ by as much again as their errors.
    usual = (squares.sum(axis=0) + Readouts.prior_freedom * 2 * own) / (
        of_plate + Readouts.prior_freedom
    )
    prior = Readouts.prior_freedom
    between = np.maximum((squares + prior * usual) / (freedom + prior), own)
    total = np.minimum(freedom + Readouts.condition_freedom, of_plate + Readouts.prior_freedom)
    return means, half_width(between / counts, total), wells.astype(int)
