"""A survey's own session: it looks until each well has shown enough of the wanted cells."""

import math
from collections import Counter
from collections.abc import Callable, Collection
from dataclasses import replace
from typing import ClassVar

import numpy as np
import pandas as pd

from ....models.constants import Planning, Surveys
from ....models.expression import has_signal
from ....models.stats.arrays import Flags, Floats
from ....models.survey import crowding_weights
from ...errors import InputError
from ...events import Measured, Started, Targeted
from ...plan import Find, Target, listing, name_key, suggestion
from .. import pace
from ..cells import Cells, notes_on_lookalikes
from ..choices import Choice, Halt, current_well, nearest, new_field
from ..estimate import ANSWER, CALLED, Results
from .counts import count_wells, counts_table
from .targets import choose_targets, enough, nucleus_um, seen_cells

TARGET_COLUMNS = tuple(Target.model_fields)
LOOK_TABLES = {
    "targets": (*TARGET_COLUMNS, "status", "cell", "moved_um"),
    "survey": ("well", "fields", "cells"),
}
"""The tables that a close run has, whatever its goal."""


class Surveying(Cells):
    """Finds cells, or cells of one class. A field is worth the wanted cells that it may hold."""

    tables: ClassVar = {**Cells.tables, **LOOK_TABLES, "targets": TARGET_COLUMNS}
    keeps_floor: ClassVar[bool] = False

    @classmethod
    def needs_controls(cls) -> bool:
        return False

    @classmethod
    def problems(cls, started: Started, columns: Callable[[], Collection[str]]) -> list[str]:
        plan, classes = started.plan, started.plate_map.classes
        name = plan.find and plan.find.wanted_class
        is_taught = plan.model or plan.labeller or len(classes) < 2
        if name and not is_taught and name_key(name) not in map(name_key, classes):
            return [f"survey.find: no control has the class '{name}'. {suggestion(name, classes)}"]
        return []

    @classmethod
    def advice(cls, started: Started) -> list[str]:
        plan, name = started.plan, started.plan.find and started.plan.find.wanted_class
        if name and not (plan.model or plan.labeller or len(started.plate_map.classes) > 1):
            return [f"Nothing teaches {name} yet, so the survey will stop for you to label cells."]
        return []

    @property
    def find(self) -> Find:
        """What it looks for."""
        assert self.ledger.plan.find is not None
        return self.ledger.plan.find

    # Learning

    def _learn_all(self) -> None:
        super()._learn_all()
        self._good: dict[tuple[int, int], float] = {}
        self._verdict: str | None = None
        for event in self.ledger.measured:
            self._count(event)

    def _learn_result(self, event: Measured) -> None:
        super()._learn_result(event)
        self._count(event)

    def _count(self, event: Measured) -> None:
        ledger = self.ledger
        for block in (one for one in event.blocks if one.per_cell and len(one)):
            places_um = block.centres_px.astype(float) * ledger.started.optics.pixel_size_um
            weights = crowding_weights(places_um, nucleus_um(ledger)) * has_signal(block)
            self._good[ledger.progress.index[event.well], event.field] = float(weights.sum())

    def _found(self) -> Floats | None:
        """The wanted cells of each well. None while nothing has taught their class."""
        size, name = len(self.ledger.wells), self.find.wanted_class
        if name is None:
            wells = np.array([well for well, _ in self._good], int)
            return np.bincount(wells, [*self._good.values()], size).astype(float)
        belief = self.pool.model.belief()
        keys = [name_key(one) for one in belief.classes]
        if belief.trained < 2 or name_key(name) not in keys:
            return None
        is_it = belief.proba[:, keys.index(name_key(name))] >= CALLED
        # Cells that may be another pattern count, since more fields would not settle that.
        is_it &= (belief.in_risk & (belief.novelty <= 0.5)) | (belief.labels >= 0)
        wells = np.array(self.pool.wells, int)[np.array(self.pool.fields, int)]
        return np.bincount(wells, is_it, size).astype(float)

    # What to image

    def owed(self) -> Choice | Halt:
        """The controls, a sweep that stays until a well has enough, then the likeliest wells."""
        ledger, progress = self.ledger, self.ledger.progress
        open_, here, name = ledger.worth_imaging(), current_well(ledger), self.find.wanted_class
        short = open_ & ledger.is_control & (progress.cells < Surveys.control_cells)
        if name and short.any():
            return new_field(
                ledger, nearest(ledger, short), "The controls come first.", purpose="control"
            )
        onward = pace.along_the_snake(ledger, open_ & (progress.fields == 0))
        if (found := self._found()) is None:
            return self._gather_to_label(onward, open_ & ~ledger.is_control)
        rates, wanting = self._rates(found, open_)
        what = name or "cells with signal"
        if here is not None and wanting[here] and self._has_time_here(here):
            reason = (
                f"The well has shown {found[here]:.0f} of the {enough(self.find)} {what} that "
                "are looked for."
            )
            return new_field(ledger, here, reason, purpose="tour")
        if onward is not None:
            return new_field(
                ledger,
                onward,
                self.warning() or "The well has not been surveyed yet.",
                purpose="tour",
            )
        if wanting.any():
            per_s = np.where(wanting, rates / (progress.travel_s() + pace.field_s(ledger)), -np.inf)
            return new_field(
                ledger, int(per_s.argmax()), f"More {what} are likeliest here.", purpose="return"
            )
        if not found.any() and not any(mark.wanted for mark in ledger.targeted):
            remedy = "Label some, and resume." if name else "Look at its pictures."
            return Halt("min_gain_per_s", f"The survey found no {what}. {remedy}")
        doubts = notes_on_lookalikes(self.estimate(), only=name) if name else []
        return Halt("complete", " ".join(["The survey is complete.", *doubts]))

    def _gather_to_label(self, onward: int | None, open_: Flags) -> Choice | Halt:
        ledger, reason = self.ledger, "The first questions need cells."
        if onward is not None:
            return new_field(ledger, onward, reason, purpose="tour")
        if open_.any() and len(self.pool.subjects) < Planning.first_pool:
            fewest = ledger.progress.fields == ledger.progress.fields[open_].min()
            return new_field(ledger, nearest(ledger, open_ & fewest), reason, purpose="pool")
        return Halt(
            "min_gain_per_s",
            f"The survey has {len(self.pool.subjects)} cells. Label some of {self.find.name} and "
            "some of another class in napari or Python, and then resume.",
        )

    def _rates(self, found: Floats, open_: Flags) -> tuple[Floats, Flags]:
        """Each well's wanted cells a field, and the wells that need more and may well have them.

        The rate is that of a gamma–Poisson model, whose prior is one cell at the plate's rate.
        """
        ledger, progress = self.ledger, self.ledger.progress
        waiting = np.ceil(progress.pending / len(progress.channels))
        fields, counts = progress.fields - waiting, np.ones(len(found), bool)
        if name := self.find.wanted_class:
            counts = ~ledger.is_control
            others = [
                name_key(ledger.controls.get(well, name)) != name_key(name) for well in ledger.wells
            ]
            open_ = open_ & ~np.array(others)
        # Until some have been found, the wanted cells may be as rare as the survey can bear.
        most = max(len(well.sites) for well in ledger.layout.wells)
        usual = (found[counts].sum() + 1) / (
            fields[counts].sum() + max(most / enough(self.find), 1)
        )
        rates = (found + 1) / (fields + 1 / usual)
        is_short = found + waiting * rates < enough(self.find)
        return rates, open_ & is_short & (rates > Surveys.hopeless * usual)

    def _has_time_here(self, here: int) -> bool:
        """Under a budget, a well gets no more than its share while others have not been seen."""
        progress = self.ledger.progress
        unseen = int((self.ledger.worth_imaging() & (progress.fields == 0)).sum())
        fields_s = (progress.fields[here] + 1) * pace.field_s(self.ledger)
        return progress.seconds_left >= unseen * (fields_s + progress.costs.timing.well_s)

    def warning(self) -> str:
        """Whether the first wells are so full that blind close fields would have been as quick."""
        ledger, progress = self.ledger, self.ledger.progress
        if self._verdict is None and not self.find.wanted_class:
            wells = [*dict.fromkeys(event.well for event in ledger.measured)]
            if len(wells) <= Surveys.first_wells and len(wells) < len(ledger.wells):
                return ""
            first = wells[: Surveys.first_wells]
            if not progress.pending[[progress.index[well] for well in first]].any():
                self._verdict = self._judge(first)
        return self._verdict or ""

    def _judge(self, wells: list[str]) -> str:
        ledger, find, optics = self.ledger, self.find, self.ledger.started.optics
        cells = seen_cells(ledger, optics, None)
        cells = cells.loc[cells["well"].isin(wells) & (cells["weight"] > 0)]
        surveyed = sum(ledger.progress.fields[ledger.progress.index[well]] for well in wells) / len(
            wells
        )
        whole_um2 = np.prod(np.maximum(np.subtract(find.field_um, nucleus_um(ledger)), 1))
        each = len(cells) / len(wells) / surveyed * whole_um2 / np.prod(optics.field_size_um)
        packed = [
            np.searchsorted(np.cumsum([len(one.targets) for one in fields]), find.cells_per_well)
            + 1
            for fields in choose_targets(ledger, cells, find, optics).values()
        ]
        if not packed:
            return ""
        # After a survey the objective is changed, and each well is entered once more.
        timing = ledger.progress.costs.timing
        change = (timing.objective_s / len(ledger.wells) + timing.well_s) / pace.field_s(ledger)
        blind = math.ceil(find.cells_per_well / each)
        if surveyed + np.mean(packed) + change < (1 - Surveys.least_saving) * blind:
            return ""
        return (
            f"A survey does not pay on this plate: in its first wells, {blind} blind close fields "
            f"would hold the {find.cells_per_well} cells that are wanted, and need no change of "
            "objective. It goes on, but next time leave it out."
        )

    # Results

    def toggled(self, well: str, x_um: float, y_um: float) -> Targeted:
        """The event that removes the target at this place, or adds one."""
        ledger, cells, place_um = self.ledger, self.cells(), np.array([x_um, y_um], float)
        cells = cells.loc[cells["well"] == well]
        fields = choose_targets(ledger, cells, self.find, ledger.started.optics).get(well, [])
        targets = [
            (t.survey_field, t.survey_cell, t.x_um, t.y_um) for one in fields for t in one.targets
        ]
        others = cells[["field", "cell", "x_um", "y_um"]].itertuples(index=False, name=None)
        sites = [
            site
            for site in ledger.layout.well(well).sites
            if (well, site.field) in ledger.progress.visits
        ]
        half_um = np.divide(ledger.layout.field_size_um, 2)
        within = [
            site for site in sites if (abs(place_um - (site.x_um, site.y_um)) <= half_um + 1).all()
        ]
        if not within:
            raise InputError(
                f"The survey has not seen that place of {well}. Choose one in a field."
            )
        near = [
            one for one in (*targets, *others) if math.dist(one[2:], place_um) <= nucleus_um(ledger)
        ]
        spot = within[0].field, None, round(x_um, 1), round(y_um, 1)
        field, cell, x_um, y_um = min(
            near, key=lambda one: round(math.dist(one[2:], place_um)), default=spot
        )
        wanted = (field, cell) not in [
            one[:2] for one in targets if math.dist(one[2:], (x_um, y_um)) < 1
        ]
        return Targeted(
            seconds=0, well=well, field=field, cell=cell, x_um=x_um, y_um=y_um, wanted=wanted
        )

    def cells(self) -> pd.DataFrame:
        """Every cell that has been seen."""
        return seen_cells(self.ledger, self.ledger.started.optics, self.estimate())

    def _report(self) -> Results:
        ledger, results, cells = self.ledger, super()._report(), self.cells()
        aimed = choose_targets(ledger, cells, self.find, ledger.started.optics)
        targets = [one for fields in aimed.values() for field in fields for one in field.targets]
        tables = {
            "targets": pd.DataFrame(
                [one.model_dump() for one in targets], columns=pd.Index(TARGET_COLUMNS)
            ),
            "survey": counts_table(
                count_wells(self, cells), math.prod(ledger.layout.field_size_um) / 1e6
            ),
        }
        have = (
            tables["targets"]["well"].value_counts().reindex(ledger.wells, fill_value=0).to_numpy()
        )
        name = self.find.wanted_class
        counts = ~ledger.junk & (~ledger.is_control if name else True)
        statuses = np.select(
            [have >= self.find.cells_per_well, have > 0, ledger.progress.fields > 0],
            [ANSWER, "with too few", "without targets"],
            "not surveyed",
        )
        notes = [*filter(None, [self.warning()]), *(results.notes if name else ())]
        if few := [
            well
            for well, status, counted in zip(ledger.wells, statuses, counts, strict=True)
            if counted and status == "with too few"
        ]:
            notes.append(
                f"The survey found fewer than {self.find.cells_per_well} targets in "
                f"{listing(few, 24)}."
            )
        return replace(
            results,
            tables={**results.tables, **tables},
            answers=Counter(statuses[counts].tolist()),
            answered="wells",
            summary={
                **results.summary,
                "survey": {"targets": len(targets), "warning": self.warning()},
            },
            notes=notes,
        )
