"""From a survey's cells to the close fields that hold them."""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from ....models.constants import Surveys
from ....models.expression import has_signal
from ....models.stats.arrays import Floats
from ....models.survey import crowding_weights, pack_fields
from ...ledger import Ledger, Observations
from ...microscope import Optics
from ...parts import CALLED, Estimate, Findings, Step
from ...plan import Find, Target, name_key
from ...quantities.on_target import nucleus_um

_COLUMNS = ["well", "field", "cell", "x_um", "y_um", "weight"]
_MARKED = 1000.0
"""The weight of a target that a person has added, which puts it before all others."""


@dataclass(frozen=True)
class Aimed:
    """A close field's centre, its targets, and whether a person has added one of them."""

    x_um: float
    y_um: float
    targets: tuple[Target, ...]
    is_marked: bool


def enough(find: Find) -> int:
    """The cells to find in each well. Those of a class are all imaged, so none are spare."""
    return math.ceil(find.cells_per_well * (1 + Surveys.spare * (not find.wanted_class)))


def most_novelty(find: Find) -> float:
    """The chance of being another pattern that a target may have: more, if it will be checked."""
    return CALLED if find.is_checked else Surveys.unchecked_doubt


def counted_novelty(find: Find) -> float:
    """The same for a cell that counts towards `enough`. More fields would not settle its doubt."""
    return max(most_novelty(find), 0.5)


def seen_cells(
    ledger: Ledger, observations: Observations, optics: Optics, calls: Estimate | None
) -> pd.DataFrame:
    """Every single cell of these results, at its place on the stage, with any call that it has.

    Its `weight` is 0 without signal, and a half in a crowd.
    """
    progress = ledger.progress
    parts = []
    for (well, field, _), blocks in observations.fields().items():
        block = next((one for one in blocks.values() if one.per_cell and len(one)), None)
        is_placed = block is not None and np.isfinite(block.centres_px).all()
        if block is not None and is_placed and not ledger.junk[progress.index[well]]:
            image = progress.images[min(progress.visits[well, field].values())]
            offsets_px = block.centres_px[:, ::-1] - (np.array(optics.shape[::-1]) - 1) / 2
            places_um = optics.to_stage_um(offsets_px) + np.array([image.x_um, image.y_um])
            weights = crowding_weights(places_um, nucleus_um(ledger)) * has_signal(block)
            parts += zip(
                [well] * len(block),
                [field] * len(block),
                block.cell_ids.tolist(),
                *places_um.T,
                weights,
                strict=True,
            )
    cells = pd.DataFrame(parts, columns=pd.Index(_COLUMNS))
    cells = cells.assign(call=None, confidence=np.nan, novelty=0.0)
    if calls is not None and len(cells):
        found = [calls.call(key[:3]) for key in parts]
        is_junk = [
            key[:3] in calls.rows and calls.status[calls.rows[key[:3]]] == "junk" for key in parts
        ]
        novelty = np.broadcast_to(calls.novelty, len(calls.subjects))
        cells = cells.assign(
            novelty=[novelty[calls.rows[key[:3]]] if key[:3] in calls.rows else 0 for key in parts],
            call=[one and one.name for one in found],
            confidence=[one.confidence if one else np.nan for one in found],
            weight=np.where(is_junk, 0, cells["weight"]),
        )
    return cells


@dataclass(frozen=True)
class SeenCells(Step[pd.DataFrame]):
    """Every cell that the survey has seen within any gate, by its own optics."""

    calls: Step[Estimate]

    def fit(self, findings: Findings) -> pd.DataFrame:
        ledger = findings.ledger
        return seen_cells(
            ledger, findings.observations, ledger.started.optics, findings[self.calls]
        )


