"""After a survey for a class or with a gate, only the targets count in the close pictures.

They are known by their places. The gate's ranges would not do: intensities differ through another
lens, and in a time course a cell would leave the gate by responding or by bleaching.
"""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from ...models.constants import Surveys
from ...models.stats.arrays import Flags, Floats
from ...models.survey import KnownCells
from ..ledger import Ledger, Visit
from ..plan import Target


def nucleus_um(ledger: Ledger) -> float:
    """The width of a nucleus."""
    return ledger.plan.segmentation.nucleus_diameter_um or Surveys.nucleus_um


class OnTarget:
    """Follows each field's targets from the survey through the close visits, in their order.

    With `only`, it follows those cells in place of the targets. Their neighbours are not known, so
    they must not have moved.
    """

    def __init__(self, ledger: Ledger, only: Sequence[Target] | None = None) -> None:
        survey = ledger.started.survey
        assert survey is not None
        self._layout = ledger.layout
        self._optics = ledger.started.optics
        self._reach_um = (Surveys.strays if only is None else 0.5) * nucleus_um(ledger)
        self._bystanders_um = survey.bystanders_um or {}
        self._targets = defaultdict(list)
        for target in survey.targets if only is None else only:
            self._targets[target.well].append(target)
        self._known: dict[tuple[int, int], KnownCells] = {}
        self._verdicts: dict[tuple[int, int, int], Flags] = {}

    def __call__(self, visit: Visit, field: int) -> Flags | None:
        """Which of the field's cells are targets. None until it has shown single cells."""
        key = visit.well, field, visit.round
        cells = next(
            (one for one in visit.blocks[field].values() if one.per_cell and len(one)), None
        )
        if cells is not None and key not in self._verdicts:
            middle_px = (np.array(self._optics.shape[::-1]) - 1) / 2
            seen_um = self._optics.to_stage_um(cells.centres_px[:, ::-1] - middle_px)
            known = self._known.get(key[:2]) or self._as_surveyed(visit, field, seen_um)
            self._verdicts[key], self._known[key[:2]] = known.follow(seen_um, self._reach_um)
        return self._verdicts.get(key)

    def _as_surveyed(self, visit: Visit, field: int, seen_um: Floats) -> KnownCells:
        """The survey's cells, from the middle of the close picture.

        That lies where it was aimed, or where it was matched with the survey's: whichever fits.
        """
        well = self._layout.wells[visit.well]
        site = next((one for one in well.sites if one.field == field), None)
        targets = self._targets[well.name]
        own = [(one.x_um, one.y_um) for one in targets if one.field == field]
        others = [(one.x_um, one.y_um) for one in targets if one.field != field]
        others += self._bystanders_um.get(well.name, ())
        known = KnownCells(np.reshape(own, (-1, 2)), np.reshape(others, (-1, 2)))
        if site is None:  # A second look at a field, to test the microscope, has no targets.
            return known
        aimed = known.shifted(-np.array([site.x_um, site.y_um]))
        stats = (row.result.stats for row in visit.rows if row.field == field)
        matched = [
            aimed.shifted(-np.array([one["missed_x_um"], one["missed_y_um"]]))
            for one in stats
            if one.get("match", 0) >= Surveys.matches
        ]
        return min([aimed, *matched], key=lambda one: one.misfit(seen_um, self._reach_um))
