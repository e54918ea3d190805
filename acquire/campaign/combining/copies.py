"""Tells a second plate from a second folder of the same plate."""

import hashlib
from collections.abc import Mapping
from functools import cache
from itertools import combinations

from ...errors import InputError
from ...events import Measured
from ...results import SessionView

_Key = tuple[str, int, str, float, float]
"""An image's well, field, channel, exposure and, in a time course, its time."""


def check_apart(plates: Mapping[str, SessionView]) -> list[str]:
    """A note for each two runs that have shown the same recorded or synthetic images.

    Raises
    ------
    InputError
        If a session is a copy or a replay of another, which would count its plate twice.
    """
    seen = {name: _good_images(session) for name, session in plates.items()}
    pixels = cache(lambda name, key: _digest(plates[name], seen[name][key]))

    def is_same(one: str, other: str, key: _Key) -> bool:
        if _measurements(seen[one][key]) == _measurements(seen[other][key]):
            return True
        # A replay may have measured the same pixels in another way.
        is_replay = any(plates[name].record.started.replayed for name in (one, other))
        return is_replay and pixels(one, key) is not None and pixels(one, key) == pixels(other, key)

    notes = []
    for one, other in combinations(plates, 2):
        shared = sorted(seen[one].keys() & seen[other].keys())
        if not shared or not all(is_same(one, other, key) for key in shared):
            continue
        first, second = (plates[name].record.started for name in (one, other))
        if first.replayed or second.replayed or first.plan == second.plan:
            raise InputError(
                f"{plates[one].folder} and {plates[other].folder} hold the same images, so one is "
                "a copy or a replay of the other, and not a second plate. Give only one of them."
            )
        notes.append(
            f"{one} and {other} are runs on the same specimen, and no replicates: whatever pools "
            "them is too sure."
        )
    return notes


def _good_images(session: SessionView) -> dict[_Key, Measured]:
    state, found = session.state, {}
    for event in (row.result for row in state.observations if row.result.quality == "ok"):
        image = state.progress.images[event.number]
        time_s = image.exposed_s if state.plan.time else 0.0
        found[event.well, event.field, event.channel, image.exposure_ms, time_s] = event
    return found


def _measurements(event: Measured) -> tuple[object, ...]:
    """A picture's level and contrast, which no setting changes, or else a cell table's rows."""
    if event.stats:
        return event.stats.get("background"), event.stats.get("contrast")
    return tuple(block.values.tobytes() for block in event.blocks)


def _digest(session: SessionView, event: Measured) -> bytes | None:
    pixels = session.record.load_image(session.state.progress.images[event.number])
    return None if pixels is None else hashlib.sha256(pixels.tobytes()).digest()
