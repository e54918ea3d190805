"""A goal: the parts that a plan asks for, and what they have learned from the events."""

from collections.abc import Callable
from typing import Concatenate, ParamSpec, TypeVar, final

from ...models.classifier import SavedModel
from ...models.threads import one_thread
from ..events import ClassAdded, Event, Labelled, Measured, Undone
from ..ledger import Ledger, subject_of
from ..parts import Call, Choice, Estimate, Findings, Halt, Results, Weighing, pace
from ..quantities.gate import gate_of
from .parts import Parts

Arguments = ParamSpec("Arguments")
Answer = TypeVar("Answer")


@final
class Goal:
    """A new kind of question is a new part, and never a subclass.

    All that it says follows from the events, never from when or how often it was asked.

    Parameters
    ----------
    start
        The saved model that the plan starts from, if any.

    Attributes
    ----------
    findings
        What is believed after the latest event.
    hidden_calls
        The call that stood before each answer of an audit, by its place among the answers.
    """

    @one_thread
    def __init__(self, parts: Parts, ledger: Ledger, start: SavedModel | None) -> None:
        self.parts = parts
        self.hidden_calls: dict[int, Call | None] = {}
        self._ledger = ledger
        self._start = start
        self._named = set[str]()
        self._relearn()

    def follow(self, ledger: Ledger) -> None:
        """Go on with another ledger, which has had the same events."""
        self._ledger = ledger
        self._renew()

    @one_thread
    def foresee(self, event: Event) -> None:
        """Note what is believed now, before the ledger takes this event in."""
        for watcher in self.parts.watchers:
            watcher.ahead(self.findings, event)
        if isinstance(event, Labelled) and event.audit:
            place = len(self._ledger.answers.stack)
            self.hidden_calls[place] = self.estimate().call(subject_of(event))

    @one_thread
    def apply(self, event: Event) -> None:
        """Learn from an event that the ledger has just taken in."""
        self._renew()
        for watcher in self.parts.watchers:
            watcher.before(self.findings, event)
        if self._has_lost_a_class(event) or self._revision != self._ledger.revision:
            self._relearn()
        else:
            self._learn(event)
        for watcher in self.parts.watchers:
            watcher.after(self.findings, event)

    @one_thread
    def consult(
        self,
        question: Callable[Concatenate[Findings, Arguments], Answer],
        *arguments: Arguments.args,
        **keys: Arguments.kwargs,
    ) -> Answer:
        """Hand the findings to a part's method. Any of them may be the one that fits a model."""
        return question(self.findings, *arguments, **keys)

    def estimate(self) -> Estimate:
        """Every subject's call and status."""
        return self.findings[self.parts.shown]

    @property
    @one_thread
    def classes(self) -> tuple[str, ...]:
        """The classes that controls, answers or the saved model have named."""
        return self.findings[self.parts.classifier].classes

    @property
    @one_thread
    def expected_error(self) -> float:
        """The figure that `stop.expected_error` is a target for."""
        return self.parts.risk.expected_error(self.findings)

    @one_thread
    def saved(self) -> SavedModel:
        """The classifier as it stands."""
        return self.findings[self.parts.classifier].saved()

    @one_thread
    def results(self) -> Results:
        """The tables, summary keys and notes."""
        if self._results is None:
            each = [writer.write(self.findings) for writer in self.parts.writers]
            self._results = Results.joined(each)
        return self._results

    @one_thread
    def decide(self, weighing: Weighing) -> Choice | Halt:
        """The next image: one that is due, or else the route's. The duties then review it."""
        return self.decide_by(lambda: self.parts.route.decide(self.findings, weighing))

    @one_thread
    def decide_by(self, choose: Callable[[], Choice | Halt]) -> Choice | Halt:
        """The same, with another way to choose than the route's."""
        findings = self.findings
        route = self.parts.route
        due = (choice for duty in self.parts.duties if (choice := duty.due(findings)))
        choice = next(due, None) or choose()
        if isinstance(choice, Halt) and choice.reason in ("controls", "error"):
            return choice
        for duty in self.parts.duties:
            choice = duty.review(findings, choice)
        if route.habits.ends_within_a_scan:
            return pace.within_a_scan(self._ledger, choice, findings.waiting)
        return choice

    def _renew(self) -> None:
        """Drop what was worked out from the quantities, which may have changed."""
        observations = self._gated.observations if self._gated else self._ledger.observations
        self.findings = Findings(self._ledger, observations, self._start, self.parts.route.waiting)
        self._results: Results | None = None

    def _relearn(self) -> None:
        self._revision = self._ledger.revision
        self._gated = gate_of(self._ledger)
        self._renew()
        for quantity in self.parts.quantities:
            quantity.relearn(self.findings)
        self._renew()

    def _learn(self, event: Event) -> None:
        ledger = self._ledger
        is_result = isinstance(event, Measured) and event.number not in ledger.progress.superseded
        if is_result and self._gated:
            self._gated.add(ledger.observations.last)
        self._renew()
        findings = self.findings
        for quantity in self.parts.quantities:
            if is_result:
                quantity.learn_result(findings, findings.observations.last)
            elif isinstance(event, ClassAdded):
                quantity.learn_class(event.name)
            elif isinstance(event, Labelled | Undone):
                for subject in ledger.answers.latest:
                    quantity.learn_answer(findings, subject)
        self._renew()

    def _has_lost_a_class(self, event: Event) -> bool:
        """A mistyped class goes with the last answer that used it."""
        if not isinstance(event, Labelled | Undone | ClassAdded):
            return False
        lost = self._named - {*self.findings.named_classes}
        self._named = set(self._ledger.answers.classes)
        return bool(lost)
