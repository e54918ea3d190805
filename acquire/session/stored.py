"""A session that takes a person's answers, during its run or after it."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import islice
from numbers import Integral
from pathlib import Path
from typing import Literal, TypeVar

from ..errors import InputError
from ..events import ClassAdded, Event, Labelled, Undone
from ..goals import Group
from ..ledger import Example, Subject, examples_of, in_turn, subjects_of, take_back
from ..loop import Listener
from ..plan import class_name, listing
from ..planners import Planner, Question, Queue, draw_audit, examples_of_classes, make_planner
from ..quantities.wells import is_same_group
from ..record import SessionFolder, session_folder
from ..results import SessionView, write_results
from ..stages.survey import SeenCells, toggled
from .writer import Writer

_Group = TypeVar("_Group", bound=Group | int)


def open_session(folder: str | Path) -> "StoredSession":
    """Open a stored session. It needs no microscope, and the folder may have been moved."""
    return StoredSession(SessionFolder(folder))


class StoredSession(SessionView):
    """Questions and answers. Any thread may ask or answer, and the stage never waits for it.

    A question is about a well or, under `unit: cell`, about a `cell` in one `field` of a well.
    Asking changes nothing. An answer that cannot be used raises `InputError` and is not logged.
    """

    def __init__(self, folder: SessionFolder, planner: Planner | None = None) -> None:
        self.writer, self._planner = Writer(folder), planner
        self._drawn: set[Subject] = set()
        self._listed: dict[int, Group] = {}
        super().__init__(self.writer.journal, folder)

    @property
    def classes(self) -> tuple[str, ...]:
        """The classes so far, with those of answers that are still on their way to the log."""
        with self._journal.lock:
            queued = (_class_in(event) for event in self._journal.posted)
            return tuple(dict.fromkeys([*self.state.goal.classes, *filter(None, queued)]))

    def questions(self, count: int = 10, examples: int = 8) -> list[Question]:
        """The questions whose answers would help most, best first. Each answer changes them."""
        with self._journal.lock:
            queue = Queue(self.state, self._planner or make_planner(self.plan), self._queued())
        return self._illustrated(queue.best(_count(count)), examples)

    def audit(self, count: int = 10, examples: int = 8) -> list[Question]:
        """Questions drawn at random, with the call hidden. Answer them with ``audit=True``.

        The summary then gives the error on these alone. Answer them in order, leaving none out.
        """
        with self._journal.lock:
            questions = draw_audit(self.state, _count(count), self._queued())
            self._drawn.update(question.subject for question in questions)
        return self._illustrated(questions, examples)

    def examples(self, well: str, count: int = 8) -> tuple[Example, ...]:
        """Cells of a well, from as many of its fields as there are."""
        with self._journal.lock:
            return self._examples((self._well(well), None, None), count)

    @property
    def groups(self) -> tuple[Group, ...]:
        """The novel wells, gathered by what they look like, in the order of their numbers."""
        with self._journal.lock:
            groups = self.state.goal.estimate().groups
            self._listed = {group.number: group for group in groups}
            return groups

    def group_examples(self, group: Group | int, count: int = 8) -> tuple[Example, ...]:
        """Cells of a group, from as many of its wells as there are, the most typical first."""
        with self._journal.lock:
            wells = [
                examples_of(self.state, (well, None, None)) for well in self._group(group).wells
            ]
            return tuple(islice(in_turn(wells), _count(count)))

    def class_examples(self, count: int = 8) -> dict[str, tuple[Example, ...]]:
        """Cells of each class: controls and labelled ones first, and then sure calls."""
        with self._journal.lock:
            return dict.fromkeys(self.classes, ()) | examples_of_classes(self.state, _count(count))

    def label(
        self,
        well: str,
        label: str,
        *,
        field: int | None = None,
        cell: int | None = None,
        audit: bool = False,
    ) -> None:
        """Give a well, or a cell, its class. A new name adds a class; letter case is ignored."""
        self._answer(well, field, cell, "class", label, audit)

    def label_group(self, group: Group | int, label: str) -> tuple[str, ...]:
        """Give one of the `groups` its class, and return the wells that were labelled.

        They are those of its `core`, and the classifier then calls the others. While the stage is
        imaging, groups still change, so a number means the group as `groups` last listed it.
        """
        [wells] = self.label_groups({group: label}).values()
        return wells

    def label_groups(self, labels: Mapping[_Group, str]) -> dict[int, tuple[str, ...]]:
        """Name several groups as they stand now, by one answer that one `undo` takes back.

        Returns the wells that were labelled, by the group's number. If any group or name cannot
        be used, none is.
        """
        with self._journal.lock:
            named = [(self._group(group), self._class(name)) for group, name in labels.items()]
            cores = {group.number: tuple(map(self._well, group.core)) for group, _ in named}
            if len(cores) < len(named):
                raise InputError("A group is given twice. Keep one.")
            for place, (group, name) in enumerate(named, 1):
                well, *others = cores[group.number]
                answer = Labelled(
                    seconds=0,
                    well=well,
                    label=self._class(name),  # An earlier group may have set its spelling.
                    with_wells=tuple(others),
                    with_next=place < len(named),
                )
                self._journal.post(answer)
        self.writer.settle()
        return cores

    def skip(
        self, well: str, *, field: int | None = None, cell: int | None = None, audit: bool = False
    ) -> None:
        """Pass over a question, which then leaves the queue."""
        self._answer(well, field, cell, "skip", None, audit)

    def junk(
        self, well: str, *, field: int | None = None, cell: int | None = None, audit: bool = False
    ) -> None:
        """Mark a well or a cell as junk. It trains nothing, and a well gets no more images."""
        self._answer(well, field, cell, "junk", None, audit)

    def undo(self) -> tuple[Labelled | ClassAdded, ...]:
        """Take back the latest answer or added class, if there is one, and return it.

        An answer about several groups has a part for each.
        """
        with self._journal.lock:
            stack = list(self.state.answers.stack)
            for event in self._journal.posted:
                if isinstance(event, Undone):
                    take_back(stack)
                elif isinstance(event, Labelled | ClassAdded):
                    stack.append(event)
            self._journal.post(Undone(seconds=0))
        self.writer.settle()
        return tuple(take_back(stack))

    def add_class(self, name: str) -> None:
        """Add a class that has no well yet."""
        with self._journal.lock:
            self._journal.post(ClassAdded(seconds=0, name=self._class(name)))
        self.writer.settle()

    def toggle_target(self, well: str, x_um: float, y_um: float) -> bool:
        """In a survey: remove the target at this stage position, or add one. Whether it was added.

        A cell that lies there becomes the target. Otherwise the place itself does.
        """
        with self._journal.lock:
            find = self.state.plan.find
            if find is None or session_folder(self.folder.parent) == self.folder.parent:
                raise InputError(
                    "Targets can be changed in a survey, until its close run has begun."
                )
            cells = self.state.goal.findings[SeenCells(self.state.parts.shown)]
            event = toggled(self.state, cells, find, self._well(well), x_um, y_um)
            self._journal.post(event)
        self.writer.settle()
        return event.wanted

    def post(self, event: Event) -> None:
        """Queue an answer for the log. It gets its time when it is committed."""
        self._journal.post(event)
        self.writer.settle()

    def subscribe(self, listener: Listener) -> None:
        """Call `listener` with every event: those so far, then each new one as it happens."""
        self._journal.subscribe(listener)

    def unsubscribe(self, listener: Listener) -> None:
        """Stop calling a listener."""
        self._journal.unsubscribe(listener)

    def write_results(self) -> None:
        """Write the tables, the summary and the model again, from the log."""
        write_results(self)

    def _examples(self, subject: Subject, count: int) -> tuple[Example, ...]:
        return tuple(islice(examples_of(self.state, subject), _count(count)))

    def _queued(self) -> list[Subject]:
        posted = (event for event in self._journal.posted if isinstance(event, Labelled))
        return [subject for event in posted for subject in subjects_of(event)]

    def _group(self, group: Group | int) -> Group:
        if isinstance(group, Group):
            return group
        if self._is_imaging():
            if not isinstance(group, Integral) or group not in self._listed:
                raise InputError(
                    f"While the stage is imaging, groups change, and {group!r} is not among those "
                    "that session.groups last listed. Pass one of those, or pause the run."
                )
            return self._listed[group]
        groups = {one.number: one for one in self.state.goal.estimate().groups}
        if not isinstance(group, Integral) or group not in groups:
            there = f"Those without a name are: {listing(groups)}" if groups else "No well is novel"
            raise InputError(f"There is no group {group!r}, or it has been named. {there}.")
        listed = self._listed.get(group, groups[group])
        if not is_same_group(listed.wells, groups[group].wells):
            raise InputError(
                f"Group {group} has other wells than when session.groups listed it during the "
                "run. Look at session.groups again."
            )
        return groups[group]

    def _is_imaging(self) -> bool:
        """Whether new images may change the groups at any moment."""
        return False

    def _illustrated(self, questions: list[Question], count: int) -> list[Question]:
        with self._journal.lock:
            return [replace(one, examples=self._examples(one.subject, count)) for one in questions]

    def _answer(
        self,
        well: str,
        field: int | None,
        cell: int | None,
        verdict: Literal["class", "skip", "junk"],
        label: str | None,
        audit: bool,
    ) -> None:
        # Under the lock, so that two threads cannot give one new class two spellings.
        with self._journal.lock:
            well, field, cell = subject = self.state.goal.consult(
                self.state.parts.asker.subject,
                self._well(well),
                field,
                cell,
                junk=verdict == "junk",
            )
            if audit and subject not in self._drawn:
                raise InputError(
                    f"{well}: only a question from audit() can be answered with audit=True, since "
                    "a chosen one would bias the estimate."
                )
            name = self._class(label) if verdict == "class" else None
            about = {"well": well, "field": field, "cell": cell, "audit": bool(audit)}
            self._journal.post(Labelled(seconds=0, verdict=verdict, label=name, **about))
        self.writer.settle()

    def _well(self, name: str) -> str:
        if not isinstance(name, str):
            raise InputError(f'A well is given by its name, such as "B03", not as {name!r}.')
        return self.layout.well(name).name

    def _class(self, name: object) -> str:
        """The spelling that the session already has for a class, if it has one."""
        return class_name(name, "This session", self.classes)


def _class_in(event: Event) -> str | None:
    if isinstance(event, ClassAdded):
        return event.name
    return event.label if isinstance(event, Labelled) else None


def _count(count: int) -> int:
    if not isinstance(count, Integral) or count < 0:
        raise InputError(f"A count must be a whole number, 0 or more, not {count!r}.")
    return count
