"""Plans with a `readout`: the planner narrows its intervals, and calls are made on the way."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from typing import ClassVar

import numpy as np

from ....models.blocks import INTENSITY
from ....models.classifier import HiddenControls, SavedModel
from ....models.constants import Curves, Readouts
from ....models.expression import with_signal
from ....models.readout import FieldTable, Readings, WellValues, pool_wells, summarise_wells
from ....models.stats.arrays import Flags, Floats
from ....models.strategies import Loss
from ...events import Event, Measured, Started
from ...ledger import Ledger, Subject
from ...plan import Plan, listing, name_key, suggestion
from .. import pace
from ..base import OWN_IMAGES, Goal
from ..cells import Cells
from ..choices import Choice, Gains, Halt, nearest, new_field
from ..conditions import ConditionCalls, ConditionScreen
from ..estimate import Estimate, Numbers, Results
from ..screen import Screen, strata_of
from ..subjects import Subjects
from ..wells import Wells
from .columns import find_column, not_found
from .controls import untreated_wells
from .gains import readout_gains
from .responses import DoseSeries, Responses
from .results import readout_results
from .tables import CURVE_COLUMNS, MEASURED, WELL_COLUMNS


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
                    f"conditions.within: {listing(names)} has no untreated well to be compared with. "
                    "Give those wells the dose 0, or the name of the vehicle, such as DMSO."
                )
        return found

    @classmethod
    def advice(cls, started: Started) -> list[str]:
        return ConditionCalls.advice(started) if started.plan.conditions else []

    @classmethod
    def needs_controls(cls) -> bool:
        return False

    # Learning

    def apply(self, event: Event) -> None:
        super().apply(event)
        self.calls.apply(event)
        self._measured = None

    def _learn_all(self) -> None:
        spec = self.ledger.plan.conditions
        self._series = DoseSeries(
            self.ledger.replicates.conditions, spec.within_at if spec else None
        )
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
                self._readings.add(self.ledger.progress.index[event.well], values)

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
            ledger, replicates = self.ledger, self.ledger.replicates
            unusable = ledger.junk | ledger.outcomes.mostly_clipped()
            wells = summarise_wells(
                self._fields(), ~unusable & (self._is_intensity | ~ledger.expression.blank)
            )
            # Until replicates show otherwise, wells are taken to differ as much as fields do.
            each = (wells.cells.sum() + 1) / (wells.fields.sum() + 1)
            guess = wells.field_ratio + wells.efficiency / each
            pooled = pool_wells(
                wells.value, wells.relative_variance(), wells.spread, replicates.of_well, guess
            )
            cells, fields = ledger.outcomes.cells()
            counts = (
                replicates.total(np.nan_to_num(one) * ~ledger.junk) for one in (cells, fields)
            )
            self._measured = wells, Responses(pooled, self._series, *counts)
        return self._measured

    def numbers(self) -> Numbers:
        (wells, responses), conditions = self.measured(), self.ledger.replicates.conditions
        if len(series := responses.series):
            logs = np.where(responses.has_ec50, responses.fit.log_ec50[1], np.nan)
            return Numbers(series.keys, logs, np.sqrt(responses.fit.log_variance), series.units)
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
            return min(float(np.expm1(np.sqrt(responses.fit.log_variance[hopeful].mean()))), 1.0)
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
        plain = np.isin(estimate.status, ["uncertain", "novel"]) & self.measured()[0].known
        more = {
            **estimate.more,
            "reason": np.where(plain, np.full(len(plain), None), estimate.more["reason"]),
        }
        more = {name: values for name, values in more.items() if not name.startswith("novel")}
        status = np.where(plain, MEASURED, estimate.status)
        return replace(estimate, status=status, known=estimate.known & ~plain, more=more, groups=())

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
        """The end, if the user's own features turn out to lack the readout."""
        readout, measurer = self.ledger.plan.readout, self.ledger.started.measurer
        if self._column or not (readout and readout.column and measurer.get("feature_function")):
            return None
        blocks = (block for field in self.ledger.blocks.values() for block in field.values())
        first = next(filter(len, blocks), None)
        return first and Halt("error", not_found(readout.column, first.columns, has_pixels=False))

    def gains(self, loss: Loss, weights: Floats | float) -> Gains | None:
        return None if self.must_see().any() else readout_gains(self.ledger, *self.measured())

    def settled(self, gains: Gains) -> Choice | Halt | None:
        ledger, stop, responses = self.ledger, self.ledger.plan.stop, self.measured()[1]
        best = gains.rates(np.arange(len(ledger.wells))).max() * pace.field_s(ledger)
        end, least = None, Readouts.least_narrowing * bool(stop.min_gain_per_s)
        # An early end must wait for the doses that speak against a curve.
        is_tested = not len(responses.series) or not self._must_retest(responses)
        if stop.ec50_fold and len(responses.series):
            wide = (responses.fold > stop.ec50_fold) & (
                (responses.promise > 0.5) | responses.has_ec50
            )
            least = Readouts.least_narrowing / (Curves.patience if wide.any() else 1)
            if is_tested and responses.has_ec50.any() and not wide.any():
                end = Halt(
                    "ec50_fold", f"Every EC50 is known to within a factor of {stop.ec50_fold:g}."
                )
            elif best < least and wide.any():
                names = listing(
                    " ".join(key)
                    for key, is_wide in zip(responses.series.keys, wide, strict=True)
                    if is_wide
                )
                end = Halt(
                    "min_gain_per_s",
                    f"More fields would not bring {names} within a factor of {stop.ec50_fold:g}.",
                )
        if (
            is_tested
            and stop.expected_error is not None
            and self.expected_error <= stop.expected_error
        ):
            end = Halt(
                "expected_error",
                f"The expected error is {self.expected_error:.2%}, within the target of {stop.expected_error:.2%}.",
            )
        if end is None and least and -np.inf < best < least:
            end = Halt("min_gain_per_s", "More fields would no longer narrow the intervals much.")
        return end and (self._last_control() or end)

    def _must_retest(self, responses: Responses) -> bool:
        doubtful = responses.series.slots[responses.verdicts.doubtful | responses.sparse]
        thin = doubtful[responses.pooled.wells[doubtful] < Curves.replicates]
        fresh = (self.ledger.progress.fields == 0) & self.ledger.worth_imaging()
        return bool(np.isin(self.ledger.replicates.of_well[fresh], thin).any())

    def _last_control(self) -> Choice | None:
        """Before the run ends: a few fields of every control, so that no odd field decides Z′."""
        ledger, progress = self.ledger, self.ledger.progress
        waiting = (
            ledger.is_control & (progress.fields < Readouts.z_prime_fields) & ledger.worth_imaging()
        )
        waiting &= progress.travel_s() + pace.field_s(ledger) <= progress.seconds_left
        if len(ledger.started.plate_map.classes) != 2 or not waiting.any():
            return None
        return new_field(
            ledger, nearest(ledger, waiting), "Z′ takes every control.", purpose="control"
        )

    def exhausted(self) -> Choice | Halt:
        if not self.ledger.worth_imaging().any():
            return Halt("complete", "Every field has been taken.")
        return self._last_control() or Halt("min_gain_per_s", "No image is worth its time.")

    # What to ask

    def subjects(self, rng: np.random.Generator) -> Subjects | None:
        return self.calls.subjects(rng)

    def subject(self, well: str, field: object, cell: object, *, junk: bool) -> Subject:
        return self.calls.subject(well, field, cell, junk=junk)

    def wants_answers(self) -> bool:
        return self.calls.wants_answers()

    def has_enough_to_ask(self) -> bool:
        return not self.must_see().any()


