"""A session's tracks, field by field: where each cell lies in its picture, and its line."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from ...models.stats.arrays import Floats
from ...models.tracking import Sightings, lines_of
from ..ledger import Ledger, VisitKey
from ..quantities.column import cells_block
from .view import SessionView


def cell_centres_px(ledger: Ledger, visit: VisitKey) -> dict[int, Floats]:
    """The row and column of each of a visit's cells, by its number there."""
    block = ledger.blocks_at(visit).get(cells_block(ledger))
    if block is None or not block.per_cell:
        return {}
    return dict(zip(block.cell_ids.tolist(), block.centres_px.astype(float), strict=True))


@dataclass(frozen=True, eq=False)
class TrackedField:
    """One field's `rows` of `tracks.csv`."""

    well: str
    field: int
    rows: pd.DataFrame

    @cached_property
    def parents(self) -> dict[int, int]:
        """The mother's track, for each daughter's."""
        daughters = self.rows.dropna(subset="parent").drop_duplicates("track")
        pairs = daughters.loc[:, ["track", "parent"]].to_numpy(int).tolist()
        return dict(pairs)

    @cached_property
    def lines(self) -> dict[int, Floats]:
        """Visits × (seconds, value), for each track that has enough values for an answer.

        As in that answer, a daughter has her mother's past, and a mother goes on in one daughter.
        """
        seconds, visits = np.unique(self.rows["time_s"].to_numpy(float), return_inverse=True)
        values = self.rows["value"].to_numpy(float)
        seen = Sightings(self.rows["track"].to_numpy(int), visits, values, seconds, self.parents)
        return {
            track: np.column_stack([lines.seconds, own])[np.isfinite(own)]
            for tracks, lines in lines_of(seen, 0, 0)
            for track, own in zip(tracks.tolist(), lines.values, strict=True)
        }

    def tracks_at(self, round: int) -> dict[int, int]:
        """The track of each of a visit's cells, by its number there."""
        own = self.rows.loc[self.rows["round"] == round, ["cell", "track"]]
        return dict(own.to_numpy(int).tolist())

    def places_px(self, ledger: Ledger) -> Floats:
        """The row and column of each sighting in its picture. NaN where it has none."""
        keys = self.rows.loc[:, ["round", "cell"]].to_numpy(int)
        centres_px = {
            round: cell_centres_px(ledger, (self.well, self.field, round))
            for round in np.unique(keys[:, 0]).tolist()
        }
        nowhere = np.full(2, np.nan)
        places_px = [centres_px[round].get(cell, nowhere) for round, cell in keys.tolist()]
        return np.reshape(places_px, (-1, 2))

    def paths_px(self, ledger: Ledger) -> Floats:
        """Sightings × (track, round, row, column), without those that have no place."""
        keys = self.rows.loc[:, ["track", "round"]].to_numpy(int)
        paths_px = np.column_stack([keys, self.places_px(ledger)])
        return paths_px[np.isfinite(paths_px).all(axis=1)]


def tracked_fields(session: SessionView) -> dict[tuple[str, int], TrackedField]:
    """The fields that have tracks, by well and number. Values are of the first readout."""
    if "tracks" not in session.state.tables:
        return {}
    table = next(iter(session.readouts.values()), session).tracks
    return {
        (str(well), int(field)): TrackedField(str(well), int(field), rows)
        for (well, field), rows in table.groupby(["well", "field"], sort=False)  # pyright: ignore
    }
