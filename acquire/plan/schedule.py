"""The plan's `time`: how long a course lasts, and how its visits are spaced."""

import math
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Self

from pydantic import Field, TypeAdapter, field_validator, model_validator

from .limits import MAX_BURST_FRAMES, MAX_BURST_S, MAX_BURSTS, MAX_DURATION_S, MAX_VISITS
from .text import name_key
from .values import Name, NonNegative, Positive, Settings

_A_TIME = TypeAdapter(NonNegative)
_VISITS_A_STIMULUS = 3
# A burst's light allows for a camera that is so much slower than its exposure, and for the time
# in which the sequence starts and the shutter closes.
_SLOWEST_CAMERA = 1.1
_START_AND_END_S = 0.5


@dataclass(frozen=True)
class Rhythm:
    """All that the ledger knows of a schedule. By default, a field is visited once.

    Attributes
    ----------
    rounds
        The most visits that a field gets.
    pauses
        Whether the run pauses for a person to add each stimulus.
    even_s, is_even
        The time between two visits if they are even, and whether they are.
    is_watching
        Whether any visit may set off a burst.
    """

    rounds: int = 1
    stimuli_s: tuple[float, ...] = ()
    pauses: bool = False
    duration_s: float = 0.0
    even_s: float = 0.0
    is_even: bool = False
    is_watching: bool = False

    @property
    def repeats(self) -> bool:
        """Whether the stage comes back to the same fields."""
        return self.rounds > 1

    def round_at(self, time_s: float) -> int:
        """The even round within which a time lies, or else the last."""
        return min(int(time_s / self.even_s + 1e-9), self.rounds - 1)


class Burst(Settings):
    """A field is filmed fast as soon as one of its cells enters a class, or begins to change.

    Attributes
    ----------
    when
        The name of that class, or `change`.
    most
        The most bursts in the whole run.
    channel
        The channel that is filmed. By default it is the pattern.
    """

    when: Name
    frames: int = Field(default=100, ge=2, le=MAX_BURST_FRAMES)
    interval_ms: float = Field(default=200, ge=1, allow_inf_nan=False)
    most: int = Field(default=20, ge=0, le=MAX_BURSTS)
    channel: Name | None = None

    @model_validator(mode="after")
    def _is_brief(self) -> Self:
        if self.duration_s > MAX_BURST_S:
            raise ValueError(
                f"it would keep the light on for {self.duration_s:g} s, and the limit is "
                f"{MAX_BURST_S} s. Take fewer frames, or shorten interval_ms."
            )
        return self

    @property
    def wanted_class(self) -> str | None:
        """The class that sets it off, unless any change does."""
        return None if name_key(self.when) == "change" else self.when

    @property
    def duration_s(self) -> float:
        """How long one lasts."""
        return self.frames * self.interval_ms / 1000

    @property
    def reserved_ms(self) -> float:
        """The light that is set aside for one. The shutter is closed before it has had more."""
        return 1000 * (self.duration_s * _SLOWEST_CAMERA + _START_AND_END_S)

    def exposure_ms(self, longest_ms: float) -> float:
        """The longest exposure up to this one of which a whole number fill the interval.

        Few cameras can wait between the frames of a sequence, so the exposure sets their pace.
        """
        return self.interval_ms / math.ceil(self.interval_ms / longest_ms - 1e-9)


class Time(Settings):
    """A time course. Each well is visited every `interval_s`, or at most `visits` times.

    Times count from the start of the run, which is after any survey. A `stimulus_s` of 0 is a
    treatment given just before.
    A list gives several stimuli, such as a drug and then a wash.
    """

    duration_s: float = Field(gt=0, le=MAX_DURATION_S)
    interval_s: Positive | None = None
    visits: int | None = Field(default=None, ge=3, le=MAX_VISITS)
    stimulus_s: float | tuple[float, ...] | None = None
    pause_for_stimulus: bool = False
    burst: Burst | None = None

    @field_validator("stimulus_s", mode="before")
    @classmethod
    def _one_or_several(cls, given: Any) -> Any:
        """A list of one is that one."""
        listed = given if isinstance(given, list | tuple) else [given]
        times_s = tuple(map(_A_TIME.validate_python, listed))
        if any(later_s <= time_s for time_s, later_s in pairwise(times_s)):
            raise ValueError("give each time once, in order. All count from the run's start.")
        return times_s if len(times_s) > 1 else next(iter(times_s), None)

    @model_validator(mode="after")
    def _is_a_schedule(self) -> Self:
        if (self.interval_s is None) == (self.visits is None):
            raise ValueError(
                "give either interval_s, for even visits, or visits, to have their times chosen."
            )
        if self.interval_s and self.interval_s > self.duration_s:
            raise ValueError("interval_s is longer than duration_s. Both are in seconds.")
        if self.interval_s and self.duration_s / self.interval_s >= MAX_VISITS:
            raise ValueError(f"that is over {MAX_VISITS:,} visits a well. Lengthen interval_s.")
        if max(self.stimuli_s, default=0) >= self.duration_s:
            raise ValueError("stimulus_s lies after the course. It counts from the run's start.")
        if self.pause_for_stimulus and not min(self.stimuli_s, default=0):
            raise ValueError(
                "pause_for_stimulus needs a stimulus_s above 0, which leaves time for a baseline."
            )
        if self.visits and self.visits < self.least_visits:
            raise ValueError(
                f"{len(self.stimuli_s)} stimuli need at least {self.least_visits} visits."
            )
        return self

    @property
    def stimuli_s(self) -> tuple[float, ...]:
        """The times of the stimuli, of which there may be none, one or several."""
        if self.stimulus_s is None:
            return ()
        return self.stimulus_s if isinstance(self.stimulus_s, tuple) else (self.stimulus_s,)

    @property
    def least_visits(self) -> int:
        """The fewest that show what each stimulus does."""
        return _VISITS_A_STIMULUS * max(len(self.stimuli_s), 1)

    @property
    def rounds(self) -> int:
        """The most visits that a well gets. Even ones are at 0 and after each whole interval."""
        return self.visits or math.floor(self.duration_s / (self.interval_s or 1) + 1e-9) + 1

    @property
    def rhythm(self) -> Rhythm:
        """All that the ledger knows of it."""
        return Rhythm(
            self.rounds,
            self.stimuli_s,
            self.pause_for_stimulus,
            self.duration_s,
            self.even_s,
            self.visits is None,
            self.burst is not None,
        )

    @property
    def even_s(self) -> float:
        """The time between two visits, if they are even."""
        return self.interval_s or self.duration_s / (self.rounds - 1)
