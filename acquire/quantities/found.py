"""The quantity of a survey: how many of the wanted cells each well has shown."""

from dataclasses import dataclass

import numpy as np

from ...models.expression import has_signal
from ...models.stats.arrays import Floats
from ...models.survey import crowding_weights
from ..ledger import Observation
from ..parts import CALLED, Findings, Quantity, Step
from .cells import CellCalls
from .on_target import nucleus_um


class FoundCells(Quantity[Floats | None]):
    """Each well's cells with signal. One in a crowd counts as a half."""

    def relearn(self, findings: Findings) -> None:
        self._of_fields: dict[tuple[int, int], float] = {}
        for row in findings.observations:
            self.learn_result(findings, row)

    def learn_result(self, findings: Findings, row: Observation) -> None:
        ledger = findings.ledger
        for block in row.blocks:
            if block.per_cell and len(block):
                places_um = block.centres_px.astype(float) * ledger.started.optics.pixel_size_um
                weights = crowding_weights(places_um, nucleus_um(ledger)) * has_signal(block)
                self._of_fields[row.well, row.field] = float(weights.sum())

    def fit(self, findings: Findings) -> Floats:
        wells = np.array([well for well, _ in self._of_fields], int)
        size = len(findings.ledger.wells)
        return np.bincount(wells, [*self._of_fields.values()], size).astype(float)


@dataclass(frozen=True)
class FoundOfClass(Step[Floats | None]):
    """Each well's cells of one class. None while nothing has taught that class.

    Cells count up to the chance `most_novelty` of being another pattern.
    """

    cells: Step[CellCalls]
    name: str
    most_novelty: float

    def fit(self, findings: Findings) -> Floats | None:
        calls = findings[self.cells]
        belief = calls.pool.model.belief()
        number = calls.number_of(self.name)
        if belief.trained < 2 or number is None:
            return None
        is_it = belief.proba[:, number] >= CALLED
        # Cells that may be another pattern count, since more fields would not settle that.
        is_it &= (belief.in_risk & (belief.novelty <= self.most_novelty)) | (belief.labels >= 0)
        wells = np.array(calls.pool.wells, int)[np.array(calls.pool.fields, int)]
        return np.bincount(wells, is_it, len(findings.ledger.wells)).astype(float)
