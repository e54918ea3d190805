"""Which of a session's cells count: those within its `cells_where`, or a survey's targets."""

import numpy as np

from ...models.stats.arrays import Ints
from ..ledger import Ledger, VisitKey
from ..plan import Plan
from ..quantities.gate import gate_of


def cells_within(ledger: Ledger, well: str | None = None) -> dict[VisitKey, Ints] | None:
    """For each visit to a field, or to a well's, the cells that count. None without a gate."""
    if (gated := gate_of(ledger, well)) is None:
        return None
    found = {}
    for key, blocks in gated.observations.fields().items():
        cells = next((block for block in blocks.values() if block.per_cell), None)
        if cells is not None:
            found[key] = np.asarray(cells.cell_ids, int)
    return found


def gate_in_words(plan: Plan) -> str:
    """`area from 50 to 200, and GFP at least 0.5`. Empty without a gate."""
    parts = []
    for column, (least, most) in (plan.cells_where or {}).items():
        if least is None:
            parts.append(f"{column} at most {most:g}")
        elif most is None:
            parts.append(f"{column} at least {least:g}")
        else:
            parts.append(f"{column} from {least:g} to {most:g}")
    return ", and ".join(parts)


def gate_outcome(ledger: Ledger) -> str:
    """How many of the measured cells count, and by what rule. Empty without a gate."""
    rule = gate_in_words(ledger.plan)
    if (inside := cells_within(ledger)) is None:
        return ""
    measured = sum(
        max((len(block) for block in blocks.values() if block.per_cell), default=0)
        for blocks in ledger.observations.fields().values()
    )
    counted = sum(map(len, inside.values()))
    which = f"those with {rule}"
    if ledger.started.survey:
        which = "the survey's targets" + f", which had {rule} through its lens" * bool(rule)
    return f"{counted:,} of the {measured:,} measured cells count: {which}."
