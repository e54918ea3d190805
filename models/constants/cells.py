"""The constants of the models of single cells."""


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
