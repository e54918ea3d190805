"""What else is done while the stage travels."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Way:
    """What goes with one move of the stage.

    Attributes
    ----------
    travelling
        The move is made within it.
    once_sent, on_the_way
        Are called as the move begins, and whenever it has yet to end.
    piezo_um
        The piezo goes here meanwhile, which must be away from the plate.
    """

    travelling: AbstractContextManager[object] = field(default_factory=nullcontext)
    once_sent: Callable[[], None] = lambda: None
    on_the_way: Callable[[], None] = lambda: None
    piezo_um: float | None = None


@dataclass(frozen=True)
class Errand:
    """Work that is best begun `lead_s` before the stage arrives.

    Attributes
    ----------
    is_optional
        It is left undone on a move that takes less than `lead_s`.
    """

    lead_s: float
    do: Callable[[], object]
    is_optional: bool = False


class Errands:
    """Times errands by the quickest move so far of the same length."""

    def __init__(self) -> None:
        self._took_s: dict[float, float] = {}

    @contextmanager
    def on_a_move(
        self, length_um: float, errands: Sequence[Errand]
    ) -> Iterator[Callable[[], None]]:
        """Yield a function that does each errand once, when it is due."""
        began = time.perf_counter()
        length_mm = round(length_um / 1000, 0)
        expected_s = self._took_s.get(length_mm, 0.0)
        left = [one for one in errands if not one.is_optional or one.lead_s <= expected_s]
        left.sort(key=lambda errand: errand.lead_s)

        def do_what_is_due() -> None:
            if left and time.perf_counter() >= began + expected_s - left[-1].lead_s:
                left.pop().do()

        yield do_what_is_due
        took_s = time.perf_counter() - began
        self._took_s[length_mm] = min(took_s, expected_s or took_s)
