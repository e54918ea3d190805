"""How long each thing takes a microscope."""

from .values import NonNegative, Positive, Settings


class PlainTiming(Settings):
    """What a plain acquisition engine takes on the same rig. A key that is None is as in `Timing`.

    It has no say in the run, and serves only to state what the run has saved.
    """

    well_s: NonNegative | None = None
    visit_s: NonNegative | None = None
    switch_s: NonNegative | None = None
    image_s: NonNegative | None = None
    plane_s: NonNegative | None = None


class Timing(Settings):
    """The simulated clock, and the first guess at a real rig's costs.

    Attributes
    ----------
    stage_mm_per_s, move_s
        The stage's speed, and what any move takes beyond its distance at that speed.
    visit_s
        Settling and focusing at each field, once the stage has arrived.
    well_s
        What the first field takes beyond that, each time that the stage enters a well.
    switch_s
        A change of channel. It runs alongside a move, and then counts only where it outlasts it.
    image_s
        What an image takes beyond its exposure.
    plane_s
        What each plane of a stack takes beyond its exposure.
    shutter_s
        How much longer than its exposure each plane is lit. It counts as light, and not as time.
    gap_s
        The microscope's wait for nextfield before each image: deciding, saving and analysis.
    start_s
        What a run's first image takes beyond the others.
    objective_s
        The change of objective after a survey.
    """

    stage_mm_per_s: Positive = 20.0
    move_s: NonNegative = 0.0
    visit_s: NonNegative = 0.5
    well_s: NonNegative = 0.0
    switch_s: NonNegative = 0.2
    image_s: NonNegative = 0.0
    plane_s: NonNegative = 0.05
    shutter_s: NonNegative = 0.0
    gap_s: NonNegative = 0.0
    start_s: NonNegative = 0.0
    objective_s: NonNegative = 20.0
    plain: PlainTiming = PlainTiming()

    def of_plain_engine(self) -> "Timing":
        """The timing of an engine that follows a list, and so waits for no decision or test."""
        differences = self.plain.model_dump(exclude_none=True)
        return self.model_copy(update=differences | {"gap_s": 0.0, "start_s": 0.0})