def choose_targets(
    ledger: Ledger, cells: pd.DataFrame, find: Find, turn: Optics
) -> dict[str, list[Aimed]]:
    """Each well's close fields, best first, at the survey's own stage positions."""
    cells = _wanted(ledger, cells, find)
    # A class is imaged no more than it is wanted.
    most = enough(find) * (1 if find.wanted_class else 2)
    wells = cells.groupby("well", sort=False)
    return {str(well): packed(ledger, own, find, turn, most) for well, own in wells}


def packed(ledger: Ledger, own: pd.DataFrame, find: Find, turn: Optics, most: int) -> list[Aimed]:
    """Close fields along the camera's axes that hold so many of one well's cells, best first."""
    places_um = np.array(
        [turn.along_image_um(*place) for place in own[["x_um", "y_um"]].to_numpy(float)]
    )
    weights, rows = own["weight"].to_numpy(float), own.to_dict("records")
    fields = pack_fields(
        places_um,
        weights,
        np.array(find.field_um),
        nucleus_um(ledger),
        max(most, int((weights == _MARKED).sum())),
    )
    return [
        Aimed(
            *turn.to_stage_um(centre_um / turn.pixel_size_um).round(1).tolist(),
            targets=tuple(_target(rows[row], field) for row in members),
            is_marked=bool((weights[members] == _MARKED).any()),
        )
        for field, (centre_um, members) in enumerate(fields)
    ]


def bystanders_um(
    ledger: Ledger, cells: pd.DataFrame, fields: list[Aimed], field_um: Floats
) -> Floats:
    """The places of those of a well's `cells` that are no targets, and may show in these fields."""
    places_um = cells[["x_um", "y_um"]].to_numpy(float)
    centres_um = [(field.x_um, field.y_um) for field in fields]
    targets_um = [(one.x_um, one.y_um) for field in fields for one in field.targets]
    reach_um = np.linalg.norm(field_um) / 2 + Surveys.strays * nucleus_um(ledger)
    is_near = KDTree(centres_um).query(places_um)[0] <= reach_um
    # A place that a person has marked stands for the cell on which it lies.
    is_target = KDTree(targets_um).query(places_um)[0] <= nucleus_um(ledger) / 2
    return places_um[is_near & ~is_target]


def _wanted(ledger: Ledger, cells: pd.DataFrame, find: Find) -> pd.DataFrame:
    """The cells that may be targets, and the places that a person has marked, weighted."""
    weights = cells["weight"].to_numpy(float)
    if name := find.wanted_class:
        is_it = np.array(
            [name_key(call or "") == name_key(name) for call in cells["call"].fillna("")], bool
        )
        confidence = cells["confidence"].to_numpy(float)
        novelty = cells["novelty"].to_numpy(float)
        is_it &= novelty <= most_novelty(find)
        is_it &= confidence >= CALLED * (1 - novelty)
        weights = np.where(is_it & (weights > 0), confidence, 0)
    marks = {
        (m.well, m.field, (m.x_um, m.y_um) if m.cell is None else m.cell): m
        for m in ledger.targeted
    }
    keys = zip(cells["well"], cells["field"], cells["cell"], strict=True)
    weights = [
        _MARKED * marks[key].wanted if key in marks else own
        for key, own in zip(keys, weights, strict=True)
    ]
    cells = cells.assign(weight=weights)
    if places := [
        (m.well, m.field, -1, m.x_um, m.y_um, _MARKED)
        for m in marks.values()
        if m.cell is None and m.wanted
    ]:
        marked = pd.DataFrame(places, columns=pd.Index(_COLUMNS))
        cells = pd.concat([cells, marked], ignore_index=True) if len(cells) else marked
    return cells.loc[cells["weight"] > 0]


def _target(row: dict, field: int) -> Target:
    has_call = isinstance(row.get("call"), str)
    return Target(
        well=row["well"],
        field=field,
        survey_field=row["field"],
        survey_cell=None if row["cell"] < 0 else row["cell"],
        x_um=round(row["x_um"], 1),
        y_um=round(row["y_um"], 1),
        call=row["call"] if has_call else None,
        confidence=row["confidence"] if has_call else None,
    )
