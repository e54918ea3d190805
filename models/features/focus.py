"""Whether a picture is out of focus, when there is no sharp one to compare it with."""

from collections.abc import Mapping

SOFT = 0.35
"""The sharpness that an edge has left after a blur of about 3.5 px (`docs/quality.md`)."""


def is_out_of_focus(stats: Mapping[str, float]) -> bool:
    """Judge one picture by its `image_stats` alone.

    A smooth pattern in one picture can look like this too, so act only if several agree. An empty
    picture says nothing of the focus. Nor does one whose brightest object runs across the whole
    field, as the edge of a well or a test pattern does.
    """
    shows_cells = stats["contrast"] >= 1 and stats["object_length"] < 0.9
    return shows_cells and stats["sharpness"] < SOFT
