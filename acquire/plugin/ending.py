"""What a run will stop by, in a sentence. Nothing here touches Qt."""

from collections.abc import Sequence

import numpy as np

from ..plan import Plan
from ..report import wording
from ..report.readout import CurveView, error_target

_SCANS = {
    "scan": "once every field is imaged",
    "scan-until-cells": "once every well has shown enough cells",
    "scan-until-confident": "once every well's call is confident",
}


def how_it_ends(plan: Plan, curves: Sequence[CurveView]) -> str:
    """The plan's rules, with the present value of a measure that the heading does not show."""
    stop = plan.stop
    rules = [f"after {wording.time(stop.seconds)}"] if stop.seconds else []
    if rule := _own_rule(plan, curves):
        rules.insert(0, rule)
    return f"It stops {', or '.join(rules)}." if rules else ""


def _own_rule(plan: Plan, curves: Sequence[CurveView]) -> str:
    stop = plan.stop
    if plan.find:
        return f"once it has found {wording.count(plan.find.cells_per_well, 'cell')} a well"
    if plan.time:
        return f"when the time course of {wording.time(plan.time.duration_s)} is over"
    if plan.strategy.name in _SCANS:
        return _SCANS[plan.strategy.name]
    if stop.ec50_fold:
        folds = [10 ** np.diff(curve.ec50).max() for curve in curves if curve.ec50 is not None]
        widest = f" (the widest is now {max(folds):.2f})" if folds else ""
        return f"when each EC50 is known within a factor of {stop.ec50_fold:g}{widest}"
    if (target := error_target(plan)) is not None:
        return f"at an expected error of {100 * target:g}%, or when more images will not help"
    return "when more images will not help" if stop.min_gain_per_s is not None else ""
