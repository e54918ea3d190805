"""What a goal or a planner can ask for, and what the images that it could ask for are worth."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

import numpy as np

from ...models.stats.arrays import Flags, Floats, Ints
from ..events import StopReason
from ..ledger import Ledger
from ..plan import Shot, Site


@dataclass(frozen=True)
class BurstOrder:
    """A burst at the field under the objective.

    Attributes
    ----------
    light_ms
        The most light that it may give.
    track, cell, seen_s
        The cell that has set it off, and when the exposure that showed this ended.
    """

    shot: Shot
    light_ms: float
    track: int
    cell: int
    seen_s: float


@dataclass(frozen=True)
class Choice:
    """The next image. `purpose` and `notes` are logged, for the planner to read back later.

    `exposure_ms` may be anything up to the channel's longest. By default it is the plan's own or,
    where that is automatic, the one that suits the well.

    In a time course, `round` begins another visit to the field, and the stage sets out at
    `not_before_s`. With `pause`, the run then pauses with that message, and chooses again after it.
    With `awaits_results`, it chooses again once every image is measured. A `burst` takes the place
    of the image.
    """

    site: Site
    channel: str
    reason: str
    gain: float | None = None
    purpose: str = ""
    notes: Mapping[str, float] = field(default_factory=dict)
    exposure_ms: float | None = None
    round: int | None = None
    not_before_s: float = 0.0
    pause: str = ""
    awaits_results: bool = False
    burst: BurstOrder | None = None


@dataclass(frozen=True)
class Halt:
    """No further image is wanted. With `retake`, every field so far is to be taken again."""

    reason: StopReason
    message: str
    retake: bool = False

    @classmethod
    def on_target(cls, error: float, target: float | None) -> "Halt | None":
        """The end, if the expected error is within the target."""
        if target is None or error > target:
            return None
        message = f"The expected error is {error:.2%}, within the target of {target:.2%}."
        return cls("expected_error", message)

    @classmethod
    def budget_spent(cls, ledger: Ledger) -> "Halt":
        """The end of a run that has no time for another image."""
        return cls("seconds", f"The budget of {ledger.plan.stop.seconds:g} s is spent.")


def new_field(
    ledger: Ledger,
    well: int,
    reason: str,
    *,
    gain: float | None = None,
    purpose: str = "",
    notes: Mapping[str, float] | None = None,
) -> Choice:
    """The pattern image of the next field in the well with this index, which must have one."""
    site = ledger.progress.next_site(ledger.wells[well])
    assert site is not None
    return Choice(site, ledger.plan.pattern.name, reason, gain, purpose, notes or {})


def nearest(ledger: Ledger, wells: Flags) -> int:
    """The index of the quickest to reach of these wells, of which one must have a field left."""
    return int(np.argmin(np.where(wells, ledger.progress.travel_s(), np.inf)))


def current_well(ledger: Ledger) -> int | None:
    """The index of the well under the objective."""
    site = ledger.progress.site
    return None if site is None else ledger.progress.index[site.well]


class Gains:
    """What the images that could be taken next would gain, in the goal's own unit of error."""

    def rates(self, wells: Ints) -> Floats:
        """The gain per second of going to each of these wells for more fields, travel included."""
        raise NotImplementedError

    def field(self, well: int, purpose: str) -> Choice:
        """A well's next field, with its gain and the reason for it."""
        raise NotImplementedError

    def on_the_way(self, price: float) -> int | None:
        """The next stop on a route through all the wells that are worth this price, if any is."""
        raise NotImplementedError

    def channel(self, price: float, purpose: str) -> Choice | None:
        """A further channel at the field under the objective, if its gain per second beats this."""
        return None


@dataclass(frozen=True)
class KnownGains(Gains):
    """Gains that were worked out for every well at once. A well not on offer has the rate −∞."""

    per_s: Floats
    choose: Callable[[int, str], Choice]

    def rates(self, wells: Ints) -> Floats:
        return self.per_s[wells]

    def field(self, well: int, purpose: str) -> Choice:
        return self.choose(well, purpose)
