"""Statistics on plain arrays, which every model shares."""

from .ridge import Ridge
from .rows import RefitSchedule, Rows
from .shares import estimate_share, estimate_shares
from .whitening import Whitening

__all__ = ["RefitSchedule", "Ridge", "Rows", "Whitening", "estimate_share", "estimate_shares"]
