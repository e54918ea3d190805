"""The one protocol of every goal. A new kind of question is a new subclass."""

import inspect
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping
from typing import ClassVar, Literal

import numpy as np

from ...models.classifier import HiddenControls, PooledCalls, SavedModel
from ...models.constants import Planning
from ...models.stats.arrays import Flags, Floats
from ...models.strategies import Loss
from ...models.threads import one_thread
from ..events import ClassAdded, Event, Labelled, Measured, Started, Undone
from ..ledger import Ledger, Subject, subject_of
from ..plan import Plan
from . import pace
from .choices import Choice, Gains, Halt
from .estimate import Call, Estimate, Numbers, Results
from .subjects import Subjects

OWN_IMAGES = (
    "{} chooses its own images. Remove the strategy, or let it choose the questions alone: "
    "{{name: expected-error, questions: NAME}}."
)


def _on_one_thread(kind: type["Goal"]) -> None:
    """Make the constructor and every public method and property of a goal run on `one_thread`.

    The models put their fitting off until they are asked, so any question may be the one that fits.
    """
    for name, member in list(vars(kind).items()):
        if name.startswith("_") and name != "__init__":
            continue
        if inspect.isfunction(member):
            setattr(kind, name, one_thread(member))
        elif isinstance(member, property) and member.fget:
            setattr(kind, name, member.getter(one_thread(member.fget)))


