"""The constants of the model of wells."""

import math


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
