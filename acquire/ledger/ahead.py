"""What images that are yet to be taken would cost, by the timing so far."""

from collections.abc import Collection

import numpy as np
from numpy.typing import NDArray

from .ledger import Ledger


def in_progress_s(ledger: Ledger) -> float:
    """What is left of the image that the microscope is taking, if any."""
    progress = ledger.progress
    if not progress.in_flight:
        return 0.0
    decision = progress.decisions[-1]
    return max(decision.seconds + decision.cost_s - progress.seconds, 0.0)


def rest_of_field_s(ledger: Ledger, channels: Collection[str]) -> float:
    """The time for those of these channels that the field under the objective still lacks."""
    progress = ledger.progress
    if (site := progress.site) is None:
        return 0.0
    lacking = [name for name in progress.open_channels() if name in channels]
    return progress.cost_s(*(progress.shot(site, name) for name in lacking))


def sweep_s(ledger: Ledger, fields: NDArray[np.int_], channels: Collection[str]) -> float:
    """The time to take so many more fields in each well, along the snake from its nearer end."""
    progress, costs = ledger.progress, ledger.progress.costs
    wells = ledger.snake[fields[ledger.snake] > 0]
    if not len(wells):
        return 0.0
    moves_um = np.abs(np.diff(progress.next_xy_um[wells], axis=0)).max(axis=1)
    journeys_s = costs.travel_s(moves_um) + costs.timing.well_s
    first_s = progress.travel_s()[wells[[0, -1]]].min()
    # A time course goes back to wells that have no field left, to which no such journey leads.
    first_s = first_s if np.isfinite(first_s) else progress.journeys_s()[wells[0]]
    steps = fields.sum() - len(wells)
    steps_s = steps * costs.travel_s(ledger.full_scan.mean_step_um)
    return float(first_s + journeys_s.sum() + steps_s + fields.sum() * progress.field_s(channels))
