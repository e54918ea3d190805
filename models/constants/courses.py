"""The constants of time courses."""

import math


class Courses:
    """Curves over time (`course/`). A phase runs from 0 at the stimulus to 1 at the end."""

    steady_share = 0.2
    """After a stimulus, the share of the slow drift that goes by plain time. The rest goes by the
    square root of the time since the stimulus. (prior)
    """
    onsets = 64
    """The phases on the grid at which a response may be half risen. (numerical)"""
    widths = (0.004, 0.008, 0.016, 0.032, 0.064, 0.128)
    """The scales of a response's logistic rise, in phase. (prior)"""
    decays = (math.inf, 0.64, 0.16, 0.04)
    """The phases in which a response falls back by a factor of e. (prior)"""
    responds = 0.7
    """The chance that a well has a response at all. (prior)"""
    drifts = (0.005, 0.04, 0.13, 0.4, 1.2)
    """The standard deviations of the drift over the whole course, in the plate's range. (prior)"""
    noises = (0.5, 1.0, 2.0)
    """Factors on a visit's standard error. The same cells come again, which lowers it, and focus
    and light vary, which raises it. (prior)
    """
    least_range = 6.0
    """Until the plate has shown more, its range is so many of the cells' spreads. (tuned)"""
    finest = 0.01
    """No spread is taken to be below this share of the plate's range. (numerical)"""
    prior_wells = 4
    """How many wells the prior over responses counts as, beside the plate's own. (prior)"""
    plate_wells = 1
    """How many replicates the whole plate counts as, beside a well's own replicates. (prior)"""
    rounds = 3
    """The steps of expectation–maximisation for what the wells share. (numerical)"""
    onset_blur = 0.03
    """How far the onsets of similar wells differ, in phase. (prior)"""
    cells = 128
    """The steps of phase for which the pace of change is forecast. (numerical)"""
    even_share = 1 / 3
    """The share of the visits that are spread evenly, whatever the curves do, so that no gap is
    longer than three even ones. (policy)
    """
    front_loaded_share = 2 / 3
    """The same after a stimulus, where even steps of phase already crowd early. A smaller share
    leaves too few for a second wave. (policy)
    """
    proposals, draws = 1500, 300
    """The responses that are tried between the grid's points, and the curves that are drawn from
    the posterior. (numerical)
    """
    moves = 30
    """The Metropolis steps that spread the draws again if few of them differ. (numerical)"""
    passing = 8.0
    """The variance of changes that pass between two visits, in that of the plate's drift over the
    usual gap. (tuned)
    """
    lasts = 0.5
    """How long such a change lasts, in usual gaps. (tuned)"""
    unseen = 1.0
    """The variance that such changes add to a band over that gap, in that of a visit. (prior)"""
    stands_out = 3.5
    """A change must be so many standard errors to have a time. That allows for its being the
    largest of a course's many. (policy)
    """
    points = 241
    """The least times on the grid of `curves.csv`. (numerical)"""
    most_points = 2001
    """The most times on that grid. (numerical)"""
    baseline_share = 1 / 3
    """Before a stimulus, visits are this share as frequent as even ones would be. (policy)"""
    early = 0.05
    """A well may be visited this share of its gap early, if that saves a wait. (policy)"""
    training_visits = 6
    """The most visits of a control from which the classes are learned. (numerical)"""
    refit_growth = 1.5
    """The classes are learned again when those visits have grown by this factor. (numerical)"""
    faded = 0.5
    """A visit has no value once the share of cells with signal has fallen to this share of the
    well's highest. The rest are its brightest, and no fair sample. (policy)
    """
    noticeable_loss = 0.1
    """A loss of brightness from this share on gets a note. (policy)"""
    ruled_out = 0.05
    """A change is ruled out if its chance is below this. (policy)"""
    least_share = 0.25
    """By default, a flat well rules out this share of the plate's usual response. (policy)"""
    unlucky, noisy_wells = 0.01, 0.75
    """Where noise forbids that, the default is what a flat well fails to rule out with this chance,
    if its noise lies at this quantile of the wells'. (policy)
    """
    noise_steps = 10
    """How many steps between visits their stated errors count as, beside their scatter. (prior)"""
    events, event_rounds, event_shifts = 4000, 10, 20
    """The events that are drawn to see how many would fall between a well's visits, the steps of
    expectation–maximisation for their weights, and the times at which each is tried. (numerical)
    """
    late_round = 0.02
    """`check` warns if a round takes over this share of the time after the stimulus. (policy)"""


class Cycles:
    """Curves that oscillate (`course/cycles.py`)."""

    swings = 5
    """A well oscillates if it rises and falls so many times in turn: to a third peak. (policy)"""
    least_swing = 1 / 8
    """A swing is at least this share of the plate's range, however precise the visits. (policy)"""
    sharpness = (0.7, 2.0)
    """ℓ of pulses that last about a third of their period, and of a sine wave. (prior)"""
    coherence = (0.25, 2.0, 6.0)
    """The cycles for which a rhythm holds. With the first there is none. (prior)"""
    fading = (0.0, 1.0, 3.0)
    """f, by which the swings last, or fade to a half or a quarter over a window. (prior)"""
    drift, roughness = 0.15, 0.03
    """The standard deviations of the drift over a window, and of detail that is too fine for the
    kernel, in the well's range. (prior)
    """
    prior_wells = 1
    """How many wells the even prior counts as, beside the other wells. (prior)"""
    period_blur = 1.5
    """How far similar wells' periods differ, in steps of the grid, which are about 5%. (prior)"""
    periods, draws, rounds = 64, 24, 5
    """The periods on the grid, the points of it that a curve averages, and the steps of
    expectation–maximisation. (numerical)
    """
    window, overlap = 32, 4
    """The most visits for which one fit speaks, and those that it sees on each side. (numerical)"""
    period_fold, agreeing = 1.25, 0.8
    """A period is given if this share of its posterior lies within this factor of it. (policy)"""


class Fading:
    """The correction of an intensity for bleaching (`course/bleaching.py`)."""

    stands_out = 3.0
    """A loss, or a difference between two, must be so many standard errors. (policy)"""
    by_time = 2.0
    """A loss goes by the clock if a line in time fits so many times better than one in the light.
    (policy)
    """
    agreeing = 0.15
    """The least share of the wells that may stand for the untreated ones. (policy)"""
    doubt = 0.2
    """The share by which a well's rate may differ from the plate's. A change that this explains
    counts as none. (prior)
    """
