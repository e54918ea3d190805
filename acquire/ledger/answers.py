"""The answers that a person has given, less those taken back."""

from ..events import Asked, ClassAdded, Labelled, Undone

Subject = tuple[str, int | None, int | None]
"""A well, field and cell; the last two are None for a question about a whole well."""


def subject_of(event: Asked | Labelled) -> Subject:
    """What a question or an answer is about."""
    return event.well, event.field, event.cell


def subjects_of(answer: Labelled) -> list[Subject]:
    """All that an answer is about, which for a group is several wells."""
    return [subject_of(answer), *((well, None, None) for well in answer.with_wells)]


def take_back(stack: list[Labelled | ClassAdded]) -> list[Labelled | ClassAdded]:
    """Remove what one undo takes back from a stack of answers, and return it in its order."""
    start = max(len(stack) - 1, 0)
    while start and isinstance(before := stack[start - 1], Labelled) and before.with_next:
        start -= 1
    undone = stack[start:]
    del stack[start:]
    return undone


class Answers:
    """A stack of answers and added classes. The latest answer about a subject stands."""

    def __init__(self) -> None:
        self.stack: list[Labelled | ClassAdded] = []
        self.standing: dict[Subject, Labelled] = {}
        self.changes = 0
        """Answers and undos so far."""
        self.asked: list[Asked] = []
        """The simulated labeller's questions."""
        self.waiting: Asked | None = None
        """The question that the simulated labeller has yet to answer."""
        self.latest: list[Subject] = []
        """What the latest answer or undo was about. Empty if it took back an added class."""

    @property
    def given(self) -> list[Labelled]:
        """The answers that have not been taken back, in order."""
        return [event for event in self.stack if isinstance(event, Labelled)]

    @property
    def classes(self) -> tuple[str, ...]:
        """The classes that were added or that a standing answer uses, as they were first named."""
        used = {answer.label for answer in self.standing.values()}
        names = (
            one.name if isinstance(one, ClassAdded) else one.label if one.label in used else None
            for one in self.stack
        )
        return tuple(dict.fromkeys(filter(None, names)))

    @property
    def audited(self) -> dict[Subject, int]:
        """The subjects of the audit, each with the place of its first answer in the stack."""
        places: dict[Subject, int] = {}
        for place, event in enumerate(self.stack):
            if isinstance(event, Labelled) and event.audit:
                places.setdefault(subject_of(event), place)
        return places

    def apply(self, event: Asked | Labelled | Undone | ClassAdded) -> None:
        """Take in a question, an answer, an undo or a class that has no answer yet."""
        self.changes += isinstance(event, Labelled | Undone)
        match event:
            case Asked():
                self.asked.append(event)
                self.waiting = event
            case ClassAdded():
                self.stack.append(event)
            case Labelled():
                self.stack.append(event)
                self._stand(event)
                self.latest = subjects_of(event)
                self.waiting = None if event.simulated else self.waiting
            case Undone():
                undone = (one for one in take_back(self.stack) if isinstance(one, Labelled))
                self.latest = [subject for one in undone for subject in subjects_of(one)]
                self.standing = {}
                for answer in self.given:
                    self._stand(answer)

    def _stand(self, answer: Labelled) -> None:
        # Passing over a question says nothing against an earlier answer.
        if answer.verdict != "skip" or subject_of(answer) not in self.standing:
            self.standing |= dict.fromkeys(subjects_of(answer), answer)
