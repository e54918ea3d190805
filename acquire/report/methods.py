"""A paragraph for a paper's methods, from what the session recorded."""

from collections import Counter
from collections.abc import Iterator, Sequence
from statistics import median

import pandas as pd

from ...models.features import OUTLINE_ROLES
from ..goals import CALLED
from ..plan import Channel
from ..results import SessionView
from .quantity import quantity_of
from .readout_sections import shows_classes
from .saving import CUT_SHORT
from .wording import count, number, percent, time

_STACKS = {"max": "maximum projection", "mean": "mean projection", "sharpest": "sharpest plane"}


def methods_paragraph(session: SessionView) -> str:
    """How the images were taken and what was made of them, in the past tense."""
    if not session.state.progress.images:
        return ""
    imaging = _source, _channels, _sampling, _survey, _time_course
    parts = *imaging, _measuring, _hits, _classes, _values
    return " ".join(sentence for part in parts for sentence in part(session))


def _source(session: SessionView) -> Iterator[str]:
    started = session.state.started
    software = f"nextfield {started.versions.get('nextfield', '')}".strip()
    specimen = started.plan.specimen
    if specimen and specimen.synthetic:
        yield f"The plate was simulated, and imaged by {software}."
    elif specimen or started.replayed:
        yield f"Recorded data were sampled by {software}, as a microscope would have been."
    else:
        objective = started.optics.identity.get("objective") or started.plan.objective
        lens = f", with the objective {objective}" if objective else ""
        yield f"Images were acquired by {software} through Micro-Manager{lens}."


def _channels(session: SessionView) -> Iterator[str]:
    started = session.state.started
    if "columns" in started.measurer:
        return
    optics = started.optics
    scale = "" if optics.pixel_size_assumed else f" of {number(optics.pixel_size_um)} µm"
    taken = {image.channel for image in session.state.progress.images.values()}
    channels = [_channel(session, one) for one in started.plan.channels if one.name in taken]
    height_px, width_px = optics.shape
    yield f"Fields of {width_px} × {height_px} pixels{scale} were imaged in {_and(channels)}."


def _channel(session: SessionView, channel: Channel) -> str:
    chosen = session.summary.get("exposures", {}).get(channel.name)
    exposure = f"{channel.range_ms[0]:g} ms"
    if chosen:
        exposure = f"{_span(chosen['least_ms'], chosen['most_ms'])} ms, set automatically"
    stack = f"; {_STACKS[channel.z.measure]} of {channel.z}" if channel.z else ""
    return f"{channel.name} ({exposure}{stack})"


def _sampling(session: SessionView) -> Iterator[str]:
    summary = session.summary
    fields = [*Counter(well for well, _ in session.state.progress.visits).values()]
    if not fields:
        return
    usual = f" (median {median(fields):g})" if min(fields) < max(fields) else ""
    yield (
        f"In {time(summary['seconds'])}, {count(summary['images'], 'image')} covered "
        f"{count(len(fields), 'well')} at {_span(min(fields), max(fields))} "
        f"{'fields' if max(fields) > 1 else 'field'} a well{usual}."
    )
    if summary["stop_reason"] in CUT_SHORT:
        yield "The run was cut short."
    if summary["strategy"] != "expected-error":
        yield f"Fields were chosen by the strategy '{summary['strategy']}'."
    elif not session.plan.time:
        yield (
            "Fields and channels were chosen during the run, by how much each was expected to "
            "reduce the error of the result per second of microscope time."
        )


def _survey(session: SessionView) -> Iterator[str]:
    if session.state.started.survey:
        survey = session.summary["survey"]
        lens = f" with the objective {survey['objective']}" if survey["objective"] else ""
        imaged = sum(survey["imaged"].values())
        yield (
            f"The fields were aimed at {imaged} of the {survey['cells']} cells that a "
            f"survey{lens} had found, so they are a selected sample."
        )


def _time_course(session: SessionView) -> Iterator[str]:
    state = session.state
    if (course := state.plan.time) is None:
        return
    followed_s = max(image.seconds for image in state.progress.images.values())
    if session.summary["stop_reason"] == "complete":
        recording = state.progress.frames
        followed_s = min(course.duration_s, recording.end_s) if recording else course.duration_s
    when = f"every {time(course.interval_s)}" if course.interval_s else "at times chosen in the run"
    stimuli = [time(given_s) for given_s in state.stimuli_s[: state.stimuli_given] if given_s]
    treated = f", with a stimulus after {_and(stimuli)}" if stimuli else ""
    yield f"Wells were followed for {time(followed_s)} and visited {when}{treated}."
    if "tracks" in state.tables and len({*session.tracks["round"]}) > 1:
        yield "Single cells were linked from visit to visit, and a doubtful link ended a track."
    if course.burst and (bursts := session.summary.get("bursts", {}).get("count")):
        yield (
            f"Changes in single cells triggered {count(bursts, 'burst')} of up to "
            f"{course.burst.frames} frames, {course.burst.interval_ms:g} ms apart."
        )


