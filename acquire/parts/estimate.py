"""What a goal believes. Every call that anyone sees comes from here."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ...models.constants import Shared
from ...models.stats.arrays import Flags, Floats
from ..ledger import Subject
from ..plan import name_key
from ..status import Status
from .results import ANSWER

CALLED = Shared.called
"""The least confidence of a well or a cell with the status `called`."""

ANSWERS = (Status.CALLED, Status.LABELLED, Status.MIXED, Status.MULTIPLE, Status.MEASURED)


@dataclass(frozen=True)
class Call:
    """What the model says of a subject."""

    name: str
    confidence: float


@dataclass(frozen=True)
class Group:
    """Novel wells that look alike: a candidate for a new class.

    Attributes
    ----------
    number
        Their `novel_group` in `calls.csv`. No other group of the session ever has it.
    wells
        The most typical first.
    core
        Those of them that surely belong together. Naming the group labels these.
    """

    number: int
    wells: tuple[str, ...]
    core: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Estimate:
    """A row for each subject, which is a well or a cell, and a column for each of `classes`.

    Attributes
    ----------
    proba, known
        Each class's probability, and whether the subject has a call. If not, they are its prior.
    status
        As in `calls.csv` or `cells.csv`.
    counts, more
        Further columns of the table, which stand before the probabilities and after them.
    novelty
        The chance of being of none of the `classes`, which `proba` leaves aside.
    groups
        The novel wells, by what they look like.
    listed
        The subjects that are listed for following up, if the goal keeps such a list.
    unnamed
        The call, if there is one, that says only that a subject is not of the first class.
    """

    subjects: Sequence[Subject]
    classes: tuple[str, ...]
    proba: Floats
    known: Flags
    status: NDArray[np.str_]
    counts: Mapping[str, Any] = field(default_factory=dict)
    more: Mapping[str, Any] = field(default_factory=dict)
    novelty: Floats | float = 0.0
    groups: tuple[Group, ...] = ()
    listed: Flags | None = None
    unnamed: str | None = None

    @cached_property
    def rows(self) -> dict[Subject, int]:
        """Each subject's row."""
        return {subject: row for row, subject in enumerate(self.subjects)}

    @cached_property
    def confidence(self) -> Floats:
        """The chance that each subject's call is right."""
        return self.proba.max(axis=1, initial=0) * (1 - self.novelty)

    @cached_property
    def _groups_by_well(self) -> dict[str, Group]:
        return {well: group for group in self.groups for well in group.wells}

    def group_with(self, well: str) -> Group | None:
        """A novel well's group, which may hold it alone."""
        return self._groups_by_well.get(well)

    def group_of(self, well: str) -> Group | None:
        """The group that a novel well shares with others, if it does."""
        group = self.group_with(well)
        return group if group and group.wells[1:] else None

    def call(self, subject: Subject) -> Call | None:
        """A subject's call, if it has one and there is another class that it could have had."""
        row = self.rows.get(subject)
        if row is None or not self.known[row] or len(self.classes) < 2:
            return None
        return Call(self.classes[self.proba[row].argmax()], float(self.confidence[row]))

    def matches(self, call: str, truth: str) -> bool:
        """Whether a call is right. The `unnamed` one is, for any class but the first."""
        is_other = call == self.unnamed and name_key(truth) != name_key(self.classes[0])
        return is_other or name_key(call) == name_key(truth)

    def table(self, keys: Sequence[str] = ("well",)) -> pd.DataFrame:
        """A row for each subject, named by the first of its well, field and cell."""
        proba = np.where(self.known[:, None], self.proba, np.nan)
        calls = zip(self.proba, self.known, strict=True)
        return pd.DataFrame(
            {
                **{key: [subject[k] for subject in self.subjects] for k, key in enumerate(keys)},
                "call": [self.classes[row.argmax()] if known else None for row, known in calls],
                "confidence": np.where(self.known, self.confidence, np.nan),
                "status": self.status,
                **self.counts,
                **{f"p_{name}": proba[:, k] for k, name in enumerate(self.classes)},
                **self.more,
            }
        )

    def answers(self) -> Counter[str]:
        """How many subjects have an `ANSWER`, and the statuses of the rest, without controls."""
        answered = np.isin(self.status, ANSWERS)
        if self.listed is not None:  # Being unlike every control is what they are listed for.
            answered |= self.listed & (self.status == Status.NOVEL)
        return Counter(
            np.where(answered, ANSWER, self.status)[self.status != Status.CONTROL].tolist()
        )


@dataclass(frozen=True, eq=False)
class Numbers:
    """A readout's main answers, for scoring: the EC50s, or else the conditions' or wells' values.

    Attributes
    ----------
    values, errors
        NaN where none is given, and the standard errors.
    units
        If the values are logarithms of EC50s, their units.
    """

    subjects: Sequence[Any]
    values: Floats
    errors: Floats
    units: Sequence[str] | None = None
