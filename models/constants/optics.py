"""The constants of exposure and focus."""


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
