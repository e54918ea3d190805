"""Every number of the statistics that is not estimated from the plate, with its origin.

The origin stands in brackets after each:

searched
    Set by hand on the four collections of public cells, by the log score and the share of clean
    wells flagged. `benchmarks/held_out.py` sets them by the log score alone, without each
    collection in turn, and reports on the one left out.
measured
    Read off the public cells, as it says.
tuned
    Set by hand, on the benchmarks' plates of public and simulated cells.
prior
    A belief before any image, or a pseudo-count. The plate's own data outweigh most of them.
policy
    A choice of what to tell the user, or of what a mistake costs. No data could settle it.
derived
    It follows from a formula.
numerical
    The size of a grid, a number of steps, or a bound on time or memory.
"""

import math


class Shared:
    """What several models use."""

    called = 0.9
    """The least confidence of a call that is stated as settled. (policy)"""
    tail = 0.025
    """The chance that lies beyond each end of a 95% interval. (derived)"""
    refit_growth = 1.15
    """A slow fit is redone when its data have grown by this factor. (numerical)"""
    share_rounds = 8
    """The steps of expectation–maximisation for a mixture's shares. (numerical)"""
    rare_share_rounds = 5
    """The same for the share of a rare kind, which stays near its prior on weak evidence. (tuned)
    """
    alike = 0.1
    """The correlation assumed between a well's rows where wells are only being weighted. (prior)"""


class Copies:
    """The softer and dimmer copies of some fields, and what is learned from them."""

    blurs_px = ((1.0, False), (2.0, False), (2.0, True))
    """Each Gaussian blur, and whether the camera's noise is put back after it, as it is in a real
    loss of focus. From about 3.5 px on, an image is refused as blurred. (tuned)
    """
    peak_photons = (30, 10)
    """The brightest pixel of each dim copy. Much below 10 photons, a field is refused as empty.
    (tuned)
    """
    signals, least_dimming = (5.0, 3.0), 1.5
    """Under an automatic exposure, the signal of each dim copy over its noise: about that of the
    dimmest wells that can be called. A copy has at least so many times less than its original.
    (tuned)
    """
    read_noise = 1.5
    """The read noise of a dim copy, in photons: about that of an sCMOS camera. (prior)"""
    window_px = 512
    """Only a square of this side is copied, which bounds the time that it takes. (numerical)"""
    most_cells = 8
    """The cells of a field whose copies are kept in the log. (numerical)"""
    least_fields, most_fields = 8, 32
    """How many fields of a plate are copied. (numerical)"""
    other_wells = 32
    """Under an automatic exposure, how many wells are copied beside the controls. (numerical)"""
    weight = 1.0
    """The weight of the copies' changes beside the within-well covariance. (searched)"""
    cosines = (0.8, 0.9)
    """Over this range, the cosine between a difference of wells and a copy's change comes to count
    fully. It was 0.89 or more for dimmed and blurred CHO wells, and up to 0.83 between two of its
    classes. (measured)
    """
    factor = 25.0
    """The Bayes factor for one class that such a cosine gives. (prior)"""
    unexplained = 0.03
    """In a screen, the share of the variance from a real loss of light or focus that the copies do
    not foretell. More than this hides weak hits. (tuned)
    """


class Whiten:
    """The whitening of the features."""

    shrinkage = 0.4
    """With s = features / (features + degrees of freedom), the covariance is shrunk towards its
    diagonal by this × s, or by s² if that is more. (searched)
    """
    least_variance = 0.05
    """Added to each feature's variance, as a share of the mean one, so that a nearly constant
    feature cannot dominate. (prior)
    """
    few_features = 20
    """A further block of no more features, such as a reference channel's, keeps its rows' lengths.
    (prior)
    """
    most_inflation = 4.0
    """The greatest factor by which the variance of overfitted rows is corrected. (numerical)"""


