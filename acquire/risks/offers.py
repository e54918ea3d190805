"""What each image that could be taken next would gain and cost."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from ...models.constants import Planning
from ...models.stats.arrays import Floats
from ...models.strategies.image_gain import ImageGain, Loss, Stakes
from ..ledger import Ledger
from ..parts import Choice, Gains, current_well, new_field
from ..parts.pace import channels_s, every_field_channels, field_s, spare_s, unvisited
from ..parts.returning import next_on_route
from ..quantities.wells import Evidence
from .yields import cells_channel, chance_of_cells, field_is_good, first_channel, rows_a_field

UNTIDY = "untidy"
"""The purpose of an image that is mainly for a well's flag."""
_AHEAD = np.array(Planning.ahead)[:, None]
_Gain = Callable[[NDArray[np.int_], dict[str, Floats]], Floats]


@dataclass(frozen=True)
class Offer:
    """The gain of one step, and the best gain per second of a few such steps."""

    gain: float
    rate: float


class Offers(Gains):
    """Prices images, in wrong wells, under the present belief, which must have a fit.

    An image may save a wrong call, and a wrong flag for an untidy well or a missing one.

    Parameters
    ----------
    weights
        A factor on each well's gain.
    stakes
        What the wells answer for. By default, each for itself.
    waiting
        The wells for which time must be kept. By default, all that have not been visited.
    call_credit
        The share of the gains for calls that counts.
    """

    def __init__(
        self,
        ledger: Ledger,
        evidence: Evidence,
        loss: Loss = "brier",
        weights: Floats | float = 1,
        stakes: Stakes | None = None,
        waiting: NDArray[np.bool_] | None = None,
        call_credit: float = 1,
    ) -> None:
        self._call_credit = call_credit
        self._evidence = evidence
        self._weights = weights
        self._waiting = waiting
        self._ledger = ledger
        self._belief = evidence.model.belief()
        self._stakes = stakes or Stakes.of(self._belief)
        stop = ledger.plan.stop
        to_come = int((unvisited(ledger) & ~ledger.is_control).sum())
        # Flagged wells keep no run going, but a budget that is spent anyway may sharpen them.
        spends_all = stop.expected_error is None and not stop.min_gain_per_s
        self._gain = ImageGain(self._belief, loss, to_come, flagged_too=spends_all, stakes=stakes)
        self._cells = cells_channel(ledger)
        # Untidy wells are judged poorly until the classes' cells are known, so their fields wait.
        self._flags_wait = waiting is not None and waiting.any() and ledger.plan.setting != "stream"
        self._first_gains: dict[int, float] = {}
        self._usual = every_field_channels(ledger)

    def rates(self, wells: NDArray[np.int_]) -> Floats:
        return self._rates_after(wells, self._ledger.progress.travel_s()[wells])

    def on_the_way(self, price: float) -> int | None:
        return next_on_route(self._ledger, self._rates_after, price)

    def field(self, well: int, purpose: str) -> Choice:
        if not self._flags_wait and self._is_for_the_flag(well):
            gain = self._of_every_channel(well, self._worth)
            return new_field(
                self._ledger, well, self._untidy_reason(well), gain=gain, purpose=UNTIDY
            )
        gain = self._first_gains.get(well) or float(self._fields(np.array([well]))[0][0])
        reason = self._reason(well, "another field", gain)
        return new_field(self._ledger, well, reason, gain=gain, purpose=purpose)

    def channel(self, price: float, purpose: str) -> Choice | None:
        ledger = self._ledger
        well = current_well(self._ledger)
        if well is None or not ledger.progress.open_channels() or not field_is_good(ledger):
            return None
        for extra, offer in sorted(self._channels(well).items(), key=lambda item: -item[1].rate):
            if offer.rate <= price or channels_s(ledger, extra) > spare_s(ledger, self._waiting):
                continue
            if self._is_for_the_flag(well):
                return first_channel(ledger, extra, self._untidy_reason(well), offer.gain, UNTIDY)
            reason = self._reason(well, " with ".join(sorted(extra)), offer.gain)
            return first_channel(ledger, extra, reason, offer.gain, purpose)
        return None

    def _is_for_the_flag(self, well: int) -> bool:
        of_flag = self._of_every_channel(well, self._of_flags)
        return of_flag > self._of_every_channel(well, self._of_calls)

    def _of_every_channel(self, well: int, gain: _Gain) -> float:
        """This gain, for one more field with every channel."""
        wells = np.array([well])
        rows = self._rows(wells, frozenset(self._ledger.progress.channels), np.ones(1))
        return float(gain(wells, rows)[0])

    def _of_calls(self, wells: NDArray[np.int_], rows: dict[str, Floats]) -> Floats:
        return self._call_credit * self._gain(wells, rows) * self._counts_for[wells]

    def _of_flags(self, wells: NDArray[np.int_], rows: dict[str, Floats]) -> Floats:
        verdicts = self._evidence.untidy.verdicts()
        more = rows.get(self._cells or self._ledger.plan.pattern.name, np.zeros(1))
        gain = verdicts.gain(wells, more)
        if self._cells:
            gain = gain + verdicts.gain_of_cells(wells, more, self._belief.novelty.chance)
        return gain * ~self._ledger.expression.blank[wells] * self._counts_for[wells]

    def _worth(self, wells: NDArray[np.int_], rows: dict[str, Floats]) -> Floats:
        return self._of_calls(wells, rows) + self._of_flags(wells, rows)

    def _untidy_reason(self, well: int) -> str:
        verdicts = self._evidence.untidy.verdicts()
        return (
            f"The well may hold two populations ({verdicts.p_mixed[well]:.0%}), "
            f"or cells with two locations ({verdicts.p_multiple[well]:.0%})."
        )

    def _reason(self, well: int, image: str, gain: float) -> str:
        belief = self._belief
        assert belief.fit is not None
        stakes = self._stakes
        proba = stakes.proba[well]
        call, rival = (belief.classes[k] for k in np.argsort(-proba, kind="stable")[:2])
        if not belief.seen[well]:
            doubt = "The well has shown no cells yet"
        elif belief.labels[well] >= 0:
            doubt = f"Knowing {call} better would sharpen other wells' calls"
        elif stakes.novelty[well] > np.sort(proba)[-2]:
            doubt = f"The well may be {call} ({stakes.confidence[well]:.0%}) or unlike any control"
        else:
            doubt = f"The well may be {call} ({proba.max():.0%}) or {rival}"
        return f"{doubt}: {image} should save {gain:.2g} wrong calls."

    def _rates_after(self, wells: NDArray[np.int_], travel_s: Floats | float) -> Floats:
        return self._fields(wells, travel_s)[1]

    def _fields(
        self, wells: NDArray[np.int_], travel_s: Floats | float = 0
    ) -> tuple[Floats, Floats]:
        """For each well, the gain of its next field and the best gain per second of going on."""
        ledger = self._ledger
        steps = np.minimum(_AHEAD, ledger.progress.open_fields[wells])
        worth = self._of_calls if self._flags_wait else self._worth
        gains = []
        rates = []
        for extra in (frozenset(), *self._extras(self._usual)):
            gain = self._gained(worth, wells, self._rows(wells, self._usual | extra, steps))
            cost_s = travel_s + steps * (field_s(ledger) + self._extra_s(extra))
            rates.append((gain / np.maximum(cost_s, 1e-9)).max(axis=0))
            gains.append(gain[0])
        self._first_gains |= zip(wells.tolist(), gains[0].tolist(), strict=True)
        return gains[0], np.max(rates, axis=0)

    def _channels(self, well: int) -> dict[frozenset[str], Offer]:
        """The sets of channels that would complete a block at the field under the objective.

        Looking ahead, each is credited only with what it adds to the same fields without it.
        """
        progress = self._ledger.progress
        wells = np.array([well])
        taken = frozenset(progress.taken_here()) | self._usual
        offers = {}
        later = np.minimum(_AHEAD - 1, progress.open_fields[wells])
        without = self._rows(wells, taken, later)
        for extra in self._extras(taken):
            if extra <= set(progress.open_channels()):
                rows = self._rows(wells, taken | extra, later + 1) | without
                with_it, alone = (self._gained(self._worth, wells, one) for one in (rows, without))
                gain = (with_it - alone)[:, 0]
                rate = gain / (later[:, 0] + 1) / max(self._extra_s(extra), 1e-9)
                offers[extra] = Offer(max(float(gain[0]), 0), float(rate.max()))
        return offers

    def image(self, well: int, channel: str, is_here: bool) -> float:
        """The gain of one image, at this field or the well's next."""
        return float(self._worth(np.array([well]), self._rows_of(well, channel, is_here))[0])

    def forecast(self, well: int, channel: str, is_here: bool) -> float:
        """The part of that gain which is for the well's own call, at face value."""
        return float(self._gain.own(np.array([well]), self._rows_of(well, channel, is_here))[0])

    def _rows_of(self, well: int, channel: str, is_here: bool) -> dict[str, Floats]:
        """The rows of one image, in the blocks that need it."""
        needs = self._ledger.needs
        wells = np.array([well])
        had = frozenset(self._ledger.progress.taken_here() if is_here else ())
        wanted = had.union(needs.get(channel, ()), {channel})
        rows = self._rows(wells, wanted, np.ones(1))
        return {name: more for name, more in rows.items() if not had >= set(needs[name])}

    def _extras(self, taken: frozenset[str]) -> list[frozenset[str]]:
        needs = (frozenset(need) - taken for need in self._ledger.needs.values())
        return [extra for extra in dict.fromkeys(needs) if extra]

    def _extra_s(self, extra: frozenset[str]) -> float:
        """With the switch back to the pattern channel."""
        ledger = self._ledger
        return channels_s(ledger, extra) + ledger.progress.costs.switch_back_s * bool(extra)

    def _rows(self, wells: NDArray[np.int_], channels: frozenset[str], fields: NDArray) -> dict:
        """The rows that so many fields of these channels would add to each block."""
        return {
            name: fields * self._yields[name][wells]
            for name, need in self._ledger.needs.items()
            if channels >= set(need)
        }

    def _gained(self, worth: _Gain, wells: NDArray[np.int_], rows: dict[str, Floats]) -> Floats:
        pending = self._ledger.progress.pending[wells] / len(self._usual)
        if not pending.any():
            return worth(wells, rows)
        # What is wanted whatever the pending images show: the gain beyond theirs.
        due = self._rows(wells, self._usual, pending)
        both = {name: rows.get(name, 0) + due.get(name, 0) for name in (*rows, *due)}
        return worth(wells, both) - worth(wells, due)

    @cached_property
    def _counts_for(self) -> Floats:
        return chance_of_cells(self._ledger, self._evidence) * self._weights

    @cached_property
    def _yields(self) -> dict[str, Floats]:
        return rows_a_field(self._belief)
