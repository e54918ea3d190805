"""Takes one readout's results out of those of several."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from ..tables.readout.several import READOUT

OF_THE_PLATE = ("calls", "hits", "cells", "survey", "targets", "bursts", "burst_frames")
"""The tables that all readouts share. A column `readout` there is the plate map's."""


def readout_names(summary: Mapping[str, Any]) -> tuple[str, ...]:
    """The readouts of which a summary tells, as the column `readout` names them."""
    if "readouts" in summary:
        return tuple(summary["readouts"])
    if "time" in summary:
        return (summary["time"]["followed"],)
    return (summary[READOUT],) if READOUT in summary else ()


def summary_of(summary: Mapping[str, Any], readout: str | None = None) -> dict[str, Any]:
    """A summary as it would be with just one of its readouts, by default the first."""
    own = dict(summary)
    if each := own.pop("readouts", None):
        own |= each[readout or next(iter(each))]
    return own


def rows_of(table: pd.DataFrame, name: str, readout: str) -> pd.DataFrame:
    """The table `name` of a session with several readouts, as it would be with just this one."""
    if name in OF_THE_PLATE or READOUT not in table:
        return table
    rows = table.loc[table[READOUT] == readout].drop(columns=READOUT)
    return rows.reset_index(drop=True).infer_objects()
