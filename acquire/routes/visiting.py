"""Which well the stage serves next, and when. Every schedule comes through here."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ...models.constants import Courses
from ...models.course import Phase
from ...models.stats.arrays import Flags, Floats, Ints
from ..ledger import Ledger
from ..parts import Choice, Halt
from ..plan import Site, Time
from ..quantities.tracks import links_by_place
from ..stages.course import phase_of

_FIRST = "This is its first visit."
_STIMULUS = (
    "Add the stimulus now. It counts as given from the moment at which you go on, or resume the "
    "session."
)


@dataclass(frozen=True, eq=False)
class Frame:
    """What the plan's times come to, for every well, until the next stimulus after the first.

    Attributes
    ----------
    round_s
        The time for one visit to every well.
    end_s
        When each well's last visit is due, so that the last round ends with the course, or just
        before the next stimulus.
    baseline
        The visits before the first stimulus.
    phase, next_s
        The time from the latest stimulus on, or from the first, and when another comes.
    earlier, rounds
        The most visits that a well has had at the start of that phase, and at its end.
    """

    time: Time
    round_s: float
    end_s: Floats
    baseline: int
    phase: Phase
    next_s: float
    earlier: int
    rounds: int


Times = Callable[[Ledger, Frame], tuple[Floats, str]]
"""Gives the time at which each well's next visit after the baseline is due, and the reason."""


