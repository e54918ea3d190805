"""Whether a well is unlike every class. Only labelled wells say what a class is like."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, logit

from ..stats import estimate_share
from ..stats.arrays import Flags, Floats
from .odds import soften
from .store import Summary

FAR = np.array([0.35, 0.7, 1.4])
"""How much further from its nearest class a novel well may lie than a member does."""
PRIOR_SHARE, PRIOR_WELLS = 0.01, 20
"""The share of novel wells before any is seen, and the number of wells that this counts as."""
LEAST_SD, LEAST_ROW_SD = 0.06, 0.14
"""How much a member's distance varies at the least: for any number of rows, and for one."""
_TAILS = 10.0
# A row's noise enters a squared distance both linearly and squared, so it falls faster than 1/n.
_FALL = 1.5


@dataclass(frozen=True, eq=False)
class Novelty:
    """Distances are squared, and free of sampling noise.

    Rows have unit length, so distances mean the same on every plate, whichever classes are known.

    Attributes
    ----------
    centres, lengths, noise
        Each class's mean over its labelled wells, its squared length, and the scatter of its rows.
    usual
        How far a member lies from each class's centre.
    between_variance, within_variance
        The variance of a member's distance: the part that more rows leave, and that of one row.
    share
        The share of novel wells.
    """

    centres: Floats
    lengths: Floats
    noise: Floats
    usual: Floats
    between_variance: Floats
    within_variance: float
    share: float = PRIOR_SHARE

    @classmethod
    def fit(cls, summary: Summary, mass: Floats, between: float) -> Self:
        """Learn from labelled wells' `mass` in each class, and the variance `between` its wells."""
        shares = mass / np.maximum(mass.sum(axis=0), 1e-12)
        members, rows = (mass > 0).T, np.maximum(summary.counts, 1)
        noise = (members @ summary.squares + 4 * summary.noise) / (members @ (rows - 1) + 4)
        centres, blur = shares.T @ summary.means, (1 / rows) @ shares**2
        lengths = (centres**2).sum(axis=1) - noise * blur
        usual = between * (1 + (shares**2).sum(axis=0))
        along = ((centres @ summary.scatter) * centres).sum(axis=1).mean()
        within_variance = max(4 * along, LEAST_ROW_SD**2)
        between_variance = LEAST_SD**2 + (0.7 * usual) ** 2 + within_variance * blur**_FALL
        return cls(centres, lengths, noise, usual, between_variance, within_variance)

    def log_odds(self, means: Floats, counts: NDArray, squares: Floats) -> Floats:
        """The evidence that each well is novel, and not of the class that it is most like."""
        rows = np.maximum(counts, 1)[:, None]
        noise = (squares[:, None] + 2 * self.noise) / (rows + 1)
        distance = (means**2).sum(axis=1)[:, None] - 2 * means @ self.centres.T + self.lengths
        excess = np.clip(distance - noise / rows - self.usual, 0, FAR[-1])
        variance = self.between_variance + self.within_variance / rows**_FALL
        far = FAR[:, None, None]
        wide = variance + (0.25 * far) ** 2
        novel = (np.exp(-((excess - far) ** 2) / wide / 2) / np.sqrt(wide)).mean(axis=0)
        member = (1 + excess**2 / variance / _TAILS) ** (-(_TAILS + 1) / 2) / np.sqrt(variance)
        return np.log((novel / member).min(axis=1)) * (counts > 0)

    def information(self, rows: NDArray) -> Floats:
        """What so many rows tell about a well's being novel."""
        looks, gap = rows**_FALL, FAR[:2].mean()
        return 2 * soften(
            gap**2 * looks / (self.between_variance.mean() * looks + self.within_variance) / 2
        )

    def chance(self, log_odds: Floats) -> Floats:
        """The probability of being novel."""
        return expit(log_odds + logit(self.share))

    def on_plate(self, log_odds: Floats, unknown: Flags) -> Self:
        """With the share of novel wells learned from the `unknown` ones."""
        share = estimate_share(log_odds[unknown], PRIOR_SHARE, PRIOR_WELLS, rounds=5, start=0.1)
        return replace(self, share=share)
