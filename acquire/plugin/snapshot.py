"""What the window shows of a session at one moment. Nothing here touches Qt."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import takewhile
from typing import Any, NamedTuple

import pandas as pd

from ..events import BurstBegun, Decided, Imaged, Paused, Started, Stopped, Waiting
from ..goals import RunState
from ..ledger import TakenBurst
from ..loop import Journal
from ..planners import Remaining
from ..report.course import Courses, courses_of
from ..report.readout import CurveView, curves_of
from ..report.saving import Saving
from ..report.single_cells import SingleCells, single_cells_of
from ..report.wells import WellView, classes_shown, describe_wells
from ..results import SessionView
from ..results.gate import gate_outcome

Visit = tuple[Imaged, ...]
"""The images of one field."""
_TABLES = (
    *("dose_response", "conditions", "hits", "kinetics", "cell_kinetics", "bursts"),
    *("time_course", "wells"),
)
_SURVEY_TABLES = ("targets", "survey")


@dataclass(frozen=True)
class Snapshot:
    """A session's plate, curve and stage, as plain values that no other thread changes."""

    started: Started
    events: int
    classes: tuple[str, ...]
    wells: Sequence[WellView]
    chances: Mapping[str, Sequence[float]]
    """Each well's probability of each class."""
    visits: Mapping[str, Mapping[int, Visit]]
    """Each well's fields."""
    spoiled: Mapping[int, str]
    """By decision, why an image was not learned from."""
    latest: Visit
    decision: Decided | None
    curve: Sequence[tuple[float, float]]
    """Seconds and the expected error."""
    summary: Mapping[str, Any]
    paused: Paused | None
    stopped: Stopped | None
    tables: Mapping[str, pd.DataFrame]
    """The results that the session has, by the names of their files. Its main answer is first."""
    curves: Sequence[CurveView]
    courses: Courses | None
    single_cells: SingleCells | None
    bursts: Sequence[TakenBurst]
    movies: Mapping[str, Mapping[int, Sequence[Visit]]]
    """In a time course, every visit to each well's fields."""
    waiting: Waiting | None
    filming: BurstBegun | None
    remaining: Remaining | None
    """Only of a run that has not ended."""
    saving: Saving | None
    """Only of a run that has ended."""
    gate: str
    """Of a run that has ended under `cells_where`: how many cells count."""
    readouts: Mapping[str, "_OfReadout"]
    """Each readout's own tables, curves, courses and cells. Those above are the first one's."""

    def of_readout(self, name: str) -> "Snapshot":
        """The same moment with that readout's results, if it has them."""
        return replace(self, **self.readouts[name]._asdict()) if name in self.readouts else self

    @property
    def step(self) -> int:
        """How many decisions have been made."""
        return 0 if self.decision is None else self.decision.number + 1

    @property
    def can_resume(self) -> bool:
        """Whether the run, if it is not going on, was cut short or could be given more time."""
        is_complete = self.stopped is not None and self.stopped.reason == "complete"
        return not self.started.replayed and (not is_complete or bool(self.started.close_plan))


class _OfReadout(NamedTuple):
    tables: Mapping[str, pd.DataFrame]
    curves: Sequence[CurveView]
    courses: Courses | None
    single_cells: SingleCells | None


class Mirror:
    """A fold of a session's events for one thread of the display. The stage never waits for it."""

    def __init__(self, session: SessionView) -> None:
        self._session = session
        self._state = self._begin()

    def _begin(self) -> RunState:
        return RunState.fold(self._session.state.events[:1], self._session.state.start)

    def at(self, step: int | None = None) -> Snapshot:
        """The session after `step` decisions, or as it stands. Going forwards is the quick way."""
        decisions, events = self._session.decisions, self._session.events
        if step is not None and step < len(decisions):
            events = list(takewhile(lambda event: event is not decisions[step], events))
        if len(events) < len(self._state.events):
            self._state = self._begin()
        for event in events[len(self._state.events) :]:
            self._state.apply(event)
        return _snapshot(SessionView(Journal(self._state), self._session.record))


def _snapshot(view: SessionView) -> Snapshot:
    state, calls, summary = view.state, view.calls, view.summary
    progress = state.progress
    classes = tuple(classes_shown(view))
    chances = calls.reindex(columns=[f"p_{name}" for name in classes]).to_numpy(float)
    visits: dict[str, dict[int, Visit]] = {}
    latest: Visit = ()
    for (well, field), numbers in progress.visits.items():
        if visit := tuple(progress.images[n] for n in numbers.values() if n in progress.images):
            visits.setdefault(well, {})[field] = latest = visit
    movies: dict[str, dict[int, list[Visit]]] = {}
    for well, rounds in zip(
        state.wells, progress.rounds.of_well if state.plan.time else (), strict=False
    ):
        for field, taken in (item for fields in rounds.values() for item in fields.items()):
            if visit := tuple(
                progress.images[n] for n in taken.numbers.values() if n in progress.images
            ):
                movies.setdefault(well, {}).setdefault(field, []).append(visit)
    steps = (one for one in reversed(state.events) if isinstance(one, Waiting | Decided | Paused))
    curve = [
        (decision.seconds, decision.expected_error)
        for decision in progress.decisions
        if decision.expected_error is not None
    ]
    pauses = (event for event in reversed(state.events) if isinstance(event, Paused))
    readouts = {name: _of_readout(one, calls) for name, one in view.readouts.items()}
    return Snapshot(
        started=state.started,
        events=len(state.events),
        classes=classes,
        wells=describe_wells(view),
        chances=dict(zip(calls["well"], chances.tolist(), strict=True)),
        visits=visits,
        spoiled={n: quality for n, quality in progress.quality.items() if quality != "ok"},
        latest=latest,
        decision=progress.decisions[-1] if progress.decisions else None,
        curve=[*curve, (summary["seconds"], summary["expected_error"])],
        summary=summary,
        paused=next(pauses) if state.paused else None,
        stopped=state.stopped,
        **(next(iter(readouts.values()), None) or _of_readout(view, calls))._asdict(),
        readouts=readouts,
        gate=gate_outcome(state) if state.stopped else "",
        bursts=[*map(replace, state.bursts)],
        movies=movies,
        waiting=step if isinstance(step := next(steps, None), Waiting) else None,
        filming=last if isinstance(last := state.events[-1], BurstBegun) else None,
        remaining=view.remaining,
        saving=Saving.of(view) if state.stopped else None,
    )


def _of_readout(view: SessionView, calls: pd.DataFrame) -> _OfReadout:
    names = view.state.tables
    tables = {name: _status_first(view.table(name)) for name in _TABLES if name in names}
    tables["calls"] = calls
    tables |= {name: view.table(name) for name in _SURVEY_TABLES if name in names}
    return _OfReadout(tables, curves_of(view), courses_of(view), single_cells_of(view))


def _status_first(table: pd.DataFrame) -> pd.DataFrame:
    """With the status in the second column, since a dock shows only the first few."""
    leading = [name for name in dict.fromkeys([*table.columns[:1], "status"]) if name in table]
    return table.loc[:, [*leading, *table.columns.drop(leading)]]
