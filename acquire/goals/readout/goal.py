"""Plans with a `readout`: the planner narrows its intervals, and calls are made on the way."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import replace

import numpy as np

from ....models.blocks import INTENSITY
from ....models.classifier import HiddenControls, SavedModel
from ....models.constants import Readouts
from ....models.expression import with_signal
from ....models.readout import FieldTable, Readings, WellValues
from ....models.stats.arrays import Flags, Floats
from ....models.strategies import Loss
from ...events import Event, Measured, Started
from ...ledger import Ledger, Subject
from ...plan import Plan, listing
from .. import pace
from ..base import OWN_IMAGES, Goal
from ..choices import Choice, Gains, Halt, current_well, nearest, new_field
from ..conditions import ConditionCalls, ConditionScreen, further_replicate_of_values, is_content
from ..estimate import Estimate, Numbers, Results
from ..screen import Screen, strata_of
from ..subjects import Subjects
from ..wells import Wells
from .columns import find_column, not_found
from .controls import untreated_wells
from .gains import readout_gains
from .measuring import Design
from .places import layout_advice
from .responses import Responses
from .results import as_measured, readout_results
from .stopping import last_control, reason_to_end
from .tables import CURVE_COLUMNS, WELL_COLUMNS


class Readout(Goal):
    """Gives each well a value, each condition a value and each dose series an EC50.

    Attributes
    ----------
    calls
        The goal that the plan would have without its readout. It learns from whatever is taken, and
        has no say in that.
    """

    def __init__(self, ledger: Ledger, start: SavedModel | None) -> None:
        self.calls = self._calls_for(ledger.plan)(ledger, start)
        super().__init__(ledger, start)

    def follow(self, ledger: Ledger) -> None:
        self.ledger = self.calls.ledger = ledger

    @classmethod
    def _calls_for(cls, plan: Plan) -> type[Goal]:
        if plan.conditions:
            return ConditionScreen if plan.negative else ConditionCalls
        return Screen if plan.negative else Wells

    @classmethod
    def tables_of(cls, plan: Plan) -> Mapping[str, tuple[str, ...]]:
        tables = {**cls._calls_for(plan).tables, "wells": WELL_COLUMNS}
        if plan.conditions:
            tables["conditions"] = ConditionCalls.tables["conditions"]
        if plan.conditions and plan.conditions.dose:
            tables["dose_response"] = CURVE_COLUMNS
        return tables

    @classmethod
    def refusal(cls, strategy: str, *, by_scores: bool, returns: bool) -> str | None:
        if strategy == "scan-until-confident":
            return f"{strategy} goes by each well's call, and a readout has none. Use scan."
        return OWN_IMAGES.format("a plan with a readout") if by_scores else None

    @classmethod
    def problems(cls, started: Started, columns: Callable[[], Collection[str]]) -> list[str]:
        plan, found = started.plan, []
        assert plan.readout is not None
        if plan.negative or cls.unit == "cell":
            found += super().problems(started, columns)
        if (name := plan.readout.column) and (known := columns()) and not find_column(name, known):
            found.append(not_found(name, known, has_pixels="columns" not in started.measurer))
        if plan.conditions and (at := plan.conditions.within_at) is not None:
            strata, conditions = strata_of(started), started.plate_map.conditions
            lacking = ~np.isin(strata, strata[untreated_wells(started)])
            wells = [
                well.name
                for well, lacks in zip(started.layout.wells, lacking, strict=True)
                if lacks
            ]
            if names := dict.fromkeys(
                conditions[w].by[at] or "(blank)" for w in wells if w in conditions
            ):
                found.append(
                    f"conditions.within: {listing(names)} has no untreated well to be compared "
                    "with. "
                    "Give those wells the dose 0, or the name of the vehicle, such as DMSO."
                )
        return found

    @classmethod
    def advice(cls, started: Started) -> list[str]:
        if not started.plan.conditions:
            return []
        return [*ConditionCalls.advice(started), *layout_advice(started)]

    @classmethod
    def needs_controls(cls) -> bool:
        return False

    # Learning

    def apply(self, event: Event) -> None:
        super().apply(event)
        self.calls.apply(event)
        self._measured = None

    def _learn_all(self) -> None:
        self._design = Design(self.ledger)
        self._readings, self._column = Readings(len(self.ledger.wells)), None
        self._measured: tuple[WellValues, Responses] | None = None
        for event in self.ledger.measured:
            self._learn_result(event)

    def _learn_result(self, event: Measured) -> None:
        name = self.ledger.plan.readout and self.ledger.plan.readout.column
        for block in event.blocks if name else ():
            self._column = self._column or find_column(
                name or "", [*block.columns, *block.intensities]
            )
            # Where a protein lies cannot be told without signal. How much there is of it can.
            values = (block if self._is_intensity else with_signal(block)).column(
                self._column or ""
            )
            if values is not None:
                self._readings.add(self.ledger.progress.index[event.well], values, event.seconds)

    def _learn_class(self, name: str) -> None:
        """Only the calls depend on classes."""

    def _learn_answer(self, subject: Subject) -> None:
        """A well that is marked as junk is left out when the values are next worked out."""

    @property
    def _is_intensity(self) -> bool:
        return (self._column or "").casefold().startswith(INTENSITY)

    # What it believes

    def _fields(self) -> FieldTable:
        return self._readings.table()

    def measured(self) -> tuple[WellValues, Responses]:
        """The wells' values, and the conditions and curves that follow from them."""
        if self._measured is None:
            ledger = self.ledger
            unusable = ledger.junk | ledger.outcomes.mostly_clipped()
            usable = ~unusable & (self._is_intensity | ~ledger.expression.blank)
            self._measured = self._design.measure(ledger, self._fields(), usable)
        return self._measured

    def numbers(self) -> Numbers:
        (wells, responses), conditions = self.measured(), self.ledger.replicates.conditions
        if len(series := responses.series):
            logs = np.where(responses.has_ec50, responses.fit.log_ec50[1], np.nan)
            return Numbers(series.keys, logs, np.sqrt(responses.log_variance), series.units)
        if count := len(conditions):
            return Numbers(
                conditions,
                responses.pooled.value[:count],
                np.sqrt(responses.pooled.variance[:count]),
            )
        return Numbers(self.ledger.wells, wells.value, np.sqrt(wells.variance))

    @property
    def expected_error(self) -> float:
        """The root mean square standard error: of the EC50s, or of the values over their range."""
        responses = self.measured()[1]
        if len(responses.series) and (hopeful := responses.promise > 0.5).any():
            return min(float(np.expm1(np.sqrt(responses.log_variance[hopeful].mean()))), 1.0)
        of = responses.pooled if self.ledger.replicates.conditions else self.measured()[0]
        known = np.isfinite(of.value)
        if not known.any() or not (span := np.ptp(of.value[known])):
            return 1.0
        return min(float(np.sqrt(of.variance[known].mean()) / span), 1.0)

    @property
    def classes(self) -> tuple[str, ...]:
        return self.calls.classes

    def saved(self) -> SavedModel:
        return self.calls.saved()

    def hidden_controls(self) -> HiddenControls | None:
        return self.calls.hidden_controls()

    def _has_calls(self) -> bool:
        return len(self.classes) > 1 or bool(self.ledger.plan.negative)

    def _believe(self) -> Estimate:
        """Without classes to call, a well is not in doubt or novel, but simply measured."""
        estimate = self.calls.estimate()
        if self._has_calls() or self.unit == "cell":
            return estimate
        return as_measured(estimate, self.measured()[0].known)

    def _report(self) -> Results:
        of_calls = self.calls.results()
        if not self._has_calls() and self.unit == "well":
            summary = {**of_calls.summary, "novel_groups": []}
            of_calls = replace(of_calls, tables={"calls": self.estimate().table()}, summary=summary)
        bounds = (
            (0, 1)
            if self.ledger.plan.readout and self.ledger.plan.readout.share
            else (-np.inf, np.inf)
        )
        return readout_results(self.ledger, *self.measured(), bounds, of_calls)

    # What to image

    def every_field(self) -> frozenset[str]:
        return self.calls.every_field()

    def must_see(self) -> Flags:
        """Every well of each condition that has shown nothing yet. One of them is enough."""
        ledger, progress = self.ledger, self.ledger.progress
        sets, waiting = ledger.replicates.of_well, (progress.fields == 0) & ledger.worth_imaging()
        if ledger.plan.min_fields:
            return waiting
        return waiting & ~(pace.covered(ledger) & (sets < len(ledger.replicates.conditions)))

    def next_stop(self) -> int | None:
        """Values need no controls first. Among replicates, the nearest one will do."""
        ledger, waiting = self.ledger, self.must_see()
        if (
            ledger.plan.min_fields
            or ledger.replicates.sizes[: len(ledger.replicates.conditions)].max(initial=0) < 2
        ):
            return pace.along_the_snake(ledger, waiting)
        return nearest(ledger, waiting) if waiting.any() else None

    def owed(self) -> Choice | Halt | None:
        """Another field in a well whose first ones were empty, since the stage is there."""
        ledger, progress, here = self.ledger, self.ledger.progress, current_well(self.ledger)
        if halt := self._lacks_the_column():
            return halt
        if here is None or ledger.outcomes.seen[here] or progress.pending[here]:
            return None
        well_s = pace.field_s(ledger) + progress.costs.timing.well_s
        waiting_s = len({*ledger.replicates.of_well[self.must_see()]}) * well_s
        has_time = progress.seconds_left > 2 * waiting_s + pace.field_s(ledger)
        if has_time and ledger.worth_imaging()[here] and progress.fields[here] < Readouts.tries:
            return new_field(ledger, here, "The well has shown no cells yet.", purpose="tour")
        return None

    def _lacks_the_column(self) -> Halt | None:
        """The end, if the user's own features turn out to lack the readout."""
        readout, measurer = self.ledger.plan.readout, self.ledger.started.measurer
        if self._column or not (readout and readout.column and measurer.get("feature_function")):
            return None
        blocks = (block for field in self.ledger.blocks.values() for block in field.values())
        if (first := next(filter(len, blocks), None)) is None:
            return None
        return Halt("error", not_found(readout.column, first.columns, has_pixels=False))

    def gains(self, loss: Loss, weights: Floats | float) -> Gains | None:
        return None if self.must_see().any() else readout_gains(self.ledger, *self.measured())

    def review(self, choice: Choice | Halt) -> Choice | Halt:
        """A run that may end as a full scan would must have seen its controls by then."""
        ledger = self.ledger
        if is_content(choice):
            wells, responses = self.measured()
            odd, on_curves = responses.pooled.disagrees, responses.series.slots
            choice = further_replicate_of_values(ledger, wells.known, odd, on_curves) or choice
        unseen = pace.unvisited(ledger) & ledger.is_control
        if isinstance(choice, Halt) or self.must_see().any() or not unseen.any():
            return choice
        return (pace.is_scan_nearly_up(ledger) and last_control(ledger, unseen)) or choice

    def settled(self, gains: Gains) -> Choice | Halt | None:
        end = reason_to_end(self.ledger, *self.measured(), gains, self.expected_error)
        return end and (last_control(self.ledger) or end)

    def exhausted(self) -> Choice | Halt:
        if not self.ledger.worth_imaging().any():
            return Halt("complete", "Every field has been taken.")
        return last_control(self.ledger) or Halt("min_gain_per_s", "No image is worth its time.")

    # What to ask

    def subjects(self, rng: np.random.Generator) -> Subjects | None:
        return self.calls.subjects(rng)

    def subject(self, well: str, field: object, cell: object, *, junk: bool) -> Subject:
        return self.calls.subject(well, field, cell, junk=junk)

    def wants_answers(self) -> bool:
        return self.calls.wants_answers()

    def has_enough_to_ask(self) -> bool:
        return not self.must_see().any()
