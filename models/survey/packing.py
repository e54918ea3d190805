"""Places close fields so that they hold the most whole cells, and none of them twice."""

import numpy as np
from scipy.spatial import KDTree

from ..constants import Surveys
from ..stats.arrays import Floats, Ints


def crowding_weights(places_um: Floats, nucleus_um: float) -> Floats:
    """1 for a cell that lies apart from the others, and a half for one that does not."""
    if len(places_um) < 2:
        return np.ones(len(places_um))
    gaps_um = KDTree(places_um).query(places_um, 2)[0][:, 1]  # pyright: ignore[reportIndexIssue]
    return np.where(gaps_um < Surveys.apart * nucleus_um, 0.5, 1.0)


def pack_fields(
    places_um: Floats, weights: Floats, field_um: Floats, nucleus_um: float, cells: int
) -> list[tuple[Floats, Ints]]:
    """Fields that hold so many of the cells, best first: each one's centre, and its cells.

    It is the greedy answer to the problem of maximum coverage. A field counts the cells that lie
    well inside it, and is centred on them. It may not show the nucleus of another field's cell.
    """
    inner_um = np.maximum(field_um / 2 - Surveys.reach * nucleus_um, field_um / 4)
    outer_um = np.maximum(field_um / 2 - nucleus_um / 2, inner_um)
    if not len(places_um):
        return []
    tree = KDTree(places_um / inner_um)
    # A best field has a cell in the middle, or near one of its corners.
    nudges = np.array([(0, 0), (1, 1), (1, -1), (-1, 1), (-1, -1)]) * (1 - Surveys.spare)
    groups = {
        tuple(its)
        for nudge in nudges
        for its in tree.query_ball_point(tree.data + nudge, 1, p=np.inf, return_sorted=True)
    }
    members = [np.array(group) for group in sorted(groups)]
    centres_um = np.array(
        [(places_um[its].min(axis=0) + places_um[its].max(axis=0)) / 2 for its in members]
    )
    seen = KDTree(places_um / outer_um).query_ball_point(centres_um / outer_um, 1, p=np.inf)
    taken, fields = np.zeros(len(places_um), bool), []
    for best in np.argsort([-weights[its].sum() for its in members], kind="stable"):
        if taken.sum() >= cells:
            break
        if not taken[seen[best]].any():
            taken[seen[best]] = True
            fields.append((centres_um[best], np.sort(seen[best])))
    return fields
