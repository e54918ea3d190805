"""The live model of one plate."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import expit

from ..blocks import Block
from ..constants import Checks, Controls, Copies, Queries, Shared
from ..stats.arrays import Flags, Floats, Ints, one_hot, pair_mean, softmax
from ..stats.ridge import Ridge
from .belief import Belief
from .calibration import calibrate
from .coherence import incoherence
from .earlier import Company
from .fitting import Calibration, Fit, fit_plate
from .inheriting import Inheritance, StartCheck
from .novelty import Novelty, find_novelty
from .odds import with_doubt
from .offered import Offered
from .saved import SavedBlock, SavedModel
from .store import Store, Summary


@dataclass(frozen=True)
class _Checks:
    calibration: Calibration
    checked: bool
    start: StartCheck | None


class PlateModel:
    """Learns from measurements and labels as they come, and says what it believes.

    Its state follows from the sequence of calls that change it, never from when or how often
    `belief` was asked. It draws no random numbers.

    Parameters
    ----------
    wells
        The wells' names, in the order of the belief's rows.
    blocks
        The blocks' names, the pattern block first.
    start
        An earlier plate's model. Its example wells train this one like controls, unless it calls
        the new controls wrongly. A campaign's examples take part as they did on their own plates:
        as controls, as labelled wells, or as wells to call.
    may_be_even
        False if wells are so chosen that nearly all may be of one class, as in a bisection.
        Self-training then always allows for the classes' shares.
    joint
        Given if the wells are those of all the plates of a campaign.
    """

    def __init__(
        self,
        wells: Sequence[str],
        blocks: Sequence[str],
        *,
        start: SavedModel | None = None,
        may_be_even: bool = True,
        joint: Company | None = None,
    ) -> None:
        self._joint = joint
        self.wells, self._start, self._may_be_even = tuple(wells), start, may_be_even
        self._index = {well: index for index, well in enumerate(wells)}
        self._classes: list[str] = start.classes_.tolist() if start else []
        examples = start.example_classes if start else np.zeros(0, np.int64)
        # The examples follow the plate's own wells in every array.
        self._labels = np.concatenate([np.full(len(wells), -1), examples])
        self._is_example = np.arange(len(self._labels)) >= len(wells)
        self._controls = np.zeros(len(self._labels), bool)
        self._aside, self._untidy = np.zeros((2, len(self._labels)), bool)
        self.own = {
            name: Store(name, len(self._labels), is_further=name != blocks[0]) for name in blocks
        }
        """The rows of each block, without those of a campaign."""
        self.inheritance: Inheritance | None = None
        self._checks: tuple[object, _Checks] | None = None
        self._belief: Belief | None = None
        self._offered: Offered | None = None
        if start and start.earlier:
            self._labels[len(wells) :][~start.earlier.given] = -1
            self._controls[len(wells) :] = start.earlier.controls
            self.inheritance = Inheritance(start, self.own, len(wells))
        for block in start.blocks if start else ():
            if block.name in self.own and self.inheritance:
                self.own[block.name].columns = block.columns
            elif block.name in self.own:
                examples = block.examples, len(wells) + block.example_wells
                self.own[block.name].inherit(block.columns, *examples, block.copies)

    @property
    def own_controls(self) -> Ints:
        """The class of each of the plate's usable controls, and -1 for its other wells."""
        return np.where(self._controls & ~self._aside, self._labels, -1)[: len(self.wells)]

    @property
    def _stores(self) -> Mapping[str, Store]:
        """The rows to learn from. A plate that does not fit its campaign has only its own."""
        if self.inheritance and self.inheritance.check(self.own_controls) != "failed":
            return self.inheritance.stores(self.own_controls)
        return self.own

    @property
    def _pattern(self) -> Store:
        return next(iter(self._stores.values()))

    def add(self, well: str, field: int, block: Block) -> None:
        """Learn from one field's block. An empty block still counts as a field taken."""
        self.own[block.name].add(self._index[well], block.columns, block.values, block.copies)
        self._belief = None

    def refit(self) -> None:
        """Whiten and calibrate on all rows now, without waiting for them to grow."""
        for store in self.own.values():
            store.refit()
        self._belief = None

    @property
    def labelled_classes(self) -> set[str]:
        """The classes that a control, a labelled well or a saved example shows."""
        return {self._classes[label] for label in self._labels[self._labels >= 0]}

    def add_class(self, name: str) -> None:
        """Make room for a class. Until a well of it shows cells, no well is called so."""
        if name not in self._classes:
            self._classes.append(name)
            self._belief = None

    def set_label(self, well: str, name: str | None, *, control: bool = False) -> None:
        """Give a well its class, or take it back with None. A new name adds a class."""
        if name is not None:
            self.add_class(name)
        self._labels[self._index[well]] = -1 if name is None else self._classes.index(name)
        self._controls[self._index[well]] = control and name is not None
        self._belief = None

    def set_aside(self, well: str, aside: bool, *, untidy: bool = False) -> None:
        """A well set aside is still scored, but trains nothing and is outside the risk.

        One that is only `untidy` may still turn out to belong to a group of novel wells.
        """
        at = self._index[well]
        if (self._aside[at], self._untidy[at]) != (aside, untidy):
            self._aside[at], self._untidy[at] = aside, untidy
            self._belief = None

    def keep_groups(self, offered: Offered | None) -> None:
        """Let these groups stand, whatever the other wells are labelled as."""
        if offered is not self._offered:
            self._offered = offered
            self._belief = None

    @property
    def in_kept_group(self) -> Flags:
        """The wells that `keep_groups` holds in their groups."""
        if self._offered is None:
            return np.zeros(len(self.wells), bool)
        return self._offered.standing(self._pattern.counts, self._labels >= 0)

    def belief(self) -> Belief:
        """What is believed now. It is kept until the next change."""
        if self._belief is None:
            self._belief = self._believe()
        return self._belief

    def saved(self, description: Mapping[str, Any]) -> SavedModel:
        """The classifier as it stands. `description` says how its features were measured."""
        classes, fit = np.array(self._classes, str), self.belief().fit
        if fit is None:
            return SavedModel(classes, dict(description))
        examples, blocks = self._examples(fit), []
        for name, rule in fit.rules.items():
            store = self._stores[name]
            values, wells = store.rows()
            kept = [np.flatnonzero(wells == well)[: Checks.example_rows] for well in examples]
            numbers = np.repeat(np.arange(len(kept)), [len(rows) for rows in kept])
            whitening, rows = store.settled().whitening, values[np.concatenate(kept)]
            if (copies := store.copies()) is not None:  # The latest plates' are enough.
                copies = copies[:, -Copies.most_fields * Copies.most_cells :]
            blocks.append(SavedBlock(name, store.columns, whitening, rule, rows, numbers, copies))
        return SavedModel(
            classes,
            dict(description),
            tuple(blocks),
            fit.calibration.lapse,
            fit.trained,
            fit.trained[fit.classes[examples].argmax(axis=1)],
        )

    def _examples(self, fit: Fit) -> Ints:
        """For each class, its labelled wells and then the surely called ones with most rows."""
        labelled = self._labels >= 0
        sure = (fit.sample_weight > 0) & (
            labelled | (softmax(fit.logits).max(axis=1) > Shared.called)
        )
        order = np.lexsort((-self._pattern.counts, ~labelled, self._is_example))
        calls = np.where(sure, fit.classes.argmax(axis=1), -1)[order]
        return np.concatenate(
            [order[calls == k][: Checks.example_wells] for k in range(len(fit.trained))]
        )

    def _check(self) -> _Checks:
        """The calibration on the rows up to the last refit, with the labels as they are now."""
        due = [store.due for store in self.own.values()]
        key = due, self._labels.tobytes(), self._controls.tobytes(), self._aside.tobytes()
        if self._checks is None or self._checks[0] != key:
            start = self._test_start()
            calibration, checked = calibrate(
                {name: store.settled() for name, store in self._stores.items() if store.total},
                self._labels,
                self._controls,
                self._left_out(start),
                untested=start == "untested",
                may_be_even=self._may_be_even,
                company=self._company(start),
            )
            self._checks = key, _Checks(calibration, checked, start)
        return self._checks[1]

    def _left_out(self, start: str | None) -> Flags:
        return self._aside | (self._is_example & (start == "failed"))

    def _test_start(self) -> StartCheck | None:
        """Let the earlier model call the new controls of the classes that it knows."""
        if self._start is None:
            return None
        if self.inheritance:
            return self.inheritance.check(self.own_controls)
        values, wells = self._pattern.rows(self._pattern.due)
        tests = self._controls & ~self._aside & np.isin(self._labels, self._start.trained)
        rows = tests[wells]
        if not rows.any():
            return "untested"
        tested, groups = np.unique(wells[rows], return_inverse=True)
        blocks = {self._pattern.name: (values[rows], groups)}
        proba = self._start.call_wells(blocks, len(tested))
        novel = self._start.novelty_of_wells(blocks, len(tested))
        failures = (proba.argmax(axis=1) != self._labels[tested]) | (novel > 0.5)
        # Allow the errors that it predicts, one standard deviation and some more, up to a half.
        expected = np.where(novel > 0.5, 0, 1 - proba.max(axis=1)).sum()
        allowed = min(
            expected + np.sqrt(expected) + Checks.start_slack * len(tested), 0.5 * len(tested)
        )
        return "failed" if failures.sum() > allowed else "passed"

    def _novelty(self, summaries: Mapping[str, Summary], checks: _Checks) -> Novelty:
        """An untidy well takes part, since it may rather be of a class that has no name."""
        usable = ~self._left_out(checks.start) | (self._untidy & (self._labels < 0))
        shown = usable & (self._pattern.counts > 0)
        imaged = self._controls & ~self._is_example & (self._pattern.fields > 0)
        lacking = not np.isin(self._labels[imaged], self._labels[shown]).all()
        between = checks.calibration.between
        novelty = find_novelty(summaries, between, self._labels, usable, lacks_a_class=lacking)
        if (company := self._company(checks.start)) and not lacking:
            novelty = company.doubting_thin_groups(novelty, self._pattern.counts)
        if self._offered is None:
            return novelty
        return self._offered.kept_in(novelty, self._pattern.counts, self._labels >= 0)

    def _believe(self) -> Belief:
        size, classes = len(self.wells), len(self._classes)
        labels, controls, aside = self._labels[:size], self._controls[:size], self._aside[:size]
        counts, fields = self._pattern.counts[:size], self._pattern.fields[:size]
        hidden, novelty = np.full((size, classes), 1 / max(classes, 1)), Novelty.unknown(size)
        summaries = {name: store.summary() for name, store in self._stores.items() if store.total}
        checks = fit = None
        if self._pattern.total:
            checks = self._check()
            novelty, left_out = self._novelty(summaries, checks), self._left_out(checks.start)
            fit = fit_plate(summaries, self._labels, left_out, novelty.atypical, checks.calibration)
            novelty = novelty.of_first(size)
        if fit is not None:
            lapse = np.power(fit.calibration.lapse, self._pattern.counts)
            hidden = with_doubt(fit.logits, fit.trained, classes, lapse)[:size]
        own_controls = self._controls & ~self._aside & ~self._is_example
        incoherent = incoherence(summaries.values(), self._labels, own_controls)
        if self.inheritance:
            incoherent -= self.inheritance.for_the_controls(self.own_controls)
        if incoherent > 0:  # A person's labels can make up for the controls.
            labelled = (self._labels >= 0) & ~self._is_example & ~self._aside
            incoherent = min(incoherent, incoherence(summaries.values(), self._labels, labelled))
        # Either the plate map is false, or it is right and the classes are merely alike.
        doubt = expit(incoherent - np.log(Controls.conclusive))
        hidden = (1 - doubt) * hidden + doubt / max(classes, 1)
        proba = np.where(labels[:, None] >= 0, one_hot(labels, classes), hidden)

        for_future, novel = bool(controls.all()), novelty.chance > 0.5
        barren = (fields > 0) & (counts == 0)
        in_risk = (for_future | ~controls) & ~aside & ~novel & ~barren
        confidence = (hidden if for_future else proba).max(axis=1, initial=0) * (1 - novelty.chance)
        error = 1 - confidence[in_risk]
        if for_future and size:
            error = max(error, (hidden.argmax(axis=1) != labels)[in_risk], key=np.sum)
        ridge = self._ridge(summaries.get(self._pattern.name), fit, proba, novel)
        return Belief(
            wells=self.wells,
            classes=tuple(self._classes),
            proba=proba,
            hidden_proba=hidden,
            labels=labels.copy(),
            controls=controls.copy(),
            seen=counts > 0,
            block_fields={name: one.fields[:size].copy() for name, one in self._stores.items()},
            counts={name: store.counts[:size].copy() for name, store in self._stores.items()},
            aside=aside.copy(),
            novelty=novelty,
            incoherence=incoherent,
            in_risk=in_risk,
            expected_error=float(error.mean())
            if classes > 1 and len(error)
            else float(classes < 2),
            embedding=ridge.x,
            ridge=ridge,
            calibration_checked=bool(checks and checks.checked),
            suspect_controls=self._suspects(fit, hidden) if fit else {},
            start_check=checks.start if checks else None,
            fit=fit,
            inherited=self._inherited(checks),
            own_share=self._own_share(checks),
        )

    def _company(self, start: StartCheck | None) -> Company | None:
        """None for a plate that has no campaign, or does not fit it."""
        if self.inheritance is None or start == "failed":
            return self._joint
        return self.inheritance.company

    def _own_share(self, checks: _Checks | None) -> float:
        company = checks and self._company(checks.start)
        return company.own_share if company else 1.0

    def _inherited(self, checks: _Checks | None) -> frozenset[int]:
        start = self._start
        if not (start and start.earlier and checks) or checks.start == "failed":
            return frozenset()
        return frozenset(start.trained.tolist() if start.earlier.is_alike else ())

    def _suspects(self, fit: Fit, hidden: Floats) -> dict[str, str]:
        """Controls that look like another class. A class's only labelled well cannot be tested."""
        wells = np.flatnonzero(self._controls & ~self._is_example & (fit.sample_weight > 0))
        labels = self._labels[wells]
        company = (
            np.bincount(self._labels[(self._labels >= 0) & (fit.sample_weight > 0)])[labels] > 1
        )
        odd = (
            company
            & (hidden[wells, labels] < Checks.suspect_own)
            & (hidden[wells].max(axis=1) > Checks.suspect_other)
        )
        return {self.wells[well]: self._classes[hidden[well].argmax()] for well in wells[odd]}

    def _ridge(
        self, summary: Summary | None, fit: Fit | None, proba: Floats, novel: Flags
    ) -> Ridge:
        size, classes = proba.shape
        x = np.zeros((size, 1)) if summary is None else summary.means[:size]
        rows, labelled = self._pattern.counts[:size], self._labels[:size] >= 0
        x = x / max(np.sqrt((x**2).sum() / max(np.count_nonzero(rows), 1)), 1e-9)
        trains = (rows > 0) & ~self._aside[:size] & ~novel & (labelled | (fit is not None))
        label_noise = Queries.label_between + Queries.label_within / np.maximum(rows, 1)
        sharpness = np.full(size, Queries.sharpness)
        if fit is not None:
            # The true class leads by 1 in the ridge's targets, and on average by half the
            # information in log-odds. That ratio converts one into the other.
            rule = fit.rules[self._pattern.name]
            means = (
                pair_mean(part)
                for part in (rule.separation**2, rule.between_variance, rule.within_variance)
            )
            square, between_variance, within_variance = means
            sharpness = square * rows / (between_variance * rows + within_variance) / 2
        return Ridge(
            x,
            (proba - 1 / max(classes, 1)) * trains[:, None],
            np.where(trains, label_noise + Queries.call_noise * ~labelled, np.inf),
            label_noise,
            sharpness,
        )
