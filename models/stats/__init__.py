"""Statistics on plain arrays, which every model shares."""

from .ridge import Ridge
from .whitening import Whitening

__all__ = ["Ridge", "Whitening"]
