"""Each well's call, confidence and status, and the reason for a status that needs one."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ...models.untidy import UntidyModel
from .outcomes import FAILURES
from .screening import cell_density, screening
from .state import RunState

CALLED = 0.9
"""The least confidence of a well with the status `called`."""

Flags = NDArray[np.bool_]


def call_wells(state: RunState) -> pd.DataFrame:
    """The table of `calls.csv`, without the plate map's own columns."""
    belief, progress, evidence = state.model.belief(), state.progress, state.evidence
    classes, proba, novel = belief.classes, belief.proba, belief.novel
    measured, doubts = belief.seen, {}
    if evidence.screen:
        screen = screening(state)
        classes, proba, measured = screen.classes, screen.proba, screen.decided
        unnamed = np.array([name not in belief.classes for name in classes[1:]])
        novel = proba[:, 1:][:, unnamed].sum(axis=1) >= CALLED
        doubts = {
            "It has under half the negatives' cells, and may be toxic.": cell_density(
                state, screen.measured
            ).toxic,
            "It lies along a trend that may be drift or an effect: the negative controls' places "
            "cannot tell.": np.isin(np.arange(len(proba)), screen.measured.may_be_drift),
        }
    outcomes = evidence.outcomes
    unusable = ~measured | evidence.expression.blank | outcomes.mostly_clipped()
    failures = outcomes.failures(unusable & (progress.pending == 0))
    failed = np.array([failures.get(well, ("",))[0] for well in range(len(proba))])
    looked_empty = {
        image.well for n, image in progress.images.items() if progress.quality.get(n) == "empty"
    }
    statuses = {
        "excluded": progress.excluded,
        "junk": evidence.junk,
        "control": state.is_control,
        "labelled": belief.labels >= 0,
        "not imaged": progress.fields == 0,
        **{status: failed == status for status in FAILURES},
        "not expressed": evidence.expression.blank,
        "no cells": ~belief.seen & np.array([well in looked_empty for well in state.wells]),
        **evidence.untidy.verdicts().statuses(novel),
    }
    doubts["It may hold two populations, or cells with two locations."] = statuses["uncertain"]
    statuses["uncertain"] = np.any([*doubts.values()], axis=0)
    known = measured | (belief.labels >= 0) | (evidence.junk & belief.seen)
    cells, counted_fields = outcomes.cells()
    counts = {"fields": progress.fields.copy(), "cells": _whole(cells)}
    pairs = evidence.untidy, belief.classes
    table = _tabulate(state.wells, classes, proba, known, statuses, counts, *pairs)

    reasons: list[str | None] = [None] * len(table)
    for well, status in enumerate(table["status"]):
        if status in FAILURES:
            reasons[well] = failures[well][1]
        elif status == "uncertain":
            own = [text for text, wells in doubts.items() if wells[well]]
            odds = (
                _odds(state, well, classes, proba[well]) if known[well] else _no_call(state, well)
            )
            reasons[well] = " ".join([*own, odds]).strip()
    return table.assign(counted_fields=counted_fields, reason=reasons)


def _whole(counts: NDArray[np.float64]) -> NDArray:
    return counts if np.isnan(counts).any() else counts.astype(int)


def _no_call(state: RunState, well: int) -> str:
    if state.progress.pending[well]:
        return "Its images are still being measured."
    if state.model.belief().seen[well]:
        return "It could not be compared with the negatives: too little of the plate was measured."
    return "None of its fields has an image of the pattern that could be measured."


def _odds(state: RunState, well: int, classes: Sequence[str], proba: NDArray[np.float64]) -> str:
    """What a well's confidence falls short of `CALLED` for, if it does."""
    if len(classes) < 2:
        return "A call needs at least two classes. Label some wells."
    if proba.max() >= CALLED:
        return ""
    first, second = np.argsort(-proba, kind="stable")[:2]
    rival, fit = f"{classes[second]} ({proba[second]:.0%})", state.model.belief().fit
    if fit is None and not state.evidence.screen:
        return "Calls need wells of two classes that show cells. Label some wells."
    if fit is not None and not state.evidence.screen and fit.novel[well] > 2 * proba[second]:
        rival = f"unlike every control ({fit.novel[well]:.0%})"
    remedy = "It has fields left."
    if not state.progress.open_fields[well]:
        remedy = "It has no fields left; a label would settle it."
    return f"Could be {classes[first]} ({proba[first]:.0%}) or {rival}. {remedy}"


def _tabulate(
    wells: Sequence[str],
    classes: Sequence[str],
    proba: NDArray[np.float64],
    known: Flags,
    statuses: Mapping[str, Flags],
    counts: Mapping[str, NDArray[np.int_]],
    untidy: UntidyModel,
    untidy_classes: Sequence[str],
) -> pd.DataFrame:
    """A table of calls. A well gets the first of `statuses` that holds, or one by its confidence.

    Parameters
    ----------
    known
        The wells that have a call.
    untidy_classes
        The names of the classes that `untidy` was taught by number.
    """
    proba = np.where(known[:, None], proba, np.nan)
    called = known & (proba.max(axis=1, initial=0) >= CALLED) & (len(classes) > 1)
    status = np.select([*statuses.values(), called], [*statuses, "called"], "uncertain")
    second: list[str | None] = [None] * len(wells)
    shares, verdicts = np.full((2, len(wells)), np.nan), untidy.verdicts()
    for well in np.flatnonzero(np.isin(status, ["mixed", "multiple"])).tolist():
        pair = np.array([classes.index(untidy_classes[k]) for k in verdicts.pairs[well]])
        first = untidy.share(well)
        parts = np.array([first, 1 - first])
        # A classifier that knows only clean wells may take the sum of two classes for a third.
        lopsided = status[well] == "mixed" and abs(first - 0.5) > 0.15
        if lopsided or proba[well].argmax() not in pair:
            proba[well] = 0
            proba[well, pair] = parts
        lead = int(pair[1] == proba[well].argmax())
        second[well] = classes[int(pair[1 - lead])]
        if status[well] == "mixed":
            shares[:, well] = parts[[lead, 1 - lead]]
    best = np.nan_to_num(proba).argmax(axis=1) if classes else np.zeros(len(wells), int)
    known = known & bool(classes)
    table = {
        "well": wells,
        "call": [classes[k] if has else None for k, has in zip(best, known, strict=True)],
        "confidence": np.where(known, proba.max(axis=1, initial=0), np.nan),
        "status": status,
        **counts,
        **{f"p_{name}": proba[:, k] for k, name in enumerate(classes)},
        "second_call": second,
        "share": shares[0],
        "second_share": shares[1],
    }
    return pd.DataFrame(table)
