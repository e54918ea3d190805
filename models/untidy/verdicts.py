"""Which wells are untidy, the status that follows, and what more rows would settle."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..constants import Shared, Untidy
from ..stats.arrays import Flags, Floats, Ints


@dataclass(frozen=True, eq=False)
class Verdicts:
    """Arrays have an entry for each well.

    Attributes
    ----------
    mixed, multiple
        Whether the well has been shown to hold two populations, or cells with two locations.
    p_mixed, p_multiple
        The probabilities of the same. Zero for a well that is labelled or has shown nothing.
    foreign
        Whether its features lie outside the range between its pair, so it may be a new pattern.
    between
        Whether enough single cells have shown that they lie within that range.
    unprovable
        Whether it seems a blend of two classes whose own wells differ too much to show that.
    pairs
        Wells × 2: the two classes of a mixed or multiple well.
    rows
        The cells and, where cells could not be told apart, the fields that this rests on.
    cells
        The single cells that have been measured.
    slight
        Whether the rows are so few that one odd field could have decided.
    """

    mixed: Flags
    multiple: Flags
    p_mixed: Floats
    p_multiple: Floats
    foreign: Flags
    between: Flags
    unprovable: Flags
    pairs: Ints
    rows: Ints
    cells: Ints
    slight: Flags

    def statuses(
        self, novelty: Floats, novel: Flags, cluster: Ints, in_kept_group: Flags | bool = False
    ) -> dict[str, Flags]:
        """The wells that have each status, in order of precedence.

        Parameters
        ----------
        novelty, novel
            Each well's chance of being of no named class, and whether it is taken to be.
        cluster
            A number that look-alike wells share, or -1.
        in_kept_group
            The wells of groups that a person saw while naming others. A few cells of a class
            without a name easily pass for a blend of two that have just been given one.
        """
        size = len(novel)
        own_class = self._own_class(novelty, cluster) | in_kept_group
        multiple = (
            self.multiple[:size] & ~(self.foreign[:size] & novel) | novel & self.between[:size]
        )
        multiple &= ~own_class
        suspect = (self.p_mixed + self.p_multiple)[:size] > Untidy.suspect
        return {
            "mixed": self.mixed[:size] & (~own_class | (self.p_mixed[:size] > Untidy.plain)),
            "multiple": multiple,
            "novel": novel,
            "uncertain": suspect & ~own_class,
        }

    def _own_class(self, novelty: Floats, cluster: Ints) -> Flags:
        """The wells that look so alike that they are more likely a class than each a blend.

        But blends that share a strong pattern look alike too. So a well stays one if its cells lie
        between its pair, the plate has untidy wells besides, and its group is nearer in size to a
        lone well than to a class.
        """
        size = len(cluster)
        doubted = (novelty > 1 - Shared.called) & (cluster >= 0)
        fellows = np.bincount(cluster + 1, doubted)[cluster + 1]
        grouped = doubted & (fellows >= Untidy.class_wells)
        named = np.unique(cluster[(cluster >= 0) & ~doubted], return_counts=True)[1]
        if not len(named) or np.count_nonzero(self._shown[:size] & ~grouped) < 2:
            return grouped
        is_small = fellows < (1 + np.median(named)) / 2
        return grouped & ~(self.between[:size] & is_small)

    @property
    def _shown(self) -> Flags:
        """The wells that are flagged on ample evidence."""
        return (self.mixed | (self.multiple & ~self.foreign)) & ~self.slight

    def misjudged(self, cluster: Ints) -> Flags:
        """The wells of clusters that are mostly flagged, but as no one pair of classes.

        Wells that are really untidy and look alike hold the same two classes. These are rather of
        a class whose controls were not typical of it.
        """
        flagged, found = self.p_mixed + self.p_multiple > 0.5, np.zeros(len(cluster), bool)
        sizes = np.bincount(cluster[flagged & (cluster >= 0)])
        for number in np.flatnonzero(sizes >= Untidy.misjudged_wells):
            members = (cluster == number) & (self.rows > 0)
            commonest = np.unique(self.pairs[members & flagged], axis=0, return_counts=True)[
                1
            ].max()
            found |= members & (
                members.sum() / 2 < sizes[number] and commonest <= sizes[number] / 2
            )
        return found

    @cached_property
    def doubt(self) -> Floats:
        """The chance that the well's flag, or its lack of one, is wrong, if images can tell."""
        flags = [self.mixed, self.multiple]
        untidy = self.p_mixed + self.p_multiple
        doubt = np.select(flags, [1 - self.p_mixed, 1 - self.p_multiple], untidy)
        doubt = np.where(
            self.slight & (untidy > 0.5), np.maximum(doubt, Untidy.slight_doubt), doubt
        )
        return doubt * ~self.unprovable

    def gain(self, wells: Ints, more_rows: Floats) -> Floats:
        """The wrong answers that so many more rows would save, by a right flag or the lack of one.

            gain = risk × (1 − 2^−Δn)

        With the chance p of being untidy, passing a well over costs a = p × `Untidy.miss_cost`, and
        flagging it costs b = 1 − p. The risk is their smooth minimum, ab / (a + b). Each cell of a
        mixed well is of the other population half of the time, so each independent row halves the
        chance that the truth stays hidden. A well's n rows have the correlation ρ, and Δn is the
        rise in their effective number, n / (1 + (n − 1) ρ).
        """
        rows = self.rows[wells]

        def settled(alike: float) -> Floats:
            before, after = (n / (1 + (n - 1) * alike) for n in (rows, rows + more_rows))
            return 1 - 0.5 ** (after - before)

        p_mixed = self.p_mixed[wells]
        if_mixed = p_mixed / np.maximum(p_mixed + self.p_multiple[wells], 1e-12)
        share = if_mixed * settled(Untidy.alike * Untidy.split_alike)
        share = share + (1 - if_mixed) * settled(Untidy.alike)
        untidy = np.where(self.mixed | self.multiple, 1 - self.doubt, self.doubt)[wells]
        missed = Untidy.miss_cost * untidy
        return share * missed * (1 - untidy) / (missed + 1 - untidy)

    def gain_of_cells(self, wells: Ints, more_cells: Floats, novelty: Floats) -> Floats:
        """What single cells add in an odd well, since only they tell a blend from a new pattern."""
        lacking = np.maximum(Untidy.enough_rows - self.cells[wells], 0)
        is_odd = np.maximum(novelty, self.p_multiple)[wells] * (self.rows[wells] > 0)
        return Untidy.odd_doubt * is_odd * np.minimum(more_cells, lacking) / np.maximum(lacking, 1)
