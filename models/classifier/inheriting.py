"""A plate's rows together with those of its campaign, for as long as the plate fits them."""

from collections.abc import Mapping
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from ..constants import Campaigns
from ..stats.arrays import Ints
from .earlier import Company
from .families import evenly
from .saved import SavedModel
from .shift import Centres, Shift, Wells
from .store import Store

StartCheck = Literal["untested", "passed", "failed"]


class Inheritance:
    """Estimates the plate's shift at each refit, and puts its rows beside the campaign's examples.

    Parameters
    ----------
    own
        The plate's own rows, the pattern block's first. They are what a plate that does not fit
        learns from.
    wells
        The plate's number of wells. The examples follow them.
    """

    def __init__(self, start: SavedModel, own: Mapping[str, Store], wells: int) -> None:
        self._own = own
        self._wells = wells
        earlier_wells = start.earlier.wells if start.earlier else 0
        self.company = Company(own_share=wells / (wells + earlier_wells))
        self._blocks = {block.name: block for block in start.blocks if block.name in own}
        self._centres = {}
        for name, block in self._blocks.items():
            size = len(start.example_classes)
            examples = Wells.of(block.whitening, block.examples, block.example_wells, size)
            centres = Centres.empty(block.whitening, len(start.classes_))
            self._centres[name] = centres.with_plate(examples, start.example_classes)
        of_classes = (np.flatnonzero(start.example_classes == k) for k in start.trained)
        self._few = np.concatenate([evenly(wells, Campaigns.untidy_wells) for wells in of_classes])
        self._keys: dict[str, object] = {}
        self._stores = dict(own)
        self._added: dict[str, int] = {}
        self._moved: dict[str, tuple[NDArray[np.float32], Ints]] = {}
        self.shifts: dict[str, Shift] = {}
        """Each block's shift, as of the latest call of `stores`."""

    def stores(self, controls: Ints) -> Mapping[str, Store]:
        """The examples, and the plate's rows without its shift. A well that is no control is -1."""
        for name in self._blocks:
            own = self._own[name]
            if self._keys.get(name) != (key := (own.due, controls.tobytes())):
                self._keys[name] = key
                self._begin(name, controls)
            self._add(name, len(own.values))
            self._stores[name].fields[: self._wells] = own.fields[: self._wells]
        return self._stores

    def check(self, controls: Ints) -> StartCheck:
        """Whether the plate's classes lie where the campaign's do, once it has shown enough.

        If they lie near, but not in much the same places, only controls can test the calls.
        """
        self.stores(controls)
        name, own = next(iter(self._own.items()))
        if name not in self.shifts or len({*own.wells[: own.due]}) < Campaigns.least_wells:
            return "untested"
        shift = self.shifts[name]
        if not shift.fits:
            return "failed"
        is_tested = shift.misfit <= Campaigns.alike_misfit or (controls >= 0).any()
        return "passed" if is_tested else "untested"

    def for_the_controls(self, controls: Ints) -> float:
        """The log Bayes factor that the campaign's calls of the controls give for the plate map."""
        name = next(iter(self._own))
        if self.check(controls) == "failed" or name not in self.shifts:
            return 0.0
        return max(self.shifts[name].agreement, 0.0)

    def _begin(self, name: str, controls: Ints) -> None:
        block = self._blocks[name]
        own = self._own[name]
        few = np.isin(block.example_wells, self._few)
        rows = block.examples[few]
        if own.due:
            values, wells = own.rows(own.due)
            plate = Wells.of(block.whitening, values, wells, self._wells)
            self.shifts[name] = self._centres[name].shift_of(plate, controls)
            rows = block.whitening.moved(rows, self.shifts[name].offset)
        self._moved[name] = rows, block.example_wells[few]
        store = self._stores[name] = Store(name, len(own.counts), is_further=own.is_further)
        examples = self._wells + block.example_wells
        store.inherit(block.columns, block.examples, examples, block.copies)
        self._added[name] = 0
        self._add(name, own.due)
        store.refit_no_more()

    def examples(self, name: str, controls: Ints) -> tuple[NDArray[np.float32], Ints]:
        """The rows of a few sure wells of each class as they would be on this plate, and wells."""
        self.stores(controls)
        return self._moved[name]

    def _add(self, name: str, until: int) -> None:
        own = self._own[name]
        fields = range(self._added[name], until)
        if not fields:
            return
        values = self.shifts[name].removed_from(np.concatenate(own.values[fields.start : until]))
        ends = np.cumsum([len(own.values[field]) for field in fields])
        for field, rows in zip(fields, np.split(values, ends[:-1]), strict=True):
            self._stores[name].add(own.wells[field], own.columns, rows, own.copies_of(field))
        self._added[name] = until
