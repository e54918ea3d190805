"""The content of `summary.json`."""

from collections import Counter
from dataclasses import asdict
from typing import Any

from ..events import Amended
from ..loop import RunState, everything, total_s
from .answered import answers_in_words, count_answers, unmeasured_in_words
from .hits import sample_notes, screen_summary
from .label_results import label_notes, label_summary
from .tables import calls_table


def summarise(state: RunState) -> dict[str, Any]:
    """How the run went, what it saved, and what the user should know before trusting it."""
    progress, belief, stopped = state.progress, state.model.belief(), state.stopped
    images, calls = progress.images.values(), calls_table(state)
    summary = {
        "format": state.format,
        "seconds": round(progress.seconds, 6),
        "expected_error": state.expected_error,
        "stop_reason": stopped.reason if stopped else None,
        "message": "",
        "strategy": state.started.own_strategy or state.plan.strategy.name,
        "fields": int(progress.fields.sum()),
        "images": len(images),
        "light_s": round(float(progress.light_ms.sum()) / 1000, 6),
        "everything": asdict(everything(state)),
        "statuses": dict(Counter(calls["status"].tolist())),
        "quality": dict(Counter(progress.quality.values())),
        "calibration_checked": bool(belief.calibration_checked and not state.cells),
        "suspect_controls": {} if state.cells else dict(belief.suspect_controls),
        "notes": label_notes(state)
        + _classifier_notes(state)
        + _run_notes(state)
        + sample_notes(state),
        **screen_summary(state),
    } | label_summary(state)
    summary["answered"] = count_answers(state, calls, summary)
    sentences = (
        answers_in_words(summary["answered"]),
        stopped.message if stopped else "The run has not ended.",
        unmeasured_in_words(calls, summary),
    )
    summary["message"] = " ".join(filter(None, sentences))
    if state.started.real_time and progress.seconds > 0:
        busy_s = sum(total_s(image.durations) for image in images)
        until_s = max((image.seconds for image in images), default=progress.seconds)
        summary["idle_share"] = max(1 - busy_s / until_s, 0.0)
    if progress.struck_off:
        summary["not_recorded"] = len(progress.struck_off)
    return summary


def _classifier_notes(state: RunState) -> list[str]:
    """What hidden controls showed. Under `unit: cell` no well is called, so none was hidden."""
    belief, notes = state.model.belief(), []
    if state.cells:
        return notes
    if len(belief.classes) > 1 and not belief.calibration_checked:
        notes.append(
            "The confidence could not be checked on hidden controls, which takes two control wells "
            "of each class, so it is stated cautiously."
        )
    notes += [
        f"Control {well} is marked {state.controls[well]} but looks like {other}. "
        "Check the plate map."
        for well, other in belief.suspect_controls.items()
        if well in state.controls
    ]
    return notes


def _run_notes(state: RunState) -> list[str]:
    belief, notes = state.model.belief(), []
    unseen = [
        well
        for i, well in enumerate(state.wells)
        if state.is_control[i] and state.progress.fields[i] and not belief.seen[i]
    ]
    if unseen:
        notes.append(f"These controls showed no usable cells: {', '.join(unseen)}.")
    if state.health.forgiven and state.health.never_sharp():
        notes.append("The images of every well look out of focus. Look at them before you go on.")
    notes += [
        f"At {event.seconds:.0f} s, the plan was changed: {'; '.join(event.changes)}."
        for event in state.events
        if isinstance(event, Amended)
    ]
    if missing := len(state.progress.struck_off):
        notes.append(
            f"The record limited this run: {missing} images that it asked for were never taken."
        )
    return notes
