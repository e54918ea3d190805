"""What the other wells say a well's response will be like. Its replicates have the most say."""

import numpy as np
from scipy.ndimage import gaussian_filter1d

from ..constants import Courses
from ..stats.arrays import Floats, Ints, group_sums
from .responses import GRID_SHAPE

_ONSET_BLUR = gaussian_filter1d(np.eye(Courses.onsets), Courses.onset_blur * Courses.onsets)


def shared_priors(likelihoods: Floats, sets: Ints, *, rounds: int) -> Floats:
    """Wells × responses: each well's prior, from the posteriors of the others.

    A well's own visits are left out, since they would otherwise count twice.

    Parameters
    ----------
    likelihoods
        Wells × responses, each row in any scale. A well without visits has a row of ones.
    sets
        Each well's set of replicates.
    rounds
        The steps of expectation–maximisation.
    """
    size = likelihoods.shape[1] - 1
    priors = np.append(np.full(size, Courses.responds / size), 1 - Courses.responds)
    for _ in range(rounds):
        priors = _from_the_others(likelihoods * priors, sets)
    return priors


def _from_the_others(posterior: Floats, sets: Ints) -> Floats:
    wells = len(posterior)
    posterior /= posterior.sum(axis=1, keepdims=True)
    grid = posterior[:, :-1].reshape(wells, GRID_SHAPE[0], -1)
    onsets = grid @ np.ones(grid.shape[2]) @ _ONSET_BLUR
    forms = np.ones(GRID_SHAPE[0]) @ grid
    counts = np.hstack([onsets, forms, posterior[:, -1:]])
    even = [np.full(one.shape[1], Courses.responds / one.shape[1]) for one in (onsets, forms)]
    usual = np.concatenate([*even, [1 - Courses.responds]])

    plate = counts.sum(axis=0) - counts + Courses.prior_wells * usual
    # The onsets of unrelated wells say little of each other, so half of their prior stays even.
    plate[:, : GRID_SHAPE[0]] += plate[:, : GRID_SHAPE[0]].mean(axis=1, keepdims=True)
    plate[:, : GRID_SHAPE[0]] /= 2
    plate /= wells - 1 + Courses.prior_wells
    own = group_sums(counts, sets, sets.max() + 1)[sets] - counts
    onsets, forms, none = np.split(
        np.maximum(own, 0) + Courses.plate_wells * plate, [GRID_SHAPE[0], -1], axis=1
    )
    forms = forms / forms.sum(axis=1, keepdims=True)
    priors = np.hstack([(onsets[:, :, None] * forms[:, None, :]).reshape(wells, -1), none])
    return priors / priors.sum(axis=1, keepdims=True)
