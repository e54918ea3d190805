"""Which old cell is which new one, as a linear assignment (Jaqaman et al. 2008) by laptrack.

Cells are rows of coordinates whose errors have unit variance. So a squared distance is minus twice
a log likelihood, and the difference between two choices is twice the log of their odds.
"""

from functools import cache
from typing import Any

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from ..constants import Links
from ..stats.arrays import Flags, Floats, Ints

NONE = -1


@cache
def solver() -> Any:
    """laptrack's linker of two frames. Its import is slow, so it waits until it is needed."""
    from laptrack import LapTrack

    return LapTrack(  # pyright: ignore[reportCallIssue]
        metric="sqeuclidean",
        cutoff=Links.cutoff,
        track_start_cost=Links.cutoff / 2,
        track_end_cost=Links.cutoff / 2,
        gap_closing_cutoff=False,
    )


def match(old: Floats, new: Floats) -> tuple[Ints, Flags]:
    """For each old cell, the row of its new one or `NONE`, and whether that link is in doubt."""
    links = np.full(len(old), NONE)
    doubted = np.zeros(len(old), bool)
    rows, columns = pairs_within(old, new, Links.cutoff**0.5)
    is_alone = (np.bincount(rows)[rows] == 1) & (np.bincount(columns)[columns] == 1)
    links[rows[is_alone]] = columns[is_alone]
    for own_rows, own_columns in _batches(rows[~is_alone], columns[~is_alone], len(old), len(new)):
        found = _assign(old[own_rows], new[own_columns])
        links[own_rows] = np.where(found == NONE, NONE, own_columns[found])
        costs = cdist(old[own_rows], new[own_columns], "sqeuclidean").astype(float)
        doubted[own_rows] = _margins(costs, found) < Links.margin
    return links, doubted


def pairs_within(old: Floats, new: Floats, reach: float) -> tuple[Ints, Ints]:
    """The rows of all the old and new cells that lie within reach of each other, in order."""
    pairs = KDTree(old).sparse_distance_matrix(KDTree(new), reach, output_type="ndarray")
    order = np.lexsort((pairs["j"], pairs["i"]))
    return pairs["i"][order], pairs["j"][order]


def _batches(rows: Ints, columns: Ints, old: int, new: int) -> list[tuple[Ints, Ints]]:
    """Rivals stay together. Small batches keep the time in proportion to the cells."""
    if not len(rows):
        return []
    graph = coo_array((np.ones(len(rows)), (rows, old + columns)), shape=(old + new, old + new))
    groups = connected_components(graph, directed=False)[1]
    batches = (np.bincount(groups[np.unique(rows)]).cumsum() // Links.batch)[groups[rows]]
    return [
        (np.unique(rows[batches == batch]), np.unique(columns[batches == batch]))
        for batch in np.unique(batches)
    ]


def _assign(old: Floats, new: Floats) -> Ints:
    links = np.full(len(old), NONE)
    for (_, row), (_, column) in solver().predict([old, new]).edges:
        links[row] = column
    return links


def _margins(costs: Floats, links: Ints) -> Floats:
    """For each link, what the best choice without it would cost more. Infinite where none is.

    Its old cell may take another new one, whose own old cell then swaps with it or goes without.
    Or an old cell that has no link may take its new one.
    """
    rows = np.flatnonzero(links != NONE)
    columns = links[rows]
    own = costs[rows, columns]
    between = np.minimum(costs[np.ix_(rows, columns)], Links.cutoff)
    swapped = between + between.T - own
    np.fill_diagonal(swapped, np.inf)
    free_new = np.delete(costs[rows], columns, axis=1)
    free_old = np.delete(costs[:, columns], rows, axis=0).T
    margins = np.full(len(links), np.inf)
    margins[rows] = np.hstack([swapped, free_new, free_old]).min(axis=1, initial=np.inf) - own
    return margins
