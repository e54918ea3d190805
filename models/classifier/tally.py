"""How many of a plate's calls are wrong, with an interval."""

import numpy as np
from scipy.special import betaln

from ..constants import Interval
from ..stats.arrays import Floats, Ints, softmax


def wrong_interval(errors: Floats, clusters: Ints, correlation: Floats) -> tuple[int, int]:
    """The central interval, of `Interval.level`, for the number of wrong calls.

    Errors are not independent. Wells of one cluster are right or wrong together, as far as their
    scatter is shared, and the confidence of a whole plate can be too high or too low. So the count
    follows a beta-binomial distribution with the variance that those two add.

    Parameters
    ----------
    errors
        Each call's chance of being wrong.
    clusters, correlation
        Each well's cluster, or -1 for none, and the share of its scatter that it has in common
        with it.
    """
    count, expected = len(errors), errors.sum()
    if count < 2 or not 0 < expected < count:
        return int(expected > (1 + Interval.level) / 2) * count, int(
            expected > (1 - Interval.level) / 2
        ) * count
    shared = np.sqrt(errors * (1 - errors) * correlation) * (clusters >= 0)
    together = (np.bincount(clusters + 1, shared) ** 2).sum() - (shared**2).sum()
    of_plate = (Interval.spread * (errors * (1 - errors)).sum()) ** 2
    variance, share = (errors * (1 - errors)).sum() + together + of_plate, expected / count
    intraclass = np.clip((variance / (expected * (1 - share)) - 1) / (count - 1), 1e-6, 0.5)
    a, b, wrong = (
        share * (1 / intraclass - 1),
        (1 - share) * (1 / intraclass - 1),
        np.arange(count + 1),
    )
    below = softmax(
        betaln(wrong + a, count - wrong + b) - betaln(wrong + 1, count - wrong + 1)
    ).cumsum()
    low, high = np.searchsorted(below, [(1 - Interval.level) / 2, (1 + Interval.level) / 2])
    return int(low), int(high)
