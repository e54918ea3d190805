"""Cells in wells in classes, of which some have no name.

A well's mean lies about its class's centre with the variance `between` + `sampling`. A class with
labelled wells is *named*, and any other set of wells that look alike is a *group*. A group is
either a class without a name, or just a part of a named one. Its squared distance d² from the
nearest class decides, through a Student's t on ln d²:

    a part of that class:   d² ≈ blur + split × sampling + variant × between + weakening
    a class of its own:     d² ≈ blur + the distance between neighbouring classes

`blur` is the error of the two centres. The next two terms are there because a group is chosen for
its distance: even one round cloud of wells has two halves that lie apart.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import pdist
from scipy.special import expit, logit, ndtri

from ..constants import Groups
from ..stats.arrays import Flags, Floats, Ints, one_hot, pair_distances, softmax
from .degradation import Degradation
from .odds import soften
from .store import Summary

_QUANTILES = ndtri((np.arange(Groups.quantiles) + 0.5) / Groups.quantiles)
"""Equally likely values of a standard normal, over which a new class's distance is averaged."""


@dataclass(frozen=True, eq=False)
class Means:
    """Wells as points. All variances are summed over the features.

    Attributes
    ----------
    sampling
        The variance of each well's mean that comes from its having only so many rows.
    between
        The variance between the wells of a class.
    dimensions
        The effective number of independent directions in which wells scatter.
    degradation
        What a softer focus and less light do to these wells, if that is known.
    """

    values: Floats
    sampling: Floats
    between: float
    dimensions: float
    degradation: Degradation | None = None

    @classmethod
    def of(cls, summary: Summary, between: float) -> "Means":
        """A block's wells. Some classes scatter more than others, so each has its own variance."""
        rows = np.maximum(summary.counts, 1)
        noise = (summary.squares + Groups.noise_rows * summary.noise) / (
            rows - 1 + Groups.noise_rows
        )
        # The participation ratio of the scatter, which one class's own directions make smaller.
        evenness = (summary.scatter**2).sum() / summary.noise**2
        dimensions = 1 / (min(evenness, 1) + 1 / Groups.dimensions)
        # Rows have unit length, so a larger variance only comes of correcting for overfitting.
        return cls(
            summary.means, noise.clip(max=1) / rows, between, dimensions, summary.degradation
        )

    def beside(self, other: "Means") -> "Means":
        """The same wells with the features of both blocks, on the scale of one."""
        return Means(
            np.hstack([self.values, other.values]) / np.sqrt(2),
            (self.sampling + other.sampling) / 2,
            (self.between + other.between) / 2,
            min(self.dimensions, other.dimensions),
            self.degradation,
        )

    def __getitem__(self, wells: Flags | Ints) -> "Means":
        degradation = self.degradation and self.degradation[wells]
        return replace(
            self, values=self.values[wells], sampling=self.sampling[wells], degradation=degradation
        )


