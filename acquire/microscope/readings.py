"""The devices' latest answers. On a serial rig each question takes about 12 ms."""

import math
import time
from typing import Any

from .calls import Call
from .link import Link


class Readings:
    """Asks the core, and keeps each answer with the time at which it was asked for."""

    def __init__(self, link: Link) -> None:
        self._link = link
        self._answers: dict[Call, tuple[Any, float]] = {}

    def ask(self, *questions: Call, since: float = math.inf) -> list[Any]:
        """The answers, in one round trip. One that was asked for after `since` is used again."""
        due = [one for one in questions if self._answers.get(one, (None, -math.inf))[1] < since]
        due = list(dict.fromkeys(due))
        asked_at = time.perf_counter()
        for question, answer in zip(due, self._link.batch(due), strict=True):
            self._answers[question] = answer, asked_at
        return [self._answers[question][0] for question in questions]

    def forget(self, *questions: Call) -> None:
        """Drop these answers, or else all, since they may no longer be true."""
        for question in questions or list(self._answers):
            self._answers.pop(question, None)
