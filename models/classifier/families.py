"""Sorts a campaign's plates into families, within which the classes look alike."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from ..constants import Campaigns
from ..stats import Whitening
from ..stats.arrays import Flags, Ints
from .shift import Centres, Shift, Wells


@dataclass(frozen=True, eq=False)
class BlockRows:
    """A plate's raw rows in one block, in the order of their `wells`, and any `Block.copies`."""

    values: NDArray[np.float32]
    wells: Ints
    copies: NDArray[np.float32] | None = None

    def ranks(self) -> Ints:
        """Each row's place among those of its well."""
        return np.arange(len(self.wells)) - np.searchsorted(self.wells, self.wells)


@dataclass(frozen=True, eq=False)
class PlateRows:
    """What one plate brings to a campaign. Classes are numbers, and -1 is none.

    Attributes
    ----------
    load
        Gives the rows of each block that has any. They are read anew each time, so that a large
        campaign never holds them all.
    labels, controls
        Each well's given class, and whether a plate map gave it.
    calls
        That class, or else the plate's own sure call.
    usable
        The wells that showed cells of one pattern, as far as is known.
    untidy
        Those that seemed to show two. They train nothing, but may turn out to be novel.
    """

    load: Callable[[], Mapping[str, BlockRows]]
    labels: Ints
    controls: Flags
    calls: Ints
    usable: Flags
    untidy: Flags


@dataclass(eq=False)
class Family:
    """Plates that fit each other: the shift of each one's blocks, by its place in the campaign."""

    centres: dict[str, Centres]
    shifts: dict[int, dict[str, Shift]] = field(default_factory=dict)


def largest_family(plates: Sequence[PlateRows], blocks: Sequence[str], classes: int) -> Family:
    """Each plate joins the first family that it fits, or begins one. Of equals, the first wins.

    So an odd first plate does not decide what the campaign looks like.
    """
    whitenings = _whitenings(plates, blocks)
    families: list[Family] = []
    for place, plate in enumerate(plates):
        wells = {}
        for name, rows in plate.load().items():
            if name in whitenings:
                kept = rows.ranks() < max(Campaigns.shift_rows // len(plate.labels), 1)
                values = rows.values[kept]
                found = Wells.of(whitenings[name], values, rows.wells[kept], len(plate.labels))
                wells[name] = Wells(found.means, found.counts * plate.usable)
        if blocks[0] not in wells:
            continue
        # A person's labels go to hard wells, which say little of how the plate lies.
        controls = np.where(plate.controls, plate.labels, -1)
        empty = Family({name: Centres.empty(one, classes) for name, one in whitenings.items()})
        for family in (*families, empty):
            shifts = {name: family.centres[name].shift_of(wells[name], controls) for name in wells}
            if shifts[blocks[0]].fits:
                family.shifts[place] = shifts
                for name, shift in shifts.items():
                    centres = family.centres[name]
                    family.centres[name] = centres.with_plate(
                        wells[name], plate.calls, shift.offset
                    )
                families += [empty] * (family is empty)
                break
    return max(families, key=lambda family: len(family.shifts), default=Family({}))


def evenly(indices: Ints, most: int) -> Ints:
    """At most so many of these, evenly spaced."""
    count = min(len(indices), max(most, 0))
    return indices[np.arange(count) * len(indices) // max(count, 1)]


def _whitenings(plates: Sequence[PlateRows], blocks: Sequence[str]) -> dict[str, Whitening]:
    """Each block's whitening, from some wells of every plate. Shifts hardly touch it."""
    samples: dict[str, list[BlockRows]] = {name: [] for name in blocks}
    first_well = 0
    for plate in plates:
        for name, rows in plate.load().items():
            shown = np.unique(rows.wells)
            share = Campaigns.sample_rows / len(plates) / len(rows.wells)
            kept = np.isin(rows.wells, evenly(shown, max(round(share * len(shown)), 1)))
            sample = BlockRows(rows.values[kept], first_well + rows.wells[kept], rows.copies)
            samples.get(name, []).append(sample)
        first_well += len(plate.labels)
    whitenings = {}
    for name, parts in samples.items():
        if parts:
            values = np.concatenate([part.values for part in parts])
            wells = np.unique(np.concatenate([part.wells for part in parts]), return_inverse=True)
            whitenings[name] = Whitening.fit(values, wells[1], latest_copies(parts))
    return whitenings


def latest_copies(parts: Sequence[BlockRows]) -> NDArray[np.float32] | None:
    """The copies of the last plate that has any. One plate's show what focus and light do."""
    return next((part.copies for part in parts[::-1] if part.copies is not None), None)
