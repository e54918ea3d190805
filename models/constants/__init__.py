"""Every number of the statistics that is not estimated from the plate, with its origin.

The origin stands in brackets after each:

searched
    Set by hand on the four collections of public cells, by the log score and the share of clean
    wells flagged. `benchmarks/held_out.py` sets them by the log score alone, without each
    collection in turn, and reports on the one left out.
measured
    Read off the public cells, as it says.
tuned
    Set by hand, on the benchmarks' plates of public and simulated cells.
prior
    A belief before any image, or a pseudo-count. The plate's own data outweigh most of them.
policy
    A choice of what to tell the user, or of what a mistake costs. No data could settle it.
derived
    It follows from a formula.
numerical
    The size of a grid, a number of steps, or a bound on time or memory.
"""

from .campaigns import Campaigns
from .cells import Candidates, Lookalikes, Signal, Single
from .courses import Courses, Cycles, Fading
from .optics import Exposures, Focus, Heights, Surfaces
from .planning import Planning, Queries, Surveys, Switching
from .readouts import Curves, Dilutions, Readouts, Trends
from .screens import Screens, TimedScreens
from .shared import Copies, Shared, Whiten
from .tracks import Links, Responders, Triggers
from .untidy import Untidy
from .wells import Calls, Checks, Controls, Groups, Interval, Pooling

__all__ = [
    "Calls",
    "Campaigns",
    "Candidates",
    "Checks",
    "Controls",
    "Copies",
    "Courses",
    "Curves",
    "Cycles",
    "Dilutions",
    "Exposures",
    "Fading",
    "Focus",
    "Groups",
    "Heights",
    "Interval",
    "Links",
    "Lookalikes",
    "Planning",
    "Pooling",
    "Queries",
    "Readouts",
    "Responders",
    "Screens",
    "Shared",
    "Signal",
    "Single",
    "Surfaces",
    "Surveys",
    "Switching",
    "TimedScreens",
    "Trends",
    "Triggers",
    "Untidy",
    "Whiten",
]
