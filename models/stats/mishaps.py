"""The rate of mishaps: wells that do not hold what the plate map says, as after a missed dispense.

Only replicates can show one. The rate ε has the prior Beta(1, b), which a few pairs of wells
outweigh. A prior with a first parameter below 1 would take a short run of luck for a clean plate.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

from ..constants import Pooling
from .arrays import Floats, Ints, softmax

_ROOTS = (np.arange(Pooling.rates) + 0.5) / Pooling.rates
"""The square roots of the rates on the grid, which is thus finest where they are small."""


@dataclass(frozen=True)
class Mishaps:
    """The posterior mean of the rate, and the wells that it rests on, with the prior's."""

    rate: float
    wells: float

    @classmethod
    def counted(cls, found: int, compared: int) -> Self:
        """After so many mishaps among so many wells that could be held against a replicate."""
        wells = Pooling.mishap_wells + compared
        return cls((1 + found) / wells, wells)

    @classmethod
    def weighed(cls, log_likelihood: Callable[[Floats], Floats], compared: int) -> Self:
        """Where mishaps are not plain to see: from the log likelihood of each of some rates."""
        rates = _ROOTS**2
        log_prior = (Pooling.mishap_wells - 2) * np.log1p(-rates) + np.log(_ROOTS)
        posterior = softmax((log_prior + log_likelihood(rates))[None])[0]
        return cls(float(posterior @ rates), Pooling.mishap_wells + compared)

    def sample(self, harms: Floats, lots: Floats, allowed: float) -> Ints:
        """Which of some conditions that rest on one well should get a second.

        They are drawn at random, in proportion to their harm, until the rest would hold no more
        than the `allowed` number of wrong answers if all n new pairs agreed:

            rate × wells / (wells + 2 n) × Σ of the rest's harms ≤ allowed

        Parameters
        ----------
        harms
            For each, the chance that a mishap in its well has made its answer wrong.
        lots
            For each, a draw from the exponential distribution.
        """
        order = np.argsort(lots / np.maximum(harms, 1e-12), kind="stable")
        rest = harms[order][::-1].cumsum()[::-1]
        rates = self.rate * self.wells / (self.wells + 2 * np.arange(len(order)))
        return order[rates * rest > allowed]