class Groups:
    """The mixture of named classes and groups without a name (`classifier/mixture.py`)."""

    odds = 0.25
    """The prior odds that a group of `full_size` wells is a class of its own. (searched)"""
    full_size, size_power = 12.0, 1.5
    """A smaller group's odds fall with this power of its size: chance groups are small. (tuned)"""
    full_plate, least_full_size = 48, 4
    """Among fewer wells than the first, `full_size` and `seed_wells` shrink in proportion, and
    `full_size` to no less than the second. (prior)
    """
    hidden_risk = 0.4
    """The risk, in wrong wells, that a well of which nothing is known hides an unnamed class, where
    wells differ as much as classes do. It steers the stage, and enters no confidence. (tuned)
    """
    alone_wells = 20
    """How many wells the prior share of lone patterns counts as, when that share is estimated.
    (prior)
    """
    dead_class_odds = 4.0
    """The factor on the odds when a class is known to have lost its controls. (prior)"""
    split = 0.1
    """The squared distance between two halves of one class, as a share of a well's sampling
    variance, beyond what `halving` gives. (searched)
    """
    halving = 8 / math.pi
    """The squared distance between the means of the halves of a standard normal. (derived)"""
    least_batch_share = 0.1
    """The least share of the between-well variance that a batch of like wells has in common.
    (searched)
    """
    group_sd = 0.85
    """The standard deviation of a group's log squared distance, over that of a single well's.
    (measured)
    """
    variant_sd = 0.7
    """What is added to it, in quadrature, if all that distance comes from between-well variance.
    (searched)
    """
    tails = 5.0
    """The degrees of freedom of Student's t for a log squared distance. (searched)"""
    dimensions = 35.0
    """The most directions in which one class's wells effectively scatter. It brings the estimate to
    the 20 to 30 that the four collections show. (measured)
    """
    noise_rows = 2
    """How many rows the plate's within-well variance counts as, beside a well's own. (prior)"""
    distance = 0.4
    """The usual squared distance between neighbouring classes, before any is known. It is 0.2 on
    MitoCheck, 0.3 on HeLa and 0.9 on CHO. (measured)
    """
    distance_weight = 0.5
    """How many pairs of classes that counts as. (searched)"""
    most_distance = 0.9
    """The most that it is in any of the four collections, which is on CHO. (measured)"""
    beside = 0.2
    """A group lies beside its class if less than this share of their squared distance is on the way
    to the next class. The partly translocated wells of BBBC013 show a third. (tuned)
    """
    distance_sd = 0.6
    """The standard deviation of the logarithm of a new class's squared distance. (searched)"""
    breadth = 0.2
    """With two classes, a weaker form of one lies this share of their squared distance from its
    controls. The partly translocated wells of BBBC013 lie at 0.15 to 0.35. (searched)
    """
    plain = 0.5
    """A group counts among the plate's classes, for those distances, if it lies further from the
    named ones than this share of what they lie from each other. (tuned)
    """
    least_distance = 0.02
    """Two named classes that lie closer count as this far apart. (numerical)"""
    negligible = 0.005
    """A group with less chance than this of being a class joins the nearest one. (numerical)"""
    alike = 0.03
    """Two groups become one if their chance of being different classes is below this. (tuned)"""
    least_size = 1.2
    """A group whose wells' memberships sum to no more than this is dissolved. (numerical)"""
    seed_wells = 5
    """The mean size of the groups with which the search starts. (numerical)"""
    most_seeded = 192
    """The most wells from which it starts. (numerical)"""
    rounds = 4
    """The rounds of merging and reassigning. (numerical)"""
    quantiles = 9
    """The values over which a new class's distance is averaged. (numerical)"""


class Calls:
    """The choice among the named classes (`classifier/fitting.py`, `scores.py` and `odds.py`)."""

    rounds = 4
    """The fits in self-training, of which the first uses the labelled wells alone. (tuned)"""
    call_weight = 0.6
    """The greatest sample weight of a well that trains by its own call. A labelled well has 1.
    (searched)
    """
    sharpness = 16
    """Scales the soft calls' inverse temperature. At half of this, a hard plate's classes merge.
    (tuned)
    """
    sharpness_between, sharpness_within = 0.3, 3
    """That temperature is the square root of the first plus the second over the rows. (tuned)"""
    ridge_share = 0.2
    """The ridge regression's part in a score. The rest is the nearest class mean's. (searched)"""
    empty_weight = 0.1
    """The weight of a well at the origin that each class is given, so that none is empty.
    (numerical)
    """
    uneven = (0.1, 0.3)
    """The class prior's weight rises from 0 to 1 as KL(shares ‖ uniform) / ln(classes) spans this.
    (tuned)
    """
    share_count = 0.3
    """Each class's pseudo-count when the shares are estimated. (prior)"""
    least_share = 0.02
    """The least prior odds of a class against the commonest, so that images can still show a rare
    one. (policy)
    """
    understatement = 2.0
    """A factor on the residual variance, which is smaller about calls than about the true classes.
    (searched)
    """
    between_understatement = 3.0
    """The same for its between-well part, of which the calls hide far more. (searched)"""
    residual_wells = 4
    """How many wells the rows' own variance counts as, beside the wells' residuals. (prior)"""
    least_separation = 0.05
    """The share of a pair's apparent separation that is always kept, so that classes can be ranked.
    (numerical)
    """
    gap = 8
    """The log-odds of a well between two classes are halved at this squared distance from the
    nearer, in standard deviations. (tuned)
    """
    tail = 5.0
    """The log-odds from which evidence counts less and less, as cells are not normally distributed.
    (searched)
    """
    block_correlation = 0.75
    """The correlation between the noise of two blocks, which describe the same cells. (tuned)"""
    rivals = 6
    """The likeliest classes of a well, which are all weighed against each other. (numerical)"""


