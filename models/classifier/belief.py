"""What the model believes of every well at one moment."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from ..stats.arrays import Flags, Floats, Ints
from ..stats.ridge import Ridge
from .fitting import Fit


@dataclass(frozen=True, eq=False)
class Belief:
    """Arrays have a row for each of `wells`, and a column for each of `classes`.

    Attributes
    ----------
    proba
        Each class's probability: the prior for a well not yet seen, one-hot for a labelled one.
    hidden_proba
        The same from the images alone: a control or labelled well is called without its own label.
    labels
        The class given by the plate map or a person, or -1.
    controls
        Whether that class came from the plate map.
    seen
        Whether the well has shown any cells.
    counts, block_fields
        For each block, the rows (cells or fields) measured in each well, and the fields that they
        came from, empty ones included.
    aside
        Whether the well was set aside.
    novel
        Whether the well is unlike every class. Such a well trains nothing.
    in_risk
        Whether the well counts in `expected_error`. Controls count only if every well is one:
        their leave-one-out calls then stand for the wells of a future plate.
    expected_error
        The mean of 1 − confidence over the wells `in_risk`, or 1 with fewer than two classes. If
        every well is a control, it is at least their leave-one-out error rate.
    embedding
        The wells' whitened means in the pattern block, of unit mean square; zero where unseen.
    ridge
        The linear posterior on `embedding`, for strategies that ask what a label would change.
    calibration_checked
        Whether hidden controls could test the confidence, which takes two controls a class.
    suspect_controls
        Controls that look like another class, with that class.
    start_check
        What the new controls said of the saved model that the plate started from, if there is one.
        A model that failed is not used.
    fit
        What a planner needs to foresee the effect of more images. None until two classes have
        shown cells.
    """

    wells: tuple[str, ...]
    classes: tuple[str, ...]
    proba: Floats
    hidden_proba: Floats
    labels: Ints
    controls: Flags
    seen: Flags
    counts: Mapping[str, Ints]
    block_fields: Mapping[str, Ints]
    aside: Flags
    novel: Flags
    in_risk: Flags
    expected_error: float
    embedding: Floats
    ridge: Ridge
    calibration_checked: bool
    suspect_controls: Mapping[str, str]
    start_check: Literal["untested", "passed", "failed"] | None
    fit: Fit | None

    @property
    def fields(self) -> Ints:
        """The fields of the pattern block in each well, empty ones included."""
        return next(iter(self.block_fields.values()))

    @property
    def confidence(self) -> Floats:
        """The probability of each well's call; 0 while there is no class."""
        return self.proba.max(axis=1, initial=0)
