"""Aiming a close lens from a wide one's pictures."""

from .matching import Match, find_in, shift_between
from .packing import crowding_weights, pack_fields

__all__ = ["Match", "crowding_weights", "find_in", "pack_fields", "shift_between"]
