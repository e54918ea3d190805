"""A session's state, which is a fold over its events and nothing else."""

from collections import defaultdict, deque
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from ...models.classifier import PlateModel, SavedModel
from ...models.features import is_out_of_focus
from ...models.strategies import Switch
from ..events import (
    Abandoned,
    Amended,
    Asked,
    ClassAdded,
    Decided,
    Event,
    Imaged,
    Labelled,
    Measured,
    Paused,
    Resumed,
    Started,
    Stopped,
    Undone,
)
from ..formats import format_of
from .answers import Answers, Call, Subject, subject_of
from .cells import Cells
from .evidence import Evidence
from .health import Health
from .progress import Progress
from .screening import screening
from .series import find_switch, with_ends_as_controls

RECENT_IMAGES = 100
"""How many of a channel's latest good images the next one is judged beside."""


class RunState:
    """All that a planner may know: the plan, and what has been acquired and answered.

    Parameters
    ----------
    started
        The session's first event.
    start
        The saved model that the plan starts from, if any.
    """

    def __init__(self, started: Started, start: SavedModel | None = None) -> None:
        self.events: list[Event] = [started]
        self.format = started.format
        """The format of a log that holds these events."""
        self.start, self.layout = start, started.layout
        self.wells = tuple(well.name for well in self.layout.wells)
        started = self._go_by(started)
        self.needs = started.needs
        self.progress = Progress(started)
        self.snake = np.array([self.progress.index[well.name] for well in self.layout.snake()])
        """The wells' indices along the shortest sweep of the plate."""
        self.health = Health(self.progress.index)
        self.answers = Answers()
        self.evidence = Evidence(started, start if self.plan.unit == "well" else None)
        self.cells = Cells(started, start) if self.plan.unit == "cell" else None
        """The classifier of single cells, which under `unit: cell` stands in for `model`."""
        self.series = [[self.progress.index[well] for well in one] for one in self.layout.series]
        self.recent_stats: dict[str, deque[dict[str, float]]] = defaultdict(
            lambda: deque(maxlen=RECENT_IMAGES)
        )
        """For each channel, the statistics of its latest good images."""
        self.paused = False
        self.stopped: Stopped | None = None

    def _go_by(self, started: Started) -> Started:
        """Take the plan and the controls from this event. `events[0]` stays as it was logged."""
        self.started = started = with_ends_as_controls(started)
        self.plan, self.controls = started.plan, started.plate_map.labels
        self.is_control = np.array([well in self.controls for well in self.wells])
        inherited = self.start.classes_.tolist() if self.start else []
        self.classes_at_start = tuple(dict.fromkeys([*inherited, *self.controls.values()]))
        return started

    @classmethod
    def fold(cls, events: Iterable[Event], start: SavedModel | None = None) -> "RunState":
        """The state after these events, of which the first is `Started`."""
        started, *rest = events
        assert isinstance(started, Started)
        state = cls(started, start)
        for event in rest:
            state.apply(event)
        return state

    @property
    def model(self) -> PlateModel:
        """The classifier of this plate."""
        return self.evidence.model

    @property
    def classes(self) -> tuple[str, ...]:
        """The classes so far."""
        return (self.cells.model if self.cells else self.model).belief().classes

    @property
    def expected_error(self) -> float:
        """The mean of 1 − confidence over the wells, or cells, that more images could settle.

        Along series, it is the share of their wells expected on the wrong side of the switch.
        """
        if self.cells is not None:
            return self.cells.model.belief().expected_error
        if switches := self.switches():
            return sum(one.misplaced for one in switches) / sum(map(len, self.series))
        if self.evidence.screen:
            return screening(self).expected_error
        return float(self.model.belief().expected_error)

    def switches(self) -> list[Switch]:
        """What is believed of each series' switch. There are none until there are calls."""
        if not self.series or (belief := self.model.belief()).fit is None:
            return []
        return [find_switch(belief, wells, self._junk_wells()) for wells in self.series]

    def worth_imaging(self) -> NDArray[np.bool_]:
        """The wells that have fields left, and are neither dead nor marked as junk."""
        worth = (self.progress.open_fields > 0) & ~self.health.dead_wells()
        worth[self._junk_wells()] = False
        return worth

    def rng(self, stream: int = 0) -> np.random.Generator:
        """Random draws for the next decision, which follow from the seed and its number."""
        return np.random.default_rng([self.plan.seed, len(self.progress.decisions), stream])

    def advance(self, seconds: float) -> None:
        """Move the clock on. It never runs backwards."""
        self.progress.seconds = max(self.progress.seconds, seconds)

    def follows(self, event: Event) -> bool:
        """Whether an event refers only to what exists. If not, the log is damaged."""
        progress = self.progress
        match event:
            case Decided() | Imaged() | Measured() if (
                event.well not in progress.index or event.channel not in progress.channels
            ):
                return False
            case Decided():
                return event.number == len(progress.decisions)
            case Imaged():
                return event.number in progress.in_flight
            case Abandoned():
                return event.number == max(progress.in_flight, default=None)
            case Measured():
                is_due = event.number in progress.images and event.number not in progress.quality
                return is_due and all(block.name in self.needs for block in event.blocks)
            case Asked() | Labelled():
                return event.well in progress.index
        return True

    def apply(self, event: Event) -> None:
        """Take the next event into account."""
        self.events.append(event)
        self.format = max(self.format, format_of(event))
        if not isinstance(event, Measured):  # a late result is not microscope time
            self.advance(event.seconds)
        match event:
            case Decided():
                self.progress.decide(event)
            case Imaged():
                self.progress.image(event)
            case Measured():
                self._measure(event)
            case Abandoned():
                self.progress.abandon(event)
            case Asked():
                self.answers.ask(event)
            case Labelled():
                hidden = self._call(subject_of(event)) if event.audit else None
                named = self.answers.classes
                self._answer(self.answers.give(event, hidden), named)
            case Undone():
                named = self.answers.classes
                self._answer(self.answers.undo(), named)
            case ClassAdded():
                self.answers.add_class(event)
                (self.cells.model if self.cells else self.evidence).add_class(event.name)
            case Amended():
                self._amend(event)
            case Paused():
                self.paused = True
            case Resumed():
                self.paused, self.stopped = False, None
                if self.started.real_time and (fields := self.progress.leave()):
                    self._reopen(fields)
            case Stopped():
                self.paused, self.stopped = False, event
                if event.retake:
                    self._start_over()
                elif event.reason == "instrument":
                    self._reopen(self.health.forgive())

    def _amend(self, event: Amended) -> None:
        update = {"plan": event.plan, "plate_map": event.plate_map}
        started = self._go_by(self.started.model_copy(update=update))
        self.progress.amend(started)
        self.evidence.amend(started)
        self._relearn_cells()

    def _start_over(self) -> None:
        self.health = Health(self.progress.index)
        self.health.forgive()
        self.recent_stats.clear()
        self._reopen(list(self.progress.visits))
        self._relearn_cells()

    def _relearn_cells(self) -> None:
        if self.cells:
            self.cells = Cells(self.started, self.start)
            for answer in self.answers.stack:
                name = answer.name if isinstance(answer, ClassAdded) else answer.label
                if name in self.answers.classes:
                    self.cells.model.add_class(name)
            for key, blocks in self.evidence.blocks.items():
                self.cells.measure(key, blocks, self.answers.standing)

    def _reopen(self, fields: list[tuple[str, int]]) -> None:
        self.progress.reopen(fields)
        self.evidence.forget(fields)

    def _measure(self, event: Measured) -> None:
        self.progress.measure(event)
        self.evidence.measure(event, self.progress.decisions[event.number].blind)
        if self.cells and (blocks := self.evidence.blocks.get((event.well, event.field))):
            self.cells.measure((event.well, event.field), blocks, self.answers.standing)
        good = event.quality == "ok"
        if good:
            self.recent_stats[event.channel].append(event.stats)
            self.health.note_focus(
                event.well, soft=bool(event.stats) and is_out_of_focus(event.stats)
            )
        role = self.progress.channels[event.channel].role
        if role == "pattern" or (role == "nuclei" and not good):
            self.health.note((event.well, event.field), good)

    def _answer(self, subject: Subject | None, named_before: set[str]) -> None:
        if subject is not None and subject[2] is None:
            self.evidence.answer(subject, self.answers.standing.get(subject))
        if subject is not None and self.cells:
            self.cells.answer(subject, self.answers.standing)
        # A mistyped class goes with the last answer that used it.
        for name in sorted(named_before - self.answers.classes - set(self.classes_at_start)):
            (self.cells.model if self.cells else self.evidence).drop_class(name)

    def _call(self, subject: Subject) -> Call | None:
        if self.cells is None:
            proba = self.model.belief().proba[self.progress.index[subject[0]]]
        elif subject in self.cells.rows:
            proba = self.cells.model.belief().proba[self.cells.rows[subject]]
        else:
            return None
        return Call(self.classes[proba.argmax()], float(proba.max())) if len(proba) > 1 else None

    def _junk_wells(self) -> list[int]:
        return np.flatnonzero(self.evidence.junk).tolist()
