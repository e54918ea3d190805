"""What a campaign's model holds beyond the rules and example wells of any saved model."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from ..stats.arrays import Flags, Floats, Ints
from .replicates import PooledCalls, pool_calls


@dataclass(frozen=True, eq=False)
class Earlier:
    """The campaign's earlier plates, as far as a new one needs them.

    Attributes
    ----------
    given, controls
        For each example well, whether its class was given and not called, and whether it was given
        by a plate map. The others are called again with the new plate.
    is_alike
        Whether there are several plates, and each class has lain in much the same place on all.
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
