"""How much brightness the fields lose with the light that they are given."""

from collections.abc import Iterable

import numpy as np

from ..stats.arrays import Floats


def brightness_lost(series: Iterable[tuple[Floats, Floats]]) -> float | None:
    """The share that the median field has lost by its last visit, if any has three visits.

    Bleaching is exponential in the light, so a line is fitted to the logarithm of the brightness.

    Parameters
    ----------
    series
        For each field: the light that it had had before each visit, and its brightness then.
    """
    losses = []
    for light_ms, brightness in series:
        lit = brightness > 0
        if len(set(light_ms[lit].tolist())) > 2:
            slope = np.polyfit(light_ms[lit], np.log(brightness[lit]), 1)[0]
            losses.append(-np.expm1(slope * np.ptp(light_ms)))
    return float(np.median(losses)) if losses else None
