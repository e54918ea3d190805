"""The constants that several models use."""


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
