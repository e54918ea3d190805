"""The goal of calling single cells."""

from .calls import notes_on_lookalikes
from .goal import Cells

__all__ = ["Cells", "notes_on_lookalikes"]
