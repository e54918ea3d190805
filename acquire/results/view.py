"""Reading a session, whether it is running, stored, or wound back to an earlier step."""

from collections.abc import Sequence
from contextlib import suppress
from math import nan
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ...models.classifier import SavedModel
from ...models.features import flatten
from ...models.threads import one_thread
from ..errors import InputError, SessionError
from ..events import Decided, Event, Imaged, Reported
from ..goals import RunState
from ..loop import Journal
from ..plan import Layout, Plan, listing, name_key
from ..planners import Planner, Remaining, make_planner, remaining
from ..record import SURVEY, SessionFolder
from ..record.images import read_film
from ..specimens import read_planes
from ..tables.survey import LOOK_TABLES
from ..tables.switch import TRANSITION_COLUMNS
from .look import look_table, with_survey_counts
from .readouts import readout_names, rows_of, summary_of
from .summary import summarise
from .tables import cells_table, fields_table, images_table, with_plate_map

LARGE_TABLES = ("tracks", "cell_kinetics")
"""They have a row for each cell, and are written only when a run ends."""
_OF_WELLS = ("calls", "hits", "wells", "kinetics")


@one_thread  # Set once here, and not again for each event.
def fold(folder: SessionFolder) -> RunState:
    """The state after a folder's events, up to the first that does not follow from the others."""
    state = RunState(folder.started, folder.start_model())
    for line, event in enumerate(folder.log.events[1:], 2):
        if not state.follows(event):
            folder.end_before(line)
            break
        state.apply(event)
    return state


