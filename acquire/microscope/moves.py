"""Moves that are under way together, each of which ends when it reads back."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass

import numpy as np

from ..errors import HardwareError, StoppedError
from .calls import Call
from .link import Link
from .readings import Readings
from .waits import Waits

_BRAKING_S = 1.0


@dataclass(frozen=True)
class Move:
    """A drive's way to a checked target of one or two axes.

    Attributes
    ----------
    expected_s
        The longest that the way itself should take.
    settle_s
        How long the light must wait after its arrival.
    """

    device: str
    target: tuple[float, ...]
    tolerance: float
    expected_s: float = 0.0
    settle_s: float = 0.0

    @property
    def command(self) -> Call:
        name = "setXYPosition" if len(self.target) == 2 else "setPosition"
        return name, self.device, *map(float, self.target)

    @property
    def question(self) -> Call:
        return "getXYPosition" if len(self.target) == 2 else "getPosition", self.device


class Mover:
    """Sends moves off, and waits for them all at once.

    Attributes
    ----------
    has_failed
        Whether the latest move did not arrive, so that the way may be blocked.
    """

    def __init__(self, link: Link, readings: Readings, waits: Waits, timeout_s: float) -> None:
        self._link = link
        self._readings = readings
        self._waits = waits
        self._timeout_s = timeout_s
        self.has_failed = False

    def make(
        self,
        *moves: Move,
        once_sent: Callable[[], object] | None = None,
        on_the_way: Callable[[], object] | None = None,
    ) -> None:
        """Make the moves together. `on_the_way` is called whenever they have yet to arrive."""
        self._waits.check_stop()
        self.has_failed = False
        under_way: list[Move] = []

        def have_arrived() -> bool:
            under_way[:] = self._still_moving(under_way)
            if under_way and on_the_way:
                on_the_way()
            return not under_way

        with self._halting(under_way):
            for move in moves:
                under_way.append(move)
                self._readings.forget(move.question)
                # Some drivers return only on arrival.
                self._link.call(*move.command, extra_s=move.expected_s)
            if once_sent:
                once_sent()
            timeout_s = self._timeout_s + max(move.expected_s for move in moves)
            if not self._waits.until(have_arrived, timeout_s):
                raise self._overdue(under_way[0], timeout_s)

    def _still_moving(self, moves: list[Move]) -> list[Move]:
        """Some drives report idle at once, so an idle one's position must agree too."""
        are_busy = self._link.batch([("deviceBusy", move.device) for move in moves])
        idle = [move for move, is_busy in zip(moves, are_busy, strict=True) if not is_busy]
        asked_at = time.perf_counter()
        places = self._readings.ask(*(move.question for move in idle))
        arrived = []
        for move, place in zip(idle, places, strict=True):
            if np.abs(np.subtract(place, move.target)).max() <= move.tolerance:
                arrived.append(move)
                self._waits.settle_until(asked_at + move.settle_s)
        return [move for move in moves if move not in arrived]

    def _overdue(self, move: Move, timeout_s: float) -> HardwareError:
        place = np.atleast_1d(self._link.call(*move.question))
        wanted, where = (", ".join(f"{v:.1f}" for v in values) for values in (move.target, place))
        return HardwareError(
            f"{move.device} did not come to rest at {wanted} within {timeout_s:.1f} s; it is at "
            f"{where}. Check for an obstruction or a limit switch. For a slow or coarse drive, set "
            "its speed or tolerance under `travel` in the rig file."
        )

    @contextmanager
    def _halting(self, under_way: list[Move]) -> Iterator[None]:
        """After a fault, tell each drive that has not arrived to stop."""
        try:
            yield
        except HardwareError as error:
            self.has_failed = True
            unstopped = [move.device for move in under_way if not self._halt(move.device)]
            if not unstopped:
                raise
            raise type(error)(
                f"{error} {' and '.join(unstopped)} could not be stopped and may still be moving: "
                "stop it at its controller."
            ) from None

    def _halt(self, device: str) -> bool:
        """Tell a drive to stop, and return whether it did. Some drivers have no such command."""
        with suppress(HardwareError, StoppedError):
            self._link.call("stop", device)
            return self._waits.until(lambda: not self._link.call("deviceBusy", device), _BRAKING_S)
        return False
