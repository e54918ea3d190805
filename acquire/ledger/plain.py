"""What a plain acquisition engine, such as Micro-Manager's, would have taken for a real image.

It starts XY, Z and the preset together, never settles, and waits for the camera's transfer. Where
the record leaves room for doubt, the plain engine gets the shorter time.
"""

from ..events import Imaged
from ..microscope import Durations
from ..plan import Shot
from .costs import enters_well, stack_planes

_KNOWN_HEIGHTS = ("none", "stored", "surface")
"""The focus methods under which Z can set out together with the stage."""


def plain_durations(image: Imaged, shot: Shot, last: Shot, focus_method: str | None) -> Durations:
    """The durations of a shot after `last`, at a plain engine's pace."""
    took = image.durations
    left_s = image.settled_s

    def unsettled_s(part_s: float) -> float:
        nonlocal left_s
        settled_s = min(left_s, max(part_s, 0))
        left_s -= settled_s
        return part_s - settled_s

    image_s = took.image_s
    if stack_planes(shot.z_offsets_um):
        exposure_s = shot.light_ms / 1000
        image_s = exposure_s + unsettled_s(image_s - exposure_s)
    visit_s = unsettled_s(took.visit_s)
    switch_s = unsettled_s(took.switch_s)
    # Any engine has to arrive before it can search, or lock onto a new well.
    is_locked = focus_method == "lock" and not enters_well(shot, last)
    if focus_method in _KNOWN_HEIGHTS or is_locked:
        visit_s = max(visit_s - took.travel_s, 0)
    return Durations(took.travel_s, visit_s, switch_s, image_s - left_s + image.fetch_s)
