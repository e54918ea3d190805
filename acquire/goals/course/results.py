"""What a time course adds to a session's tables and summary."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from ....models.blocks import INTENSITY
from ....models.classifier import SavedModel
from ....models.constants import Courses, Readouts
from ....models.course import MEASURES, Curve, brightness_lost, fit_courses
from ....models.readout import WellValues, pool_wells
from ....models.stats.arrays import Floats
from ...events import Clocked, Imaged, Measured, Paused, Resumed, Stopped, Waiting
from ...ledger import Ledger
from ...plan import listing
from ...plan.text import duration
from ..estimate import ANSWER, Results
from ..readout import Design, readout_results
from ..readout.tables import MEASURED, Bounds
from .calling import Visits
from .following import Followed
from .tables import CHANGES, FLAT, condition_tables, curves_table, kinetics_table, visits_table
from .visiting import phase_of

_HOLDS_THE_LOSS = (
    " The readout is an intensity, so its curves hold that loss: compare them with those of "
    "untreated wells."
)
_NOTHING_FOLLOWED = (
    "There are no curves, since the plan has no readout and fewer than two classes are known. "
    "Label "
    "some wells, or replay the session with --readout and a column of cells.csv."
)
_PEAK, _PEAK_S = MEASURES.index("peak"), MEASURES.index("peak_s")


def course_results(
    ledger: Ledger,
    latest: Ledger,
    visits: Visits,
    followed: Followed,
    model: SavedModel | None,
    of_calls: Results,
) -> Results:
    """The curves, and a readout's results for their peaks. `latest` shows the last visits alone."""
    time, readout, readings = ledger.plan.time, ledger.plan.readout, followed.readings
    assert time is not None
    bounds = (-np.inf, np.inf) if readout and readout.column else (0.0, 1.0)
    seen_s = max((visit.seconds for its in visits for visit in its.values()), default=0)
    is_over = ledger.stopped is not None and ledger.stopped.reason == "complete"
    end_s = time.duration_s if is_over else min(max(seen_s, 1.0), time.duration_s)
    grid_s = np.linspace(0, end_s, np.clip(time.rounds, Courses.points, Courses.most_points))
    series = [readings.visits(well) for well in range(len(visits))]
    series = [one.none() if junk else one for one, junk in zip(series, ledger.junk, strict=True)]
    curves = fit_courses(
        series, ledger.replicates.of_well, phase_of(ledger), readings.scale, grid_s
    )

    results = _of_peaks(latest, curves, followed, grid_s, bounds, of_calls)
    course = visits_table(ledger, visits, followed, model, bounds)
    kinetics = kinetics_table(ledger, curves, course, followed, end_s, bounds)
    tables = {**results.tables, "time_course": course, "kinetics": kinetics}
    tables["curves"] = curves_table(ledger.wells, curves, grid_s, bounds)
    if ledger.plan.conditions:
        tables["condition_curves"], pooled = condition_tables(ledger, curves, grid_s, bounds)
        tables["conditions"] = pd.concat([tables["conditions"], pooled], axis=1)
    answers = results.answers
    if results.answered == "wells":
        statuses = kinetics["status"]
        answers = Counter(statuses.mask(statuses.isin([CHANGES, FLAT]), ANSWER).tolist())
    about = _about(ledger, kinetics, len(course), _bleaching(ledger))
    what = str(readout or "share of the cells in their first class")
    notes = [*_notes(ledger, about, course, followed), *results.notes]
    if model is None and not (readout and readout.column):
        notes = [_NOTHING_FOLLOWED, *(note for note in notes if "(no value)" not in note)]
    return Results(
        tables,
        answers,
        results.answered,
        {**results.summary, "readout": f"peak of {what}", "time": about | {"followed": what}},
        notes,
        [_of_kinetics(ledger, kinetics), *results.closing, _of_gap(about)],
    )


def _of_peaks(
    latest: Ledger,
    curves: Sequence[Curve | None],
    followed: Followed,
    grid_s: Floats,
    bounds: Bounds,
    of_calls: Results,
) -> Results:
    """Each well's peak as a readout, so that it is pooled by condition and gives an EC50.

    The furthest point of a flat curve is noise, so it is read where the others peak.
    """
    peaks_s = [one.kinetics.value[_PEAK_S] for one in curves if one and one.kinetics.changes]
    usual_s = np.median(peaks_s) if peaks_s else grid_s[-1]
    value, variance = np.full((2, len(curves)), np.nan)
    for well, curve in enumerate(curves):
        if curve and curve.kinetics.changes:
            value[well], variance[well] = (
                curve.kinetics.value[_PEAK],
                curve.kinetics.variance[_PEAK],
            )
        elif curve:
            value[well], variance[well] = (
                np.interp(usual_s, grid_s, one) for one in (curve.value, curve.variance)
            )
    value, known, readings = value.clip(*bounds), np.isfinite(value), followed.readings
    cells = np.array(
        [max((one.cells for one in its.values()), default=0) for its in readings.of_well]
    )
    cells, spread = (cells * known).astype(float), np.full(len(value), readings.spread)
    freedom = np.full(len(value), float(Readouts.disagreement_freedom))
    wells = WellValues(
        value, variance, freedom, spread, cells, cells**2, latest.progress.fields, 0, 1
    )
    relative = np.where(known, variance / spread**2, np.inf)
    guess = Readouts.field_ratio + (float(np.median(relative[known])) if known.any() else 0)
    sets = latest.replicates.of_well
    pool = partial(pool_wells, relative=relative, spreads=spread, conditions=sets, guess=guess)
    responses = Design(latest).responses(latest, value, pool)
    return readout_results(latest, wells, responses, bounds, of_calls)