class Goal(ABC):
    """Learns from a ledger's events, says what an image is worth, and gives the results.

    All that it says follows from the events, never from when or how often it was asked, nor
    from the number of threads that the linear algebra has.

    Parameters
    ----------
    start
        The saved model that the plan starts from, if any.
    """

    unit: ClassVar[Literal["well", "cell"]] = "well"
    """What has a class: the subject of a call, of a question and of a true answer."""
    tables: ClassVar[Mapping[str, tuple[str, ...]]] = {}
    """The tables that its results have beside `calls`, each with its first columns."""
    may_return: ClassVar[bool] = True
    """The stage may go back to a well that it has left."""
    keeps_floor: ClassVar[bool] = True
    """The tour gives every well `min_fields` and `min_cells`."""
    spends_budget: ClassVar[bool] = False
    """Under a budget alone, the tour goes on until the time or the fields run out."""
    is_timed: ClassVar[bool] = False
    """Its planners choose when to look, and not where."""
    takes_scores: ClassVar[bool] = True
    """A strategy's scores may choose the images, and not only the questions."""

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        _on_one_thread(cls)

    def __init__(self, ledger: Ledger, start: SavedModel | None) -> None:
        self.ledger, self.start = ledger, start
        self.hidden_calls: dict[int, Call | None] = {}
        """The call that stood before each answer of an audit, by its place among the answers."""
        self._revision, self._named = ledger.revision, set[str]()
        self._estimate: Estimate | None = None
        self._results: Results | None = None
        self._learn_all()

    def follow(self, ledger: Ledger) -> None:
        """Go on with another ledger, which has had the same events."""
        self.ledger = ledger

    # Before a run

    @classmethod
    def tables_of(cls, plan: Plan) -> Mapping[str, tuple[str, ...]]:
        """Its `tables`, where they depend on the plan."""
        return cls.tables

    @classmethod
    def problems(cls, started: Started, columns: Callable[[], Collection[str]]) -> list[str]:
        """Why it cannot begin. `columns` gives the names of what is measured, if they are known."""
        if started.measurer.get("columns") == []:
            return [
                "specimen.cells: the table has only columns named intensity.*, which are never "
                "features. Name one as the readout, or rename them."
            ]
        return []

    @classmethod
    def needs_controls(cls) -> bool:
        """Whether it has no answers without classes."""
        return True

    @classmethod
    def prepare(cls, started: Started) -> Started:
        """The start of a session, with any controls that the goal itself supplies."""
        return started

    @classmethod
    def refusal(cls, strategy: str, *, by_scores: bool, returns: bool) -> str | None:
        """Why a strategy cannot serve this goal, if it cannot."""
        return None

    @classmethod
    def advice(cls, started: Started) -> list[str]:
        """What in a plan may disappoint, for `check` to say."""
        return []

    # Learning

    def apply(self, event: Event) -> None:
        """Learn from an event that the ledger has just taken in."""
        answers = self.ledger.answers
        if isinstance(event, Labelled) and event.audit:
            self.hidden_calls[len(answers.stack) - 1] = self._believe().call(subject_of(event))
        self._estimate = self._results = None
        dropped = False
        if isinstance(event, Labelled | Undone | ClassAdded):
            # A mistyped class goes with the last answer that used it.
            dropped = bool(self._named - {*answers.classes, *self.classes_at_start})
            self._named = set(answers.classes)
        if dropped or self._revision != self.ledger.revision:
            self._revision = self.ledger.revision
            self._learn_all()
        elif isinstance(event, Measured) and event.number not in self.ledger.progress.superseded:
            self._learn_result(event)
        elif isinstance(event, ClassAdded):
            self._learn_class(event.name)
        elif isinstance(event, Labelled | Undone):
            for subject in answers.latest:
                self._learn_answer(subject)

    @abstractmethod
    def _learn_all(self) -> None:
        """Begin again from the ledger's controls, answers and results, as they now stand."""

    @abstractmethod
    def _learn_result(self, event: Measured) -> None: ...

    @abstractmethod
    def _learn_class(self, name: str) -> None: ...

    @abstractmethod
    def _learn_answer(self, subject: Subject) -> None: ...

    # What it believes

    def estimate(self) -> Estimate:
        """Every subject's call and status."""
        self._estimate = self._estimate or self._believe()
        return self._estimate

    def results(self) -> Results:
        """The tables, summary keys and notes."""
        self._results = self._results or self._report()
        return self._results

    @abstractmethod
    def _believe(self) -> Estimate: ...

    @abstractmethod
    def _report(self) -> Results: ...

    @property
    @abstractmethod
    def classes(self) -> tuple[str, ...]:
        """The classes that controls, answers or the saved model have named."""

    @property
    @abstractmethod
    def expected_error(self) -> float:
        """The figure that `stop.expected_error` is a target for."""

    @abstractmethod
    def saved(self) -> SavedModel:
        """The classifier as it stands."""

    def numbers(self) -> Numbers | None:
        """Its answers, if they are numbers and not calls."""
        return None

    def pooled(self) -> PooledCalls | None:
        """The calls of the ledger's sets of replicates, if those are its answers."""
        return None

    def hidden_controls(self) -> HiddenControls | None:
        """How the controls are called without their own labels, if that can be tested."""
        return None

    # What to image

    def every_field(self) -> frozenset[str]:
        """The channels that every field gets, unless a scan says otherwise."""
        return pace.every_field_channels(self.ledger)

    def must_see(self) -> Flags:
        """The wells that the tour has yet to sweep."""
        return pace.unvisited(self.ledger)

    def next_stop(self) -> int | None:
        """The index of the well that the sweep goes to next, or None after the sweep."""
        return pace.next_stop(self.ledger, self.must_see())

    def owed(self) -> Choice | Halt | None:
        """An image that is taken whatever its gain, such as a control's, or an early end."""
        return None

    @abstractmethod
    def gains(self, loss: Loss, weights: Floats | float) -> Gains | None:
        """What more images would gain, with a weight on each well. None while that is unknown."""

    def price(self) -> float:
        """The gain per second for which the sweep stays in a well."""
        return np.inf

    @abstractmethod
    def settled(self, gains: Gains) -> Choice | Halt | None:
        """After the sweep: the end of the run if its target is met, or a last test of that."""

    @abstractmethod
    def exhausted(self) -> Choice | Halt:
        """The end of a run in which no image is worth its time, or a last test before it."""

    def review(self, choice: Choice | Halt) -> Choice | Halt:
        """The tour's choice, or first an image that the goal needs for another reason."""
        return choice

    def warning(self) -> str:
        """What someone should know while the run goes on, if anything."""
        return ""

    def gain_of(self, choice: Choice) -> float | None:
        """The expected gain of any planner's choice, for the log."""
        return None

    # What to ask

    @abstractmethod
    def subjects(self, rng: np.random.Generator) -> Subjects | None:
        """What could be asked about. None until something has shown cells."""

    @abstractmethod
    def subject(self, well: str, field: object, cell: object, *, junk: bool) -> Subject:
        """What an answer is about. Raises `InputError` if no answer can be about that."""

    def wants_answers(self) -> bool:
        """Whether answers would still help a run that has met its target."""
        return self.may_lack_classes()

    def has_enough_to_ask(self) -> bool:
        """Whether the next question would be chosen from enough, or had better wait for images."""
        progress = self.ledger.progress
        due = (progress.floor_due() | (progress.fields == 0)) & self.ledger.worth_imaging()
        return not due.any()

    @property
    def classes_at_start(self) -> tuple[str, ...]:
        """The classes of the saved model and of the controls."""
        inherited = self.start.classes_.tolist() if self.start else []
        return tuple(dict.fromkeys([*inherited, *self.ledger.controls.values()]))

    def answers_since_new_class(self) -> int:
        """How many classes have been given since the last one that was new."""
        known, count = set(self.classes_at_start), 0
        # The wells of a group share one answer.
        for answer in dict.fromkeys(self.ledger.answers.standing.values()):
            if answer.label:
                count = count + 1 if answer.label in known else 0
                known.add(answer.label)
        return count

    def may_lack_classes(self) -> bool:
        """Whether classes have come from a person, who may well be about to name another one."""
        known, given = len(self.classes), len(self.classes_at_start)
        return (given < 2 or known > given) and self.answers_since_new_class() < max(
            Planning.least_answers, known // 2
        )


_on_one_thread(Goal)
