"""Staying in a well, and the way back to those that are worth another look."""

from collections.abc import Callable

import numpy as np
from scipy.spatial import KDTree

from ...models.stats.arrays import Flags, Floats, Ints
from ..ledger import Ledger
from . import pace
from .choices import Choice, Gains, current_well

Rates = Callable[[Ints, Floats | float], Floats]
"""The gain per second in these wells, after journeys of these seconds."""


def next_on_route(ledger: Ledger, rates: Rates, price: float) -> int | None:
    """The nearest stop of a route through all the wells that are worth the price, if any is.

    Going to the best well each time would cross the plate again and again. On a route, a well adds
    only about the journey from the nearest other stop, so that is what it must pay for.
    """
    progress = ledger.progress
    from_here_s = progress.travel_s()
    wells = np.flatnonzero(ledger.worth_imaging())
    wells = wells[rates(wells, np.minimum(pace.hop_s(ledger), from_here_s[wells])) >= price]
    if not len(wells):
        return None
    places_um = progress.next_xy_um[wells]
    apart_um, _ = KDTree(places_um).query(places_um, 2, p=np.inf)
    detour_s = progress.costs.travel_s(np.asarray(apart_um)[:, 1]) + progress.costs.timing.well_s
    stops = wells[rates(wells, np.minimum(detour_s, from_here_s[wells])) >= price]
    return int(stops[from_here_s[stops].argmin()]) if len(stops) else None


def on_a_route(ledger: Ledger, gains: Gains, price: float) -> Choice | None:
    """The next of all the images that are worth this price: here, or at the route's next stop."""
    if choice := stay(ledger, gains, price, "return"):
        return choice
    stop = gains.on_the_way(price)
    return None if stop is None else gains.field(stop, "return")


def stay(ledger: Ledger, gains: Gains, price: float, purpose: str) -> Choice | None:
    """Another channel at this field, or another field in this well, if it beats the price."""
    if (here := current_well(ledger)) is None:
        return None
    if choice := gains.channel(price, purpose):
        return choice
    _, rate = best_well(ledger, gains, np.arange(len(ledger.wells)) == here)
    return gains.field(here, purpose) if rate >= price else None


def best_well(ledger: Ledger, gains: Gains, among: Flags) -> tuple[int, float]:
    """The well with the best gain per second, and that rate. It is −∞ if none is within reach."""
    wells = np.flatnonzero(among & affordable(ledger))
    if not len(wells):
        return -1, -np.inf
    rates = gains.rates(wells)
    return int(wells[rates.argmax()]), float(rates.max())


def affordable(ledger: Ledger) -> Flags:
    """The wells in which there is a field to take, and time for it."""
    cost_s = ledger.progress.travel_s() + pace.field_s(ledger)
    return ledger.worth_imaging() & (cost_s <= ledger.progress.seconds_left)
