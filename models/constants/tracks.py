"""The constants of single cells over time."""

import math


class Links:
    """Links from visit to visit (`tracking/`). Lengths are in widths of a nucleus."""

    first_step = 0.25
    """The standard deviation of a step along each axis, until cells have shown theirs. (prior)"""
    least_step = 0.2
    """It is never taken to be less, since a few cells are far quicker than the rest. (tuned)"""
    prior_cells = 6
    """How many cells the earlier visits count as, beside those of the latest. (prior)"""
    least_scatter = 0.12
    """The least standard deviation of the logarithm of a cell's amount of stain. (tuned)"""
    cutoff = 20.0
    """No link is made beyond this squared distance, in standard deviations. One true link in 6,000
    lies further. (policy)
    """
    margin = 2 * math.log(20)
    """A link is in doubt unless it is 20 times as likely as any other choice. (policy)"""
    gaps = 3
    """A track waits for so many visits at which its cell has no outline. (policy)"""
    missed = 2 * math.log(10)
    """The cost of a link across such a gap: a lost cell comes back one time in ten. (prior)"""
    most_drift = 6.0
    """A whole field is looked for within this distance of where it was. (numerical)"""
    drift_cells = 4
    """It takes so many cells that move alike to show a drift. (policy)"""
    drift_rounds = 3
    """The steps that refine it. (numerical)"""
    sisters = 3.0
    """At their first visit, two sisters lie within this distance of each other. (prior)"""
    unequal = 0.35
    """The standard deviation of the logarithm of the ratio of two sisters' amounts. (prior)"""
    unexplained = 2.0
    """Where amounts are unknown, the cost of a new cell that has come from nowhere. (tuned)"""
    safe_step = 0.17
    """Visits are kept so close that a step's standard deviation is this share of the distance
    between neighbours. Two neighbours then swap places once in 60,000 times. (derived)
    """
    leeway = 1.5
    """The user is told once visits lie this many times further apart than that allows. (policy)"""
    hopeless_step = 0.3
    """From this share on, no link is made. Cells that were shuffled at random show about 0.35 and
    more. (measured)
    """
    batch = 256
    """The rival cells that are matched in one go. (numerical)"""
    noticeable_loss = 0.1
    """A plate on which this share of the links is in doubt gets a note. (policy)"""


class Responders:
    """Whether a cell responds, and the share of those that do (`tracking/responding.py`)."""

    onsets = 32
    """The phases on the grid at which a response may be half risen. (numerical)"""
    widths = (0.006, 0.02, 0.06)
    """The scales of its logistic rise, in phase. (prior)"""
    decays = (math.inf, 0.5, 0.15)
    """The phases in which it falls back by a factor of e. (prior)"""
    drifts = (0.0, 1.0, 2.5, 6.0, 15.0, 40.0, 100.0, 250.0, 600.0, 2500.0)
    """The variance of a cell's slow drift over the whole course, in that of its noise. (prior)"""
    trial_shares = (0.01, 0.1, 0.3, 0.6, 0.95)
    """The responding shares with which each of those is tried. (numerical)"""
    sample = 400
    """The most cells from which the drift and the sizes of responses are learned. (numerical)"""
    noise_visits = 6
    """How many visits the plate's noise counts as, beside a cell's own. (prior)"""
    finest = 0.01
    """No cell's noise is taken to be below this share of the plate's range. (numerical)"""
    spike, spike_gap = 3.0, 2.0
    """A value is taken for a wrong outline if it stands so many standard deviations from both of
    its neighbours, and so many times as far as they stand from each other. (policy)
    """
    least_errors = 3.25
    """By default, a response is at least so many of the usual cell's standard errors. (tuned)"""
    beyond_tail = 2.25
    """It is up to this factor more, where no size of response near it stands out. (tuned)"""
    stands_out, least_weight = 2.0, 0.08
    """One stands out if it is so many times as common as the size below, and by this share of the
    cells more. (tuned)
    """
    tail_share, together = 0.2, 1e-6
    """Small changes take at most this share of the cells past that many standard errors. More
    of a field's change together if their count has no greater chance than this. (tuned)
    """
    least_of_class = 0.5
    """A cell has changed its class once its chance of being in it has moved this far. (policy)"""
    sizes, small_sizes, size_fold = 8, 2, 1.5
    """The sizes on the grid above the least change and below it, and the least factor between two.
    (numerical)
    """
    prior_cells = 8
    """How many responding cells the even priors over sizes and times count as, and how many the
    plate counts as beside a well's own. (prior)
    """
    rounds, size_rounds = 12, 50
    """The steps of expectation–maximisation, for the times and for the sizes. (numerical)"""
    shares = 401
    """The points of the grid of shares. (numerical)"""
    mistaken = 0.01
    """A share's interval reaches this much lower, for cells whose noise is far from normal. With
    Student's noise of four degrees of freedom, 0.8% pass for responders. (measured)
    """
    sure = 0.95
    """A cell is changing, or flat, from this probability on. (policy)"""
    most_log_odds = 30.0
    """Log odds beyond this change nothing, and would overflow. (numerical)"""
    least_visits = 3
    """A cell with fewer values has no answer. (policy)"""


class Triggers:
    """What sets off a burst (`tracking/triggers.py`)."""

    memory, least_visits = 8, 3
    """A cell is held against at most so many of its earlier visits, and at least so many. (policy)
    """
    stands_out = 7.0
    """A change is so many standard deviations. Every cell is tested at every visit, and outlines
    err far more often than a normal distribution has it. (tuned)
    """
    least_change = 12.0
    """By default it is also so many of the usual cell's. A cell on which a neighbour presses moves
    by up to ten. (tuned)
    """
    median_deviations = 1.4826
    """A normal standard deviation, in median absolute deviations. (derived)"""
    same_outline = 0.25
    """A cell whose amount of stain has changed by more, as a logarithm, has been outlined
    otherwise. Its value then says nothing. (policy)
    """
    outside = 0.5
    """A cell enters a class only if its chance of being in it was below this before. (policy)"""
    stale_s = 10.0
    """A result may set off a burst for this long, or for an interval if that is longer. (policy)"""
