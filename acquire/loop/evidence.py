"""What the models are told: the measurements and labels that they should learn from."""

from collections.abc import Collection
from itertools import compress

import numpy as np
from numpy.typing import NDArray

from ...models.blocks import Block
from ...models.classifier import PlateModel, SavedModel
from ...models.features import Role
from ...models.screen import ScreenModel
from ...models.untidy import Expression, UntidyModel, trusted_calls, with_signal
from ..events import Labelled, Measured, Started
from ..plan import name_key
from .answers import Subject
from .outcomes import Outcomes
from .progress import FieldKey, excluded_wells


class Evidence:
    """Keeps every block of measurements, and feeds the plate's models.

    Cells without signal reach none of them, and a well that is junk or untidy is set aside.

    Attributes
    ----------
    blocks
        Each field's blocks by name, in the order taken, with all their cells.
    blind
        The fields that belong to the blind floor.
    junk
        The wells that a person has marked so, or has excluded since the run began.
    screen
        None unless the plan names a `negative`.
    """

    def __init__(self, started: Started, start: SavedModel | None) -> None:
        self._started, self._start = started, start
        self._wells = [well.name for well in started.layout.wells]
        self._index = {well: i for i, well in enumerate(self._wells)}
        self._by_well = started.plan.unit == "well"
        self._roles: dict[str, Role] = {one.name: one.role for one in started.plan.channels}
        self._references = {name for name, role in self._roles.items() if role == "reference"}
        self._added_classes: list[str] = []
        self._answers: dict[Subject, Labelled | None] = {}
        self._begin()

    def measure(self, event: Measured, blind: bool) -> None:
        """Learn from an image's blocks."""
        key, well = (event.well, event.field), self._index[event.well]
        self._measured.append(event)
        if blind:
            self.blind.add(key)
        self.outcomes.add(well, self._roles[event.channel], event)
        if event.quality == "empty" and event.channel not in self._references:
            self.expression.add(well, event.field, None)
        for whole in event.blocks:
            self.blocks.setdefault(key, {})[whole.name] = whole
            block = with_signal(whole)
            self.model.add(event.well, event.field, block)
            if self.screen:
                self.screen.add(well, block, seconds=event.seconds, blind=blind)
            if self._by_well and block.name not in self._references:
                self.expression.add(well, event.field, whole)
                self.untidy.add(well, event.field, block)
                for saved in self._start.blocks if self._start else ():
                    if (saved.name, saved.columns) == (block.name, block.columns):
                        self.untidy.inherit(block.per_cell, saved.examples, saved.example_wells)
        self._sort_out(refit=self.untidy.due)

    def add_class(self, name: str) -> None:
        """Make room for a class that has no well yet."""
        self._added_classes.append(name)
        self.model.add_class(name)

    def drop_class(self, name: str) -> None:
        """Learn everything again, without a class that no well has any more."""
        self._added_classes = [one for one in self._added_classes if one != name]
        self.forget(())

    def answer(self, subject: Subject, standing: Labelled | None) -> None:
        """Learn the answer that now stands about a well, or that none does."""
        self._answers[subject] = standing
        well = self._index[subject[0]]
        verdicts = self.untidy.verdicts()
        self._label(subject[0], standing)
        # A label on a flagged well may name a class that the others like it belong to.
        self._sort_out(refit=bool(verdicts.mixed[well] | verdicts.multiple[well]))

    def amend(self, started: Started) -> None:
        """Learn everything again, if the controls or the excluded wells have changed."""
        before, self._started = self._started, started
        if (started.plate_map, started.plan.exclude) != (before.plate_map, before.plan.exclude):
            self.forget(())

    def forget(self, fields: Collection[FieldKey]) -> None:
        """Learn everything again, without these fields."""
        kept = [event for event in self._measured if (event.well, event.field) not in fields]
        blind = self.blind
        self._begin()
        for event in kept:
            self.measure(event, (event.well, event.field) in blind)

    def _begin(self) -> None:
        started, size = self._started, len(self._wells)
        self.blocks: dict[FieldKey, dict[str, Block]] = {}
        self.blind: set[FieldKey] = set()
        self._measured: list[Measured] = []
        self._excluded = excluded_wells(started)
        self.junk: NDArray[np.bool_] = self._excluded.copy()
        self.aside: NDArray[np.bool_] = np.zeros(size, bool)
        self.expression, self.untidy = Expression(size), UntidyModel(size)
        self.outcomes = Outcomes(size)
        self.model = PlateModel(self._wells, list(started.needs), start=self._start)
        places = [(well.sites[0].x_um, well.sites[0].y_um) for well in started.layout.wells]
        self.screen = ScreenModel(np.array(places)) if started.plan.negative else None
        for well in [*started.plate_map.labels, *compress(self._wells, self._excluded)]:
            self._label(well, None)
        for name in self._added_classes:
            self.model.add_class(name)
        for subject, standing in self._answers.items():
            self._label(subject[0], standing)
        self._sort_out(refit=False)

    def _label(self, name: str, answer: Labelled | None) -> None:
        well, control = self._index[name], self._started.plate_map.labels.get(name)
        label = control if answer is None or answer.label is None else answer.label
        self.junk[well] = self._excluded[well] or (answer is not None and answer.verdict == "junk")
        self.model.set_label(name, label, control=control is not None)
        self.untidy.set_labelled(well, label is not None or self.junk[well])
        if self.screen:
            negative = name_key(self._started.plan.negative or "")
            known = label is not None and not self.junk[well]
            self.screen.set_label(well, name_key(label or "") == negative if known else None)

    def _sort_out(self, *, refit: bool) -> None:
        """Set untidy wells aside now, so that the classifier never depends on who asks when."""
        if refit:
            belief = self.model.belief()
            usable = ~self.junk & ~self.expression.blank & (~belief.novel | (belief.labels >= 0))
            start = self._start if belief.start_check != "failed" else None
            self.untidy.refit(trusted_calls(belief.proba, usable), start and start.example_classes)
        verdicts = self.untidy.verdicts()
        aside = self.junk | self.expression.blank | verdicts.mixed | verdicts.multiple
        for well in np.flatnonzero(aside != self.aside):
            self.model.set_aside(self._wells[well], bool(aside[well]))
        self.aside = aside
