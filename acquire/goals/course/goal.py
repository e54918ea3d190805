"""Plans with `time`: each well is followed, and the planner chooses when to look."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from typing import ClassVar

import numpy as np

from ....models.classifier import HiddenControls, SavedModel
from ....models.constants import Courses
from ....models.course import Forecasts, Visits
from ....models.stats.arrays import Floats
from ....models.strategies import Loss
from ...events import Event, Measured, Started
from ...ledger import Ledger, Subject
from ...plan import Plan
from ..base import Goal
from ..choices import Choice, Gains, Halt
from ..conditions import ConditionCalls
from ..estimate import Estimate, Results
from ..readout import CellReadout, Readout, as_measured
from ..readout.columns import not_found
from ..subjects import Subjects
from ..wells import Wells
from .calling import showing_the_plate
from .checks import schedule_advice, schedule_problems
from .following import Followed
from .results import course_results
from .tables import CURVES, KINETICS, TIME_COURSE
from .visiting import Frame, next_visit, phase_of
from .visits import WellVisit


class Course(Goal):
    """Gives each well a curve and its kinetics. A visit is worth the doubt it removes."""

    is_timed: ClassVar[bool] = True

    @classmethod
    def tables_of(cls, plan: Plan) -> Mapping[str, tuple[str, ...]]:
        tables = {"time_course": TIME_COURSE, "curves": CURVES, "kinetics": KINETICS}
        if plan.conditions:
            tables["condition_curves"] = CURVES[1:]
        return {**Readout.tables_of(plan), **tables}

    @classmethod
    def refusal(cls, strategy: str, *, by_scores: bool, returns: bool) -> str | None:
        if by_scores or strategy in ("scan-until-cells", "scan-until-confident", "random"):
            return (
                f"{strategy} chooses where to look, and a time course chooses when. Use "
                "expected-error, even or front-loaded."
            )
        return None

    @classmethod
    def problems(cls, started: Started, columns: Callable[[], Collection[str]]) -> list[str]:
        readout = started.plan.readout
        kind = Wells if readout is None else CellReadout if readout.share else Readout
        return [*kind.problems(started, columns), *schedule_problems(started)]

    @classmethod
    def advice(cls, started: Started) -> list[str]:
        found, plan = [*schedule_advice(started)], started.plan
        if not _has_column(plan) and len(started.plate_map.classes) < 2 and not plan.model:
            found.append(
                "There is no readout, and fewer than two classes have controls. The pictures are "
                "taken, but nothing is followed until some wells are labelled."
            )
        return found + (ConditionCalls.advice(started) if plan.conditions else [])

    @classmethod
    def needs_controls(cls) -> bool:
        return False

    # Learning

    def apply(self, event: Event) -> None:
        self._calls = None
        super().apply(event)

    def _learn_all(self) -> None:
        wells = len(self.ledger.wells)
        self.visits: list[dict[int, WellVisit]] = [{} for _ in range(wells)]
        self._calls: Wells | None = None
        self._forecasts: Forecasts | None = None
        self._unweighed: dict[int, tuple[Visits, float]] = {}
        self._variances = np.full(wells, np.nan)
        self._taught = 0
        for event in self.ledger.measured:
            self._gather(event)
        self._follow()

    def _gather(self, event: Measured) -> WellVisit:
        progress = self.ledger.progress
        well, number = progress.index[event.well], progress.images[event.number].round
        visit = self.visits[well].setdefault(number, WellVisit(well, number))
        visit.add(self.ledger, event)
        self._taught += bool(self.ledger.is_control[well] and any(event.blocks))
        return visit

    def _follow(self) -> None:
        """Read every visit afresh, with the classes as they are now known."""
        self._followed, self._taught_then = self._with_classes_now(), self._taught
        for well in range(len(self.visits)):
            self._note(well)

    def _with_classes_now(self) -> Followed:
        return Followed(self.ledger, self.visits, self.saved() if self._follows_shares() else None)

    def _learn_result(self, event: Measured) -> None:
        visit = self._gather(event)
        is_due = self._taught > Courses.refit_growth * self._taught_then
        if is_due and self._follows_shares():
            self._follow()
        else:
            self._followed.learn(self.ledger, self.visits, visit)
            self._note(visit.well)

    def _follows_shares(self) -> bool:
        return not _has_column(self.ledger.plan) and len(self.classes) > 1

    def _note(self, well: int) -> None:
        """Keep what a well's forecast rests on. It is only worked out if a planner asks."""
        readings = self._followed.readings
        self._unweighed[well] = (visits := readings.visits(well)), readings.scale
        self._variances[well] = visits.variances.mean() if len(visits) else np.nan

    def _learn_class(self, name: str) -> None:
        """A class without a well changes no call."""

    def _learn_answer(self, subject: Subject) -> None:
        if self._follows_shares() and subject == self.ledger.answers.latest[-1]:
            self._follow()

    # What it believes

    @property
    def calls(self) -> Wells:
        """The calls of the plate as it was last seen."""
        if self._calls is None:
            self._calls = Wells(showing_the_plate(self.ledger, self.visits), self.start)
        return self._calls

    @property
    def classes(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys([*self.classes_at_start, *self.ledger.answers.classes]))

    @property
    def expected_error(self) -> float:
        """The root mean square standard error of a visit's value, over the range of the values."""
        span = self._followed.readings.span
        return min(float(np.sqrt(np.nanmean(self._variances))) / span, 1.0) if span else 1.0

    def saved(self) -> SavedModel:
        return self.calls.saved()

    def hidden_controls(self) -> HiddenControls | None:
        return self.calls.hidden_controls()

    def _believe(self) -> Estimate:
        """Without classes to call, a well is not in doubt or novel, but simply measured."""
        estimate = self.calls.estimate()
        if len(self.classes) > 1:
            return estimate
        return as_measured(estimate, np.isfinite(self._variances))

    def _report(self) -> Results:
        of_calls, followed, model = self.calls.results(), self._followed, None
        if len(self.classes) > 1:
            model = self.saved()
            followed = followed if _has_column(self.ledger.plan) else self._with_classes_now()
        else:
            summary = {**of_calls.summary, "novel_groups": []}
            of_calls = replace(of_calls, tables={"calls": self.estimate().table()}, summary=summary)
        return course_results(
            self.ledger, self.calls.ledger, self.visits, followed, model, of_calls
        )

    # When to image

    def owed(self) -> Choice | Halt:
        """In a time course, the next image is always that of the schedule."""
        return self._lacks_the_column() or next_visit(self.ledger, self._times)

    def _lacks_the_column(self) -> Halt | None:
        """The end, if the user's own features turn out to lack the readout."""
        readout, blocks = self.ledger.plan.readout, self.ledger.blocks.values()
        if self._followed.column or not (readout and readout.column):
            return None
        first = next((block for field in blocks for block in field.values() if len(block)), None)
        if first is None or not self.ledger.started.measurer.get("feature_function"):
            return None
        return Halt("error", not_found(readout.column, first.columns, has_pixels=False))

    def _times(self, ledger: Ledger, frame: Frame) -> tuple[Floats, str]:
        phase, rounds = phase_of(ledger), ledger.progress.rounds
        self._forecasts = self._forecasts or Forecasts(len(self.visits))
        while self._unweighed:
            well, (visits, scale) = self._unweighed.popitem()
            self._forecasts.learn(well, visits, phase, scale)
        share = Courses.even_share if phase.stimulus_s is None else Courses.front_loaded_share
        due = self._forecasts.next_phases(
            np.minimum(phase.of(rounds.last_s), 1),
            np.maximum(frame.time.rounds - np.maximum(rounds.count, frame.baseline), 1),
            ledger.replicates.of_well,
            share * (frame.time.rounds - frame.baseline),
        )
        return phase.seconds(due), "Its curve has gathered enough doubt to be worth a visit."

    def warning(self) -> str:
        """Whether every well that once showed cells has now lost them."""
        once = [[*its.values()] for its in self.visits if any(v.has_cells for v in its.values())]
        if not once or any(its[-1].has_cells for its in once):
            return ""
        return (
            "No well showed usable cells at its latest visit. Check the lamp, the focus and the "
            "immersion medium. The course goes on meanwhile."
        )

    def gains(self, loss: Loss, weights: Floats | float) -> Gains | None:
        return None

    def settled(self, gains: Gains) -> Choice | Halt | None:
        return None

    def exhausted(self) -> Choice | Halt:
        return self.owed()

    # What to ask

    def subjects(self, rng: np.random.Generator) -> Subjects | None:
        return self.calls.subjects(rng)

    def subject(self, well: str, field: object, cell: object, *, junk: bool) -> Subject:
        return self.calls.subject(well, field, cell, junk=junk)

    def has_enough_to_ask(self) -> bool:
        return bool((self.ledger.progress.rounds.count[~self.ledger.junk] > 0).all())


def _has_column(plan: Plan) -> bool:
    return bool(plan.readout and plan.readout.column)
