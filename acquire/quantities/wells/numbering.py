"""The numbers of a session's groups. Each is given once, and stays with its wells."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np
from scipy.optimize import linear_sum_assignment


class GroupNumbers:
    """Remembers the wells that each number last stood for, also once its group has a name."""

    def __init__(self) -> None:
        self._wells: dict[int, frozenset[str]] = {}

    def keep(self, groups: Mapping[int, Collection[str]]) -> None:
        """From now on, these numbers belong to these wells."""
        self._wells |= {number: frozenset(wells) for number, wells in groups.items()}

    def of(self, groups: Sequence[Collection[str]]) -> list[int]:
        """Each group's number. This changes nothing.

        Groups and kept numbers are paired so that the sum of their Jaccard indices is largest. A
        pair must share more than half of the smaller set of wells. The other groups get numbers
        that have never been used, in the order given.
        """
        kept = list(self._wells)
        likeness = np.zeros((len(groups), len(kept)))
        columns_of = defaultdict(list)
        for column, number in enumerate(kept):
            for well in self._wells[number]:
                columns_of[well].append(column)
        for row, wells in enumerate(groups):
            for column in {column for well in wells for column in columns_of[well]}:
                likeness[row, column] = _likeness(self._wells[kept[column]], wells)
        pairs = zip(*linear_sum_assignment(likeness, maximize=True), strict=True)
        numbers = {row: kept[column] for row, column in pairs if likeness[row, column] > 0}
        new = [row for row in range(len(groups)) if row not in numbers]
        numbers |= {row: number for number, row in enumerate(new, max(kept, default=0) + 1)}
        return [numbers[row] for row in range(len(groups))]


def recorded_groups(calls: Mapping[str, Sequence[Any]]) -> dict[int, list[str]]:
    """The wells of each group in a logged table of calls."""
    groups: dict[int, list[str]] = {}
    for well, number in zip(calls["well"], calls.get("novel_group", ()), strict=False):
        if isinstance(number, int):
            groups.setdefault(number, []).append(well)
    return groups


def is_same_group(before: Collection[str], now: Collection[str]) -> bool:
    """Whether they share more than half of the smaller set of wells."""
    return 2 * len({*before} & {*now}) > min(len(before), len(now))


def _likeness(before: frozenset[str], now: Collection[str]) -> float:
    if not is_same_group(before, now):
        return 0.0
    return len(before.intersection(now)) / len(before.union(now))
