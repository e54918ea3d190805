"""How long to expose, given what an earlier picture of the same cells showed.

A picture whose signal is s times its noise tells the share s² / (s² + s½²) of what a noiseless one
would, since camera noise adds to the variance between cells. The best exposure gives the most of
that for the seconds of a whole field, and leaves the brightest structures unclipped.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np

from .constants import Exposures
from .stats.arrays import Floats


@dataclass(frozen=True)
class Levels:
    """How well a picture was exposed.

    Attributes
    ----------
    signal
        The mean of the stained area over the background's noise. It is 0 if nothing shows.
    filled
        How far the brightest structures reach from the background to the camera's limit. From 1 up
        they are clipped, and this is an estimate.
    ceiling
        The value at which the picture is clipped, if that is below the camera's full scale.
    """

    exposure_ms: float
    signal: float
    filled: float
    ceiling: float | None = None

    def signal_at(self, exposure_ms: Floats | float) -> Floats:
        """The signal that another exposure would give."""
        return self.signal * np.power(exposure_ms / self.exposure_ms, Exposures.growth)

    @property
    def unclipped_ms(self) -> float:
        """The longest exposure that leaves room for a brighter field of the same well."""
        return self.exposure_ms * Exposures.fill / self.filled if self.filled else np.inf


def information(signal: Floats | float, half_signal: float) -> Floats:
    """The share of a noiseless picture's information that a picture with this signal has."""
    return np.square(signal) / (np.square(signal) + half_signal**2)


@cache
def ladder(shortest_ms: float, longest_ms: float) -> Floats:
    """The exposures to choose from: a photographer's thirds of a stop, to two figures."""
    steps = np.arange(np.floor(10 * np.log10(shortest_ms)), 10 * np.log10(longest_ms))
    rungs = [shortest_ms, *(float(f"{10 ** (step / 10):.2g}") for step in steps), longest_ms]
    return np.unique(np.clip(rungs, shortest_ms, longest_ms))


def best_exposure_ms(
    levels: Levels, rungs_ms: Floats, half_signal: float, field_ms: float
) -> float:
    """The exposure among `rungs_ms` for cells like these. A field takes `field_ms` without it."""
    rungs_ms = rungs_ms[: max(np.searchsorted(rungs_ms, levels.unclipped_ms, "right"), 1)]
    told = np.minimum(information(levels.signal_at(rungs_ms), half_signal), Exposures.enough)
    return float(rungs_ms[np.argmax(told / (field_ms + rungs_ms))])


def is_worth_retaking(
    levels: Levels, longer_ms: float, half_signal: float, field_ms: float
) -> bool:
    """Whether a longer picture of the same field tells more a second than a new field would."""
    now, then = (
        information(one, half_signal) for one in (levels.signal, levels.signal_at(longer_ms))
    )
    return bool(
        (then - now) / longer_ms > then / (field_ms + longer_ms) and now < Exposures.retake * then
    )
