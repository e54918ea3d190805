"""Wells that are not one clean class: two populations, two locations, or no signal."""

from .model import UntidyModel, Verdicts, trusted_calls

__all__ = [
    "UntidyModel",
    "Verdicts",
    "trusted_calls",
]
