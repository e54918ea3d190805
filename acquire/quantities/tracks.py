"""Which cell of each visit is which of the visit before."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from ...models.blocks import AMOUNT, INTENSITY, Block
from ...models.features import Assumed, Reading
from ...models.stats.arrays import Floats, Ints
from ...models.tracking import Cells, FieldTracker, solver
from ..events import Started
from ..ledger import Ledger, Observation
from ..parts import Findings, Quantity
from .column import cells_block
from .on_target import nucleus_um

BY_PLACE = "links_by_place"
"""In a session's `measurer`: its cell table does not name its cells."""


def links_by_place(started: Started) -> bool:
    """Whether cells are followed by their places, and not by the names that a table gives them."""
    is_named = "columns" in started.measurer and not started.measurer.get(BY_PLACE)
    return started.plan.follows_cells and not is_named


@dataclass(frozen=True, eq=False)
class Look:
    """One visit to a field: its cells, and the track of each.

    Attributes
    ----------
    amounts
        The logarithm of the stain in each cell's nucleus, or NaN.
    """

    round: int
    seconds: float
    cells: Block
    tracks: Ints
    amounts: Floats


@dataclass(eq=False)
class FieldTracks:
    """The visits at which a field showed cells, and the width of a nucleus there."""

    nucleus_px: float
    looks: list[Look] = field(default_factory=list)
    tracker: FieldTracker = field(default_factory=FieldTracker)


class Tracks(Quantity["Tracks"]):
    """Links all cells, also those outside a gate, since any may be mistaken for another.

    Attributes
    ----------
    of_well
        For each well, its fields by their numbers.
    longest_gaps_s
        For each well, the time for which its cells stay easy to tell apart. NaN while unknown.
    """

    def relearn(self, findings: Findings) -> None:
        ledger = findings.ledger
        self.by_place = links_by_place(ledger.started)
        if self.by_place:
            solver()  # It is slow to load, which no decision must wait for.
        self.of_well: list[dict[int, FieldTracks]] = [{} for _ in ledger.wells]
        self.longest_gaps_s = np.full(len(ledger.wells), np.nan)
        for row in ledger.observations:
            self._add(ledger, row)

    def learn_result(self, findings: Findings, row: Observation) -> None:
        self._add(findings.ledger, findings.ledger.observations.last)

    def fit(self, findings: Findings) -> "Tracks":
        return self

    def _add(self, ledger: Ledger, row: Observation) -> None:
        name = cells_block(ledger)
        cells = next((one for one in row.blocks if one.name == name and one.per_cell), None)
        if cells is not None and self.by_place:
            cells = cells.only(np.isfinite(cells.centres_px.sum(axis=1)))
        if not cells:
            return
        fields = self.of_well[row.well]
        if row.field not in fields:
            fields[row.field] = FieldTracks(_nucleus_px(ledger, row.result.stats))
        own = fields[row.field]
        seconds = ledger.observations.visits[row.well][row.round].times_s[row.field]
        amounts = _log_amounts(cells)
        tracks = cells.cell_ids
        if self.by_place:
            places = cells.centres_px.astype(float) / own.nucleus_px
            tracks = own.tracker.add(seconds, Cells(places, amounts))
            gaps_s = [one.tracker.pace.longest_gap_s for one in fields.values()]
            self.longest_gaps_s[row.well] = np.fmin.reduce(gaps_s)
        own.looks.append(Look(row.round, seconds, cells, tracks, amounts))


def _nucleus_px(ledger: Ledger, stats: Mapping[str, float]) -> float:
    measured_px = Assumed.from_stats(stats).nucleus_px or Reading.from_stats(stats).nucleus_px
    return measured_px or nucleus_um(ledger) / ledger.started.optics.pixel_size_um


def _log_amounts(cells: Block) -> Floats:
    names = (name for name in cells.intensities if name.startswith(INTENSITY))
    name = next((name for name in names if name.endswith(AMOUNT)), None)
    if name is None:
        return np.full(len(cells), np.nan)
    amounts = cells.intensities[name].astype(float)
    return np.log(np.where(amounts > 0, amounts, np.nan))
