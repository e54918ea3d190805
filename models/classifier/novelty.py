"""Each well's chance of being of no named class, from all the blocks that it has."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, logit

from ..constants import Groups, Shared
from ..stats import estimate_share
from ..stats.arrays import Flags, Floats, Ints, one_hot
from .mixture import Means, Mixture, size_factor
from .odds import soften
from .store import Summary


@dataclass(frozen=True, eq=False)
class Novelty:
    """Arrays have an entry for each well.

    Attributes
    ----------
    chance
        The chance of being of no named class. It is 0 for a well that is labelled or unseen.
    atypical
        The chance of being of no named class, or else an unusual form of one.
    cluster
        Wells that look alike share this number. It is -1 for a well that is like no other.
    sureness
        The chance that the well belongs with the others of its `cluster`.
    pending
        For each further block, the chance that it would set a well apart from its `cluster`, as
        it has set others apart. It is 0 for the wells that have the block.
    distance, breadth, between, noise, dimensions
        The usual squared distances between neighbouring classes and between forms of one, the
        variances between and within wells, and their effective dimensions, in the pattern block.
    """

    chance: Floats
    atypical: Floats
    cluster: Ints
    sureness: Floats
    pending: Mapping[str, Floats]
    distance: float = Groups.distance
    breadth: float = 0.0
    between: float = 0.0
    noise: float = 1.0
    dimensions: float = Groups.dimensions

    @classmethod
    def unknown(cls, wells: int) -> "Novelty":
        """That of a plate which has shown no cells yet."""
        return cls(np.zeros(wells), np.zeros(wells), np.full(wells, -1), np.zeros(wells), {})

    def of_first(self, count: int) -> "Novelty":
        """The same for the first so many wells."""
        return replace(
            self,
            chance=self.chance[:count],
            atypical=self.atypical[:count],
            cluster=self.cluster[:count],
            sureness=self.sureness[:count],
            pending={name: doubt[:count] for name, doubt in self.pending.items()},
        )

    def information(self, rows: NDArray) -> Floats:
        """The information, as `odds` defines it, in so many rows about whether a well is novel."""
        ratio = self.distance * rows / ((self.between + self.breadth) * rows + self.noise)
        return 2 * soften(np.log1p(ratio) ** 2 / (2 / self.dimensions) / 2)

    def hidden(self, rows: NDArray) -> Floats:
        """The risk that a well of so many rows is of an unnamed class which does not show yet.

        Where a class's wells differ by much of the distance between classes, another class can lie
        among them. It stays hidden with the chance exp(−information / 2).
        """
        overlap = min(self.between / self.distance, 1)
        return Groups.hidden_risk * overlap * np.exp(-self.information(rows) / 2)

    def is_thin(self, rows: NDArray) -> Flags:
        """Whether so many rows are too few to group a well by.

        Two wells of one class lie 2 × noise / rows apart by sampling alone. While that is further
        than neighbouring classes lie, a group may hold two classes and show no sign of it.
        """
        return 2 * self.noise > rows * min(self.distance, Groups.distance)

    def irreducible(self, rows: NDArray, chance: Floats) -> Floats:
        """The part of each well's `chance` that more rows than these would not remove.

        A group may lie where a weaker form of a class would, or a close new class. Only the share
        of that distance which is sampling noise can be imaged away.
        """
        lasting = (self.between + self.breadth) * rows
        return chance * lasting / (lasting + self.noise)

    def correlation(self, rows: NDArray) -> Floats:
        """The share of a well's scatter that more rows would not remove."""
        return self.between * rows / (self.between * rows + self.noise)


