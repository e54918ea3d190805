"""The results of a time course, gathered by each visit to a well."""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np

from ....models.blocks import Block
from ....models.expression import has_signal
from ...events import Measured
from ...ledger import FAILURES, SATURATED, Ledger
from ...ledger.outcomes import Outcomes


@dataclass
class WellVisit:
    """One visit to a well, with the results so far of all its fields.

    Attributes
    ----------
    times_s, blocks
        For each field, when its first exposure began, and its blocks by name.
    """

    well: int
    round: int
    results: list[Measured] = field(default_factory=list)
    times_s: dict[int, float] = field(default_factory=dict)
    blocks: dict[int, dict[str, Block]] = field(default_factory=dict)

    def add(self, ledger: Ledger, event: Measured) -> None:
        """Take in an image's result."""
        self.results.append(event)
        self.times_s.setdefault(event.field, ledger.progress.images[event.number].exposed_s)
        self.blocks.setdefault(event.field, {}).update((one.name, one) for one in event.blocks)

    @property
    def seconds(self) -> float:
        """When it was really taken: the mean over its fields."""
        return sum(self.times_s.values()) / len(self.times_s)

    @property
    def has_cells(self) -> bool:
        """Whether any of its rows has signal."""
        return any(has_signal(block).any() for event in self.results for block in event.blocks)

    @property
    def lit_share(self) -> float:
        """The share of its single cells that have signal. NaN without any."""
        cells = (
            next((b for b in one.values() if b.per_cell), None) for one in self.blocks.values()
        )
        flags = [has_signal(block) for block in cells if block]
        return float(np.concatenate(flags).mean()) if flags else np.nan

    @property
    def is_mostly_clipped(self) -> bool:
        """Whether so many fields were saturated that the rest are only its dimmest part."""
        clipped = {event.field for event in self.results if event.quality == SATURATED}
        usable = {event.field for event in self.results if any(event.blocks)}
        return len(clipped) > len(usable - clipped)

    def failure(self, ledger: Ledger) -> str:
        """Why it has no value, as a status."""
        outcomes = Outcomes(1)
        for event in self.results:
            outcomes.add(0, ledger.progress.channels[event.channel].role, event)
        if failures := outcomes.failures(np.ones(1, bool)):
            return failures[0][0]
        if self.lit_share == 0:
            return "not expressed"
        return "no value" if self.has_cells else "no cells"


def most_common(statuses: list[str]) -> str:
    """The status of a well none of whose visits has a value. A fault of the images comes first."""
    counts = Counter(statuses)
    return max(counts, key=lambda status: (status in FAILURES, counts[status]))
