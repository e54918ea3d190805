"""The constants of campaigns."""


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
    """The wrong calls that a field taken again must be expected to save, and that a label must save
    in its own well. (policy)
    """
    well_rows = 48
    """The most rows of a well that a campaign learns from. (numerical)"""
    differing_ratios = (0.05, 0.4)
    """As the between-well over the within-well variance spans this, the ridge regression's part in
    a score rises to 1. It is 0 where HEp-2 cells are dealt at random, and over 0.6 where a well is
    one patient's. (tuned)
    """
    call_weight = 0.2
    """The sample weight of a well's own call at the upper end of that span. (tuned)"""
    few_anchors = 6
    """There, the labelled wells a class beyond which self-training hides ever less. (tuned)"""
    least_odds_share = 0.2
    """The least factor on the odds that a group of thin wells is a new class, however many plates
    have not shown it. (policy)
    """
