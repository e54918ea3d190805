"""The content of `summary.json`."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict
from itertools import takewhile
from typing import Any

import numpy as np

from ...models.features import why_unclear
from ..events import Amended, Measured
from ..goals import RunState
from ..ledger import everything, plain_scan, total_s
from ..parts import ANSWER
from ..plan import listing
from ..planners import audit_result
from .exposures import automatic_exposures, notes_on_exposure
from .look import look_summary
from .tables import quality_of
from .timing import learned_timing, notes_on_light


def summarise(state: RunState) -> dict[str, Any]:
    """How the run went, what it saved, and what the user should know before trusting it."""
    progress, stopped, results = state.progress, state.stopped, state.goal.results()
    images, audit = progress.images.values(), audit_result(state)
    answered = {
        "unit": results.answered,
        "count": results.answers[ANSWER],
        "of": results.answers.total(),
        "others": {key: count for key, count in results.answers.most_common() if key != ANSWER},
    }
    ending = stopped.message if stopped else "The run has not ended."
    if _is_outdated(state):
        ending = ""
    summary = {
        "format": state.format,
        "answered": answered,
        "seconds": round(progress.spent_s, 6),
        "expected_error": state.goal.expected_error,
        "stop_reason": stopped.reason if stopped else None,
        "message": " ".join(filter(None, [_of_answers(answered), ending, *results.closing])),
        "answer": " ".join(filter(None, [_of_answers(answered), *results.closing])),
        "strategy": state.started.own_strategy or state.plan.strategy.name,
        "fields": int(progress.fields.sum()),
        "images": len(images),
        "light_s": round(float(progress.light_ms.sum()) / 1000, 6),
        "everything": asdict(everything(state)),
        "statuses": dict(Counter(results.tables["calls"]["status"].tolist())),
        "quality": dict(Counter(filter(None, (quality_of(state, one) for one in images)))),
        "calibration_checked": False,
        "suspect_controls": {},
        "notes": [*results.notes, *([_of_audit(audit)] if audit else []), *_notes(state)],
        **results.summary,
    }
    if scan := plain_scan(state):
        summary["plain_scan"] = asdict(scan)
    if state.started.survey:
        summary["survey"], notes = look_summary(state)
        summary["notes"] += notes
    if standing := state.answers.standing:
        verdicts = Counter(answer.verdict for answer in set(standing.values()))
        summary["answers"] = {verdict: verdicts[verdict] for verdict in ("class", "skip", "junk")}
    if exposures := automatic_exposures(state):
        summary["exposures"] = exposures
    if audit:
        summary["audit"] = audit
    if state.started.real_time and progress.seconds > 0 and not state.plan.time:
        busy_s = sum(total_s(image.durations) for image in images)
        until_s = max((image.seconds for image in images), default=progress.seconds)
        summary["idle_share"] = max(1 - busy_s / max(until_s - state.started.seconds, 1e-9), 0.0)
    if timing := learned_timing(state):
        summary["timing"] = timing
    if progress.struck_off:
        summary["not_recorded"] = len(progress.struck_off)
    return summary


def _is_outdated(state: RunState) -> bool:
    """Whether answers have come since a run ended by its calls, whose error and advice it gave."""
    stopped = state.stopped
    if stopped is None or stopped.reason not in ("expected_error", "min_gain_per_s", "complete"):
        return False
    since = takewhile(lambda event: event.kind != "stopped", reversed(state.events))
    return any(event.kind == "labelled" for event in since)


def _of_answers(answered: dict[str, Any]) -> str:
    """The sentence with which every account of a run begins."""
    others = ", ".join(f"{count} {status}" for status, count in answered["others"].items())
    verb = "has" if answered["count"] == 1 else "have"
    sentence = f"{answered['count']} of {answered['of']} {answered['unit']} {verb} an answer"
    return f"{sentence} (the rest: {others})." if others else f"{sentence}." * bool(answered["of"])


def _of_audit(audit: dict[str, Any]) -> str:
    low, high = audit["interval"]
    note = (
        f"Audit: {audit['wrong']} of {audit['answers']} calls drawn at random were wrong, "
        f"{audit['error']:.0%} (95% interval: {low:.0%} to {high:.0%}). "
        f"The model expected {audit['expected']:.1%}"
    )
    note += ", so its confidence is too high." if audit["expected"] < low else "."
    if audit["skipped"]:
        note += f" {audit['skipped']} more got no class, and may be the harder ones."
    return note


def _notes(state: RunState) -> Iterator[str]:
    yield from state.started.plate_map.notes
    if state.answers.classes and state.goal.consult(state.parts.asker.may_lack_classes):
        yield (
            "The latest answers were still naming new classes, so one may be missing. "
            "Answer a few more questions."
        )
    if (unseen := state.is_control & (state.progress.fields > 0) & ~state.outcomes.seen).any():
        yield f"These controls showed no usable cells: {', '.join(np.array(state.wells)[unseen])}."
    if state.health.forgiven and state.health.never_sharp():
        yield "The images of every well look out of focus. Look at them before you go on."
    if covered := [well for (well, _, _), one in state.assumed.items() if one.without_glass]:
        yield (
            f"Cells left no bare glass in {listing(list(dict.fromkeys(covered)))}, and no earlier "
            "field had shown any, so the background there is a guess. Intensities may be out by a "
            "constant, and ratios with them. A readout leaves out the fields whose guess a later "
            "one refutes. Put a sparse well first on such a plate."
        )
    unclear = [
        one for one in state.events if isinstance(one, Measured) and one.quality == "unclear"
    ]
    for why in dict.fromkeys(why_unclear(one.stats) for one in unclear):
        wells = dict.fromkeys(one.well for one in unclear if why_unclear(one.stats) == why)
        yield f"Fields of {listing(list(wells))} are `unclear`, and were not learned from. {why}"
    yield from notes_on_exposure(state)
    yield from notes_on_light(state)
    for event in state.events:
        if isinstance(event, Amended):
            yield f"At {event.seconds:.0f} s, the plan was changed: {'; '.join(event.changes)}."
    if missing := len(state.progress.struck_off):
        yield f"The record limited this run: {missing} images that it asked for were never taken."
