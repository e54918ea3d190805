"""Runs a recorded session again: to check its decisions, or to ask what else would have done."""

import logging
import math
from collections import deque
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ...models.features import OUTLINE_VERSION, FeatureFunction, Segmenter
from ...models.threads import one_thread
from ..errors import InputError
from ..events import (
    Amended,
    Asked,
    BurstBegun,
    ClassAdded,
    Decided,
    Event,
    Imaged,
    Labelled,
    Reported,
    Started,
    Stopped,
    Undone,
)
from ..goals import Halt, RunState
from ..loop import Journal, Labeller, burst_for, decision_for
from ..microscope import OfflineMicroscope
from ..planners import Planner, next_image
from ..record import SURVEY, SessionFolder, copy_survey, keep_date, read_date, refuse_if_used
from ..results import SessionView, write_results
from ..session.assembly import (
    Strategy,
    UserCode,
    load_labeller,
    load_start,
    make_analyser,
    recorded_planner,
    revised,
)
from ..session.describing import CODE, check_goal, describe_measuring, versions
from ..session.driver import Driver
from ..session.matching import mismatches, unit_of
from ..session.stored import StoredSession
from ..specimens import Mounted
from .answers import about_the_same_cells
from .recording import Recording, as_recorded

_log = logging.getLogger(__name__)

_ROUNDING_S = 1e-6
_FIXED_KEYS = (
    "microscope specimen plate calibration positions fields_per_well exclude channels labels "
    "series plate_name objective survey find alignment"
)


@dataclass(frozen=True)
class Verdict:
    """Whether a record's decisions follow from what was known when each was made.

    Attributes
    ----------
    decisions
        How many were confirmed.
    mismatch
        The first that does not follow, in words. None if all do.
    problems
        What is missing from the folder, and why a replay may not be exact.
    """

    decisions: int
    mismatch: str | None
    problems: list[str]


def verify(
    folder: str | Path, out: str | Path | None = None, *, strategy: Any = None, report: bool = True
) -> Verdict:
    """Make each decision again from the log, and compare it with the record.

    Parameters
    ----------
    out
        A new folder for the session, with its results worked out afresh.
    strategy
        Your own, if the session ran with it.
    """
    if out is not None:
        refuse_if_used(Path(out))
    original = SessionView.open(folder)
    stored, started, problems = original.record, original.record.started, original.problems
    before = verify(stored.inputs[SURVEY]) if started.survey else Verdict(0, None, [])
    problems += before.problems
    planner = recorded_planner(started, UserCode(strategy))
    labeller = load_labeller(started.plan, started.layout, stored.inputs, planner)
    state, confirmed = RunState(started, stored.start_model()), before.decisions
    mismatch = before.mismatch and f"In the survey: {before.mismatch}"
    with one_thread:
        for event in stored.log.events[1:]:
            if mismatch is None:
                mismatch = _differs(state, event, planner, labeller)
                confirmed += mismatch is None and isinstance(event, Decided)
            if not isinstance(event, Reported):
                state.apply(event)
        if out is not None:
            _copy(stored, state, Path(out), report)
    if mismatch:
        problems += _recorded_by_another(started)
    return Verdict(confirmed, mismatch, problems)