class Mixture:
    """The named classes, and after them the groups, fitted to the wells that belong to each.

    Parameters
    ----------
    given
        Wells × named classes: one-hot for a labelled well, and zero for any other.
    members
        Wells × components: the chance that each well belongs to each.
    odds
        The prior odds that a group of full size is a class of its own.
    batch_share
        The share of the between-well variance that a batch of like wells has in common.
    """

    def __init__(
        self,
        wells: Means,
        given: Floats,
        members: Floats,
        odds: float,
        batch_share: float = Groups.least_batch_share,
    ) -> None:
        self.wells = wells
        self.given = given
        self.members = members
        self.batch_share = batch_share
        self._odds = odds
        self.named, self.sizes = given.shape[1], members.sum(axis=0)
        mass = members / (wells.between + wells.sampling)[:, None]
        self._weights = mass / np.maximum(mass.sum(axis=0), 1e-12)
        self._centres = self._weights.T @ wells.values
        self._blur = (wells.between + wells.sampling) @ self._weights**2
        self._well_sd = np.sqrt(2 / wells.dimensions)  # That of the logarithm of a χ² variable.
        self._distances = pair_distances(self._centres @ self._centres.T)
        self._apart = self._distances - self._blur[:, None] - self._blur

    @classmethod
    def fit(cls, wells: Means, given: Floats, odds: float) -> "Mixture":
        """Cut the unlabelled wells into too many groups, and merge those that do not differ."""
        seeded = _to_seed(wells, given)
        some, labels = wells[seeded], given[seeded]
        free, groups = ~labels.any(axis=1), np.full(len(seeded), -1)
        if free.sum() > 1:
            tree = linkage(pdist(some.values[free]), "ward")
            seed_wells = max(Groups.seed_wells * _plate_scale(len(given)), 2)
            groups[free] = fcluster(tree, max(free.sum() // seed_wells, 2), "maxclust") - 1
        members = np.hstack([labels, one_hot(groups, groups.max() + 1)])
        batch_share = cls(some, labels, members, odds)._usual_batch_share()
        mixture = cls(some, labels, members, odds, batch_share)
        for _ in range(Groups.rounds):
            mixture = mixture._merged()._reassigned()
        if len(seeded) < len(given) and len(mixture.sizes):
            centres = mixture._centres
            away = (centres**2).sum(axis=1) - mixture._blur - 2 * wells.values @ centres.T
            members = one_hot(away.argmin(axis=1), len(centres))
            members[seeded] = mixture.members
            mixture = cls(wells, given, members, odds, batch_share)
        elif len(seeded) < len(given):
            mixture = cls(wells, given, given, odds)
        return mixture

    def _usual_batch_share(self) -> float:
        """What the groups lie beyond their nearest classes, over the between-well variance.

        Most groups are parts of named classes, so their median shows how far a part may lie.
        """
        named = self.named
        if not named or len(self.sizes) == named or self.wells.between <= 0:
            return Groups.least_batch_share
        beyond = (self._unexplained - self._as_parts)[named:, :named].min(axis=1)
        share = self.batch_share + np.median(beyond) / self.wells.between
        return float(np.clip(share, Groups.least_batch_share, 1))

    @cached_property
    def class_distance(self) -> float:
        """The usual squared distance from a class to its nearest neighbour.

        Each class shows what that distance would have been if it had had no controls. Two
        neighbours show the same one, so each counts as a half.
        """
        logs = np.log(self._neighbours)
        total = Groups.distance_weight * np.log(Groups.distance) + logs.sum() / 2
        return float(np.exp(total / (Groups.distance_weight + len(logs) / 2)))

    @cached_property
    def _neighbours(self) -> Floats:
        """The distance to the nearest other of each named class, and of each plainly new one."""
        named, apart = self.named, self._apart
        if named < 2:
            return np.zeros(0)
        apart = np.where(np.eye(len(apart)), np.inf, apart.clip(Groups.least_distance))
        to_named = apart[:, :named].min(axis=1)
        plain = (to_named > Groups.plain * np.median(to_named[:named])) & (self.sizes > 2)
        plain[:named] = True
        return apart[plain][:, plain].min(axis=1)

    @cached_property
    def breadth(self) -> float:
        """How far weaker and stronger forms of a class lie from its controls.

        Controls cannot show that. But a plate that is divided into few classes, such as the two
        ends of a response, means each of them broadly.
        """
        if len(distances := self._neighbours) < 2:
            return Groups.breadth * Groups.distance
        return Groups.breadth * float(np.median(distances)) / (len(distances) - 1)

    @cached_property
    def _as_variants(self) -> Floats:
        """The squared distance between parts of one class that no number of rows would remove."""
        named, count = self.named, len(self.sizes)
        # Controls lie in the midst of their class, whereas two groups can lie on opposite sides.
        is_group = np.arange(count) >= named
        return self.batch_share * self.wells.between * (1 + np.outer(is_group, is_group))

    def _weakening(self, distances: Floats) -> Floats:
        """Points × components: the part of each squared distance that a weaker form explains.

        A weaker form of a class lies on the way to the next one. By the law of cosines, a point
        has gone the share t = (d² + D² − e²) / 2D² of that way, where d, e and D are the distances
        from it to the class, from it to the next, and between the two. That explains t²D², up to
        the class's `breadth`. `distances` must be free of blur.
        """
        named, explained = self.named, np.zeros(distances.shape)
        if named > 1:
            classes = np.where(np.eye(named), np.inf, self._apart[:named, :named])
            between = classes.min(axis=1).clip(Groups.least_distance)
            to_next = distances[:, classes.argmin(axis=1)]
            shares = ((distances[:, :named] + between - to_next) / (2 * between)).clip(0)
            explained[:, :named] = np.minimum(shares**2 * between, self.breadth)
        return explained

    @cached_property
    def _unexplained(self) -> Floats:
        """The squared distances between components, less what `_weakening` explains."""
        return np.maximum(self._distances - self._weakening(self._apart), 0)

    def narrowed(self) -> "Mixture":
        """The same wells and groups, if no class had weaker or stronger forms."""
        narrow = self._with(self.members)
        narrow.breadth, narrow._left_out, narrow._by_images = 0.0, self._left_out, self._by_images
        return narrow

    def unnamed(self) -> Floats:
        """Each component's chance of being a class without a name."""
        groups = np.arange(self.named, len(self.sizes))
        if not self.named:
            return np.ones(len(groups))
        nearest = self._ratios[groups, : self.named].argmin(axis=1)
        # A labelled well in a group's midst gives it a name, wherever that well's fellows lie.
        labelled = self.given.any(axis=1)
        distances, blur, _ = (part[labelled] for part in self._left_out)
        usual = (self.wells.between + self.wells.sampling)[labelled, None] + blur
        fits = student(np.log(np.maximum(distances / usual, 1)) / self._well_sd)
        # A well of few rows fits anywhere, so it counts only as far as it is more in than out.
        amidst = (self._by_images[labelled] * fits)[:, groups]
        amidst = np.maximum(2 * amidst - 1, 0)
        chance = expit(self._log_odds_of_class(groups, nearest)) * (1 - amidst).prod(axis=0)
        return np.concatenate([np.zeros(self.named), chance])

    def _log_odds_of_class(self, groups: Ints, nearest: Ints) -> Floats:
        """The log-odds that each group is not of the class of its nearest component.

        Two classes are each other's nearest however unlike they are. If they lie further apart than
        neighbours do, a third beside one is as likely to lie at the usual distance as at theirs.
        """
        log_odds = self._log_odds(groups, nearest, self.class_distance)
        if self.named != 2 or not self.breadth or self.class_distance <= Groups.most_distance:
            return log_odds
        either = np.logaddexp(log_odds, self._log_odds(groups, nearest, Groups.distance))
        is_beside = self._weakening(self._apart) < Groups.beside * self._apart
        return np.where(is_beside[groups, nearest], either - np.log(2), log_odds)

    def nearest_class(self) -> Ints:
        """For each well, the nearest of the named classes, of which there must be one."""
        centres = self._centres[: self.named]
        return ((centres**2).sum(axis=1) - 2 * self.wells.values @ centres.T).argmin(axis=1)

    def alone(self) -> Floats:
        """Each well's log Bayes factor for being the only one of its class."""
        wells, (distances, blur, _) = self.wells, self._left_out
        if not len(self.sizes):
            return np.full(len(distances), np.inf)
        scatter = (wells.between + wells.sampling)[:, None] + blur
        distances = distances - self._weakening(distances - scatter)
        at = np.arange(len(scatter)), (distances / scatter).argmin(axis=1)
        seen = distances[at], scatter[at], scatter[at], self._well_sd
        return self._log_factor(*seen, self.class_distance)

    @cached_property
    def memberships(self) -> Floats:
        """Wells × components: where each well belongs, by centres that it had no part in."""
        labelled, chances = self.given.any(axis=1), self._by_images.copy()
        chances[labelled] = 0
        chances[labelled, : self.named] = self.given[labelled]
        return chances

    @cached_property
    def _by_images(self) -> Floats:
        wells, (distances, blur, others) = self.wells, self._left_out
        excess = distances - blur
        excess -= excess.min(axis=1, keepdims=True, initial=np.inf)
        excess *= (wells.dimensions / (wells.between + wells.sampling) / 2)[:, None]
        return softmax(np.log(others) - 2 * soften(excess))

    @cached_property
    def _left_out(self) -> tuple[Floats, Floats, Floats]:
        """Wells × components, each without the well itself: squared distance, blur and size."""
        wells, weights = self.wells, self._weights
        squares = np.einsum("wd,wd->w", wells.values, wells.values)[:, None]
        distances = squares - 2 * wells.values @ self._centres.T + (self._centres**2).sum(axis=1)
        stretch = 1 / np.maximum(1 - weights, 1e-6) ** 2
        blur = self._blur - weights**2 * (wells.between + wells.sampling)[:, None]
        others = self.sizes - self.members
        # A component that holds no other well is no place for this one.
        distances = np.where(others < 0.5, 1e6, np.maximum(distances, 0) * stretch)
        return distances, np.where(others < 0.5, 0, blur.clip(0) * stretch), others.clip(1e-12)

    @cached_property
    def _as_parts(self) -> Floats:
        """The squared distance to be expected between two components that are of one class."""
        own = (
            self._blur
            + (Groups.split + Groups.halving / self.wells.dimensions)
            * (self.wells.sampling @ self._weights)
            / 2
        )
        return np.maximum(own[:, None] + own + self._as_variants, 1e-12)

    @cached_property
    def _ratios(self) -> Floats:
        return np.where(np.eye(len(self.sizes)), np.inf, self._unexplained / self._as_parts)

    def _log_odds(self, groups: Ints, others: Ints, median: float) -> Floats:
        """The log-odds that each of these groups is of another class than its counterpart."""
        usual, blur = self._as_parts[groups, others], self._blur[groups] + self._blur[others]
        spread = np.hypot(
            Groups.group_sd * self._well_sd,
            Groups.variant_sd * self._as_variants[groups, others] / usual,
        )
        factor = self._log_factor(self._unexplained[groups, others], usual, blur, spread, median)
        if degradation := self.wells.degradation:
            factor -= degradation.log_factor(self._weights[:, groups], self._weights[:, others])
        return factor + np.log(self._odds * size_factor(self.sizes[groups], len(self.given)))

    def _log_factor(
        self, distance: Floats, usual: Floats, blur: Floats, spread: Floats | float, median: float
    ) -> Floats:
        """The log Bayes factor of a squared distance, for a new class at about `median`."""
        new = np.log(blur[:, None] + median * np.exp(Groups.distance_sd * _QUANTILES))
        seen = np.log(np.maximum(distance, 1e-12))
        # Neither hypothesis is refuted by a distance that lies on the far side of it.
        as_new = (np.minimum(seen[:, None], new[:, -1:]) - new) / np.reshape(spread, (-1, 1))
        as_known = np.maximum(seen - np.log(usual), 0) / spread
        return np.log(student(as_new).mean(axis=1) / student(as_known))

    def _merged(self) -> "Mixture":
        """Each group joins its nearest component, if that is a like group or surely its class."""
        groups, into = np.arange(self.named, len(self.sizes)), np.arange(len(self.sizes))
        if len(into) < 2 or not len(groups):
            return self
        nearest = self._ratios[groups].argmin(axis=1)
        log_odds = self._log_odds_of_class(groups, nearest)
        joins = log_odds < logit(np.where(nearest < self.named, Groups.negligible, Groups.alike))
        grown = set()
        for at in np.argsort(self._ratios[groups, nearest], kind="stable"):
            group, other = groups[at], nearest[at]
            if joins[at] and group not in grown and into[other] == other:
                into[group] = other
                grown.add(other)
        members = self.members @ (into[:, None] == np.unique(into))
        return self._with(members)

    def _reassigned(self) -> "Mixture":
        """One step of expectation–maximisation. A group needs more than one well to last."""
        members = self.memberships
        kept = (members.sum(axis=0) > Groups.least_size) | (np.arange(len(self.sizes)) < self.named)
        return self._with(members[:, kept])

    def _with(self, members: Floats) -> "Mixture":
        return Mixture(self.wells, self.given, members, self._odds, self.batch_share)


def size_factor(sizes: Floats | float, wells: int = Groups.full_plate) -> Floats:
    """The factor on the prior odds for groups of these sizes, among so many wells."""
    full_size = max(Groups.full_size * _plate_scale(wells), Groups.least_full_size)
    return (np.clip(sizes, 1, full_size) / full_size) ** Groups.size_power


def _plate_scale(wells: int) -> float:
    """Among fewer wells a class has fewer, and the sizes that were set on full plates shrink."""
    return min(wells / Groups.full_plate, 1)


def student(t: Floats) -> Floats:
    """The density of Student's t for a log squared distance, over that at its peak."""
    return (1 + t**2 / Groups.tails) ** (-(Groups.tails + 1) / 2)


def _to_seed(wells: Means, given: Floats) -> Ints:
    """The wells among which groups are sought, which on a large plate are not all.

    Evenly spaced wells show the common classes, and those far from every control the rare ones.
    """
    free = np.flatnonzero(~given.any(axis=1))
    if len(free) <= Groups.most_seeded:
        return np.arange(len(given))
    half, values = Groups.most_seeded // 2, wells.values
    centres = (given.T @ values) / given.sum(axis=0)[:, None]
    if not len(centres):
        centres = np.zeros((1, values.shape[1]))
    to_class = ((centres**2).sum(axis=1) - 2 * values @ centres.T).min(axis=1)
    away = (to_class + np.einsum("wd,wd->w", values, values)) / (wells.between + wells.sampling)
    chosen = given.sum(axis=1) > 0
    chosen[free[np.argpartition(-away[free], half)[:half]]] = True
    chosen[free[np.arange(half) * len(free) // half]] = True
    return np.flatnonzero(chosen)
