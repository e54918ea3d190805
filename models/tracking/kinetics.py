"""Each cell's curve through its visits, and what that comes to."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from ..constants import Responders, Shared
from ..course import Phase
from ..stats.arrays import Floats
from .evidence import HALF_PHASES, Evidence, Lines, drift_gaps, unit_shapes
from .scatter import Scatter

_NORMAL = float(ndtri(1 - Shared.tail))
_ANY_STEP = 1e6  # The variance of the step at a division, in that of the noise.
_BY_TIME = np.argsort(HALF_PHASES, kind="stable")


@dataclass(frozen=True, eq=False)
class CellKinetics:
    """Cells × `MEASURES`: the estimates, and the ends of their 95% intervals.

    All of them lie within the time for which the cell was seen.
    """

    value: Floats
    low: Floats
    high: Floats


def kinetics_of(
    lines: Lines,
    phase: Phase,
    scatter: Scatter,
    evidence: Evidence,
    weights: Floats,
    chance: Floats,
    span: float,
) -> CellKinetics:
    """`weights` has each cell's probability of each response, if it has one by that `chance`."""
    seconds = lines.seconds
    curves, margins = _curves(lines, phase, scatter, evidence, weights * chance[:, None], span)
    cells = np.arange(len(curves))
    is_seen = np.isfinite(lines.values)
    first = is_seen.argmax(axis=1)
    last = len(seconds) - 1 - is_seen[:, ::-1].argmax(axis=1)
    at_stimulus = int(np.searchsorted(seconds, phase.stimulus_s or 0, "right")) - 1
    start = np.clip(np.full(len(cells), at_stimulus), first, last)
    visits = np.arange(len(seconds))
    within = (visits >= start[:, None]) & (visits <= last[:, None])
    change = np.where(within, curves - curves[cells, start][:, None], 0)
    top = np.maximum(abs(change).argmax(axis=1), start)
    rise = change * np.sign(change[cells, top])[:, None]
    height = rise[cells, top]

    over = np.maximum((2 * rise >= height[:, None]).argmax(axis=1), start)
    under = np.maximum(over - 1, start)
    step = np.maximum(rise[cells, over] - rise[cells, under], 1e-300)
    way = np.clip(height / 2 - rise[cells, under], 0, step) / step
    half_s = seconds[under] + way * (seconds[over] - seconds[under])
    soonest_s, latest_s = _half_interval_s(phase, weights)

    # The peak may lie beside any visit that comes within its margin.
    is_near = within & (rise >= (height - margins[cells, top])[:, None])
    earliest = np.maximum(is_near.argmax(axis=1) - 1, start)
    latest = np.minimum(len(seconds) - is_near[:, ::-1].argmax(axis=1), last)

    def at(visit: np.ndarray) -> Floats:
        return curves[cells, visit] + np.outer([0, -1, 1], margins[cells, visit])

    peak_s = seconds[[top, earliest, latest]]
    halves_s = np.array([half_s, np.minimum(soonest_s, half_s), np.maximum(latest_s, half_s)])
    measures = np.stack([at(start), at(top), peak_s, halves_s, at(last)], axis=2)
    measures[:, ~is_seen.any(axis=1)] = np.nan
    return CellKinetics(*measures)


def _half_interval_s(phase: Phase, weights: Floats) -> tuple[Floats, Floats]:
    below = weights[:, _BY_TIME].cumsum(axis=1)
    margin = 0.5 / Responders.onsets
    soonest = HALF_PHASES[_BY_TIME][(below >= Shared.tail).argmax(axis=1)] - margin
    latest = HALF_PHASES[_BY_TIME][(below >= 1 - Shared.tail).argmax(axis=1)] + margin
    return phase.seconds(soonest.clip(0, 1)), phase.seconds(latest.clip(0, 1))


def _curves(
    lines: Lines, phase: Phase, scatter: Scatter, evidence: Evidence, weights: Floats, span: float
) -> tuple[Floats, Floats]:
    """Cells × visits: the mean response with the drift that is left, and half of its interval."""
    shapes = unit_shapes(phase, lines.seconds)
    variances = 1 / (evidence.precision + (scatter.noise / span) ** 2)
    sizes = evidence.moment * variances
    response = (weights * sizes) @ shapes.T
    spread = np.maximum((weights * (sizes**2 + variances)) @ shapes.T**2 - response**2, 0)
    gaps = scatter.drift * drift_gaps(phase, lines.seconds) + _ANY_STEP * lines.is_born
    drift, drift_variance = _smoothed(lines.values / scatter.noise - response, gaps)
    left = evidence.misfit - (weights * sizes * evidence.moment).sum(axis=1)
    own = (Responders.noise_visits + left.clip(0)) / (Responders.noise_visits + evidence.steps)
    margins = _NORMAL * np.sqrt(own[:, None] * drift_variance + spread)
    return scatter.noise * (response + drift), scatter.noise * margins


def _smoothed(values: Floats, gaps: Floats) -> tuple[Floats, Floats]:
    """The means and variances of random walks behind values of unit noise, some of them missing.

    The information from before each visit is added to that from after it.
    """
    is_seen = np.isfinite(values)
    values = np.nan_to_num(values)
    precision = is_seen.astype(float)
    moment = values.copy()
    forwards = np.arange(values.shape[1])
    for order, steps in ((forwards, gaps), (forwards[::-1], np.roll(gaps, -1, axis=1))):
        carried_precision, carried_moment = np.zeros((2, len(values)))
        for visit in order:
            kept = 1 / (1 + steps[:, visit] * carried_precision)
            precision[:, visit] += kept * carried_precision
            moment[:, visit] += kept * carried_moment
            carried_precision = kept * carried_precision + is_seen[:, visit]
            carried_moment = kept * carried_moment + values[:, visit]
    precision = np.maximum(precision, 1e-12)
    return moment / precision, 1 / precision
