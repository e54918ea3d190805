"""Scores a run's calls against the truth, which no strategy ever sees."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from statistics import mode
from typing import Protocol, runtime_checkable

import numpy as np

from ...models.classifier import PooledCalls
from ...models.constants import Screens
from ..errors import InputError
from ..events import Asked, Decided, Event, Labelled, Stopped
from ..goals import Estimate, RunState
from ..ledger import Subject
from ..loop import read_answers
from ..plan import Layout
from .misses import Misses

# A curve has a point whenever the time has grown by this factor.
_STEP = 1.01

Truth = Mapping[str, str] | Mapping[Subject, str]
"""The class of each well by its name, or of each cell by its well, field and number."""


def read_truth(path: Path, layout: Layout, unit: str = "well") -> Truth:
    """Each well's true class, from a table like a plate map, or each cell's."""
    truth = read_answers(path, layout, unit)
    return truth if unit == "cell" else {well: name for (well, _, _), name in truth.items()}


def calls_as_truth(state: RunState) -> Truth:
    """A run's calls, to score other runs against where there is no truth."""
    estimate = state.goal.estimate()
    return {key: call.name for key in estimate.subjects if (call := estimate.call(key))}


@runtime_checkable
class OfNumbers(Protocol):
    """A truth that is no class: of values, EC50s or curves."""

    def misses(self, state: RunState) -> Misses:
        """How a run's answers stand against it."""
        ...


def score(state: RunState, truth: Truth | OfNumbers) -> dict[str, float]:
    """How `wrong` a run's answers are, and how wrong it `expected` them to be."""
    misses = truth.misses(state) if isinstance(truth, OfNumbers) else _wrong_calls(state, truth)
    return misses.score()


def _wrong_calls(state: RunState, truth: Truth) -> Misses:
    """Controls are left out. A subject without a call is wrong, and is expected to be.

    A goal that lists hits also gets the numbers of `missed_hits` and `false_hits`. Where the
    answers are conditions, those are scored, each by its wells' commonest true class.
    """
    estimate = state.goal.estimate()
    subjects = {(k, None, None) if isinstance(k, str) else k: name for k, name in truth.items()}
    is_of_wells = next(iter(subjects), (0, 0, None))[2] is None
    if state.parts.hits and is_of_wells:
        estimate = state.goal.findings[state.parts.hits]
    if state.parts.pooled and is_of_wells:
        pooled = state.goal.findings[state.parts.pooled]
        estimate, subjects = _by_condition(state, estimate, pooled, subjects)
    scored = {key: name for key, name in subjects.items() if key[0] not in state.controls}
    if not scored:
        raise InputError("Every well with a true class is a control, so there is nothing to score.")
    if is_of_wells != (state.parts.unit == "well") and not (is_of_wells and state.parts.hits):
        raise InputError(
            f"With unit: {state.parts.unit}, the truth must give each {state.parts.unit} a class."
        )
    if not estimate.proba.size:
        return Misses(np.ones(1), np.ones(1))
    rows = np.array([estimate.rows.get(key, -1) for key in scored])
    matches = cache(estimate.matches)
    calls = zip(estimate.proba[rows].argmax(axis=1).tolist(), scored.values(), strict=True)
    right = np.array([matches(estimate.classes[k], name) for k, name in calls])
    has_call = (rows >= 0) & estimate.known[rows]
    confidence = estimate.confidence[rows] * has_call
    is_wrong = ~(right & has_call)
    found = {}
    if estimate.listed is not None:
        is_hit = np.array([not matches(estimate.classes[0], name) for name in scored.values()])
        listed = estimate.listed[rows]
        found |= {
            "missed_hits": int(sum(is_hit & ~listed)),
            "false_hits": int(sum(listed & ~is_hit)),
        }
    return Misses(is_wrong.astype(float), 1 - confidence, np.mean, more=found)


def _by_condition(
    state: RunState, estimate: Estimate, pooled: PooledCalls, truth: Mapping[Subject, str]
) -> tuple[Estimate, dict[Subject, str]]:
    """The estimate with each condition's call in all its wells, and the truth of one of them."""
    sets = state.replicates.of_well
    members = defaultdict(list)
    is_given = state.replicates.any(state.is_control)
    for subject in truth:
        if not is_given[row := estimate.rows[subject]]:
            members[sets[row]].append(subject)
    known = pooled.wells[sets] > 0
    proba = np.where((known | ~estimate.known)[:, None], pooled.proba[sets], estimate.proba)
    listed = None if estimate.listed is None else known & (1 - proba[:, 0] > Screens.least_hit)
    changes = {"known": known | estimate.known, "novelty": pooled.novelty[sets], "listed": listed}
    firsts = {
        max(its, key=lambda one: estimate.known[estimate.rows[one]]): its
        for its in members.values()
    }
    return replace(estimate, proba=proba, **changes), {
        first: mode(truth[one] for one in its) for first, its in firsts.items()
    }


@dataclass
class Curve:
    """Watches a simulated run, and keeps `points` of its seconds and its `score`."""

    truth: Truth | OfNumbers
    points: list[dict[str, float]] = field(default_factory=list)

    def __call__(self, state: RunState, event: Event) -> None:
        now = state.progress.seconds
        if isinstance(event, Decided):
            # The calls stand until this image is done, so they are the ones at any mark before.
            wanted = not self.points or _marks(now) != _marks(now + event.cost_s)
        else:
            wanted = isinstance(event, Asked | Labelled | Stopped)
        if wanted:
            if self.points and self.points[-1]["seconds"] == round(now, 6):
                self.points.pop()
            self.points.append({"seconds": round(now, 6)} | score(state, self.truth))


def _marks(seconds: float) -> int:
    return int(np.log(max(seconds, 1)) / np.log(_STEP))
