"""From the tracks to each cell's values and answer, and to each well's responding share."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri

from ....models.constants import Responders, Shared
from ....models.readout import Scale
from ....models.stats.arrays import Flags, Ints
from ....models.tracking import Lines, Responding, Sightings, fit_responding, lines_of
from ...parts import Findings, Step
from ...quantities.cell_values import cell_values, class_chances, within_gate
from ...quantities.tracks import FieldTracks, Look, Tracks
from ...quantities.wells import WellCalls
from ..readout import Design, Valued
from .fitting import Values, phase_of, span_s
from .peaks import as_readout

_WIDEST_SPREAD = 0.5  # That of a share's cells, when half of them respond.


@dataclass(frozen=True, eq=False)
class FieldCells:
    """The cells that count in one field.

    Attributes
    ----------
    counts
        For the cells of all its `looks` in turn, whether each is among the `seen`.
    calls
        Where a class is followed, the likeliest class at each sighting.
    """

    well: int
    field: int
    looks: list[Look]
    counts: Flags
    seen: Sightings
    calls: NDArray[np.object_] | None


@dataclass(frozen=True)
class CellValues(Step[list[FieldCells]]):
    """A cell counts for good if it passed the gate at first, since a response may leave it."""

    tracks: Step[Tracks]
    values: Step[Values]

    def fit(self, findings: Findings) -> list[FieldCells]:
        return [
            self._of_field(findings, well, field, own)
            for well, fields in enumerate(findings[self.tracks].of_well)
            if not findings.ledger.junk[well]
            for field, own in sorted(fields.items())
        ]

    def _of_field(self, findings: Findings, well: int, field: int, own: FieldTracks) -> FieldCells:
        corrected = findings[self.values]
        taken, looks = corrected.followed.taken, [*own.looks]
        tracks = np.concatenate([look.tracks for look in looks])
        visits = np.repeat(np.arange(len(looks)), [len(look.tracks) for look in looks])
        # A visit that gives its well no value has none for its cells either.
        factors = [
            corrected.correction.factors.get((well, look.round), 1.0)
            if (well, look.round) not in corrected.followed.faded
            else np.nan
            for look in looks
        ]
        values = np.concatenate([cell_values(findings, taken, well, field, one) for one in looks])
        values *= np.array(factors)[visits]
        parents = dict(own.tracker.parents)
        counts = np.ones(len(tracks), bool)
        if findings.observations is not findings.ledger.observations:
            passed = np.concatenate([within_gate(findings, well, field, look) for look in looks])
            counts = _passed_at_first(tracks, passed, parents)
        calls = None
        each = [chances for one in looks if (chances := class_chances(taken, one)) is not None]
        if taken.model and each:
            chances = np.concatenate(each)[counts]
            names = taken.model.classes_.astype(object)[chances.argmax(axis=1)]
            calls = np.where(np.isfinite(chances[:, 0]), names, np.array(None))
        seconds = np.array([look.seconds for look in looks])
        seen = Sightings(tracks[counts], visits[counts], values[counts], seconds, parents)
        return FieldCells(well, field, looks, counts, seen, calls)


def _passed_at_first(tracks: Ints, passed: Flags, parents: Mapping[int, int]) -> Flags:
    numbers, firsts = np.unique(tracks, return_index=True)
    counts = dict(zip(numbers.tolist(), passed[firsts].tolist(), strict=True))
    for daughter, mother in sorted(parents.items()):
        counts[daughter] = counts[mother]
    return np.isin(tracks, [track for track, does in counts.items() if does])


@dataclass(frozen=True, eq=False)
class Judged:
    """The cells' answers to one stimulus.

    Attributes
    ----------
    batches
        For each of `responding.fields`: its field's place among the cell values, its tracks, and
        their lines.
    span_s
        The times between which visits belong to this stimulus.
    """

    stimulus_s: float | None
    span_s: tuple[float, float]
    batches: list[tuple[int, Ints, Lines]]
    responding: Responding


@dataclass(frozen=True)
class CellResponses(Step[Judged]):
    """Judges every cell from the stimulus with this `number` to the next."""

    below: CellValues
    number: int = 0

    def fit(self, findings: Findings) -> Judged:
        ledger = findings.ledger
        phase = phase_of(ledger, self.number)
        start_s, end_s = span_s(ledger, self.number)
        batches = []
        for place, own in enumerate(findings[self.below]):
            seen, start = for_stimulus(own.seen, phase.stimulus_s, start_s, end_s)
            batches += [(place, *batch) for batch in lines_of(seen, own.well, start)]
        least_change = ledger.plan.least_change
        if findings[self.below.values].followed.taken.readings.scale is Scale.SHARE:
            least_change = Responders.least_of_class
        fields = [lines for _, _, lines in batches]
        responding = fit_responding(fields, len(ledger.wells), phase, least_change)
        return Judged(phase.stimulus_s, (start_s, end_s), batches, responding)


def for_stimulus(
    seen: Sightings, stimulus_s: float | None, start_s: float, end_s: float
) -> tuple[Sightings, int]:
    """The values from one stimulus to the next, and the visit whose cells are the cohort.

    That is the last visit before the stimulus, which is all the baseline that a later one has.
    """
    with_values = np.unique(seen.visits[np.isfinite(seen.values)])
    earlier = with_values[seen.seconds[with_values] < (stimulus_s or 0)]
    start = int(earlier[-1] if len(earlier) else with_values.min(initial=len(seen.seconds)))
    belongs = (seen.seconds[seen.visits] >= start_s) | (seen.visits == start)
    belongs &= seen.seconds[seen.visits] < end_s
    values = np.where(belongs, seen.values, np.nan)
    return Sightings(seen.tracks, seen.visits, values, seen.seconds, seen.parents), start


@dataclass(frozen=True)
class RespondingShares(Step[Valued]):
    """Each well's responding share as a readout, so that it is pooled and gives an EC50."""

    below: Step[Judged]
    latest: Step[WellCalls]
    design: Design

    def fit(self, findings: Findings) -> Valued:
        responding = findings[self.below].responding
        share, low, high = responding.shares
        cells = responding.cells.astype(float)
        # A well's weight must not depend on its share, or the pool would lean towards 0 and 1. So
        # each has the variance for a cell that its replicates have on average.
        margin = np.maximum(high - share, share - low)
        for_a_cell = np.nan_to_num((margin / ndtri(1 - Shared.tail)) ** 2 * cells)
        replicates = findings.ledger.replicates
        usual = replicates.total(for_a_cell) / np.maximum(replicates.total(cells > 0), 1)
        variance = np.where(cells > 0, usual[replicates.of_well] / np.maximum(cells, 1), np.nan)
        return as_readout(
            findings,
            self.latest,
            self.design,
            value=share,
            variance=variance,
            cells=cells,
            spread=_WIDEST_SPREAD,
            scale=Scale.SHARE,
            unresolved=np.zeros(len(share), bool),
        )
