"""The live model of a sample in which each cell has its own class."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..constants import Candidates, Lookalikes
from ..errors import InputError
from ..stats import Rows, Whitening
from ..stats.arrays import Flags, Floats, Ints, one_hot
from ..stats.proportions import Proportion
from ..stats.ridge import Ridge
from .candidates import chance_of_another_pattern
from .cell_novelty import CellNovelty, Sample
from .cells_fit import CellRule, fit_rule, spread_out, whiten_cells
from .odds import Rule
from .saved import SavedBlock, SavedModel


@dataclass(frozen=True, eq=False)
class CellBelief:
    """Arrays have a row for each cell in the order added, and a column for each of `classes`.

    Attributes
    ----------
    proba
        One-hot for a labelled cell.
    labels
        The class given by the plate map or a person, or -1.
    novelty
        The chance of being of no named class, which `proba` leaves aside.
    in_risk
        Whether the cell has no label and is not set aside.
    trained
        How many classes have a labelled cell. It takes two to call any other cell.
    expected_error
        The mean of 1 − confidence over the cells that are neither controls, novel nor set aside.
    """

    classes: tuple[str, ...]
    proba: Floats
    labels: Ints
    novelty: Floats
    in_risk: Flags
    trained: int
    expected_error: float


@dataclass(eq=False)
class _Fit:
    """A rule, and what it says of the cells up to the last refit and each later field."""

    rule: CellRule
    examples: NDArray[np.float32]
    example_classes: Ints
    lookalikes: CellNovelty
    proba: list[Floats]
    novelty: list[Floats]


class CellModel:
    """Learns from cells and labels as they come.

    Its state follows from the sequence of calls that change it, never from when it was asked.

    Parameters
    ----------
    start
        An earlier model, whose example cells train this one like labelled ones.
    is_wide
        The cells are seen through a survey's lens, which may not show what sets a pattern apart.
    chosen_for
        The cells are no fair sample, but were chosen by a survey as being of this class.
    """

    def __init__(
        self,
        start: SavedModel | None = None,
        *,
        is_wide: bool = False,
        chosen_for: str | None = None,
    ) -> None:
        self._start = start
        self._unresolved = Lookalikes.unresolved * is_wide
        self._chosen_for = chosen_for
        self._classes: list[str] = start.classes_.tolist() if start else []
        self._block, self._columns = "", ()
        self._rows = Rows()
        self._labels: dict[int, str] = {}
        self._controls: set[int] = set()
        self._aside: set[int] = set()
        self._whitening: Whitening | None = None
        self._z: list[Floats] = []
        self._fit: _Fit | None = None
        self._belief: CellBelief | None = None

    def add(
        self, block: str, columns: Sequence[str], values: NDArray[np.float32], well: int = 0
    ) -> range:
        """Take in one field's cells, at least one, and return their rows."""
        if self._rows.values and tuple(columns) != self._columns:
            raise InputError(
                f"The features of {block} changed from one field to another. "
                "Every field must give the same columns."
            )
        self._block, self._columns = block, tuple(columns)
        self._rows.append(well, values)
        self._belief = None
        if self._rows.due == len(self._rows.values):
            self._whitening = self._fit = None
        return range(self._rows.total - len(values), self._rows.total)

    def add_class(self, name: str) -> None:
        """Make room for a class. Until a cell is labelled so, none is called so."""
        if name not in self._classes:
            self._classes.append(name)
            self._fit = self._belief = None

    def tell(
        self, row: int, name: str | None, *, control: bool = False, aside: bool = False
    ) -> None:
        """Replace a cell's label and flags. A cell set aside is scored but trains nothing."""
        self._labels.pop(row, None)
        if name is not None and not aside:
            self.add_class(name)
            self._labels[row] = name
        (self._controls.add if control else self._controls.discard)(row)
        (self._aside.add if aside else self._aside.discard)(row)
        self._fit = self._belief = None

    def belief(self) -> CellBelief:
        """What is believed now. It is kept until the next change."""
        if self._belief is None:
            self._belief = self._believe()
        return self._belief

    def taught_classes(self) -> set[str]:
        """The classes that a control's cell, a labelled cell or a saved example shows."""
        inherited = self._start.example_classes.tolist() if self._start else []
        return {*self._labels.values(), *(self._classes[number] for number in inherited)}

    def calls(self) -> Ints:
        """Each cell's class, or -1 if it has none. A control's cells go by their looks too."""
        belief = self.belief()
        if belief.trained < 2:
            return np.full(len(belief.labels), -1)
        calls = np.concatenate(self._fitted().proba).argmax(axis=1)
        calls = np.where((belief.labels >= 0) & ~self._among(self._controls), belief.labels, calls)
        return np.where(self._among(self._aside), -1, calls)

    def error_rates(self, number: int) -> tuple[Proportion, Proportion]:
        """How often a class's cells are called as it, and how often the others are.

        Each is the worse of what the confidences expect and what the controls show. It counts as
        resting on the labelled cells alone, since those set the confidences.
        """
        belief, is_called = self.belief(), self.calls() == number
        examples = self._fitted().example_classes
        controls = self._among(self._controls) & (belief.labels >= 0)
        own = belief.proba[:, number]

        def rates(weights: Floats) -> list[float]:
            sets = (weights * belief.in_risk, weights * controls)
            return [float(one @ is_called / one.sum()) for one in sets if one.sum() >= 1]

        return (
            Proportion(min(rates(own), default=1), int((examples == number).sum())),
            Proportion(max(rates(1 - own), default=0), int((examples != number).sum())),
        )

    def ridge(self) -> Ridge:
        """The linear posterior on all the cells, of which there must be one."""
        return self._fitted().rule.ridge(np.concatenate(self._whitened()), self.belief().labels)

    def saved(self, description: Mapping[str, Any]) -> SavedModel:
        """The classifier as it stands. `description` says how its features were measured."""
        classes, about = np.array(self._classes, str), dict(description) | {"unit": "cell"}
        if self.belief().trained < 2:
            return SavedModel(classes, about)
        fit = self._fitted()
        assert self._whitening is not None
        rule, rows = Rule.plain(fit.rule.weights, fit.rule.bias), np.arange(len(fit.examples))
        block = SavedBlock(self._block, self._columns, self._whitening, rule, fit.examples, rows)
        return SavedModel(
            classes, about, (block,), trained=fit.rule.trained, example_classes=fit.example_classes
        )

    def _believe(self) -> CellBelief:
        classes, labels = len(self._classes), self._label_array()
        proba, novelty, trained = np.zeros((0, classes)), np.zeros(0), 0
        if self._rows.values:
            fit = self._fitted()
            for z in self._whitened()[len(fit.proba) :]:
                fit.proba.append(fit.rule.proba(z))
                fit.novelty.append(fit.lookalikes.of(z, fit.proba[-1]))
            proba, trained = np.concatenate(fit.proba), len(fit.rule.trained)
            proba[labels >= 0] = one_hot(labels[labels >= 0], classes)
            novelty = np.concatenate(fit.novelty)
            if trained > 1 and self._chosen_for in self._classes:
                number = self._classes.index(self._chosen_for)
                rows = (proba.argmax(axis=1) == number) & ~self._among(self._aside)
                novelty[rows] = self._of_candidates(number, rows, labels)
            novelty *= labels < 0
        kept = ~self._among(self._aside)
        confidence = proba.max(axis=1, initial=0) * (1 - novelty)
        errors = 1 - confidence[kept & ~self._among(self._controls) & (novelty <= 0.5)]
        error = 1.0 if trained < 2 else float(errors.sum() / max(len(errors), 1))
        in_risk = kept & (labels < 0)
        return CellBelief(tuple(self._classes), proba, labels, novelty, in_risk, trained, error)

    def _of_candidates(self, number: int, rows: Flags, labels: Ints) -> Floats:
        """The novelty of the cells that are nearest to the class for which they were chosen.

        Without controls, the earlier model's examples stand in. A class that has neither is taught
        by labels, and so has been seen in this sample.
        """
        values = np.concatenate(self._rows.values)[rows]
        is_control = self._among(self._controls)[rows]
        examples, classes = self._inherited()
        reference = values[is_control] if is_control.any() else examples[classes == number]
        novelty = np.zeros(len(values))
        if len(reference) and not is_control.all():
            known = labels[rows][~is_control] >= 0
            novelty[~is_control] = chance_of_another_pattern(
                spread_out(reference, Candidates.most_cells), values[~is_control], known
            )
        return novelty

    def _whitened(self) -> list[Floats]:
        """One array up to the last refit and one for each later field, so that rounding repeats."""
        if self._whitening is None:
            values = np.concatenate(self._rows.values[: self._rows.due])
            self._whitening = whiten_cells(np.concatenate([self._inherited()[0], values]))
            self._z = [self._whitening.transform(values)]
        later = self._rows.values[self._rows.due + len(self._z) - 1 :]
        self._z += [self._whitening.transform(values) for values in later]
        return self._z

    def _fitted(self) -> _Fit:
        if self._fit is None:
            settled, labels = self._whitened()[0], self._label_array()
            assert self._whitening is not None
            inherited, inherited_classes = self._inherited()
            # Control cells are subsampled separately, so they cannot crowd out a person's labels.
            controls = self._among(self._controls)
            known = np.concatenate(
                [spread_out(np.flatnonzero((labels >= 0) & part)) for part in (controls, ~controls)]
            )
            examples = np.concatenate([inherited, np.concatenate(self._rows.values)[known]])
            example_classes = np.concatenate([inherited_classes, labels[known]])
            free = (labels < 0) & ~self._among(self._aside)
            unknown = settled[spread_out(np.flatnonzero(free[: len(settled)]))]
            rule = fit_rule(
                np.concatenate([self._whitening.transform(examples), unknown]),
                np.concatenate([example_classes, np.full(len(unknown), -1)]),
                len(self._classes),
            )
            lookalikes = self._lookalikes(rule, labels, controls, free)
            self._fit = _Fit(rule, examples, example_classes, lookalikes, [], [])
        return self._fit

    def _lookalikes(
        self, rule: CellRule, labels: Ints, controls: Flags, free: Flags
    ) -> CellNovelty:
        """The test of the cells up to the last refit. A person's labels count at once."""
        if len(rule.trained) < 2 or not (controls.any() or self._start):
            return CellNovelty({}, {})
        z = np.concatenate(self._whitened())
        wells = np.repeat(self._rows.wells, [len(values) for values in self._rows.values])
        settled = np.arange(len(z)) < len(self._whitened()[0])
        cells = Sample(z, labels, wells)
        unknown = spread_out(np.flatnonzero(free & settled))
        if not len(unknown):
            return CellNovelty({}, {})
        called = Sample(z[unknown], rule.proba(z[unknown]).argmax(axis=1), wells[unknown])
        given = labels >= 0
        references = self._with_examples(cells[spread_out(np.flatnonzero(given & controls))])
        return CellNovelty.fit(references, called, cells[given & ~controls], self._unresolved)

    def _with_examples(self, controls: Sample) -> Sample:
        """For a class without controls, the earlier model's examples stand in as one well."""
        assert self._whitening is not None
        examples, classes = self._inherited()
        lacking = ~np.isin(classes, controls.classes)
        return Sample(
            np.concatenate([controls.z, self._whitening.transform(examples[lacking])]),
            np.concatenate([controls.classes, classes[lacking]]),
            np.concatenate([controls.wells, np.zeros(lacking.sum(), np.int64)]),
        )

    def _inherited(self) -> tuple[NDArray[np.float32], Ints]:
        """The earlier model's examples in this one's columns, and their classes."""
        if self._start is None or not self._start.blocks:
            return np.zeros((0, len(self._columns)), np.float32), np.zeros(0, np.int64)
        block = self._start.blocks[0]
        place = {name: index for index, name in enumerate(block.columns)}
        padded = np.pad(block.examples, ((0, 0), (0, 1)), constant_values=np.nan)
        values = padded[:, [place.get(name, -1) for name in self._columns]]
        return values, self._start.example_classes[block.example_wells]

    def _label_array(self) -> Ints:
        labels, number = np.full(self._rows.total, -1), {c: k for k, c in enumerate(self._classes)}
        labels[list(self._labels)] = [number[name] for name in self._labels.values()]
        return labels

    def _among(self, rows: set[int]) -> Flags:
        flags = np.zeros(self._rows.total, bool)
        flags[list(rows)] = True
        return flags