class Checks:
    """The variance components, and the tests of the confidence (`classifier/calibration.py`)."""

    first_ratio = 0.2
    """`Variances.variance_ratio` in the first fit, from which it is then estimated. (prior)"""
    usual_between = 0.05
    """The between-well over the within-well variance of whitened rows, until a class has two
    labelled wells. It is 0 on HeLa and 0.1 on MitoCheck. (measured)
    """
    unchecked = 0.5
    """Both variances are raised by this × the share of classes that cannot be checked.
    (tuned)
    """
    usual_ratio, usual_evidence = 0.1, 0.2
    """The variance ratio is shrunk towards the first, with the weight of the second. (prior)"""
    half_pairs = 50
    """A class whose pairs of wells weigh this much gives half of one unit of evidence. (prior)"""
    folds = 4
    """The folds in which the controls are hidden. (numerical)"""
    most_checks = 200
    """The most wells, or rows, that a check uses. (numerical)"""
    log_factors = (-0.7, -0.35, 0, 0.35, 0.7, 1.1, 1.6, 2.3, 3.5)
    """The grid of a variance's log factor. (numerical)"""
    factor_rate = 3
    """The rate of the Laplace prior on that log factor. (prior)"""
    label_noise = 0.05
    """The chance that a check's own answer is wrong. (prior)"""
    lapse_rows = 25
    """The lapse rate starts at half a row in this many. (prior)"""
    suspect_own, suspect_other = 0.05, 0.7
    """A control is reported if its class gets less than the first, and another more than the
    second. (policy)
    """
    start_slack = 0.15
    """The share of the new controls that a saved model may call wrongly, beyond what it expects.
    (policy)
    """
    example_wells, example_rows = 6, 24
    """The wells of a class, and the rows of a well, that a saved model hands on. (numerical)"""


class Campaigns:
    """Plates that learn from each other (`classifier/shift.py`, `inheriting.py` and `joint.py`)."""

    most_misfit = 1.0
    """A plate does not fit if its classes lie further from their centres than this share of the
    squared distance between neighbouring classes. (policy)
    """
    alike_misfit = 0.15
    """Up to this share, plates are so alike that a new one needs hardly any controls. It is under
    0.1 where HEp-2 cells are dealt at random, and over 0.25 where each plate has its own patients.
    (measured)
    """
    most_miscalled = 0.25
    """If a campaign calls no more than this share of a plate's controls wrongly, the plate map
    needs no further test. A false one of two classes gives a half. (policy)
    """
    least_wells = 4
    """The wells that a plate must have shown before its fit is judged: two pairs. (policy)"""
    half_weight_rows = 4
    """A class of so many effective rows has half the full weight in a plate's shift. (prior)"""
    untidy_wells = 24
    """The most wells of a class that a new plate's search for untidy wells gets. (numerical)"""
    share_wells = 96
    """The most wells that earlier plates' shares of untidy wells count as, so that a plate of its
    own can outweigh them. (prior)
    """
    shift_rows = 1600
    """The most rows of a finished plate from which its shift is estimated. (numerical)"""
    shift_rounds = 4
    """The rounds of matching wells to classes and estimating the shift. (numerical)"""
    example_wells, example_rows = 400, 3200
    """The most wells, and rows in all, that a campaign hands to a new plate. (numerical)"""
    sample_wells, sample_rows = 1600, 12800
    """The same for the whitening and the calibration of the whole campaign. (numerical)"""
    least_gain = 0.02
    """The wrong calls that a label, or a field taken again, must be expected to save. (policy)"""
    well_rows = 48
    """The most rows of a well that a campaign learns from. (numerical)"""


