"""Each well's peak as a readout, so that it is pooled by condition and gives an EC50."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from ....models.constants import Readouts
from ....models.course import MEASURES
from ....models.readout import Scale, WellValues, pool_wells
from ....models.stats.arrays import Flags, Floats
from ...parts import Findings, Step
from ...quantities.wells import WellCalls
from ...status import Status
from ..readout import Design, Interval, Valued, counted_cells
from .fitting import Fitted

_PEAK = MEASURES.index("peak")
_PEAK_S = MEASURES.index("peak_s")


@dataclass(frozen=True)
class Peaks(Step[Valued]):
    """`latest` has the visits that show how each well's cells were left."""

    below: Step[Fitted]
    latest: Step[WellCalls]
    design: Design

    def fit(self, findings: Findings) -> Valued:
        fitted = findings[self.below]
        timelines = fitted.timelines
        value, variance = _peaks(fitted)
        known = np.isfinite(value)
        most = [max((r.cells for r in timelines.readings(k)), default=0) for k in range(len(value))]
        return as_readout(
            findings,
            self.latest,
            self.design,
            value=value,
            variance=variance,
            cells=np.where(known, most, 0.0),
            spread=timelines.spread,
            scale=fitted.followed.taken.readings.scale,
            unresolved=known & (fitted.statuses == Status.UNRESOLVED),
        )


def as_readout(
    findings: Findings,
    latest: Step[WellCalls],
    design: Design,
    *,
    value: Floats,
    variance: Floats,
    cells: Floats,
    spread: float,
    scale: Scale,
    unresolved: Flags,
) -> Valued:
    """One number from each well's whole course, ready to be pooled. Cells have `spread`."""
    ledger = findings.ledger
    known = np.isfinite(value)
    spreads = np.full(len(value), spread)
    freedom = np.full(len(value), float(Readouts.disagreement_freedom))
    fields = ledger.progress.fields
    wells = WellValues(value, variance, freedom, spreads, cells, cells**2, fields, 0, 1)
    relative = np.where(known, variance / spreads**2, np.inf)
    guess = Readouts.field_ratio + (float(np.median(relative[known])) if known.any() else 0)
    sets = ledger.replicates.of_well
    return Valued(
        wells,
        Interval(scale),
        pool=partial(pool_wells, relative=relative, spreads=spreads, conditions=sets, guess=guess),
        terms=findings[design].places.terms()[0],
        repeats=None,
        seen=findings[latest].observations,
        counted=counted_cells(ledger, findings[latest].observations),
        unresolved=unresolved,
    )


def _peaks(fitted: Fitted) -> tuple[Floats, Floats]:
    """The furthest point of a flat curve is noise, so that is read where the others peak."""
    curves = fitted.curves
    peaks_s = [one.kinetics.value[_PEAK_S] for one in curves if one and one.kinetics.changes]
    usual_s = np.median(peaks_s) if peaks_s else fitted.grid_s[-1]
    value, variance = np.full((2, len(curves)), np.nan)
    for well, curve in enumerate(curves):
        if curve and curve.kinetics.changes:
            value[well] = curve.kinetics.value[_PEAK]
            variance[well] = curve.kinetics.variance[_PEAK]
        elif curve:
            value[well] = np.interp(usual_s, fitted.grid_s, curve.value)
            variance[well] = np.interp(usual_s, fitted.grid_s, curve.variance)
            if fitted.statuses[well] == Status.UNRESOLVED:
                variance[well] = max(variance[well], curve.kinetics.variance[_PEAK])
    return value.clip(*fitted.bounds), variance
