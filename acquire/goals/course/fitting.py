"""From the visits to each well's curve, and to whether it changes."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ....models.constants import Fading
from ....models.course import Curve, Oscillation, Readings, fit_courses, follow_cycles, resolve
from ....models.stats.arrays import Floats
from ...ledger import Ledger
from .bleaching import Correction
from .calling import Visits
from .following import Followed
from .visiting import phase_of

CHANGES, FLAT, UNRESOLVED, TOO_FEW = "changing", "flat", "unresolved", "too few visits"


@dataclass(frozen=True, eq=False)
class Fitted:
    """What the tables and the summary of a course are made from.

    Attributes
    ----------
    statuses
        Each well's, which mean nothing where it has no curve.
    least_change
        For each well, the change that it must rule out to be flat.
    """

    grid_s: Floats
    readings: Readings
    correction: Correction
    curves: Sequence[Curve | None]
    statuses: NDArray[np.str_]
    least_change: Floats
    oscillation: Oscillation


def fit_plate(ledger: Ledger, visits: Visits, followed: Followed, grid_s: Floats) -> Fitted:
    """Fit and judge every well that is not junk."""
    readings, correction = followed.final(ledger, visits)
    phase, scale = phase_of(ledger), readings.scale
    series = [readings.visits(well) for well in range(len(visits))]
    series = [one.none() if junk else one for one, junk in zip(series, ledger.junk, strict=True)]
    curves = fit_courses(series, ledger.replicates.of_well, phase, scale, grid_s)
    oscillation = follow_cycles(series, curves, phase, scale, grid_s)

    # A bright well's noise and changes are larger in proportion.
    levels = np.array([np.abs(np.median(one.values)) if len(one) else 0.0 for one in series])
    units = np.ones(len(series))
    if followed.is_intensity and levels.any():
        units = np.maximum(levels / np.median(levels[levels > 0]), 1)
    resolution = resolve(
        series,
        oscillation.curves,
        phase,
        ledger.plan.least_change,
        units=units,
        negligible=Fading.doubt * np.log(correction.largest(len(series))) * levels,
    )
    changes = np.array([bool(one and one.kinetics.changes) for one in resolution.curves], bool)
    is_short = np.array([len(its) < 3 for its in readings.of_well], bool)
    statuses = np.select([changes, is_short, resolution.flat], [CHANGES, TOO_FEW, FLAT], UNRESOLVED)
    return Fitted(
        grid_s,
        readings,
        correction,
        resolution.curves,
        statuses,
        resolution.least_change,
        oscillation,
    )