class Controls:
    """The test that the controls hold together (`classifier/coherence.py`)."""

    separations = (6.0, 1000.0)
    """The range of the squared distance, in standard deviations of a well, between classes that are
    worth calling. At 6, one call in 9 is wrong. (policy)
    """
    significant = 2.33
    """Chance passes this z once in 100 times. (derived)"""
    least_pairs = 3
    """With fewer pairs of like controls there is no test, since one odd well would decide it.
    (policy)
    """
    prior_pairs = 4
    """How many pairs the rows' own dimensions count as, in the variance of an inner product.
    (prior)
    """
    conclusive = 20.0
    """The odds that a plate map is right. (prior)"""
    ending_odds = 5.0
    """The odds against the map that end a run. Ending wrongly may lose an unattended plate, and
    going on costs only time. (policy)
    """
    most_wells, grid = 200, 20
    """The most controls that are compared, and the separations that are averaged over. (numerical)
    """


class Interval:
    """The interval for the number of wrong wells (`classifier/tally.py`)."""

    level = 0.9
    """How often it should hold. (policy)"""
    spread = 0.35
    """The standard deviation of the log of a plate's true error over its expected one, apart from
    chance. (prior)
    """


class Single:
    """The model of single cells (`classifier/cells_fit.py`)."""

    most_cells = 2000
    """A fit looks at no more than this many cells of a kind, evenly spread. (numerical)"""
    neighbours, least_cells = 5, 20
    """The whitening uses so many neighbours of each cell, once there are more cells than the
    second. (tuned)
    """
    least_shrinkage = 0.1
    """The least shrinkage of their covariance. (tuned)"""
    label_noise, call_noise = 0.4, 3.0
    """The ridge's noise variance for a labelled cell, and for one that trains by its soft call.
    (tuned)
    """
    rounds = 2
    """The rounds of self-training. (tuned)"""
    means_share = 0.5
    """The nearest class mean's part in a score. (tuned)"""
    soft = 8.0
    """The inverse temperature of the soft calls. (tuned)"""
    factors = (1, 30, 36)
    """The ends and the size of the grid for the final inverse temperature. (numerical)"""
    usual_factor, factor_spread = 4.0, 0.4
    """The median and the log standard deviation of its log-normal prior. (prior)"""
    wrong_labels = 0.02
    """The chance that a label is wrong. (prior)"""
    lookalike = 0.5
    """The chance that a cell of a class without labels passes for one of another. (prior)"""


class Signal:
    """Cells that carry none of the protein (`expression.py`)."""

    least = 1.0
    """The least signal of a cell, in standard deviations of the background's noise. A cell without
    the protein gives about 0.2. (measured)
    """
    stray_cells, stray_share = 2, 0.03
    """Dirt can light up a cell, so a blank well may have so many lit ones, if they are at most this
    share of its dark ones. (policy)
    """
    dark_cells, lit_cells = 2, 8
    """Pseudo-counts for the share of dark cells in a well that has the protein. (prior)"""


class Lookalikes:
    """Cells of an unnamed pattern that pass for a named class (`classifier/cell_novelty.py`)."""

    distance = 0.25
    """The squared distance from a class to its nearest neighbour, among single cells. It is the
    median over the ten classes of HeLa. (measured)
    """
    odds = 0.4
    """The prior odds that the cells of a rare class are of another pattern. (tuned)"""
    usual_share, power = 0.2, 4
    """Beyond this share of all cells, the odds fall with this power of the share. (tuned)"""
    unresolved = 0.5
    """The chance that a survey's wide lens cannot tell such a pattern from the class. (prior)"""
    least_between = 0.02
    """The least variance between wells. The public collections show 0 to 0.04. (prior)"""
    least_cells, least_called = 8, 3
    """The control cells that a test needs, which is also the least size of a part of a class, and
    the called cells that it needs. (policy)
    """
    well_axes = 4
    """The directions between wells that are left out, up to one in eight features. (tuned)"""
    parts, most_cells = 3, 400
    """A class's cells are cut into so many parts, found on up to so many of them. (numerical)"""


