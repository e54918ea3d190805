"""A person's changes to a survey's targets."""

import math

import numpy as np
import pandas as pd

from ...errors import InputError
from ...events import Targeted
from ...ledger import Ledger
from ...plan import Find
from ...quantities.on_target import nucleus_um
from .targets import choose_targets


def toggled(
    ledger: Ledger, cells: pd.DataFrame, find: Find, well: str, x_um: float, y_um: float
) -> Targeted:
    """The event that removes the target at this place, or adds one. `cells` are all those seen."""
    place_um = np.array([x_um, y_um], float)
    half_um = np.divide(ledger.layout.field_size_um, 2)
    holding = [
        site
        for site in ledger.layout.well(well).sites
        if (well, site.field) in ledger.progress.visits
        and (abs(place_um - (site.x_um, site.y_um)) <= half_um + 1).all()
    ]
    if not holding:
        raise InputError(f"The survey has not seen that place of {well}. Choose one in a field.")

    cells = cells.loc[cells["well"] == well]
    fields = choose_targets(ledger, cells, find, ledger.started.optics).get(well, [])
    targets = [
        (target.survey_field, target.survey_cell, target.x_um, target.y_um)
        for field in fields
        for target in field.targets
    ]
    others = cells[["field", "cell", "x_um", "y_um"]].itertuples(index=False, name=None)
    near = [
        one for one in (*targets, *others) if math.dist(one[2:], place_um) <= nucleus_um(ledger)
    ]
    spot = holding[0].field, None, round(x_um, 1), round(y_um, 1)
    nearest = min(near, key=lambda one: round(math.dist(one[2:], place_um)), default=spot)
    field, cell, x_um, y_um = nearest
    is_target = (field, cell) in [one[:2] for one in targets if math.dist(one[2:], nearest[2:]) < 1]
    return Targeted(
        seconds=0, well=well, field=field, cell=cell, x_um=x_um, y_um=y_um, wanted=not is_target
    )
