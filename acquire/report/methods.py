"""A paragraph for a paper's methods, from what the session recorded."""

from collections import Counter
from collections.abc import Iterator, Sequence
from statistics import median

from ..goals import CALLED
from ..plan import Channel
from ..results import SessionView
from ..results.readouts import readout_names
from .quantity import quantity_of
from .wording import count, number, percent, time

_STACKS = {"max": "maximum projection", "mean": "mean projection", "sharpest": "sharpest plane"}


def methods_paragraph(session: SessionView) -> str:
    """How the images were taken and what was made of them, in the past tense."""
    if not session.state.progress.images:
        return ""
    parts = (_source, _channels, _sampling, _survey, _time_course, _measuring, _classes, _values)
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
    if (course := session.plan.time) is None:
        return
    when = f"every {time(course.interval_s)}" if course.interval_s else "at times chosen in the run"
    stimuli = [time(stimulus_s) for stimulus_s in session.state.stimuli_s if stimulus_s]
    treated = f", with a stimulus after {_and(stimuli)}" if stimuli else ""
    yield f"Wells were followed for {time(course.duration_s)} and visited {when}{treated}."
    if "tracks" in session.state.tables:
        yield "Single cells were linked from visit to visit, and a doubtful link ended a track."
    if course.burst and (bursts := session.summary.get("bursts", {}).get("count")):
        yield (
            f"Changes in single cells triggered {count(bursts, 'burst')} of up to "
            f"{course.burst.frames} frames, {course.burst.interval_ms:g} ms apart."
        )


def _measuring(session: SessionView) -> Iterator[str]:
    plan = session.plan
    nuclei = next((channel.name for channel in plan.channels if channel.role == "nuclei"), None)
    taken = {image.channel for image in session.state.progress.images.values()}
    if nuclei in taken and "columns" not in session.state.started.measurer:
        yield f"Where {nuclei} was imaged, cells were segmented around its nuclei."
    if plan.cells_where:
        gates = [f"{name} {_bounds(*ends)}" for name, ends in plan.cells_where.items()]
        yield f"Only cells with {_and(gates)} were counted."


def _classes(session: SessionView) -> Iterator[str]:
    plan = session.plan
    if plan.negative:
        negatives = [*session.state.controls.values()].count(plan.negative)
        yield (
            f"Hits were called against {count(negatives, 'negative control well')} "
            f"({plan.negative}), allowing for trends with time and with position on the plate."
        )
    if plan.negative or (plan.readouts and not any(one.share for one in plan.readouts)):
        return
    teachers = [count(len(session.state.controls), "control well")] * bool(session.state.controls)
    labels = sum(bool(answer.label) for answer in session.state.answers.given)
    teachers += [count(labels, "label")] * bool(labels)
    teachers += ["earlier plates"] * (session.state.start is not None)
    if teachers:
        yield (
            f"{'Cells' if plan.unit == 'cell' else 'Wells'} were classified from subcellular "
            "location features by a semi-supervised linear classifier, trained on "
            f"{_and(teachers)}."
        )
        yield f"A call with a confidence under {percent(CALLED)} was reported as uncertain."


def _values(session: SessionView) -> Iterator[str]:
    plan, tables = session.plan, session.state.tables
    if not plan.readouts:
        return
    names = [quantity_of(name, session.state.started) for name in readout_names(session.summary)]
    yield f"The {'readouts were' if names[1:] else 'readout was'}: {'; '.join(names)}."
    if any(one.column and not one.counts_cells for one in plan.readouts):
        is_median = "median" not in session.table("wells") and not plan.time
        average = "median" if is_median else "winsorised mean"
        yield f"A measurement was summarised for each well as the {average} of its cells."
    if "conditions" in tables:
        yield "Conditions were pooled by a random-effects model, with wells as the replicates."
    if "dose_response" in tables:
        yield "EC50s are from a Bayesian fit of a four-parameter logistic curve."
    yield "Intervals are at 95%."


def _bounds(low: float | None, high: float | None) -> str:
    if low is None or high is None:
        return f"of at least {low:g}" if high is None else f"of at most {high:g}"
    return f"from {low:g} to {high:g}"


def _span(least: float, most: float) -> str:
    return f"{least:g}" if least == most else f"{least:g} to {most:g}"


def _and(words: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(words[:-1]), words[-1]]))
