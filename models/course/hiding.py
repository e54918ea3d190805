"""The chance that a well had a change like those of the others, and that its visits all missed it.

An event is a run of visits at which a well lies away from its median. It began and ended somewhere
in the gaps on either side, or before the first visit. Such events are drawn, moved in time as far
as the plate's events differ in time, and held against each well's visits.
"""

from collections.abc import Sequence

import numpy as np

from ..constants import Courses
from ..stats.arrays import Flags, Floats
from .phase import Phase
from .responses import Visits
from .sampling import resample


def chance_of_hiding(
    wells: Sequence[Visits], changing: Flags, least_change: Floats, phase: Phase
) -> Floats:
    """For each well, the chance of a hidden event if it has shown none.

        odds = min(π / (1 − π), 1) × the share of the events that fall between its visits

    Brief events are caught less often, so each counts by 1 / its chance of being seen (Horvitz and
    Thompson 1952). That also gives π, the share of the wells that have one. The odds are capped
    since a well among responders may well be their control.
    """
    seen = [well for well, visits in enumerate(wells) if len(visits)]
    chances = np.zeros(len(wells))
    if not changing.any() or changing[seen].all():
        return chances
    events = np.array(
        [_event(wells[k], least_change[k], phase) for k in np.flatnonzero(changing).tolist()]
    )
    end_s = max(wells[well].seconds[-1] for well in seen)
    starts_s, ends_s = _draw(events, phase, end_s)
    missed = np.array(
        [
            np.searchsorted(times_s, starts_s) == np.searchsorted(times_s, ends_s, side="right")
            for times_s in (wells[well].seconds for well in seen)
        ]
    ).mean(axis=2)
    weights = 1 / np.maximum(1 - missed.mean(axis=0), 1 / len(seen))
    share = min(changing.sum() * weights.mean() / len(seen), 0.5)
    odds = share / (1 - share) * (missed @ weights) / weights.sum()
    chances[seen] = odds / (1 + odds)
    return chances


def _event(visits: Visits, least_change: float, phase: Phase) -> Floats:
    """The earliest and the latest start of a well's longest event, and the same of its end."""
    away = np.abs(visits.values - np.median(visits.values))
    is_away = away >= min(least_change, away.max()) / 2
    firsts, afters = np.flatnonzero(np.diff([0, *is_away.astype(int), 0])).reshape(-1, 2).T
    run = np.argmax([away[first:after].sum() for first, after in zip(firsts, afters, strict=True)])
    first, after = firsts[run], afters[run]
    start_s = phase.stimulus_s or 0.0
    times_s = np.array([0, *visits.seconds, np.inf])
    if first == 0:
        return np.array([-np.inf, -np.inf, times_s[after], times_s[after + 1]])
    if times_s[first + 1] > start_s:
        times_s[first] = max(times_s[first], start_s)
    return times_s[[first, first + 1, after, after + 1]]


def _draw(events: Floats, phase: Phase, end_s: float) -> tuple[Floats, Floats]:
    """Draws × shifts of the start and of the end.

    They come from the distribution that best explains all the events (Turnbull 1976), so wells that
    respond together pin down each other's times. An event that is open at either end stays where
    it is. The others are shifted by a normal kernel with Scott's bandwidth, and a lone one to
    anywhere.
    """
    rng, start_s = np.random.default_rng(0), phase.stimulus_s or 0.0
    is_closed = np.isfinite(events[:, 0]) & np.isfinite(events[:, 3])
    events = np.nan_to_num(events, neginf=0, posinf=end_s)
    picks = np.arange(max(Courses.events, len(events))) % len(events)
    starts_s = rng.uniform(events[picks, 0], events[picks, 1])
    ends_s = rng.uniform(events[picks, 2], events[picks, 3])
    bounds_s = events.T[:, :, None]
    fits = (bounds_s[0] <= starts_s) & (starts_s <= bounds_s[1])
    fits = (fits & (bounds_s[2] <= ends_s) & (ends_s <= bounds_s[3])).astype(float)
    shares = np.full(len(picks), 1 / len(picks))
    for _ in range(Courses.event_rounds):
        shares = shares * (1 / (fits @ shares) @ fits) / len(events)
    kept = resample(shares, len(picks) // Courses.event_shifts, rng)[:, None]
    starts_s, ends_s, moves = starts_s[kept], ends_s[kept], is_closed[picks[kept]]

    centres_s, shape = (starts_s + ends_s) / 2, (len(kept), Courses.event_shifts)
    if (count := is_closed.sum()) > 1 and moves.any():
        shifts_s = rng.normal(0, centres_s[moves].std() * count ** (-1 / 5), shape)
    else:
        shifts_s = rng.uniform(min(start_s, end_s), end_s, shape) - centres_s
    shifts_s = np.minimum(np.maximum(shifts_s, start_s - starts_s), end_s - ends_s) * moves
    return starts_s + shifts_s, ends_s + shifts_s
