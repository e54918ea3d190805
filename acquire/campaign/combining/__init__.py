"""Several plates' own tables as one, with their readouts on one scale."""

from .copies import check_apart
from .gathering import ALL, Gathered, gather, stack, with_plate

__all__ = ["ALL", "Gathered", "check_apart", "gather", "stack", "with_plate"]
