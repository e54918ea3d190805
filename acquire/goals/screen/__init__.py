"""The goal of finding the wells that differ from the negatives."""

from .goal import Screen, places_um, strata_of
from .verdicts import Screening

__all__ = ["Screen", "Screening", "places_um", "strata_of"]
