"""What a model of format 1 needs to give the very probabilities that it gave when it was saved.

It spread some of an outlying well's probability evenly over the classes, by a rule that is stored
in the file. The numbers here are part of that format, and must never change.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit

from ..stats.arrays import Floats
from .store import Summary

RIVALS = 20
"""The likeliest classes of a well, which were all weighed against each other."""
_FAR = np.array([0.35, 0.7, 1.4])[:, None, None]


@dataclass(frozen=True, eq=False)
class Outliers:
    """The file's arrays `novelty.*`.

    Attributes
    ----------
    centres, lengths, noise
        Each class's mean, its squared length, and its within-well variance.
    usual, between_variance, within_variance
        The mean of a member's squared distance from each centre, and the parts of its variance.
    share
        The share of outlying wells.
    """

    centres: Floats
    lengths: Floats
    noise: Floats
    usual: Floats
    between_variance: Floats
    within_variance: float
    share: float

    def doubt(self, wells: Summary) -> Floats:
        """Half of each well's chance of being an outlier from the class that fits it best."""
        rows, means = np.maximum(wells.counts, 1)[:, None], wells.means
        noise = (wells.squares[:, None] + 2 * self.noise) / (rows + 1)
        distance = (means**2).sum(axis=1)[:, None] - 2 * means @ self.centres.T + self.lengths
        excess = np.clip(distance - noise / rows - self.usual, 0, _FAR.max())
        variance = self.between_variance + self.within_variance / rows**1.5
        wide = variance + (_FAR / 4) ** 2
        outlier = (np.exp(-((excess - _FAR) ** 2) / wide / 2) / np.sqrt(wide)).mean(axis=0)
        member = (1 + excess**2 / variance / 10) ** -5.5 / np.sqrt(variance)
        log_odds = np.log((outlier / member).min(axis=1)) + logit(self.share)
        return expit(log_odds) * (wells.counts > 0) / 2