def find_novelty(
    summaries: Mapping[str, Summary],
    between: Mapping[str, float],
    labels: Ints,
    usable: Flags,
    *,
    lacks_a_class: bool = False,
) -> Novelty:
    """Fit the mixture to the pattern block, and then to each further block together with it.

    Parameters
    ----------
    summaries
        The blocks that have rows, the pattern's first.
    usable
        The wells that take part.
    lacks_a_class
        A class is known to be on the plate, but no labelled well shows it.
    """
    (pattern, first), *further = summaries.items()
    odds = Groups.odds * (Groups.dead_class_odds if lacks_a_class else 1)
    means, seen = Means.of(first, between[pattern]), usable & (first.counts > 0)
    if not seen.any():
        return Novelty.unknown(len(labels))
    free = seen & (labels < 0)
    mixture, grouped, alone, cluster, sureness = _fit(means, labels, seen, odds)
    chance, pending = 1 - (1 - grouped) * (1 - alone), {}
    for name, summary in further:
        has = seen & (summary.counts > 0)
        # A well can be held against its nearest class only if that class has the block too.
        comparable = np.ones(len(labels), bool)
        if mixture.named:
            classes = np.unique(labels[seen & ~free])
            comparable[seen] = np.isin(classes, labels[has])[mixture.nearest_class()]
        has &= ~free | comparable | (grouped > 0.5)
        if (has & free).sum() < 2:
            continue
        both = means.beside(Means.of(summary, between[name]))
        _, in_group, by_itself, finer, _ = _fit(both, labels, has, odds)
        chance = np.maximum(chance, (1 - (1 - in_group) * (1 - by_itself)) * comparable)
        pending[name], cluster = _subdivided(cluster, finer, has & free, grouped, in_group)
    for doubt in pending.values():
        chance, sureness = 1 - (1 - chance) * (1 - doubt), sureness * (1 - doubt)
    atypical = np.zeros(len(labels))
    atypical[seen] = mixture.memberships @ mixture.narrowed().unnamed()
    return Novelty(
        chance * free,
        np.maximum(chance, atypical) * free,
        cluster,
        sureness,
        {name: doubt * free for name, doubt in pending.items()},
        mixture.class_distance,
        mixture.breadth,
        means.between,
        first.noise,
        means.dimensions,
    )


def _fit(
    means: Means, labels: Ints, wells: Flags, odds: float
) -> tuple[Mixture, Floats, Floats, Ints, Floats]:
    """The mixture of these wells, and for all the wells what it says of them.

    That is the chance of being in a group that is a class of its own, the chance of being the only
    well of such a class, the cluster, and the chance of belonging to it.
    """
    given = one_hot(labels[wells], labels.max(initial=-1) + 1)
    mixture = Mixture.fit(means[wells], given[:, given.any(axis=0)], odds)
    grouped, alone, sureness = np.zeros((3, len(labels)))
    cluster, factors, free = np.full(len(labels), -1), mixture.alone(), labels[wells] < 0
    # How common such lone patterns are is learned from the plate.
    prior = float(Groups.odds * size_factor(1))
    share = estimate_share(
        factors[free], prior, Groups.alone_wells, rounds=Shared.rare_share_rounds, start=prior
    )
    alone[wells] = expit(factors + logit(share)) * free
    if len(mixture.sizes):
        members = mixture.memberships
        grouped[wells], sureness[wells] = members @ mixture.unnamed(), members.max(axis=1)
        cluster[wells] = np.where(alone[wells] > 0.5, -1, members.argmax(axis=1))
    return mixture, grouped, alone, cluster, sureness * (1 - alone)


def _subdivided(
    cluster: Ints, finer: Ints, has: Flags, grouped: Floats, in_group: Floats
) -> tuple[Floats, Ints]:
    """What a further block adds to the pattern's clusters: `Novelty.pending`, and new clusters.

    The wells that have the block stay in their cluster if they are of its largest part there, or
    of a named class. The others move to the cluster in which their like are the largest part, or
    to a new one. Groups with the same largest part become one, once most of their wells have the
    block.
    """
    pending, result = np.zeros(len(cluster)), cluster.copy()
    moved, home = np.zeros(len(cluster), bool), {}
    for number in np.unique(cluster[has & (cluster >= 0)]):
        here = cluster == number
        tested = here & has & (finer >= 0)
        if not tested.any():
            continue
        if grouped[here].mean() > 0.5:
            largest = np.bincount(finer[tested]).argmax()
            apart = 1.0 * (finer != largest)
            if 2 * tested.sum() > here.sum():
                result[here] = home.setdefault(largest, number)
        else:
            apart = np.maximum(in_group - grouped, 0)
        # One well more is counted, as of the cluster itself, so that one or two prove little.
        pending[here & ~has] = apart[tested].sum() / (tested.sum() + 1)
        moved |= tested & (apart > 0.5)
    result[moved] = [home.get(part, cluster.max() + 1 + part) for part in finer[moved]]
    return pending, result
