"""Groups that were on offer when a person named another one.

With few classes named, the mixture cannot tell a close class from a form of one, and naming a
group would let its neighbours pass for it. But the person saw those neighbours, and did not give
them that name. So they stay groups until they are answered for, or are imaged again.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ..stats.arrays import Flags, Floats, Ints
from .novelty import Novelty


@dataclass(frozen=True, eq=False)
class Offered:
    """Arrays have an entry for each well, as it was when the groups were offered.

    Attributes
    ----------
    group
        Its group, counted from 0, or -1.
    chance, sureness
        As in `Novelty`.
    rows
        Its rows in the pattern block.
    """

    group: Ints
    chance: Floats
    sureness: Floats
    rows: Ints

    @classmethod
    def of(cls, groups: Sequence[Sequence[int]], novelty: Novelty, rows: Ints) -> Self:
        """From the wells of each group. A lone well is left to the classifier."""
        numbers = np.full(len(rows), -1)
        for number, wells in enumerate(one for one in groups if len(one) > 1):
            numbers[list(wells)] = number
        return cls(numbers, novelty.chance, novelty.sureness, rows)

    def without(self, well: int) -> Self:
        """The same, but that this well is left to the classifier. It still counts if labelled."""
        rows = self.rows.copy()
        rows[well] = -1
        return replace(self, rows=rows)

    def standing(self, rows: Ints, labelled: Flags) -> Flags:
        """The wells that have no new images, in the groups that have no labelled well."""
        size = len(self.group)
        answered = np.isin(self.group, self.group[labelled[:size]])
        return (self.group >= 0) & ~answered & (self.rows == rows[:size])

    def kept_in(self, novelty: Novelty, rows: Ints, labelled: Flags) -> Novelty:
        """The novelty in which these groups stand, but for those that have a labelled well.

        Other novel wells join the kept group that most of their cluster's kept wells are in.
        """
        kept = np.flatnonzero(self.standing(rows, labelled))
        numbers = novelty.cluster.max() + 1 + self.group[kept]
        cluster = novelty.cluster.copy()
        for found in np.unique(novelty.cluster[kept]):
            joining = (novelty.cluster == found) & (novelty.chance > 0.5) & (found >= 0)
            cluster[joining] = np.bincount(numbers[novelty.cluster[kept] == found]).argmax()
        cluster[kept] = numbers
        chance = novelty.chance.copy()
        chance[kept] = np.maximum(chance[kept], self.chance[kept])
        sureness = novelty.sureness.copy()
        sureness[kept] = self.sureness[kept]
        atypical = np.maximum(novelty.atypical, chance)
        return replace(
            novelty, chance=chance, atypical=atypical, cluster=cluster, sureness=sureness
        )