class SessionView:
    """A session's tables, model and pictures. Any thread may read them, and that changes nothing.

    Results that were recorded are shown as they were, and no model is fitted for them.
    """

    def __init__(self, journal: Journal, record: SessionFolder) -> None:
        self._journal, self.record = journal, record

    @staticmethod
    def open(path: str | Path) -> "SessionView":
        """A session folder, for reading alone."""
        record = SessionFolder(path)
        return SessionView(Journal(fold(record)), record)

    @property
    def folder(self) -> Path:
        """Where the session is stored."""
        return self.record.path

    @property
    def inputs(self) -> dict[str, Path]:
        """The session's copies of the plan's small files, such as `dark-0` and `model`."""
        return self.record.inputs

    @property
    def problems(self) -> list[str]:
        """What is missing from the folder. The rest of it can still be used."""
        found = [self.record.log.problem] if self.record.log.problem else []
        with self._journal.lock:
            paths = [self.record.image_path(one) for one in self.state.progress.images.values()]
            filmed = [one.begun for one in self.state.bursts if one.filmed and one.filmed.path]
        paths += map(self.record.burst_path, filmed)
        lost = [
            path.name for path in paths if path and not (path.is_file() and path.stat().st_size)
        ]
        if lost:
            found.append(
                f"{len(lost)} images in {self.folder} are missing or empty: {listing(lost)}. "
                "Their measurements are in the log. Restore the files to see or replay them."
            )
        return found

    def image(self, event: Imaged) -> NDArray[Any]:
        """The raw pixels of one of the session's images. A z-stack has its planes first."""
        if (path := self.record.image_path(event)) is None:
            raise SessionError(f"{event.well} field {event.field} {event.channel} has no picture.")
        return read_planes(path)

    def picture(self, event: Imaged) -> NDArray[Any]:
        """The same in one plane: a z-stack is flattened as it was for measuring."""
        stack = self.state.progress.channels[event.channel].z
        return flatten(self.image(event), stack.measure if stack else "max")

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
        return self.table("calls")

    @property
    def hits(self) -> pd.DataFrame:
        """The table of a screen's `hits.csv`."""
        if "hits" not in self.state.tables:
            raise InputError("Only a screen has hits, and this plan names no `negative` class.")
        hits = self.table("hits")
        return hits.astype({"hit": "boolean"}) if hits["hit"].hasnans else hits

    @property
    def wells(self) -> pd.DataFrame:
        """The table of a readout's `wells.csv`."""
        return self._needing("wells", "a readout")

    @property
    def conditions(self) -> pd.DataFrame:
        """The table of `conditions.csv`."""
        return self._needing("conditions", "conditions")

    @property
    def dose_response(self) -> pd.DataFrame:
        """The table of `dose_response.csv`."""
        return self._needing("dose_response", "a readout, and conditions with a dose")

    @property
    def time_course(self) -> pd.DataFrame:
        """The table of `time_course.csv`: a row for each visit."""
        return self._needing("time_course", "time")

    @property
    def curves(self) -> pd.DataFrame:
        """The table of `curves.csv`: each well's estimate, between the visits too."""
        return self._needing("curves", "time")

    @property
    def kinetics(self) -> pd.DataFrame:
        """The table of `kinetics.csv`."""
        return self._needing("kinetics", "time")

    @property
    def tracks(self) -> pd.DataFrame:
        """The table of `tracks.csv`: a row for each cell at each visit."""
        return self._needing("tracks", "time and unit: cell")

    @property
    def cell_kinetics(self) -> pd.DataFrame:
        """The table of `cell_kinetics.csv`: a row for each track."""
        return self._needing("cell_kinetics", "time and unit: cell")

    @property
    def bursts(self) -> pd.DataFrame:
        """The table of `bursts.csv`."""
        return self._needing("bursts", "time.burst")

    def burst(
        self, number: int, frames: Sequence[int] | None = None
    ) -> tuple[NDArray[Any], NDArray[np.float64]]:
        """The raw frames of the burst with this number, or just some, and when each was exposed."""
        found = next((one for one in self.state.bursts if one.begun.number == number), None)
        if found is None or found.filmed is None or found.filmed.path is None:
            raise InputError(f"This session has no pictures of a burst {number}. See bursts.csv.")
        times_s = np.array(found.times_s)
        if frames is not None and not (len(frames) and {*frames} <= {*range(len(times_s))}):
            raise InputError(f"Burst {number} has the frames 0 to {len(times_s) - 1}.")
        which = None if frames is None else [*map(int, frames)]
        pixels = read_film(self.record.burst_path(found.begun), which)
        return pixels, times_s if which is None else times_s[which]

    @property
    def targets(self) -> pd.DataFrame:
        """The table of `targets.csv`: which of the survey's cells each close field was aimed at."""
        return self._needing("targets", "a survey")

    @property
    def survey(self) -> "SessionView | None":
        """The survey on which this run rests, if it has one."""
        return SessionView.open(self.inputs[SURVEY]) if self.state.started.survey else None

    @property
    def readouts(self) -> "dict[str, SessionView]":
        """For each readout by its name, the session with the tables and summary of that alone."""
        summary = self.summary
        names = readout_names(summary)
        if "readouts" not in summary:
            return dict.fromkeys(names, self)
        return {name: _OfOneReadout(self, name) for name in names}

    def of_readout(self, name: str) -> "SessionView":
        """One of `readouts`, by its name in any spelling."""
        readouts = self.readouts
        for known, view in readouts.items():
            if name_key(known) == name_key(name):
                return view
        raise InputError(
            f"This session has no readout '{name}'. It has {listing(readouts) or 'none'}."
        )

    def _needing(self, name: str, keys: str) -> pd.DataFrame:
        if name not in self.state.tables:
            raise InputError(f"This session has no {name} table. That takes a plan with {keys}.")
        return self.table(name)

    @property
    def name(self) -> str:
        """The plate's name in the plan, or else the folder's."""
        return self.plan.plate_name or self.folder.resolve().name

    @property
    def summary(self) -> dict[str, Any]:
        """The content of `summary.json`."""
        with self._journal.lock:
            recorded = self._recorded()
            return dict(recorded.summary) if recorded else summarise(self.state)

    @property
    def remaining(self) -> Remaining | None:
        """How long the run still has to go after its latest event. None once it has ended."""
        with self._journal.lock:
            state = self.state
            if state.stopped is not None:
                return None
            # Nothing is known of how far a user's own strategy means to go.
            planner = Planner() if state.started.own_strategy else make_planner(state.plan)
            return remaining(state, planner)

    @property
    def transitions(self) -> pd.DataFrame:
        """Under `setting: transition`, a row for each series: where its class changes."""
        rows = self.summary.get("transitions", [])
        return pd.DataFrame(rows, columns=pd.Index(TRANSITION_COLUMNS))

    @property
    def images(self) -> pd.DataFrame:
        """The table of `images.csv`."""
        with self._journal.lock:
            return images_table(self.state)

    @property
    def cells(self) -> pd.DataFrame:
        """The table of `cells.csv`."""
        with self._journal.lock:
            return cells_table(
                self.state, self.table("cells") if "cells" in self.state.tables else None
            )

    @property
    def fields(self) -> pd.DataFrame:
        """The field-level measurements."""
        with self._journal.lock:
            return fields_table(self.state)

    @property
    def model(self) -> SavedModel:
        """The classifier as it stands."""
        with self._journal.lock:
            return self.state.goal.saved()

    def table(self, name: str) -> pd.DataFrame:
        """One of the goal's tables, as it was recorded or else as it stands."""
        with self._journal.lock:
            recorded = self._recorded()
            columns = recorded and ({"calls": recorded.calls} | recorded.tables).get(name)
            if not recorded and name in LARGE_TABLES:
                return self.state.goal.results().tables[name].copy()
            columns = columns or (recorded and self._from_file(name)) or self._columns(name)
        return pd.DataFrame(
            {key: [nan if v is None else v for v in columns[key]] for key in columns}
        )

    def at(self, step: int) -> "SessionView":
        """The session as it was after `step` decisions, when the next one was made."""
        events, decisions = self.events, self.decisions
        if not 0 <= step <= len(decisions):
            raise InputError(f"This session has the steps 0 to {len(decisions)}, not {step}.")
        if step < len(decisions):
            events = events[: next(i for i, one in enumerate(events) if one is decisions[step])]
        return SessionView(Journal(RunState.fold(events, self.state.start)), self.record)

    def reported(self) -> Reported:
        """The results as they stand, as an event for the log."""
        with self._journal.lock:
            return Reported(
                seconds=self.state.progress.seconds,
                calls=self._columns("calls"),
                summary=summarise(self.state),
                tables={name: self._columns(name) for name in self.state.tables},
            )

    def _recorded(self) -> Reported | None:
        """The results as they were written, unless something has happened since."""
        events = self.state.events
        return events[-1] if isinstance(events[-1], Reported) else self.record.latest(len(events))

    def _columns(self, name: str) -> dict[str, list[Any]]:
        if self.state.started.survey and name in LOOK_TABLES:
            return plain(look_table(self.state, name))
        table = self.state.goal.results().tables[name]
        table = with_survey_counts(self.state, table) if name in _OF_WELLS else table
        return plain(with_plate_map(self.state, table) if name in _OF_WELLS else table)

    def _from_file(self, name: str) -> dict[str, list[Any]] | None:
        """Format 1 logged only the calls. Its other results are in its files, if intact."""
        with suppress(OSError, ValueError, KeyError):
            path, first = self.folder / f"{name}.csv", [*self.state.tables[name]]
            table = pd.read_csv(
                path, dtype={"well": str, "call": str}, keep_default_na=False, na_values=[""]
            )
            table["call"] = table["call"].str.replace(r"^'(?=[-+=@])", "", regex=True)
            if not path.with_suffix(".new.csv").exists() and len(table[first]):
                return plain(table.loc[:, first] if "cell" in first else table)
        return None


class _OfOneReadout(SessionView):
    """A session with several readouts, read as if it had just one."""

    def __init__(self, whole: SessionView, readout: str) -> None:
        super().__init__(whole._journal, whole.record)
        self._readout = readout

    @property
    def summary(self) -> dict[str, Any]:
        return summary_of(super().summary, self._readout)

    def table(self, name: str) -> pd.DataFrame:
        return rows_of(super().table(name), name, self._readout)

    def at(self, step: int) -> SessionView:
        return super().at(step).of_readout(self._readout)


def plain(table: pd.DataFrame) -> dict[str, list[Any]]:
    """The table as plain JSON, which has no NaN."""
    return {str(name): _plain_column(column) for name, column in table.items()}


def _plain_column(column: pd.Series) -> list[Any]:
    values = column.tolist()
    for row in np.flatnonzero(column.isna().to_numpy()).tolist():
        values[row] = None
    return values
