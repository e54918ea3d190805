"""The table of `hits.csv`, and what the summary says of a screen and of untidy wells."""

from typing import Any

import numpy as np
import pandas as pd

from ...models.screen import share_interval
from ..errors import InputError
from ..loop import FAILURES, RunState, call_wells, cell_density, screening
from ..plan import listing
from .tables import with_plate_map

_MANY_MIXED = 0.25
_MANY_HITS = 0.3
_DRIFTS = {
    "time": "with time",
    "x": "along the stage's X",
    "y": "along the stage's Y",
    "edge": "towards the plate's edge",
    "time or position": "with time or position",
}


def hits_table(state: RunState) -> pd.DataFrame:
    """Every well, the furthest from the negatives first.

    A well whose images failed may be the strongest hit of all, so it comes before those. Wells
    with nothing to measure come last.
    """
    if state.evidence.screen is None:
        raise InputError(
            "Only a screen has hits. Name the negative class in the plan's `negative`."
        )
    screen, calls = screening(state), call_wells(state)
    measured, density = screen.measured, cell_density(state, screen.measured)
    responding, cells = state.evidence.screen.responding()
    share, low, high = share_interval(responding, cells)
    score = np.where(screen.unmeasured, np.nan, measured.score)
    hit = pd.Series(screen.listed)
    table = {
        "well": state.wells,
        "score": score,
        "hit": hit if screen.decided.all() else hit.astype("boolean").where(screen.decided),
        "score_low": score - 1.96 * measured.error,
        "score_high": score + 1.96 * measured.error,
        "p_hit": np.where(np.isfinite(score), measured.proba, np.nan),
        "responding": share,
        "responding_low": low,
        "responding_high": high,
        "blind_cells": cells.astype(int),
        "density": density.ratio,
        "density_low": density.low,
        "density_high": density.high,
        "toxic": density.toxic,
        "call": calls["call"],
        "status": calls["status"],
        "reason": calls["reason"],
    }
    failed = screen.unmeasured & calls["status"].isin(list(FAILURES)).to_numpy()
    order = np.argsort(-np.where(failed, np.inf, score), kind="stable")
    return with_plate_map(state, pd.DataFrame(table)).iloc[order].reset_index(drop=True)


def screen_summary(state: RunState) -> dict[str, Any]:
    """The summary's `screen`, if the run is one."""
    if state.evidence.screen is None:
        return {}
    screen = screening(state)
    toxic = cell_density(state, screen.measured).toxic
    wells = np.array(state.wells)
    order = np.argsort(-screen.measured.score, kind="stable")
    return {
        "screen": {
            "hits": wells[order][screen.listed[order]].tolist(),
            "unmeasured": wells[screen.unmeasured].tolist(),
            "may_be_drift": _may_be_drift(state),
            "toxic": wells[toxic].tolist(),
            "expected_missed_hits": screen.missed,
            "expected_false_hits": screen.false,
            "drift": screen.measured.drift,
        }
    }


def _may_be_drift(state: RunState) -> list[str]:
    screen = screening(state)
    wells = sorted(screen.measured.may_be_drift, key=lambda well: -screen.measured.score[well])
    return [
        state.wells[well] for well in wells if screen.listed[well] and screen.hits.proba[well] < 1
    ]


def sample_notes(state: RunState) -> list[str]:
    """What the user should know of this plate's hits and untidy wells."""
    evidence, wells = state.evidence, np.array(state.wells)
    verdicts, notes = evidence.untidy.verdicts(), []
    mixed, judged = verdicts.mixed.sum(), np.count_nonzero(verdicts.rows)
    if mixed >= max(_MANY_MIXED * judged, 2) and evidence.screen is None:
        notes.append(
            f"{mixed} of {judged} wells hold two populations of cells. If each cell has its own "
            "pattern, as after a transient transfection, set `unit: cell` in the plan."
        )
    if (blank := state.is_control & evidence.expression.blank).any():
        notes.append(f"These controls hold cells without signal: {listing(wells[blank].tolist())}.")
    return notes + (_screen_notes(state) if evidence.screen else [])


def _screen_notes(state: RunState) -> list[str]:
    model, screen, wells = state.evidence.screen, screening(state), np.array(state.wells)
    assert model is not None
    measured, seen = screen.measured, np.isfinite(screen.measured.score)
    notes = [
        f"The negative controls, and the wells like them, drift {_DRIFTS[term]}, by {size:.1f} "
        "times their own scatter. The scores are corrected for a steady trend."
        for term, size in measured.drift.items()
    ]
    if doubtful := _may_be_drift(state):
        notes.append(
            f"The wells change steadily {_DRIFTS[measured.unclear_trend[0]]}. That may be drift or "
            "an effect, such as a dose series: the negative controls' places cannot tell. So it is "
            f"not corrected, and these wells are listed as uncertain hits: {listing(doubtful)}. "
            "Next time, spread the negative controls over the plate."
        )
    toxic = cell_density(state, measured).toxic
    for which, text in (
        (toxic, "These wells seem to have under half the negatives' cells, and may be toxic"),
        (model.negatives & (measured.proba > 0.9), "These negative controls look like hits"),
        (model.positives & seen & ~measured.hit, "These other controls look like negatives"),
    ):
        if which.any():
            notes.append(f"{text}: {listing(wells[which].tolist(), 12)}.")
    if seen.any() and not (model.negatives & seen).any():
        notes.append("No negative control showed cells, so the plate's usual well stands for them.")
    hits, judged = screen.listed.sum() - len(doubtful), (seen & screen.in_risk).sum()
    if hits > max(_MANY_HITS * judged, 5):
        notes.append(
            f"{hits} of {judged} wells are hits. Check that the negative controls were treated "
            "like the other wells."
        )
    return notes
