"""What a survey counted. Unlike the cells that it chose, these are a fair sample of each well."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from ...ledger import Ledger
from ...plan import WellCount


def count_wells(ledger: Ledger, cells: pd.DataFrame) -> dict[str, WellCount]:
    """From the table of all the cells that were seen."""
    counted: dict[str, list[int]] = {well: [] for well in ledger.wells}
    for (well, _), count in ledger.outcomes.counts.items():
        counted[ledger.wells[well]].append(count)
    lit = cells.loc[cells["weight"] > 0]
    groups, calls = lit.groupby("well").indices, lit["call"]
    return {
        well: WellCount(
            cells=tuple(counted[well]),
            with_signal=len(rows := groups.get(well, [])),
            shares=calls.iloc[rows].value_counts(normalize=True).sort_index().to_dict(),
            light_ms=float(light_ms),
        )
        for well, light_ms in zip(ledger.wells, ledger.progress.light_ms, strict=True)
    }


def counts_table(counts: Mapping[str, WellCount], field_mm2: float) -> pd.DataFrame:
    """The table of `survey.csv`."""
    classes = sorted({name for one in counts.values() for name in one.shares})
    fields, cells = (np.array([f(one.cells) for one in counts.values()], int) for f in (len, sum))
    shares = {
        f"share_{name}": [
            one.shares.get(name, 0.0) if one.shares else np.nan for one in counts.values()
        ]
        for name in classes
    }
    return pd.DataFrame(
        {
            "well": [*counts],
            "fields": fields,
            "cells": cells,
            "with_signal": [one.with_signal for one in counts.values()],
            "cells_per_mm2": (cells / np.where(fields, fields * field_mm2, np.nan)).round(1),
            **shares,
        }
    )
