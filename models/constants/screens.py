"""The constants of screens."""


class Screens:
    """Hits in a screen (`screen/`)."""

    miss_cost = 4.0
    """A missed hit costs as much as this many false ones. (policy)"""
    least_hit = 1 / (1 + miss_cost)
    """Above this probability, passing a well over is expected to cost more than following it up.
    (derived)
    """
    hit_share, hit_share_wells = 0.04, 50
    """The share of hits, and how many wells it counts as. (prior)"""
    partial, responding = 0.4, (0.2, 0.35, 0.6)
    """The share of hits in which only some cells respond, and the possible shares of such cells.
    (prior)
    """
    distances, projections = (2.5, 50, 12), (6, 120, 12)
    """A hit's true distance, in standard deviations between negative wells, is log-uniform on these
    grids: in all features, and along a phenotype. (tuned)
    """
    changes, number_tails = (3, 40, 12), 12.0
    """The same grid for a single number, from the three standard deviations by which screens
    usually call a hit. And its `tails`: a winsorised mean has lighter ones than a distance. (prior)
    """
    effect_spread = 0.12
    """Each point of those grids is widened by this share, so that they join up. (numerical)"""
    tails = 6.0
    """The most degrees of freedom of Student's t for a negative well. One odd control then decides
    nothing. (tuned)
    """
    outlier, lead = 3.0, 5.0
    """Wells from the first z on are left out of the baseline, and those above the second define the
    phenotypes. (tuned)
    """
    most_phenotypes, same_phenotype = 4, 0.5
    """The most phenotypes, and the cosine above which two wells share one. (tuned)"""
    spread, spread_wells = 0.16, 5
    """The relative spread of the cube root of a negative's squared distance, and how many wells it
    counts as. (prior)
    """
    deviation_of_mad = 1.48
    """A normal distribution's standard deviation over its median absolute deviation. (derived)"""
    rounds, least_wells = 3, 3
    """The refits of the baseline, and the fewest wells that give one. (numerical)"""
    least_variance, variance_wells = 0.1, 4
    """Each feature's variance gains this share of the mean one, and the second over the number of
    wells. (prior)
    """
    least_inflation = 0.05
    """The least share of a well's variance that its own leverage leaves. (numerical)"""
    flat_wells = 2 / 3
    """The ridge prior on a trend: two wells, times the variance of a place between −1 and 1.
    (prior)
    """
    significant, significant_together = 4.0, 3.0
    """The mean t² over the features that shows a trend, for one term and for several together.
    (tuned)
    """
    significant_t = 3.5
    """A slope along a known phenotype passes this by chance on one plate in 500, with four terms.
    (derived)
    """
    wells_a_term = 3
    """Drift is reported only with more negative wells than this for each of its terms. (policy)"""
    alike = 0.05
    """The correlation between a field's cells, by which ten count as about seven. (tuned)"""
    enough_cells, enough_fields = 30, 6
    """The between-well variance is at least the within-well variance over this, or any trifle would
    be a hit. (policy)
    """
    most_rows, least_rows = 4000, 3
    """The most rows in the whitening, and the fewest from each field. (numerical)"""
    features_a_nuisance = 4
    """At most one direction for so many features is given up to focus and brightness. (policy)"""
    focus_cosines = (0.7, 0.85)
    """Over this range of the cosine between a well's shift and those directions, they come to be
    taken off it fully. It was up to 0.69 for weak hits, and about 0.95 for soft wells. (measured)
    """
    resting_cells = 0.98
    """A cell responds if it lies further out than this share of the negatives' cells. (policy)"""
    first_look = 24.0
    """The information that unlimited fields give about a marginal hit. A further field gives this ×
    the rise in the reliability of the well's mean, and a first one all of it. That overrates a
    first field, but the sweep takes it anyway, and its exact share made no difference. (tuned)
    """
    least_fields = 0.1
    """Keeps that rise finite for a well with hardly any evidence. (numerical)"""
    stratum_wells = 2
    """How many negative wells the plate's scatter counts as, beside a stratum's own. (prior)"""
    toxic = 0.5
    """A well with less than this share of the negatives' density is toxic. (policy)"""
    ratios, sparse_wells, healthy_sd = (0.01, 4, 40), 0.03, 0.25
    """The grid of a well's relative density, the chance that it lies anywhere on that, and
    otherwise the standard deviation of its logarithm. (prior)
    """
    clumping, clumping_fields = 1.5, 5
    """The overdispersion of cell counts, and how many fields it counts as. (prior)"""
    tail = 0.025
    """What an interval in `hits.csv` leaves out on each side. (policy)"""


class TimedScreens:
    """A screen over time (`course/contrast.py`, `course/differences.py`)."""

    visits_a_knot, most_knots = 8, 120
    """The negatives' curve has a knot for so many of their visits, but no fewer knots than a well
    has visits, and at most the second number. (numerical)
    """
    most_windows = 16
    """The most windows into which the course is cut at its finest. (numerical)"""
    caution = Screens.significant_t / Screens.significant**0.5
    """A trend is sought in every window, so it must be this many times as clear as in a plain
    screen to be believed. (derived)
    """
