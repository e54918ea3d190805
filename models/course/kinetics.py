"""What a curve comes to: where it starts, how far it goes, how soon, and where it ends."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ..constants import Courses, Readouts
from ..stats.arrays import Floats

MEASURES = ("baseline", "peak", "peak_s", "half_s", "final")


@dataclass(frozen=True, eq=False)
class Kinetics:
    """For each of `MEASURES`: the estimate, its 95% interval, and its variance.

    The peak is the value furthest from the baseline, above or below it, and `half_s` is when the
    curve first gets halfway there. They mean nothing unless it `changes` by more than its noise.
    """

    value: Floats
    low: Floats
    high: Floats
    variance: Floats
    changes: bool

    def widened(self, measure: int, possible: Floats, variance: float) -> Self:
        """With one measure's interval stretched to hold these values, and this variance added."""
        low, high, variances = self.low.copy(), self.high.copy(), self.variance.copy()
        low[measure] = min(low[measure], possible.min())
        high[measure] = max(high[measure], possible.max())
        variances[measure] += variance
        return replace(self, low=low, high=high, variance=variances)


def kinetics_of(
    grid_s: Floats, curve: Floats, draws: Floats, stimulus_s: float | None, first_s: float
) -> Kinetics:
    """From the estimate of a curve, and times × draws of it. `first_s` is its first visit."""
    start = max(int(np.searchsorted(grid_s, stimulus_s or 0, side="right")), 1)
    curves = np.column_stack([curve, draws])
    baseline = curves[:start].mean(axis=0)
    times_s, change = grid_s[start - 1 :], curves[start - 1 :] - baseline
    sureness = np.abs(change[:, 0]) / np.maximum(change[:, 1:].std(axis=1), 1e-300)
    # A rise or a fall can be sure although the baseline is not, as when the first visit is late.
    seen = change[min(int(np.searchsorted(times_s, first_s)), len(times_s) - 1) :]
    sureness = max(sureness.max(), _swing(change), _swing(seen))
    sign = np.sign(change[np.abs(change[:, 0]).argmax(), 0]) or 1
    rise, columns = sign * change, np.arange(curves.shape[1])
    top = rise.argmax(axis=0)
    height = rise[top, columns]
    over = (rise >= height / 2).argmax(axis=0)
    under = np.maximum(over - 1, 0)
    step = np.maximum(rise[over, columns] - rise[under, columns], 1e-300)
    way = np.clip(height / 2 - rise[under, columns], 0, step) / step
    half_s = times_s[under] + way * (times_s[over] - times_s[under])
    found = np.array([baseline, baseline + sign * height, times_s[top], half_s, curves[-1]])
    low, high = np.quantile(found[:, 1:], (Readouts.tail, 1 - Readouts.tail), axis=1)
    value, margin_s = found[:, 0], (grid_s[1] - grid_s[0]) / 2
    low[2], high[2] = max(low[2] - margin_s, grid_s[0]), min(high[2] + margin_s, grid_s[-1])
    return Kinetics(
        value,
        np.minimum(low, value),
        np.maximum(high, value),
        ((found[:, 1:] - value[:, None]) ** 2).mean(axis=1),
        bool(sureness > Courses.stands_out),
    )


def _swing(curves: Floats) -> float:
    """The range of the first column, in standard deviations of that difference in the others."""
    swing = curves[curves[:, 0].argmax()] - curves[curves[:, 0].argmin()]
    return float(swing[0] / max(swing[1:].std(), 1e-300))
