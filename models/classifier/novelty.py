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
"""Equally likely amounts by which a novel well's squared distance exceeds a class member's."""
PRIOR_SHARE, PRIOR_WELLS = 0.01, 20
"""The prior share of novel wells, and the prior's strength as a pseudo-count of wells."""
LEAST_SD, LEAST_ROW_SD = 0.06, 0.14
"""Floors on the between-well and within-well standard deviation of a member's squared distance."""
_TAILS = 10.0  # The degrees of freedom of Student's t for a member's squared distance.
# A row's noise enters a squared distance both linearly and squared, so it falls faster than 1/n.
_FALL = 1.5


@dataclass(frozen=True, eq=False)
class Novelty:
    """Detects outlying wells by their squared distance from each class, less sampling variance.

    Rows have unit length, so distances mean the same on every plate, whichever classes are known.

    Attributes
    ----------
    centres, lengths, noise
        Each class's mean over its labelled wells, its squared length, and its within-well variance.
    usual
        The expected squared distance of a member from each class's centre.
    between_variance, within_variance
        That distance has the variance between_variance + within_variance / rows^1.5.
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
        """Fit to labelled wells' weights (`mass`, wells × classes) and between-well variance."""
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
        """Each well's log Bayes factor for being novel, against the class that fits it best."""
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
        """The information, as `odds` defines it, in so many rows about whether a well is novel."""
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
