"""What a campaign's model holds beyond the rules and example wells of any saved model."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from ..constants import Campaigns
from ..stats.arrays import Flags, Floats, Ints
from .novelty import Novelty
from .replicates import PooledCalls, pool_calls


@dataclass(frozen=True)
class Company:
    """How the wells that are being called stand to the rest of their campaign.

    Attributes
    ----------
    own_share
        One plate's share of the campaign's wells.
    """

    own_share: float

    def doubting_thin_groups(self, novelty: Novelty, rows: Ints) -> Novelty:
        """The novelty, with the odds of a group whose wells have n rows times `own_share`^(1/n).

        A class's cells are of several kinds, so among the many thin wells of a campaign some always
        look alike by chance. Wells of many rows do not, so a new pattern shows on any plate.
        """
        cluster = novelty.cluster + 1
        group_rows = np.bincount(cluster, rows)[cluster] / np.bincount(cluster)[cluster]
        share = max(self.own_share, Campaigns.least_odds_share)
        factor = np.where(cluster > 0, share ** (1 / np.maximum(group_rows, 1)), 1)
        weighed = factor * novelty.chance
        return replace(novelty, chance=weighed / (weighed + 1 - novelty.chance))


@dataclass(frozen=True, eq=False)
class Earlier:
    """The campaign's earlier plates, as far as a new one needs them.

    Attributes
    ----------
    given, controls
        For each example well, whether its class was given and not called, and whether it was given
        by a plate map. The others are called again with the new plate.
    is_alike
        Whether there are several plates, each class has lain in much the same place on all, and
        its wells differ little.
    untidy
        How many wells were mixed, how many multiple, and how many neither.
    conditions
        The names of the conditions that have a call.
    well_conditions, well_proba, well_novelty, well_given
        For each well that speaks for a condition: that condition's place in `conditions`, the
        well's probabilities of the classes and of being novel, and whether its class was given.
    """

    given: Flags
    controls: Flags
    is_alike: bool = False
    untidy: Ints = field(default_factory=partial(np.zeros, 3, np.int64))
    conditions: tuple[str, ...] = ()
    well_conditions: Ints = field(default_factory=partial(np.zeros, 0, np.int64))
    well_proba: Floats = field(default_factory=partial(np.zeros, (0, 0)))
    well_novelty: Floats = field(default_factory=partial(np.zeros, 0))
    well_given: Flags = field(default_factory=partial(np.zeros, 0, bool))

    @property
    def wells(self) -> int:
        """How many wells the earlier plates have had to call."""
        return int(self.untidy.sum())

    def pooled_with(
        self,
        conditions: Sequence[str],
        proba: Floats,
        novelty: Floats,
        told: Flags,
        given: Flags,
        sets: Ints,
    ) -> PooledCalls:
        """`pool_calls` of a new plate, with the earlier wells as further replicates.

        `conditions` has the names of the plate's first `sets`.
        """
        wanted = {name: place for place, name in enumerate(conditions)}
        places = np.array([wanted.get(name, -1) for name in self.conditions], np.int64)
        wells = np.flatnonzero(places[self.well_conditions] >= 0)
        if not len(wells):
            return pool_calls(proba, novelty, told, given, sets)
        earlier_sets = places[self.well_conditions[wells]]
        new_classes = proba.shape[1] - self.well_proba.shape[1]
        pooled = pool_calls(
            np.vstack([proba, np.pad(self.well_proba[wells], ((0, 0), (0, new_classes)))]),
            np.concatenate([novelty, self.well_novelty[wells]]),
            np.concatenate([told, np.ones(len(wells), bool)]),
            np.concatenate([given, self.well_given[wells]]),
            np.concatenate([sets, earlier_sets]),
        )
        return replace(
            pooled,
            disagrees=pooled.disagrees[: len(sets)],
            if_sound=pooled.if_sound[: len(sets)],
            harms=pooled.harms * ~np.isin(np.arange(len(pooled.harms)), earlier_sets),
        )