def _measuring(session: SessionView) -> Iterator[str]:
    plan, measurer = session.plan, session.state.started.measurer
    taken = {image.channel for image in session.state.progress.images.values()}
    channels = [channel for channel in plan.channels if channel.name in taken]
    if corrected := [channel.name for channel in channels if channel.dark or channel.flat]:
        yield f"Images of {_and(corrected)} were corrected with dark or flat frames."
    outlines = [channel.name for channel in channels if channel.role in OUTLINE_ROLES]
    if segmenter := measurer.get("segmenter"):
        yield f"Cells were segmented by {segmenter}."
    elif outlines and "columns" not in measurer:
        yield f"Cells were segmented from {_and(outlines)}, where that was imaged."
    if function := measurer.get("feature_function"):
        yield f"They were measured by {function}."
    if plan.cells_where:
        gates = [f"{name} {_bounds(*ends)}" for name, ends in plan.cells_where.items()]
        yield f"Only cells with {_and(gates)} were counted."


def _hits(session: SessionView) -> Iterator[str]:
    negative = session.plan.negative
    if negative and _has_any(session.hits, "score"):
        negatives = _controls_seen(session).count(negative)
        yield (
            f"Hits were called against {count(negatives, 'negative control well')} "
            f"({negative}), allowing for trends with time and with position on the plate."
        )


def _classes(session: SessionView) -> Iterator[str]:
    plan, summary = session.plan, session.summary
    if plan.negative or not shows_classes(session):
        return
    unit = "cell" if plan.unit == "cell" else "well"
    statuses = summary.get("cell_statuses", summary["statuses"])
    controls = len(_controls_seen(session))
    labelled = statuses.get("labelled", 0)
    teachers = [count(controls, "control well")] * bool(controls)
    teachers += [count(labelled, f"labelled {unit}")] * bool(labelled)
    teachers += ["earlier plates"] * (session.state.start is not None)
    if teachers and statuses.get("called"):
        yield (
            f"{unit.capitalize()}s were classified by a semi-supervised linear classifier, "
            f"trained on {_and(teachers)}."
        )
        yield f"A call with a confidence under {percent(CALLED)} was reported as uncertain."


def _controls_seen(session: SessionView) -> list[str]:
    """The class of each control well that showed cells."""
    state = session.state
    index = state.progress.index
    return [name for well, name in state.controls.items() if state.outcomes.seen[index[well]]]


def _values(session: SessionView) -> Iterator[str]:
    plan = session.plan
    if not plan.readouts or not _has_any(session.wells, "value"):
        return
    names = [quantity_of(name, session.state.started) for name in session.readouts]
    yield f"The {'readouts were' if names[1:] else 'readout was'}: {'; '.join(names)}."
    wells = session.wells
    if any(one.column and not one.counts_cells for one in plan.readouts):
        is_median = "median" not in (session.time_course if plan.time else wells)
        average = "median" if is_median else "winsorised mean"
        yield f"A measurement was summarised for each well as the {average} of its cells."
    if plan.time:
        courses = [view.summary["time"] for view in session.readouts.values()]
        if any(course.get("bleaching_corrected") for course in courses):
            yield "Intensities were corrected for bleaching."
        yield "A curve was fitted to each well's visits, and its peak taken as the well's value."
    yield from _conditions(session)
    yield "Intervals are at 95%."


def _conditions(session: SessionView) -> Iterator[str]:
    tables, wells = session.state.tables, session.wells
    if "conditions" not in tables:
        return
    if "trend" in wells and wells["trend"].fillna(0).to_numpy().any():
        yield "A trend with time or position on the plate was subtracted."
    if max(session.conditions["imaged"], default=0) > 1:
        yield "Conditions were pooled by a random-effects model, with wells as the replicates."
    else:
        yield "Each condition rests on one well, so the variance between wells was assumed."
    if "dose_response" in tables and _has_any(session.dose_response, "ec50"):
        yield "EC50s are from a Bayesian fit of a four-parameter logistic curve."
        if "toxic" in {*session.conditions["status"]}:
            yield "Top doses with under half the usual number of cells were left out of it."


def _has_any(table: pd.DataFrame, column: str) -> bool:
    return bool(table[column].notna().to_numpy().any())


def _bounds(low: float | None, high: float | None) -> str:
    if low is None or high is None:
        return f"of at least {low:g}" if high is None else f"of at most {high:g}"
    return f"from {low:g} to {high:g}"


def _span(least: float, most: float) -> str:
    return f"{least:g}" if least == most else f"{least:g} to {most:g}"


def _and(words: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(words[:-1]), words[-1]]))
