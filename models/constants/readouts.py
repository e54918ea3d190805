"""The constants of readouts and their dose–response curves."""

import math


class Readouts:
    """Values of wells and of conditions (`readout/wells.py`, `readout/pooling.py`)."""

    wells_a_fit = 96
    """The fit that steers a readout may lag by one image for so many of the plate's wells. (policy)
    """
    tail = 0.025
    """Each tail outside an interval. (policy)"""
    of_median = math.pi / 2
    """The variance of a median of normal values, over that of their mean. (derived)"""
    winsorised = 0.01
    """The share of a plate's cells, at each end, that is clipped before a mean is taken. (policy)
    """
    debris = 0.1
    """The largest share of a well's cells that may be debris. More are a population. (policy)"""
    of_mad = 1.4826
    """A normal standard deviation, over the median absolute deviation. (derived)"""
    of_gini = math.sqrt(math.pi) / 2
    """A normal standard deviation, over the mean difference between two values. (derived)"""
    spread_cells = 4
    """How many cells the plate's usual spread counts as, beside a well's own. (prior)"""
    field_ratio = 0.05
    """The variance between a well's fields, over that between a field's cells. (prior)"""
    prior_freedom = 2
    """The degrees of freedom that a guess at a variance counts as. (prior)"""
    well_freedom, condition_freedom = 10, 6
    """The same for the plate's variance, beside a well's own fields and a condition's own wells, as
    in Smyth's moderated t. (prior)
    """
    clipped = 3.0
    """A deviation counts as at most so many standard deviations in a plate's variance. (policy)"""
    rounds = 6
    """The steps of the iteration for a variance between fields or wells. (numerical)"""
    disagreement = 0.001
    """The chance, in each tail, that a sound replicate is flagged. (policy)"""
    disagreement_freedom = 30
    """The most degrees of freedom in that test, since real wells have heavy tails. (prior)"""
    added_cells = 2
    """The cells of each kind that are added for a share's variance (Agresti and Coull). (derived)
    """
    z_prime_wells, z_prime_deviations = 3, 3
    """The least controls of each class for a Z′, and the standard deviations in it. (policy)"""
    z_prime_points = 4096
    """The points over which the interval of a Z′ is integrated. (numerical)"""
    lone_rounds = 3
    """The times that curves are fitted to find the scatter of wells of one row. (numerical)"""
    z_prime_step = 0.005
    """Under the default stop, a control's further field must raise Z′ by this much, which is half
    of its last printed digit. (policy)
    """
    firm_fields = 3
    """The fewest fields among which an odd one shows. A control gets up to so many before a run
    ends, and a well that speaks against its replicates or its curve gets them all. (derived)
    """
    retest = 0.25
    """Such a well's field counts as narrowing an answer by this share. (policy)"""
    tries = 3
    """The fields that a well gets at once while it shows no cells. (policy)"""
    fine_enough = 0.1
    """A standard error below this share of the spread of a plate's values is little use. (policy)
    """
    least_narrowing = 0.05
    """Without a stop rule, a field must narrow a value's interval by this share. (policy)"""
    ahead = (1, 2, 4)
    """The numbers of further fields for which a visit to a well is priced. (numerical)"""


class Trends:
    """A readout's trend with position and time (`screen/trend.py`, `readout/levelling.py`)."""

    chance = 0.1
    """The probability that a plate has a trend along any one term. (prior)"""
    spanned = 1 / 3
    """Replicates show a trend along a term only if they scatter along it by this share of what all
    the wells do. Two or three neighbouring rows of eight do not, and four do. (policy)
    """
    aligned = 0.5
    """A layout confounds a term with the treatment from this correlation on. (policy)"""
    rounds = 3
    """The most steps from each start, in the search for a rival trend. (numerical)"""


class Dilutions:
    """The error in all the doses of one replicate series (`readout/dilution.py`)."""

    usual, log_sd = 0.07, 1.0
    """Its usual standard deviation in ln dose, which is that of five steps that each err by 3%, and
    the standard deviation of the logarithm of that between plates. (prior)
    """
    mishaps, mishap = 0.02, math.log(3)
    """The share of curves with a mishap, and its size: one step of a threefold series. (prior)"""
    disagreeing = 2.0
    """Replicate series disagree if their potencies surely differ, and by this factor. (policy)"""
    grid, scales = 19, (0.1, 3.0)
    """The points of the grids over that deviation and over a factor on the wells' variances, and
    the ends of the second. (numerical)
    """


class Curves:
    """Dose–response curves (`readout/curves.py`, `readout/verdicts.py`)."""

    beyond = 30.0
    """An EC50 may lie this factor below the lowest dose, or above the highest. (prior)"""
    hill, hill_sd = 1.2, 0.6
    """The usual Hill slope, and the standard deviation of its logarithm. (prior)"""
    glow_forms = ((0.75, 0, 1), (0.15, 0.3, 1), (0.1, 0.5, 0.5))
    """What a compound adds to the readout: nothing, light in proportion to its dose, or so much
    that a ratio saturates. Each form has its probability, its size at the top dose over the range
    of the plate's values, and the power of the dose. (prior)
    """
    hills = (0.25, 8.0)
    """The least and the largest Hill slope. (numerical)"""
    grid = (41, 11)
    """The EC50s and the slopes on a grid of the posterior. (numerical)"""
    negligible = 1e-4
    """The posterior's tails that the second, finer grid leaves out. (numerical)"""
    most_freedom = 30
    """The most degrees of freedom for which the replicates' scatter is trusted to hold at every
    dose. (prior)
    """
    parameters = 4
    """A curve's parameters, and so the least doses above zero that it needs. (derived)"""
    responds = 0.95
    """The least probability of a response for an EC50 to be given. (policy)"""
    reach = 0.75
    """The share of a curve's span that the top dose must reach, and that must still lie ahead at
    the lowest one. (policy)
    """
    turn, turn_t = 0.25, 3.0
    """A curve is bell-shaped if it falls back by this share of its rise, and by so many standard
    errors. (policy)
    """
    misfit, misfit_chance = 0.1, 0.001
    """A fit is poor if it misses the doses by this share of its span, and that is so unlikely by
    chance. (policy)
    """
    toxic_t = 3.0
    """By how many standard errors a toxic dose must lack cells. (policy)"""
    doubtful_t = 2.5
    """A dose speaks against its curve if it lies so many standard errors off it. (policy)"""
    replicates = 2
    """Such a dose, and one that may be toxic, is seen in this many wells. (policy)"""
    fine_enough = 0.05
    """A standard error of ln EC50 below this is little use, as pipettes err as much. (policy)"""
    repeat_sd = 0.2
    """How far ln EC50 is taken to differ between repeats of an experiment. Under the default stop,
    a standard error below this is of less and less use. (policy)
    """
    weight, dose_weight = 20.0, 0.5
    """How many values an EC50 counts as for the planner, and the value at one dose. (policy)"""
    top_weight = 3.0
    """How many further doses the top one counts as, while a response is in doubt. (policy)"""
    patience = 10.0
    """Under `stop.ec50_fold`, a field may gain this many times less than that. (policy)
    """
