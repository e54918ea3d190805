"""The constants of the search for untidy wells."""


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
    """From this probability on, a called well always stands for its class. (tuned)"""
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
