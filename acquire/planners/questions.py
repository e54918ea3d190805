"""The queue of questions for a person, best first."""

from collections.abc import Collection
from dataclasses import dataclass
from itertools import chain, islice

import numpy as np

from ...models.stats.arrays import Flags
from ...models.strategies import Pool, least_confident, representativeness
from ...models.threads import one_thread
from ..asking import answers_since_new_class
from ..goals import CALLED, Group, RunState, Subjects, pace
from ..ledger import Example, Subject, examples_of, in_turn
from .asking import asking_of
from .base import Planner

_STREAM = 1
_MOST_REPRESENTATIVES = 12
_NOVEL_TRIES = 2
"""Novel wells lead the queue until this many answers running have brought no new class."""


@dataclass(frozen=True)
class Question:
    """A well, or under `unit: cell` a cell, whose label would help.

    Attributes
    ----------
    score
        The strategy's score, or the representativeness while classes are still being found.
    call, confidence
        What the model says now. None while it cannot say, and in an audit.
    audit
        Drawn at random. Answer it with ``audit=True``.
    group
        The novel group that the well shares with others, which `label_group` names at once.
    """

    well: str
    field: int | None
    cell: int | None
    score: float
    reason: str
    call: str | None = None
    confidence: float | None = None
    examples: tuple[Example, ...] = ()
    audit: bool = False
    group: Group | None = None

    @property
    def subject(self) -> Subject:
        """Its well, field and cell."""
        return self.well, self.field, self.cell


class Queue:
    """Reads the state once, and can then rank the questions while the run goes on.

    Parameters
    ----------
    answered
        Subjects to leave out, beside those that the state has answers for.
    """

    def __init__(
        self, state: RunState, planner: Planner, answered: Collection[Subject] = ()
    ) -> None:
        self._asking = asking_of(planner)
        self._subjects = state.goal.consult(state.parts.asker.subjects, state.rng(_STREAM))
        self._estimate = state.goal.estimate()
        self._closed = {*state.answers.standing, *answered}
        here = state.progress.site
        if (
            here
            and not (planner.may_return and state.parts.route.habits.may_return)
            and not state.stopped
            and pace.unvisited(state).any()
        ):
            # A stream asks only about wells that it has left in doubt.
            self._closed.add((here.well, None, None))
        self._finding = state.goal.consult(state.parts.asker.may_lack_classes)
        self._novel_first = answers_since_new_class(state.goal.findings) < _NOVEL_TRIES

    @one_thread
    def best(self, count: int) -> list[Question]:
        """The best `count` questions."""
        subjects = self._subjects
        if subjects is None or count <= 0:
            return []
        unanswered = np.array([key not in self._closed for key in subjects.keys])
        open_ = subjects.pool.in_risk & unanswered
        questions = []
        if self._asking.explores:
            exploring = self._finding or not subjects.can_call
            among = open_ & (exploring or (subjects.novel & self._novel_first))
            most = min(count, _MOST_REPRESENTATIVES)
            for row, score in _representatives(subjects.pool, among, most):
                reason = "It stands for many others that are unlike anything labelled so far."
                questions.append(self._question(subjects, row, score, reason))
                open_[row] = False
        if len(questions) < count and open_.any():
            questions += self._by_strategy(subjects, open_, count - len(questions))
        if self._asking.explores and subjects.can_call:
            questions = self._with_untidy(subjects, subjects.untidy & unanswered, questions)
        return questions[:count]

    def _with_untidy(
        self, subjects: Subjects, untidy: Flags, questions: list[Question]
    ) -> list[Question]:
        """An untidy well may have no answer, so it comes only before the wells that are called."""
        doubt = least_confident(subjects.pool)
        rows = np.flatnonzero(untidy & (doubt > 1 - CALLED))
        reason = "It seems to show two patterns. Label it only if it has one."
        added = [
            self._question(subjects, row, 0, reason)
            for row in rows[np.argsort(-doubt[rows])].tolist()
        ]
        sure = (i for i, one in enumerate(questions) if (one.confidence or 0) >= CALLED)
        place = next(sure, len(questions))
        return questions[:place] + added + questions[place:]

    def _by_strategy(self, subjects: Subjects, open_: Flags, count: int) -> list[Question]:
        pool = subjects.pool
        if subjects.can_call:
            scores = subjects.scores(self._asking.question_strategy())
            open_ = open_ & self._asking.asks(subjects)
        else:
            scores = (
                representativeness(pool) if self._asking.explores else pool.rng.random(len(pool))
            )
        rows = np.flatnonzero(open_)
        rows = rows[np.lexsort((-least_confident(pool)[rows], -scores[rows]))[:count]].tolist()
        return [
            self._question(subjects, row, scores.item(row), self._doubt(subjects, row))
            for row in rows
        ]

    def _doubt(self, subjects: Subjects, row: int) -> str:
        if not subjects.can_call:
            return "Calls need labels of two classes."
        if subjects.novel[row]:
            return "It is unlike every class so far."
        estimate = self._estimate
        at = estimate.rows[subjects.keys[row]]
        novelty = np.broadcast_to(estimate.novelty, len(estimate.proba))[at]
        names = [*estimate.classes, "a pattern without a control"]
        chances = np.append(estimate.proba[at] * (1 - novelty), novelty)
        call, rival = (
            f"{names[k]} ({chances[k]:.0%})" for k in np.argsort(-chances, kind="stable")[:2]
        )
        return f"It may be {call} or {rival}."

    def _question(self, subjects: Subjects, row: int, score: float, reason: str) -> Question:
        call = self._estimate.call(subjects.keys[row]) if subjects.can_call else None
        return Question(
            *subjects.keys[row],
            float(score),
            reason,
            call and call.name,
            call and call.confidence,
            group=self._estimate.group_of(subjects.keys[row][0]),
        )


def _representatives(pool: Pool, among: Flags, count: int) -> list[tuple[int, float]]:
    """Rows and their scores, each chosen as if those before it were labelled."""
    found: dict[int, float] = {}
    while len(found) < min(count, among.sum()):
        taken = np.array(list(found), int)
        scores = np.where(among, representativeness(pool, taken), -1)
        scores[taken] = -1
        found[int(scores.argmax())] = float(scores.max())
    return list(found.items())


def examples_of_classes(state: RunState, count: int) -> dict[str, tuple[Example, ...]]:
    """For each class, cells whose class was given and then, if they are too few, sure calls."""
    estimate = state.goal.estimate()
    found = {}
    for name in state.goal.classes:
        proba = estimate.proba[:, estimate.classes.index(name)]
        groups = []
        for statuses in (("control", "labelled"), ("called",)):
            rows = np.flatnonzero(np.isin(estimate.status, statuses) & (proba >= CALLED))
            rows = rows[np.argsort(-proba[rows], kind="stable")[: 2 * count]]
            groups.append(in_turn([examples_of(state, estimate.subjects[row]) for row in rows]))
        found[name] = tuple(islice(chain(*groups), count))
    return found
