"""Each well's call, confidence and status."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ...models.untidy import UntidyModel
from .screening import cell_density, screening
from .state import RunState

CALLED = 0.9
"""The least confidence of a well with the status `called`."""

Flags = NDArray[np.bool_]


def call_wells(state: RunState) -> pd.DataFrame:
    """The table of `calls.csv`, without the plate map's own columns."""
    belief, progress, evidence = state.model.belief(), state.progress, state.evidence
    classes, proba, novel = belief.classes, belief.proba, belief.novel
    toxic = np.zeros(len(state.wells), bool)
    if evidence.screen:
        screen = screening(state)
        classes, proba = screen.classes, screen.proba
        unnamed = np.array([name not in belief.classes for name in classes[1:]])
        novel = proba[:, 1:][:, unnamed].sum(axis=1) >= CALLED
        toxic = cell_density(state, screen.measured).toxic
    looked_empty = {
        image.well for n, image in progress.images.items() if progress.quality.get(n) == "empty"
    }
    statuses = {
        "excluded": progress.excluded,
        "junk": evidence.junk,
        "control": state.is_control,
        "labelled": belief.labels >= 0,
        "not imaged": progress.fields == 0,
        "not expressed": evidence.expression.blank,
        "no cells": ~belief.seen & np.array([well in looked_empty for well in state.wells]),
        **evidence.untidy.verdicts().statuses(novel),
    }
    statuses["uncertain"] |= toxic
    known = belief.seen | (belief.labels >= 0)
    counts = {"fields": progress.fields.copy(), "cells": progress.cells.copy()}
    pairs = evidence.untidy, belief.classes
    return tabulate_calls(state.wells, classes, proba, known, statuses, counts, *pairs)


def tabulate_calls(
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