class CellReadout(Readout):
    """A readout where each cell has its own class, such as the share of the cells of one class."""

    unit: ClassVar = "cell"
    takes_scores: ClassVar[bool] = False

    @classmethod
    def _calls_for(cls, plan: Plan) -> type[Goal]:
        return Cells

    @classmethod
    def problems(cls, started: Started, columns: Callable[[], Collection[str]]) -> list[str]:
        plan, classes, found = (
            started.plan,
            started.plate_map.classes,
            super().problems(started, columns),
        )
        share = plan.readout and plan.readout.share
        if (
            share
            and len(classes) > 1
            and not plan.model
            and name_key(share) not in map(name_key, classes)
        ):
            found.append(
                f"readout.share: no control has the class '{share}'. {suggestion(share, classes)}"
            )
        return found

    @classmethod
    def needs_controls(cls) -> bool:
        return True

    def _fields(self) -> FieldTable:
        assert isinstance(self.calls, Cells) and self.ledger.plan.readout
        if not (share := self.ledger.plan.readout.share):
            return super()._fields()
        return FieldTable.of_shares(*self.calls.members_of(share), len(self.ledger.wells))

    def owed(self) -> Choice | Halt | None:
        """A share needs the classifier, and so the controls' cells first."""
        readout = self.ledger.plan.readout
        return self.calls.owed() if readout and readout.share else super().owed()

    def settled(self, gains: Gains) -> Choice | Halt | None:
        readout = self.ledger.plan.readout
        if readout and readout.share and not self.measured()[0].known.any():
            return Halt(
                "min_gain_per_s",
                f"Label cells of {readout.share} and of another class, and then resume.",
            )
        return super().settled(gains)
