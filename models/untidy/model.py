"""Compares four hypotheses for each well by their Bayes factors.

A well is clean (one class), mixed (two populations of cells), multiple (two locations in the same
cells, which looks like a blend of two classes) or some other pattern.
"""

from collections import defaultdict

import numpy as np
from numpy.typing import NDArray

from ..blocks import Block
from ..constants import Campaigns, Untidy
from ..stats import RefitSchedule, estimate_shares
from ..stats.arrays import Flags, Floats, Ints, softmax
from .prototypes import Prototypes
from .verdicts import Verdicts

CLEAN, MIXED, MULTIPLE, OTHER = range(4)
_SHARES = np.array(Untidy.shares)


class UntidyModel:
    """Finds the mixed and multiple wells of a plate as its fields arrive.

    A field counts once: by its single cells if they can be scored, or else as one row. Reading a
    result never changes a later one. Call `refit` whenever `due` is true.

    Attributes
    ----------
    cells
        Each well's rows in the block of single cells.
    """

    def __init__(self, wells: int) -> None:
        self._fields: list[dict[int, dict[bool, Block]]] = [defaultdict(dict) for _ in range(wells)]
        self._schedules = {kind: RefitSchedule(Untidy.growth) for kind in (False, True)}
        self._prototypes: dict[bool, Prototypes] = {}
        self._prior_counts = Untidy.usual_wells * np.array(Untidy.usual)
        self._examples: dict[bool, tuple[NDArray[np.float32], Ints]] = {}
        self._classes = self._first = self._second = np.zeros(0, int)
        self._logs = np.zeros((wells, 4))
        self._pairs = np.zeros((wells, 2, 2), int)
        self._rows, self._seen_fields, self.cells = np.zeros((3, wells), int)
        self._labelled, self._foreign, self._between = np.zeros((3, wells), bool)
        self._distinct = np.ones((1, 1), bool)
        self._verdicts: Verdicts | None = None

    @property
    def due(self) -> bool:
        """Whether the data have grown enough for the classes to be learned afresh."""
        return any(schedule.is_due for schedule in self._schedules.values())

    def add(self, well: int, field: int, block: Block) -> None:
        """Weigh a well again with one more block: the pattern's or the nuclei's."""
        if not len(block):
            return
        self._fields[well][field][block.per_cell] = block
        self._schedules[block.per_cell].count += 1
        self.cells[well] += len(block) * block.per_cell
        self._weigh(well)

    def inherit(self, per_cell: bool, values: NDArray[np.float32], wells: Ints) -> None:
        """Keep the rows of an earlier plate's example wells as further training data."""
        self._examples[per_cell] = values, len(self._fields) + wells

    def inherit_shares(self, mixed: int, multiple: int, clean: int) -> None:
        """Let so many wells of earlier plates count towards the prior shares."""
        weight = min(Campaigns.share_wells / max(mixed + multiple + clean, 1), 1)
        self._prior_counts += weight * np.array([clean, mixed, multiple, 0])

    def set_labelled(self, well: int, labelled: bool) -> None:
        """A well whose class is given is never flagged."""
        self._labelled[well] = labelled
        self._weigh(well)

    def forget_flags(self, wells: Flags | None = None) -> None:
        """Take these wells, or all, to be clean until the next `refit`.

        The wells of a class that is new, or poorly known, may have passed for blends, and so could
        never have taught it.
        """
        self._rows[... if wells is None else wells], self._verdicts = 0, None

    def refit(self, calls: Ints, distinct: Flags, example_classes: Ints | None = None) -> None:
        """Learn the classes from `training_calls` and any examples, and weigh all wells again.

        Parameters
        ----------
        distinct
            Classes × classes: whether a well halfway between two lies clearly outside both. If
            not, a well that seems to be their blend is not flagged, but stays in doubt.
        """
        before, self._distinct = self.verdicts(), distinct
        calls = np.where(before.p_mixed + before.p_multiple < 0.5, calls, -1)
        calls = calls if example_classes is None else np.concatenate([calls, example_classes])
        for schedule in self._schedules.values():
            schedule.refitted()
        training = {kind: self._training_rows(kind, calls) for kind in (False, True)}
        known = {
            kind: np.flatnonzero(np.bincount(calls[wells]) > 1)
            for kind, (_, wells) in training.items()
        }
        self._classes = max(known.values(), key=len)
        self._prototypes = {}
        for kind, (values, wells) in training.items():
            if len(self._classes) > 1 and np.array_equal(known[kind], self._classes):
                kept = np.isin(calls[wells], self._classes)
                classes = np.searchsorted(self._classes, calls[wells[kept]])
                self._prototypes[kind] = Prototypes.fit(values[kept], wells[kept], classes)
        first, second = np.triu_indices(len(self._classes), 1)
        # Classes whose single rows are often confused cannot be shown to share a well.
        apart = np.zeros(len(first), bool)
        for prototypes in self._prototypes.values():
            apart |= prototypes.separation(first, second) > Untidy.apart
        self._first, self._second = first[apart], second[apart]
        for well in range(len(self._fields)):
            self._weigh(well)

    def verdicts(self) -> Verdicts:
        """Every well's posterior, with the hypotheses' prior shares estimated on this plate."""
        if self._verdicts is None:
            free = (self._rows > 0) & ~self._labelled
            factors, foreign = softmax(self._logs[free]), self._foreign[free]
            # A well that may be a new pattern counts towards the share of other, not of multiple.
            factors[foreign, OTHER] += factors[foreign, MULTIPLE]
            factors[foreign, MULTIPLE] = 0

            usual = estimate_shares(
                factors,
                self._prior_counts,
                rounds=Untidy.share_rounds,
            )
            proba = softmax(self._logs + np.log(usual)) * free[:, None]
            # One atypical field must not flag a well, unless it has many rows.
            enough = (self._rows >= Untidy.enough_rows) | (
                (self._rows >= Untidy.few_rows) & (self._seen_fields >= 2)
            )
            flagged = enough & (proba[:, MIXED] + proba[:, MULTIPLE] > Untidy.flagged)
            two_places = proba[:, MULTIPLE] > proba[:, MIXED]
            provable = self._distinct[self._pairs[:, 1, 0], self._pairs[:, 1, 1]]
            self._verdicts = Verdicts(
                mixed=flagged & ~two_places,
                multiple=flagged & two_places & provable,
                p_mixed=proba[:, MIXED],
                p_multiple=proba[:, MULTIPLE],
                foreign=self._foreign & two_places,
                between=self._between & two_places & provable,
                unprovable=two_places & ~provable,
                pairs=self._pairs[np.arange(len(proba)), two_places.astype(int)],
                rows=self._rows.copy(),
                cells=self.cells.copy(),
                slight=(self._seen_fields < Untidy.slight_fields)
                & (self._rows < Untidy.slight_rows),
            )
        return self._verdicts

    def share(self, well: int) -> float:
        """The share of a mixed well's cells that belong to the first of its pair."""
        pair = np.searchsorted(self._classes, self._pairs[well, 0])
        parts = []
        for kind, blocks in self._evidence(well).items():
            prototypes = self._prototypes[kind]
            places = prototypes.place(np.concatenate([block.values for block in blocks]), well)
            parts.append(prototypes.likelihoods(places, pair[:1], pair[1:])[0][:, pair] + 1e-12)
        return float(
            estimate_shares(np.concatenate(parts), 0, rounds=Untidy.share_rounds, start=[0.5, 0.5])[
                0
            ]
        )

    def _training_rows(self, kind: bool, calls: Ints) -> tuple[NDArray[np.float32], Ints]:
        """The training rows, capped equally for each well with a call, and each row's well."""
        found = {
            well: np.concatenate(rows)
            for well in np.flatnonzero(calls[: len(self._fields)] >= 0).tolist()
            if (rows := [one[kind].values for one in self._fields[well].values() if kind in one])
        }
        if kind in self._examples and len(calls) > len(self._fields):
            values, wells = self._examples[kind]
            found |= {well: values[wells == well] for well in np.unique(wells).tolist()}
        if not found:
            return np.zeros((0, 0), np.float32), np.zeros(0, int)
        each = max(Untidy.most_rows // len(found), Untidy.least_rows)
        kept = [_thinned(rows, each) for rows in found.values()]
        return np.concatenate(kept), np.repeat(list(found), [len(rows) for rows in kept])

    def _evidence(self, well: int) -> dict[bool, list[Block]]:
        found = defaultdict(list)
        for blocks in self._fields[well].values():
            if kinds := blocks.keys() & self._prototypes.keys():
                found[max(kinds)].append(blocks[max(kinds)])
        return found

    def _weigh(self, well: int) -> None:
        self._verdicts = None
        self._rows[well] = self._seen_fields[well] = 0
        first, second = self._first, self._second
        if not len(first) or self._labelled[well] or not (evidence := self._evidence(well)):
            return
        logs = [0.0] * 5
        for kind, blocks in evidence.items():
            prototypes = self._prototypes[kind]
            rows = np.concatenate(
                [_thinned(block.values, Untidy.most_rows_a_field) for block in blocks]
            )
            cells = np.ones(len(rows)) if kind else np.array([block.cells for block in blocks])
            densities = prototypes.likelihoods(prototypes.place(rows, well), first, second)
            each = [
                np.log(one).sum(axis=0) for one in _explanations(*densities, first, second, cells)
            ]
            # Rows of a well are correlated, so the log-likelihoods are divided by the design effect
            # 1 + (n − 1) × intraclass correlation. The mixed hypothesis is discounted less, because
            # a shift that all the rows share cannot split them into two groups.
            repeats = prototypes.alike * (len(rows) - 1)
            worth, worth_of_split = 1 / (1 + repeats), 1 / (1 + Untidy.split_alike * repeats)
            single = max(one.max() for k, one in enumerate(each) if k != MIXED)
            for k, one in enumerate(each):
                logs[k] += (one - single) * (worth_of_split if k == MIXED else worth)
            self._rows[well] += len(rows)
            self._seen_fields[well] += len(blocks)
        tables = [np.ravel(table) for table in logs]
        logs = np.array([np.logaddexp.reduce(table) - np.log(len(table)) for table in tables])
        logs[CLEAN] = np.logaddexp(
            logs[CLEAN] + np.log(1 - Untidy.tinged), logs[-1] + np.log(Untidy.tinged)
        )
        self._logs[well] = logs[:-1]
        for k, table in enumerate((tables[MIXED], tables[MULTIPLE])):
            pair = table.argmax() % len(first)
            self._pairs[well, k] = self._classes[[first[pair], second[pair]]]
        kind = max(evidence)
        rows = np.concatenate([block.values for block in evidence[kind]])
        pair = np.searchsorted(self._classes, self._pairs[well, 1])
        within = self._prototypes[kind].overshoot(rows, pair) <= (
            Untidy.overshoot_cells if kind else Untidy.overshoot_fields
        )
        self._foreign[well] = not within and logs[MULTIPLE] > logs[CLEAN]
        self._between[well] = within and kind and len(rows) >= Untidy.enough_rows


def training_calls(proba: Floats, usable: Flags) -> Ints:
    """Each well's class, or -1 unless it is usable and stands for that class.

    The sure wells do, and at least the surer half. A class that resembles another has few sure
    wells, and with only its controls to go by, most of the rest would pass for blends.
    """
    calls = np.full(len(proba), -1)
    if proba.shape[1] < 2:
        return calls
    likeliest = proba.argmax(axis=1)
    for k in np.unique(likeliest[usable]):
        its = usable & (likeliest == k)
        least = min(Untidy.trusted, np.median(proba[its, k]))
        calls[its & (proba[:, k] >= least)] = k
    return calls


def _explanations(
    pure: Floats, both: Floats, other: Floats, first: Ints, second: Ints, cells: Floats
) -> list[Floats]:
    """Each row's density under every variant (class, pair, share) of each hypothesis.

    The order is clean, mixed, multiple, other, and last clean with a trace of a second pattern.
    """
    stray = Untidy.stray * np.mean([pure.mean(axis=1), both.mean(axis=(1, 2)), other], axis=0)
    one, two = pure[:, None, first], pure[:, None, second]
    share, cells = _SHARES[:, None], cells[:, None, None]
    # A field of several cells may hold both populations, and then often looks like a blend.
    blended = (1 - share**cells - (1 - share) ** cells) * cells / (cells + Untidy.blending_cells)
    both, tinged = both[:, 1:-1], both[:, [0, -1]]
    mingled = (1 - blended) * (share * one + (1 - share) * two) + blended * both
    # Clones grow in patches, and then each field holds one population however many cells it has.
    mixed = np.concatenate([mingled, (one + two) / 2], axis=1)
    return [
        pure + stray[:, None],
        mixed + stray[:, None, None],
        (1 - 2 * Untidy.pure) * both + Untidy.pure * (one + two) + stray[:, None, None],
        other + stray,
        tinged + stray[:, None, None],
    ]


def _thinned(rows: NDArray[np.float32], most: int) -> NDArray[np.float32]:
    return rows if len(rows) <= most else rows[np.arange(most) * len(rows) // most]
