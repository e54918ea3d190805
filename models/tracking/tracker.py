"""The tracks of one field, which grow with each visit."""

import math
from dataclasses import dataclass

import numpy as np
import scipy  # It imports `stats`, which is slow, on first use.

from ..constants import Links
from ..stats.arrays import Flags, Ints
from .lineage import Cells, Errors, splits
from .matching import NONE, match, pairs_within
from .motion import field_drift, nearest_steps, spacing


@dataclass
class Pace:
    """How fast some cells wander: the variance of a step grows in proportion to its time.

    Attributes
    ----------
    variance, seconds
        Sums over the steps that have been seen, in squared widths of a nucleus and in seconds.
    spacing
        The latest distance between neighbours.
    """

    variance: float = 0.0
    seconds: float = 0.0
    spacing: float = math.inf

    def variance_in(self, seconds: float) -> float:
        """That of a step along each axis in this time."""
        return self.variance / self.seconds * seconds if self.seconds else Links.first_step**2

    @property
    def longest_gap_s(self) -> float:
        """The time in which these cells stay easy to tell apart. NaN until they have moved."""
        if not self.seconds:
            return math.nan
        # A lone cell has no rival, but must still be found again.
        safe = Links.safe_step * min(self.spacing, Links.most_drift)
        return safe**2 * self.seconds / max(self.variance, 1e-12)


