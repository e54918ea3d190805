"""`targets.csv` and `survey.csv`, and the conditions' shares after a survey for a class."""

import math
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ...models.stats.proportions import Proportion, share_interval
from ...models.survey import pool_shares
from ..ledger import Ledger
from ..parts import ANSWER, Findings, Results, Step, Writer, counted
from ..plan import ClassShares, Plan, Target, WellCount, listing
from ..quantities.cells import CellCalls
from ..stages.survey import SeenCells, choose_targets, count_wells
from ..stages.survey.outcomes import OUTCOME_COLUMNS
from ..stages.survey.payoff import Payoff
from ..status import Status
from .conditions import COLUMNS, condition_columns

TARGET_COLUMNS = tuple(Target.model_fields)
LOOK_TABLES = {
    "targets": OUTCOME_COLUMNS,
    "survey": ("well", "fields", "cells"),
}
"""The tables that a close run has, whatever its goal."""
_NO_SHARES = ClassShares(wells={}, sensitivity=(1, 0), false_rate=(0, 0))


@dataclass(frozen=True)
class SurveyTables(Writer):
    """What a survey's own session has found."""

    cells: Step[CellCalls]
    seen: SeenCells
    payoff: Payoff

    def tables(self, plan: Plan) -> Mapping[str, tuple[str, ...]]:
        return {**LOOK_TABLES, "targets": TARGET_COLUMNS}

    def write(self, findings: Findings) -> Results:
        ledger = findings.ledger
        find = ledger.plan.find
        assert find is not None
        cells = findings[self.seen]
        aimed = choose_targets(ledger, cells, find, ledger.started.optics)
        rows = [
            one.model_dump() for its in aimed.values() for field in its for one in field.targets
        ]
        targets = pd.DataFrame(rows, columns=pd.Index(TARGET_COLUMNS))
        field_mm2 = math.prod(ledger.layout.field_size_um) / 1e6
        is_gated = bool(ledger.plan.cells_where)
        counted = count_wells(ledger, findings[self.cells], cells, is_gated=is_gated)
        survey = counts_table(counted, field_mm2)

        have = targets["well"].value_counts().reindex(ledger.wells, fill_value=0).to_numpy()
        counts = ~ledger.junk & ~(ledger.is_control & bool(find.wanted_class))
        statuses = {
            ANSWER: have >= find.cells_per_well,
            "with too few": have > 0,
            "without targets": ledger.progress.fields > 0,
        }
        status = np.select([*statuses.values()], [*statuses], "not surveyed")
        notes = [*filter(None, [self.payoff.warning])]
        if (few := counts & (have > 0) & (have < find.cells_per_well)).any():
            wells = listing(np.array(ledger.wells)[few], 24)
            notes.append(f"The survey found fewer than {find.cells_per_well} targets in {wells}.")
        return Results(
            {"targets": targets, "survey": survey},
            Counter(status[counts].tolist()),
            "wells",
            {"survey": {"targets": len(targets), "warning": self.payoff.warning}},
            notes,
        )


@dataclass(frozen=True)
class SurveyedConditions(Writer):
    """Each condition's share of the wanted class, from the survey, whose cells are a fair sample.

    The interval holds the scatter between the replicates, and the classifier's errors. Those are
    common to all wells, so they do not average out.
    """

    shares: Step[ClassShares | None]

    def tables(self, plan: Plan) -> Mapping[str, tuple[str, ...]]:
        return {"conditions": COLUMNS}

    def write(self, findings: Findings) -> Results:
        ledger = findings.ledger
        replicates = ledger.replicates
        spec = ledger.plan.conditions
        assert spec is not None and ledger.plan.survey is not None
        table = pd.DataFrame(
            {
                "wells": replicates.sizes,
                "imaged": replicates.total(ledger.progress.fields > 0).astype(int),
                **_share_columns(ledger, findings[self.shares] or _NO_SHARES),
            }
        )[: len(replicates.conditions)]
        names = pd.DataFrame(condition_columns(spec, replicates.conditions))
        name = ledger.plan.survey.find
        return Results(
            {"conditions": pd.concat([names, table], axis=1)},
            counted(table["status"], [Status.MEASURED]),
            "conditions",
            {"share_of": name},
            [f"A condition's value is the share of {name} among the survey's cells."],
        )


def _share_columns(ledger: Ledger, shares: ClassShares) -> dict[str, Any]:
    """For each set of replicates: the share, its interval, the cells behind it and its status."""
    replicates = ledger.replicates
    wells = [shares.wells.get(well) for well in ledger.wells]
    rows = [(one.cells, one.share, one.least, one.most) if one else (0, 0, 0, 0) for one in wells]
    cells, share, least, most = np.transpose(rows) * ~ledger.junk
    pooled, effective = pool_shares(np.where(cells, share, np.nan), cells, replicates.of_well)
    rates = Proportion(*shares.sensitivity), Proportion(*shares.false_rate)
    ends = np.full((len(effective), 2), np.nan)
    least = replicates.total(least) / np.maximum(pooled.wells, 1)
    most = replicates.total(most) / np.maximum(pooled.wells, 1)
    for k in np.flatnonzero(pooled.wells):
        called = Proportion(least[k], effective[k]), Proportion(most[k], effective[k])
        ends[k] = share_interval(*called, *rates)
    statuses = {
        Status.NO_VALUE: pooled.wells == 0,
        Status.REPLICATES_DISAGREE: replicates.total(pooled.disagrees) > 0,
    }
    return {
        "value": pooled.value,
        "low": np.minimum(ends[:, 0], pooled.value),
        "high": np.maximum(ends[:, 1], pooled.value),
        "surveyed_cells": replicates.total(cells).astype(int),
        "status": np.select([*statuses.values()], [*statuses], Status.MEASURED),
    }


def counts_table(counts: Mapping[str, WellCount], field_mm2: float) -> pd.DataFrame:
    """The table of `survey.csv`."""
    classes = sorted({name for one in counts.values() for name in (*one.shares, *one.intervals)})
    fields, cells = (np.array([f(one.cells) for one in counts.values()], int) for f in (len, sum))
    shares = {
        f"share_{name}": [
            one.shares.get(name, 0.0) if one.shares else np.nan for one in counts.values()
        ]
        for name in classes
    }
    bounds = {
        f"share_{name}_{end}": [
            one.intervals[name][k] if name in one.intervals else np.nan for one in counts.values()
        ]
        for name in classes
        for k, end in enumerate(("low", "high"))
        if any(one.intervals for one in counts.values())
    }
    within_gate = [one.within_gate for one in counts.values()]
    return pd.DataFrame(
        {
            "well": [*counts],
            "fields": fields,
            "cells": cells,
            "with_signal": [one.with_signal for one in counts.values()],
            **({} if None in within_gate else {"within_gate": within_gate}),
            "cells_per_mm2": (cells / np.where(fields, fields * field_mm2, np.nan)).round(1),
            **shares,
            **bounds,
        }
    )