def _bleaching(ledger: Ledger) -> dict[str, float]:
    """For each stained channel, the share of its brightness that the median field has lost."""
    progress, given_ms = ledger.progress, Counter[tuple[str, int]]()
    series: dict[str, dict[tuple[str, int], list[tuple[float, float]]]] = defaultdict(
        lambda: defaultdict(list)
    )
    for event in ledger.measured:
        image, key = progress.images[event.number], (event.well, event.field)
        if progress.channels[event.channel].role != "transmitted":
            brightness = _brightness(event, image.exposure_ms)
            series[event.channel][key].append((given_ms[key], brightness))
        given_ms[key] += round(image.light_ms) or 1
    found = {
        name: brightness_lost((*np.transpose(points),) for points in fields.values())  # pyright: ignore
        for name, fields in series.items()
    }
    return {name: round(lost, 3) for name, lost in found.items() if lost is not None}


def _brightness(event: Measured, exposure_ms: float) -> float:
    """The field's whole light, which a protein's moving does not change. A table has its own."""
    if event.stats:
        return event.stats.get("mean", 0) / exposure_ms * (event.quality == "ok")
    totals = (sum(block.intensities.values()) for block in event.blocks if len(block))
    return next((float(np.median(one)) for one in totals), 0.0)


def _about(
    ledger: Ledger, kinetics: pd.DataFrame, visits: int, lost: dict[str, float]
) -> dict[str, Any]:
    gaps_s = kinetics["longest_gap_s"].to_numpy(float)
    worst = int(np.nanargmax(gaps_s)) if np.isfinite(gaps_s).any() else None
    return {
        "visits": visits,
        "changing_wells": kinetics["status"].tolist().count(CHANGES),
        "longest_gap_s": None if worst is None else float(gaps_s[worst]),
        "longest_gap_well": None if worst is None else ledger.wells[worst],
        "stimulus_s": None if ledger.awaits_stimulus else ledger.stimulus_s,
        "breaks_s": [*_breaks_s(ledger)],
        "bleaching": lost,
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


def _of_kinetics(ledger: Ledger, kinetics: pd.DataFrame) -> str:
    halves_s = kinetics["half_s"].dropna().to_numpy() - (ledger.stimulus_s or 0)
    if not len(halves_s):
        return "No well's curve changes by more than its noise." * (FLAT in {*kinetics["status"]})
    since = "the start" if ledger.stimulus_s is None else "the stimulus"
    if len(halves_s) == 1:
        return f"1 well changes, and is halfway {duration(halves_s[0])} after {since}."
    soonest, latest = duration(halves_s.min()), duration(halves_s.max())
    return (
        f"{len(halves_s)} wells change, and are halfway from {soonest} to {latest} after {since}."
    )


def _of_gap(about: dict[str, Any]) -> str:
    if about["longest_gap_s"] is None:
        return ""
    return (
        f"The longest gap is {duration(about['longest_gap_s'])}, in {about['longest_gap_well']}: "
        "a briefer event could have been missed."
    )


def _notes(
    ledger: Ledger, about: dict[str, Any], course: pd.DataFrame, followed: Followed
) -> Iterator[str]:
    time = ledger.plan.time
    assert time is not None
    for name, lost in about["bleaching"].items():
        if lost >= Courses.noticeable_loss:
            is_read = followed.is_intensity and (
                f"{INTENSITY}{name}.".casefold() in (followed.column or "").casefold()
                or "columns" in ledger.started.measurer
            )
            yield (
                f"{name} has lost {lost:.0%} of its brightness, by bleaching or by a loss of "
                "protein." + _HOLDS_THE_LOSS * is_read
            )
    for start_s, end_s in about["breaks_s"]:
        if end_s - start_s > time.even_s:
            yield f"The run was paused or down from {duration(start_s)} to {duration(end_s)}."
    failed = course.loc[course["status"] != MEASURED]
    for status, wells in failed.groupby("status", sort=False)["well"]:
        yield (
            f"{len(wells)} of {len(course)} visits have no value ({status}), in "
            f"{listing(wells.unique(), 12)}."
        )
    rounds = ledger.progress.rounds
    if time.interval_s and (missed := int((rounds.last + 1 - rounds.count).sum())):
        yield f"{missed} visits were missed, since the run was paused or the rig ran late."
    recorded = Counter(
        (one.well, one.field, one.channel, one.recorded_s)
        for one in ledger.progress.images.values()
        if one.recorded_s is not None and one.number not in ledger.progress.superseded
    )
    if again := recorded.total() - len(recorded):
        yield f"The record limited this run: {again} images repeat earlier ones, and count once."
