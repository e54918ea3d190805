"""What a time course adds to a session's tables and summary."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ....models.constants import Courses
from ...events import Clocked, Imaged, Paused, Resumed, Stopped, Waiting
from ...ledger import Frames, Ledger
from ...parts import Findings, Results, Step, counted
from ...plan import Plan, Time, listing
from ...plan.text import duration
from ...quantities.wells import WellCalls
from ...stages.course import Fitted
from ...stages.course.bleaching import losses
from ...stages.readout import Chain
from ...status import Status
from ..readout import ReadoutTables
from .stimuli import Stimulus, of_stimuli, whole_curves
from .tables import (
    CURVES,
    KINETICS,
    TIME_COURSE,
    condition_curves_table,
    condition_kinetics_table,
    curves_table,
    kinetics_table,
    visits_table,
)

_NOTHING_FOLLOWED = (
    "There are no curves, since the plan has no readout and fewer than two classes are known. "
    "Label "
    "some wells, or replay the session with --readout and a column of cells.csv."
)


@dataclass(frozen=True)
class CourseTables:
    """Writes one readout's curves, and a readout's results for their peaks.

    Attributes
    ----------
    stimuli
        For each readout, by its name: what follows each stimulus, or the whole course without one.
    """

    stimuli: Mapping[str, Sequence[Stimulus]]
    latest: Step[WellCalls]
    peaks: ReadoutTables

    def tables(self, plan: Plan) -> Mapping[str, tuple[str, ...]]:
        """The tables that it begins, each with its first columns."""
        tables = {"time_course": TIME_COURSE, "curves": CURVES, "kinetics": KINETICS}
        if plan.conditions:
            tables["condition_curves"] = CURVES[1:]
        return {**self.peaks.tables(plan), **tables}

    def write(self, findings: Findings, chain: Chain) -> Results:
        """The visits, the curves and their kinetics, of the wells and of the conditions."""
        ledger = findings.ledger
        stimuli = self.stimuli[chain.name]
        each = [findings[one.kinetics] for one in stimuli]
        fitted = each[0]
        model = findings[self.latest].saved() if len(findings.named_classes) > 1 else None
        course = visits_table(findings, fitted, model)
        found = of_stimuli(ledger, [self._of_stimulus(findings, one, course) for one in stimuli])
        whole = *whole_curves(each), fitted.bounds
        tables = {"time_course": course, "curves": curves_table(ledger.wells, *whole)}
        if ledger.plan.conditions:
            tables["condition_curves"] = condition_curves_table(ledger, *whole)
        about = _about(ledger, found.tables["kinetics"], len(course), each)
        if model is None and not any(readout.column for readout in ledger.plan.readouts):
            failed = course.loc[course["status"] != Status.NO_VALUE]
            notes = [_NOTHING_FOLLOWED, *_notes(ledger, about, failed, fitted)]
        else:
            notes = [*_notes(ledger, about, course, fitted)]
        peak = f"peak of {chain.name}" + " after the first stimulus" * (len(stimuli) > 1)
        summary = {"readout": peak, "time": about | {"followed": chain.name}}
        own = Results(tables, summary=summary, notes=notes)
        return Results.joined([own, found, Results(closing=[_of_gap(about)])])

    def _of_stimulus(self, findings: Findings, stimulus: Stimulus, course: pd.DataFrame) -> Results:
        ledger = findings.ledger
        fitted = findings[stimulus.kinetics]
        kinetics = kinetics_table(ledger, fitted, course)
        tables = {"kinetics": kinetics}
        unresolved = False
        if ledger.plan.conditions:
            tables["conditions"] = condition_kinetics_table(ledger, fitted)
            unresolved = tables["conditions"]["kinetics_status"].eq(Status.UNRESOLVED).to_numpy()
        about = _of_changes(kinetics, [fitted])
        own = Results(
            tables,
            counted(kinetics["status"], [Status.CHANGING, Status.FLAT]),
            "" if ledger.plan.conditions else "wells",
            closing=[
                _of_kinetics(fitted.stimulus_s, kinetics, ledger.plan.least_change),
                _of_oscillation(about),
                *_of_the_rest(kinetics, about, ledger.plan.least_change),
            ],
        )
        return Results.joined([own, self.peaks.write(findings, stimulus.peaks, unresolved)])


def _of_changes(kinetics: pd.DataFrame, each: Sequence[Fitted]) -> dict[str, Any]:
    """A well counts as changing, unresolved or oscillating if it is so after any stimulus."""
    least = kinetics["least_change"].dropna().to_numpy(float)
    period_s = next(filter(None, (one.oscillation.period_s for one in each)), None)
    return {
        "changing_wells": len({*kinetics["well"][kinetics["status"] == Status.CHANGING]}),
        "unresolved_wells": len({*kinetics["well"][kinetics["status"] == Status.UNRESOLVED]}),
        "least_change": float(np.median(least)) if len(least) else None,
        "oscillating_wells": len({*kinetics["well"][kinetics["oscillates"]]}),
        "period_s": period_s and float(f"{period_s:.2g}"),
    }


def _about(
    ledger: Ledger, kinetics: pd.DataFrame, visits: int, each: Sequence[Fitted]
) -> dict[str, Any]:
    is_seen = np.isin(ledger.wells, kinetics["well"][kinetics["visits"] > 0])
    factors = each[0].correction.largest(len(ledger.wells))[is_seen]
    gaps_s = kinetics["longest_gap_s"].to_numpy(float)
    worst = int(np.nanargmax(gaps_s)) if np.isfinite(gaps_s).any() else None
    stimuli_s = ledger.stimuli_s[: ledger.stimuli_given if ledger.awaits_stimulus else None]
    return {
        "visits": visits,
        **_of_changes(kinetics, each),
        "longest_gap_s": None if worst is None else float(gaps_s[worst]),
        "longest_gap_well": None if worst is None else kinetics["well"].iloc[worst],
        "stimulus_s": [*stimuli_s] if len(ledger.stimuli_s) > 1 else next(iter(stimuli_s), None),
        "breaks_s": [*_breaks_s(ledger)],
        "bleaching": losses(ledger),
        "bleaching_corrected": round(1 - 1 / float(np.median(factors)), 3) if len(factors) else 0.0,
    }


def _breaks_s(ledger: Ledger) -> Iterator[list[float]]:
    """The start and the end of each time in which the run was paused, stopped or dead."""
    alive_s, is_running = 0.0, True
    for event in ledger.events:
        if isinstance(event, Resumed):
            if event.seconds > alive_s:
                yield [round(alive_s, 3), round(event.seconds, 3)]
            alive_s, is_running = event.seconds, True
        elif is_running and isinstance(event, Imaged | Waiting | Clocked | Paused | Stopped):
            alive_s, is_running = event.seconds, not isinstance(event, Paused | Stopped)


def _of_kinetics(stimulus_s: float | None, kinetics: pd.DataFrame, asked: float | None) -> str:
    halves_s = kinetics["half_s"].dropna().to_numpy() - (stimulus_s or 0)
    if not len(halves_s):
        is_judged = bool({Status.FLAT, Status.UNRESOLVED} & {*kinetics["status"]})
        by = f" by {asked:g} or more" if asked else ""
        return f"No well is seen to change{by}." * is_judged
    since = "the start" if stimulus_s is None else "the stimulus"
    if len(halves_s) == 1:
        return f"1 well changes, and is halfway {duration(halves_s[0])} after {since}."
    soonest, latest = duration(halves_s.min()), duration(halves_s.max())
    return (
        f"{len(halves_s)} wells change, and are halfway from {soonest} to {latest} after {since}."
    )


def _of_oscillation(about: dict[str, Any]) -> str:
    if not (count := about["oscillating_wells"]):
        return ""
    subject = (
        "The curve of 1 well oscillates" if count == 1 else f"The curves of {count} wells oscillate"
    )
    period = f", about every {duration(about['period_s'])}" if about["period_s"] else ""
    return f"{subject}{period}: a peak and its times describe only the largest pulse."


def _of_the_rest(
    kinetics: pd.DataFrame, about: dict[str, Any], asked: float | None
) -> Iterator[str]:
    """What was and was not ruled out in the wells that are not seen to change."""
    if about["least_change"] is None:
        return
    least = f"{about['least_change']:.2g}"
    change = f"change of {least}"
    if asked and least != f"{asked:.2g}":
        yield (
            f"The least change is {least}, and not {asked:g}: the correction for bleaching could "
            "make a smaller one."
        )
    if flat := kinetics["status"].tolist().count(Status.FLAT):
        yield f"In {flat} flat {'well' if flat == 1 else 'wells'}, a {change} is ruled out."
    if wells := kinetics["well"][kinetics["status"] == Status.UNRESOLVED].tolist():
        yield (
            f"A {change} is neither shown nor ruled out in {listing(wells, 12)}: that takes more "
            "cells, or visits that come sooner or closer together."
        )


def _of_gap(about: dict[str, Any]) -> str:
    if about["longest_gap_s"] is None:
        return ""
    return (
        f"The longest gap is {duration(about['longest_gap_s'])}, in {about['longest_gap_well']}: "
        "a briefer event could have been missed."
    )


def _notes(
    ledger: Ledger, about: dict[str, Any], course: pd.DataFrame, fitted: Fitted
) -> Iterator[str]:
    time = ledger.plan.time
    assert time is not None
    for name, lost in about["bleaching"].items():
        if lost >= Courses.noticeable_loss:
            yield (
                f"{name} has lost {lost:.0%} of its brightness, by bleaching or by a loss of "
                "protein."
            )
    if fitted.correction.factors:
        source = (
            "as the untreated wells show it."
            if fitted.correction.from_untreated
            else "as the wells that lose least show it. A steady loss of protein in every well "
            "would look the same: name untreated wells under conditions to tell the two apart."
        )
        yield (
            f"The readout is corrected for {about['bleaching_corrected']:.0%} of bleaching, "
            f"{source} time_course.csv keeps raw_value."
        )
    for start_s, end_s in about["breaks_s"]:
        if end_s - start_s > time.even_s:
            yield f"The run was paused or down from {duration(start_s)} to {duration(end_s)}."
    failed = course.loc[course["status"] != Status.MEASURED]
    for status, wells in failed.groupby("status", sort=False)["well"]:
        yield (
            f"{len(wells)} of {about['visits']} visits have no value ({status}), in "
            f"{listing(wells.unique(), 12)}."
        )
    rounds = ledger.progress.rounds
    frames = ledger.progress.frames
    yield from limits_of_record(frames, time)
    missed = int((rounds.last + 1 - rounds.count).sum())
    if missed and time.interval_s and not (frames and frames.wait):
        cause = "the run was paused" + ", a burst took their time," * bool(ledger.bursts)
        yield f"{missed} visits were missed, since {cause} or the rig ran late."
    recorded = Counter(
        (one.well, one.field, one.channel, one.recorded_s)
        for one in ledger.progress.images.values()
        if one.recorded_s is not None and one.number not in ledger.progress.superseded
    )
    if again := recorded.total() - len(recorded):
        yield f"The record limited this run: {again} images repeat earlier ones, and count once."


def limits_of_record(frames: Frames | None, time: Time) -> Iterator[str]:
    """Where a recording and the plan's `time` do not cover each other."""
    if frames and frames.most < time.rounds:
        yield (
            f"The record limits this run: each frame is visited once, so a well gets at most "
            f"{frames.most} of the plan's {time.rounds} visits."
        )
    if frames and frames.too_early:
        yield (
            "The recording's frames before 0 s are left out. For a baseline, count its time_s from "
            "the first frame, and give the time of the treatment as time.stimulus_s."
        )
