"""When each well's next visit tells the most.

Unwatched, a curve gathers doubt: the drift's variance and, from a response of amplitude A, another
A² spread over its rise and fall. Averaged over the posterior, that gives a rate for each time to
come. A visit is due whenever the same amount has gathered, which keeps the curve's largest error
least, and the amount is such that the visits last to the end. While a response may still come, this
keeps watch for it. Once it has begun, the rate is high, and the visits crowd there.
"""

import numpy as np

from ..constants import Courses
from ..stats.arrays import Floats, Ints
from .phase import Phase
from .responses import RESPONSES, SCATTERS, Visits, slopes, weigh
from .sharing import shared_priors

_EDGES = np.linspace(0, 1, Courses.cells + 1)


class Forecasts:
    """Keeps what each well's visits say of each response, and works out when to look again."""

    def __init__(self, wells: int) -> None:
        self._likelihoods = np.ones((wells, len(RESPONSES)))
        self._squares = np.ones((wells, len(RESPONSES)))
        self._drifts = np.ones((wells, len(RESPONSES)))

    def learn(self, well: int, visits: Visits, phase: Phase, scale: float) -> None:
        """Take all of a well's visits, in place of what it had."""
        if not len(visits):
            self._likelihoods[well] = self._squares[well] = self._drifts[well] = 1
            return
        found = weigh(visits, phase, scale, RESPONSES, SCATTERS[:, None])
        odds = np.exp(found.log_likelihood - found.log_likelihood.max()) + 1e-30
        self._likelihoods[well] = total = odds.sum(axis=0)
        squares = found.amplitude**2 + found.amplitude_variance
        self._squares[well] = (odds * squares).sum(axis=0) / total / scale**2
        self._drifts[well] = SCATTERS[:, 0] @ odds / total

    def next_phases(self, last: Floats, left: Ints, sets: Ints, even: float) -> Floats:
        """The phase of each well's next visit. Its very last one comes at 1.

        Parameters
        ----------
        last, left
            The phase of each well's latest visit, and how many more it may have.
        even
            How many of all its visits are to lie at even steps of phase.
        """
        weights = self._likelihoods * shared_priors(self._likelihoods, sets, rounds=1)
        weights /= weights.sum(axis=1, keepdims=True)
        ahead = np.clip(_EDGES[1:] - last[:, None], 0, 1 / Courses.cells)
        drift = (weights * self._drifts).sum(axis=1, keepdims=True) ** 2
        wanted = (drift + (weights * self._squares) @ slopes()) * ahead
        # A response that is yet to begin will want visits for the half of it that is seen. It also
        # ends the watch for it, on average halfway.
        to_come = weights * (RESPONSES[:, 0] - 2 * RESPONSES[:, 1] > last[:, None])
        reserve = (to_come * self._squares) @ slopes().mean(axis=1)
        need = wanted.sum(axis=1) * (1 - to_come[:, :-1].sum(axis=1) / 2) + reserve / 2
        free = np.maximum(left - even * (1 - last), 0)
        density = even * ahead + wanted * (free / np.maximum(need, 1e-12))[:, None]
        # However eager it is now, the visits that are left must reach the end.
        least = (1 - last) - (left - 1) / even
        passed = np.hstack([np.zeros((len(last), 1)), density.cumsum(axis=1)])
        cell = np.minimum((passed[:, 1:] < 1).sum(axis=1), Courses.cells - 1)
        rows = np.arange(len(last))
        share = (1 - passed[rows, cell]) / np.maximum(density[rows, cell], 1e-12)
        due = _EDGES[cell + 1] - (1 - share) * ahead[rows, cell]
        due = np.clip(due, last + least, last + (1 - last) * np.where(left > 1, 1 - 0.5 / left, 1))
        return np.where(left > 1, due, 1.0)
