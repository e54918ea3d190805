"""The goal of finding where the class changes along series of wells."""

from .goal import Switches
from .results import TRANSITION_COLUMNS

__all__ = ["TRANSITION_COLUMNS", "Switches"]
