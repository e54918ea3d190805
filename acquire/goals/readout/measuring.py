"""From a plate's fields to its wells, conditions and curves."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from ....models.constants import Readouts
from ....models.readout import (
    FieldTable,
    LoneScatter,
    Pooled,
    Repeats,
    WellValues,
    group_means,
    level_wells,
    lone_scatter,
    pool_wells,
    slope_size,
    summarise_wells,
)
from ....models.screen.trend import fit_slopes
from ....models.stats.arrays import Flags, Floats
from ...ledger import Ledger
from .places import Places, compared_conditions
from .responses import OnPlate, Responses, counted_cells
from .series import DoseSeries, replicate_series


class Design:
    """What follows from a plate's layout alone, and the steps that need it."""

    def __init__(self, ledger: Ledger) -> None:
        spec = ledger.plan.conditions
        self._sets = ledger.replicates.of_well
        self._series = DoseSeries(ledger.replicates.conditions, spec.within_at if spec else None)
        self._replicate_series = replicate_series(ledger, self._series)
        self._compared = compared_conditions(ledger.started, ledger.replicates)
        self._places = Places(ledger.started)

    def measure(
        self, ledger: Ledger, table: FieldTable, usable: Flags
    ) -> tuple[WellValues, Responses]:
        """The values of the `usable` wells, and the conditions and curves that follow from them."""
        wells = summarise_wells(table, usable)
        seconds = np.zeros(len(usable))
        of_fields = group_means(table.seconds, table.cells, table.wells)
        seconds[: len(of_fields)] = of_fields
        terms, span_s = self._places.terms(seconds)
        repeats = Repeats.of(table, wells, span_s)
        drift = fit_slopes(
            repeats.equations, slope_size(wells.value), repeats.equations.moments != 0
        )
        if drift.terms.any():
            # Fields that were taken at different times would seem to scatter.
            steady = replace(table, centres=table.centres - drift.mean[0] * repeats.lags)
            wells = summarise_wells(steady, usable)
            repeats = Repeats.of(table, wells, span_s)
        # Until replicates show otherwise, wells are taken to differ as much as fields do.
        each = (wells.cells.sum() + 1) / (wells.fields.sum() + 1)
        guess = wells.field_ratio + wells.efficiency / each
        freedom = Readouts.prior_freedom
        if lone := self._lone_scatter(wells):
            wells = wells.scattering(lone.deviation, lone.freedom)
            guess = 0.0
            freedom = lone.freedom
        pool = partial(
            pool_wells,
            relative=wells.relative_variance(),
            spreads=wells.spread,
            conditions=self._sets,
            guess=guess,
            least_freedom=freedom,
        )
        return wells, self.responses(ledger, wells, pool, terms, repeats)

    def responses(
        self,
        ledger: Ledger,
        wells: WellValues,
        pool: Callable[[Floats], Pooled],
        terms: Floats | None = None,
        repeats: Repeats | None = None,
    ) -> Responses:
        """The conditions and curves. Without `terms`, a trend is one with position alone."""
        terms = self._places.terms()[0] if terms is None else terms
        levelled = level_wells(wells.value, self._sets, pool, terms, repeats)
        plate = OnPlate(wells, levelled, self._replicate_series, self._compared)
        return Responses(levelled.pooled, self._series, *counted_cells(ledger), plate)

    def _lone_scatter(self, wells: WellValues) -> LoneScatter | None:
        """The wells' scatter, if too few of them have a second row to show it themselves."""
        repeated = wells.cells.sum() - wells.known.sum()
        if wells.efficiency or repeated >= Readouts.well_freedom:
            return None
        return lone_scatter(wells.value, self._sets, self._series.slots, self._series.log_dose)