class Untidy:
    """Mixed and dual-location wells (`untidy/`)."""

    usual, usual_wells = (0.97, 0.006, 0.006, 0.018), 16
    """The shares of clean, mixed, multiple and other wells, and how many wells they count as.
    (prior)
    """
    miss_cost = 4.0
    """An untidy well that passes for clean costs as many wrong calls as a screen's missed hit does
    false ones: it is a finding that nobody will know of. (policy)
    """
    odd_doubt = 0.3
    """The wrong answers to be expected of a novel or multiple well whose single cells have not been
    seen. (prior)
    """
    shares = (0.3, 0.5, 0.7)
    """The first population's possible shares of a mixed well. (numerical)"""
    blends = (0.15, 0.35, 0.5, 0.65, 0.85)
    """The first class's possible shares of a blend. The outer two are mere traces, and count as
    clean. (numerical)
    """
    tinged = 0.03
    """The chance that a clean well has such a trace. (prior)"""
    stray = 0.04
    """The weight of an outlier component in every row's density. (prior)"""
    pure = 0.05
    """The share of the cells of a multiple well that show each of its two patterns alone. (prior)
    """
    blending_cells = 3
    """A field with this many cells, of both populations, looks like a blend half of the time.
    (tuned)
    """
    split_alike = 0.3
    """The factor on the intraclass correlation under the mixed hypothesis. (tuned)"""
    flagged, suspect = 0.6, 0.3
    """The chance of being untidy at which a well is flagged, and at which it is no longer called.
    (policy)
    """
    plain = 0.99
    """Above this chance a well is mixed, even if it is one of a novel group. (policy)"""
    misjudged_wells = 8
    """The least look-alike wells of which most being flagged speaks against the flags. (policy)"""
    class_wells = 3
    """A novel group of this many wells is taken to be a class of its own, and not a blend. (policy)
    """
    apart = 4.0
    """Only pairs of classes whose rows lie more standard deviations apart than this are considered.
    (tuned)
    """
    halfway = 3.0
    """A blend can be shown only if its squared distance from its classes exceeds this × the
    between-well variance. Clean MitoCheck wells lie up to about that far out. (measured)
    """
    overshoot_cells, overshoot_fields = 0.13, 0.04
    """The largest `Prototypes.overshoot` of a blend. It is stricter for fields, which cannot show
    that the same cells hold both patterns. (tuned)
    """
    overshoot_noise = 0.25
    """What one row's sampling noise adds to it. (tuned)"""
    enough_rows, few_rows = 8, 3
    """A flag needs the first number of rows, or the second from two fields. (policy)"""
    slight_fields, slight_rows, slight_doubt = 3, 40, 0.2
    """A flag that rests on fewer fields and rows than these keeps at least this doubt. (policy)"""
    trusted = 0.8
    """The least probability of a call whose well stands for its class. (tuned)"""
    lopsided = 0.15
    """A mixed well whose shares are further than this from even is called as its larger part.
    (policy)
    """
    growth = 1.25
    """Refits are rarer than in the other models, since each weighs every well again. (numerical)"""
    most_rows_a_field, most_rows, least_rows = 24, 3000, 3
    """The most rows of a field that are weighed, the most in a fit, and the fewest of a well in it.
    (numerical)
    """
    share_rounds = 20
    """The steps in estimating a mixed well's shares, and those of the hypotheses. (numerical)"""
    tails = 5.0
    """The degrees of freedom of Student's t for a row. (tuned)"""
    shrinkage = 1.0
    """`Whiten.shrinkage` for these classes. Less would fit a mixed well's own scatter. (tuned)"""
    overfitted = 1.5
    """Above this variance inflation, the features are scaled but not whitened. (tuned)"""
    widest = 6.0
    """Squared residuals are winsorised at this multiple of their median. (tuned)"""
    off_line = 0.15
    """A blend's extra scatter, as a share of the distance between its classes. (tuned)"""
    least_spread, least_sphere = 0.02, 0.1
    """Added to the variance of each standardised feature, and to that along each axis of the
    classes. (prior)
    """
    variance_rows = 20
    """How many rows the common variance counts as, beside a class's own. (prior)"""
    alike, alike_rows, alike_range = 0.3, 10, (0.1, 0.8)
    """The intraclass correlation, how many rows it counts as, and the bounds of its estimate.
    (prior)
    """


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


class Switching:
    """The switch along a series (`strategies/bisection.py`)."""

    stray = 0.02
    """The chance that a well looks like the other class, however well it is imaged. (prior)"""
    noisy = ((0.2, 0.1), (0.4, 0.05))
    """Higher values of it, for an overconfident classifier, with their relative weights. (prior)"""
    absent = 0.1
    """The chance that a series has no switch. (prior)"""
    sharp = 2.0
    """The weight of a sharp step. Each gradient has the weight 1. (prior)"""
    step, narrowest, widest = 0.01, 0.4, 1 / 8
    """The scale of a step and of the narrowest gradient, in positions, and of the widest as a share
    of the series. (numerical)
    """
    least_proba = 0.001
    """The share of a well's probability that is spread over all classes. (numerical)"""
    probes, near = (0.05, 0.95, 9), (-2, 4)
    """The quantiles of the switch, and the range about its median, at which a look is weighed.
    (numerical)
    """
    level = 0.9
    """How often a switch's interval should hold. (policy)"""