class FieldTracker:
    """Gives each cell of each visit the number of its track, from 1.

    A track goes on through a few visits without an outline. It ends at a division, where both
    daughters begin tracks of their own, and wherever its next link would be in doubt.

    Attributes
    ----------
    parents
        The mother's track, for each daughter's.
    links, doubted
        How many links have been made, and how many were given up for doubt.
    """

    def __init__(self) -> None:
        self.parents: dict[int, int] = {}
        self.links = 0
        self.doubted = 0
        self.pace = Pace()
        self._count = 0
        self._visits = 0
        self._time_s = 0.0
        self._born: dict[int, int] = {}
        self._clumps: set[int] = set()
        # The tracks that may go on: each one's number, last look, and visits missed since.
        self._tracks = np.zeros(0, int)
        self._cells = Cells(np.zeros((0, 2)), np.zeros(0))
        self._missed = np.zeros(0, int)

    def add(self, time_s: float, new: Cells) -> Ints:
        """Link the next visit's cells, of which there must be some, and return their tracks."""
        self._visits += 1
        tracks = np.zeros(len(new), int)
        old = self._cells
        is_over = np.zeros(len(old), bool)
        if len(old):
            gap_s = time_s - self._time_s
            old, errors = self._moved_with_field(new, gap_s)
            step = max(errors.step, self.pace.variance_in(gap_s) ** 0.5)
            if step > max(Links.hopeless_step * self.pace.spacing, Links.least_step):
                self.doubted += min(len(new), int((self._missed == 0).sum()))
                is_over[:] = True
            else:
                is_over = self._link(old, new, errors, tracks)
        fresh = tracks == 0
        tracks[fresh] = self._new_tracks(int(fresh.sum()))
        waits = ~is_over & (self._missed < Links.gaps)
        self._tracks = np.concatenate([tracks, self._tracks[waits]])
        self._missed = np.concatenate([np.zeros(len(new), int), self._missed[waits] + 1])
        self._cells = Cells(
            np.concatenate([new.places, old.places[waits]]),
            np.concatenate([new.amounts, old.amounts[waits]]),
        )
        self._time_s = time_s
        self.pace.spacing = spacing(new.places)
        return tracks

    def _new_tracks(self, count: int) -> Ints:
        self._count += count
        return np.arange(self._count - count, self._count) + 1

    def _moved_with_field(self, new: Cells, gap_s: float) -> tuple[Cells, Errors]:
        """The old cells after the field's drift and change of brightness, and what is left."""
        seen = self._missed == 0
        places = self._cells.places + field_drift(self._cells.places[seen], new.places)
        count = min(int(seen.sum()), len(new))
        # From the side that has fewer cells, since the others have no partner.
        if seen.sum() <= len(new):
            variance, nearest = nearest_steps(places[seen], new.places)
            gains = new.amounts[nearest] - self._cells.amounts[seen]
        else:
            variance, nearest = nearest_steps(new.places, places[seen])
            gains = new.amounts - self._cells.amounts[seen][nearest]
        gains = gains[np.isfinite(gains)]
        gain, scatter = 0.0, 0.0
        if len(gains) >= Links.drift_cells:
            gain = float(np.median(gains))
            scatter = float(scipy.stats.median_abs_deviation(gains, scale="normal"))  # pyright: ignore
        else:  # One of so few cells may have left, and another come.
            variance = variance if count >= Links.drift_cells else min(variance, 1.0)
        weight = count / (count + Links.prior_cells)
        expected = weight * variance + (1 - weight) * self.pace.variance_in(gap_s)
        self.pace.variance += count * variance
        self.pace.seconds += count * gap_s
        errors = Errors(max(expected**0.5, Links.least_step), max(scatter, Links.least_scatter))
        return Cells(places, self._cells.amounts + gain), errors

    def _link(self, old: Cells, new: Cells, errors: Errors, tracks: Ints) -> Flags:
        """Fill in the new cells' `tracks` where known. Return the old cells that are done with."""
        with_amounts = bool(np.isfinite(np.concatenate([old.amounts, new.amounts])).all())
        waited = np.sqrt(Links.missed * (self._missed > 0))
        links, doubted = match(
            np.column_stack([errors.scaled(old, with_amounts=with_amounts), waited]),
            np.column_stack([errors.scaled(new, with_amounts=with_amounts), np.zeros(len(new))]),
        )
        is_over = np.zeros(len(old), bool)
        self._find_clumps(old, new, errors, links, tracks, is_over)
        self._find_divisions(old, new, errors, links, tracks, is_over)
        self._link_leftovers(old, new, errors, links, tracks, is_over)
        linked = links != NONE
        is_sure = linked & ~doubted
        tracks[links[is_sure]] = self._tracks[is_sure]
        self.links += int(is_sure.sum())
        self.doubted += int((linked & doubted).sum())
        return is_over | linked

    def _find_clumps(
        self, old: Cells, new: Cells, errors: Errors, links: Ints, tracks: Ints, is_over: Flags
    ) -> None:
        """Two cells in one outline wait until they part. Two halves of one cell are it again."""
        back = np.full(len(new), NONE)
        back[links[links != NONE]] = np.flatnonzero(links != NONE)
        for whole, *parts in splits(new, old, back, np.ones(len(new), bool), links == NONE, errors):
            links[parts] = NONE
            sisters = self._tracks[parts].tolist()
            mothers = {self.parents.get(track) for track in sisters}
            age = self._visits - self._born.get(sisters[0], 0)
            if len(mothers) == 1 and (mother := mothers.pop()) and age <= Links.gaps:
                tracks[whole] = mother
                is_over[parts] = True
                for track in sisters:
                    del self.parents[track]
            else:
                tracks[whole] = self._new_tracks(1)[0]
                self._clumps.add(int(tracks[whole]))

    def _find_divisions(
        self, old: Cells, new: Cells, errors: Errors, links: Ints, tracks: Ints, is_over: Flags
    ) -> None:
        is_free = _unclaimed(links, tracks)
        for whole, *parts in splits(old, new, links, ~is_over, is_free, errors):
            links[whole] = NONE
            is_over[whole] = True
            tracks[parts] = self._new_tracks(2)
            if (mother := int(self._tracks[whole])) not in self._clumps:
                for track in tracks[parts].tolist():
                    self.parents[track] = mother
                    self._born[track] = self._visits

    def _link_leftovers(
        self, old: Cells, new: Cells, errors: Errors, links: Ints, tracks: Ints, is_over: Flags
    ) -> None:
        """A cell whose stain has changed, as at the picture's edge, is known by its place alone.

        No other cell without a link may be near.
        """
        rows = np.flatnonzero((links == NONE) & ~is_over)
        columns = np.flatnonzero(_unclaimed(links, tracks))
        if not len(rows) or not len(columns):
            return
        reach = Links.cutoff**0.5 * errors.step
        near_old, near_new = pairs_within(old.places[rows], new.places[columns], 2 * reach)
        is_alone = (np.bincount(near_old)[near_old] == 1) & (np.bincount(near_new)[near_new] == 1)
        rows, columns = rows[near_old[is_alone]], columns[near_new[is_alone]]
        is_near = np.linalg.norm(old.places[rows] - new.places[columns], axis=1) < reach
        is_near &= ~np.isin(self._tracks[rows], [*self._clumps])
        links[rows[is_near]] = columns[is_near]


def _unclaimed(links: Ints, tracks: Ints) -> Flags:
    """The new cells that have neither a link nor a track."""
    is_free = tracks == 0
    is_free[links[links != NONE]] = False
    return is_free
