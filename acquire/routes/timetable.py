"""The route of a time course: each well is visited when its curve has gathered enough doubt."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from ...models.constants import Courses
from ...models.stats.arrays import Flags, Floats
from ..ledger import Ledger
from ..parts import Choice, Findings, Habits, Halt, Route, Weighing
from ..quantities.following import Following
from ..quantities.tracks import Tracks
from ..tables.course import too_fast
from .visiting import Frame, next_visit


@dataclass(frozen=True)
class Timetable(Route):
    """A well is due as soon as any of the `followed` readouts wants it, or its `tracks` need it."""

    followed: tuple[Following, ...]
    tracks: Tracks | None = None

    @property
    def habits(self) -> Habits:
        return Habits(keeps_floor=False, is_timed=True, ends_within_a_scan=False)

    def waiting(self, ledger: Ledger) -> Flags:
        return (ledger.progress.rounds.count == 0) & ~ledger.junk & ledger.has_fields

    def decide(self, findings: Findings, weighing: Weighing) -> Choice | Halt:
        return next_visit(findings.ledger, partial(_times, self.followed, self.tracks))

    def warning(self, findings: Findings) -> str:
        """Whether every well that once showed cells has now lost them, or cells are too fast."""
        wells = [[*visits.values()] for visits in findings.ledger.observations.visits]
        once = [visits for visits in wells if any(visit.has_cells for visit in visits)]
        if not once or any(visits[-1].has_cells for visits in once):
            return too_fast(findings.ledger, self.tracks) if self.tracks else ""
        return (
            "No well showed usable cells at its latest visit. Check the lamp, the focus and the "
            "immersion medium. The course goes on meanwhile."
        )


def _times(
    followed: tuple[Following, ...], tracks: Tracks | None, ledger: Ledger, frame: Frame
) -> tuple[Floats, str]:
    phase = frame.phase
    rounds = ledger.progress.rounds
    last = np.minimum(phase.of(rounds.last_s), 1)
    left = np.maximum(frame.rounds - np.maximum(rounds.count, frame.baseline), 1)
    share = Courses.even_share if phase.stimulus_s is None else Courses.front_loaded_share
    even = share * (frame.rounds - frame.earlier)
    sets = ledger.replicates.of_well
    due = [one.forecasts(phase).next_phases(last, left, sets, even) for one in followed]
    reason = "Its curve has gathered enough doubt to be worth a visit."
    due_s = phase.seconds(np.min(due, axis=0))
    if tracks is None or not tracks.by_place:
        return due_s, reason
    # No gap is longer than its cells allow, now or later. If that takes all the visits, or while
    # their speed is unknown, they are even.
    even_s = np.maximum(frame.end_s - rounds.last_s, 0) / left
    longest_s = np.fmax(tracks.longest_gaps_s, even_s)
    due_s = np.clip(due_s, frame.end_s - (left - 1) * longest_s, rounds.last_s + longest_s)
    return due_s, f"{reason[:-1]}, or its cells have moved far enough."
