"""What the close pictures show of each target: whether it is there, and whether of its class."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ...ledger import Ledger
from ...parts import CALLED, Findings, Step
from ...plan import Target
from ...quantities.cells import CellCalls
from ...quantities.on_target import nucleus_um
from ...status import Status

FOUND, MOVED, GONE, UNCHECKED = "found", "moved", "gone", "not checked"
UNCONFIRMED, REFUTED = "unconfirmed", "refuted"
OUTCOME_COLUMNS = (*Target.model_fields, "status", "cell", "moved_um")
_MOVED_WIDTHS = 3
"""A cell that lies within so many widths of a nucleus of a target is taken to be it."""


def located(ledger: Ledger) -> pd.DataFrame:
    """A row for each target that was imaged, with a status that says whether it was there."""
    survey = ledger.started.survey
    rows = [
        one.model_dump() | _outcome(ledger, one)
        for one in (survey.targets if survey else ())
        if (one.well, one.field) in ledger.progress.visits
    ]
    return pd.DataFrame(rows, columns=pd.Index(OUTCOME_COLUMNS))


def unconfirmed(targets: pd.DataFrame) -> pd.DataFrame:
    """The targets of a class, in a close run that does not call them."""
    is_there = targets["status"].isin([FOUND, MOVED])
    return targets.assign(status=targets["status"].mask(is_there, UNCONFIRMED))


@dataclass(frozen=True)
class CheckedTargets(Step[pd.DataFrame]):
    """The targets, of which only those stay `found` or `moved` that are called as the class.

    `close_call` is a cell's class, unless it is novel, and `chance` that of the wanted one.
    """

    cells: Step[CellCalls]
    name: str

    def fit(self, findings: Findings) -> pd.DataFrame:
        targets = located(findings.ledger)
        calls = findings[self.cells]
        keys = targets[["well", "field", "cell"]].itertuples(index=False, name=None)
        each = [self._call(calls, key) for key in keys]
        chances = np.array([chance for _, chance in each], float)
        is_there = targets["status"].isin([FOUND, MOVED]).to_numpy()
        statuses = [~is_there | (chances >= CALLED), chances <= 1 - CALLED]
        return targets.assign(
            status=np.select(statuses, [targets["status"], REFUTED], UNCONFIRMED),
            close_call=[name for name, _ in each],
            chance=chances.round(4),
        )

    def _call(self, calls: CellCalls, key: tuple[Any, ...]) -> tuple[str | None, float]:
        cells = calls.estimate
        row = cells.rows.get(key)
        number = calls.number_of(self.name)
        if row is not None and cells.status[row] == Status.JUNK:
            return None, 0.0
        if row is None or number is None or not cells.known[row]:
            return None, np.nan
        novelty = np.broadcast_to(cells.novelty, len(cells.subjects))[row]
        name = None if novelty > 0.5 else cells.classes[cells.proba[row].argmax()]
        return name, float(cells.proba[row, number] * (1 - novelty))


def _outcome(ledger: Ledger, target: Target) -> dict[str, Any]:
    """Whether the field's first close picture has a cell where the survey saw this one."""
    progress, optics, key = ledger.progress, ledger.started.optics, (target.well, target.field)
    rounds = progress.rounds.of_well[progress.index[target.well]]
    first = next(number for number, fields in rounds.items() if target.field in fields)
    numbers = [n for n in rounds[first][target.field].numbers.values() if n in progress.quality]
    blocks = ledger.blocks_at((*key, first)).values()
    block = next((one for one in blocks if one.per_cell and len(one)), None)
    qualities = {progress.quality[number] for number in numbers}
    is_aimed = target.survey_cell is not None and not progress.aim.is_lost
    if not is_aimed or not numbers or not qualities <= {"ok", "empty"}:
        return {"status": UNCHECKED}
    width_um, error_um = nucleus_um(ledger), progress.aim.errors_um.get(key)
    if block is None:
        if "empty" in qualities:
            return {"status": GONE}
        if error_um is None:
            return {"status": UNCHECKED}
        moved_um, cell = float(np.linalg.norm(error_um - progress.aim.error_um)), None
    else:
        image = progress.images[numbers[0]]
        centre_um = progress.aim.error_um + np.array([image.x_um, image.y_um])
        offsets_px = block.centres_px[:, ::-1] - (np.array(optics.shape[::-1]) - 1) / 2
        gaps_um = np.linalg.norm(
            optics.to_stage_um(offsets_px) + centre_um - (target.x_um, target.y_um), axis=1
        )
        moved_um, cell = float(gaps_um.min()), int(block.cell_ids[gaps_um.argmin()])
    if not moved_um <= _MOVED_WIDTHS * width_um:
        # Without outlines, a lone cell may just have been matched with another one.
        return {"status": UNCHECKED if block is None else GONE}
    return {
        "status": FOUND if moved_um <= width_um / 2 else MOVED,
        "cell": cell,
        "moved_um": round(moved_um, 1),
    }
