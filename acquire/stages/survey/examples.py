"""The cells that teach a close run its classes, so that it can call the targets again."""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from ....models.constants import Surveys
from ...ledger import Ledger
from ...microscope import Optics
from ...plan import Find, Target, name_key
from .targets import Aimed, packed


def with_examples(
    ledger: Ledger, cells: pd.DataFrame, find: Find, turn: Optics, aimed: dict[str, list[Aimed]]
) -> dict[str, list[Aimed]]:
    """Each well's `aimed` fields, and after them any that its control or labelled cells need."""
    fields = dict(aimed)
    if not find.is_checked or aimed.keys() <= ledger.controls.keys():
        return fields
    cells = cells.loc[cells["weight"] > 0]
    wanted = _of_controls(ledger, cells, find, aimed) | _of_labels(ledger, cells)
    for well, (own, count) in wanted.items():
        taken = aimed.get(well, [])
        own = _outside(own, taken, find, turn)
        more = packed(ledger, own, find, turn, count)
        # In a dense well, the cells about the edge of a field are measured too.
        shown = np.cumsum([len(own) - len(_outside(own, [one], find, turn)) for one in more])
        if more := more[: np.searchsorted(shown, Surveys.with_edges * count) + 1]:
            fields[well] = [*taken, *(_numbered(one, k) for k, one in enumerate(more, len(taken)))]
    return fields


def examples_in(
    ledger: Ledger, find: Find, fields: list[Aimed], aimed: list[Aimed]
) -> Iterator[Target]:
    """The examples in one well's `fields`, of which the first are those `aimed` at its targets."""
    for number, field in enumerate(fields if find.is_checked else ()):
        for cell in field.targets:
            key = cell.well, cell.survey_field, cell.survey_cell
            if number >= len(aimed) or _is_labelled(ledger, *key):
                yield cell


def _is_labelled(ledger: Ledger, well: str, field: int, cell: int | None) -> bool:
    """Whether a person has given this cell of the survey a class that has no control.

    One that has a control is taught by that, since a person too sees little through a wide lens.
    """
    answer = ledger.answers.standing.get((well, field, cell))
    return bool(answer and answer.label and answer.label not in ledger.controls.values())


def _of_controls(
    ledger: Ledger, cells: pd.DataFrame, find: Find, aimed: dict[str, list[Aimed]]
) -> dict[str, tuple[pd.DataFrame, int]]:
    """Each control's cells, and how many more to image. A class's are shared among its wells."""
    cells = cells.loc[cells["well"].isin([*ledger.controls])]
    wells_of_class = Counter(ledger.controls[well] for well in cells["well"].unique())
    wanted = {}
    for well, own in cells.groupby("well", sort=False):
        name = ledger.controls[str(well)]
        is_wanted = name_key(name) == name_key(find.name)
        count = Surveys.close_cells if is_wanted else Surveys.other_close_cells
        targets = sum(len(field.targets) for field in aimed.get(str(well), ()))
        wanted[str(well)] = own, math.ceil(count / wells_of_class[name]) - targets
    return wanted


def _of_labels(ledger: Ledger, cells: pd.DataFrame) -> dict[str, tuple[pd.DataFrame, int]]:
    """The same for the first few labelled cells of each class that has no control."""
    keys = zip(cells["well"], cells["field"], cells["cell"], strict=True)
    cells = cells.loc[np.array([_is_labelled(ledger, *key) for key in keys], bool)]
    cells = cells.loc[~cells["well"].isin([*ledger.controls])]
    cells = cells.groupby("call").head(Surveys.other_close_cells)
    return {str(well): (own, len(own)) for well, own in cells.groupby("well", sort=False)}


def _outside(cells: pd.DataFrame, fields: list[Aimed], find: Find, turn: Optics) -> pd.DataFrame:
    """The cells that none of these fields shows."""
    is_outside = np.ones(len(cells), bool)
    for field in fields:
        away_um = cells[["x_um", "y_um"]].to_numpy(float) - (field.x_um, field.y_um)
        along_um = np.reshape([turn.along_image_um(*one) for one in away_um], (-1, 2))
        is_outside &= (np.abs(along_um) > np.divide(find.field_um, 2)).any(axis=1)
    return cells.loc[is_outside]


def _numbered(field: Aimed, number: int) -> Aimed:
    cells = tuple(one.model_copy(update={"field": number}) for one in field.targets)
    return replace(field, targets=cells)
