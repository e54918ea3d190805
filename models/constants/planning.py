"""The constants that choose the next image, or the next question."""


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
