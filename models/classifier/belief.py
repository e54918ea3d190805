"""What the model believes of every well at one moment."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

import numpy as np

from ..constants import Controls, Untidy
from ..stats.arrays import Flags, Floats, Ints
from ..stats.ridge import Ridge
from .fitting import Fit
from .novelty import Novelty


@dataclass(frozen=True, eq=False)
class Belief:
    """Arrays have a row for each of `wells`, and a column for each of `classes`.

    Attributes
    ----------
    proba
        Each class's probability if the well is of a named one. It is the prior for a well not yet
        seen, and one-hot for a labelled one.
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
    novelty
        Each well's chance of being of no named class, and the wells that it looks like.
    incoherence
        The log Bayes factor for the controls' labels being unrelated to their pictures.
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
    inherited
        The classes that a campaign has taught, so that their controls need not.
    own_share
        This plate's share of the wells of its campaign so far, or 1 without one. It is the chance
        that a class first shows here, and the part of the teaching that this plate's wells do.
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
    novelty: Novelty
    incoherence: float
    in_risk: Flags
    expected_error: float
    embedding: Floats
    ridge: Ridge
    calibration_checked: bool
    suspect_controls: Mapping[str, str]
    start_check: Literal["untested", "passed", "failed"] | None
    fit: Fit | None
    inherited: frozenset[int] = frozenset()
    own_share: float = 1.0

    @property
    def fields(self) -> Ints:
        """The fields of the pattern block in each well, empty ones included."""
        return next(iter(self.block_fields.values()))

    @property
    def confidence(self) -> Floats:
        """The chance that each well's call is right; 0 while there is no class."""
        return self.proba.max(axis=1, initial=0) * (1 - self.novelty.chance)

    @property
    def novel(self) -> Flags:
        """The wells that are more likely than not of no named class. They train nothing."""
        return self.novelty.chance > 0.5

    def distinct_pairs(self) -> Flags:
        """Classes × classes: whether halfway between two is far beyond where their wells lie."""
        distinct = np.ones((max(len(self.classes), 1),) * 2, bool)
        if fit := self.fit:
            halfway = next(iter(fit.scores.values())).distances / 4
            distinct[np.ix_(fit.trained, fit.trained)] = (
                halfway > Untidy.halfway * self.novelty.between
            )
        return distinct

    @property
    def is_incoherent(self) -> bool:
        """Whether the controls have been shown not to hold together."""
        return self.incoherence > np.log(Controls.conclusive)

    @property
    def dead_classes(self) -> list[str]:
        """The classes whose controls were all imaged, and showed nothing to learn from."""
        usable = self.seen & ~self.aside & (self.labels >= 0)
        waiting = self.controls & (self.fields == 0) & ~self.aside
        alive = {*self.labels[usable | waiting], *(self.fit.trained if self.fit else ())}
        return [self.classes[k] for k in sorted({*self.labels[self.controls]} - alive)]
