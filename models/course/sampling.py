"""Draws of a well's response from its posterior. The grid's steps are too coarse for the answer."""

import numpy as np

from ..constants import Courses
from ..stats.arrays import Floats, Ints, softmax
from .phase import Phase
from .responses import GRID_SHAPE, RESPONSES, SCATTERS, Visits, weigh


def draw_responses(
    visits: Visits,
    phase: Phase,
    scale: float,
    of_responses: tuple[Floats, Floats],
    of_scatters: tuple[Floats, Floats],
) -> tuple[Floats, Floats, Floats]:
    """Responses, scatters and amplitudes, by importance sampling and then Metropolis steps.

    `of_responses` and `of_scatters` are each the grid's priors and likelihoods.
    """
    rng, count = np.random.default_rng(0), Courses.proposals
    log_weights, picks = np.zeros(count), []
    for prior, likelihood in (of_responses, of_scatters):
        # A cell of the grid may hold better points than its centre, hence the square root.
        proposal = prior * np.sqrt(likelihood)
        picks.append(picked := resample(proposal / proposal.sum(), count, rng))
        log_weights -= np.log(likelihood[picked]) / 2
    has_one = picks[0] < len(RESPONSES) - 1
    places = np.transpose(np.unravel_index(picks[0] * has_one, GRID_SHAPE)) + rng.random((count, 3))
    found = weigh(visits, phase, scale, _at(places, has_one), SCATTERS[picks[1]])
    kept = resample(softmax(log_weights + found.log_likelihood), Courses.draws, rng)
    places, has_one, scatters = places[kept], has_one[kept], picks[1][kept]

    def log_posterior(places: Floats, scatters: Ints) -> Floats:
        cells = np.ravel_multi_index(tuple(places.astype(int).T), GRID_SHAPE, mode="clip")
        priors = np.where(has_one, of_responses[0][cells], 1) * of_scatters[0][scatters]
        found = weigh(visits, phase, scale, _at(places, has_one), SCATTERS[scatters])
        return found.log_likelihood + np.log(priors)

    # Precise visits leave only a few of the proposals, whose interval would be far too narrow.
    if len(set(kept.tolist())) < Courses.draws / 2:
        now = log_posterior(places, scatters)
        for _ in range(Courses.moves):
            reach = Courses.finest ** rng.random(places.shape) * np.array([2, 1, 1])
            tried = places + reach * rng.standard_normal(places.shape)
            tried = np.where((tried > 0) & (tried < GRID_SHAPE), tried, places)
            others = np.where(
                rng.random(len(now)) < 0.5, scatters, rng.integers(len(SCATTERS), size=len(now))
            )
            then = log_posterior(tried, others)
            moves = np.log(rng.random(len(now))) < then - now
            places[moves], scatters[moves], now[moves] = tried[moves], others[moves], then[moves]
    responses = _at(places, has_one)
    found = weigh(visits, phase, scale, responses, SCATTERS[scatters])
    deviations = np.sqrt(found.amplitude_variance) * rng.standard_normal(len(kept))
    return responses, SCATTERS[scatters], found.amplitude + deviations


def _at(places: Floats, has_one: np.ndarray) -> Floats:
    """The responses at these places, in the grid's steps. The first step of decay is none."""
    widths, decays = Courses.widths, Courses.decays
    onset, width, decay = places.T
    responses = [
        onset / Courses.onsets,
        widths[0] * (widths[1] / widths[0]) ** (width - 0.5),
        np.where(decay < 1, np.inf, decays[1] * (decays[2] / decays[1]) ** (decay - 1 - 0.5)),
    ]
    return np.where(has_one[:, None], np.transpose(responses), RESPONSES[-1])


def resample(chances: Floats, count: int, rng: np.random.Generator) -> Ints:
    """Systematic resampling, in random order."""
    marks = (rng.permutation(count) + 0.5) / count
    return np.minimum(np.searchsorted(chances.cumsum(), marks), len(chances) - 1)