class Queries:
    """The worth of an image or a label (`strategies/`)."""

    rivals, nodes = 3, 7
    """The rival classes, and the nodes of Gauss–Hermite quadrature, in an image's gain. (numerical)
    """
    members = 32
    """The size of a committee. (numerical)"""
    most_rows = 1024
    """A strategy that compares all pairs of rows uses a random sample of at most this many.
    (numerical)
    """
    most_shift = 12.0
    """No answer moves another row's log-odds further than this, which keeps rounding errors small.
    (numerical)
    """
    label_between, label_within, call_noise = 0.1, 0.6, 0.5
    """The ridge's noise for a labelled well is the first plus the second over its rows. A call adds
    the third. (tuned)
    """
    sharpness = 5.0
    """The log-odds for a unit of the ridge's score, until two classes are known. (tuned)"""


class Focus:
    """The report of soft places on the plate (`features/soft_places.py`)."""

    false_alarm = 0.001
    """The chance of reporting a trend, or a soft line, on an even plate. (policy)"""
    least_fall = 0.08
    """A smaller loss of sharpness is not reported. (policy)"""
    least_wells, least_sharpness = 3, 0.01
    """The fewest wells of a line that is tested, and the floor under a sharpness before its
    logarithm. (numerical)
    """
    nuclei_share = 0.8
    """The nuclei are judged in place of the pattern if this share of the wells has them. (policy)
    """


class Planning:
    """When an image is worth its time (`acquire/goals`). None of these enters a confidence."""

    patience = 2.0
    """How much higher the price starts on the sweep, where a field takes as long as the journey to
    the next well. (tuned)
    """
    record_gain = 2.0
    """Gains are taken at face value for as much as this many wrong answers, beside the run's own
    record of how they came true. (prior)
    """
    field_price = 0.04
    """What a field must gain on the sweep, in wrong wells, before the budget or the target adjusts
    it. (tuned)
    """
    target_factors, target_wells = (0.05, 10.0), 10
    """The price is scaled by the target over the error so far, within these bounds, as if so many
    more wells were on target. (tuned)
    """
    tour_share = 0.9
    """The share of a budget's spare time that the sweep spends. The rest is for going back. (tuned)
    """
    pace, least_factor = 0.05, 0.25
    """Spending this share ahead of the budget raises the price e-fold. It falls to no less than the
    second. (tuned)
    """
    channel_price = 0.02
    """The wrong calls that a second in a further channel must save, where no sweep sets a price.
    (tuned)
    """
    ahead = (1, 2, 4)
    """The numbers of fields looked ahead, since one alone often cannot change a call. (numerical)
    """
    good_fields, empty_fields, yield_fields = 10, 5, 5
    """Pseudo-counts of fields for the shares that fail and that are empty, and for a well's rows a
    field. (prior)
    """
    live_share, live_wells, live_rounds = 0.9, 5, 4
    """The share of wells that have cells, how many wells it counts as, and the steps of its
    estimate. (prior)
    """
    least_alive, least_control_alive = 0.05, 0.02
    """A well, and a control, is given up when its chance of having cells is below this. (policy)"""
    class_rows = 6
    """The rows that a class's controls give before any gain can be estimated. (tuned)"""
    first_controls, trial_fields, trial_rows = 3, 4, 3
    """Every channel is tried on so many controls of a class, within so many fields, until it has
    given so many rows or two fields. (tuned)
    """
    doubted_fields, doubted_rows, doubted_controls = 6, 40, 24
    """Controls that do not hold together get up to so many fields or rows each, for up to so many
    of them. (policy)
    """
    trial_wells = 6
    """Without classes, a channel is tried on so many wells of a group. If it splits that in halves,
    both are then seen 97 times in 100. (derived)
    """
    many_mixed = 0.25
    """With this share of mixed wells, each cell probably has a pattern of its own. (policy)"""
    least_answers = 3
    """A class may still be missing until at least so many answers running have named no new one.
    (policy)
    """
    screen_controls, known_wells = 8, 16
    """In a screen, so many controls of a kind get two fields, and the sweep lingers once so many
    negatives are known. (tuned)
    """
    revisits, wells_a_revisit, revisit_travel = 4, 20, 20
    """The negatives are revisited so often, at most once for so many wells, and if the spare time
    is so many times the journey. (tuned)
    """
    urgent_rate = 0.025
    """An image that saves this many false hits a second is taken even when the target is met.
    (policy)
    """
    many_hits, few_hits = 0.3, 5
    """A screen warns of more hits than this share of its wells, and than this number. (policy)"""
    switch_rows, switch_controls = 4, 4
    """Along a series, each class needs so many rows, and gets up to so many controls. (tuned)"""
    field_accuracy, pending_discount = 0.9, 3
    """How often a first field tells a well's class there, and the discount for each of its results
    still to come. (tuned)
    """
    settled = 0.98
    """A series is settled once it has a switch, or none, with this chance. (policy)"""
    questions_ahead, cells_a_question = 50, 20
    """For single cells: how many more answers a person is taken to give, and the cells for which a
    simulated question waits. (policy)
    """
    first_pool, control_cells, rare_cells = 1000, 50, 10
    """The cells to collect before there are calls and from each control, and the expected number
    under which a class is rare. (tuned)
    """
    renew, level_fields = 1.1, 4
    """A field's worth is renewed when the cells or answers have grown by this factor. A well may
    lead twice the fewest fields by so many. (numerical)
    """


