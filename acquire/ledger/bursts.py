"""The bursts of a time course."""

from collections.abc import Iterator
from dataclasses import dataclass

from ..events import BurstBegun, Filmed


@dataclass
class TakenBurst:
    """One that has begun. It is not `filmed` yet, or never will be since the run was killed."""

    begun: BurstBegun
    filmed: Filmed | None = None

    @property
    def light_ms(self) -> float:
        """The light that it gave or, if that is not known, all that was reserved for it."""
        return self.filmed.light_ms if self.filmed else self.begun.light_ms

    @property
    def times_s(self) -> tuple[float, ...]:
        """When each of its frames was exposed."""
        return self.filmed.times_s if self.filmed else ()


class Bursts:
    """All of them, in order."""

    def __init__(self) -> None:
        self._all: list[TakenBurst] = []
        self._of_field: dict[tuple[str, int], list[TakenBurst]] = {}

    def __iter__(self) -> Iterator[TakenBurst]:
        return iter(self._all)

    def __len__(self) -> int:
        return len(self._all)

    def at(self, well: str, field: int) -> list[TakenBurst]:
        """Those of one field."""
        return self._of_field.get((well, field), [])

    @property
    def unfinished(self) -> TakenBurst | None:
        """The latest, if it has not been filmed."""
        return self._all[-1] if self._all and self._all[-1].filmed is None else None

    def begin(self, event: BurstBegun) -> None:
        """Add one."""
        self._all.append(TakenBurst(event))
        self._of_field.setdefault((event.well, event.field), []).append(self._all[-1])

    def withdraw(self) -> None:
        """Forget the latest."""
        begun = self._all.pop().begun
        self._of_field[begun.well, begun.field].pop()
