"""The goal of finding the wells that differ from the negatives."""

from .goal import Screen, strata_of
from .verdicts import Screening

__all__ = ["Screen", "Screening", "strata_of"]
