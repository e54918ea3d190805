"""Whether a survey pays: its first wells may be so full that blind close fields would do."""

import math

import numpy as np

from ....models.constants import Surveys
from ...events import Event, Measured
from ...parts import Findings, Watcher, pace
from ...plan import Find
from ...quantities.on_target import nucleus_um
from .targets import choose_targets, seen_cells


class Payoff(Watcher):
    """Judges once, when the first wells are done."""

    def __init__(self) -> None:
        self._verdict: str | None = None
        self._wells: dict[str, None] = {}

    @property
    def warning(self) -> str:
        """The verdict, if it is that the survey does not pay."""
        return self._verdict or ""

    def after(self, findings: Findings, event: Event) -> None:
        ledger = findings.ledger
        find = ledger.plan.find
        if self._verdict is not None or not isinstance(event, Measured):
            return
        if find is None or find.wanted_class:
            return
        self._wells[event.well] = None
        if len(self._wells) <= Surveys.first_wells and len(self._wells) < len(ledger.wells):
            return
        first = [*self._wells][: Surveys.first_wells]
        if not ledger.progress.pending[[ledger.progress.index[well] for well in first]].any():
            self._verdict = _judge(findings, find, first)


def _judge(findings: Findings, find: Find, wells: list[str]) -> str:
    ledger = findings.ledger
    progress = ledger.progress
    optics = ledger.started.optics
    cells = seen_cells(ledger, findings.observations, optics, None)
    cells = cells.loc[cells["well"].isin(wells) & (cells["weight"] > 0)]
    surveyed = sum(progress.fields[progress.index[well]] for well in wells) / len(wells)
    whole_um2 = np.prod(np.maximum(np.subtract(find.field_um, nucleus_um(ledger)), 1))
    each = len(cells) / len(wells) / surveyed * whole_um2 / np.prod(optics.field_size_um)
    packed = [
        np.searchsorted(np.cumsum([len(one.targets) for one in fields]), find.cells_per_well) + 1
        for fields in choose_targets(ledger, cells, find, optics).values()
    ]
    if not packed:
        return ""
    # After a survey the objective is changed, and each well is entered once more.
    timing = progress.costs.timing
    change = (timing.objective_s / len(ledger.wells) + timing.well_s) / pace.field_s(ledger)
    blind = math.ceil(find.cells_per_well / each)
    if surveyed + np.mean(packed) + change < (1 - Surveys.least_saving) * blind:
        return ""
    return (
        f"A survey does not pay on this plate: in its first wells, {blind} unaimed close fields "
        f"would hold the {find.cells_per_well} cells that are wanted, and need no change of "
        "objective. It goes on, but next time leave it out."
    )