def replay(
    folder: str | Path,
    out: str | Path,
    *,
    strategy: Strategy | None = None,
    segmenter: Segmenter | None = None,
    features: FeatureFunction | Any = None,
    report: bool = True,
    visits: int | None = None,
    stop_with: Callable[[Callable[[], None]], object] | None = None,
    **changes: Any,
) -> StoredSession:
    """Run a session's plan on its recorded images, with something changed, into a new folder.

    The planner sees the plan's fields, not which of them were recorded. An image that was not is
    struck off and counted in the summary's `not_recorded`. A person's answers come at their times.

    Parameters
    ----------
    features
        A feature function of your own, or a value for the plan's `features`.
    visits
        For a time course: so many visits a well, in place of the plan's or of its even ones.
    stop_with
        Is handed a function by which another thread can end the replay early.
    changes
        Other keys of the plan to replace, such as `stop`, `segmentation` or `seed`.
    """
    refuse_if_used(Path(out))
    original = SessionView.open(folder)
    stored = original.record
    # An amended plan is replayed as it came to stand, from the first image on.
    last = [event for event in original.events if isinstance(event, Started | Amended)][-1]
    before = stored.started.model_copy(update={"plan": last.plan, "plate_map": last.plate_map})
    recording = Recording(original)
    before = as_recorded(before, original, recording)
    if fixed := [key for key in changes if key in _FIXED_KEYS.split()]:
        raise InputError(
            f"A replay cannot change {', '.join(fixed)}: the record is of the plan's own."
        )
    if visits is not None:
        if before.plan.time is None:
            raise InputError("This session is no time course, so it has no visits to change.")
        changes["time"] = before.plan.time.model_dump() | {"interval_s": None, "visits": visits}
    if (changes.get("time", before.plan.time) is None) != (before.plan.time is None):
        raise InputError("A replay cannot add time or remove it: the record is of the plan's own.")
    if features is not None and not callable(features):
        changes, features = changes | {"features": features}, None
    started, inputs, own_strategy = revised(before, stored.inputs, strategy, changes)
    plan = started.plan
    own = UserCode(own_strategy, segmenter, features)
    update: dict[str, Any] = {"replayed": True, "versions": versions(), "close_plan": None}
    if "columns" not in before.measurer:
        _refuse_lost_functions(before, own, changes)
        update["measurer"], update["needs"] = describe_measuring(plan, None, before.optics, own)
    elif segmenter or features or changes.keys() & {"features", "segmentation"}:
        raise InputError("This session is of a cell table, so its features cannot be changed.")
    started = started.model_copy(update=update)
    planner = recorded_planner(started, own)
    blocks = (block for field in original.state.blocks.values() for block in field.values())
    check_goal(started, own, next((block.intensities for block in blocks), ()))
    load_labeller(plan, started.layout, inputs, planner)
    analyser = make_analyser(started, inputs, own)
    if (start := load_start(inputs)) and (
        unfit := mismatches(start, started.measurer, unit_of(plan))
    ):
        raise InputError(f"model: {' '.join(unfit)}")

    microscope = OfflineMicroscope(
        Mounted(recording, started.layout, plan.channels, by_name=bool(started.survey))
    )
    if started.survey:
        copy_survey(inputs[SURVEY], Path(out))
    run = StoredSession(SessionFolder.create(out, started, inputs), planner)
    keep_date(run.folder, read_date(original.folder))
    driver = Driver(run.writer, microscope, recording, own, report=report)
    given = [*filter(_from_a_person, original.events)]
    budget_s = plan.stop.seconds if plan.stop.seconds != before.plan.stop.seconds else None
    in_time = [one for one in given if one.seconds <= (budget_s or math.inf) + _ROUNDING_S]
    answers = deque(about_the_same_cells(in_time, original, analyser))
    _warn_of_lost_labels(given, in_time, "they were given after the new budget")
    _warn_of_lost_labels(in_time, answers, "their cells were not found again")

    def answer_in_time(event: Event) -> None:
        # A replay may end sooner than its record, and the answers that are left then come at once.
        until_s = math.inf if isinstance(event, Stopped) else event.seconds + _ROUNDING_S
        while answers and answers[0].seconds <= until_s:
            run.post(answers.popleft())

    run.subscribe(answer_in_time)
    if stop_with:
        stop_with(driver.controller.stop)
    driver.run()
    return run


def replay_notes(folder: str | Path) -> list[str]:
    """Why a replay of this session can differ from the record, apart from what is changed."""
    session = SessionView.open(folder)
    measurer, notes = session.state.started.measurer, list(session.problems)
    if "columns" not in measurer and measurer.get("outline_version", 1) != OUTLINE_VERSION:
        notes.append(
            "The release that recorded this session outlined cells differently. The replay "
            "outlines them again, so their counts and numbers can differ, and so can its decisions."
        )
    return notes + _recorded_by_another(session.state.started)


def _recorded_by_another(started: Started) -> list[str]:
    """That the record is of another release or another computer, if it is."""
    then, now = started.versions, versions()
    notes = []
    if then.get(CODE) != now[CODE]:
        # Release 0.2.0 gave its version as 0.1.0, so such a number would mislead.
        which = f" ({then['nextfield']}, {then[CODE]})" if CODE in then else ""
        notes.append(
            f"Another release of nextfield{which} recorded this session, and this one may decide "
            "differently. That is no fault of the record, whose results stand."
        )
    names = [name for name in then if name not in ("nextfield", CODE)]
    if other := [f"{name} {then[name]}" for name in names if now.get(name) != then[name]]:
        notes.append(f"It was recorded with {', '.join(other)}, and only those repeat it exactly.")
    return notes


