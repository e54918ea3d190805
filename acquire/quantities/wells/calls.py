"""Each well's call, confidence and status, and the reason for a status that needs one."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from ....models.constants import Untidy
from ....models.stats.arrays import Flags, Floats, Ints
from ...ledger import FAILURES, Ledger, Observations
from ...parts import CALLED, Estimate
from ...status import Status
from .evidence import Evidence
from .groups import novel_groups

MAY_BE_UNTIDY = "It may hold two populations, or cells with two locations."


def estimate_wells(
    ledger: Ledger,
    observations: Observations,
    evidence: Evidence,
    classes: tuple[str, ...],
    proba: Floats,
    *,
    measured: Flags,
    novelty: Floats,
    doubts: Mapping[str, Flags],
    phenotypes: Ints | None = None,
) -> Estimate:
    """The calls and statuses that follow from these probabilities and from the ledger.

    Parameters
    ----------
    measured
        The wells whose probabilities rest on their own images.
    novelty
        Each well's chance of being of no named class.
    phenotypes
        In a screen, a number that hits of one kind share. One of the `classes` is then the call
        for novel wells, so that their novelty lowers no confidence.
    doubts
        Further reasons for which wells are `uncertain`, whatever their confidence.
    """
    belief = evidence.model.belief()
    progress = ledger.progress
    outcomes = observations.outcomes
    covers_novel = phenotypes is not None
    unusable = ~measured | observations.expression.blank | outcomes.mostly_clipped()
    unusable &= progress.pending == 0
    statuses = {
        Status.EXCLUDED: progress.excluded,
        Status.JUNK: ledger.junk,
        Status.CONTROL: ledger.is_control,
        Status.LABELLED: belief.labels >= 0,
        Status.NOT_IMAGED: progress.fields == 0,
        **outcomes.statuses(unusable),
        Status.NOT_EXPRESSED: observations.expression.blank,
        Status.NO_CELLS: ~belief.seen & outcomes.empty,
        **evidence.untidy.verdicts().statuses(
            novelty,
            novelty >= (CALLED if covers_novel else 0.5),
            belief.novelty.cluster,
            evidence.model.in_kept_group,
        ),
    }
    doubts = {**doubts, MAY_BE_UNTIDY: statuses[Status.UNCERTAIN]}
    statuses[Status.UNCERTAIN] = np.any([*doubts.values()], axis=0)
    known = (measured | (belief.labels >= 0) | (ledger.junk & belief.seen)) & bool(classes)
    beyond = novelty * (not covers_novel)
    confidence = proba.max(axis=1, initial=0) * (1 - beyond)
    statuses[Status.CALLED] = known & (confidence >= CALLED) & (len(classes) > 1)
    status = np.select([*statuses.values()], [*statuses], Status.UNCERTAIN)
    proba, pairs = _with_pairs(evidence, classes, proba, status)

    failures = outcomes.failures(unusable)
    reasons = np.full(len(status), None)
    for well in np.flatnonzero(np.isin(status, [*FAILURES])).tolist():
        reasons[well] = failures[well][1]
    for well in np.flatnonzero(status == Status.UNCERTAIN).tolist():
        own = [text for text, wells in doubts.items() if wells[well]]
        if not measured[well]:
            own.append(_why_unmeasured(ledger, outcomes.seen, well))
        elif len(classes) < 2 or (belief.fit is None and classes == belief.classes):
            own.append("Calls need wells of at least two classes that show cells. Label some.")
        elif confidence[well] < CALLED:
            own.append(
                odds_in_words(classes, proba[well], beyond[well], bool(progress.open_fields[well]))
            )
        reasons[well] = " ".join(own)
    groups = novel_groups(belief, status == Status.NOVEL, evidence.group_numbers, phenotypes)
    numbers = np.full(len(status), None)
    for group in groups:
        numbers[[progress.index[well] for well in group.wells]] = group.number
    is_judged = measured | (belief.labels >= 0) | (ledger.junk & belief.seen)
    # An untidy well is unlike every class because it holds two, and is called as one of them.
    novelty = np.where(np.isin(status, [Status.MIXED, Status.MULTIPLE]), 0, novelty)
    of_novelty = {
        "novelty": np.where(is_judged, novelty, np.nan),
        "novel_group": pd.array(numbers, "Int64"),
    }
    cells, counted_fields = outcomes.cells()
    return Estimate(
        [(well, None, None) for well in ledger.wells],
        classes,
        proba,
        known,
        status,
        counts={"fields": progress.fields.copy(), "cells": cells},
        more=pairs | {"counted_fields": counted_fields, "reason": reasons} | of_novelty,
        novelty=novelty * (not covers_novel),
        groups=groups,
    )


def _with_pairs(
    evidence: Evidence, classes: Sequence[str], proba: Floats, status: np.ndarray
) -> tuple[Floats, dict[str, Any]]:
    """The probabilities once untidy wells are held to their two classes, and their columns."""
    untidy = evidence.untidy
    named = evidence.model.belief().classes
    proba = proba.copy()
    second: list[str | None] = [None] * len(proba)
    shares = np.full((2, len(proba)), np.nan)
    verdicts = untidy.verdicts()
    for well in np.flatnonzero(np.isin(status, [Status.MIXED, Status.MULTIPLE])).tolist():
        pair = np.array([classes.index(named[k]) for k in verdicts.pairs[well]])
        first = untidy.share(well)
        parts = np.array([first, 1 - first])
        # A classifier that knows only clean wells may take the sum of two classes for a third.
        lopsided = status[well] == Status.MIXED and abs(first - 0.5) > Untidy.lopsided
        if lopsided or proba[well].argmax() not in pair:
            proba[well] = 0
            proba[well, pair] = parts
        lead = int(pair[1] == proba[well].argmax())
        second[well] = classes[int(pair[1 - lead])]
        if status[well] == Status.MIXED:
            shares[:, well] = parts[[lead, 1 - lead]]
    return proba, {"second_call": second, "share": shares[0], "second_share": shares[1]}


def _why_unmeasured(ledger: Ledger, seen: Flags, well: int) -> str:
    if ledger.progress.pending[well]:
        return "Its images are still being measured."
    if seen[well] and ledger.plan.conditions and ledger.plan.conditions.within:
        return "Too few of its own untreated wells have been measured to compare it with."
    if seen[well]:
        return "Too little of the plate has been measured to compare it with."
    return "None of its fields has an image of the pattern that could be measured."


def odds_in_words(classes: Sequence[str], proba: Floats, novel: float, has_fields: bool) -> str:
    """Why a well is `uncertain`, and what would settle it."""
    first, second = np.argsort(-proba, kind="stable")[:2]
    proba = proba * (1 - novel)
    rival = f"{classes[second]} ({proba[second]:.0%})"
    if novel > proba[second]:
        rival = f"a pattern without a control ({novel:.0%})"
    remedy = (
        "It has fields left." if has_fields else "It has no fields left; a label would settle it."
    )
    return f"Could be {classes[first]} ({proba[first]:.0%}) or {rival}. {remedy}"
