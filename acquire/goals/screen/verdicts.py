"""A screen's verdicts: its model's hits, with the labels, the classes and the cell counts."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from ....models.classifier import Belief
from ....models.screen import Density, Hits, ScreenModel, density
from ...ledger import SATURATED, TOO_DIM, Ledger
from ...plan import name_key

HIT = "hit"
"""The call of a well that differs from the negatives and is like no other control."""

_UNKNOWN = 0.5
"""The chance of a hit in a well that is too bright or too dim to measure, unlike the negatives.

It differs from them, so the plate's share of hits does not apply, and nothing else is known.
"""


@dataclass(frozen=True, eq=False)
class Screening:
    """Arrays have an entry for each well.

    Attributes
    ----------
    measured
        The hits from the images alone.
    hits
        The same, but certain wherever the plate map or a person has given the class.
    classes, proba
        The negative class, the other known ones, and last `HIT`; and the probability of each.
    in_risk
        The wells that are not controls, and that more images could settle.
    unmeasured
        The wells that were imaged and are still neither hits nor negatives. Controls, junk and
        labelled wells are not among them.
    decided
        The wells that are known to be hits or known not to be, from their images or their label.
    listed
        Those of them that are hits, the controls aside.
    """

    measured: Hits
    hits: Hits
    classes: tuple[str, ...]
    proba: NDArray[np.float64]
    in_risk: NDArray[np.bool_]
    unmeasured: NDArray[np.bool_]
    decided: NDArray[np.bool_]
    listed: NDArray[np.bool_]

    @property
    def expected_error(self) -> float:
        """The mean of 1 − confidence."""
        return float((1 - self.proba[self.in_risk].max(axis=1)).sum() / max(self.in_risk.sum(), 1))

    @property
    def missed(self) -> float:
        """The expected number of hits among the wells that are not listed as such."""
        return self.missed_among(self.in_risk | self.unmeasured)

    def missed_among(self, wells: NDArray[np.bool_]) -> float:
        """The same among some of the wells."""
        return float(self.hits.proba[wells & ~self.listed].sum())

    @property
    def false(self) -> float:
        """The expected number of listed hits that are none."""
        return float((1 - self.hits.proba[self.listed]).sum())


def screening(ledger: Ledger, model: ScreenModel, belief: Belief, measured: Hits) -> Screening:
    """How a screen stands, given the `measured` hits and the classifier's belief."""
    negative, progress = ledger.plan.negative, ledger.progress
    assert negative is not None
    given = model.positives | model.negatives
    # A well's usable fields can show that it is a hit, but not that its clipped ones hold none.
    scored = np.isfinite(measured.score) & (measured.hit | ~ledger.outcomes.mostly_clipped())
    scored &= ~ledger.expression.blank
    unknown = ~given & ~ledger.junk
    unmeasured = unknown & ~scored & (progress.fields > 0) & (progress.pending == 0)
    failures = ledger.outcomes.failures(~scored)
    odd = {SATURATED, TOO_DIM} - {kind for w, (kind, _) in failures.items() if model.negatives[w]}
    differs = np.zeros(len(given), bool)
    differs[[well for well, (kind, _) in failures.items() if kind in odd]] = True
    cases = [model.positives, model.negatives | ledger.junk, unmeasured & differs]
    hits = replace(measured, proba=np.select(cases, [1.0, 0.0, _UNKNOWN], measured.proba))

    others = [k for k, name in enumerate(belief.classes) if name_key(name) != name_key(negative)]
    shares = belief.proba[:, others]
    # A hit belongs to a known class only if the classifier, too, takes it for one.
    named = (shares.sum(axis=1) > 0.5) & belief.seen & ~belief.novel & (
        not belief.is_incoherent
    ) | model.positives
    shares = shares / np.maximum(shares.sum(axis=1, keepdims=True), 1e-12) * named[:, None]
    columns = {negative: 1 - hits.proba}
    columns |= {belief.classes[k]: hits.proba * shares[:, i] for i, k in enumerate(others)}
    rest = next((name for name in columns if name_key(name) == HIT), HIT)
    columns[rest] = columns.get(rest, 0) + hits.proba * ~named

    in_risk = ~ledger.is_control & ~ledger.junk & ~unmeasured
    listed = ~ledger.is_control & (model.positives | unknown & scored & hits.hit)
    proba, decided = np.column_stack([*columns.values()]), given | unknown & scored
    return Screening(measured, hits, tuple(columns), proba, in_risk, unmeasured, decided, listed)


def cell_density(ledger: Ledger, model: ScreenModel, hits: Hits) -> Density:
    """Each well's cells a field against the negatives', wherever they were counted."""
    counts = ledger.counted()
    wells, cells = np.array([well for well, _ in counts], int), np.array([*counts.values()], int)
    blind = np.array([(ledger.wells[well], field) in ledger.blind for well, field in counts], bool)
    blind |= ledger.started.survey is not None
    return density(wells, cells, blind, hits.null | model.negatives)
