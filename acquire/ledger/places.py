"""Where on the stage a visit's cells lie."""

import numpy as np

from ...models.blocks import Block
from ...models.stats.arrays import Floats
from .ledger import Ledger
from .rounds import VisitKey


def _field_centre_um(ledger: Ledger, key: VisitKey) -> tuple[float, float]:
    """The middle of a visit's pictures. In a close run's replay, that is where the record aimed."""
    progress = ledger.progress
    first = min(progress.rounds[key].numbers.values())
    place = progress.images[first] if ledger.started.survey else progress.decisions[first].site
    return place.x_um, place.y_um


def stage_places_um(ledger: Ledger, key: VisitKey, block: Block) -> Floats:
    """X and Y for each of a block's rows. One that has no place is given the field's."""
    optics = ledger.started.optics
    offsets_px = block.centres_px[:, ::-1] - np.array(optics.shape[::-1]) / 2
    return _field_centre_um(ledger, key) + optics.to_stage_um(np.nan_to_num(offsets_px))
