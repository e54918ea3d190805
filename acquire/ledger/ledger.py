"""What has happened in a session, which is a fold over its events and nothing else."""

from collections import defaultdict, deque
from collections.abc import Collection, Iterable, Mapping
from functools import cached_property
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from ...models.blocks import Block
from ...models.expression import Expression
from ...models.features import OUTLINE_ROLES, Assumed, is_out_of_focus
from ..events import (
    Abandoned,
    Amended,
    Asked,
    BurstBegun,
    ClassAdded,
    Clocked,
    Decided,
    Event,
    Filmed,
    Imaged,
    Labelled,
    Measured,
    Metered,
    Paused,
    Resumed,
    Retaking,
    Started,
    Stopped,
    Targeted,
    Undone,
    Waiting,
)
from ..formats import format_of
from .answers import Answers
from .bursts import Bursts
from .costs import planned_round_s
from .effort import Effort, distance_um
from .health import Health
from .observations import Observation, Observations
from .outcomes import Outcomes
from .progress import FieldKey, Progress
from .replicates import Replicates
from .rounds import VisitKey

RECENT_IMAGES = 100
"""How many of a channel's latest good images the next one is judged beside."""


class Ledger:
    """The plan, and all that has been acquired and answered. Arrays have an entry for each well.

    Attributes
    ----------
    started
        The first event, with the plan and the controls as they now stand.
    format
        The format of a log that holds these events.
    snake
        The wells' indices along the shortest sweep of the plate.
    replicates
        The wells in sets that were treated alike.
    junk
        The wells that a person has marked so, or has excluded since the run began.
    observations
        The results that stand.
    blocks
        A way into them: each field's blocks of features at its latest visit, by name.
    assumed
        What each visit was measured with, in place of its images' own guesses.
    targeted
        The targets that a person has added to a survey's, or removed.
    clocked
        The latest reading of the computer's clocks, in a time course in real time.
    revision
        Rises whenever earlier results or the controls are withdrawn or changed. Whatever was
        learned from them must then be learned again.
    recent_stats
        For each channel, the exposure and the statistics of its latest good images.
    lost_s
        The time at which the instrument last stopped the run, which may have spoiled all before it.
    controls_doubted
        Whether the run has been stopped for these controls. It is not stopped for them again.
    retake_until
        While the plate is back for its campaign, the number of fields that each well is to reach.
    """

    def __init__(self, started: Started) -> None:
        self.events: list[Event] = [started]
        self.format = started.format
        self.revision = 0
        self.layout = started.layout
        self.needs = started.needs
        self.wells = tuple(well.name for well in self.layout.wells)
        self._go_by(started)
        self.progress = Progress(self.started)
        self.snake = np.array([self.progress.index[well.name] for well in self.layout.snake()])
        self.health = self._new_health()
        self.answers = Answers()
        self.bursts = Bursts()
        self.junk = self.progress.excluded.copy()
        self.recent_stats: dict[str, deque[tuple[float, dict[str, float]]]] = defaultdict(
            lambda: deque(maxlen=RECENT_IMAGES)
        )
        self.paused = self.controls_doubted = False
        self.retake_until: NDArray[np.int_] | None = None
        self.lost_s = 0.0
        self.targeted: list[Targeted] = []
        self.clocked: Clocked | None = None
        self._pause_task = ""
        self._stimulated_s: tuple[float, ...] = ()
        self.stopped: Stopped | None = None
        self._keep([])

    @cached_property
    def full_scan(self) -> Effort:
        """Every image of the plan."""
        return Effort.of_scan(self.layout.snake(), self.progress.channels.values())

    @cached_property
    def plain_scans(self) -> tuple[Effort, Effort]:
        """With the channels in a fixed order: every field, and one field a well."""
        progress = self.progress
        wells = [self.layout.wells[well] for well in self.snake if not progress.excluded[well]]
        channels = progress.channels.values()
        return (
            Effort.of_scan(wells, channels, fixed_order=True),
            Effort.of_scan(wells, channels, 1, fixed_order=True),
        )

    @cached_property
    def pitch_um(self) -> float:
        """The usual distance from a well to the next, along its longer axis."""
        firsts = [well.sites[0] for well in self.layout.snake() if well.sites]
        return float(np.median([distance_um(*pair) for pair in pairwise(firsts)] or [0]))

    @cached_property
    def round_times_s(self) -> NDArray[np.float64]:
        """When a round over the plate is done with each well of the snake."""
        return planned_round_s(self.started)

    @cached_property
    def has_fields(self) -> NDArray[np.bool_]:
        """The wells with anything to image. After a survey, those without targets have nothing."""
        return np.array([bool(well.imaged_sites) for well in self.layout.wells])

    def worth_imaging(self) -> NDArray[np.bool_]:
        """The wells that have fields left, and are neither dead nor marked as junk."""
        return (self.progress.open_fields > 0) & ~self.health.dead_wells() & ~self.junk

    @property
    def awaits_stimulus(self) -> bool:
        """Whether the run is yet to pause for a person to add a stimulus, or is in that pause."""
        return self.plan.rhythm.pauses and self.stimuli_given < len(self.plan.rhythm.stimuli_s)

    @property
    def stimuli_given(self) -> int:
        """How many of a time course's stimuli have come."""
        if self.plan.rhythm.pauses:
            return len(self._stimulated_s)
        return sum(time_s <= self.progress.seconds for time_s in self.plan.rhythm.stimuli_s)

    @property
    def stimuli_s(self) -> tuple[float, ...]:
        """When each comes: as planned, or when the pause for it ended. None overtakes another."""
        given_s = self._stimulated_s
        planned_s = self.plan.rhythm.stimuli_s[len(given_s) :]
        return (*given_s, *(max([time_s, *given_s]) for time_s in planned_s))

    @property
    def stimulus_s(self) -> float | None:
        """When the first one comes, if there is any."""
        return next(iter(self.stimuli_s), None)

    @property
    def outcomes(self) -> Outcomes:
        """The cells that were counted in each well, and why other fields gave nothing."""
        return self.observations.outcomes

    @property
    def expression(self) -> Expression:
        """Each well's cells with and without signal."""
        return self.observations.expression

    def blocks_at(self, visit: VisitKey) -> Mapping[str, Block]:
        """A field's blocks at one visit, by name."""
        well, field, round = visit
        return self.observations.blocks_at(self.progress.index[well], field, round)

    def counted(self, seen: Observations) -> dict[tuple[int, int], int]:
        """By well and field, all the cells at these visits, whether or not they pass a gate.

        Aimed fields leave that count to the survey.
        """
        if (survey := self.started.survey) is None:
            return self.observations.at_visits_of(seen).outcomes.counts
        index = self.progress.index
        counts = survey.counts.items()
        return {(index[w], k): cells for w, one in counts for k, cells in enumerate(one.cells)}

    def label_of(self, well: str) -> str | None:
        """A well's class, as a person or else the plate map has given it."""
        answer = self.answers.standing.get((well, None, None))
        return (answer and answer.label) or self.controls.get(well)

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
            case Decided() | Imaged() | Measured() | BurstBegun() if (
                event.well not in progress.index or event.channel not in progress.channels
            ):
                return False
            case Decided():
                return event.number == len(progress.decisions)
            case Imaged():
                return event.number in progress.in_flight
            case BurstBegun():
                return event.number == len(self.bursts)
            case Filmed():
                return event.number == len(self.bursts) - 1 and bool(self.bursts.unfinished)
            case Metered():
                decision = progress.in_flight.get(event.number)
                return decision is not None and decision.channel in progress.settings.rules
            case Abandoned():
                return event.number == max(progress.in_flight, default=None)
            case Measured():
                is_due = event.number in progress.images and event.number not in progress.quality
                return is_due and all(block.name in self.needs for block in event.blocks)
            case Asked() | Targeted():
                return event.well in progress.index
            case Retaking():
                return progress.index.keys() >= event.fields.keys()
            case Labelled():
                return progress.index.keys() >= {event.well, *event.with_wells}
        return True

    def apply(self, event: Event) -> None:
        """Take the next event into account."""
        self.events.append(event)
        self.format = max(self.format, format_of(event))
        if not isinstance(event, Measured):  # A late result is not microscope time.
            self.advance(event.seconds)
        # The clock skips ahead when the run can only wait for a simulated answer.
        is_simulated = isinstance(event, Labelled) and event.simulated
        if is_simulated or isinstance(event, Waiting | Abandoned | BurstBegun):
            self.progress.timing.interrupt()
        match event:
            case Decided():
                self.progress.decide(event)
                self._show_latest((event.well, event.field))
            case Metered():
                self.progress.meter(event)
            case Imaged():
                self.progress.image(event)
            case Measured():
                self._measure(event)
            case Abandoned():
                decision = self.progress.in_flight[event.number]
                self.progress.abandon(event)
                self._show_latest((decision.well, decision.field))
            case BurstBegun():
                self.bursts.begin(event)
                self.progress.light_burst(event, event.light_ms)
            case Filmed():
                burst = self.bursts.unfinished
                assert burst is not None
                burst.filmed = event
                self.progress.light_burst(burst.begun, event.light_ms - burst.begun.light_ms)
                self.progress.switch_to(burst.begun.channel)
            case Asked() | Labelled() | Undone() | ClassAdded():
                self.answers.apply(event)
                self._mark_junk()
            case Amended():
                self._amend(event)
            case Retaking():
                more = [event.fields.get(well, 0) for well in self.wells]
                self.retake_until = np.where(more, self.progress.fields + more, 0)
            case Targeted():
                self.targeted.append(event)
            case Clocked():
                self.clocked = event
            case Paused():
                self.paused = True
                self._pause_task = event.task or self._pause_task
            case Resumed():
                if self.awaits_stimulus and self._pause_task == "stimulus":
                    self._stimulated_s += (event.seconds,)
                    self._pause_task = ""
                    self.revision += 1
                self.paused = False
                self.stopped = None
                if self.started.real_time and (fields := self.progress.leave()):
                    self._reopen(fields)
                if not self.started.real_time and (burst := self.bursts.unfinished):
                    # Simulated time has stood still, so its moment is yet to come.
                    self.progress.light_burst(burst.begun, -burst.begun.light_ms)
                    self.bursts.withdraw()
            case Stopped():
                self.paused = False
                self.stopped = event
                self.retake_until = None if event.reason == "complete" else self.retake_until
                self.controls_doubted |= event.reason == "controls"
                self.lost_s = event.seconds if event.reason == "instrument" else self.lost_s
                if event.reason == "instrument":
                    self.progress.settings.forget()
                if event.retake:
                    self.health = self._new_health()
                    self.health.forgive()
                    self.recent_stats.clear()
                    self._reopen(list(self.progress.visits))
                elif event.reason == "instrument":
                    self._reopen(self.health.forgive())

    def _new_health(self) -> Health:
        """Under a named objective, fields are blind and of a known size, unless a survey aims."""
        is_blind = self.plan.objective and not self.started.survey
        field_um2 = float(np.prod(self.layout.field_size_um)) if is_blind else np.inf
        return Health(self.progress.index, field_um2)

    def _go_by(self, started: Started) -> None:
        """Take the plan and the controls from this event. `events[0]` stays as it was logged."""
        self.started = started
        self.plan = started.plan
        self.controls = started.plate_map.labels
        self.is_control = np.array([well in self.controls for well in self.wells])
        self.replicates = Replicates(self.wells, started.plate_map)

    def _amend(self, event: Amended) -> None:
        controls = self.controls
        before = self._premises()
        update = {name: getattr(event, name) for name in ("plan", "plate_map", "close_plan")}
        self._go_by(self.started.model_copy(update=update))
        self.progress.amend(self.started)
        vars(self).pop("plain_scans", None)  # Other wells may be excluded now.
        self._mark_junk()
        self.controls_doubted &= controls == self.controls
        self.revision += before != self._premises()

    def _premises(self) -> tuple[object, ...]:
        """All that what was learned rests on, beside the results and the answers."""
        conditions = self.started.plate_map.conditions
        return self.controls, self.plan.exclude, conditions, self.plan.purpose

    def _mark_junk(self) -> None:
        self.junk = self.progress.excluded.copy()
        for (well, _, cell), answer in self.answers.standing.items():
            self.junk[self.progress.index[well]] |= answer.verdict == "junk" and cell is None

    def _reopen(self, fields: Collection[FieldKey]) -> None:
        progress = self.progress
        gone = {(*key, progress.rounds.latest(*key)) for key in fields}
        progress.reopen(fields)
        results = [row.result for row in self.observations]
        self._keep([event for event in results if self._visit_of(event) not in gone])
        self.revision += 1

    def _visit_of(self, event: Measured) -> VisitKey:
        return event.well, event.field, self.progress.decisions[event.number].round

    def _show_latest(self, key: FieldKey) -> None:
        if blocks := self.blocks_at((*key, self.progress.rounds.latest(*key) or 0)):
            self.blocks[key] = blocks
        else:
            self.blocks.pop(key, None)

    def _measure(self, event: Measured) -> None:
        self.progress.measure(event)
        if event.number in self.progress.superseded:
            return
        self._gather(event)
        good = event.quality == "ok"
        role = self.progress.channels[event.channel].role
        if good and role != "transmitted":
            exposure_ms = self.progress.images[event.number].exposure_ms
            self.recent_stats[event.channel].append((exposure_ms, event.stats))
            soft = bool(event.stats) and is_out_of_focus(event.stats)
            self.health.note_focus(event.well, soft=soft)
        if role == "pattern" or (role in OUTLINE_ROLES and not good):
            self.health.note((event.well, event.field), good)

    def _keep(self, results: Iterable[Measured]) -> None:
        """Let just these results stand."""
        self.observations = Observations(len(self.wells))
        self.blocks: dict[FieldKey, Mapping[str, Block]] = {}
        self.assumed: dict[VisitKey, Assumed] = {}
        for event in results:
            self._gather(event)

    def _gather(self, event: Measured) -> None:
        progress = self.progress
        decision = progress.decisions[event.number]
        visit = self._visit_of(event)
        earlier = self.assumed.get(visit, Assumed())
        self.assumed[visit] = Assumed.from_stats(earlier.as_stats() | event.stats)
        row = Observation(
            plate=self.plan.plate_name,
            well=progress.index[event.well],
            field=event.field,
            round=decision.round,
            channel=event.channel,
            role=progress.channels[event.channel].role,
            seconds=progress.images[event.number].exposed_s,
            blind=decision.blind,
            blocks=event.blocks,
            result=event,
        )
        self.observations.add(row)
        if event.blocks:
            self._show_latest((event.well, event.field))
