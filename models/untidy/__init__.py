"""Wells that are not one clean class: two populations, two locations, or no signal."""

from .model import UntidyModel, training_calls
from .verdicts import Verdicts

__all__ = [
    "UntidyModel",
    "Verdicts",
    "training_calls",
]
