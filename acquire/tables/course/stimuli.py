"""Joins what there is to say of each of a course's stimuli."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from ....models.course import Curve, end_to_end, join_curves
from ....models.stats.arrays import Floats
from ...ledger import Ledger
from ...parts import Results, Step
from ...plan.text import duration
from ...stages.course import Fitted
from ...stages.readout import Chain
from ...status import Status
from ..readout.several import once_or_named

_LEVELS = (
    "A curve of doses shows the level that the wells reach, and not how far they move. So `flat` "
    "after a later stimulus, such as a wash, means that all the doses end up alike."
)


@dataclass(frozen=True)
class Stimulus:
    """One readout's stages for one stimulus: the kinetics, and their peaks as a readout."""

    kinetics: Step[Fitted]
    peaks: Chain


def of_stimuli(ledger: Ledger, each: Sequence[Results]) -> Results:
    """With several, a table has one's rows after another's. `wells` is of the first alone."""
    first = each[0]
    if len(each) == 1:
        return first
    timed = [*zip(ledger.stimuli_s, each, strict=True)]
    tables = {**first.tables}
    for name in tables.keys() - {"wells"}:
        parts = [results.tables[name].assign(stimulus_s=time_s) for time_s, results in timed]
        tables[name] = pd.concat([part for part in parts if len(part)] or parts, ignore_index=True)
    named = {
        f"stimulus {number}, at {duration(time_s)}": results
        for number, (time_s, results) in enumerate(timed[: max(ledger.stimuli_given, 1)], 1)
    }
    notes = once_or_named({name: results.notes for name, results in named.items()})
    later = [results.tables.get("dose_response") for results in each[1:]]
    if any(curves is not None and (curves["status"] == Status.FLAT).any() for curves in later):
        notes = [*notes, _LEVELS]
    return Results(
        tables,
        sum((results.answers for results in each), Counter()),
        f"{first.answered} over {len(each)} stimuli",
        first.summary,
        notes,
        once_or_named({name: results.closing for name, results in named.items()}),
    )


def whole_curves(each: Sequence[Fitted]) -> tuple[list[Curve | None], Floats]:
    """Each well's curve through all the stimuli, as far as any well was seen, and its times."""
    while len(each) > 1 and not any(each[-1].curves):
        each = each[:-1]
    grids_s = [fitted.grid_s for fitted in each]
    scale = each[0].timelines.scale
    of_wells = zip(*(fitted.curves for fitted in each), strict=True)
    curves = [join_curves(own, grids_s, scale) if any(own) else None for own in of_wells]
    return curves, end_to_end(grids_s)