class Pooling:
    """Calls of conditions from those of their replicates (`classifier/replicates.py`)."""

    mishap_wells = 30
    """Before replicates are compared, one well in so many is taken not to hold what the plate map
    says, as after a pipetting error. That counts as so many wells. (prior)
    """
    rates = 40
    """The rates of such mishaps on the grid of their posterior. (numerical)"""
    gross = 6.0
    """Replicates whose values are so many standard errors apart have had a mishap, and say nothing
    of how sound ones scatter. (policy)
    """
    unchecked = 0.01
    """Conditions get a second well until at most this share of them is expected to be wrong by a
    mishap in its only one. (policy)
    """
    correlation = 0.05
    """The correlation between two replicates' errors, as one classifier calls both. (tuned)"""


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


class Candidates:
    """Whether a survey's targets are of their class (`classifier/candidates.py`)."""

    only_another, mixed = 0.2, 0.2
    """The chances that all the candidates are of another pattern, and that some are. (prior)"""
    shift, shift_sd, scatter = 1.3, 0.9, 1.1
    """The mean separation of a class's cells from its controls, its standard deviation from plate
    to plate, and the cells' scatter about it, on synthetic plates. HeLa shows less. (measured)
    """
    gap, gap_log_sd, gap_scatter = 5.5, 0.45, 0.2
    """The median separation of a class's nearest patterns, on synthetic plates and in HeLa, its log
    standard deviation, and the cells' scatter as a share of it. (measured)
    """
    tails = 5.0
    """The degrees of freedom of Student's t for a separation. (prior)"""
    telling_share, ridge, pooling = 0.25, 2.0, 0.2
    """The share of the features in the discriminant, its ridge, and the weight of all the cells in
    a feature's variance beside that of the controls. (tuned)
    """
    rounds, furthest_share = 2, 0.2
    """It is fitted so many times more, on at least this share of the candidates. (tuned)"""
    stray_odds, stray_gap = 0.02, 4.0
    """The prior odds of a stray cell, and by how many standard deviations its log squared distance
    exceeds the usual one. (prior)
    """
    least_cells = 3
    """Fewer candidates show no direction, and keep the prior. (policy)"""
    folds, most_cells, grid = 10, 100, 15
    """The folds, the most candidates in a fit, and the size of each grid. (numerical)"""


