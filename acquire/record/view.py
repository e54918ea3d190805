"""Reading a session, whether it is running, stored, or wound back to an earlier step."""

from math import nan
from typing import Any

import pandas as pd

from ...models.classifier import SavedModel
from ..errors import InputError
from ..events import Decided, Event, Reported
from ..loop import Journal, RunState
from ..plan import Layout, Plan
from .hits import hits_table
from .label_results import TRANSITION_COLUMNS
from .summary import summarise
from .tables import calls_table, cells_table, fields_table, images_table


class SessionView:
    """A session's tables and model. Any thread may read them."""

    def __init__(self, journal: Journal) -> None:
        self._journal = journal

    @property
    def state(self) -> RunState:
        """The fold of the events. While a run goes on, only its own listeners should read it."""
        return self._journal.state

    @property
    def plan(self) -> Plan:
        """The plan, as it was run."""
        return self.state.plan

    @property
    def layout(self) -> Layout:
        """The wells and their fields."""
        return self.state.layout

    @property
    def events(self) -> list[Event]:
        """Everything that has happened, in order."""
        return list(self.state.events)

    @property
    def decisions(self) -> list[Decided]:
        """The decisions, each with its expected gain, its cost and its reason."""
        return list(self.state.progress.decisions)

    @property
    def calls(self) -> pd.DataFrame:
        """The table of `calls.csv`."""
        with self._journal.lock:
            recorded = self._recorded()
            calls = recorded.calls if recorded else _columns(calls_table(self.state))
        return pd.DataFrame(
            {name: [nan if v is None else v for v in calls[name]] for name in calls}
        )

    @property
    def summary(self) -> dict[str, Any]:
        """The content of `summary.json`."""
        with self._journal.lock:
            recorded = self._recorded()
            return dict(recorded.summary) if recorded else summarise(self.state)

    @property
    def transitions(self) -> pd.DataFrame:
        """Under `setting: transition`, a row for each series: where its class changes."""
        rows = self.summary.get("transitions", [])
        return pd.DataFrame(rows, columns=pd.Index(TRANSITION_COLUMNS))

    @property
    def hits(self) -> pd.DataFrame:
        """The table of a screen's `hits.csv`."""
        with self._journal.lock:
            return hits_table(self.state)

    @property
    def images(self) -> pd.DataFrame:
        """The table of `images.csv`."""
        with self._journal.lock:
            return images_table(self.state)

    @property
    def cells(self) -> pd.DataFrame:
        """The table of `cells.csv`."""
        with self._journal.lock:
            return cells_table(self.state)

    @property
    def fields(self) -> pd.DataFrame:
        """The field-level measurements."""
        with self._journal.lock:
            return fields_table(self.state)

    @property
    def model(self) -> SavedModel:
        """The classifier as it stands."""
        with self._journal.lock:
            model = self.state.cells.model if self.state.cells else self.state.model
            return model.saved(self.state.started.measurer)

    def at(self, step: int) -> "SessionView":
        """The session as it was after `step` decisions, when the next one was made."""
        events, decisions = self.events, self.decisions
        if not 0 <= step <= len(decisions):
            raise InputError(f"This session has the steps 0 to {len(decisions)}, not {step}.")
        if step < len(decisions):
            events = events[: next(i for i, one in enumerate(events) if one is decisions[step])]
        return SessionView(Journal(RunState.fold(events, self.state.start)))

    def reported(self) -> Reported:
        """The results as they stand, as an event for the log."""
        with self._journal.lock:
            state = self.state
            calls = _columns(calls_table(state))
            return Reported(seconds=state.progress.seconds, calls=calls, summary=summarise(state))

    def _recorded(self) -> Reported | None:
        """The results as they were written, unless something has happened since."""
        last = self.state.events[-1]
        return last if isinstance(last, Reported) else None


def _columns(table: pd.DataFrame) -> dict[str, list[Any]]:
    """The table as plain JSON, which has no NaN."""
    return {str(name): [None if pd.isna(v) else v for v in table[name].tolist()] for name in table}
