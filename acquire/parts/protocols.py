"""The kinds of part that a goal is put together from. docs/architecture.md shows how they meet.

    Ledger → Quantity → Stage → Stage → Writer          what is believed, and reported
             Route  ←  Risk  ←  worth, handed back      what is imaged, after any Duty

Only a quantity and a watcher keep anything between events.
"""

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import Protocol, TypeVar

import numpy as np

from ...models.classifier import HiddenControls, SavedModel
from ...models.stats.arrays import Flags, Floats
from ...models.strategies import Loss
from ..events import Event, Started
from ..ledger import Ledger, Observation, Subject
from ..plan import Plan
from .choices import Choice, Gains, Halt
from .estimate import Estimate
from .findings import Findings, Fitted, Step
from .results import Note, Results
from .subjects import Subjects

Worth = TypeVar("Worth")

Check = Callable[[Started, Callable[[], Collection[str]]], Iterable[Note]]
"""What there is to say of a plan. Its second argument gives the names of what is measured."""


class Quantity(Step[Fitted], Protocol[Fitted]):
    """Learns one thing from the results: each well's class, a column's value, a share of cells."""

    def relearn(self, findings: Findings) -> None:
        """Begin again from the controls, answers and results, as they now stand."""
        ...

    def learn_result(self, findings: Findings, row: Observation) -> None:
        """Learn from one more image."""
        ...

    def learn_answer(self, findings: Findings, subject: Subject) -> None:
        """Learn what now stands about a well or a cell."""
        return

    def learn_class(self, name: str) -> None:
        """Learn of a class that has no member yet."""
        return


class Stage(Step[Fitted], Protocol[Fitted, Worth]):
    """A step whose answers have a say in what is imaged. Any other needs only `fit`."""

    def pull_back(self, findings: Findings, worth: Worth) -> Worth:
        """What more images of each well are worth, once this stage's answers count too."""
        ...


class Watcher(Protocol):
    """Keeps what was believed at certain events, because a person may have gone by it."""

    def ahead(self, findings: Findings, event: Event) -> None:
        """The event is about to happen. The findings are still those that a person saw."""
        return

    def before(self, findings: Findings, event: Event) -> None:
        """The ledger has taken the event in, and the quantities have not."""
        return

    def after(self, findings: Findings, event: Event) -> None:
        """The quantities have learned from it."""
        return


class Classified(Protocol):
    """What a quantity of classes believes."""

    @property
    def classes(self) -> tuple[str, ...]:
        """The classes that controls, answers or the saved model have named."""
        ...

    @property
    def estimate(self) -> Estimate:
        """Every subject's call and status."""
        ...

    def saved(self) -> SavedModel:
        """The classifier as it stands."""
        ...

    def hidden_controls(self) -> HiddenControls | None:
        """How the controls are called without their own labels, if that can be tested."""
        return None


class Risk(Protocol):
    """The error that images are taken to lower."""

    def expected_error(self, findings: Findings) -> float:
        """The figure that `stop.expected_error` is a target for."""
        ...

    def gains(self, findings: Findings, loss: Loss, weights: Floats | float) -> Gains | None:
        """What more images would gain, with a weight on each well. None while that is unknown."""
        return None

    def price(self, findings: Findings) -> float:
        """The gain per second for which the sweep stays in a well."""
        return np.inf

    def own_price(self, findings: Findings) -> float | None:
        """The gain per second at which it takes every image, if it goes by that and no target."""
        return None

    def gain_of(self, findings: Findings, choice: Choice) -> float | None:
        """The expected gain of any planner's choice, for the log."""
        return None


class StopRule(Protocol):
    """When a tour ends, and what is said then."""

    def settled(self, findings: Findings, gains: Gains) -> Halt | None:
        """After the sweep: the end, if the target is met."""
        ...

    def exhausted(self, findings: Findings) -> Halt:
        """The end of a run in which no image is worth its time."""
        ...


class Duty(Protocol):
    """Images that are taken whatever they gain."""

    def due(self, findings: Findings) -> Choice | Halt | None:
        """An image that comes before any other, such as a control's, or an early end."""
        return None

    def review(self, findings: Findings, choice: Choice | Halt) -> Choice | Halt:
        """The route's choice, or an image that must come before that one."""
        return choice


@dataclass(frozen=True)
class Habits:
    """What others must know of a route.

    Attributes
    ----------
    may_return
        The stage may go back to a well that it has left.
    keeps_floor
        Every well gets `min_fields` and `min_cells`.
    spends_budget
        Under a budget alone, it goes on until the time or the fields run out.
    is_timed
        It chooses when to look, and not where.
    ends_within_a_scan
        Under the default stop, it takes no longer than a full scan would.
    """

    may_return: bool = True
    keeps_floor: bool = True
    spends_budget: bool = False
    is_timed: bool = False
    ends_within_a_scan: bool = True


class Weighing(Protocol):
    """A strategy's say in a tour: which further images are worth their seconds."""

    def gains(self, findings: Findings, risk: Risk) -> Gains | None:
        """The risk's gains, under the strategy's loss and weights."""
        ...

    def linger(
        self, findings: Findings, risk: Risk, gains: Gains, onward: int | None
    ) -> Choice | None:
        """In the sweep: an image to take before the stage moves on to the well `onward`."""
        ...

    def go_back(self, findings: Findings, risk: Risk, gains: Gains) -> Choice | Halt | None:
        """After the sweep: the best image, if any is worth its time."""
        ...


class Route(Protocol):
    """The way over the plate: the tour, one pass, a timetable, a search or a list of targets."""

    @property
    def habits(self) -> Habits:
        """What others must know of it."""
        ...

    def waiting(self, ledger: Ledger) -> Flags:
        """The wells that it has yet to reach."""
        ...

    def decide(self, findings: Findings, weighing: Weighing) -> Choice | Halt:
        """The next image, or why there is none."""
        ...

    def warning(self, findings: Findings) -> str:
        """What someone should know while the run goes on, if anything."""
        return ""


class Asker(Protocol):
    """What a person can be asked about."""

    def subjects(self, findings: Findings, rng: np.random.Generator) -> Subjects | None:
        """What could be asked about. None until something has shown cells."""
        ...

    def subject(
        self, findings: Findings, well: str, field: object, cell: object, *, junk: bool
    ) -> Subject:
        """What an answer is about. Raises `InputError` if no answer can be about that."""
        ...

    def may_lack_classes(self, findings: Findings) -> bool:
        """Whether classes have come from a person, who may well be about to name another one."""
        ...

    def wants_answers(self, findings: Findings) -> bool:
        """Whether answers would still help a run that has met its target."""
        return self.may_lack_classes(findings)

    def has_enough(self, findings: Findings) -> bool:
        """Whether the next question would be chosen from enough, or had better wait for images."""
        return True


class Writer(Protocol):
    """Puts some findings into tables and words."""

    def tables(self, plan: Plan) -> Mapping[str, tuple[str, ...]]:
        """The tables that it begins, each with its first columns."""
        return {}

    def write(self, findings: Findings) -> Results:
        """Its tables, summary keys and sentences."""
        ...