class Surveys:
    """Finding and aiming at cells (`survey/`)."""

    cells = 20
    """The cells a well that a survey looks for, unless the plan says. (policy)"""
    spare = 0.2
    """It finds this share more cells than that, since some will not be whole up close. (policy)"""
    nucleus_um = 14.0
    """The width of a cultured cell's nucleus, unless the plan gives it. (prior)"""
    reach = 1.3
    """How far a cell reaches from its centre, in widths of a nucleus. (prior)"""
    apart = 1.5
    """A cell with a neighbour nearer than so many widths of a nucleus counts half. (policy)"""
    strays = 1.5
    """A target is known again within so many widths of a nucleus of its last place. (policy)"""
    hopeless = 0.1
    """A well is given up when its cells a field fall to this share of the plate's. (policy)"""
    control_cells = 30
    """The cells that each control shows before a class is searched for. (policy)"""
    close_cells, other_close_cells = 30, 8
    """The examples that a close run aims at, of the wanted class and of each other. (policy)"""
    with_edges = 1.5
    """So many times that number will do, if the cells at the fields' edges are counted. (policy)"""
    unchecked_doubt = 0.25
    """The most novelty of a target that no close picture will check. It is what the wide lens
    leaves open for a rare class, and a tenth more. (policy)
    """
    first_wells = 3
    """The wells after which it is judged whether the survey pays. (policy)"""
    least_saving = 0.2
    """It pays if it saves this share of the time of blind fields. (policy)"""
    share = 0.5
    """The survey's share of a budget of time or of light. (policy)"""
    round_share = 0.8
    """Wells get further fields to film while a round takes this share of its interval. (policy)"""
    matches = 0.6
    """The least correlation at which a close picture is taken to lie in a survey's. (policy)"""
    as_good = 0.02
    """Of places whose correlations differ by less than this, the nearest is taken. (tuned)"""
    search_um = 100.0
    """How far off the aim may be for a run to find and correct it. (policy)"""
    latest = 15
    """The matches whose median is the error of the aim. (policy)"""
    lost_after, lost_share = 8, 0.4
    """The aim is lost if, of so many first fields, less than this share agree on it. (policy)"""
    agreeing = 3
    """The places that must agree on the offset between two objectives. (policy)"""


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


class Exposures:
    """Automatic exposure (`exposure.py`). A signal is in units of the background's noise."""

    half_signal = 6.0
    """The pattern's signal at which a picture tells half of what a noiseless one would. (tuned)"""
    half_signal_of_outlines = 4.0
    """The same for a channel in which cells are found. (tuned)"""
    growth = 0.75
    """The signal grows with this power of the exposure: between the 1 of read noise alone and the
    0.5 of shot noise alone. (derived)
    """
    enough = 0.98
    """Beyond this share of the information, more light would only bleach. (policy)"""
    retake = 0.8
    """A dim field is taken again only if it has less than this share of what it could. (policy)"""
    fill = 0.5
    """The brightest structures are kept to this share of the camera's range. (policy)"""
    bold = 0.1
    """A well's first picture may be too long for this share of the plate's wells. (policy)"""
    retakes = 3
    """The most times that a picture is taken again. (policy)"""
    light = 2.0
    """A picture and its retakes give at most this many times the longest exposure. (policy)"""
    long_looks = 2
    """A well that shows nothing gets the longest exposure at most so often. (policy)"""
    few_wells = 5
    """With fewer wells than this, nothing is known of how dim one can be. (prior)"""
    hidden_signal = 10.0
    """A dark picture may hide cells if the plate's dimmest well would have less signal than this in
    it. Cells show from about 1, and another well may be ten times dimmer still. (prior)
    """
    useless = 0.02
    """A picture with less than this share of the information counts as dark. (policy)"""
    comparable = (0.75, 2.0)
    """A picture's quality is judged beside exposures within these factors of its own. (policy)"""
    recent = 5
    """A well's exposure goes by the median of so many of its latest pictures. (numerical)"""
    advice = 0.05
    """Another exposure is proposed if it would have helped this share of the wells. (policy)"""


class Heights:
    """The focus that z-stacks teach (`heights.py`)."""

    wells_for_tilt = 6
    """A tilt is fitted from this many wells on: twice a plane's three parameters. (policy)"""
    least_um = 0.25
    """Heights are rounded to this, which is within any lens's depth of field. (policy)"""


class Surfaces:
    """The plate's surface, as focus searches show it (`surface.py`)."""

    tilt_um_per_mm = 0.5
    """The spread of a plate's tilt in its holder: 50 µm from end to end. (prior)"""
    bow_lengths_mm = (10, 20, 40, 80, 160)
    """The distances over which a plate may bend, from a well's pitch to the plate's. (prior)"""
    bow_sizes_um = (1, 4, 16, 64, 256)
    """By how much it may bend, from flat glass to moulded plastic. (prior)"""
    well_scatters_um = (0.1, 0.2, 0.4, 0.8, 1.6, 3.2, 6.4, 12.8)
    """By how much a well's floor may differ from the smooth surface. (prior)"""
    search_error_um = 0.2
    """The spread of a search's result about the true focus. (prior)"""
    nearest = 48
    """A height is predicted from so many searches, which bounds the time. (numerical)"""
    most_misses = 0.05
    """A field is searched if its focus is more likely than this to be missed. (policy)"""
