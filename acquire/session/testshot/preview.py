"""A preview: one field's pictures, placed and capped as a test shot's, but not judged."""

from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from ...errors import InputError
from ...events import Started
from ...plan import Plan
from ...specimens import CellTable
from ..assembly import UserCode
from ..connection import Confirm, Connection
from .arming import arm_for
from .places import choose_places
from .visit import Photographer, Visit


def preview_field(
    plan: Plan, well: str, confirm: Confirm, stop_with: Callable[[Callable[[], None]], object]
) -> tuple[Started, Visit]:
    """Take the channels that outline cells at a spare field of `well`, or else at its last one."""
    with closing(Connection(plan)) as connection:
        if isinstance(connection.specimen, CellTable):
            raise InputError("A cell table has no pictures, so there is nothing to preview.")
        started = connection.describe(UserCode())
        places = choose_places(started, started.layout.well(well), connection.problems, most=1)
        microscope = arm_for(connection, started, places, confirm, Path.home(), "Preview")
        stop_with(microscope.interrupt)
        (site,) = places.sites
        wanted = [
            channel
            for channel in plan.channels
            if channel.role != "reference" or plan.segmentation.use
            if channel.name in (site.channels or [channel.name])
        ]
        visit = Photographer(microscope, started, None).look(site, wanted)
        # A run may take the height at which it finds the lens for the focus.
        connection.undo_focus_offset()
    for name, why in visit.faults.items():
        remedy = "Raise the plan's light caps" if why == "light cap" else "Try another well"
        raise InputError(f"{well} gave no image of {name}: {why}. {remedy}.")
    return started, visit