def frame_of(ledger: Ledger) -> Frame:
    """The frame within which visits are placed."""
    time = ledger.plan.time
    assert time is not None
    done_s = ledger.round_times_s
    round_s, end_s = float(done_s[-1]), np.zeros(len(done_s))
    number = max(ledger.stimuli_given - 1, 0)
    phase = phase_of(ledger, number)
    next_s = (*ledger.stimuli_s[1:], np.inf)[number]
    stop_s = time.duration_s
    if np.isfinite(next_s):  # As for the baseline, a round is to spare in case the rig is slower.
        spare_s = (next_s - ledger.stimuli_s[number]) / 2 - round_s
        stop_s = next_s - np.clip(spare_s, round_s / len(done_s), round_s)
    end_s[ledger.snake] = stop_s - (done_s[-1] - done_s)
    baseline = 0
    if first_s := min(time.stimuli_s, default=0):
        wanted = round(Courses.baseline_share * first_s / time.even_s)
        most = min(int(first_s / round_s / 2), time.rounds // 3)
        if links_by_place(ledger.started):  # Cells wander as fast before a stimulus as after it.
            wanted = round(first_s / time.even_s) + 1
            most = min(int(first_s / round_s / 2), time.rounds - time.least_visits + 1)
        baseline = max(min(max(wanted, 2), most), 1)
    earlier, rounds = _visits_by(time, baseline)[number : number + 2].tolist()
    return Frame(time, round_s, end_s, baseline, phase, next_s, earlier, rounds)


def _visits_by(time: Time, baseline: int) -> Ints:
    """The visits that a well has had by each stimulus, and by the end.

    Each stimulus gets two, soon after it and just before the next. The rest are shared by the
    square root of the time that each has, as in `Phase`.
    """
    roots = np.sqrt(np.diff([*(time.stimuli_s or [0]), time.duration_s]))
    free = time.rounds - baseline - 2 * len(roots)
    return baseline + np.cumsum([0, *(2 + free * roots / roots.sum())]).round().astype(int)


def fixed_times(*, front_loaded: bool) -> Times:
    """Even times from each stimulus on, or times that grow as the square."""

    def times(ledger: Ledger, frame: Frame) -> tuple[Floats, str]:
        rounds = ledger.progress.rounds
        start_s = frame.phase.stimulus_s or 0.0
        phase = Phase(frame.phase.duration_s, start_s if front_loaded else None)
        last = phase.of(rounds.last_s)
        due = last + (1 - last) / np.maximum(frame.rounds - rounds.count, 1)
        return phase.seconds(due), "Its visits are " + (
            "front-loaded." if front_loaded else "even."
        )

    return times


def next_visit(ledger: Ledger, times: Times) -> Choice | Halt:
    """The next field of the visit in progress, or the first one of the most urgent well."""
    frame, now_s = frame_of(ledger), ledger.progress.seconds
    time = frame.time
    if choice := _rest_of_visit(ledger, frame):
        return choice
    open_, numbers, due_s = _visits_to_come(ledger, frame)
    could_go_on = bool(open_.any())
    while open_.any():
        if time.interval_s:
            well, leave_s, reason = _in_turn(ledger, open_, due_s)
        else:
            well, leave_s, reason = _most_urgent(ledger, frame, open_, times)
        if sites := _sites_left(ledger, well, int(numbers[well]), leave_s):
            pattern = ledger.plan.pattern.name
            if (stimulus_s := _pause_s(ledger, well)) <= max(leave_s, now_s):
                return Choice(
                    sites[0],
                    pattern,
                    "",
                    purpose="stimulus",
                    round=int(numbers[well]),
                    not_before_s=stimulus_s,
                    pause=_STIMULUS,
                )
            return Choice(
                sites[0],
                pattern,
                reason,
                purpose="visit",
                round=int(numbers[well]),
                not_before_s=leave_s,
            )
        open_[well] = False
    if now_s >= time.duration_s - time.even_s - frame.round_s:
        return Halt("complete", "The time course is over.")
    frames = ledger.progress.frames
    if could_go_on or ledger.junk.all():
        return Halt("complete", "No well can have another visit: see the light caps and exclude.")
    if frames and not (frames.left() & ~ledger.junk).any():
        return Halt("complete", "The recording has no further frames.")
    return Halt("complete", f"Every well has had its {time.rounds} visits.")


def _pause_s(ledger: Ledger, well: int) -> float:
    """When the run pauses for its next stimulus. Never, until the well is seen since the last."""
    rounds, given = ledger.progress.rounds, ledger.stimuli_given
    if not ledger.awaits_stimulus or not rounds.count[well]:
        return np.inf
    is_seen = not given or rounds.last_s[well] >= ledger.stimuli_s[given - 1]
    return ledger.stimuli_s[given] if is_seen else np.inf


def has_visits_to_come(ledger: Ledger) -> bool:
    """Whether the plan's `time` has another visit for any well."""
    return bool(_visits_to_come(ledger, frame_of(ledger))[0].any())


def _visits_to_come(ledger: Ledger, frame: Frame) -> tuple[Flags, Ints, Floats]:
    """Which wells have another visit, its round and, in an even course, when that is due."""
    time, progress = frame.time, ledger.progress
    rounds, frames = progress.rounds, progress.frames
    numbers = rounds.last + 1
    open_ = ~ledger.junk & ((numbers if time.interval_s else rounds.count) < time.rounds)
    open_ &= ledger.has_fields
    if time.interval_s:
        numbers = np.maximum(numbers, time.rhythm.round_at(progress.seconds))
    due_s = numbers * time.even_s
    if frames:
        open_ &= frames.left()
        if time.interval_s:
            numbers, due_s = frames.in_rounds(numbers)
        if frames.wait:
            return open_, numbers, due_s
    open_ &= progress.seconds <= time.duration_s + time.even_s + frame.round_s
    if time.visits:
        open_ &= (rounds.count == 0) | (rounds.last_s < time.duration_s - frame.round_s - 1e-6)
    return open_, numbers, due_s


def _sites_left(ledger: Ledger, well: int, number: int, leave_s: float = 0.0) -> list[Site]:
    progress = ledger.progress
    taken = progress.rounds.of_well[well].get(number, {})
    sites = ledger.layout.wells[well].sites
    if progress.frames and (frame := progress.frame_of(well, number, leave_s)) is not None:
        times_s = [progress.frames.time_s(well, site.field, frame) for site in sites]
        sites = [site for site, time_s in zip(sites, times_s, strict=True) if time_s is not None]
    left = (site for site in sites if site.field not in taken and progress.can_revisit(site))
    return [progress.as_first_aimed(site) for site in left]


def _rest_of_visit(ledger: Ledger, frame: Frame) -> Choice | None:
    """A visit that was broken off goes on, unless its fields would no longer be of one moment."""
    progress = ledger.progress
    if not progress.decisions:
        return None
    last = progress.decisions[-1]
    well = progress.index[last.well]
    if ledger.junk[well] or progress.rounds.last[well] != last.round:
        return None
    is_late = progress.seconds - last.seconds > Courses.early * frame.time.even_s
    if (progress.site is None and is_late) or not (sites := _sites_left(ledger, well, last.round)):
        return None
    reason = "Every visit takes the same fields."
    return Choice(sites[0], ledger.plan.pattern.name, reason, purpose="visit", round=last.round)


def _in_turn(ledger: Ledger, open_: Flags, due_s: Floats) -> tuple[int, float, str]:
    """Along the snake. If the rig runs late, the wells that are a round behind come first."""
    is_next = open_ & (due_s <= max(due_s[open_].min(), ledger.progress.seconds))
    wells = ledger.snake[is_next[ledger.snake]]
    well = int(wells[ledger.progress.rounds.last[wells].argmin()])
    return well, float(due_s[well]), "Every well is visited at even intervals."


def _most_urgent(
    ledger: Ledger, frame: Frame, open_: Flags, times: Times
) -> tuple[int, float, str]:
    progress, rounds, now_s = ledger.progress, ledger.progress.rounds, ledger.progress.seconds
    stimulus_s = frame.phase.stimulus_s or 0.0
    unseen = open_ & (rounds.count == 0)
    first_s = _on_frames(ledger, np.zeros(len(open_))) if unseen.any() else np.zeros(len(open_))
    if (there := unseen & (first_s <= now_s)).any():
        return _in_turn(ledger, there, first_s)[0], 0.0, _FIRST
    if (unseen == open_).all():
        return *_in_turn(ledger, unseen, first_s)[:2], _FIRST
    due_s, reason = times(ledger, frame)
    due_s = np.clip(due_s, stimulus_s, frame.end_s)
    is_baseline = (rounds.count < frame.baseline) & (now_s < stimulus_s)
    baseline_s = (stimulus_s - 2 * frame.round_s) * rounds.count / max(frame.baseline - 1, 1)
    due_s = np.where(is_baseline, baseline_s, due_s)
    is_last = due_s >= frame.end_s
    due_s = np.where(unseen, first_s, _on_frames(ledger, due_s))
    gap_s, way_s = np.maximum(due_s - rounds.last_s, 1e-6), progress.journeys_s()
    is_fixed = is_last | (~is_baseline & (now_s < stimulus_s))
    # The stage sets out so as to arrive on time. Nothing that is meant to follow the stimulus may.
    leave_s = np.where(is_baseline, due_s - way_s, np.maximum(due_s - way_s, stimulus_s))
    early_s = leave_s - Courses.early * gap_s
    if progress.frames:  # A frame may lie before the stimulus, and none is there before its time.
        leave_s = np.where(due_s < stimulus_s, due_s - way_s, leave_s)
        early_s = _on_frames(ledger, early_s + way_s) - way_s
    # A well that has had its visits, or its last look before the next stimulus, waits for that.
    has_ended = (rounds.count >= frame.rounds) | (
        rounds.last_s >= frame.end_s.max() - frame.round_s
    )
    rests = (has_ended & (rounds.last_s >= stimulus_s) | (due_s >= frame.next_s)) & ~unseen
    rests &= np.isfinite(frame.next_s)
    leave_s = np.where(rests, frame.next_s, leave_s)
    is_fixed |= rests
    ready = open_ & (leave_s <= now_s)
    if not ready.any():
        ready = open_ & ~is_fixed & (early_s <= now_s)
    # No well is seen twice after the stimulus while another one waits for its first look.
    if (waiting := ready & (rounds.last_s < stimulus_s) & (now_s >= stimulus_s)).any():
        ready = waiting
    if ready.any():
        # A curve's error grows with the square of the wait, and is held against the visit's cost.
        urgency = ((now_s + way_s - rounds.last_s) / gap_s) ** 2
        well = _best(ready, urgency / (way_s + frame.round_s / len(way_s)))
    else:
        well = _best(open_, -leave_s)
    if unseen[well]:
        reason = _FIRST
    elif is_baseline[well]:
        reason = "This visit is part of the baseline before the stimulus."
    elif is_last[well] and np.isfinite(frame.next_s):
        reason = "This is its last visit before the next stimulus."
    elif is_last[well]:
        reason = "This is its last visit, at the end of the course."
    return well, 0.0 if ready.any() else float(leave_s[well]), reason


def _on_frames(ledger: Ledger, due_s: Floats) -> Floats:
    """These times or, on a recording, those of the nearest frames that are yet to be seen."""
    frames = ledger.progress.frames
    return frames.nearest_s(due_s, ledger.stimuli_s) if frames else due_s


def _best(among: Flags, scores: Floats | Ints) -> int:
    return int(np.argmax(np.where(among, scores, -np.inf)))