def _warn_of_lost_labels(given: Iterable[Event], kept: Iterable[Event], why: str) -> None:
    before, after = (sum(isinstance(one, Labelled) for one in events) for events in (given, kept))
    if before > after:
        _log.warning("The replay leaves out %d of the labels, since %s.", before - after, why)


def _from_a_person(event: Event) -> bool:
    return isinstance(event, Undone | ClassAdded) or (
        isinstance(event, Labelled) and not event.simulated
    )


def _refuse_lost_functions(before: Started, own: UserCode, changes: Mapping[str, Any]) -> None:
    for key, given, instead in (
        ("segmenter", own.segmenter, "segmentation"),
        ("feature_function", own.features, "features"),
    ):
        if before.measurer.get(key) and given is None and instead not in changes:
            raise InputError(
                f"This session ran with {before.measurer[key]}. Pass it again through the Python "
                f"API, or name the built-in {instead} to use in its place."
            )


def _differs(
    state: RunState, event: Event, planner: Planner, labeller: Labeller | None
) -> str | None:
    """How the event differs from the one that follows from the state, if it does."""
    if isinstance(event, Decided):
        state.advance(event.seconds)
        recorded = f"Decision {event.number} was {_image(event)}"
        choice = next_image(state, planner)
        if isinstance(choice, Halt):
            return f"{recorded}, but the replay stops: {choice.message}"
        if choice.burst:
            return f"{recorded}, but the replay first takes a burst."
        again = decision_for(state, choice, with_error=False)
        if choice.pause or choice.not_before_s > event.seconds:
            return f"{recorded}, but the replay first waits until {choice.not_before_s:g} s."
        if state.progress.shot_of(again) != state.progress.shot_of(event):
            return f"{recorded}, but the replay takes {_image(again)}."
    elif isinstance(event, BurstBegun):
        state.advance(event.seconds)
        choice = next_image(state, planner)
        if isinstance(choice, Halt) or not choice.burst or burst_for(state, choice) != event:
            return f"The record has '{str(event).strip()}', but the replay has no such burst."
    elif isinstance(event, Stopped) and event.reason in (
        "expected_error",
        "min_gain_per_s",
        "complete",
    ):
        if not state.progress.pending.any() and not _from_a_person(state.events[-1]):
            state.advance(event.seconds)
            if not isinstance(choice := next_image(state, planner), Halt):
                again = decision_for(state, choice, with_error=False)
                return f"The run stopped, but the replay goes on to {_image(again)}."
    elif labeller and (
        isinstance(event, Asked) or (isinstance(event, Labelled) and event.simulated)
    ):
        state.advance(event.seconds)
        due = labeller.due(state, imaging=True) or labeller.due(state, imaging=False)
        if due != event:
            instead = due.describe() if due else "nothing"
            return f"The record has '{str(event).strip()}', but the replay has '{instead}'."
    return None


def _image(decision: Decided) -> str:
    exposure = f" for {decision.exposure_ms:g} ms" if decision.exposure_ms else ""
    height = f" at {decision.centre_um:+g} µm" if decision.centre_um else ""
    return f"{decision.well} field {decision.field} in {decision.channel}{exposure}{height}"


def _copy(stored: SessionFolder, state: RunState, out: Path, report: bool) -> None:
    if stored.started.survey:
        copy_survey(stored.inputs[SURVEY], out)
    folder = SessionFolder.create(out, stored.started, stored.inputs)
    try:
        for begun in (burst.begun for burst in state.bursts):
            if stored.burst_path(begun).is_file():
                folder.store(folder.burst_path(begun), stored.burst_path(begun).read_bytes())
        for event in state.events[1:]:
            if isinstance(event, Imaged):
                source, target = stored.image_path(event), folder.image_path(event)
                if source and target and source.is_file():
                    folder.store(target, source.read_bytes())
            folder.append(event)
        with folder.writing():
            state.plan.save(folder.path / "plan.yaml")
            keep_date(folder.path, read_date(stored.path))
        view = SessionView(Journal(state), folder)
        folder.append(view.reported())
        write_results(view)
    finally:
        folder.unlock()
    if report:
        from ..report import write_report  # matplotlib is slow to import

        write_report(out)
