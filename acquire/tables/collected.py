"""The answers of the close run after a survey for a class."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..ledger import Ledger
from ..parts import ANSWER, Findings, Results, Step, Writer
from ..plan import ClassShares, listing
from ..stages.survey.counts import with_checked_shares
from ..stages.survey.outcomes import FOUND, GONE, MOVED, REFUTED, UNCHECKED, UNCONFIRMED
from .survey import counts_table


@dataclass(frozen=True)
class Collected(Writer):
    """A well has its answer once its targets are imaged, and one of them is confirmed."""

    targets: Step[pd.DataFrame]
    shares: Step[ClassShares | None]
    name: str

    def write(self, findings: Findings) -> Results:
        ledger = findings.ledger
        progress = ledger.progress
        survey = ledger.started.survey
        targets = findings[self.targets]

        def has(*statuses: str) -> np.ndarray:
            return np.isin(ledger.wells, targets.loc[targets["status"].isin(statuses), "well"])

        # A place that a person has marked need not hold a cell.
        marked = targets.loc[targets["survey_cell"].isna() & (targets["status"] == UNCHECKED)]
        statuses = {
            "with targets left": progress.open_fields > 0,
            ANSWER: has(FOUND, MOVED) | np.isin(ledger.wells, marked["well"]),
            "with unconfirmed targets": has(UNCONFIRMED),
            "with refuted targets": has(REFUTED),
            "without usable cells": has(GONE, UNCHECKED),
        }
        status = np.select([*statuses.values()], [*statuses], "without targets")
        tables = {}
        if survey:
            counts = with_checked_shares(survey.counts, findings[self.shares], self.name)
            tables = {"targets": targets, "survey": counts_table(counts, survey.field_mm2)}
        return Results(
            tables,
            Counter(status[~ledger.junk & ~ledger.is_control].tolist()),
            "wells",
            notes=[*_notes(ledger, targets, self.name)],
            closing=[*_verdict(ledger, targets, self.name)],
        )


def _outside_controls(ledger: Ledger, targets: pd.DataFrame) -> pd.DataFrame:
    return targets.loc[~targets["well"].isin([*ledger.controls])]


def _verdict(ledger: Ledger, targets: pd.DataFrame, name: str) -> Iterator[str]:
    counts = Counter(_outside_controls(ledger, targets)["status"].tolist())
    confirmed = counts[FOUND] + counts[MOVED]
    if seen := confirmed + counts[REFUTED] + counts[UNCONFIRMED]:
        yield (
            f"Of {seen} targets outside the controls, the close pictures confirm {confirmed} as "
            f"{name}, refute {counts[REFUTED]} and leave {counts[UNCONFIRMED]} unconfirmed."
        )


def _notes(ledger: Ledger, targets: pd.DataFrame, name: str) -> Iterator[str]:
    targets = _outside_controls(ledger, targets)
    doubted = targets.loc[targets["status"] == UNCONFIRMED]
    if len(doubted) and doubted["chance"].isna().all():
        yield (
            f"The close run has no calls for the targets in {listing(doubted['well'].unique())}, "
            f"so they are `unconfirmed`. Label some of its cells as {name} and some as another "
            "class, or give it controls."
        )
