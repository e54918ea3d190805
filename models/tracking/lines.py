"""From tracks to lines: a daughter has her mother's past, and a mother goes on in one daughter."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from ..constants import Links, Responders
from ..stats.arrays import Flags, Floats, Ints
from .evidence import Lines


@dataclass(frozen=True, eq=False)
class Sightings:
    """Each time that one of a field's cells was seen: its track, its visit and its value.

    Attributes
    ----------
    seconds
        The time of each visit.
    parents
        The mother's track, for each daughter's. A mother's number is the lower.
    """

    tracks: Ints
    visits: Ints
    values: Floats
    seconds: Floats
    parents: Mapping[int, int]


def lines_of(seen: Sightings, well: int, start: int) -> list[tuple[Ints, Lines]]:
    """The tracks that have enough values, with their lines. The cohort is that of visit `start`.

    Families that began at about the same time come together, with just the visits that they span.
    So many brief tracks take no more room than a few long ones.
    """
    known = np.isfinite(seen.values)
    if not known.any():
        return []
    tracks, rows = np.unique(seen.tracks[known], return_inverse=True)
    visits, values = seen.visits[known], seen.values[known]
    first, last = np.full(len(tracks), len(seen.seconds)), np.zeros(len(tracks), int)
    np.minimum.at(first, rows, visits)
    np.maximum.at(last, rows, visits)
    row_of = {track: row for row, track in enumerate(tracks.tolist())}
    mothers = {
        row_of[track]: row_of[mother]
        for track, mother in sorted(seen.parents.items())
        if track in row_of and mother in row_of
    }
    families = np.arange(len(tracks))
    for daughter, mother in mothers.items():
        families[daughter] = families[mother]
    batches = (np.argsort(np.argsort(first, kind="stable")) // Links.batch)[families]

    found = []
    for batch in np.unique(batches):
        own = np.flatnonzero(batches == batch)
        begin, end = first[own].min(), last[own].max() + 1
        table = np.full((len(own), end - begin), np.nan)
        within = batches[rows] == batch
        table[np.searchsorted(own, rows[within]), visits[within] - begin] = values[within]
        place = {row: place for place, row in enumerate(own.tolist())}
        kin = {place[row]: place[mothers[row]] for row in place if row in mothers}
        births = _share_in_families(table, kin, first[own] - begin, last[own])
        in_cohort = (first[own] <= start) & (last[own] >= start)
        lines = Lines(well, seen.seconds[begin:end], table, in_cohort, births)
        if (enough := lines.counts >= Responders.least_visits).any():
            found.append((tracks[own][enough], lines.only(enough)))
    return found


def _share_in_families(table: Floats, mothers: dict[int, int], first: Ints, last: Ints) -> Flags:
    """A mother's heir is the daughter whose line is seen longest, whatever her values.

    Returns the births in each line.
    """
    births = np.zeros(table.shape, bool)
    for daughter, mother in mothers.items():
        table[daughter, : first[daughter]] = table[mother, : first[daughter]]
        births[daughter] = births[mother]
        births[daughter, first[daughter]] = True
    for daughter, mother in reversed(mothers.items()):
        if last[daughter] > last[mother]:
            last[mother] = last[daughter]
            table[mother] = table[daughter]
            births[mother] = births[daughter]
    return births
